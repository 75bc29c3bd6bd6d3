//! One proposal: its evidence, what accepting it writes, and the forms that decide it.

use maud::{Markup, html};
use serde_json::Value;
use sightline_proto::Scope;
use sightline_proto::knowledge::{self, Verdict};

use super::{REVIEW, json, kind_name, list, note_link, text, verdict};
use crate::pages::Result;
use crate::pages::fields::Fields;
use crate::pages::view::{code, parts};
use crate::pages::visit::Visit;

const UNFOLDED_DIFFS: usize = 3;

/// What accepting would do.
pub struct Preview {
    answer: Value,
    /// The form sends it back, and is refused if a new preview has another.
    pub digest: String,
}

impl Preview {
    pub async fn of(visit: &Visit, id: &str, name: &str) -> Result<Preview> {
        let answer = json(knowledge::client(visit.channel()).apply(verdict_on(visit, id, name, true)).await?)?;
        Ok(Preview { digest: blake3::hash(answer.to_string().as_bytes()).to_string(), answer })
    }
}

pub fn verdict_on(visit: &Visit, id: &str, name: &str, dry_run: bool) -> Verdict {
    Verdict { item_ids: vec![id.to_owned()], name: name.trim().to_owned(), ..verdict(visit, dry_run) }
}

/// The title of a cause ends with the service's name for the relation, such as `(led_to_action)`.
pub fn title(item: &Value) -> String {
    match text(&item["title"]).rsplit_once('(').filter(|_| item["kind"] == "causal_link") {
        Some((notes, relation)) => format!("{notes}({}", parts::words(relation)),
        None => text(&item["title"]).to_owned(),
    }
}

/// `fields` has what the reviewer typed, if anything. `next` is the id of the proposal that follows in the queue.
pub async fn card(visit: &Visit, item: &Value, fields: &Fields, next: &str) -> Markup {
    let id = text(&item["id"]);
    let name = item["name"].as_str().map(|proposed| if fields.has("name") { fields.get("name") } else { proposed });
    let preview = match visit.caller.may(Scope::Review) {
        true => Some(Preview::of(visit, id, name.unwrap_or_default()).await),
        false => None,
    };
    let which = html! {
        @for (name, value) in [("item", id), ("kind", fields.get("kind")), ("cursor", fields.get("cursor")), ("next", next)] {
            input type="hidden" name=(name) value=(value);
        }
    };
    let notes: Vec<Markup> = list(&item["paths"]).iter().map(|path| note_link(visit, path)).collect();
    html! {
        article.card #proposal {
            p.chips { span.tag { (kind_name(text(&item["kind"]))) } span.tag { (text(&item["confidence"])) " confidence" } }
            h2.large { (title(item)) }
            p { (text(&item["human"])) " " span.hint { (parts::prose(text(&item["display"]))) } }
            @if let Some(preview) = &preview {
                div.decide {
                    form method="post" action=(visit.url(REVIEW, &[])) autocomplete="off" {
                        (which) (visit.place_inputs())
                        input type="hidden" name="shown" value=(preview.as_ref().map_or("nothing", |preview| &preview.digest));
                        @if let Some(name) = name {
                            label { "Name" input name="name" required maxlength="120" value=(name); }
                            button formmethod="get" formaction={ (REVIEW) "#proposal" } { "Preview" }
                        }
                        button.primary name="action" value="accept" { "Accept" }
                    }
                    form method="post" action=(visit.url(REVIEW, &[])) autocomplete="off" {
                        (which)
                        label { "Reason" input name="reason" value=(fields.get("reason")) placeholder="Optional"; }
                        button.danger name="action" value="reject" { "Reject" }
                    }
                }
            } @else {
                div.notice.warn { "Deciding, and seeing the diff, need a token with the " code { "review" } " scope." }
            }
            h3 { "Evidence" }
            p { (parts::prose(text(&item["why"]))) }
            (evidence(item))
            @match &preview {
                Some(Ok(preview)) => (changes(&preview.answer)),
                Some(Err(failure)) => (parts::failure(failure)),
                None => {},
            }
            @if !notes.is_empty() { h3 { "Notes" } (parts::rows(&notes)) }
        }
    }
}

/// A title may be shortened, so all that an approval would store is shown too.
fn evidence(item: &Value) -> Markup {
    let payload = &item["payload"];
    html! {
        @for quote in item["evidence"].as_array().map_or(std::slice::from_ref(&item["evidence"]), Vec::as_slice) {
            @if !text(quote).is_empty() { blockquote { (text(quote)) } }
        }
        @for conflict in list(&payload["conflict_candidates"]) {
            div.notice.warn { "May conflict with " code { (text(&conflict["path"])) } ": " (text(&conflict["evidence"])) }
        }
        @if !payload.is_null() {
            h3 { "What agents will recall" }
            blockquote { (text(&item["summary"])) " " (text(&payload["proposed_change"])) }
            details.more { summary { "The whole record" } pre { (format!("{payload:#}")) } }
        }
    }
}

fn changes(preview: &Value) -> Markup {
    let files = list(&preview["items"][0]["approval_result"]["file_results"]);
    let (changed, kept): (Vec<&Value>, Vec<&Value>) = files.iter().partition(|file| file["status"] == "preview");
    let diff = |file: &Value| code::diff(text(&file["path"]), text(&file["diff"]));
    html! {
        @if !files.is_empty() { h3 { "What accepting writes" } }
        @for file in kept {
            @let skipped = &file["skipped"][0];
            div.notice.warn {
                code { (text(&file["path"])) } " stays as it is: "
                (skipped["message"].as_str().map_or_else(|| parts::words(text(&skipped["reason"])), str::to_owned))
            }
        }
        @for file in changed.iter().take(UNFOLDED_DIFFS) { (diff(file)) }
        @if changed.len() > UNFOLDED_DIFFS {
            details.more {
                summary { (parts::count((changed.len() - UNFOLDED_DIFFS) as u64, "more diff")) }
                @for file in &changed[UNFOLDED_DIFFS..] { (diff(file)) }
            }
        }
    }
}
