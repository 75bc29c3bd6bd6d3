//! Named locks across processes: an OS file lock beside SQLite, an advisory lock in Postgres. Both go with their
//! holder, so a crash leaves nothing to expire.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use sqlx::{Postgres, Transaction};

use crate::Result;
use crate::connect::{Backend, Db};

/// Released when dropped.
pub enum Lock {
    File(File),
    Advisory(Transaction<'static, Postgres>),
}

impl Db {
    pub async fn lock(&self, name: &str) -> Result<Lock> {
        wait_for(|| self.try_lock(name)).await
    }

    pub async fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        match &self.0 {
            Backend::Sqlite { locks, .. } => try_lock_file(locks, name),
            Backend::Postgres { locks, .. } => {
                let mut tx = locks.begin().await?;
                let query = sqlx::query_scalar("SELECT pg_try_advisory_xact_lock(hashtextextended($1, 0))").bind(name);
                let held: bool = query.fetch_one(&mut *tx).await?;
                Ok(held.then_some(Lock::Advisory(tx)))
            }
        }
    }
}

pub(crate) async fn lock_file(folder: &Path, name: &str) -> Result<Lock> {
    wait_for(|| std::future::ready(try_lock_file(folder, name))).await
}

fn try_lock_file(folder: &Path, name: &str) -> Result<Option<Lock>> {
    let path = folder.join(&blake3::hash(name.as_bytes()).to_hex()[..32]);
    let file = File::options().create(true).append(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(Lock::File(file))),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// Polls rather than blocks, so that a waiting request can be cancelled.
async fn wait_for<F: Future<Output = Result<Option<Lock>>>>(attempt: impl Fn() -> F) -> Result<Lock> {
    let mut pause = Duration::from_millis(1);
    loop {
        if let Some(lock) = attempt().await? {
            return Ok(lock);
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(40));
    }
}
