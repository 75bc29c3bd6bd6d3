//! Who decided what, and taking a decision back.

use axum::response::Response;
use maud::{Markup, html};
use serde_json::Value;
use sightline_proto::knowledge::{self, Verdict, Window};
use sightline_proto::{Scope, Status};

use super::{HISTORY, json, kind_name, list, subject, text, top, verdict, window};
use crate::pages::Result;
use crate::pages::submission::Submission;
use crate::pages::view::layout::{self, Section};
use crate::pages::view::parts;
use crate::pages::visit::Visit;

const PAGE_ENTRIES: i64 = 50;

pub async fn show(visit: Visit) -> Response {
    layout::page(&visit, Section::Knowledge, "History", top(&visit, HISTORY), body(&visit).await)
}

pub async fn revoke(submission: Submission) -> Response {
    let Submission { visit, form, .. } = &submission;
    let outcome = async {
        let verdict = Verdict { approval_id: form.number("decision")?, ..verdict(visit, false) };
        match json(knowledge::client(visit.channel()).revoke(verdict).await?)?["status"] == "revoked" {
            true => Ok(()),
            false => Err(Status::not_found("there is no such decision in force")),
        }
    };
    match submission.carry_out("history revoke", form.get("decision"), outcome).await {
        Ok(()) => visit.redirect(HISTORY, &[("revoked", form.get("decision")), ("cursor", visit.query.get("cursor"))]),
        Err(reason) => submission.show_again(&reason, Section::Knowledge, top(visit, HISTORY), body(visit).await),
    }
}

/// What goes on acting after an approval is revoked, because it is written in the notes.
fn what_stays(entry: &Value) -> String {
    let payload = &entry["payload"];
    match text(&entry["item_type"]) {
        _ if entry["kind"] == "rejection" => "It may be proposed again.".to_owned(),
        "domain" => format!(
            "The name “{}” stays in the notes' `domains` property. Until you remove it there, it stays on the map and is proposed for similar notes.",
            text(&payload["domain_name"])
        ),
        "role" => {
            format!("The role stays in the `role` property of {} until you remove it there.", text(&payload["path"]))
        }
        "material_type" => "The roles that notes were given stay in them.".to_owned(),
        _ => "Agents no longer see it.".to_owned(),
    }
}

async fn body(visit: &Visit) -> Result {
    let cursor = visit.query.get("cursor").to_owned();
    let window = Window { cursor, limit: PAGE_ENTRIES, include_revoked: true, without_repeats: true, ..window(visit) };
    let answer = json(knowledge::client(visit.channel()).history(window).await?)?;
    if list(&answer["entries"]).is_empty() {
        return Ok(parts::empty(
            "Nothing has been decided yet",
            "Each acceptance and rejection is kept here, with who made it and when.",
        ));
    }
    let asked = visit.query.number::<u64>("revoked")?;
    let is_revoked = |entry: &&Value| entry["status"] == "revoked" && entry["approval_id"].as_u64() == asked;
    Ok(html! {
        @if let Some(entry) = list(&answer["entries"]).iter().find(is_revoked) {
            (parts::success(html! { "Revoked: " strong { (subject(entry)) } p { (parts::prose(&what_stays(entry))) } }))
        }
        section.card { div.scroll { table {
            thead { tr { th { "Decision" } th { "Kind" } th { "What" } th { "By" } th { "When" } th {} } }
            tbody {
                @for entry in list(&answer["entries"]) {
                    @if entry["kind"] != "event" {
                        (decision(visit, entry))
                    } @else {
                        (event(entry))
                    }
                }
            }
        } } }
        p.actions {
            @if visit.query.has("cursor") { a.button href=(visit.url(HISTORY, &[])) { "Newest" } }
            @if let Some(next) = answer["next_cursor"].as_str() { a.button href=(visit.url(HISTORY, &[("cursor", next)])) { "Older" } }
        }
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
                (subject(entry))
                @if visit.sources().len() > 1 && !text(&entry["source"]).is_empty() { " " span.tag { (text(&entry["source"])) } }
                @if !text(&entry["reason"]).is_empty() { p.hint { "Reason: " (text(&entry["reason"])) } }
                @if !revocation.is_null() {
                    p.hint { "This " (text(&entry["kind"])) " was revoked by " (text(&revocation["by"])) " " (parts::when(text(&revocation["at"]))) ". " (text(&revocation["reason"])) }
                }
            }
            td { (text(&entry["decided_by"])) }
            td { (parts::when(text(&entry["decided_at"]))) }
            td.end {
                @if revocation.is_null() && visit.caller.may(Scope::Review) {
                    @let question = format!("Take this decision back? {}", what_stays(entry).replace('`', ""));
                    form method="post" action=(visit.url(HISTORY, &[("cursor", visit.query.get("cursor"))])) data-confirm=(question) {
                        button.small name="decision" value=(entry["approval_id"].to_string()) { "Revoke" }
                    }
                }
            }
        }
    }
}

fn event(entry: &Value) -> Markup {
    let time = entry["created_at"].as_f64().and_then(|seconds| jiff::Timestamp::from_second(seconds as i64).ok());
    let about = text(&entry["summary"]).split_once(": ").map_or("", |(_, subject)| subject);
    html! {
        tr {
            td { span.state.off { "event" } }
            td { (parts::sentence(&parts::words(text(&entry["event_type"]).trim_start_matches("calibr_")))) }
            td.wide { (about) }
            td { (text(&entry["by"])) }
            td { @if let Some(time) = time { (parts::when(&time.to_string())) } }
            td {}
        }
    }
}
