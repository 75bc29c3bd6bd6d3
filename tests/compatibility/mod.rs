//! What users already rely on: tool arguments, schemas, routes, flags and stored data.

mod replaced_tools;
mod snapshots;
mod stores;

use serde_json::Value;

use crate::support::Sandbox;

/// The tools that these arguments of `sightline mcp` offer, as a client gets them.
async fn listed_tools(arguments: &[&str]) -> Vec<Value> {
    let sandbox = Sandbox::new(&[]);
    let client = crate::support::Client::stdio(sandbox.command(&[&["mcp", "."], arguments].concat())).await;
    client.0.list_all_tools().await.unwrap().iter().map(|tool| serde_json::json!(tool)).collect()
}
