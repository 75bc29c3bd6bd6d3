//! A node with its neighbourhood.

use rustc_hash::FxHashSet;
use sightline_proto::graph::{Context, ContextRequest, Neighbor, NodeSummary};
use sightline_proto::{Caller, Status};
use sightline_syntax::facts::{EdgeKind, NodeKind, Role};

use super::find::resolve;
use super::{Budget, Cursor};
use crate::code::{Texts, cut};
use crate::impact::called_by;
use crate::json::{describe_node, summarise_edge};
use crate::mentions::{Part, Sought};
use crate::model::{Node, NodeKey, Resolution, Side, Tie, View};
use crate::open::Content;
use crate::{GraphService, Result};

const FOCAL_CODE_BYTES: usize = 9000;
const NEIGHBOR_CODE_BYTES: usize = 1600;
/// A class or file beside one of its members is shown only by its opening.
const CONTAINER_CODE_BYTES: usize = 240;
/// `list_gaps` has the rest.
const FOCAL_GAPS: usize = 40;
/// `impact` has the rest.
const FOCAL_MENTIONS: Part = Part::rows(5);
/// More neighbours than this never fit one page.
const PAGE_NODES: usize = 100;

struct Reached<'a> {
    node: &'a Node,
    depth: u32,
    side: Side,
    /// Only contains or imports the node before it, or the reverse. The walk goes no further from here.
    is_structural: bool,
}

struct Walk<'a> {
    view: View<'a>,
    seen: FxHashSet<NodeKey>,
    reached: Vec<Reached<'a>>,
}

impl<'a> Walk<'a> {
    /// Adds the new nodes one hop from `starts`, and returns those from which to go on.
    fn step(
        &mut self,
        starts: &[NodeKey],
        sides: &[Side],
        depth: u32,
        follows: impl Fn(EdgeKind) -> bool,
    ) -> Vec<NodeKey> {
        let mut found = Vec::new();
        for (start, side) in starts.iter().flat_map(|start| sides.iter().map(move |side| (*start, *side))) {
            for site in
                self.view.sites(start, side).filter(|site| follows(site.kind) && !self.seen.contains(&site.other))
            {
                let Some(node) = self.view.graph.node(site.other) else { continue };
                let is_structural = is_structural(site.kind);
                let is_minor = node.kind == NodeKind::ExternalLibrary || site.resolution == Resolution::Argument;
                let is_minor = is_minor || node.role() == Role::Variable || site.tie == Tie::Echo;
                let rank = (is_structural, is_minor, !site.kind.is_call(), node.is_in_tests(), side, &node.id);
                found.push((rank, Reached { node, depth, side, is_structural }));
            }
        }
        found.sort_unstable_by_key(|(rank, _)| *rank);
        let first = self.reached.len();
        self.reached
            .extend(found.into_iter().map(|(_, reached)| reached).filter(|reached| self.seen.insert(reached.node.key)));
        let onward = self.reached[first..]
            .iter()
            .filter(|reached| !reached.is_structural && reached.node.kind != NodeKind::ExternalLibrary);
        onward.map(|reached| reached.node.key).collect()
    }
}

fn is_structural(kind: EdgeKind) -> bool {
    matches!(kind, EdgeKind::Contains | EdgeKind::Imports | EdgeKind::ImportsSideEffect)
}

fn neighbourhood<'a>(view: View<'a>, focal: NodeKey, sides: &[Side], depth: i64) -> Vec<Reached<'a>> {
    let mut walk = Walk { view, seen: FxHashSet::from_iter([focal]), reached: Vec::new() };
    let mut frontier = if depth > 0 { walk.step(&[focal], sides, 1, |_| true) } else { Vec::new() };
    if let [side] = sides {
        walk.step(&[focal], &[if *side == Side::In { Side::Out } else { Side::In }], 1, |_| true);
    }
    let mut level = 1;
    while i64::from(level) < depth && !frontier.is_empty() {
        level += 1;
        frontier = walk.step(&frontier, sides, level, |kind| !is_structural(kind));
    }
    // Where a call is unresolved, what else the caller calls is the best hint of what it does.
    let so_far =
        walk.reached.iter().filter(|reached| !reached.is_structural).map(|reached| reached.node.key).chain([focal]);
    let with_gaps: Vec<NodeKey> = so_far.filter(|node| view.gaps(*node).next().is_some()).collect();
    walk.step(&with_gaps, &[Side::Out], level + 1, EdgeKind::is_call);
    walk.reached
}

