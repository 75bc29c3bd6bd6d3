//! Tells whether one occurrence of a word is accounted for, and else what kind of mention it is.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_syntax::facts::{EdgeKind, Expr, NodeKind, PassageKind, Site, Span};
use sightline_syntax::nature;

use super::Sought;
use crate::impact::overrides_library;
use crate::index::Index;
use crate::link::{Links, SourceFile};
use crate::model::{Evidence, Form, Node, NodeKey, Side, View};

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

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Declaration => "declaration",
            Kind::Code => "code",
            Kind::Override => "override",
            Kind::Template => "template",
            Kind::String => "string",
            Kind::Text => "text",
            Kind::Document => "document",
            Kind::Data => "data",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is a declaration, it is bound, or it cannot be what is sought.
    Accounted,
    Mention(Kind),
    Comment,
}

/// What one file says of the words in it. Its tables are made when first needed, so that the cost of an occurrence
/// does not grow with the file.
pub struct Judge<'a> {
    index: &'a Index,
    path: &'a str,
    pub file: Option<&'a SourceFile>,
    links: Option<&'a Links>,
    kind_of_text: OnceCell<Kind>,
    /// By where their identifiers start.
    sites: OnceCell<FxHashMap<u32, &'a Site>>,
    /// By line.
    targets: OnceCell<FxHashMap<u32, Vec<NodeKey>>>,
    field_starts: OnceCell<FxHashSet<u32>>,
}

impl<'a> Judge<'a> {
    pub fn new(index: &'a Index, path: &'a str) -> Judge<'a> {
        let file = index.project.find(path).map(|file| &**index.project.get(file));
        let (kind_of_text, sites, targets, field_starts) = Default::default();
        let links = index.linked.get(path).map(|linked| &linked.links);
        Judge { index, path, file, links, kind_of_text, sites, targets, field_starts }
    }

    pub fn verdict(&self, sought: &Sought, offset: u32) -> Verdict {
        let (file, node) = (self.file, sought.node.as_ref());
        let form = match file.map_or(Some(PassageKind::Text), |file| file.facts.passage_at(offset)) {
            _ if node.is_some_and(|node| node.is_local() && node.path() != self.path) => return Verdict::Accounted,
            Some(PassageKind::Comment) => return Verdict::Comment,
            Some(PassageKind::String) => return Verdict::Mention(Kind::String),
            Some(PassageKind::Text) => {
                return Verdict::Mention(*self.kind_of_text.get_or_init(|| kind_of_text(self.path)));
            }
            Some(PassageKind::Code) => Some(Form::Either),
            None => self.links.and_then(|links| links.unknown_at(offset)),
        };
        let Some(node) = node else { return Verdict::Mention(Kind::Code) };
        let is_foreign = node.file().zip(file).is_some_and(|(own, other)| own.semantics.world != other.semantics.world);
        let is_attribute = node.kind == NodeKind::Field && matches!(form, Some(Form::Member | Form::Attribute));
        Verdict::Mention(match form {
            Some(form) if node.may_be_meant(file, form) => Kind::Code,
            None if self.redeclares(sought, node, offset) => Kind::Declaration,
            // A form or a payload often repeats a column's name.
            None if sought.travels && self.declares_namesake(node, offset) => Kind::Declaration,
            None if self.uses_kin(&sought.kin, offset) => Kind::Override,
            // Another language may get a field's name through JSON.
            _ if is_foreign && (sought.travels || is_attribute) => Kind::Text,
            None if !is_foreign && self.may_dispatch_from_library(sought, node, offset) => Kind::Code,
            _ => return Verdict::Accounted,
        })
    }

    /// Whether `offset` is in the header of another declaration of `node`, or of its definition.
    fn redeclares(&self, sought: &Sought, node: &Node, offset: u32) -> bool {
        let headers = || {
            let view = View { graph: &self.index.graph, evidence: &Evidence::default() };
            let sites = view.sites(node.key, Side::In).filter(|site| site.kind == EdgeKind::Redeclares);
            let others = sites.filter_map(|site| view.graph.node(site.other));
            let header = |other: &Node| {
                other.def().map(|def| (other.path().to_owned(), Span { start: def.extent.start, end: def.body_at }))
            };
            others.filter_map(header).collect()
        };
        self.file.is_some_and(|file| file.semantics.declares_apart)
            && sought.headers.get_or_init(headers).iter().any(|(path, span)| span.contains(offset) && path == self.path)
    }

    /// Whether the declaration of another field starts at `offset`, outside any schema.
    fn declares_namesake(&self, node: &Node, offset: u32) -> bool {
        let Some(file) = self.file.filter(|file| !file.semantics.is_schema) else { return false };
        let is_own = node.path() == file.path && node.def().is_some_and(|def| def.extent.contains(offset));
        let fields = file.facts.defs.iter().filter(|def| def.kind == NodeKind::Field);
        !is_own && self.field_starts.get_or_init(|| fields.map(|def| def.extent.start).collect()).contains(&offset)
    }

    /// The site whose identifier is at `offset`, with the targets of the edges on its line.
    fn site_at(&self, offset: u32) -> Option<(&'a Site, &[NodeKey])> {
        let (file, links) = self.file.zip(self.links)?;
        let named = file.facts.sites.iter().rev().filter(|site| !site.span.is_empty());
        let site = *self.sites.get_or_init(|| named.map(|site| (site.span.start, site)).collect()).get(&offset)?;
        let targets = self.targets.get_or_init(|| {
            let mut by_line = FxHashMap::<u32, Vec<NodeKey>>::default();
            links.edges.iter().for_each(|edge| by_line.entry(edge.line).or_default().push(edge.to));
            by_line
        });
        Some((site, targets.get(&site.line).map_or(&[], Vec::as_slice)))
    }

    fn uses_kin(&self, kin: &FxHashSet<NodeKey>, offset: u32) -> bool {
        !kin.is_empty() && self.site_at(offset).is_some_and(|(_, targets)| targets.iter().any(|to| kin.contains(to)))
    }

    /// Whether the member at `offset` is a library's method that `node` may override.
    fn may_dispatch_from_library(&self, sought: &Sought, node: &Node, offset: u32) -> bool {
        let view = View { graph: &self.index.graph, evidence: &Evidence::default() };
        if !sought.overrides_library.get_or_init(|| node.is_member() && overrides_library(self.index, view, node)) {
            return false;
        }
        let Some((file, (site, targets))) = self.file.zip(self.site_at(offset)) else { return false };
        let named = if let Expr::Call { callee, .. } = file.facts.expr(site.expr) { callee } else { site.expr };
        let mut targets = targets.iter().filter_map(|target| view.graph.node(*target));
        !matches!(file.facts.expr(named), Expr::Name { .. })
            && !targets.any(|target| target.name == node.name && target.def().is_some())
    }
}

fn kind_of_text(path: &str) -> Kind {
    match path {
        _ if nature::is_template(path) && !nature::is_prose(path) => Kind::Template,
        _ if nature::is_prose(path) => Kind::Document,
        _ if nature::is_data(path) => Kind::Data,
        _ => Kind::Text,
    }
}
