//! The chains of calls among some nodes.

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_proto::Caller;
use sightline_proto::graph::{Chain, ConnectRequest, Connections, Symbol};

use super::live_index;
use super::report::symbol;
use crate::model::{NodeKey, Resolution, Side, View};
use crate::open::Opened;
use crate::query::{Cursor, named};
use crate::{GraphService, Result};

const MAX_HOPS: usize = 3;
const MAX_NODES: usize = 64;
/// A name with more bearers than this says nothing of which is meant.
const MAX_NAMESAKES: usize = 3;

/// The shortest chains from `start` to each of `ends` that pass through none of the others.
fn chains_from(view: View<'_>, start: NodeKey, ends: &FxHashSet<NodeKey>) -> Vec<Chain> {
    let (mut came_from, mut frontier, mut found) = (FxHashMap::default(), vec![start], Vec::new());
    for _ in 0..MAX_HOPS {
        let mut next = Vec::new();
        for node in frontier {
            let calls =
                view.sites(node, Side::Out).filter(|it| it.kind.is_call() && it.resolution != Resolution::Argument);
            let mut callees: Vec<NodeKey> = calls.map(|site| site.other).filter(|other| *other != start).collect();
            callees.retain(|callee| !came_from.contains_key(callee));
            callees.sort_by_cached_key(|callee| view.id(*callee));
            for callee in callees {
                if came_from.insert(callee, node).is_none() {
                    if ends.contains(&callee) { found.push(callee) } else { next.push(callee) }
                }
            }
        }
        frontier = next;
    }
    let chain = |end: NodeKey| {
        let mut ids: Vec<String> = std::iter::successors(Some(end), |node| came_from.get(node).copied())
            .map(|node| view.id(node).to_owned())
            .collect();
        ids.reverse();
        Chain { ids }
    };
    found.into_iter().map(chain).collect()
}

/// The nodes that `asked` names, with the chains among them.
pub fn connections<'a>(opened: &Opened, asked: impl Iterator<Item = &'a String>) -> Result<Connections> {
    let (view, overview) = (opened.view(), live_index(opened)?.overview());
    let (mut nodes, mut keys) = (Vec::new(), FxHashSet::default());
    for asked in asked.take(MAX_NODES) {
        let bearers = Some(named(opened, asked)).filter(|bearers| bearers.len() <= MAX_NAMESAKES).unwrap_or_default();
        let new = bearers.into_iter().filter(|node| keys.insert(node.key));
        nodes.extend(new.map(|node| Symbol { from: asked.clone(), mentions: overview.mentions(node), ..symbol(node) }));
    }
    let chains = nodes.iter().flat_map(|node| chains_from(view, NodeKey::of(&node.id), &keys)).collect();
    Ok(Connections { nodes, chains, basis: Some(opened.basis.clone()) })
}

impl GraphService {
    pub async fn connect(&self, caller: &Caller, request: ConnectRequest) -> Result<Connections> {
        connections(&self.open(caller, request.graph, Cursor::default()).await?, request.nodes.iter())
    }
}
