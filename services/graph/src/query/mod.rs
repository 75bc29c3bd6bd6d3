//! The questions that a graph answers.

mod build;
mod context;
mod find;
mod gaps;
mod path;

use std::fmt;

pub use find::{named, resolve};
use serde::Serialize;
use sightline_proto::Status;

use crate::Result;

/// The text of an answer, leaving room for the gateway's own keys.
const BUDGET_BYTES: usize = 23_000;

/// A place in a ranked answer, pinned to the revision that was ranked.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    /// Zero for the newest.
    pub revision: u64,
    pub offset: usize,
}

impl Cursor {
    pub fn parse(text: &str) -> Result<Cursor> {
        let parsed = text.split_once(':').and_then(|(revision, offset)| {
            Some(Cursor { revision: revision.parse().ok()?, offset: offset.parse().ok()? })
        });
        let invalid = || Status::invalid_argument("`cursor` must be the `next_cursor` of an earlier answer");
        parsed.or(text.is_empty().then(Cursor::default)).ok_or_else(invalid)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.revision, self.offset)
    }
}

/// Counts an answer's JSON as it grows.
#[derive(Default)]
struct Budget(usize);

impl Budget {
    /// Counts `item`, and says whether the answer still fits.
    fn admits(&mut self, item: &impl Serialize) -> bool {
        self.0 += 1;
        serde_json::to_writer(&mut *self, item).is_ok() && self.0 <= BUDGET_BYTES
    }
}

impl std::io::Write for Budget {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
