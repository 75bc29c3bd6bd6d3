//! The queue of proposals, where a person accepts, renames or rejects each.

use std::collections::{BTreeMap, HashSet};

use axum::response::Response;
use futures::future::try_join_all;
use maud::{Markup, html};
use serde_json::Value;
use sightline_proto::knowledge::{self, Verdict, Window};
use sightline_proto::{Scope, Status};

use super::{HISTORY, REVIEW, amount, json, kind_name, list, note_link, text, top, verdict, window};
use crate::pages::Result;
use crate::pages::fields::Fields;
use crate::pages::view::layout::{self, Section};
use crate::pages::view::{code, parts};
use crate::pages::visit::Visit;

/// What agents stored, and then what the notes suggest. The service lists these apart.
const QUEUES: [&str; 4] = ["memory_candidate", "knowledge_candidate", "calibr_card", "all"];
const PAGE_ITEMS: i64 = 40;
const UNFOLDED_DIFFS: usize = 3;

pub async fn show(visit: Visit) -> Response {
    let done = match visit.query.get("done") {
        "accept" => Some("Accepted."),
        "reject" => Some("Rejected. It will not be proposed again."),
        _ => None,
    };
    let top = html! {
        (top(&visit, REVIEW))
        @if let Some(done) = done { (parts::success(html! { (done) " " a href=(visit.url(HISTORY, &[])) { "See the history" } })) }
    };
    layout::page(&visit, Section::Knowledge, "Review", top, body(&visit, &visit.query).await)
}

pub async fn decide(visit: Visit, form: Fields) -> Response {
    let action = format!("review {}", form.get("action"));
    match visit.audited(&action, form.get("item"), record(&visit, &form)).await {
        Ok(answer) if text(&answer["patch"]).is_empty() => {
            visit.redirect(REVIEW, &[("kind", form.get("kind")), ("done", form.get("action"))])
        }
        Ok(answer) => {
            layout::page(&visit, Section::Knowledge, "Review", top(&visit, REVIEW), Ok(patch(&visit, &answer)))
        }
        Err(failure) => {
            layout::page_after(&failure, &visit, Section::Knowledge, top(&visit, REVIEW), body(&visit, &form).await)
        }
    }
}

fn verdict_on(visit: &Visit, id: &str, name: &str, dry_run: bool) -> Verdict {
    Verdict { item_ids: vec![id.to_owned()], name: name.trim().to_owned(), ..verdict(visit, dry_run) }
}

async fn record(visit: &Visit, form: &Fields) -> Result<Value> {
    let verdict = Verdict {
        reason: form.get("reason").trim().to_owned(),
        ..verdict_on(visit, form.get("item"), form.get("name"), false)
    };
    let mut knowledge = knowledge::client(visit.channel());
    let answer = json(match form.get("action") {
        "accept" => knowledge.apply(verdict).await?,
        "reject" => knowledge.reject(verdict).await?,
        _ => return Err(Status::invalid_argument("`action` must be accept or reject")),
    })?;
    match text(&answer["status"]) {
        "applied" | "rejected" => Ok(answer),
        "blocked_preview_failed" => Err(Status::aborted("a note cannot be edited, so nothing was changed")),
        _ => Err(Status::aborted("nothing was changed: this has been decided already, or is no longer proposed")),
    }
}

fn patch(visit: &Visit, answer: &Value) -> Markup {
    html! {
        (parts::success("Accepted."))
        section.card.stack {
            h2 { "The notes are not changed yet" }
            p { "This source cannot be written to from here. Save this patch, and run " code { "git apply" } " on it in a checkout." }
            textarea #patch rows="16" readonly aria-label="Patch" { (text(&answer["patch"])) }
            @for (path, content) in answer["non_utf8_files_base64"].as_object().into_iter().flatten() {
                label { (path) " is not UTF-8; this is all of it, in base64" textarea readonly { (text(content)) } }
            }
            div.actions {
                button type="button" data-copy="patch" { "Copy" }
                a.button.primary href=(visit.url(REVIEW, &[])) { "Next proposal" }
            }
        }
    }
}

async fn queue(visit: &Visit, kind: &str, cursor: &str) -> Result<Value> {
    let window = Window {
        kind: kind.to_owned(),
        cursor: cursor.to_owned(),
        limit: PAGE_ITEMS,
        include_memory: true,
        ..window(visit)
    };
    json(knowledge::client(visit.channel()).review_next(window).await?)
}

