//! Definitions: the things that become nodes.

use serde::{Deserialize, Serialize};

use super::{DefId, ExprId, NodeKind, ScopeId, Text};

/// How a definition behaves, whatever kind of node a framework makes of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    File,
    Class,
    Function,
    /// An endpoint, table, queue or the like, which code describes but does not contain.
    Resource,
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
    pub cell: Option<Cell>,
    /// The header on one line; for a resource, its `key=value` lines.
    pub signature: Text,
    pub doc: Text,
    pub complexity: u32,
    pub side_effects: SideEffects,
    pub errors: Option<Box<ErrorHandling>>,
    /// A function's locals, a class's members, or a file's top level.
    pub scope: ScopeId,
    /// What a class's methods store on its instances.
    pub fields: Option<ScopeId>,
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

macro_rules! flags {
    ($(#[$doc:meta])* $name:ident { $($(#[$flag_doc:meta])* $flag:ident = $bit:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct $name(u32);

        impl $name {
            $($(#[$flag_doc])* pub const $flag: $name = $name(1 << $bit);)*

            pub fn has(self, flag: $name) -> bool {
                self.0 & flag.0 != 0
            }

            pub fn add(&mut self, flag: $name) {
                self.0 |= flag.0;
            }

            pub fn with(self, flag: $name, holds: bool) -> $name {
                if holds { $name(self.0 | flag.0) } else { self }
            }

            pub fn names(self) -> Vec<&'static str> {
                [$((Self::$flag, stringify!($flag))),*].into_iter().filter(|(flag, _)| self.has(*flag)).map(|(_, name)| name).collect()
            }
        }
    };
}

flags! {
    Traits {
        ASYNC = 0,
        GENERATOR = 1,
        LAMBDA = 2,
        /// A member that takes a receiver: an instance, or its class for a `CLASS_METHOD`.
        METHOD = 3,
        CLASS_METHOD = 4,
        /// Reading the member runs it.
        PROPERTY = 5,
        /// An interface, protocol or abstract class, or a member without a body.
        ABSTRACT = 6,
        /// A test by its name or annotation. In most languages its file must be a test file too.
        TEST = 7,
        /// A generator that a decorator turns into a context manager.
        CONTEXT_MANAGER = 8,
        /// Another name for the type in its `result`.
        ALIAS = 9,
        INTERFACE = 10,
        /// A function that tests whether its first argument is of the type in its `returns`.
        GUARD = 11,
        /// It is no overload of a namesake in a subclass.
        PRIVATE = 12,
    }
}

flags! {
    /// Guessed from the names that a function calls. In alphabetical order.
    SideEffects {
        CALLS_EXTERNAL = 0,
        EMITS_EVENT = 1,
        MODIFIES_GLOBAL = 2,
        MUTATES_CACHE = 3,
        READS_DB = 4,
        WRITES_DB = 5,
    }
}
