//! The lsp service's answers as text. Notes go in a second block, so that the first stays plain JSON.

use serde_json::{Value, json};
use sightline_paging::{Budget, Cursor};
use sightline_proto::lsp::{Edit, Json, Location, Locations, Outcome};
use sightline_proto::{OrInternal, Response, Status};

use crate::tool::{Form, Reply};

type Result = std::result::Result<Reply, Status>;

fn noted(text: String, notes: &[String]) -> Reply {
    let notes = (!notes.is_empty()).then(|| notes.join("\n"));
    Reply { texts: std::iter::once(text).chain(notes).collect(), ..Reply::default() }
}

pub fn outcome(done: &str, outcome: Response<Outcome>) -> Result {
    let outcome = outcome.into_inner();
    noted(format!("{done} {}", outcome.path), &outcome.notes).with_structured(outcome)
}

pub fn json(key: &str, answer: Response<Json>) -> Result {
    let Json { json, total, notes } = answer.into_inner();
    let value: Value = serde_json::from_str(&json).or_internal("read the answer")?;
    let reply = match value.as_str() {
        Some(text) => noted(text.to_owned(), &notes),
        None => Reply { form: Form::Json, ..noted(format!("{value:#}"), &notes) },
    };
    reply.with_structured(json!({ key: value, "total": total, "notes": notes }))
}

/// With a `limit` of zero, as many as fit.
pub fn locations(kind: &str, found: Locations, cursor: Cursor, limit: usize) -> Result {
    let row = |location: &Location| {
        let Location { file, line, column, name, kind, text: source, .. } = location;
        let label = if name.is_empty() { String::new() } else { format!(" [{}]", format!("{kind} {name}").trim()) };
        format!("\n{file}:{line}:{column}{label} {source:.2000}")
    };
    let rows: Vec<String> = found.locations.iter().map(row).collect();
    let cursor = cursor.among(&rows)?;
    let first = cursor.offset.min(rows.len());
    let span = if limit == 0 {
        let budget = Budget::default().less(found.notes.iter().map(|note| note.len() + 1).sum());
        sightline_paging::deal(&[rows.iter().map(String::len).collect()], cursor, budget).spans.remove(0)
    } else {
        first..rows.len().min(first + limit)
    };
    let next_cursor = cursor.after(span.len(), rows.len()).map(|next| next.to_string());
    let mut text = format!("{kind}: {} found{}", rows.len(), rows[span.clone()].concat());
    text.extend(next_cursor.iter().map(|cursor| format!("\nnext_cursor: {cursor}")));
    noted(text, &found.notes).whole_if(limit > 0).with_structured(json!({
        "total": rows.len(),
        "locations": found.locations[span],
        "next_cursor": next_cursor,
        "notes": found.notes,
        "revision": found.revision,
    }))
}

pub fn edit(edit: Edit) -> Result {
    let count = edit.files.len();
    let heading = match edit.applied {
        true => format!("Files written: {count}."),
        false => format!("Nothing written. Files to change: {count}. preview_id: {}", edit.preview_id),
    };
    noted(format!("{heading}\n\n{}", edit.diff), &edit.notes).with_structured(edit)
}
