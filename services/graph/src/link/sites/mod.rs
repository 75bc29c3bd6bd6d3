//! Turns a file's sites into edges and gaps.

mod calls;

use rustc_hash::FxHashSet;
use sightline_syntax::facts::{DefId, EdgeKind, Expr, ExprId, NodeKind, Protocol, Role, Site, SiteKind, Traits};
use sightline_syntax::{Facts, FileId, Manifest};

use super::evaluate::Evaluator;
use super::project::{Project, is_prelude};
use super::value::*;
use super::{Link, Links};
use crate::model::{NodeKey, Resolution};

pub struct Linker<'p> {
    evaluator: Evaluator<'p>,
    here: Context,
    facts: &'p Facts,
    links: Links,
    /// Library nodes that an edge leads to.
    externals: FxHashSet<u32>,
    /// Calls whose callee has been gone through with their arguments.
    followed: FxHashSet<FrameId>,
}

/// Where an edge starts, and what is known of it before its target is.
#[derive(Clone, Copy)]
struct Origin {
    owner: DefRef,
    line: u32,
    resolution: Resolution,
}

impl<'p> Linker<'p> {
    pub fn new(project: &'p Project, file: FileId) -> Linker<'p> {
        let evaluator = Evaluator::new(project);
        let (here, facts) = (Context::of(file), evaluator.facts(file));
        Linker {
            evaluator,
            here,
            facts,
            links: Links::default(),
            externals: FxHashSet::default(),
            followed: FxHashSet::default(),
        }
    }

    fn is_typed(&self) -> bool {
        self.evaluator.typing(self.here.file).is_some()
    }

    pub fn run(mut self) -> Links {
        if self.is_typed() {
            for (owner, kind, to) in self.evaluator.relations(self.here.file) {
                let line = self.evaluator.def(if kind == EdgeKind::Contains { to } else { owner }).lines.0;
                self.edge(Origin { owner, line, resolution: Resolution::Declaration }, kind, to);
            }
        } else {
            for def in self.facts.def_ids() {
                self.evaluator.refuel();
                self.hierarchy(self.here.def(def));
            }
        }
        for site in &self.facts.sites {
            self.evaluator.refuel();
            self.site(site);
        }
        for mount in &self.facts.mounts {
            self.evaluator.refuel();
            if let Some(router) = self.evaluator.home_of(self.here.file, mount.router) {
                self.links
                    .mounts
                    .push((self.evaluator.manifest.path(router).to_owned(), self.facts.text(mount.prefix).to_owned()));
            }
        }
        let Linker { mut links, evaluator, externals, .. } = self;
        links.edges.sort_unstable();
        links.edges.dedup();
        links.externals = externals.into_iter().map(|node| evaluator.externals.get(node).clone()).collect();
        links.externals.sort_unstable();
        links.dependencies = evaluator.manifest.into_dependencies();
        links
    }

    fn node(&self, def: DefRef) -> NodeKey {
        self.evaluator.manifest.read(def.file).node(def.def)
    }

    fn edge(&mut self, origin: Origin, kind: EdgeKind, to: DefRef) {
        if !is_prelude(to.file) && !is_prelude(origin.owner.file) {
            self.push(origin, kind, self.node(to));
        }
    }

    fn push(&mut self, Origin { owner, line, resolution }: Origin, kind: EdgeKind, to: NodeKey) {
        self.links.edges.push(Link { from: self.node(owner), to, kind, resolution, line });
    }

    fn edge_to_library(&mut self, origin: Origin, kind: EdgeKind, node: u32) {
        self.externals.insert(node);
        self.push(origin, kind, NodeKey::of(self.evaluator.externals.get(node)));
    }

    /// Inheritance for a class; overriding for a method.
    fn hierarchy(&mut self, owner: DefRef) {
        let def = self.facts.def(owner.def);
        let origin = Origin { owner, line: def.lines.0, resolution: Resolution::Declaration };
        let name = self.facts.text(def.name);
        let is_member = def.role == Role::Function && self.facts.def(def.parent).role == Role::Class;
        if is_member && name == self.evaluator.rules(owner.file).constructor() {
            return;
        }
        for base in self.evaluator.bases(if is_member { self.here.def(def.parent) } else { owner }) {
            match base {
                Value::Class(base) if is_member => {
                    let overridden = self.evaluator.method_named(base, name).filter(|method| *method != owner);
                    overridden.into_iter().for_each(|method| self.edge(origin, EdgeKind::Overrides, method));
                }
                Value::Class(base) if base != owner => {
                    let is_abstract = self.evaluator.def(base).traits.has(Traits::ABSTRACT);
                    self.edge(origin, if is_abstract { EdgeKind::Implements } else { EdgeKind::Inherits }, base);
                }
                _ => {}
            }
        }
    }

    fn site(&mut self, site: &Site) {
        let origin = Origin { owner: self.here.def(site.owner), line: site.line, resolution: Resolution::Declaration };
        match site.kind {
            SiteKind::Call { .. } | SiteKind::Reflection | SiteKind::Implicit => self.call(origin, site),
            SiteKind::Use => self.usage(origin, site.expr),
            SiteKind::Iterate => self.iteration(Origin { resolution: Resolution::Member, ..origin }, site.expr),
            SiteKind::Raise => {
                for class in self.values(site.expr).into_iter().filter(|value| matches!(value, Value::Class(_))) {
                    self.call_edge(Origin { resolution: Resolution::Name, ..origin }, site.kind, class);
                }
            }
            SiteKind::Mention => self.types(origin, EdgeKind::References, site.expr),
            SiteKind::To(EdgeKind::Returns) => self.types(origin, EdgeKind::Returns, site.expr),
            SiteKind::To(kind @ (EdgeKind::Imports | EdgeKind::UsesAppInstance)) => {
                self.import(origin, kind, site.expr)
            }
            SiteKind::To(kind) => {
                for value in self.values(site.expr) {
                    self.subject(kind, value).into_iter().for_each(|target| self.edge(origin, kind, target));
                }
            }
            SiteKind::From(kind) => {
                for value in self.values(site.expr) {
                    self.subject(kind, value)
                        .into_iter()
                        .for_each(|owner| self.edge(Origin { owner, ..origin }, kind, origin.owner));
                }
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
            Expr::Member { .. } => Resolution::Member,
            _ => Resolution::Value,
        }
    }

    fn usage(&mut self, origin: Origin, expr: ExprId) {
        let origin = Origin { resolution: self.resolution(expr), ..origin };
        let used = match self.facts.expr(expr) {
            named @ (Expr::Name { .. } | Expr::Member { .. }) if self.is_typed() => {
                self.evaluator.named(self.here, named, Space::Value)
            }
            Expr::Member { of, name } => {
                self.values(of).flat_map(|value| self.evaluator.unread_member(value, self.facts.text(name)))
            }
            _ => self.values(expr),
        };
        for value in used {
            if let Some(def) = value.callable().filter(|def| *def != origin.owner) {
                self.edge(
                    origin,
                    if self.evaluator.def(def).traits.has(Traits::PROPERTY)
                        && (self.is_typed() || self.evaluator.is_property(value))
                    {
                        EdgeKind::Reads
                    } else {
                        EdgeKind::References
                    },
                    def,
                );
            }
        }
    }

    fn iteration(&mut self, origin: Origin, expr: ExprId) {
        for iterable in self.values(expr).into_iter().filter(|value| matches!(value, Value::Instance(..))) {
            let iterators = self.evaluator.protocol_result(iterable, Protocol::Iterate);
            let steps = iterators.flat_map(|iterator| self.evaluator.protocol_member(iterator, Protocol::Next));
            for method in self.evaluator.protocol_member(iterable, Protocol::Iterate).with(steps) {
                self.call_edge(origin, SiteKind::Iterate, method);
            }
        }
    }

    /// Edges to every class that a declared type mentions.
    fn types(&mut self, origin: Origin, kind: EdgeKind, expr: ExprId) {
        match self.facts.expr(expr) {
            Expr::Many(inner) | Expr::TypeOf(inner) | Expr::Returning(inner) => self.types(origin, kind, inner),
            Expr::InstanceOf(of) | Expr::Applied { of, .. } if self.is_typed() => {
                let arguments = if let Expr::Applied { arguments, .. } = self.facts.expr(expr) {
                    self.facts.list(arguments)
                } else {
                    &[]
                };
                for value in self.evaluator.classes_named(self.here, of, arguments.len()) {
                    if let Value::Class(class) = value
                        && class != origin.owner
                    {
                        self.edge(origin, kind, class);
                    }
                }
                arguments.iter().for_each(|argument| self.types(origin, kind, argument.value()));
            }
            Expr::Signature { parameters, result } => {
                let parts = self.facts.list(parameters).iter().map(|parameter| parameter.value());
                parts.chain([result]).for_each(|part| self.types(origin, kind, part));
            }
            Expr::ManyByKey { key, value } => {
                [key, value].into_iter().for_each(|inner| self.types(origin, kind, inner))
            }
            Expr::Union(parts) | Expr::Sequence(parts) => {
                self.facts.list(parts).iter().for_each(|part| self.types(origin, kind, part.value()))
            }
            _ => {
                for value in self.values(expr) {
                    if let Value::Instance(class, _) = value {
                        self.edge(origin, kind, class);
                    }
                }
            }
        }
    }

    /// An edge to what is imported if that is a node, and else to the file that defines it.
    fn import(&mut self, origin: Origin, kind: EdgeKind, expr: ExprId) {
        let origin = if kind == EdgeKind::Imports {
            Origin { owner: self.here.def(DefId::default()), ..origin }
        } else {
            origin
        };
        let before = self.links.edges.len();
        for value in self.values(expr) {
            match (value, value.callable()) {
                (_, Some(def)) => self.edge(origin, kind, def),
                (Value::Module(module), _) if self.is_typed() => {
                    for file in self.evaluator.package_files(module) {
                        self.edge(origin, kind, DefRef { file, def: DefId::default() });
                    }
                }
                (Value::External(node, Shape::Class | Shape::Other), _)
                    if self.evaluator.home_of(self.here.file, expr).is_none_or(|home| home == self.here.file) =>
                {
                    self.edge_to_library(origin, kind, node);
                }
                _ => {}
            }
        }
        if self.links.edges.len() == before
            && let Some(file) = self.evaluator.home_of(self.here.file, expr).filter(|file| *file != self.here.file)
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
