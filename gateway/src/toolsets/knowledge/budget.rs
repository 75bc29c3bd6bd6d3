//! Shortens an answer's text to the budget. The structured copy stays whole.

use serde_json::{Value, json};

use crate::tool::TEXT_BUDGET;

/// Keys that only say again what another key says.
const REPEATS: [&str; 7] = [
    "review_cards",
    "reviewable_events",
    "causal_candidates",
    "evidence_trace",
    "human",
    "display",
    "approved_signatures",
];
/// What goes from a list's items before the list loses any of them.
const DETAILS: [&str; 3] = ["payload", "approval", "preview"];
/// Ever tighter limits on lists inside list items, on other lists, and on text.
const LIMITS: [(usize, usize, usize); 7] = [
    (usize::MAX, usize::MAX, usize::MAX),
    (12, 100, 1500),
    (5, 100, 400),
    (3, 40, 200),
    (3, 20, 160),
    (2, 10, 120),
    (1, 3, 80),
];

fn cut(value: &Value, limits: (usize, usize, usize), is_in_list: bool) -> Value {
    let (inner_items, items, chars) = limits;
    match value {
        Value::String(text) if let Some((end, _)) = text.char_indices().nth(chars) => {
            json!(format!("{}…", &text[..end]))
        }
        Value::Array(all) => {
            let kept = if is_in_list { inner_items.max(2) } else { items };
            let mark = (all.len() > kept).then(|| json!(format!("… {} more", all.len() - kept)));
            all.iter().take(kept).map(|item| cut(item, limits, true)).chain(mark).collect()
        }
        Value::Object(fields) => {
            let is_spare = |key: &str| REPEATS.contains(&key) || is_in_list && items <= 40 && DETAILS.contains(&key);
            let kept = fields.iter().filter(|(key, _)| !is_spare(key)).take(items.max(30));
            // A patch that is cut cannot be applied.
            kept.map(|(key, value)| (key, if key == "patch" { value.clone() } else { cut(value, limits, is_in_list) }))
                .collect()
        }
        other => other.clone(),
    }
}

pub fn fitted(answer: &Value) -> String {
    let mut text = answer.to_string();
    for limits in LIMITS {
        if text.len() <= TEXT_BUDGET {
            break;
        }
        let mut shorter = cut(answer, limits, false);
        shorter["shortened"] = json!("this text is shortened; the structured result is whole, or lower `limit`");
        text = shorter.to_string();
    }
    text
}

/// Keeps the content that was asked for, and shortens only the list of results beside it.
pub fn with_whole(answer: &Value) -> String {
    let mut answer = answer.clone();
    if answer.to_string().len() > TEXT_BUDGET && answer["results"].is_array() {
        answer["results"] = cut(&answer["results"], LIMITS[LIMITS.len() - 1], false);
    }
    answer.to_string()
}
