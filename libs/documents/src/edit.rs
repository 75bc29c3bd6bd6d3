//! Changes one front-matter property, and no other byte of the note.
//!
//! Only whole lines are spliced into the original bytes, and the result is read back before it is returned.

use std::ops::Range;

use encoding_rs::Encoding;
use serde_json::Value;
use sightline_syntax::text::{decode, encode, encoding_of, why_unreadable};

use crate::front_matter::{FrontMatter, Property};

#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    Set(&'a Value),
    /// Adds an item to a list. A single value becomes a list.
    Append(&'a str),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("its front matter is not valid YAML: {0}")]
    Yaml(String),
    #[error("`{0}` cannot be changed without touching something else; edit it by hand")]
    Entangled(String),
    #[error("it is {0}")]
    Unreadable(&'static str),
}

/// Lines to take out, and those to put in their place.
type Splice = (Range<usize>, Vec<String>);

pub fn edit(bytes: &[u8], key: &str, change: Change) -> Result<Vec<u8>, Refusal> {
    if let Some(reason) = why_unreadable(bytes) {
        return Err(Refusal::Unreadable(reason));
    }
    let text = decode(bytes);
    let before = FrontMatter::parse(&text);
    if let Some(problem) = &before.problem {
        return Err(Refusal::Yaml(problem.clone()));
    }
    let old = before.get(key);
    let wanted = match (change, old.map(|property| &property.value)) {
        (Change::Set(value), _) => value.clone(),
        (Change::Append(item), None | Some(Value::Null)) => Value::from([item]),
        (Change::Append(item), Some(Value::Array(items))) => items.iter().cloned().chain([item.into()]).collect(),
        (Change::Append(item), Some(single)) => Value::from([single.clone(), item.into()]),
    };
    let others = |front: &FrontMatter| -> Vec<(String, Value)> {
        let others = front.properties.iter().filter(|property| property.key != key);
        others.map(|property| (property.key.clone(), property.value.clone())).collect()
    };
    let is_right = |edited: &Vec<u8>| {
        let new_text = decode(edited);
        let after = FrontMatter::parse(&new_text);
        after.get(key).is_some_and(|property| property.value == as_read(&wanted))
            && after.properties.len() == others(&before).len() + 1
            && others(&after) == others(&before)
            && new_text[after.body_start..] == text[before.body_start..]
    };
    let lines: Vec<&str> = text.split('\n').collect();
    let encoding = encoding_of(bytes);
    // A letter that the encoding lacks, or that would change how the encoding is guessed, is written as an escape.
    let attempts = [Style { escape: false }, Style { escape: true }].into_iter().flat_map(|style| match old {
        Some(property) => style.rewrites(property, change, &wanted, &lines),
        None => vec![style.addition(&before, key, &wanted, &lines)],
    });
    let edited = attempts.filter_map(|splice| apply(bytes, encoding, splice)).find(is_right);
    edited.ok_or_else(|| Refusal::Entangled(key.to_owned()))
}

/// `value` as [`FrontMatter`] gives it back, with scalars as text.
pub fn as_read(value: &Value) -> Value {
    match value {
        Value::Bool(_) | Value::Number(_) => Value::String(value.to_string()),
        Value::Array(items) => items.iter().map(as_read).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| (key.clone(), as_read(value))).collect(),
        other => other.clone(),
    }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Splits a line before its comment, which starts at the first ` #` that can go without changing the value.
fn split_comment(line: &str) -> (&str, &str) {
    let read = |line: &str| FrontMatter::parse(&format!("---\n{line}\n---")).properties.pop().map(|found| found.value);
    let whole = read(line);
    let start = line
        .match_indices('#')
        .map(|(start, _)| start)
        .find(|start| line[..*start].ends_with([' ', '\t']) && whole.is_some() && read(&line[..*start]) == whole);
    line.split_at(line[..start.unwrap_or(line.len())].trim_end().len())
}

#[derive(Clone, Copy)]
struct Style {
    escape: bool,
}

impl Style {
    fn addition(self, front: &FrontMatter, key: &str, value: &Value, lines: &[&str]) -> Splice {
        let indent =
            front.properties.first().and_then(|first| lines.get(first.lines.start)).map_or("", |l| indent_of(l));
        let new = self.property(&format!("{indent}{}:", self.scalar(&key.into())), value, "");
        match front.closing_line {
            Some(line) => (line..line, new),
            None => (0..0, [vec!["---".to_owned()], new, vec!["---".to_owned()]].concat()),
        }
    }

    /// Ways to make the change, the least disturbing first.
    fn rewrites(self, old: &Property, change: Change, wanted: &Value, lines: &[&str]) -> Vec<Splice> {
        let range = old.lines.clone();
        let Some(own @ [first, ..]) = lines.get(range.clone()) else { return Vec::new() };
        let (code, comment) = split_comment(first);
        let colon = code.find(": ").or_else(|| code.rfind(':')).map_or(code.len(), |colon| colon + 1);
        let (head, written) = (&code[..colon], code[colon..].trim());
        let mut ways = Vec::new();
        if let Change::Append(item) = change {
            let item = self.scalar(&item.into());
            if let Some(bullet) = own[1..].iter().find(|line| line.trim_start().starts_with('-')) {
                ways.push((range.end..range.end, vec![format!("{}- {item}", indent_of(bullet))]));
            }
            let last = own[own.len() - 1];
            for (close, _) in last.match_indices(']').take(64) {
                let (items, rest) = last.split_at(last[..close].trim_end().len());
                for comma in [", ", " ", "  "].map(|comma| if items.ends_with('[') { "" } else { comma }) {
                    ways.push((range.end - 1..range.end, vec![format!("{items}{comma}{item}{rest}")]));
                }
            }
            if own.len() == 1 && old.value.is_string() {
                let bullet = |item: &str| format!("{}  - {item}", indent_of(first));
                ways.push((range.clone(), vec![format!("{head}{comment}"), bullet(written), bullet(&item)]));
            }
        }
        // An alias reads as null, but appending to it would lose what it stands for.
        if matches!(change, Change::Set(_)) || !written.starts_with('*') {
            ways.push((range, self.property(head, wanted, comment)));
        }
        ways
    }

    fn property(self, head: &str, value: &Value, comment: &str) -> Vec<String> {
        match value {
            Value::Array(items) if !items.is_empty() => {
                let bullets = items.iter().map(|item| format!("{}  - {}", indent_of(head), self.scalar(item)));
                std::iter::once(format!("{head}{comment}")).chain(bullets).collect()
            }
            other => vec![format!("{head} {}{comment}", self.scalar(other))],
        }
    }

    /// Bare if no YAML reader could take it for anything but this text. Otherwise JSON, which is YAML too.
    fn scalar(self, value: &Value) -> String {
        const KEYWORDS: [&str; 9] = ["true", "false", "yes", "no", "on", "off", "null", "y", "n"];
        let is_bare = |text: &&str| {
            text.starts_with(char::is_alphabetic)
                && !text.ends_with(' ')
                && text.chars().all(|letter| letter.is_alphanumeric() || " -_./()".contains(letter))
                && !KEYWORDS.contains(&text.to_lowercase().as_str())
                && (text.is_ascii() || !self.escape)
        };
        let escaped = |letter: char| match letter as u32 {
            code @ 0x1_0000.. if self.escape => format!("\\U{code:08x}"),
            code @ 0x7f.. if self.escape || letter.is_control() => format!("\\u{code:04x}"),
            _ => letter.to_string(),
        };
        value.as_str().filter(is_bare).map_or_else(|| value.to_string().chars().map(escaped).collect(), str::to_owned)
    }
}

/// None if the encoding cannot write the new lines.
fn apply(bytes: &[u8], encoding: &'static Encoding, (range, new_lines): Splice) -> Option<Vec<u8>> {
    let encode = |text: &str| encode(text, encoding);
    let endings: [Vec<u8>; 3] = [encode("\r\n")?, encode("\n")?, encode("\r")?];
    let mut offset = Encoding::for_bom(bytes).map_or(0, |(_, length)| length);
    let (mut starts, mut line_end) = (vec![offset], &endings[1]);
    while offset < bytes.len() && starts.len() <= range.end.max(1) {
        match endings.iter().find(|ending| bytes[offset..].starts_with(ending)) {
            Some(ending) => {
                offset += ending.len();
                starts.push(offset);
                line_end = ending;
            }
            None => offset += endings[1].len(),
        }
    }
    let mut edited = bytes[..*starts.get(range.start)?].to_vec();
    for line in new_lines {
        edited.extend(encode(&line)?);
        edited.extend(line_end);
    }
    edited.extend(&bytes[*starts.get(range.end)?..]);
    Some(edited)
}
