//! The subcommands, one module each.

mod audit;
mod call;
mod completions;
mod doctor;
mod index;
mod insight;
mod lsp;
mod mcp;
mod push;
mod reference;
mod registry;
mod search;
mod serve;
mod setup;
mod source;
mod token;
mod trace;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sightline_bus::Bus;
use sightline_gateway::mcp::local_caller;
use sightline_proto::{Caller, catalog};
use sightline_settings::{Setting, Settings};
use tracing::Level;

use crate::admin::Admin;
use crate::remote::Remote;
use crate::roles::{Role, with_roles};

pub const SETTINGS: &[Setting] =
    &[mcp::VAULT, serve::LISTEN, serve::GRPC_LISTEN, crate::remote::TOKEN, source::GIT_TOKEN];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve MCP on stdin and stdout, indexing and watching a folder
    Mcp(mcp::Args),
    /// Serve MCP, REST and pages over HTTP, or run some roles of a cluster
    Serve(serve::Args),
    /// Index a folder, then exit
    Index(index::Args),
    /// Show what a change will touch
    Impact(insight::ImpactArgs),
    /// Answer a question with the code and notes that matter most
    Explore(insight::ExploreArgs),
    /// Show what a project is, its parts, where it starts and how it is tested
    Overview(insight::OverviewArgs),
    /// Search code and notes by keyword and meaning
    Search(search::Args),
    /// Call any tool
    Call(call::Args),
    /// Serve MCP with one language server, taking lsp-mcp's command line
    Lsp(lsp::Args),
    /// Run a command and record its Python calls
    Trace(trace::Args),
    /// Send a folder to a team endpoint as a source
    Push(push::Args),
    /// Manage a workspace's git repositories and folders
    Source(source::Args),
    /// Check the store, the bus and every source, and say what to do
    Doctor(doctor::Args),
    /// Manage workspaces
    Workspace(workspace::Args),
    /// Manage bearer tokens
    Token(token::Args),
    /// Show who did what in a workspace
    Audit(audit::Args),
    /// Manage the workspace's other MCP servers
    Registry(registry::Args),
    /// Add Sightline to an MCP client's settings
    Setup(setup::Args),
    /// Print the script that completes commands in a shell
    Completions(completions::Args),
    /// Print the reference of tools or of settings, as Markdown
    Reference(reference::Args),
}

impl Command {
    pub fn log_level(&self) -> Level {
        if matches!(self, Command::Serve(_)) { Level::INFO } else { Level::WARN }
    }

    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        match self {
            Command::Mcp(args) => args.run(settings).await,
            Command::Serve(args) => args.run(settings).await,
            Command::Index(args) => args.run(settings).await,
            Command::Impact(args) => args.run(settings).await,
            Command::Explore(args) => args.run(settings).await,
            Command::Overview(args) => args.run(settings).await,
            Command::Search(args) => args.run(settings).await,
            Command::Call(args) => args.run(settings).await,
            Command::Lsp(args) => args.run(settings).await,
            Command::Trace(args) => args.run(settings).await,
            Command::Workspace(args) => args.run(settings).await,
            Command::Push(args) => args.run(settings).await,
            Command::Source(args) => args.run(settings).await,
            Command::Doctor(args) => args.run(settings).await,
            Command::Setup(args) => args.run(&settings),
            Command::Completions(args) => Ok(args.run()),
            Command::Reference(args) => args.run(),
            Command::Token(args) => args.run(settings).await,
            Command::Audit(args) => args.run(settings).await,
            Command::Registry(args) => args.run(settings).await,
        }
    }
}

/// Where a command acts: a folder's own workspace, or a named one.
#[derive(clap::Args)]
pub struct Place {
    /// The project's folder [default: the working folder]
    #[arg(long, global = true)]
    dir: Option<PathBuf>,
    /// A workspace by name or id, instead of the folder's
    #[arg(long, global = true, conflicts_with = "dir")]
    workspace: Option<String>,
}

impl Place {
    /// For commands about a project.
    pub async fn caller(&self, bus: &Bus) -> Result<Caller> {
        match &self.workspace {
            Some(name) => in_workspace(bus, name).await,
            None => Ok(local_caller(bus, self.dir.as_deref().unwrap_or(".".as_ref()), false).await?),
        }
    }

    /// For commands about a team endpoint, which mean the workspace `default` unless told otherwise.
    pub async fn team_caller(&self, bus: &Bus) -> Result<Caller> {
        if self.dir.is_none() && self.workspace.is_none() {
            in_workspace(bus, "default").await
        } else {
            self.caller(bus).await
        }
    }
}

/// Which workspace a command administers: one of this machine's store, or one of a team endpoint.
#[derive(clap::Args)]
pub struct Team {
    #[command(flatten)]
    place: Place,
    /// Act on a team endpoint instead of this machine's store. The token comes from SIGHTLINE_TOKEN
    #[arg(long, global = true, value_name = "URL", conflicts_with = "dir")]
    remote: Option<String>,
}

impl Team {
    fn remote(&self, settings: &Settings) -> Result<Option<Remote>> {
        let open = |url| Ok(Remote::new(url, settings)?.in_workspace(self.place.workspace.as_deref()));
        self.remote.as_deref().map(open).transpose()
    }

    async fn administer<T>(&self, settings: &Settings, work: impl AsyncFnOnce(Admin) -> Result<T>) -> Result<T> {
        if let Some(remote) = self.remote(settings)? {
            return work(Admin::Remote(remote)).await;
        }
        with_roles(&[Role::Catalog], settings, async |gateway| {
            work(Admin::Local(catalog::client(gateway.bus.channel(&self.place.team_caller(&gateway.bus).await?)))).await
        })
        .await
    }
}

async fn find_workspace(bus: &Bus, name: &str) -> Result<catalog::Workspace> {
    let mut catalog = catalog::client(bus.channel(&Caller::service("")));
    Ok(catalog.find_workspace(catalog::WorkspaceName { name: name.to_owned() }).await?.into_inner())
}

async fn in_workspace(bus: &Bus, name: &str) -> Result<Caller> {
    Ok(Caller::machine_user(&find_workspace(bus, name).await?.id))
}
