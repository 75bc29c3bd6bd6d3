//! Shell commands that run some tests with the project's own runner. They are printed, and never run.

mod cmake;
mod compiled;
mod javascript;
mod php;
mod python;
mod ruby;
mod suites;

use std::collections::{BTreeMap, BTreeSet};

use sightline_proto::graph::Symbol;
use sightline_proto::insight::TestCommand;
use sightline_syntax::paths::{self, file_name};

/// Past this many, a command names files in place of tests, and folders in place of files.
const MAX_SELECTORS: usize = 30;

const BUILD_FILES: &str = "CMakeLists.txt Cargo.toml Gemfile build.gradle build.gradle.kts composer.json conftest.py \
    go.mod gradlew manage.py mvnw package.json pom.xml pyproject.toml pytest.ini requirements-dev.txt requirements.txt \
    setup.cfg setup.py tox.ini";

/// The text of each file that tells how a part of the source is built, by path.
#[derive(Default)]
pub struct Runners(BTreeMap<String, String>);

/// How one test is run. Tests with equal runners share a command.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Runner {
    /// Empty, or with a final slash.
    folder: String,
    program: Vec<String>,
    style: Style,
}

/// How a runner is told which tests to run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Style {
    Pytest,
    /// By dotted names. Only Django's runner takes a package for the tests below it.
    Dotted {
        takes_packages: bool,
    },
    Paths,
    Go,
    Cargo,
    Maven,
    Gradle,
    Dotnet,
    Phpunit,
    Minitest,
    /// With the names of single tests, if CMake discovers them.
    Ctest {
        knows_tests: bool,
    },
}

struct Test<'a> {
    /// From the runner's folder.
    file: &'a str,
    /// Its classes or modules, and its own name.
    names: Vec<&'a str>,
}

impl Runner {
    fn new(folder: &str, program: &str, style: Style) -> Runner {
        Runner { folder: folder.to_owned(), program: program.split(' ').map(str::to_owned).collect(), style }
    }

    fn with(mut self, words: impl IntoIterator<Item = String>) -> Runner {
        self.program.extend(words);
        self
    }

    fn command(&self, arguments: Vec<String>) -> Option<TestCommand> {
        let command = shlex::try_join(self.program.iter().chain(&arguments).map(String::as_str)).ok()?;
        let folder = self.folder.strip_suffix('/').unwrap_or(".").to_owned();
        Some(TestCommand { command, folder, ..TestCommand::default() })
    }

    fn arguments(&self, tests: &[Test<'_>]) -> Vec<String> {
        match self.style {
            Style::Pytest => python::node_ids(tests),
            Style::Dotted { takes_packages } => python::dotted_names(tests, takes_packages),
            Style::Paths => few_paths(tests).into_iter().filter(|path| !path.is_empty()).map(as_argument).collect(),
            Style::Go => compiled::go_arguments(tests),
            Style::Cargo => compiled::cargo_arguments(tests),
            Style::Maven => compiled::maven_arguments(tests),
            Style::Gradle => compiled::gradle_arguments(tests),
            Style::Dotnet => compiled::dotnet_arguments(tests),
            Style::Phpunit => php::arguments(tests),
            Style::Minitest => ruby::minitest_arguments(tests),
            Style::Ctest { knows_tests } => cmake::arguments(tests).filter(|_| knows_tests).unwrap_or_default(),
        }
    }
}

/// The folders around `path`, nearest first. Each is empty or has a final slash.
fn folders(path: &str) -> impl Iterator<Item = &str> {
    paths::folders(path).map(|folder| if folder.is_empty() { folder } else { &path[..=folder.len()] })
}

/// The tests' files, or as many of the folders around them as keep the list short.
fn few_paths<'a>(tests: &[Test<'a>]) -> Vec<&'a str> {
    let mut paths: BTreeSet<&str> = tests.iter().map(|test| test.file).collect();
    while paths.len() > MAX_SELECTORS {
        let mut crowds = BTreeMap::<&str, usize>::new();
        paths.iter().for_each(|path| {
            *crowds.entry(folders(path.trim_end_matches('/')).next().unwrap_or_default()).or_default() += 1
        });
        let Some((folder, _)) = crowds.into_iter().max_by_key(|(folder, count)| (*count, folder.len())) else { break };
        paths.retain(|path| !path.starts_with(folder));
        paths.insert(folder);
    }
    paths.into_iter().collect()
}

