//! go test, cargo, Maven, Gradle and dotnet.

use std::collections::BTreeSet;

use sightline_syntax::paths::stem;

use super::{MAX_SELECTORS, Runner, Runners, Style, Test, as_argument, folders};

impl Runners {
    pub(super) fn maven(&self, path: &str) -> Option<Runner> {
        let (module, root) = (self.around(path, "pom.xml").next()?.0, self.around(path, "pom.xml").last()?.0);
        let has_wrapper = self.0.contains_key(&[root, "mvnw"].concat());
        let runner = Runner::new(root, if has_wrapper { "./mvnw test" } else { "mvn test" }, Style::Maven);
        // The modules that this one needs are built too, and have none of its tests.
        let only = |module: &str| {
            ["-pl", &as_argument(module), "-am", "-Dsurefire.failIfNoSpecifiedTests=false"].map(str::to_owned)
        };
        Some(runner.with(module[root.len()..].strip_suffix('/').map(only).into_iter().flatten()))
    }

    pub(super) fn gradle(&self, path: &str) -> Option<Runner> {
        let (module, _) = self.around(path, "build.gradle build.gradle.kts").next()?;
        let Some((root, _)) = self.around(module, "gradlew").next() else {
            return Some(Runner::new(module, "gradle test", Style::Gradle));
        };
        let only = module[root.len()..].strip_suffix('/').map(|module| ["-p".to_owned(), as_argument(module)]);
        Some(Runner::new(root, "./gradlew", Style::Gradle).with(only.into_iter().flatten().chain(["test".to_owned()])))
    }

    pub(super) fn dotnet(&self, path: &str) -> Option<Runner> {
        folders(path).find_map(|folder| {
            let mut names = self.0.keys().filter_map(|path| path.strip_prefix(folder));
            let project = names.find(|name| name.ends_with(".csproj") && !name.contains('/'))?;
            Some(Runner::new(folder, "dotnet test", Style::Dotnet).with([as_argument(project)]))
        })
    }
}

/// None if they are so many that the whole suite had better run.
pub fn few<'a>(names: impl Iterator<Item = &'a str>) -> Option<Vec<&'a str>> {
    Some(Vec::from_iter(names.collect::<BTreeSet<_>>())).filter(|names| names.len() <= MAX_SELECTORS)
}

pub fn classes<'a>(tests: &[Test<'a>]) -> Option<Vec<&'a str>> {
    few(tests.iter().map(|test| if test.names.len() > 1 { test.names[0] } else { stem(test.file) }))
}

/// A pattern for each class. One that has its tests in nested classes needs a wildcard.
fn class_patterns(tests: &[Test<'_>]) -> Vec<String> {
    let nests = |class: &str| tests.iter().any(|test| test.names.len() > 2 && test.names[0] == class);
    classes(tests).into_iter().flatten().map(|class| [class, if nests(class) { "*" } else { "" }].concat()).collect()
}

pub fn go_arguments(tests: &[Test<'_>]) -> Vec<String> {
    let Some(packages) = few(tests.iter().filter_map(|test| folders(test.file).next())) else {
        return vec!["./...".to_owned()];
    };
    let packages = packages.into_iter().map(|package| format!("./{}", package.trim_end_matches('/')));
    // A method of a suite runs under a test function of another name.
    let names = few(tests.iter().filter_map(|test| test.names.first().copied()))
        .filter(|_| tests.iter().all(|test| test.names.len() == 1));
    packages
        .chain(names.into_iter().flat_map(|names| ["-run".to_owned(), format!("^({})$", names.join("|"))]))
        .collect()
}

pub fn cargo_arguments(tests: &[Test<'_>]) -> Vec<String> {
    let names = few(tests.iter().filter_map(|test| test.names.last().copied()));
    names.into_iter().flat_map(|names| ["--"].into_iter().chain(names)).map(str::to_owned).collect()
}

pub fn maven_arguments(tests: &[Test<'_>]) -> Vec<String> {
    let patterns = class_patterns(tests);
    Vec::from_iter((!patterns.is_empty()).then(|| format!("-Dtest={}", patterns.join(","))))
}

pub fn gradle_arguments(tests: &[Test<'_>]) -> Vec<String> {
    class_patterns(tests).into_iter().flat_map(|pattern| ["--tests".to_owned(), pattern]).collect()
}

pub fn dotnet_arguments(tests: &[Test<'_>]) -> Vec<String> {
    let filter = |classes: Vec<&str>| {
        classes.iter().map(|class| format!("FullyQualifiedName~{class}")).collect::<Vec<_>>().join("|")
    };
    classes(tests).into_iter().flat_map(|classes| ["--filter".to_owned(), filter(classes)]).collect()
}
