//! The eight tools of lineai-mcp-server.

use serde_json::{Map, Value, json};
use sightline_proto::lineai::{self, DatabaseImpactRequest, GraphRequest, MethodImpactRequest, Report};
use sightline_proto::{OrInternal, Status};

use crate::tool::{Call, Effect, Kind, Parameter, Reply, Tool};

/// Each stands in for the argument beside it when that is missing or empty.
const ALIASES: [(&str, &str); 12] = [
    ("q", "query"),
    ("materializedViewId", "materialized_view_id"),
    ("seedNodeIds", "seed_node_ids"),
    ("fromNodeId", "from_node_id"),
    ("toNodeId", "to_node_id"),
    ("nodeId", "node_id"),
    ("identityPrefix", "identity_prefix"),
    ("scanSpace", "scan_space"),
    ("preferLatestScan", "prefer_latest_scan"),
    ("maxDepth", "max_depth"),
    ("proposedChangeSummary", "proposed_change_summary"),
    ("tableOrView", "table_or_view"),
];

pub fn tools() -> Vec<Tool> {
    let pick = || text("node_id", "Picks one of the matches that an earlier report listed.");
    let method = Tool::new(
        "lineai-method-impact",
        Effect::ReadsOutside,
        "Before changing a method: its callers, endpoints, applications, complexity and owners, from Lineai.",
        async |call| {
            let call = normalised(call);
            reply(
                lineai::client(call.channel()).method_impact(call.parse::<MethodImpactRequest>()?).await?.into_inner(),
            )
        },
    )
    .with([
        Parameter::required("method", Kind::String, "The method's name, without class or parameters."),
        text("class", "The class that holds it."),
        pick(),
    ]);
    let database = Tool::new(
        "lineai-database-impact",
        Effect::ReadsOutside,
        "Before changing SQL or a schema: the code, objects and applications that use a table, view or column, from Lineai.",
        async |call| {
            let call = normalised(call);
            let request = call.parse::<DatabaseImpactRequest>()?;
            reply(lineai::client(call.channel()).database_impact(request).await?.into_inner())
        },
    )
    .with([
        Parameter::required("entity_type", Kind::String, "What `name` names.").one_of(&["column", "table", "view"]),
        Parameter::required("name", Kind::String, "Its name."),
        text("table_or_view", "What holds the column. Required for a column."),
        pick(),
    ]);
    let scope = [
        text("workspace", "The Lineai workspace. Default: the configured one, else the host's default view."),
        text("materialized_view_id", "A view's id, which wins over `workspace`."),
    ];
    [method, database].into_iter().chain(graph_tools()).map(|tool| tool.with(scope.clone())).collect()
}

/// Arguments that have an alias are optional in the schema, so that the alias alone passes. The service demands them.
fn graph_tools() -> [Tool; 6] {
    let scan_space = || text("scan_space", "Keeps to one scan space.");
    let seeds = || Parameter::optional("seed_node_ids", Kind::strings(), "Required. Ids from `lineai-graph-search`.");
    let prefix = || text("identity_prefix", "The start of a node's identity.");
    let number = |name, about| Parameter::optional(name, Kind::Integer, about);
    [
        graph_tool(
            "capabilities",
            "The labels and relationship types of the Lineai graph, and whether the host has one.",
        )
        .with([text("materializedViewId", "Alias of `materialized_view_id`.")]),
        graph_tool("search", "Finds nodes of the Lineai graph by text or by identity prefix, and gives their ids.")
            .with([
                text("query", "The text to find."),
                text("q", "Alias of `query`."),
                prefix(),
                scan_space(),
                Parameter::optional("prefer_latest_scan", Kind::Boolean, "Prefers nodes of the newest scan."),
                number("limit", "The most nodes to return."),
            ]),
        graph_tool("impact", "The part of the Lineai graph that some nodes affect or depend on.").with([
            seeds(),
            text("direction", "Which way to walk.").one_of(&["upstream", "downstream", "both"]),
            number("depth", "How many hops to walk."),
            scan_space(),
        ]),
        graph_tool("path-explain", "How one node of the Lineai graph leads to another.").with([
            text("from_node_id", "Required. Where the path starts."),
            text("to_node_id", "Required. Where it ends."),
            number("max_depth", "The longest path to consider."),
            scan_space(),
        ]),
        graph_tool("validate-change-scope", "Has Lineai check a planned change against what its nodes affect.").with([
            seeds(),
            Parameter::required("proposed_change_summary", Kind::String, "The change, in a sentence or two."),
            scan_space(),
        ]),
        graph_tool("owners", "Who owns a node of the Lineai graph. Give `node_id` or `identity_prefix`.").with([
            text("node_id", "The node's id."),
            prefix(),
            scan_space(),
        ]),
    ]
}

fn graph_tool(operation: &'static str, description: &str) -> Tool {
    Tool::new(format!("lineai-graph-{operation}"), Effect::ReadsOutside, description, move |call| async move {
        let call = normalised(call);
        let request = GraphRequest { operation: operation.to_owned(), ..call.parse()? };
        reply(lineai::client(call.channel()).query_graph(request).await?.into_inner())
    })
}

fn text(name: &str, description: &str) -> Parameter {
    Parameter::optional(name, Kind::String, description)
}

/// Resolves aliases, and gathers the two arguments that choose the view.
fn normalised(mut call: Call) -> Call {
    let arguments = &mut call.arguments;
    for (alias, name) in ALIASES {
        let is_empty = |value: &Value| value.as_str().is_some_and(|text| text.trim().is_empty()) || *value == json!([]);
        if let Some(value) = arguments.remove(alias).filter(|_| arguments.get(name).is_none_or(is_empty)) {
            arguments.insert(name.to_owned(), value);
        }
    }
    let chosen = ["materialized_view_id", "workspace"].map(|name| arguments.remove_entry(name));
    let view: Map<String, Value> = chosen.into_iter().flatten().collect();
    arguments.insert("view".to_owned(), view.into());
    call
}

fn reply(report: Report) -> Result<Reply, Status> {
    let structured = serde_json::from_str(&report.json).or_internal("read the report")?;
    Ok(Reply { is_error: report.is_error, ..Reply::markdown(report.markdown, structured) })
}
