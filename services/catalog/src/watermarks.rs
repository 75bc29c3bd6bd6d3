//! The highest revision that each source has had, kept beside the database.
//!
//! Indexes and cursors outside the database know a revision by its number alone. A database that is restored from a
//! backup would give those numbers to other contents, so its sources skip past them.

use std::path::PathBuf;

use sightline_store::params;

use crate::{Catalog, Result};

impl Catalog {
    pub fn watermark_file(&self, source: &str) -> PathBuf {
        self.data_folder.join("revisions").join(source)
    }

    /// Call once the revision is committed.
    pub fn raise_watermark(&self, source: &str, revision: u64) {
        let written = std::fs::create_dir_all(self.watermark_file(""))
            .and_then(|()| std::fs::write(self.watermark_file(source), revision.to_string()));
        if let Err(error) = written {
            tracing::warn!(%error, "the newest revision's number was not noted");
        }
    }

    pub async fn skip_used_revisions(&self) -> Result<()> {
        for record in self.records("1 = 1", params![]).await? {
            let noted = std::fs::read_to_string(self.watermark_file(&record.source.id)).unwrap_or_default();
            if let Some(highest) = noted.parse::<u64>().ok().filter(|highest| *highest > record.source.revision) {
                let skip =
                    "UPDATE sources SET revision = $2 + 1, oldest_revision = $2 + 1 WHERE id = $1 AND revision < $2";
                self.db.execute(skip, params![&record.source.id, highest]).await?;
            }
        }
        Ok(())
    }
}
