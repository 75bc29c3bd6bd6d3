//! Tokens, workspaces and scopes.

use reqwest::Method;
use serde_json::json;

use crate::support::{ADMIN_TOKEN, Sandbox};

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
    crate::support::Client::http(&format!("{}/workspaces/red/mcp", server.url), &red)
        .await
        .0
        .list_all_tools()
        .await
        .unwrap();

    sandbox.run(&["token", "revoke", "ci", "--workspace", "red"]);
    assert_eq!(status("/mcp", &red).await, 401);
    let stored =
        std::fs::read_dir(sandbox.path("data")).unwrap().flat_map(|entry| std::fs::read(entry.unwrap().path()));
    assert!(!String::from_utf8_lossy(&stored.flatten().collect::<Vec<u8>>()).contains(&red), "only the hash is stored");
}
