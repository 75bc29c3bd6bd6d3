//! Sorts what a walk reached into an answer.

use std::collections::{BTreeMap, BTreeSet};

use sightline_proto::graph::{Basis, Reached, Symbol, TableUse, UnresolvedSite};
use sightline_syntax::facts::{ANY, Datum, EdgeKind, NodeKind, Role};

use super::walk::{Standing, Step, Walk};
use crate::model::{Node, NodeKey, Origin, Side};

const MAX_CANDIDATES: usize = 50;

pub fn symbol(node: &Node) -> Symbol {
    let (line, line_end) = node.lines();
    let (id, name, file) = (node.id.to_string(), node.name.to_string(), node.path().to_owned());
    let complexity = node.def().filter(|def| def.role == Role::Function).map(|def| def.complexity);
    Symbol { id, name, r#type: node.kind.name().to_owned(), file, line, line_end, complexity, ..Symbol::default() }
}

impl<'a> Walk<'a> {
    pub fn report(mut self, mut basis: Basis) -> Reached {
        let mut visited: Vec<(&Step<'a>, &Node)> =
            self.steps.iter().filter_map(|(key, step)| Some((step, self.view.graph.node(*key)?))).collect();
        visited.sort_by_cached_key(|(step, node)| {
            (step.depth, node.is_in_tests(), node.role() == Role::File, node.path(), node.lines().0, &node.id)
        });
        let mut reached = Reached { beyond_depth: self.beyond.len() as u64, ..Reached::default() };
        for (step, node) in &visited {
            let is_test = matches!(&node.origin, Origin::Source(file, def) if file.facts.is_test(&file.path, *def));
            if step.standing == Standing::Seed {
                reached.seeds.push(self.describe(node, step));
            }
            if is_test {
                reached.tests.push(self.describe(node, step));
            } else if let Some(routes) = self.index.overview().routes.endpoints.get(&node.key) {
                reached
                    .endpoints
                    .extend(routes.iter().map(|route| Symbol { name: route.clone(), ..self.describe(node, step) }));
            } else if step.standing == Standing::Reached && step.depth <= self.limit {
                reached.affected.push(self.describe(node, step));
            }
        }
        reached.tables = self.tables(visited.iter().map(|(_, node)| *node));

        let is_callable = |node: &Node| matches!(node.role(), Role::Function | Role::Class) && !node.is_constructor();
        let callable = || visited.iter().filter(|(step, node)| is_callable(node) && step.depth < self.limit.max(1));
        let names: BTreeSet<&str> = callable().map(|(_, node)| &*node.name).collect();
        reached.unresolved_sites = names.iter().map(|name| self.view.graph.gaps_named(name)).sum();
        reached.candidates =
            self.candidates(&callable().filter(|(step, _)| step.depth == 0).map(|(_, node)| &*node.name).collect());

        self.absent_seeds.sort_by(|a, b| a.id.cmp(&b.id));
        self.absent_seeds.dedup_by(|a, b| a.id == b.id);
        reached.seeds.append(&mut self.absent_seeds);
        basis.warnings.append(&mut self.warnings);
        Reached { basis: Some(basis), ..reached }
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

    fn tables(&self, nodes: impl Iterator<Item = &'a Node>) -> Vec<TableUse> {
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
        for node in nodes.filter(|node| !node.is_in_tests()) {
            tables_behind(node.key).for_each(|table| _ = tables.entry(table).or_default());
            for site in self
                .view
                .sites(node.key, Side::Out)
                .filter(|site| matches!(site.kind, EdgeKind::Reads | EdgeKind::Writes))
            {
                for table in tables_behind(site.other) {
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

    fn candidates(&self, names: &BTreeSet<&str>) -> Vec<UnresolvedSite> {
        if names.iter().all(|name| self.view.graph.gaps_named(name) == 0) {
            return Vec::new();
        }
        let named = self.view.graph.all_gaps().filter(|(_, gap)| names.contains(&*gap.name));
        let mut sites: Vec<(&Node, u32, &str)> =
            named.filter_map(|(node, gap)| Some((self.view.graph.node(node)?, gap.line, &*gap.name))).collect();
        sites.sort_by_key(|(node, line, name)| (node.path(), *line, *name));
        let site = |(node, line, name): (&Node, u32, &str)| UnresolvedSite {
            id: node.id.to_string(),
            file: node.path().to_owned(),
            line,
            name: name.to_owned(),
        };
        sites.into_iter().take(MAX_CANDIDATES).map(site).collect()
    }
}
