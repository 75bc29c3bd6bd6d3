use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use sightline_bus::Bus;
use sightline_proto::Caller;
use sightline_proto::catalog::{self, MoveWorkspaceRequest, WorkspaceName};
use sightline_proto::common::Empty;
use sightline_proto::knowledge::{self, Bundle};
use sightline_settings::Settings;

use super::Place;
use crate::roles::with_services;
use crate::terminal::{say, say_json, say_table};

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
    /// Write every approval, rejection, artifact, trace and profile to a file
    Export {
        /// [default: stdout]
        file: Option<PathBuf>,
        #[command(flatten)]
        place: Place,
    },
    /// Add what an export holds and the workspace lacks
    Import {
        /// `-` for stdin
        file: PathBuf,
        #[command(flatten)]
        place: Place,
    },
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
                Action::Export { file, place } => return export(&gateway.bus, &place, file).await,
                Action::Import { file, place } => return import(&gateway.bus, &place, file).await,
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

async fn export(bus: &Bus, place: &Place, file: Option<PathBuf>) -> Result<ExitCode> {
    let json = knowledge::client(bus.channel(&place.caller(bus).await?)).export_all(Empty {}).await?.into_inner().json;
    match file.filter(|file| file != "-") {
        Some(file) => std::fs::write(&file, json).with_context(|| format!("cannot write {}", file.display()))?,
        None => say(String::from_utf8_lossy(&json)),
    }
    Ok(ExitCode::SUCCESS)
}

async fn import(bus: &Bus, place: &Place, file: PathBuf) -> Result<ExitCode> {
    let mut json = Vec::new();
    let read = if file == *"-" {
        std::io::stdin().read_to_end(&mut json)
    } else {
        std::fs::File::open(&file).and_then(|mut file| file.read_to_end(&mut json))
    };
    read.with_context(|| format!("cannot read {}", file.display()))?;
    let added = knowledge::client(bus.channel(&place.caller(bus).await?)).import_all(Bundle { json }).await?;
    say(&added.get_ref().json);
    Ok(ExitCode::SUCCESS)
}
