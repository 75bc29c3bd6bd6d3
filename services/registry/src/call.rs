//! `call_tool`: checks the arguments, relays the call once, and audits it.

use std::time::Duration;

use serde_json::Value;
use sightline_proto::registry::{Tool, ToolCall, ToolResult};
use sightline_proto::{Caller, OrInternal, Status, error_code};
use sightline_store::params;

use crate::client::{Failure, Kind, Progress};
use crate::records::Record;
use crate::{RegistryService, Result};

const MAX_TIMEOUT_SECONDS: u64 = 3000;

impl RegistryService {
    pub(crate) async fn call_tool(&self, caller: &Caller, call: ToolCall) -> Result<ToolResult> {
        let (server, tool) = self.tool_meant(caller, &call).await?;
        let audit = self.bus.audit(caller, "call_tool", &format!("{}/{}", server.name, tool.name));
        let relayed = self.relay(caller, &server, &tool, &call).await;
        let outcome = match &relayed {
            Ok(Ok(result)) if result["isError"] == true => "tool_error",
            Ok(Ok(_)) => "ok",
            Ok(Err(failure)) if failure.kind == Kind::Timeout => "upstream_timeout",
            Ok(Err(_)) => "upstream_error",
            Err(refusal) => error_code(refusal.code()),
        };
        audit.finish(outcome).await;
        Ok(match relayed? {
            Ok(result) => ToolResult { failure: None, result: result.to_string() },
            Err(failure) => ToolResult { failure: Some(failure.describe(&server.name)), result: String::new() },
        })
    }

    async fn tool_meant(&self, caller: &Caller, call: &ToolCall) -> Result<(Record, Tool)> {
        let missing = |place: &str| {
            Status::not_found(format!("{place} has no tool `{:.256}`; find_tools gives the names", call.tool))
        };
        if !call.server.is_empty() {
            let server = self.server(caller, &call.server).await?;
            let tool = self.tools_where("s.id = $1 AND t.name = $2", params![&server.id, &call.tool]).await?.pop();
            let tool = tool.ok_or_else(|| missing(&format!("`{}`, as last synced,", server.name)))?;
            return Ok((server, tool));
        }
        let anywhere = "s.workspace = $1 AND t.name = $2 AND s.status <> 'inactive'";
        match self.tools_where(anywhere, params![&caller.workspace, &call.tool]).await?.as_slice() {
            [] => Err(missing("this workspace")),
            [tool] => Ok((self.server(caller, &tool.server_id).await?, tool.clone())),
            several => {
                let names: Vec<&str> = several.iter().take(20).map(|tool| &*tool.server_name).collect();
                Err(Status::invalid_argument(format!(
                    "several servers have this tool; set `server` to one of {}",
                    names.join(", ")
                )))
            }
        }
    }

    /// The outer error is a refusal of ours, and the inner the upstream's failure.
    async fn relay(
        &self,
        caller: &Caller,
        server: &Record,
        tool: &Tool,
        call: &ToolCall,
    ) -> Result<std::result::Result<Value, Failure>> {
        server.require_active()?;
        let seconds =
            u64::try_from(call.timeout_seconds).ok().filter(|seconds| (1..=MAX_TIMEOUT_SECONDS).contains(seconds));
        let seconds = seconds.ok_or_else(|| {
            Status::invalid_argument(format!("`timeout_seconds` must be from 1 to {MAX_TIMEOUT_SECONDS}"))
        })?;
        let arguments = serde_json::from_str(&call.arguments).ok().filter(Value::is_object);
        let arguments = arguments.ok_or_else(|| Status::invalid_argument("`arguments` must be an object"))?;
        let schema = serde_json::from_str::<Value>(&tool.definition).unwrap_or_default()["inputSchema"].take();
        let (schema, arguments) = self.checked(schema, arguments).await?;

        let upstream = self.pool.upstream(server);
        let report = |Progress { done, total, message }| async move {
            self.bus.report_progress(caller, done, total, &message).await
        };
        let relay = async {
            loop {
                let (connection, is_new) = match self.connect(server, &upstream, caller.local).await? {
                    Ok(connected) => connected,
                    Err(failure) => return Ok(Err(failure)),
                };
                if is_new {
                    // Notices were missed while there was no connection.
                    connection.notices().raise();
                }
                match connection.call_tool(&tool.name, &arguments, &schema, report).await {
                    // The server turned the request away unread, so this is the one case in which it is sent again.
                    Err(failure) if failure.kind == Kind::SessionGone && !is_new => {}
                    outcome => return Ok::<_, Status>(outcome),
                }
            }
        };
        let late = || {
            Failure::new(
                Kind::Timeout,
                format!("no result came within {seconds} s; the call is cancelled, but may have had its effect"),
            )
        };
        let outcome =
            tokio::time::timeout(Duration::from_secs(seconds), relay).await.unwrap_or_else(|_| Ok(Err(late())))?;
        if let Some(failure) =
            outcome.as_ref().err().filter(|failure| matches!(failure.kind, Kind::Connect | Kind::Auth))
        {
            self.record_failure(server, failure).await?;
        }
        Ok(outcome)
    }

    /// Gives both back, if the arguments fit.
    async fn checked(&self, schema: Value, arguments: Value) -> Result<(Value, Value)> {
        let service = self.clone();
        let check = move || match service.validators.problems(&schema, &arguments).join("; ") {
            problems if problems.is_empty() => Ok((schema, arguments)),
            problems => {
                Err(Status::invalid_argument(format!("the arguments do not fit the tool's schema: {problems}")))
            }
        };
        tokio::task::spawn_blocking(check).await.or_internal("check the arguments")?
    }
}
