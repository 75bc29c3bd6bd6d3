//! One caller's work on one source: a checkout, the files they opened, and a server for each language.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use sightline_bus::Bus;
use sightline_proto::Caller;
use sightline_proto::catalog::Source;
use sightline_proto::lsp::Target;
use tokio::sync::{OwnedMappedMutexGuard, OwnedMutexGuard};

use crate::announce::{Announcer, uri_of};
use crate::checkout::{Change, Checkout};
use crate::environment::Environment;
use crate::server::Server;
use crate::table::Entry;
use crate::text::Text;
use crate::{Config, Result, diagnostics};

/// Beyond this, the files asked about longest ago are closed.
const MAX_OPEN: usize = 200;
const STOP_PATIENCE: Duration = Duration::from_secs(1);

/// A running server, held by one request at a time.
pub type Held = OwnedMappedMutexGuard<Option<Server>, Server>;

/// A file that the caller has opened or asked about. It outlives its server, which is told again after a restart.
#[derive(Clone)]
pub struct Opened {
    pub entry: Arc<Entry>,
    pub language: String,
    pub unsaved: Option<Arc<Text>>,
    used: Instant,
}

#[derive(Default)]
struct Slot {
    server: Arc<tokio::sync::Mutex<Option<Server>>>,
    /// Changes on disk that the server has not heard of.
    pending: BTreeMap<PathBuf, Change>,
}

pub struct Session {
    pub config: Arc<Config>,
    pub checkout: Checkout,
    pub announcer: Arc<Announcer>,
    pub opened: Mutex<BTreeMap<PathBuf, Opened>>,
    /// Whether anyone has subscribed. Until then, nothing is checked unasked.
    pub watched: AtomicBool,
    slots: Mutex<BTreeMap<String, Slot>>,
    recheck_waiting: AtomicBool,
    recheck_turn: tokio::sync::Mutex<()>,
    last_used: Mutex<Instant>,
}

/// A file whose current text its server has.
pub struct Focus {
    pub server: Held,
    pub path: PathBuf,
    pub text: Arc<Text>,
}

impl Focus {
    pub fn document(&self) -> Value {
        json!({ "uri": uri_of(&self.path) })
    }

    /// The parameters of a request about the byte at `offset`.
    pub fn at(&self, offset: usize) -> Value {
        json!({ "textDocument": self.document(), "position": self.text.position(offset, self.server.units) })
    }
}

impl Session {
    pub fn new(bus: &Bus, config: Arc<Config>, caller: &Caller, source: &Source) -> Result<Session> {
        let checkout = Checkout::new(bus, caller, source)?;
        Ok(Session {
            config,
            announcer: Arc::new(Announcer { bus: bus.clone(), caller: caller.clone(), root: checkout.root.clone() }),
            checkout,
            opened: Mutex::default(),
            watched: AtomicBool::new(false),
            slots: Mutex::default(),
            recheck_waiting: AtomicBool::new(false),
            recheck_turn: tokio::sync::Mutex::default(),
            last_used: Mutex::new(Instant::now()),
        })
    }

    pub fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    pub fn last_used(&self) -> Instant {
        *self.last_used.lock()
    }

    pub fn has_unsaved(&self) -> bool {
        self.opened.lock().values().any(|opened| opened.unsaved.is_some())
    }

    pub fn unsaved(&self, path: &Path) -> Option<Arc<Text>> {
        self.opened.lock().get(path)?.unsaved.clone()
    }

    /// A file as this caller sees it.
    pub fn text(&self, path: &Path) -> Result<Arc<Text>> {
        self.unsaved(path).map_or_else(|| Text::read(path).map(Arc::new), Ok)
    }

    pub async fn catch_up(&self, revision: u64) -> Result<()> {
        self.checkout.update(revision, |path, change| self.note_change(path, change)).await
    }

    pub fn note_change(&self, path: &Path, change: Change) {
        for slot in self.slots.lock().values_mut() {
            let known = slot.pending.entry(path.to_owned()).or_insert(change);
            if (*known, change) != (Change::Created, Change::Changed) {
                *known = change;
            }
        }
    }

