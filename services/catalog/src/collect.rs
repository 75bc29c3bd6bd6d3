//! Drops old revisions, and the contents and facts that nothing refers to.

use std::time::Duration;

use sightline_proto::catalog::Source;
use sightline_store::{Lock, Tx, now_ms, params};

use crate::contents::hash_values;
use crate::{Catalog, Result};

/// How far back a cursor or a lagging replica can reach.
const KEPT_REVISIONS: u64 = 32;
const SWEEP_EVERY: Duration = Duration::from_secs(6 * 3600);
/// Unreferenced contents may belong to a push that will be resumed.
const ORPHAN_GRACE_MS: i64 = 24 * 3600 * 1000;
const AUDIT_MEMORY_MS: i64 = 400 * 24 * 3600 * 1000;
const REMOVAL_MEMORY_MS: i64 = 90 * 24 * 3600 * 1000;

/// Contents of workspace `$1` that none of its files has.
const UNUSED: &str = "workspace = $1 AND NOT EXISTS (
    SELECT 1 FROM files CROSS JOIN sources
    WHERE files.hash = contents.hash AND files.hash <> '' AND sources.id = files.source AND sources.workspace = $1)";

/// Call with the workspace's contents locked.
pub async fn old_revisions(tx: &mut Tx, source: &Source, newest: u64) -> Result<()> {
    let Some(oldest) = newest.checked_sub(KEPT_REVISIONS) else { return Ok(()) };
    let forget = "UPDATE sources SET oldest_revision = $2 WHERE id = $1 AND oldest_revision < $2";
    tx.execute(forget, params![&source.id, oldest]).await?;
    let rows = tx
        .all("DELETE FROM files WHERE source = $1 AND removed_in <= $2 RETURNING hash", params![&source.id, oldest])
        .await?;
    let hashes: Vec<String> = rows.iter().map(|row| row.get(0)).collect::<Result<_, _>>()?;
    let delete = format!("DELETE FROM contents WHERE hash IN ({{}}) AND {UNUSED}");
    tx.execute_in(&delete, params![&source.workspace], hash_values(&hashes)).await?;
    Ok(())
}

impl Catalog {
    /// Keeps collection from coming between a revision's last check of its contents and its commit.
    pub async fn lock_contents(&self, workspace: &str) -> Result<Lock> {
        Ok(self.db.lock(&format!("contents/{workspace}")).await?)
    }

    pub async fn collect_contents(&self, workspace: &str, stored_before: i64) -> Result<()> {
        let _lock = self.lock_contents(workspace).await?;
        let delete = format!("DELETE FROM contents WHERE stored_at < $2 AND {UNUSED}");
        self.db.execute(&delete, params![workspace, stored_before]).await?;
        Ok(())
    }

    pub async fn collect_periodically(self) {
        // Not at start-up, when someone is waiting for a first answer.
        let mut pause = Duration::from_secs(600);
        loop {
            tokio::time::sleep(std::mem::replace(&mut pause, SWEEP_EVERY)).await;
            if let Err(error) = self.sweep().await {
                tracing::warn!(error = error.message(), "unused contents were not collected");
            }
        }
    }

    async fn sweep(&self) -> Result<()> {
        self.remove_unused_personal_sources().await?;
        for row in self.db.all("SELECT id FROM workspaces", params![]).await? {
            let workspace: String = row.get(0)?;
            self.forget_removed_worktrees(&workspace).await?;
            self.collect_contents(&workspace, now_ms() - ORPHAN_GRACE_MS).await?;
        }
        self.db.execute("DELETE FROM audit WHERE at < $1", params![now_ms() - AUDIT_MEMORY_MS]).await?;
        self.db.execute("DELETE FROM removals WHERE removed_at < $1", params![now_ms() - REMOVAL_MEMORY_MS]).await?;
        Ok(())
    }
}
