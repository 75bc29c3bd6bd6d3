//! A graph together with a trace's evidence. Queries read through this, so they need not know which is which.

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_syntax::FileId;

use super::*;

/// What a trace adds to a graph.
#[derive(Default)]
pub struct Evidence {
    pub seen: FxHashMap<EdgeKey, Runtime>,
    /// The edges that static analysis lacks. It has no nodes of its own.
    pub added: Graph,
    pub filled: FxHashSet<(NodeKey, Gap)>,
    /// By function: the tests that ran it, and the shared fixtures and classes whose set-up did. It outlasts edits.
    pub run_by: FxHashMap<NodeKey, Vec<NodeKey>>,
    /// The functions that ran at all, within a test or not.
    pub called: FxHashSet<NodeKey>,
    /// The traced files that have not changed since.
    pub intact: FxHashSet<String>,
}

impl Evidence {
    /// Records a call that a trace saw at `line`.
    pub fn record(&mut self, key: EdgeKey, runtime: Runtime, line: u32) {
        if runtime.source != RuntimeSource::Static {
            let EdgeKey { from, to, kind } = key;
            self.added.add_edge(
                Link { from, to, kind, resolution: Resolution::Unstated, tie: Tie::Indirect, line },
                FileId(0),
            );
        }
        self.seen.entry(key).and_modify(|seen| seen.call_count += runtime.call_count).or_insert(runtime);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    In,
    Out,
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub graph: &'a Graph,
    pub evidence: &'a Evidence,
}

impl<'a> View<'a> {
    /// Every site of every edge on one side of `node`, in no particular order.
    pub fn sites(self, node: NodeKey, side: Side) -> impl Iterator<Item = &'a HalfEdge> {
        let list = move |graph: &'a Graph| {
            if side == Side::In { graph.incoming.get(&node) } else { graph.outgoing.get(&node) }
        };
        list(self.graph).into_iter().chain(list(&self.evidence.added)).flatten()
    }

    /// The edges between `node` and those other ends that `wanted` accepts, ordered by the other end's id.
    pub fn edges(self, node: NodeKey, side: Side, wanted: impl Fn(NodeKey) -> bool) -> Vec<Edge> {
        let other_id = |site: &HalfEdge| self.graph.node(site.other).map(|other| &other.id);
        let mut sites: Vec<(_, &HalfEdge)> = self
            .sites(node, side)
            .filter(|site| wanted(site.other))
            .filter_map(|site| Some((other_id(site)?, site)))
            .collect();
        sites.sort_unstable_by_key(|(id, site)| (*id, site.kind, site.line));
        let merge = |run: &[(_, &HalfEdge)]| {
            let HalfEdge { other, kind, .. } = *run[0].1;
            let key = if side == Side::In {
                EdgeKey { from: other, to: node, kind }
            } else {
                EdgeKey { from: node, to: other, kind }
            };
            let mut lines: Vec<u32> = run.iter().map(|(_, site)| site.line).filter(|line| *line > 0).collect();
            lines.dedup();
            let resolution = run.iter().map(|(_, site)| site.resolution).min().unwrap_or(Resolution::Unstated);
            Edge { key, resolution, lines, runtime: self.evidence.seen.get(&key).copied() }
        };
        sites.chunk_by(|(_, a), (_, b)| (a.other, a.kind) == (b.other, b.kind)).map(merge).collect()
    }

    pub fn edge_count(self) -> u64 {
        let distinct = |node: &Node| {
            self.sites(node.key, Side::Out).map(|site| (site.other, site.kind)).collect::<FxHashSet<_>>().len()
        };
        self.graph.nodes().map(distinct).sum::<usize>() as u64
    }

    /// In source order.
    pub fn gaps(self, node: NodeKey) -> impl Iterator<Item = &'a Gap> {
        let filled = &self.evidence.filled;
        self.graph
            .gaps
            .get(&node)
            .into_iter()
            .flatten()
            .filter(move |gap| filled.is_empty() || !filled.contains(&(node, (*gap).clone())))
    }

    /// The unresolved calls that bear the name of `node` and could really reach it.
    pub fn calls_that_may_reach(self, node: &'a Node) -> impl Iterator<Item = &'a OpenCall> {
        let calls = self.graph.open_calls.get(&NodeKey::of(&node.name)).into_iter().flatten();
        let world = node.file().map(|file| file.semantics.world);
        let takes = Form::ALL.map(|form| node.may_be_meant(node.file(), form));
        // A test's helper is not handed to other files.
        let stays_home = node.is_local() || node.is_in_tests();
        calls.filter(move |call| {
            world.zip(call.semantics).is_none_or(|(world, other)| takes[call.form as usize] && world == other.world)
                && (!stays_home || self.graph.node(call.caller).is_some_and(|caller| caller.path() == node.path()))
                && (self.evidence.filled.is_empty()
                    || self.gaps(call.caller).any(|gap| gap.line == call.line && gap.name == node.name))
        })
    }

    pub fn id(self, node: NodeKey) -> &'a str {
        self.graph.node(node).map_or("", |node| &node.id)
    }
}
