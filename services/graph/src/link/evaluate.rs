//! Evaluates expressions on demand, within fixed limits. What lies beyond a limit is unknown, never guessed.

use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use sightline_syntax::facts::{Def, Expr, ExprId, List, Role, Space};
use sightline_syntax::semantics::Semantics;
use sightline_syntax::{Facts, FileId, Rules};

use super::classes::Ancestry;
use super::lookup::Lookups;
use super::project::{Recorder, Revision};
use super::value::*;

/// Expressions evaluated for one site.
const FUEL: u32 = 2000;
const MAX_NESTING: u32 = 120;

/// Gives each distinct item a small number.
pub struct Interner<T> {
    pub items: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T> Default for Interner<T> {
    fn default() -> Interner<T> {
        Interner { items: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn intern(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }

    pub fn get(&self, number: u32) -> &T {
        &self.items[number as usize]
    }
}

pub struct Evaluator<'p> {
    pub manifest: Recorder<'p>,
    /// Values, and with a space, what names were found to mean. An entry is empty while it is being worked out, which
    /// ends cycles.
    known: FxHashMap<(Context, ExprId, Option<Space>), Values>,
    frames: Interner<Frame>,
    pub lookups: Lookups,
    pub ancestries: FxHashMap<DefRef, Rc<Ancestry>>,
    fuel: u32,
    nesting: u32,
}

impl<'p> Evaluator<'p> {
    pub fn new(revision: Revision<'p>) -> Evaluator<'p> {
        Evaluator {
            manifest: Recorder::new(revision),
            known: FxHashMap::default(),
            frames: Interner::default(),
            lookups: Lookups::default(),
            ancestries: FxHashMap::default(),
            fuel: FUEL,
            nesting: 0,
        }
    }

    pub fn refuel(&mut self) {
        self.fuel = FUEL;
    }

    pub fn facts(&self, file: FileId) -> &'p Facts {
        &self.manifest.read(file).facts
    }

    pub fn def(&self, def: DefRef) -> &'p Def {
        self.facts(def.file).def(def.def)
    }

    pub fn rules(&self, file: FileId) -> &'static dyn Rules {
        self.manifest.read(file).rules()
    }

