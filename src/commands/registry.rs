use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use futures::StreamExt;
use serde_json::Value;
use sightline_proto::Code;
use sightline_proto::common::Empty;
use sightline_proto::registry::{self, Client, Server, ServerFields, ServerName, ToolQuery, UpdateServerRequest};
use sightline_registry::{Imported, read_client_config};
use sightline_settings::Settings;

use super::Place;
use crate::roles::with_services;
use crate::terminal::{describe, say, say_json, say_table};

const SYNCS_AT_ONCE: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Register the servers in the MCP configuration of Claude, Cursor, VS Code or Codex, and sync them
    Import {
        file: PathBuf,
        /// Only register them: start or contact none
        #[arg(long)]
        no_sync: bool,
    },
    /// List the registered servers
    List {
        #[arg(long)]
        json: bool,
    },
    /// Fetch the tools of these servers [default: all that are active]
    Sync { servers: Vec<String> },
    /// Find tools by what they do
    Search {
        query: String,
        #[arg(long, default_value_t = 10)]
        limit: i64,
        #[arg(long)]
        json: bool,
    },
    /// Remove a server and its tools
    Remove { server: String },
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        with_services(&settings, async |gateway| {
            let mut registry = registry::client(gateway.bus.channel(&self.place.caller(&gateway.bus).await?));
            let mut succeeded = true;
            match self.action {
                Action::Import { file, no_sync } => {
                    let project = self.place.dir.as_deref().unwrap_or(".".as_ref()).canonicalize()?;
                    let registered = import(&mut registry, &file, &project).await?;
                    succeeded = !registered.is_empty() && (no_sync || sync(&registry, active(registered)).await);
                }
                Action::List { json } => list(registry.list_servers(Empty {}).await?.into_inner().servers, json)?,
                Action::Sync { servers } if servers.is_empty() => {
                    let servers = registry.list_servers(Empty {}).await?.into_inner().servers;
                    succeeded = sync(&registry, active(servers)).await;
                }
                Action::Sync { servers } => succeeded = sync(&registry, servers).await,
                Action::Search { query, limit, json } => {
                    search(&mut registry, ToolQuery { query, limit, ..ToolQuery::default() }, json).await?;
                }
                Action::Remove { server } => _ = registry.remove_server(ServerName { server }).await?,
            }
            Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
        })
        .await
    }
}

fn active(servers: Vec<Server>) -> Vec<String> {
    servers.into_iter().filter(|server| server.status != "inactive").map(|server| server.name).collect()
}

/// An upstream's words must not be able to steer the terminal.
fn one_line(text: &str) -> String {
    format!("{:.100}", text.trim().lines().next().unwrap_or_default().replace(char::is_control, " "))
}

async fn import(registry: &mut Client, file: &Path, project: &Path) -> Result<Vec<Server>> {
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let entries = read_client_config(&bytes, project, &|name| std::env::var(name).ok());
    let mut registered = Vec::new();
    for Imported { name, fields } in entries.with_context(|| format!("cannot import {}", file.display()))? {
        match async { register(registry, &name, fields?).await }.await {
            Ok(server) => {
                say(format!("{}: registered ({}, {})", server.name, server.transport, server.status));
                registered.push(server);
            }
            Err(error) => eprintln!("{}: skipped: {}", one_line(&name), describe(&error)),
        }
    }
    Ok(registered)
}

/// Importing a file again brings its servers up to date.
async fn register(registry: &mut Client, name: &str, fields: ServerFields) -> Result<Server> {
    let server = match registry.create_server(fields.clone()).await {
        Err(status) if status.code() == Code::AlreadyExists => {
            registry.update_server(UpdateServerRequest { server: name.trim().to_owned(), fields: Some(fields) }).await?
        }
        created => created?,
    };
    Ok(server.into_inner())
}

/// Whether all succeeded.
async fn sync(registry: &Client, servers: Vec<String>) -> bool {
    let sync_one = |server: String| async move {
        let report = registry.clone().sync_server(ServerName { server: server.clone() }).await;
        let report =
            report.map(|report| report.into_inner()).map_err(|status| format!("{server}: {}", status.message()))?;
        report.failure.map_or(Ok(()), |failure| Err(failure.message))?;
        let [added, updated, removed] = [&report.added, &report.updated, &report.removed].map(Vec::len);
        say(format!("{server}: {} tools ({added} added, {updated} updated, {removed} removed)", report.tool_count));
        for tool in report.skipped {
            eprintln!("{server}: skipped the tool `{}`: {}", one_line(&tool.name.unwrap_or_default()), tool.reason);
        }
        Ok::<(), String>(())
    };
    let outcomes = futures::stream::iter(servers).map(sync_one).buffer_unordered(SYNCS_AT_ONCE);
    outcomes.fold(true, async |so_far, outcome| outcome.inspect_err(|why| eprintln!("{why}")).is_ok() && so_far).await
}

fn list(servers: Vec<Server>, json: bool) -> Result<()> {
    if json {
        return say_json(&servers);
    }
    let row = |server: Server| {
        let checked = server.last_checked_at.unwrap_or_else(|| "never".to_owned());
        let error = one_line(&server.last_error.unwrap_or_default());
        [server.name, server.transport, server.status, server.tool_count.to_string(), checked, error]
    };
    say_table(["name", "transport", "status", "tools", "checked", "error"], servers.into_iter().map(row));
    Ok(())
}

async fn search(registry: &mut Client, query: ToolQuery, json: bool) -> Result<()> {
    let found = registry.find_tools(query).await?.into_inner();
    found.warnings.iter().for_each(|warning| eprintln!("sightline: {warning}"));
    let describe = |tool: &registry::Tool| {
        let mut described: Value = serde_json::from_str(&tool.definition).unwrap_or_default();
        (described["server"], described["score"]) = (tool.server_name.as_str().into(), tool.score.into());
        described
    };
    if json {
        return say_json(&found.tools.iter().map(describe).collect::<Value>());
    }
    let row = |tool: &registry::Tool| {
        let about = one_line(describe(tool)["description"].as_str().unwrap_or_default());
        [format!("{:.2}", tool.score.unwrap_or(0.0)), tool.server_name.clone(), tool.name.clone(), about]
    };
    say_table(["score", "server", "tool", "description"], found.tools.iter().map(row));
    Ok(())
}
