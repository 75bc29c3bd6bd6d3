//! The lsp service's answers as text that fits. Notes go in a second block, so that the first stays plain JSON.

use serde_json::{Value, json};
use sightline_proto::lsp::{Edit, Json, Location, Locations, Outcome};
use sightline_proto::{OrInternal, Response, Status};

use crate::tool::{Reply, TEXT_BUDGET};

type Result = std::result::Result<Reply, Status>;

const NOTES_BUDGET: usize = 2000;
const BODY_BUDGET: usize = TEXT_BUDGET - NOTES_BUDGET;

fn noted(text: String, notes: &[String]) -> Reply {
    let notes = (!notes.is_empty()).then(|| cut(notes.join("\n"), NOTES_BUDGET));
    Reply { texts: std::iter::once(text).chain(notes).collect(), ..Reply::default() }
}

fn cut(mut text: String, budget: usize) -> String {
    const MARK: &str = "\n[cut here; the structured result has the rest]";
    if text.len() > budget {
        text.truncate(text.floor_char_boundary(budget - MARK.len()));
        text += MARK;
    }
    text
}

pub fn outcome(done: &str, outcome: Response<Outcome>) -> Result {
    let outcome = outcome.into_inner();
    noted(format!("{done} {}", outcome.path), &outcome.notes).with_structured(outcome)
}

pub fn json(key: &str, answer: Response<Json>, is_bounded: bool) -> Result {
    let Json { json, total, mut notes } = answer.into_inner();
    let value: Value = serde_json::from_str(&json).or_internal("read the answer")?;
    let mut text = value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned);
    if is_bounded && text.len() > BODY_BUDGET {
        let mut shown = value.clone();
        while text.len() > BODY_BUDGET && shorten(&mut shown) {
            text = format!("{shown:#}");
        }
        text = cut(text, BODY_BUDGET);
        notes.insert(0, format!("Cut to fit. There are {total} in all; the structured result has more."));
    }
    noted(text, &notes).with_structured(json!({ key: value, "total": total, "notes": notes }))
}

/// Drops the end of the longest list. No list is emptied, as that would read as "none".
fn shorten(value: &mut Value) -> bool {
    match value {
        Value::Array(items) if items.len() > 1 => {
            items.truncate(items.len() * 3 / 4);
            true
        }
        Value::Object(lists) => {
            let longest = lists.values_mut().max_by_key(|list| list.as_array().map_or(0, Vec::len));
            let has_shortened = longest.filter(|list| list.is_array()).is_some_and(shorten);
            let last_clean = || lists.iter().rfind(|(_, list)| **list == json!([])).or(lists.iter().next_back());
            let spare = last_clean().map(|(key, _)| key.clone()).filter(|_| !has_shortened && lists.len() > 1);
            has_shortened || spare.and_then(|key| lists.shift_remove(&key)).is_some()
        }
        _ => false,
    }
}

pub fn locations(kind: &str, found: Locations, first: usize, limit: usize) -> Result {
    let total = found.locations.len();
    let mut text = format!("{kind}: {total} found");
    let mut page = Vec::new();
    for location in found.locations.iter().skip(first) {
        let Location { file, line, column, name, kind, text: source, .. } = location;
        let label = if name.is_empty() { String::new() } else { format!(" [{}]", format!("{kind} {name}").trim()) };
        let row = format!("\n{file}:{line}:{column}{label} {source:.2000}");
        if if limit == 0 { text.len() + row.len() > BODY_BUDGET - 100 } else { page.len() == limit } {
            break;
        }
        text += &row;
        page.push(location);
    }
    let next_cursor = Some(first.saturating_add(page.len())).filter(|next| *next < total).map(|next| next.to_string());
    text.extend(next_cursor.iter().map(|cursor| format!("\nnext_cursor: {cursor}")));
    noted(text, &found.notes).with_structured(json!({
        "total": total,
        "locations": page,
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
    noted(cut(format!("{heading}\n\n{}", edit.diff), BODY_BUDGET), &edit.notes).with_structured(edit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_answer_stays_json_and_no_file_turns_clean() {
        let many = vec![json!({ "message": "x".repeat(100) }); 2000];
        let answer = Json { json: json!({ "a": many, "b": [{}] }).to_string(), total: 2001, notes: Vec::new() };
        let reply = json("diagnostics", Response::new(answer), true).unwrap();
        assert!(reply.texts.concat().len() <= TEXT_BUDGET && reply.texts[1].contains("2001"));
        assert_eq!(serde_json::from_str::<Value>(&reply.texts[0]).unwrap()["b"], json!([{}]));
    }
}
