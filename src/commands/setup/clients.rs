//! Where each client keeps its servers, and how it describes one.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sightline_gateway::tool::Results;
use sightline_settings::Settings;

use super::formats;
use crate::remote::TOKEN;
use crate::roles::known_settings;

/// The id of the prompt by which VS Code gets the token.
const TOKEN_INPUT: &str = "sightline-token";
/// The variables that Sightline reads beside its settings.
const OTHER_VARIABLES: &str = "XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME SSL_CERT_FILE SSL_CERT_DIR SSH_AUTH_SOCK \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    #[value(alias = "vs-code")]
    Vscode,
    Windsurf,
    Codex,
}

/// How a client is to reach Sightline.
pub struct Launch {
    pub program: String,
    pub project: String,
    /// An MCP endpoint, which already holds the options.
    pub remote: Option<String>,
    /// Each is a flag of `sightline mcp`, and a query parameter of an endpoint.
    pub options: Vec<(&'static str, String)>,
    pub is_for_every_project: bool,
}

impl Client {
    pub fn project_file(self) -> Option<&'static str> {
        match self {
            Client::ClaudeCode => Some(".mcp.json"),
            Client::Cursor => Some(".cursor/mcp.json"),
            Client::Vscode => Some(".vscode/mcp.json"),
            Client::Codex => Some(".codex/config.toml"),
            Client::ClaudeDesktop | Client::Windsurf => None,
        }
    }

    pub fn user_file(self) -> Result<PathBuf> {
        let folders = directories::BaseDirs::new().context("there is no home folder; name a file with `--file`")?;
        let (home, config) = (folders.home_dir(), folders.config_dir());
        let moved = |variable| std::env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        Ok(match self {
            Client::ClaudeCode => moved("CLAUDE_CONFIG_DIR").unwrap_or(home.to_owned()).join(".claude.json"),
            Client::ClaudeDesktop => config.join("Claude/claude_desktop_config.json"),
            Client::Cursor => home.join(".cursor/mcp.json"),
            Client::Vscode => config.join("Code/User/mcp.json"),
            Client::Windsurf => home.join(".codeium/windsurf/mcp_config.json"),
            Client::Codex => moved("CODEX_HOME").unwrap_or(home.join(".codex")).join("config.toml"),
        })
    }

    /// Where in a project the rules and the skill go.
    pub fn guidance_files(self) -> Option<(&'static str, &'static str)> {
        match self {
            Client::ClaudeCode => Some((".claude/rules/sightline.md", ".claude/skills/sightline/SKILL.md")),
            Client::Windsurf => Some(("AGENTS.md", ".windsurf/skills/sightline/SKILL.md")),
            Client::Cursor | Client::Vscode | Client::Codex => Some(("AGENTS.md", ".agents/skills/sightline/SKILL.md")),
            Client::ClaudeDesktop => None,
        }
    }

    /// Text, for the clients that would show the model a structured result in its place.
    pub fn results(self) -> Option<Results> {
        matches!(self, Client::ClaudeCode | Client::Codex | Client::Vscode).then_some(Results::Text)
    }

    /// The client's settings with Sightline in them.
    pub fn add_to(self, text: &str, launch: &Launch) -> Result<String> {
        let entry =
            launch.remote.as_ref().map_or_else(|| self.local_entry(launch), |url| self.remote_entry(launch, url));
        match self {
            Client::Codex => formats::toml_with_server(text, &entry),
            Client::Vscode => {
                let prompt = json!({ "type": "promptString", "id": TOKEN_INPUT, "description": "Sightline token", "password": true });
                formats::json_with_server(text, "servers", &entry, launch.remote.is_some().then_some(&prompt))
            }
            _ => formats::json_with_server(text, "mcpServers", &entry, None),
        }
    }

    fn local_entry(self, launch: &Launch) -> Value {
        let folder = match self {
            // These start a server in the project.
            Client::ClaudeCode | Client::Codex => None,
            // VS Code has no such variable in the user's file, but it names its folders as roots.
            Client::Vscode if launch.is_for_every_project => None,
            Client::Cursor | Client::Vscode => Some("${workspaceFolder}"),
            Client::ClaudeDesktop | Client::Windsurf => Some(launch.project.as_str()),
        };
        let flags = launch.options.iter().flat_map(|(name, value)| [format!("--{name}"), value.clone()]);
        let args: Vec<String> = ["mcp"].into_iter().chain(folder).map(str::to_owned).chain(flags).collect();
        match self {
            Client::ClaudeCode | Client::Cursor | Client::Vscode => {
                json!({ "type": "stdio", "command": launch.program, "args": args })
            }
            // Codex passes on only a few variables, and those that are named here.
            Client::Codex => {
                let settings = known_settings().into_iter().map(|setting| setting.name);
                let names: Vec<&str> = settings.chain(OTHER_VARIABLES.split_whitespace()).collect();
                json!({ "command": launch.program, "args": args, "env_vars": names })
            }
            _ => json!({ "command": launch.program, "args": args }),
        }
    }

    /// It refers to the token, and never holds it.
    fn remote_entry(self, launch: &Launch, url: &str) -> Value {
        let bearer = |kind: &str, name: &str| json!({ "Authorization": format!("Bearer ${{{kind}{name}}}") });
        match self {
            Client::ClaudeCode => json!({ "type": "http", "url": url, "headers": bearer("", TOKEN.name) }),
            Client::ClaudeDesktop => json!({ "command": launch.program, "args": ["mcp", "--remote", url] }),
            Client::Cursor => json!({ "url": url, "headers": bearer("env:", TOKEN.name) }),
            Client::Vscode => json!({ "type": "http", "url": url, "headers": bearer("input:", TOKEN_INPUT) }),
            Client::Windsurf => json!({ "serverUrl": url, "headers": bearer("env:", TOKEN.name) }),
            Client::Codex => json!({ "url": url, "bearer_token_env_var": TOKEN.name }),
        }
    }

    pub fn token_advice(self, settings: &Settings) -> String {
        match self {
            Client::Vscode => "VS Code will ask for your token.".to_owned(),
            Client::ClaudeDesktop => {
                format!("Put `token = \"…\"` in {}.", settings.config_folder().join("sightline.toml").display())
            }
            _ => format!("Set {} to your token where the client starts.", TOKEN.name),
        }
    }

    pub fn next_step(self) -> &'static str {
        match self {
            Client::ClaudeCode => "Start Claude Code again, and approve the server if it asks.",
            Client::Codex => "Start Codex again. It reads a project's settings only once you trust the project.",
            _ => "Restart the client.",
        }
    }
}
