//! Finds the nodes that a log's paths, qualified names and lines mean.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_proto::Status;
use sightline_proto::overlay::{Call, Coverage, Function, MergeRequest, MergeSummary, Unmapped};
use sightline_syntax::facts::{NodeKind, Role};

use super::merge::Observed;
use crate::Result;
use crate::model::{Graph, Node, NodeKey, Origin};

/// How far above its `def` a function's first decorator may be.
const DECORATOR_LINES: u32 = 60;
/// Words in an id that name a kind of node, and are no part of a qualified name.
const KIND_WORDS: [&str; 4] = ["class", "middleware", "consumer", "cron"];

/// A file's nodes by dotted name. The file's own node has the empty one.
type FileNodes<'a> = FxHashMap<String, Vec<&'a Node>>;

pub struct Locator<'a> {
    /// By the path in the log.
    files: FxHashMap<&'a str, FileNodes<'a>>,
    changed: BTreeSet<&'a str>,
    /// The root that was given, and the one that fits, if they differ.
    moved: Option<(String, String)>,
    /// The log carries hashes, so the files that map are known to be of its version.
    is_verified: bool,
}

impl<'a> Locator<'a> {
    pub fn new(graph: &'a Graph, request: &'a MergeRequest) -> Locator<'a> {
        let mut by_path: FxHashMap<&str, Vec<&Node>> = FxHashMap::default();
        graph.nodes().for_each(|node| by_path.entry(node.path()).or_default().push(node));
        let ends = request.calls.iter().flat_map(|call| [&call.from_file, &call.to_file]);
        let functions = request.locate.iter().chain(request.coverage.iter().flat_map(|coverage| &coverage.functions));
        let logged: FxHashSet<&String> = ends.chain(functions.map(|function| &function.file)).collect();
        let logged: Vec<(&str, String)> = logged.into_iter().map(|path| (&**path, path.replace('\\', "/"))).collect();
        let given = format!("{}/", request.log_root.replace('\\', "/").trim_end_matches('/'));
        let root = best_root(&given, logged.iter().map(|(_, path)| &**path), |path| by_path.contains_key(path));

