//! Turns a file's sites into edges and gaps.

mod calls;
mod claims;
mod data;
mod names;
mod rpc;

use std::ops::Range;

use rustc_hash::FxHashSet;
use sightline_syntax::facts::{DefId, EdgeKind, Expr, ExprId, NodeKind, Protocol, Role, Site, SiteKind};
use sightline_syntax::{Facts, FileId};

use super::evaluate::Evaluator;
use super::project::Revision;
use super::source_file::is_prelude;
use super::value::*;
use super::{Link, Links};
use crate::model::{NodeKey, Resolution, Tie};

pub struct Linker<'p> {
    evaluator: Evaluator<'p>,
    here: Context,
    facts: &'p Facts,
    links: Links,
    /// Library nodes that an edge leads to.
    externals: FxHashSet<u32>,
    /// Calls whose callee has been gone through with their arguments.
    followed: FxHashSet<FrameId>,
    /// The names of variables so far, each with its edges, in case a member follows.
    qualifiers: Vec<(ExprId, Range<usize>)>,
}

/// Where an edge starts, and what is known of it before its target is.
#[derive(Clone, Copy)]
struct Origin {
    owner: DefRef,
    line: u32,
    /// Where the site is, if it is one of the owner's own.
    offset: Option<u32>,
    resolution: Resolution,
    tie: Tie,
}

impl Origin {
    fn new(owner: DefRef, line: u32) -> Origin {
        Origin { owner, line, offset: None, resolution: Resolution::Declaration, tie: Tie::Named }
    }
}

