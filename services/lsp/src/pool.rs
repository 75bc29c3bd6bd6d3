//! The sessions that this replica holds: which one a request means, and when each ends.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sightline_bus::Bus;
use sightline_proto::catalog::{self, OpenFolderRequest, Source, SourceSelector};
use sightline_proto::lsp::Target;
use sightline_proto::{Caller, Status};

use crate::checkout::resolved;
use crate::session::Session;
use crate::{Config, MAX_SESSIONS, REMOTE, Result};

pub struct Pool {
    pub bus: Bus,
    config: Arc<Config>,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
    /// The folders that local callers have started, by workspace, with their sources' ids. The newest is last.
    started: Mutex<HashMap<String, Vec<(PathBuf, String)>>>,
}

/// Names a session across replicas.
pub fn session_key(caller: &Caller, source: &Source) -> String {
    format!("{}/{}/{}", source.id, caller.local, caller.subject)
}

impl Pool {
    pub fn new(bus: &Bus, config: Config) -> Pool {
        Pool { bus: bus.clone(), config: Arc::new(config), sessions: Mutex::default(), started: Mutex::default() }
    }

    /// The source that a request is about, with every edit so far taken in.
    pub async fn source(&self, caller: &Caller, target: &Target) -> Result<Source> {
        if !caller.local && !self.config.allows_remote {
            return Err(Status::permission_denied(format!(
                "language servers are off for remote callers; the operator turns them on with {}=true",
                REMOTE.name
            )));
        }
        let mut catalog = catalog::client(self.bus.channel(&caller.elevated()));
        let mut selector =
            SourceSelector { source_name: target.source_name.clone(), project_root: target.root_dir.clone() };
        if caller.local && selector.source_name.is_empty() {
            if !target.root_dir.is_empty() {
                let request = OpenFolderRequest { path: target.root_dir.clone(), watch: true };
                let source = catalog.open_folder(request).await?.into_inner();
                let mut started = self.started.lock();
                let roots = started.entry(caller.workspace.clone()).or_default();
                roots.retain(|(_, id)| *id != source.id);
                roots.push((source.location.into(), source.id));
            }
            selector.source_name = self.started_source(caller, target.file_path.as_ref()).unwrap_or_default();
        }
        Ok(catalog.resolve(selector).await?.into_inner())
    }

    /// The newest started folder that holds `file`, or else the newest of all.
    fn started_source(&self, caller: &Caller, file: &Path) -> Option<String> {
        let started = self.started.lock();
        let roots = started.get(&caller.workspace)?;
        let file = if file.is_absolute() { resolved(file) } else { PathBuf::new() };
        roots.iter().rfind(|(root, _)| file.starts_with(root)).or(roots.last()).map(|(_, id)| id.clone())
    }

    pub fn holds(&self, key: &str) -> bool {
        self.sessions.lock().contains_key(key)
    }

    /// The caller's sessions on this replica.
    pub fn of(&self, caller: &Caller) -> Vec<Arc<Session>> {
        let is_theirs = |session: &&Arc<Session>| {
            let owner = &session.announcer.caller;
            (&owner.workspace, &owner.subject, owner.local) == (&caller.workspace, &caller.subject, caller.local)
        };
        self.sessions.lock().values().filter(is_theirs).cloned().collect()
    }

    pub fn session(self: &Arc<Pool>, caller: &Caller, source: &Source) -> Result<Arc<Session>> {
        let key = session_key(caller, source);
        let mut sessions = self.sessions.lock();
        if let Some(session) = sessions.get(&key) {
            session.touch();
            return Ok(session.clone());
        }
        if sessions.len() >= self.config.max_sessions {
            let spare =
                sessions.iter().filter(|(_, session)| Arc::strong_count(session) == 1 && !session.has_unsaved());
            let oldest = spare.min_by_key(|(_, session)| session.last_used()).map(|(key, _)| key.clone());
            sessions.remove(&oldest.ok_or_else(|| {
                Status::resource_exhausted(format!(
                    "every language-server session is in use; try later, or raise {}",
                    MAX_SESSIONS.name
                ))
            })?);
        }
        let session = Arc::new(Session::new(&self.bus, self.config.clone(), caller, source)?);
        sessions.insert(key, session.clone());
        self.bus.spawn(self.clone().expire(Arc::downgrade(&session)));
        Ok(session)
    }

    async fn expire(self: Arc<Pool>, session: Weak<Session>) {
        let idle = self.config.idle;
        while let Some(last_used) = session.upgrade().map(|session| session.last_used()) {
            tokio::time::sleep(idle.saturating_sub(last_used.elapsed()).max(idle / 10)).await;
            let is_due = |held: &Arc<Session>| held.last_used().elapsed() >= idle && Arc::strong_count(held) == 1;
            self.end(|held| Arc::as_ptr(held) == session.as_ptr() && is_due(held)).await;
        }
    }

    pub async fn end(&self, chosen: impl Fn(&Arc<Session>) -> bool) {
        let ended: Vec<_> = self.sessions.lock().extract_if(|_, session| chosen(session)).collect();
        futures::future::join_all(ended.iter().map(|(_, session)| session.reset())).await;
    }

    /// Takes a new revision to its sessions, so that subscribers hear of what it broke.
    pub fn follow(&self, source: &Source) {
        for session in self.sessions.lock().values().filter(|session| session.checkout.source == source.id) {
            session.recheck(source.revision);
        }
    }
}
