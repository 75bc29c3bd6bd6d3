//! SQL that runs unchanged on SQLite and Postgres.
//!
//! Statements use `$1` placeholders and four column types: `TEXT`, `BIGINT`, `DOUBLE PRECISION` and `BLOB`. Booleans
//! and times (milliseconds since 1970) are `BIGINT`s. Text sorts by byte on both.

mod connect;
mod error;
mod lock;
mod migrate;
mod seal;
mod sql;
mod sqlite;
#[cfg(test)]
mod tests;
mod value;

pub use connect::{DATABASE_URL, Db};
pub use error::Error;
pub use lock::Lock;
pub use seal::{LazySealer, SECRET_KEY, Sealer};
use sightline_settings::Setting;
pub use sql::{Tx, placeholders};
pub use value::{Row, Value};

pub const SETTINGS: &[Setting] = &[DATABASE_URL, SECRET_KEY];

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Boxed, so that sqlx is compiled here, and not again in each service that awaits a statement.
pub type Pending<'a, T, E = Error> = std::pin::Pin<Box<dyn Future<Output = Result<T, E>> + Send + 'a>>;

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
