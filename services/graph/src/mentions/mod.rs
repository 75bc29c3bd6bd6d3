//! The net under the graph: every whole-word occurrence of a name that it has not accounted for.

#[cfg(test)]
mod tests;
mod unread;
mod vocabulary;
mod words;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use sightline_bus::checkpoint;
use sightline_proto::graph::{Counted, Mention, Problem};
use sightline_syntax::facts::{EdgeKind, Expr, NodeKind, PassageKind, Role, Traits, is_test_path};
use sightline_syntax::nature;
pub use vocabulary::Vocabulary;
pub use words::{Lines, is_word, occurrences};

use crate::impact::overrides_library;
use crate::index::Index;
use crate::link::SourceFile;
use crate::live::Live;
use crate::model::{Evidence, Form, Node, NodeKey, Origin, Side, View};
use crate::{GraphService, Result};

/// A word to look for.
pub struct Sought {
    pub word: String,
    /// What it is the name of. With none, every occurrence counts, whatever it is bound to.
    pub node: Option<Node>,
    /// The word also crosses into other languages, as a column's name does in JSON.
    pub travels: bool,
    /// The other methods of its override family, if they must change with it.
    pub kin: FxHashSet<NodeKey>,
}

impl Sought {
    pub fn word(word: &str) -> Sought {
        Sought { word: word.to_owned(), node: None, travels: true, kin: FxHashSet::default() }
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

/// Where an occurrence stands, the likeliest to be a real use first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Where the same thing is declared again, or defined.
    Declaration,
    Code,
    /// A use of another method of its override family.
    Override,
    Template,
    String,
    Text,
    Document,
    Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is a declaration, it is bound, or it cannot be what is sought.
    Accounted,
    Mention(Kind),
    Comment,
}

/// What a parsed file, or any other, says of the occurrence at `offset`.
pub fn judge(index: &Index, path: &str, sought: &Sought, offset: u32) -> Verdict {
    let file = index.project.find(path).map(|file| &**index.project.get(file));
    let node = sought.node.as_ref();
    if node.is_some_and(|node| node.is_local() && node.path() != path) {
        return Verdict::Accounted;
    }
    let is_foreign =
        |node: &Node| node.file().zip(file).is_some_and(|(own, other)| own.semantics.world != other.semantics.world);
    let form = match file.map_or(Some(PassageKind::Text), |file| file.facts.passage_at(offset)) {
        Some(PassageKind::Comment) => return Verdict::Comment,
        Some(PassageKind::String) => return Verdict::Mention(Kind::String),
        Some(PassageKind::Text) => return Verdict::Mention(kind_of_text(path)),
        Some(PassageKind::Code) => Some(Form::Either),
        None => index.linked.get(path).and_then(|linked| linked.links.unknown_at(offset)),
    };
    match (node, form) {
        (None, _) => Verdict::Mention(Kind::Code),
        (Some(node), Some(form)) if node.may_be_meant(file, form) => Verdict::Mention(Kind::Code),
        (Some(node), None) if file.is_some_and(|file| redeclares(index, file, offset, node)) => {
            Verdict::Mention(Kind::Declaration)
        }
        // A form or a payload often repeats a column's name.
        (Some(node), None) if sought.travels && file.is_some_and(|file| declares_namesake(file, offset, node)) => {
            Verdict::Mention(Kind::Declaration)
        }
        (Some(_), None) if uses_kin(index, path, &sought.kin, offset) => Verdict::Mention(Kind::Override),
        // Another language may get a field's name through JSON.
        (Some(node), form)
            if is_foreign(node)
                && (sought.travels
                    || node.kind == NodeKind::Field && matches!(form, Some(Form::Member | Form::Attribute))) =>
        {
            Verdict::Mention(Kind::Text)
        }
        (Some(node), None) if !is_foreign(node) && may_dispatch_from_library(index, path, node, offset) => {
            Verdict::Mention(Kind::Code)
        }
        _ => Verdict::Accounted,
    }
}

/// Whether the declaration of another field starts at `offset`, outside any schema.
fn declares_namesake(file: &SourceFile, offset: u32, node: &Node) -> bool {
    let is_own = node.path() == file.path && node.def().is_some_and(|def| def.extent.contains(offset));
    let mut fields = file.facts.defs.iter().filter(|def| def.kind == NodeKind::Field);
    !is_own && !file.semantics.is_schema && fields.any(|def| def.extent.start == offset)
}

fn uses_kin(index: &Index, path: &str, kin: &FxHashSet<NodeKey>, offset: u32) -> bool {
    let found = index.project.find(path).zip(index.linked.get(path)).filter(|_| !kin.is_empty());
    let Some((file, linked)) = found else { return false };
    let mut sites = index.project.get(file).facts.sites.iter();
    sites
        .find(|site| site.span.start == offset && !site.span.is_empty())
        .is_some_and(|site| linked.links.edges.iter().any(|edge| edge.line == site.line && kin.contains(&edge.to)))
}

/// Whether the member at `offset` is a library's method that `node` may override.
fn may_dispatch_from_library(index: &Index, path: &str, node: &Node, offset: u32) -> bool {
    let view = View { graph: &index.graph, evidence: &Evidence::default() };
    let Some((file, linked)) = index.project.find(path).zip(index.linked.get(path)) else { return false };
    if !node.is_member() || !overrides_library(index, view, node) {
        return false;
    }
    let facts = &index.project.get(file).facts;
    let Some(site) = facts.sites.iter().find(|site| site.span.start == offset && !site.span.is_empty()) else {
        return false;
    };
    let named = if let Expr::Call { callee, .. } = facts.expr(site.expr) { callee } else { site.expr };
    let mut on_line =
        linked.links.edges.iter().filter(|edge| edge.line == site.line).filter_map(|edge| view.graph.node(edge.to));
    !matches!(facts.expr(named), Expr::Name { .. })
        && !on_line.any(|target| target.name == node.name && target.def().is_some())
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

/// Whether `offset` is in the header of another declaration of `node`, or of its definition.
fn redeclares(index: &Index, file: &SourceFile, offset: u32, node: &Node) -> bool {
    let view = View { graph: &index.graph, evidence: &Evidence::default() };
    let is_there = |other: &Node| {
        other.path() == file.path && other.def().is_some_and(|def| (def.extent.start..def.body_at).contains(&offset))
    };
    let sites = file.semantics.declares_apart.then(|| view.sites(node.key, Side::In)).into_iter().flatten();
    let mut others =
        sites.filter(|site| site.kind == EdgeKind::Redeclares).filter_map(|site| view.graph.node(site.other));
    others.any(is_there)
}

fn kind_of_text(path: &str) -> Kind {
    match path {
        _ if nature::is_template(path) && !nature::is_prose(path) => Kind::Template,
        _ if nature::is_prose(path) => Kind::Document,
        _ if nature::is_data(path) => Kind::Data,
        _ => Kind::Text,
    }
}

#[derive(Default)]
pub struct Mentions {
    /// The likeliest first, with each file's together.
    pub listed: Vec<Mention>,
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
    ) -> Result<Mentions> {
        let mut wanted = BTreeMap::<(&str, &str), Vec<&Sought>>::new();
        if !sought.is_empty() {
            let postings = self.postings(workspace, &live.vocabulary).await?;
            for one in sought {
                let files = postings.files_with(&one.word).filter_map(|path| live.vocabulary.file(path));
                files.for_each(|file| wanted.entry(file).or_default().push(one));
            }
        }
        let texts = self.texts_at(workspace, wanted.keys().copied().collect()).await?;
        let (mut found, mut ranked) =
            (Mentions { unread: unread::not_kept(live, sought), ..Mentions::default() }, Vec::new());
        for ((path, _), sought) in wanted {
            checkpoint();
            ranked.extend(found.search(&live.index, path, texts.of_file(path), &sought, shown));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        found.listed = ranked.into_iter().flat_map(|(_, mentions)| mentions).collect();
        Ok(found)
    }
}

/// The file's best kind, whether it is a stranger to the seed's type, and whether it is a test.
type Rank = (Kind, bool, bool);

impl Mentions {
    /// Counts what is only counted in one file, and gives the rest.
    fn search(
        &mut self,
        index: &Index,
        path: &str,
        text: &str,
        sought: &[&Sought],
        shown: &Shown<'_>,
    ) -> Option<(Rank, Vec<Mention>)> {
        let file = index.project.find(path).map(|file| &**index.project.get(file));
        let (mut open, mut occurs) = (Vec::new(), false);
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
                match judge(index, path, one, offset as u32) {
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
        let lines = Lines::new(text);
        let mut open: Vec<(u32, Kind, usize, &Sought)> =
            open.into_iter().map(|(at, kind, one)| (lines.line_of(at), kind, at, one)).collect();
        open.retain(|(line, ..)| !shown.contains(&(path, *line)));
        open.sort_by_key(|(line, kind, at, _)| (*line, *kind, *at));
        open.dedup_by_key(|(line, ..)| *line);
        let best = open.iter().map(|(_, kind, ..)| *kind).min()?;
        let is_related = open
            .iter()
            .filter_map(|(.., one)| holder_name(one.node.as_ref()?))
            .take(8)
            .any(|name| text.contains(name) || text.contains(&name.to_lowercase()));
        let mention = |(line, kind, at, one): (u32, Kind, usize, &Sought)| Mention {
            file: path.to_owned(),
            line,
            text: lines.excerpt(line, &one.word),
            kind: format!("{kind:?}").to_lowercase(),
            name: one.word.clone(),
            within: file.filter(|_| matches!(kind, Kind::Code | Kind::String)).map(|file| within(file, at as u32)),
        };
        Some(((best, !is_related, is_test_path(path)), open.into_iter().map(mention).collect()))
    }
}

/// The name of the type or the file that declares `node`. A file that has this too more likely means the node.
fn holder_name(node: &Node) -> Option<&str> {
    let mut names = node.id.rsplit("::").skip(1).filter(|name| *name != "class");
    names.next().map(sightline_syntax::paths::stem)
}

/// The id of the innermost named definition around `offset`.
fn within(file: &SourceFile, offset: u32) -> String {
    let facts = &file.facts;
    let around = facts.def_ids().filter(|def| {
        let def = facts.def(*def);
        def.role != Role::Resource && !def.traits.contains(Traits::LAMBDA) && def.extent.contains(offset)
    });
    facts.node_id(&file.path, around.max_by_key(|def| facts.def(*def).extent.start).unwrap_or_default())
}
