//! What to offer when a name means several things, or none.

use maud::{Markup, html};
use sightline_proto::graph::{self, FindRequest, NodeSummary};
use sightline_proto::{Code, Status};
use sightline_syntax::facts::{ContractKind, Datum};

use super::Result;
use super::view::parts;
use super::visit::Visit;

const NAMESAKES: u32 = 200;
const NEAR_MATCHES: usize = 8;

pub fn row(node: &NodeSummary, url: &str) -> Markup {
    html! {
        a.name data-row href=(url) { (parts::qualified(&node.id, &node.name, &node.r#type)) }
        span.tag { (parts::kind_of(&node.id, &node.r#type)) }
        span.path.below { (parts::place(&node.file, node.line_start)) }
    }
}

/// Whether the graph refused `name`, as opposed to something else in the request.
pub fn is_about(failure: &Status, name: &str) -> bool {
    // The refusal of a table or a contract already names the near ones as they are typed.
    let is_shared = Datum::parse(name).is_some() || ContractKind::parse(name).is_some() || name.contains(" /");
    matches!(failure.code(), Code::InvalidArgument | Code::NotFound)
        && failure.message().contains(&format!("`{name}`"))
        && !is_shared
}

/// `url_of` gives the same question with an id in place of the name.
pub async fn offer(visit: &Visit, failure: &Status, name: &str, url_of: impl Fn(&str) -> String) -> Result {
    let request =
        FindRequest { graph: visit.graph(), query: name.to_owned(), limit: Some(NAMESAKES), ..FindRequest::default() };
    let mut nodes = graph::client(visit.channel()).find_node(request).await?.into_inner().result;
    let is_ambiguous = failure.code() == Code::InvalidArgument;
    if is_ambiguous {
        // Those that bear the name rank first.
        let borne = nodes.first().map(|node| node.name.clone());
        nodes.retain(|node| Some(&node.name) == borne.as_ref());
    } else {
        nodes.truncate(NEAR_MATCHES);
    }
    Ok(html! {
        section.card #candidates role="alert" {
            h2.large {
                @if is_ambiguous { span { "Several things are named " code { (name) } } } @else { span { "Nothing here is named " code { (name) } } }
            }
            p.hint { @if is_ambiguous { "Choose one." } @else if !nodes.is_empty() { "These are near." } }
            (parts::rows(&nodes.iter().map(|node| row(node, &url_of(&node.id))).collect::<Vec<_>>()))
            a href=(visit.url("/ui/search", &[("q", name), ("kind", if is_ambiguous { "symbols" } else { "" })])) { "Search for it" }
        }
    })
}
