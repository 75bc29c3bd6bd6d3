//! The net under the graph: every whole-word occurrence of a name that it has not accounted for.

mod judge;
mod listing;
#[cfg(test)]
mod tests;
mod unread;
mod vocabulary;
mod words;

use std::sync::{Arc, OnceLock};

use judge::{Judge, Kind, Verdict};
pub use listing::Part;
use listing::{InFile, Spot};
use rustc_hash::FxHashSet;
use sightline_bus::checkpoint;
use sightline_proto::graph::{Counted, Mention, Problem};
use sightline_syntax::facts::{NodeKind, Role, Span, Traits};
use sightline_syntax::nature;
pub use vocabulary::{Slot, Vocabulary};
use words::Eighths;
pub use words::{Lines, is_word, occurrences};

use crate::index::Index;
use crate::live::Live;
use crate::model::{Node, NodeKey, Origin};
use crate::{GraphService, Result};

/// A word to look for.
#[derive(Default)]
pub struct Sought {
    pub word: String,
    /// What it is the name of. With none, every occurrence counts, whatever it is bound to.
    pub node: Option<Node>,
    /// The word also crosses into other languages, as a column's name does in JSON.
    pub travels: bool,
    /// The other methods of its override family, if they must change with it.
    pub kin: FxHashSet<NodeKey>,
    /// The headers of its other declarations, each with its file.
    pub headers: OnceLock<Vec<(String, Span)>>,
    pub overrides_library: OnceLock<bool>,
}

impl Sought {
    pub fn word(word: &str) -> Sought {
        Sought { word: word.to_owned(), travels: true, ..Sought::default() }
    }

    /// The node's name, and the spellings that frameworks derive from it.
    pub fn of(node: &Node) -> Vec<Sought> {
        let Origin::Source(file, def) = &node.origin else { return Vec::new() };
        // Syntax calls a constructor or a special method without its name.
        if matches!(node.role(), Role::File | Role::Resource)
            || node.has(Traits::UNNAMED)
            || node.has(Traits::SPECIAL)
            || node.is_constructor()
        {
            return Vec::new();
        }
        let derived = if node.is_member() {
            file.rules().spellings(&node.name, node.kind == NodeKind::Field)
        } else {
            Vec::new()
        };
        let words = std::iter::once(node.name.to_string()).chain(derived);
        words
            .map(|word| Sought {
                node: Some(Node::defined(file, *def)),
                travels: file.semantics.is_schema,
                ..Sought::word(&word)
            })
            .collect()
    }
}

/// Whether the word at `offset` is a whole string or a step of a dotted path, and not a word of a phrase or a query.
fn is_key(text: &str, offset: usize, word: &str) -> bool {
    let is_edge = |letter: char| "\"'`.[]".contains(letter);
    text[..offset].ends_with(is_edge) && text[offset + word.len()..].starts_with(is_edge)
}

/// Whether a template's expression starts on the line before `offset`, as opposed to plain markup.
fn is_filled_in(text: &str, offset: usize) -> bool {
    let near = &text[text.floor_char_boundary(offset.saturating_sub(200))..offset];
    let line = near.rsplit('\n').next().unwrap_or(near);
    ["{{", "{%", "${", "*{", "<%", "@", "={", " th:", " v-", " :"].iter().any(|mark| line.contains(mark))
}

#[derive(Default)]
pub struct Mentions {
    /// The likeliest first, with each file's together.
    pub listed: Vec<Mention>,
    /// Those that are not listed too.
    pub total: usize,
    /// How many of all are in code.
    pub in_code: usize,
    pub counted: Counted,
    pub unread: Vec<Problem>,
}

/// Lines that an answer already shows as uses, by path.
pub type Shown<'a> = FxHashSet<(&'a str, u32)>;

