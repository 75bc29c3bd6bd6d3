//! Lists an upstream's tools in full, then writes once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sightline_proto::registry::{ServerName, SkippedTool, SyncReport};
use sightline_proto::{Caller, Status};
use sightline_store::{new_id, now_ms, params};

use crate::client::{Connection, Failure, Kind};
use crate::pool::Upstream;
use crate::records::Record;
use crate::{RegistryService, Result};

const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 20_000;
const MAX_LISTING_BYTES: usize = 64 << 20;
const MAX_NAME_BYTES: usize = 256;
/// How long a sync that someone asked for waits, so that their next search can rank by meaning.
const EMBEDDING_WAIT: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Listing {
    /// The definition and its hash, by name.
    tools: BTreeMap<String, (String, String)>,
    skipped: Vec<SkippedTool>,
    bytes: usize,
}

impl Listing {
    async fn fetch(connection: &Connection) -> std::result::Result<Listing, Failure> {
        let (mut listing, mut cursors, mut parameters) = (Listing::default(), HashSet::new(), json!({}));
        while connection.has_tools() {
            let mut page = connection.request("tools/list", parameters).await?;
            let Some(Value::Array(tools)) = page.get_mut("tools").map(Value::take) else {
                return Err(Failure::new(Kind::Protocol, "the answer to tools/list has no list `tools`"));
            };
            tools.into_iter().for_each(|tool| listing.add(tool));
            let limit = |what: String| Err(Failure::new(Kind::Limit, format!("the server lists more than {what}")));
            match &page["nextCursor"] {
                _ if listing.tools.len() + listing.skipped.len() > MAX_TOOLS => {
                    return limit(format!("{MAX_TOOLS} tools"));
                }
                _ if listing.bytes > MAX_LISTING_BYTES => return limit(format!("{} MiB", MAX_LISTING_BYTES >> 20)),
                Value::Null => break,
                _ if cursors.len() + 1 >= MAX_PAGES => return limit(format!("{MAX_PAGES} pages")),
                cursor if !cursors.insert(blake3::hash(cursor.to_string().as_bytes())) => {
                    return Err(Failure::new(Kind::Limit, "the server repeats a cursor, so its list never ends"));
                }
                cursor => parameters = json!({ "cursor": cursor }),
            }
        }
        Ok(listing)
    }

    fn add(&mut self, mut tool: Value) {
        let name = tool["name"].as_str().unwrap_or_default().to_owned();
        let reason = if name.is_empty() {
            "it has no name"
        } else if name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
            "its name is too long or has a control character"
        } else if self.tools.contains_key(&name) {
            "an earlier tool has the same name"
        } else if !tool["inputSchema"].is_object() {
            "it has no input schema"
        } else {
            let definition = tool.to_string();
            self.bytes += definition.len();
            tool.sort_all_objects();
            self.tools.insert(name, (definition, blake3::hash(tool.to_string().as_bytes()).to_string()));
            return;
        };
        let name = (!name.is_empty()).then(|| format!("{name:.MAX_NAME_BYTES$}"));
        self.skipped.push(SkippedTool { name, reason: reason.to_owned() });
    }
}

impl RegistryService {
    /// A caller that arrives during a sync shares its result.
    pub(crate) async fn sync_server(&self, caller: &Caller, name: ServerName) -> Result<SyncReport> {
        let server = self.server(caller, &name.server).await?;
        self.check_may_run(caller.local, &server.address)?;
        let report = self.sync(&server, caller.local, Some(Instant::now())).await?;
        if !(report.added.is_empty() && report.updated.is_empty()) {
            let _ = tokio::time::timeout(EMBEDDING_WAIT, self.await_embeddings(&server.workspace)).await;
        }
        Ok(report)
    }

    pub async fn sync_in_background(&self, id: &str, is_local: bool) {
        let outcome = match self.server_by_id(id).await {
            Ok(Some(server)) if !server.is_inactive() => self.sync(&server, is_local, None).await.map(drop),
            other => other.map(drop),
        };
        if let Err(error) = outcome {
            tracing::warn!(server = id, error = error.message(), "an upstream was not synced");
        }
    }

