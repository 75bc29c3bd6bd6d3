//! Walks from the seeds against the edges, nearest first.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_bus::checkpoint;
use sightline_proto::graph::{Crossing, Finding, Symbol};
use sightline_syntax::facts::{Datum, EdgeKind, NodeKind, Role, Traits};
use sightline_syntax::nature::is_rpc_stub;

use super::dispatch::Dispatched;
use super::tests::is_test_block;
use crate::contracts;
use crate::index::Index;
use crate::mentions::Sought;
use crate::model::{EdgeKey, HalfEdge, Node, NodeKey, Origin, Resolution, Side, Tie, View};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step<'a> {
    pub depth: u32,
    pub standing: Standing,
    /// That of the seed from which it is reached.
    pub concern: Concern,
    /// How it depends on `from`, such as `calls`.
    pub verb: &'static str,
    /// An id; it may be of a node that the change removes.
    pub from: Cow<'a, str>,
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

/// How much a kind of change matters to the code that depends on it, the most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    Removed,
    /// Also that of a target, whose change is not known.
    Signature,
    Body,
    Added,
}

impl<'a> Step<'a> {
    pub fn seed(verb: &'static str, concern: Concern) -> Step<'a> {
        Step { depth: 0, standing: Standing::Seed, concern, verb, from: "".into() }
    }

    /// The step from the node with the id `from`, which this one led to.
    pub fn onward(&self, from: impl Into<Cow<'a, str>>, hops: u32, verb: &'static str) -> Step<'a> {
        Step { depth: self.depth.saturating_add(hops), standing: Standing::Reached, verb, from: from.into(), ..*self }
    }
}

/// A line on which a node uses one that is `depth` hops from a seed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub depth: u32,
    pub line: u32,
    pub verb: &'static str,
}

pub struct Walk<'a> {
    pub view: View<'a>,
    pub index: &'a Index,
    pub limit: u32,
    /// Whether a function that a trace knows leads only to the tests that ran it.
    pub stops_at_traced: bool,
    pub queue: BinaryHeap<Reverse<(Step<'a>, &'a str)>>,
    pub steps: FxHashMap<NodeKey, Step<'a>>,
    pub uses: FxHashMap<NodeKey, Vec<Use>>,
    /// The lines that import a seed, each with its file and the seed's name.
    pub imports: Vec<(&'a str, u32, &'a str)>,
    pub dispatched: Dispatched,
    pub beyond: FxHashSet<NodeKey>,
    /// What is listed though the walk does not go on from it.
    pub ends: FxHashMap<NodeKey, Step<'a>>,
    /// By the contract's id.
    pub crossed: BTreeMap<String, Crossing>,
    /// The contracts that another source has lost and this one provides.
    pub still_provided: Vec<String>,
    pub seeded_from_diff: Vec<NodeKey>,
    /// Seeds that the graph does not hold, as the change adds or removes them.
    pub absent_seeds: Vec<Symbol>,
    /// What a diff does to each seed, where there is more to say than that it changes.
    pub changes: FxHashMap<NodeKey, String>,
    /// Words to look for beside the names of the seeds that the graph holds.
    pub sought: Vec<Sought>,
    pub findings: Vec<Finding>,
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
        | EdgeKind::Declares
        | EdgeKind::Redeclares
        | EdgeKind::Provides
        | EdgeKind::Consumes
        | EdgeKind::Guards => return None,
    })
}

impl<'a> Walk<'a> {
    pub fn new(view: View<'a>, index: &'a Index, limit: u32) -> Walk<'a> {
        let (queue, steps, uses, imports, dispatched, beyond) = Default::default();
        let (absent_seeds, changes, sought, findings, warnings) = Default::default();
        let (ends, crossed, still_provided, seeded_from_diff) = Default::default();
        Walk {
            ends,
            crossed,
            still_provided,
            seeded_from_diff,
            view,
            index,
            limit,
            stops_at_traced: false,
            queue,
            steps,
            uses,
            imports,
            dispatched,
            beyond,
            absent_seeds,
            changes,
            sought,
            findings,
            warnings,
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
        // Contracts lead past the code that is generated for them.
        if step.standing == Standing::Reached && is_rpc_stub(node.path()) {
            if !is_rpc_stub(step.from.split("::").next().unwrap_or_default()) {
                return;
            }
            step.standing = Standing::Passed;
        }
        // Tests and endpoints attach to whatever is reached, however deep.
        if step.depth > self.limit && !node.is_in_tests() && node.kind != NodeKind::ApiEndpoint {
            self.beyond.extend((step.standing == Standing::Reached).then_some(node.key));
            return;
        }
        if step.standing == Standing::Reached
            && (node.has(Traits::LAMBDA) || matches!(node.kind, NodeKind::Table | NodeKind::Column))
        {
            step.standing = Standing::Passed;
        }
        self.queue.push(Reverse((step, &node.id)));
    }

