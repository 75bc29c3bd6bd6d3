//! Nodes and relationships, as the reports need them.

use std::collections::{HashMap, VecDeque};

use serde_json::{Map, Number, Value};

/// The keys of [`Node::metrics`] after `statistics.`. Complexity comes first.
const METRICS: [&str; 5] = [
    "cyclomaticComplexity",
    "instructionCount",
    "methodCount",
    "outgoingExternalReferenceTotal",
    "incomingExternalReferenceTotal",
];

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub id: String,
    /// `properties.id`, under which a method hit appears in an impact graph.
    pub inner_id: Option<String>,
    pub name: String,
    /// `|`-separated, from the outermost container inwards.
    pub identity: String,
    pub label: String,
    pub schema: Option<String>,
    pub metrics: [Option<Number>; 5],
    pub owners: Vec<String>,
    pub reviewers: Vec<String>,
    pub annotations: Vec<String>,
    pub http_verb: Option<String>,
    pub path: Option<String>,
    /// Set when the node only stands for something that a scan looked for and did not find.
    pub unresolved: Option<Unresolved>,
}

#[derive(Clone, Debug, Default)]
pub struct Unresolved {
    pub labels: Vec<String>,
    pub endpoint: String,
}

/// Ids come as strings or as integers.
pub fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn texts_of(value: &Value) -> Vec<String> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(text_of).collect()
}

impl Node {
    /// `None` for an entry without an id.
    pub fn read(node: &Value) -> Option<Node> {
        let properties = &node["properties"];
        let field = |key| text_of(&node[key]).or_else(|| text_of(&properties[key]));
        let is_unresolved = matches!(node["primaryLabel"].as_str(), Some("SearchNode" | "UnresolvedReference"))
            || properties["primaryLabel"] == "UnresolvedReference";
        let mut metrics = [const { None }; 5];
        for (key, value) in properties.as_object().into_iter().flatten() {
            let name = key.strip_prefix("statistics.");
            if let Some(at) = name.and_then(|name| METRICS.iter().position(|metric| *metric == name)) {
                metrics[at] = value.as_number().cloned().or_else(|| value.as_str()?.parse().ok());
            }
        }
        Some(Node {
            id: field("id")?,
            inner_id: text_of(&properties["id"]),
            name: field("name").unwrap_or_default(),
            identity: field("identity").unwrap_or_default(),
            label: field("primaryLabel").unwrap_or_default(),
            schema: field("schema"),
            metrics,
            owners: texts_of(&properties["lineai.owners"]),
            reviewers: texts_of(&properties["lineai.reviewers"]),
            annotations: texts_of(&properties["annotations"]),
            http_verb: text_of(&properties["httpVerb"]),
            path: text_of(&properties["path"]),
            unresolved: is_unresolved.then(|| Unresolved::read(properties)),
        })
    }

    pub fn complexity(&self) -> Option<f64> {
        self.metrics[0].as_ref()?.as_f64()
    }

    pub fn is_method(&self) -> bool {
        self.label.ends_with("MethodEntity")
    }

    pub fn is_class(&self) -> bool {
        self.label.ends_with("ClassEntity")
    }
}

impl Unresolved {
    fn read(properties: &Value) -> Unresolved {
        let mut labels = texts_of(&properties["labels"]);
        labels.retain(|label| label != "UnresolvedReference" && !label.starts_with("v-"));
        let mut parts: Map<String, Value> = properties["endpoint"].as_object().cloned().unwrap_or_default();
        for (key, value) in properties.as_object().into_iter().flatten() {
            parts.extend(key.strip_prefix("endpoint.").map(|key| (key.to_owned(), value.clone())));
        }
        let route: Vec<String> = ["httpMethod", "path"].iter().filter_map(|key| text_of(parts.get(*key)?)).collect();
        let pair = |(key, value): (&String, &Value)| format!("{key}={}", text_of(value).unwrap_or(value.to_string()));
        let endpoint = match route.is_empty() {
            true => parts.iter().map(pair).collect::<Vec<_>>().join(", "),
            false => route.join(" "),
        };
        Unresolved { labels, endpoint }
    }
}

