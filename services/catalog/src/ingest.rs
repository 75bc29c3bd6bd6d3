//! Builds the next revision of a source from a stream of entries: stores contents, gets facts, publishes.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use futures::StreamExt;
use sightline_bus::Events;
use sightline_proto::catalog::{Blob, FactKey, FactKeys, File};
use sightline_proto::common::Progress;
use sightline_proto::{OrInternal, Status};
use tokio::sync::watch;

use crate::admission::Entry;
use crate::contents::{self, Packed};
use crate::revisions::Change;
use crate::sources::Record;
use crate::{Catalog, Result, jobs};

const BATCH_BYTES: usize = 1 << 20;
/// Small enough to spread over the indexers, large enough that queueing costs little.
const JOB_BYTES: u64 = 192 << 10;
const JOB_FILES: usize = 64;
/// Jobs are sent again when no facts have come for this long.
const RESEND_AFTER: Duration = Duration::from_secs(10);
/// With no indexer running, a sync fails after this long instead of holding its readers for ever.
const GIVE_UP_AFTER: Duration = Duration::from_secs(180);

#[derive(Default)]
pub struct Counts {
    pub changed: u64,
    pub removed: u64,
    pub parsed: u64,
}

pub struct Ingest<'a> {
    catalog: &'a Catalog,
    record: &'a Record,
    progress: &'a watch::Sender<Progress>,
    /// The part of the current revision under review. What is still here at the end has been removed.
    known: HashMap<String, Entry>,
    change: Change,
    awaited: HashSet<FactKey>,
    parsed: u64,
    done: Events<FactKeys>,
    failures: Events<Blob>,
}

pub fn fact_key(file: &File) -> Option<FactKey> {
    let language = sightline_syntax::language_of(&file.path).filter(|_| !file.hash.is_empty())?;
    Some(FactKey { hash: file.hash.clone(), language: language.name().to_owned() })
}

