//! The queue of proposals, where a person accepts, renames or rejects each.

use axum::response::Response;
use maud::{Markup, html};
use serde_json::Value;
use sightline_proto::Status;
use sightline_proto::knowledge::{self, Verdict, Window};

use super::proposal::{self, Preview, verdict_on};
use super::{HISTORY, REVIEW, amount, json, kind_name, list, subject, text, top, window};
use crate::pages::Result;
use crate::pages::fields::Fields;
use crate::pages::submission::Submission;
use crate::pages::view::layout::{self, Section};
use crate::pages::view::parts;
use crate::pages::visit::Visit;

const PAGE_ITEMS: i64 = 40;

pub async fn show(visit: Visit) -> Response {
    layout::page(&visit, Section::Knowledge, "Review", top(&visit, REVIEW), body(&visit, &visit.query).await)
}

/// A decision leads to its own result, never to the next proposal, which a second click would accept unseen.
pub async fn decide(submission: Submission) -> Response {
    let Submission { visit, form, .. } = &submission;
    let action = format!("review {}", form.get("action"));
    match submission.carry_out(&action, form.get("item"), record(visit, form)).await {
        Ok(answer) if text(&answer["patch"]).is_empty() => {
            let kept = ["item", "kind", "cursor", "next"].map(|name| (name, form.get(name)));
            visit.redirect(REVIEW, &[&kept[..], &[("done", form.get("action"))]].concat())
        }
        Ok(answer) => {
            layout::page(visit, Section::Knowledge, "Review", top(visit, REVIEW), Ok(patch(visit, form, &answer)))
        }
        Err(reason) => submission.show_again(&reason, Section::Knowledge, top(visit, REVIEW), body(visit, form).await),
    }
}

async fn record(visit: &Visit, form: &Fields) -> Result<Value> {
    let (id, name) = (form.get("item"), form.get("name"));
    let verdict = Verdict { reason: form.get("reason").trim().to_owned(), ..verdict_on(visit, id, name, false) };
    let not_open = || Status::aborted("nothing was changed: this has been decided already, or is no longer proposed");
    let mut knowledge = knowledge::client(visit.channel());
    let answer = json(match form.get("action") {
        "accept" if form.has("shown") && Preview::of(visit, id, name).await?.digest != form.get("shown") => {
            return Err(match look_up(visit, id).await?["item"].is_null() {
                true => not_open(),
                false => Status::aborted(
                    "nothing was changed, as the name or the notes are not those that you previewed. Check the new preview below",
                ),
            });
        }
        "accept" => knowledge.apply(verdict).await?,
        "reject" => knowledge.reject(verdict).await?,
        _ => return Err(Status::invalid_argument("`action` must be accept or reject")),
    })?;
    match text(&answer["status"]) {
        "applied" | "rejected" => Ok(answer),
        "blocked_preview_failed" => Err(Status::aborted("a note cannot be edited, so nothing was changed")),
        _ => Err(not_open()),
    }
}

fn patch(visit: &Visit, form: &Fields, answer: &Value) -> Markup {
    html! {
        (parts::success(html! { "Accepted: " strong { (text(&answer["items"][0]["title"])) } }))
        section.card.stack {
            h2 { "The notes are not changed yet" }
            p { "This source cannot be written to from here. Save this patch, and run " code { "git apply" } " on it in a checkout." }
            textarea #patch rows="16" readonly aria-label="Patch" { (text(&answer["patch"])) }
            @for (path, content) in answer["non_utf8_files_base64"].as_object().into_iter().flatten() {
                label { (path) " is not UTF-8; this is all of it, in base64" textarea readonly { (text(content)) } }
            }
            div.actions {
                button type="button" data-copy="patch" { "Copy" }
                a.button.primary href=(queue_url(visit, form, form.get("next"))) { "Next proposal" }
            }
        }
    }
}

/// The same page of the queue, at `item`, or at its first.
fn queue_url(visit: &Visit, fields: &Fields, item: &str) -> String {
    visit.url(REVIEW, &[("item", item), ("kind", fields.get("kind")), ("cursor", fields.get("cursor"))]) + "#proposal"
}

async fn look_up(visit: &Visit, id: &str) -> Result<Value> {
    json(knowledge::client(visit.channel()).get_intent(Window { item_id: id.to_owned(), ..window(visit) }).await?)
}

