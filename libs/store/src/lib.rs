//! SQL that runs unchanged on SQLite and Postgres.
//!
//! Statements use `$1` placeholders and four column types: `TEXT`, `BIGINT`, `DOUBLE PRECISION` and `BLOB`. Booleans
//! and times (milliseconds since 1970) are `BIGINT`s. Text sorts by byte on both.

mod connect;
mod lock;
mod migrate;
mod seal;
mod sql;
#[cfg(test)]
mod tests;
mod value;

pub use connect::{DATABASE_URL, Db};
pub use lock::Lock;
pub use seal::{LazySealer, SECRET_KEY, Sealer};
use sightline_settings::Setting;
pub use sql::{Tx, placeholders};
pub use value::{Row, Value};

pub const SETTINGS: &[Setting] = &[DATABASE_URL, SECRET_KEY];

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Sql(#[from] sqlx::Error),
    #[error("the store's folder cannot be used: {0}")]
    Io(#[from] std::io::Error),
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

impl From<Error> for tonic::Status {
    fn from(error: Error) -> tonic::Status {
        let code = match &error {
            Error::Sql(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut) => tonic::Code::Unavailable,
            // Postgres's class 57P: it is stopping or starting.
            Error::Sql(sqlx::Error::Database(error)) if error.code().is_some_and(|code| code.starts_with("57P")) => {
                tonic::Code::Unavailable
            }
            Error::TooNew { .. } | Error::WrongKey => tonic::Code::FailedPrecondition,
            Error::Sql(_) | Error::Io(_) => tonic::Code::Internal,
        };
        tonic::Status::new(code, error.to_string())
    }
}

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// The time as it is stored.
pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// A stored time in RFC 3339.
pub fn format_time(milliseconds: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default())
}
