use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use reqwest::Method;
use sightline_bus::Bus;
use sightline_gateway::workspaces::{absorb_predecessors, merge};
use sightline_proto::Caller;
use sightline_proto::catalog::{self, MoveWorkspaceRequest, Workspace, WorkspaceName};
use sightline_proto::common::Empty;
use sightline_proto::knowledge::{self, Bundle};
use sightline_settings::Settings;

use super::{Place, find_workspace};
use crate::remote::Remote;
use crate::roles::with_services;
use crate::terminal::{say, say_json, say_table};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Act on a team endpoint instead of this machine's store. The token comes from SIGHTLINE_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    remote: Option<String>,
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
    /// Move one workspace's knowledge, sources and MCP servers into another
    Merge { from: String, into: String },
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
        let workspaces = match &self.remote {
            Some(url) => remotely(self.action, &Remote::new(url, &settings)?.at_root()).await?,
            None => with_services(&settings, async |gateway| locally(self.action, &gateway.bus).await).await?,
        };
        let row = |workspace: Workspace| [workspace.name, workspace.id, workspace.home.unwrap_or_default()];
        match workspaces {
            Some(workspaces) if self.json => say_json(&workspaces)?,
            Some(workspaces) => say_table(["name", "id", "folder"], workspaces.into_iter().map(row)),
            None => {}
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn locally(action: Action, bus: &Bus) -> Result<Option<Vec<Workspace>>> {
    let mut catalog = catalog::client(bus.channel(&Caller::machine_user("")));
    Ok(match action {
        Action::Create { name } => Some(vec![catalog.create_workspace(WorkspaceName { name }).await?.into_inner()]),
        Action::List => Some(catalog.list_workspaces(Empty {}).await?.into_inner().workspaces),
        Action::Remove { name } => catalog.remove_workspace(WorkspaceName { name }).await.map(|_| None)?,
        Action::Export { file, place } => export(bus, &place, file).await.map(|()| None)?,
        Action::Import { file, place } => import(bus, &place, file).await.map(|()| None)?,
        Action::Move { from, to } => {
            let absolute = |path| std::path::absolute(path).map(|path| path.to_string_lossy().into_owned());
            let request = MoveWorkspaceRequest { from: absolute(from)?, to: absolute(to)? };
            let workspace = catalog.move_workspace(request).await?.into_inner();
            absorb_predecessors(bus, &workspace.id).await?;
            Some(vec![workspace])
        }
        Action::Merge { from, into } => {
            let (from, into) = (find_workspace(bus, &from).await?, find_workspace(bus, &into).await?);
            let left = merge(bus, &from, &into.id).await?;
            if !left.is_empty() {
                let (name, left) = (from.name, left.join(" and "));
                eprintln!("`{name}` stays, for its {left}. `sightline workspace remove {name}` removes it.");
            }
            Some(vec![find_workspace(bus, &into.id).await?])
        }
    })
}

async fn remotely(action: Action, remote: &Remote) -> Result<Option<Vec<Workspace>>> {
    match action {
        Action::Create { name } => {
            Ok(Some(vec![remote.send(Method::POST, "/workspaces", &WorkspaceName { name }).await?]))
        }
        Action::List => remote.send(Method::GET, "/workspaces", &()).await,
        Action::Remove { name } => remote.send(Method::DELETE, &format!("/workspaces/{name}"), &()).await,
        _ => bail!("only create, list and remove take --remote; run this one where the store is"),
    }
}

async fn export(bus: &Bus, place: &Place, file: Option<PathBuf>) -> Result<()> {
    let json = knowledge::client(bus.channel(&place.caller(bus).await?)).export_all(Empty {}).await?.into_inner().json;
    match file.filter(|file| file != "-") {
        Some(file) => sightline_files::export(&file, sightline_knowledge::is_export, |file| file.write_all(&json))
            .with_context(|| format!("cannot write {}", file.display()))?,
        None => say(String::from_utf8_lossy(&json)),
    }
    Ok(())
}

async fn import(bus: &Bus, place: &Place, file: PathBuf) -> Result<()> {
    let mut json = Vec::new();
    let read = if file == *"-" {
        std::io::stdin().read_to_end(&mut json)
    } else {
        std::fs::File::open(&file).and_then(|mut file| file.read_to_end(&mut json))
    };
    read.with_context(|| format!("cannot read {}", file.display()))?;
    let added = knowledge::client(bus.channel(&place.caller(bus).await?)).import_all(Bundle { json }).await?;
    say(&added.get_ref().json);
    Ok(())
}
