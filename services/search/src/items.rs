//! Collections of things that are not files. SQL holds them; each replica's index catches up before it answers.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use prost::Message;
use sightline_proto::search::{Item, PutItemsReport, PutItemsRequest};
use sightline_proto::{Caller, OrInternal, Status};
use sightline_store::{Row, Value, params};

use crate::corpus::{Corpus, Update};
use crate::keyword::Snapshot;
use crate::meaning::Patience;
use crate::vectors::stored::Uses;
use crate::{Result, Service, chunking};

const OF_COLLECTION: &str = "FROM search_items WHERE workspace = $1 AND collection = $2";
const MAX_ID_BYTES: usize = 1024;

fn check_collection(name: &str) -> Result<()> {
    if (1..=64).contains(&name.len()) && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-') {
        return Ok(());
    }
    Err(Status::invalid_argument(format!("`{name}` cannot name a collection: use letters, digits and `-`")))
}

fn corpus_id(caller: &Caller, collection: &str) -> String {
    format!("{}.{collection}", caller.workspace)
}

fn ids_and_hashes(rows: Vec<Row>) -> Result<Vec<(String, String)>> {
    rows.iter().map(|row| Ok((row.get(0)?, row.get(1)?))).collect()
}

fn values<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<Value> {
    texts.into_iter().map(Value::from).collect()
}

impl Service {
    pub async fn put_items(&self, caller: &Caller, request: PutItemsRequest) -> Result<PutItemsReport> {
        check_collection(&request.collection)?;
        // What this reads must show its own writes.
        let caller = &Caller { waited_ms: 0, ..caller.clone() };
        let mut items = BTreeMap::new();
        for item in request.items {
            if !(1..=MAX_ID_BYTES).contains(&item.id.len()) || item.id.contains('\0') || item.group.len() > MAX_ID_BYTES
            {
                return Err(Status::invalid_argument(
                    "an item's id and group take at most 1,024 bytes, and the id 1 or more",
                ));
            }
            let packed = item.encode_to_vec();
            items.insert(item.id, (item.group, blake3::hash(&packed).to_hex()[..32].to_owned(), packed));
        }
        let collection = params![&caller.workspace, &request.collection];
        let mut tx = self.db.begin().await?;
        // First, so that writers to one collection take turns.
        // The step varies, so that a database restored from a backup does not reach a number that it has had.
        let advance = "INSERT INTO search_collections VALUES ($1, $2, $3) ON CONFLICT (workspace, collection)
                       DO UPDATE SET revision = search_collections.revision + $3";
        let step = 1 + sightline_store::now_ms() % 1_000_000;
        tx.execute(advance, [collection.clone(), params![step]].concat()).await?;
        let mut held = HashMap::new();
        let ids: Vec<&String> = items.keys().chain(&request.remove).collect();
        for (column, wanted) in [("item_group", request.clear_groups.iter().collect()), ("id", ids)] {
            for wanted in wanted.chunks(300) {
                let query = format!(
                    "SELECT id, hash {OF_COLLECTION} AND {column} IN ({})",
                    sightline_store::placeholders(3, wanted.len())
                );
                held.extend(ids_and_hashes(
                    tx.all(&query, [collection.clone(), values(wanted.iter().copied())].concat()).await?,
                )?);
            }
        }
        let removed = held.keys().filter(|id| !items.contains_key(*id)).count() as u64;
        items.retain(|id, (_, hash, _)| held.get(id) != Some(hash) || held.remove(id).is_none());
        let report = PutItemsReport { written: items.len() as u64, removed };
        if report == PutItemsReport::default() {
            drop(tx);
        } else {
            tx.execute_in(&format!("DELETE {OF_COLLECTION} AND id IN ({{}})"), collection.clone(), values(held.keys()))
                .await?;
            let rows = items
                .into_iter()
                .map(|(id, (group, hash, item))| [collection.clone(), params![id, group, hash, item]].concat());
            tx.insert_all("INSERT INTO search_items VALUES {}", rows.collect()).await?;
            tx.commit().await?;
        }

        if report.removed > 0 {
            self.drop_unused_vectors(caller, &request.collection).await?;
        }
        if request.wait_for_embeddings {
            let (corpus, snapshot) = self.open_collection(caller, &request.collection).await?;
            self.embed(caller, &corpus, &snapshot, Patience::UntilDone).await;
        } else if report.written > 0 {
            let (service, caller) = (self.clone(), Caller::service(&caller.workspace));
            self.bus.spawn(async move {
                // A command that is about to exit should not start on this. A failure shows in the next search.
                tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                if let Ok((corpus, snapshot)) = service.open_collection(&caller, &request.collection).await {
                    service.embed(&caller, &corpus, &snapshot, Patience::None).await;
                }
            });
        }
        Ok(report)
    }

    /// A file's text may come back with a branch, but a removed item's vectors go at once.
    async fn drop_unused_vectors(&self, caller: &Caller, name: &str) -> Result<()> {
        // Read first, so that the uses of items newer than the snapshot are not among them.
        let Some(mut uses) = Uses::of(&self.db, &corpus_id(caller, name)).await? else { return Ok(()) };
        let (_, snapshot) = self.open_collection(caller, name).await?;
        uses.keys.retain(|key| snapshot.chunks_with(*key).next().is_none());
        for space in uses.spaces(&self.db).await? {
            if let Err(error) = self.vectors.remove(&space, &uses.keys).await {
                tracing::warn!(error = error.message(), "removed items keep their vectors until the next search");
            }
        }
        uses.release(&self.db).await
    }

    pub async fn open_collection(&self, caller: &Caller, name: &str) -> Result<(Arc<Corpus>, Arc<Snapshot>)> {
        check_collection(name)?;
        let collection = params![&caller.workspace, name];
        let query = "SELECT revision FROM search_collections WHERE workspace = $1 AND collection = $2";
        let read = async { Ok(self.db.first(query, collection.clone()).await?.map_or(Ok(0), |row| row.unsigned(0))?) };
        let revision = self.collection_revisions.get(caller, corpus_id(caller, name), read).await?;
        let (corpus, db) = (self.corpus(&caller.workspace, &corpus_id(caller, name)), self.db.clone());
        let apply = move |update: Update| async move {
            let all = ids_and_hashes(db.all(&format!("SELECT id, hash {OF_COLLECTION}"), collection.clone()).await?)?;
            let lacking = update.reconcile(all.iter().map(|(id, hash)| (&**id, &**hash)), true);
            let wanted: Vec<&String> =
                all.iter().zip(lacking).filter_map(|((id, _), lacks)| lacks.then_some(id)).collect();
            for ids in wanted.chunks(300) {
                let query = format!("SELECT item, hash {OF_COLLECTION} AND id IN ({{}})");
                let mut items = Vec::new();
                for row in db.all_in(&query, collection.clone(), values(ids.iter().copied())).await? {
                    items.push((Item::decode(&*row.get::<Vec<u8>>(0)?).or_internal("read an item")?, row.get(1)?));
                }
                update.add(items.into_iter().map(|(item, hash)| chunking::of_item(item, hash))).await?;
            }
            Ok((update, revision))
        };
        let snapshot = self.at_revision(&corpus, revision, false, apply).await?;
        Ok((corpus, snapshot))
    }
}