/// A relationship between two nodes of an [`Impact`], by their positions.
#[derive(Clone, Debug)]
pub struct Edge {
    pub kind: String,
    pub from: usize,
    pub to: usize,
}

impl Edge {
    pub fn is_containment(&self) -> bool {
        self.kind.starts_with("CONTAINS")
    }

    /// Whether `from` uses `to`, rather than holding or grouping it.
    pub fn is_dependency(&self) -> bool {
        !self.is_containment() && self.kind != "GROUPS"
    }
}

#[derive(Debug, Default)]
pub struct Impact {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// Nodes without an id and relationships with a missing end. Any of them may hide a dependent.
    pub unreadable: usize,
    /// The reply as it came, kept only for debug files.
    pub body: Option<Value>,
    positions: HashMap<String, usize>,
    incoming: Vec<Vec<usize>>,
}

impl Impact {
    /// Reads an object with the arrays `nodes` and `relationships`, or names the one that it lacks.
    pub fn read(data: &Value) -> Result<Impact, &'static str> {
        let mut impact = Impact::default();
        for node in data["nodes"].as_array().ok_or("nodes")? {
            match Node::read(node) {
                Some(node) => impact.add_node(node),
                None => impact.unreadable += 1,
            }
        }
        for edge in data["relationships"].as_array().ok_or("relationships")? {
            let [kind, from, to] = ["type", "startId", "endId"].map(|key| text_of(&edge[key]).unwrap_or_default());
            impact.add_edge(kind, &from, &to);
        }
        Ok(impact)
    }

    pub fn add_node(&mut self, node: Node) {
        if !self.positions.contains_key(&node.id) {
            self.positions.insert(node.id.clone(), self.nodes.len());
            self.nodes.push(node);
            self.incoming.push(Vec::new());
        }
    }

    pub fn add_edge(&mut self, kind: String, from_id: &str, to_id: &str) {
        let (Some(from), Some(to)) = (self.position(from_id), self.position(to_id)) else {
            self.unreadable += 1;
            return;
        };
        self.incoming[to].push(self.edges.len());
        self.edges.push(Edge { kind, from, to });
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub fn edges_to(&self, node: usize) -> impl Iterator<Item = &Edge> {
        self.incoming[node].iter().map(|edge| &self.edges[*edge])
    }

    pub fn containers_of(&self, node: usize) -> impl Iterator<Item = usize> {
        self.edges_to(node).filter(|edge| edge.is_containment()).map(|edge| edge.from)
    }

    /// Each node that uses `node`, once, with the kinds of its relationships.
    pub fn dependents_of(&self, node: usize) -> Vec<(usize, Vec<&str>)> {
        let mut uses: Vec<&Edge> =
            self.edges_to(node).filter(|edge| edge.is_dependency() && edge.from != node).collect();
        uses.sort_by_key(|edge| (edge.from, &edge.kind));
        uses.dedup_by_key(|edge| (edge.from, edge.kind.clone()));
        let of_one_node = uses.chunk_by(|one, next| one.from == next.from);
        of_one_node.map(|edges| (edges[0].from, edges.iter().map(|edge| edge.kind.as_str()).collect())).collect()
    }

    /// For each node, the hops from it to `target` along the edges that `follow` accepts.
    pub fn distances_to(&self, target: Option<usize>, follow: impl Fn(&Edge) -> bool) -> Vec<Option<u32>> {
        let mut distances = vec![None; self.nodes.len()];
        let mut queue = VecDeque::from_iter(target.map(|target| (target, 0)));
        while let Some((node, distance)) = queue.pop_front() {
            if distances[node].is_none() {
                distances[node] = Some(distance);
                queue.extend(self.edges_to(node).filter(|edge| follow(edge)).map(|edge| (edge.from, distance + 1)));
            }
        }
        distances
    }

    pub fn unresolved(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|node| self.nodes[*node].unresolved.is_some())
    }
}
