//! Overlays kept under a name. What is stored is the calls, which are merged again into whichever revision is read.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sightline_proto::common::Empty;
use sightline_proto::graph::Selector;
use sightline_proto::overlay::{Trace, Traces};
use sightline_proto::{Caller, OrInternal, Status};
use sightline_store::{Row, Value, format_time, new_id, now_ms, params};

use super::merge::{Observed, merge};
use crate::model::{Evidence, Graph, NodeKey, Origin};
use crate::open::Opened;
use crate::{GraphService, Result};

/// For each source. The oldest makes room.
const MAX_TRACES: usize = 100;
const MAX_NAME_BYTES: usize = 128;
const FILES_NAMED: usize = 10;

#[derive(Serialize, Deserialize)]
struct Stored {
    /// The content hash of each file that has an end of a call, by path.
    hashes: BTreeMap<String, String>,
    calls: Vec<Observed>,
}

/// Pairs of a function and a test that ran it. They follow [`Stored`], and a trace of release 0.1.0 has none.
type Runs = Vec<(NodeKey, NodeKey)>;

/// The path and content hash of a node's file.
fn file_of(graph: &Graph, node: NodeKey) -> Option<(&String, &String)> {
    if let Origin::Source(file, _) = &graph.node(node)?.origin { Some((&file.path, &file.hash)) } else { None }
}

pub fn check_name(name: &str) -> Result<()> {
    if name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        return Err(Status::invalid_argument(format!(
            "a trace's name must be one line of up to {MAX_NAME_BYTES} bytes"
        )));
    }
    Ok(())
}

pub fn dropped_note<'a>(changed: impl ExactSizeIterator<Item = &'a str>) -> Option<String> {
    let count = changed.len();
    let named = changed.take(FILES_NAMED).collect::<Vec<_>>().join(", ");
    let more = if count > FILES_NAMED { format!(" and {} more", count - FILES_NAMED) } else { String::new() };
    (count > 0).then(|| format!("evidence is dropped for files that have changed since the trace: {named}{more}"))
}

impl GraphService {
    /// Replaces any trace of that name, and returns the name.
    pub(super) async fn store_trace(
        &self,
        source: &str,
        name: &str,
        base: &Opened,
        calls: Vec<Observed>,
        runs: Runs,
    ) -> Result<String> {
        let name = if name.is_empty() { format!("trace-{}", &new_id()[..8]) } else { name.to_owned() };
        let ends = calls.iter().flat_map(|call| [call.from, call.to]).chain(runs.iter().map(|(function, _)| *function));
        let files: BTreeSet<_> = ends.filter_map(|node| file_of(base.view().graph, node)).collect();
        let hashes = files.into_iter().map(|(path, hash)| (path.clone(), hash.clone())).collect();
        let data = postcard::to_stdvec(&(Stored { hashes, calls }, runs)).or_internal("encode the trace")?;
        let mut tx = self.db.begin().await?;
        let upsert = "INSERT INTO traces VALUES ($1, $2, $3, $4, $5) \
                      ON CONFLICT (source, name) DO UPDATE SET revision = $3, created_at = $4, data = $5";
        tx.execute(
            upsert,
            params![source, &name, base.basis.revision, now_ms(), lz4_flex::compress_prepend_size(&data)],
        )
        .await?;
        let trim = "DELETE FROM traces WHERE source = $1 \
                    AND name NOT IN (SELECT name FROM traces WHERE source = $1 ORDER BY created_at DESC LIMIT $2)";
        tx.execute(trim, params![source, MAX_TRACES]).await?;
        tx.commit().await?;
        Ok(name)
    }

    /// The overlay for `graph`, and a warning if some of it no longer holds.
    pub async fn evidence_of(&self, source: &str, name: &str, opened: &Opened) -> Result<(Evidence, Option<String>)> {
        let select = "SELECT data FROM traces WHERE source = $1 AND name = $2";
        let Some(row) = self.db.first(select, params![source, name]).await? else {
            return Err(self.no_such_trace(source, name).await);
        };
        let data = lz4_flex::decompress_size_prepended(&row.get::<Vec<u8>>(0)?).or_internal("unpack the trace")?;
        let (Stored { hashes, mut calls }, rest) = postcard::take_from_bytes(&data).or_internal("read the trace")?;
        let runs: Runs =
            if rest.is_empty() { Runs::new() } else { postcard::from_bytes(rest).or_internal("read the trace")? };
        let graph = opened.view().graph;
        let unchanged_file = |node| file_of(graph, node).filter(|(path, hash)| hashes.get(*path) == Some(hash));
        let has_changed = |path: &&str| opened.hash_of(path) != hashes.get(*path);
        let changed: Vec<&str> = hashes.keys().map(String::as_str).filter(has_changed).collect();
        let mut evidence = Evidence { called: calls.iter().map(|call| call.to).collect(), ..Evidence::default() };
        runs.into_iter().for_each(|(function, test)| evidence.run_by.entry(function).or_default().push(test));
        evidence.intact =
            hashes.keys().filter(|path| changed.binary_search(&path.as_str()).is_err()).cloned().collect();
        calls.retain(|call| [call.from, call.to].map(unchanged_file).iter().all(Option::is_some));
        let Evidence { seen, added, filled, .. } = merge(graph, &calls).0;
        Ok((Evidence { seen, added, filled, ..evidence }, dropped_note(changed.into_iter())))
    }

    pub(super) async fn list_traces(&self, caller: &Caller, selector: Selector) -> Result<Traces> {
        Ok(Traces { traces: self.traces_of(&self.resolve_source(caller, &selector).await?.id).await? })
    }

    pub(super) async fn remove_trace(&self, caller: &Caller, selector: Selector) -> Result<Empty> {
        let source = self.resolve_source(caller, &selector).await?.id;
        match self
            .db
            .execute("DELETE FROM traces WHERE source = $1 AND name = $2", params![&source, &selector.trace])
            .await?
        {
            0 => Err(self.no_such_trace(&source, &selector.trace).await),
            _ => Ok(Empty {}),
        }
    }

    pub(super) async fn forget_traces(self, sources: Vec<String>) -> Result<()> {
        let mut tx = self.db.begin().await?;
        tx.execute_in("DELETE FROM traces WHERE source IN ({})", params![], sources.iter().map(Value::from).collect())
            .await?;
        Ok(tx.commit().await?)
    }

    async fn traces_of(&self, source: &str) -> Result<Vec<Trace>> {
        let select = "SELECT name, revision, created_at FROM traces WHERE source = $1 ORDER BY created_at DESC";
        let read = |row: &Row| {
            Ok(Trace { name: row.get(0)?, revision: row.unsigned(1)?, created_at: format_time(row.get(2)?) })
        };
        self.db.all(select, params![source]).await?.iter().map(read).collect()
    }

    async fn no_such_trace(&self, source: &str, name: &str) -> Status {
        let traces = self.traces_of(source).await.unwrap_or_default();
        let newest: Vec<&str> = traces.iter().take(10).map(|trace| trace.name.as_str()).collect();
        let advice = if newest.is_empty() {
            "run_trace makes one".to_owned()
        } else {
            format!("the newest are {}", newest.join(", "))
        };
        Status::not_found(format!("this source has no trace `{name:.200}`; {advice}"))
    }
}
