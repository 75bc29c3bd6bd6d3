//! Seeds from a diff: the smallest declarations whose words it changes.

mod contracts;
mod pairing;
mod revisions;
mod side;

use std::collections::{BTreeMap, BTreeSet};

pub use pairing::Pairing;
pub use revisions::{AFTER, BEFORE, Revisions};
use rustc_hash::{FxHashMap, FxHashSet};
pub use side::Side;
use sightline_proto::catalog::FileChange;
use sightline_proto::graph::Symbol;
use sightline_syntax::facts::{Datum, DefId, EdgeKind, NodeKind, Role, SchemaChange, Traits};
use sightline_syntax::layout::Word;
use sightline_syntax::{Facts, nature};

use super::report::symbol;
use super::seeds::seed;
use super::walk::{Concern, Standing, Step, Walk, verb};
use crate::index::in_parallel;
use crate::mentions::{Sought, is_word};
use crate::model::{Node, NodeKey, Resolution, Tie};

/// How many of the names that a file without a parser loses are looked for.
const MAX_LOST_WORDS: usize = 20;

pub struct Change {
    pub path: String,
    /// Before and after. A side is missing where the file does not exist.
    pub sides: [Option<Side>; 2],
    pub pairing: Pairing,
    /// The side that the index holds.
    pub indexed: usize,
}

impl Change {
    pub fn node(&self, side: usize, def: DefId) -> Option<Node> {
        self.sides[side].as_ref().map(|side| Node::defined(&side.file, def))
    }

    pub fn facts(&self, side: usize) -> Option<&Facts> {
        self.sides[side].as_ref().map(|side| &side.file.facts)
    }

    fn words(&self) -> [Vec<Vec<Word<'_>>>; 2] {
        self.sides.each_ref().map(|side| side.as_ref().map(Side::words).unwrap_or_default())
    }
}

impl<'a> Walk<'a> {
    pub fn seed_changes(&mut self, changes: Vec<FileChange>) {
        let project = &self.index.project;
        let changes = in_parallel(changes, |FileChange { path, before, after }| {
            let sides = [before, after].map(|bytes| bytes.map(|bytes| Side::new(&path, &bytes)));
            let is_applied = match (&sides[AFTER], project.find(&path)) {
                (Some(after), Some(indexed)) => after.is(project.get(indexed)),
                (after, indexed) => after.is_none() && indexed.is_none(),
            };
            let change =
                Change { path, sides, pairing: Pairing::default(), indexed: if is_applied { AFTER } else { BEFORE } };
            Change { pairing: Pairing::new(change.sides.each_ref().map(Option::as_ref), &change.words()), ..change }
        });
        let renamed = renamed_types(&changes);
        for change in &changes {
            match change.sides.iter().flatten().any(|side| side.file.language.is_some()) {
                true => self.seed_definitions(change, &renamed),
                false => self.seed_lost_words(change),
            }
            self.seed_imports(change);
            self.seed_schema(&change.path, change.facts(BEFORE), change.facts(AFTER));
        }
        let revisions = Revisions::new(self.index, &changes);
        self.seed_former_dependents(&revisions);
        self.seed_contracts(&revisions);
        self.findings.extend(super::findings::find(&revisions));
    }

