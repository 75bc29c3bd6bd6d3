use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};
use sightline_settings::Settings;

use super::Place;
use super::call::{call_tool, print_reply};
use crate::terminal::say;

#[derive(clap::Args)]
pub struct Args {
    /// Words, a name or a question
    #[arg(required = true, value_name = "TEXT")]
    words: Vec<String>,
    /// How many hits
    #[arg(long, short = 'n', default_value_t = 10)]
    top_k: u32,
    #[arg(long, value_parser = ["code", "notes", "memory"])]
    kind: Option<String>,
    /// Only this folder or glob
    #[arg(long)]
    path: Option<String>,
    /// Only this language or file extension
    #[arg(long)]
    language: Option<String>,
    /// Only notes with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Which source, if the workspace has several
    #[arg(long)]
    source: Option<String>,
    /// Embed everything first, so that all of it is ranked by meaning
    #[arg(long)]
    embed: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: Place,
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let call = async |tool, arguments: Value| {
            call_tool(&settings, &self.place, tool, arguments.as_object().cloned().unwrap_or_else(Map::new)).await
        };
        if self.embed {
            // A failure shows again in the search.
            call("index_all", json!({ "wait_for_embeddings": true, "source_name": self.source })).await?;
        }
        let arguments = json!({
            "query": self.words.join(" "),
            "top_k": self.top_k,
            "kind": self.kind,
            "path": self.path,
            "language": self.language,
            "tag": self.tag,
            "source_name": self.source,
        });
        let reply = call("search", arguments).await?;
        let Some(answer) = reply.structured.as_ref().filter(|_| !self.json) else { return print_reply(reply, true) };
        if let Some(error) = answer["error"].as_str() {
            bail!("{error}");
        }
        let hits = answer["results"].as_array().map_or(&[][..], Vec::as_slice);
        hits.iter().for_each(print_hit);
        if hits.is_empty() {
            eprintln!("Nothing was found.");
        }
        if let Some(message) = answer["message"].as_str() {
            let is_partial = answer["embedding"]["embedded"].as_u64() < answer["embedding"]["total"].as_u64();
            eprintln!("{message}{}", if is_partial { " `--embed` finishes embedding first." } else { "" });
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print_hit(hit: &Value) {
    // Indexed text must not drive the terminal.
    let text = |key: &str| hit[key].as_str().unwrap_or_default().replace(|c: char| c.is_control() && c != '\n', " ");
    say(format!("{}:{}  {}", text("path"), hit["snippet_line"], text("heading")).trim_end());
    for line in text("snippet").lines().filter(|line| !line.trim().is_empty()).take(4) {
        say(format!("    {}", line.trim()));
    }
    say("");
}
