//! Text to search terms: normalised, split at identifier boundaries and stemmed. Scripts that write no spaces give
//! overlapping pairs of characters.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashSet;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use rustc_hash::FxBuildHasher;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

/// Longer runs are hashes or encoded data.
const MAX_WORD_BYTES: usize = 96;
/// A power of two.
const REMEMBERED_WORDS: usize = 1 << 14;

const STOP_WORDS: &str = "a about also an and any are as at be been being but by can could did do does each for from had \
    has have how i if in into is it its may me more my no not of on or our s should so some such t than that the their \
    them then there these they this those to was we were what when where which while who why will with would you your \
    а без бы был была были было быть в вам вас ваш во все вы где да для до его ее если есть же за и из или их к как ко когда \
    который ли мы на не нет но о об он она они от по под при с со так также то только у уже чем что чтобы это этот я";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Word,
    /// A whole identifier, given before its parts. `get_user` and `getUser` give the same one.
    Compound,
    /// A word of an identifier.
    Part,
    /// One ideograph of a longer run, so that a query of one character finds it.
    Character,
}

pub struct Word<'a> {
    pub term: &'a str,
    /// Counts words and parts. A compound shares its first part's.
    pub position: usize,
    pub span: Range<usize>,
    pub shape: Shape,
}

pub fn is_stop_term(term: &str) -> bool {
    static TERMS: LazyLock<HashSet<String>> = LazyLock::new(|| terms(STOP_WORDS).into_iter().collect());
    TERMS.contains(term)
}

/// The terms of words and parts, in order.
pub fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    each_word(text, |word| {
        terms.extend(matches!(word.shape, Shape::Word | Shape::Part).then(|| word.term.to_owned()));
    });
    terms
}

pub fn each_word(text: &str, visit: impl FnMut(Word)) {
    // Folding and stemming cost more than all the rest of reading a text, so each thread remembers recent words.
    thread_local!(static KNOWN: RefCell<Vec<Known>> = RefCell::new(vec![Known::default(); REMEMBERED_WORDS]));
    KNOWN.with(|known| match known.try_borrow_mut() {
        Ok(mut known) => scan(text, &mut known, visit),
        // A visitor is reading another text.
        Err(_) => scan(text, &mut [Known::default()], visit),
    });
}

#[derive(Clone, Default)]
struct Known {
    word: String,
    term: String,
}

fn scan(text: &str, known: &mut [Known], visit: impl FnMut(Word)) {
    let mut scanner = Scanner { text, visit, position: 0, known, parts: Vec::new() };
    let (mut run, kinds): (Option<(usize, bool)>, &[Letter]) = (None, &LETTER_KINDS);
    for (offset, letter) in text.char_indices().chain([(text.len(), ' ')]) {
        let unspaced = match kinds.get(letter as usize).copied().unwrap_or_else(|| Letter::of(letter)) {
            Letter::Spaced => Some(false),
            Letter::Unspaced => Some(true),
            Letter::Mark => run.map(|(_, unspaced)| unspaced),
            Letter::None => None,
        };
        if unspaced != run.map(|(_, unspaced)| unspaced) {
            match run {
                Some((start, true)) => scanner.pairs(start..offset),
                Some((start, false)) => scanner.word(start..offset),
                None => {}
            }
            run = unspaced.map(|unspaced| (offset, unspaced));
        }
    }
}

#[derive(Clone, Copy)]
enum Letter {
    Spaced,
    Unspaced,
    /// Goes with the letter before it.
    Mark,
    None,
}

impl Letter {
    fn of(letter: char) -> Letter {
        match letter {
            '一'..='\u{9fff}' | '가'..='힣' => Letter::Unspaced,
            _ if is_mark(letter) => Letter::Mark,
            _ if !letter.is_alphanumeric() && letter != '_' => Letter::None,
            _ if is_unspaced(letter) => Letter::Unspaced,
            _ => Letter::Spaced,
        }
    }
}

/// By code point, up to the end of the kana. Unicode's own tables are slow to search.
static LETTER_KINDS: LazyLock<Vec<Letter>> = LazyLock::new(|| ('\0'..'\u{3100}').map(Letter::of).collect());

fn is_mark(letter: char) -> bool {
    letter >= '\u{300}' && is_combining_mark(letter) || matches!(letter, '\u{ad}' | '\u{ff9e}' | '\u{ff9f}')
}

/// Thai, Lao, Burmese, Khmer, kana, ideographs and Hangul, whose particles are written onto words.
pub fn is_unspaced(letter: char) -> bool {
    matches!(letter as u32, 0xe00..=0xeff | 0x1000..=0x109f | 0x1100..=0x11ff | 0x1780..=0x17ff | 0x3005..=0x30ff
        | 0x3400..=0x9fff | 0xac00..=0xd7af | 0xf900..=0xfaff | 0xff66..=0xff9f | 0x20000..=0x323af)
}

