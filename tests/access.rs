//! Tokens, workspaces and scopes.

use reqwest::Method;
use serde_json::json;

use crate::support::{ADMIN_TOKEN, Client, Sandbox};

#[tokio::test]
async fn a_token_opens_its_own_workspace_until_it_is_revoked() {
    let sandbox = Sandbox::new(&[]);
    sandbox.run(&["workspace", "create", "red"]);
    let red = sandbox.run(&["token", "create", "ci", "--workspace", "red"]);
    let server = sandbox.serve(&[]).await;
    let status = async |path, token| server.rest(Method::POST, path, token, json!({})).await.0;

    assert_eq!(status("/mcp", "wrong").await, 401);
    assert_eq!(status("/workspaces/default/mcp", &red).await, 403);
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
