//! A declaration, an export or an import is gone, and code still names it.

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_proto::graph::Finding;
use sightline_syntax::facts::{EdgeKind, Expr, NodeKind, Role, Site, SiteKind, Space};

use super::{finding, short_name};
use crate::impact::diff::{AFTER, BEFORE, Change, Revisions, sought_name};
use crate::link::{Links, SourceFile};
use crate::model::{Node, NodeKey, Origin, Tie};

const RULE: &str = "removed-still-used";

/// Something that other code may have named, and what has become of it.
struct Gone {
    node: Node,
    fate: String,
}

pub fn still_used(revisions: &Revisions<'_>) -> Vec<Finding> {
    let mut gone = FxHashMap::default();
    for (change, node, successor) in revisions.removed().filter(|(change, ..)| is_whole(change)) {
        let renamed = successor.and_then(|new| Some(format!("was renamed to `{}`", change.facts(AFTER)?.name(new))));
        if renamed.is_some() || !may_be_inherited(revisions, change, &node) {
            gone.insert(node.key, Gone { node, fate: renamed.unwrap_or("was removed".to_owned()) });
        }
    }
    for node in revisions.changes.iter().filter(|change| is_whole(change)).flat_map(unexported) {
        gone.entry(node.key).or_insert(Gone { node, fate: "is no longer exported".to_owned() });
    }
    let mut findings = Vec::new();
    let paths = revisions.dependents(&gone.values().map(|it| sought_name(&it.node)).collect::<Vec<_>>());
    for (path, (before, after)) in
        paths.iter().zip(revisions.links(BEFORE, &paths).into_iter().zip(revisions.links(AFTER, &paths)))
    {
        if let (Some(old), Some(new @ SourceFile { problem: None, .. })) =
            (revisions.file(BEFORE, path), revisions.file(AFTER, path).map(|it| &**it))
        {
            let file = Compared { old, new, before, after, is_changed: revisions.is_changed(path) };
            findings.extend(file.uses_of(&gone).into_iter().chain(file.lost_imports()).chain(file.lost_modules(&gone)));
        }
    }
    findings
}

/// What a file with a syntax error seems to have lost, it may not have.
fn is_whole(change: &Change) -> bool {
    change.sides[AFTER].as_ref().is_none_or(|after| after.file.problem.is_none())
}

/// Whether a library's base class may have a member of the same name, which then takes over.
fn may_be_inherited(revisions: &Revisions<'_>, change: &Change, node: &Node) -> bool {
    let Origin::Source(file, def) = &node.origin else { return false };
    let class = file.facts.def(*def).parent;
    // A model's stub lists what it inherits.
    file.facts.def(class).role == Role::Class
        && file.facts.def(class).kind != NodeKind::Model
        && revisions
            .index
            .linked
            .get(&change.path)
            .is_some_and(|it| it.links.extend_libraries.contains(&file.node(class)))
        && file.semantics.open_objects
}

/// The definitions that stay, but that the file no longer exports.
fn unexported(change: &Change) -> Vec<Node> {
    let (Some(before), Some(after)) = (change.facts(BEFORE), change.facts(AFTER)) else { return Vec::new() };
    let is_lost = |name: &str| {
        !before.bindings(before.exports, name).is_empty() && after.bindings(after.exports, name).is_empty()
    };
    let kept = change
        .pairing
        .kept
        .iter()
        .filter(|(old, _)| before.def(*old).parent == Default::default() && is_lost(before.name(*old)));
    kept.filter_map(|(old, _)| change.node(BEFORE, *old)).collect()
}

/// One file on both sides.
struct Compared<'a> {
    old: &'a SourceFile,
    new: &'a SourceFile,
    before: &'a Links,
    after: &'a Links,
    is_changed: bool,
}

/// The sites whose identifiers lead nowhere, each with that identifier.
fn unknown<'a>(file: &'a SourceFile, links: &'a Links) -> impl Iterator<Item = (&'a Site, &'a str)> {
    let sites = file.facts.sites.iter().filter(|site| links.unknown_at(site.span.start).is_some());
    sites.filter_map(|site| Some((site, file.facts.identifier(site)?)))
}

