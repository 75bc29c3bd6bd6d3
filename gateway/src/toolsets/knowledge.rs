use serde_json::{Map, Value};
use sightline_proto::Status;
use sightline_settings::Settings;

use crate::tool::{Call, Tool};

pub fn tools() -> Vec<Tool> {
    Vec::new()
}

pub fn advanced_tools() -> Vec<Tool> {
    Vec::new()
}

pub fn advanced_by_default(_: &Settings) -> bool {
    false
}

/// The search profile's name and words.
pub async fn search_profile(call: &Call) -> Result<(Option<String>, String), Status> {
    match call.text("profile") {
        "" => Ok((None, String::new())),
        name => Err(Status::not_found(format!("there is no profile `{name}`"))),
    }
}

pub async fn counts(_: &Call) -> Map<String, Value> {
    Map::new()
}
