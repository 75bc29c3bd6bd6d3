//! `call_tool`.

use rmcp::model::{CallToolRequest, CallToolRequestParams, ProgressNotificationParam};
use rmcp::service::{NotificationContext, PeerRequestOptions};
use rmcp::transport::TokioChildProcess;
use rmcp::{ClientHandler, RoleClient, ServiceExt};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::*;
use crate::support::Client;

#[tokio::test]
async fn calls_need_their_scope_are_checked_and_audited_and_are_sent_once() {
    let mut tools = vec![tool("send", ""), tool("fail", ""), tool("hang", "")];
    tools[0]["inputSchema"] =
        json!({ "type": "object", "required": ["to"], "properties": { "to": { "type": "string" } } });
    let (registry, upstream) = tokio::join!(Registry::start(&[]), FakeUpstream::start(tools));
    registry.add(json!({ "name": "mail", "url": upstream.url })).await;
    let send = json!({ "server": "mail", "tool": "send", "arguments": { "to": "sales" } });
    let reader = registry.sandbox.run(&["token", "create", "reader"]);
    let reader = Client::http(&format!("{}/mcp", registry.server.url), &reader).await;
    assert_eq!(reader.call("find_tools", json!({ "query": "send" })).await["tools"][0]["tool"], "send");
    assert!(reader.error("call_tool", send.clone()).await.contains("`call` scope"));

    let client = registry.server.mcp().await;
    assert!(
        client.error("call_tool", json!({ "tool": "send", "arguments": { "to": 1 } })).await.contains("`arguments/to`")
    );
    assert!(client.error("call_tool", json!({ "tool": "post" })).await.contains("find_tools"));
    assert_eq!(upstream.count("tools/call"), 0);
    assert_eq!(client.text("call_tool", send.clone()).await, "done");
    assert_eq!(upstream.last_header("authorization"), None);
    assert_eq!(client.error("call_tool", json!({ "tool": "fail" })).await, "done");
    assert!(
        client.error("call_tool", json!({ "tool": "hang", "timeout_seconds": 1 })).await.contains("upstream_timeout")
    );
    until("the upstream is told", async || upstream.count("notifications/cancelled") == 1).await;

    upstream.script().session += 1;
    assert_eq!(client.text("call_tool", send.clone()).await, "done");
    let sent = upstream.count("tools/call");
    upstream.script().fault = Fault::Status(500);
    assert!(client.error("call_tool", send).await.contains("HTTP 500"));
    assert_eq!(upstream.count("tools/call"), sent + 1);

    let audited = registry.rows("SELECT outcome FROM audit WHERE action = 'call_tool' ORDER BY outcome").await;
    let outcomes: Vec<String> = audited.iter().map(|row| row.get(0).unwrap()).collect();
    assert_eq!(outcomes, ["bad_request", "forbidden", "ok", "ok", "tool_error", "upstream_error", "upstream_timeout"]);
}

struct Watcher(UnboundedSender<ProgressNotificationParam>);

impl ClientHandler for Watcher {
    async fn on_progress(&self, progress: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.0.send(progress).unwrap();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn progress_and_cancellation_are_relayed() {
    let upstream = FakeUpstream::start(vec![tool("hang", "")]).await;
    let sandbox =
        Sandbox::new(&[("mcp.json", &json!({ "mcpServers": { "slow": { "url": upstream.url } } }).to_string())]);
    sandbox.run(&["registry", "import", "mcp.json"]);
    let (reports, mut reported) = unbounded_channel();
    let command = tokio::process::Command::from(sandbox.command(&["mcp", "."]));
    let client = Watcher(reports).serve(TokioChildProcess::new(command).unwrap()).await.unwrap();
    let call =
        CallToolRequestParams::new("call_tool").with_arguments(json!({ "tool": "hang" }).as_object().unwrap().clone());
    let pending = client
        .send_cancellable_request(CallToolRequest::new(call).into(), PeerRequestOptions::no_options())
        .await
        .unwrap();

    let progress = tokio::time::timeout(PATIENCE, reported.recv()).await.unwrap().unwrap();
    assert_eq!((progress.progress, progress.total), (1.0, Some(2.0)));
    pending.cancel(None).await.unwrap();
    until("the upstream is told", async || upstream.count("notifications/cancelled") == 1).await;
}
