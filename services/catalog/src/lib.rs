//! The catalog knows what exists: workspaces, tokens, sources, and each revision's files with their contents and
//! facts. It is the only service that reads folders and git.

mod admission;
mod audit;
mod collect;
mod contents;
mod folder;
mod git;
mod homes;
mod ingest;
mod inspect;
mod jobs;
mod merge;
mod pastes;
mod personal;
mod push;
mod revisions;
mod rpc;
mod sources;
mod sync;
#[cfg(test)]
mod tests;
mod tokens;
mod watermarks;
mod workspaces;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use admission::{Admission, Entry};
pub use folder::{WatchedTree, read_tree, short_name};
use parking_lot::Mutex;
use sightline_bus::{Bus, Starting};
use sightline_net::Guard;
use sightline_proto::Status;
use sightline_settings::{Setting, Settings};
use sightline_store::{Db, LazySealer};

pub const POLL_FOLDERS: Setting =
    Setting::new("SIGHTLINE_POLL_FOLDERS", "Poll folders instead of watching them, as network file systems need.");
const ALLOWED_FOLDERS: Setting =
    Setting::new("SIGHTLINE_ALLOWED_FOLDERS", "Folders of the host that remote callers may add as sources.");
pub const SETTINGS: &[Setting] = &[admission::MAX_FILE_BYTES, POLL_FOLDERS, ALLOWED_FOLDERS, git::POLL_SECONDS];

const MIGRATIONS: &[&str] =
    &[include_str!("../migrations/1.sql"), include_str!("../migrations/2.sql"), include_str!("../migrations/3.sql")];

type Result<T, E = Status> = std::result::Result<T, E>;

#[derive(Clone)]
struct Catalog {
    bus: Bus,
    db: Db,
    admission: Admission,
    /// Never indexed, even when it lies inside a source.
    data_folder: PathBuf,
    poll_folders: bool,
    allowed_folders: Arc<[PathBuf]>,
    guard: Guard,
    sealer: Arc<LazySealer>,
    trackers: Arc<Mutex<HashMap<String, Arc<sync::Tracker>>>>,
    attempts_in_flight: Arc<Mutex<jobs::InFlight>>,
    histories: Arc<git::Histories>,
}

pub fn start<'a>(bus: &'a Bus, db: &'a Db, settings: &'a Settings) -> Starting<'a> {
    Box::pin(serve(bus, db, settings))
}

async fn serve(bus: &Bus, db: &Db, settings: &Settings) -> anyhow::Result<()> {
    db.migrate("catalog", MIGRATIONS).await?;
    let catalog = Catalog {
        bus: bus.clone(),
        db: db.clone(),
        admission: Admission::from_settings(settings)?,
        data_folder: settings.data_folder()?.canonicalize()?,
        poll_folders: settings.is_on(POLL_FOLDERS)?,
        allowed_folders: settings
            .list(ALLOWED_FOLDERS)
            .iter()
            .map(|folder| folder::resolved_as_far_as_it_exists(folder.as_ref()))
            .collect(),
        guard: Guard::new(settings)?,
        sealer: Arc::new(LazySealer::new(settings, bus.is_clustered())),
        trackers: Arc::default(),
        attempts_in_flight: Arc::default(),
        histories: Arc::default(),
    };
    catalog.skip_used_revisions().await?;
    bus.on_stop(catalog.clone().excuse_attempts_in_flight());
    bus.serve(sightline_proto::catalog::server(catalog.clone())).await?;
    bus.spawn(catalog.clone().collect_periodically());
    bus.spawn(catalog.clone().poll_git(settings.require(git::POLL_SECONDS)?));
    bus.on_removal(move |removals| {
        catalog.trackers.lock().retain(|source, _| !removals.sources.contains(source));
        for source in &removals.sources {
            let _ = std::fs::remove_file(catalog.watermark_file(source));
            // Only a git source or a partial clone has one.
            let _ = std::fs::remove_dir_all(catalog.mirror_folder(source));
        }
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
