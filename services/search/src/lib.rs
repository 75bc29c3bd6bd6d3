//! The search service ranks code, notes and other services' items by keyword and meaning.
//!
//! A corpus is one source's files or one collection's items. Its keyword index is on this machine's disk and catches
//! up before each answer. Its vectors are kept in SQL and searched in memory or in Qdrant. Nothing is opened, indexed
//! or embedded until a corpus is first asked about.

mod chunking;
mod corpus;
mod feedback;
mod filter;
mod find;
mod hit;
mod items;
mod keyword;
mod meaning;
mod rank;
mod sources;
mod subjects;
mod vectors;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use corpus::Corpus;
use parking_lot::Mutex;
use sightline_bus::{Bus, Fresh, Starting};
use sightline_proto::catalog::{Removals, Source};
use sightline_proto::search::*;
use sightline_proto::{OrInternal, Status, rpcs, topics};
use sightline_settings::{Setting, Settings};
use sightline_store::{Db, params};
use vectors::VectorStore;
use vectors::stored::Uses;

pub const SETTINGS: &[Setting] = &[vectors::qdrant::URL, vectors::qdrant::KEY];

const MIGRATIONS: &[&str] = &[include_str!("../migrations/1.sql")];

type Result<T, E = Status> = std::result::Result<T, E>;

#[derive(Clone)]
struct Service {
    bus: Bus,
    db: Db,
    /// Holds a folder for each workspace, with one for each of its corpora.
    folder: PathBuf,
    vectors: Arc<dyn VectorStore>,
    corpora: Arc<Mutex<HashMap<String, Arc<Corpus>>>>,
    /// By the corpus's id.
    collection_revisions: Fresh<String, u64>,
    embedder_cache: Arc<meaning::EmbedderCache>,
}

rpcs! {
    impl Search for Service {
        find(Query) -> Hits;
        index(IndexRequest) -> IndexReport;
        read_text(ReadTextRequest) -> Text;
        get_note_vectors(NoteVectorsRequest) -> NoteVectors;
        put_items(PutItemsRequest) -> PutItemsReport;
        find_items(ItemQuery) -> Hits;
    }
}

pub fn start<'a>(bus: &'a Bus, db: &'a Db, settings: &'a Settings) -> Starting<'a> {
    Box::pin(serve(bus, db, settings))
}

async fn serve(bus: &Bus, db: &Db, settings: &Settings) -> anyhow::Result<()> {
    db.migrate("search", MIGRATIONS).await?;
    let service = Service {
        bus: bus.clone(),
        db: db.clone(),
        folder: settings.data_folder()?.join("search"),
        vectors: vectors::open(settings)?,
        corpora: Arc::default(),
        collection_revisions: Fresh::default(),
        embedder_cache: Arc::default(),
    };
    bus.serve_computing(server(service.clone())).await?;
    let follower = service.clone();
    bus.on(topics::REVISION, move |source: Source| follower.clone().follow(source)).await?;
    bus.on_removal(move |removals| service.clone().forget(removals)).await?;
    Ok(())
}

impl Service {
    async fn forget(self, removals: Removals) -> Result<()> {
        let Removals { workspaces, sources } = &removals;
        self.corpora.lock().retain(|_, corpus| {
            let is_gone = workspaces.contains(&corpus.workspace) || sources.contains(&corpus.id);
            is_gone.then(|| corpus.closed.cancel()).is_none()
        });
        for workspace in workspaces {
            for table in ["search_vectors", "search_vector_uses", "search_items", "search_collections"] {
                self.db.execute(&format!("DELETE FROM {table} WHERE workspace = $1"), params![workspace]).await?;
            }
        }
        for source in sources {
            if let Some(uses) = Uses::of(&self.db, source).await? {
                uses.release(&self.db).await?;
            }
        }
        let present = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let of_sources = present.flat_map(|workspace| sources.iter().map(move |source| workspace.path().join(source)));
        let folders: Vec<PathBuf> = of_sources.chain(workspaces.iter().map(|id| self.folder.join(id))).collect();
        // Whatever cannot go now goes with the next announcement.
        blocking(move || folders.iter().for_each(|folder| _ = std::fs::remove_dir_all(folder))).await?;
        self.vectors.forget(workspaces, sources).await
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.or_internal("search")
}
