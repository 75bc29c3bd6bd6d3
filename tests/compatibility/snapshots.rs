//! The interfaces as last reviewed. `UPDATE_SNAPSHOTS=1` rewrites `tests/snapshots`.

use std::path::Path;

use reqwest::Method;
use serde_json::Value;

use super::listed_tools;
use crate::support::{ADMIN_TOKEN, Sandbox};

fn assert_snapshot(name: &str, actual: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots").join(name);
    let actual = format!("{}\n", actual.trim_end());
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some_and(|value| value == "1") {
        return std::fs::write(path, actual).unwrap();
    }
    let expected = std::fs::read_to_string(path).unwrap_or_default();
    let lines = similar::TextDiff::from_lines(&expected, &actual);
    assert!(expected == actual, "{name} differs; if that is meant, set UPDATE_SNAPSHOTS=1\n{}", lines.unified_diff());
}

/// A line for each entry down to `depth`, so that a change shows as a short diff.
fn outline(value: &Value, depth: usize, margin: &str) -> String {
    let Some(fields) = value.as_object().filter(|fields| depth > 0 && !fields.is_empty()) else {
        return value.to_string();
    };
    let inner = format!("{margin} ");
    let entry =
        |(key, value): (&String, _)| format!("{inner}{}: {}", Value::from(&**key), outline(value, depth - 1, &inner));
    format!("{{\n{}\n{margin}}}", fields.iter().map(entry).collect::<Vec<_>>().join(",\n"))
}

#[tokio::test]
async fn the_tool_schemas_match_their_snapshot() {
    let tools = listed_tools(&["--toolsets", "all"]).await;
    // The wording is checked in docs/tools.md.
    let shape = |mut tool: Value| {
        let properties = tool["inputSchema"]["properties"].as_object_mut().unwrap();
        properties.values_mut().for_each(|property| _ = property.as_object_mut().unwrap().shift_remove("description"));
        let hints = tool["annotations"].as_object().unwrap().iter().filter(|(_, holds)| **holds == true);
        let shape = serde_json::json!({
            "hints": hints.map(|(hint, _)| hint).collect::<Vec<_>>(),
            "required": tool["inputSchema"]["required"],
            "properties": tool["inputSchema"]["properties"],
        });
        (tool["name"].as_str().unwrap().to_owned(), shape)
    };
    assert_snapshot("tools.json", &outline(&tools.into_iter().map(shape).collect(), 3, ""));
}

#[tokio::test]
async fn openapi_matches_its_snapshot() {
    let sandbox = Sandbox::new(&[]);
    let (status, mut document) =
        sandbox.serve(&[]).await.rest(Method::GET, "/openapi.json", ADMIN_TOKEN, Value::Null).await;
    assert_eq!((status, document["info"]["version"].take()), (200, env!("CARGO_PKG_VERSION").into()));
    assert_snapshot("openapi.json", &outline(&document, 4, ""));
}

/// The help of a command, then that of each command that it lists.
fn help(sandbox: &Sandbox, command: &[&str]) -> String {
    let own = sandbox.run(&[command, &["--help"]].concat());
    let listed = own.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let inner: String = names.map(|name| help(sandbox, &[command, &[name]].concat())).collect();
    let lines: Vec<&str> = own.lines().map(str::trim_end).collect();
    format!("$ {} --help\n{}\n\n{inner}", [&["sightline"], command].concat().join(" "), lines.join("\n"))
}

#[test]
fn the_help_matches_its_snapshot() {
    assert_snapshot("help.txt", &help(&Sandbox::new(&[]), &[]));
}
