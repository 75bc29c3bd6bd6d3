//! Who decided what, and taking a decision back.

use axum::response::Response;
use maud::{Markup, html};
use serde_json::Value;
use sightline_proto::knowledge::{self, Verdict, Window};
use sightline_proto::{Scope, Status};

use super::{HISTORY, json, kind_name, list, text, top, verdict, window};
use crate::pages::Result;
use crate::pages::fields::Fields;
use crate::pages::view::layout::{self, Section};
use crate::pages::view::parts;
use crate::pages::visit::Visit;

const PAGE_ENTRIES: i64 = 50;
/// Their decisions' rows say the same.
const REPEATED_EVENTS: [&str; 2] = ["approval_revoked", "agent_workspace_review_applied"];

pub async fn show(visit: Visit) -> Response {
    let top = html! {
        (top(&visit, HISTORY))
        @if visit.query.get("done") == "revoke" { (parts::success("Revoked. Whatever was written into notes stays.")) }
    };
    layout::page(&visit, Section::Knowledge, "History", top, body(&visit).await)
}

pub async fn revoke(visit: Visit, form: Fields) -> Response {
    let outcome = async {
        let verdict = Verdict { approval_id: form.number("decision")?, ..verdict(&visit, false) };
        match json(knowledge::client(visit.channel()).revoke(verdict).await?)?["status"] == "revoked" {
            true => Ok(()),
            false => Err(Status::not_found("there is no such decision in force")),
        }
    };
    match visit.audited("history revoke", form.get("decision"), outcome).await {
        Ok(()) => visit.redirect(HISTORY, &[("done", "revoke")]),
        Err(failure) => {
            layout::page_after(&failure, &visit, Section::Knowledge, top(&visit, HISTORY), body(&visit).await)
        }
    }
}

async fn body(visit: &Visit) -> Result {
    let cursor = visit.query.get("cursor").to_owned();
    let window = Window { cursor, limit: PAGE_ENTRIES, include_revoked: true, ..window(visit) };
    let answer = json(knowledge::client(visit.channel()).history(window).await?)?;
    if list(&answer["entries"]).is_empty() {
        return Ok(parts::empty(
            "Nothing has been decided yet",
            "Each acceptance and rejection is kept here, with who made it and when.",
        ));
    }
    Ok(html! {
        section.card { div.scroll { table {
            thead { tr { th { "Decision" } th { "Kind" } th { "What" } th { "By" } th { "When" } th {} } }
            tbody {
                @for entry in list(&answer["entries"]) {
                    @if entry["kind"] != "event" {
                        (decision(visit, entry))
                    } @else if !REPEATED_EVENTS.contains(&text(&entry["event_type"])) {
                        (event(entry))
                    }
                }
            }
        } } }
        @if let Some(next) = answer["next_cursor"].as_str() { p { a.button href=(visit.url(HISTORY, &[("cursor", next)])) { "Older" } } }
    })
}

fn decision(visit: &Visit, entry: &Value) -> Markup {
    let (status, revocation) = (text(&entry["status"]), &entry["revocation"]);
    let tone = match status {
        "revoked" => "off",
        "rejected" => "bad",
        _ => "good",
    };
    html! {
        tr {
            td { span class={ "state " (tone) } { (status) } }
            td { (kind_name(text(&entry["item_type"]))) }
            td.wide {
                (text(&entry["summary"]))
                @if !text(&entry["reason"]).is_empty() { p.hint { "Reason: " (text(&entry["reason"])) } }
                @if !revocation.is_null() {
                    p.hint { "This " (text(&entry["kind"])) " was revoked by " (text(&revocation["by"])) " " (parts::when(text(&revocation["at"]))) ". " (text(&revocation["reason"])) }
                }
            }
            td { (text(&entry["decided_by"])) }
            td { (parts::when(text(&entry["decided_at"]))) }
            td.end {
                @if revocation.is_null() && visit.caller.may(Scope::Review) {
                    form method="post" action=(visit.url(HISTORY, &[])) data-confirm="Take this decision back?" {
                        button.small name="decision" value=(entry["approval_id"].to_string()) { "Revoke" }
                    }
                }
            }
        }
    }
}

fn event(entry: &Value) -> Markup {
    let time = entry["created_at"].as_f64().and_then(|seconds| jiff::Timestamp::from_second(seconds as i64).ok());
    let subject = text(&entry["summary"]).split_once(": ").map_or("", |(_, subject)| subject);
    html! {
        tr {
            td { span.state.off { "event" } }
            td.sentence { (parts::words(text(&entry["event_type"]))) }
            td.wide { (subject) }
            td { (text(&entry["by"])) }
            td { @if let Some(time) = time { (parts::when(&time.to_string())) } }
            td {}
        }
    }
}
