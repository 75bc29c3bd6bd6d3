//! Opening a database.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use sightline_settings::{Setting, Settings};
use sqlx::pool::PoolOptions;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{PgPool, SqlitePool};

use crate::lock::lock_file;

pub const DATABASE_URL: Setting =
    Setting::new("SIGHTLINE_DATABASE_URL", "A `postgres://` or `sqlite://` URL. Unset: SQLite in the data folder.");

/// How long a writer waits for another process's transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);

/// A cheap handle to the connection pools.
#[derive(Clone)]
pub struct Db(pub(crate) Backend);

#[derive(Clone)]
pub(crate) enum Backend {
    /// SQLite allows one writer, so writers queue here instead of spinning on the file lock.
    Sqlite { readers: SqlitePool, writer: SqlitePool, locks: PathBuf },
    /// A held lock occupies a connection, so locks have their own pool and cannot starve queries.
    Postgres { pool: PgPool, locks: PgPool },
}

impl Db {
    pub async fn connect(settings: &Settings) -> anyhow::Result<Db> {
        match settings.get(DATABASE_URL) {
            None => Db::sqlite(&settings.data_folder()?.join("sightline.db")).await,
            Some(url) if url.starts_with("postgres") => Db::postgres(url).await,
            Some(url) => match url.strip_prefix("sqlite:") {
                Some(path) => Db::sqlite(Path::new(path.strip_prefix("//").unwrap_or(path))).await,
                None => bail!("SIGHTLINE_DATABASE_URL must start with postgres:// or sqlite://"),
            },
        }
    }

    pub async fn sqlite(path: &Path) -> anyhow::Result<Db> {
        let failure = || format!("cannot open the store {}", path.display());
        let locks = path.with_extension("locks");
        std::fs::create_dir_all(&locks).with_context(failure)?;
        // Switching to WAL does not wait for other processes, so they take turns.
        let _opening = lock_file(&locks, "open").await.with_context(failure)?;
        let options = SqliteConnectOptions::new().filename(path).busy_timeout(BUSY_TIMEOUT);
        let writing = (options.clone().create_if_missing(true).page_size(16384))
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal)
            .pragma("journal_size_limit", "16777216");
        let pool =
            |size| PoolOptions::new().max_connections(size).acquire_timeout(BUSY_TIMEOUT).test_before_acquire(false);
        let writer = pool(1).idle_timeout(None).max_lifetime(None).connect_with(writing).await.with_context(failure)?;
        Ok(Db(Backend::Sqlite { readers: pool(4).connect_lazy_with(options.read_only(true)), writer, locks }))
    }

    pub async fn postgres(url: &str) -> anyhow::Result<Db> {
        let options: PgConnectOptions = url.parse().context("SIGHTLINE_DATABASE_URL is invalid")?;
        let failure = format!("cannot connect to Postgres at {}:{}", options.get_host(), options.get_port());
        let pool = |size| PoolOptions::new().max_connections(size).acquire_timeout(Duration::from_secs(15));
        let locks = pool(32).idle_timeout(Duration::from_secs(30)).connect_lazy_with(options.clone());
        Ok(Db(Backend::Postgres { pool: pool(8).connect_with(options).await.context(failure)?, locks }))
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self.0, Backend::Postgres { .. })
    }
}
