//! Small pieces that several pages share.

use jiff::Timestamp;
use maud::{Markup, Render, html};
use sightline_proto::{Code, Status};

/// How many rows of a long list show before it is unfolded.
const UNFOLDED_ROWS: usize = 8;
const MAX_ROWS: usize = 1000;

pub fn heading(title: &str, lead: &str) -> Markup {
    html! { div.heading { h1 { (title) } p.lead { (lead) } } }
}

/// A service's message, with what it has in backticks as code.
pub fn prose(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

pub fn failure(status: &Status) -> Markup {
    let title = match status.code() {
        Code::Unauthenticated => "Not logged in",
        Code::PermissionDenied => "Not allowed",
        Code::NotFound => "Not found",
        Code::Unavailable | Code::DeadlineExceeded => "No answer",
        Code::Internal | Code::Unknown | Code::DataLoss => "Something went wrong",
        _ => "That did not work",
    };
    html! { div.notice.bad role="alert" { strong { (title) } p.sentence { (prose(status.message())) } } }
}

pub fn success(text: impl Render) -> Markup {
    html! { div.notice.good role="status" { (text) } }
}

pub fn warnings<'a>(texts: impl IntoIterator<Item = &'a String>) -> Markup {
    html! { @for text in texts { div.notice.warn { p.sentence { (prose(text)) } } } }
}

pub fn empty(title: &str, advice: &str) -> Markup {
    html! { div.empty { h2 { (title) } p { (prose(advice)) } } }
}

pub fn no_sources() -> Markup {
    empty(
        "This workspace has no sources yet",
        "Start the server with a folder, as in `sightline serve .`, add a repository with `sightline source add`, \
         or send a folder with `sightline push`.",
    )
}

/// Links of which one is current, each with a label and perhaps a count.
pub fn tabs<'a>(name: &str, tabs: impl IntoIterator<Item = (&'a str, Option<u64>, String, bool)>) -> Markup {
    html! {
        nav.tabs aria-label=(name) {
            @for (label, count, url, is_current) in tabs {
                a href=(url) aria-current=[is_current.then_some("page")] {
                    (label) @if let Some(count) = count { " " span.count { (number(count)) } }
                }
            }
        }
    }
}

/// A card with a list, or with `if_none`.
pub fn list_card(title: &str, if_none: &str, items: Vec<Markup>) -> Markup {
    html! {
        section.card id=(title.to_lowercase().replace(' ', "-")) {
            h2 { (title) " " span.count { (number(items.len() as u64)) } }
            @if items.is_empty() { p.hint { (prose(if_none)) } } @else { (rows(&items)) }
        }
    }
}

/// A list that folds its tail away.
pub fn rows(items: &[Markup]) -> Markup {
    let (first, rest) = items.split_at(if items.len() > UNFOLDED_ROWS + 2 { UNFOLDED_ROWS } else { items.len() });
    html! {
        ul.rows { @for item in first { li { (item) } } }
        @if !rest.is_empty() {
            details.more {
                summary { (number(rest.len() as u64)) " more" }
                ul.rows { @for item in rest.iter().take(MAX_ROWS) { li { (item) } } }
                @if rest.len() > MAX_ROWS { p.hint { (number((rest.len() - MAX_ROWS) as u64)) " are not shown." } }
            }
        }
    }
}

/// `tone` is a class of the style sheet.
pub fn figure(value: u64, noun: &str, tone: &str) -> Markup {
    html! { div class={ "figure " (tone) } { strong { (number(value)) } span { (noun) @if value != 1 { "s" } } } }
}

/// `API_ENDPOINT` as `api endpoint`.
pub fn words(name: &str) -> String {
    name.to_lowercase().replace('_', " ")
}

pub fn number(value: u64) -> String {
    match value {
        0..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

pub fn count(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

pub fn place(file: &str, line: u32) -> String {
    if line == 0 || file.is_empty() { file.to_owned() } else { format!("{file}:{line}") }
}

/// A node's name with its class, as in `Order.total`.
pub fn qualified(id: &str, name: &str, kind: &str) -> String {
    match id.split_once("::") {
        Some((_, inner)) if kind == "FUNCTION" && inner.ends_with(name) => inner.replace("::", "."),
        _ => name.to_owned(),
    }
}

pub fn clip_end(text: &str, most: usize) -> String {
    match text.chars().count() > most {
        true => text.chars().take(most.saturating_sub(1)).chain(['…']).collect(),
        false => text.to_owned(),
    }
}

pub fn clip_start(text: &str, most: usize) -> String {
    match text.chars().count().saturating_sub(most) {
        0 => text.to_owned(),
        excess => std::iter::once('…').chain(text.chars().skip(excess + 1)).collect(),
    }
}

/// An RFC 3339 time, as its distance from now.
pub fn when(time: &str) -> Markup {
    let Ok(then) = time.parse::<Timestamp>() else { return html! { (time) } };
    let seconds = Timestamp::now().as_second() - then.as_second();
    let rounded = |unit: u64, noun| count((seconds.unsigned_abs() + unit / 2) / unit, noun);
    let distance = match seconds.unsigned_abs() {
        0..60 => return html! { time datetime=(time) title=(time) { "just now" } },
        60..3600 => rounded(60, "minute"),
        3600..86_400 => rounded(3600, "hour"),
        _ => rounded(86_400, "day"),
    };
    html! { time datetime=(time) title=(time) { @if seconds < 0 { "in " (distance) } @else { (distance) " ago" } } }
}
