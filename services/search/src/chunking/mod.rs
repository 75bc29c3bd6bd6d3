//! Turns a file or an item into chunks: what is indexed, embedded and shown as a hit.

mod code;
pub mod nature;
mod outline;

pub use code::spaced;
use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use sightline_documents::chunks::{Passage, by_heading, by_paragraph};
use sightline_documents::markdown::{Note, plain, tag_key};
use sightline_documents::{Format, Lines, extract, file_stem, front_matter, shorten};
use sightline_proto::search::Item;
use sightline_syntax::Facts;
use sightline_syntax::nature::Standing;

/// A record must fit in one value of the index.
const MAX_TAGS: usize = 200;
/// A file with one of these names goes by its folder's.
const STAND_FOR_FOLDER: [&str; 5] = ["index", "route", "page", "mod", "__init__"];

/// Names a text that is embedded: the start of its hash.
pub type Key = u64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Code,
    Notes,
    Item,
}

/// What is known of a whole file or item.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub path: String,
    /// Changes when the chunks would.
    pub stamp: String,
    pub kind: Kind,
    pub language: String,
    pub standing: Standing,
    pub tags: Vec<String>,
    pub group: String,
    /// Why it has no text.
    pub unreadable: Option<String>,
}

/// How much embedding a chunk is worth. The queue is in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Worth {
    /// A note's opening, an item, or a documented symbol.
    Leading,
    Ordinary,
    /// Tests and examples, which are known by their first line or two.
    Marginal,
    #[default]
    Nothing,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Chunk {
    pub text: String,
    pub lines: (u32, u32),
    pub chars: (u32, u32),
    pub kind: Cow<'static, str>,
    pub heading: String,
    /// The name that this chunk defines, if it does.
    pub defines: String,
    pub node_id: String,
    /// Searchable with little weight, and not shown: front matter, or an item's context.
    pub context: String,
    pub worth: Worth,
}

pub struct Entry {
    pub record: Record,
    /// What the whole is called: a file's stem and a note's aliases.
    pub titles: Vec<String>,
    /// Never empty, so that a file without text is still found by its name.
    pub chunks: Vec<Chunk>,
}

impl Chunk {
    /// The text that stands for this chunk in the model.
    pub fn gist(&self, record: &Record) -> Option<String> {
        let title = file_stem(&record.path);
        let parts = match (record.kind, self.worth) {
            (_, Worth::Nothing) => return None,
            (Kind::Code, _) => return Some(code::gist(self, title)),
            // After a full stop, the model would take the name for the topic and the text for detail.
            (Kind::Item, _) => {
                let gist = format!("{}: {} {}", code::spaced(&self.heading), self.text, shorten(&self.context, 160));
                return Some(gist.trim_matches([':', ' ']).to_owned());
            }
            (Kind::Notes, _) => {
                // A passage that starts with its heading has it already, and a hash or a date is no title.
                let above = self.heading.rsplit_once(" > ").map_or("", |(above, _)| above);
                let is_wordy =
                    title.matches(char::is_numeric).count() * 3 < title.chars().count() || title.contains(' ');
                let title = if is_wordy && !self.heading.starts_with(title) { title } else { "" };
                [title, if self.kind == "section" { above } else { &self.heading }, &plain(&self.text)]
                    .map(str::to_owned)
            }
        };
        Some(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(". "))
    }

    /// Zero for a chunk that is not embedded.
    pub fn key(&self, record: &Record) -> Key {
        let hash = |gist: String| *blake3::hash(gist.as_bytes()).as_bytes().first_chunk().expect("a hash has 32 bytes");
        self.gist(record).map_or(0, |gist| Key::from_le_bytes(hash(gist)).max(1))
    }
}

/// Makes chunks of spans that come in order.
struct Cutter<'a> {
    text: &'a str,
    lines: Lines,
    /// How far characters have been counted, in bytes and in characters.
    counted: (usize, u32),
}

