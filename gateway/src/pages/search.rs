//! Symbols by name, and passages by keyword and meaning.

use std::ops::Range;

use axum::response::Response;
use maud::{Markup, html};
use sightline_files::path_globs;
use sightline_proto::Status;
use sightline_proto::graph::{self, FindRequest};
use sightline_proto::search::{self, Hit, Hits, Query};

use super::view::code::marked;
use super::view::layout::{self, Section};
use super::view::parts::{self, clip_end, count, number};
use super::visit::Visit;
use super::{Result, candidates};

const HERE: &str = "/ui/search";
const KINDS: [(&str, &str); 5] =
    [("", "Code and notes"), ("symbols", "Symbols"), ("code", "Code"), ("notes", "Notes"), ("memory", "Memory")];
const PAGE_HITS: u32 = 20;
const MAX_HITS: u32 = 1000;
/// Beside the passages, and on a page of their own.
const FIRST_SYMBOLS: usize = 8;
const PAGE_SYMBOLS: usize = 100;
const EXCERPT_LINES: usize = 4;

pub async fn show(visit: Visit) -> Response {
    let (query, kind) = (visit.query.get("q"), visit.query.get("kind"));
    let top = html! {
        (parts::heading("Search", "Code, notes and memory, by name, keyword or meaning."))
        form.query role="search" action=(HERE) {
            input type="search" name="q" value=(query) aria-label="Search" autofocus[query.is_empty()]
                placeholder="A name, some words or a question";
            input.narrow name="path" value=(visit.query.get("path")) aria-label="Folder or glob" placeholder="In folder or glob";
            input type="hidden" name="kind" value=(kind);
            (visit.place_inputs())
            @if visit.sources().len() > 1 {
                label.check { input type="checkbox" name="everywhere" checked[!visit.query.get("everywhere").is_empty()]; "All sources" }
            }
            button.primary { "Search" }
        }
    };
    layout::page(&visit, Section::Search, if query.is_empty() { "Search" } else { query }, top, body(&visit).await)
}

fn of_kind(visit: &Visit, kind: &str) -> String {
    visit.varied(HERE, &[("kind", kind), ("limit", ""), ("from", "")])
}

async fn body(visit: &Visit) -> Result {
    let (text, kind, path) = (visit.query.get("q").trim(), visit.query.get("kind"), visit.query.get("path").trim());
    if visit.source()?.is_none() && kind != "memory" {
        return Ok(parts::no_sources());
    }
    if text.is_empty() {
        let advice =
            "Try a name such as `Class.method`, a question in plain words, or `\"an exact phrase\"` in quotes.";
        return Ok(parts::empty("What are you looking for?", advice));
    }
    let tabs = parts::tabs("Kind", KINDS.map(|(value, label)| (label, None, of_kind(visit, value), value == kind)));
    if kind == "symbols" {
        return Ok(html! { (tabs) (symbol_page(visit, text).await?) });
    }
    let top_k = visit.query.number("limit")?.unwrap_or(PAGE_HITS).clamp(1, MAX_HITS);
    let query = Query {
        query: text.to_owned(),
        top_k,
        source_name: if visit.query.get("everywhere").is_empty() { visit.source_name() } else { "" }.to_owned(),
        kind: kind.to_owned(),
        path: path.to_owned(),
        per_file: 3,
        with_text: true,
        ..Query::default()
    };
    let (mut search, wants_symbols) = (search::client(visit.channel()), matches!(kind, "" | "code"));
    let (hits, symbols) = tokio::join!(search.find(query), async {
        if wants_symbols { first_symbols(visit, text).await } else { Ok(html! {}) }
    });
    let hits = hits?.into_inner();
    Ok(html! {
        (tabs)
        div.split {
            div #hits {
                @if hits.hits.is_empty() {
                    (parts::empty("No passage matches", "Try fewer words, another kind, or another source. The overview lists skipped files."))
                }
                @for (rank, found) in hits.hits.iter().enumerate() { (hit(visit, found, rank, text)) }
                @if hits.hits.len() as u32 == top_k && top_k < MAX_HITS {
                    p { a.button href={ (visit.varied(HERE, &[("limit", &(top_k * 3).to_string())])) "#hit-" (top_k) } { "Show more" } }
                } @else if hits.hits.len() as u32 == MAX_HITS {
                    p.hint { "These are the best " (number(MAX_HITS.into())) ". Name a folder to see others." }
                }
            }
            div { (symbols.unwrap_or_else(|failure| parts::failure(&failure))) (basis(&hits)) }
        }
    })
}

