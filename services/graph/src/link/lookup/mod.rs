//! What a name refers to. Looking it up gives its declaration, and only reading that gives a value.
//!
//! A function, class or module is its own declaration. A variable is found as [`Value::Variable`], and a property as
//! its function, so every result of a lookup goes through [`Evaluator::read`] before it is used as a value.

mod members;
mod modules;
mod scopes;
mod sources;
mod variables;

use std::rc::Rc;

pub use members::Part;
use rustc_hash::{FxHashMap, FxHashSet};
use sightline_syntax::facts::{Expr, ExprId, ParameterKind, ScopeId, Space, Text, Traits};
use sightline_syntax::{FileId, Module};
pub use sources::Source;

use super::evaluate::{Evaluator, Interner};
use super::value::*;

/// Seen from another function or file, a scope has run to its end.
pub const END: u32 = u32::MAX;

/// What is worked out once for all of a file's sites.
#[derive(Default)]
pub struct Lookups {
    /// Each with a file that imports it, whose language's rules apply.
    pub modules: Vec<(Module, FileId)>,
    module_numbers: FxHashMap<(Module, Option<FileId>), u32>,
    imports: FxHashMap<(FileId, Text), u32>,
    /// The ids of library nodes.
    pub externals: Interner<String>,
    foreign: Interner<String>,
    /// By class and the hash of a member's name.
    parts: FxHashMap<(DefRef, u64), Rc<[Part]>>,
    /// The scopes whose wildcards the current search has been through, each with the hash of the name.
    searched: FxHashSet<(FileId, ScopeId, u64)>,
    search_depth: u32,
}

impl<'p> Evaluator<'p> {
    /// What `id` refers to. An import or another alias is looked up in `space`, unless it has one of its own.
    pub fn look_up(&mut self, context: Context, id: ExprId, space: Space) -> Values {
        let expr = self.facts(context.file).expr(id);
        let space = match expr {
            Expr::Name { space: own, .. } | Expr::Member { space: own, .. } if own != Space::Value => own,
            Expr::Name { .. } | Expr::Member { .. } | Expr::Import { .. } | Expr::Otherwise { .. } => space,
            Expr::Keyword { .. } => Space::Value,
            _ => return self.evaluate(context, id),
        };
        self.once((context, id, Some(space)), |this| this.declarations(context, expr, space))
    }

    fn declarations(&mut self, context: Context, expr: Expr, space: Space) -> Values {
        let (file, facts) = (context.file, self.facts(context.file));
        match expr {
            Expr::Name { scope, name, at, .. } => {
                let name = facts.text(name);
                self.in_scopes(context, scope, name, at, space).unwrap_or_else(|| self.unbound(file, name, space))
            }
            Expr::Import { module, name } => {
                let (module, name) = (self.resolve(file, module), facts.text(name));
                let library = self.library(module, Some(name), space);
                library.unwrap_or_else(|| self.members(file, Value::Module(module).into(), name, space))
            }
            Expr::Member { of, name, .. } => {
                let owners = self.evaluate(context, of);
                self.members(file, owners, facts.text(name), space)
            }
            Expr::Keyword { call, name } => self.keyword(context, call, facts.text(name)),
            Expr::Otherwise { first, second } => {
                let found = self.look_up(context, first, space);
                let is_found =
                    found.iter().any(|it| !matches!(it, Value::Unknown | Value::Builtin | Value::Foreign(_)));
                if is_found { found } else { self.look_up(context, second, space) }
            }
            _ => Value::Unknown.into(),
        }
    }

    /// A named argument is a parameter, which is no symbol, or else a field of what is made or searched.
    fn keyword(&mut self, context: Context, call: ExprId, name: &str) -> Values {
        let Expr::Call { callee, arguments } = self.facts(context.file).expr(call) else {
            return Value::Unknown.into();
        };
        let arguments = Arguments { caller: context, list: arguments };
        self.targets(callee, arguments).flat_map(|target| {
            let frame = self.frame_for(target, Some(arguments));
            let (facts, parameters) = match frame {
                Some(frame) => (self.facts(frame.function.file), &self.def(frame.function).parameters[..]),
                None => (self.facts(context.file), &[][..]),
            };
            let others =
                parameters.last().filter(|last| last.kind == ParameterKind::Keywords).and_then(|it| it.declared);
            let owners = match (target, frame.zip(others.map(|it| facts.expr(it)))) {
                _ if parameters.iter().any(|parameter| facts.text(parameter.name) == name) => {
                    return Value::Plain.into();
                }
                (Value::Class(class), _) => Value::Instance(class, FrameId::default()).into(),
                (_, Some((frame, Expr::ManyByKey { value, .. }))) => {
                    let inside = Context { file: frame.function.file, frame: self.enter(frame) };
                    self.evaluate(inside, value)
                }
                (Value::External(_, Shape::Described), _) => return Values::default(),
                (Value::External(_, Shape::Attribute) | Value::Unknown | Value::Returning(..), _) => {
                    return Value::Unknown.into();
                }
                _ => return Value::Plain.into(),
            };
            self.members(context.file, owners, name, Space::Value)
        })
    }

    /// The values of what a lookup found.
    pub fn read(&mut self, found: Values) -> Values {
        if !found.iter().any(|it| matches!(it, Value::Variable(_)) || self.is_property(*it)) {
            return found;
        }
        found.flat_map(|it| match (it, it.callable()) {
            (Value::Variable(variable), _) => self.bounded(|this| this.read_variable(variable)),
            (_, Some(getter)) if self.is_property(it) => self.result(getter.file, it, None),
            _ => it.into(),
        })
    }

    /// Whether reading `found` runs it.
    pub fn is_property(&self, found: Value) -> bool {
        match found {
            Value::Method(def, _) => self.def(def).traits.contains(Traits::PROPERTY),
            // Where a class is a value like any other, its property is just a function.
            Value::Function(def, _) => {
                self.def(def).traits.contains(Traits::PROPERTY) && !self.semantics(def.file).open_objects
            }
            _ => false,
        }
    }

    /// The node that declares what a lookup found. A local has none.
    pub fn declaration(&self, found: Value) -> Option<DefRef> {
        let Value::Variable(Variable { context, first, .. }) = found else { return found.callable() };
        self.facts(context.file).bindings_from(first).iter().find_map(|binding| Some(context.def(binding.declares?)))
    }

    /// The file in which what a lookup found is written.
    pub fn home(&self, found: Value) -> Option<FileId> {
        match found {
            Value::Variable(Variable { context, .. }) | Value::Record(context, _) => Some(context.file),
            other => other.callable().map(|def| def.file).or(self.module_file(other)),
        }
    }
}
