//! The folder that a session's servers see: the real one for a local caller, else a scratch copy of the revision.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use sightline_bus::Bus;
use sightline_files::SourcePath;
use sightline_proto::catalog::{self, ChangesRequest, File, Hashes, Source};
use sightline_proto::{Caller, OrInternal, Status};
use tempfile::TempDir;

use crate::Result;
use crate::text::Text;

const FILES_PER_FETCH: usize = 200;

/// Numbered as in `workspace/didChangeWatchedFiles`.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Created = 1,
    Changed = 2,
    Deleted = 3,
}

pub struct Checkout {
    pub source: String,
    pub root: PathBuf,
    scratch: Option<TempDir>,
    catalog: catalog::Client,
    revision: AtomicU64,
    files: Mutex<BTreeSet<PathBuf>>,
    updating: tokio::sync::Mutex<()>,
}

impl Checkout {
    pub fn new(bus: &Bus, caller: &Caller, source: &Source) -> Result<Checkout> {
        let (root, scratch) = if caller.local && source.kind == "folder" {
            (PathBuf::from(&source.location), None)
        } else {
            let scratch = TempDir::with_prefix("sightline-lsp-").or_internal("make a scratch folder")?;
            (scratch.path().canonicalize().or_internal("find the scratch folder")?, Some(scratch))
        };
        Ok(Checkout {
            source: source.id.clone(),
            root,
            scratch,
            catalog: catalog::client(bus.channel(&Caller::service(&caller.workspace))),
            revision: AtomicU64::new(0),
            files: Mutex::default(),
            updating: tokio::sync::Mutex::default(),
        })
    }

    pub fn is_scratch(&self) -> bool {
        self.scratch.is_some()
    }

    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    pub fn files(&self, wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        self.files.lock().iter().filter(|path| wanted(path)).cloned().collect()
    }

    /// The files among `wanted` that hold `word`.
    pub async fn mentions(&self, word: &str, wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
        let (mut files, word) = (self.files(wanted), word.to_owned());
        let search = move || {
            files.retain(|path| Text::read(path).is_ok_and(|text| text.occurrences(&word, 0).next().is_some()));
            files
        };
        tokio::task::spawn_blocking(search).await.or_internal("search the files")
    }

    /// The file that a caller's path names. A scratch checkout has no links, and no path leads out of it.
    pub fn path(&self, given: &str) -> Result<PathBuf> {
        if given.is_empty() {
            return Err(Status::invalid_argument("`file_path` is required"));
        }
        let given = crate::announce::path_of(given).unwrap_or_else(|| given.into());
        if !self.is_scratch() {
            return Ok(resolved(&self.root.join(given)));
        }
        let inside = given.strip_prefix(&self.root).unwrap_or(&given).to_string_lossy();
        if matches!(&*inside, "" | "." | "./" | "/") {
            return Ok(self.root.clone());
        }
        let outside = |_| Status::invalid_argument("name a file by its path inside the source, without `..`");
        Ok(self.root.join(SourcePath::from_argument(&inside).map_err(outside)?.as_str()))
    }

    /// Catches up with `revision`, and tells `changed` of each file that differs.
    pub async fn update(&self, revision: u64, changed: impl Fn(&Path, Change)) -> Result<()> {
        let _turn = self.updating.lock().await;
        if revision <= self.revision() {
            return Ok(());
        }
        let request = ChangesRequest { source: self.source.clone(), since: self.revision(), revision: 0 };
        let delta = self.catalog.clone().changes(request).await?.into_inner();
        let is_kept = |file: &File| file.skipped.is_none() || !self.is_scratch();
        let (kept, skipped): (Vec<File>, Vec<File>) = delta.files.into_iter().partition(is_kept);
        let present: BTreeSet<PathBuf> = kept.iter().map(|file| self.root.join(&file.path)).collect();
        let gone = match delta.complete {
            true => self.files(|path| !present.contains(path)),
            false => (delta.removed.iter().chain(skipped.iter().map(|file| &file.path)))
                .map(|path| self.root.join(path))
                .collect(),
        };
        for path in gone.iter().filter(|path| self.files.lock().remove(*path)) {
            if self.is_scratch() {
                let _ = std::fs::remove_file(path);
                // A file may take the place of an emptied folder.
                let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != self.root);
                folders.all(|folder| std::fs::remove_dir(folder).is_ok());
            }
            changed(path, Change::Deleted);
        }
        if self.is_scratch() {
            self.fetch(&kept).await?;
        }
        let mut files = self.files.lock();
        for path in present {
            changed(&path, if files.contains(&path) { Change::Changed } else { Change::Created });
            files.insert(path);
        }
        self.revision.store(delta.revision, Ordering::Release);
        Ok(())
    }

    async fn fetch(&self, files: &[File]) -> Result<()> {
        for batch in files.chunks(FILES_PER_FETCH) {
            let hashes = Hashes { hashes: batch.iter().map(|file| file.hash.clone()).collect() };
            let blobs = self.catalog.clone().get_contents(hashes).await?.into_inner().blobs;
            for (file, blob) in batch.iter().zip(blobs) {
                if let Some(problem) = blob.problem {
                    return Err(Status::internal(format!("cannot check out {}: {problem}", file.path)));
                }
                let path = self.root.join(SourcePath::new(&file.path).or_internal("check out a file")?.as_str());
                let folder = path.parent().unwrap_or(&self.root);
                let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, blob.data));
                written.or_internal("write the scratch checkout")?;
            }
        }
        Ok(())
    }
}

/// With links followed, as far as the path exists.
pub fn resolved(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => resolved(parent).join(name),
        _ => path.to_owned(),
    }
}
