//! The database as the source's schema files leave it, when they run in the order of their names.

use std::collections::{BTreeMap, BTreeSet};

use sightline_syntax::facts::{ANY, Datum, EdgeKind, SchemaChange, is_test_path};

use crate::index::Index;
use crate::model::{Evidence, Origin, Side, View};

#[derive(Default)]
pub struct Schema {
    pub present: BTreeSet<Datum>,
    /// What became of those that are no more.
    pub gone: BTreeMap<Datum, String>,
    /// How many statements have altered each column.
    pub alterations: BTreeMap<Datum, u32>,
}

/// Sorts `V2__` before `V10__`.
fn natural(path: &str) -> Vec<(usize, &[u8])> {
    let runs = path.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run)).collect()
}

impl Schema {
    pub fn new(index: &Index) -> Schema {
        let mut files: Vec<_> = index
            .project
            .files()
            .map(|(_, file)| file)
            .filter(|file| !is_test_path(&file.path) && file.facts.schema_changes().next().is_some())
            .collect();
        files.sort_by_cached_key(|file| natural(&file.path));
        let mut schema = Schema::default();
        for file in files {
            file.facts
                .schema_changes()
                .for_each(|(change, line)| schema.apply(change, &format!("{}:{line}", file.path)));
        }
        // What only a model declares is there too.
        let view = View { graph: &index.graph, evidence: &Evidence::default() };
        for node in index.graph.nodes().filter(|node| matches!(node.origin, Origin::Library)) {
            let is_declared = || view.sites(node.key, Side::In).any(|site| site.kind == EdgeKind::MapsTo);
            schema
                .present
                .extend(Datum::parse(&node.id).filter(|datum| !schema.gone.contains_key(datum) && is_declared()));
        }
        schema
    }

    fn apply(&mut self, change: SchemaChange, place: &str) {
        let (old, new) = match change {
            SchemaChange::Add(datum) => return self.add(datum),
            SchemaChange::Alter(datum) => {
                *self.alterations.entry(datum.clone()).or_default() += 1;
                return self.add(datum);
            }
            SchemaChange::Drop(old) => (old, None),
            SchemaChange::Rename(old, new) => (old, Some(new)),
        };
        let columns =
            self.columns(&old.table).filter(|_| old.column.is_none()).map(|column| Datum::column(&old.table, column));
        for datum in columns.collect::<Vec<_>>().into_iter().chain([old]) {
            let successor = new
                .as_ref()
                .map(|new| Datum { table: new.table.clone(), column: new.column.clone().or(datum.column.clone()) });
            let fate = successor.as_ref().map_or("dropped".to_owned(), |successor| format!("renamed to {successor}"));
            self.present.remove(&datum);
            self.gone.insert(datum, format!("{fate} at {place}"));
            successor.into_iter().for_each(|successor| self.add(successor));
        }
    }

    fn add(&mut self, datum: Datum) {
        self.gone.remove(&datum);
        self.present.insert(datum);
    }

    pub fn columns<'a>(&'a self, table: &'a str) -> impl Iterator<Item = &'a str> {
        let of_table = self.present.range(Datum::table(table)..).take_while(move |datum| datum.table == table);
        of_table.filter_map(|datum| datum.column.as_deref()).filter(|column| *column != ANY)
    }
}
