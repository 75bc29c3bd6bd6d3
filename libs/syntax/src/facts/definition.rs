//! Definitions: the things that become nodes.

use serde::{Deserialize, Serialize};

use super::{DefId, ExprId, NodeKind, ScopeId, Span, Text};

/// How a definition behaves, whatever kind of node a framework makes of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    File,
    Class,
    Function,
    /// An endpoint, table, queue or the like, which code describes but does not contain.
    Resource,
    /// A constant, variable, field or the like: a name that holds a value.
    Variable,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Def {
    pub kind: NodeKind,
    pub role: Role,
    pub traits: Traits,
    pub name: Text,
    /// What follows `path::` in the node's id.
    pub id: Text,
    pub parent: DefId,
    /// First and last line, from 1. Decorators are left out.
    pub lines: (u32, u32),
    /// Where the code lies in the language's text.
    pub bytes: (u32, u32),
    /// All that is written of it, with its decorators and modifiers.
    pub extent: Span,
    /// Where its header ends and its body starts.
    pub body_at: u32,
    pub cell: Option<Cell>,
    /// The header on one line; for a resource, its `key=value` lines.
    pub signature: Text,
    pub doc: Text,
    /// The names of its decorators, annotations or attributes, with spaces between.
    pub decorators: Text,
    pub complexity: u32,
    pub side_effects: SideEffects,
    pub errors: Option<Box<ErrorHandling>>,
    /// A function's locals, a class's members, or a file's top level.
    pub scope: ScopeId,
    pub bases: Vec<ExprId>,
    /// How many type parameters it declares.
    pub generics: u32,
    /// Without the receiver.
    pub parameters: Vec<Parameter>,
    /// The declared result, as a value and as written.
    pub result: Option<ExprId>,
    pub result_text: Text,
    /// What the function returns, or yields if it is a generator.
    pub returns: Vec<ExprId>,
}

/// A definition's place in a notebook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    pub index: u32,
    pub lines: (u32, u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    #[default]
    Positional,
    KeywordOnly,
    /// Takes the remaining positional arguments.
    Rest,
    /// Takes the remaining keyword arguments.
    Keywords,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: Text,
    pub kind: ParameterKind,
    /// The declared type's values.
    pub declared: Option<ExprId>,
    pub type_text: Text,
    pub default: Option<ExprId>,
    pub default_text: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErrorHandling {
    pub has_try_catch: bool,
    pub throws: Vec<Text>,
    pub catches: Vec<Text>,
    pub propagates: bool,
    pub silent_fail: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traits(u32);

/// Guessed from the names that a function calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SideEffects(u8);

bitflags::bitflags! {
    impl Traits: u32 {
        const ASYNC = 1;
        const GENERATOR = 1 << 1;
        const LAMBDA = 1 << 2;
        /// A member that takes a receiver: an instance, or its class for a `CLASS_METHOD`.
        const METHOD = 1 << 3;
        const CLASS_METHOD = 1 << 4;
        /// Reading the member runs it.
        const PROPERTY = 1 << 5;
        /// An interface, protocol or abstract class, or a member without a body.
        const ABSTRACT = 1 << 6;
        /// A test by its name or annotation. In most languages its file must be a test file too.
        const TEST = 1 << 7;
        /// A member that a test runner calls around every test of its class.
        const SET_UP = 1 << 8;
        /// Another name for the type in its `result`.
        const ALIAS = 1 << 9;
        const INTERFACE = 1 << 10;
        /// A function that tests whether its first argument is of the type in its `returns`.
        const GUARD = 1 << 11;
        /// It is no overload of a namesake in a subclass.
        const PRIVATE = 1 << 12;
        /// A class whose methods store fields on its instances.
        const STORES_FIELDS = 1 << 13;
        /// A method of another type than the one that declares it.
        const EXTENSION = 1 << 14;
        /// A member that syntax runs without naming it, as `__len__` is.
        const SPECIAL = 1 << 15;
        /// A function that tests ask for by a parameter of its name.
        const FIXTURE = 1 << 16;
        /// A decorator may have changed how it is called.
        const WRAPPED = 1 << 17;
        /// Its name is written nowhere, as with a lambda or a default export.
        const UNNAMED = 1 << 18;
        /// A function that is stored under a key of an object, and so is named as a member.
        const KEYED = 1 << 19;
    }

    impl SideEffects: u8 {
        const CALLS_EXTERNAL = 1;
        const EMITS_EVENT = 1 << 1;
        const MODIFIES_GLOBAL = 1 << 2;
        const MUTATES_CACHE = 1 << 3;
        const READS_DB = 1 << 4;
        const WRITES_DB = 1 << 5;
    }
}

impl Traits {
    pub fn with(self, traits: Traits, holds: bool) -> Traits {
        if holds { self | traits } else { self }
    }
}
