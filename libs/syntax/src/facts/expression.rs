//! Expressions, the names bound to them, and the sites that use them.

use serde::{Deserialize, Serialize};

use super::{DefId, EdgeKind, ExprId, List, ScopeId, Span, Text};

/// Just enough of an expression to tell what it may refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expr {
    /// Could be anything, so calling a member of it is a gap.
    Unknown,
    /// A value of one of the language's own types, which leads to no code of the source.
    Plain,
    /// No value: null, or nothing.
    Nothing,
    Str(Text),
    /// A string with each `{}` or `%s` of `template` filled in by the next argument.
    Format {
        template: ExprId,
        arguments: List,
    },
    /// `left + right`, where neither is written as a string or a number.
    Sum {
        left: ExprId,
        right: ExprId,
    },
    Int(i32),
    /// `name` as seen from `scope` at byte offset `at`.
    Name {
        scope: ScopeId,
        name: Text,
        at: u32,
        space: Space,
    },
    Def(DefId),
    Parameter {
        def: DefId,
        index: u32,
    },
    /// The members that a class inherits.
    Super(DefId),
    /// An import, in the language's own notation.
    Module(Text),
    /// One name imported from a module.
    Import {
        module: Text,
        name: Text,
    },
    /// The file that provides a key, such as a template by its name.
    Provider(Text),
    Member {
        of: ExprId,
        name: Text,
        space: Space,
    },
    /// What `first` names if the source or a library declares it, and else what `second` does.
    Otherwise {
        first: ExprId,
        second: ExprId,
    },
    /// What `name=` names among the arguments of `call`: a parameter, or a field of what is constructed.
    Keyword {
        call: ExprId,
        name: Text,
    },
    Call {
        callee: ExprId,
        arguments: List,
    },
    Index {
        of: ExprId,
        key: ExprId,
    },
    /// The items from position `start` on, without the last `dropped`.
    Slice {
        of: ExprId,
        start: u32,
        dropped: u32,
    },
    /// What iterating over it gives.
    Element(ExprId),
    /// What entering it as a context manager gives.
    Entered(ExprId),
    /// What awaiting or unwrapping it gives.
    Unwrapped(ExprId),
    /// A value of the type that the expression names.
    InstanceOf(ExprId),
    /// The class of a value.
    TypeOf(ExprId),
    /// Any one of these.
    Union(List),
    /// Items by position.
    Sequence(List),
    /// Keys and values in turn.
    Mapping(List),
    /// Any number of items like this one.
    Many(ExprId),
    /// Any number of entries like this one.
    ManyByKey {
        key: ExprId,
        value: ExprId,
    },
    /// The collection `of` after `key` was set. An unknown key adds `value` and replaces nothing.
    WithItem {
        of: ExprId,
        key: ExprId,
        value: ExprId,
    },
    /// A function of a declared type, known only by what it returns.
    Returning(ExprId),
    /// A value of a generic type, with its type arguments.
    Applied {
        of: ExprId,
        arguments: List,
    },
    /// A value of a type parameter of the function or class `of`. It is a `bound` if nothing more is known.
    Generic {
        of: ExprId,
        index: u32,
        bound: ExprId,
    },
    /// The object on which a member of this class was reached.
    This(ExprId),
    /// A namespace, an inline module or a value of an unnamed type: its members are what the scope binds.
    Record(ScopeId),
    /// A function known only by its type.
    Signature {
        parameters: List,
        result: ExprId,
    },
    /// What the callee of `call` declares for the argument at `position`.
    Expected {
        call: ExprId,
        position: u32,
    },
    /// What a function of this type is given at `index`.
    ParameterOf {
        function: ExprId,
        index: u32,
    },
    /// `value` where a call of `guard` on it has come out true.
    Guarded {
        guard: ExprId,
        value: ExprId,
    },
    /// Those alternatives of `value` whose member `key` can be `tag`, or with `is_equal` false, can be anything else.
    Tagged {
        value: ExprId,
        key: Text,
        tag: ExprId,
        is_equal: bool,
    },
}

