//! Brings a source up to date before it is read, one writer at a time.
//!
//! The writer's lock is held for a sync, not for a process's life. Every process watches for itself, so each sees its
//! own user's edit at once; whoever gets the lock second finds the work done.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use sightline_proto::catalog::{SkippedFile, Source, SourceSelector, SyncReport};
use sightline_proto::common::Progress;
use sightline_proto::{Caller, Code, OrInternal, Status};
use sightline_store::params;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Instrument;

use crate::admission::Entry;
use crate::folder::Watcher;
use crate::ingest::{Counts, Ingest};
use crate::sources::{FOLDER, GIT, Record};
use crate::{Catalog, Result};

/// Lets a burst of saves, such as a branch switch, become one revision.
const SETTLE: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// What an update looks at.
pub enum Scope {
    /// What the watcher has heard of, if there is one.
    Pending,
    Everything,
    Pushed(Vec<Entry>),
}

/// This process's view of one source.
pub struct Tracker {
    location: String,
    /// Held during a sync. It has the time at which the last one ended.
    turn: tokio::sync::Mutex<Instant>,
    pub syncing_since: parking_lot::Mutex<Option<Instant>>,
    pub progress: watch::Sender<Progress>,
    pub watcher: Option<Arc<Watcher>>,
    followed: AtomicBool,
    refresh_waiting: AtomicBool,
    dropped: CancellationToken,
    _on_drop: DropGuard,
}

impl Catalog {
    pub fn tracker(&self, source: &Source) -> Arc<Tracker> {
        let mut trackers = self.trackers.lock();
        if let Some(tracker) = trackers.get(&source.id)
            && (&tracker.location, tracker.watcher.is_some()) == (&source.location, source.watched)
        {
            return tracker.clone();
        }
        let dropped = CancellationToken::new();
        let tracker = Arc::new(Tracker {
            location: source.location.clone(),
            turn: Instant::now().into(),
            syncing_since: parking_lot::Mutex::default(),
            progress: watch::Sender::default(),
            watcher: source.watched.then(|| Arc::new(Watcher::new(source.location.as_ref(), self.poll_folders))),
            followed: AtomicBool::new(false),
            refresh_waiting: AtomicBool::new(false),
            _on_drop: dropped.clone().drop_guard(),
            dropped,
        });
        trackers.insert(source.id.clone(), tracker.clone());
        tracker
    }

    /// Indexes a watched folder now, and again whenever it changes.
    pub fn follow(&self, source: &Source) {
        let tracker = self.tracker(source);
        let Some(watcher) = tracker.watcher.clone().filter(|_| !tracker.followed.swap(true, Ordering::Relaxed)) else {
            return;
        };
        let (catalog, source, dropped) = (self.clone(), source.clone(), tracker.dropped.clone());
        let follow = async move {
            loop {
                match catalog.update(&source, &Scope::Pending).await {
                    Ok(_) => watcher.changed().await,
                    Err(error) => {
                        tracing::warn!(source = source.name, error = error.message(), "the index is stale");
                        tokio::time::sleep(RETRY_AFTER).await;
                    }
                }
                tokio::time::sleep(SETTLE).await;
            }
        };
        self.bus.spawn(async move { _ = dropped.run_until_cancelled(follow).await });
    }

    pub async fn resolve(&self, caller: &Caller, selector: SourceSelector) -> Result<Source> {
        let read_at = Instant::now();
        let record = self.select(caller, &selector).await?;
        if self.is_current(&record, read_at).await {
            return Ok(record.shown_to(caller));
        }
        let outcome = self.update_for(caller, &record.source, Scope::Pending).await;
        let mut record = self.record(&caller.workspace, &record.source.id).await?;
        match outcome {
            Err(error) if record.source.revision == 0 => return Err(error),
            Err(error) => record.source.stale = Some(error.message().to_owned()),
            Ok(_) => {}
        }
        Ok(record.shown_to(caller))
    }

    async fn is_current(&self, record: &Record, read_at: Instant) -> bool {
        if record.source.kind != FOLDER {
            return record.extractors == self.extractors();
        }
        let tracker = self.tracker(&record.source);
        let Some(watcher) = &tracker.watcher else { return false };
        watcher.catch_up().await;
        // In this order: a sync takes the turn before it takes the pending paths.
        watcher.is_quiet() && tracker.turn.try_lock().is_ok_and(|ended| *ended < read_at)
    }

    pub async fn sync(&self, caller: &Caller, selector: SourceSelector) -> Result<SyncReport> {
        let source = self.select(caller, &selector).await?.source;
        let Counts { changed, removed, parsed } = self.update_for(caller, &source, Scope::Everything).await?;
        self.report(caller, &source, SyncReport { changed, removed, parsed, ..SyncReport::default() }).await
    }

