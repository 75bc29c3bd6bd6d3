//! Index jobs. Each file awaiting facts has a row that counts attempts, so one that kills its indexer is first tried
//! alone and then set aside.

use std::collections::HashMap;

use sightline_proto::catalog::{Blob, Claim, Extractions, FactKey, FactKeys, Hashes, IndexJob};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Code, topics};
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

/// Carries a [`Blob`] whose problem says why no facts can be stored.
pub fn failure_topic(workspace: &str) -> String {
    format!("facts-failed.{workspace}")
}

/// How many attempts this process has begun at each file that still lacks facts, by workspace.
pub type InFlight = HashMap<(String, FactKey), u64>;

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

    /// An attempt that ends because the process was asked to stop, or the disk is full, says nothing against its file.
    pub async fn excuse_attempts_in_flight(self) {
        let in_flight = std::mem::take(&mut *self.attempts_in_flight.lock());
        for ((workspace, key), count) in in_flight {
            let excuse = "UPDATE jobs SET attempts = attempts - $4
                          WHERE workspace = $1 AND hash = $2 AND extractor = $3 AND attempts >= $4";
            if self.db.execute(excuse, params![workspace, key.hash, extractor(&key.language), count]).await.is_err() {
                return;
            }
        }
    }

    /// Tells the syncs that await facts of a failure that sending their jobs again would not mend.
    async fn announcing_failure<T>(&self, workspace: &str, outcome: Result<T>) -> Result<T> {
        if let Some(error) = outcome.as_ref().err().filter(|error| error.code() == Code::DataLoss) {
            let failure = Blob { data: Vec::new(), problem: Some(error.message().to_owned()) };
            self.clone().excuse_attempts_in_flight().await;
            self.bus.publish(&failure_topic(workspace), &failure).await;
        }
        outcome
    }

    pub async fn claim_job(&self, caller: &Caller, FactKeys { keys }: FactKeys) -> Result<Claim> {
        self.announcing_failure(&caller.workspace, self.claim(caller, keys).await).await
    }

    pub async fn put_facts(&self, caller: &Caller, extractions: Extractions) -> Result<Empty> {
        self.announcing_failure(&caller.workspace, self.store_facts(caller, extractions).await).await
    }

    async fn claim(&self, caller: &Caller, keys: Vec<FactKey>) -> Result<Claim> {
        let workspace = &caller.workspace;
        let alone = keys.len() == 1;
        let mut claimed = Vec::new();
        for (key, attempts) in self.attempts(workspace, keys).await? {
            if attempts >= SET_ASIDE_AFTER {
                let problem = format!("set aside after {attempts} attempts, none of which finished");
                let facts = vec![Blob { data: Vec::new(), problem: Some(problem) }];
                self.store_facts(caller, Extractions { keys: vec![key], facts }).await?;
            } else if attempts >= ALONE_AFTER && !alone {
                self.send_job(workspace, vec![key]).await?;
            } else {
                claimed.push(key);
            }
        }
        // In a cluster the indexer is another process, and goes on when this one stops.
        if !self.bus.is_clustered() {
            let mut in_flight = self.attempts_in_flight.lock();
            claimed.iter().for_each(|key| *in_flight.entry((workspace.clone(), key.clone())).or_default() += 1);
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

    async fn store_facts(&self, caller: &Caller, Extractions { keys, facts }: Extractions) -> Result<Empty> {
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
        keys.iter().for_each(|key| _ = self.attempts_in_flight.lock().remove(&(workspace.clone(), key.clone())));
        self.bus.publish(&done_topic(workspace), &FactKeys { keys }).await;
        Ok(Empty {})
    }
}
