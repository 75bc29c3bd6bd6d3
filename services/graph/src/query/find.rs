//! Finding nodes by name.

use std::cmp::Reverse;

use sightline_bus::checkpoint;
use sightline_proto::graph::{FindRequest, Found};
use sightline_proto::{Caller, Status};
use sightline_syntax::facts::{EdgeKind, NodeKind, Role};

use super::names::{lower_case, searched_text};
use super::{Budget, Cursor};
use crate::live::Live;
use crate::model::{Node, NodeKey, Side, View};
use crate::open::{Content, Opened};
use crate::{GraphService, Result};

const SUGGESTIONS: usize = 8;
/// No node's summary is so short that more fit.
const MOST_IN_A_PAGE: usize = 400;
/// In bytes. A longer text is something pasted, and would take long to compare with every node.
const LONGEST_NAME: usize = 4096;

/// How a node matches a query, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    Id,
    /// Its name, or the end of its qualified name, such as `Class.method`.
    Name,
    NameInOtherCase,
    Kind,
    StartOfName,
    PartOfName,
    Anywhere,
    AllWords,
    /// This many letters off.
    Misspelt(usize),
}

struct Query<'a> {
    text: &'a str,
    lower: String,
    /// `a.B.c`, `a/B::c` and `B#c` all give their names.
    parts: Vec<&'a str>,
}

fn names(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(['.', ':', '/', '#']).filter(|part| !part.is_empty())
}

impl<'a> Query<'a> {
    fn new(text: &'a str) -> Query<'a> {
        let text = text.trim();
        Query { text, lower: text.to_lowercase(), parts: names(text.trim_end_matches("()")).collect() }
    }

    /// Whether the query ends in the node's name, and what comes before appears in its id in that order.
    fn names(&self, node: &Node, same: impl Fn(&str, &str) -> bool) -> bool {
        let is_its_file = || node.role() == Role::File && same(node.path(), self.text);
        if same(&node.name, self.text) || node.kind != NodeKind::Function && is_its_file() {
            return true;
        }
        let Some((_, qualifiers)) = self.parts.split_last().filter(|(last, _)| same(&node.name, last)) else {
            return false;
        };
        if qualifiers.is_empty() {
            return true;
        }
        let mut enclosing = names(&node.id[..node.id.rfind("::").unwrap_or(0)]);
        qualifiers.iter().all(|qualifier| enclosing.any(|part| same(part, qualifier)))
    }

    /// `scratch` is reused from node to node.
    fn matches(&self, node: &Node, scratch: &mut String) -> Option<Match> {
        if *node.id == *self.text {
            return Some(Match::Id);
        }
        if self.names(node, str::eq_ignore_ascii_case) {
            return Some(if self.names(node, |a, b| a == b) { Match::Name } else { Match::NameInOtherCase });
        }
        if node.kind.name().eq_ignore_ascii_case(self.text) {
            return Some(Match::Kind);
        }
        (*node.name).clone_into(scratch);
        lower_case(scratch);
        if scratch.contains(&self.lower) {
            return Some(if scratch.starts_with(&self.lower) { Match::StartOfName } else { Match::PartOfName });
        }
        searched_text(node, scratch);
        if !scratch.contains(&self.lower) {
            return self.lower.split_whitespace().all(|word| scratch.contains(word)).then_some(Match::AllWords);
        }
        Some(Match::Anywhere)
    }
}

/// Where names are looked up. An [`Opened`] live graph has an index; a bare [`View`] is scanned.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    view: View<'a>,
    live: Option<&'a Live>,
}

impl<'a> From<View<'a>> for Lookup<'a> {
    fn from(view: View<'a>) -> Lookup<'a> {
        Lookup { view, live: None }
    }
}

impl<'a> From<&'a Opened> for Lookup<'a> {
    fn from(opened: &'a Opened) -> Lookup<'a> {
        let live = if let Content::Live { live, .. } = &opened.content { Some(&**live) } else { None };
        Lookup { view: opened.view(), live }
    }
}

impl<'a> Lookup<'a> {
    fn candidates(self, text: &str) -> impl Iterator<Item = &'a Node> + use<'a> {
        let nodes = match self.live {
            _ if text.len() > LONGEST_NAME => Vec::new(),
            Some(live) => live.names.candidates(self.view.graph, live.revision, text),
            None => self.view.graph.nodes().collect(),
        };
        nodes.into_iter().inspect(|_| checkpoint())
    }

