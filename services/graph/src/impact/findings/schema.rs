//! The database and the code have come apart: a column is gone and still used, or a model changed and no migration did.

use std::collections::BTreeMap;

use sightline_proto::graph::Finding;
use sightline_syntax::facts::{Datum, EdgeKind, is_test_path};

use super::finding;
use crate::impact::diff::{AFTER, BEFORE, Revisions};
use crate::impact::schema::Schema;
use crate::link::Links;
use crate::model::{Evidence, NodeKey, Side, View};

/// The columns that fields of a file map to, each with the field and its line.
fn mapped(links: &Links) -> BTreeMap<Datum, (NodeKey, u32)> {
    let columns = links
        .externals
        .iter()
        .filter_map(|id| Some((NodeKey::of(id), Datum::parse(id).filter(|it| it.column.is_some())?)));
    let mapper = |column| {
        links
            .edges
            .iter()
            .find(|edge| edge.to == column && edge.kind == EdgeKind::MapsTo)
            .map(|edge| (edge.from, edge.line))
    };
    columns.filter_map(|(key, column)| Some((column, mapper(key)?))).collect()
}

pub fn apart(revisions: &Revisions<'_>) -> Vec<Finding> {
    let sides = || revisions.changes.iter().flat_map(|change| change.sides.iter().flatten());
    let migrates = sides().any(|side| {
        side.file.facts.schema_changes().next().is_some() || side.file.path.to_lowercase().contains("migrat")
    });
    match sides().any(|side| side.file.problem.is_some()) {
        true => Vec::new(),
        false if migrates => dropped_and_used(revisions),
        false => unmigrated(revisions),
    }
}

fn schema(revisions: &Revisions<'_>, side: usize) -> Schema {
    let kept =
        revisions.index.project.files().map(|(_, file)| &**file).filter(|file| !revisions.is_changed(&file.path));
    Schema::replay(
        kept.chain(revisions.changes.iter().filter_map(|change| change.sides[side].as_ref()).map(|side| &*side.file)),
    )
}

fn dropped_and_used(revisions: &Revisions<'_>) -> Vec<Finding> {
    let [before, after] = [BEFORE, AFTER].map(|side| schema(revisions, side));
    let view = View { graph: &revisions.index.graph, evidence: &Evidence::default() };
    let changed: Vec<&str> = revisions.changes.iter().map(|change| change.path.as_str()).collect();
    let (links, mut findings) = (revisions.links(AFTER, &changed), Vec::new());
    for datum in before.present.difference(&after.present) {
        let key = NodeKey::of(&datum.to_string());
        let elsewhere =
            view.sites(key, Side::In).filter_map(|site| Some((view.graph.node(site.other)?.path(), site.line)));
        let inside = changed
            .iter()
            .zip(&links)
            .flat_map(|(path, links)| links.edges.iter().filter(|edge| edge.to == key).map(|edge| (*path, edge.line)));
        // An earlier migration ran while it was still there.
        let is_current = |path: &str| {
            !path.to_lowercase().contains("migrat")
                && revisions.file(AFTER, path).is_some_and(|it| it.facts.schema_changes().next().is_none())
        };
        let fate = after.gone.get(datum).map_or("removed from the schema", String::as_str);
        let users = elsewhere
            .filter(|(path, _)| !revisions.is_changed(path))
            .chain(inside)
            .filter(|(path, _)| is_current(path));
        findings.extend(users.map(|(path, line)| {
            finding("column-still-used", path, line, format!("`{datum}` is {fate}, and is still used here"))
        }));
    }
    findings
}

fn unmigrated(revisions: &Revisions<'_>) -> Vec<Finding> {
    let changed: Vec<&str> =
        revisions.changes.iter().map(|change| change.path.as_str()).filter(|path| !is_test_path(path)).collect();
    let [old, new] =
        [BEFORE, AFTER].map(|side| revisions.links(side, &changed).into_iter().map(mapped).collect::<Vec<_>>());
    if old.iter().zip(&new).all(|(old, new)| old.keys().eq(new.keys())) {
        return Vec::new();
    }
    let (schema, mut findings) = (schema(revisions, AFTER), Vec::new());
    let lacks = |all: &[BTreeMap<Datum, _>], column: &Datum| all.iter().all(|file| !file.contains_key(column));
    for (path, (before, after)) in changed.iter().zip(old.iter().zip(&new)) {
        // Migrations are known to make these tables only if they had made all that was there.
        if before.is_empty() || !before.keys().all(|column| schema.present.contains(column)) {
            continue;
        }
        let added = after.iter().filter(|(column, _)| lacks(&old, column) && !schema.present.contains(*column));
        let removed = before.iter().filter(|(column, _)| lacks(&new, column));
        for (verb, (column, (_, line))) in added.map(|it| ("adds", it)).chain(removed.map(|it| ("drops", it))) {
            findings.push(finding(
                "migration-missing",
                path,
                *line,
                format!("the model {verb} `{column}`, and no migration does"),
            ));
        }
    }
    findings
}
