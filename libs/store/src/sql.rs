//! Statements and transactions. SQL text is always the program's own; data goes in as parameters.

use sqlx::{AssertSqlSafe, Postgres, Sqlite, Transaction};

use crate::connect::{Backend, Db};
use crate::sqlite::WriteLock;
use crate::{Pending, Result, Row, Value};

/// Parameters in one statement.
const MAX_PARAMETERS: usize = 1000;

macro_rules! bound {
    ($sql:expr, $parameters:expr) => {
        $parameters.into_iter().fold(sqlx::query(AssertSqlSafe($sql)), |query, value| match value {
            Value::Integer(value) => query.bind(value),
            Value::Real(value) => query.bind(value),
            Value::Text(value) => query.bind(value),
            Value::Blob(value) => query.bind(value),
        })
    };
}

/// `$first, …`: a list of `count` placeholders.
pub fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}

/// As [`placeholders`]. SQLite looks each `$n` up in a list, which takes quadratic time, so it gets plain marks.
fn marks(is_postgres: bool, first: usize, count: usize) -> String {
    if is_postgres { placeholders(first, count) } else { vec!["?"; count].join(", ") }
}

/// Expands the `{}` in `sql` to as many placeholders as fit, giving one statement for each run of `items`.
fn in_chunks(is_postgres: bool, sql: &str, fixed: &[Value], items: Vec<Value>) -> Vec<(String, Vec<Value>)> {
    // Plain marks take the first parameters, so the numbered ones move behind them.
    let statement = |chunk: &[Value]| {
        let moved = |rest: &str| {
            let (number, rest) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
            format!("${}{rest}", number.parse().unwrap_or(0) + chunk.len())
        };
        let mut parts = sql.split('$');
        let sql: String = parts.next().map(str::to_owned).into_iter().chain(parts.map(moved)).collect();
        (sql.replace("{}", &marks(is_postgres, 1, chunk.len())), [chunk, fixed].concat())
    };
    items.chunks(MAX_PARAMETERS).map(statement).collect()
}

impl Db {
    /// Runs a statement that changes data, and returns how many rows it changed.
    pub fn execute<'a>(&'a self, sql: &'a str, parameters: Vec<Value>) -> Pending<'a, u64> {
        Box::pin(async move {
            Ok(match &self.0 {
                Backend::Sqlite(file) => {
                    let _lock = file.lock_for_writing().await?;
                    bound!(sql, parameters).execute(&file.writer).await?.rows_affected()
                }
                Backend::Postgres { pool, .. } => bound!(sql, parameters).execute(pool).await?.rows_affected(),
            })
        })
    }

    /// Runs a query. `RETURNING` needs a transaction.
    pub fn all<'a>(&'a self, sql: &'a str, parameters: Vec<Value>) -> Pending<'a, Vec<Row>> {
        Box::pin(async move {
            Ok(match &self.0 {
                Backend::Sqlite(file) => {
                    let rows = bound!(sql, parameters).fetch_all(&file.readers).await;
                    rows.map_err(|error| file.check_in_place().err().unwrap_or(error.into()))?
                        .into_iter()
                        .map(Row::Sqlite)
                        .collect()
                }
                Backend::Postgres { pool, .. } => {
                    bound!(sql, parameters).fetch_all(pool).await?.into_iter().map(Row::Postgres).collect()
                }
            })
        })
    }

    pub async fn first(&self, sql: &str, parameters: Vec<Value>) -> Result<Option<Row>> {
        Ok(self.all(sql, parameters).await?.into_iter().next())
    }

