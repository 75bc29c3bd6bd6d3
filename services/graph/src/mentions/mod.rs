//! The net under the graph: every whole-word occurrence of a name that it has not accounted for.

mod judge;
#[cfg(test)]
mod tests;
mod unread;
mod vocabulary;
mod words;

use std::sync::{Arc, OnceLock};

use judge::{Judge, Kind, Verdict};
use rustc_hash::FxHashSet;
use sightline_bus::checkpoint;
use sightline_paging::{MAX_TEXT_BYTES, sample_of};
use sightline_proto::graph::{Counted, Mention, Problem};
use sightline_syntax::facts::{DefId, NodeKind, Role, Span, Traits, is_test_path};
use sightline_syntax::nature;
pub use vocabulary::{Slot, Vocabulary};
use words::Eighths;
pub use words::{Lines, is_word, occurrences};

use crate::index::Index;
use crate::link::SourceFile;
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

/// How many mentions to list: so many rows, and then as many as have so many bytes of text.
#[derive(Clone, Copy)]
pub struct Part {
    rows: usize,
    bytes: usize,
}

impl Part {
    pub const ALL: Part = Part::rows(usize::MAX);

    pub const fn rows(rows: usize) -> Part {
        Part { rows, bytes: 0 }
    }

    pub fn page_after(rows: usize) -> Part {
        Part { rows, bytes: MAX_TEXT_BYTES }
    }

    /// A first page needs only its sample, and one more row to show that others follow.
    fn out_of(self, total: usize) -> Part {
        sample_of(total).filter(|_| self.rows == 0).map_or(self, |sample| Part::rows(sample + 1))
    }

    fn is_full(self) -> bool {
        self.rows == 0 && self.bytes == 0
    }

    fn count(&mut self, mention: &Mention) {
        match self.rows {
            0 => self.bytes = self.bytes.saturating_sub(mention.text.len()),
            _ => self.rows -= 1,
        }
    }
}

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

/// The mentions in one file, one for each line and in their order.
struct InFile<'a> {
    best: Kind,
    path: &'a str,
    file: Option<&'a SourceFile>,
    lines: Arc<Lines>,
    spots: Vec<Spot<'a>>,
}

#[derive(Clone, Copy)]
struct Spot<'a> {
    line: u32,
    kind: Kind,
    offset: u32,
    sought: &'a Sought,
}

impl InFile<'_> {
    /// Whether it names the type or the file of what is sought.
    fn is_related(&self) -> bool {
        let mut holders: Vec<&str> =
            self.spots.iter().filter_map(|it| holder_name(it.sought.node.as_ref()?)).take(8).collect();
        holders.dedup();
        let has = |name: &str| memchr::memmem::find(self.lines.text().as_bytes(), name.as_bytes()).is_some();
        holders.iter().any(|name| has(name) || has(&name.to_lowercase()))
    }

    fn describe(&self, part: &mut Part, listed: &mut Vec<Mention>) {
        let mut holders = self.file.filter(|_| !part.is_full()).map(Holders::new);
        for Spot { line, kind, offset, sought } in self.spots.iter().copied() {
            if part.is_full() {
                return;
            }
            let mention = Mention {
                file: self.path.to_owned(),
                line,
                text: self.lines.excerpt(line, &sought.word),
                kind: kind.name().to_owned(),
                name: sought.word.clone(),
                within: holders.as_mut().filter(|_| matches!(kind, Kind::Code | Kind::String)).map(|it| it.at(offset)),
            };
            part.count(&mention);
            listed.push(mention);
        }
    }
}

impl Mentions {
    /// Files come by their best kind, then the related ones first, then tests last.
    fn list(&mut self, mut files: Vec<InFile<'_>>, part: Part) {
        let spots = || files.iter().flat_map(|file| &file.spots);
        (self.total, self.in_code) = (spots().count(), spots().filter(|spot| spot.kind == Kind::Code).count());
        let mut part = part.out_of(self.total);
        files.sort_by_cached_key(|it| {
            (it.best, it.file.map_or_else(|| is_test_path(it.path), |it| it.is_in_tests), it.path)
        });
        for of_kind in files.chunk_by(|a, b| a.best == b.best) {
            let mut strangers = Vec::new();
            // Telling takes another pass over the text, so it is done only for as many files as are needed.
            for file in of_kind {
                checkpoint();
                if part.is_full() {
                    return;
                } else if file.is_related() {
                    file.describe(&mut part, &mut self.listed);
                } else {
                    strangers.push(file);
                }
            }
            for file in strangers {
                checkpoint();
                file.describe(&mut part, &mut self.listed);
            }
        }
    }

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

/// Finds the innermost named definition around each of some rising offsets, in one pass.
struct Holders<'a> {
    file: &'a SourceFile,
    /// The first to start is last.
    ahead: Vec<DefId>,
    begun: Vec<DefId>,
}

impl<'a> Holders<'a> {
    fn new(file: &'a SourceFile) -> Holders<'a> {
        let facts = &file.facts;
        let is_named =
            |id: &DefId| facts.def(*id).role != Role::Resource && !facts.def(*id).traits.contains(Traits::LAMBDA);
        let mut ahead: Vec<DefId> = facts.def_ids().filter(is_named).collect();
        ahead.sort_by_key(|id| facts.def(*id).extent.start);
        ahead.reverse();
        Holders { file, ahead, begun: Vec::new() }
    }

    /// The definition's id.
    fn at(&mut self, offset: u32) -> String {
        let facts = &self.file.facts;
        self.begun.extend(std::iter::from_fn(|| self.ahead.pop_if(|id| facts.def(*id).extent.start <= offset)));
        while self.begun.pop_if(|id| !facts.def(*id).extent.contains(offset)).is_some() {}
        facts.node_id(&self.file.path, self.begun.last().copied().unwrap_or_default())
    }
}