/// Lower case, compatibility forms unified, and accents dropped where readers treat them as optional.
pub fn fold_into(word: &str, folded: &mut String) {
    if word.is_ascii() {
        return folded.extend(word.chars().map(|letter| letter.to_ascii_lowercase()));
    }
    for letter in word.nfkc().flat_map(char::to_lowercase) {
        match letter {
            'ё' => folded.push('е'),
            'ß' => folded.push_str("ss"),
            'ς' => folded.push('σ'),
            'ı' => folded.push('i'),
            '\u{ad}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' => {}
            '\u{80}'..='\u{3ff}' | '\u{1e00}'..='\u{1fff}' => {
                decompose_canonical(letter, |part| folded.extend((!is_combining_mark(part)).then_some(part)));
            }
            _ => folded.push(letter),
        }
    }
}

fn stem(word: &str) -> Cow<'_, str> {
    match word.chars().next_back() {
        Some('a'..='z') if word.len() > 2 && word.is_ascii() => Stemmer::new(Algorithm::English).stem(word),
        Some('а'..='я') => Stemmer::new(Algorithm::Russian).stem(word),
        _ => Cow::Borrowed(word),
    }
}

struct Scanner<'a, F> {
    text: &'a str,
    visit: F,
    position: usize,
    /// Each word has one place, by its hash.
    known: &'a mut [Known],
    parts: Vec<Range<usize>>,
}

impl<F: FnMut(Word)> Scanner<'_, F> {
    fn emit(&mut self, span: Range<usize>, shape: Shape) {
        let word = &self.text[span.clone()];
        let known = &mut self.known[FxBuildHasher.hash_one(word) as usize & (self.known.len() - 1)];
        if known.word != word {
            word.clone_into(&mut known.word);
            known.term.clear();
            word.split('_').for_each(|piece| fold_into(piece, &mut known.term));
            match stem(&known.term) {
                Cow::Borrowed(stem) if stem.len() == known.term.len() => {}
                stem => known.term = stem.into_owned(),
            }
        }
        if !known.term.is_empty() {
            (self.visit)(Word { term: &known.term, position: self.position, span, shape });
            self.position += usize::from(matches!(shape, Shape::Word | Shape::Part));
        }
    }

    fn word(&mut self, mut span: Range<usize>) {
        if span.len() > MAX_WORD_BYTES {
            return;
        }
        if matches!(&self.text[span.clone()], "c" | "C" | "f" | "F") {
            span.end += ["++", "#"].iter().find(|sign| self.text[span.end..].starts_with(*sign)).map_or(0, |s| s.len());
            return self.emit(span, Shape::Word);
        }
        let mut parts = std::mem::take(&mut self.parts);
        split_identifier(self.text, span.clone(), &mut parts);
        if parts.len() > 1 {
            self.emit(span, Shape::Compound);
            parts.iter().for_each(|part| self.emit(part.clone(), Shape::Part));
        } else {
            self.emit(span, Shape::Word);
        }
        self.parts = parts;
    }

    fn pairs(&mut self, span: Range<usize>) {
        let is_base = |(_, letter): &(usize, char)| !is_mark(*letter) && !('\u{1160}'..='\u{11ff}').contains(letter);
        let bases = self.text[span.clone()].char_indices().filter(is_base).map(|(offset, _)| span.start + offset);
        let bounds: Vec<usize> = bases.chain([span.end]).collect();
        if bounds.len() <= 2 {
            return self.emit(span, Shape::Word);
        }
        for index in 0..bounds.len() - 1 {
            if self.text[bounds[index]..].starts_with(|letter| ('\u{3400}'..='\u{9fff}').contains(&letter)) {
                self.emit(bounds[index]..bounds[index + 1], Shape::Character);
            }
            if let Some(end) = bounds.get(index + 2) {
                self.emit(bounds[index]..*end, Shape::Word);
            }
        }
    }
}

/// At underscores, before digits, and where case changes: `parseHTTPHeader2` has `parse`, `HTTP`, `Header` and `2`.
fn split_identifier(text: &str, span: Range<usize>, parts: &mut Vec<Range<usize>>) {
    parts.clear();
    let word = &text.as_bytes()[span.clone()];
    if word[0].is_ascii_alphabetic() && word[1..].iter().all(u8::is_ascii_lowercase) {
        return parts.push(span);
    }
    let (mut start, mut previous) = (span.start, '_');
    for (offset, letter) in text[span.clone()].char_indices() {
        let offset = span.start + offset;
        let ends_acronym = || {
            let mut rest = text[offset..span.end].chars().skip(1);
            // The `s` of `URLs` is a plural, not the start of a word.
            match (rest.next(), rest.next()) {
                (Some('s'), after) => after.is_some_and(char::is_lowercase),
                (next, _) => next.is_some_and(char::is_lowercase),
            }
        };
        let is_boundary = letter == '_'
            || letter.is_uppercase() && (!previous.is_uppercase() || ends_acronym())
            || letter.is_ascii_digit() != previous.is_ascii_digit();
        if is_boundary {
            parts.extend((start < offset).then_some(start..offset));
            start = offset + usize::from(letter == '_');
        }
        if !is_mark(letter) {
            previous = letter;
        }
    }
    parts.extend((start < span.end).then_some(start..span.end));
}
