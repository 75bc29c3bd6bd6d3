//! Parameters going in and rows coming out.

use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{Decode, Postgres, Row as _, Sqlite, Type};

use crate::Result;

/// A parameter. Even a null has a type, as Postgres demands.
#[derive(Debug, Clone)]
pub enum Value {
    Integer(Option<i64>),
    Real(Option<f64>),
    Text(Option<String>),
    Blob(Option<Vec<u8>>),
}

/// Builds a statement's parameters from values of mixed types.
#[macro_export]
macro_rules! params {
    ($($value:expr),* $(,)?) => { vec![$($crate::Value::from($value)),*] };
}

macro_rules! values_from {
    ($($source:ty => $variant:ident by $convert:expr;)*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Value {
                Value::from(Some(value))
            }
        }

        impl From<Option<$source>> for Value {
            fn from(value: Option<$source>) -> Value {
                Value::$variant(value.map($convert))
            }
        }
    )*};
}

values_from! {
    i64 => Integer by i64::from;
    i32 => Integer by i64::from;
    u32 => Integer by i64::from;
    bool => Integer by i64::from;
    u64 => Integer by |value| i64::try_from(value).unwrap_or(i64::MAX);
    usize => Integer by |value| i64::try_from(value).unwrap_or(i64::MAX);
    f64 => Real by f64::from;
    String => Text by without_nul;
    &String => Text by |text| without_nul(text.clone());
    &str => Text by |text| without_nul(text.to_owned());
    Vec<u8> => Blob by Vec::from;
    &[u8] => Blob by Vec::from;
}

/// Postgres refuses NUL in text. Use a `BLOB` for text that must keep it.
fn without_nul(text: String) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    /// Column `index` as an `i64`, `f64`, `String` or `Vec<u8>`, or an `Option` of one. Postgres gives `SUM` another
    /// type, so cast it to `BIGINT`.
    pub fn get<T>(&self, index: usize) -> Result<T>
    where
        T: for<'r> Decode<'r, Sqlite> + Type<Sqlite> + for<'r> Decode<'r, Postgres> + Type<Postgres>,
    {
        Ok(match self {
            Row::Sqlite(row) => row.try_get(index)?,
            Row::Postgres(row) => row.try_get(index)?,
        })
    }

    /// A column that is never negative, such as a count.
    pub fn unsigned(&self, index: usize) -> Result<u64> {
        Ok(self.get::<i64>(index)?.max(0).unsigned_abs())
    }

    pub fn flag(&self, index: usize) -> Result<bool> {
        Ok(self.get::<i64>(index)? != 0)
    }
}
