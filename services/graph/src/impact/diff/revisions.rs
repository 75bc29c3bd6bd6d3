//! The whole source as it is on each side of a diff, whichever of them the index holds.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_syntax::facts::DefId;

use super::Change;
use crate::index::{Index, in_parallel};
use crate::link::{Key, Links, Overlay, Revision, SourceFile, link};
use crate::model::Node;

pub const BEFORE: usize = 0;
pub const AFTER: usize = 1;

pub struct Revisions<'a> {
    pub index: &'a Index,
    pub changes: &'a [Change],
    overlays: [Overlay; 2],
    changed: FxHashSet<&'a str>,
    /// By path. Several rules read the same file's links, and it is linked once for each side.
    relinked: FxHashMap<&'a str, [OnceLock<Box<Links>>; 2]>,
}

impl<'a> Revisions<'a> {
    pub fn new(index: &'a Index, changes: &'a [Change]) -> Revisions<'a> {
        let changed: FxHashSet<&str> = changes.iter().map(|change| change.path.as_str()).collect();
        let overlay = |side: usize| {
            let files = changes.iter().filter_map(|change| change.sides[side].as_ref()).map(|side| &side.file);
            Overlay::new(&index.project, changed.iter().copied(), files.filter(|file| file.language.is_some()))
        };
        let paths = index.linked.keys().map(String::as_str).chain(changed.iter().copied());
        let relinked = paths.map(|path| (path, Default::default())).collect();
        Revisions { index, changes, overlays: [BEFORE, AFTER].map(overlay), changed, relinked }
    }

    pub fn revision(&self, side: usize) -> Revision<'_> {
        Revision { project: &self.index.project, overlay: Some(&self.overlays[side]) }
    }

    pub fn file(&self, side: usize, path: &str) -> Option<&Arc<SourceFile>> {
        Some(self.revision(side).get(self.revision(side).find(path)?))
    }

    pub fn is_changed(&self, path: &str) -> bool {
        self.changed.contains(path)
    }

    /// Each definition that the diff removes, with its successor if it is renamed.
    pub fn removed(&self) -> impl Iterator<Item = (&'a Change, Node, Option<DefId>)> {
        let each = |change: &'a Change| {
            change.pairing.removed.iter().filter_map(move |(old, new)| Some((change, change.node(BEFORE, *old)?, *new)))
        };
        self.changes.iter().flat_map(each)
    }

    /// The changed files, and those whose links may differ between the sides and that have one of `words`.
    pub fn dependents(&self, words: &[&str]) -> Vec<&'a str> {
        let mut keys = FxHashSet::default();
        for change in self.changes {
            let [old, new] =
                change.sides.each_ref().map(|side| side.as_ref().map_or(&[][..], |side| &side.file.offers));
            keys.extend(
                old.iter()
                    .filter(|key| new.binary_search(key).is_err())
                    .chain(new.iter().filter(|key| old.binary_search(key).is_err())),
            );
            keys.insert(Key::content(&change.path));
        }
        let has_word =
            |path: &str| self.file(AFTER, path).is_some_and(|file| words.iter().any(|word| file.facts.has_text(word)));
        let others = self
            .index
            .linked
            .iter()
            .filter(|(path, linked)| !self.is_changed(path) && linked.depends_on(&keys) && has_word(path));
        let mut paths: Vec<&str> = others.map(|(path, _)| path.as_str()).chain(self.changed.iter().copied()).collect();
        paths.sort_unstable();
        paths
    }

    /// The links of each of `paths` on one side. They are empty for a file that is not there.
    pub fn links(&self, side: usize, paths: &[&str]) -> Vec<&Links> {
        let is_indexed = self.changes.iter().all(|change| {
            change.indexed == side || change.sides.iter().flatten().all(|side| side.file.language.is_none())
        });
        in_parallel(paths.to_vec(), |path| match self.index.linked.get(path) {
            Some(stored) if is_indexed && !self.is_changed(path) => &stored.links,
            _ => &**self.relinked[path][side].get_or_init(|| {
                Box::new(self.revision(side).find(path).map(|file| link(self.revision(side), file)).unwrap_or_default())
            }),
        })
    }
}
