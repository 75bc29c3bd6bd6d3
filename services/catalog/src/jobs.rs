//! Index jobs. Each file awaiting facts has a row that counts attempts, so one that kills its indexer is first tried
//! alone and then set aside.

use std::collections::HashMap;

use sightline_proto::catalog::{Blob, Claim, Extractions, FactKey, FactKeys, Hashes, IndexJob};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, topics};
use sightline_store::{Tx, params};

use crate::contents::{extractor, hash_values};
use crate::{Catalog, Result};

/// A file that has been in this many unfinished jobs gets a job to itself.
const ALONE_AFTER: u64 = 2;
const SET_ASIDE_AFTER: u64 = 5;

/// Carries the [`FactKeys`] that have just got their facts.
pub fn done_topic(workspace: &str) -> String {
    format!("facts.{workspace}")
}

pub async fn record(tx: &mut Tx, workspace: &str, keys: &[FactKey]) -> Result<()> {
    let mut keys: Vec<&FactKey> = keys.iter().collect();
    keys.sort_by_key(|key| &key.hash);
    let rows = keys.into_iter().map(|key| params![workspace, &key.hash, extractor(&key.language)]).collect();
    Ok(tx.insert_all("INSERT INTO jobs (workspace, hash, extractor) VALUES {} ON CONFLICT DO NOTHING", rows).await?)
}

fn by_language(keys: &[FactKey]) -> HashMap<&str, Vec<&String>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for key in keys {
        groups.entry(key.language.as_str()).or_default().push(&key.hash);
    }
    groups
}

impl Catalog {
    pub async fn send_job(&self, workspace: &str, keys: Vec<FactKey>) -> Result<()> {
        self.bus.enqueue(topics::INDEX_QUEUE, &IndexJob { workspace: workspace.to_owned(), keys }).await
    }

    /// The attempts made at each of `keys` that still has a job.
    pub async fn attempts(&self, workspace: &str, keys: Vec<FactKey>) -> Result<Vec<(FactKey, u64)>> {
        let query = "SELECT hash, extractor, attempts FROM jobs WHERE workspace = $1 AND hash IN ({})";
        let mut found = HashMap::<(String, String), u64>::new();
        for row in self.db.all_in(query, params![workspace], hash_values(keys.iter().map(|key| &key.hash))).await? {
            found.insert((row.get(0)?, row.get(1)?), row.unsigned(2)?);
        }
        let with_attempts =
            |key: FactKey| found.remove(&(key.hash.clone(), extractor(&key.language))).map(|count| (key, count));
        Ok(keys.into_iter().filter_map(with_attempts).collect())
    }

    pub async fn claim_job(&self, caller: &Caller, FactKeys { keys }: FactKeys) -> Result<Claim> {
        let workspace = &caller.workspace;
        let alone = keys.len() == 1;
        let mut claimed = Vec::new();
        for (key, attempts) in self.attempts(workspace, keys).await? {
            if attempts >= SET_ASIDE_AFTER {
                let problem = format!("set aside after {attempts} attempts, none of which finished");
                let facts = vec![Blob { data: Vec::new(), problem: Some(problem) }];
                self.put_facts(caller, Extractions { keys: vec![key], facts }).await?;
            } else if attempts >= ALONE_AFTER && !alone {
                self.send_job(workspace, vec![key]).await?;
            } else {
                claimed.push(key);
            }
        }
        let mut tx = self.db.begin().await?;
        for (language, hashes) in by_language(&claimed) {
            let count =
                "UPDATE jobs SET attempts = attempts + 1 WHERE workspace = $1 AND extractor = $2 AND hash IN ({})";
            tx.execute_in(count, params![workspace, extractor(language)], hash_values(hashes)).await?;
        }
        tx.commit().await?;
        let hashes = claimed.iter().map(|key| key.hash.clone()).collect();
        Ok(Claim { keys: claimed, contents: self.get_contents(caller, Hashes { hashes }).await?.blobs })
    }

    pub async fn put_facts(&self, caller: &Caller, Extractions { keys, facts }: Extractions) -> Result<Empty> {
        let workspace = &caller.workspace;
        let mut tx = self.db.begin().await?;
        for (language, hashes) in by_language(&keys) {
            let finish = "DELETE FROM jobs WHERE workspace = $1 AND extractor = $2 AND hash IN ({})";
            tx.execute_in(finish, params![workspace, extractor(language)], hash_values(hashes)).await?;
        }
        let row = |(key, blob): (&FactKey, Blob)| {
            params![workspace, &key.hash, extractor(&key.language), blob.problem, blob.data]
        };
        tx.insert_all("INSERT INTO facts VALUES {} ON CONFLICT DO NOTHING", keys.iter().zip(facts).map(row).collect())
            .await?;
        tx.commit().await?;
        self.bus.publish(&done_topic(workspace), &FactKeys { keys }).await;
        Ok(Empty {})
    }
}