    /// A sync that ends after `shares_since` counts as this one.
    async fn sync(&self, server: &Record, is_local: bool, shares_since: Option<Instant>) -> Result<SyncReport> {
        server.require_active()?;
        let upstream = self.pool.upstream(server);
        let mut last_sync = upstream.last_sync.lock().await;
        if let Some((_, report)) =
            last_sync.as_ref().filter(|(ended, _)| shares_since.is_some_and(|since| *ended > since))
        {
            return Ok(report.clone());
        }
        let too_slow =
            || Failure::new(Kind::Timeout, format!("the tools were not listed within {:?}", self.sync_limit));
        let listed = tokio::time::timeout(self.sync_limit, self.list(server, &upstream, is_local)).await;
        let report = match listed.unwrap_or_else(|_| Ok(Err(too_slow())))? {
            Ok(listing) => self.store(server, listing).await?,
            Err(failure) => {
                if failure.kind == Kind::Timeout {
                    // A process or session that hangs would fail every later sync too.
                    self.pool.forget(&server.id);
                }
                self.record_failure(server, &failure).await?;
                SyncReport { failure: Some(failure.describe(&server.name)), ..SyncReport::default() }
            }
        };
        *last_sync = Some((Instant::now(), report.clone()));
        Ok(report)
    }

    async fn list(
        &self,
        server: &Record,
        upstream: &Upstream,
        is_local: bool,
    ) -> Result<std::result::Result<Listing, Failure>> {
        loop {
            let (connection, is_new) = match self.connect(server, upstream, is_local).await? {
                Ok(connected) => connected,
                Err(failure) => return Ok(Err(failure)),
            };
            match Listing::fetch(&connection).await {
                // The server may have restarted since the connection was last used.
                Err(failure) if !is_new && !connection.is_open() && failure.kind != Kind::Auth => {}
                listed => return Ok(listed),
            }
        }
    }

    /// After a refusal of the credentials nothing is tried until a person acts: retries can get an account locked.
    pub async fn record_failure(&self, server: &Record, failure: &Failure) -> Result<()> {
        let due = self.schedule.after_failures(server.failures).filter(|_| failure.kind != Kind::Auth);
        let update = "UPDATE mcp_servers SET status = 'error', last_error = $3, last_checked_at = $4, next_sync_at = $5, \
                      failures = failures + 1 WHERE id = $1 AND edition = $2";
        self.db.execute(update, params![&server.id, server.edition, &failure.message, now_ms(), due]).await?;
        Ok(())
    }

    async fn store(&self, server: &Record, listing: Listing) -> Result<SyncReport> {
        let (now, tool_count) = (now_ms(), listing.tools.len() as u64);
        let mut report = SyncReport { tool_count, skipped: listing.skipped, ..SyncReport::default() };
        let mut tx = self.db.begin().await?;
        // This comes first as it locks the row, which orders the syncs of different processes.
        let update = "UPDATE mcp_servers SET status = 'active', last_error = NULL, failures = 0, tool_count = $3, \
                      last_checked_at = $4, last_synced_at = $4, next_sync_at = $5 WHERE id = $1 AND edition = $2";
        if tx
            .execute(update, params![&server.id, server.edition, tool_count, now, self.schedule.after_success()])
            .await?
            == 0
        {
            return Err(Status::aborted(
                "the server was edited or removed during the sync, so its result is discarded",
            ));
        }
        let rows = tx.all("SELECT name, hash FROM mcp_tools WHERE server = $1", params![&server.id]).await?;
        let mut old =
            rows.iter().map(|row| Ok((row.get(0)?, row.get(1)?))).collect::<Result<HashMap<String, String>>>()?;
        let mut written = Vec::new();
        for (name, (definition, hash)) in listing.tools {
            match old.remove(&name) {
                Some(old_hash) if old_hash == hash => {
                    report.unchanged += 1;
                    continue;
                }
                Some(_) => report.updated.push(name.clone()),
                None => report.added.push(name.clone()),
            }
            written.push(params![new_id(), &server.id, name, definition, hash, now, now]);
        }
        report.removed = old.into_keys().collect();
        report.removed.sort();
        if !(written.is_empty() && report.removed.is_empty()) {
            tx.execute("UPDATE mcp_servers SET unindexed = unindexed + 1 WHERE id = $1", params![&server.id]).await?;
        }
        let upsert = "INSERT INTO mcp_tools VALUES {} ON CONFLICT (server, name) \
                      DO UPDATE SET definition = excluded.definition, hash = excluded.hash, updated_at = excluded.updated_at";
        tx.insert_all(upsert, written).await?;
        let removed = report.removed.iter().map(Into::into).collect();
        tx.execute_in("DELETE FROM mcp_tools WHERE server = $1 AND name IN ({})", params![&server.id], removed).await?;
        tx.commit().await?;
        if let Err(error) = self.index(&server.id).await {
            tracing::warn!(error = error.message(), "synced tools are stored, and will be indexed by the next search");
        }
        Ok(report)
    }
}
