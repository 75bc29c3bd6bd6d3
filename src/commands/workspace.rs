use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sightline_proto::Caller;
use sightline_proto::catalog::{self, MoveWorkspaceRequest, WorkspaceName};
use sightline_proto::common::Empty;
use sightline_settings::Settings;

use crate::roles::with_services;
use crate::terminal::{say_json, say_table};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make an empty workspace
    Create { name: String },
    /// List workspaces
    List,
    /// Remove a workspace with all its sources, tokens and reviewed knowledge
    Remove { name: String },
    /// Follow a project's folder to its new place, keeping its index and knowledge
    Move { from: PathBuf, to: PathBuf },
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        with_services(&settings, async |gateway| {
            let mut catalog = catalog::client(gateway.bus.channel(&Caller::machine_user("")));
            let workspaces = match self.action {
                Action::Create { name } => vec![catalog.create_workspace(WorkspaceName { name }).await?.into_inner()],
                Action::List => catalog.list_workspaces(Empty {}).await?.into_inner().workspaces,
                Action::Remove { name } => {
                    catalog.remove_workspace(WorkspaceName { name }).await?;
                    return Ok(ExitCode::SUCCESS);
                }
                Action::Move { from, to } => {
                    let absolute = |path| std::path::absolute(path).map(|path| path.to_string_lossy().into_owned());
                    let request = MoveWorkspaceRequest { from: absolute(from)?, to: absolute(to)? };
                    vec![catalog.move_workspace(request).await?.into_inner()]
                }
            };
            if self.json {
                say_json(&workspaces)?;
            } else {
                let rows = workspaces
                    .into_iter()
                    .map(|workspace| [workspace.name, workspace.id, workspace.home.unwrap_or_default()]);
                say_table(["name", "id", "folder"], rows);
            }
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}
