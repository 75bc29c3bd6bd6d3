use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sightline_gateway::mcp::{LocalUser, local_caller, serve_stdio};
use sightline_gateway::tool::Results;
use sightline_gateway::toolsets::Selection;
use sightline_settings::{Setting, Settings};

use crate::relay;
use crate::remote::Remote;
use crate::roles::with_services;

pub const VAULT: Setting = Setting::new("LINZA_VAULT", "The folder that `sightline mcp` serves when given none.");

#[derive(clap::Args, Default)]
pub struct Args {
    /// The folder to index and watch [default: LINZA_VAULT, else the client's first root, else the working folder]
    pub dir: Option<PathBuf>,
    /// Comma-separated: graph, trace, knowledge, lsp, lineai, registry, knowledge-advanced, lean or all
    #[arg(long, value_name = "LIST")]
    pub toolsets: Option<String>,
    /// `text` alone in pages of 24 KB, or `structured` too [default: text for Claude Code, Codex and VS Code]
    #[arg(long, value_name = "FORM")]
    pub results: Option<Results>,
    /// Relay to a team endpoint, keeping the folder pushed as a personal source. The token comes from SIGHTLINE_TOKEN
    #[arg(long, value_name = "URL")]
    pub remote: Option<String>,
    /// The team's source that the folder is a copy of [default: the one with its git origin, or its name]
    #[arg(long, value_name = "NAME", requires = "remote")]
    pub source: Option<String>,
    /// Send no files: answers come from the team's index alone
    #[arg(long, requires = "remote")]
    pub no_push: bool,
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let toolsets = Selection::new(self.toolsets.as_deref(), &settings)?;
        let folder = self.dir.or_else(|| settings.get(VAULT).map(PathBuf::from));
        if let Some(url) = self.remote {
            let options = relay::Options {
                folder,
                toolsets: self.toolsets,
                results: self.results,
                source: self.source,
                push: !self.no_push,
            };
            relay::serve(Remote::new(&url, &settings)?, options, settings).await?;
            return Ok(ExitCode::SUCCESS);
        }
        with_services(&settings, async |gateway| {
            let caller = match &folder {
                Some(folder) => Some(local_caller(&gateway.bus, folder, true).await?),
                None => None,
            };
            serve_stdio(gateway.clone(), LocalUser::new(caller, toolsets).with_results(self.results)).await?;
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}
