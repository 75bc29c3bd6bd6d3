//! One node of the graph: its source, what uses it and what it uses.

use axum::response::Response;
use maud::{Markup, html};
use sightline_proto::Status;
use sightline_proto::graph::{self, Context, ContextRequest, EdgeSummary, Neighbor, Node};

use super::view::diagram::{self, Diagram, tone_of};
use super::view::layout::{self, Section};
use super::view::parts::{self, count, place, qualified, words};
use super::visit::Visit;
use super::{Result, file};

const MAX_PAGES: usize = 6;
const DRAWN: usize = 7;

/// The neighbours on one side, each with the edges that join it to the symbol.
struct Side {
    context: Context,
    is_incoming: bool,
    is_cut: bool,
}

struct Link<'a> {
    other: &'a Neighbor,
    edges: Vec<&'a EdgeSummary>,
}

impl Link<'_> {
    fn label(&self) -> String {
        qualified(&self.other.id, &self.other.name, &self.other.r#type)
    }

    fn verbs(&self) -> String {
        self.edges.iter().map(|edge| words(&edge.r#type)).collect::<Vec<_>>().join(", ")
    }
}

impl Side {
    async fn read(visit: &Visit, direction: &str) -> Result<Side> {
        let request = ContextRequest {
            graph: visit.graph(),
            node_id: visit.query.get("id").to_owned(),
            depth: 1,
            direction: direction.to_owned(),
            ..ContextRequest::default()
        };
        let mut graph = graph::client(visit.channel());
        let mut context = graph.get_context(request.clone()).await?.into_inner();
        // The side that was asked for comes first.
        let rest = |context: &Context| {
            let goes_on = context.neighbors.last().is_some_and(|last| last.side == direction && last.depth == 1);
            context.next_cursor.clone().filter(|_| goes_on)
        };
        for _ in 1..MAX_PAGES {
            let Some(cursor) = rest(&context) else { break };
            let page = graph.get_context(ContextRequest { cursor, ..request.clone() }).await?.into_inner();
            context.neighbors.extend(page.neighbors);
            context.edges.extend(page.edges);
            context.next_cursor = page.next_cursor;
        }
        Ok(Side { is_cut: rest(&context).is_some(), is_incoming: direction == "in", context })
    }

    /// Containment is listed apart from use.
    fn links(&self, focal: &str, by_containment: bool) -> Vec<Link<'_>> {
        let joins = |edge: &EdgeSummary, other: &str| {
            let ends = if self.is_incoming { (other, focal) } else { (focal, other) };
            (&*edge.from, &*edge.to) == ends && (edge.r#type == "CONTAINS") == by_containment
        };
        let links = self.context.neighbors.iter().map(|other| Link {
            other,
            edges: self.context.edges.iter().filter(|edge| joins(edge, &other.id)).collect(),
        });
        links.filter(|link| !link.edges.is_empty()).collect()
    }
}

pub async fn show(visit: Visit) -> Response {
    layout::page(&visit, Section::Search, visit.query.get("id"), html! {}, body(&visit).await)
}

async fn body(visit: &Visit) -> Result {
    let Some(source) = visit.source()? else { return Ok(parts::no_sources()) };
    if visit.query.get("id").is_empty() {
        return Err(Status::invalid_argument("the address names no `id`"));
    }
    let (inward, outward) = tokio::try_join!(Side::read(visit, "in"), Side::read(visit, "out"))?;
    let (focal, basis) =
        (inward.context.focal.clone().unwrap_or_default(), inward.context.basis.clone().unwrap_or_default());
    let location = focal.location.clone().unwrap_or_default();
    let (path, first) = (&location.file_path, location.line_start.max(1));
    let last = location.line_end.min(first + file::PAGE_LINES - 1);
    let listing = match path.is_empty() || location.line_end == 0 {
        true => None,
        false => {
            let text = file::text_of(visit, source, path, basis.revision.unwrap_or(0)).await?;
            Some(file::highlighted(path, text, first..=last, 0).await?)
        }
    };
    let (callers, callees) = (inward.links(&focal.id, false), outward.links(&focal.id, false));
    let (members, gaps) = (outward.links(&focal.id, true), focal.metadata.clone().unwrap_or_default().unresolved_calls);
    let rows = |links: &[Link]| links.iter().map(|link| row(visit, link)).collect::<Vec<_>>();
    let gap = |call: &graph::UnresolvedCall| {
        html! { a.name href=(visit.file_url(&source.name, path, call.line)) { (call.name) } span.tag { (words(&call.reason)) } }
    };
    Ok(html! {
        div.heading {
            h1.name { (qualified(&focal.id, &focal.name, &focal.r#type)) span.tag { (words(&focal.r#type)) } }
            p.lead {
                @if listing.is_some() { a.path href=(visit.file_url(&source.name, path, first)) { (place(path, first)) } }
                @for parent in inward.links(&focal.id, true).iter().filter(|parent| parent.other.id != *path) {
                    " in " a.name href=(visit.symbol_url(&source.name, &parent.other.id)) { (parent.label()) }
                }
            }
            div.actions { a.button.primary href=(visit.url("/ui/impact", &[("targets", &focal.id)])) { "Impact of changing it" } }
        }
        (parts::warnings(&basis.warnings))
        section.card {
            (picture(visit, &focal, [(&callers, inward.is_cut), (&callees, outward.is_cut)]))
            @if inward.context.unresolved_sites > 0 {
                p.hint.caveat { "There may be more callers: this name is on " (count(inward.context.unresolved_sites, "unresolved call")) " elsewhere." }
            }
            @if inward.is_cut || outward.is_cut { p.hint.caveat { "It has more neighbours than are listed here. Its impact counts all that depend on it." } }
        }
        div.split {
            div {
                @match listing {
                    Some(listing) => section.card.flush { (listing) },
                    None => (parts::empty("No source to show", "This node stands for something that the code refers to, such as a library or a table.")),
                }
                @if last < location.line_end { p { a.button href=(visit.file_url(&source.name, path, last + 1)) { "Later lines" } } }
            }
            div {
                (parts::list_card("Used by", "No use was found in this source.", rows(&callers)))
                (parts::list_card("Uses", "Nothing that could be resolved.", rows(&callees)))
                @if !members.is_empty() { (parts::list_card("Members", "", rows(&members))) }
                @if !gaps.is_empty() { (parts::list_card("Unresolved calls", "", gaps.iter().map(gap).collect())) }
            }
        }
    })
}

fn row(visit: &Visit, link: &Link) -> Markup {
    html! {
        a.name data-row href=(visit.symbol_url(visit.source_name(), &link.other.id)) { (link.label()) }
        span.tag { (link.verbs()) }
        @if link.edges.iter().any(|edge| edge.runtime_confirmed) { span.tag.strong { "traced" } }
        span.path.below { (place(&link.other.file, link.other.line_start)) }
    }
}

/// Each side comes with whether it has more links than these.
fn picture(visit: &Visit, focal: &Node, [callers, callees]: [(&[Link], bool); 2]) -> Markup {
    let (mut diagram, source) = (Diagram::default(), visit.source_name());
    let [left, middle, right] = ["Used by", "", "Uses"].map(|title| diagram.add_column(title));
    let label = qualified(&focal.id, &focal.name, &focal.r#type);
    let (detail, url) = (words(&focal.r#type), visit.symbol_url(source, &focal.id));
    let centre = diagram.add(middle, diagram::Node { label, detail, about: focal.id.clone(), url, tone: "seed" });
    for (column, (links, is_cut), list) in [(left, callers, "#used-by"), (right, callees, "#uses")] {
        let rest = |label: String| diagram::Node {
            about: label.clone(),
            label,
            detail: String::new(),
            url: list.to_owned(),
            tone: "rest",
        };
        let drawn = links.iter().take(DRAWN).map(|link| diagram::Node {
            label: link.label(),
            detail: Some(place(&link.other.file, link.other.line_start))
                .filter(|place| !place.is_empty())
                .unwrap_or_else(|| words(&link.other.r#type)),
            about: format!("{} ({})", link.other.id, link.verbs()),
            url: visit.symbol_url(source, &link.other.id),
            tone: tone_of(&link.other.r#type),
        });
        let more = (links.len() > DRAWN)
            .then(|| rest(format!("{}{} more", links.len() - DRAWN, if is_cut { "+" } else { "" })));
        for node in drawn.chain(more) {
            let place = diagram.add(column, node);
            diagram.join(place.min(centre), place.max(centre));
        }
        if links.is_empty() {
            diagram.add(column, rest("none found".to_owned()));
        }
    }
    diagram.draw("Callers and callees")
}
