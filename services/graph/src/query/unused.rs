//! Declarations that nothing uses or mentions, and that no framework calls. In doubt, one is left off the list.

use rustc_hash::FxHashSet;
use sightline_proto::Caller;
use sightline_proto::graph::{Declaration, SurveyRequest, UnusedDeclarations};
use sightline_syntax::facts::{EdgeKind, NodeKind, Role, Traits};
use sightline_syntax::nature::Standing;

use super::Cursor;
use crate::impact::called_by;
use crate::index::Index;
use crate::mentions::{Part, Shown, Sought};
use crate::model::{Node, Origin, Side, View};
use crate::{GraphService, Result};

fn is_public(node: &Node) -> bool {
    matches!(&node.origin, Origin::Source(file, def) if file.rules().is_public(&file.facts, *def))
}

fn members<'a>(view: View<'a>, node: &Node) -> impl Iterator<Item = &'a Node> {
    let contained = view.sites(node.key, Side::Out).filter(|site| site.kind == EdgeKind::Contains);
    contained.filter_map(move |site| view.graph.node(site.other))
}

/// Whether every use of it would have to spell its name.
fn needs_naming(node: &Node) -> bool {
    // Serialisers read fields, loops run over an enum, and an object takes its functions wherever it is passed.
    let is_reached_whole = matches!(node.kind, NodeKind::Field | NodeKind::EnumMember) || node.has(Traits::KEYED);
    let is_schema = node.file().is_some_and(|file| file.semantics.is_schema);
    matches!(node.role(), Role::Class | Role::Function | Role::Variable)
        && !(is_reached_whole
            || is_schema
            || node.role() == Role::Function && node.has(Traits::ABSTRACT)
            || node.is_local()
            || &*node.name == "_")
}

/// Whether the graph shows a use of it from outside itself, or a way for a framework to reach it.
fn is_used(index: &Index, view: View<'_>, node: &Node) -> bool {
    let (first, last) = node.lines();
    let is_inside = |user: &Node| {
        user.role() != Role::File && user.path() == node.path() && first <= user.lines().0 && user.lines().1 <= last
    };
    let uses = view.sites(node.key, Side::In).filter(|site| site.kind != EdgeKind::Contains);
    let serves = |kind| {
        use EdgeKind::*;
        matches!(kind, Overrides | Provides | Declares | MapsTo | Handles | SubscribesTo)
    };
    uses.filter_map(|site| view.graph.node(site.other)).any(|user| user.key != node.key && !is_inside(user))
        || view.sites(node.key, Side::Out).any(|site| serves(site.kind))
        || called_by(index, view, node).is_some()
        || node.role() == Role::Class
            && (index.extends_library(node)
                || members(view, node).any(|member| !member.has(Traits::SPECIAL) && is_used(index, view, member)))
}

/// Whether it is a public method of a type on which the source calls none. Such a type is written for a library, which
/// calls it by an interface or a protocol that is not in the source.
fn serves_a_library(view: View<'_>, node: &Node) -> bool {
    let is_method =
        |node: &Node| node.role() == Role::Function && node.is_member() && !node.is_constructor() && is_public(node);
    let is_called = |method: &Node| view.sites(method.key, Side::In).any(|site| site.kind.is_call());
    let holders = view.sites(node.key, Side::In).filter(|site| site.kind == EdgeKind::Contains);
    let types = holders.filter_map(|site| view.graph.node(site.other)).filter(|holder| holder.role() == Role::Class);
    is_method(node)
        && !types.flat_map(|holder| members(view, holder)).any(|member| is_method(member) && is_called(member))
}

/// The files whose names are handed out by one that only re-exports and that nothing imports: a package's entry.
fn handed_out<'a>(index: &'a Index, view: View<'a>) -> FxHashSet<&'a str> {
    let linked = |file: &Node, side| {
        let imports = view.sites(file.key, side).filter(|site| site.kind == EdgeKind::Imports);
        imports.filter_map(move |site| view.graph.node(site.other))
    };
    let only_reexports =
        |file: &&Node| file.file().is_some_and(|file| !file.reexports.is_empty() && file.nodes.len() == 1);
    let files = index.project.files().filter_map(|(_, file)| view.graph.node(*file.nodes.first()?));
    let mut pending: Vec<&Node> =
        files.filter(only_reexports).filter(|file| linked(file, Side::In).next().is_none()).collect();
    let mut paths = FxHashSet::default();
    while let Some(file) = pending.pop() {
        pending.extend(linked(file, Side::Out).filter(|imported| paths.insert(imported.path())).filter(only_reexports));
    }
    paths
}

impl GraphService {
    pub async fn find_unused(&self, caller: &Caller, request: SurveyRequest) -> Result<UnusedDeclarations> {
        let opened = self.open(caller, request.graph, Cursor::default().at(request.revision)).await?;
        let (view, live) = (opened.view(), opened.live()?);
        let paths = live.index.project.files().map(|(_, file)| file.path.as_str());
        let is_wanted = |path: &&str| path.starts_with(&request.folder) && Standing::of(path, "") == Standing::Primary;
        let files: FxHashSet<&str> = paths.filter(is_wanted).collect();
        let declared = view.graph.nodes().filter(|node| files.contains(node.path()) && needs_naming(node));
        let mut unused: Vec<&Node> = declared.filter(|node| !is_used(&live.index, view, node)).collect();
        let handed_out = handed_out(&live.index, view);
        unused.retain(|node| !(handed_out.contains(node.path()) && is_public(node)));
        unused.retain(|node| !serves_a_library(view, node) && !Sought::of(node).is_empty());

        // A line is listed for one of its names only, so the search runs until it finds none.
        let unread = loop {
            let sought: Vec<Sought> = unused.iter().flat_map(|node| Sought::of(node)).collect();
            let found = self.mentions(&caller.workspace, live, &sought, &Shown::default(), Part::ALL).await?;
            if found.listed.is_empty() {
                break found.unread;
            }
            let mentioned: FxHashSet<&str> = found.listed.iter().map(|mention| mention.name.as_str()).collect();
            unused.retain(|node| Sought::of(node).iter().all(|sought| !mentioned.contains(sought.word.as_str())));
        };

        let texts = self.texts(&caller.workspace, unused.iter().copied()).await?;
        let inner: FxHashSet<_> = unused.iter().flat_map(|node| members(view, node)).map(|member| member.key).collect();
        unused.retain(|node| {
            !inner.contains(&node.key) && Standing::of(node.path(), texts.of_file(node.path())) == Standing::Primary
        });
        unused.sort_unstable_by_key(|node| node.position());
        let declaration = |node: &Node| Declaration { node: Some(node.summary()), is_public: is_public(node) };
        let declarations = unused.into_iter().map(declaration).collect();
        Ok(UnusedDeclarations { declarations, unread, basis: Some(opened.basis.clone()) })
    }
}
