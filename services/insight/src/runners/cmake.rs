//! CTest, in the folder where CMake builds by convention.

use super::compiled::few;
use super::{Runner, Runners, Style, Test};

impl Runners {
    pub(super) fn cmake(&self, path: &str) -> Option<Runner> {
        let (root, _) = self.around(path, "CMakeLists.txt").last()?;
        let knows_tests = self.around(path, "CMakeLists.txt").any(|(_, text)| text.contains("_discover_tests("));
        Some(Runner::new(root, "ctest --test-dir build", Style::Ctest { knows_tests }))
    }
}

/// A pattern for the tests' names, in which a dot stands for each mark. None if they are too many.
pub fn arguments(tests: &[Test<'_>]) -> Option<Vec<String>> {
    let pattern = |test: &Test<'_>| test.names.join(".").replace(|it: char| !it.is_alphanumeric() && it != '_', ".");
    let patterns: Vec<String> = tests.iter().map(pattern).collect();
    Some(vec!["-R".to_owned(), few(patterns.iter().map(String::as_str))?.join("|")])
}
