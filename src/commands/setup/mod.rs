//! Adds Sightline to an MCP client's settings.

mod clients;
mod edit;
mod formats;
mod program;
mod trial;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clients::{Client, Launch};
use edit::Edit;
use program::Program;
use sightline_gateway::tool::Results;
use sightline_gateway::toolsets::Selection;
use sightline_settings::Settings;
pub use trial::{Trial, try_clients};
use url::Url;

use crate::terminal::say;

const RULES: &str = include_str!("rules.md");
const SKILL: &str = include_str!("SKILL.md");

#[derive(clap::Args)]
pub struct Args {
    client: Client,
    /// The project's folder [default: the working folder]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Use this team endpoint instead of a local index
    #[arg(long, value_name = "URL")]
    remote: Option<String>,
    /// The toolsets to offer; `lean` suits coding agents
    #[arg(long, value_name = "LIST")]
    toolsets: Option<String>,
    /// `text` or `structured` [default: text for Claude Code, Codex and VS Code]
    #[arg(long, value_name = "FORM")]
    results: Option<Results>,
    /// Edit the user's settings, for every project, instead of the project's
    #[arg(long)]
    user: bool,
    /// Edit this settings file instead of the usual one
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Also add the agent rules and the operator skill to the project
    #[arg(long)]
    rules: bool,
    /// Write the change without asking
    #[arg(long, short)]
    yes: bool,
    /// Only show the change
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
}

impl Args {
    pub fn run(mut self, settings: &Settings) -> Result<ExitCode> {
        let dir = self.dir.clone().unwrap_or_else(|| ".".into());
        let project = dir.canonicalize().ok().filter(|project| project.is_dir());
        let project = project.with_context(|| format!("{} is not a folder", dir.display()))?;
        Selection::new(self.toolsets.as_deref(), settings)?;
        let may_ask = !self.yes && !self.dry_run && std::io::stdin().is_terminal();
        let lean_suits = self.toolsets.is_none() && self.client != Client::ClaudeDesktop;
        if lean_suits && may_ask && agrees("Offer only the five `lean` tools? Agents ignore long tool lists.")? {
            self.toolsets = Some("lean".to_owned());
        }

        let program = Program::find(settings)?;
        let starts_it = self.remote.is_none() || self.client == Client::ClaudeDesktop;
        let copy = program.outdated_copy().filter(|_| starts_it);
        let mut edits = self.edits(&project, &program)?;
        edits.retain(Edit::changes_anything);
        if edits.is_empty() && copy.is_none() {
            say("Nothing to change: Sightline is set up this way already.");
            return Ok(ExitCode::SUCCESS);
        }
        edits.iter().for_each(|edit| say(edit.preview()));
        if let Some(copy) = copy {
            say(format!("This program runs from a cache that may be emptied, so it is copied to {}.", copy.display()));
        }
        if lean_suits && !may_ask {
            say("`--toolsets lean` would offer only the five tools that coding agents use most.");
        }
        if !(self.yes || may_ask && agrees("Write this?")?) {
            say("Nothing was written. `--yes` writes it.");
            return Ok(ExitCode::SUCCESS);
        }
        edits.iter().try_for_each(Edit::check_unchanged)?;
        copy.into_iter().try_for_each(|copy| program.copy_to(copy))?;
        for edit in &edits {
            edit.write()?;
            say(format!("Wrote {}.", edit.path.display()));
        }
        if self.remote.is_some() {
            say(self.client.token_advice(settings));
        }
        say(self.client.next_step());
        Ok(ExitCode::SUCCESS)
    }

    fn edits(&self, project: &Path, program: &Program) -> Result<Vec<Edit>> {
        let own_file = self.client.project_file().filter(|_| !self.user);
        let path = match (&self.file, own_file) {
            (Some(file), _) => std::path::absolute(file)?,
            (None, Some(file)) => project.join(file),
            (None, None) => self.client.user_file()?,
        };
        let results = self.results.or(self.client.results()).map(|results| results.to_string());
        let options = [("toolsets", self.toolsets.clone()), ("results", results)];
        let options: Vec<_> = options.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let launch = Launch {
            program: utf8(program.command(own_file.is_some()))?,
            project: utf8(project)?,
            remote: self.remote.as_deref().map(|url| endpoint(url, &options)).transpose()?,
            options,
            is_for_every_project: self.user,
        };
        let mut edits = vec![Edit::new(&path, |text| self.client.add_to(text, &launch))?];
        if self.rules {
            let Some((rules, skill)) = self.client.guidance_files() else {
                bail!("Claude Desktop reads no rules from a project; leave out `--rules`");
            };
            edits.push(Edit::new(&project.join(rules), |text| formats::with_section(text, RULES))?);
            edits.push(Edit::new(&project.join(skill), |_| Ok(SKILL.to_owned()))?);
        }
        Ok(edits)
    }
}

fn agrees(question: &str) -> Result<bool> {
    print!("{question} [Y/n] ");
    std::io::stdout().flush()?;
    let mut answer = String::new();
    let has_answered = std::io::stdin().read_line(&mut answer)? > 0;
    Ok(has_answered && ["", "y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

fn utf8(path: &Path) -> Result<String> {
    Ok(path.to_str().with_context(|| format!("{} is not valid UTF-8", path.display()))?.to_owned())
}

/// The MCP endpoint of a server's or a workspace's URL.
fn endpoint(written: &str, options: &[(&str, String)]) -> Result<String> {
    let url = Url::parse(written).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.context("`--remote` needs an http or https URL")?;
    ensure!(
        url.username().is_empty()
            && url.password().is_none()
            && url.query_pairs().all(|(key, _)| key == "toolsets" || key == "results"),
        "`--remote` is written into a file, so it takes no credentials or query; the token goes in SIGHTLINE_TOKEN"
    );
    let base = url.path().trim_end_matches('/');
    url.set_path(&format!("{}/mcp", base.strip_suffix("/mcp").unwrap_or(base)));
    url.set_fragment(None);
    let is_replaced = |pair: &&str| options.iter().any(|(name, _)| pair.split('=').next() == Some(name));
    let kept = url.query().into_iter().flat_map(|query| query.split('&')).filter(|pair| !is_replaced(pair));
    let pairs = kept.map(str::to_owned).chain(options.iter().map(|(name, value)| format!("{name}={value}")));
    let query = pairs.collect::<Vec<_>>().join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    Ok(url.into())
}
