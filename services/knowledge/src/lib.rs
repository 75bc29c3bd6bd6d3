//! The knowledge service maps a source's notes, proposes what to record about them, and keeps what people decide.
//!
//! The vault and its map derive from the catalog and are cached in memory. Decisions, artifacts and traces are records
//! in SQL. Nothing becomes knowledge, and no note is written, until a caller with the `review` scope says so.

#[macro_use]
mod language;

mod desk;
mod journal;
mod map;
mod memory;
mod records;
mod references;
mod review;
mod rpc;
mod transfer;
mod vault;
mod views;
mod writes;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use language::Language;
use parking_lot::Mutex;
use sightline_bus::{Bus, Starting};
use sightline_files::Journal;
use sightline_proto::catalog::Removals;
use sightline_proto::{OrInternal, Status};
use sightline_settings::{Setting, Settings};
use sightline_store::{Db, params};
pub use transfer::is_export;

const LANGUAGE: Setting =
    Setting::new("LINZA_LANGUAGE", "The language of review messages: `en`, `ru`, or `auto` for the vault's.")
        .or("auto");
const BRIDGE_THRESHOLD: Setting =
    Setting::new("LINZA_BRIDGE_THRESHOLD", "The cosine above which two notes count as bridged.").or("0.55");
const DEFAULT_PROFILE: Setting = Setting::new("LINZA_DEFAULT_PROFILE", "The search profile used while none is active.");
/// The gateway reads this one.
const TOOL_SURFACE: Setting = Setting::new("LINZA_TOOL_SURFACE", "`advanced` adds the `knowledge-advanced` toolset.");
pub const SETTINGS: &[Setting] = &[LANGUAGE, BRIDGE_THRESHOLD, DEFAULT_PROFILE, TOOL_SURFACE];

const MIGRATIONS: &[&str] = &[include_str!("../migrations/1.sql")];

type Result<T, E = Status> = std::result::Result<T, E>;

#[derive(Clone)]
struct Service {
    bus: Bus,
    db: Db,
    journal: Journal,
    /// None follows the vault.
    language: Option<Language>,
    bridge_threshold: f32,
    default_profile: Option<String>,
    /// By source.
    caches: Arc<Mutex<HashMap<String, Arc<desk::Cache>>>>,
    /// The workspaces and default sources for which a search has already had a sidecar looked for.
    greeted: Arc<Mutex<HashSet<(String, String)>>>,
}

pub fn start<'a>(bus: &'a Bus, db: &'a Db, settings: &'a Settings) -> Starting<'a> {
    Box::pin(serve(bus, db, settings))
}

async fn serve(bus: &Bus, db: &Db, settings: &Settings) -> anyhow::Result<()> {
    db.migrate("knowledge", MIGRATIONS).await?;
    let service = Service {
        bus: bus.clone(),
        db: db.clone(),
        journal: Journal::new(&settings.data_folder()?, "knowledge"),
        language: settings.get(LANGUAGE).and_then(Language::named),
        bridge_threshold: settings.require(BRIDGE_THRESHOLD)?,
        default_profile: settings.get(DEFAULT_PROFILE).map(str::to_owned),
        caches: Arc::default(),
        greeted: Arc::default(),
    };
    if let Err(error) = service.recover_edits().await {
        tracing::warn!(error = error.message(), "an interrupted edit of notes is settled at the next review");
    }
    bus.serve_computing(sightline_proto::knowledge::server(service.clone())).await?;
    bus.on_removal(move |removals| service.clone().forget(removals)).await?;
    Ok(())
}

impl Service {
    /// Decisions belong to the workspace, so they outlive a source.
    async fn forget(self, removals: Removals) -> Result<()> {
        self.caches.lock().retain(|source, _| !removals.sources.contains(source));
        for source in &removals.sources {
            let delete = "DELETE FROM knowledge_records WHERE kind = $1 AND id = $2";
            self.db.execute(delete, params![<records::Sightings as records::Record>::KIND, source]).await?;
        }
        for workspace in &removals.workspaces {
            self.db.execute("DELETE FROM knowledge_records WHERE workspace = $1", params![workspace]).await?;
        }
        Ok(())
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.or_internal("read the notes")
}

/// A count that a caller gave: `default` for zero, and otherwise from 1 to `most`.
fn bounded(given: i64, default: usize, most: usize) -> usize {
    if given == 0 { default } else { given.clamp(1, most as i64) as usize }
}

fn digest(text: &str, digits: usize) -> String {
    use sha2::Digest;

    hex::encode(sha2::Sha256::digest(text))[..digits].to_owned()
}

fn rounded(score: f32) -> f64 {
    (f64::from(score) * 1000.0).round() / 1000.0
}

/// Each distinct item with how often it occurs, the most frequent first.
fn tally<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = std::collections::BTreeMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_insert(0) += 1);
    let mut counts: Vec<(T, usize)> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts
}

/// [`tally`] as a JSON object.
fn counts<T: Ord + Into<String>>(items: impl IntoIterator<Item = T>) -> serde_json::Value {
    tally(items).into_iter().collect()
}

/// The keys of two JSON objects together; those of `more` win.
fn merged(mut base: serde_json::Value, more: serde_json::Value) -> serde_json::Value {
    if let (Some(base), serde_json::Value::Object(more)) = (base.as_object_mut(), more) {
        base.extend(more);
    }
    base
}

/// A JSON field as text, or the empty string.
fn text<'a>(value: &'a serde_json::Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

fn parse_json(what: &str, json: &str) -> Result<serde_json::Value> {
    serde_json::from_str(if json.is_empty() { "null" } else { json })
        .map_err(|error| Status::invalid_argument(format!("`{what}` is not valid JSON: {error}")))
}
