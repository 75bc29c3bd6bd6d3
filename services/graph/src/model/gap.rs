use serde::{Deserialize, Serialize};
use sightline_syntax::semantics::Semantics;

/// The name of a gap whose target has none.
pub const DYNAMIC: &str = "<dynamic>";

/// A call that may go somewhere that no edge shows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Gap {
    pub kind: GapKind,
    pub name: Box<str>,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum GapKind {
    /// `name()`, where the name is a parameter or is bound to nothing known.
    Name,
    /// `object.name()`, where the object's type, or that member of it, is not known.
    Receiver,
    /// `make()()` and the like.
    Callee,
    /// `table[key]()`.
    Registry,
    /// `getattr(object, name)()`.
    Reflection,
    /// `super().name()`, where no ancestor in the source has it.
    Super,
}

/// How an unknown identifier is written, which limits what it can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Form {
    /// Alone.
    Name,
    /// After a value that is not known, and so may be a module.
    Member,
    /// After a module, or where both a field and a name in scope can stand.
    Either,
    /// After an object that is no module, or as a key.
    Attribute,
}

impl Form {
    /// In the order of their numbers.
    pub const ALL: [Form; 4] = [Form::Name, Form::Member, Form::Either, Form::Attribute];
}

impl GapKind {
    /// For a graph file, which does not say whether a gap's name was bound.
    pub fn form(self) -> Form {
        if matches!(self, GapKind::Receiver | GapKind::Super) { Form::Member } else { Form::Either }
    }
}

/// A call whose name is unknown.
#[derive(Clone, Copy)]
pub struct OpenCall {
    pub caller: super::NodeKey,
    pub line: u32,
    pub form: Form,
    /// The caller's. A common name has thousands of calls, which are sifted without looking up their callers.
    pub semantics: Option<&'static Semantics>,
}
