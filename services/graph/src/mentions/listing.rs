//! Puts mentions in order, and describes as many as an answer needs.

use std::sync::Arc;

use sightline_bus::checkpoint;
use sightline_paging::{MAX_TEXT_BYTES, sample_of};
use sightline_proto::graph::Mention;
use sightline_syntax::facts::{DefId, Role, Traits, is_test_path};

use super::judge::Kind;
use super::{Lines, Mentions, Sought, holder_name};
use crate::link::SourceFile;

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

/// The mentions in one file, one for each line and in their order.
pub struct InFile<'a> {
    pub best: Kind,
    pub path: &'a str,
    pub file: Option<&'a SourceFile>,
    pub lines: Arc<Lines>,
    pub spots: Vec<Spot<'a>>,
}

#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub line: u32,
    pub kind: Kind,
    pub offset: u32,
    pub sought: &'a Sought,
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
    pub(super) fn list(&mut self, mut files: Vec<InFile<'_>>, part: Part) {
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
