//! A document's text, and positions in it as people and as language servers count them.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sightline_proto::Status;

use crate::Result;

const MAX_FILE_BYTES: u64 = 16 << 20;

/// As LSP counts: from zero, in the server's units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

/// What a server counts columns in.
#[derive(Clone, Copy, Debug)]
pub enum Units {
    Utf8,
    Utf16,
    Utf32,
}

impl Units {
    fn of(self, letter: char) -> u32 {
        match self {
            Units::Utf8 => letter.len_utf8() as u32,
            Units::Utf16 => letter.len_utf16() as u32,
            Units::Utf32 => 1,
        }
    }
}

/// Keeps the file's own line ends, so that edits leave them alone.
#[derive(Debug, PartialEq)]
pub struct Text {
    pub content: String,
    line_starts: Vec<usize>,
}

impl Text {
    pub fn new(content: String) -> Text {
        let bytes = content.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n"));
        let line_starts = std::iter::once(0).chain(ends.map(|at| at + 1)).collect();
        Text { content, line_starts }
    }

    pub fn decode(bytes: &[u8]) -> Text {
        Text::new(sightline_syntax::text::decode_verbatim(bytes).into_owned())
    }

    pub fn read(path: &Path) -> Result<Text> {
        let bytes = read_bytes(path)?;
        if let Some(reason) = sightline_syntax::text::why_unreadable(&bytes) {
            return Err(Status::invalid_argument(format!("{} is {reason}", path.display())));
        }
        Ok(Text::decode(&bytes))
    }

    /// A line by its index from zero, without its end.
    pub fn line(&self, index: u32) -> Option<&str> {
        let start = *self.line_starts.get(index as usize)?;
        let end = self.line_starts.get(index as usize + 1).copied().unwrap_or(self.content.len());
        Some(self.content[start..end].trim_end_matches(['\r', '\n']))
    }

    /// The byte offset of a caller's line and column. The column may be one past the line's end.
    pub fn locate(&self, line: u32, column: u32) -> Result<usize> {
        let lines = self.line_starts.len();
        let text = (line.checked_sub(1).and_then(|index| self.line(index)))
            .ok_or_else(|| Status::out_of_range(format!("line {line} is out of range: lines run from 1 to {lines}")))?;
        let offsets = || text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
        let within = column.checked_sub(1).and_then(|index| offsets().nth(index as usize)).ok_or_else(|| {
            let last = offsets().count();
            Status::out_of_range(format!("column {column} is out of range: on line {line} they run from 1 to {last}"))
        })?;
        Ok(self.line_starts[line as usize - 1] + within)
    }

    pub fn position(&self, offset: usize, units: Units) -> Position {
        let line = self.line_starts.partition_point(|start| *start <= offset) - 1;
        let before = &self.content[self.line_starts[line]..offset];
        Position { line: line as u32, character: before.chars().map(|letter| units.of(letter)).sum() }
    }

    /// As LSP says, a position past the end of a line or of the text means that end.
    pub fn offset(&self, position: Position, units: Units) -> usize {
        let Some(line) = self.line(position.line) else { return self.content.len() };
        let mut passed = 0;
        let reached = line.char_indices().find(|(_, letter)| {
            passed += units.of(*letter);
            passed > position.character
        });
        self.line_starts[position.line as usize] + reached.map_or(line.len(), |(offset, _)| offset)
    }

    /// The line and column that a caller would give.
    pub fn line_and_column(&self, offset: usize) -> (u32, u32) {
        let position = self.position(offset, Units::Utf32);
        (position.line + 1, position.character + 1)
    }

    /// Where `word` stands whole, from the offset `from` on.
    pub fn occurrences<'a>(&'a self, word: &'a str, from: usize) -> impl Iterator<Item = usize> + 'a {
        self.content[from..].match_indices(word).map(move |(at, _)| from + at).filter(move |at| {
            !self.content[..*at].ends_with(is_word_letter)
                && !self.content[at + word.len()..].starts_with(is_word_letter)
        })
    }

    pub fn word_before(&self, offset: usize) -> &str {
        &self.content[self.content[..offset].trim_end_matches(is_word_letter).len()..offset]
    }

    pub fn word_at(&self, offset: usize) -> &str {
        let end = self.content.len() - self.content[offset..].trim_start_matches(is_word_letter).len();
        self.word_before(end)
    }
}

fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '$'
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |error: std::io::Error| Status::not_found(format!("cannot read {}: {error}", path.display()));
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(Status::invalid_argument(format!("{} is not a file of at most 16 MiB", path.display())));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)).map_err(unreadable)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_after_emoji_are_right_in_every_unit() {
        let text = Text::new("a\r\nb\r😀é x\n".to_owned());
        let offset = text.locate(3, 4).unwrap();
        assert_eq!(text.word_at(offset), "x");
        for (units, character) in [(Units::Utf8, 7), (Units::Utf16, 4), (Units::Utf32, 3)] {
            assert_eq!(text.position(offset, units), Position { line: 2, character });
            assert_eq!(text.line_and_column(text.offset(Position { line: 2, character }, units)), (3, 4));
        }
        assert!(text.locate(3, 5).is_ok() && text.locate(3, 6).is_err() && text.locate(5, 1).is_err());
    }
}
