//! A folder's manifest, kept current without a store, for a client that pushes it again and again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sightline_proto::catalog::File;

use super::scan::{is_within, scan};
use super::{Watcher, read};
use crate::Result;
use crate::admission::{Admission, Entry};

pub struct WatchedTree {
    root: PathBuf,
    data_folder: PathBuf,
    admission: Admission,
    watcher: Watcher,
    entries: parking_lot::Mutex<BTreeMap<String, Entry>>,
}

impl WatchedTree {
    pub fn new(root: &str, admission: Admission, data_folder: &Path, poll: bool) -> Result<WatchedTree> {
        let root = super::checked_root(root)?;
        let watcher = Watcher::new(&root, poll);
        Ok(WatchedTree { root, data_folder: data_folder.to_owned(), admission, watcher, entries: Default::default() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Completes when something may have changed.
    pub async fn changed(&self) {
        self.watcher.changed().await;
    }

    /// Takes in every change made before the call, and says whether the manifest now differs.
    pub async fn refresh(&self) -> Result<bool> {
        self.watcher.catch_up().await;
        tokio::task::block_in_place(|| self.rescan().inspect_err(|_| self.watcher.doubt_everything()))
    }

    pub fn files(&self) -> Vec<File> {
        self.entries.lock().values().map(|entry| entry.file.clone()).collect()
    }

    fn rescan(&self) -> Result<bool> {
        let (mut entries, paths) = (self.entries.lock(), self.watcher.take());
        if paths.is_empty() {
            return Ok(false);
        }
        let found = scan(&self.root, &paths, &self.data_folder, Some(&self.watcher))?;
        let mut known: BTreeMap<String, Entry> = entries.extract_if(.., |path, _| is_within(&paths, path)).collect();
        let mut differs = false;
        for entry in found {
            let entry = match known.remove(&entry.file.path) {
                Some(old) if !old.stamp.is_empty() && old.stamp == entry.stamp => old,
                old => {
                    let new = Entry { content: None, ..read(&self.root, self.admission, entry) };
                    differs |= old.is_none_or(|old| {
                        (old.file.hash, old.file.skipped) != (new.file.hash.clone(), new.file.skipped.clone())
                    });
                    new
                }
            };
            entries.insert(entry.file.path.clone(), entry);
        }
        Ok(differs || !known.is_empty())
    }
}
