//! The tools that join everything else.

use serde::Serialize;
use serde_json::Value;
use sightline_proto::insight;
use sightline_proto::{OrInternal, Status};

use crate::tool::{Call, Effect, Kind, Parameter, Reply, Tool};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "explore",
            Effect::Reads,
            "Answer a question about the code in one call: the most relevant source with line numbers, the flow that leads to it, and the team's notes on it. Use it before grep or reading files.",
            explore,
        )
        .with([
            Parameter::required("query", Kind::String, "A question, some words, or symbol names."),
            Parameter::optional("budget", Kind::Integer, "The most text to return, in bytes.").or(12_000),
            Parameter::source_name(),
        ]),
        Tool::new(
            "overview",
            Effect::Reads,
            "Start here in a project that is new to you: what it is, its parts and how they depend on each other, entry points, routes, tables, the most used symbols, how to run the tests, owners and key notes.",
            overview,
        )
        .with([
            Parameter::optional("path", Kind::String, "Only this folder."),
            Parameter::optional("unused", Kind::Boolean, "List the declarations that nothing uses instead.").or(false),
            Parameter::source_name(),
        ]),
        Tool::new(
            "impact",
            Effect::Reads,
            "What a change will touch: each use with its line, every other mention that grep would find, tests with their command, endpoints, tables, owners and notes. Give `targets` before editing; give `base` or `diff` afterwards, to find what broke.",
            impact,
        )
        .with([
            Parameter::optional("targets", Kind::strings(), "Any name (`Class.field`, `LIMIT`), node ids, paths, `PATH:LINE`, `GET /items/{id}`, `table:NAME`, `column:TABLE.NAME`, `rpc:Service.Method`, `topic:NAME` or `env:NAME`."),
            Parameter::optional("base", Kind::String, "A git ref to compare the working tree with, such as `main` or `HEAD`."),
            Parameter::optional("diff", Kind::String, "A unified diff, applied already or not."),
            Parameter::optional("depth", Kind::Integer, "How many hops to follow; -1 for no limit.").or(3),
            Parameter::optional("verify", Kind::Boolean, "Ask a language server about the mentions in code.").or(false),
            Parameter::optional("trace", Kind::String, "A stored trace whose runtime edges to follow too."),
            Parameter::optional("comment", Kind::Boolean, "Write a pull-request comment, with a diagram.").or(false),
            Parameter::source_name(),
        ]),
    ]
}

/// The answer's Markdown as the text, and the rest as data.
fn split(answer: impl Serialize) -> Result<(String, Value), Status> {
    let mut data = serde_json::to_value(answer).or_internal("write the answer")?;
    let text = data.as_object_mut().and_then(|keys| keys.shift_remove("text")).unwrap_or_default();
    Ok((text.as_str().unwrap_or_default().to_owned(), data))
}

async fn explore(call: Call) -> Result<Reply, Status> {
    let answer = insight::client(call.channel()).explore(call.parse::<insight::ExploreRequest>()?).await?;
    let (text, data) = split(answer.into_inner())?;
    Ok(Reply { structured: Some(data), ..Reply::text(text).whole_if(true) })
}

async fn overview(call: Call) -> Result<Reply, Status> {
    let answer = insight::client(call.channel()).overview(call.parse::<insight::OverviewRequest>()?).await?;
    let (text, data) = split(answer.into_inner())?;
    Ok(Reply::markdown(text, data))
}

async fn impact(call: Call) -> Result<Reply, Status> {
    let answer = insight::client(call.channel()).impact(call.parse::<insight::ImpactRequest>()?).await?;
    let (text, data) = split(answer.into_inner())?;
    Ok(Reply::markdown(text, data))
}
