//! PHPUnit and Pest.

use super::compiled::classes;
use super::{Runner, Runners, Style, Test};

impl Runners {
    pub(super) fn php(&self, path: &str) -> Option<Runner> {
        let (folder, text) = self.around(path, "composer.json").next()?;
        Some(match text.contains("\"pestphp/pest\"") {
            true => Runner::new(folder, "vendor/bin/pest", Style::Paths),
            false => Runner::new(folder, "vendor/bin/phpunit", Style::Phpunit),
        })
    }
}

/// Older versions of PHPUnit take only one path, and all take a pattern.
pub fn arguments(tests: &[Test<'_>]) -> Vec<String> {
    classes(tests).into_iter().flat_map(|classes| ["--filter".to_owned(), classes.join("|")]).collect()
}
