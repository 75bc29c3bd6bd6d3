//! When upstreams are synced without being asked. The time is in SQL, so replicas share the work and the back-off.

use std::collections::HashMap;
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use sightline_proto::Caller;
use sightline_store::{now_ms, params};

use crate::records::Record;
use crate::{RegistryService, Result};

const FIRST_RETRY: Duration = Duration::from_secs(30);
const LONGEST_RETRY: Duration = Duration::from_secs(3600);
const TICK: Duration = Duration::from_secs(10);
const SYNCS_AT_ONCE: usize = 4;

pub struct Schedule {
    /// Zero when polling is off.
    poll: Duration,
    /// The workspaces that have used the registry in this process, and whether as its local user. A store is shared
    /// by all of a user's projects, and one project's process must not start another's servers.
    workspaces: Mutex<Option<HashMap<String, bool>>>,
}

impl Schedule {
    pub fn new(poll: Duration) -> Schedule {
        Schedule { poll, workspaces: Mutex::default() }
    }

    fn after(&self, wait: Duration) -> Option<i64> {
        (!self.poll.is_zero()).then(|| now_ms() + wait.mul_f64(rand::random_range(1.0..1.2)).as_millis() as i64)
    }

    pub fn after_success(&self) -> Option<i64> {
        self.after(self.poll)
    }

    pub fn soon(&self) -> Option<i64> {
        self.after_failures(0)
    }

    /// `earlier` counts the failures in a row before this one.
    pub fn after_failures(&self, earlier: u64) -> Option<i64> {
        self.after((FIRST_RETRY.min(self.poll) * (1 << earlier.min(16))).min(LONGEST_RETRY))
    }

    pub fn forget(&self, workspace: &str) {
        self.workspaces.lock().as_mut().map(|workspaces| workspaces.remove(workspace));
    }
}

impl RegistryService {
    /// Starts polling the caller's workspace. Until the first call of this, the registry does nothing.
    pub fn keep_fresh(&self, caller: &Caller) {
        let mut workspaces = self.schedule.workspaces.lock();
        let start = || {
            self.bus.spawn(self.clone().poll());
            HashMap::new()
        };
        *workspaces.get_or_insert_with(start).entry(caller.workspace.clone()).or_default() |= caller.local;
    }

    /// Brings the next sync forward, as notices may have been missed. One that waits for a person still waits.
    pub async fn sync_soon(&self, id: &str) {
        let update = "UPDATE mcp_servers SET next_sync_at = $1 WHERE id = $2 AND failures = 0 AND next_sync_at > $1";
        if let Err(error) = self.db.execute(update, params![self.schedule.soon(), id]).await {
            tracing::warn!(%error, "a sync was not scheduled");
        }
    }

    async fn poll(self) {
        let tick = if self.schedule.poll.is_zero() { TICK } else { TICK.min(self.schedule.poll / 2) };
        loop {
            tokio::time::sleep(tick).await;
            if let Err(error) = self.start_due_syncs().await {
                tracing::warn!(error = error.message(), "upstreams were not polled");
            }
        }
    }

    async fn start_due_syncs(&self) -> Result<()> {
        let workspaces = self.schedule.workspaces.lock().clone().unwrap_or_default();
        let mut servers: Vec<Record> = Vec::new();
        for workspace in workspaces.keys() {
            servers.extend(self.servers_where("workspace = $1", params![workspace]).await?);
        }
        self.pool.sweep(&servers);
        let mut claimed = Vec::new();
        for server in servers {
            let is_local = workspaces[&server.workspace];
            let is_due = !server.is_inactive() && server.next_sync_at.is_some_and(|due| due <= now_ms());
            if !is_due || self.schedule.poll.is_zero() || self.check_may_run(is_local, &server.address).is_err() {
                continue;
            }
            // Moving the time on is the claim. If this process dies, the server falls due again.
            let claim = "UPDATE mcp_servers SET next_sync_at = $1 WHERE id = $2 AND next_sync_at = $3";
            let lease = self.schedule.after(self.sync_limit * 3);
            if self.db.execute(claim, params![lease, &server.id, server.next_sync_at]).await? == 1 {
                claimed.push((self.clone(), server.id, is_local));
            }
        }
        let sync = |(service, id, is_local): (RegistryService, String, bool)| async move {
            service.sync_in_background(&id, is_local).await
        };
        self.bus.spawn(futures::stream::iter(claimed).for_each_concurrent(SYNCS_AT_ONCE, sync));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_an_hour() {
        let schedule = Schedule::new(Duration::from_secs(900));
        for (failures, seconds) in [(0, 30), (1, 60), (4, 480), (7, 3600), (u64::MAX, 3600)] {
            let before = now_ms();
            let due = schedule.after_failures(failures).unwrap();
            assert!(due >= before + seconds * 1000 && due <= now_ms() + seconds * 1200, "{failures}");
        }
        assert_eq!(Schedule::new(Duration::ZERO).soon(), None);
    }
}
