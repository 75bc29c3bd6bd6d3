//! Cuts text into passages that each fit a sentence model.

use std::ops::Range;

use crate::markdown::{BlockKind, Note, heading_text};

/// Blocks are merged up to this many characters.
const TARGET_CHARS: usize = 1200;
/// A single block is cut only beyond this.
const MAX_CHARS: usize = 1600;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Passage {
    pub span: Range<usize>,
    /// The headings above it, outermost first.
    pub headings: Vec<String>,
    /// `section`, `paragraph`, `list`, `quote`, `table` or `code`.
    pub kind: &'static str,
}

/// A passage never crosses a heading, unless that heading follows another directly.
pub fn by_heading(text: &str, note: &Note) -> Vec<Passage> {
    let mut passages: Vec<Passage> = Vec::new();
    let mut trail: Vec<(u8, String)> = Vec::new();
    let (mut chars, mut only_headings) = (0, false);
    for block in &note.blocks {
        let kind = match block.kind {
            BlockKind::Heading(level) => {
                trail.retain(|(outer, _)| *outer < level);
                trail.push((level, crate::shorten(heading_text(&text[block.span.clone()]), 200)));
                "section"
            }
            BlockKind::Paragraph => "paragraph",
            BlockKind::List => "list",
            BlockKind::Quote => "quote",
            BlockKind::Table => "table",
            BlockKind::Code => "code",
        };
        let headings = || trail.iter().map(|(_, heading)| heading.clone()).collect();
        for span in cut(text, block.span.clone(), MAX_CHARS) {
            let length = text[span.clone()].chars().count();
            let fits = chars + length <= TARGET_CHARS;
            match passages.last_mut() {
                Some(last) if only_headings && (fits || kind != "section") => {
                    (last.span.end, last.headings, chars) = (span.end, headings(), chars + length);
                }
                Some(last) if fits && kind != "section" => (last.span.end, chars) = (span.end, chars + length),
                _ => {
                    passages.push(Passage { span, headings: headings(), kind });
                    chars = length;
                }
            }
            only_headings = kind == "section";
        }
    }
    passages
}

/// For text that has no headings.
pub fn by_paragraph(text: &str) -> Vec<Passage> {
    let passage = |span| Passage { span, headings: Vec::new(), kind: "paragraph" };
    cut(text, 0..text.len(), TARGET_CHARS).into_iter().map(passage).collect()
}

/// Pieces of at most `limit` characters, ending at a blank line, a line end, a sentence or a space where one is near.
pub fn cut(text: &str, span: Range<usize>, limit: usize) -> Vec<Range<usize>> {
    let (mut pieces, mut start) = (Vec::new(), span.start);
    while start < span.end {
        let rest = &text[start..span.end];
        let length = match rest.char_indices().nth(limit) {
            None => rest.len(),
            Some((most, _)) => {
                let after = |mark: &str| rest[..most].rfind(mark).filter(|at| *at > most / 3).map(|at| at + mark.len());
                ["\n\n", "\n", ". ", "。", " "].into_iter().find_map(after).unwrap_or(most)
            }
        };
        let piece = rest[..length].trim_end();
        let blank = piece.len() - piece.trim_start_matches('\n').len();
        pieces.extend((!piece.is_empty()).then(|| start + blank..start + piece.len()));
        start += length;
    }
    pieces
}