async fn body(visit: &Visit, fields: &Fields) -> Result {
    visit.source()?;
    let (kind, cursor) = (fields.get("kind"), fields.get("cursor"));
    let queues = try_join_all(QUEUES.map(|kind| queue(visit, kind, ""))).await?;
    let by_kind = queues.iter().filter_map(|queue| queue["summary"]["by_kind"].as_object()).flatten();
    let counts: BTreeMap<String, u64> = by_kind.map(|(kind, found)| (kind.clone(), amount(found))).collect();
    let total: u64 = counts.values().sum();
    if total == 0 {
        let advice = "Proposals come from the source's notes, and from what agents store with `agent_workspace`.";
        return Ok(parts::empty("Nothing awaits review", advice));
    }
    let pages = if kind.is_empty() { queues } else { vec![queue(visit, kind, cursor).await?] };
    let mut seen = HashSet::new();
    let items: Vec<&Value> =
        pages.iter().flat_map(|page| list(&page["items"])).filter(|item| seen.insert(text(&item["id"]))).collect();
    let asked = items.iter().find(|item| item["id"] == fields.get("item"));
    let chosen = asked.or(items.first()).copied();
    let panel = match chosen {
        Some(item) => proposal(visit, item, fields, asked.map_or("", |_| fields.get("name"))).await,
        None => parts::empty("None of this kind is left", "Choose another kind."),
    };
    let filter = |value: &str, label: &str, found: u64| {
        html! { a.chip href=(visit.url(REVIEW, &[("kind", value)])) aria-current=[(value == kind).then_some("true")] { (label) " " b { (parts::number(found)) } } }
    };
    Ok(html! {
        nav.chips aria-label="Kind" { (filter("", "All", total)) @for (kind, found) in &counts { (filter(kind, kind_name(kind), *found)) } }
        div.review {
            nav.card.flush.queue aria-label="Proposals" {
                @for item in &items {
                    a data-row href=(visit.url(REVIEW, &[("item", text(&item["id"])), ("kind", kind), ("cursor", cursor)]))
                        aria-current=[(Some(*item) == chosen).then_some("true")] {
                        small { (kind_name(text(&item["kind"]))) } (text(&item["title"]))
                    }
                }
                @match pages.iter().find_map(|page| page["next_cursor"].as_str()) {
                    Some(_) if kind.is_empty() => p.hint { "Choose a kind to see the rest." },
                    Some(next) => a href=(visit.url(REVIEW, &[("kind", kind), ("cursor", next)])) { "Next page" },
                    None => {},
                }
            }
            (panel)
        }
    })
}

/// `new_name` is what the reviewer typed, if anything.
async fn proposal(visit: &Visit, item: &Value, fields: &Fields, new_name: &str) -> Markup {
    let (id, may_review) = (text(&item["id"]), visit.caller.may(Scope::Review));
    let preview = match may_review {
        true => knowledge::client(visit.channel()).apply(verdict_on(visit, id, new_name, true)).await.and_then(json),
        false => Ok(Value::Null),
    };
    let which = html! { input type="hidden" name="item" value=(id); input type="hidden" name="kind" value=(fields.get("kind")); };
    let notes: Vec<Markup> = list(&item["paths"]).iter().map(|path| note_link(visit, path)).collect();
    html! {
        article.card #proposal {
            p.chips { span.tag { (kind_name(text(&item["kind"]))) } span.tag { (text(&item["confidence"])) " confidence" } }
            h2.large { (text(&item["title"])) }
            p { (text(&item["human"])) " " span.hint { (parts::prose(text(&item["display"]))) } }
            @if may_review {
                div.decide {
                    form method="post" action=(visit.url(REVIEW, &[])) {
                        (which) (visit.place_inputs())
                        @if let Some(name) = item["name"].as_str() {
                            input type="hidden" name="cursor" value=(fields.get("cursor"));
                            label { "Name" input name="name" required maxlength="120" value=(if new_name.is_empty() { name } else { new_name }); }
                            button formmethod="get" { "Preview" }
                        }
                        button.primary name="action" value="accept" { "Accept" }
                    }
                    form method="post" action=(visit.url(REVIEW, &[])) {
                        (which)
                        label { "Reason" input name="reason" placeholder="Optional"; }
                        button.danger name="action" value="reject" { "Reject" }
                    }
                }
            } @else {
                div.notice.warn { "Deciding, and seeing the diff, need a token with the " code { "review" } " scope." }
            }
            h3 { "Evidence" }
            p { (text(&item["why"])) }
            (evidence(item))
            @match &preview { Ok(preview) => (changes(preview)), Err(failure) => (parts::failure(failure)) }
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
