//! Tests named `fN_…` keep a fault of LINZA from coming back; docs/moving-from-linza.md lists the faults.

mod code;
mod memory;
mod review;
mod tools;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Client, Sandbox};

const VAULT: &[(&str, &str)] = &[
    (
        "Bakery/Bakery overview.md",
        "# Bakery\n\nOne deck oven bakes rye bread. See [[2026-03-02 Cold oven]] and [[2026-03-04 Thermostat]], [[2026-03-09 Repair]].\n",
    ),
    ("Bakery/2026-03-02 Cold oven.md", "Fact: the deck oven runs cold at the back, and rye bread comes out pale.\n"),
    (
        "Bakery/2026-03-04 Thermostat.md",
        "Decision: replace the oven thermostat before the market, because pale rye bread does not sell.\n",
    ),
    ("Bakery/2026-03-09 Repair.md", "Action: fitted a new thermostat in the deck oven and baked trial rye bread.\n"),
    ("Garden/Tomato beds.md", "The tomato beds get compost and water. We added a trellis.\n"),
    ("Garden/Watering.md", "Always water the [[Tomato beds]] before eight, then spread the compost.\n"),
    ("Garden/Compost.md", "Compost for the [[Tomato beds]] needs six months and some water.\n"),
];

async fn act(client: &Client, action: &str, mut arguments: Value) -> Value {
    arguments["action"] = json!(action);
    client.call("agent_workspace", arguments).await
}

async fn intents(client: &Client, kind: &str) -> Vec<Value> {
    list(&act(client, "review_next", json!({ "kind": kind, "limit": 100 })).await["items"]).to_vec()
}

/// The id of the area of that name.
async fn area(client: &Client, name: &str) -> Value {
    intents(client, "domain").await.iter().find(|item| item["name"] == name).expect("the area is proposed")["id"]
        .clone()
}

async fn accept(client: &Client, id: &Value) -> Value {
    act(client, "apply_review_items", json!({ "item_ids": [id], "dry_run": false })).await
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a str> {
    list(rows).iter().map(|row| row[key].as_str().unwrap_or_default()).collect()
}

fn read(sandbox: &Sandbox, path: &str) -> String {
    std::fs::read_to_string(sandbox.project().join(path)).unwrap()
}

/// The folder that LINZA 0.2.3 wrote.
fn linza_vault() -> Sandbox {
    let (sandbox, fixture) =
        (Sandbox::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/linza-vault/."));
    assert!(std::process::Command::new("cp").arg("-R").arg(fixture).arg(sandbox.project()).status().unwrap().success());
    sandbox
}
