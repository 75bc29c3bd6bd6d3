//! Keeps the set of paths that may have changed. Each indexed folder is watched on its own, so ignored ones cost
//! nothing. If watching fails, every read looks at the whole source instead.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use notify::event::{EventKindMask, ModifyKind};
use notify::{Event, EventKind, PathOp, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::{Notify, watch};

use super::scan::{IGNORE_FILE, changed_since, is_within, relative};
use super::surroundings::Surroundings;
use super::tracked::Tracked;

const POLL_EVERY: Duration = Duration::from_secs(3);
/// Beyond this many changed paths, one pass over everything is quicker.
const MAX_PENDING: usize = 2000;
const MARKER_PATIENCE: Duration = Duration::from_secs(1);

pub struct Watcher {
    state: Arc<State>,
    system: Mutex<Option<RecommendedWatcher>>,
    markers: Option<TempDir>,
    markers_made: AtomicU64,
    polling: AtomicBool,
    tracked: Mutex<Option<Tracked>>,
    surroundings: Mutex<Surroundings>,
}

struct State {
    root: PathBuf,
    /// Relative to the root, which is the empty path.
    pending: Mutex<BTreeSet<String>>,
    watched: Mutex<BTreeSet<String>>,
    wake: Notify,
    marker_seen: watch::Sender<u64>,
}

impl Watcher {
    pub fn new(root: &Path, poll: bool) -> Watcher {
        let state = Arc::new(State {
            root: root.to_owned(),
            pending: Mutex::new(BTreeSet::from([String::new()])),
            watched: Mutex::default(),
            wake: Notify::new(),
            marker_seen: watch::Sender::default(),
        });
        let started = (!poll).then(|| start(state.clone()).inspect_err(|error| announce_polling(root, error)).ok());
        let (system, markers) = started.flatten().unzip();
        let (polling, tracked) = (system.is_none().into(), Mutex::default());
        Watcher {
            state,
            polling,
            system: Mutex::new(system),
            markers,
            markers_made: 0.into(),
            tracked,
            surroundings: Mutex::new(Surroundings::of(root)),
        }
    }

    /// What git tracks now. Of the files that it has begun or ceased to track, those outside `paths` become pending.
    pub fn tracked(&self, paths: &BTreeSet<String>) -> Tracked {
        let mut known = self.tracked.lock();
        let new = known.clone().unwrap_or_default().refreshed(&self.state.root);
        if let Some(old) = known.replace(new.clone()).filter(|old| !Arc::ptr_eq(&old.paths, &new.paths)) {
            let changed = old.paths.symmetric_difference(&new.paths).filter(|path| !is_within(paths, path));
            changed.for_each(|path| self.state.mark(path.clone()));
        }
        new
    }

    fn is_polling(&self) -> bool {
        self.polling.load(Ordering::Relaxed)
    }

    /// Returns once every change made before the call is pending. The system reports events in order, so this makes
    /// one of its own, in a private folder, and waits to hear of it.
    pub async fn catch_up(&self) {
        let Some(markers) = self.markers.as_ref().filter(|_| !self.is_polling()) else { return };
        let number = self.markers_made.fetch_add(1, Ordering::SeqCst) + 1;
        let marker = markers.path().join(number.to_string());
        let mut seen = self.state.marker_seen.subscribe();
        let heard = std::fs::File::create(&marker).is_ok()
            && tokio::time::timeout(MARKER_PATIENCE, seen.wait_for(|seen| *seen >= number)).await.is_ok();
        let _ = std::fs::remove_file(marker);
        if !heard {
            self.doubt_everything();
        }
    }

    /// No event tells of these changes, so every read looks.
    fn check_surroundings(&self) {
        let (mut known, root) = (self.surroundings.lock(), &self.state.root);
        let now = Surroundings::of(root);
        if now.folder != known.folder {
            // The watches went along with the folder that used to be here.
            let mut system = self.system.lock();
            let stale = std::mem::take(&mut *self.state.watched.lock());
            if let Some(watcher) = system.as_mut() {
                stale.iter().for_each(|path| _ = watcher.unwatch(&root.join(path)));
            }
        }
        if now != *known {
            self.doubt_everything();
            *known = now;
        }
    }

    pub fn is_quiet(&self) -> bool {
        self.check_surroundings();
        !self.is_polling() && self.state.pending.lock().is_empty()
    }

    pub async fn changed(&self) {
        if self.is_polling() {
            return tokio::time::sleep(POLL_EVERY).await;
        }
        self.state.wake.notified().await;
    }

    pub fn take(&self) -> BTreeSet<String> {
        self.check_surroundings();
        let mut paths = std::mem::take(&mut *self.state.pending.lock());
        paths.extend(self.is_polling().then(String::new));
        paths
    }

    pub fn doubt_everything(&self) {
        self.state.mark(String::new());
    }

    /// Watches exactly `folders` at and below `paths`. They were listed from `listed_at` on.
    pub fn cover(&self, folders: Vec<PathBuf>, paths: &BTreeSet<String>, listed_at: SystemTime) {
        let mut system = self.system.lock();
        let Some(watcher) = system.as_mut() else { return };
        let root = &self.state.root;
        let wanted: BTreeSet<String> =
            folders.iter().filter(|path| path.to_str().is_some()).map(|path| relative(root, path)).collect();
        let (new, gone) = {
            let mut watched = self.state.watched.lock();
            let gone: Vec<String> =
                watched.extract_if(.., |path| is_within(paths, path) && !wanted.contains(path)).collect();
            (wanted.into_iter().filter(|path| watched.insert(path.clone())).collect::<Vec<_>>(), gone)
        };
        for path in gone {
            // A deleted folder has lost its watch already.
            let _ = watcher.unwatch(&root.join(path));
        }
        let absolute = |path: &String| root.components().chain(Path::new(path).components()).collect::<PathBuf>();
        let mut additions: Vec<PathOp> = new.iter().map(|path| PathOp::watch_non_recursive(absolute(path))).collect();
        while let Err(failure) = watcher.update_paths(additions) {
            if matches!(failure.source.kind, notify::ErrorKind::MaxFilesWatch) {
                announce_polling(root, &failure.source);
                self.polling.store(true, Ordering::Relaxed);
                self.state.wake.notify_one();
                *system = None;
                return;
            }
            // The folder has gone or cannot be read, and its parent's watch tells when that changes.
            if let Some(failed) = &failure.origin {
                self.state.watched.lock().remove(&relative(root, failed.as_path()));
            }
            additions = failure.remaining;
        }
        // A file made between the listing and the watch shows in its folder's times.
        let has_changed =
            |path: &String| absolute(path).metadata().is_ok_and(|metadata| changed_since(&metadata, listed_at));
        new.into_iter().filter(has_changed).for_each(|path| self.state.mark(path));
    }
}

fn announce_polling(root: &Path, error: &notify::Error) {
    tracing::warn!(%error, "{} cannot be watched and is polled instead; raise fs.inotify.max_user_watches", root.display());
}

fn start(state: Arc<State>) -> notify::Result<(RecommendedWatcher, TempDir)> {
    let markers = tempfile::Builder::new().prefix("sightline-watch-").tempdir()?;
    let folder = markers.path().canonicalize()?;
    let config = notify::Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
    let handler = {
        let folder = folder.clone();
        move |event: notify::Result<Event>| match event {
            Ok(event) if !event.need_rescan() => {
                event.paths.iter().for_each(|path| state.hear(event.kind, path, &folder))
            }
            _ => state.mark(String::new()),
        }
    };
    let mut watcher = RecommendedWatcher::new(handler, config)?;
    watcher.watch(&folder, RecursiveMode::NonRecursive)?;
    Ok((watcher, markers))
}

impl State {
    fn hear(&self, kind: EventKind, path: &Path, markers: &Path) {
        if let Ok(marker) = path.strip_prefix(markers) {
            let number = marker.to_string_lossy().parse().unwrap_or(0);
            self.marker_seen.send_modify(|seen| *seen = number.max(*seen));
            return;
        }
        let changed = relative(&self.root, path);
        if matches!(kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))) {
            // Another folder may come to have the same path, and will need its own watch.
            let mut watched = self.watched.lock();
            if watched.remove(&changed) {
                watched.retain(|folder| !Path::new(folder).starts_with(&changed));
            }
        }
        let (parent, name) = changed.rsplit_once('/').unwrap_or(("", &changed));
        match name {
            ".gitignore" | IGNORE_FILE | "pyvenv.cfg" | "CACHEDIR.TAG" => self.mark(parent.to_owned()),
            _ => self.mark(changed),
        }
    }

    fn mark(&self, path: String) {
        let mut pending = self.pending.lock();
        let overflowing = pending.len() >= MAX_PENDING;
        pending.insert(if overflowing { String::new() } else { path });
        self.wake.notify_one();
    }
}
