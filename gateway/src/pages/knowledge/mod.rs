//! The map of the notes, the review queue and its history.

pub mod history;
pub mod map;
mod proposal;
pub mod review;
mod treemap;

use maud::{Markup, html};
use serde_json::Value;
use sightline_proto::knowledge::{Answer, Verdict, Window};
use sightline_proto::{OrInternal, Response};

use super::Result;
use super::view::parts;
use super::visit::Visit;

const MAP: &str = "/ui/knowledge";
const REVIEW: &str = "/ui/knowledge/review";
const HISTORY: &str = "/ui/knowledge/history";

fn top(visit: &Visit, current: &str) -> Markup {
    let tabs = [("Map", MAP), ("Review", REVIEW), ("History", HISTORY)];
    html! {
        (parts::heading("Knowledge", "What the notes are about. A proposal becomes knowledge only when a person accepts it."))
        (parts::tabs("Knowledge", tabs.map(|(label, path)| (label, None, visit.url(path, &[]), path == current))))
    }
}

fn window(visit: &Visit) -> Window {
    Window { source_name: visit.source_name().to_owned(), language: "en".to_owned(), ..Window::default() }
}

fn verdict(visit: &Visit, dry_run: bool) -> Verdict {
    let Window { source_name, language, .. } = window(visit);
    Verdict { source_name, language, dry_run: Some(dry_run), ..Verdict::default() }
}

fn json(answer: Response<Answer>) -> Result<Value> {
    serde_json::from_str(&answer.get_ref().json).or_internal("read the knowledge service's answer")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn amount(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// A kind of proposal, or of stored item, in a reviewer's words.
fn kind_name(kind: &str) -> &str {
    match kind {
        "domain" => "Area",
        "material_type" => "Format",
        "role" => "Role",
        "hierarchy_link" => "Hierarchy",
        "causal_link" => "Cause",
        "memory_item" => "Memory",
        "memory_check" => "Memory check",
        "memory_candidate" | "agent_memory" => "Agent memory",
        "knowledge_candidate" | "agent_knowledge" => "Agent claim",
        _ if kind.starts_with("calibr") => "Lesson",
        _ => kind,
    }
}

/// What a decision was about.
fn subject(decision: &Value) -> String {
    let field = |key: &str| text(&decision["payload"][key]);
    let notes = |key: &str| parts::count(list(&decision["payload"][key]).len() as u64, "note");
    match text(&decision["item_type"]) {
        "domain" => format!("Area “{}” ({})", field("domain_name"), notes("paths")),
        "material_type" => format!("Format “{}” ({})", field("type_name"), notes("paths")),
        "role" => format!("{} is a {}", field("path"), field("role")),
        "hierarchy_link" => format!("{} is the parent of {}", field("parent_path"), notes("child_paths")),
        "causal_link" => {
            format!("{} → {} ({})", field("source_path"), field("target_path"), parts::words(field("relation")))
        }
        _ => text(&decision["summary"]).to_owned(),
    }
}

fn note_link(visit: &Visit, path: &Value) -> Markup {
    html! { a.path data-row href=(visit.file_url(visit.source_name(), text(path), 0)) { (text(path)) } }
}
