//! A file's text.

use std::ops::RangeInclusive;

use axum::response::Response;
use maud::html;
use sightline_proto::catalog::{self, ReadFileRequest};
use sightline_proto::search::{self, ReadTextRequest};
use sightline_proto::{OrInternal, Status};
use sightline_syntax::language_of;

use super::view::layout::{self, Section};
use super::view::{code, parts};
use super::visit::Visit;
use super::{Result, note};

pub const PAGE_LINES: u32 = 2000;

/// The text that the index's line numbers refer to. Revision 0 is the newest.
pub async fn text_of(visit: &Visit, source: &str, path: &str, revision: u64) -> Result<String> {
    if let Some(language) = language_of(path) {
        let request = ReadFileRequest { source: source.to_owned(), path: path.to_owned(), revision };
        return Ok(language
            .text(&catalog::client(visit.channel()).read_file(request).await?.get_ref().data)
            .into_owned());
    }
    let request =
        ReadTextRequest { source_name: source.to_owned(), path: path.to_owned(), ..ReadTextRequest::default() };
    Ok(search::client(visit.channel()).read_text(request).await?.into_inner().text)
}

pub async fn highlighted(path: &str, text: String, lines: RangeInclusive<u32>, marked: u32) -> Result {
    let path = path.to_owned();
    tokio::task::spawn_blocking(move || code::listing(&path, &text, lines, marked)).await.or_internal("show the text")
}

pub async fn show(visit: Visit) -> Response {
    layout::page(&visit, Section::Search, visit.query.get("path"), html! {}, body(&visit).await)
}

async fn body(visit: &Visit) -> Result {
    let Some(source) = visit.source()? else { return Ok(parts::no_sources()) };
    let (path, line) = (visit.query.get("path"), visit.query.number::<u32>("line")?.unwrap_or(0));
    if path.is_empty() {
        return Err(Status::invalid_argument("the address names no `path`"));
    }
    let text = text_of(visit, &source.name, path, 0).await?;
    let total = text.lines().count() as u32;
    let first = line.min(total).saturating_sub(1) / PAGE_LINES * PAGE_LINES + 1;
    let last = total.min(first.saturating_add(PAGE_LINES - 1));
    let is_note = note::can_be_formatted(path, &text);
    let formatted =
        if is_note && !visit.query.has("raw") { note::formatted(visit, path, &text, line).await? } else { None };
    let view = |raw: &str| visit.varied("/ui/file", &[("raw", raw), ("line", "")]);
    let at_line = |line: u32| visit.varied("/ui/file", &[("line", &line.to_string())]) + "#line";
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    Ok(html! {
        div.heading {
            h1.name { (name) }
            p.lead { @if !folder.is_empty() { span.path { (folder) "/" } " · " } (parts::count(total.into(), "line")) }
            @if language_of(path).is_some() {
                div.actions { a.button.primary href=(visit.url("/ui/impact", &[("targets", path)])) { "Impact of changing it" } }
            }
        }
        @if is_note { (parts::tabs("View", [("Formatted", None, view(""), formatted.is_some()), ("Text", None, view("1"), formatted.is_none())])) }
        @if total == 0 {
            (parts::empty("This file is empty", ""))
        } @else if let Some(formatted) = formatted {
            (formatted)
        } @else {
            section.card.flush { (highlighted(path, text, first..=last, line).await?) }
            p.actions {
                @if first > 1 { a.button href=(at_line(first - 1)) { "Earlier lines" } }
                @if last < total { a.button href=(at_line(last + 1)) { "Later lines" } }
            }
        }
    })
}
