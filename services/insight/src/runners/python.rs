//! pytest, Django's runner and unittest.

use std::collections::BTreeSet;

use sightline_proto::graph::Symbol;

use super::{MAX_SELECTORS, Runner, Runners, Style, Test, as_argument, few_paths};

const SETTINGS: &str = "pyproject.toml setup.cfg setup.py tox.ini requirements-dev.txt requirements.txt";

impl Runners {
    pub(super) fn python(&self, test: &Symbol) -> Runner {
        let nearest = |names| self.around(&test.file, names).next().map(|(folder, _)| folder);
        let named_in =
            self.around(&test.file, SETTINGS).find(|(_, text)| text.contains("pytest")).map(|(folder, _)| folder);
        let project = nearest(SETTINGS).unwrap_or_default();
        // Only pytest finds a test that is in no class.
        let needs_pytest = nearest("conftest.py").is_some() || test.id.matches("::").count() < 2;
        match (nearest("pytest.ini").or(named_in).or(needs_pytest.then_some(project)), nearest("manage.py")) {
            (Some(folder), _) => Runner::new(folder, "python -m pytest", Style::Pytest),
            (None, Some(folder)) => {
                Runner::new(folder, "python manage.py test", Style::Dotted { takes_packages: true })
            }
            (None, None) => Runner::new(project, "python -m unittest", Style::Dotted { takes_packages: false }),
        }
    }
}

/// Whether a runner collects the class itself. A mixin's tests run only as those of other classes.
fn is_collected(class: &str) -> bool {
    class.contains("Test") && !["Base", "Mixin", "Abstract"].iter().any(|word| class.contains(word))
}

/// Each a file with the names that lead into it: tests, or else classes, or else none.
fn selectors<'a>(tests: &'a [Test<'a>]) -> Option<BTreeSet<(&'a str, &'a [&'a str])>> {
    let in_mixin = |test: &&Test<'_>| test.names.len() > 1 && !is_collected(test.names[0]);
    let whole: BTreeSet<&str> = tests.iter().filter(in_mixin).map(|test| test.file).collect();
    let dropping = |dropped: usize| -> BTreeSet<_> {
        let kept =
            |test: &Test<'_>| if whole.contains(test.file) { 0 } else { test.names.len().saturating_sub(dropped) };
        tests.iter().map(|test| (test.file, &test.names[..kept(test)])).collect()
    };
    [(0, MAX_SELECTORS / 3), (1, MAX_SELECTORS)]
        .into_iter()
        .find_map(|(dropped, most)| Some(dropping(dropped)).filter(|it| it.len() <= most))
}

pub fn node_ids(tests: &[Test<'_>]) -> Vec<String> {
    match selectors(tests) {
        Some(selectors) => {
            selectors.into_iter().map(|(file, names)| as_argument(&[&[file], names].concat().join("::"))).collect()
        }
        None => few_paths(tests).into_iter().filter(|path| !path.is_empty()).map(as_argument).collect(),
    }
}

pub fn dotted_names(tests: &[Test<'_>], takes_packages: bool) -> Vec<String> {
    let module = |path: &str| path.trim_end_matches(".py").trim_end_matches('/').replace('/', ".");
    let names: BTreeSet<String> = match selectors(tests) {
        Some(selectors) => {
            selectors.into_iter().map(|(file, names)| [&[module(file).as_str()], names].concat().join(".")).collect()
        }
        None if takes_packages => few_paths(tests).into_iter().map(module).collect(),
        None => tests.iter().map(|test| module(test.file)).collect(),
    };
    names.into_iter().filter(|name| !name.is_empty() && !name.starts_with('-')).collect()
}