        let (mut files, mut changed) = (FxHashMap::default(), BTreeSet::new());
        for (as_logged, path) in &logged {
            let Some(nodes) = path.strip_prefix(&root).and_then(|path| by_path.get(path)) else { continue };
            match (&nodes[0].origin, request.hashes.get(*as_logged)) {
                (Origin::Source(file, _), Some(hash)) if file.hash != *hash => _ = changed.insert(*as_logged),
                _ => _ = files.insert(*as_logged, by_name(nodes)),
            }
        }
        let moved = (root != given && !request.log_root.is_empty()).then_some((given, root));
        Locator { files, changed, moved, is_verified: !request.hashes.is_empty() }
    }

    pub fn callee(&self, Function { file, qualname, line }: &Function) -> Option<&'a Node> {
        let namesakes = self.files.get(&**file)?.get(&dotted(qualname))?;
        // Of a property's two functions, or of several lambdas, the first to start at or after the line.
        let distance = |node: &&Node| (node.lines().0 < *line, node.lines().0.abs_diff(*line));
        namesakes.iter().copied().min_by_key(distance)
    }

    /// The innermost function whose body holds the line. Its first line runs when it is defined.
    fn around(&self, Function { file, line, .. }: &Function) -> Option<&'a Node> {
        let functions = self.files.get(&**file)?.values().flatten().filter(|node| node.role() == Role::Function);
        let runs = |node: &&Node| holds(node, *line) && (node.lines().0 < *line || node.lines().1 == *line);
        functions.copied().filter(runs).max_by_key(|node| node.position())
    }

    /// The pairs of a function and a test that ran it, sorted.
    pub fn runs(&self, graph: &'a Graph, coverage: &Coverage) -> Vec<(NodeKey, NodeKey)> {
        let mut by_dotted_path = FxHashMap::default();
        for test in graph.nodes().filter(|node| node.is_test()) {
            let path = format!("{}.{}", test.path().trim_end_matches(".py").replace('/', "."), dotted_name(test));
            // A runner may start the name at any folder.
            let starts = std::iter::once(0).chain(path.match_indices('.').map(|(dot, _)| dot + 1));
            for start in starts {
                by_dotted_path.entry(path[start..].to_owned()).and_modify(|known| *known = None).or_insert(Some(test));
            }
        }
        let locate = |function: &Function| match function {
            Function { qualname, .. } if qualname.is_empty() => self.around(function),
            Function { file, qualname, .. } if file.is_empty() => by_dotted_path.get(qualname).copied().flatten(),
            Function { file, qualname, .. } => self
                .callee(function)
                .or_else(|| graph.node(NodeKey::of(&format!("{file}::{}", qualname.replace('.', "::"))))),
        };
        let nodes: Vec<Option<NodeKey>> =
            coverage.functions.iter().map(|function| Some(locate(function)?.key)).collect();
        let node = |position: u32| *nodes.get(position as usize)?;
        let pairs =
            coverage.runs.iter().flat_map(|run| run.ran.iter().filter_map(|ran| node(*ran).zip(node(run.test))));
        pairs.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Code that has no node of its own, as a closure in ContextAI's graphs, calls from the node around it.
    fn caller(&self, call: &Call) -> Option<&'a Node> {
        let (nodes, name) = (self.files.get(&*call.from_file)?, dotted(&call.from_qualname));
        let is_nested = call.from_qualname.contains('<');
        let mut outwards = std::iter::successors(Some(&*name), |name| {
            (is_nested && !name.is_empty()).then(|| name.rsplit_once('.').map_or("", |(outer, _)| outer))
        });
        let namesakes = outwards
            .find_map(|name| nodes.get(name).filter(|_| !name.is_empty() || call.from_qualname.starts_with('<')))?;
        let distance = |node: &&Node| (!holds(node, call.from_line), !node.lines().0);
        namesakes.iter().copied().min_by_key(distance)
    }

    /// The calls between two nodes. The others are counted in `summary`.
    pub fn map(&self, calls: &[Call], summary: &mut MergeSummary, warnings: &mut Vec<String>) -> Result<Vec<Observed>> {
        let (mut observed, mut shifted) = (Vec::new(), 0);
        for call in calls {
            let mechanism = if call.mechanism.is_empty() { "call" } else { &call.mechanism };
            let callee =
                Function { file: call.to_file.clone(), qualname: call.to_qualname.clone(), line: call.to_line };
            let reason = match (self.caller(call), self.callee(&callee)) {
                (Some(_), Some(to)) if matches!(to.role(), Role::File | Role::Class) => {
                    summary.definitions_skipped += 1;
                    continue;
                }
                (Some(from), Some(to)) if from.key == to.key => {
                    summary.self_calls_skipped += 1;
                    continue;
                }
                (Some(from), Some(to)) => {
                    let starts_there =
                        (call.to_line..=call.to_line.saturating_add(DECORATOR_LINES)).contains(&to.lines().0);
                    let is_in_place = holds(from, call.from_line);
                    shifted += usize::from(!(is_in_place && starts_there));
                    observed.push(Observed {
                        from: from.key,
                        to: to.key,
                        line: if is_in_place { call.from_line } else { 0 },
                        is_async: call.is_async || is_scheduled(mechanism),
                        is_direct: mechanism == "call" || is_scheduled(mechanism),
                        count: call.count.clamp(1, u64::from(u32::MAX) << 8),
                    });
                    continue;
                }
                _ if self.changed.contains(&*call.from_file) || self.changed.contains(&*call.to_file) => "file_changed",
                (None, _) => "from_unresolved",
                (_, None) => "to_unresolved",
            };
            let (from, to) = (call.from_qualname.clone(), call.to_qualname.clone());
            summary.unresolved_runtime.push(Unmapped { from, to, mechanism: mechanism.into(), reason: reason.into() });
        }
        let dropped = super::stored::dropped_note(self.changed.iter().copied());
        if let Some(first) = calls.first().filter(|_| summary.unresolved_runtime.len() == calls.len()) {
            let advice =
                dropped.unwrap_or_else(|| "check that the log and the graph are of the same project".to_owned());
            return Err(Status::invalid_argument(format!(
                "none of the log's {} calls maps to the graph, such as that of `{:.200}` in {:.400}; {advice}",
                calls.len(),
                first.to_qualname,
                first.to_file
            )));
        }
        warnings.extend(dropped);
        warnings.extend(
            self.moved.iter().map(|(given, found)| format!("the log's paths fit the root {found}, not {given}")),
        );
        if shifted > 0 && !self.is_verified {
            warnings
                .push(format!("{shifted} calls match by name but not by line, so the log may be of another version"));
        }
        Ok(observed)
    }
}