    /// At least the nodes that `query` names.
    fn bearers(self, query: &Query<'_>) -> Vec<&'a Node> {
        let names = [query.text, query.parts.last().copied().unwrap_or_default()];
        let graph = self.view.graph;
        self.live.map_or_else(|| graph.nodes().collect(), |live| live.names.bearers(graph, live.revision, names))
    }
}

/// All that match. Only the first `needed` are sure to be in order.
fn ranked<'a>(lookup: Lookup<'a>, text: &str, needed: usize) -> Vec<(Match, &'a Node)> {
    let view = lookup.view;
    let (query, mut scratch) = (Query::new(text), String::new());
    let mut found: Vec<(Match, &Node)> =
        lookup.candidates(text).filter_map(|node| Some((query.matches(node, &mut scratch)?, node))).collect();
    if let Some(name) = query.parts.last().map(|name| name.to_lowercase()).filter(|_| found.is_empty()) {
        let tolerance = (name.len() / 4).min(3);
        let near = view.graph.nodes().filter(|node| node.name.len().abs_diff(name.len()) <= tolerance);
        let distances =
            near.inspect(|_| checkpoint()).map(|node| (strsim::osa_distance(&node.name.to_lowercase(), &name), node));
        found.extend(
            distances
                .filter(|(distance, _)| *distance <= tolerance)
                .map(|(distance, node)| (Match::Misspelt(distance), node)),
        );
    }
    // Counting a node's uses costs most, so it is spared those whose class already puts them past the page.
    let class = |(quality, node): &(Match, &Node)| {
        (*quality, node.kind == NodeKind::ExternalLibrary, node.role() == Role::Variable, node.is_in_tests())
    };
    found.sort_by_cached_key(class);
    let last = found.get(needed).map(class);
    let contenders = found.partition_point(|one| last.is_none_or(|last| class(one) <= last));
    found[..contenders].sort_by_cached_key(|one @ (_, node)| {
        checkpoint();
        (class(one), Reverse(view.sites(node.key, Side::In).count()), &node.id)
    });
    found
}

/// The nodes of the source that `text` is the id or the name of, the most used first.
pub fn named<'a>(graph: impl Into<Lookup<'a>>, text: &str) -> Vec<&'a Node> {
    let lookup @ Lookup { view, .. } = graph.into();
    if let Some(node) = view.graph.node(NodeKey::of(text)) {
        return vec![node];
    }
    let query = Query::new(text);
    let mut found: Vec<&Node> = lookup.bearers(&query);
    found.retain(|node| node.def().is_some() && query.names(node, |a, b| a == b));
    // `Bag.size` is the member of the class `Bag`, before that of any other class in the file `Bag.java`.
    let ending = format!("::{}", text.replace('.', "::"));
    if found.iter().any(|node| node.id.ends_with(&ending)) && text.contains('.') {
        found.retain(|node| node.id.ends_with(&ending));
    }
    // A variable, a job or an endpoint answers to a name only if no function or class does.
    let is_foremost = |node: &&Node| matches!(node.role(), Role::Function | Role::Class);
    if found.iter().any(is_foremost) {
        found.retain(is_foremost);
    } else if found.iter().any(|node| node.role() != Role::Variable) {
        found.retain(|node| node.role() != Role::Variable);
    }
    found.sort_by_cached_key(|node| (node.is_in_tests(), Reverse(view.sites(node.key, Side::In).count()), &node.id));
    // A declaration and its definition are one symbol, for which the one that the other repeats stands.
    for index in (0..found.len()).rev() {
        let mut repeated = view.sites(found[index].key, Side::Out).filter(|site| site.kind == EdgeKind::Redeclares);
        if repeated.any(|site| site.other != found[index].key && found.iter().any(|it| it.key == site.other)) {
            found.remove(index);
        }
    }
    found
}

/// The one node that `text` is the id or the name of.
pub fn resolve<'a>(graph: impl Into<Lookup<'a>>, text: &str) -> Result<&'a Node> {
    let lookup @ Lookup { view, .. } = graph.into();
    if let Some(node) = view.graph.node(NodeKey::of(text)) {
        return Ok(node);
    }
    // An id that is not there must not quietly become its namesake.
    let is_id = text.contains("::") && text.contains(['.', '/']);
    if let ([only], false) = (&named(lookup, text)[..], is_id) {
        return Ok(only);
    }
    let found = ranked(lookup, text, SUGGESTIONS);
    let named: Vec<&Node> =
        found.iter().filter(|(quality, _)| *quality <= Match::Name).map(|(_, node)| *node).collect();
    let list = |nodes: &mut dyn Iterator<Item = &Node>| {
        nodes.take(SUGGESTIONS).map(|node| &*node.id).collect::<Vec<_>>().join(", ")
    };
    match named[..] {
        [only] if !is_id => Ok(only),
        [_, _, ..] => Err(Status::invalid_argument(format!(
            "`{text}` names {} nodes; give one id: {}",
            named.len(),
            list(&mut named.into_iter())
        ))),
        _ if found.is_empty() => {
            Err(Status::not_found(format!("there is no node `{text}`; find_node searches by name")))
        }
        _ => Err(Status::not_found(format!(
            "there is no node `{text}`; near matches: {}",
            list(&mut found.iter().map(|(_, node)| *node))
        ))),
    }
}

impl GraphService {
    pub async fn find_node(&self, caller: &Caller, request: FindRequest) -> Result<Found> {
        let cursor = Cursor::parse(&request.cursor)?;
        let opened = self.open(caller, request.graph, cursor).await?;
        let needed = cursor.offset.saturating_add(request.limit.map_or(MOST_IN_A_PAGE, |limit| limit as usize));
        let found = ranked(Lookup::from(&opened), &request.query, needed);
        let rest = found.iter().skip(cursor.offset).map(|(_, node)| node.summary());
        let mut budget = Budget::default();
        let result: Vec<_> = match request.limit {
            Some(limit) => rest.take(limit as usize).collect(),
            None => rest
                .enumerate()
                .take_while(|(index, node)| budget.admits(node) || *index == 0)
                .map(|(_, node)| node)
                .collect(),
        };
        let next_cursor = opened.cursor_at(cursor.offset.saturating_add(result.len()), found.len());
        Ok(Found { total: found.len() as u64, result, next_cursor, basis: Some(opened.basis.clone()) })
    }
}
