//! The net under the graph: every whole-word occurrence of a name that it has not accounted for.

mod judge;
#[cfg(test)]
mod tests;
mod unread;
mod vocabulary;
mod words;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use judge::{Judge, Kind, Verdict};
use rustc_hash::FxHashSet;
use sightline_bus::checkpoint;
use sightline_proto::graph::{Counted, Mention, Problem};
use sightline_syntax::facts::{DefId, NodeKind, Role, Span, Traits, is_test_path};
use sightline_syntax::nature;
pub use vocabulary::{Postings, Vocabulary};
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
    pub rows: usize,
    pub bytes: usize,
}

impl Part {
    pub const ALL: Part = Part { rows: usize::MAX, bytes: 0 };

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
        mut part: Part,
    ) -> Result<Mentions> {
        let (mut found, mut ranked) =
            (Mentions { unread: unread::not_kept(live, sought), ..Mentions::default() }, Vec::new());
        if sought.is_empty() {
            return Ok(found);
        }
        let postings = self.postings(workspace, &live.vocabulary).await?;
        let mut wanted = BTreeMap::<(&str, &str), Vec<&Sought>>::new();
        for one in sought {
            let files = postings.files_with(&one.word).filter_map(|path| live.vocabulary.file(path));
            files.for_each(|file| wanted.entry(file).or_default().push(one));
        }
        for (file, sought) in wanted {
            checkpoint();
            let lines = self.kept_text(workspace, &postings, file);
            ranked.extend(lines.and_then(|lines| found.search(&live.index, file.0, &lines, &sought, shown)));
        }
        ranked.sort_by_key(|in_file| in_file.rank);
        for in_file in ranked {
            checkpoint();
            found.total += in_file.spots.len();
            found.in_code += in_file.spots.iter().filter(|spot| spot.kind == Kind::Code).count();
            in_file.describe(&mut part, &mut found.listed);
        }
        Ok(found)
    }
}

/// The mentions in one file, one for each line and in their order.
struct InFile<'a> {
    /// The best kind, whether the file is a stranger to the seed's type, and whether it is a test.
    rank: (Kind, bool, bool),
    path: &'a str,
    file: Option<&'a SourceFile>,
    lines: Arc<Lines>,
    spots: Vec<Spot<'a>>,
}

struct Spot<'a> {
    line: u32,
    kind: Kind,
    offset: u32,
    sought: &'a Sought,
}

impl InFile<'_> {
    fn describe(self, part: &mut Part, listed: &mut Vec<Mention>) {
        let mut holders = self.file.filter(|_| !part.is_full()).map(Holders::new);
        for Spot { line, kind, offset, sought } in self.spots {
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
    /// Counts what is only counted in one file, and gives the rest.
    fn search<'a>(
        &mut self,
        index: &'a Index,
        path: &'a str,
        lines: &Arc<Lines>,
        sought: &[&'a Sought],
        shown: &Shown<'_>,
    ) -> Option<InFile<'a>> {
        let (judge, text) = (Judge::new(index, path), lines.text());
        let (file, mut open, mut occurs) = (judge.file, Vec::new(), false);
        for one in sought {
            let as_step = one.travels || one.node.as_ref().is_some_and(|node| node.kind == NodeKind::Field);
            // Nothing can look up a field that is not there at run time, except as the key of an object.
            let only_as_key = !one.travels
                && one.node.as_ref().is_some_and(|node| {
                    node.is_erased()
                        && node.path() != path
                        && holder_name(node).is_some_and(|name| !text.contains(name))
                });
            for offset in occurrences(text, &one.word, as_step) {
                occurs = true;
                match judge.verdict(one, offset as u32) {
                    Verdict::Accounted => {}
                    Verdict::Comment => self.counted.comments += 1,
                    Verdict::Mention(Kind::String) if only_as_key && !is_key(text, offset, &one.word) => {
                        self.counted.phrases += 1
                    }
                    Verdict::Mention(Kind::Template) if !is_filled_in(text, offset) => {
                        open.push((offset, if path.contains("docs/") { Kind::Document } else { Kind::Text }, *one));
                    }
                    Verdict::Mention(kind) => open.push((offset, kind, *one)),
                }
            }
        }
        let problem = file.and_then(|file| file.problem.clone()).filter(|_| occurs);
        self.unread.extend(problem.map(|reason| Problem { path: path.to_owned(), reason }));
        open.first()?;
        if nature::is_log(path) || nature::is_generated(path, text) {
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
        let mut holders: Vec<&str> =
            spots.iter().filter_map(|it| holder_name(it.sought.node.as_ref()?)).take(8).collect();
        holders.dedup();
        let has = |name: &str| memchr::memmem::find(text.as_bytes(), name.as_bytes()).is_some();
        let is_related = holders.iter().any(|name| has(name) || has(&name.to_lowercase()));
        Some(InFile { rank: (best, !is_related, is_test_path(path)), path, file, lines: lines.clone(), spots })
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
