use serde::{Deserialize, Serialize};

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
