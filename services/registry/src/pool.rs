//! This process's connections: one for each upstream in use, opened on demand and followed for change notices.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sightline_proto::registry::SyncReport;

use crate::client::{Connection, Failure, Kind};
use crate::records::Record;
use crate::{RegistryService, Result};

/// Past either, the connection used longest ago is closed.
const MAX_CHILDREN: usize = 32;
const MAX_CONNECTIONS: usize = 512;
/// A child that has had no call for this long is stopped.
const CHILD_IDLE: Duration = Duration::from_secs(600);
/// Notices often come in bursts.
const DEBOUNCE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Pool(Mutex<HashMap<String, Arc<Upstream>>>);

/// One edition of a server. Its connection closes when the last request in flight lets go of it.
pub struct Upstream {
    edition: i64,
    is_child: bool,
    last_used: Mutex<Instant>,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    /// Held during a sync. It keeps the last one's result, and when that ended.
    pub last_sync: tokio::sync::Mutex<Option<(Instant, SyncReport)>>,
}

impl Pool {
    pub fn upstream(&self, server: &Record) -> Arc<Upstream> {
        let mut upstreams = self.0.lock();
        if let Some(upstream) = upstreams.get(&server.id).filter(|upstream| upstream.edition == server.edition) {
            *upstream.last_used.lock() = Instant::now();
            return upstream.clone();
        }
        let is_child = server.address.is_stdio();
        let alike = || upstreams.iter().filter(|(_, other)| other.is_child == is_child);
        if alike().count() >= if is_child { MAX_CHILDREN } else { MAX_CONNECTIONS } {
            let oldest = alike().min_by_key(|(_, other)| *other.last_used.lock()).map(|(id, _)| id.clone());
            upstreams.remove(&oldest.unwrap_or_default());
        }
        let (connection, last_sync) = Default::default();
        let upstream = Arc::new(Upstream {
            edition: server.edition,
            is_child,
            last_used: Instant::now().into(),
            connection,
            last_sync,
        });
        upstreams.insert(server.id.clone(), upstream.clone());
        upstream
    }

    pub fn forget(&self, id: &str) {
        self.0.lock().remove(id);
    }

    /// Closes idle children, and connections to servers that another process has edited or removed.
    pub fn sweep(&self, servers: &[Record]) {
        let editions: HashMap<&String, i64> = servers.iter().map(|server| (&server.id, server.edition)).collect();
        self.0.lock().retain(|id, upstream| {
            let is_idle = upstream.is_child && upstream.last_used.lock().elapsed() > CHILD_IDLE;
            Arc::strong_count(upstream) > 1 || !is_idle && editions.get(id) == Some(&upstream.edition)
        });
    }

    pub async fn close_all(&self) {
        let upstreams = std::mem::take(&mut *self.0.lock());
        let open = upstreams.values().filter_map(|upstream| upstream.connection.try_lock().ok()?.take());
        futures::future::join_all(open.map(|connection| async move { connection.close().await })).await;
    }
}

impl RegistryService {
    /// The open connection or a new one, and whether it is new. The outer error is ours, the inner the upstream's.
    pub async fn connect(
        &self,
        server: &Record,
        upstream: &Upstream,
        is_local: bool,
    ) -> Result<std::result::Result<(Arc<Connection>, bool), Failure>> {
        self.check_may_run(is_local, &server.address)?;
        let mut slot = upstream.connection.lock().await;
        if let Some(open) = slot.as_ref().filter(|connection| connection.is_open()) {
            return Ok(Ok((open.clone(), false)));
        }
        let opening = Connection::open(&server.address, self.unseal(server).await?, &self.guard);
        let opened = tokio::time::timeout(self.sync_limit, opening).await;
        let opened = opened.unwrap_or_else(|_| {
            Err(Failure::new(Kind::Timeout, format!("no session began within {:?}", self.sync_limit)))
        });
        *slot = opened.as_ref().ok().cloned();
        if let Some(connection) = &*slot {
            self.follow_notices(server.id.clone(), connection, is_local);
        }
        Ok(opened.map(|connection| (connection, true)))
    }

    /// Syncs after each notice, away from the reader. One that comes during a sync leads to one more.
    fn follow_notices(&self, id: String, connection: &Connection, is_local: bool) {
        let (service, notices) = (self.clone(), connection.notices());
        self.bus.spawn(async move {
            let mut pause = DEBOUNCE;
            while notices.next().await {
                tokio::time::sleep(pause).await;
                notices.clear();
                let started = Instant::now();
                service.sync_in_background(&id, is_local).await;
                // However often a server sends notices, syncing it takes at most a tenth of the time.
                pause = DEBOUNCE.max(started.elapsed() * 9).min(Duration::from_secs(30));
            }
            if notices.were_cut_off() {
                service.sync_soon(&id).await;
            }
        });
    }
}
