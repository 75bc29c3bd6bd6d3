//! The identifier of a site: bound to a declaration, known to be something else, or unknown.

use sightline_syntax::facts::{EdgeKind, Expr, ExprId, NodeKind, Role, Site, SiteKind, Space, Strength, Traits};
use sightline_syntax::semantics::member;

use super::{Linker, Origin};
use crate::link::value::*;
use crate::model::{Form, Tie};

impl Linker<'_> {
    /// What the name or member `named` refers to. Any other expression declares nothing.
    pub(super) fn declarations(&mut self, named: ExprId) -> Values {
        match self.facts.expr(named) {
            Expr::Name { .. }
            | Expr::Member { .. }
            | Expr::Import { .. }
            | Expr::Keyword { .. }
            | Expr::Otherwise { .. }
            | Expr::Def(_) => self.evaluator.look_up(self.here, named, Space::Value),
            _ => Values::default(),
        }
    }

    /// Records the site's identifier as unknown unless `found` accounts for it, and then gives its form.
    pub(super) fn account(&mut self, site: &Site, named: ExprId, found: &Values) -> Option<Form> {
        let form = self.unknown_form(named, found)?;
        self.links.unknown.extend((!site.span.is_empty()).then_some((site.span, form)));
        Some(form)
    }

    fn unknown_form(&mut self, named: ExprId, found: &Values) -> Option<Form> {
        let is_missing = found.is_empty() || found.contains(&Value::Unknown);
        // A type that nothing declares is only taken to be a library's.
        let is_guessed = found.iter().any(|it| matches!(it, Value::Foreign(_)));
        match self.facts.expr(named) {
            Expr::Name { scope, name, .. } if is_missing || is_guessed => {
                // A type parameter, or an import that leads nowhere, is still not some other declaration.
                let scopes = std::iter::successors(Some(scope), |scope| self.facts.scope(*scope).parent);
                let bindings =
                    scopes.map(|scope| self.facts.bindings(scope, self.facts.text(name))).find(|all| !all.is_empty());
                let is_own = bindings.is_some_and(|all| {
                    is_guessed || all.iter().all(|it| matches!(self.facts.expr(it.value), Expr::Generic { .. }))
                });
                (!is_own).then_some(Form::Name)
            }
            Expr::Import { .. } => is_missing.then_some(Form::Name),
            Expr::Keyword { .. } => is_missing.then_some(Form::Attribute),
            Expr::Otherwise { .. } => (is_missing || is_guessed).then_some(Form::Either),
            Expr::Member { of, .. } => {
                let owners = self.values(of);
                let is_declared = !found.is_empty() && found.iter().all(|it| self.evaluator.home(*it).is_some());
                let is_open = |owner: &Value| self.may_be_anything(of, *owner);
                // What a literal holds under a key may be unknown, but the key is the literal's own.
                let is_literal = !owners.is_empty() && owners.iter().all(|it| matches!(it, Value::Collection(_)));
                let is_unknown = !is_declared
                    && (self.evaluator.semantics(self.here.file).open_types
                        || !is_literal && (is_missing || owners.iter().any(is_open)));
                let in_module = owners
                    .iter()
                    .any(|owner| matches!(owner, Value::Module(_) | Value::Record(..) | Value::Foreign(_)));
                is_unknown.then(|| match () {
                    () if in_module => Form::Either,
                    () if self.is_no_module(of) => Form::Attribute,
                    () => Form::Member,
                })
            }
            _ => None,
        }
    }

    /// Whether `written` is an instance, or an attribute that one has from a library's class.
    fn is_no_module(&mut self, written: ExprId) -> bool {
        let holder = match self.facts.expr(written) {
            Expr::Member { of, .. } if self.declarations(written).iter().all(|it| *it == Value::Unknown) => of,
            _ => written,
        };
        let values = self.values(holder);
        let is_object = |value: &Value| match *value {
            Value::Instance(class, _) => holder == written || self.evaluator.ancestry(class).external.is_some(),
            _ => false,
        };
        !values.is_empty() && values.iter().all(is_object)
    }

    /// Whether `owner`, which seems to be a library's, may really be an object of the source.
    fn may_be_anything(&self, written: ExprId, owner: Value) -> bool {
        match owner {
            Value::External(_, Shape::Attribute | Shape::Other) => {
                !self.evaluator.semantics(self.here.file).closed_libraries
            }
            Value::Builtin => !matches!(self.facts.expr(written), Expr::Name { .. }),
            _ => false,
        }
    }

    /// Edges to the variables among `found`.
    pub(super) fn variables(&mut self, origin: Origin, site: &Site, named: ExprId, found: &Values) {
        let origin = Origin { resolution: self.resolution(named), ..origin };
        for value in found.iter().filter(|it| matches!(it, Value::Variable(_))) {
            let Some(def) = self.evaluator.declaration(*value) else { continue };
            let kind = match (site.kind, self.evaluator.def(def).kind) {
                (SiteKind::To(EdgeKind::Imports), _) => EdgeKind::Imports,
                (_, NodeKind::TypeAlias | NodeKind::Macro) | (SiteKind::Base, _) => EdgeKind::References,
                // A key of a Go map may be a constant, which is only read.
                (SiteKind::Write, kind)
                    if kind == NodeKind::Field || !matches!(self.facts.expr(named), Expr::Otherwise { .. }) =>
                {
                    EdgeKind::Writes
                }
                (SiteKind::Call { .. }, _) if self.is_setter(*value) => EdgeKind::Writes,
                _ => EdgeKind::Reads,
            };
            if def != origin.owner {
                let owner = if kind == EdgeKind::Imports { self.here.def(Default::default()) } else { origin.owner };
                let first = self.links.edges.len();
                self.edge(Origin { owner, ..origin }, kind, def);
                self.qualifiers.push((named, first..self.links.edges.len()));
            }
        }
    }

    /// Whether `found` is a generated method that takes a value for its field.
    fn is_setter(&self, found: Value) -> bool {
        let Value::Variable(Variable { context, first, .. }) = found else { return false };
        let (facts, binding) =
            (self.evaluator.facts(context.file), self.evaluator.facts(context.file).bindings_from(first)[0]);
        let is_generated = binding.strength == Strength::Item;
        is_generated
            && matches!(facts.expr(binding.value), Expr::Signature { parameters, .. } if !facts.list(parameters).is_empty())
    }

    /// Edges to the functions and classes that a name is, or that the variable it names holds.
    pub(super) fn usage(&mut self, origin: Origin, site: &Site, found: &Values) {
        let origin = Origin { resolution: self.resolution(site.expr), ..origin };
        let kind = if let SiteKind::To(kind) = site.kind { kind } else { EdgeKind::References };
        let arity = (found.len() > 1).then(|| self.facts.type_arity(site.expr)).flatten();
        let fits = |this: &Self, def: DefRef| arity == Some(this.evaluator.def(def).generics as usize);
        let any_fits = found.iter().filter_map(|it| it.callable()).any(|def| fits(self, def));
        for value in found.iter().copied() {
            match value.callable() {
                Some(def) if def == origin.owner || any_fits && !fits(self, def) => {}
                Some(def) if self.evaluator.is_property(value) => self.property(origin, site, def),
                Some(def) => self.edge(origin, kind, def),
                None if site.kind != SiteKind::Write && matches!(value, Value::Variable(_)) => {
                    self.held(origin, kind, value)
                }
                None => {}
            }
        }
    }

    fn held(&mut self, origin: Origin, kind: EdgeKind, variable: Value) {
        let declaration = self.evaluator.declaration(variable).map(|def| self.evaluator.def(def));
        let is_type = kind == EdgeKind::Returns || declaration.is_some_and(|def| def.kind == NodeKind::TypeAlias);
        for value in self.evaluator.read(variable.into()) {
            let def = if let Value::Instance(class, _) = value { is_type.then_some(class) } else { value.callable() };
            if let Some(def) = def.filter(|def| *def != origin.owner) {
                self.edge(Origin { tie: Tie::Indirect, ..origin }, kind, def);
            }
        }
    }

    fn property(&mut self, origin: Origin, site: &Site, getter: DefRef) {
        if site.kind != SiteKind::Write {
            return self.edge(origin, EdgeKind::Reads, getter);
        }
        self.edge(origin, EdgeKind::Writes, getter);
        let (facts, def) = (self.evaluator.facts(getter.file), self.evaluator.def(getter));
        let class = Some(facts.def(def.parent)).filter(|class| class.role == Role::Class);
        let name = [facts.text(def.name), member::SETTER].concat();
        for binding in class.into_iter().flat_map(|class| facts.bindings(class.scope, &name)) {
            if let Expr::Def(def) = facts.expr(binding.value) {
                self.edge(origin, EdgeKind::Writes, DefRef { def, ..getter });
            }
        }
    }

    /// In `Color.Red`, the edge that was made to a member called `Color` belongs to the type.
    pub(super) fn note_type_qualifier(&mut self, named: ExprId, found: &Values) -> Option<()> {
        let Expr::Member { of, .. } = self.facts.expr(named) else { return None };
        let Expr::Name { name, .. } = self.facts.expr(of) else { return None };
        let applies = self.evaluator.semantics(self.here.file).members_share_type_names;
        let member = self.evaluator.declaration(*found.first().filter(|_| applies)?)?;
        let def = self.evaluator.def(member);
        let class = DefRef { def: def.parent, ..member };
        let is_static = matches!(def.kind, NodeKind::EnumMember | NodeKind::Constant)
            || def.role == Role::Function && !def.traits.contains(Traits::METHOD);
        if !is_static || self.evaluator.name_of(class) != self.facts.text(name) {
            return None;
        }
        let namesake = *self.declarations(of).first()?;
        let namesake = self.evaluator.declaration(namesake).filter(|it| *it != class)?;
        let (namesake, class) = (self.node(namesake), self.node(class));
        let edge = self.links.edges.iter_mut().rfind(|edge| edge.to == namesake)?;
        (edge.to, edge.kind) = (class, EdgeKind::References);
        Some(())
    }

    /// In `api.load()`, where `api` is a literal of functions, only `load` matters and not all else that `api` holds.
    pub(super) fn note_qualifier(&mut self, named: ExprId, found: &Values) {
        let Expr::Member { of, .. } = self.facts.expr(named) else { return };
        let Some((_, edges)) = self.qualifiers.iter().rev().take(4).find(|(expr, _)| *expr == of).cloned() else {
            return;
        };
        if found.iter().all(|it| self.evaluator.declaration(*it).is_some())
            && self.values(of).iter().all(|owner| matches!(owner, Value::Collection(_)))
        {
            self.links.edges[edges]
                .iter_mut()
                .filter(|edge| edge.tie == Tie::Named)
                .for_each(|edge| edge.tie = Tie::Qualifier);
        }
    }
}
