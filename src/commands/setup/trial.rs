//! Starts the command in each client's settings as that client would, and makes one call. `doctor` reports the outcome.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use jsonc_parser::cst::CstRootNode;
use serde::Deserialize;
use serde_json::{Value, json};
use sightline_settings::{DATA, Settings};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};

use super::clients::Client;
use super::program::{is_ours, lasting_path};

/// Enough for a package runner's start and a first index.
const PATIENCE: Duration = Duration::from_secs(120);
const PATIENCE_TO_EXIT: Duration = Duration::from_secs(5);
const PROJECT_VARIABLE: &str = "${workspaceFolder}";
/// All that Codex passes on, beside those in `env_vars`.
const CODEX_VARIABLES: &str = "HOME LOGNAME PATH SHELL USER __CF_USER_TEXT_ENCODING LANG LC_ALL TERM TMPDIR TZ";
/// Tools that only read and take a `query`, the cheapest first.
const QUERY_TOOLS: [&str; 3] = ["find_node", "search", "explore"];

pub struct Trial {
    pub client: String,
    pub file: PathBuf,
    /// The call that was answered.
    pub outcome: Result<String>,
}

#[derive(Deserialize)]
struct Entry {
    command: PathBuf,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    env_vars: Vec<Value>,
}

/// Tries the entries of the working folder's project and of the user. A project's file may be anyone's work, so unless
/// it `is_trusted`, only a command that `setup` could have written is run.
pub async fn try_clients(settings: &Settings, is_trusted: bool) -> Result<Vec<Trial>> {
    let project = std::env::current_dir().context("cannot tell the working folder")?;
    let mut trials = Vec::new();
    for client in Client::value_variants() {
        let users = client.user_file().ok();
        let projects = client.project_file().map(|file| project.join(file)).filter(|file| Some(file) != users.as_ref());
        for (file, is_users) in [(projects, false), (users, true)] {
            let Some(file) = file else { continue };
            let Some(entry) = read_entry(*client, &file).transpose() else { continue };
            let outcome = async {
                let entry = entry?;
                ensure!(entry.can_be_found(&project), "there is no program `{}`", entry.command.display());
                ensure!(
                    is_users || is_trusted || entry.is_as_setup_writes(settings),
                    "not started, as `sightline setup` did not write this command; if you trust it, add `--trust`"
                );
                let serves_any_project = is_users && client.project_file().is_some();
                entry.try_in(*client, Some(project.as_path()).filter(|_| !serves_any_project)).await
            };
            let name = client.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
            trials.push(Trial { client: name, outcome: outcome.await, file });
        }
    }
    Ok(trials)
}

/// None if the file starts no Sightline.
fn read_entry(client: Client, file: &Path) -> Result<Option<Entry>> {
    let Ok(bytes) = std::fs::read(file) else { return Ok(None) };
    let text = sightline_syntax::text::decode(&bytes);
    if !text.contains("sightline") {
        return Ok(None);
    }
    let document: Value = match client {
        Client::Codex => toml::from_str(&text).context("it is not valid TOML")?,
        _ => {
            let document = CstRootNode::parse(&text, &Default::default()).context("it is not valid JSON")?;
            document.to_serde_value().unwrap_or_default()
        }
    };
    let mut entries = ["mcpServers", "servers", "mcp_servers"].iter().map(|list| &document[list]["sightline"]);
    let entry = entries.find(|entry| !entry["command"].is_null());
    entry.map(|entry| Entry::deserialize(entry).context("its `sightline` entry is malformed")).transpose()
}

impl Entry {
    fn can_be_found(&self, project: &Path) -> bool {
        let is_bare = self.command.components().count() == 1;
        let folders = match self.env.get("PATH") {
            _ if !is_bare => vec![project.to_owned()],
            Some(folders) => std::env::split_paths(folders).collect(),
            None => lasting_path(),
        };
        folders.iter().any(|folder| folder.join(&self.command).is_file())
    }