fn neighbor(reached: &Reached<'_>, texts: Option<&Texts>) -> Neighbor {
    let NodeSummary { id, name, r#type, file, line_start, line_end } = reached.node.summary();
    let limit = if matches!(reached.node.role(), Role::Class | Role::File) {
        CONTAINER_CODE_BYTES
    } else {
        NEIGHBOR_CODE_BYTES
    };
    let side = if reached.side == Side::In { "in" } else { "out" }.to_owned();
    Neighbor {
        id,
        name,
        r#type,
        file,
        line_start,
        line_end,
        depth: reached.depth,
        side,
        code: texts.map(|texts| cut(texts.code(reached.node), limit)),
    }
}

impl GraphService {
    pub async fn get_context(&self, caller: &Caller, request: ContextRequest) -> Result<Context> {
        let sides: &[Side] = match request.direction.as_str() {
            "in" | "" => &[Side::In],
            "out" => &[Side::Out],
            "both" => &[Side::In, Side::Out],
            other => {
                return Err(Status::invalid_argument(format!("`direction` must be in, out or both, not `{other}`")));
            }
        };
        let cursor = Cursor::parse(&request.cursor)?;
        let opened = self.open(caller, request.graph, cursor).await?;
        let view = opened.view();
        let focal = resolve(&opened, &request.node_id)?;
        let all = neighbourhood(view, focal.key, sides, request.depth);
        let (earlier, rest) = all.split_at(cursor.offset.min(all.len()));
        let page = &rest[..rest.len().min(PAGE_NODES)];
        let with_code = page.iter().filter(|_| request.include_code).map(|reached| reached.node);
        let texts = self.texts(&caller.workspace, with_code.chain([focal])).await?;

        let code = cut(texts.code(focal), if earlier.is_empty() { FOCAL_CODE_BYTES } else { CONTAINER_CODE_BYTES });
        let mut context = Context {
            total_neighbors: all.len() as u64,
            unresolved_sites: view.calls_that_may_reach(focal).count() as u64,
            basis: Some(opened.basis.clone()),
            focal: Some(describe_node(focal, code, view.gaps(focal.key).take(FOCAL_GAPS))),
            edges: view
                .edges(focal.key, Side::Out, |other| other == focal.key && earlier.is_empty())
                .iter()
                .map(|edge| summarise_edge(view, edge))
                .collect(),
            ..Context::default()
        };
        if let (Content::Live { live, .. }, []) = (&opened.content, earlier) {
            let uses = view
                .sites(focal.key, Side::In)
                .filter_map(|site| Some((view.graph.node(site.other)?.path(), site.line)));
            let (sought, shown) = (Sought::of(focal), uses.collect());
            let found = self.mentions(&caller.workspace, live, &sought, &shown, FOCAL_MENTIONS).await?;
            context.mention_count = found.total as u64;
            (context.mentions, context.unread) = (found.listed, found.unread);
            context.called_by = called_by(&live.index, view, focal);
        }
        let mut budget = Budget::default();
        budget.admits(&context);
        let mut shown: FxHashSet<NodeKey> = earlier.iter().map(|reached| reached.node.key).chain([focal.key]).collect();
        for reached in page {
            let key = reached.node.key;
            let incoming = view.edges(key, Side::In, |other| shown.contains(&other));
            shown.insert(key);
            let outgoing = view.edges(key, Side::Out, |other| shown.contains(&other));
            let mut edges: Vec<_> = outgoing.iter().chain(&incoming).map(|edge| summarise_edge(view, edge)).collect();
            let neighbor = neighbor(reached, request.include_code.then_some(&texts));
            let fitting =
                if budget.admits(&neighbor) { edges.iter().take_while(|edge| budget.admits(edge)).count() } else { 0 };
            if fitting < edges.len().max(1) && !context.neighbors.is_empty() && !budget.admits(&()) {
                break;
            }
            if let (Some(basis), 1..) = (&mut context.basis, edges.len() - fitting) {
                basis.warnings.push(format!("{} edges of {} did not fit", edges.len() - fitting, neighbor.id));
            }
            context.edges.extend(edges.drain(..fitting));
            context.neighbors.push(neighbor);
        }
        context.next_cursor = opened.cursor_at(earlier.len() + context.neighbors.len(), all.len());
        Ok(context)
    }
}
