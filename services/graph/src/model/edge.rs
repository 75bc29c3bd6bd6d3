use serde::{Deserialize, Serialize};
use sightline_syntax::FileId;
use sightline_syntax::facts::EdgeKind;

use super::NodeKey;

/// How an edge's target was found, the most direct first. A match of names alone is never an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Resolution {
    /// A declaration says so: an import, a base class, a route.
    Declaration,
    /// A name in scope.
    Name,
    /// A member of `super`.
    Super,
    /// A member of a module, or of a receiver whose type is known.
    Member,
    /// A value that was returned or kept in a collection.
    Value,
    /// A function that one particular caller passes in.
    Argument,
    /// The graph file does not say, or only a trace shows the edge.
    Unstated,
}

impl Resolution {
    const NAMES: [(Resolution, &str); 6] = [
        (Resolution::Declaration, "declaration"),
        (Resolution::Name, "name"),
        (Resolution::Super, "super"),
        (Resolution::Member, "member"),
        (Resolution::Value, "value"),
        (Resolution::Argument, "argument"),
    ];

    pub fn name(self) -> Option<String> {
        Self::NAMES.iter().find(|(known, _)| *known == self).map(|(_, name)| (*name).to_owned())
    }

    pub fn parse(name: Option<&str>) -> Resolution {
        Self::NAMES.iter().find(|(_, known)| Some(*known) == name).map_or(Resolution::Unstated, |(known, _)| *known)
    }
}

/// How the code at an edge's site stands to the edge's target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Tie {
    /// It names the target, and so breaks if that name goes.
    Named,
    /// It names the target only to reach a function in it, which has an edge of its own.
    Qualifier,
    /// It reaches the target through some other name's value.
    Indirect,
    /// It is an initialiser, and this edge of the file or class only repeats that of its holder.
    Echo,
}

/// One site of an edge, as seen from one of its ends.
#[derive(Clone, Copy, Debug)]
pub struct HalfEdge {
    pub other: NodeKey,
    pub kind: EdgeKind,
    pub resolution: Resolution,
    pub tie: Tie,
    /// Zero if not known.
    pub line: u32,
    /// The file whose links hold it.
    pub owner: FileId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EdgeKey {
    pub from: NodeKey,
    pub to: NodeKey,
    pub kind: EdgeKind,
}

/// An edge with all its sites.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub key: EdgeKey,
    pub resolution: Resolution,
    pub lines: Vec<u32>,
    pub runtime: Option<Runtime>,
}

/// What a trace saw of an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Runtime {
    pub source: RuntimeSource,
    pub call_count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuntimeSource {
    /// Static analysis had found it too.
    Static,
    /// It fills a gap.
    Runtime,
    RuntimeOnly,
}

impl RuntimeSource {
    pub fn name(self) -> &'static str {
        match self {
            RuntimeSource::Static => "static",
            RuntimeSource::Runtime => "runtime",
            RuntimeSource::RuntimeOnly => "runtime_only",
        }
    }

    pub fn parse(name: &str) -> RuntimeSource {
        [RuntimeSource::Runtime, RuntimeSource::RuntimeOnly]
            .into_iter()
            .find(|source| source.name() == name)
            .unwrap_or(RuntimeSource::Static)
    }
}
