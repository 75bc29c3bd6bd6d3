use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use sightline_gateway::tool::Reply;
use sightline_settings::Settings;

use super::Place;
use crate::roles::with_services;
use crate::terminal::{say, say_json, with_progress};

#[derive(clap::Args)]
pub struct Args {
    tool: String,
    /// The arguments as a JSON object, or `-` to read them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Print the structured result instead of the text
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: Place,
}

impl Args {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        let text = if self.arguments == "-" { std::io::read_to_string(std::io::stdin())? } else { self.arguments };
        let arguments =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).context("the arguments must be a JSON object")?;
        print_reply(call_tool(&settings, &self.place, &self.tool, arguments).await?, self.json)
    }
}

/// Calls one tool as this machine's user, with a progress bar.
pub async fn call_tool(settings: &Settings, place: &Place, name: &str, arguments: Map<String, Value>) -> Result<Reply> {
    with_services(settings, async |gateway| {
        let tool = gateway.tool(name).with_context(|| {
            let names: Vec<&str> = gateway.tools.iter().map(|tool| tool.name.as_str()).collect();
            format!("there is no tool `{name}`; choose from {}", names.join(", "))
        })?;
        let caller = place.caller(&gateway.bus).await?;
        with_progress(&gateway.bus, caller, async |caller| gateway.call(tool, caller, arguments).await).await
    })
    .await
}

pub fn print_reply(reply: Reply, as_json: bool) -> Result<ExitCode> {
    match &reply.structured {
        Some(structured) if as_json => say_json(structured)?,
        Some(structured)
            if reply.is_error
                && structured["code"].is_string()
                && let Some(error) = structured["error"].as_str() =>
        {
            eprintln!("sightline: {error}");
        }
        _ => reply.texts.iter().for_each(say),
    }
    Ok(if reply.is_error { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
