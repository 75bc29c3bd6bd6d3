use sightline_settings::Settings;

use crate::tool::Tool;

pub fn tools() -> Vec<Tool> {
    Vec::new()
}

pub fn advanced_tools() -> Vec<Tool> {
    Vec::new()
}

pub fn advanced_by_default(_: &Settings) -> bool {
    false
}
