//! Runtime traces, with real interpreters.

mod merging;
mod running;
mod selection;
mod team;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Client, Sandbox};

/// The oldest that is supported, the last without `sys.monitoring`, and one with it.
const VERSIONS: [&str; 3] = ["3.9", "3.11", "3.13"];

fn python(version: &str) -> String {
    format!(
        "{}/{version}/bin/python",
        std::env::var("SIGHTLINE_PYTHONS").expect("scripts/test installs the interpreters")
    )
}

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

/// Copies the Python files of a folder and of those below it.
fn copy_python(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().flatten() {
        let (path, copy) = (entry.path(), to.join(entry.file_name()));
        if path.is_dir() {
            copy_python(&path, &copy);
        } else if path.extension().is_some_and(|extension| extension == "py") {
            std::fs::copy(path, copy).unwrap();
        }
    }
}

fn sandbox_of(folder: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    copy_python(&fixture(folder), &sandbox.project());
    sandbox
}

/// The structured result, whether the target failed or not. `isError` must say which.
async fn trace(client: &Client, version: &str, mut arguments: Value) -> Value {
    arguments["python"] = json!(python(version));
    let result = client.result("run_trace", arguments).await;
    assert!(result.content[0].as_text().unwrap().text.len() <= 24_000);
    let report = result.structured_content.unwrap();
    assert_eq!(result.is_error == Some(true), report.get("error").is_some());
    report
}

/// Each step as `from > to`, then any mechanism but `call`, and any count.
fn steps(report: &Value) -> Vec<String> {
    let describe = |step: &Value| {
        let [from, to, mechanism] = ["from", "to", "mechanism"].map(|key| step[key].as_str().unwrap());
        let mechanism = if mechanism == "call" { String::new() } else { format!(" ({mechanism})") };
        format!("{from} > {to}{mechanism}{}", step.get("count").map(|count| format!(" x{count}")).unwrap_or_default())
    };
    report["execution_path"].as_array().unwrap_or_else(|| panic!("no path: {report}")).iter().map(describe).collect()
}

/// The `source` of the direct call edge between two nodes.
async fn edge_source(client: &Client, mut graph: Value, from: &str, to: &str) -> Option<Value> {
    (graph["from_id"], graph["to_id"]) = (json!(from), json!(to));
    let path = client.call("get_edge_path", graph).await;
    let is_the_call = |step: &&Value| step["from"] == from && step["to"] == to && step["runtime_confirmed"] == true;
    path["result"].as_array().unwrap().iter().find(is_the_call).map(|step| step["source"].clone())
}