    fn seed_definitions(&mut self, change: &Change, renamed: &FxHashMap<&str, &str>) {
        let words = change.words();
        for (old, successor) in &change.pairing.removed {
            let name = successor.and_then(|new| Some(format!("renamed to {}", change.facts(AFTER)?.name(new))));
            self.seed_definition(change, BEFORE, *old, Step::seed("removed", Concern::Removed), name);
        }
        let successors = change.pairing.removed.iter().filter_map(|(_, successor)| successor.as_ref());
        for new in change.pairing.added.iter().chain(successors) {
            self.seed_definition(change, AFTER, *new, Step::seed("added", Concern::Added), None);
        }
        for (old, new) in change.pairing.kept.iter().copied() {
            let part = |side: usize, def: DefId, in_header: bool| {
                let body_at = change.facts(side).map_or(0, |facts| facts.def(def).body_at);
                let own =
                    words[side][def.0 as usize].iter().filter(move |(offset, _)| (*offset < body_at) == in_header);
                own.map(|(_, word)| renamed.get(word).unwrap_or(word))
            };
            let differs = |in_header| !part(BEFORE, old, in_header).eq(part(AFTER, new, in_header));
            let is_function = change.facts(AFTER).is_some_and(|facts| facts.def(new).role == Role::Function);
            let (concern, what) = match (differs(true), differs(false)) {
                (false, false) => continue,
                (true, _) => (Concern::Signature, "signature"),
                (false, true) => (Concern::Body, "body"),
            };
            let def = if change.indexed == AFTER { new } else { old };
            self.seed_definition(
                change,
                change.indexed,
                def,
                Step::seed("changed", concern),
                is_function.then(|| what.to_owned()),
            );
        }
        let problem = change.sides[AFTER].as_ref().and_then(|after| after.file.problem.as_ref());
        self.warnings.extend(problem.map(|problem| format!("{}: {problem}", change.path)));
    }

    fn seed_definition(&mut self, change: &Change, side: usize, def: DefId, step: Step<'a>, what: Option<String>) {
        let Some(node) = change.node(side, def) else { return };
        if side == change.indexed && self.view.graph.node(node.key).is_some() {
            self.seeded_from_diff.push(node.key);
            self.changes.extend(what.map(|what| (node.key, what)));
            return self.push(node.key, step);
        }
        if step.concern != Concern::Added {
            self.sought.extend(Sought::of(&node));
        }
        let mentions = vec![node.id.to_string(), node.name.to_string()];
        self.absent_seeds.push(Symbol { via: step.verb.to_owned(), mentions, change: what, ..symbol(&node) });
    }

    /// An import that now leads elsewhere changes the definitions that use its name. Dropping one changes nothing.
    fn seed_imports(&mut self, change: &Change) {
        let (Some(before), Some(after)) = (change.facts(BEFORE), change.facts(AFTER)) else { return };
        let former: BTreeSet<_> = before.imports().collect();
        let moved: FxHashSet<&str> =
            after.imports().filter(|import| !former.contains(import)).map(|(name, _)| name).collect();
        let kept: BTreeMap<DefId, DefId> = change.pairing.kept.iter().map(|(old, new)| (*new, *old)).collect();
        for site in after.sites.iter().filter(|site| after.identifier(site).is_some_and(|name| moved.contains(name))) {
            let holder = after.initialised_at(site.owner, site.span.start).next().unwrap_or(site.owner);
            let Some((new, old)) = after.outwards(holder).find_map(|def| kept.get_key_value(&def)) else { continue };
            let is_changed =
                after.outwards(holder).take_while(|def| def != new).any(|def| change.pairing.added.contains(&def));
            if *new != DefId::default() && !is_changed {
                let def = if change.indexed == AFTER { new } else { old };
                self.seed_definition(
                    change,
                    change.indexed,
                    *def,
                    Step::seed("uses a changed import", Concern::Body),
                    None,
                );
            }
        }
    }

    /// Of a file that has no parser, the words that look like names and are gone from it.
    fn seed_lost_words(&mut self, change: &Change) {
        let [before, after] = change.sides.each_ref().map(|side| side.as_ref().map_or("", |side| side.text.as_str()));
        if nature::is_generated(&change.path, before) {
            return;
        }
        let [old, new] = [before, after].map(|text| text.lines().collect::<BTreeSet<_>>());
        let words = |line: &&'_ str| line.split(|letter| !is_word(letter)).map(str::to_owned).collect::<Vec<_>>();
        let still_there: FxHashSet<String> = new.difference(&old).flat_map(words).collect();
        let lost: BTreeSet<String> =
            old.difference(&new).flat_map(words).filter(|word| !still_there.contains(word)).collect();
        let is_compound = |word: &str| word.chars().skip(1).any(|letter| letter == '_' || letter.is_uppercase());
        let mut names: Vec<&String> = lost
            .iter()
            .filter(|word| word.len() > 3 && word.starts_with(|it: char| it.is_alphabetic() || it == '_'))
            .collect();
        // Among many changed words, plain ones are more likely prose or keywords than names.
        if names.len() > 3 {
            names.retain(|word| is_compound(word));
        }
        self.sought.extend(names.into_iter().take(MAX_LOST_WORDS).map(|word| Sought::word(word)));
    }