fn is_scheduled(mechanism: &str) -> bool {
    matches!(mechanism, "create_task" | "gather" | "ensure_future")
}

fn holds(node: &Node, line: u32) -> bool {
    node.role() == Role::File || (node.lines().0..=node.lines().1).contains(&line)
}

/// The prefix that leaves the most paths naming files of the graph. `given` wins a tie, and then the shortest.
fn best_root<'p>(given: &str, paths: impl Iterator<Item = &'p str>, is_file: impl Fn(&str) -> bool) -> String {
    let mut votes: FxHashMap<&str, usize> = FxHashMap::default();
    for path in paths {
        let starts = std::iter::once(0).chain(path.match_indices('/').map(|(slash, _)| slash + 1));
        starts
            .filter(|start| is_file(&path[*start..]))
            .for_each(|start| *votes.entry(&path[..start]).or_default() += 1);
    }
    let best = votes.into_iter().max_by_key(|(root, votes)| (*votes, *root == given, !root.len(), *root));
    best.map_or(given, |(root, _)| root).to_owned()
}

/// A Python qualified name without the scopes that are no nodes: `<module>`, `<locals>` and comprehensions.
fn dotted(qualname: &str) -> String {
    qualname.split('.').filter(|part| !part.starts_with('<') || *part == "<lambda>").collect::<Vec<_>>().join(".")
}

fn by_name<'a>(nodes: &[&'a Node]) -> FileNodes<'a> {
    let mut named = FileNodes::default();
    for node in nodes.iter().filter(|node| node.role() != Role::Variable) {
        named.entry(dotted_name(node)).or_default().push(node);
    }
    for namesakes in named.values_mut() {
        // An endpoint has its handler's name, and counts only where the handler has no node.
        if namesakes.iter().any(|node| node.role() != Role::Resource) {
            namesakes.retain(|node| node.role() != Role::Resource);
        }
        namesakes.sort_unstable_by_key(|node| node.position());
    }
    named
}

fn dotted_name(node: &Node) -> String {
    if let (Origin::Source(file, def), Role::Function | Role::Class) = (&node.origin, node.role()) {
        let outwards = std::iter::successors(Some(file.facts.def(*def)), |inner| Some(file.facts.def(inner.parent)));
        let mut names: Vec<&str> =
            outwards.take_while(|def| def.role != Role::File).map(|def| file.facts.text(def.name)).collect();
        names.reverse();
        return names.join(".");
    }
    let mut parts: Vec<&str> = node.id.strip_prefix(node.path()).unwrap_or(&node.id).split("::").skip(1).collect();
    match node.kind {
        _ if node.role() == Role::File => parts.clear(),
        // In ContextAI's graphs an endpoint stands in for its handler.
        NodeKind::ApiEndpoint => parts = parts.into_iter().skip(1).take(1).collect(),
        NodeKind::Function => parts.retain(|part| *part != "class"),
        _ if parts.len() > 1 && KIND_WORDS.contains(&parts[0]) => parts = parts.split_off(1),
        _ => {}
    }
    // Whatever follows the name only tells namesakes apart.
    let names: Vec<&str> = parts.iter().filter_map(|part| part.split(['#', '~', '(', '@']).next()).collect();
    names.join(".")
}
