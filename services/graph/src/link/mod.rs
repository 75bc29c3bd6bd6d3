//! The linker: resolves one file's sites against the whole revision, the same way for every language.
//!
//! Each file is linked alone, from facts alone, and notes whatever it looked at. So its links never depend on the order
//! of edits, and an edit relinks only the files that looked at what changed.

mod calls;
mod classes;
mod collections;
mod evaluate;
mod names;
mod project;
mod sites;
mod typed;
mod value;

pub use project::{Key, Project, SourceFile};
use serde::{Deserialize, Serialize};
use sightline_syntax::FileId;
use sightline_syntax::facts::EdgeKind;

use crate::model::{Gap, NodeKey, Resolution};

/// Raise it whenever the same facts would link differently, or `Links` changes shape.
pub const VERSION: u32 = 3;

/// All that one file adds to the graph.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Links {
    pub edges: Vec<Link>,
    /// The ids of the library nodes that its edges lead to.
    pub externals: Vec<String>,
    pub gaps: Vec<(NodeKey, Gap)>,
    /// The files whose endpoints it serves below a prefix, and that prefix.
    pub mounts: Vec<(String, String)>,
    /// What was looked at, sorted.
    pub dependencies: Vec<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub from: NodeKey,
    pub to: NodeKey,
    pub kind: EdgeKind,
    pub resolution: Resolution,
    pub line: u32,
}

pub fn link(project: &Project, file: FileId) -> Links {
    sites::Linker::new(project, file).run()
}
