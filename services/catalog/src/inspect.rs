//! What `sightline doctor` and the metrics ask.

use sightline_proto::Caller;
use sightline_proto::catalog::{Backlog, Inspection, SkippedFile, SourceState};
use sightline_proto::common::Empty;
use sightline_store::params;

use crate::sources::{FOLDER, Record};
use crate::{Catalog, Result};

impl Catalog {
    pub async fn inspect(&self, caller: &Caller, _: Empty) -> Result<Inspection> {
        let mut sources = Vec::new();
        // These go when the workspace is next opened.
        let removed = self.removed_worktrees(&caller.workspace).await?;
        for record in self.visible_records(caller).await? {
            if removed.iter().all(|source| source.id != record.source.id) {
                sources.push(self.state_of(caller, record).await?);
            }
        }
        let superseded_by = self.superseding(&caller.workspace).await?.filter(|_| caller.local).map(|other| other.name);
        let queued =
            self.db.first("SELECT COUNT(*) FROM jobs WHERE workspace = $1", params![&caller.workspace]).await?;
        Ok(Inspection { sources, superseded_by, queued: queued.map_or(Ok(0), |row| row.unsigned(0))? })
    }

    pub async fn measure_backlog(&self, _: &Caller, _: Empty) -> Result<Backlog> {
        let oldest = self.trackers.lock().values().filter_map(|tracker| *tracker.syncing_since.lock()).min();
        let mut backlog =
            Backlog { lag_seconds: oldest.map_or(0.0, |since| since.elapsed().as_secs_f64()), ..Backlog::default() };
        let counts = "SELECT (SELECT COUNT(*) FROM jobs), (SELECT COUNT(*) FROM sources WHERE stale IS NOT NULL)";
        if let Some(row) = self.db.first(counts, params![]).await? {
            (backlog.queued_files, backlog.stale_sources) = (row.unsigned(0)?, row.unsigned(1)?);
        }
        Ok(backlog)
    }

    async fn state_of(&self, caller: &Caller, mut record: Record) -> Result<SourceState> {
        let mut state = SourceState::default();
        let query = "SELECT DISTINCT path, skipped, problem FROM files
                     LEFT JOIN facts ON facts.workspace = $2 AND facts.hash = files.hash AND problem IS NOT NULL
                     WHERE source = $1 AND removed_in IS NULL ORDER BY path";
        for row in self.db.all(query, params![&record.source.id, &caller.workspace]).await? {
            match (row.get::<Option<String>>(1)?, row.get(2)?) {
                (Some(_), _) => state.skipped += 1,
                (None, Some(reason)) => state.failed.push(SkippedFile { path: row.get(0)?, reason }),
                (None, None) => state.files += 1,
            }
        }
        if record.source.kind == FOLDER {
            match self.pending_in_folder(&record.source).await {
                Ok(pending) => state.pending = Some(pending),
                Err(error) => record.source.stale = Some(error.message().to_owned()),
            }
        }
        Ok(SourceState { source: Some(record.shown_to(caller)), ..state })
    }

    pub async fn retry_failed(&self, caller: &Caller, _: Empty) -> Result<Empty> {
        let mut tx = self.db.begin().await?;
        if tx
            .execute("DELETE FROM facts WHERE workspace = $1 AND problem IS NOT NULL", params![&caller.workspace])
            .await?
            > 0
        {
            // As after an upgrade, the next read goes through every file.
            tx.execute("UPDATE sources SET extractors = '' WHERE workspace = $1", params![&caller.workspace]).await?;
        }
        tx.commit().await?;
        Ok(Empty {})
    }
}
