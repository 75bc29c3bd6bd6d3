//! Keeps a corpus's vectors in step with its keyword index, in a background task that nothing has to wait for.
//!
//! A pass drops what is no longer wanted from the vector store, copies in what SQL has, and embeds the rest. Every
//! step can be repeated, so a pass may stop anywhere.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use sightline_bus::Recent;
use sightline_proto::common::Empty;
use sightline_proto::embedder::{self, EmbedRequest};
use sightline_proto::search::Embedding;
use sightline_proto::{Caller, Status};
use tokio::sync::{Notify, watch};

use crate::chunking::Key;
use crate::corpus::{Corpus, index_failure};
use crate::keyword::Snapshot;
use crate::vectors::{Space, Vector, stored};
use crate::{Result, Service, blocking};

const REQUEST_TEXTS: usize = 128;
/// In a cluster, so that several embedders can work on one workspace.
const REQUESTS_AT_ONCE: usize = 8;
/// In a cluster, the requests made under one lock. Other replicas take up the vectors in between.
const REQUESTS_PER_ROUND: usize = 24;
const LOAD_TEXTS: usize = 2000;
/// A search waits this long for stored vectors to load, or for [`FEW_TEXTS`] to be embedded.
const BRIEF: Duration = Duration::from_secs(4);
const FEW_TEXTS: u64 = 64;
const RETRY_AFTER: Duration = Duration::from_secs(10);
const CACHED_QUERIES: usize = 1024;
/// Longer queries seldom come twice.
const CACHED_QUERY_BYTES: usize = 2000;
const DESCRIPTION_HOLDS: Duration = Duration::from_secs(1);

/// The embedder's recent answers.
pub struct EmbedderCache {
    description: Mutex<Option<(Instant, embedder::Model)>>,
    queries: Recent<QueryKey, Arc<[Vector]>>,
}

/// The workspace, the model and the texts.
type QueryKey = (String, String, Vec<String>);

