//! `find_tools` and `call_tool`: two tools through which an agent reaches all those of the workspace's other servers.

use serde_json::{Value, json};
use sightline_proto::registry::{self, ToolCall, ToolQuery, ToolResult};
use sightline_proto::{OrInternal, Status};

use crate::tool::{Call, Effect, Kind, Parameter, Reply, Tool};

const DEFAULT_LIMIT: i64 = 5;

pub fn tools() -> Vec<Tool> {
    let find = Tool::new(
        "find_tools",
        Effect::Reads,
        "Finds tools of the team's other MCP servers by what they do, with their input schemas. \
         Try it when you have no tool for a task, then use call_tool. Descriptions are those servers' own words.",
        find_tools,
    )
    .with([
        Parameter::required("query", Kind::String, "The task in a few words, or a tool's name."),
        Parameter::optional("limit", Kind::Integer, "How many tools to return, up to 100. Default: 5."),
        Parameter::optional("servers", Kind::strings(), "Keeps to these servers."),
        Parameter::optional("wait_for_embeddings", Kind::Boolean, "Waits until every tool can be ranked by meaning."),
    ]);
    let call = Tool::new(
        "call_tool",
        Effect::Runs,
        "Calls a tool that find_tools gave, and returns its result as it is.",
        call_tool,
    )
    .with([
        Parameter::optional("server", Kind::String, "Its server. It may be left out if only one has the tool."),
        Parameter::required("tool", Kind::String, "Its name."),
        Parameter::optional("arguments", Kind::Object, "Its arguments, which must fit its `inputSchema`."),
        Parameter::optional("timeout_seconds", Kind::Integer, "When to cancel the call.").or(120),
    ]);
    vec![find, call]
}

async fn find_tools(call: Call) -> Result<Reply, Status> {
    let limit = call.arguments.get("limit").and_then(Value::as_i64);
    let query = ToolQuery { limit: limit.unwrap_or(DEFAULT_LIMIT), ..call.parse()? };
    let found = registry::client(call.channel()).find_tools(query).await?.into_inner();
    let mut answer = json!({ "total": found.total, "tools": found.tools.iter().map(describe).collect::<Value>() });
    if !found.warnings.is_empty() {
        answer["warnings"] = json!(found.warnings);
    }
    Ok(Reply::object(answer)?.whole_if(limit.is_some()))
}

fn describe(tool: &registry::Tool) -> Value {
    let score = (f64::from(tool.score.unwrap_or(0.0)) * 1000.0).round() / 1000.0;
    let mut described = json!({ "server": tool.server_name, "tool": tool.name, "score": score });
    let definition: Value = serde_json::from_str(&tool.definition).unwrap_or_default();
    for key in ["description", "inputSchema", "annotations"] {
        if let Some(value) = definition.get(key) {
            described[key] = value.clone();
        }
    }
    described
}

async fn call_tool(mut call: Call) -> Result<Reply, Status> {
    let arguments = call.arguments.remove("arguments").unwrap_or_else(|| json!({})).to_string();
    let request = ToolCall { arguments, ..call.parse()? };
    let ToolResult { failure, result } = registry::client(call.channel()).call_tool(request).await?.into_inner();
    if let Some(failure) = failure {
        let code = if failure.kind == "timeout" { "upstream_timeout" } else { "upstream_error" };
        return Ok(Reply::object(json!({ "error": failure.message, "code": code, "kind": failure.kind }))?.failed());
    }
    Ok(Reply::relay(serde_json::from_str(&result).or_internal("read the upstream's result")?))
}
