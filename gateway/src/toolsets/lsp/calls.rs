//! Each tool's arguments as a request to the lsp service.

use serde_json::Value;
use sightline_paging::Cursor;
use sightline_proto::Status;
use sightline_proto::lsp::{self, AskRequest, EditRequest, NavigateRequest, OpenRequest, Query, Target};

use super::answers;
use crate::mcp::extensions::ExtensionTool;
use crate::mcp::lsp_client;
use crate::tool::{Call, Reply, Results};

type Result<T = Reply> = std::result::Result<T, Status>;

const DEFAULT_COMPLETIONS: u32 = 50;

fn client(call: &Call) -> lsp::Client {
    lsp_client(&call.gateway.bus, &call.caller)
}

/// A number that starts at 1, or zero if it was not given.
fn counted(call: &Call, name: &str) -> Result<u32> {
    match call.arguments.get(name).map(Value::as_f64) {
        None => Ok(0),
        Some(Some(number)) if number >= 1.0 && number.fract() == 0.0 => Ok(number as u32),
        Some(_) => Err(Status::invalid_argument(format!("`{name}` must be a whole number, starting at 1"))),
    }
}

fn target(call: &Call) -> Result<Option<Target>> {
    Ok(Some(Target {
        source_name: call.text("source_name").to_owned(),
        root_dir: call.text("root_dir").to_owned(),
        file_path: call.text("file_path").to_owned(),
        language_id: call.text("language_id").to_owned(),
        line: counted(call, "line")?.max(counted(call, "start_line")?),
        column: counted(call, "column")?.max(counted(call, "start_column")?),
        end_line: counted(call, "end_line")?,
        end_column: counted(call, "end_column")?,
        symbol: call.text("symbol").to_owned(),
    }))
}

fn query(call: &Call) -> Result<Query> {
    Ok(Query { target: target(call)?, limit: 0 })
}

pub async fn start(call: Call) -> Result {
    let call = call.with_absolute_paths(&["root_dir"]);
    answers::outcome("Language servers started successfully in", client(&call).start(query(&call)?).await?)
}

pub async fn restart(call: Call) -> Result {
    let call = call.with_absolute_paths(&["root_dir"]);
    answers::outcome("Language servers restarted successfully in", client(&call).restart(query(&call)?).await?)
}

pub async fn open(call: Call) -> Result {
    let text = call.arguments.get("text").and_then(Value::as_str).map(str::to_owned);
    answers::outcome(
        "File successfully opened:",
        client(&call).open(OpenRequest { target: target(&call)?, text }).await?,
    )
}

pub async fn close(call: Call) -> Result {
    answers::outcome("File successfully closed:", client(&call).close(query(&call)?).await?)
}

pub async fn hover(call: Call) -> Result {
    answers::json("contents", client(&call).hover(query(&call)?).await?)
}

pub async fn complete(call: Call) -> Result {
    let given = counted(&call, "limit")?;
    let query = Query { limit: if given == 0 { DEFAULT_COMPLETIONS } else { given }, ..query(&call)? };
    let limit = query.limit;
    let mut answer = client(&call).complete(query).await?;
    let total = answer.get_ref().total;
    if call.results == Results::Text && total > limit {
        answer.get_mut().notes.push(format!("These are the first {limit} of {total}; raise `limit` for more."));
    }
    Ok(answers::json("items", answer)?.whole_if(given > 0))
}

pub async fn code_actions(call: Call) -> Result {
    answers::json("actions", client(&call).code_actions(query(&call)?).await?)
}

pub async fn diagnostics(call: Call) -> Result {
    answers::json("diagnostics", client(&call).diagnostics(query(&call)?).await?)
}

pub async fn ask(call: Call, tool: ExtensionTool, language: String) -> Result {
    let mut target = target(&call)?;
    if let Some(target) = target.as_mut().filter(|target| target.language_id.is_empty()) {
        target.language_id = language;
    }
    let request = AskRequest { target, params: tool.params_for(&call.arguments).to_string(), method: tool.method };
    answers::json("result", client(&call).ask(request).await?)
}

pub async fn navigate(call: Call) -> Result {
    let cursor = Cursor::parse(call.text("cursor"))?;
    let limit = counted(&call, "limit")? as usize;
    let request = NavigateRequest { target: target(&call)?, kind: call.text("kind").to_owned() };
    answers::locations(call.text("kind"), client(&call).navigate(request).await?.into_inner(), cursor, limit)
}

pub async fn rename(call: Call) -> Result {
    let request = EditRequest { target: target(&call)?, ..call.parse()? };
    answers::edit(client(&call).rename(request).await?.into_inner())
}

pub async fn apply_code_action(call: Call) -> Result {
    let request = EditRequest { target: target(&call)?, ..call.parse()? };
    answers::edit(client(&call).apply_code_action(request).await?.into_inner())
}
