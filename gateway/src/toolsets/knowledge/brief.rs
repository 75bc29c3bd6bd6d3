//! Briefer forms of an answer, for its text.

use serde_json::{Value, json};
use sightline_paging::first_that_fits;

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
/// What goes from a list's items, if that saves a second page.
const DETAILS: [&str; 3] = ["payload", "approval", "preview"];

fn without(value: &Value, details: &[&str], is_in_list: bool) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| without(item, details, true)).collect(),
        Value::Object(fields) => {
            let is_spare = |key: &str| REPEATS.contains(&key) || is_in_list && details.contains(&key);
            let kept = fields.iter().filter(|(key, _)| !is_spare(key));
            kept.map(|(key, value)| (key, without(value, details, is_in_list))).collect()
        }
        other => other.clone(),
    }
}

/// The fullest form that fits one page, or else the form to be paged.
pub fn form(answer: &Value) -> Value {
    let without_repeats = without(answer, &[], false);
    let mut without_details = without(answer, &DETAILS, false);
    without_details["shortened"] = json!(format!("Ask for fewer items to see their {}.", DETAILS.join(", ")));
    first_that_fits([answer, &without_repeats, &without_details]).unwrap_or(&without_repeats).clone()
}
