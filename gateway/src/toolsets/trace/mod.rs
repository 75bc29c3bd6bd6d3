//! `run_trace` and `merge_trace`.

mod answer;

use serde_json::Value;
use sightline_proto::Status;
use sightline_proto::tracer::{self, MergeLogRequest, RunRequest};

use crate::tool::{Call, Effect, Kind, Parameter, Reply, Tool};

pub fn tools() -> Vec<Tool> {
    let text = |name, about| Parameter::optional(name, Kind::String, about);
    let shared = [
        text("trace", "The name to store the overlay under, on the live index. Default: a new one."),
        text("output", "Where to write the merged graph."),
        Parameter::source_name(),
    ];
    let run = Tool::new(
        "run_trace",
        Effect::Runs,
        "Runs Python code and returns the calls that it really made, in order and with source, up to any crash. \
         The calls confirm edges and fill gaps: pass the answer's `trace` to get_context, get_edge_path or list_gaps.",
        run_trace,
    )
    .with([
        Parameter::required("target", Kind::String, "A script, a module's dotted name, or a pytest selection."),
        text("runner", "How to run `target`. Default: a file is a script, and `file::test` is for pytest.")
            .one_of(&["script", "module", "pytest"]),
        text("entry", "A function of the target to call with no arguments, instead of running it as `__main__`."),
        Parameter::optional("args", Kind::strings(), "Command-line arguments for the target."),
        Parameter::optional("env", Kind::Object, "Environment variables to add."),
        text("python", "The interpreter, 3.9 or later. Default: the project's `.venv` or `venv`, else `python3`."),
        Parameter::optional("timeout_seconds", Kind::Integer, "When to stop the target.").or(120),
        Parameter::optional("include_code", Kind::Boolean, "Gives each step's source.").or(true),
        text("project_root", "The folder whose calls are recorded. Default: the source's."),
        text("static_graph", "A graph file to merge into, instead of the live index."),
    ]);
    let merge = Tool::new(
        "merge_trace",
        Effect::Overwrites,
        "Merges a call log, such as `sightline trace` records, into the graph. It runs nothing.",
        merge_trace,
    )
    .with([
        Parameter::required("call_log", Kind::String, "The log's file, or its JSON."),
        text("project_root", "The project's folder when the log was made. Default: found from the log's paths."),
        text("base_graph", "A graph file to merge into, instead of the live index."),
    ]);
    let advice = "Pass `trace` to get_context, get_edge_path or list_gaps to see the calls.";
    [run, merge].into_iter().map(|tool| tool.with(shared.clone()).instead_of_repeating(advice)).collect()
}

async fn run_trace(call: Call) -> Result<Reply, Status> {
    let mut call = call.with_absolute_paths(&["project_root", "static_graph", "output"]);
    let variables =
        call.arguments.get_mut("env").and_then(Value::as_object_mut).into_iter().flat_map(|env| env.values_mut());
    variables
        .filter(|value| value.is_number() || value.is_boolean())
        .for_each(|value| *value = value.to_string().into());
    Ok(answer::of_run(tracer::client(call.channel()).run(call.parse::<RunRequest>()?).await?.into_inner()))
}

async fn merge_trace(call: Call) -> Result<Reply, Status> {
    let is_inline = call.text("call_log").trim_start().starts_with('[');
    let call = call.with_absolute_paths(&["project_root", "base_graph", "output"]);
    let call = if is_inline { call } else { call.with_absolute_paths(&["call_log"]) };
    Ok(answer::of_merge(tracer::client(call.channel()).merge_log(call.parse::<MergeLogRequest>()?).await?.into_inner()))
}