    /// Runs a query that has `IN ({})`, for any number of `items`.
    pub async fn all_in(&self, sql: &str, fixed: Vec<Value>, items: Vec<Value>) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for (sql, parameters) in in_chunks(self.is_postgres(), sql, &fixed, items) {
            rows.extend(self.all(&sql, parameters).await?);
        }
        Ok(rows)
    }

    /// Starts a writing transaction. On SQLite it is the only writer, so use it, not the `Db`, until it ends.
    pub fn begin(&self) -> Pending<'_, Tx> {
        Box::pin(async move {
            Ok(match &self.0 {
                Backend::Sqlite(file) => {
                    let lock = file.lock_for_writing().await?;
                    Tx::Sqlite(file.writer.begin_with("BEGIN IMMEDIATE").await?, lock)
                }
                Backend::Postgres { pool, .. } => Tx::Postgres(pool.begin().await?),
            })
        })
    }
}

/// Rolled back unless committed.
pub enum Tx {
    Sqlite(Transaction<'static, Sqlite>, WriteLock),
    Postgres(Transaction<'static, Postgres>),
}

impl Tx {
    fn is_postgres(&self) -> bool {
        matches!(self, Tx::Postgres(_))
    }

    pub fn execute<'a>(&'a mut self, sql: &'a str, parameters: Vec<Value>) -> Pending<'a, u64> {
        Box::pin(async move {
            Ok(match self {
                Tx::Sqlite(tx, _) => bound!(sql, parameters).execute(&mut **tx).await?.rows_affected(),
                Tx::Postgres(tx) => bound!(sql, parameters).execute(&mut **tx).await?.rows_affected(),
            })
        })
    }

    pub fn all<'a>(&'a mut self, sql: &'a str, parameters: Vec<Value>) -> Pending<'a, Vec<Row>> {
        Box::pin(async move {
            Ok(match self {
                Tx::Sqlite(tx, _) => {
                    bound!(sql, parameters).fetch_all(&mut **tx).await?.into_iter().map(Row::Sqlite).collect()
                }
                Tx::Postgres(tx) => {
                    bound!(sql, parameters).fetch_all(&mut **tx).await?.into_iter().map(Row::Postgres).collect()
                }
            })
        })
    }

    pub async fn first(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Option<Row>> {
        Ok(self.all(sql, parameters).await?.into_iter().next())
    }

    /// Runs a statement that has `IN ({})`, for any number of `items`.
    pub async fn execute_in(&mut self, sql: &str, fixed: Vec<Value>, items: Vec<Value>) -> Result<u64> {
        let mut changed = 0;
        for (sql, parameters) in in_chunks(self.is_postgres(), sql, &fixed, items) {
            changed += self.execute(&sql, parameters).await?;
        }
        Ok(changed)
    }

    /// Runs an insert that has `VALUES {}`, for any number of `rows`.
    pub async fn insert_all(&mut self, sql: &str, rows: Vec<Vec<Value>>) -> Result<()> {
        let Some(width) = rows.first().map(Vec::len) else { return Ok(()) };
        let mut rows = rows.into_iter().peekable();
        while rows.peek().is_some() {
            let parameters: Vec<Value> = rows.by_ref().take((MAX_PARAMETERS / width).max(1)).flatten().collect();
            let tuples = (1..=parameters.len())
                .step_by(width)
                .map(|first| format!("({})", marks(self.is_postgres(), first, width)));
            let sql = sql.replace("{}", &tuples.collect::<Vec<_>>().join(", "));
            self.execute(&sql, parameters).await?;
        }
        Ok(())
    }

    pub fn commit(self) -> Pending<'static, ()> {
        Box::pin(async move {
            match self {
                Tx::Sqlite(tx, lock) => {
                    tx.commit().await?;
                    lock.file.check_in_place()?;
                }
                Tx::Postgres(tx) => tx.commit().await?,
            }
            Ok(())
        })
    }

    pub(crate) async fn run_script(&mut self, script: &str) -> Result<()> {
        match self {
            Tx::Sqlite(tx, _) => _ = sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut **tx).await?,
            Tx::Postgres(tx) => {
                let script = script
                    .replace(" BLOB", " BYTEA")
                    .replace(" TEXT", " TEXT COLLATE \"C\"")
                    .replace(" WITHOUT ROWID", "");
                sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut **tx).await?;
            }
        }
        Ok(())
    }
}