    /// Counts the file as open, under the language given now or before.
    pub fn open(&self, path: &Path, language_id: &str, unsaved: Option<Arc<Text>>) -> Result<Opened> {
        let mut all = self.opened.lock();
        let (entry, language) = match all.get(path) {
            Some(known) if language_id.is_empty() => (known.entry.clone(), known.language.clone()),
            _ => self.config.table.choose(path, language_id)?,
        };
        let opened = Opened { entry, language, unsaved, used: Instant::now() };
        all.insert(path.to_owned(), opened.clone());
        if all.len() > MAX_OPEN {
            let saved = all.iter().filter(|(_, opened)| opened.unsaved.is_none());
            let oldest = saved.min_by_key(|(_, opened)| opened.used).map(|(path, _)| path.clone());
            oldest.and_then(|path| all.remove(&path));
        }
        Ok(opened)
    }

    /// The entry's server, started if it is not running, and told of every change so far.
    pub async fn server(&self, entry: &Arc<Entry>) -> Result<Held> {
        let shared = self.slots.lock().entry(entry.name.clone()).or_default().server.clone();
        let mut slot = shared.lock_owned().await;
        let take_pending = || self.slots.lock().get_mut(&entry.name).map(|slot| std::mem::take(&mut slot.pending));
        if !slot.as_ref().is_some_and(Server::is_alive) {
            *slot = None;
            take_pending();
            let environment = Environment::discover(entry, &self.checkout).await?;
            *slot = Some(Server::start(environment, self.announcer.clone(), self.config.timeout).await?);
        }
        let mut server = OwnedMutexGuard::map(slot, |slot| slot.as_mut().expect("it was just started"));
        let opened = self.opened.lock().clone();
        for path in server.synchronise(&opened, &take_pending().unwrap_or_default()) {
            self.announcer.changed(&path, false).await;
        }
        Ok(server)
    }

    pub async fn focus(&self, target: &Target) -> Result<Focus> {
        self.focus_on(self.checkout.path(&target.file_path)?, &target.language_id).await
    }

    pub async fn focus_on(&self, path: PathBuf, language_id: &str) -> Result<Focus> {
        let unsaved = self.unsaved(&path);
        if unsaved.is_none() && !path.is_file() {
            Text::read(&path)?;
        }
        let was_open = self.opened.lock().contains_key(&path);
        let opened = self.open(&path, language_id, unsaved)?;
        let mut server = self.server(&opened.entry).await.inspect_err(|_| {
            if !was_open {
                self.opened.lock().remove(&path);
            }
        })?;
        // Read only now: starting the server, or waiting for it, may have taken a while.
        let text = self.text(&path)?;
        server.show(&path, &opened.language, text.clone());
        server.refresh(&path);
        Ok(Focus { server, path, text })
    }

    /// Checks the open files in the background if anyone subscribes, announcing what differs.
    pub fn recheck(self: &Arc<Session>, revision: u64) {
        if !self.watched.load(Ordering::Relaxed) {
            return;
        }
        let session = self.clone();
        self.announcer.bus.spawn(async move {
            if session.catch_up(revision).await.is_err() || session.recheck_waiting.swap(true, Ordering::AcqRel) {
                return;
            }
            let _turn = session.recheck_turn.lock().await;
            session.recheck_waiting.store(false, Ordering::Release);
            let paths: Vec<PathBuf> = session.opened.lock().keys().cloned().collect();
            for path in paths {
                let is_open = session.opened.lock().contains_key(&path);
                if is_open && let Err(error) = diagnostics::of_file(&session, path, "").await {
                    session.announcer.log("warning", error.message()).await;
                }
            }
        });
    }

    /// Stops the servers and forgets the open files.
    pub async fn reset(&self) {
        self.opened.lock().clear();
        let slots = std::mem::take(&mut *self.slots.lock());
        let stop = async |slot: Slot| {
            if let Some(server) = slot.server.lock().await.take() {
                server.stop().await;
            }
        };
        // Whatever has not stopped by then is killed as it is dropped.
        let _ = tokio::time::timeout(STOP_PATIENCE, futures::future::join_all(slots.into_values().map(stop))).await;
    }
}
