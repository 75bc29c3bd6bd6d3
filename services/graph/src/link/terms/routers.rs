//! Which router an expression is. A router is known by the place in the code that makes it.

use sightline_syntax::FileId;
use sightline_syntax::facts::{Expr, ExprId, Role, Space};
use sightline_syntax::frameworks::rows::{self, is_among};
use sightline_syntax::frameworks::{http_method, parts, takes_router};

use super::Place;
use crate::link::Key;
use crate::link::evaluate::Evaluator;
use crate::link::lookup::Source;
use crate::link::value::*;

/// What routes are added to, or what is mounted. The latter may be wrapped, listed, or a function that is given one.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Parent,
    Child,
}

impl Evaluator<'_> {
    /// At least one place, which has no router if none can be told.
    pub fn places(&mut self, context: Context, router: ExprId) -> Vec<Place> {
        let places = self.chase(context, router, Standing::Parent);
        if places.is_empty() { vec![Place::default()] } else { places }
    }

    /// The routers that mounting `child` mounts, each with the prefix that is stripped on the way to it.
    pub fn mounted(&mut self, context: Context, child: ExprId) -> Vec<(Key, String)> {
        let places = self.chase(context, child, Standing::Child);
        places.into_iter().filter_map(|place| Some((place.router?, place.below.join("/")))).collect()
    }

    fn router(&self, file: FileId, identity: std::fmt::Arguments<'_>) -> Place {
        Place {
            router: Some(Key::router(&format!("{} {identity}", self.manifest.read(file).path))),
            ..Place::default()
        }
    }

    /// The router that the function is given at `index`.
    pub fn parameter_router(&self, function: DefRef, index: usize) -> Place {
        self.router(function.file, format_args!("parameter {} {index}", function.def.0))
    }

    pub fn router_parameters(&self, function: DefRef) -> Vec<usize> {
        let (facts, parameters) = (self.facts(function.file), &self.def(function).parameters);
        (0..parameters.len())
            .filter(|at| takes_router(facts.text(parameters[*at].name), facts.text(parameters[*at].type_text)))
            .collect()
    }

    fn chase(&mut self, context: Context, id: ExprId, standing: Standing) -> Vec<Place> {
        let mut places = self.within_limits(|this| this.chase_once(context, id, standing)).unwrap_or_default();
        places.sort();
        places.dedup();
        places
    }

    fn chase_once(&mut self, context: Context, id: ExprId, standing: Standing) -> Vec<Place> {
        let facts = self.facts(context.file);
        let inner = match facts.expr(id) {
            Expr::Provider(framework) => {
                return vec![Place { router: Some(Key::router(facts.text(framework))), ..Place::default() }];
            }
            Expr::Call { .. } => return self.made_by(context, id, standing),
            Expr::Member { of, name, .. }
                if is_among(rows::SAME_ROUTER, facts.text(name)) && self.is_undeclared(context, id) =>
            {
                vec![of]
            }
            Expr::Member { of, name, .. } if self.is_undeclared(context, id) => {
                let owners = self.evaluate(context, of).into_iter();
                let entries = owners.flat_map(|owner| self.entries(context.file, owner, facts.text(name))).collect();
                return self.chase_all(context.file, entries, standing);
            }
            Expr::Name { .. }
            | Expr::Member { .. }
            | Expr::Import { .. }
            | Expr::Otherwise { .. }
            | Expr::Def(_)
            | Expr::Module(_) => {
                let found = self.look_up(context, id, Space::Value);
                return found.into_iter().flat_map(|found| self.held_by(context.file, found, standing)).collect();
            }
            Expr::Union(all) | Expr::Sequence(all) => facts.list(all).iter().map(|it| it.value()).collect(),
            Expr::Sum { left: first, right: second } | Expr::WithItem { of: first, value: second, .. } => {
                vec![first, second]
            }
            Expr::Unwrapped(inner) | Expr::Element(inner) => vec![inner],
            _ => Vec::new(),
        };
        let each = |expr| {
            // A long list must not use up what its last items need.
            if standing == Standing::Child
                && parts(facts, expr).is_some_and(|(name, ..)| is_among(rows::ROUTER_MAKERS, name))
            {
                self.refuel();
            }
            self.chase(context, expr, standing)
        };
        inner.into_iter().flat_map(each).collect()
    }

    fn is_undeclared(&mut self, context: Context, named: ExprId) -> bool {
        self.look_up(context, named, Space::Value).iter().all(|found| self.home(*found).is_none())
    }

    fn held_by(&mut self, asker: FileId, found: Value, standing: Standing) -> Vec<Place> {
        let sources = self.sources_of(found);
        let places = self.chase_all(asker, sources, standing);
        match found {
            // Only its type is known, so the variable stands for it.
            Value::Variable(it) if places.is_empty() => {
                vec![self.router(it.context.file, format_args!("variable {}", it.first.0))]
            }
            _ => places,
        }
    }

    fn chase_all(&mut self, asker: FileId, sources: Vec<Source>, standing: Standing) -> Vec<Place> {
        let each = |source| match source {
            Source::Written(context, expr) => self.chase(context, expr, standing),
            Source::Parameter(function, index) => vec![self.parameter_router(function, index)],
            Source::Value(module @ Value::Module(_)) => {
                let names = rows::MODULE_ROUTERS.into_iter().chain([sightline_syntax::semantics::member::CALL]);
                let found: Vec<Value> =
                    names.filter_map(|name| self.find(asker, module, name, Space::Value)).flatten().collect();
                let held =
                    |this: &mut Self| found.into_iter().flat_map(|it| this.held_by(asker, it, standing)).collect();
                self.within_limits(held).unwrap_or_default()
            }
            Source::Value(value) => value.callable().map(|def| self.stood_for(def, standing)).unwrap_or_default(),
        };
        sources.into_iter().flat_map(each).collect()
    }

    /// A view set or an actix handler is a router by itself, and a plugin is the router that it is given.
    fn stood_for(&self, def: DefRef, standing: Standing) -> Vec<Place> {
        let is_plugin = standing == Standing::Child && self.def(def).role == Role::Function;
        let given = self
            .router_parameters(def)
            .into_iter()
            .filter(|_| is_plugin)
            .map(|index| self.parameter_router(def, index));
        given.chain([self.router(def.file, format_args!("definition {}", def.def.0))]).collect()
    }

    fn made_by(&mut self, context: Context, call: ExprId, standing: Standing) -> Vec<Place> {
        let facts = self.facts(context.file);
        let (name, receiver, arguments) = parts(facts, call).unwrap_or(("", None, &[]));
        let returned = self.returned_from(context, call);
        let mut places = self.chase_all(context.file, returned, standing);
        let is_group = is_among(rows::GROUPS, name) && (name != "route" || arguments.len() == 1);
        let is_same = is_among(rows::SAME_ROUTER, name) || name == "route" || http_method(name).is_some();
        if let Some(receiver) = receiver.filter(|_| places.is_empty() && (is_group || is_same)) {
            places = self.chase(context, receiver, standing);
        }
        let prefix = facts.option(arguments, "path").or(arguments.first().map(|it| it.value())).filter(|_| is_group);
        let prefix =
            prefix.filter(|it| !matches!(facts.expr(*it), Expr::Def(_))).or(facts.option(arguments, rows::PREFIX_KEYS));
        match arguments {
            [prefix, handler] if name == "StripPrefix" => {
                let (prefixes, inner) =
                    (self.best_texts(context, prefix.value()), self.chase(context, handler.value(), standing));
                return inner.iter().flat_map(|place| prefixes.iter().map(|prefix| place.then(prefix))).collect();
            }
            _ if places.is_empty() => {
                let made = self.router(context.file, format_args!("call {}", call.0));
                let prefixes = prefix.map_or(vec![String::new()], |prefix| self.best_texts(context, prefix));
                places = prefixes.into_iter().map(|own| Place { own, ..made.clone() }).collect();
            }
            _ if is_group && standing == Standing::Parent => {
                let prefixes = prefix.map_or(vec![String::new()], |prefix| self.best_texts(context, prefix));
                places = places.iter().flat_map(|place| prefixes.iter().map(|prefix| place.then(prefix))).collect();
            }
            _ => {}
        }
        // Middleware wraps what it is given.
        if standing == Standing::Child && !is_group && !is_same && !is_among(rows::ROUTER_MAKERS, name) {
            arguments.iter().for_each(|argument| places.extend(self.chase(context, argument.value(), standing)));
        }
        places
    }
}
