//! Keeps each source's graph at the catalog's revision.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use sightline_proto::catalog::{self, Blob, ChangesRequest, FactKey, FactKeys, File, Source};
use sightline_proto::{Caller, OrInternal};
use sightline_syntax::facts::is_static_asset;
use sightline_syntax::{Facts, language_of};
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};
use tracing::Instrument;

use crate::index::{Index, Relinked, in_parallel};
use crate::link::SourceFile;
use crate::mentions::Vocabulary;
use crate::query::NameIndex;
use crate::{GraphService, Result};

/// Facts are fetched this many files at a time, so that their encoded form is never all in memory.
const FETCH_FILES: usize = 400;

#[derive(Default)]
pub struct Live {
    /// Zero until the first revision is in.
    pub revision: u64,
    pub index: Index,
    pub vocabulary: Vocabulary,
    pub names: NameIndex,
}

pub type Slot = Arc<RwLock<Live>>;
pub type LiveGuard = OwnedRwLockReadGuard<Live>;

impl GraphService {
    /// The source's graph at its revision or a later one.
    pub async fn current(&self, source: &Source) -> Result<LiveGuard> {
        let slot = self.sources.get_or_insert_with(source.id.clone(), Slot::default);
        self.advanced(slot, source, true).await
    }

    /// The source's graph at exactly `revision`, as a cursor needs.
    pub async fn pinned(&self, source: &Source, revision: u64) -> Result<LiveGuard> {
        let current = self.current(source).await?;
        if current.revision == revision {
            return Ok(current);
        }
        drop(current);
        let slot = self.earlier.get_or_insert_with((source.id.clone(), revision), Slot::default);
        self.advanced(slot, &Source { revision, ..source.clone() }, false).await
    }

    async fn advanced(&self, slot: Slot, source: &Source, keep_links: bool) -> Result<LiveGuard> {
        let live = slot.clone().read_owned().await;
        if live.revision >= source.revision {
            return Ok(live);
        }
        drop(live);
        // In a task of its own, so that a caller who gives up leaves no half-made graph.
        let (service, source) = (self.clone(), source.clone());
        let advancing = async move {
            let live = slot.write_owned().await;
            if live.revision >= source.revision {
                Ok(live.downgrade())
            } else {
                service.advance(live, &source, keep_links).await
            }
        };
        tokio::spawn(advancing.in_current_span()).await.or_internal("link the graph")?
    }

    async fn advance(
        &self,
        mut live: OwnedRwLockWriteGuard<Live>,
        source: &Source,
        keep_links: bool,
    ) -> Result<LiveGuard> {
        let mut catalog = catalog::client(self.bus.channel(&Caller::service(&source.workspace)));
        let since = live.revision;
        let delta = catalog
            .changes(ChangesRequest { source: source.id.clone(), since, revision: source.revision })
            .await?
            .into_inner();
        let stored = async {
            if delta.complete { self.stored_links(&source.id).await } else { Ok((since, FxHashMap::default())) }
        };
        let (files, (base, stored)) = tokio::try_join!(fetch_files(&mut catalog, &delta.files), stored)?;

        let linking = tokio::task::spawn_blocking(move || {
            // Taken out meanwhile, so that a panic leaves an empty graph to start again from.
            let Live { mut index, mut vocabulary, names, .. } = std::mem::take(&mut *live);
            vocabulary.update(delta.files, &delta.removed, delta.complete);
            let relinked;
            if delta.complete {
                drop(index);
                (index, relinked) = Index::restore(files, stored);
            } else {
                relinked = index.update(files, delta.removed);
            }
            *live = Live { revision: delta.revision, index, names, vocabulary };
            (live.downgrade(), relinked)
        });
        let (live, relinked) = linking.await.or_internal("link the graph")?;
        tracing::debug!(source = source.name, revision = live.revision, relinked = relinked.written.len(), "linked");
        if keep_links && base == 0 {
            // All links are written, which takes too long for the first answer to wait.
            let (service, id, slot) = (self.clone(), source.id.clone(), OwnedRwLockReadGuard::rwlock(&live).clone());
            let storing = async move { service.keep_links(&id, 0, &*slot.read().await, Relinked::default()).await };
            self.bus.spawn_to_the_end(Box::pin(storing));
        } else if keep_links {
            self.keep_links(&source.id, base, &live, relinked).await;
        }
        Ok(live)
    }
}

async fn fetch_files(catalog: &mut catalog::Client, files: &[File]) -> Result<Vec<SourceFile>> {
    let files: Vec<File> =
        files.iter().filter(|file| language_of(&file.path).is_some() || is_static_asset(&file.path)).cloned().collect();
    let (mut fetched, mut files) = (Vec::new(), files.into_iter().peekable());
    while files.peek().is_some() {
        let batch: Vec<File> = files.by_ref().take(FETCH_FILES).collect();
        let keys = batch.iter().filter(|file| !file.language.is_empty());
        let keys = keys.map(|file| FactKey { hash: file.hash.clone(), language: file.language.clone() }).collect();
        let mut blobs = catalog.get_facts(FactKeys { keys }).await?.into_inner().blobs.into_iter();
        let with_blob = |file: File| (if file.language.is_empty() { None } else { blobs.next() }, file);
        let batch: Vec<(Option<Blob>, File)> = batch.into_iter().map(with_blob).collect();
        let decoding = tokio::task::spawn_blocking(move || in_parallel(batch, |(blob, file)| source_file(file, blob)));
        fetched.push(decoding);
    }
    let mut files = Vec::new();
    for decoding in fetched {
        files.extend(decoding.await.or_internal("decode facts")?);
    }
    Ok(files)
}

fn source_file(file: File, blob: Option<Blob>) -> SourceFile {
    let facts = match blob {
        Some(Blob { data, problem: None }) => {
            Facts::decode(&data).ok_or_else(|| Some("its facts are damaged".to_owned()))
        }
        Some(Blob { problem, .. }) => Err(problem),
        None => Err(file.skipped),
    };
    SourceFile::new(file.path, file.hash, facts)
}