impl<'a> Ingest<'a> {
    pub async fn begin(
        catalog: &'a Catalog,
        record: &'a Record,
        known: HashMap<String, Entry>,
        progress: &'a watch::Sender<Progress>,
    ) -> Result<Ingest<'a>> {
        let done = catalog.bus.subscribe(&jobs::done_topic(&record.source.workspace)).await?;
        let failures = catalog.bus.subscribe(&jobs::failure_topic(&record.source.workspace)).await?;
        Ok(Ingest {
            catalog,
            record,
            progress,
            known,
            change: Change::default(),
            awaited: HashSet::new(),
            parsed: 0,
            done,
            failures,
        })
    }

    /// Whether the current revision was made under other rules, so that every file needs looking at again.
    fn is_outdated(&self) -> bool {
        self.record.extractors != self.catalog.extractors()
    }

    /// Keeps the file as it is, if `stamp` shows that it has not changed.
    pub fn keep(&mut self, path: &str, stamp: &str) -> bool {
        let unchanged = !stamp.is_empty() && self.known.get(path).is_some_and(|known| known.stamp == stamp);
        unchanged && !self.is_outdated() && self.known.remove(path).is_some()
    }

    /// For a source that cannot be read again: only its facts are brought up to date.
    pub async fn keep_everything(&mut self) -> Result<()> {
        self.add(self.known.values().cloned().collect()).await
    }

    /// The commit that the entries come from.
    pub fn set_commit(&mut self, commit: String) {
        self.change.commit = Some(commit);
    }

    /// Draws `entries` on a thread of its own, a batch at a time, so that parsing starts early and
    /// memory stays flat.
    pub async fn add_all(&mut self, entries: impl Iterator<Item = Result<Entry>> + Send + 'static) -> Result<()> {
        let (sender, mut batches) = tokio::sync::mpsc::channel(1);
        let reading = tokio::task::spawn_blocking(move || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            for entry in entries {
                let entry = entry?;
                bytes += entry.content.as_ref().map_or(0, Vec::len);
                batch.push(entry);
                if bytes >= BATCH_BYTES {
                    sender.blocking_send(std::mem::take(&mut batch)).or_internal("hand over files")?;
                    bytes = 0;
                }
            }
            sender.blocking_send(batch).or_internal("hand over files")
        });
        while let Some(batch) = batches.recv().await {
            self.add(batch).await?;
        }
        reading.await.or_internal("read files")?
    }

    pub async fn add(&mut self, entries: Vec<Entry>) -> Result<()> {
        let (catalog, workspace) = (self.catalog, &self.record.source.workspace);
        let outdated = self.is_outdated();
        let mut contents = HashMap::new();
        let mut sizes = HashMap::new();
        for mut entry in entries {
            let known = self.known.remove(&entry.file.path);
            let same = known
                .filter(|known| (&known.file.hash, &known.file.skipped) == (&entry.file.hash, &entry.file.skipped));
            let content = entry.content.take();
            if same.is_none() || outdated {
                contents.extend(content.map(|content| (entry.file.hash.clone(), content)));
                sizes.extend(
                    fact_key(&entry.file).filter(|key| !self.awaited.contains(key)).map(|key| (key, entry.file.size)),
                );
            }
            match same {
                Some(known) if known.stamp == entry.stamp => {}
                Some(_) => self.change.restamped.push(entry),
                None => self.change.written.push(entry),
            }
        }

        let lacking = catalog.lacking(workspace, contents.keys()).await?;
        let keys = catalog.without_facts(workspace, sizes.keys().cloned().collect()).await?;
        if lacking.is_empty() && keys.is_empty() {
            return Ok(());
        }
        let packed = Packed::new(contents.into_iter().filter(|(hash, _)| lacking.contains(hash)).collect()).await?;
        let mut tx = catalog.db.begin().await?;
        contents::store(&mut tx, workspace, packed).await?;
        jobs::record(&mut tx, workspace, &keys).await?;
        tx.commit().await?;

        self.parsed += keys.len() as u64;
        self.awaited.extend(keys.iter().cloned());
        self.report();
        self.send(keys, |key| sizes[key]).await
    }

    async fn send(&mut self, keys: Vec<FactKey>, size: impl Fn(&FactKey) -> u64) -> Result<()> {
        let mut keys = keys.into_iter().peekable();
        while keys.peek().is_some() {
            let (mut job, mut bytes) = (Vec::new(), 0);
            while let Some(key) = keys.next_if(|_| bytes < JOB_BYTES && job.len() < JOB_FILES) {
                bytes += size(&key);
                job.push(key);
            }
            // The rows are stored, so a job that the broker did not take is sent again later.
            if let Err(error) = self.catalog.send_job(&self.record.source.workspace, job).await {
                tracing::warn!(error = error.message(), "index jobs will be sent again");
                break;
            }
        }
        Ok(())
    }

    fn report(&self) {
        let done = self.parsed - self.awaited.len() as u64;
        let message = format!("indexing {}", self.record.source.name);
        self.progress.send_replace(Progress { done, total: self.parsed, message });
    }

    async fn await_facts(&mut self) -> Result<()> {
        let mut last_progress = Instant::now();
        while !self.awaited.is_empty() {
            let before = self.awaited.len();
            let done = tokio::select! {
                done = tokio::time::timeout(RESEND_AFTER, self.done.next()) => done,
                Some(failure) = self.failures.next() => return Err(Status::data_loss(failure.problem())),
            };
            match done {
                Ok(Some(done)) => done.keys.iter().for_each(|key| _ = self.awaited.remove(key)),
                _ if last_progress.elapsed() > GIVE_UP_AFTER => {
                    return Err(Status::unavailable(
                        "no indexer is taking jobs; start `sightline serve --role indexer`",
                    ));
                }
                _ => {
                    let awaited = self.awaited.drain().collect();
                    let keys = self.catalog.without_facts(&self.record.source.workspace, awaited).await?;
                    self.awaited.extend(keys.iter().cloned());
                    self.send(keys, |_| JOB_BYTES / 16).await?;
                }
            }
            if self.awaited.len() < before {
                last_progress = Instant::now();
                self.report();
            }
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<Counts> {
        self.await_facts().await?;
        self.change.removed = self.known.into_keys().collect();
        let counts = Counts {
            changed: self.change.written.len() as u64,
            removed: self.change.removed.len() as u64,
            parsed: self.parsed,
        };
        self.catalog.publish(self.record, self.change).await?;
        Ok(counts)
    }
}
