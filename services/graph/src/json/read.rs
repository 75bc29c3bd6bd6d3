//! Reads graph.json, ours or ContextAI's.

use serde::Deserialize;
use sightline_proto::graph as wire;
use sightline_syntax::FileId;
use sightline_syntax::facts::{EdgeKind, NodeKind};

use super::nodes::take_gaps;
use crate::link::Link;
use crate::model::{EdgeKey, Evidence, Graph, Node, NodeKey, Origin, Resolution, Runtime, RuntimeSource, Tie, View};

#[derive(Deserialize)]
#[serde(expecting = "an object with `nodes` and `edges`")]
struct Document {
    nodes: Vec<wire::Node>,
    edges: Vec<wire::Edge>,
}

#[derive(Default)]
pub struct Loaded {
    graph: Graph,
    /// The runtime data of a merged graph.
    evidence: Evidence,
    pub warnings: Vec<String>,
}

impl Loaded {
    pub fn parse(bytes: &[u8]) -> Result<Loaded, String> {
        let document: Document =
            serde_json::from_str(&sightline_syntax::text::decode(bytes)).map_err(|error| error.to_string())?;
        let mut loaded = Loaded::default();
        document.nodes.into_iter().try_for_each(|node| loaded.add_node(node))?;
        let is_known = |id: &str| loaded.graph.node(NodeKey::of(id)).is_some();
        let (edges, dangling): (Vec<_>, Vec<_>) =
            document.edges.into_iter().partition(|edge| is_known(&edge.from) && is_known(&edge.to));
        if let Some(first) = dangling.first() {
            loaded.warnings.push(format!(
                "{} edges name a node that the file lacks and are left out, such as `{}`",
                dangling.len(),
                first.id
            ));
        }
        edges.into_iter().try_for_each(|edge| loaded.add_edge(edge))?;
        Ok(loaded)
    }

    pub fn view(&self) -> View<'_> {
        View { graph: &self.graph, evidence: &self.evidence }
    }

    fn add_node(&mut self, mut node: wire::Node) -> Result<(), String> {
        let kind = NodeKind::parse(&node.r#type)
            .ok_or_else(|| format!("node `{}` has the unknown type `{}`", node.id, node.r#type))?;
        if node.id.is_empty() {
            return Err(format!("the node named `{}` has no id", node.name));
        }
        let key = NodeKey::of(&node.id);
        for gap in node.metadata.iter_mut().flat_map(take_gaps) {
            let form = gap.kind.form();
            self.graph.add_gap(key, gap, Some(form));
        }
        self.graph.add_node(Node {
            key,
            id: node.id.as_str().into(),
            name: node.name.as_str().into(),
            kind,
            origin: Origin::Loaded(node.into()),
        });
        Ok(())
    }

    fn add_edge(&mut self, edge: wire::Edge) -> Result<(), String> {
        let kind = EdgeKind::parse(&edge.r#type)
            .ok_or_else(|| format!("edge `{}` has the unknown type `{}`", edge.id, edge.r#type))?;
        let (from, to, resolution) =
            (NodeKey::of(&edge.from), NodeKey::of(&edge.to), Resolution::parse(edge.resolution.as_deref()));
        for line in if edge.lines.is_empty() { vec![0] } else { edge.lines } {
            self.graph.add_edge(Link { from, to, kind, resolution, tie: Tie::Named, line }, FileId(0));
        }
        let metadata = edge.metadata.unwrap_or_default();
        let source = RuntimeSource::parse(&metadata.source);
        if metadata.runtime_confirmed || source != RuntimeSource::Static {
            self.evidence.seen.insert(EdgeKey { from, to, kind }, Runtime { source, call_count: metadata.call_count });
        }
        Ok(())
    }
}
