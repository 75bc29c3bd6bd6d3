//! The kinds of node and edge, under their names in graph.json. Stored facts and links number them: add at the end.

use serde::{Deserialize, Serialize};

macro_rules! named_enum {
    ($name:ident { $($(#[$meta:meta])* $variant:ident = $text:literal,)* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $name { $($(#[$meta])* $variant),* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $($name::$variant => $text),* }
            }

            pub fn parse(text: &str) -> Option<$name> {
                Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(text))
            }
        }
    };
}

named_enum!(NodeKind {
    #[default]
    File = "FILE",
    ModuleInit = "MODULE_INIT",
    EntryPoint = "ENTRY_POINT",
    Function = "FUNCTION",
    Class = "CLASS",
    Middleware = "MIDDLEWARE",
    Model = "MODEL",
    Dto = "DTO",
    Schema = "SCHEMA",
    ApiEndpoint = "API_ENDPOINT",
    ExternalLibrary = "EXTERNAL_LIBRARY",
    Database = "DATABASE",
    Table = "TABLE",
    Collection = "COLLECTION",
    MessageQueue = "MESSAGE_QUEUE",
    MessageConsumer = "MESSAGE_CONSUMER",
    CronJob = "CRON_JOB",
    FileStorage = "FILE_STORAGE",
    Template = "TEMPLATE",
    StaticAsset = "STATIC_ASSET",
    View = "VIEW",
    Column = "COLUMN",
    /// A call of an HTTP client with a literal or templated path.
    HttpRequest = "HTTP_REQUEST",
    Constant = "CONSTANT",
    Variable = "VARIABLE",
    Field = "FIELD",
    EnumMember = "ENUM_MEMBER",
    TypeAlias = "TYPE_ALIAS",
    Macro = "MACRO",
    /// A route, RPC, topic or the like, which is one node for all who provide and consume it.
    Contract = "CONTRACT",
});

named_enum!(EdgeKind {
    #[default]
    Calls = "CALLS",
    CallsAsync = "CALLS_ASYNC",
    CallsExternal = "CALLS_EXTERNAL",
    Instantiates = "INSTANTIATES",
    DelegatesTo = "DELEGATES_TO",
    Imports = "IMPORTS",
    ImportsSideEffect = "IMPORTS_SIDE_EFFECT",
    Contains = "CONTAINS",
    Inherits = "INHERITS",
    Implements = "IMPLEMENTS",
    Overrides = "OVERRIDES",
    /// A function or class used as a value.
    References = "REFERENCES",
    Returns = "RETURNS",
    Reads = "READS",
    Writes = "WRITES",
    Validates = "VALIDATES",
    Transforms = "TRANSFORMS",
    Injects = "INJECTS",
    Handles = "HANDLES",
    Guards = "GUARDS",
    UsesAppInstance = "USES_APP_INSTANCE",
    Renders = "RENDERS",
    ServesStatic = "SERVES_STATIC",
    Extends = "EXTENDS",
    ReferencesStatic = "REFERENCES_STATIC",
    PublishesTo = "PUBLISHES_TO",
    SubscribesTo = "SUBSCRIBES_TO",
    MapsTo = "MAPS_TO",
    Requests = "REQUESTS",
    Declares = "DECLARES",
    Provides = "PROVIDES",
    Consumes = "CONSUMES",
    /// Between a declaration and its definition, both ways.
    Redeclares = "REDECLARES",
});

impl NodeKind {
    pub fn is_variable(self) -> bool {
        use NodeKind::*;
        matches!(self, Constant | Variable | Field | EnumMember | TypeAlias | Macro)
    }
}

impl EdgeKind {
    pub fn is_call(self) -> bool {
        matches!(self, EdgeKind::Calls | EdgeKind::CallsAsync | EdgeKind::CallsExternal | EdgeKind::Instantiates)
    }
}