impl Compared<'_> {
    fn uses_of(&self, gone: &FxHashMap<NodeKey, Gone>) -> Vec<Finding> {
        // In a file that has changed, lines have moved, so the definitions around them are compared.
        let place =
            |from: NodeKey, line: u32| (self.is_changed.then_some(from), if self.is_changed { 0 } else { line });
        let named =
            self.before.edges.iter().filter(|edge| edge.tie != Tie::Indirect && edge.kind != EdgeKind::Contains);
        let had: FxHashMap<_, &Gone> = named
            .filter_map(|edge| gone.get(&edge.to).map(|it| ((place(edge.from, edge.line), &*it.node.name), it)))
            .collect();
        let keys = |file: &SourceFile, site: &Site| {
            let holders = file.facts.initialised_at(site.owner, site.span.start).chain([site.owner]);
            holders.map(|owner| place(file.node(owner), site.line)).collect::<Vec<_>>()
        };
        let was_unknown: FxHashSet<_> = unknown(self.old, self.before)
            .flat_map(|(site, name)| keys(self.old, site).into_iter().map(move |key| (key, name)))
            .collect();
        let broken = unknown(self.new, self.after).filter_map(|(site, name)| {
            // Where objects are open, assigning to a member that is gone makes it anew.
            let is_assignment =
                site.kind == SiteKind::Write && matches!(self.new.facts.expr(site.expr), Expr::Member { .. });
            let key = keys(self.new, site).into_iter().map(|key| (key, name)).find(|key| had.contains_key(key))?;
            let Gone { node, fate } = had[&key];
            let is_doubtful = was_unknown.contains(&key) || is_assignment && self.new.semantics.open_objects;
            (!is_doubtful).then(|| {
                finding(
                    RULE,
                    &self.new.path,
                    site.line,
                    format!("`{}` {fate} in {}, and is still used here", short_name(&node.id), node.path()),
                )
            })
        });
        broken.collect()
    }

    /// Names that the file no longer imports, and that nothing else gives it.
    fn lost_imports(&self) -> Vec<Finding> {
        let facts = &self.new.facts;
        // There, any capitalised name may come from a library's wildcard.
        if !self.is_changed || self.new.semantics.capitals_are_types {
            return Vec::new();
        }
        let lost: FxHashSet<&str> = &self.old.facts.imports().map(|(name, _)| name).collect::<FxHashSet<_>>()
            - &facts.imports().map(|(name, _)| name).collect();
        let is_value_name = |site: &Site| {
            let named = if let Expr::Call { callee, .. } = facts.expr(site.expr) { callee } else { site.expr };
            matches!(facts.expr(named), Expr::Name { space: Space::Value, .. })
        };
        let has_wildcards =
            self.new.semantics.modules_are_values && !facts.scope(Default::default()).wildcards.is_empty();
        let broken = unknown(self.new, self.after)
            .filter(|(site, name)| lost.contains(name) && is_value_name(site) && !has_wildcards);
        broken
            .map(|(site, name)| {
                finding(
                    RULE,
                    &self.new.path,
                    site.line,
                    format!("`{name}` is no longer imported, and is still used here"),
                )
            })
            .collect()
    }

    /// Imports of files that are gone, and uses of templates that are.
    fn lost_modules(&self, gone: &FxHashMap<NodeKey, Gone>) -> Vec<Finding> {
        let imports = |links: &'_ Links| {
            links
                .edges
                .iter()
                .filter(|edge| matches!(edge.kind, EdgeKind::Imports | EdgeKind::Renders | EdgeKind::Extends))
                .copied()
                .collect::<Vec<_>>()
        };
        let is_library = |key: NodeKey| self.after.externals.iter().any(|id| NodeKey::of(id) == key);
        let resolved: FxHashSet<u32> =
            imports(self.after).iter().filter(|edge| !is_library(edge.to)).map(|edge| edge.line).collect();
        let broken = imports(self.before)
            .into_iter()
            .filter(|edge| !self.is_changed && !resolved.contains(&edge.line))
            .filter_map(|edge| {
                let Gone { node, .. } = gone.get(&edge.to).filter(|gone| gone.node.role() == Role::File)?;
                Some(finding(
                    RULE,
                    &self.new.path,
                    edge.line,
                    format!("{} was removed, and is still used here", node.path()),
                ))
            });
        broken.collect()
    }
}
