//! RSpec and Minitest.

use std::collections::BTreeSet;

use super::{Runner, Runners, Style, Test, as_argument};

impl Runners {
    pub(super) fn ruby(&self, path: &str) -> Option<Runner> {
        let (folder, gems) = self.around(path, "Gemfile").next()?;
        Some(if path.ends_with("_spec.rb") {
            Runner::new(folder, "bundle exec rspec", Style::Paths)
        } else if gems.contains("gem 'rails'") || gems.contains("gem \"rails\"") {
            Runner::new(folder, "bin/rails test", Style::Paths)
        } else {
            let loads_all = "ARGV.each { require File.expand_path(_1) }".to_owned();
            Runner::new(folder, "bundle exec ruby -Ilib -Itest -e", Style::Minitest).with([loads_all])
        })
    }
}

/// Ruby loads files, and never a folder.
pub fn minitest_arguments(tests: &[Test<'_>]) -> Vec<String> {
    tests.iter().map(|test| test.file).collect::<BTreeSet<_>>().into_iter().map(as_argument).collect()
}
