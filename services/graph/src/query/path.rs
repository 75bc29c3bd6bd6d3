//! How one node leads to another.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use sightline_proto::Caller;
use sightline_proto::graph::{self as wire, Path, PathRequest, Step};
use sightline_syntax::facts::EdgeKind;

use super::Cursor;
use super::find::resolve;
use crate::json::describe_edge;
use crate::model::{Edge, NodeKey, Side, View};
use crate::{GraphService, Result};

/// Which edges a search may take. Each is tried in turn, so a chain of calls beats a shorter one of imports.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Execution,
    Anything,
}

/// The edges that lead on from `node`, each with the node that it leads to.
fn onward(view: View<'_>, node: NodeKey, reach: Reach) -> Vec<(NodeKey, Edge)> {
    let runs = |edge: &Edge| match edge.key.kind {
        EdgeKind::Contains => view.graph.node(edge.key.to).is_some_and(|member| member.is_constructor()),
        kind => kind.is_call() || matches!(kind, EdgeKind::DelegatesTo | EdgeKind::Reads | EdgeKind::Writes),
    };
    let forward =
        view.edges(node, Side::Out, |_| true).into_iter().filter(|edge| reach == Reach::Anything || runs(edge));
    // A call of a method may run an override, and a request runs its handler: both edges point the other way.
    let dispatches = |kind| matches!(kind, EdgeKind::Overrides | EdgeKind::Handles);
    let targets: Vec<NodeKey> =
        view.sites(node, Side::In).filter(|site| dispatches(site.kind)).map(|site| site.other).collect();
    let backward = view
        .edges(node, Side::In, |other| targets.contains(&other))
        .into_iter()
        .filter(|edge| dispatches(edge.key.kind));
    forward.map(|edge| (edge.key.to, edge)).chain(backward.map(|edge| (edge.key.from, edge))).collect()
}

/// A shortest path, or else every node that was reached.
fn search(view: View<'_>, from: NodeKey, to: NodeKey, reach: Reach) -> std::result::Result<Vec<Edge>, Vec<NodeKey>> {
    let mut came_by: FxHashMap<NodeKey, (NodeKey, Edge)> = FxHashMap::default();
    let mut queue = VecDeque::from([from]);
    while let Some(node) = queue.pop_front().filter(|_| !came_by.contains_key(&to)) {
        for (next, edge) in onward(view, node, reach).into_iter().filter(|(next, _)| *next != from || from == to) {
            came_by.entry(next).or_insert_with(|| {
                queue.push_back(next);
                (node, edge)
            });
        }
    }
    if !came_by.contains_key(&to) {
        return Err(came_by.into_keys().chain([from]).collect());
    }
    let (mut path, mut node) = (Vec::new(), to);
    while let Some((previous, edge)) = came_by.remove(&node) {
        path.push(edge);
        node = previous;
    }
    path.reverse();
    Ok(path)
}

fn step(view: View<'_>, hop: u32, edge: &Edge) -> Step {
    let wire::Edge {
        id,
        r#type,
        from,
        to,
        direction,
        contract,
        criticality,
        on_failure,
        metadata,
        lines,
        resolution,
        ..
    } = describe_edge(view, edge);
    let wire::EdgeMetadata { source, runtime_confirmed, .. } = metadata.unwrap_or_default();
    Step {
        hop,
        id,
        r#type,
        from,
        to,
        direction,
        criticality,
        on_failure,
        contract,
        source,
        runtime_confirmed,
        lines,
        resolution,
    }
}

impl GraphService {
    pub async fn get_edge_path(&self, caller: &Caller, request: PathRequest) -> Result<Path> {
        let opened = self.open(caller, request.graph, Cursor::default()).await?;
        let view = opened.view();
        let (from, to) = (resolve(&opened, &request.from_id)?.key, resolve(&opened, &request.to_id)?.key);
        let mut path = Path::default();
        path.result.extend(view.edges(from, Side::Out, |other| other == to).iter().map(|edge| step(view, 1, edge)));
        if path.result.is_empty() {
            match search(view, from, to, Reach::Execution)
                .or_else(|executed| search(view, from, to, Reach::Anything).map_err(|_| executed))
            {
                Ok(edges) => path.result.extend((1..).zip(&edges).map(|(hop, edge)| step(view, hop, edge))),
                Err(reached) => {
                    path.unresolved_sites = reached.into_iter().map(|node| view.gaps(node).count() as u64).sum()
                }
            }
        }
        Ok(Path { basis: Some(opened.basis.clone()), ..path })
    }
}