    /// Completes `report` with the source's newest revision.
    pub async fn report(&self, caller: &Caller, source: &Source, mut report: SyncReport) -> Result<SyncReport> {
        let query = "SELECT DISTINCT path, COALESCE(skipped, problem) FROM files
                     LEFT JOIN facts ON facts.workspace = $2 AND facts.hash = files.hash AND problem IS NOT NULL
                     WHERE source = $1 AND removed_in IS NULL ORDER BY path";
        for row in self.db.all(query, params![&source.id, &source.workspace]).await? {
            match row.get(1)? {
                Some(reason) => report.skipped.push(SkippedFile { path: row.get(0)?, reason }),
                None => report.files += 1,
            }
        }
        report.source = Some(self.record(&source.workspace, &source.id).await?.shown_to(caller));
        Ok(report)
    }

    /// Updates in a task of its own, so that a caller who gives up does not stop work that others wait for.
    pub async fn update_for(&self, caller: &Caller, source: &Source, scope: Scope) -> Result<Counts> {
        let mut progress = self.tracker(source).progress.subscribe();
        let (catalog, source) = (self.clone(), source.clone());
        let (sender, mut outcome) = tokio::sync::oneshot::channel();
        self.bus.spawn(async move { _ = sender.send(catalog.update(&source, &scope).await) }.in_current_span());
        loop {
            tokio::select! {
                outcome = &mut outcome => return outcome.or_internal("finish indexing before stopping")?,
                Ok(()) = progress.changed() => {
                    let Progress { done, total, message } = progress.borrow_and_update().clone();
                    self.bus.report_progress(caller, done, total, &message).await;
                }
            }
        }
    }

    /// Requests that come while one is waiting for its turn share it.
    pub fn refresh_in_background(&self, source: Source) {
        let (catalog, tracker) = (self.clone(), self.tracker(&source));
        if tracker.refresh_waiting.swap(true, Ordering::SeqCst) {
            return;
        }
        self.bus.spawn(async move {
            drop(tracker.turn.lock().await);
            tracker.refresh_waiting.store(false, Ordering::SeqCst);
            if let Err(error) = catalog.update(&source, &Scope::Everything).await {
                tracing::warn!(source = source.name, error = error.message(), "the index is stale");
            }
        });
    }

    async fn update(&self, source: &Source, scope: &Scope) -> Result<Counts> {
        let tracker = self.tracker(source);
        let mut ended = tracker.turn.lock().await;
        let mut paths = tracker.watcher.as_ref().map(|watcher| watcher.take()).unwrap_or_default();
        if !matches!(scope, Scope::Pending) || tracker.watcher.is_none() {
            paths.insert(String::new());
        }
        if paths.is_empty() {
            return Ok(Counts::default());
        }
        *tracker.syncing_since.lock() = Some(Instant::now());
        let mut outcome = self.update_locked(source, &tracker, paths.clone(), scope).await;
        if outcome.as_ref().is_err_and(|error| error.code() == Code::Aborted) {
            outcome = self.update_locked(source, &tracker, paths, scope).await;
        }
        *tracker.syncing_since.lock() = None;
        *ended = Instant::now();
        if let (Err(_), Some(watcher)) = (&outcome, &tracker.watcher) {
            watcher.doubt_everything();
        }
        outcome
    }

    async fn update_locked(
        &self,
        source: &Source,
        tracker: &Tracker,
        mut paths: BTreeSet<String>,
        scope: &Scope,
    ) -> Result<Counts> {
        let _writer = self.db.lock(&format!("source/{}", source.id)).await?;
        let record = self.record(&source.workspace, &source.id).await?;
        if record.extractors != self.extractors() {
            paths.insert(String::new());
        }
        let outcome = async {
            let mut ingest =
                Ingest::begin(self, &record, self.manifest(&source.id, &paths).await?, &tracker.progress).await?;
            match (source.kind.as_str(), scope) {
                (FOLDER, _) => self.read_folder(&record.source, tracker, paths, &mut ingest).await?,
                (GIT, _) => self.read_git(&record.source, &mut ingest).await?,
                (_, Scope::Pushed(entries)) => ingest.add(entries.clone()).await?,
                _ => ingest.keep_everything().await?,
            }
            ingest.finish().await
        };
        let outcome = outcome.await;
        let stale = outcome.as_ref().err().map(Status::message);
        if stale != record.source.stale.as_deref() {
            let noted =
                self.db.execute("UPDATE sources SET stale = $2 WHERE id = $1", params![&source.id, stale]).await;
            return outcome.and_then(|counts| Ok(noted.map(|_| counts)?));
        }
        outcome
    }
}