impl GraphService {
    pub async fn mentions(
        &self,
        workspace: &str,
        live: &Live,
        sought: &[Sought],
        shown: &Shown<'_>,
        part: Part,
    ) -> Result<Mentions> {
        let (mut found, mut ranked) =
            (Mentions { unread: unread::not_kept(live, sought), ..Mentions::default() }, Vec::new());
        if sought.is_empty() {
            return Ok(found);
        }
        let postings = self.postings(workspace, &live.vocabulary).await?;
        let mut wanted: Vec<_> =
            sought.iter().flat_map(|one| postings.files_with(&one.word).map(move |place| (place, one))).collect();
        wanted.sort_by_key(|((number, ..), _)| *number);
        let not_kept = found.unread.len();
        for of_file in wanted.chunk_by(|((a, ..), _), ((b, ..), _)| a == b) {
            checkpoint();
            let ((_, file, _), _) = of_file[0];
            let sought = of_file.iter().map(|((.., eighths), one)| (*one, *eighths));
            ranked.extend(self.kept_text(file).and_then(|lines| found.search(&live.index, file, lines, sought, shown)));
        }
        found.unread[not_kept..].sort_by(|a, b| a.path.cmp(&b.path));
        found.list(ranked, part);
        Ok(found)
    }
}

impl Mentions {
    /// Counts what is only counted in one file, and gives the rest.
    fn search<'a>(
        &mut self,
        index: &'a Index,
        kept: &'a Slot,
        lines: Arc<Lines>,
        sought: impl Iterator<Item = (&'a Sought, Eighths)>,
        shown: &Shown<'_>,
    ) -> Option<InFile<'a>> {
        let (path, text) = (kept.path.as_str(), lines.text());
        let judge = Judge::new(index, path);
        let (file, mut open, mut occurs) = (judge.file, Vec::new(), false);
        for (one, eighths) in sought {
            let as_step = one.travels || one.node.as_ref().is_some_and(|node| node.kind == NodeKind::Field);
            // Nothing can look up a field that is not there at run time, except as the key of an object.
            let only_as_key = !one.travels
                && one.node.as_ref().is_some_and(|node| {
                    node.is_erased()
                        && node.path() != path
                        && holder_name(node).is_some_and(|name| !text.contains(name))
                });
            let found_in = |(_, start, part)| occurrences(part, &one.word, as_step).map(move |at| start + at);
            for offset in eighths.of(text).flat_map(found_in) {
                occurs = true;
                match judge.verdict(one, offset as u32) {
                    Verdict::Accounted => {}
                    Verdict::Comment => self.counted.comments += 1,
                    Verdict::Mention(Kind::String) if only_as_key && !is_key(text, offset, &one.word) => {
                        self.counted.phrases += 1
                    }
                    Verdict::Mention(Kind::Template) if !is_filled_in(text, offset) => {
                        open.push((offset, if path.contains("docs/") { Kind::Document } else { Kind::Text }, one));
                    }
                    Verdict::Mention(kind) => open.push((offset, kind, one)),
                }
            }
        }
        let problem = file.and_then(|file| file.problem.clone()).filter(|_| occurs);
        self.unread.extend(problem.map(|reason| Problem { path: path.to_owned(), reason }));
        open.first()?;
        if nature::is_log(path) || kept.is_generated {
            *(if nature::is_log(path) { &mut self.counted.logs } else { &mut self.counted.generated }) +=
                open.len() as u64;
            return None;
        }
        let spot = |(at, kind, sought)| Spot { line: lines.line_of(at), kind, offset: at as u32, sought };
        let mut spots: Vec<Spot<'_>> =
            open.into_iter().map(spot).filter(|it| !shown.contains(&(path, it.line))).collect();
        spots.sort_by_key(|spot| (spot.line, spot.kind, spot.offset));
        spots.dedup_by_key(|spot| spot.line);
        let best = spots.iter().map(|spot| spot.kind).min()?;
        Some(InFile { best, path, file, lines, spots })
    }
}

/// The name of the type or the file that declares `node`. A file that has this too more likely means the node.
fn holder_name(node: &Node) -> Option<&str> {
    let mut names = node.id.rsplit("::").skip(1).filter(|name| *name != "class");
    names.next().map(sightline_syntax::paths::stem)
}
