//! Keeps edited notes and the records of those edits together, whenever the process ends.
//!
//! The notes are written first, under a journal. The batch that follows names that journal, so an abandoned one is
//! committed if the batch was stored, and rolled back if not.

use std::path::PathBuf;

use sightline_files::{EditError, FileEdit};
use sightline_proto::{OrInternal, Status};
use sightline_store::{now_ms, params};

use crate::records::{Batch, Journalled, Record, Records};
use crate::{Result, Service, blocking};

/// How long a replica may stay down and still learn what became of its last edit.
const REMEMBERED_MS: i64 = 90 * 86_400_000;

fn status(error: EditError) -> Status {
    match error {
        EditError::Changed(_) => Status::aborted(error.to_string()),
        _ => Status::failed_precondition(error.to_string()),
    }
}

impl Service {
    pub async fn write_with_records(
        &self,
        root: PathBuf,
        files: Vec<FileEdit>,
        records: Records,
        mut batch: Batch,
    ) -> Result<()> {
        let journal = self.journal.clone();
        // In a task of its own, so that a caller who hangs up does not leave it half done.
        let both = tokio::spawn(async move {
            let transaction = blocking(move || journal.apply(&root, files)).await?.map_err(status)?;
            batch.put(&Journalled { id: transaction.id().to_owned(), created_at: now_ms() });
            batch.expire::<Journalled>(REMEMBERED_MS);
            let stored = records.commit(batch).await;
            match stored {
                Ok(()) => transaction.commit(),
                Err(_) => blocking(move || transaction.roll_back()).await?.map_err(status)?,
            }
            stored
        });
        both.await.or_internal("write the notes")?
    }

    /// Settles the edits of processes that were killed.
    pub async fn recover_edits(&self) -> Result<()> {
        if self.journal.is_empty() {
            return Ok(());
        }
        // Nobody goes on to read notes that another process is still restoring.
        let _lock = self.db.lock("knowledge/journal").await?;
        for transaction in self.journal.abandoned().map_err(status)? {
            let query = "SELECT 1 FROM knowledge_records WHERE kind = $1 AND id = $2";
            if self.db.first(query, params![Journalled::KIND, transaction.id()]).await?.is_some() {
                transaction.commit();
            } else {
                blocking(move || transaction.roll_back()).await?.map_err(status)?;
                tracing::warn!("an edit of notes was interrupted, and has been undone");
            }
        }
        Ok(())
    }
}
