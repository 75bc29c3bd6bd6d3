//! A team's endpoint: who may do what, and a cluster of real processes on NATS and Postgres.

mod access_table;
mod cluster;
mod faults;
mod limits;
mod oidc;
mod relay;
mod roles;
mod telemetry;
mod tls;
mod tokens;

use axum::Router;
use serde_json::{Value, json};

use crate::support::{ADMIN_TOKEN, Client, Sandbox, Server};

/// Serves `router` on loopback, and gives its URL.
async fn listen(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

/// A developer's machine, with the admin token.
fn laptop(files: &[(&str, &str)]) -> Sandbox {
    Sandbox::new(files).with("SIGHTLINE_TOKEN", ADMIN_TOKEN)
}

async fn new_token(server: &Server, workspace: &str, name: &str, scopes: &[&str]) -> String {
    let (path, request) = (format!("/workspaces/{workspace}/tokens"), json!({ "name": name, "scopes": scopes }));
    let (status, made) = server.rest(reqwest::Method::POST, &path, ADMIN_TOKEN, request).await;
    assert_eq!(status, 201, "{made}");
    made["data"]["secret"].as_str().unwrap().to_owned()
}

async fn act(client: &Client, action: &str, mut arguments: Value) -> Value {
    arguments["action"] = json!(action);
    client.call("agent_workspace", arguments).await
}

/// Stores `decision` as an artifact, and gives the artifact's id and that of the memory which it proposes.
async fn propose(client: &Client, decision: &str) -> (Value, Value) {
    let artifacts = json!([{ "title": "Minutes", "content": format!("Decision: {decision}") }]);
    let stored = act(client, "ingest_artifacts", json!({ "artifacts": artifacts })).await;
    let queue = act(client, "review_next", json!({ "kind": "memory", "limit": 100 })).await;
    let intent = queue["items"].as_array().unwrap().iter().find(|intent| intent.to_string().contains(decision));
    (stored["artifacts"][0]["id"].clone(), intent.unwrap_or_else(|| panic!("{queue}"))["id"].clone())
}

async fn approve(client: &Client, intent: &Value) -> Value {
    act(client, "apply_review_items", json!({ "item_ids": [intent], "dry_run": false })).await
}
