//! Sorts what a walk reached into an answer.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use sightline_bus::checkpoint;
use sightline_proto::graph::{self, Basis, Mention, Reached, Symbol, TableUse};
use sightline_syntax::facts::{ANY, Datum, EdgeKind, NodeKind, Role};

use super::callers::called_by;
use super::walk::{Concern, Standing, Step, Walk};
use crate::mentions::Sought;
use crate::model::{Node, NodeKey, Origin, Side};

pub fn symbol(node: &Node) -> Symbol {
    let (line, line_end) = node.lines();
    let (id, name, file) = (node.id.to_string(), node.name.to_string(), node.path().to_owned());
    let complexity = node.def().filter(|def| def.role == Role::Function).map(|def| def.complexity);
    Symbol { id, name, r#type: node.kind.name().to_owned(), file, line, line_end, complexity, ..Symbol::default() }
}

impl<'a> Walk<'a> {
    /// The answer so far, and the words whose mentions complete it.
    pub fn report(mut self, mut basis: Basis) -> (Reached, Vec<Sought>) {
        let mut visited: Vec<(&Step<'a>, &Node)> =
            self.steps.iter().filter_map(|(key, step)| Some((step, self.view.graph.node(*key)?))).collect();
        visited.sort_by_cached_key(|(step, node)| {
            checkpoint();
            (step.depth, step.concern, node.is_in_tests(), node.path(), node.lines().0, &node.id)
        });
        let mut reached = Reached { beyond_depth: self.beyond.len() as u64, ..Reached::default() };
        let mut sought = std::mem::take(&mut self.sought);
        for (step, node) in &visited {
            checkpoint();
            if step.standing == Standing::Seed {
                let (called_by, change) =
                    (called_by(self.index, self.view, node), self.changes.get(&node.key).cloned());
                reached.seeds.push(Symbol { called_by, change, ..self.describe(node, step) });
                let is_column =
                    self.targets(node.key, &[EdgeKind::MapsTo]).next().is_some() && node.role() != Role::Class;
                let words = Sought::of(node).into_iter().filter(|_| step.concern != Concern::Added);
                let is_redeclared = step.concern == Concern::Removed
                    || step.concern == Concern::Signature && self.changes.contains_key(&node.key);
                sought.extend(words.map(|one| Sought {
                    travels: one.travels || is_column && !step.from.is_empty(),
                    kin: if is_redeclared { self.kin(node.key) } else { one.kin },
                    ..one
                }));
            }
            if node.is_test() {
                reached.tests.push(self.describe(node, step));
            } else if let Some(routes) = self.index.contracts.endpoints.get(&node.key) {
                reached
                    .endpoints
                    .extend(routes.iter().map(|route| Symbol { name: route.clone(), ..self.describe(node, step) }));
            } else if step.standing == Standing::Reached
                && step.depth <= self.limit
                && node.kind != NodeKind::ApiEndpoint
            {
                reached.affected.push(self.describe(node, step));
            }
        }
        reached.tables = self.tables(&visited);
        reached.untested = self.untested();
        // A seed's unresolved names are its mentions in code, which are counted with those.
        let onward = visited.iter().filter(|(step, node)| {
            step.standing != Standing::Seed && step.depth < self.limit && !node.is_constructor()
        });
        let mut tried = FxHashSet::default();
        let calls = onward
            .filter(|(_, node)| tried.insert(node.as_callee()))
            .inspect(|_| checkpoint())
            .flat_map(|(_, node)| self.view.calls_that_may_reach(node))
            .filter(|call| !self.steps.contains_key(&call.caller));
        reached.unresolved_sites = calls.map(|call| (call.caller, call.line)).collect::<FxHashSet<_>>().len() as u64;
        self.imports.sort_unstable();
        self.imports.dedup();
        let import = |(file, line, name): &(&str, u32, &str)| Mention {
            file: (*file).to_owned(),
            line: *line,
            kind: "import".to_owned(),
            name: (*name).to_owned(),
            ..Mention::default()
        };
        reached.imports = self.imports.iter().map(import).collect();
        self.findings.sort_by(|a, b| (&a.file, a.line, &a.message).cmp(&(&b.file, b.line, &b.message)));
        self.findings.dedup();

        self.absent_seeds.sort_by(|a, b| a.id.cmp(&b.id));
        self.absent_seeds.dedup_by(|a, b| a.id == b.id);
        reached.seeds.append(&mut self.absent_seeds);
        basis.warnings.append(&mut self.warnings);
        (
            Reached {
                basis: Some(basis),
                findings: self.findings,
                crossings: self.crossed.into_values().collect(),
                still_provided: self.still_provided,
                ..reached
            },
            sought,
        )
    }

    fn describe(&self, node: &Node, step: &Step<'_>) -> Symbol {
        // A table's declaration only stands between the table and its model.
        let passed = self
            .steps
            .get(&NodeKey::of(&step.from))
            .filter(|before| before.standing == Standing::Passed && before.verb == "maps to");
        let from = passed.map_or(&step.from, |before| &before.from).to_string();
        let mut described =
            Symbol { depth: step.depth, via: format!("{} {from}", step.verb).trim().to_owned(), from, ..symbol(node) };
        described.mentions = self.index.overview().mentions(node);
        let mut uses: Vec<_> =
            self.uses.get(&node.key).into_iter().flatten().filter(|it| it.depth <= step.depth.max(1)).collect();
        // A line that both reads and writes is said to write.
        uses.sort_by_key(|it| (it.line, it.verb != "writes", it.verb));
        uses.dedup_by_key(|it| it.line);
        described.uses =
            uses.iter().map(|it| graph::Use { line: it.line, verb: it.verb.to_owned(), text: String::new() }).collect();
        if let Origin::Library = node.origin {
            let declarations = self.view.sites(node.key, Side::In).filter(|site| site.kind == EdgeKind::MapsTo);
            let declared = declarations
                .filter_map(|site| Some((self.view.graph.node(site.other)?.path(), site.line)))
                .min_by_key(|(path, line)| (!path.ends_with(".sql"), *path, *line));
            (described.file, described.line) =
                declared.map_or((described.file, 0), |(path, line)| (path.to_owned(), line));
            described.line_end = described.line;
            described.mentions.extend((node.kind != NodeKind::ExternalLibrary).then(|| node.name.to_string()));
        }
        described
    }

    /// The tables that the seeds are or use, each with those who use it among all that was reached.
    fn tables(&self, visited: &[(&Step<'a>, &Node)]) -> Vec<TableUse> {
        let mut tables = BTreeMap::<String, TableUse>::new();
        let table_of =
            |node: NodeKey| Datum::parse(self.view.id(node)).map(|datum| datum.table).filter(|table| table != ANY);
        let mapped = |node: NodeKey| {
            self.view.sites(node, Side::Out).filter(|site| site.kind == EdgeKind::MapsTo).map(|site| site.other)
        };
        // From a model to its declaration, and on to the table.
        let tables_behind = |node: NodeKey| {
            [node].into_iter().chain(mapped(node)).chain(mapped(node).flat_map(mapped)).filter_map(table_of)
        };
        for (step, node) in visited.iter().filter(|(_, node)| !node.is_in_tests()) {
            checkpoint();
            if step.depth == 0 {
                tables_behind(node.key).for_each(|table| _ = tables.entry(table).or_default());
            }
            for site in self
                .view
                .sites(node.key, Side::Out)
                .filter(|site| matches!(site.kind, EdgeKind::Reads | EdgeKind::Writes))
            {
                for table in tables_behind(site.other)
                    .filter(|table| step.depth == 0 || tables.contains_key(table))
                    .collect::<Vec<_>>()
                {
                    let usage = tables.entry(table).or_default();
                    let users = if site.kind == EdgeKind::Reads { &mut usage.read_by } else { &mut usage.written_by };
                    users.extend((users.last().map(String::as_str) != Some(&node.id)).then(|| node.id.to_string()));
                }
            }
        }
        let schema = &self.index.overview().schema;
        tables
            .into_iter()
            .map(|(name, usage)| TableUse {
                columns: schema.columns(&name).map(str::to_owned).collect(),
                name,
                ..usage
            })
            .collect()
    }
}
