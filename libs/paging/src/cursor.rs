//! Where the next page starts.

use std::fmt;

use tonic::Status;

/// A place in a ranked answer, pinned to what was ranked. The default is the start of the newest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// The source's revision or, for an answer that has none, a checksum of its rows. Zero for the newest.
    pub revision: u64,
    /// How many rows came before.
    pub offset: usize,
}

impl Cursor {
    /// The empty text is the start.
    pub fn parse(text: &str) -> Result<Cursor, Status> {
        let parsed = text.split_once(':').and_then(|(revision, offset)| {
            Some(Cursor { revision: revision.parse().ok()?, offset: offset.parse().ok()? })
        });
        let invalid = || Status::invalid_argument("`cursor` must be the `next_cursor` of an earlier answer");
        parsed.or(text.is_empty().then(Cursor::default)).ok_or_else(invalid)
    }

    /// The same place, in the revision that the answer was drawn from.
    pub fn at(self, revision: u64) -> Cursor {
        Cursor { revision, ..self }
    }

    /// The same place, in an answer that has no revision. It fails if the rows are not those of the page before.
    pub fn among(self, rows: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Cursor, Status> {
        let mut hasher = blake3::Hasher::new();
        for row in rows {
            hasher.update(row.as_ref());
        }
        let [a, b, c, d, ..] = *hasher.finalize().as_bytes();
        let checksum = u32::from_le_bytes([a, b, c, d]).into();
        if self != Cursor::default() && self.revision != checksum {
            return Err(Status::aborted("the answer has changed since that `cursor`; start again without it"));
        }
        Ok(self.at(checksum))
    }

    /// Where the next page starts, if rows are left when this page has shown its own.
    pub fn after(self, shown: usize, total: usize) -> Option<Cursor> {
        let offset = self.offset.saturating_add(shown);
        (offset < total).then_some(Cursor { offset, ..self })
    }

    /// How a text tells its reader to go on.
    pub fn advice(cursor: impl fmt::Display) -> String {
        format!("For the rest, repeat the call with `cursor` set to `{cursor}`.")
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.revision, self.offset)
    }
}
