//! Reads what people write: Markdown in Obsidian's dialect, plain text and office documents. It does no I/O.

pub mod chunks;
pub mod edit;
pub mod front_matter;
pub mod markdown;
pub mod mentions;
mod office;
mod pdf;
#[cfg(test)]
mod tests;
pub mod words;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use sightline_files::SourcePath;

/// The most text that one document may hold.
const MAX_TEXT_BYTES: usize = 8 << 20;
/// The most that a document's compressed parts may expand to.
const MAX_UNPACKED_BYTES: usize = 128 << 20;
const MAX_TIME: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Text,
    Docx,
    Xlsx,
    Pdf,
}

impl Format {
    pub fn of(path: &str) -> Format {
        match extension(path).as_str() {
            "md" | "markdown" | "mdx" => Format::Markdown,
            "docx" => Format::Docx,
            "xlsx" => Format::Xlsx,
            "pdf" => Format::Pdf,
            _ => Format::Text,
        }
    }

    /// Whether the text has to be extracted, rather than decoded.
    pub fn is_packed(self) -> bool {
        matches!(self, Format::Docx | Format::Xlsx | Format::Pdf)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("damaged: {0}")]
    Damaged(String),
    #[error("encrypted: save a copy without a password")]
    Encrypted,
    #[error("oversized: {0}")]
    Oversized(&'static str),
    #[error("it has no text layer: run OCR on it first")]
    NoText,
    #[error("binary, in no format that can be read")]
    Binary,
}

fn damaged(error: impl std::fmt::Display) -> Unreadable {
    Unreadable::Damaged(error.to_string().chars().take(200).collect())
}

#[derive(Debug, Default)]
pub struct Extracted {
    /// With `\n` line ends. Pages and sheets start with a Markdown heading.
    pub text: String,
    /// How many `paragraphs`, `sheets`, `rows` or `pages` it had.
    pub counts: Vec<(&'static str, usize)>,
}

pub fn extract(format: Format, bytes: &[u8]) -> Result<Extracted, Unreadable> {
    let read = match format {
        Format::Docx => office::docx,
        Format::Xlsx => office::xlsx,
        Format::Pdf => pdf::read,
        _ if sightline_syntax::text::is_binary(bytes) => return Err(Unreadable::Binary),
        _ => return Ok(Extracted { text: sightline_syntax::text::decode(bytes).into_owned(), counts: Vec::new() }),
    };
    let budget = Budget { deadline: Instant::now() + MAX_TIME };
    catch_unwind(AssertUnwindSafe(|| read(bytes, &budget))).unwrap_or_else(|_| Err(damaged("its reader gave up")))
}

struct Budget {
    deadline: Instant,
}

impl Budget {
    fn check(&self, text_bytes: usize) -> Result<(), Unreadable> {
        if text_bytes > MAX_TEXT_BYTES {
            Err(Unreadable::Oversized("more than 8 MiB of text"))
        } else if Instant::now() > self.deadline {
            Err(Unreadable::Oversized("reading it took more than 30 seconds"))
        } else {
            Ok(())
        }
    }
}

/// The text in UTF-8 with its own line ends, without a byte order mark.
pub fn decode_verbatim(bytes: &[u8]) -> String {
    sightline_syntax::text::decode_verbatim(bytes).into_owned()
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn file_stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or(name)
}

/// In lower case.
pub fn extension(path: &str) -> String {
    file_name(path).rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default()
}

/// A path argument as a path inside a source, or why it is none.
pub fn relative_path(given: &str) -> Result<String, String> {
    SourcePath::from_argument(given).map(String::from).map_err(|refusal| refusal.to_string())
}

/// At most `limit` characters, with a mark if any were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some(_) => text.chars().take(limit.saturating_sub(1)).collect::<String>().trim_end().to_owned() + "…",
        None => text.to_owned(),
    }
}

/// Turns byte offsets into line numbers.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn new(text: &str) -> Lines {
        Lines(std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1)).collect())
    }

    /// From 1.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.0.partition_point(|start| *start <= offset) as u32
    }

    /// Where `line` starts, if the text has it.
    pub fn start_of(&self, line: u32) -> Option<usize> {
        self.0.get((line as usize).checked_sub(1)?).copied()
    }
}
