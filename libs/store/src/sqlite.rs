//! The one SQLite file that local processes share.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sightline_files::FileLock;
use sqlx::pool::PoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{Executor, SqlitePool};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{Error, Result};

/// How long to wait for a writer that does not take our lock, such as the `sqlite3` program.
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) struct SqliteFile {
    pub readers: SqlitePool,
    pub writer: SqlitePool,
    /// SQLite allows one writer, so this process's writers queue here instead of polling.
    queue: Arc<Mutex<()>>,
    path: PathBuf,
    /// The device and inode of the file that was opened.
    identity: (u64, u64),
}

/// The right to write. Unlike SQLite's own lock, it names a holder that has been stopped.
pub struct WriteLock {
    _held: FileLock,
    _queue: OwnedMutexGuard<()>,
    pub(crate) file: Arc<SqliteFile>,
}

fn lock_path(store: &Path, name: &str) -> PathBuf {
    store.with_extension("locks").join(&blake3::hash(name.as_bytes()).to_hex()[..32])
}

fn identity(path: &Path) -> std::io::Result<(u64, u64)> {
    path.metadata().map(|file| (file.dev(), file.ino()))
}

impl SqliteFile {
    pub async fn open(path: &Path) -> Result<SqliteFile> {
        std::fs::create_dir_all(path.with_extension("locks"))?;
        // Switching to WAL does not wait for other processes, so they take turns.
        let _opening = FileLock::acquire(&lock_path(path, "open")).await?;
        let options = SqliteConnectOptions::new().filename(path).busy_timeout(BUSY_TIMEOUT);
        let writing = (options.clone().create_if_missing(true).page_size(16384))
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal)
            // A checkpoint holds up every writer until the disk has synced. At 64 MiB, most first indexes need none.
            .pragma("wal_autocheckpoint", "4096")
            .pragma("journal_size_limit", "16777216");
        let pool =
            |size| PoolOptions::new().max_connections(size).acquire_timeout(BUSY_TIMEOUT).test_before_acquire(false);
        let writer = pool(1).idle_timeout(None).max_lifetime(None).connect_with(writing).await?;
        let readers = pool(4).connect_lazy_with(options.read_only(true));
        Ok(SqliteFile { readers, writer, queue: Arc::default(), path: path.to_owned(), identity: identity(path)? })
    }

    /// SQLite would go on writing to a file that has been deleted, and all of it would be lost at exit.
    pub fn check_in_place(&self) -> Result<()> {
        if identity(&self.path).is_ok_and(|now| now == self.identity) { Ok(()) } else { Err(Error::Replaced) }
    }

    /// Moves the write-ahead log into the file, unless another process is using it just now.
    pub async fn checkpoint(&self) -> Result<()> {
        self.check_in_place()?;
        // No other statement may inherit this connection's impatience.
        let mut connection = self.writer.acquire().await?.detach();
        connection.execute("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)").await?;
        Ok(())
    }

    pub fn lock_path(&self, name: &str) -> Result<PathBuf> {
        self.check_in_place().map(|()| lock_path(&self.path, name))
    }

    pub async fn lock_for_writing(self: &Arc<Self>) -> Result<WriteLock> {
        let queue = self.queue.clone().lock_owned().await;
        let held = FileLock::acquire(&self.lock_path("write")?).await?;
        Ok(WriteLock { _held: held, _queue: queue, file: self.clone() })
    }
}
