use sightline_settings::Settings;

use crate::tool::Tool;

pub fn tools(_: &Settings) -> anyhow::Result<Vec<Tool>> {
    Ok(Vec::new())
}
