//! The graph in memory: nodes, edges in both directions, and gaps. A live graph and a loaded file are the same thing.

mod edge;
mod gap;
mod node;
mod view;

pub use edge::{Edge, EdgeKey, HalfEdge, Resolution, Runtime, RuntimeSource, Tie};
pub use gap::{DYNAMIC, Form, Gap, GapKind, OpenCall};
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
    /// By the hash of their names.
    open_calls: FxHashMap<NodeKey, Vec<OpenCall>>,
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

    pub fn add_node(&mut self, node: Node) {
        self.nodes.insert(node.key, node);
    }

    pub fn remove_node(&mut self, key: NodeKey) {
        self.nodes.remove(&key);
    }

    pub fn add_edge(&mut self, Link { from, to, kind, resolution, tie, line }: Link, owner: FileId) {
        self.outgoing.entry(from).or_default().push(HalfEdge { other: to, kind, resolution, tie, line, owner });
        self.incoming.entry(to).or_default().push(HalfEdge { other: from, kind, resolution, tie, line, owner });
    }

    pub fn add_gap(&mut self, node: NodeKey, gap: Gap, form: Option<Form>) {
        if let Some(form) = form {
            let semantics = self.node(node).and_then(Node::file).map(|file| file.semantics);
            let call = OpenCall { caller: node, line: gap.line, form, semantics };
            self.open_calls.entry(NodeKey::of(&gap.name)).or_default().push(call);
        }
        self.gaps.entry(node).or_default().push(gap);
    }

    pub fn add_links(&mut self, owner: FileId, links: &Links) {
        for id in &links.externals {
            self.nodes.entry(NodeKey::of(id)).or_insert_with(|| Node::shared(id));
        }
        links.edges.iter().for_each(|link| self.add_edge(*link, owner));
        links.gaps.iter().for_each(|(node, gap, form)| self.add_gap(*node, gap.clone(), *form));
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
        }
        let gaps = || files.iter().flat_map(|(_, links)| &links.gaps);
        let callers: FxHashSet<NodeKey> = gaps().map(|(node, ..)| *node).collect();
        callers.iter().for_each(|caller| _ = self.gaps.remove(caller));
        for name in gaps().map(|(_, gap, _)| NodeKey::of(&gap.name)).collect::<FxHashSet<_>>() {
            self.open_calls.entry(name).and_modify(|calls| calls.retain(|call| !callers.contains(&call.caller)));
        }
    }
}
