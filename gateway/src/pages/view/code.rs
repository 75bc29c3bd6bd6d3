//! Source text and diffs.

use std::ops::{Range, RangeInclusive};

use maud::{Markup, html};
use sightline_syntax::highlight::{Class, highlight};

use super::parts::number;

/// Minified files have lines that no browser lays out quickly.
const MAX_LINE_BYTES: usize = 4000;

fn class_name(class: Class) -> &'static str {
    match class {
        Class::Comment => "comment",
        Class::String => "string",
        Class::Constant => "constant",
        Class::Keyword => "keyword",
        Class::Type => "type",
        Class::Function => "function",
    }
}

/// Some lines of a file, numbered from 1. The whole text is parsed, since a part may start inside a string.
pub fn listing(path: &str, text: &str, lines: RangeInclusive<u32>, marked: u32) -> Markup {
    let tokens = highlight(path, text);
    let ranges = text.split_inclusive('\n').scan(0, |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        Some(start..start + line.trim_end_matches(['\r', '\n']).len())
    });
    html! {
        div.code.prose[tokens.is_empty()] tabindex="0" role="region" aria-label={ "Text of " (path) } {
            @for (number, range) in (1..).zip(ranges).filter(|(number, _)| lines.contains(number)) {
                div data-line=(number) id=[(number == marked).then_some("line")] { code { (line(text, range, &tokens)) } }
            }
        }
    }
}

fn line(text: &str, whole: Range<usize>, tokens: &[(Range<usize>, Class)]) -> Markup {
    let end = text.floor_char_boundary(whole.end.min(whole.start + MAX_LINE_BYTES));
    let first = tokens.partition_point(|(range, _)| range.end <= whole.start);
    let (mut pieces, mut done) = (Vec::new(), whole.start);
    for (range, class) in tokens[first..].iter().take_while(|(range, _)| range.start < end) {
        let inside = range.start.max(done)..range.end.min(end);
        if let (Some(before), Some(token)) = (text.get(done..inside.start), text.get(inside.clone())) {
            pieces.push((before, token, *class));
            done = inside.end;
        }
    }
    html! {
        @for (before, token, class) in pieces { (before) span class=(class_name(class)) { (token) } }
        (text[done..end])
        @if end < whole.end { span.comment { " … " (number((whole.end - end) as u64)) " more bytes" } }
    }
}

/// `text` with the words of `query` marked.
pub fn marked(text: &str, query: &str) -> Markup {
    // Changing only ASCII's case keeps the offsets.
    let (lower, query) = (text.to_ascii_lowercase(), query.to_ascii_lowercase());
    let words = query.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| word.len() > 2);
    let mut found: Vec<Range<usize>> =
        words.flat_map(|word| lower.match_indices(word)).map(|(start, word)| start..start + word.len()).collect();
    found.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
    let (mut pieces, mut done) = (Vec::new(), 0);
    for range in found {
        if range.start >= done {
            pieces.push((&text[done..range.start], &text[range.clone()]));
            done = range.end;
        }
    }
    html! { @for (before, word) in pieces { (before) mark { (word) } } (text[done..]) }
}

/// One file's unified diff.
pub fn diff(path: &str, unified: &str) -> Markup {
    let class = |line: &str| match line.as_bytes().first() {
        Some(b'+') => "added",
        Some(b'-') => "removed",
        Some(b'@' | b'\\') => "hunk",
        _ => "kept",
    };
    html! {
        figure.diff {
            figcaption { (path) }
            @for line in unified.lines().skip_while(|line| !line.starts_with("@@")) { div class=(class(line)) { (line) } }
        }
    }
}
