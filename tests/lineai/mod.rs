//! The Lineai tools, against a fake host. A test named `fault_N` covers that row of docs/moving-from-lineai.md.

mod connection;
mod fake_host;
mod reports;
mod team;
mod wire;

use fake_host::FakeHost;
use serde_json::{Value, json};

use crate::support::{Client, Sandbox};

const METHOD: &str = "lineai-method-impact";
const DATABASE: &str = "lineai-database-impact";
const CAPABILITIES: &str = "lineai-graph-capabilities";
const PASSWORD: &str = "p@ss w~rd*é";

fn sandbox_for(url: &str) -> Sandbox {
    Sandbox::new(&[])
        .with("LINEAI_SERVER_HOST", url)
        .with("LINEAI_USERNAME", "reader")
        .with("LINEAI_PASSWORD", PASSWORD)
}

/// A host whose method search finds `m1`, and a client of it with these variables.
async fn connected(variables: &[(&str, &str)]) -> (FakeHost, Client, Sandbox) {
    let host = FakeHost::start().await;
    host.hits("shortname", json!([total()]));
    host.graph("m1", json!([total()]), &[]);
    let sandbox = variables.iter().fold(sandbox_for(&host.url), |sandbox, (name, value)| sandbox.with(name, value));
    (host, sandbox.mcp().await, sandbox)
}

/// Its name is the last part of `identity`.
fn node(id: &str, identity: &str, label: &str, mut properties: Value) -> Value {
    properties["id"] = json!(id);
    let name = identity.rsplit('|').next().unwrap().trim_end_matches("()");
    json!({ "id": id, "name": name, "identity": identity, "primaryLabel": label, "properties": properties })
}

fn total() -> Value {
    node("m1", "shop|Cart|total()", "JavaMethodEntity", json!({ "statistics.cyclomaticComplexity": 12 }))
}

fn of_total() -> Value {
    json!({ "method": "total" })
}

fn of_orders() -> Value {
    json!({ "entity_type": "table", "name": "orders" })
}

/// The structured result of a call that must fail.
async fn failure(client: &Client, tool: &str, arguments: Value) -> Value {
    let result = client.result(tool, arguments).await;
    assert_eq!(result.is_error, Some(true), "{result:?}");
    result.structured_content.unwrap()
}
