//! Sources that are folders of this machine.

mod identity;
mod scan;
mod watch;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use identity::{checked_root, home_of, path_text, resolved_as_far_as_it_exists, short_name};
use sightline_proto::OrInternal;
use sightline_proto::catalog::Source;
pub use watch::Watcher;

use crate::admission::{Admission, Entry};
use crate::ingest::Ingest;
use crate::sync::Tracker;
use crate::{Catalog, Result};

/// How much is read before it is handed on, so that parsing starts early and memory stays flat.
const BATCH_BYTES: u64 = 1 << 20;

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

        let (sender, mut batches) = tokio::sync::mpsc::channel(1);
        let reading = tokio::task::spawn_blocking(move || {
            let mut entries = entries.into_iter().peekable();
            while entries.peek().is_some() {
                let (mut batch, mut bytes) = (Vec::new(), 0);
                while let Some(entry) = entries.next_if(|_| bytes < BATCH_BYTES) {
                    let entry = read(&root, admission, entry);
                    bytes += entry.content.as_ref().map_or(0, Vec::len) as u64;
                    batch.push(entry);
                }
                if sender.blocking_send(batch).is_err() {
                    return;
                }
            }
        });
        while let Some(batch) = batches.recv().await {
            ingest.add(batch).await?;
        }
        reading.await.or_internal("read the folder")
    }
}
