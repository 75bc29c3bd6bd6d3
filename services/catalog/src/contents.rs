//! File contents and facts, by hash within a workspace.

use std::collections::{HashMap, HashSet};

use sightline_proto::catalog::{Blob, Blobs, FactKey, FactKeys, Hashes};
use sightline_proto::{Caller, OrInternal};
use sightline_store::{Row, Tx, Value, now_ms, params};

use crate::{Catalog, Result};

/// How facts are filed: the language with its extractor's version.
pub fn extractor(language: &str) -> String {
    format!("{language}/{}", sightline_syntax::language_named(language).map_or(0, |language| language.version()))
}

pub fn hash_values<'a>(hashes: impl IntoIterator<Item = &'a String>) -> Vec<Value> {
    hashes.into_iter().collect::<HashSet<_>>().into_iter().map(Value::from).collect()
}

fn absent(what: &str) -> Blob {
    Blob { data: Vec::new(), problem: Some(format!("its {what} are no longer stored")) }
}

/// The content for each of `keys`, from rows of a key and its compressed content.
pub fn unpack(rows: Vec<Row>, keys: &[String]) -> Result<Blobs> {
    let packed: HashMap<String, Vec<u8>> =
        rows.iter().map(|row| Ok((row.get(0)?, row.get(1)?))).collect::<Result<_>>()?;
    let content = |key| lz4_flex::decompress_size_prepended(packed.get(key)?).ok();
    let blob = |key| content(key).map_or_else(|| absent("contents"), |data| Blob { data, problem: None });
    Ok(Blobs { blobs: keys.iter().map(blob).collect() })
}

/// Compressed contents by hash, ready for [`store`].
pub struct Packed(Vec<(String, Vec<u8>)>);

impl Packed {
    pub async fn new(contents: Vec<(String, Vec<u8>)>) -> Result<Packed> {
        let compress = |(hash, data): (String, Vec<u8>)| (hash, lz4_flex::compress_prepend_size(&data));
        let packing = tokio::task::spawn_blocking(move || Packed(contents.into_iter().map(compress).collect()));
        packing.await.or_internal("compress contents")
    }
}

pub async fn store(tx: &mut Tx, workspace: &str, Packed(mut contents): Packed) -> Result<()> {
    // One order everywhere, so that two writers cannot deadlock on each other's rows.
    contents.sort_by(|a, b| a.0.cmp(&b.0));
    let rows = contents.into_iter().map(|(hash, data)| params![workspace, hash, now_ms(), data]);
    Ok(tx.insert_all("INSERT INTO contents VALUES {} ON CONFLICT DO NOTHING", rows.collect()).await?)
}

impl Catalog {
    /// Those of `hashes` whose content the workspace lacks.
    pub async fn lacking<'a>(
        &self,
        workspace: &str,
        hashes: impl IntoIterator<Item = &'a String>,
    ) -> Result<HashSet<String>> {
        let mut lacking: HashSet<String> = hashes.into_iter().filter(|hash| !hash.is_empty()).cloned().collect();
        let query = "SELECT hash FROM contents WHERE workspace = $1 AND hash IN ({})";
        for row in self.db.all_in(query, params![workspace], hash_values(&lacking)).await? {
            lacking.remove(&row.get::<String>(0)?);
        }
        Ok(lacking)
    }

    pub async fn get_contents(&self, caller: &Caller, Hashes { hashes }: Hashes) -> Result<Blobs> {
        let query = "SELECT hash, data FROM contents WHERE workspace = $1 AND hash IN ({})";
        unpack(self.db.all_in(query, params![&caller.workspace], hash_values(&hashes)).await?, &hashes)
    }

    pub async fn get_facts(&self, caller: &Caller, FactKeys { keys }: FactKeys) -> Result<Blobs> {
        let query = "SELECT hash, extractor, data, problem FROM facts WHERE workspace = $1 AND hash IN ({})";
        let mut found = HashMap::<(String, String), Blob>::new();
        for row in
            self.db.all_in(query, params![&caller.workspace], hash_values(keys.iter().map(|key| &key.hash))).await?
        {
            found.insert((row.get(0)?, row.get(1)?), Blob { data: row.get(2)?, problem: row.get(3)? });
        }
        let blob =
            |key: FactKey| found.get(&(key.hash, extractor(&key.language))).cloned().unwrap_or_else(|| absent("facts"));
        Ok(Blobs { blobs: keys.into_iter().map(blob).collect() })
    }

    /// Those of `keys` that have no facts yet, each once.
    pub async fn without_facts(&self, workspace: &str, mut keys: Vec<FactKey>) -> Result<Vec<FactKey>> {
        let query = "SELECT hash, extractor FROM facts WHERE workspace = $1 AND hash IN ({})";
        let rows = self.db.all_in(query, params![workspace], hash_values(keys.iter().map(|key| &key.hash))).await?;
        let mut seen: HashSet<(String, String)> =
            rows.iter().map(|row| Ok((row.get(0)?, row.get(1)?))).collect::<Result<_>>()?;
        keys.retain(|key| seen.insert((key.hash.clone(), extractor(&key.language))));
        Ok(keys)
    }
}