impl<'a> Cutter<'a> {
    fn new(text: &'a str) -> Cutter<'a> {
        Cutter { text, lines: Lines::new(text), counted: (0, 0) }
    }

    fn chunk(&mut self, span: Range<usize>) -> Chunk {
        let mut count_to = |end: usize| {
            self.counted = (end, self.counted.1 + self.text[self.counted.0.min(end)..end].chars().count() as u32);
            self.counted.1
        };
        let chars = (count_to(span.start), count_to(span.end));
        let lines = (self.lines.line_of(span.start), self.lines.line_of(span.end.saturating_sub(1).max(span.start)));
        Chunk { text: self.text[span].to_owned(), lines, chars, ..Chunk::default() }
    }
}

fn prose_chunks(text: &str, passages: Vec<Passage>, standing: Standing) -> Vec<Chunk> {
    let mut cutter = Cutter::new(text);
    let chunk = |(index, passage): (usize, Passage)| {
        let worth = match standing {
            Standing::Generated | Standing::Data => Worth::Nothing,
            Standing::Test | Standing::Example | Standing::Changelog => Worth::Marginal,
            _ if index == 0 => Worth::Leading,
            _ => Worth::Ordinary,
        };
        Chunk { heading: passage.headings.join(" > "), kind: passage.kind.into(), worth, ..cutter.chunk(passage.span) }
    };
    passages.into_iter().enumerate().map(chunk).collect()
}

/// `language` and `facts` are the catalog's, where it has them.
pub fn of_file(path: String, stamp: String, bytes: &[u8], language: &str, facts: Option<Facts>) -> Entry {
    let (format, parser) = (Format::of(&path), sightline_syntax::language_named(language));
    let text = match parser {
        Some(parser) if !format.is_packed() => Ok(parser.text(bytes).into_owned()),
        _ => extract(format, bytes).map(|extracted| extracted.text),
    };
    let unreadable = text.as_ref().err().map(ToString::to_string);
    let text = text.unwrap_or_default();
    let (kind, language, standing) = nature::of(&path, &text);
    let mut titles = vec![file_stem(&path).to_owned()];
    if kind == Kind::Code && STAND_FOR_FOLDER.contains(&file_stem(&path)) {
        let is_parameter = |folder: &&str| folder.starts_with(['[', '(']);
        titles.extend(path.rsplit('/').skip(1).find(|folder| !is_parameter(folder)).map(str::to_owned));
    }
    let mut record = Record { path, stamp, kind, language, standing, unreadable, ..Record::default() };
    let mut chunks = match (kind, format) {
        (Kind::Code, _) => code::chunks(&record, &text, facts.as_ref()),
        (_, Format::Markdown) => {
            let note = Note::parse(&text);
            let mut chunks = prose_chunks(&text, by_heading(&text, &note), standing);
            chunks.extend(chunks.is_empty().then(|| Cutter::new(&text).chunk(0..0)));
            let values = note.front.properties.iter().flat_map(|property| front_matter::strings(&property.value));
            chunks[0].context = match note.front.problem {
                Some(_) => text[..note.front.body_start].to_owned(),
                None => values.collect::<Vec<_>>().join("\n"),
            };
            titles.extend(note.aliases());
            record.tags = tag_keys(&note.tags);
            chunks
        }
        (_, Format::Pdf | Format::Xlsx) => prose_chunks(&text, by_heading(&text, &Note::parse(&text)), standing),
        _ => prose_chunks(&text, outline::passages(&text), standing),
    };
    chunks.extend(chunks.is_empty().then(|| Cutter::new(&text).chunk(0..0)));
    Entry { record, titles, chunks }
}

pub fn of_item(item: Item, stamp: String) -> Entry {
    let mut chunks = prose_chunks(&item.text, by_paragraph(&item.text), Standing::Primary);
    chunks.extend(chunks.is_empty().then(|| Chunk { worth: Worth::Leading, ..Chunk::default() }));
    chunks.iter_mut().for_each(|chunk| chunk.heading.clone_from(&item.title));
    (chunks[0].defines, chunks[0].context) = (item.title, item.context);
    let tags = tag_keys(&item.tags);
    let record = Record { path: item.id, stamp, kind: Kind::Item, tags, group: item.group, ..Record::default() };
    Entry { record, titles: Vec::new(), chunks }
}

fn tag_keys(tags: &[String]) -> Vec<String> {
    let mut keys: Vec<String> = tags.iter().filter(|tag| tag.len() <= 200).map(|tag| tag_key(tag)).collect();
    keys.sort();
    keys.dedup();
    keys.truncate(MAX_TAGS);
    keys
}