/// A path that no program takes for an option.
fn as_argument(path: &str) -> String {
    if path.starts_with(['-', '@']) { format!("./{path}") } else { path.to_owned() }
}

impl Runners {
    pub fn reads(path: &str) -> bool {
        BUILD_FILES.split(' ').any(|name| name == file_name(path)) || path.ends_with(".csproj")
    }

    pub fn add(&mut self, path: &str, text: &str) {
        self.0.insert(path.to_owned(), text.to_owned());
    }

    pub fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    /// The folders around `path` that have one of `names`, nearest first, each with that file's text.
    fn around<'a>(&'a self, path: &'a str, names: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let files = move |folder: &'a str| {
            names.split(' ').filter_map(move |name| Some((folder, self.0.get(&[folder, name].concat())?.as_str())))
        };
        folders(path).flat_map(files)
    }

    fn runner(&self, test: &Symbol) -> Option<Runner> {
        match test.file.rsplit_once('.')?.1 {
            "py" => Some(self.python(test)),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => self.javascript(&test.file),
            "go" => {
                self.around(&test.file, "go.mod").next().map(|(folder, _)| Runner::new(folder, "go test", Style::Go))
            }
            "rs" => self
                .around(&test.file, "Cargo.toml")
                .next()
                .map(|(folder, _)| Runner::new(folder, "cargo test", Style::Cargo)),
            "java" | "kt" => self.maven(&test.file).or_else(|| self.gradle(&test.file)),
            "cs" => self.dotnet(&test.file),
            "php" => self.php(&test.file),
            "rb" => self.ruby(&test.file),
            "c" | "cc" | "cpp" | "cxx" => self.cmake(&test.file),
            _ => None,
        }
    }

    pub fn commands(&self, tests: &[Symbol]) -> Vec<TestCommand> {
        let mut groups = BTreeMap::<Runner, Vec<Test<'_>>>::new();
        // Only its file, and whether it is in a class, decide a test's runner.
        let mut runners = BTreeMap::new();
        for test in tests {
            let key = (&test.file, test.id.matches("::").count() > 1);
            let Some(runner) = runners.entry(key).or_insert_with(|| self.runner(test)).clone() else { continue };
            let within = test.id.strip_prefix(&test.file).unwrap_or_default();
            // Whatever follows a name only tells namesakes apart.
            let names = within.split("::").skip(1).filter_map(|name| name.split(['(', '#', '~']).next()).collect();
            let file = &test.file[runner.folder.len()..];
            groups.entry(runner).or_default().push(Test { file, names });
        }
        groups.iter().filter_map(|(runner, tests)| runner.command(runner.arguments(tests))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(files: &[(&str, &str)], ids: &[&str]) -> Vec<String> {
        let mut runners = Runners::default();
        files.iter().for_each(|(path, text)| runners.add(path, text));
        let test = |id: &&str| Symbol {
            id: id.to_string(),
            file: id.split("::").next().unwrap().to_owned(),
            ..Symbol::default()
        };
        let commands = runners.commands(&ids.iter().map(test).collect::<Vec<_>>());
        commands.into_iter().map(|it| format!("{}$ {}", it.folder, it.command)).collect()
    }

    #[test]
    fn each_project_gets_its_own_runner() {
        let fee = "site/app/tests/test_fee.py::FeeTests::test_two";
        for (files, id, expected) in [
            (&[("site/manage.py", "")][..], fee, "site$ python manage.py test app.tests.test_fee.FeeTests.test_two"),
            (
                &[("site/manage.py", ""), ("site/pytest.ini", "")],
                fee,
                "site$ python -m pytest app/tests/test_fee.py::FeeTests::test_two",
            ),
            (&[], fee, ".$ python -m unittest site.app.tests.test_fee.FeeTests.test_two"),
            (&[], "test_a.py::test_b", ".$ python -m pytest test_a.py::test_b"),
            (&[], "-x; rm.py::test_b", ".$ python -m pytest './-x; rm.py::test_b'"),
            (
                &[("package.json", r#""vitest""#), ("web/package.json", "")],
                "web/a.test.ts::adds",
                ".$ npx vitest run web/a.test.ts",
            ),
            (&[("web/package.json", r#""jest""#)], "web/a.test.js::adds", "web$ npx jest a.test.js"),
            (&[("api/go.mod", "")], "api/fee/fee_test.go::TestFee", "api$ go test ./fee -run '^(TestFee)$'"),
            (&[("core/Cargo.toml", "")], "core/src/fee.rs::tests::late", "core$ cargo test -- late"),
            (
                &[("pom.xml", ""), ("mvnw", "")],
                "src/test/java/a/FeeTest.java::FeeTest::late",
                ".$ ./mvnw test '-Dtest=FeeTest'",
            ),
            (
                &[("gradlew", ""), ("core/build.gradle", "")],
                "core/src/test/java/FeeTest.java::FeeTest::late",
                ".$ ./gradlew -p core test --tests FeeTest",
            ),
            (
                &[("T/T.csproj", "")],
                "T/FeeTests.cs::FeeTests::Late",
                "T$ dotnet test T.csproj --filter 'FullyQualifiedName~FeeTests'",
            ),
            (
                &[("composer.json", "")],
                "tests/FeeTest.php::FeeTest::testLate",
                ".$ vendor/bin/phpunit --filter FeeTest",
            ),
            (&[("composer.json", r#""pestphp/pest""#)], "tests/Fee.php::late", ".$ vendor/bin/pest tests/Fee.php"),
            (&[("Gemfile", "")], "spec/fee_spec.rb::Fee::late", ".$ bundle exec rspec spec/fee_spec.rb"),
            (&[("Gemfile", "gem 'rails'")], "test/fee_test.rb::FeeTest::late", ".$ bin/rails test test/fee_test.rb"),
            (
                &[("Gemfile", "")],
                "test/fee_test.rb::FeeTest::test_late",
                ".$ bundle exec ruby -Ilib -Itest -e 'ARGV.each { require File.expand_path(_1) }' test/fee_test.rb",
            ),
            (&[("CMakeLists.txt", "")], "fee_test.cc::Fee::Late", ".$ ctest --test-dir build"),
            (
                &[("CMakeLists.txt", ""), ("t/CMakeLists.txt", "gtest_discover_tests(t)")],
                "t/fee_test.cc::Fee::Late",
                ".$ ctest --test-dir build -R Fee.Late",
            ),
        ] {
            assert_eq!(commands(files, &[id]), [expected]);
        }
    }

    #[test]
    fn many_tests_are_named_by_class_file_or_folder() {
        let named = |id: fn(usize) -> String| {
            let ids: Vec<String> = (0..50).map(id).collect();
            commands(&[("pytest.ini", "")], &ids.iter().map(String::as_str).collect::<Vec<_>>()).concat()
        };
        assert_eq!(named(|n| format!("t/test_a.py::TestA::test_{n}")), ".$ python -m pytest t/test_a.py::TestA");
        assert_eq!(named(|n| format!("t/test_a.py::test_{n}")), ".$ python -m pytest t/test_a.py");
        assert_eq!(named(|n| format!("t/unit/test_{n}.py::test_a")), ".$ python -m pytest t/unit/");
    }
}
