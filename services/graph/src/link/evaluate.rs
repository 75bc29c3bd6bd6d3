//! Evaluates expressions on demand, within fixed limits. What lies beyond a limit is unknown, never guessed.

use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use sightline_syntax::facts::{Def, Expr, ExprId, Protocol, Role, Text};
use sightline_syntax::{Facts, FileId, Module, Rules};

use super::classes::Ancestry;
use super::project::{Project, Recorder};
use super::typed::Memory;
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
    /// An entry is empty while it is being worked out, which ends cycles.
    known: FxHashMap<(Context, ExprId, Space), Values>,
    frames: Interner<Frame>,
    /// Each with a file that imports it, whose language's rules apply.
    pub modules: Vec<(Module, FileId)>,
    pub module_numbers: FxHashMap<(Module, Option<FileId>), u32>,
    pub memory: Memory,
    pub imports: FxHashMap<(FileId, Text), u32>,
    pub externals: Interner<String>,
    pub ancestries: FxHashMap<DefRef, Rc<Ancestry>>,
    /// The modules whose wildcard imports are being searched.
    pub searching: Vec<FileId>,
    fuel: u32,
    nesting: u32,
}

impl<'p> Evaluator<'p> {
    pub fn new(project: &'p Project) -> Evaluator<'p> {
        Evaluator {
            manifest: Recorder::new(project),
            known: FxHashMap::default(),
            frames: Interner::default(),
            modules: Vec::new(),
            module_numbers: FxHashMap::default(),
            memory: Memory::default(),
            imports: FxHashMap::default(),
            externals: Interner::default(),
            ancestries: FxHashMap::default(),
            searching: Vec::new(),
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
    pub fn bounded(&mut self, work: impl FnOnce(&mut Self) -> Values) -> Values {
        if self.fuel == 0 || self.nesting >= MAX_NESTING {
            return Value::Unknown.into();
        }
        self.fuel -= 1;
        self.nesting += 1;
        let values = work(self);
        self.nesting -= 1;
        values
    }

    pub fn evaluate(&mut self, context: Context, id: ExprId) -> Values {
        self.evaluate_in(context, id, Space::Value)
    }

    pub fn evaluate_in(&mut self, context: Context, id: ExprId, space: Space) -> Values {
        let expr = self.facts(context.file).expr(id);
        let value = match expr {
            Expr::Unknown => Value::Unknown,
            Expr::Plain => Value::Plain,
            Expr::Nothing => Value::Nothing,
            Expr::Str(text) => Value::Str(context.file, text),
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
            _ => {
                if let Some(known) = self.known.get(&(context, id, space)) {
                    return known.clone();
                }
                return self.bounded(|this| {
                    this.known.insert((context, id, space), Values::default());
                    let values = match this.typing(context.file) {
                        Some(_) => this.type_of(context, expr, space),
                        None => this.work_out(context, expr),
                    };
                    this.known.insert((context, id, space), values.clone());
                    values
                });
            }
        };
        value.into()
    }

    pub fn evaluate_all(&mut self, context: Context, exprs: impl IntoIterator<Item = ExprId>) -> Values {
        exprs.into_iter().fold(Values::default(), |all, expr| all.with(self.evaluate(context, expr)))
    }

    pub fn work_out(&mut self, context: Context, expr: Expr) -> Values {
        let facts = self.facts(context.file);
        match expr {
            Expr::Name { scope, name, at } => self.look_up(context, scope, facts.text(name), at),
            Expr::Parameter { def, index } => self.parameter(context.def(def), index as usize, context.frame),
            Expr::Receiver(method) => self.receiver(context.def(method), context.frame).into(),
            Expr::Super(method) => self.superclass(context.def(method), context.frame).into(),
            Expr::Import { module, name } => self.import_name(context.file, module, facts.text(name)),
            Expr::Provider(key) => self.provider(context.file, facts.text(key)),
            Expr::Member { of, name } => {
                self.evaluate(context, of).flat_map(|value| self.member(value, facts.text(name)))
            }
            Expr::Call { callee, arguments } => {
                let arguments = Some(Arguments { caller: context, list: arguments });
                self.evaluate(context, callee).flat_map(|value| self.result(value, arguments))
            }
            Expr::Index { of, key } => {
                let key = self.evaluate(context, key);
                self.evaluate(context, of).flat_map(|value| self.index(value, &key))
            }
            Expr::Element(of) => self.evaluate(context, of).flat_map(|value| self.element(value)),
            Expr::Entered(of) => self.evaluate(context, of).flat_map(|value| self.entered(value)),
            Expr::InstanceOf(of) => self.evaluate(context, of).into_iter().map(instance_of).collect(),
            Expr::TypeOf(of) => self.evaluate(context, of).into_iter().map(type_of).collect(),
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
            Role::File | Role::Resource => Value::Resource(def),
        }
    }

    pub fn member(&mut self, value: Value, name: &str) -> Values {
        self.unread_member(value, name)
            .flat_map(|member| if self.is_property(member) { self.result(member, None) } else { member.into() })
    }

    /// As `member`, but a property is given as its function.
    pub fn unread_member(&mut self, value: Value, name: &str) -> Values {
        match value {
            Value::Module(module) => self.module_member(module, name),
            Value::Class(class) => self.class_member(Receiver::Class(class), None, name),
            Value::Instance(class, frame) => self.class_member(Receiver::Instance(class, frame), None, name),
            Value::Super(after, receiver) => self.class_member(receiver, Some(after), name),
            Value::External(node, _) => Value::External(node, Shape::of(name)).into(),
            Value::Collection(collection) => {
                let accessor = self.rules(collection.context.file).accessor(name);
                accessor.map_or(Value::Builtin, |accessor| Value::Accessor(collection, accessor)).into()
            }
            Value::Plain | Value::Str(..) | Value::Int(_) => Value::Plain.into(),
            Value::Builtin | Value::Generator(_) => Value::Builtin.into(),
            Value::Resource(_) => value.into(),
            Value::Nothing => Values::default(),
            _ => Value::Unknown.into(),
        }
    }

    fn entered(&mut self, value: Value) -> Values {
        match value {
            Value::Instance(..) => {
                let entered = self.protocol_result(value, Protocol::Enter);
                if entered[..] == [Value::Unknown] {
                    self.protocol_result(value, Protocol::EnterAsync)
                } else {
                    entered
                }
            }
            Value::Generator(_) | Value::Collection(_) => self.element(value),
            other => other.into(),
        }
    }
}

fn instance_of(class: Value) -> Value {
    match class {
        Value::Class(class) => Value::Instance(class, FrameId::default()),
        Value::External(node, Shape::Class | Shape::Other) => Value::External(node, Shape::Instance),
        Value::Builtin => Value::Plain,
        Value::Instance(..) | Value::Nothing => class,
        _ => Value::Unknown,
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
