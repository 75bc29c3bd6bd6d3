//! A function's parameters have changed, and a call no longer fits them.

use rustc_hash::FxHashMap;
use sightline_proto::graph::Finding;
use sightline_syntax::Facts;
use sightline_syntax::facts::{Argument, Def, DefId, Expr, ParameterKind, Role, Site, TYPE_ARGUMENT, Text, Traits};

use super::{finding, short_name};
use crate::impact::diff::{AFTER, Revisions};
use crate::link::SourceFile;
use crate::model::{NodeKey, Tie};

/// A function on one side of the diff.
#[derive(Clone, Copy)]
struct Function<'a> {
    facts: &'a Facts,
    def: &'a Def,
}

struct Changed<'a> {
    /// The name by which it is called: its own, or its class's.
    name: &'a str,
    id: String,
    before: Function<'a>,
    after: Function<'a>,
}

pub fn misfits(revisions: &Revisions<'_>) -> Vec<Finding> {
    let mut changed = FxHashMap::<NodeKey, Changed<'_>>::default();
    for change in revisions.changes {
        let [Some(old), Some(new)] = &change.sides else { continue };
        for (before, after) in change.pairing.kept.iter().filter(|_| new.file.problem.is_none()) {
            changed.extend(Changed::new(&old.file, *before, &new.file, *after));
        }
    }
    if changed.is_empty() {
        return Vec::new();
    }
    let (paths, mut findings) =
        (revisions.dependents(&changed.values().map(|it| it.name).collect::<Vec<_>>()), Vec::new());
    for (path, links) in paths.iter().zip(revisions.links(AFTER, &paths)) {
        let Some(file) = revisions.file(AFTER, path) else { continue };
        let calls = || links.edges.iter().filter(|edge| edge.kind.is_call() && edge.tie != Tie::Indirect);
        for (edge, function) in calls().filter_map(|edge| Some((edge, changed.get(&edge.to)?))) {
            let on_line: Vec<&Site> = file
                .facts
                .sites
                .iter()
                .filter(|site| site.line == edge.line && file.facts.identifier(site) == Some(function.name))
                .collect();
            // With several calls of the name on one line, it cannot be told which has this edge.
            let is_alone = calls().all(|other| {
                other.line != edge.line || other.to == edge.to || !same_name(revisions, other.to, function.name)
            });
            let reason = on_line
                .iter()
                .map(|site| function.breaks(&file.facts, site))
                .collect::<Option<Vec<_>>>()
                .filter(|_| is_alone);
            let message = reason
                .and_then(|mut all| all.pop())
                .map(|reason| format!("this call of `{}` {reason}", short_name(&function.id)));
            findings.extend(message.map(|message| finding("signature-mismatch", path, edge.line, message)));
        }
    }
    findings
}

fn same_name(revisions: &Revisions<'_>, node: NodeKey, name: &str) -> bool {
    revisions.index.graph.node(node).is_some_and(|node| *node.name == *name)
}

impl<'a> Changed<'a> {
    /// By the nodes that its calls lead to. Empty if its parameters are as they were, or say nothing certain.
    fn new(old: &'a SourceFile, before: DefId, new: &'a SourceFile, after: DefId) -> Vec<(NodeKey, Changed<'a>)> {
        let [was, is] =
            [(old, before), (new, after)].map(|(file, def)| Function { facts: &file.facts, def: file.facts.def(def) });
        let is_typed = was.def.parameters.iter().chain(&is.def.parameters).any(|it| it.type_text != Text::default());
        if is.def.role != Role::Function
            || is.def.traits.contains(Traits::WRAPPED)
            || !(new.semantics.checks_arity || is_typed)
            || was.shape() == is.shape()
        {
            return Vec::new();
        }
        let is_constructor = new.facts.name(after) == new.semantics.constructor;
        // A call of a class does not say which of several constructors it means.
        let is_sole = new.facts.bindings(new.facts.def(is.def.parent).scope, new.semantics.constructor).len() == 1;
        let called = [Some(after), (is_constructor && is_sole).then_some(is.def.parent)].into_iter().flatten();
        called
            .map(|def| {
                (
                    new.node(def),
                    Changed {
                        name: new.facts.name(def),
                        id: new.facts.node_id(&new.path, def),
                        before: was,
                        after: is,
                    },
                )
            })
            .collect()
    }

    /// Why the call no longer fits, if it did before.
    fn breaks(&self, facts: &Facts, site: &Site) -> Option<String> {
        let Expr::Call { arguments, .. } = facts.expr(site.expr) else { return None };
        let (mut positional, mut named) = (0usize, Vec::new());
        for argument in facts.list(arguments) {
            match argument {
                Argument::Positional(_) => positional += 1,
                Argument::Named(name, _) if facts.text(*name) != TYPE_ARGUMENT => named.push(facts.text(*name)),
                Argument::Named(..) => {}
                Argument::Spread(_) => return None,
            }
        }
        // An element gives a component its props, whether or not it takes any.
        if self.after.def.parameters.is_empty()
            && self.name.starts_with(char::is_uppercase)
            && facts.list(arguments).iter().all(|it| matches!(facts.expr(it.value()), Expr::Mapping(_)))
        {
            return None;
        }
        self.after.misfit(positional, &named)?;
        // A method that is called through its type is given its receiver first.
        let counts =
            [Some(positional), positional.checked_sub(1).filter(|_| self.before.def.traits.contains(Traits::METHOD))];
        let count = counts.into_iter().flatten().find(|count| self.before.misfit(*count, &named).is_none())?;
        self.after.misfit(count, &named)
    }
}

impl<'a> Function<'a> {
    fn shape(self) -> Vec<(&'a str, ParameterKind, bool)> {
        self.def.parameters.iter().map(|it| (self.facts.text(it.name), it.kind, it.default.is_some())).collect()
    }

    fn misfit(self, positional: usize, named: &[&str]) -> Option<String> {
        let shape = self.shape();
        let has = |wanted: ParameterKind| shape.iter().any(|(_, kind, _)| *kind == wanted);
        let places = shape.iter().filter(|(_, kind, _)| *kind == ParameterKind::Positional).count();
        if positional > places && !has(ParameterKind::Rest) {
            return Some(format!("gives {positional} arguments, but it now takes {places}"));
        }
        if let Some(unknown) =
            named.iter().find(|name| !has(ParameterKind::Keywords) && shape.iter().all(|(known, ..)| known != *name))
        {
            return Some(format!("gives `{unknown}`, which it no longer takes"));
        }
        let is_missing = |(place, (name, kind, has_default)): &(usize, &(&str, ParameterKind, bool))| {
            let is_given = named.contains(name) || *kind == ParameterKind::Positional && *place < positional;
            !is_given && !has_default && matches!(kind, ParameterKind::Positional | ParameterKind::KeywordOnly)
        };
        let (_, (name, ..)) = shape.iter().enumerate().find(is_missing)?;
        Some(format!("gives no argument for `{name}`"))
    }
}
