//! What is kept in memory about one note. Its text is not.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use sightline_documents::front_matter::{FrontMatter, strings};
use sightline_documents::markdown::{self, BlockKind, Link, tag_key};
use sightline_documents::words::{Shape as WordShape, each_word, is_stop_term, is_unspaced};
use sightline_documents::{Lines, file_stem};
use sightline_proto::catalog::File;

use super::statements::{self, Statement};

/// A note's topic shows in its opening, so only this much of it is read for terms.
const TOPIC_BYTES: usize = 6000;
const TITLE_WEIGHT: f32 = 6.0;
const HEADING_WEIGHT: f32 = 1.5;
const SKETCH_SIZE: usize = 16;
/// Values of `role` that LINZA's own bookkeeping wrote.
const NO_ROLES: [&str; 6] = ["artifact", "core", "meta", "module", "pattern", "quant"];

/// A stem's hash, valid within this process.
pub type Term = u64;

pub fn term_of(stem: &str) -> Term {
    FxBuildHasher.hash_one(stem)
}

/// The smallest hashes of a body's lines, which mostly survive an edit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(Vec<u32>);

impl Fingerprint {
    fn new(body: &str) -> Fingerprint {
        let hash =
            |line: &str| u32::from_le_bytes(*blake3::hash(line.as_bytes()).as_bytes().first_chunk().expect("32 bytes"));
        // The first heading often changes with the name.
        let lines = body.lines().map(str::trim).filter(|line| line.len() > 3 && !line.starts_with("# "));
        let mut hashes: Vec<u32> = lines.take(200).map(hash).collect();
        hashes.sort_unstable();
        hashes.dedup();
        hashes.truncate(SKETCH_SIZE);
        Fingerprint(hashes)
    }

    /// From 0 to 1.
    pub fn likeness(&self, other: &Fingerprint) -> f32 {
        let shared = self.0.iter().filter(|hash| other.0.binary_search(hash).is_ok()).count();
        2.0 * shared as f32 / (self.0.len() + other.0.len()).max(1) as f32
    }
}

/// What the body is made of. The shares are of its bytes.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub table: f32,
    pub code: f32,
    pub quote: f32,
    pub list: f32,
    pub tasks: usize,
    /// Numbered items that are more than a link.
    pub steps: usize,
    pub in_steps: f32,
}

pub struct Note {
    pub path: String,
    pub hash: String,
    pub front: FrontMatter,
    pub aliases: Vec<String>,
    /// As written, each once.
    pub written_tags: Vec<String>,
    pub tags: Vec<String>,
    pub ignored_tags: Vec<String>,
    /// Each with its line.
    pub links: Vec<(Link, u32)>,
    pub headings: Vec<String>,
    pub block_ids: Vec<String>,
    pub words: usize,
    /// Weighted counts, sorted by term.
    pub terms: Vec<(Term, f32)>,
    pub shape: Shape,
    /// Its first sentence.
    pub opening: String,
    pub statements: Vec<Statement>,
    pub fingerprint: Fingerprint,
    pub is_russian: bool,
}

impl Note {
    pub fn new(file: File, bytes: &[u8]) -> Note {
        let text = sightline_syntax::text::decode(bytes);
        let (parsed, lines) = (markdown::Note::parse(&text), Lines::new(&text));
        let body = &text[parsed.front.body_start..];
        let (opening, statements) = statements::of_note(&text, &parsed, &lines, file_stem(&file.path));
        let distinct = |mut items: Vec<String>| {
            items.sort();
            items.dedup();
            items
        };
        let sample = || body.chars().take(2000).filter(|letter| letter.is_alphabetic());
        let unspaced = if body.is_ascii() { 0 } else { body.chars().filter(|letter| is_unspaced(*letter)).count() };
        Note {
            aliases: parsed.aliases(),
            tags: distinct(parsed.tags.iter().map(|tag| tag_key(tag)).collect()),
            words: body.split_ascii_whitespace().count() + unspaced / 2,
            terms: terms(file_stem(&file.path), &text, &parsed),
            shape: shape(&text, &parsed),
            fingerprint: Fingerprint::new(body),
            is_russian: sample().filter(|letter| ('А'..='я').contains(letter)).count() * 3 > sample().count(),
            links: parsed
                .links
                .into_iter()
                .map(|link| (lines.line_of(link.offset), link))
                .map(|(line, link)| (link, line))
                .collect(),
            written_tags: distinct(parsed.tags),
            ignored_tags: distinct(parsed.ignored_tags),
            headings: parsed.headings,
            block_ids: parsed.block_ids,
            front: parsed.front,
            path: file.path,
            hash: file.hash,
            opening,
            statements,
        }
    }

