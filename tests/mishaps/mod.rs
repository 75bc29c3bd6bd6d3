//! Ordinary checkouts and accidents: nothing is lost, and no answer misleads.

mod checkouts;
mod processes;
mod store;
mod workspaces;
mod writes;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Sandbox, git};

fn commit(folder: &Path) {
    git(folder, &["add", "-A"]);
    git(folder, &["commit", "-m", "A change"]);
}

fn memory(summary: &str) -> Value {
    json!({ "item_type": "memory_item", "source_path": "Note.md", "summary": summary, "dry_run": false })
}

/// Approves a memory in the workspace of `folder`.
fn remember(sandbox: &Sandbox, folder: &str, summary: &str) {
    sandbox.write(&[(&format!("{folder}/Note.md"), "A note.")]);
    sandbox.run(&["call", "approve_draft_item", &memory(summary).to_string(), "--dir", folder]);
}

/// The summaries of the decisions in the workspace of `folder`, sorted.
fn remembered(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let export = sandbox.run_json(&["workspace", "export", "--dir", folder]);
    let summary = |decision: &Value| decision["payload"]["summary"].as_str().unwrap_or_default().to_owned();
    let mut summaries: Vec<String> = export["decisions"].as_array().unwrap().iter().map(summary).collect();
    summaries.sort();
    summaries
}
