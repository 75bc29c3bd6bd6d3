//! SQL, in files and in string literals, and Prisma schemas.
//!
//! SQL in code is often a fragment, with placeholders or parts missing, which a full parser refuses. So this scans
//! tokens for the names of tables and columns, and passes over what it does not understand.

mod prisma;
mod queries;
mod schema;
mod tokens;

pub use prisma::{Prisma, SCHEMAS as PRISMA_SCHEMAS};
use tokens::{Token, Word};

use crate::facts::{Builder, DefId, Facts};
use crate::layout::Layout;
use crate::{ExtractError, Language};

/// What follows one of these in a migration undoes it.
const ROLLBACK_MARKS: [&str; 3] = ["-- +goose Down", "-- migrate:down", "-- +migrate Down"];
const VERBS: [&str; 11] =
    ["select", "insert", "update", "delete", "with", "merge", "replace", "truncate", "create", "alter", "drop"];

pub struct Sql;

impl Language for Sql {
    fn name(&self) -> &'static str {
        "sql"
    }

    fn version(&self) -> u32 {
        2
    }

    fn reads(&self, path: &str) -> bool {
        path.ends_with(".sql") && !path.ends_with("down.sql")
    }

    fn layout(&self) -> Layout {
        Layout { line_comment: "--", ..Layout::BRACES }
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        let source = self.text(bytes);
        let end = ROLLBACK_MARKS.iter().filter_map(|mark| source.find(mark)).min().unwrap_or(source.len());
        let mut builder = Builder::new(&source);
        scan(&mut builder, DefId::default(), &source[..end], 1);
        Ok(builder.finish())
    }
}

/// Records what `text` does to the database, if it is SQL. `{}` stands for a part that is not known.
pub fn scan_string(builder: &mut Builder, owner: DefId, text: &str, line: u32) {
    let mut text = text.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '(');
    while let Some(rest) = text.strip_prefix("\\n") {
        text = rest.trim_start();
    }
    let verb = &text[..text.bytes().take(9).take_while(u8::is_ascii_alphabetic).count()];
    // A sentence starts with one capital; SQL has all or none.
    let is_one_case =
        verb.bytes().all(|byte| byte.is_ascii_uppercase()) || verb.bytes().all(|byte| byte.is_ascii_lowercase());
    if is_one_case && text.len() > verb.len() + 4 && VERBS.iter().any(|known| verb.eq_ignore_ascii_case(known)) {
        scan(builder, owner, text, line);
    }
}

fn scan(builder: &mut Builder, owner: DefId, text: &str, first_line: u32) {
    for statement in tokens::split(text, first_line).split(|token| token.word == Word::Mark(';')) {
        if statement.first().is_some_and(|first: &Token| first.is_any(&["create", "alter", "drop"])) {
            schema::record(builder, owner, statement);
        } else {
            queries::record(builder, owner, statement);
        }
    }
}
