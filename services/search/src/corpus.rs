//! One source's or one collection's index in this process, and how it catches up.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use sightline_files::{FileLock, LockError};
use sightline_proto::{OrInternal, Status};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::chunking::Entry;
use crate::keyword::{FORMAT, Snapshot, Writer};
use crate::meaning::Meaning;
use crate::{Result, Service, blocking};

pub struct Corpus {
    pub workspace: String,
    /// A source's id, or a collection's name after its workspace's id.
    pub id: String,
    folder: PathBuf,
    snapshot: Mutex<Option<Arc<Snapshot>>>,
    pub meaning: Meaning,
    pub closed: CancellationToken,
}

/// A change to an index, made while no other process can make one.
pub struct Update {
    /// What the index holds, unless it is new or was unreadable.
    pub before: Option<Arc<Snapshot>>,
    writer: Arc<Writer>,
}

pub fn index_failure(error: anyhow::Error) -> Status {
    Status::internal(format!("the keyword index failed: {error:#}; `index_all` with `force` builds it anew"))
}

impl Update {
    /// Removes what the index holds beyond `wanted`, and tells whether it lacks each of them.
    pub fn reconcile<'a>(&self, wanted: impl Iterator<Item = (&'a str, &'a str)>, is_complete: bool) -> Vec<bool> {
        let Some(before) = &self.before else { return wanted.map(|_| true).collect() };
        let mut kept = std::collections::HashSet::new();
        let lacks = |(path, stamp)| {
            kept.insert(path);
            let held = before.file(path).map(|file| file.record.stamp == stamp);
            if held == Some(false) {
                self.remove(path);
            }
            held != Some(true)
        };
        let lacking = wanted.map(lacks).collect();
        let paths = before.files.iter().map(|file| file.record.path.as_str());
        paths.filter(|path| is_complete && !kept.contains(path)).for_each(|path| self.remove(path));
        lacking
    }

    pub fn remove(&self, path: &str) {
        self.writer.remove(path);
    }

    /// `entries` is drawn on a blocking thread, so it may parse.
    pub async fn add(&self, mut entries: impl Iterator<Item = Entry> + Send + 'static) -> Result<()> {
        let writer = self.writer.clone();
        blocking(move || entries.try_for_each(|entry| writer.add(entry))).await?.map_err(index_failure)
    }
}

impl Corpus {
    pub fn snapshot(&self) -> Option<Arc<Snapshot>> {
        self.snapshot.lock().clone()
    }

    fn index_folder(&self) -> PathBuf {
        self.folder.join(format!("index-{FORMAT}"))
    }

    /// The disk is this machine's, so the lock is too, whichever database is in use.
    async fn lock(&self) -> Result<FileLock, LockError> {
        std::fs::create_dir_all(&self.folder)?;
        FileLock::acquire(&self.folder.join("lock")).await
    }

    async fn reopen(&self) -> Result<Arc<Snapshot>> {
        let folder = self.index_folder();
        let snapshot = Arc::new(blocking(move || Snapshot::open(&folder)).await?.map_err(index_failure)?);
        *self.snapshot.lock() = Some(snapshot.clone());
        Ok(snapshot)
    }

    async fn catch_up<F>(&self, revision: u64, anew: bool, apply: impl FnOnce(Update) -> F) -> Result<Arc<Snapshot>>
    where
        F: Future<Output = Result<(Update, u64)>>,
    {
        let _lock = self.lock().await.or_internal("lock the keyword index")?;
        let is_enough = |snapshot: &Arc<Snapshot>| snapshot.revision >= revision && !anew;
        if let Some(snapshot) = self.snapshot().filter(is_enough) {
            return Ok(snapshot);
        }
        // Another process may have done the work.
        let before = if anew { None } else { self.reopen().await.ok() };
        // An index that is ahead may be so because the database was restored from a backup.
        if let Some(snapshot) = before.clone().filter(|snapshot| snapshot.revision == revision) {
            return Ok(snapshot);
        }
        let (folder, is_new) = (self.index_folder(), before.is_none());
        let open = move || {
            if is_new && folder.exists() {
                std::fs::remove_dir_all(&folder)?;
            }
            Writer::open(&folder)
        };
        let writer = Arc::new(blocking(open).await?.map_err(index_failure)?);
        let (update, reached) = apply(Update { before, writer }).await?;
        let writer = Arc::into_inner(update.writer).ok_or_else(|| Status::internal("the keyword index is in use"))?;
        blocking(move || writer.commit(reached)).await?.map_err(index_failure)?;
        self.reopen().await
    }
}

impl Service {
    pub fn corpus(&self, workspace: &str, id: &str) -> Arc<Corpus> {
        let new = || Corpus {
            workspace: workspace.to_owned(),
            id: id.to_owned(),
            folder: self.folder.join(workspace).join(id),
            snapshot: Mutex::default(),
            meaning: Meaning::default(),
            closed: CancellationToken::new(),
        };
        self.corpora.lock().entry(id.to_owned()).or_insert_with(|| Arc::new(new())).clone()
    }

    /// The index at `revision` or later. If it is behind, `apply` writes the changes and names the revision reached.
    /// That runs in a task of its own, so a caller who gives up wastes nothing.
    pub async fn at_revision<F>(
        &self,
        corpus: &Arc<Corpus>,
        revision: u64,
        anew: bool,
        apply: impl FnOnce(Update) -> F + Send + 'static,
    ) -> Result<Arc<Snapshot>>
    where
        F: Future<Output = Result<(Update, u64)>> + Send,
    {
        if let Some(snapshot) = corpus.snapshot().filter(|snapshot| snapshot.revision >= revision && !anew) {
            return Ok(snapshot);
        }
        let (corpus, (sender, outcome)) = (corpus.clone(), tokio::sync::oneshot::channel());
        self.bus.spawn(async move { _ = sender.send(corpus.catch_up(revision, anew, apply).await) }.in_current_span());
        outcome.await.or_internal("finish indexing before stopping")?
    }
}
