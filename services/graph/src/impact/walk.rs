//! Walks from the seeds against the edges, nearest first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_proto::graph::Symbol;
use sightline_syntax::facts::{Datum, EdgeKind, NodeKind, Role, Traits};

use super::dispatch::Dispatched;
use crate::index::Index;
use crate::model::{EdgeKey, HalfEdge, Node, NodeKey, Origin, Resolution, Side, View};

/// Members that a test runner calls around every test of their class.
const SET_UP: [&str; 6] = ["setup", "teardown", "beforeeach", "aftereach", "beforeall", "initialize"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step<'a> {
    pub depth: u32,
    pub standing: Standing,
    /// How it depends on `from`, such as `calls`.
    pub verb: &'static str,
    /// An id; it may be of a node that the change removes.
    pub from: std::borrow::Cow<'a, str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Seed,
    /// Passed through at no cost, and not listed: a seed's member, a lambda, a table's declaration.
    Passed,
    Reached,
    /// Only its callers count, as their calls may run an override of it.
    Overridden,
}

pub struct Walk<'a> {
    pub view: View<'a>,
    pub index: &'a Index,
    pub limit: u32,
    queue: BinaryHeap<Reverse<(Step<'a>, &'a str)>>,
    pub steps: FxHashMap<NodeKey, Step<'a>>,
    pub dispatched: Dispatched,
    pub beyond: FxHashSet<NodeKey>,
    /// Seeds that the graph does not hold, as the change adds or removes them.
    pub absent_seeds: Vec<Symbol>,
    pub warnings: Vec<String>,
}

pub fn verb(kind: EdgeKind) -> Option<&'static str> {
    Some(match kind {
        EdgeKind::Calls | EdgeKind::CallsAsync | EdgeKind::CallsExternal => "calls",
        EdgeKind::Instantiates => "instantiates",
        EdgeKind::Inherits | EdgeKind::Extends => "extends",
        EdgeKind::Implements => "implements",
        EdgeKind::Overrides => "overrides",
        EdgeKind::Returns => "returns",
        EdgeKind::Reads => "reads",
        EdgeKind::Writes => "writes",
        EdgeKind::Renders => "renders",
        EdgeKind::MapsTo => "maps to",
        EdgeKind::Requests => "requests",
        EdgeKind::PublishesTo => "publishes to",
        EdgeKind::SubscribesTo => "subscribes to",
        EdgeKind::References
        | EdgeKind::Validates
        | EdgeKind::Transforms
        | EdgeKind::Injects
        | EdgeKind::ServesStatic
        | EdgeKind::ReferencesStatic => "uses",
        EdgeKind::Imports | EdgeKind::UsesAppInstance => "imports",
        EdgeKind::DelegatesTo
        | EdgeKind::ImportsSideEffect
        | EdgeKind::Contains
        | EdgeKind::Handles
        | EdgeKind::Guards => return None,
    })
}

impl<'a> Walk<'a> {
    pub fn new(view: View<'a>, index: &'a Index, limit: u32) -> Walk<'a> {
        let (steps, dispatched, beyond) = Default::default();
        Walk {
            view,
            index,
            limit,
            queue: BinaryHeap::new(),
            steps,
            dispatched,
            beyond,
            absent_seeds: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn push(&mut self, node: NodeKey, mut step: Step<'a>) {
        let Some(node) = self
            .view
            .graph
            .node(node)
            .filter(|node| step.standing == Standing::Overridden || !self.steps.contains_key(&node.key))
        else {
            return;
        };
        // Tests and endpoints attach to whatever is reached, however deep.
        if step.depth > self.limit && !node.is_in_tests() && node.kind != NodeKind::ApiEndpoint {
            self.beyond.extend((step.standing == Standing::Reached).then_some(node.key));
            return;
        }
        let is_lambda = node.def().is_some_and(|def| def.traits.has(Traits::LAMBDA) && !def.traits.has(Traits::TEST))
            && node.name.starts_with('<');
        if step.standing == Standing::Reached && (is_lambda || matches!(node.kind, NodeKind::Table | NodeKind::Column))
        {
            step.standing = Standing::Passed;
        }
        self.queue.push(Reverse((step, &node.id)));
    }

    pub fn run(&mut self) {
        while let Some(Reverse((step, id))) = self.queue.pop() {
            let Some(node) = self.view.graph.node(NodeKey::of(id)) else { continue };
            if step.standing == Standing::Overridden {
                self.dispatch(node, &step);
            } else if let Entry::Vacant(slot) = self.steps.entry(node.key) {
                slot.insert(step.clone());
                self.visit(node, &step);
            }
        }
        self.beyond.retain(|node| !self.steps.contains_key(node));
    }

    /// The edges into `node`. One from a function to what a single caller passes it is left out, unless a trace saw
    /// it: that caller has an edge of its own.
    pub fn depending_sites(&self, node: NodeKey) -> impl Iterator<Item = &'a HalfEdge> + use<'a> {
        let seen = &self.view.evidence.seen;
        self.view.sites(node, Side::In).filter(move |site| {
            site.resolution != Resolution::Argument
                || seen.contains_key(&EdgeKey { from: site.other, to: node, kind: site.kind })
        })
    }

    fn dependents(&self, node: NodeKey) -> impl Iterator<Item = (NodeKey, EdgeKind)> + use<'a> {
        self.depending_sites(node).map(|site| (site.other, site.kind))
    }