    pub fn semantics(&self, file: FileId) -> &'static Semantics {
        self.manifest.read(file).semantics
    }

    pub fn name_of(&self, def: DefRef) -> &'p str {
        self.facts(def.file).name(def.def)
    }

    pub fn enter(&mut self, frame: Frame) -> FrameId {
        FrameId(self.frames.intern(frame) + 1)
    }

    pub fn frame(&self, frame: FrameId) -> Option<Frame> {
        frame.0.checked_sub(1).map(|number| *self.frames.get(number))
    }

    /// The call of `function` that `frame` is, or is enclosed by.
    pub fn frame_of(&self, function: DefRef, mut frame: FrameId) -> FrameId {
        while let Some(found) = self.frame(frame).filter(|found| found.function != function) {
            frame = found.closure;
        }
        frame
    }

    /// Runs `work` one level deeper, unless a limit has been reached.
    pub fn within_limits<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.fuel == 0 || self.nesting >= MAX_NESTING {
            return None;
        }
        self.fuel -= 1;
        self.nesting += 1;
        let result = work(self);
        self.nesting -= 1;
        Some(result)
    }

    pub fn bounded(&mut self, work: impl FnOnce(&mut Self) -> Values) -> Values {
        self.within_limits(work).unwrap_or(Value::Unknown.into())
    }

    /// Does `work` once for an expression's value, or for what it means in a space.
    pub fn once(&mut self, key: (Context, ExprId, Option<Space>), work: impl FnOnce(&mut Self) -> Values) -> Values {
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        self.bounded(|this| {
            this.known.insert(key, Values::default());
            let values = work(this);
            this.known.insert(key, values.clone());
            values
        })
    }

    pub fn evaluate(&mut self, context: Context, id: ExprId) -> Values {
        let expr = self.facts(context.file).expr(id);
        let value = match expr {
            Expr::Unknown => Value::Unknown,
            Expr::Plain => Value::Plain,
            Expr::Nothing => Value::Nothing,
            Expr::Str(text) => Value::Str(context.file, text),
            Expr::Format { template, .. } if let Expr::Str(text) = self.facts(context.file).expr(template) => {
                // Where values are followed, its text would be taken for a whole key.
                if self.semantics(context.file).follows_values { Value::Plain } else { Value::Str(context.file, text) }
            }
            Expr::Int(number) => Value::Int(number),
            Expr::Def(def) => self.definition(context.def(def), context.frame),
            Expr::Module(specifier) => return self.import(context.file, specifier),
            Expr::Returning(result) => Value::Returning(context, result),
            Expr::Signature { .. } => Value::Signature(context, id),
            Expr::Record(scope) => Value::Record(context, scope),
            Expr::Sequence(_)
            | Expr::Mapping(_)
            | Expr::Many(_)
            | Expr::ManyByKey { .. }
            | Expr::Slice { .. }
            | Expr::WithItem { .. } => Value::Collection(Collection { context, expr: id, view: View::Itself }),
            _ => return self.once((context, id, None), |this| this.work_out(context, id)),
        };
        value.into()
    }

    pub fn evaluate_all(&mut self, context: Context, exprs: impl IntoIterator<Item = ExprId>) -> Values {
        exprs.into_iter().fold(Values::default(), |all, expr| all.with(self.evaluate(context, expr)))
    }

    fn work_out(&mut self, context: Context, id: ExprId) -> Values {
        let (file, facts) = (context.file, self.facts(context.file));
        match facts.expr(id) {
            Expr::Name { space: Space::Value, .. } | Expr::Member { space: Space::Value, .. }
                if self.semantics(file).getters_are_properties =>
            {
                let found = self.look_up(context, id, Space::Value);
                found.flat_map(|it| match it {
                    Value::Method(..) => self.result(file, it, None),
                    _ => self.read(it.into()),
                })
            }
            Expr::Name { .. }
            | Expr::Member { .. }
            | Expr::Import { .. }
            | Expr::Keyword { .. }
            | Expr::Otherwise { .. } => {
                let found = self.look_up(context, id, Space::Value);
                self.read(found)
            }
            // In a typed language, a sum is of the type of its first part.
            Expr::Sum { left, .. } if !self.semantics(file).follows_values => self.evaluate(context, left),
            Expr::Parameter { def, index } => self.parameter(context.def(def), index as usize, context.frame),
            Expr::This(class) => self.evaluate(context, class).flat_map(|it| self.this(it, context.frame)),
            Expr::Super(class) => {
                let class = context.def(class);
                Value::Super(class, self.receiver_of(class, context.frame)).into()
            }
            Expr::Provider(key) => self.provider(file, facts.text(key)),
            Expr::Call { callee, arguments } => {
                let arguments = Arguments { caller: context, list: arguments };
                self.targets(callee, arguments).flat_map(|target| self.result(file, target, Some(arguments)))
            }
            Expr::Index { of, key } => {
                let key = self.evaluate(context, key);
                self.evaluate(context, of).flat_map(|value| self.index(file, value, &key))
            }
            Expr::Element(of) => self.evaluate(context, of).flat_map(|value| self.element(file, value)),
            Expr::Entered(of) => self.evaluate(context, of).flat_map(|value| self.entered(file, value)),
            Expr::Unwrapped(of) => self.evaluate(context, of).flat_map(|value| self.unwrapped(file, value)),
            Expr::InstanceOf(of) => self.instances(context, of, List::default()),
            Expr::Applied { of, arguments } => self.instances(context, of, arguments),
            Expr::TypeOf(of) => self.evaluate(context, of).into_iter().map(type_of).collect(),
            Expr::Generic { of, index, bound } => {
                let actual = self.generic(context, of, index as usize);
                if actual.is_void() || actual[..] == [Value::Unknown] { self.evaluate(context, bound) } else { actual }
            }
            Expr::Expected { call, position } => self.expected(context, call, position as usize),
            Expr::ParameterOf { function, index } => {
                self.evaluate(context, function).flat_map(|function| self.parameter_of(function, index as usize))
            }
            Expr::Guarded { guard, value } => self.guarded(context, guard, value),
            Expr::Tagged { value, key, tag, is_equal } => self.tagged(context, value, facts.text(key), tag, is_equal),
            Expr::Union(branches) => {
                self.evaluate_all(context, facts.list(branches).iter().map(|branch| branch.value()))
            }
            _ => Value::Unknown.into(),
        }
    }

    pub fn definition(&self, def: DefRef, closure: FrameId) -> Value {
        match self.def(def).role {
            Role::Class => Value::Class(def),
            Role::Function => Value::Function(def, closure),
            Role::File | Role::Resource | Role::Variable => Value::Resource(def),
        }
    }
}

fn type_of(value: Value) -> Value {
    match value {
        Value::Instance(class, _) => Value::Class(class),
        Value::External(node, Shape::Instance) => Value::External(node, Shape::Class),
        Value::Plain | Value::Str(..) | Value::Int(_) => Value::Builtin,
        Value::Nothing => value,
        _ => Value::Unknown,
    }
}
