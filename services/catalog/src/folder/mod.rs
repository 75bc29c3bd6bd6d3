//! Sources that are folders of this machine.

mod identity;
mod scan;
mod surroundings;
mod tracked;
mod tree;
mod watch;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use identity::{
    checked_root, folder_id, git_folder_of, home_of, homes_of, is_git_folder, linked_worktree_of, path_text,
    repository_of, resolved_as_far_as_it_exists, short_name, tree_of,
};
pub use scan::IGNORE_FILE;
use sightline_proto::OrInternal;
use sightline_proto::catalog::Source;
pub use tree::WatchedTree;
pub use watch::Watcher;

use crate::admission::{Admission, Entry};
use crate::ingest::Ingest;
use crate::sync::Tracker;
use crate::{Catalog, Result};

/// Every file that indexing `root` would see, each read as it is reached.
pub fn read_tree(root: &str, admission: Admission, data_folder: &Path) -> Result<impl Iterator<Item = Entry> + use<>> {
    let root = checked_root(root)?;
    let entries = scan::scan(&root, &BTreeSet::from([String::new()]), data_folder, None)?;
    Ok(entries.into_iter().map(move |entry| read(&root, admission, entry)))
}

fn read(root: &Path, admission: Admission, entry: Entry) -> Entry {
    if entry.file.skipped.is_some() {
        return entry;
    }
    let path = root.join(&entry.file.path);
    admission.admit(entry, || std::fs::read(path))
}

impl Catalog {
    /// Feeds `ingest` what the folder now holds at or below `paths`.
    pub async fn read_folder(
        &self,
        source: &Source,
        tracker: &Tracker,
        paths: BTreeSet<String>,
        ingest: &mut Ingest<'_>,
    ) -> Result<()> {
        let root = PathBuf::from(&source.location);
        let (watcher, data_folder, admission) = (tracker.watcher.clone(), self.data_folder.clone(), self.admission);
        let scanning = tokio::task::spawn_blocking({
            let (root, paths) = (root.clone(), paths.clone());
            move || scan::scan(&root, &paths, &data_folder, watcher.as_deref())
        });
        let mut entries = scanning.await.or_internal("scan the folder")??;
        // A file that the watcher named is read whatever its stamp says.
        entries.retain(|entry| paths.contains(&entry.file.path) || !ingest.keep(&entry.file.path, &entry.stamp));
        // Code first: parsing it takes longest, and the rest is stored meanwhile.
        entries.sort_by_cached_key(|entry| sightline_syntax::language_of(&entry.file.path).is_none());

        ingest.add_all(entries.into_iter().map(move |entry| Ok(read(&root, admission, entry)))).await
    }

    /// How many of the folder's files may differ from its newest revision.
    pub async fn pending_in_folder(&self, source: &Source) -> Result<u64> {
        let everything = BTreeSet::from([String::new()]);
        let mut known = self.manifest(&source.id, &everything).await?;
        let (root, data_folder, admission) =
            (PathBuf::from(&source.location), self.data_folder.clone(), self.admission);
        let comparing = tokio::task::spawn_blocking(move || {
            let differs = |entry: Entry| match known.remove(&entry.file.path) {
                Some(old) if !old.stamp.is_empty() && old.stamp == entry.stamp => false,
                Some(old) => old.file.hash != read(&root, admission, entry).file.hash,
                None => true,
            };
            let changed = scan::scan(&root, &everything, &data_folder, None)?
                .into_iter()
                .map(differs)
                .filter(|differs| *differs)
                .count();
            Ok((changed + known.len()) as u64)
        });
        comparing.await.or_internal("scan the folder")?
    }
}
