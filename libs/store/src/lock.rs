//! Named locks across processes: an OS file lock beside SQLite, an advisory lock in Postgres. Both go with their
//! holder, so a crash leaves nothing to expire.

use std::time::Duration;

use sightline_files::FileLock;
use sqlx::{Postgres, Transaction};

use crate::connect::{Backend, Db};
use crate::{Pending, Result};

/// Released when dropped.
pub enum Lock {
    File(FileLock),
    Advisory(Transaction<'static, Postgres>),
}

impl Db {
    /// Polls rather than blocks, so that a waiting request can be cancelled.
    pub async fn lock(&self, name: &str) -> Result<Lock> {
        if let Backend::Sqlite(file) = &self.0 {
            return Ok(Lock::File(FileLock::acquire(&file.lock_path(name)?).await?));
        }
        let mut pause = Duration::from_millis(1);
        loop {
            if let Some(lock) = self.try_lock(name).await? {
                return Ok(lock);
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(40));
        }
    }

    pub fn try_lock<'a>(&'a self, name: &'a str) -> Pending<'a, Option<Lock>> {
        Box::pin(async move {
            match &self.0 {
                Backend::Sqlite(file) => Ok(FileLock::try_acquire(&file.lock_path(name)?)?.map(Lock::File)),
                Backend::Postgres { locks, .. } => {
                    let mut tx = locks.begin().await?;
                    let query =
                        sqlx::query_scalar("SELECT pg_try_advisory_xact_lock(hashtextextended($1, 0))").bind(name);
                    let held: bool = query.fetch_one(&mut *tx).await?;
                    Ok(held.then_some(Lock::Advisory(tx)))
                }
            }
        })
    }
}
