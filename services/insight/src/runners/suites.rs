//! Commands that run whole suites.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use sightline_proto::graph::Symbol;
use sightline_proto::insight::TestCommand;

use super::{Runner, Runners, Style};

impl Runners {
    /// One for each runner of `tests` that works in `folder`, below it or above it. The one with most tests is first.
    pub fn suites(&self, tests: &[Symbol], folder: &str) -> Vec<TestCommand> {
        let mut counts = BTreeMap::<Runner, usize>::new();
        for runner in tests.iter().filter_map(|test| self.runner(test)) {
            if runner.folder.starts_with(folder) || folder.starts_with(&runner.folder) {
                *counts.entry(runner).or_default() += 1;
            }
        }
        let mut runners = Vec::from_iter(counts);
        runners.sort_by_key(|(_, count)| Reverse(*count));
        let command = |(runner, _): (Runner, usize)| {
            let all = Vec::from_iter((runner.style == Style::Go).then(|| "./...".to_owned()));
            runner.command(all)
        };
        runners.into_iter().filter_map(command).collect()
    }
}
