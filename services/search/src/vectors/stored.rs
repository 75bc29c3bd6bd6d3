//! Vectors in SQL, shared by all of a workspace's corpora.

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_store::{Db, Value, now_ms, params};

use super::Vector;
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

pub async fn save(db: &Db, workspace: &str, model: &str, vectors: &Vectors) -> Result<()> {
    let rows =
        vectors.iter().map(|(key, vector)| params![workspace, model, key.cast_signed(), now_ms(), vector.to_bytes()]);
    let mut tx = db.begin().await?;
    tx.insert_all("INSERT INTO search_vectors VALUES {} ON CONFLICT DO NOTHING", rows.collect()).await?;
    Ok(tx.commit().await?)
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
    Ok(tx.commit().await?)
}