    pub fn targets(&self, node: NodeKey, kinds: &'static [EdgeKind]) -> impl Iterator<Item = NodeKey> + use<'a> {
        self.view.sites(node, Side::Out).filter(|site| kinds.contains(&site.kind)).map(|site| site.other)
    }

    pub fn parent(&self, node: &Node) -> Option<&'a Node> {
        let Origin::Source(file, def) = &node.origin else { return None };
        self.view.graph.node(file.node(file.facts.def(*def).parent)).filter(|parent| parent.key != node.key)
    }

    fn visit(&mut self, node: &'a Node, step: &Step<'a>) {
        let next = |hops: u32, verb| Step {
            depth: step.depth.saturating_add(hops),
            standing: Standing::Reached,
            verb,
            from: (*node.id).into(),
        };
        for (dependent, kind) in self.dependents(node.key) {
            // Importing a name breaks only when the name goes; a file's variables have no nodes, so its importers count.
            let counts = kind != EdgeKind::Imports
                || node.role() == Role::File && (step.standing == Standing::Seed || node.is_in_tests());
            let is_declaration = kind == EdgeKind::MapsTo
                && self.view.graph.node(dependent).is_some_and(|node| node.role() == Role::Resource);
            if let Some(verb) = verb(kind).filter(|_| counts && !(is_declaration && self.is_twin(dependent))) {
                self.push(dependent, next(u32::from(!is_declaration), verb));
            }
        }
        for overridden in self.targets(node.key, &[EdgeKind::Overrides]) {
            self.push(overridden, Step { standing: Standing::Overridden, ..next(0, "may dispatch to") });
        }
        for served in self.targets(node.key, &[EdgeKind::Handles, EdgeKind::Guards]) {
            self.push(served, next(0, "is served by"));
        }
        match node.kind {
            NodeKind::ApiEndpoint => {
                let routes = &self.index.overview().routes;
                for request in routes
                    .endpoints
                    .get(&node.key)
                    .into_iter()
                    .flatten()
                    .flat_map(|endpoint| routes.requests_to(endpoint))
                {
                    self.requesters(request, next(1, "requests (inferred)"));
                }
            }
            NodeKind::View if step.verb != "maps to" => {
                self.seed_datum(&Datum::table(&node.name), Step { standing: Standing::Passed, ..next(0, "") })
            }
            _ => {}
        }
        if let Some(parent) = self.parent(node).filter(|_| node.role() != Role::Resource) {
            self.visit_parent(node, parent, step);
        }
        if node.is_in_tests() {
            self.visit_test_support(node, step);
        }
    }

    /// SQLAlchemy's second node for a model, which only repeats the class.
    fn is_twin(&self, node: NodeKey) -> bool {
        self.view.graph.node(node).is_some_and(|node| matches!(node.kind, NodeKind::Model | NodeKind::View))
    }

    pub fn requesters(&mut self, request: NodeKey, step: Step<'a>) {
        self.dependents(request).for_each(|(caller, _)| self.push(caller, step.clone()));
    }