    fn is_as_setup_writes(&self, settings: &Settings) -> bool {
        let arguments: Vec<&str> = self.args.iter().map(String::as_str).filter(|it| *it != PROJECT_VARIABLE).collect();
        let is_harmless = |option: &[&str]| matches!(option, ["--toolsets" | "--results", _]);
        is_ours(&self.command, settings)
            && self.env.is_empty()
            && matches!(&arguments[..], ["mcp", options @ ..] if options.chunks(2).all(is_harmless))
    }

    /// With no project it gets an empty one and a store of its own, so that no folder is indexed by accident.
    async fn try_in(&self, client: Client, project: Option<&Path>) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        let empty = scratch.path().join("project");
        std::fs::create_dir(&empty)?;
        let folder = project.unwrap_or(&empty);
        let mut command = Command::new(&self.command);
        if client == Client::Codex {
            let names = CODEX_VARIABLES.split(' ').chain(self.env_vars.iter().filter_map(Value::as_str));
            command.env_clear().envs(names.filter_map(|name| Some((name, std::env::var_os(name)?))));
        }
        command.env("PATH", std::env::join_paths(lasting_path())?).envs(&self.env).current_dir(folder);
        if project.is_none() {
            command.env(DATA.name, scratch.path().join("data")).env_remove(sightline_store::DATABASE_URL.name);
            command.env_remove(sightline_bus::NATS_URL.name);
        }
        command.args(self.args.iter().map(|argument| argument.replace(PROJECT_VARIABLE, &folder.to_string_lossy())));

        let mut log = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?).kill_on_drop(true);
        let mut child = command.spawn().with_context(|| format!("cannot start `{}`", self.command.display()))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        let session = Session { input, output: BufReader::new(output).lines() };
        let outcome = tokio::time::timeout(PATIENCE, session.make_a_call()).await;
        let _ = tokio::time::timeout(PATIENCE_TO_EXIT, child.wait()).await;
        outcome.with_context(|| format!("it did not answer within {PATIENCE:?}")).flatten().map_err(|error| {
            let mut said = String::new();
            let _ = log.rewind().and_then(|()| log.read_to_string(&mut said));
            said.lines()
                .last()
                .map_or_else(|| anyhow::anyhow!("{error:#}"), |line| anyhow::anyhow!("{error:#}: {line}"))
        })
    }
}

struct Session {
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl Session {
    async fn make_a_call(mut self) -> Result<String> {
        let about = json!({ "name": "sightline-doctor", "version": env!("CARGO_PKG_VERSION") });
        self.ask("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about }))
            .await?;
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await?;
        let listed = self.ask("tools/list", json!({})).await?;
        let tools = listed["tools"].as_array().context("it lists no tools")?;
        let Some(tool) = QUERY_TOOLS.into_iter().find(|name| tools.iter().any(|tool| tool["name"] == *name)) else {
            return Ok(format!("it starts and lists {} tools", tools.len()));
        };
        let result = self.ask("tools/call", json!({ "name": tool, "arguments": { "query": "main" } })).await?;
        ensure!(result["isError"] != true, "`{tool}` failed: {}", result["content"][0]["text"]);
        Ok(format!("it starts, lists {} tools and answers `{tool}`", tools.len()))
    }

    async fn send(&mut self, message: Value) -> Result<()> {
        self.input.write_all(format!("{message}\n").as_bytes()).await.ok().context("it ended without an answer")
    }

    async fn ask(&mut self, method: &str, params: Value) -> Result<Value> {
        self.send(json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params })).await?;
        while let Some(line) = self.output.next_line().await? {
            let mut message: Value = serde_json::from_str(&line).context("it prints something that is not MCP")?;
            if message["id"] == method {
                ensure!(message["error"].is_null(), "`{method}` failed: {}", message["error"]["message"]);
                return Ok(message["result"].take());
            }
        }
        bail!("it ended without an answer")
    }
}
