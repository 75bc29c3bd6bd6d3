//! Pages of any JSON value. A page has the value's shape: all that is short, and a part of each long list or text.

use serde_json::{Map, Value};
use tonic::Status;

use crate::budget::json_bytes;
use crate::{Budget, Cursor, List, deal};

/// A value up to this size is on every page.
const SHORT_BYTES: usize = 600;
/// An object with more keys is paged like a list.
const MAX_FIELDS: usize = 40;
/// A longer item comes in parts.
const ROW_BYTES: usize = 10_000;
/// A longer line comes in parts. Even with every byte escaped, one fits a row.
const LINE_BYTES: usize = 1500;

pub struct Page {
    pub value: Value,
    /// What follows on later pages, such as `12 of /items`.
    pub left_out: Vec<String>,
    pub next: Option<Cursor>,
}

/// A long value that has been taken out of the answer.
struct Part {
    keys: Vec<String>,
    rows: Vec<Value>,
}

pub fn page(whole: &Value, cursor: Cursor, budget: Budget) -> Result<Page, Status> {
    let mut parts = Vec::new();
    let mut value = take_parts(whole, &mut Vec::new(), &mut parts).unwrap_or_default();
    let key_bytes = |part: &Part| json_bytes(&part.keys);
    let mut frame = json_bytes(&value) + parts.iter().map(key_bytes).sum::<usize>();
    if frame > budget.room().saturating_sub(ROW_BYTES + LINE_BYTES) {
        (value, frame, parts) = (Value::Null, 0, vec![Part { keys: Vec::new(), rows: rows(whole) }]);
    }
    let cursor = cursor.among(parts.iter().flat_map(|part| &part.rows).map(Value::to_string))?;
    let lists: Vec<List> = parts.iter().map(|part| part.rows.iter().map(json_bytes).collect()).collect();
    let dealt = deal(&lists, cursor, budget.less(frame));

    let mut left_out = Vec::new();
    for (mut part, span) in parts.into_iter().zip(dealt.spans) {
        if span.end < part.rows.len() {
            let unit = if part.rows[0].is_string() { "lines" } else { "items" };
            let name = if part.keys.is_empty() { String::new() } else { format!(" of {}", part.keys.join(".")) };
            left_out.push(format!("{} {unit}{name}", part.rows.len() - span.end));
        }
        // A list with no rows here is absent, as an empty one would read as "none".
        for row in part.rows.drain(span) {
            append(part.keys.iter().fold(&mut value, |place, key| &mut place[key]), row);
        }
    }
    Ok(Page { value, left_out, next: dealt.next })
}

/// What is left of `value` without its long parts.
fn take_parts(value: &Value, keys: &mut Vec<String>, parts: &mut Vec<Part>) -> Option<Value> {
    match value {
        _ if json_bytes(value) <= SHORT_BYTES => Some(value.clone()),
        Value::Object(fields) if fields.len() <= MAX_FIELDS => {
            let mut kept = Map::new();
            for (key, field) in fields {
                keys.push(key.clone());
                kept.extend(take_parts(field, keys, parts).map(|short| (key.clone(), short)));
                keys.pop();
            }
            Some(kept.into())
        }
        _ => {
            parts.push(Part { keys: keys.clone(), rows: rows(value) });
            None
        }
    }
}

/// Values of the same type that [`append`] joins into `value` again, except that a long item stays in parts.
fn rows(value: &Value) -> Vec<Value> {
    match value {
        Value::String(text) => text.split_inclusive('\n').flat_map(short_lines).map(Value::from).collect(),
        Value::Array(items) => items.iter().flat_map(pieces).map(|piece| Value::Array(vec![piece])).collect(),
        Value::Object(fields) => {
            let entries = fields.iter().flat_map(|(key, field)| pieces(field).into_iter().map(move |one| (key, one)));
            entries.map(|entry| Value::from_iter([entry])).collect()
        }
        other => vec![other.clone()],
    }
}

/// `value` in as few pieces as keep each within a row.
fn pieces(value: &Value) -> Vec<Value> {
    if json_bytes(value) <= ROW_BYTES {
        return vec![value.clone()];
    }
    let (mut pieces, mut budget) = (Vec::new(), Budget::new(0));
    for row in rows(value) {
        match (budget.admits(&row), pieces.last_mut()) {
            (true, Some(last)) => append(last, row),
            _ => {
                budget = Budget::new(ROW_BYTES).less(json_bytes(&row));
                pieces.push(row);
            }
        }
    }
    pieces
}

fn short_lines(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (part, rest) = line.split_at(line.floor_char_boundary(LINE_BYTES));
        line = rest;
        Some(part).filter(|part| !part.is_empty())
    })
}

fn append(whole: &mut Value, row: Value) {
    match (whole, row) {
        (Value::String(text), Value::String(more)) => *text += &more,
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (Value::Object(fields), Value::Object(more)) => {
            for (key, field) in more {
                append(fields.entry(key).or_insert(Value::Null), field);
            }
        }
        (whole, row) => *whole = row,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pages(whole: &Value) -> Vec<Value> {
        let (mut pages, mut next) = (Vec::new(), Some(Cursor::default()));
        while let Some(cursor) = next {
            let page = page(whole, cursor, Budget::default()).unwrap();
            assert!(json_bytes(&page.value) <= Budget::default().room());
            assert_eq!(page.left_out.is_empty(), page.next.is_none());
            pages.push(page.value);
            next = page.next;
        }
        pages
    }

    #[test]
    fn the_pages_of_any_shape_join_into_the_whole() {
        let numbers: Value = (0..500).map(|number| format!("{number:99}")).collect();
        let by_file: Value =
            (0..50).map(|file| (file.to_string(), if file == 7 { numbers.clone() } else { json!([file]) })).collect();
        let text = json!("é\u{1}".repeat(4000) + &"line\n".repeat(50));
        for whole in [json!({ "a": { "b": numbers, "c": text }, "d": by_file }), numbers, by_file, text] {
            let mut joined = Value::Null;
            pages(&whole).into_iter().for_each(|page| append(&mut joined, page));
            assert!(joined == whole);
        }
    }

    #[test]
    fn short_values_are_on_every_page_and_a_long_item_comes_in_parts() {
        let all = pages(&json!({ "id": 7, "clean": [], "items": [{ "name": "a", "text": "x".repeat(50_000) }] }));
        assert!(all.len() > 2 && all.iter().all(|page| page["id"] == 7 && page["clean"] == json!([])));
        let items = all.iter().flat_map(|page| page["items"].as_array().unwrap());
        assert_eq!(items.filter_map(|item| item["text"].as_str()).map(str::len).sum::<usize>(), 50_000);
    }

    #[test]
    fn a_cursor_into_another_answer_is_refused() {
        let next = page(&(0..9000).collect(), Cursor::default(), Budget::default()).unwrap().next.unwrap();
        assert!(page(&(1..9000).collect(), next, Budget::default()).is_err());
    }
}
