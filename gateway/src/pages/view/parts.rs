//! Small pieces that several pages share.

use jiff::Timestamp;
use maud::{Markup, Render, html};
use sightline_proto::{Code, Status};
use sightline_syntax::facts::{ContractKind, NodeKind};

/// How many rows of a long list show before it is unfolded.
const UNFOLDED_ROWS: usize = 8;
/// The graph's path for what is in no file.
const NO_FILE: &str = "EXTERNAL";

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

/// The same with a capital letter, unless it starts with a name or a path.
pub fn sentence(text: &str) -> Markup {
    let first_word = text.split([' ', ':', ',', ';']).next().unwrap_or_default();
    if first_word.is_empty() || !first_word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return prose(text);
    }
    prose(&(text[..1].to_ascii_uppercase() + &text[1..]))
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
    html! { div.notice.bad role="alert" { strong { (title) } p { (sentence(status.message())) } } }
}

pub fn success(text: impl Render) -> Markup {
    html! { div.notice.good role="status" { (text) } }
}

/// A secret that cannot be shown again.
pub fn secret(about: impl Render, label: &str, value: &str) -> Markup {
    success(html! {
        (about)
        div.query {
            input.name #secret readonly value=(value) aria-label=(label);
            button type="button" data-copy="secret" { "Copy" }
        }
    })
}

/// Shell commands to copy, each with where to run it.
pub fn commands<'a>(commands: impl IntoIterator<Item = (&'a str, String)>) -> Markup {
    html! {
        @for (index, (command, place)) in commands.into_iter().enumerate() {
            div.command {
                pre id={ "command-" (index) } { (command) }
                button.small type="button" data-copy={ "command-" (index) } { "Copy" }
                span.path { "in " (place) }
            }
        }
    }
}

pub fn warnings<'a>(texts: impl IntoIterator<Item = &'a String>) -> Markup {
    html! { @for text in texts { div.notice.warn { p { (sentence(text)) } } } }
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

/// The id of the card with this title.
pub fn slug(title: &str) -> String {
    title.to_lowercase().replace(' ', "-")
}

/// A card with a list, or with `if_none`.
pub fn list_card(title: &str, if_none: &str, items: Vec<Markup>) -> Markup {
    html! {
        section.card id=(slug(title)) {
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
                ul.rows { @for item in rest { li { (item) } } }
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
    match (file, line) {
        ("" | NO_FILE, _) => String::new(),
        (_, 0) => file.to_owned(),
        _ => format!("{file}:{line}"),
    }
}

/// What a node's id says of its name: `a.py::class::Check::Meta` as `Check.Meta`, and a file's node as its path.
pub fn name_in(id: &str) -> String {
    match id.split_once("::") {
        Some((path, "__file__" | "__main__" | "module")) => path.to_owned(),
        Some((_, inner)) if inner.starts_with("endpoint::") => {
            format!("the route of {}", inner.split("::").nth(1).unwrap_or_default())
        }
        Some((_, inner)) => inner.trim_start_matches("class::").replace("::class::", ".").replace("::", "."),
        None => id.split_once(':').map_or(id, |(_, name)| name).to_owned(),
    }
}

/// A node's name with its class, as in `Order.total`.
pub fn qualified(id: &str, name: &str, kind: &str) -> String {
    let is_declared = NodeKind::parse(kind).is_some_and(|kind| {
        kind.is_variable() || matches!(kind, NodeKind::Function | NodeKind::Class | NodeKind::Model | NodeKind::Dto)
    });
    if is_declared && id.ends_with(name) { name_in(id) } else { name.to_owned() }
}

/// What kind of thing a node is, in a reader's words.
pub fn kind_of(id: &str, kind: &str) -> String {
    match (ContractKind::parse(id).map(|(kind, _)| kind), kind) {
        (Some(ContractKind::Route), _) | (_, "API_ENDPOINT") => "route",
        (Some(ContractKind::Rpc), _) => "RPC",
        (Some(ContractKind::Field), _) => "message field",
        (Some(ContractKind::Env), _) => "environment variable",
        (Some(ContractKind::Url), _) => "route name",
        (Some(_), _) => id.split(':').next().unwrap_or_default(),
        (None, "EXTERNAL_LIBRARY") => "library",
        (None, "MODULE_INIT") => "app factory",
        (None, "DTO") => "data class",
        (None, _) => return words(kind),
    }
    .to_owned()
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

pub fn clip_middle(text: &str, most: usize) -> String {
    let (length, end) = (text.chars().count(), most * 2 / 5);
    match length > most {
        true => clip_end(text, most - end).chars().chain(text.chars().skip(length - end)).collect(),
        false => text.to_owned(),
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
