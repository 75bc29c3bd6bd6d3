//! The graph in memory: nodes, edges in both directions, and gaps. A live graph and a loaded file are the same thing.

mod edge;
mod gap;
mod node;
mod view;

pub use edge::{Edge, EdgeKey, HalfEdge, Resolution, Runtime, RuntimeSource};
pub use gap::{DYNAMIC, Gap, GapKind};
pub use node::{Node, NodeKey, Origin};
use rustc_hash::{FxHashMap, FxHashSet};
use sightline_syntax::FileId;
pub use view::{Evidence, Side, View};

use crate::link::{Link, Links};

#[derive(Default)]
pub struct Graph {
    nodes: FxHashMap<NodeKey, Node>,
    outgoing: FxHashMap<NodeKey, Vec<HalfEdge>>,
    incoming: FxHashMap<NodeKey, Vec<HalfEdge>>,
    gaps: FxHashMap<NodeKey, Vec<Gap>>,
    /// How many gaps bear each name.
    gap_names: FxHashMap<Box<str>, u32>,
}

impl Graph {
    pub fn node(&self, key: NodeKey) -> Option<&Node> {
        self.nodes.get(&key)
    }

    /// In no particular order.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Node> {
        self.nodes.values()
    }

    pub fn all_gaps(&self) -> impl Iterator<Item = (NodeKey, &Gap)> {
        self.gaps.iter().flat_map(|(node, gaps)| gaps.iter().map(|gap| (*node, gap)))
    }

    /// The unresolved calls that might be calls of something named `name`.
    pub fn gaps_named(&self, name: &str) -> u64 {
        self.gap_names.get(name).copied().map_or(0, u64::from)
    }

    pub fn add_node(&mut self, node: Node) {
        self.nodes.insert(node.key, node);
    }

    pub fn remove_node(&mut self, key: NodeKey) {
        self.nodes.remove(&key);
    }

    pub fn add_edge(&mut self, Link { from, to, kind, resolution, line }: Link, owner: FileId) {
        self.outgoing.entry(from).or_default().push(HalfEdge { other: to, kind, resolution, line, owner });
        self.incoming.entry(to).or_default().push(HalfEdge { other: from, kind, resolution, line, owner });
    }

    pub fn add_gap(&mut self, node: NodeKey, gap: Gap) {
        match self.gap_names.get_mut(&gap.name) {
            Some(count) => *count += 1,
            None => _ = self.gap_names.insert(gap.name.clone(), 1),
        }
        self.gaps.entry(node).or_default().push(gap);
    }

    pub fn add_links(&mut self, owner: FileId, links: &Links) {
        for id in &links.externals {
            self.nodes.entry(NodeKey::of(id)).or_insert_with(|| Node::shared(id));
        }
        links.edges.iter().for_each(|link| self.add_edge(*link, owner));
        links.gaps.iter().for_each(|(node, gap)| self.add_gap(*node, gap.clone()));
    }

    /// Takes out what these files added, and the library nodes that nothing leads to any more.
    pub fn remove_links(&mut self, files: &[(FileId, &Links)]) {
        let owners: FxHashSet<FileId> = files.iter().map(|(owner, _)| *owner).collect();
        let edges = || files.iter().flat_map(|(_, links)| &links.edges);
        let starts: FxHashSet<NodeKey> = edges().map(|link| link.from).collect();
        let ends: FxHashSet<NodeKey> = edges().map(|link| link.to).collect();
        for (lists, nodes) in [(&mut self.outgoing, starts), (&mut self.incoming, ends)] {
            for node in nodes {
                let list = lists.entry(node).or_default();
                list.retain(|edge| !owners.contains(&edge.owner));
                if list.is_empty() {
                    lists.remove(&node);
                }
            }
        }
        for (_, links) in files {
            let unused =
                links.externals.iter().map(|id| NodeKey::of(id)).filter(|key| !self.incoming.contains_key(key));
            unused.for_each(|key| _ = self.nodes.remove(&key));
            for gap in links.gaps.iter().flat_map(|(node, _)| self.gaps.remove(node).unwrap_or_default()) {
                self.gap_names.entry(gap.name).and_modify(|count| *count -= 1);
            }
        }
    }
}
