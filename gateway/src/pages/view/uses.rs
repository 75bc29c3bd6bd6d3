//! The lines on which code uses something, and those that only mention it.

use maud::{Markup, html};
use sightline_proto::graph::{Mention, Use};
use sightline_proto::insight::Entry;

use super::parts::{self, name_in, place, qualified};
use crate::pages::visit::Visit;

/// How an entry was reached, such as `calls Order.total`.
pub fn reason(entry: &Entry) -> String {
    match entry.via.strip_suffix(&entry.from).filter(|_| !entry.from.is_empty()) {
        Some(verb) => format!("{verb}{}", name_in(&entry.from)),
        None => entry.via.clone(),
    }
}

/// A link to a line, with its number, a word on it and its text.
fn line(url: &str, number: u32, word: &str, text: &str) -> Markup {
    html! { a.line.below data-row href=(url) { span.at { (number) } span.verb { (word) } code { (text) } } }
}

/// A row for `entry` with some of its uses.
pub fn user<'a>(visit: &Visit, entry: &Entry, uses: impl IntoIterator<Item = &'a Use>) -> Markup {
    html! {
        a.name href=(visit.symbol_url(&entry.source_name, &entry.id)) { (qualified(&entry.id, &entry.name, &entry.r#type)) }
        @if entry.source_name != visit.source_name() { span.tag { (entry.source_name) } }
        span.path { (place(&entry.file, 0)) }
        @for it in uses { (line(&visit.file_url(&entry.source_name, &entry.file, it.line), it.line, &it.verb, &it.text)) }
    }
}

/// A row for each file. `mentions` has each file's together.
pub fn mention_rows(visit: &Visit, mentions: &[Mention]) -> Vec<Markup> {
    let url = |mention: &Mention| visit.file_url(visit.source_name(), &mention.file, mention.line);
    let row = |in_file: &[Mention]| {
        html! {
            span.name { (in_file[0].file) }
            @for mention in in_file { (line(&url(mention), mention.line, &mention.kind, &mention.text)) }
        }
    };
    mentions.chunk_by(|a, b| a.file == b.file).map(row).collect()
}

/// A card as wide as its place. `total` counts lines, and `more` leads to those that `rows` lacks.
pub fn card(title: &str, about: &str, total: u64, rows: &[Markup], more: Option<Markup>) -> Markup {
    html! {
        section.card.uses id=(parts::slug(title)) {
            h2 { (title) " " span.count { (parts::number(total)) } small { (about) } }
            (parts::rows(rows))
            @if let Some(more) = more { p.hint { "The list is cut. " (more) } }
        }
    }
}
