//! One node of the graph.

mod neighbours;
mod users;

use axum::response::Response;
use maud::{Markup, html};
use sightline_proto::graph::{self, ContextRequest, Node};
use sightline_proto::{OrInternal, Status};
use sightline_syntax::facts::{ContractKind, Datum, NodeKind};
use sightline_syntax::language_of;

use super::view::layout::{self, Section};
use super::view::parts::{self, kind_of, name_in, place, qualified};
use super::visit::Visit;
use super::{Result, candidates, file};

const HERE: &str = "/ui/symbol";

pub async fn show(visit: Visit) -> Response {
    let id = visit.query.get("id");
    let page = |body| layout::page(&visit, Section::Search, &name_in(id), html! {}, body);
    match body(&visit, id).await {
        Err(failure) if candidates::is_about(&failure, id) => {
            let url_of = |id: &str| visit.symbol_url(visit.source_name(), id);
            layout::failed(&failure, page(candidates::offer(&visit, &failure, id, url_of).await))
        }
        body => page(body),
    }
}

/// A table, a column or a contract, which is one node for all the files that name it.
fn is_shared(id: &str) -> bool {
    Datum::parse(id).is_some() || ContractKind::parse(id).is_some()
}

async fn body(visit: &Visit, id: &str) -> Result {
    if visit.source()?.is_none() {
        return Ok(parts::no_sources());
    }
    if id.is_empty() {
        return Err(Status::invalid_argument("the address names no `id`"));
    }
    if is_shared(id) {
        return users::body(visit, id, None).await;
    }
    let request = ContextRequest { graph: visit.graph(), node_id: id.to_owned(), ..ContextRequest::default() };
    let context = graph::client(visit.channel()).get_context(request).await?.into_inner();
    let focal = context.focal.unwrap_or_default();
    let is_named_value =
        NodeKind::parse(&focal.r#type).is_some_and(|kind| kind.is_variable() || kind == NodeKind::Column);
    if is_named_value || is_shared(&focal.id) {
        let definition = Definition::of(&focal, context.basis.unwrap_or_default().revision.unwrap_or(0));
        return users::body(visit, &focal.id, definition).await;
    }
    neighbours::body(visit, &focal).await
}

fn heading(visit: &Visit, id: &str, name: &str, kind: &str, definition: Option<&Definition>, more: Markup) -> Markup {
    html! {
        div.heading {
            h1.name { (qualified(id, name, kind)) span.tag { (kind_of(id, kind)) } }
            p.lead {
                @if let Some(Definition { source, path, first, .. }) = definition {
                    a.path href=(visit.file_url(source.as_deref().unwrap_or(visit.source_name()), path, *first)) { (place(path, *first)) }
                }
                (more)
            }
            div.actions { a.button.primary href=(visit.url("/ui/impact", &[("targets", id)])) { "Impact of changing it" } }
        }
    }
}

/// Where something is declared.
struct Definition {
    /// None for the source in the address.
    source: Option<String>,
    path: String,
    first: u32,
    last: u32,
    revision: u64,
    /// How many lines to show on each side.
    margin: u32,
}

impl Definition {
    fn of(node: &Node, revision: u64) -> Option<Definition> {
        let location = node.location.clone().filter(|location| location.line_end > 0)?;
        let (first, last) = (location.line_start.max(1), location.line_end);
        Some(Definition { source: None, path: location.file_path, first, last, revision, margin: 0 })
    }

    async fn listing(&self, visit: &Visit) -> Result {
        let source = self.source.as_deref().unwrap_or(visit.source_name());
        let text = file::text_of(visit, source, &self.path, self.revision).await?;
        let (path, copy, lines) = (self.path.clone(), text.clone(), (self.first, self.last));
        let start = tokio::task::spawn_blocking(move || decorated_start(&path, &copy, lines))
            .await
            .or_internal("show the text")?;
        let asked = visit.query.number::<u32>("line")?.filter(|line| *line as usize <= text.lines().count());
        let marked = asked.unwrap_or(if self.margin > 0 { self.first } else { 0 });
        let mut first = start.saturating_sub(self.margin).max(1);
        let mut end = self.last + self.margin;
        // A hit may be in the comment above a symbol.
        if marked > 0 {
            end = end.max(marked);
            first = first.min(marked).max(marked.saturating_sub(file::PAGE_LINES / 2));
        }
        let last = end.min(first.saturating_add(file::PAGE_LINES - 1));
        Ok(html! {
            section.card.flush #definition { (file::highlighted(&self.path, text, first..=last, marked).await?) }
            @if first > start || last < end {
                p.actions {
                    @if first > start { a.button href=(visit.file_url(source, &self.path, first - 1)) { "Earlier lines" } }
                    @if last < end { a.button href=(visit.file_url(source, &self.path, last + 1)) { "Later lines" } }
                }
            }
        })
    }
}

/// The graph's lines of a definition leave out its decorators and annotations. This is the line of the first.
fn decorated_start(path: &str, text: &str, lines: (u32, u32)) -> u32 {
    let start = language_of(path).and_then(|language| {
        let facts = language.extract(text.as_bytes()).ok()?;
        let defs = facts.def_ids().map(|def| facts.def(def));
        let decorated = defs.filter(|def| def.lines == lines && !facts.text(def.decorators).is_empty());
        text.get(..decorated.map(|def| def.extent.start).min()? as usize)
    });
    start.map_or(lines.0, |before| lines.0.min(before.matches('\n').count() as u32 + 1))
}