    fn visit_parent(&mut self, node: &'a Node, parent: &'a Node, step: &Step<'a>) {
        let onward = |hops: u32, verb| Step {
            depth: step.depth.saturating_add(hops),
            standing: Standing::Reached,
            verb,
            from: (*node.id).into(),
        };
        let is_test = node.def().is_some_and(|def| def.traits.has(Traits::TEST)) && node.is_in_tests();
        if step.standing == Standing::Passed && step.depth > 0 {
            return self.push(parent.key, Step { standing: Standing::Reached, ..step.clone() });
        }
        match parent.role() {
            _ if is_test => {}
            Role::Function => self.push(parent.key, onward(1, "contains")),
            Role::Class => {
                // A framework calls a view's methods, and syntax calls a constructor or a special method.
                self.targets(parent.key, &[EdgeKind::Handles, EdgeKind::Guards])
                    .for_each(|served| self.push(served, onward(0, "is served by")));
                if node.is_constructor() || node.name.starts_with("__") && node.name.ends_with("__") {
                    self.instantiators(
                        parent,
                        &node.name,
                        onward(1, "instantiates the class of"),
                        &mut FxHashSet::default(),
                    );
                }
                if let Some(function) = self.parent(parent).filter(|outer| outer.role() == Role::Function) {
                    self.push(function.key, onward(1, "contains"));
                }
            }
            Role::File | Role::Resource => {}
        }
    }

    /// Those who make a `class`, or a subclass that inherits its `member`.
    fn instantiators(&mut self, class: &'a Node, member: &str, step: Step<'a>, seen: &mut FxHashSet<NodeKey>) {
        for (dependent, kind) in self.dependents(class.key) {
            let Some(other) = self.view.graph.node(dependent) else { continue };
            let has_own = || {
                self.targets(dependent, &[EdgeKind::Contains])
                    .any(|own| self.view.graph.node(own).is_some_and(|own| *own.name == *member))
            };
            match kind {
                EdgeKind::Instantiates => self.push(dependent, step.clone()),
                EdgeKind::Inherits | EdgeKind::Implements if !has_own() && seen.insert(dependent) => {
                    self.instantiators(other, member, step.clone(), seen)
                }
                _ => {}
            }
        }
    }

    /// Tests depend on their fixtures, their class's set-up and their file's top level, though they call none of them.
    fn visit_test_support(&mut self, node: &'a Node, step: &Step<'a>) {
        let Origin::Source(file, def) = &node.origin else { return };
        let next = Step {
            depth: step.depth.saturating_add(1),
            standing: Standing::Reached,
            verb: "is set up by",
            from: (*node.id).into(),
        };
        let shared_in = file.path.strip_suffix("conftest.py");
        let in_scope =
            |other: &Node| shared_in.map_or(other.path() == file.path, |folder| other.path().starts_with(folder));
        let is_test =
            |other: &Node| matches!(&other.origin, Origin::Source(file, def) if file.facts.is_test(&file.path, *def));
        let name = node.name.to_lowercase().replace('_', "");
        let graph = self.view.graph;
        let users: Vec<NodeKey> = match (node.role(), self.parent(node)) {
            _ if file.facts.is_test(&file.path, *def) => return,
            (Role::File, _) if shared_in.is_some() => {
                graph.nodes().filter(|other| is_test(other) && in_scope(other)).map(|other| other.key).collect()
            }
            (Role::File, _) => file.nodes.iter().copied().filter(|key| graph.node(*key).is_some_and(is_test)).collect(),
            (Role::Class, _) => self
                .targets(node.key, &[EdgeKind::Contains])
                .filter(|key| graph.node(*key).is_some_and(is_test))
                .collect(),
            (Role::Function, Some(class)) if SET_UP.iter().any(|start| name.starts_with(start)) => vec![class.key],
            _ => {
                let askers = self.index.overview().fixture_users.get(&*node.name).into_iter().flatten().copied();
                askers.filter(|key| graph.node(*key).is_some_and(in_scope)).collect()
            }
        };
        users.into_iter().for_each(|user| self.push(user, next.clone()));
    }
}
