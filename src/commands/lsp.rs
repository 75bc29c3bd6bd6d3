use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use sightline_settings::{Setting, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// The language id, such as `python`
    language: String,
    /// The language server's program, by path or by name, and its arguments
    #[arg(required = true, value_name = "SERVER", trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

impl Args {
    pub async fn run(mut self, settings: Settings) -> Result<ExitCode> {
        self.command[0] = find_program(&self.command[0])?;
        self.command.insert(0, self.language);
        let settings = settings
            .with(sightline_lsp::ONLY_SERVER, serde_json::to_string(&self.command)?)
            // None of the tools on offer searches by meaning.
            .with(Setting::new("SIGHTLINE_EMBED_PROVIDER", ""), "none");
        super::mcp::Args { toolsets: Some("lsp".to_owned()), ..Default::default() }.run(settings).await
    }
}

/// An absolute path, since the server starts in the project's folder rather than this one.
fn find_program(name: &str) -> Result<String> {
    let folders = std::env::var_os("PATH").filter(|_| !name.contains('/')).unwrap_or_default();
    let path = std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file());
    let path = std::path::absolute(path.unwrap_or_else(|| name.into()))?;
    ensure!(path.is_file(), "the language server `{name}` was not found; give its path, or put it on PATH");
    path.to_str().map(str::to_owned).context("the language server's path is not valid UTF-8")
}
