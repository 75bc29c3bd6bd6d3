//! What is stored. These types are also the format of `sightline workspace export`.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sightline_proto::OrInternal;
use sightline_store::{Db, Lock, Row, now_ms, params};

use crate::Result;
use crate::references::Anchor;
use crate::vault::Fingerprint;

const OF_KIND: &str = "FROM knowledge_records WHERE workspace = $1 AND kind = $2";

pub trait Record: Serialize + DeserializeOwned {
    const KIND: &str;
    fn key(&self) -> String;
    fn position(&self) -> i64;
}

macro_rules! records {
    ($($(#[$doc:meta])* $name:ident $kind:literal by $key:ident at $position:ident { $($fields:tt)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name { $($fields)* }

        impl Record for $name {
            const KIND: &str = $kind;

            fn key(&self) -> String {
                self.$key.to_string()
            }

            fn position(&self) -> i64 {
                self.$position
            }
        }
    )*};
}

records! {
    /// An approval or a rejection. It is never deleted, only revoked. Times are in milliseconds since 1970.
    Decision "decision" by id at id {
        pub id: i64,
        /// Names it in every store; `id` may differ between them.
        pub uid: String,
        pub item_type: String,
        pub payload: Value,
        pub is_rejection: bool,
        pub review_id: String,
        /// The name of the source that its paths are in.
        pub source: String,
        pub created_at: i64,
        pub created_by: String,
        pub reason: String,
        pub revocation: Option<Revocation>,
        /// What each of its notes looked like when last seen, by which it is found after a rename.
        pub fingerprints: BTreeMap<String, Fingerprint>,
        /// Of a memory, the code that each of its names stood for. None until the graph has been asked.
        pub anchors: Option<BTreeMap<String, Anchor>>,
    }

    /// The names in a source's notes that have been seen to mean code, with its ids.
    Sightings "sightings" by source at created_at {
        pub source: String,
        pub ids: BTreeMap<String, String>,
        pub created_at: i64,
    }

    Event "event" by id at id {
        pub id: i64,
        pub uid: String,
        pub event_type: String,
        pub payload: Value,
        pub created_at: i64,
        pub created_by: String,
    }

    Artifact "artifact" by id at created_at {
        pub id: String,
        pub title: String,
        pub content: String,
        pub content_hash: String,
        pub source_kind: String,
        pub source_uri: String,
        pub metadata: Value,
        pub privacy: String,
        pub batch_id: String,
        pub created_at: i64,
    }

    Trace "trace" by id at created_at {
        pub id: String,
        pub task: String,
        pub expected: String,
        pub result: String,
        pub status: String,
        pub tool_calls: Vec<Value>,
        pub changed_files: Vec<String>,
        pub tests: Vec<Value>,
        pub errors: Vec<Value>,
        pub context_tokens: i64,
        pub metadata: Value,
        pub metrics: Vec<Value>,
        pub created_at: i64,
    }

    Profile "profile" by name at created_at {
        pub name: String,
        pub keywords: String,
        pub description: String,
        pub parent_profile: Option<String>,
        pub usage_count: i64,
        pub is_active: bool,
        pub created_at: i64,
    }

    Report "report" by path at created_at {
        pub path: String,
        pub markdown: String,
        pub created_at: i64,
    }

    /// A source whose LINZA sidecar has been taken in.
    Imported "imported" by source at created_at {
        pub source: String,
        pub created_at: i64,
    }

    /// An intent as it was shown, so that its id still works when the map has moved on.
    Offer "offer" by id at created_at {
        pub id: String,
        pub source: String,
        pub intent: Value,
        pub created_at: i64,
    }

    /// A note's hash when a change to it was previewed.
    Preview "preview" by id at created_at {
        pub id: String,
        pub path: String,
        pub hash: String,
        pub created_at: i64,
    }

    /// The journal of an edit to notes whose records were stored.
    Journalled "journalled" by id at created_at {
        pub id: String,
        pub created_at: i64,
    }

    /// A memory item that the search service has yet to hear about.
    Unindexed "unindexed" by id at created_at {
        pub id: String,
        pub created_at: i64,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Revocation {
    pub at: i64,
    pub by: String,
    pub reason: String,
}

impl Decision {
    pub fn is_active(&self) -> bool {
        self.revocation.is_none()
    }

    pub fn is_approval(&self) -> bool {
        self.is_active() && !self.is_rejection
    }
}

/// One workspace's records.
#[derive(Clone)]
pub struct Records {
    pub db: Db,
    pub workspace: String,
}

fn read<R: Record>(rows: Vec<Row>) -> Result<Vec<R>> {
    rows.iter().map(|row| serde_json::from_str(&row.get::<String>(0)?).or_internal("read a stored record")).collect()
}

impl Records {
    /// Whoever reads records in order to change them holds this, in whichever process.
    pub async fn lock(&self) -> Result<Lock> {
        Ok(self.db.lock(&format!("knowledge/{}", self.workspace)).await?)
    }

    /// Oldest first.
    pub async fn all<R: Record>(&self) -> Result<Vec<R>> {
        read(
            self.db
                .all(&format!("SELECT data {OF_KIND} ORDER BY position, id"), params![&self.workspace, R::KIND])
                .await?,
        )
    }

    pub async fn newest<R: Record>(&self, skip: usize, count: usize) -> Result<Vec<R>> {
        let query = format!("SELECT data {OF_KIND} ORDER BY position DESC, id LIMIT $3 OFFSET $4");
        read(self.db.all(&query, params![&self.workspace, R::KIND, count, skip]).await?)
    }

    pub async fn get<R: Record>(&self, key: &str) -> Result<Option<R>> {
        let query = format!("SELECT data {OF_KIND} AND id = $3");
        Ok(read(self.db.all(&query, params![&self.workspace, R::KIND, key]).await?)?.pop())
    }

    pub async fn count<R: Record>(&self) -> Result<u64> {
        let row = self.db.first(&format!("SELECT COUNT(*) {OF_KIND}"), params![&self.workspace, R::KIND]).await?;
        Ok(row.map_or(Ok(0), |row| row.unsigned(0))?)
    }

    /// For use under [`Records::lock`].
    pub async fn batch(&self) -> Result<Batch> {
        let last_decision = self.newest::<Decision>(0, 1).await?.pop().map_or(0, |last| last.id);
        let last_event = self.newest::<Event>(0, 1).await?.pop().map_or(0, |last| last.id);
        Ok(Batch { last_decision, last_event, ..Batch::default() })
    }

    pub async fn commit(&self, batch: Batch) -> Result<()> {
        if batch.changes.is_empty() {
            return Ok(());
        }
        let mut tx = self.db.begin().await?;
        for (kind, time) in batch.expiries {
            tx.execute(&format!("DELETE {OF_KIND} AND position < $3"), params![&self.workspace, kind, time]).await?;
        }
        let mut rows = Vec::new();
        for ((kind, key), change) in batch.changes {
            match change {
                Some((position, data)) => rows.push(params![&self.workspace, kind, key, position, data]),
                None => {
                    _ = tx
                        .execute(&format!("DELETE {OF_KIND} AND id = $3"), params![&self.workspace, kind, key])
                        .await?
                }
            }
        }
        let upsert = "INSERT INTO knowledge_records VALUES {} ON CONFLICT (workspace, kind, id)
                      DO UPDATE SET position = excluded.position, data = excluded.data";
        tx.insert_all(upsert, rows).await?;
        Ok(tx.commit().await?)
    }
}

/// Changes that are stored together or not at all.
#[derive(Default)]
pub struct Batch {
    /// A record's position and JSON, or None to delete it.
    changes: BTreeMap<(&'static str, String), Option<(i64, String)>>,
    expiries: Vec<(&'static str, i64)>,
    pub last_decision: i64,
    pub last_event: i64,
}

impl Batch {
    pub fn put<R: Record>(&mut self, record: &R) {
        let data = serde_json::to_string(record).expect("records hold only plain data");
        self.changes.insert((R::KIND, record.key()), Some((record.position(), data)));
    }

    pub fn delete<R: Record>(&mut self, key: &str) {
        self.changes.insert((R::KIND, key.to_owned()), None);
    }

    /// Drops the records of a kind that are older than this.
    pub fn expire<R: Record>(&mut self, age_ms: i64) {
        self.expiries.push((R::KIND, now_ms() - age_ms));
    }

    pub fn log(&mut self, by: &str, event_type: &str, payload: Value) -> i64 {
        self.last_event += 1;
        let (uid, event_type, created_by) = (sightline_store::new_id(), event_type.to_owned(), by.to_owned());
        self.put(&Event { id: self.last_event, uid, event_type, payload, created_at: now_ms(), created_by });
        self.last_event
    }

    /// Has the search service told about this memory item.
    pub fn reindex(&mut self, id: String) {
        self.put(&Unindexed { id, created_at: now_ms() });
    }
}
