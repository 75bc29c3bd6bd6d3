use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sightline_gateway::tool::Reply;
use sightline_proto::graph::Finding;
use sightline_settings::Settings;

use super::Place;
use super::call::{call_tool, print_reply};
use crate::sarif;
use crate::terminal::say_json;

#[derive(clap::Args)]
pub struct ImpactArgs {
    /// Any name, node ids, paths, PATH:LINE, "GET /path", table:NAME, column:TABLE.NAME, rpc:, topic: or env:NAME
    #[arg(required_unless_present_any = ["base", "diff"])]
    targets: Vec<String>,
    /// Compare the working tree with this git ref
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Read a unified diff from this file, or from stdin for `-`
    #[arg(long, value_name = "FILE")]
    diff: Option<PathBuf>,
    /// How many hops to follow; -1 for no limit
    #[arg(long, default_value_t = 3, allow_negative_numbers = true)]
    depth: i64,
    /// Ask a language server about the mentions in code
    #[arg(long)]
    verify: bool,
    /// Also follow this stored trace's runtime edges
    #[arg(long, value_name = "NAME")]
    trace: Option<String>,
    /// The cursor that an earlier answer gave
    #[arg(long)]
    cursor: Option<String>,
    /// `markdown` is a pull-request comment, with a diagram; `sarif` holds the findings, for code scanning
    #[arg(long, default_value = "text", value_parser = ["text", "markdown", "sarif"])]
    format: String,
    /// Exit with 1 if the change has findings
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct ExploreArgs {
    /// A question, some words, or symbol names
    #[arg(required = true)]
    text: Vec<String>,
    /// The most text to print, in bytes
    #[arg(long, value_name = "BYTES")]
    budget: Option<u32>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct OverviewArgs {
    /// Only this folder of the project
    path: Option<String>,
    /// List the declarations that nothing uses instead
    #[arg(long)]
    unused: bool,
    /// The cursor that an earlier answer gave
    #[arg(long)]
    cursor: Option<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// Which source, if the workspace has several
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Print the structured result
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: Place,
}

impl Common {
    async fn call(&self, settings: &Settings, tool: &str, mut arguments: Value) -> Result<Reply> {
        arguments["source_name"] = json!(self.source);
        call_tool(settings, &self.place, tool, serde_json::from_value(arguments)?).await
    }

    async fn run(self, settings: &Settings, tool: &str, arguments: Value) -> Result<ExitCode> {
        print_reply(self.call(settings, tool, arguments).await?, self.json)
    }
}

impl ImpactArgs {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let read = |path: PathBuf| {
            let bytes = std::fs::read(if path.as_os_str() == "-" { "/dev/stdin".as_ref() } else { path.as_path() });
            bytes
                .map(|bytes| sightline_syntax::text::decode(&bytes).into_owned())
                .with_context(|| format!("cannot read {}", path.display()))
        };
        let ImpactArgs { targets, base, depth, verify, trace, cursor, .. } = self;
        let (diff, comment) = (self.diff.map(read).transpose()?, self.format == "markdown");
        let arguments = json!({
            "targets": targets, "base": base, "diff": diff, "depth": depth,
            "verify": verify, "trace": trace, "cursor": cursor, "comment": comment,
        });
        let reply = self.common.call(&settings, "impact", arguments).await?;
        let Some(findings) = reply.structured.as_ref().and_then(|answer| answer.get("findings")) else {
            return print_reply(reply, self.common.json);
        };
        let findings: Vec<Finding> = serde_json::from_value(findings.clone())?;
        match self.format.as_str() {
            "sarif" => say_json(&sarif::log(&findings))?,
            _ => _ = print_reply(reply, self.common.json)?,
        }
        Ok(if self.check && !findings.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

impl OverviewArgs {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let arguments = json!({ "path": self.path, "unused": self.unused, "cursor": self.cursor });
        self.common.run(&settings, "overview", arguments).await
    }
}

impl ExploreArgs {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        self.common.run(&settings, "explore", json!({ "query": self.text.join(" "), "budget": self.budget })).await
    }
}
