//! The linker: resolves one file's sites against the whole revision, the same way for every language.
//!
//! Each file is linked alone, from facts alone, and notes whatever it looked at. So its links never depend on the order
//! of edits, and an edit relinks only the files that looked at what changed.

mod calls;
mod classes;
mod collections;
mod evaluate;
mod generics;
mod lookup;
mod narrowing;
mod overloads;
mod project;
mod relations;
mod sites;
mod source_file;
mod terms;
mod value;

pub use project::{Key, Overlay, Project, Revision};
use serde::{Deserialize, Serialize};
use sightline_syntax::FileId;
use sightline_syntax::facts::{Def, DefId, EdgeKind, Span, Traits};
pub use source_file::SourceFile;
pub use terms::{Claim, Place};

use crate::model::{Form, Gap, NodeKey, Resolution, Tie};

/// Raise it whenever the same facts would link differently, or `Links` changes shape.
pub const VERSION: u32 = 6;

/// All that one file adds to the graph.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Links {
    pub edges: Vec<Link>,
    /// The ids of the library nodes that its edges lead to.
    pub externals: Vec<String>,
    /// Each with the form of its name, unless that is bound and only its value is unknown.
    pub gaps: Vec<(NodeKey, Gap, Option<Form>)>,
    /// The identifiers that are neither bound nor known to be something else, in source order.
    pub unknown: Vec<(Span, Form)>,
    /// Its classes that inherit from a library's, which may use members that nothing in the source does.
    pub extend_libraries: Vec<NodeKey>,
    /// What it says of contracts, sorted.
    pub claims: Vec<Claim>,
    /// What was looked at, sorted.
    pub dependencies: Vec<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub from: NodeKey,
    pub to: NodeKey,
    pub kind: EdgeKind,
    pub resolution: Resolution,
    pub tie: Tie,
    pub line: u32,
}

impl Links {
    /// The form of the unknown identifier at `offset`, if there is one.
    pub fn unknown_at(&self, offset: u32) -> Option<Form> {
        let (span, form) = self.unknown[..self.unknown.partition_point(|(span, _)| span.start <= offset)].last()?;
        span.contains(offset).then_some(*form)
    }
}

pub fn link(revision: Revision<'_>, file: FileId) -> Links {
    sites::Linker::new(revision, file).run()
}

pub fn is_abstract(def: &Def) -> bool {
    def.traits.intersects(Traits::ABSTRACT | Traits::INTERFACE)
}

/// Whether the class has, or may inherit from a library, something for the member `name` beyond a declaration of it.
pub fn implements_member(revision: Revision<'_>, file: FileId, def: DefId, name: &str) -> bool {
    evaluate::Evaluator::new(revision).implements_member(value::DefRef { file, def }, name)
}
