use std::process::ExitCode;

use sightline_settings::Settings;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn run(self, _: Settings) -> anyhow::Result<ExitCode> {
        anyhow::bail!("this build has no search command")
    }
}
