//! How much text an answer may hold.

use serde::Serialize;

/// The most text in an answer. What is left of 24 KB is for the relay's warning.
pub const MAX_TEXT_BYTES: usize = 23_500;
/// For the revision, the cursor and the words on how to use it.
const FRAME_BYTES: usize = 700;

/// The room that is left in an answer. Once something has not fitted, nothing more does.
#[derive(Clone, Copy)]
pub struct Budget {
    limit: usize,
    spent: usize,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget::new(MAX_TEXT_BYTES - FRAME_BYTES)
    }
}

impl Budget {
    pub fn new(bytes: usize) -> Budget {
        Budget { limit: bytes, spent: 0 }
    }

    /// What remains when `bytes` are set aside.
    pub fn less(self, bytes: usize) -> Budget {
        Budget { spent: self.spent + bytes, ..self }
    }

    pub fn room(self) -> usize {
        self.limit.saturating_sub(self.spent)
    }

    /// Counts `bytes`, and says whether the answer still fits.
    pub fn admits_bytes(&mut self, bytes: usize) -> bool {
        self.spent += bytes;
        self.spent <= self.limit
    }

    /// The same, for an item of a JSON list.
    pub fn admits(&mut self, item: &impl Serialize) -> bool {
        self.admits_bytes(json_bytes(item) + 1)
    }
}

pub(crate) fn json_bytes(item: &impl Serialize) -> usize {
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, item).map_or(0, |()| counter.0)
}

struct Counter(usize);

impl std::io::Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Of ever briefer forms of one answer, the first whose JSON needs no second page.
pub fn first_that_fits<T: Serialize>(forms: impl IntoIterator<Item = T>) -> Option<T> {
    forms.into_iter().find(|form| json_bytes(form) <= MAX_TEXT_BYTES)
}
