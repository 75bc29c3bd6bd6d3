//! Which functions each test ran: gathered from a recording, or read from coverage.py's report.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;
use sightline_proto::Status;
use sightline_proto::overlay::{Coverage, Function, TestRun};

use crate::Result;
use crate::recording::Site;

#[derive(Default)]
pub struct Gathered {
    numbers: HashMap<Site, u32>,
    functions: Vec<Function>,
    runs: BTreeMap<u32, BTreeSet<u32>>,
}

impl Gathered {
    fn number(&mut self, site: Site) -> u32 {
        *self.numbers.entry(site).or_insert_with_key(|(file, qualname, line)| {
            self.functions.push(Function { file: file.clone(), qualname: qualname.clone(), line: *line });
            self.functions.len() as u32 - 1
        })
    }

    pub fn add(&mut self, test: Site, ran: Site) {
        let (test, ran) = (self.number(test), self.number(ran));
        self.runs.entry(test).or_default().insert(ran);
    }

    pub fn finish(self) -> Coverage {
        let runs = self.runs.into_iter().map(|(test, ran)| TestRun { test, ran: ran.into_iter().collect() });
        Coverage { functions: self.functions, runs: runs.collect() }
    }
}

#[derive(Deserialize)]
struct Report {
    files: BTreeMap<String, FileReport>,
}

#[derive(Deserialize)]
struct FileReport {
    /// By line.
    #[serde(default)]
    contexts: BTreeMap<u32, Vec<String>>,
}

/// pytest-cov writes `path::Class::test[case]|phase`, and `dynamic_context = test_function` a dotted name.
fn test_of(context: &str) -> Option<Site> {
    let name = context.split('[').next()?.split('|').find(|part| part.contains(['.', ':']))?;
    let (file, name) = name.split_once("::").unwrap_or(("", name));
    Some((file.to_owned(), name.replace("::", "."), 0))
}

/// The output of `coverage json --show-contexts`.
pub fn parse_coverage(bytes: &[u8]) -> Result<Coverage> {
    let invalid = |cause: String| Status::invalid_argument(format!("the coverage report is invalid: {cause}"));
    let text = sightline_syntax::text::decode_unicode(bytes).map_err(|error| invalid(error.to_string()))?;
    let report: Report = serde_json::from_str(&text)
        .map_err(|error| invalid(format!("{error}; write it with `coverage json --show-contexts`")))?;
    let mut gathered = Gathered::default();
    for (path, file) in report.files {
        for (line, contexts) in file.contexts {
            let tests = contexts.iter().filter_map(|context| test_of(context));
            tests.for_each(|test| gathered.add(test, (path.clone(), String::new(), line)));
        }
    }
    if gathered.runs.is_empty() {
        let advice =
            "measure with `--cov-context=test` or `dynamic_context = test_function`, and report with `--show-contexts`";
        return Err(invalid(format!("it names no test; {advice}")));
    }
    Ok(gathered.finish())
}
