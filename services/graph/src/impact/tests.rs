//! What tests depend on without calling it, and the changed code that no test reaches.

use rustc_hash::FxHashSet;
use sightline_syntax::facts::{Role, Traits};

use super::walk::{Concern, Step, Walk};
use crate::model::{Node, NodeKey, Origin};

/// How many changed functions are each followed to a test.
const MAX_FOLLOWED: usize = 200;

/// Whether `node` is a test or a group of them that has a title for its name, as `it("…")` and `describe("…")` do.
pub fn is_test_block(node: &Node) -> bool {
    node.role() == Role::Function
        && node.has(Traits::UNNAMED)
        && !node.has(Traits::LAMBDA)
        && !node.is_constructor()
        && node.is_in_tests()
}

impl<'a> Walk<'a> {
    /// Tests depend on their fixtures, their class's set-up and their file's top level.
    pub fn visit_test_support(&mut self, node: &'a Node, step: &Step<'a>) {
        let Origin::Source(file, def) = &node.origin else { return };
        let (graph, folder) = (self.view.graph, file.rules().sets_up_folder(&file.path));
        let in_scope =
            |other: &&Node| folder.map_or(other.path() == file.path, |folder| other.path().starts_with(folder));
        let users: Vec<NodeKey> = match (node.role(), self.parent(node)) {
            _ if node.is_test() => return,
            (Role::File, _) if folder.is_some() => {
                graph.nodes().filter(|it| it.is_test()).filter(in_scope).map(|it| it.key).collect()
            }
            (Role::Function, Some(parent)) if node.has(Traits::SET_UP) || node.is_constructor() => vec![parent.key],
            (Role::Function, _) if node.has(Traits::FIXTURE) => {
                let askers = self.index.overview().fixture_users.get(&*node.name).into_iter().flatten();
                askers.filter_map(|key| graph.node(*key)).filter(in_scope).map(|it| it.key).collect()
            }
            (Role::Variable | Role::Resource, _) => return,
            _ => {
                let is_inside = |inner: &_| {
                    file.facts.is_test(&file.path, *inner) && file.facts.outwards(*inner).any(|it| it == *def)
                };
                file.facts.def_ids().skip(def.0 as usize).filter(is_inside).map(|test| file.node(test)).collect()
            }
        };
        users.into_iter().for_each(|user| self.push(user, step.onward(&*node.id, 1, "is set up by")));
    }

    /// The ids of the functions that a diff changes or adds and that no test reaches, at any depth.
    pub fn untested(&self) -> Vec<String> {
        let is_changed = |step: &Step<'_>| step.depth == 0 && matches!(step.verb, "changed" | "added");
        let changed =
            self.steps.iter().filter(|(_, step)| is_changed(step)).filter_map(|(key, _)| self.view.graph.node(*key));
        let mut changed: Vec<&Node> =
            changed.filter(|node| node.role() == Role::Function && !node.is_in_tests() && !node.is_local()).collect();
        changed.sort_by_key(|node| node.position());
        // What led to no test from one function leads to none from another.
        let mut barren = FxHashSet::<NodeKey>::default();
        let is_untested = |node: &&Node| {
            let mut walk = Walk::new(self.view, self.index, u32::MAX);
            walk.steps = barren.iter().map(|key| (*key, Step::seed("", Concern::Body))).collect();
            walk.push(node.key, Step::seed("", Concern::Body));
            let is_tested = std::iter::from_fn(|| walk.advance()).any(Node::is_test);
            barren.extend(walk.steps.keys().filter(|_| !is_tested));
            !is_tested
        };
        changed.into_iter().take(MAX_FOLLOWED).filter(is_untested).map(|node| node.id.to_string()).collect()
    }
}
