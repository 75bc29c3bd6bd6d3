//! Puts the host's text into Markdown, so that it cannot end a cell, start a heading or fill the answer.

use std::borrow::Cow;

const MAX_NAME_BYTES: usize = 200;
const MAX_JOINED_BYTES: usize = 400;

pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]).into() }
}

/// Inline text.
pub fn plain(text: &str) -> String {
    escaped(&clip(text, MAX_NAME_BYTES))
}

pub fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        if matches!(character, '|' | '\\' | '`' | '<') || character == ']' && characters.peek() == Some(&'(') {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

/// A code span, for use outside tables.
pub fn code(text: &str) -> String {
    format!("`{}`", clip(text, MAX_NAME_BYTES).replace('`', "'").replace(char::is_control, " "))
}

/// As many as fit in a line, and a count of the rest. Not escaped.
pub fn joined(names: &[impl AsRef<str>]) -> String {
    let mut text = String::new();
    for (shown, name) in names.iter().enumerate() {
        if text.len() > MAX_JOINED_BYTES - MAX_NAME_BYTES {
            return format!("{text} and {} more", names.len() - shown);
        }
        text = format!("{text}{}{}", if shown == 0 { "" } else { ", " }, clip(name.as_ref(), MAX_NAME_BYTES));
    }
    text
}

/// A table row. An empty cell shows `-`.
pub fn cells(cells: &[&str]) -> String {
    let mut row = String::from("|");
    for cell in cells {
        let text = if cell.is_empty() { "-".to_owned() } else { escaped(&clip(cell, MAX_JOINED_BYTES + 50)) };
        row.extend([" ", &text, " |"]);
    }
    row
}
