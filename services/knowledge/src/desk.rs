//! What one request works with: its caller, the vault at its newest revision, and the workspace's decisions.

use std::sync::Arc;

use serde_json::{Value, json};
use sightline_bus::Channel;
use sightline_proto::catalog::{self, Source, SourceSelector};
use sightline_proto::common::Empty;
use sightline_proto::search::{self, Embedding, NoteVectors, NoteVectorsRequest};
use sightline_proto::{Caller, Code, Status, embedder};
use sightline_store::Lock;

use crate::language::Language;
use crate::map::Map;
use crate::records::{Decision, Records};
use crate::references::NamesInNotes;
use crate::review::Kind;
use crate::vault::Vault;
use crate::{Result, Service, blocking};

/// One source's vault and map, as last computed in this process.
#[derive(Default)]
pub struct Cache {
    vault: tokio::sync::Mutex<Arc<Vault>>,
    /// With the version of the vectors that it was made from.
    map: tokio::sync::Mutex<Option<(String, Arc<Map>)>>,
    embedding: parking_lot::Mutex<Option<Embedding>>,
    pub names: tokio::sync::Mutex<NamesInNotes>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Shared,
    /// Takes the workspace's lock before it looks at anything, so that two reviewers take turns.
    Exclusive,
}

pub struct Desk {
    pub service: Service,
    pub caller: Caller,
    pub records: Records,
    /// A workspace may have no source, or several with none named. Memory works all the same.
    source: Result<Source>,
    pub cache: Arc<Cache>,
    pub vault: Arc<Vault>,
    pub decisions: Vec<Decision>,
    /// The names of the workspace's other sources, whose notes may have the same paths as this one's.
    other_sources: Vec<String>,
    pub language: Language,
    pub model: embedder::Model,
    pub warnings: Vec<String>,
    lock: Option<Lock>,
}

impl Service {
    pub fn records(&self, caller: &Caller) -> Records {
        Records { db: self.db.clone(), workspace: caller.workspace.clone() }
    }

    /// With its folder, which the caller itself may not be told.
    pub async fn resolve(&self, caller: &Caller, source_name: &str) -> Result<Source> {
        let selector = SourceSelector { source_name: source_name.to_owned(), ..SourceSelector::default() };
        let seen = self.bus.resolve(caller, selector).await?;
        if !seen.location.is_empty() {
            return Ok(seen);
        }
        let all =
            catalog::client(self.bus.channel(&caller.elevated())).list_sources(Empty {}).await?.into_inner().sources;
        let location = all.into_iter().find(|source| source.id == seen.id).map(|source| source.location);
        Ok(Source { location: location.unwrap_or_default(), ..seen })
    }
}

impl Desk {
    pub async fn open(
        service: &Service,
        caller: Caller,
        source_name: &str,
        language: &str,
        access: Access,
    ) -> Result<Desk> {
        let records = service.records(&caller);
        let lock = if access == Access::Exclusive { Some(records.lock().await?) } else { None };
        let mut warnings = Vec::from_iter(service.recover_edits().await.err().map(|error| error.message().to_owned()));
        let source = match service.resolve(&caller, source_name).await {
            Err(error) if error.code() != Code::FailedPrecondition => return Err(error),
            outcome => outcome,
        };
        let channel = service.bus.channel(&caller.elevated());
        let (mut cache, mut vault) = (Arc::<Cache>::default(), Arc::default());
        match &source {
            Ok(source) => {
                cache = service.caches.lock().entry(source.id.clone()).or_default().clone();
                vault = cache.vault_at(catalog::client(channel.clone()), source).await?;
                warnings.extend(
                    service
                        .adopt_sidecar(&caller, source, lock.is_some())
                        .await
                        .err()
                        .map(|error| error.message().to_owned()),
                );
                warnings.extend(source.stale.clone());
            }
            Err(error) => warnings.push(error.message().to_owned()),
        }
        let model = embedder::client(channel).describe(Empty {}).await.map_or_else(
            |error| embedder::Model { problem: Some(error.message().to_owned()), ..embedder::Model::default() },
            |model| model.into_inner(),
        );
        let language = Language::named(language).or(service.language).unwrap_or(vault.language);
        let (service, decisions) = (service.clone(), records.all().await?);
        let other_sources = Vec::new();
        let mut desk = Desk {
            service,
            caller,
            records,
            source,
            cache,
            vault,
            decisions,
            other_sources,
            language,
            model,
            warnings,
            lock,
        };
        desk.other_sources = desk.find_other_sources().await?;
        desk.follow_renames().await?;
        Ok(desk)
    }

    /// Another worktree does not count, nor does a name that an imported decision had in its own store.
    async fn find_other_sources(&self) -> Result<Vec<String>> {
        let is_own = |name: &str| ["", self.filed_under()].contains(&name);
        if self.source.is_err() || self.decisions.iter().all(|decision| is_own(&decision.source)) {
            return Ok(Vec::new());
        }
        let in_view = catalog::client(self.channel()).list_sources_in_view(Empty {}).await?.into_inner().sources;
        Ok(in_view.into_iter().map(|source| source.name).filter(|name| !is_own(name)).collect())
    }

    /// The decisions in force, less those on another source's notes.
    pub fn decisions_here(&self) -> impl Iterator<Item = &Decision> {
        let is_elsewhere = |decision: &Decision| {
            self.other_sources.contains(&decision.source)
                && Kind::of_item_type(&decision.item_type).is_some_and(Kind::is_of_vault)
        };
        self.decisions.iter().filter(move |decision| decision.is_active() && !is_elsewhere(decision))
    }

