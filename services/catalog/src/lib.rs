//! The catalog knows what exists: workspaces, tokens, sources, and each revision's files with their contents and
//! facts. It is the only service that reads folders and git.

mod admission;
mod collect;
mod contents;
mod folder;
mod ingest;
mod jobs;
mod revisions;
mod rpc;
mod sources;
mod sync;
mod tokens;
mod workspaces;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use admission::{Admission, Entry};
pub use folder::read_tree;
use parking_lot::Mutex;
use sightline_bus::Bus;
use sightline_proto::Status;
use sightline_settings::{Setting, Settings};
use sightline_store::Db;

const POLL_FOLDERS: Setting =
    Setting::new("SIGHTLINE_POLL_FOLDERS", "Poll folders instead of watching them, as network file systems need.");
pub const SETTINGS: &[Setting] = &[admission::MAX_FILE_BYTES, POLL_FOLDERS];

const MIGRATIONS: &[&str] = &[include_str!("../migrations/1.sql")];

type Result<T, E = Status> = std::result::Result<T, E>;

#[derive(Clone)]
struct Catalog {
    bus: Bus,
    db: Db,
    admission: Admission,
    /// Never indexed, even when it lies inside a source.
    data_folder: PathBuf,
    poll_folders: bool,
    trackers: Arc<Mutex<HashMap<String, Arc<sync::Tracker>>>>,
}

pub async fn start(bus: &Bus, db: &Db, settings: &Settings) -> anyhow::Result<()> {
    db.migrate("catalog", MIGRATIONS).await?;
    let catalog = Catalog {
        bus: bus.clone(),
        db: db.clone(),
        admission: Admission::from_settings(settings)?,
        data_folder: settings.data_folder()?.canonicalize()?,
        poll_folders: settings.is_on(POLL_FOLDERS)?,
        trackers: Arc::default(),
    };
    bus.serve(sightline_proto::catalog::server(catalog.clone())).await?;
    bus.spawn(catalog.clone().collect_periodically());
    let trackers = catalog.trackers;
    bus.on_removal(move |removals| {
        trackers.lock().retain(|source, _| !removals.sources.contains(source));
        std::future::ready(Ok(()))
    })
    .await?;
    Ok(())
}

/// Names appear in URLs and on command lines.
fn check_name(what: &str, name: &str) -> Result<()> {
    let allowed = |letter: char| letter.is_alphanumeric() || "-_.@".contains(letter);
    if (1..=128).contains(&name.len()) && name.chars().all(allowed) && !name.starts_with(['-', '.']) {
        return Ok(());
    }
    Err(Status::invalid_argument(format!(
        "`{name}` cannot name a {what}: use 1 to 128 letters, digits and `-_.@`, starting with neither `-` nor `.`"
    )))
}

/// `name`, then `name-2`, `name-3` and so on.
fn name_variants(name: &str) -> impl Iterator<Item = String> + use<> {
    let name = name.to_owned();
    std::iter::once(name.clone()).chain((2..).map(move |number| format!("{name}-{number}")))
}
