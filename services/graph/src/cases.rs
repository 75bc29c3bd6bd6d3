//! Runs the resolution cases in `cases/*.md`, and checks on their files that an edited graph equals a fresh one.
//!
//! A `##` heading starts a project, and each `###` below it a case with one idea. A fenced block whose info string ends
//! in a path is a file. An `edges` block lists `FROM KIND TO`:
//! for each `FROM KIND` that it mentions, the list is complete, and `FROM KIND -` expects none.
//! `GAP` is a kind whose targets are names, and `IS` one whose target is the node's type.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

use crate::index::Index;
use crate::link::SourceFile;
use crate::model::{Evidence, Side, View};

pub type Files = BTreeMap<String, String>;

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub files: Files,
    /// Each line with the idea that it is under.
    expected: Vec<(String, String)>,
}

pub fn cases() -> Vec<Case> {
    let mut paths: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    let mut cases: Vec<Case> = Vec::new();
    for path in paths {
        let text = std::fs::read_to_string(&path).unwrap();
        let (mut lines, mut idea) = (text.lines(), "");
        while let Some(line) = lines.next() {
            if let Some(name) = line.strip_prefix("## ") {
                cases
                    .push(Case { name: format!("{}: {name}", path.file_name().unwrap().display()), ..Case::default() });
                idea = "";
            } else if let Some(name) = line.strip_prefix("### ") {
                idea = name;
            } else if let Some(info) = line.strip_prefix("```") {
                let (case, body) = (cases.last_mut().unwrap(), lines.by_ref().take_while(|line| *line != "```"));
                match info.rsplit(' ').next().unwrap() {
                    "edges" => case
                        .expected
                        .extend(body.filter(|line| !line.is_empty()).map(|line| (line.to_owned(), idea.to_owned()))),
                    path => _ = case.files.insert(path.to_owned(), body.map(|line| format!("{line}\n")).collect()),
                }
            }
        }
    }
    cases
}

fn source_file(path: &str, text: &str) -> SourceFile {
    let facts = sightline_syntax::language_of(path).and_then(|language| language.extract(text.as_bytes()).ok());
    SourceFile::new(path.to_owned(), blake3::hash(text.as_bytes()).to_string(), facts.ok_or(None))
}

fn source_files(files: &Files) -> Vec<SourceFile> {
    files.iter().map(|(path, text)| source_file(path, text)).collect()
}

pub fn fresh(files: &Files) -> Index {
    Index::restore(source_files(files), Default::default()).0
}

/// Every node, edge and gap as a line of an `edges` block, with its lines and resolution.
fn describe(index: &Index) -> BTreeSet<(String, String)> {
    let view = View { graph: &index.graph, evidence: &Evidence::default() };
    let mut lines = BTreeSet::new();
    for node in view.graph.nodes() {
        lines.insert((
            format!("{} IS {}", node.id, node.kind.name()),
            format!("{:?} {}", node.lines(), view.calls_that_may_reach(node).count()),
        ));
        lines.extend(view.gaps(node.key).map(|gap| (format!("{} GAP {}", node.id, gap.name), format!("{gap:?}"))));
        assert!(
            view.sites(node.key, Side::Out).all(|site| view.graph.node(site.other).is_some()),
            "{} has a loose edge",
            node.id
        );
        for edge in [Side::In, Side::Out].into_iter().flat_map(|side| view.edges(node.key, side, |_| true)) {
            lines.insert((
                format!("{} {} {}", view.id(edge.key.from), edge.key.kind.name(), view.id(edge.key.to)),
                format!("{edge:?}"),
            ));
        }
    }
    lines
}