    pub fn source(&self) -> Result<&Source> {
        self.source.as_ref().map_err(Status::clone)
    }

    pub fn source_name(&self) -> &str {
        self.source.as_ref().map_or("", |source| &source.name)
    }

    /// The source that decisions name. A working copy shares those of the team's source.
    pub fn filed_under(&self) -> &str {
        self.source.as_ref().map_or("", |source| source.copy_of.as_ref().unwrap_or(&source.name))
    }

    /// For calls to other services on the caller's behalf.
    pub fn channel(&self) -> Channel {
        self.service.bus.channel(&self.caller.elevated())
    }

    /// The workspace's lock, unless this request has held it all along.
    pub async fn turn(&self) -> Result<Option<Lock>> {
        Ok(if self.holds_lock() { None } else { Some(self.records.lock().await?) })
    }

    pub fn holds_lock(&self) -> bool {
        self.lock.is_some()
    }

    pub fn approvals<'a>(&'a self, item_type: &'a str) -> impl Iterator<Item = &'a Decision> {
        self.decisions_here().filter(move |decision| decision.is_approval() && decision.item_type == item_type)
    }

    /// The refusal to give when the notes could not be caught up with.
    pub fn gate(&self) -> Result<Option<Value>> {
        Ok(self.source()?.stale.as_ref().map(|cause| {
            let message =
                say!(self.language, "The notes cannot be read now: {cause}", "Заметки сейчас не читаются: {cause}");
            json!({ "status": "blocked", "error": "source_index_stale", "message": message })
        }))
    }

    pub async fn note_vectors(&self, known_version: &str) -> NoteVectors {
        if self.model.problem.is_some() || self.vault.notes.is_empty() {
            return NoteVectors::default();
        }
        let request =
            NoteVectorsRequest { source_name: self.source_name().to_owned(), known_version: known_version.to_owned() };
        let vectors = search::client(self.channel()).get_note_vectors(request).await.map(|answer| answer.into_inner());
        let vectors = vectors.unwrap_or_else(|error| {
            let embedding = Embedding { problem: Some(error.message().to_owned()), ..Embedding::default() };
            NoteVectors { embedding: Some(embedding), ..NoteVectors::default() }
        });
        self.cache.embedding.lock().clone_from(&vectors.embedding);
        vectors
    }

    pub async fn map(&self) -> Result<Arc<Map>> {
        let mut cached = self.cache.map.lock().await;
        let current = cached.clone().filter(|(_, map)| Arc::ptr_eq(&map.vault, &self.vault));
        let vectors = self.note_vectors(current.as_ref().map_or("", |(version, _)| version)).await;
        let is_same = |(version, map): &(String, Arc<Map>)| {
            *version == vectors.version || !map.by_meaning && !Map::has_enough(&self.vault, &vectors)
        };
        if let Some((_, map)) = current.filter(is_same) {
            return Ok(map);
        }
        let (version, map) = (vectors.version.clone(), self.map_from(vectors).await?);
        *cached = Some((version, map.clone()));
        Ok(map)
    }

    pub async fn map_from(&self, vectors: NoteVectors) -> Result<Arc<Map>> {
        let (vault, threshold) = (self.vault.clone(), self.service.bridge_threshold);
        blocking(move || Arc::new(Map::new(vault, &vectors, threshold))).await
    }

    pub fn state(&self) -> Value {
        let stale = self.source.as_ref().ok().and_then(|source| source.stale.as_deref());
        let notes = self.vault.notes.len();
        // The index has just caught up. If it could not, what changed is unknown.
        let (count, paths) = if stale.is_some() { (Value::Null, Value::Null) } else { (json!(0), json!([])) };
        let embedding = self.cache.embedding.lock().clone();
        let problem = self.model.problem.clone().or(embedding.as_ref().and_then(|known| known.problem.clone()));
        let status = match &embedding {
            _ if self.model.provider == "none" => "off",
            _ if problem.is_some() => "unavailable",
            Some(known) if known.embedded < known.total => "in_progress",
            Some(known) if known.total > 0 => "ok",
            _ if notes == 0 => "empty",
            _ => "unchecked",
        };
        json!({
            "sync": {
                "status": if stale.is_some() { "stale" } else if notes == 0 { "empty" } else { "ok" },
                "message": stale.unwrap_or_default(),
                "revision": self.vault.revision,
                "source_markdown_files": notes + self.vault.unread.len(),
                "indexed_files": notes,
                "stale_count": count, "added_count": count, "changed_count": count, "removed_count": count,
                "added": paths, "changed": paths, "removed": paths,
            },
            "embeddings": {
                "status": status,
                "message": problem.unwrap_or_default(),
                "expected": self.model.id,
                "indexed_embeddings": embedding.as_ref().map(|known| known.embedded),
                "total": embedding.as_ref().map(|known| known.total),
                "mismatch_count": 0,
                "mismatches": [],
                "observed_signatures": embedding.iter().filter(|known| known.embedded > 0).map(|known| &known.model).collect::<Vec<_>>(),
            },
            "warnings": self.warnings,
        })
    }
}

impl Cache {
    async fn vault_at(&self, catalog: catalog::Client, source: &Source) -> Result<Arc<Vault>> {
        let mut vault = self.vault.lock().await;
        if vault.revision < source.revision {
            *vault = Arc::new(vault.updated(catalog, source).await?);
        }
        Ok(vault.clone())
    }
}
