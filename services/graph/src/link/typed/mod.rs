//! Evaluation by declared types. A type is stood for by its values, and a generic instance keeps its type arguments
//! unevaluated in its frame.

mod calls;
mod generics;
mod members;
mod names;
mod relations;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use sightline_syntax::FileId;
use sightline_syntax::facts::{Expr, ExprId, List, ScopeId, Traits};
use sightline_syntax::typing::{Typing, member};

use super::evaluate::{Evaluator, Interner};
use super::value::*;

/// What is worked out once for all of a file's sites.
#[derive(Default)]
pub struct Memory {
    foreign: Interner<String>,
    parts: FxHashMap<DefRef, Rc<[members::Part]>>,
    prelude: Option<FileId>,
    /// The scopes whose wildcards are being searched, each with the hash of the name.
    searching: Vec<(FileId, ScopeId, u64)>,
}

impl<'p> Evaluator<'p> {
    pub fn typing(&self, file: FileId) -> Option<&'static Typing> {
        self.manifest.read(file).typing
    }

    fn holds(&self, file: FileId, rule: impl FnOnce(&Typing) -> bool) -> bool {
        self.typing(file).is_some_and(rule)
    }

    pub fn type_of(&mut self, context: Context, expr: Expr, space: Space) -> Values {
        match expr {
            Expr::Name { .. } | Expr::Member { .. } | Expr::Import { .. } => {
                self.named(context, expr, space).flat_map(|value| self.read(value))
            }
            Expr::MethodNamed(method) => self.evaluate_in(context, method, Space::Method),
            Expr::Call { callee, arguments } => {
                let arguments = Arguments { caller: context, list: arguments };
                self.targets(callee, arguments).flat_map(|target| self.call_result(target, Some(arguments)))
            }
            Expr::InstanceOf(of) => self.instances(context, of, List::default()),
            Expr::Applied { of, arguments } => self.instances(context, of, arguments),
            Expr::Generic { of, index, bound } => {
                let actual = self.generic(context, of, index as usize);
                if actual.is_void() || actual[..] == [Value::Unknown] { self.evaluate(context, bound) } else { actual }
            }
            Expr::This(class) => {
                self.evaluate_in(context, class, Space::Type).flat_map(|it| self.this(it, context.frame))
            }
            Expr::Super(class) => {
                let class = context.def(class);
                Value::Super(class, self.receiver_of(class, context.frame)).into()
            }
            Expr::Expected { call, position } => self.expected(context, call, position as usize),
            Expr::ParameterOf { function, index } => {
                self.evaluate(context, function).flat_map(|function| self.parameter_of(function, index as usize))
            }
            Expr::Guarded { guard, value } => self.guarded(context, guard, value),
            Expr::Index { of, key } => {
                let key = self.evaluate(context, key);
                self.evaluate(context, of).flat_map(|value| self.indexed(context.file, value, &key))
            }
            Expr::Element(of) => self.evaluate(context, of).flat_map(|value| self.looped(context.file, value)),
            Expr::Entered(of) => self.evaluate(context, of).flat_map(|value| match value {
                Value::Instance(..) => {
                    self.find(context.file, value, member::VALUE, Space::Value).unwrap_or(value.into())
                }
                Value::External(..) | Value::Foreign(_) => Value::Unknown.into(),
                other => other.into(),
            }),
            _ => self.work_out(context, expr),
        }
    }

    /// A property's value; anything else as it is.
    fn read(&mut self, value: Value) -> Values {
        match value {
            Value::Function(def, _) | Value::Method(def, _) if self.def(def).traits.has(Traits::PROPERTY) => {
                self.call_result(value, None)
            }
            other => other.into(),
        }
    }

    fn indexed(&mut self, file: FileId, value: Value, key: &Values) -> Values {
        let named = match key[..] {
            [Value::Str(written, name)] => self.find(file, value, self.facts(written).text(name), Space::Value),
            // A tuple struct's fields are named by their positions.
            [Value::Int(position)]
                if self.holds(file, |typing| typing.methods_apart) && matches!(value, Value::Instance(..)) =>
            {
                self.find(file, value, &position.to_string(), Space::Value)
            }
            _ => None,
        };
        match (named.filter(|_| !self.holds(file, |typing| typing.overloads || typing.structural)), value) {
            (Some(member), _) => member,
            (_, Value::Collection(_)) => self.index(value, key),
            // Go writes a generic function's type arguments as an index.
            (_, Value::Function(..) | Value::Class(_)) if self.holds(file, |typing| typing.structural) => value.into(),
            _ => self.syntax_member(file, value, member::AT),
        }
    }

    fn looped(&mut self, file: FileId, value: Value) -> Values {
        match value {
            Value::Collection(_) => self.element(value),
            _ => self.syntax_member(file, value, member::ITEM),
        }
    }

    fn syntax_member(&mut self, file: FileId, value: Value, name: &str) -> Values {
        match value {
            Value::Nothing => Values::default(),
            Value::Instance(..) | Value::Record(..) if let Some(found) = self.find(file, value, name, Space::Value) => {
                found.flat_map(|member| self.read(member))
            }
            _ => Value::Unknown.into(),
        }
    }

    fn guarded(&mut self, context: Context, guard: ExprId, value: ExprId) -> Values {
        if let [Value::Function(guard, _)] = self.evaluate(context, guard)[..]
            && self.def(guard).traits.has(Traits::GUARD)
        {
            let tested = self.evaluate_all(Context::of(guard.file), self.def(guard).returns.iter().copied());
            if !tested.is_open() {
                return tested;
            }
        }
        self.evaluate(context, value)
    }
}
