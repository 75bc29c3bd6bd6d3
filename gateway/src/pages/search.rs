//! Symbols by name, and passages by keyword and meaning.

use axum::response::Response;
use maud::{Markup, html};
use sightline_proto::graph::{self, FindRequest, NodeSummary};
use sightline_proto::search::{self, Hit, Hits, Query};

use super::Result;
use super::view::code::marked;
use super::view::layout::{self, Section};
use super::view::parts::{self, clip_end, count, number};
use super::visit::Visit;

const KINDS: [(&str, &str); 4] = [("", "Code and notes"), ("code", "Code"), ("notes", "Notes"), ("memory", "Memory")];
const PAGE_HITS: u32 = 20;
const MAX_HITS: u32 = 200;
const SYMBOLS: u32 = 8;
const EXCERPT_LINES: usize = 4;

pub async fn show(visit: Visit) -> Response {
    let (query, kind) = (visit.query.get("q"), visit.query.get("kind"));
    let top = html! {
        (parts::heading("Search", "Code, notes and memory, by name, keyword or meaning."))
        form.query role="search" action="/ui/search" {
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

/// The same search, with one field changed.
fn varied(visit: &Visit, name: &str, value: &str) -> String {
    let kept = ["q", "path", "kind", "everywhere"].into_iter().filter(|kept| *kept != name);
    let fields: Vec<_> = kept.map(|kept| (kept, visit.query.get(kept))).chain([(name, value)]).collect();
    visit.url("/ui/search", &fields)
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
    let (mut search, wants_symbols) = (search::client(visit.channel()), matches!(kind, "" | "code") && path.is_empty());
    let (hits, symbols) = tokio::join!(search.find(query), async {
        if wants_symbols { symbols(visit, text).await } else { Ok(html! {}) }
    });
    let hits = hits?.into_inner();
    Ok(html! {
        (parts::tabs("Kind", KINDS.map(|(value, label)| (label, None, varied(visit, "kind", value), value == kind))))
        div.split {
            div #hits {
                @if hits.hits.is_empty() {
                    (parts::empty("No passage matches", "Try fewer words, another kind, or another source. The overview lists skipped files."))
                }
                @for found in &hits.hits { (hit(visit, found, text)) }
                @if hits.hits.len() as u32 == top_k && top_k < MAX_HITS {
                    p { a.button href=(varied(visit, "limit", &(top_k * 3).to_string())) { "Show more" } }
                }
            }
            div { (symbols.unwrap_or_else(|failure| parts::failure(&failure))) (basis(&hits)) }
        }
    })
}

async fn symbols(visit: &Visit, text: &str) -> Result {
    let request =
        FindRequest { graph: visit.graph(), query: text.to_owned(), limit: Some(SYMBOLS), cursor: String::new() };
    let found = graph::client(visit.channel()).find_node(request).await?.into_inner();
    let row = |node: &NodeSummary| {
        html! {
            a.name href=(visit.symbol_url(visit.source_name(), &node.id)) { (parts::qualified(&node.id, &node.name, &node.r#type)) }
            span.tag { (parts::words(&node.r#type)) }
            span.path.below { (parts::place(&node.file, node.line_start)) }
        }
    };
    Ok(html! {
        @if found.total > 0 {
            section.card #symbols {
                h2 { "Symbols by name " span.count { (number(found.total)) } }
                (parts::rows(&found.result.iter().map(row).collect::<Vec<_>>()))
            }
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
            @for warning in &hits.warnings { p.hint.sentence { (parts::prose(warning)) } }
        }
    }
}

fn hit(visit: &Visit, hit: &Hit, query: &str) -> Markup {
    let url = match (hit.source.as_str(), hit.node_id.as_str()) {
        ("", _) => None,
        (source, id) if id.is_empty() || id == hit.path => Some(visit.file_url(source, &hit.path, hit.snippet_line)),
        (source, id) => Some(visit.symbol_url(source, id)),
    };
    let title = if hit.heading.is_empty() { &hit.path } else { &hit.heading };
    let lines = (hit.start_line..).zip(hit.text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let excerpt = lines.skip_while(|(number, _)| number + 1 < hit.snippet_line).take(EXCERPT_LINES);
    html! {
        article.card.hit {
            h2 {
                @match url { Some(url) => a.name data-row href=(url) { (title) }, None => (title) }
                span.path {
                    @if hit.source != visit.source_name() && !hit.source.is_empty() { (hit.source) " · " }
                    (parts::place(&hit.path, hit.start_line))
                }
                span class={ "tag " (hit.confidence) } title=(hit.why.join("; ")) { (hit.confidence) " match" }
            }
            div.code.prose {
                @for (number, line) in excerpt { div data-line=(number) { code { (marked(&clip_end(line, 300), query)) } } }
            }
        }
    }
}
