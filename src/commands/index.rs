use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sightline_gateway::mcp::local_caller;
use sightline_proto::catalog::{self, SourceSelector};
use sightline_settings::Settings;

use crate::roles::with_services;
use crate::terminal::{say_json, with_progress};

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        with_services(&settings, async |gateway| {
            let bus = &gateway.bus;
            let caller = local_caller(bus, &self.dir, false).await?;
            let sync = async |caller| catalog::client(bus.channel(&caller)).sync(SourceSelector::default()).await;
            say_json(with_progress(bus, caller, sync).await??.get_ref())?;
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}
