//! Takes in a folder's `.linza/linza.db`, once. A copy is opened, so the original is never even locked.

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use sightline_files::SourcePath;
use sightline_proto::catalog::Source;
use sightline_proto::{Caller, Status};
use sightline_store::{Db, now_ms};

use super::Contents;
use crate::records::{Artifact, Decision, Event, Imported, Profile, Revocation, Trace};
use crate::{Result, Service, digest, text};

const SIDECAR: &str = ".linza/linza.db";
const NEWEST_VERSION: u64 = 3;
/// LINZA did not record who decided.
const AUTHOR: &str = "linza";

/// A table's rows as objects, with `json_columns` parsed and `created_at` in milliseconds. An absent table is empty.
async fn rows(db: &Db, table: &str, columns: &str, json_columns: &str) -> anyhow::Result<Vec<Value>> {
    if db.first("SELECT name FROM sqlite_master WHERE name = $1", sightline_store::params![table]).await?.is_none() {
        return Ok(Vec::new());
    }
    let field = |column: &str| match column {
        "created_at" => "'created_at', CAST(created_at * 1000 AS INTEGER)".to_owned(),
        _ => format!("'{column}', {column}"),
    };
    let fields: Vec<String> = columns.split_whitespace().chain(json_columns.split_whitespace()).map(field).collect();
    let mut objects = Vec::new();
    for row in
        db.all(&format!("SELECT json_object({}) FROM {table} ORDER BY rowid", fields.join(", ")), Vec::new()).await?
    {
        let mut object: serde_json::Map<String, Value> = serde_json::from_str(&row.get::<String>(0)?)?;
        for column in json_columns.split_whitespace() {
            if let Some(written) = object[column].as_str() {
                object[column] = serde_json::from_str(written).unwrap_or_else(|_| json!({ "unparsed": written }));
            }
        }
        object.retain(|_, value| !value.is_null());
        objects.push(object.into());
    }
    Ok(objects)
}

fn typed<R: serde::de::DeserializeOwned>(rows: Vec<Value>) -> anyhow::Result<Vec<R>> {
    Ok(serde_json::from_value(rows.into())?)
}

async fn read(folder: &Path, source: &str) -> anyhow::Result<Contents> {
    let scratch = tempfile::tempdir()?;
    for ending in ["", "-wal"] {
        let original = SourcePath::new(&format!("{SIDECAR}{ending}"))?.below(folder)?;
        if original.is_file() {
            std::fs::write(scratch.path().join(format!("copy.db{ending}")), std::fs::read(original)?)?;
        }
    }
    let db = Db::sqlite(&scratch.path().join("copy.db")).await.ok().context("it is not an SQLite database")?;
    let version = db.first("PRAGMA user_version", Vec::new()).await?.map_or(Ok(0), |row| row.unsigned(0))?;
    ensure!(version <= NEWEST_VERSION, "it has version {version}, and only versions up to {NEWEST_VERSION} are known");

    let uid = |row: &Value| {
        format!("linza-{}", digest(&format!("{} {} {}", row["id"], row["created_at"], row["payload"]), 24))
    };
    let mut events: Vec<Event> = Vec::new();
    for row in rows(&db, "audit_events", "id event_type created_at", "payload").await? {
        events.push(Event { uid: uid(&row), created_by: AUTHOR.to_owned(), ..serde_json::from_value(row)? });
    }
    let mut decisions = Vec::new();
    for row in rows(&db, "approved_items", "id item_type status created_at", "payload").await? {
        let revocation = (text(&row, "status") == "revoked").then(|| {
            let event = events
                .iter()
                .find(|event| event.event_type == "approval_revoked" && event.payload["approval_id"] == row["id"]);
            let (at, reason) =
                event.map(|event| (event.created_at, text(&event.payload, "reason").to_owned())).unwrap_or_default();
            Revocation { at, by: AUTHOR.to_owned(), reason }
        });
        let (review_id, source, created_by) =
            (text(&row["payload"], "review_id").to_owned(), source.to_owned(), AUTHOR.to_owned());
        decisions.push(Decision {
            uid: uid(&row),
            review_id,
            source,
            created_by,
            revocation,
            ..serde_json::from_value(row)?
        });
    }
    let columns = "id source_kind title content content_hash source_uri privacy batch_id created_at";
    let artifacts: Vec<Artifact> = typed(rows(&db, "artifacts", columns, "metadata").await?)?;
    let (columns, lists) =
        ("id task expected result status context_tokens created_at", "tool_calls changed_files tests errors metadata");
    let mut traces: Vec<Trace> = typed(rows(&db, "agent_traces", columns, lists).await?)?;
    for metric in rows(&db, "calibr_metrics", "id trace_id metric_type severity summary evidence", "payload").await? {
        if let Some(trace) = traces.iter_mut().find(|trace| metric["trace_id"] == trace.id) {
            trace.metrics.push(metric);
        }
    }
    let mut profiles: Vec<Profile> =
        typed(rows(&db, "profiles", "name keywords description parent_profile usage_count created_at", "").await?)?;
    let active = rows(&db, "active_profile", "name", "").await?;
    profiles.iter_mut().for_each(|profile| profile.is_active = active.iter().any(|row| row["name"] == profile.name));
    let imported_sidecars = vec![Imported { source: source.to_owned(), created_at: now_ms() }];
    Ok(Contents { decisions, events, artifacts, traces, profiles, imported_sidecars, ..Contents::default() })
}

impl Service {
    pub async fn adopt_sidecar(&self, caller: &Caller, source: &Source, holds_lock: bool) -> Result<()> {
        let (folder, records) = (Path::new(&source.location), self.records(caller));
        let is_done = async || Ok::<_, Status>(records.get::<Imported>(&source.name).await?.is_some());
        if source.kind != "folder" || !folder.join(SIDECAR).is_file() || is_done().await? {
            return Ok(());
        }
        let _turn = if holds_lock { None } else { Some(records.lock().await?) };
        if !is_done().await? {
            let contents = read(folder, &source.name).await;
            self.take_in(
                caller,
                contents
                    .map_err(|error| Status::failed_precondition(format!("{SIDECAR} was not imported: {error}")))?,
            )
            .await?;
        }
        Ok(())
    }

    /// Looks for a sidecar on behalf of requests that open no desk. A failure shows in every other answer's warnings.
    pub async fn greet(&self, caller: &Caller) {
        let key = (caller.workspace.clone(), caller.source.clone());
        if !self.greeted.lock().contains(&key) {
            if let Ok(source) = self.resolve(caller, "").await {
                let _ = self.adopt_sidecar(caller, &source, false).await;
            }
            self.greeted.lock().insert(key);
        }
    }
}
