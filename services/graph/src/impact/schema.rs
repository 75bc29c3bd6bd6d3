//! The database as the source's schema files leave it, when they run in the order of their names.

use std::collections::{BTreeMap, BTreeSet};

use sightline_syntax::facts::{ANY, APPLICATION, Datum, EdgeKind, SchemaChange, is_test_path};

use crate::index::Index;
use crate::link::SourceFile;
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

/// How many of Alembic's migrations come before each, which says so only of the one just before it.
fn generations<'a>(files: &[&'a SourceFile]) -> BTreeMap<&'a str, usize> {
    let parents: BTreeMap<&str, Option<&str>> = files
        .iter()
        .filter_map(|it| Some((it.facts.setting("revision")?, it.facts.setting("down_revision"))))
        .collect();
    let before = |revision| {
        std::iter::successors(Some(revision), |revision| *parents.get(revision)?).take(parents.len() + 1).count()
    };
    parents.keys().map(|revision| (*revision, before(*revision))).collect()
}

impl Schema {
    /// What the migrations and schema files among `files` make.
    pub fn replay<'a>(files: impl Iterator<Item = &'a SourceFile>) -> Schema {
        let is_step = |file: &&SourceFile| {
            file.facts.setting("revision").is_some() || file.facts.schema_changes().next().is_some()
        };
        let mut files: Vec<_> = files.filter(|file| !is_test_path(&file.path)).filter(is_step).collect();
        let (generations, mut schema) = (generations(&files), Schema::default());
        files
            .sort_by_cached_key(|file| (file.facts.setting("revision").map(|it| generations[it]), natural(&file.path)));
        for file in files {
            for (change, line) in file.facts.schema_changes() {
                schema.apply(change, &file.path, line);
            }
        }
        schema
    }

    pub fn new(index: &Index) -> Schema {
        let mut schema = Schema::replay(index.project.files().map(|(_, file)| &**file));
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

    fn apply(&mut self, change: SchemaChange, path: &str, line: u32) -> Option<()> {
        // A migration of Django's does not say whether a field's column ends in `_id`, so it names both.
        let is_guess = change.subject().table.contains(APPLICATION);
        let (old, place) = (change.subject().clone().in_file(path)?, format!("{path}:{line}"));
        let new = match change {
            SchemaChange::Add(_) => {
                self.add(old);
                return Some(());
            }
            SchemaChange::Alter(_) => {
                *self.alterations.entry(old.clone()).or_default() += 1;
                self.add(old);
                return Some(());
            }
            _ if is_guess && !self.present.contains(&old) => return None,
            SchemaChange::Drop(_) => None,
            SchemaChange::Rename(_, new) => Some(new.in_file(path)?),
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
        Some(())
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