async fn queue(visit: &Visit, kind: &str, cursor: &str) -> Result<Value> {
    let window = Window {
        kind: kind.to_owned(),
        cursor: cursor.to_owned(),
        limit: PAGE_ITEMS,
        every_kind: true,
        ..window(visit)
    };
    json(knowledge::client(visit.channel()).review_next(window).await?)
}

async fn body(visit: &Visit, fields: &Fields) -> Result {
    visit.source()?;
    let (kind, cursor) = (fields.get("kind"), fields.get("cursor"));
    let whole = queue(visit, "", "").await?;
    let page = if kind.is_empty() && cursor.is_empty() { whole.clone() } else { queue(visit, kind, cursor).await? };
    // The service counts `role` under `material_type` too, but here each kind stands alone.
    let items: Vec<&Value> =
        list(&page["items"]).iter().filter(|item| kind != "material_type" || item["kind"] == kind).collect();
    let first = items.first().map_or("", |item| text(&item["id"]));
    let chosen = if fields.has("item") { fields.get("item") } else { first };
    let total = amount(&whole["summary"]["total"]);
    if total == 0 && chosen.is_empty() {
        let advice = "Proposals come from the source's notes, and from what agents store.";
        return Ok(parts::empty("Nothing awaits review", advice));
    }
    let mut counts: Vec<_> = whole["summary"]["by_kind"].as_object().into_iter().flatten().collect();
    counts.sort_by_key(|(kind, _)| *kind);
    let filter = |value: &str, label: &str, found: u64| {
        html! { a.chip href=(visit.url(REVIEW, &[("kind", value)])) aria-current=[(value == kind).then_some("true")] { (label) " " b { (parts::number(found)) } } }
    };
    Ok(html! {
        nav.chips aria-label="Kind" { (filter("", "All", total)) @for (kind, found) in counts { (filter(kind, kind_name(kind), amount(found))) } }
        div.review {
            nav.card.flush.queue aria-label="Proposals" {
                @if !cursor.is_empty() { a href=(visit.url(REVIEW, &[("kind", kind)])) { "First page" } }
                @for item in &items {
                    a data-row href=(queue_url(visit, fields, text(&item["id"]))) aria-current=[(item["id"] == chosen).then_some("true")] {
                        small { (kind_name(text(&item["kind"]))) } (proposal::title(item))
                    }
                }
                @match page["next_cursor"].as_str() {
                    Some(next) => a href=(visit.url(REVIEW, &[("kind", kind), ("cursor", next)])) { "Next page" },
                    None => @if items.is_empty() { p.hint { "None is left here." } },
                }
            }
            (panel(visit, fields, &items, chosen).await?)
        }
    })
}

/// The proposal `id`, or what has become of it.
async fn panel(visit: &Visit, fields: &Fields, items: &[&Value], id: &str) -> Result {
    if id.is_empty() {
        return Ok(parts::empty("None of this kind is left", "Choose another kind, or the first page."));
    }
    if let Some(position) = items.iter().position(|item| item["id"] == id) {
        let next = items.get(position + 1).map_or("", |item| text(&item["id"]));
        return Ok(proposal::card(visit, items[position], fields, next).await);
    }
    let found = look_up(visit, id).await?;
    if !found["item"].is_null() {
        return Ok(proposal::card(visit, &found["item"], fields, "").await);
    }
    let decision = &found["decision"];
    let next = items.iter().find(|item| item["id"] == fields.get("next")).or(items.first());
    let verb = if decision["status"] == "rejected" { "Rejected" } else { "Accepted" };
    Ok(html! {
        article.card #proposal {
            @if decision.is_null() {
                div.notice.warn role="status" {
                    strong { "This is no longer proposed." }
                    p { "The notes that it came from have changed. If it still applies, its new form is in the queue." }
                }
            } @else if fields.has("done") && decision["decided_by"] == visit.caller.subject {
                (parts::success(html! { (verb) ": " strong { (subject(decision)) } }))
            } @else {
                div.notice.warn role="status" {
                    strong { "This has been decided." }
                    p { (verb) " by " (text(&decision["decided_by"])) " " (parts::when(text(&decision["decided_at"]))) ": " (subject(decision)) }
                }
            }
            div.actions {
                @if let Some(next) = next { a.button.primary autofocus href=(queue_url(visit, fields, text(&next["id"]))) { "Next proposal" } }
                a.button href=(visit.url(HISTORY, &[])) { "See the history" }
            }
        }
    })
}
