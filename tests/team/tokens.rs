//! Tokens, workspaces and scopes.

use reqwest::Method;

use super::*;
use crate::support::eventually;

#[tokio::test]
async fn a_token_opens_its_own_workspace_until_it_is_revoked() {
    let sandbox = Sandbox::new(&[]);
    sandbox.run(&["workspace", "create", "red"]);
    let red = sandbox.run(&["token", "create", "ci", "--workspace", "red"]);
    let server = sandbox.serve(&[]).await;
    let status = async |path, token| server.rest(Method::POST, path, token, json!({})).await.0;

    assert_eq!(status("/mcp", "wrong").await, 401);
    assert_eq!(status("/workspaces/default/mcp", &red).await, 403);
    assert_eq!(status("/workspaces/green/mcp", &red).await, 403, "whether it exists is not told");
    assert_eq!(status("/workspaces/green/mcp", ADMIN_TOKEN).await, 404);
    Client::http(&format!("{}/workspaces/red/mcp", server.url), &red).await.0.list_all_tools().await.unwrap();

    sandbox.run(&["token", "revoke", "ci", "--workspace", "red"]);
    assert_eq!(status("/mcp", &red).await, 401);
    assert!(!sandbox.stored_text().contains(&red), "only the hash is stored");
}

#[tokio::test]
async fn a_remote_caller_needs_the_scope_and_cannot_touch_the_host() {
    let sandbox = Sandbox::new(&[("a.py", "def f(): ...")]);
    let reader = sandbox.run(&["token", "create", "reader"]);
    let server = sandbox.serve(&["."]).await;
    let reader = Client::http(&format!("{}/mcp", server.url), &reader).await;
    assert_eq!(reader.find("f").await[0], "a.py::f");
    assert!(reader.error("build_graph", json!({})).await.contains("`write` scope"));

    let (admin, on_host) = (server.mcp().await, sandbox.path("graph.json"));
    assert!(
        admin.error("build_graph", json!({ "project_root": sandbox.project() })).await.contains("there is no source")
    );
    admin.call("build_graph", json!({ "output": on_host })).await;
    assert!(!on_host.exists(), "a remote caller's output is a name in the workspace");
    assert_eq!(reader.call("load_graph", json!({ "graph_path": on_host })).await["nodes"], 2);

    sandbox.run(&["workspace", "create", "other"]);
    let outsider = Client::http(&format!("{}/workspaces/other/mcp", server.url), ADMIN_TOKEN).await;
    assert!(outsider.error("load_graph", json!({ "graph_path": on_host })).await.contains("there is no graph"));
    assert!(
        outsider.error("find_node", json!({ "query": "f", "source_name": "project" })).await.contains("has none yet")
    );
}

#[tokio::test]
async fn expiry_and_revocation_hold_on_every_replica_and_end_open_streams() {
    let cluster = super::cluster::Cluster::start(&["catalog"], &[]).await;
    let (first, second, laptop) = (cluster.gateway(), cluster.process("gateway").await, laptop(&[]));
    let brief = laptop.run(&["token", "create", "brief", "--expires-in", "1s", "--remote", &first.url]);
    let is_refused = async |token| (second.rest(Method::GET, "/me", token, Value::Null).await.0 == 401).then_some(());
    let token = laptop.run(&["token", "create", "lasting", "--remote", &first.url]);
    eventually("it expires", async || is_refused(&brief).await).await;

    let request = |method| {
        let request = reqwest::Client::new().request(method, format!("{}/mcp", second.url)).bearer_auth(&token);
        request.header("accept", "application/json, text/event-stream").timeout(sightline_testkit::PATIENCE)
    };
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let welcome =
        request(Method::POST).json(&json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }));
    let session = welcome.send().await.unwrap().headers()["mcp-session-id"].clone();
    let stream =
        request(Method::GET).header("mcp-session-id", session).send().await.unwrap().error_for_status().unwrap();
    laptop.run(&["token", "revoke", "lasting", "--remote", &first.url]);
    assert!(is_refused(&token).await.is_some());
    stream.text().await.expect("the stream ends");
}

#[tokio::test]
async fn an_agent_proposes_a_person_approves_and_the_log_tells_who_did_what() {
    let sandbox = Sandbox::new(&[("a.py", "def f(): ...")]);
    let server = sandbox.serve(&["."]).await;
    let client = async |name, scopes| {
        Client::http(&format!("{}/mcp", server.url), &new_token(&server, "default", name, scopes).await).await
    };
    let (agent, lead) = (client("agent", &["read", "write"]).await, client("lead", &["read", "review"]).await);
    let (_, intent) = propose(&agent, "prices are kept in cents because floats lose money").await;
    let own_approval = json!({ "action": "apply_review_items", "item_ids": [intent], "dry_run": false });
    assert!(agent.error("agent_workspace", own_approval).await.contains("`review` scope"));
    agent.find("f").await;
    approve(&lead, &intent).await;

    let log = laptop(&[]).run_json(&["audit", "--remote", &server.url, "--json"]);
    let line =
        |entry: &Value| ["subject", "action", "target", "outcome"].map(|key| entry[key].as_str().unwrap()).join(" ");
    let mut lines: Vec<String> = log.as_array().unwrap().iter().map(line).collect();
    lines.sort();
    let expected = [
        "admin createToken agent ok",
        "admin createToken lead ok",
        "agent agent_workspace apply_review_items forbidden",
        "agent agent_workspace ingest_artifacts ok",
        "agent agent_workspace review_next ok",
        "lead agent_workspace apply_review_items ok",
    ];
    assert_eq!(lines, expected);
}