/// Which meaning of a name is wanted, where it can have several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    Value,
    /// A type or a module.
    Type,
    /// A method or another item, and never a variable or field of the same name.
    Method,
}

/// The name under which a call's written type arguments follow its other arguments.
pub const TYPE_ARGUMENT: &str = "<type>";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Argument {
    Positional(ExprId),
    Named(Text, ExprId),
    /// `*items`: the positions after it are unknown.
    Spread(ExprId),
}

impl Argument {
    pub fn value(self) -> ExprId {
        let (Argument::Positional(value) | Argument::Named(_, value) | Argument::Spread(value)) = self;
        value
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// Where a name that is not bound here is looked up next.
    pub parent: Option<ScopeId>,
    /// The definition whose code runs in this scope.
    pub owner: DefId,
    /// Modules or types whose members are all visible here.
    pub wildcards: Vec<ExprId>,
    pub(super) bindings: (u32, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub scope: ScopeId,
    pub name: Text,
    pub value: ExprId,
    /// The byte offset from which it holds.
    pub at: u32,
    /// Up to this offset it has certainly run, and hides earlier bindings. Further on it only may have.
    pub certain_until: u32,
    pub strength: Strength,
    /// A method stores it on an instance of the class whose scope this is.
    pub is_stored: bool,
    /// The symbol that the name stands for, if that is not simply its value.
    pub declares: Option<DefId>,
}

impl Binding {
    /// One that holds in all of its scope.
    pub fn new(scope: ScopeId, name: Text, value: ExprId, strength: Strength) -> Binding {
        Binding { scope, name, value, at: 0, certain_until: u32::MAX, strength, is_stored: false, declares: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strength {
    Assigned,
    /// States the name's type, which counts for more than any value assigned.
    Declared,
    /// Follows from a type test, and says nothing past `certain_until`.
    Narrowed,
    /// A function, class or import, which holds in all of its scope. Several of one name are overloads.
    Item,
    /// A name for a type or module only, which a value may share.
    Type,
}

/// A place where an edge, or a gap, may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub owner: DefId,
    pub kind: SiteKind,
    pub expr: ExprId,
    pub line: u32,
    /// The identifier that is written here. Where there is none, it is empty and only gives the place.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SiteKind {
    /// An [`Expr::Call`]. It `delegates` when returning it is all that its owner does.
    Call { awaited: bool, delegates: bool },
    /// An [`Expr::Call`] whose callee is a member chosen by name at run time.
    Reflection,
    /// An [`Expr::Call`] that syntax makes, such as applying a decorator. It leaves no gap.
    Implicit,
    /// A name or member that is read, or that names a type.
    Use,
    /// A name or member that is given a value.
    Write,
    /// A name in a class's header. The edge to a base class does not start here.
    Base,
    /// A `for` loop or the like, which runs the object's iteration members.
    Iterate,
    /// Raising or throwing, which instantiates a bare class.
    Raise,
    /// An edge from the owner to whatever the expression refers to.
    To(EdgeKind),
    /// An edge to the owner from whatever the expression refers to.
    From(EdgeKind),
    /// Edges from the owner to every endpoint declared in the expression's file.
    ToEndpoints(EdgeKind),
}

/// Operations that a language carries out through specially named members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Call,
    Iterate,
    Next,
    Enter,
    EnterAsync,
    Index,
}

/// What a member of one of the language's own collections gives when it is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accessor {
    /// One item, by the key in the first argument if there is one.
    Item,
    Values,
    /// Pairs of key and value.
    Entries,
    /// A collection of the same items.
    Same,
}

/// Text that no site or declaration accounts for, so that a name in it is a mention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    pub span: Span,
    pub kind: PassageKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PassageKind {
    Comment,
    String,
    /// Code that the walk did not read.
    Code,
    /// All of a file that has no syntax tree.
    Text,
}

/// Code that runs outside a definition and is part of it: a variable's value, a decorator, a parameter's default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Initialiser {
    /// The definition in which it runs.
    pub owner: DefId,
    pub span: Span,
    /// The definition that depends on what it uses.
    pub holder: DefId,
}
