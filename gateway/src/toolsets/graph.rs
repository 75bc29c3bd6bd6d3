//! The tools that query the code graph.

use serde::Serialize;
use serde_json::{Value, json};
use sightline_paging::first_that_fits;
use sightline_proto::graph::{
    self, Basis, BuildRequest, ContextRequest, FindRequest, GapsRequest, PathRequest, Selector,
};
use sightline_proto::{OrInternal, Status};

use crate::tool::{Call, Effect, Kind, Parameter, Reply, Results, Tool, compact};

/// `build_graph` names this many skipped files; `sightline index --json` names all.
const LISTED_PROBLEMS: usize = 60;

pub fn tools() -> Vec<Tool> {
    let node = |name| {
        Parameter::required(name, Kind::String, "A node's id, or a name such as `Class.method` that only one node has.")
    };
    let which = || {
        [
            Parameter::optional("graph_path", Kind::String, "A graph from build_graph. Default: the live index."),
            Parameter::source_name(),
        ]
    };
    let trace = || Parameter::optional("trace", Kind::String, "A stored trace whose runtime edges to include.");
    vec![
        Tool::new(
            "build_graph",
            Effect::Overwrites,
            "Index a project and export its code graph as JSON, listing the files that were skipped. The other tools need no export: they use the live index.",
            build_graph,
        )
        .with([
            Parameter::optional("project_root", Kind::String, "The folder to index. Default: the current project."),
            Parameter::optional("output", Kind::String, "The file to write; on a team endpoint, a name.").or("graph.json"),
            Parameter::source_name(),
        ])
        .instead_of_repeating("`sightline index --json` names every skipped file."),
        Tool::new("load_graph", Effect::Reads, "Open a graph and count its nodes and edges.", load_graph).with(which()),
        Tool::new(
            "find_node",
            Effect::Reads,
            "Find functions, classes, files, endpoints and tables by name, best first. Takes `Class.method`, part of a name or path, or a type such as API_ENDPOINT.",
            find_node,
        )
        .with([
            Parameter::required("query", Kind::String, "What to look for."),
            Parameter::optional("limit", Kind::Integer, "The most results. Default: as many as fit one answer."),
        ])
        .with(which()),
        Tool::new("get_context", Effect::Reads, "A node's source with its callers and callees, nearest first, and the edges among them.", get_context)
            .with([
                node("node_id"),
                Parameter::optional("depth", Kind::Integer, "How many hops to follow.").or(2),
                Parameter::optional("direction", Kind::String, "`in` for callers, `out` for callees, or `both`.").or("in"),
                Parameter::optional("include_code", Kind::Boolean, "Include the neighbours' source.").or(true),
                trace(),
            ])
            .with(which()),
        Tool::new("get_edge_path", Effect::Reads, "How one node reaches another: their direct edges, or else a shortest chain.", get_edge_path)
            .with([node("from_id"), node("to_id"), trace()])
            .with(which()),
        Tool::new("list_gaps", Effect::Reads, "The calls in a node that static analysis could not resolve.", list_gaps)
            .with([node("node_id"), trace()])
            .with(which()),
    ]
}

fn prepare(call: Call) -> Result<(Call, graph::Client, Option<Selector>), Status> {
    let call = call.with_absolute_paths(&["graph_path", "project_root", "output"]);
    let (client, selector) = (graph::client(call.channel()), call.parse()?);
    Ok((call, client, Some(selector)))
}

/// The answer as JSON, with its basis spread among its own keys.
fn flatten(answer: impl Serialize) -> Result<Value, Status> {
    let mut answer = serde_json::to_value(answer).or_internal("write the answer")?;
    let basis = answer.as_object_mut().and_then(|keys| keys.shift_remove("basis")).unwrap_or_default();
    let Basis { source, revision, warnings } = serde_json::from_value(basis).unwrap_or_default();
    (answer["source_name"], answer["revision"]) = (json!(source), json!(revision));
    if !warnings.is_empty() {
        answer["warnings"] = json!(warnings);
    }
    Ok(answer)
}

/// One text block for each item of `result`, and one more only if the list must not be taken as complete.
/// The text is the whole object if it needs pages, or if the client has no other way to the total and the revision.
fn list(call: &Call, answer: impl Serialize) -> Result<Reply, Status> {
    let answer = flatten(answer)?;
    if call.results == Results::Text || !call.arguments.contains_key("limit") && first_that_fits([&answer]).is_none() {
        return Ok(answer.into());
    }
    let mut texts: Vec<String> = answer["result"].as_array().into_iter().flatten().map(compact).collect();
    let has_gaps = answer["unresolved_sites"].as_u64().is_some_and(|count| count > 0);
    if has_gaps || !answer["next_cursor"].is_null() || !answer["warnings"].is_null() {
        let notes = answer.as_object().into_iter().flatten().filter(|(key, _)| *key != "result");
        texts.push(notes.map(|(key, value)| (key.clone(), value.clone())).collect::<Value>().to_string());
    }
    Ok(Reply { texts, structured: Some(answer), is_whole: true, ..Reply::default() })
}

async fn build_graph(call: Call) -> Result<Reply, Status> {
    let (call, mut client, graph) = prepare(call)?;
    let mut report = client.build(BuildRequest { graph, output: call.text("output").to_owned() }).await?.into_inner();
    let problems = std::mem::take(&mut report.problems);
    let mut answer = flatten(report)?;
    answer.as_object_mut().and_then(|keys| keys.shift_remove("problems"));
    answer["skipped_total"] = json!(problems.len());
    answer["skipped"] = json!(problems[..problems.len().min(LISTED_PROBLEMS)]);
    Ok(answer.into())
}

async fn load_graph(call: Call) -> Result<Reply, Status> {
    let as_given = call.arguments.get("graph_path").cloned().unwrap_or_default();
    let (_, mut client, graph) = prepare(call)?;
    let mut answer = flatten(client.load(graph.unwrap_or_default()).await?.into_inner())?;
    answer["path"] = as_given;
    Ok(answer.into())
}

async fn find_node(call: Call) -> Result<Reply, Status> {
    let (call, mut client, graph) = prepare(call)?;
    list(&call, client.find_node(FindRequest { graph, ..call.parse()? }).await?.into_inner())
}

async fn get_context(call: Call) -> Result<Reply, Status> {
    let (call, mut client, graph) = prepare(call)?;
    flatten(client.get_context(ContextRequest { graph, ..call.parse()? }).await?.into_inner()).map(Reply::from)
}

async fn get_edge_path(call: Call) -> Result<Reply, Status> {
    let (call, mut client, graph) = prepare(call)?;
    list(&call, client.get_edge_path(PathRequest { graph, ..call.parse()? }).await?.into_inner())
}

async fn list_gaps(call: Call) -> Result<Reply, Status> {
    let (call, mut client, graph) = prepare(call)?;
    flatten(client.list_gaps(GapsRequest { graph, ..call.parse()? }).await?.into_inner()).map(Reply::from)
}