    pub fn title(&self) -> &str {
        file_stem(&self.path)
    }

    pub fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    /// A property under its own name, or in one of LINZA's older forms.
    fn property(&self, key: &str) -> Vec<String> {
        let nested = self.front.get("linza").map(|linza| strings(&linza.value[key])).unwrap_or_default();
        [self.front.strings(key), self.front.strings(&format!("linza_{key}")), nested].concat()
    }

    pub fn domains(&self) -> Vec<String> {
        self.property("domains")
    }

    pub fn role(&self) -> Option<String> {
        let mut roles = self.property("role").into_iter().chain(self.front.strings("type"));
        roles.find(|role| !NO_ROLES.contains(&role.as_str()))
    }

    /// `YYYY-MM-DD`, from the path or else the front matter.
    pub fn date(&self) -> Option<String> {
        let listed = || {
            ["date", "created"]
                .iter()
                .flat_map(|key| self.front.strings(key))
                .find_map(|text| statements::date_in(&text))
        };
        statements::date_in(&self.path).or_else(listed)
    }

    pub fn has_term(&self, term: Term) -> bool {
        self.terms.binary_search_by_key(&term, |(own, _)| *own).is_ok()
    }
}

fn terms(title: &str, text: &str, note: &markdown::Note) -> Vec<(Term, f32)> {
    let mut counts: FxHashMap<Term, f32> = FxHashMap::default();
    let mut add = |text: &str, weight: f32| {
        each_word(text, |word| {
            let is_topical = word.term.len() > 1 && !word.term.starts_with(|letter: char| letter.is_ascii_digit());
            if is_topical && word.shape != WordShape::Character && !is_stop_term(word.term) {
                *counts.entry(term_of(word.term)).or_default() += weight;
            }
        });
    };
    add(title, TITLE_WEIGHT);
    note.tags.iter().for_each(|tag| add(tag, TITLE_WEIGHT / 2.0));
    let mut room = TOPIC_BYTES;
    for block in &note.blocks {
        let source = &text[block.span.clone()];
        match block.kind {
            BlockKind::Heading(_) => add(source, HEADING_WEIGHT),
            BlockKind::Code => {}
            _ => {
                let read = &source[..source.floor_char_boundary(room)];
                room = room.saturating_sub(source.len());
                // Addresses and embedded images say nothing of the topic.
                for (index, piece) in read.split("](").enumerate() {
                    let piece = if index == 0 { piece } else { piece.split_once(')').map_or("", |(_, rest)| rest) };
                    for (index, piece) in piece.split("![[").enumerate() {
                        add(if index == 0 { piece } else { piece.split_once("]]").map_or("", |(_, rest)| rest) }, 1.0);
                    }
                }
            }
        }
    }
    let mut terms: Vec<(Term, f32)> = counts.into_iter().collect();
    terms.sort_unstable_by_key(|(term, _)| *term);
    terms
}

fn shape(text: &str, note: &markdown::Note) -> Shape {
    let total = note.blocks.iter().map(|block| block.span.len()).sum::<usize>().max(1) as f32;
    let of_kind = |kind: BlockKind| {
        note.blocks.iter().filter(move |block| block.kind == kind).map(|block| &text[block.span.clone()])
    };
    let share = |kind| of_kind(kind).map(str::len).sum::<usize>() as f32 / total;
    let items = || of_kind(BlockKind::List).flat_map(str::lines).map(str::trim_start);
    let steps = || {
        items().filter(|item| {
            item.split_once(". ").is_some_and(|(number, rest)| number.parse::<u8>().is_ok() && !rest.starts_with('['))
        })
    };
    Shape {
        table: share(BlockKind::Table),
        code: share(BlockKind::Code),
        // A callout is the author's own remark.
        quote: of_kind(BlockKind::Quote).filter(|quote| !quote.contains("[!")).map(str::len).sum::<usize>() as f32
            / total,
        list: share(BlockKind::List),
        tasks: items().filter(|item| matches!(item.get(1..5), Some(" [ ]" | " [x]" | " [X]"))).count(),
        steps: steps().count(),
        in_steps: steps().map(str::len).sum::<usize>() as f32 / total,
    }
}
