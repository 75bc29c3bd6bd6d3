//! The tools of the servers that Sightline replaces. In the fixture, an argument has a type or a list of choices;
//! `[]` makes a list of a type, and `?` allows null.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::listed_tools;
use crate::support::{Client, Sandbox};

#[derive(Deserialize)]
struct OldTool {
    /// Whether its server listed it without being asked.
    default: bool,
    required: Vec<String>,
    arguments: BTreeMap<String, Value>,
}

fn old_tools() -> BTreeMap<String, OldTool> {
    serde_json::from_str(include_str!("../fixtures/replaced-tools.json")).unwrap()
}

/// Values that the old schema allowed.
fn samples(kind: &Value) -> Vec<Value> {
    let Some(kind) = kind.as_str() else { return kind.as_array().unwrap().clone() };
    match kind {
        "string" | "string?" => vec![json!("a")],
        "integer" => vec![json!(1)],
        "number" => vec![json!(1), json!(1.5)],
        "boolean" => vec![json!(true), json!(false)],
        "object" => vec![json!({})],
        list => vec![json!(samples(&json!(list.strip_suffix("[]").unwrap())))],
    }
}

#[tokio::test]
async fn each_is_listed_with_a_schema_that_allows_its_old_calls() {
    let (usual, all) = (listed_tools(&[]).await, listed_tools(&["--toolsets", "all"]).await);
    assert!(usual.len() <= 40, "{} tools by default", usual.len());
    assert_eq!(old_tools().len(), 63);
    for (name, old) in old_tools() {
        assert_eq!(usual.iter().any(|tool| tool["name"] == name), old.default, "{name}");
        let schema =
            &all.iter().find(|tool| tool["name"] == name).unwrap_or_else(|| panic!("no {name}"))["inputSchema"];
        let validator = jsonschema::validator_for(schema).unwrap();
        let least: Value = old.required.iter().map(|key| (key, samples(&old.arguments[key]).remove(0))).collect();
        assert!(validator.is_valid(&least), "{name} needs more than {least}");
        for (key, kind) in &old.arguments {
            assert!(schema["properties"][key].is_object(), "{name} has no `{key}`");
            for sample in samples(kind) {
                let mut call = least.clone();
                call[key] = sample;
                assert!(validator.is_valid(&call), "{name} refuses {call}");
            }
        }
    }
}

/// The values are made up, so a tool may well fail, but not on an argument's presence or type.
#[tokio::test]
async fn each_takes_its_old_arguments_and_nulls_where_they_were_allowed() {
    let sandbox = Sandbox::new(&[("a.py", "def a(): ..."), ("a.md", "A note.")]);
    let client = Client::stdio(sandbox.command(&["mcp", ".", "--toolsets", "all"])).await;
    let complaints = ["must be of type", "an argument is invalid", "` is required"];
    for (name, old) in old_tools() {
        let value = |kind: &Value| if kind == "string?" { Value::Null } else { samples(kind).remove(0) };
        let arguments: Value = old.arguments.iter().map(|(key, kind)| (key, value(kind))).collect();
        let result = client.result(&name, arguments).await;
        let text = json!(result.content).to_string();
        assert!(!complaints.iter().any(|complaint| text.contains(complaint)), "{name}: {text}");
        assert!(result.structured_content.is_none_or(|answer| answer["code"] != "internal"), "{name}: {text}");
    }
    assert!(client.error("find_node", json!({ "query": [1] })).await.contains(complaints[0]));
}