    fn seed_schema(&mut self, path: &str, before: Option<&Facts>, after: Option<&Facts>) {
        let [old, new] = [before, after].map(|facts| {
            facts.into_iter().flat_map(Facts::schema_changes).map(|(change, _)| change).collect::<Vec<_>>()
        });
        for change in
            new.iter().filter(|change| !old.contains(change)).chain(old.iter().filter(|change| !new.contains(change)))
        {
            let is_known = |datum: &Datum| {
                matches!(change, SchemaChange::Add(_))
                    || self.view.graph.node(NodeKey::of(&datum.to_string())).is_some()
            };
            change
                .subject()
                .clone()
                .in_file(path)
                .filter(is_known)
                .into_iter()
                .for_each(|datum| self.seed_datum(&datum, seed("changed")));
        }
        // A statement whose names stay the same may still change a column's type, or a view's query.
        let declares = |facts: &Facts| {
            facts.defs.iter().all(|def| !matches!(def.role, Role::Function | Role::Class))
                && facts.defs.iter().any(|def| matches!(def.kind, NodeKind::Table | NodeKind::View))
        };
        if let Some(facts) = after
            .filter(|facts| old == new && declares(facts) && before.is_some_and(|before| before.touches().count() > 0))
        {
            let tables =
                facts.schema_changes().map(|(change, _)| change).filter(|change| change.subject().column.is_none());
            tables.for_each(|change| self.seed_datum(change.subject(), seed("may have changed")));
        }
    }

    /// Nothing leads to a node that has gone, so the files around it are linked once more as they were before.
    fn seed_former_dependents(&mut self, revisions: &Revisions<'_>) {
        let gone = revisions.removed().filter(|(change, ..)| change.indexed == AFTER);
        let gone: FxHashMap<NodeKey, Node> = gone.map(|(_, node, _)| (node.key, node)).collect();
        if gone.is_empty() {
            return;
        }
        let paths = revisions.dependents(&gone.values().map(sought_name).collect::<Vec<_>>());
        for (path, links) in paths.iter().zip(revisions.links(BEFORE, &paths)) {
            for edge in links.edges.iter().filter(|edge| matches!(edge.tie, Tie::Named | Tie::Qualifier)) {
                let from =
                    |node: &Node, hops, verb| Step::seed("", Concern::Removed).onward(node.id.to_string(), hops, verb);
                match (gone.get(&edge.from), gone.get(&edge.to), verb(edge.kind)) {
                    (Some(node), None, _) if edge.kind == EdgeKind::Overrides => {
                        self.push(edge.to, Step { standing: Standing::Overridden, ..from(node, 0, "may dispatch to") })
                    }
                    (None, Some(node), Some(verb)) if edge.resolution != Resolution::Argument => {
                        let step = from(node, 1, verb);
                        // In a changed file the line has moved or been mended. If it still stands, it has a finding.
                        if !revisions.is_changed(path) {
                            self.note_use(edge.from, edge.line, &step);
                        }
                        if !revisions.is_changed(path) || edge.kind != EdgeKind::Imports {
                            self.push(edge.from, step);
                        }
                    }
                    _ => {}
                }
            }
        }
    }
}

/// A word that any file which depends on `node` has. It is empty if there is none.
pub fn sought_name(node: &Node) -> &str {
    if node.role() == Role::File || node.has(Traits::UNNAMED) { "" } else { &node.name }
}

/// The new name of each renamed type. Code in which nothing but this changes behaves as before.
fn renamed_types(changes: &[Change]) -> FxHashMap<&str, &str> {
    let pairs = changes.iter().flat_map(|change| {
        change.pairing.removed.iter().filter_map(move |(old, new)| {
            let (before, after) = (change.facts(BEFORE)?, change.facts(AFTER)?);
            (before.def(*old).role == Role::Class).then_some((before.name(*old), after.name((*new)?)))
        })
    });
    pairs.collect()
}
