use sightline_bus::Bus;
use sightline_settings::{Setting, Settings};

pub const SETTINGS: &[Setting] = &[];

pub async fn start(_: &Bus, _: &Settings) -> anyhow::Result<()> {
    Ok(())
}
