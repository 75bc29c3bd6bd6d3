//! The areas that the notes fall into.

use axum::response::Response;
use maud::{Markup, html};
use serde_json::Value;
use sightline_proto::Status;
use sightline_proto::knowledge::{self, Window};

use super::treemap::{Tile, divide};
use super::{MAP, REVIEW, amount, json, list, note_link, text, top, window};
use crate::pages::Result;
use crate::pages::view::layout::{self, Section};
use crate::pages::view::parts::{self, clip_end, count, figure, list_card};
use crate::pages::visit::Visit;

const DRAWN_AREAS: usize = 30;
/// The most that the service gives.
const LISTED_AREAS: i64 = 1000;
const WIDTH: f64 = 1240.0;
const HUES: usize = 6;

pub async fn show(visit: Visit) -> Response {
    layout::page(&visit, Section::Knowledge, "Knowledge", top(&visit, MAP), body(&visit).await)
}

async fn body(visit: &Visit) -> Result {
    if visit.source()?.is_none() {
        return Ok(parts::no_sources());
    }
    let mut knowledge = knowledge::client(visit.channel());
    let request = Window { max_domains: DRAWN_AREAS as i64, every_kind: true, ..window(visit) };
    let answer = json(knowledge.map_vault(request).await?)?;
    if answer["status"] == "blocked" {
        return Err(Status::failed_precondition(text(&answer["message"])));
    }
    let map = &answer["workspace_map"];
    let (summary, mut areas) = (&map["summary"], Vec::from_iter(list(&map["domains"])));
    if amount(&summary["notes"]) == 0 {
        return Ok(parts::empty(
            "This source has no notes",
            "Markdown files are mapped here. What agents store is under Review.",
        ));
    }
    areas.sort_by_key(|area| std::cmp::Reverse(amount(&area["member_count"])));
    let mut draft = Value::Null;
    if amount(&summary["domains"]) > DRAWN_AREAS as u64 {
        let request = Window { max_domains: LISTED_AREAS, analysis_stage: "domains".to_owned(), ..window(visit) };
        draft = json(knowledge.draft_map(request).await?)?;
    }
    let undrawn = list(&draft["candidate_domains"]).get(DRAWN_AREAS..).unwrap_or_default();
    let asked = areas.iter().copied().chain(undrawn).find(|area| area["id"] == visit.query.get("area"));
    let chosen = asked.or(areas.first().copied());
    let other_area = |area: &Value| {
        html! { a data-row href=(area_url(visit, area)) { (text(&area["name"])) } span.tag { (count(amount(&area["member_count"]), "note")) } }
    };
    let pending: u64 = map["pending_review"].as_object().into_iter().flatten().map(|(_, found)| amount(found)).sum();
    let explained = |title: Markup, why: &Value| html! { (title) span.hint.below { (parts::sentence(text(why))) } };
    let hubs = list(&map["key_nodes"]).iter().map(|hub| explained(note_link(visit, &hub["path"]), &hub["why"]));
    let findings = list(&map["patterns"]).iter().map(|found| {
        explained(
            html! { strong { (text(&found["title"])) } span.tag { (parts::words(text(&found["type"]))) } },
            &found["why"],
        )
    });
    Ok(html! {
        section.card {
            div.figures {
                (figure(amount(&summary["notes"]), "note", ""))
                (figure(amount(&summary["domains"]), "area", ""))
                (figure(amount(&map["relations"]["explicit"]), "link", ""))
                @if pending > 0 { a.button.primary href=(visit.url(REVIEW, &[])) { "Review " (count(pending, "proposal")) } }
            }
            @match chosen {
                Some(chosen) => (picture(visit, &areas, chosen)),
                None => (parts::empty("No areas yet", "An area forms when several notes share words or link to each other.")),
            }
            p.hint {
                "Grouped by " (text(&summary["signals"])) "."
                @if let loose @ 1.. = amount(&summary["notes_in_no_domain"]) { " In no area: " (count(loose, "note")) "." }
                @if !undrawn.is_empty() { " " a href="#other-areas" { (count(undrawn.len() as u64, "other area")) } " did not fit." }
            }
        }
        div.cards {
            @if let Some(area) = chosen {
                section.card #area {
                    h2 { (text(&area["name"])) " " span.count { (amount(&area["member_count"])) } small { (text(&area["confidence"])) " confidence" } }
                    p.chips { @for term in list(&area["representative_terms"]) { span.chip { (text(term)) } } }
                    (parts::rows(&list(&area["paths"]).iter().map(|path| note_link(visit, path)).collect::<Vec<_>>()))
                }
            }
            @if !undrawn.is_empty() { (list_card("Other areas", "", undrawn.iter().map(other_area).collect())) }
            (list_card("Most linked", "No note links to another.", hubs.collect()))
            (list_card("Worth a look", "No conflict, repeated problem or gap was found.", findings.collect()))
        }
    })
}

fn area_url(visit: &Visit, area: &Value) -> String {
    visit.url(MAP, &[("area", text(&area["id"]))]) + "#area"
}

fn picture(visit: &Visit, areas: &[&Value], chosen: &Value) -> Markup {
    let height = (140.0 + 24.0 * areas.len() as f64).min(560.0);
    let weights: Vec<f64> = areas.iter().map(|area| amount(&area["member_count"]).max(1) as f64).collect();
    let tiles = divide(Tile { x: 0.0, y: 0.0, width: WIDTH, height }, &weights);
    html! {
        div.diagram.map {
            svg viewBox={ "0 0 " (WIDTH) " " (height) } width=(WIDTH) role="group" aria-label="Areas, sized by their number of notes" {
                @for (index, (area, tile)) in areas.iter().zip(tiles).enumerate() {
                    a class={ "area hue-" (index % HUES) } href=(area_url(visit, area)) data-row
                        aria-current=[(area["id"] == chosen["id"]).then_some("true")] {
                        (draw_area(area, tile))
                    }
                }
            }
        }
    }
}

fn draw_area(area: &Value, tile: Tile) -> Markup {
    let (width, height) = ((tile.width - 6.0).max(1.0) as usize, (tile.height - 6.0).max(1.0) as usize);
    let (name, notes) = (text(&area["name"]), count(amount(&area["member_count"]), "note"));
    let letters = |pixels_each: usize| width.saturating_sub(22) / pixels_each;
    let titles = list(&area["representative_notes"]).iter().map(|note| text(&note["title"]));
    html! {
        title { (name) ": " (notes) }
        svg x=(tile.x as usize + 3) y=(tile.y as usize + 3) width=(width) height=(height) {
            rect x="1" y="1" width=(width.saturating_sub(2)) height=(height.saturating_sub(2)) rx="8" {}
            @if height >= 30 { text.label x="12" y="23" { (clip_end(name, letters(8))) } }
            @if height >= 48 { text.size x="12" y="40" { (notes) } }
            @for (title, y) in titles.zip((66..height.saturating_sub(10)).step_by(18)) {
                text.detail x="12" y=(y) { (clip_end(title, letters(7))) }
            }
        }
    }
}
