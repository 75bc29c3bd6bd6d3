use sightline_bus::Bus;
use sightline_settings::{Setting, Settings};
use sightline_store::Db;

pub const SETTINGS: &[Setting] = sightline_net::SETTINGS;

pub async fn start(_: &Bus, _: &Db, _: &Settings) -> anyhow::Result<()> {
    Ok(())
}
