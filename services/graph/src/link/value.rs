//! What an expression may refer to.

use sightline_syntax::FileId;
use sightline_syntax::facts::{Accessor, BindingId, DefId, ExprId, List, ScopeId, Text};
use smallvec::SmallVec;

/// More alternatives than this are cut off, and the rest counts as unknown.
const MAX_ALTERNATIVES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DefRef {
    pub file: FileId,
    pub def: DefId,
}

/// The default is no frame: nothing is known of how the code was called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FrameId(pub u32);

/// Where an expression is written, and in which call it is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Context {
    pub file: FileId,
    pub frame: FrameId,
}

impl Context {
    pub fn of(file: FileId) -> Context {
        Context { file, frame: FrameId::default() }
    }

    pub fn def(self, def: DefId) -> DefRef {
        DefRef { file: self.file, def }
    }
}

/// One call of a function. Arguments are evaluated only if a parameter is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: DefRef,
    pub receiver: Option<Receiver>,
    /// The call of the enclosing function that made this one.
    pub closure: FrameId,
    pub arguments: Option<Arguments>,
    /// Parameters take only the functions and classes among the arguments.
    pub callables_only: bool,
    pub depth: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arguments {
    pub caller: Context,
    pub list: List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Receiver {
    Class(DefRef),
    /// With its type arguments, or the arguments that it was constructed with.
    Instance(DefRef, FrameId),
    /// The instance that this very frame constructs.
    New(DefRef),
}

impl Receiver {
    pub fn class(self) -> DefRef {
        let (Receiver::Class(class) | Receiver::Instance(class, _) | Receiver::New(class)) = self;
        class
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Collection {
    pub context: Context,
    pub expr: ExprId,
    pub view: View,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    Itself,
    Values,
    Entries,
    /// One pair of key and value.
    Entry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Unknown,
    Nothing,
    /// Data of one of the language's own types.
    Plain,
    /// One of the language's own functions or classes.
    Builtin,
    Str(FileId, Text),
    Int(i32),
    /// An index into the evaluator's modules.
    Module(u32),
    /// Something reached through the library node with this index.
    External(u32, Shape),
    Class(DefRef),
    Instance(DefRef, FrameId),
    /// With the call of the function that encloses it.
    Function(DefRef, FrameId),
    Method(DefRef, Receiver),
    /// What follows the class in the receiver's line of inheritance.
    Super(DefRef, Receiver),
    Resource(DefRef),
    Collection(Collection),
    Accessor(Collection, Accessor),
    /// A generator's call.
    Generator(FrameId),
    /// An unknown function with a declared result.
    Returning(Context, ExprId),
    /// An unknown function of this [`Expr::Signature`](sightline_syntax::facts::Expr::Signature).
    Signature(Context, ExprId),
    /// What has the scope's names as its members.
    Record(Context, ScopeId),
    /// A type, or a value of it, that is outside the source and known only by the name with this index.
    Foreign(u32),
    /// A variable that has been looked up and not yet read.
    Variable(Variable),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub context: Context,
    /// The first binding of its name in its scope.
    pub first: BindingId,
    /// The offset from which it is seen.
    pub at: u32,
    /// It is a subclass's field too, and that is what gives the value.
    pub is_overridden: bool,
}

/// All that is known of a library's member comes from how its name is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Module,
    /// Something of a module that is no class: a function, a variable or another module.
    Other,
    Class,
    Instance,
    /// Something of an object, which may hold a value of the source.
    Attribute,
    /// A stub declares it too, and says what it gives.
    Described,
}

impl Shape {
    pub fn of(name: &str) -> Shape {
        if name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase) {
            Shape::Class
        } else {
            Shape::Other
        }
    }

    pub fn member(self, name: &str) -> Shape {
        match (self, Shape::of(name)) {
            (Shape::Module | Shape::Other, shape) | (_, shape @ Shape::Class) => shape,
            _ => Shape::Attribute,
        }
    }
}

impl Value {
    /// The function or class of the source that this is.
    pub fn callable(self) -> Option<DefRef> {
        match self {
            Value::Class(def) | Value::Function(def, _) | Value::Method(def, _) => Some(def),
            _ => None,
        }
    }
}

/// A set of alternatives, in the order found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values(SmallVec<[Value; 1]>);

impl Values {
    pub fn add(&mut self, value: Value) {
        let value = if self.0.len() < MAX_ALTERNATIVES || self.0.contains(&value) { value } else { Value::Unknown };
        if !self.0.contains(&value) {
            self.0.push(value);
        }
    }

    pub fn merge(&mut self, others: Values) {
        if self.0.is_empty() { *self = others } else { others.into_iter().for_each(|value| self.add(value)) }
    }

    pub fn with(mut self, others: impl Into<Values>) -> Values {
        self.merge(others.into());
        self
    }

    /// Whether it holds nothing, or only null.
    pub fn is_void(&self) -> bool {
        self.iter().all(|value| *value == Value::Nothing)
    }

    /// Whether it may be something that is not listed.
    pub fn is_open(&self) -> bool {
        self.is_void()
            || self.iter().any(|value| matches!(value, Value::Unknown | Value::Returning(..) | Value::Signature(..)))
    }

    /// None if it is empty.
    pub fn any(self) -> Option<Values> {
        (!self.is_empty()).then_some(self)
    }

    pub fn flat_map(self, mut each: impl FnMut(Value) -> Values) -> Values {
        self.into_iter().fold(Values::default(), |all, value| all.with(each(value)))
    }
}

impl std::ops::Deref for Values {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl From<Value> for Values {
    fn from(value: Value) -> Values {
        Values(SmallVec::from_buf([value]))
    }
}

impl FromIterator<Value> for Values {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Values {
        values.into_iter().fold(Values::default(), Values::with)
    }
}

impl IntoIterator for Values {
    type Item = Value;
    type IntoIter = smallvec::IntoIter<[Value; 1]>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
