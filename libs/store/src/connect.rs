//! Opening a database.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use sightline_settings::{Setting, Settings};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{Connection, PgConnection, PgPool};

use crate::sqlite::SqliteFile;
use crate::{Error, Pending};

pub const DATABASE_URL: Setting =
    Setting::new("SIGHTLINE_DATABASE_URL", "A `postgres://` or `sqlite://` URL. Unset: SQLite in the data folder.");

const PING_AFTER: Duration = Duration::from_millis(200);

/// A cheap handle to the connection pools.
#[derive(Clone)]
pub struct Db(pub(crate) Backend);

#[derive(Clone)]
pub(crate) enum Backend {
    Sqlite(Arc<SqliteFile>),
    /// A held lock occupies a connection, so locks have their own pool and cannot starve queries.
    Postgres {
        pool: PgPool,
        locks: PgPool,
    },
}

impl Db {
    pub fn connect(settings: &Settings) -> Pending<'_, Db, anyhow::Error> {
        Box::pin(async move {
            match settings.get(DATABASE_URL) {
                None => Db::sqlite(&settings.data_folder()?.join("sightline.db")).await,
                Some(url) if url.starts_with("postgres") => Db::postgres(url).await,
                Some(url) => match url.strip_prefix("sqlite:") {
                    Some(path) => Db::sqlite(Path::new(path.strip_prefix("//").unwrap_or(path))).await,
                    None => bail!("SIGHTLINE_DATABASE_URL must start with postgres:// or sqlite://"),
                },
            }
        })
    }

    pub async fn sqlite(path: &Path) -> anyhow::Result<Db> {
        let file = SqliteFile::open(path).await.with_context(|| format!("cannot open the store {}", path.display()))?;
        Ok(Db(Backend::Sqlite(Arc::new(file))))
    }

    pub async fn postgres(url: &str) -> anyhow::Result<Db> {
        let options: PgConnectOptions = url.parse().context("SIGHTLINE_DATABASE_URL is invalid")?;
        let failure = format!("cannot connect to Postgres at {}:{}", options.get_host(), options.get_port());
        let pool = |size| PgPoolOptions::new().max_connections(size).acquire_timeout(Duration::from_secs(15));
        let locks = pool(32).idle_timeout(Duration::from_secs(30)).connect_lazy_with(options.clone());
        // A ping costs as much as a small query, so only a connection that has been idle gets one.
        let pool = pool(8).test_before_acquire(false).before_acquire(|connection: &mut PgConnection, facts| {
            Box::pin(async move {
                if facts.idle_for > PING_AFTER {
                    connection.ping().await?;
                }
                Ok(true)
            })
        });
        let pool = pool.connect_with(options);
        Ok(Db(Backend::Postgres { pool: pool.await.context(failure)?, locks }))
    }

    /// Reads a whole SQLite file to find damage. Postgres looks after itself.
    pub async fn check_integrity(&self) -> crate::Result<()> {
        if self.is_postgres() {
            return Ok(());
        }
        let verdict: Option<String> =
            self.first("PRAGMA quick_check(1)", Vec::new()).await?.map(|row| row.get(0)).transpose()?;
        verdict.filter(|verdict| verdict != "ok").map_or(Ok(()), |fault| Err(Error::Damaged(fault.replace('\n', " "))))
    }

    /// For a process that stops. A first index leaves SQLite a log of many times its own size, which the next start
    /// would have to read.
    pub fn checkpoint(&self) -> Pending<'_, ()> {
        Box::pin(async move {
            match &self.0 {
                Backend::Sqlite(file) => file.checkpoint().await,
                Backend::Postgres { .. } => Ok(()),
            }
        })
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self.0, Backend::Postgres { .. })
    }
}
