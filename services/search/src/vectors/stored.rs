//! Vectors in SQL, shared by all of a workspace's corpora.

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_store::{Db, Tx, Value, now_ms, params};

use super::{Space, Vector};
use crate::Result;
use crate::chunking::Key;

const DAY_MS: i64 = 86_400_000;
/// A vector outlives its text by this long, so that going back to a branch embeds nothing.
const KEPT_UNUSED_MS: i64 = 90 * DAY_MS;
const MARK_EVERY_MS: i64 = 7 * DAY_MS;
const OF_MODEL: &str = "WHERE workspace = $1 AND model = $2";

pub type Vectors = FxHashMap<Key, Vector>;

fn values<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Vec<Value> {
    keys.into_iter().map(|key| key.cast_signed().into()).collect()
}

pub async fn load(db: &Db, workspace: &str, model: &str, keys: &[Key]) -> Result<Vectors> {
    let query = format!("SELECT text_key, vector FROM search_vectors {OF_MODEL} AND text_key IN ({{}})");
    let rows = db.all_in(&query, params![workspace, model], values(keys)).await?;
    rows.iter().map(|row| Ok((row.get::<i64>(0)?.cast_unsigned(), Vector::from_bytes(row.get(1)?)))).collect()
}

pub async fn keys(db: &Db, workspace: &str, model: &str) -> Result<FxHashSet<Key>> {
    keys_used_before(db, workspace, model, i64::MAX).await
}

async fn keys_used_before(db: &Db, workspace: &str, model: &str, time: i64) -> Result<FxHashSet<Key>> {
    let query = format!("SELECT text_key FROM search_vectors {OF_MODEL} AND used_at < $3");
    db.all(&query, params![workspace, model, time])
        .await?
        .iter()
        .map(|row| Ok(row.get::<i64>(0)?.cast_unsigned()))
        .collect()
}

pub async fn save(db: &Db, space: &Space, vectors: &Vectors) -> Result<()> {
    let row = |(key, vector): (&Key, &Vector)| {
        params![&space.workspace, &space.model, key.cast_signed(), now_ms(), vector.to_bytes()]
    };
    let mut tx = db.begin().await?;
    tx.insert_all("INSERT INTO search_vectors VALUES {} ON CONFLICT DO NOTHING", vectors.iter().map(row).collect())
        .await?;
    record_uses(&mut tx, space, vectors.keys()).await?;
    Ok(tx.commit().await?)
}

/// Loads vectors, and records that the space's corpus uses them. It writes only for those that are new to it.
pub async fn take_up(db: &Db, space: &Space, keys: &[Key]) -> Result<Vectors> {
    let query = format!(
        "SELECT text_key, vector, (SELECT COUNT(*) FROM search_vector_uses u WHERE u.corpus = $3 AND u.text_key = v.text_key)
         FROM search_vectors v {OF_MODEL} AND text_key IN ({{}})"
    );
    let (mut vectors, mut new) = (Vectors::default(), Vec::new());
    for row in db.all_in(&query, params![&space.workspace, &space.model, &space.corpus], values(keys)).await? {
        let key = row.get::<i64>(0)?.cast_unsigned();
        vectors.insert(key, Vector::from_bytes(row.get(1)?));
        new.extend((row.unsigned(2)? == 0).then_some(key));
    }
    if !new.is_empty() {
        let mut tx = db.begin().await?;
        record_uses(&mut tx, space, new.iter()).await?;
        tx.commit().await?;
    }
    Ok(vectors)
}

async fn record_uses(tx: &mut Tx, space: &Space, keys: impl Iterator<Item = &Key>) -> Result<()> {
    let rows = keys.map(|key| params![&space.corpus, key.cast_signed(), &space.workspace]).collect();
    Ok(tx.insert_all("INSERT INTO search_vector_uses VALUES {} ON CONFLICT DO NOTHING", rows).await?)
}

/// The texts that one corpus has had vectors of.
pub struct Uses {
    workspace: String,
    corpus: String,
    pub keys: Vec<Key>,
}

impl Uses {
    /// None if it has had none.
    pub async fn of(db: &Db, corpus: &str) -> Result<Option<Uses>> {
        let rows =
            db.all("SELECT text_key, workspace FROM search_vector_uses WHERE corpus = $1", params![corpus]).await?;
        let Some(first) = rows.first() else { return Ok(None) };
        let keys = rows.iter().map(|row| Ok(row.get::<i64>(0)?.cast_unsigned())).collect::<Result<_>>()?;
        Ok(Some(Uses { workspace: first.get(1)?, corpus: corpus.to_owned(), keys }))
    }

    /// The corpus under each model that its workspace has vectors of.
    pub async fn spaces(&self, db: &Db) -> Result<Vec<Space>> {
        let Uses { workspace, corpus, .. } = self;
        let rows = db.all("SELECT DISTINCT model FROM search_vectors WHERE workspace = $1", params![workspace]).await?;
        rows.iter()
            .map(|row| Ok(Space { workspace: workspace.clone(), corpus: corpus.clone(), model: row.get(0)? }))
            .collect()
    }

    /// Ends these uses, and drops the vectors that no other corpus has used.
    pub async fn release(&self, db: &Db) -> Result<()> {
        let spaces = self.spaces(db).await?;
        // Two corpora that went at once would each see the other's uses.
        let _turn = db.lock(&format!("release/{}", self.workspace)).await?;
        let mut tx = db.begin().await?;
        let end = "DELETE FROM search_vector_uses WHERE corpus = $1 AND text_key IN ({})";
        tx.execute_in(end, params![&self.corpus], values(&self.keys)).await?;
        let drop = format!(
            "DELETE FROM search_vectors {OF_MODEL} AND text_key IN ({{}}) AND NOT EXISTS
             (SELECT 1 FROM search_vector_uses u WHERE u.workspace = $1 AND u.text_key = search_vectors.text_key)"
        );
        for space in spaces {
            tx.execute_in(&drop, params![space.workspace, space.model], values(&self.keys)).await?;
        }
        Ok(tx.commit().await?)
    }
}

/// Marks `in_use` as used, and drops what no corpus has marked for a long time. Most calls write nothing.
pub async fn keep(db: &Db, workspace: &str, model: &str, in_use: &FxHashSet<Key>) -> Result<()> {
    let aging = keys_used_before(db, workspace, model, now_ms() - MARK_EVERY_MS).await?;
    if aging.is_disjoint(in_use) {
        return Ok(());
    }
    let mut tx = db.begin().await?;
    let mark = format!("UPDATE search_vectors SET used_at = $3 {OF_MODEL} AND text_key IN ({{}})");
    tx.execute_in(&mark, params![workspace, model, now_ms()], values(aging.intersection(in_use))).await?;
    let expire = "DELETE FROM search_vectors WHERE workspace = $1 AND used_at < $2";
    tx.execute(expire, params![workspace, now_ms() - KEPT_UNUSED_MS]).await?;
    let end_uses = "DELETE FROM search_vector_uses WHERE workspace = $1
                    AND text_key IN (SELECT text_key FROM search_vector_uses WHERE workspace = $1
                                     EXCEPT SELECT text_key FROM search_vectors WHERE workspace = $1)";
    tx.execute(end_uses, params![workspace]).await?;
    Ok(tx.commit().await?)
}