/// The rows of the symbols of these ranks, and how many symbols match in all.
async fn symbols(visit: &Visit, text: &str, ranks: Range<usize>) -> Result<(Vec<Markup>, usize)> {
    let globs = path_globs(visit.query.get("path")).map_err(|error| Status::invalid_argument(error.to_string()))?;
    // The graph does not filter by path, so it is then asked for all.
    let limit = if globs.is_some() { u32::MAX } else { u32::try_from(ranks.end).unwrap_or(u32::MAX) };
    let request =
        FindRequest { graph: visit.graph(), query: text.to_owned(), limit: Some(limit), ..FindRequest::default() };
    let mut found = graph::client(visit.channel()).find_node(request).await?.into_inner();
    if let Some(globs) = globs {
        found.result.retain(|node| globs.is_match(&node.file));
        found.total = found.result.len() as u64;
    }
    let row = |node| candidates::row(node, &visit.symbol_url(visit.source_name(), &node.id));
    Ok((found.result.iter().take(ranks.end).skip(ranks.start).map(row).collect(), found.total as usize))
}

async fn first_symbols(visit: &Visit, text: &str) -> Result {
    let (rows, total) = symbols(visit, text, 0..FIRST_SYMBOLS).await?;
    Ok(html! {
        @if total > 0 {
            section.card #symbols {
                h2 { "Symbols by name " span.count { (number(total as u64)) } }
                (parts::rows(&rows))
                @if total > rows.len() { a href=(of_kind(visit, "symbols")) { "See all " (number(total as u64)) } }
            }
        }
    })
}

async fn symbol_page(visit: &Visit, text: &str) -> Result {
    let from = visit.query.number::<u32>("from")?.unwrap_or(0) as usize;
    let (rows, total) = symbols(visit, text, from..from + PAGE_SYMBOLS).await?;
    if total == 0 {
        return Ok(parts::empty("No symbol matches", "Try part of a name, or another folder."));
    }
    let starting_at = |rank: usize| visit.varied(HERE, &[("from", &rank.to_string())]);
    Ok(html! {
        section.card #symbols {
            h2 { "Symbols by name " span.count { (number(total as u64)) } small { "in " (visit.source_name()) } }
            ul.rows { @for row in &rows { li { (row) } } }
        }
        p.actions {
            @if from > 0 { a.button href=(starting_at(from.saturating_sub(PAGE_SYMBOLS))) { "Previous page" } }
            @if from + rows.len() < total { a.button href=(starting_at(from + PAGE_SYMBOLS)) { "Next page" } }
        }
    })
}

fn basis(hits: &Hits) -> Markup {
    html! {
        section.card {
            h2 { "About this search" }
            p.hint {
                (number(hits.total_matched)) " of " (count(hits.total_indexed, "document")) " matched a word. "
                @match hits.embedding.as_ref().filter(|_| hits.by_meaning) {
                    Some(state) => { "Ranked by keyword and meaning, with " (number(state.embedded)) " of " (count(state.total, "passage")) " embedded." },
                    None => "Ranked by keyword alone.",
                }
            }
            @for warning in &hits.warnings { p.hint { (parts::sentence(warning)) } }
        }
    }
}

fn hit(visit: &Visit, hit: &Hit, rank: usize, query: &str) -> Markup {
    let url = match (hit.source.as_str(), hit.node_id.as_str()) {
        ("", _) => None,
        (source, id) if id.is_empty() || id == hit.path => Some(visit.file_url(source, &hit.path, hit.snippet_line)),
        (source, id) => Some(visit.symbol_line_url(source, id, hit.snippet_line)),
    };
    let title = if hit.heading.is_empty() { &hit.path } else { hit.heading.trim_start_matches("class.") };
    let lines = (hit.start_line..).zip(hit.text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let excerpt = lines.skip_while(|(number, _)| number + 1 < hit.snippet_line).take(EXCERPT_LINES);
    html! {
        article.card.hit id={ "hit-" (rank) } {
            h2 {
                @match url { Some(url) => a.name data-row href=(url) { (title) }, None => (title) }
                span.path {
                    @if hit.source != visit.source_name() && !hit.source.is_empty() { (hit.source) " · " }
                    @if !hit.source.is_empty() { (parts::place(&hit.path, hit.snippet_line)) }
                }
                span class={ "tag " (hit.confidence) } title=(hit.why.join("; ")) { (hit.confidence) " match" }
            }
            div.code.prose {
                @for (number, line) in excerpt { div data-line=(number) { code { (marked(&clip_end(line, 300), query)) } } }
            }
        }
    }
}
