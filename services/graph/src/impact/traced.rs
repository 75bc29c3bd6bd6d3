//! Exact test selection, from a trace that knows what each test ran.

use rustc_hash::FxHashSet;
use sightline_syntax::facts::Role;

use super::walk::{Concern, Standing, Step, Walk};
use crate::model::{Node, NodeKey};

impl<'a> Walk<'a> {
    /// Replaces the tests that a finished walk has reached by those that run the change. A test that the trace does
    /// not know stays.
    pub fn select_by_trace(&mut self) {
        let (graph, evidence) = (self.view.graph, self.view.evidence);
        if evidence.run_by.is_empty() {
            return;
        }
        let mut exact = Walk { stops_at_traced: true, ..Walk::new(self.view, self.index, u32::MAX) };
        // What a node of the walk led to, by itself or through a contract, is found again if the trace cannot tell.
        let is_start = |step: &Step<'_>| {
            let from = self.crossed.get(&*step.from).map_or(&*step.from, |crossing| &crossing.from);
            step.depth <= 1 && (step.standing == Standing::Seed || !self.steps.contains_key(&NodeKey::of(from)))
        };
        self.steps.iter().filter(|(_, step)| is_start(step)).for_each(|(node, step)| exact.push(*node, step.clone()));
        exact.run();

        let traced: FxHashSet<&NodeKey> = evidence.run_by.values().flatten().collect();
        let is_test = |key: &NodeKey| graph.node(*key).is_some_and(Node::is_test);
        self.steps.retain(|key, _| !traced.contains(key) || !is_test(key) || exact.steps.contains_key(key));
        exact
            .steps
            .into_iter()
            .filter(|(key, _)| is_test(key))
            .for_each(|(key, step)| _ = self.steps.entry(key).or_insert(step));
    }

    /// Reaches the tests that ran `node`. False if the trace cannot tell, as it is no function, is new, or ran only
    /// outside the tests.
    pub fn visit_traced(&mut self, node: &'a Node, step: &Step<'a>) -> bool {
        let (graph, evidence) = (self.view.graph, self.view.evidence);
        let Some(runners) = evidence.run_by.get(&node.key) else {
            let never_ran = evidence.intact.contains(node.path()) && !evidence.called.contains(&node.key);
            return never_ran && node.role() == Role::Function && !node.is_in_tests() && step.concern != Concern::Added;
        };
        for runner in runners.iter().filter_map(|key| graph.node(*key)) {
            let step = step.onward(&*node.id, 2, "ran");
            if runner.is_test() {
                self.steps.entry(runner.key).or_insert(step);
            } else {
                self.visit_test_support(runner, &Step { standing: Standing::Passed, ..step });
            }
        }
        true
    }
}