    pub fn run(&mut self) {
        while self.advance().is_some() {}
        std::mem::take(&mut self.ends).into_iter().for_each(|(node, step)| _ = self.steps.entry(node).or_insert(step));
        self.beyond.retain(|node| !self.steps.contains_key(node));
    }

    /// Takes one step, and gives the node that it led to.
    pub fn advance(&mut self) -> Option<&'a Node> {
        checkpoint();
        let Reverse((step, id)) = self.queue.pop()?;
        let node = self.view.graph.node(NodeKey::of(id))?;
        if step.standing == Standing::Overridden {
            self.dispatch(node, &step);
        } else if let Entry::Vacant(slot) = self.steps.entry(node.key) {
            slot.insert(step.clone());
            self.visit(node, &step);
        }
        Some(node)
    }

    /// The edges into `node`. One from a function to what a single caller passes it is left out, unless a trace saw
    /// it: that caller has an edge of its own.
    pub fn depending_sites(&self, node: NodeKey) -> impl Iterator<Item = &'a HalfEdge> + use<'a> {
        let seen = &self.view.evidence.seen;
        self.view.sites(node, Side::In).filter(move |site| {
            site.tie != Tie::Echo
                && (site.resolution != Resolution::Argument
                    || seen.contains_key(&EdgeKey { from: site.other, to: node, kind: site.kind }))
        })
    }

    pub fn targets(&self, node: NodeKey, kinds: &'static [EdgeKind]) -> impl Iterator<Item = NodeKey> + use<'a> {
        self.view.sites(node, Side::Out).filter(|site| kinds.contains(&site.kind)).map(|site| site.other)
    }

    /// The definition around `node`, or the variable in whose value it is written.
    pub fn parent(&self, node: &Node) -> Option<&'a Node> {
        let Origin::Source(file, id) = &node.origin else { return None };
        let def = file.facts.def(*id);
        let holders =
            file.facts.initialised_at(def.parent, def.extent.start).filter(|_| def.traits.contains(Traits::LAMBDA));
        let parent = holders.last().unwrap_or(def.parent);
        self.view.graph.node(file.node(parent)).filter(|parent| parent.key != node.key)
    }

    /// Reaches the node at the other end of `site`, and notes the line of the use.
    pub fn reach(&mut self, site: &HalfEdge, step: Step<'a>) {
        let is_own_line = |node: &&Node| {
            site.resolution == Resolution::Unstated
                || site.owner == contracts::OWNER
                || self.index.project.get(site.owner).path == node.path()
        };
        if site.line > 0 && self.view.graph.node(site.other).filter(is_own_line).is_some() {
            self.note_use(site.other, site.line, &step);
        }
        self.push(site.other, step);
    }

    pub fn note_use(&mut self, user: NodeKey, line: u32, step: &Step<'a>) {
        let mut outwards = std::iter::successors(self.view.graph.node(user), |node| self.parent(node));
        if let Some(listed) = outwards.find(|node| !node.has(Traits::LAMBDA)) {
            self.uses.entry(listed.key).or_default().push(Use { depth: step.depth, line, verb: step.verb });
        }
    }

    fn visit(&mut self, node: &'a Node, step: &Step<'a>) {
        if self.stops_at_traced && self.visit_traced(node, step) {
            return;
        }
        let next = |hops: u32, verb| step.onward(&*node.id, hops, verb);
        self.visit_dependents(node, step);
        for overridden in self.targets(node.key, &[EdgeKind::Overrides]) {
            self.push(overridden, Step { standing: Standing::Overridden, ..next(0, "may dispatch to") });
        }
        // A declaration and its definition are one symbol. Further on, each is listed for what it uses itself.
        if step.depth == 0 || node.role() == Role::Variable {
            let standing = if step.depth == 0 { Standing::Passed } else { Standing::Reached };
            let same = Step { standing, ..next(0, "repeats") };
            self.targets(node.key, &[EdgeKind::Redeclares]).for_each(|other| self.push(other, same.clone()));
        }
        for served in self.targets(node.key, &[EdgeKind::Handles, EdgeKind::Guards]) {
            self.push(served, next(0, "is served by"));
        }
        self.visit_contracts(node, step);
        if node.kind == NodeKind::View && step.verb != "maps to" {
            self.seed_datum(&Datum::table(&node.name), Step { standing: Standing::Passed, ..next(0, "") });
        }
        if let Some(parent) = self.parent(node).filter(|_| node.role() != Role::Resource) {
            self.visit_parent(node, parent, step);
        }
        if node.is_in_tests() {
            self.visit_test_support(node, step);
        }
    }

    fn visit_dependents(&mut self, node: &'a Node, step: &Step<'a>) {
        let (is_seed, is_removed) = (step.depth == 0, step.depth == 0 && step.concern == Concern::Removed);
        // The block that lists a test or a group of tests does not depend on it.
        if is_test_block(node) {
            return;
        }
        let is_pasted =
            !is_seed && node.kind == NodeKind::Macro && node.file().is_some_and(|it| it.semantics.macros_are_text);
        for site in self.depending_sites(node.key) {
            let (Some(verb), Some(dependent)) = (verb(site.kind), self.view.graph.node(site.other)) else { continue };
            let counts = match (site.kind, site.tie) {
                // What is gone breaks only the code that names it.
                (_, Tie::Indirect) if is_removed => false,
                (_, Tie::Qualifier) => is_seed,
                // Importing a name breaks only when the name goes. A file's own statements run for all who import it.
                (EdgeKind::Imports, _) if node.role() == Role::File => {
                    step.standing == Standing::Seed || node.is_in_tests()
                }
                (EdgeKind::Imports, tie) => {
                    self.imports.extend(
                        (is_seed && tie == Tie::Named && node.role() != Role::Resource)
                            .then(|| (dependent.path(), site.line, &*node.name)),
                    );
                    is_removed
                }
                _ => true,
            };
            let is_declaration = site.kind == EdgeKind::MapsTo && dependent.role() == Role::Resource;
            // A column's fields and models are found when it is seeded.
            if site.kind == EdgeKind::MapsTo && node.kind == NodeKind::Column && !is_declaration {
                continue;
            }
            // SQLAlchemy's second node for a model only repeats the class.
            if counts && !(is_declaration && matches!(dependent.kind, NodeKind::Model | NodeKind::View)) {
                self.reach(site, step.onward(&*node.id, u32::from(!is_declaration && !is_pasted), verb));
            }
        }
    }

    fn visit_parent(&mut self, node: &'a Node, parent: &'a Node, step: &Step<'a>) {
        let onward = |hops: u32, verb| step.onward(&*node.id, hops, verb);
        if step.standing == Standing::Passed && step.depth > 0 && node.has(Traits::LAMBDA) {
            return self.push(parent.key, Step { standing: Standing::Reached, ..step.clone() });
        }
        match parent.role() {
            _ if is_test_block(node) || node.is_test() => {}
            Role::Function => self.push(parent.key, onward(1, "contains")),
            Role::Class => {
                // A framework calls a view's methods, and syntax calls a constructor or a special method.
                self.targets(parent.key, &[EdgeKind::Handles, EdgeKind::Guards])
                    .for_each(|served| self.push(served, onward(0, "is served by")));
                if node.is_constructor() || node.has(Traits::SPECIAL) {
                    self.instantiators(parent, &node.name, onward(1, "instantiates the class of"));
                }
                if step.concern != Concern::Added && step.concern != Concern::Removed && self.configures(node, parent) {
                    let verb = if node.role() == Role::Function { "may run" } else { "is configured by" };
                    self.push(parent.key, onward(1, verb));
                }
                if let Some(function) = self.parent(parent).filter(|outer| outer.role() == Role::Function) {
                    self.push(function.key, onward(1, "contains"));
                }
            }
            Role::File | Role::Resource | Role::Variable => {}
        }
    }

    /// Whether `member` is an attribute or a hook that no code of the source uses, and so is there for a library's base
    /// class.
    fn configures(&self, member: &Node, class: &Node) -> bool {
        let is_hook = member.role() == Role::Function
            && !member.is_in_tests()
            && !member.is_constructor()
            && self.targets(member.key, &[EdgeKind::Handles, EdgeKind::Overrides]).next().is_none();
        (member.kind == NodeKind::Field || is_hook)
            && class.kind != NodeKind::Model
            && self.view.sites(member.key, Side::In).all(|site| site.kind == EdgeKind::Contains)
            && self.index.extends_library(class)
    }

    /// Those who make a `class`, or a subclass that inherits its `member`.
    fn instantiators(&mut self, class: &'a Node, member: &str, step: Step<'a>) {
        let (mut pending, mut seen) = (vec![class.key], FxHashSet::default());
        while let Some(class) = pending.pop() {
            for site in self.depending_sites(class) {
                let has_own = || {
                    self.targets(site.other, &[EdgeKind::Contains])
                        .any(|own| self.view.graph.node(own).is_some_and(|own| *own.name == *member))
                };
                match site.kind {
                    EdgeKind::Instantiates => self.reach(site, step.clone()),
                    EdgeKind::Inherits | EdgeKind::Implements if !has_own() && seen.insert(site.other) => {
                        pending.push(site.other)
                    }
                    _ => {}
                }
            }
        }
    }
}
