//! Structure guessed from the look of lines, for files that no parser reads.

use sightline_documents::chunks::{Passage, cut};

const DECLARING: [&str; 19] = [
    "class",
    "def",
    "defmodule",
    "defp",
    "enum",
    "fn",
    "fun",
    "func",
    "function",
    "impl",
    "interface",
    "message",
    "module",
    "object",
    "record",
    "struct",
    "sub",
    "trait",
    "type",
];
const BINDING: [&str; 4] = ["const", "let", "val", "var"];
const STATEMENTS: [&str; 17] = [
    "await", "case", "catch", "defer", "do", "elif", "else", "for", "foreach", "if", "import", "match", "new",
    "return", "switch", "throw", "while",
];
/// Deeper declarations are local to the one around them.
const MAX_INDENT: usize = 4;

fn is_name_part(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '$'
}

/// The name that `line` seems to declare.
pub fn declared_name(line: &str) -> Option<&str> {
    let code = line.trim();
    let code = code.strip_prefix("pub(").and_then(|rest| rest.split_once(") ")).map_or(code, |(_, rest)| rest);
    let indent = line.len() - line.trim_start().len();
    if indent > MAX_INDENT || line.starts_with("\t\t") || !code.starts_with(is_name_part) {
        return None;
    }
    let head = &code[..code.find(['(', '=', '{', '"', '\'', '/', '#']).unwrap_or(code.len())];
    let words: Vec<&str> = head.split(|letter| !is_name_part(letter)).filter(|word| !word.is_empty()).collect();
    if STATEMENTS.contains(words.first()?) {
        return None;
    }
    let declares = |word: &&str| DECLARING.contains(word) || indent == 0 && BINDING.contains(word);
    if let Some(keyword) = words.iter().take(4).rposition(declares) {
        let after = code.split_once(words[keyword])?.1;
        // A receiver may stand between the keyword and the name: `func (s *Server) Run()`.
        let rest = after.strip_prefix(" (").and_then(|rest| rest.split_once(") ")).map_or(after, |(_, rest)| rest);
        let name = rest.trim_start().split(|letter| !is_name_part(letter)).next();
        return name.filter(|name| after.starts_with(' ') && !name.is_empty());
    }
    let opens_body = code.ends_with('{') && !code.contains("=>") || code.ends_with([',', '(']) && words.len() > 2;
    (code[head.len()..].starts_with('(') && opens_body && !head.contains('.')).then(|| words[words.len() - 1])
}

/// Plain text, cut at underlined headings such as reStructuredText's.
pub fn passages(text: &str) -> Vec<Passage> {
    let mut starts = vec![(0, "")];
    let (mut offset, mut previous) = (0, "");
    for line in text.split_inclusive('\n') {
        let rule = line.trim_end();
        let is_rule =
            rule.len() >= 3 && ['=', '-', '~', '^'].iter().any(|mark| rule.chars().all(|letter| letter == *mark));
        if is_rule && previous.contains(char::is_alphabetic) && previous.trim().chars().count() <= rule.len() {
            starts.push((offset - previous.len(), previous.trim()));
        }
        (offset, previous) = (offset + line.len(), line);
    }
    let ends = starts.iter().skip(1).map(|(start, _)| *start).chain([text.len()]);
    let sections = starts.iter().zip(ends).flat_map(|((start, heading), end)| {
        cut(text, *start..end, 1200).into_iter().map(move |span| Passage {
            kind: if span.start == *start && !heading.is_empty() { "section" } else { "paragraph" },
            headings: heading.lines().map(str::to_owned).collect(),
            span,
        })
    });
    sections.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_told_from_statements() {
        let cases = [
            ("func (s *Server) Run(addr string) error {", Some("Run")),
            ("export const parse = (text) => {", Some("parse")),
            ("  public static <T> List<T> copyOf(List<T> items) {", Some("copyOf")),
            ("pub(crate) const fn size() -> usize {", Some("size")),
            ("  def total(items)", Some("total")),
            ("    if (ready) {", None),
            ("  const local = 1;", None),
            ("  type: \"string\",", None),
            ("    items.forEach(function (item) {", None),
        ];
        for (line, name) in cases {
            assert_eq!(declared_name(line), name, "{line}");
        }
    }
}