#[test]
fn every_case_resolves_as_written() {
    let mut failures = Vec::new();
    for case in cases() {
        assert!(!case.expected.is_empty(), "{} expects nothing", case.name);
        let actual: BTreeSet<String> = describe(&fresh(&case.files)).into_iter().map(|(line, _)| line).collect();
        let subject = |line: &str| line.rsplit_once(' ').unwrap().0.to_owned();
        let ideas: BTreeMap<String, &String> = case.expected.iter().map(|(line, idea)| (subject(line), idea)).collect();
        let is_node =
            |line: &str| actual.iter().any(|known| subject(known) == format!("{} IS", line.split(' ').next().unwrap()));
        let missing = case
            .expected
            .iter()
            .filter(|(line, _)| if line.ends_with(" -") { !is_node(line) } else { !actual.contains(line) });
        failures.extend(missing.map(|(line, idea)| format!("{}: {idea}: missing {line}", case.name)));
        let extra = actual
            .iter()
            .filter(|line| ideas.contains_key(&subject(line)) && case.expected.iter().all(|(known, _)| known != *line));
        failures.extend(extra.map(|line| format!("{}: {}: unexpected {line}", case.name, ideas[&subject(line)])));
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

/// Deletes, restores, renames or garbles one file, and returns the paths written and removed.
pub fn edit(files: &mut Files, original: &Files, random: &mut StdRng) -> (Vec<String>, Vec<String>) {
    let (path, text) = original.iter().choose(random).map(|(path, text)| (path.clone(), text.clone())).unwrap();
    let mut lines: Vec<&str> = text.lines().collect();
    let place = random.random_range(0..=lines.len());
    match random.random_range(0..6) {
        0 => return (Vec::new(), files.remove(&path).map(|_| path).into_iter().collect()),
        1 if let Some(text) = files.remove(&path) => {
            let moved = format!("{}{path}", ["src/", "moved/", "x"].choose(random).unwrap());
            files.insert(moved.clone(), text);
            return (vec![moved], vec![path]);
        }
        2 => lines.truncate(place),
        3 => _ = lines.drain(place.saturating_sub(2)..place),
        4 => lines.insert(place, original.values().flat_map(|text| text.lines()).choose(random).unwrap_or_default()),
        _ => {}
    }
    files.insert(path.clone(), lines.join("\n"));
    (vec![path], Vec::new())
}

#[test]
fn after_any_edits_the_graph_equals_a_fresh_one() {
    for (seed, case) in (0..).zip(cases()) {
        let mut random = StdRng::seed_from_u64(seed);
        let mut files = case.files.clone();
        let mut index = fresh(&files);
        let stored = index.linked.clone();
        for step in 0..8 * case.files.len().min(5) {
            let (written, removed) = edit(&mut files, &case.files, &mut random);
            index.update(written.iter().map(|path| source_file(path, &files[path])).collect(), removed);
            assert_eq!(describe(&index), describe(&fresh(&files)), "{}, step {step}", case.name);
        }
        assert_eq!(
            describe(&Index::restore(source_files(&files), stored).0),
            describe(&index),
            "{}, after a restart",
            case.name
        );
    }
}

#[test]
fn an_edit_relinks_only_its_dependents_and_a_restart_nothing() {
    let files: Files = [("a.py", "def f(): pass"), ("b.py", "from a import f\nf()"), ("c.py", "def g(): pass")]
        .map(|(path, text)| (path.to_owned(), text.to_owned()))
        .into();
    let (mut index, restart) = Index::restore(source_files(&files), fresh(&files).linked);
    assert_eq!(restart.written, [""; 0]);
    let mut relinked = index.update(vec![source_file("a.py", "def f(): return 1")], Vec::new()).written;
    relinked.sort();
    assert_eq!(relinked, ["a.py", "b.py"]);
}

#[test]
fn every_prelude_parses() {
    for semantics in sightline_syntax::LANGUAGES.iter().map(|language| language.semantics()) {
        let (path, prelude) = semantics.prelude;
        for text in semantics.stubs.iter().map(|stub| stub.text).chain([prelude]) {
            assert_eq!(source_file(path, text).problem, None, "{path}: {text:.60}");
        }
    }
}

#[test]
fn code_beside_extreme_nesting_is_still_linked() {
    let deep = |open: &str, close: &str| [open.repeat(2000), "1".into(), close.repeat(2000)].concat();
    let methods = |body: String| format!("class A {{ void f() {{ g(); }} void g() {{ {body}; }} }}");
    let files = [
        ("a.ts", format!("function f() {{ g() }} function g() {{ {} }}", deep("g(() => ", ")"))),
        ("a.java", methods(deep("g(x -> ", ")"))),
        ("a.cs", methods(deep("g(new A(", "))"))),
        ("a.go", format!("package a\nfunc f() {{ g() }}\nfunc g() {{ {} }}", deep("g(", ")"))),
        ("a.c", format!("int f() {{ g(); }} int g() {{ {}; }}", deep("g(", ")"))),
        ("a.kt", format!("fun f() {{ g() }}\nfun g() {{ {} }}", deep("g(", ")"))),
        ("a.php", format!("<?php function f() {{ g(); }} function g() {{ {}; }}", deep("g(", ")"))),
        ("a.rb", format!("def f = g\ndef g = {}", deep("g(", ")"))),
        (
            "a.vue",
            format!("<script>function f() {{ g() }} function g() {{}}</script><template>{{{{ {} }}}}", deep("g(", ")")),
        ),
        ("a.rs", format!("fn f() {{ g() }} fn g() {{ {} }}", deep("g(|| ", ")"))),
    ];
    for (path, text) in files {
        let index = fresh(&[(path.to_owned(), text)].into());
        let calls = |(line, _): &(String, String)| line.contains("::f CALLS ") && line.ends_with("::g");
        assert!(describe(&index).iter().any(calls), "{path}");
    }
}
