//! How the store fails, and what to do about it.

use sightline_files::LockError;
use sqlx::sqlite::SqliteError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Sql(sqlx::Error),
    #[error("the store's folder cannot be used: {0}")]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Lock(#[from] LockError),
    #[error(
        "the store cannot be written, as its disk is full or failing ({0}). \
         Free some space, or choose another folder with SIGHTLINE_DATA"
    )]
    Full(String),
    #[error(
        "the database is damaged ({0}). Stop Sightline and restore sightline.db from a backup, or move it and its -wal \
         file aside: the index is then rebuilt, and `sightline workspace import` brings back exported knowledge"
    )]
    Damaged(String),
    #[error("the database was deleted or replaced while Sightline ran, so nothing was recorded; restart Sightline")]
    Replaced,
    #[error(
        "this store was written by a newer Sightline ({service} format {found}; this version knows {known}). \
         Upgrade Sightline, or choose another store with SIGHTLINE_DATA"
    )]
    TooNew { service: &'static str, found: usize, known: usize },
    #[error("a stored secret cannot be opened: SIGHTLINE_SECRET_KEY is not the key that sealed it")]
    WrongKey,
}

impl Error {
    /// Whether a `UNIQUE` or `PRIMARY KEY` constraint refused the statement.
    pub fn is_duplicate(&self) -> bool {
        matches!(self, Error::Sql(sqlx::Error::Database(error)) if error.is_unique_violation())
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Error {
        let Some(cause) = error.as_database_error() else { return Error::Sql(error) };
        let is_sqlite = cause.try_downcast_ref::<SqliteError>().is_some();
        let message = cause.message().to_owned();
        match (is_sqlite, cause.code().unwrap_or_default().as_ref()) {
            // SQLITE_FULL, then the I/O errors of writing, syncing and growing the shared memory. Postgres's disk_full.
            (true, "13" | "778" | "1034" | "4874") | (false, "53100") => Error::Full(message),
            // SQLITE_CORRUPT, its form for an index, and SQLITE_NOTADB.
            (true, "11" | "779" | "26") => Error::Damaged(message),
            _ => Error::Sql(error),
        }
    }
}

impl From<Error> for tonic::Status {
    fn from(error: Error) -> tonic::Status {
        let code = match &error {
            Error::Sql(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut) | Error::Lock(LockError::HolderStopped(_)) => {
                tonic::Code::Unavailable
            }
            // Postgres's class 57P: it is stopping or starting.
            Error::Sql(sqlx::Error::Database(error)) if error.code().is_some_and(|code| code.starts_with("57P")) => {
                tonic::Code::Unavailable
            }
            Error::TooNew { .. } | Error::WrongKey => tonic::Code::FailedPrecondition,
            // No retry helps until somebody acts.
            Error::Full(_) | Error::Damaged(_) | Error::Replaced => tonic::Code::DataLoss,
            Error::Sql(_) | Error::Io(_) | Error::Lock(LockError::Io(_)) => tonic::Code::Internal,
        };
        tonic::Status::new(code, error.to_string())
    }
}
