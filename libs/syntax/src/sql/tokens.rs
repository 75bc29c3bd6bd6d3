//! SQL's words, in any dialect's quoting.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    // Whole blocks of scripts: the exact class of letters makes an automaton that is slow to build.
    let letter = r"A-Za-z_\u{c0}-\u{1fff}\u{3040}-\u{d7ff}";
    let (word, rest) = (format!("[{letter}0-9]"), format!("[{letter}0-9$]"));
    let part = format!(
        r#"(?:[{letter}]{rest}*(?:\{{\}}{word}*)*|\\?"[^"\\\n]+\\?"|`[^`\n]+`|\[[{letter}][^\]\n]*\]|\{{\}}{word}*)"#
    );
    let value = format!(r"'(?:[^']|'')*'|%\({word}+\)s|[%:@$#]+\{{?{word}+\}}?|[0-9][{letter}0-9.]*|\?");
    Regex::new(&format!(
        r"--[^\n]*|(?s:/\*.*?\*/)|\\[nrt]|(?<value>{value})|(?<name>{part}(?:\.{part})*(?:\.\*)?)|(?<mark>[^\s\\])"
    ))
    .expect("a valid pattern")
});

static KEYWORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    "all and any as asc between by case cast check collate column conflict constraint cross current_date current_timestamp \
     default delete desc distinct do duplicate else end escape except exists false fetch filter first for foreign from full \
     group having if ignore ilike in index inner insert intersect interval into is join last lateral left like limit locked \
     matched merge natural next not nothing null nulls offset on only or order outer over partition primary recursive \
     references replace returning right rows select set skip table then top true truncate union unique update using values \
     when where with"
        .split_whitespace()
        .collect()
});

#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Keyword(String),
    /// In lower case and without quotes, with the qualifier before it if there is one.
    Name(Option<String>, String),
    /// A name that is built at run time.
    Unknown,
    Value,
    Mark(char),
}

#[derive(Clone, Debug)]
pub struct Token {
    pub word: Word,
    pub line: u32,
}

impl Token {
    /// Also true of a name, as most of DDL's words are not reserved.
    pub fn is(&self, word: &str) -> bool {
        matches!(&self.word, Word::Keyword(text) | Word::Name(None, text) if text == word)
    }

    pub fn is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }

    pub fn is_mark(&self, mark: char) -> bool {
        self.word == Word::Mark(mark)
    }

    pub fn name(&self) -> Option<&str> {
        if let Word::Name(_, name) = &self.word { Some(name) } else { None }
    }
}

pub fn split(text: &str, first_line: u32) -> Vec<Token> {
    let (mut tokens, mut line, mut counted) = (Vec::new(), first_line, 0);
    for found in TOKEN.captures_iter(text) {
        let whole = found.get_match();
        line += text[counted..whole.start()].matches('\n').count() as u32;
        counted = whole.start();
        let word = match (found.name("value"), found.name("name"), found.name("mark")) {
            (Some(_), ..) => Word::Value,
            (_, Some(name), _) => name_of(name.as_str()),
            (.., Some(mark)) => Word::Mark(mark.as_str().chars().next().unwrap_or(' ')),
            _ => continue,
        };
        tokens.push(Token { word, line });
    }
    tokens
}

fn name_of(written: &str) -> Word {
    let lower = written.to_lowercase();
    if KEYWORDS.contains(lower.as_str()) {
        return Word::Keyword(lower);
    }
    let mut parts = lower.rsplit('.').map(|part| part.trim_matches(['"', '`', '[', ']', '\\']).to_owned());
    match parts.next() {
        Some(name) if !name.contains("{}") => Word::Name(parts.next(), name),
        _ => Word::Unknown,
    }
}

/// The parts of `tokens` between commas that are outside brackets, up to a bracket that closes.
pub fn items(tokens: &[Token]) -> Vec<&[Token]> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (index, token) in tokens.iter().enumerate() {
        depth += i32::from(token.is_mark('(')) - i32::from(token.is_mark(')'));
        if depth < 0 || depth == 0 && token.is_mark(',') {
            items.push(&tokens[start..index]);
            start = index + 1;
        }
        if depth < 0 {
            return items;
        }
    }
    items.push(&tokens[start..]);
    items
}
