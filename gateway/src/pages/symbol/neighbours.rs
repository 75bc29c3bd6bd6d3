//! A function, class or file: its source, what uses it and what it uses.

use maud::{Markup, html};
use sightline_proto::graph::{self, Context, ContextRequest, EdgeSummary, Neighbor, Node};

use super::{Definition, HERE, heading};
use crate::pages::Result;
use crate::pages::view::diagram::{self, Diagram, tone_of};
use crate::pages::view::parts::{self, count, kind_of, place, qualified, words};
use crate::pages::view::uses;
use crate::pages::visit::Visit;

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

    /// A user opens at the first line on which it uses the symbol, if that is among its own.
    fn url(&self, visit: &Visit) -> String {
        let other = self.other;
        let own_lines = self
            .edges
            .iter()
            .filter(|edge| edge.from == other.id && edge.r#type != "CONTAINS")
            .flat_map(|edge| &edge.lines);
        let is_file = other.id.ends_with("::__file__");
        match own_lines.filter(|line| is_file || (other.line_start..=other.line_end).contains(line)).min() {
            Some(line) => visit.symbol_line_url(visit.source_name(), &other.id, *line),
            None => visit.symbol_url(visit.source_name(), &other.id),
        }
    }

    fn verbs(&self) -> String {
        self.edges.iter().map(|edge| words(&edge.r#type)).collect::<Vec<_>>().join(", ")
    }
}

impl Side {
    async fn read(visit: &Visit, id: &str, direction: &str) -> Result<Side> {
        let request = ContextRequest {
            graph: visit.graph(),
            node_id: id.to_owned(),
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
        for _ in 1..visit.pages()? {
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

pub async fn body(visit: &Visit, focal: &Node) -> Result {
    let (inward, outward) = tokio::try_join!(Side::read(visit, &focal.id, "in"), Side::read(visit, &focal.id, "out"))?;
    let (source, context) = (visit.source_name(), &inward.context);
    let basis = context.basis.clone().unwrap_or_default();
    let location = focal.location.clone().unwrap_or_default();
    let definition = Definition::of(focal, basis.revision.unwrap_or(0));
    let path = &location.file_path;
    let (callers, callees) = (inward.links(&focal.id, false), outward.links(&focal.id, false));
    let (members, gaps) = (outward.links(&focal.id, true), focal.metadata.clone().unwrap_or_default().unresolved_calls);
    let rows = |links: &[Link]| links.iter().map(|link| row(visit, link)).collect::<Vec<_>>();
    let gap = |call: &graph::UnresolvedCall| {
        html! { a.name data-row href=(visit.file_url(source, path, call.line)) { (call.name) } span.tag { (if call.reason == "not_in_import_map" { "unknown name".to_owned() } else { words(&call.reason) }) } }
    };
    let parents = html! {
        @for parent in inward.links(&focal.id, true).iter().filter(|parent| parent.other.r#type != "FILE") {
            " in " a.name href=(visit.symbol_url(source, &parent.other.id)) { (parent.label()) }
        }
    };
    Ok(html! {
        (heading(visit, &focal.id, &focal.name, &focal.r#type, definition.as_ref(), parents))
        (parts::warnings(&basis.warnings))
        section.card {
            (picture(visit, focal, [(&callers, inward.is_cut), (&callees, outward.is_cut)]))
            @if let Some(how) = &context.called_by { p.hint { (parts::sentence(how)) } }
            @if inward.context.unresolved_sites > 0 {
                p.hint.caveat { "There may be more callers: this name is on " (count(inward.context.unresolved_sites, "unresolved call")) " elsewhere." }
            }
            @if inward.is_cut || outward.is_cut { p.hint.caveat { "It has more neighbours than are listed here. " (visit.more_link(HERE, "used-by")) } }
        }
        div.split {
            div {
                @match &definition {
                    Some(definition) => (definition.listing(visit).await?),
                    None => (parts::empty("Its code is not in this source", "It belongs to a library or a service that the code uses.")),
                }
                @if context.mention_count > 0 {
                    @let all = html! { a href={ (visit.url("/ui/impact", &[("targets", &focal.id)])) "#mentions" } { "Its impact has them all" } };
                    @let is_cut = context.mention_count > context.mentions.len() as u64;
                    (uses::card("Mentions", "", context.mention_count, &uses::mention_rows(visit, &context.mentions), is_cut.then_some(all)))
                }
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
        a.name data-row href=(link.url(visit)) { (link.label()) }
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
    let (detail, url) = (kind_of(&focal.id, &focal.r#type), Some(visit.symbol_url(source, &focal.id)));
    let centre = diagram.add(middle, diagram::Node { about: label.clone(), label, detail, url, tone: "seed" });
    for (column, (links, is_cut), list) in [(left, callers, "used-by"), (right, callees, "uses")] {
        let rest = |label| diagram::Node::rest(label, list);
        let drawn = links.iter().take(DRAWN).map(|link| diagram::Node {
            label: link.label(),
            detail: Some(place(&link.other.file, link.other.line_start))
                .filter(|place| !place.is_empty())
                .unwrap_or_else(|| kind_of(&link.other.id, &link.other.r#type)),
            about: format!("{} ({})", link.label(), link.verbs()),
            url: Some(link.url(visit)),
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
