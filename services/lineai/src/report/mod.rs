//! Turns nodes and relationships into Markdown and data. Nothing here knows where they came from.

mod database;
mod document;
mod failures;
mod markdown;
mod method;
mod rest;

use std::collections::HashSet;

pub use database::DatabaseFindings;
use document::{Document, List, Row};
pub use failures::{failure, no_match};
pub use markdown::clip;
use markdown::{cells, code, escaped, joined, plain};
pub use method::MethodFindings;
use serde_json::{Number, Value, json};
use sightline_paging::Budget;
use sightline_proto::lineai::Report;

use crate::backend::View;
use crate::failure::Failure;
use crate::model::{Impact, Node};

const LONGEST_JSON_LINE: usize = 4000;

/// The whole reply as a JSON block. One that is too long loses its indentation, and then is paged by line.
pub fn graph_reply(tool: &str, view: &View, mut reply: Value, cursor: &str) -> Result<Report, Failure> {
    reply.sort_all_objects();
    let (indented, compact) = (format!("{reply:#}"), reply.to_string());
    let fits = |text: &str| Budget::default().admits_bytes(text.len());
    let lines = match [&indented, &compact].into_iter().find(|text| fits(text)) {
        Some(whole) => vec![whole.clone()],
        None => indented.lines().flat_map(wrapped).collect(),
    };
    let rows = lines.into_iter().map(|text| Row { text, data: Value::Null }).collect();
    let mut document = Document::new(tool.to_owned(), json!({ "view_id": view.id, "response": reply }));
    let (pointer, title) = Default::default();
    document.list(List { pointer, title, opening: "```json\n".to_owned(), rows, closing: "```\n" });
    document.page(cursor)
}

/// Later parts are indented, so that none can close the fence.
fn wrapped(mut line: &str) -> Vec<String> {
    let mut parts = Vec::new();
    while !line.is_empty() {
        let (part, rest) = line.split_at(line.floor_char_boundary(LONGEST_JSON_LINE));
        parts.push(if parts.is_empty() { part.to_owned() } else { format!("    {part}") });
        line = rest;
    }
    parts
}

fn metric(value: &Option<Number>) -> String {
    value.as_ref().map_or_else(|| "N/A".to_owned(), Number::to_string)
}

fn sorted<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
    let mut names: Vec<&str> = names.into_iter().map(String::as_str).collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn name_rows<'a>(names: &'a [&str]) -> impl Iterator<Item = Row> + 'a {
    names.iter().map(|name| Row { text: code(name), data: json!(name) })
}

/// A search hit that was not analysed, with the id that picks it.
fn hit_row(id: &str, hit: &Node) -> Row {
    let place = hit.schema.as_ref().map_or_else(|| hit.name.clone(), |schema| format!("{schema}.{}", hit.name));
    let identity = if hit.identity.is_empty() { &place } else { &hit.identity };
    let mark = if hit.unresolved.is_some() { ", an unresolved reference" } else { "" };
    Row {
        text: format!("{} (node id {}{mark})", code(identity), code(id)),
        data: json!({ "id": id, "name": hit.name, "identity": identity, "unresolved": hit.unresolved.is_some() }),
    }
}

fn ownership_lines(owners: &[&str], reviewers: &[&str]) -> Vec<String> {
    let named =
        [("Code Owners", owners), ("Code Reviewers", reviewers)].into_iter().filter(|(_, names)| !names.is_empty());
    named.map(|(role, names)| format!("- **{role}**: {}", escaped(&joined(names)))).collect()
}

/// Why nothing may be called safe on the strength of this graph, if that is so.
fn doubt(impact: &Impact, id: &str) -> Option<String> {
    match impact.position(id).map(|target| &impact.nodes[target]) {
        None => Some("the impact graph does not contain this node".to_owned()),
        Some(Node { unresolved: Some(_), .. }) => {
            Some("this is an unresolved reference, whose own code was not scanned".to_owned())
        }
        Some(_) if impact.unreadable > 0 => {
            Some(format!("{} nodes or relationships of the impact graph are incomplete", impact.unreadable))
        }
        Some(_) => None,
    }
}

fn unresolved_section<'a>(document: &mut Document, impacts: impl IntoIterator<Item = &'a Impact>) {
    let mut seen = HashSet::new();
    let references = impacts.into_iter().flat_map(|impact| impact.unresolved().map(move |at| (impact, at)));
    let rows: Vec<Row> = references
        .filter(|(impact, at)| seen.insert(&impact.nodes[*at].id))
        .map(|(impact, at)| unresolved_row(impact, at))
        .collect();
    if !rows.is_empty() {
        document.heading(2, "Unresolved References (dependency indicators)");
        document.text("A scan met these references but not their targets, so the impact may reach further than shown.");
    }
    document.table("/unresolved_references", &["Sought", "Target Labels", "Endpoint", "Referenced By"], rows);
}

fn unresolved_row(impact: &Impact, at: usize) -> Row {
    let node = &impact.nodes[at];
    let reference = node.unresolved.clone().unwrap_or_default();
    let users = impact.edges_to(at).map(|edge| (&impact.nodes[edge.from], &edge.kind));
    let users: Vec<String> = users
        .filter(|(user, _)| user.unresolved.is_none())
        .map(|(user, kind)| format!("{} ({}, {kind})", user.name, user.label))
        .collect();
    Row {
        text: cells(&[&node.name, &joined(&reference.labels), &reference.endpoint, &joined(&users)]),
        data: json!({
            "id": node.id, "sought": node.name, "target_labels": reference.labels,
            "endpoint": Some(reference.endpoint).filter(|endpoint| !endpoint.is_empty()), "referenced_by": users,
        }),
    }
}

fn view_line(view: &View) -> String {
    let note = if view.verified { "" } else { " (as given; whether it exists was not checked)" };
    format!("- **Materialized view**: {}{note}", plain(&view.id))
}
