//! What a walk has left over. Whatever it did not read is found here by exclusion, so no name goes unaccounted for.

use super::Walker;
use crate::facts::{Passage, PassageKind, Span};
use crate::tree::Node;

impl Walker {
    pub(super) fn passages(&self, root: Node) -> Vec<Passage> {
        let (source, mut passages, mut done) = (root.source().as_bytes(), Vec::new(), 0);
        let mut add = |start: u32, end: u32, kind: PassageKind| {
            let mut start = start as usize;
            for run in self.read.get(start..end as usize).unwrap_or_default().chunk_by(|a, b| a == b) {
                let span = Span { start: start as u32, end: (start + run.len()) as u32 };
                let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'_' || !byte.is_ascii();
                if !run[0] && source[span.range()].iter().any(is_letter) {
                    passages.push(Passage { span, kind });
                }
                start += run.len();
            }
        };
        let mut docstrings = self.docstrings.iter().peekable();
        for node in root.descendants() {
            let is_docstring = docstrings.next_if(|span| **span == node.span()).is_some();
            let is_comment = is_docstring || node.kind().ends_with("comment");
            if node.start() < done || !is_comment && !node.is_leaf() {
                continue;
            }
            // Between tokens lies the text that a grammar gives no node, such as that around a string's escapes.
            add(done, node.start(), self.dialect.between_tokens);
            done = node.end();
            if is_comment {
                add(node.start(), done, PassageKind::Comment);
            } else if node.is_named()
                && (!self.is_read(node) || self.read.get((done as usize).wrapping_sub(1)) == Some(&false))
            {
                kind_of(node).into_iter().for_each(|kind| add(node.start(), done, kind));
            }
        }
        let rest = Some(self.dialect.between_tokens).filter(|kind| *kind != PassageKind::String);
        add(done, source.len() as u32, rest.unwrap_or(PassageKind::Code));
        passages
    }
}

/// None for a word of the language itself, such as `this` or `null`.
fn kind_of(token: Node) -> Option<PassageKind> {
    let (kind, text) = (token.kind(), token.text());
    let is_keyword = kind.split('_').any(|word| word.eq_ignore_ascii_case(text)) || kind.starts_with("primitive");
    if ["string", "content", "fragment", "text", "regex", "heredoc"].iter().any(|word| kind.contains(word)) {
        (!kind.ends_with("start")).then_some(PassageKind::String)
    } else {
        let is_name = ["identifier", "name", "symbol"].iter().any(|ending| kind.ends_with(ending));
        (is_name || !is_keyword && !kind.starts_with("escape")).then_some(PassageKind::Code)
    }
}