impl Default for EmbedderCache {
    fn default() -> EmbedderCache {
        EmbedderCache { description: Mutex::default(), queries: Recent::new(CACHED_QUERIES) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    None,
    UntilLoaded,
    /// Also for embedding, if little is left, as after an edit.
    Brief,
    UntilDone,
}

/// The pass that is wanted, and how far it has come.
#[derive(Clone, Default)]
struct Pass {
    number: u64,
    revision: u64,
    embedding: Embedding,
    started: Option<Instant>,
    is_loaded: bool,
    ended: Option<Instant>,
}

#[derive(Default)]
pub struct Meaning {
    pass: watch::Sender<Pass>,
    wake: Notify,
    is_started: AtomicBool,
    /// The store may not hold what the task believes, so it must ask.
    is_doubted: AtomicBool,
}

impl Meaning {
    pub fn is_started(&self) -> bool {
        self.is_started.load(Relaxed)
    }

    /// Makes the next request check the store, and fill it again from SQL.
    pub fn doubt(&self) {
        self.is_doubted.store(true, Relaxed);
    }

    /// False if another pass is wanted by now.
    fn report(&self, number: u64, change: impl FnOnce(&mut Pass)) -> bool {
        self.pass.send_if_modified(|pass| (pass.number == number).then(|| change(pass)).is_some())
    }
}

impl Service {
    fn embedder(&self, caller: &Caller) -> embedder::Client {
        embedder::client(self.bus.channel(&caller.elevated()))
    }

    /// Every search asks, which in a cluster would cost each a round trip.
    async fn describe(&self, caller: &Caller) -> Result<embedder::Model> {
        let recent = self.embedder_cache.description.lock().clone();
        if let Some((asked, model)) = recent
            && self.bus.is_clustered()
            && asked.elapsed() < DESCRIPTION_HOLDS
        {
            return Ok(model);
        }
        let model = self.embedder(caller).describe(Empty {}).await?.into_inner();
        *self.embedder_cache.description.lock() = Some((Instant::now(), model.clone()));
        Ok(model)
    }

    /// The model's id, or an `Embedding` that says why there is none.
    async fn model(&self, caller: &Caller) -> Result<String, Embedding> {
        let problem = match self.describe(caller).await {
            Ok(model) if model.problem.is_none() => return Ok(model.id),
            Ok(model) => model.problem,
            Err(error) => Some(error.message().to_owned()),
        };
        Err(Embedding { problem, ..Embedding::default() })
    }

    /// Counts what SQL holds, and starts nothing.
    pub async fn embedding_so_far(&self, caller: &Caller, snapshot: &Snapshot) -> Result<Embedding> {
        let model = match self.model(caller).await {
            Ok(model) => model,
            Err(absent) => return Ok(absent),
        };
        let (queue, held) = (snapshot.embedding_queue(), stored::keys(&self.db, &caller.workspace, &model).await?);
        let embedded = queue.iter().filter(|(key, _)| held.contains(key)).count() as u64;
        Ok(Embedding { model, embedded, total: queue.len() as u64, problem: None })
    }

    /// Has the corpus embedded as of `snapshot`, and says how far that has come once `patience` runs out.
    pub async fn embed(
        &self,
        caller: &Caller,
        corpus: &Arc<Corpus>,
        snapshot: &Snapshot,
        patience: Patience,
    ) -> Embedding {
        let model = match self.model(caller).await {
            Ok(model) => model,
            Err(absent) => return absent,
        };
        let (meaning, insists) = (&corpus.meaning, patience == Patience::UntilDone);
        if insists && !snapshot.by_key.is_empty() {
            // Fetches the model on this caller's progress bar. If that fails, so does the pass.
            let _ = self.embedder(caller).embed(EmbedRequest::default()).await;
        }
        meaning.pass.send_if_modified(|pass| {
            let may_retry =
                pass.embedding.problem.is_some() && pass.ended.is_some_and(|at| insists || at.elapsed() > RETRY_AFTER);
            let is_doubted =
                pass.ended.is_some() && pass.embedding.problem.is_none() && meaning.is_doubted.load(Relaxed);
            let is_outdated =
                pass.embedding.model != model || pass.revision < snapshot.revision || may_retry || is_doubted;
            if is_outdated {
                let embedding = Embedding { model, ..Embedding::default() };
                let (number, started) = (pass.number + 1, Some(Instant::now()));
                *pass = Pass { number, revision: snapshot.revision, embedding, started, ..Pass::default() };
                meaning.wake.notify_one();
            }
            is_outdated
        });
        if !meaning.is_started.swap(true, Relaxed) {
            let (work, closed) = (self.clone().keep_embedded(corpus.clone()), corpus.closed.clone());
            self.bus.spawn(async move { _ = closed.run_until_cancelled(work).await });
        }

        let mut passes = meaning.pass.subscribe();
        loop {
            let pass = passes.borrow_and_update().clone();
            let Embedding { embedded, total, .. } = pass.embedding;
            let left = BRIEF.saturating_sub(pass.started.map_or(BRIEF, |started| started.elapsed()));
            let wait = match patience {
                _ if pass.ended.is_some() => Duration::ZERO,
                Patience::UntilDone => Duration::MAX,
                Patience::Brief if total - embedded <= FEW_TEXTS => left,
                Patience::Brief | Patience::UntilLoaded if !pass.is_loaded => left,
                _ => Duration::ZERO,
            };
            if wait.is_zero() || corpus.closed.is_cancelled() {
                return pass.embedding;
            }
            if insists {
                self.bus.report_progress(caller, embedded, total, "Embedding").await;
            }
            corpus.closed.run_until_cancelled(tokio::time::timeout(wait, passes.changed())).await;
        }
    }

    async fn keep_embedded(self, corpus: Arc<Corpus>) {
        let (mut held, mut held_model) = (FxHashSet::default(), String::new());
        loop {
            corpus.meaning.wake.notified().await;
            let Pass { number, embedding: Embedding { model, .. }, .. } = corpus.meaning.pass.borrow().clone();
            let space = Space { workspace: corpus.workspace.clone(), corpus: corpus.id.clone(), model };
            let outcome = async {
                // Any replica may have dropped a removed item's vectors from the store.
                let is_of_items = corpus.snapshot().is_some_and(|snapshot| snapshot.is_of_items());
                if corpus.meaning.is_doubted.swap(false, Relaxed) || is_of_items || held_model != space.model {
                    held = self.vectors.keys(&space).await?.into_iter().collect();
                    held_model.clone_from(&space.model);
                }
                self.run_pass(&corpus, &space, number, &mut held).await
            };
            let problem = outcome.await.err().map(|error| error.message().to_owned());
            if problem.is_some() {
                corpus.meaning.doubt();
            }
            corpus
                .meaning
                .report(number, |pass| (pass.ended, pass.embedding.problem) = (Some(Instant::now()), problem));
        }
    }

    async fn run_pass(&self, corpus: &Corpus, space: &Space, number: u64, held: &mut FxHashSet<Key>) -> Result<()> {
        let Some(snapshot) = corpus.snapshot() else { return Ok(()) };
        let mut queue = snapshot.embedding_queue();
        let wanted: FxHashSet<Key> = queue.iter().map(|(key, _)| *key).collect();
        let unwanted: Vec<Key> = held.extract_if(|key| !wanted.contains(key)).collect();
        self.vectors.remove(space, &unwanted).await?;
        let report = |held: &FxHashSet<Key>, is_loaded| {
            corpus.meaning.report(number, |pass| {
                (pass.embedding.embedded, pass.embedding.total, pass.is_loaded) =
                    (held.len() as u64, wanted.len() as u64, is_loaded);
            })
        };
        // In key order, so that the table is read from one end to the other.
        let mut missing: Vec<Key> = wanted.difference(held).copied().collect();
        missing.sort_unstable_by_key(|key| key.cast_signed());
        for keys in missing.chunks(LOAD_TEXTS) {
            self.hold(space, stored::take_up(&self.db, space, keys).await?, held).await?;
        }
        queue.retain(|(key, _)| !held.contains(key));
        // One embedder gains nothing from two passes at once, and a workspace's worktrees share most of their texts.
        let (round_requests, lock) = match self.bus.is_clustered() {
            true => (REQUESTS_PER_ROUND, format!("embed/{}/{}", space.workspace, space.corpus)),
            false => (1, format!("embed/{}", space.workspace)),
        };
        if !report(held, true) && !queue.is_empty() {
            return Ok(());
        }
        for round in queue.chunks(REQUEST_TEXTS * round_requests) {
            let _lock = self.db.lock(&lock).await?;
            let batches: Vec<_> =
                round.chunks(REQUEST_TEXTS).map(|batch| self.embed_batch(space, &snapshot, batch)).collect();
            let mut embedded = stream::iter(batches).buffer_unordered(REQUESTS_AT_ONCE);
            while let Some(vectors) = embedded.try_next().await? {
                self.hold(space, vectors, held).await?;
                if !report(held, true) {
                    return Ok(());
                }
            }
        }
        stored::keep(&self.db, &space.workspace, &space.model, &wanted).await
    }

    async fn hold(&self, space: &Space, vectors: stored::Vectors, held: &mut FxHashSet<Key>) -> Result<()> {
        let keys: Vec<Key> = vectors.keys().copied().collect();
        self.vectors.put(space, vectors.into_iter().filter(|(_, vector)| !vector.is_empty()).collect()).await?;
        held.extend(keys);
        Ok(())
    }

    async fn embed_batch(
        &self,
        space: &Space,
        snapshot: &Arc<Snapshot>,
        batch: &[(Key, usize)],
    ) -> Result<stored::Vectors> {
        // Another process that shares the store may have done this already.
        let keys: Vec<Key> = batch.iter().map(|(key, _)| *key).collect();
        let mut vectors = stored::take_up(&self.db, space, &keys).await?;
        let (keys, chunks): (Vec<Key>, Vec<usize>) =
            batch.iter().copied().filter(|(key, _)| !vectors.contains_key(key)).unzip();
        if !keys.is_empty() {
            let snapshot = snapshot.clone();
            let gist = move |chunk| Ok(snapshot.chunk(chunk)?.gist(snapshot.record_of(chunk)).unwrap_or_default());
            let texts = blocking(move || chunks.into_iter().map(gist).collect::<anyhow::Result<Vec<_>>>()).await?;
            let (texts, caller) = (texts.map_err(index_failure)?, Caller::service(&space.workspace));
            let found = self.vectors_of(&caller, &space.model, EmbedRequest { texts, query: false }).await?;
            let new: stored::Vectors = keys.into_iter().zip(found).collect();
            stored::save(&self.db, space, &new).await?;
            vectors.extend(new);
        }
        Ok(vectors)
    }

    pub async fn query_vectors(&self, caller: &Caller, model: &str, texts: Vec<String>) -> Result<Arc<[Vector]>> {
        let is_short = texts.iter().map(String::len).sum::<usize>() <= CACHED_QUERY_BYTES;
        let key = (caller.workspace.clone(), model.to_owned(), texts.clone());
        if let Some(vectors) = self.embedder_cache.queries.get(&key) {
            return Ok(vectors);
        }
        let vectors: Arc<[Vector]> = self.vectors_of(caller, model, EmbedRequest { texts, query: true }).await?.into();
        if is_short {
            self.embedder_cache.queries.put(key, vectors.clone());
        }
        Ok(vectors)
    }

    /// Fails unless `model` made the vectors.
    async fn vectors_of(&self, caller: &Caller, model: &str, request: EmbedRequest) -> Result<Vec<Vector>> {
        let found = self.embedder(caller).embed(request).await?.into_inner();
        if found.model != model {
            return Err(Status::aborted(format!(
                "the model changed from {model} to {}; embedding starts again",
                found.model
            )));
        }
        Ok(found.vectors.iter().map(|vector| Vector::new(&vector.values)).collect())
    }
}
