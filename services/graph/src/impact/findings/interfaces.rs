//! An interface has gained a member that an implementation lacks.

use rustc_hash::FxHashSet;
use sightline_proto::graph::Finding;
use sightline_syntax::facts::{EdgeKind, Role, Traits};

use super::{finding, short_name};
use crate::impact::diff::{AFTER, BEFORE, Change, Revisions};
use crate::link::{implements_member, is_abstract};
use crate::model::{Evidence, Node, NodeKey, Side, View};

pub fn unimplemented(revisions: &Revisions<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (interface, member) in revisions.changes.iter().flat_map(required_members) {
        for class in implementations(revisions, &interface) {
            let Some(file) = revisions.revision(AFTER).find(class.path()) else { continue };
            let content = revisions.revision(AFTER).get(file);
            let Some(def) = content.facts.def_ids().find(|def| content.node(*def) == class.key) else { continue };
            if !is_abstract(content.facts.def(def)) && !implements_member(revisions.revision(AFTER), file, def, &member)
            {
                let message =
                    format!("`{}` lacks `{member}`, which `{}` now asks for", class.name, short_name(&interface.id));
                findings.push(finding(
                    "member-not-implemented",
                    &content.path,
                    content.facts.def(def).lines.0,
                    message,
                ));
            }
        }
    }
    findings
}

/// The methods without a body that the change adds to an interface, each with that interface as it was.
fn required_members(change: &Change) -> Vec<(Node, String)> {
    let Some(facts) = change.facts(AFTER) else { return Vec::new() };
    let added = change.pairing.added.iter().chain(change.pairing.removed.iter().filter_map(|(_, new)| new.as_ref()));
    let required = added.filter_map(|id| {
        let (def, name) = (facts.def(*id), facts.name(*id));
        let is_optional = facts.text(def.signature).contains(&format!("{name}?"));
        let (interface, _) = change.pairing.kept.iter().find(|(_, new)| *new == def.parent)?;
        let is_required = def.role == Role::Function && def.traits.contains(Traits::ABSTRACT) && !is_optional;
        Some((change.node(BEFORE, *interface)?, name.to_owned()))
            .filter(|_| is_required && is_abstract(facts.def(def.parent)))
    });
    required.collect()
}

/// The classes that implemented `interface` before the change, directly or not.
fn implementations<'a>(revisions: &Revisions<'a>, interface: &Node) -> Vec<&'a Node> {
    let is_descent = |kind: EdgeKind| matches!(kind, EdgeKind::Implements | EdgeKind::Inherits);
    let (graph, mut pending) = (&revisions.index.graph, vec![interface.key]);
    // Where methods alone make an implementation, one that lacks the new method has lost its edge.
    if interface.file().is_some_and(|file| file.semantics.implicit_interfaces) {
        let paths = revisions.dependents(&[""]);
        let edges = revisions.links(BEFORE, &paths).into_iter().flat_map(|links| &links.edges);
        pending.extend(
            edges.filter(|edge| edge.to == interface.key && edge.kind == EdgeKind::Implements).map(|edge| edge.from),
        );
    }
    let (view, mut found) = (View { graph, evidence: &Evidence::default() }, FxHashSet::<NodeKey>::default());
    while let Some(class) = pending.pop() {
        if found.insert(class) {
            pending.extend(view.sites(class, Side::In).filter(|site| is_descent(site.kind)).map(|site| site.other));
        }
    }
    found.into_iter().filter_map(|key| graph.node(key)).collect()
}
