//! Calls of a method that may run an override of it instead.

use rustc_hash::FxHashSet;
use sightline_syntax::facts::{EdgeKind, Role};

use super::walk::{Standing, Step, Walk};
use crate::model::{Node, NodeKey, Resolution, Side};

#[derive(Default)]
pub struct Dispatched {
    methods: FxHashSet<NodeKey>,
    /// Each with the override that led to it.
    pairs: FxHashSet<(NodeKey, NodeKey)>,
}

impl<'a> Walk<'a> {
    /// Reaches the callers of `overridden`. `step` comes from the override.
    pub fn dispatch(&mut self, overridden: &'a Node, step: &Step<'a>) {
        let by = NodeKey::of(&step.from);
        // Only in a class that is mixed with others does it matter which override led here.
        let is_mixed = self.class_of(by).is_some_and(|class| self.index.overview().mixed.contains(&class));
        if !is_mixed && self.dispatched.methods.contains(&overridden.key)
            || !self.dispatched.pairs.insert((overridden.key, by))
        {
            return;
        }
        let (is_first, mut mixed_in) = (self.dispatched.methods.insert(overridden.key), None);
        for site in self.depending_sites(overridden.key) {
            let may_dispatch = match site.resolution {
                Resolution::Super if !is_mixed => false,
                Resolution::Super => {
                    let classes = mixed_in.get_or_insert_with(|| self.mixed_in_with(self.class_of(by)));
                    self.class_of(site.other).is_some_and(|class| classes.contains(&class))
                }
                _ => is_first,
            };
            if may_dispatch
                && (site.kind.is_call()
                    || matches!(site.kind, EdgeKind::Reads | EdgeKind::Writes | EdgeKind::References))
            {
                let depth = step.depth.saturating_add(1);
                self.reach(site, Step { depth, standing: Standing::Reached, ..step.clone() });
            }
        }
        // An interface may declare the route that its implementation serves.
        for served in self.targets(overridden.key, &[EdgeKind::Handles]).filter(|_| is_first) {
            self.push(served, Step { standing: Standing::Reached, verb: "is served by", ..step.clone() });
        }
        self.targets(overridden.key, &[EdgeKind::Overrides]).for_each(|further| self.push(further, step.clone()));
    }

    /// The methods that override `method` or that it overrides, and theirs in turn.
    pub(super) fn kin(&self, method: NodeKey) -> FxHashSet<NodeKey> {
        let (mut kin, mut pending) = (FxHashSet::default(), vec![method]);
        while let Some(member) = pending.pop() {
            let sites = self.view.sites(member, Side::In).chain(self.view.sites(member, Side::Out));
            let others = sites.filter(|site| site.kind == EdgeKind::Overrides).map(|site| site.other);
            pending.extend(others.filter(|other| *other != method && kin.insert(*other)));
        }
        kin
    }

    fn class_of(&self, member: NodeKey) -> Option<NodeKey> {
        let mut enclosing = std::iter::successors(self.view.graph.node(member), |node| self.parent(node));
        enclosing.find(|node| node.role() == Role::Class).map(|class| class.key)
    }

    /// The classes whose `super` can lead to `class`: those that share a subclass with it, other than its ancestors.
    fn mixed_in_with(&self, class: Option<NodeKey>) -> FxHashSet<NodeKey> {
        let subclasses = self.lineage(class, Side::In);
        &self.lineage(subclasses, Side::Out) - &self.lineage(class, Side::Out)
    }

    /// `classes` with their descendants, or with their ancestors.
    fn lineage(&self, classes: impl IntoIterator<Item = NodeKey>, side: Side) -> FxHashSet<NodeKey> {
        let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(classes));
        while let Some(class) = pending.pop() {
            if found.insert(class) {
                let links = self.view.sites(class, side).filter(|site| site.kind == EdgeKind::Inherits);
                pending.extend(links.map(|site| site.other));
            }
        }
        found
    }
}
