//! Each service versions its own tables.

use crate::{Db, Error, Pending, params};

const VERSIONS: &str = "CREATE TABLE IF NOT EXISTS schema_versions (service TEXT PRIMARY KEY, version BIGINT NOT NULL)";
const VERSION_OF: &str = "SELECT version FROM schema_versions WHERE service = $1";

impl Db {
    /// Runs the `scripts` that this store has not seen, all or none. Released scripts never change: add another.
    pub fn migrate<'a>(&'a self, service: &'static str, scripts: &'a [&str]) -> Pending<'a, ()> {
        Box::pin(async move {
            // The usual start finds nothing to do, and must not wait for another process's writes.
            if let Ok(Some(row)) = self.first(VERSION_OF, params![service]).await
                && row.unsigned(0)? == scripts.len() as u64
            {
                return Ok(());
            }
            let _lock = self.lock("migrations").await?;
            let mut tx = self.begin().await?;
            tx.run_script(VERSIONS).await?;
            let found = tx.first(VERSION_OF, params![service]).await?.map_or(Ok(0), |row| row.unsigned(0))? as usize;
            for script in scripts.get(found..).ok_or(Error::TooNew { service, found, known: scripts.len() })? {
                tx.run_script(script).await?;
            }
            let record = "INSERT INTO schema_versions VALUES ($1, $2) ON CONFLICT (service) DO UPDATE SET version = $2";
            tx.execute(record, params![service, scripts.len()]).await?;
            tx.commit().await
        })
    }
}