impl<'p> Linker<'p> {
    pub fn new(revision: Revision<'p>, file: FileId) -> Linker<'p> {
        let evaluator = Evaluator::new(revision);
        let (here, facts) = (Context::of(file), evaluator.facts(file));
        let (links, externals, followed, qualifiers) = Default::default();
        Linker { evaluator, here, facts, links, externals, followed, qualifiers }
    }

    pub fn run(mut self) -> Links {
        // Looking up a name in a wildcard's own path tries that wildcard. Begun there, the cycle would leave it empty.
        for path in
            self.facts.wildcards().filter(|it| matches!(self.facts.expr(*it), Expr::Member { .. } | Expr::Name { .. }))
        {
            self.evaluator.refuel();
            self.evaluator.evaluate(self.here, path);
        }
        self.evaluator.refuel();
        for (owner, kind, to) in self.evaluator.relations(self.here.file) {
            let line = self.evaluator.def(if kind == EdgeKind::Contains { to } else { owner }).lines.0;
            // A type that happens to have an interface's methods does not name the interface.
            let is_implicit = kind == EdgeKind::Implements && self.evaluator.semantics(owner.file).implicit_interfaces;
            self.edge(
                Origin { tie: if is_implicit { Tie::Indirect } else { Tie::Named }, ..Origin::new(owner, line) },
                kind,
                to,
            );
        }
        for class in self.facts.def_ids().filter(|def| self.facts.def(*def).role == Role::Class) {
            self.evaluator.refuel();
            if self.evaluator.ancestry(self.here.def(class)).is_library_made {
                self.links.extend_libraries.push(self.node(self.here.def(class)));
            }
        }
        for site in &self.facts.sites {
            self.evaluator.refuel();
            self.site(site);
        }
        self.tables();
        for term in &self.facts.terms {
            self.evaluator.refuel();
            self.term(term);
        }
        self.rpc();
        let Linker { mut links, evaluator, externals, .. } = self;
        links.edges.sort_unstable();
        links.edges.dedup();
        links.edges.shrink_to_fit();
        links.claims.sort_unstable();
        links.claims.dedup();
        links.unknown.sort_unstable();
        links.unknown.dedup_by_key(|(span, _)| *span);
        links.externals.extend(externals.into_iter().map(|node| evaluator.lookups.externals.get(node).clone()));
        links.externals.sort_unstable();
        links.externals.dedup();
        links.dependencies = evaluator.manifest.into_dependencies();
        links
    }

    fn origin(&self, site: &Site) -> Origin {
        Origin { offset: Some(site.span.start), ..Origin::new(self.here.def(site.owner), site.line) }
    }

    fn node(&self, def: DefRef) -> NodeKey {
        self.evaluator.manifest.read(def.file).node(def.def)
    }

    fn edge(&mut self, origin: Origin, kind: EdgeKind, to: DefRef) {
        if !is_prelude(to.file) && !is_prelude(origin.owner.file) {
            self.push(origin, kind, self.node(to), self.evaluator.def(to).role != Role::Variable);
        }
    }

    /// An edge from an initialiser starts at its holder. With `echoes`, the file or class in which it runs has it too.
    fn push(&mut self, origin: Origin, kind: EdgeKind, to: NodeKey, mut echoes: bool) {
        use EdgeKind::*;

        let Origin { owner, line, offset, resolution, tie } = origin;
        let mut link = Link { from: self.node(owner), to, kind, resolution, tie, line };
        let is_structural =
            matches!(kind, Imports | ImportsSideEffect | Contains | MapsTo | Handles | Guards | DelegatesTo);
        for holder in
            offset.filter(|_| !is_structural).into_iter().flat_map(|at| self.facts.initialised_at(owner.def, at))
        {
            let (from, def) = (self.node(self.here.def(holder)), self.facts.def(holder));
            // A decorator is called once, by the code around the function.
            let kind = if kind.is_call() && def.role != Role::Variable { References } else { kind };
            self.links.edges.extend((from != to).then_some(Link { from, kind, tie, ..link }));
            echoes &= def.kind != NodeKind::Macro;
            link.tie = Tie::Echo;
        }
        if link.tie != Tie::Echo || echoes {
            self.links.edges.push(link);
        }
    }

    fn edge_to_library(&mut self, origin: Origin, kind: EdgeKind, node: u32) {
        self.externals.insert(node);
        self.push(origin, kind, NodeKey::of(self.evaluator.lookups.externals.get(node)), true);
    }

    fn site(&mut self, site: &Site) {
        let origin = self.origin(site);
        let named = match (site.kind, self.facts.expr(site.expr)) {
            (SiteKind::Call { .. } | SiteKind::Reflection | SiteKind::Implicit, Expr::Call { callee, .. }) => callee,
            _ => site.expr,
        };
        let found = self.declarations(named);
        let form = self.account(site, named, &found);
        if !site.span.is_empty() || site.kind == SiteKind::Use {
            self.note_qualifier(named, &found);
            self.note_type_qualifier(named, &found);
            self.variables(origin, site, named, &found);
        }
        match site.kind {
            SiteKind::Call { .. } | SiteKind::Reflection | SiteKind::Implicit => self.call(origin, site, &found, form),
            SiteKind::Use | SiteKind::Write | SiteKind::To(EdgeKind::Returns) => self.usage(origin, site, &found),
            SiteKind::Base => {}
            SiteKind::Iterate => {
                self.iteration(Origin { resolution: Resolution::Member, tie: Tie::Indirect, ..origin }, site.expr)
            }
            SiteKind::Raise => {
                for class in self.values(site.expr).into_iter().filter(|value| matches!(value, Value::Class(_))) {
                    self.call_edge(
                        Origin { resolution: Resolution::Name, tie: Tie::Indirect, ..origin },
                        site.kind,
                        class,
                    );
                }
            }
            SiteKind::To(kind @ (EdgeKind::Imports | EdgeKind::UsesAppInstance)) => {
                self.import(origin, kind, site.expr, &found)
            }
            SiteKind::To(kind @ EdgeKind::Redeclares) => {
                let namesakes: Vec<DefRef> = found.iter().filter_map(|it| self.evaluator.declaration(*it)).collect();
                for other in self.evaluator.redeclarations(origin.owner, &namesakes) {
                    self.edge(Origin::new(origin.owner, site.line), kind, other);
                }
            }
            SiteKind::To(kind) => {
                for value in self.values(site.expr) {
                    let is_named = found.contains(&value) || matches!(value, Value::Resource(_));
                    let origin = Origin { tie: if is_named { Tie::Named } else { Tie::Indirect }, ..origin };
                    self.subject(kind, value).into_iter().for_each(|target| self.edge(origin, kind, target));
                }
            }
            SiteKind::From(kind) => {
                let mut owners: Vec<DefRef> =
                    self.values(site.expr).into_iter().filter_map(|it| self.subject(kind, it)).collect();
                // A variable that holds a computed function stands for it.
                owners.extend(
                    found
                        .iter()
                        .filter(|it| matches!(it, Value::Variable(_)))
                        .filter_map(|it| self.evaluator.declaration(*it)),
                );
                owners.into_iter().for_each(|owner| self.edge(Origin::new(owner, site.line), kind, origin.owner));
            }
            SiteKind::ToEndpoints(kind) => self.endpoints(origin, kind, site.expr),
        }
    }

    fn values(&mut self, expr: ExprId) -> Values {
        self.evaluator.evaluate(self.here, expr)
    }

    fn resolution(&self, expr: ExprId) -> Resolution {
        match self.facts.expr(expr) {
            Expr::Name { .. } => Resolution::Name,
            Expr::Member { of, .. } if matches!(self.facts.expr(of), Expr::Super(_)) => Resolution::Super,
            Expr::Member { .. } | Expr::Keyword { .. } | Expr::Otherwise { .. } => Resolution::Member,
            _ => Resolution::Value,
        }
    }

    fn iteration(&mut self, origin: Origin, expr: ExprId) {
        for iterable in self.values(expr).into_iter().filter(|value| matches!(value, Value::Instance(..))) {
            let iterators = self.evaluator.protocol_result(self.here.file, iterable, Protocol::Iterate);
            let steps = iterators.flat_map(|iterator| self.evaluator.protocol_member(iterator, Protocol::Next));
            for method in self.evaluator.protocol_member(iterable, Protocol::Iterate).with(steps) {
                self.call_edge(origin, SiteKind::Iterate, method);
            }
        }
    }

    /// An edge to what is imported if that is a function or class, and else to the file that defines it.
    fn import(&mut self, origin: Origin, kind: EdgeKind, expr: ExprId, found: &Values) {
        let owner = if kind == EdgeKind::Imports { self.here.def(DefId::default()) } else { origin.owner };
        let (origin, before) = (Origin { owner, ..origin }, self.links.edges.len());
        let module = match self.facts.expr(expr) {
            Expr::Import { module, .. } => {
                self.evaluator.import(self.here.file, module).first().and_then(|it| self.evaluator.module_file(*it))
            }
            _ => None,
        };
        for value in self.values(expr) {
            let origin = Origin { tie: if found.contains(&value) { Tie::Named } else { Tie::Indirect }, ..origin };
            match (value, value.callable()) {
                (_, Some(def)) => self.edge(origin, kind, def),
                (Value::Module(module), _) => {
                    for file in self.evaluator.package_files(module) {
                        self.edge(origin, kind, DefRef { file, def: DefId::default() });
                    }
                }
                (Value::External(node, shape), _) if shape != Shape::Instance && module.is_none() => {
                    self.edge_to_library(origin, kind, node);
                }
                _ => {}
            }
        }
        if self.links.edges.len() == before
            && let Some(file) = self.evaluator.home_of(self.here.file, expr).or(module)
            && file != self.here.file
        {
            self.edge(origin, kind, DefRef { file, def: DefId::default() });
        }
    }

    /// The node that `value` stands for in an edge of `kind`. Method names such as `update` are too common to count
    /// on anything but a model, a schema or a store.
    fn subject(&mut self, kind: EdgeKind, value: Value) -> Option<DefRef> {
        let kinds: &[NodeKind] = match kind {
            EdgeKind::Reads | EdgeKind::Writes => &[NodeKind::Model],
            EdgeKind::Validates | EdgeKind::Transforms => &[NodeKind::Schema, NodeKind::Dto, NodeKind::Model],
            _ => &[],
        };
        match value {
            Value::Resource(def) => Some(def),
            Value::Class(class) | Value::Instance(class, _) => {
                (kinds.is_empty() || self.evaluator.descends_from(class, kinds)).then_some(class)
            }
            other => other.callable().filter(|_| kinds.is_empty()),
        }
    }

    fn endpoints(&mut self, origin: Origin, kind: EdgeKind, expr: ExprId) {
        let file = match kind {
            EdgeKind::ImportsSideEffect => {
                self.values(expr).iter().find_map(|value| self.evaluator.module_file(*value))
            }
            _ => self.evaluator.home_of(self.here.file, expr),
        };
        let Some(file) = file else { return };
        let (facts, origin) = (self.evaluator.facts(file), Origin { owner: self.here.def(DefId::default()), ..origin });
        for def in facts.def_ids().filter(|def| facts.def(*def).kind == NodeKind::ApiEndpoint) {
            self.edge(origin, kind, DefRef { file, def });
        }
    }
}
