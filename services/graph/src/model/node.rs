use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sightline_proto::graph as wire;
use sightline_syntax::facts::{ContractKind, Datum, Def, DefId, NodeKind, Role, Traits, is_test_path};
use xxhash_rust::xxh3::xxh3_64;

use super::Form;
use crate::link::SourceFile;

/// The path that graph.json gives to what lies outside the source.
const EXTERNAL: &str = "EXTERNAL";

/// A hash of a node's id, so it is the same in every revision and process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeKey(#[serde(with = "postcard::fixint::le")] u64);

impl NodeKey {
    pub fn of(id: &str) -> NodeKey {
        NodeKey(xxh3_64(id.as_bytes()))
    }
}

pub struct Node {
    pub key: NodeKey,
    pub id: Box<str>,
    pub name: Box<str>,
    pub kind: NodeKind,
    pub origin: Origin,
}

pub enum Origin {
    Source(Arc<SourceFile>, DefId),
    /// Outside the source: a library, a part of the database, or a contract.
    Library,
    /// As read from graph.json, without its gaps.
    Loaded(Box<wire::Node>),
}

impl Node {
    pub fn defined(file: &Arc<SourceFile>, def: DefId) -> Node {
        let (facts, path) = (&file.facts, &file.path);
        Node {
            key: file.node(def),
            id: facts.node_id(path, def).into(),
            name: facts.node_name(path, def).into(),
            kind: facts.node_kind(path, def),
            origin: Origin::Source(file.clone(), def),
        }
    }

    /// A node that belongs to no file: a library, a table, a column or a contract.
    pub fn shared(id: &str) -> Node {
        let last = id.rsplit(':').next().unwrap_or(id);
        let (kind, name) = match (Datum::parse(id), ContractKind::parse(id)) {
            (Some(datum), _) => (if datum.column.is_some() { NodeKind::Column } else { NodeKind::Table }, last.into()),
            (_, Some((_, name))) => (NodeKind::Contract, name.into()),
            _ => (NodeKind::ExternalLibrary, last.into()),
        };
        Node { key: NodeKey::of(id), id: id.into(), name, kind, origin: Origin::Library }
    }

    pub fn file(&self) -> Option<&SourceFile> {
        if let Origin::Source(file, _) = &self.origin { Some(file) } else { None }
    }

    pub fn def(&self) -> Option<&Def> {
        if let Origin::Source(file, def) = &self.origin { Some(file.facts.def(*def)) } else { None }
    }

    pub fn path(&self) -> &str {
        match &self.origin {
            Origin::Source(file, _) => &file.path,
            Origin::Library => EXTERNAL,
            Origin::Loaded(node) => node.location.as_ref().map_or("", |location| &location.file_path),
        }
    }

    pub fn lines(&self) -> (u32, u32) {
        match &self.origin {
            Origin::Source(file, def) => file.facts.def(*def).lines,
            Origin::Library => (0, 0),
            Origin::Loaded(node) => {
                node.location.as_ref().map_or((0, 0), |location| (location.line_start, location.line_end))
            }
        }
    }

    pub fn role(&self) -> Role {
        match (self.def(), self.kind) {
            (Some(def), _) => def.role,
            (_, kind) if kind.is_variable() => Role::Variable,
            (_, NodeKind::Function) => Role::Function,
            (_, NodeKind::File | NodeKind::EntryPoint | NodeKind::ModuleInit) => Role::File,
            _ if self.id.contains("::class::") => Role::Class,
            _ => Role::Resource,
        }
    }

    pub fn is_in_tests(&self) -> bool {
        self.file().map_or_else(|| is_test_path(self.path()), |file| file.is_in_tests)
    }

    pub fn is_test(&self) -> bool {
        matches!(&self.origin, Origin::Source(file, def) if file.facts.is_test(&file.path, *def))
    }

    pub fn is_constructor(&self) -> bool {
        *self.name == *self.file().map_or("__init__", |file| file.semantics.constructor)
    }

    pub fn has(&self, traits: Traits) -> bool {
        self.def().is_some_and(|def| def.traits.contains(traits))
    }

    /// Whether it belongs to a type, and so is named after an object.
    pub fn is_member(&self) -> bool {
        let Origin::Source(file, def) = &self.origin else { return self.id.matches("::").count() > 1 };
        let def = file.facts.def(*def);
        let id = file.facts.text(def.id);
        let is_nested = id.strip_prefix("class::").unwrap_or(id).as_bytes().windows(2).any(|pair| pair == b"::");
        def.traits.contains(Traits::KEYED) || is_nested && !self.is_local()
    }

    /// Whether it is a field of an interface or a type alias, which is not there at run time.
    pub fn is_erased(&self) -> bool {
        let Some((file, def)) = self.file().zip(self.def()) else { return false };
        let holder = file.facts.def(def.parent).traits;
        self.kind == NodeKind::Field && (holder.contains(Traits::INTERFACE) || holder.contains(Traits::ALIAS))
    }

    /// Whether a function's own scope is all that can name it.
    pub fn is_local(&self) -> bool {
        let Origin::Source(file, def) = &self.origin else { return false };
        let def = file.facts.def(*def);
        // A function in an object literal leaves with the object.
        file.facts.def(def.parent).role == Role::Function
            && !def.traits.contains(Traits::METHOD)
            && !def.traits.contains(Traits::KEYED)
    }

    /// Whether an unknown identifier of its name, written in `file` in this form, could refer to it.
    pub fn may_be_meant(&self, file: Option<&SourceFile>, form: Form) -> bool {
        let Some((own, other)) = self.file().zip(file) else { return true };
        if own.semantics.world != other.semantics.world || self.is_local() && own.path != other.path {
            return false;
        }
        match form {
            Form::Either => true,
            Form::Member => self.is_member() || own.semantics.modules_are_values && !self.is_local(),
            Form::Attribute => self.is_member(),
            Form::Name => {
                !self.is_member()
                    || own.semantics.implicit_this
                    || self.role() != Role::Function && self.kind != NodeKind::Field
            }
        }
    }

    /// All that decides which unresolved calls may reach it, so that namesakes alike in this are tried once.
    pub fn as_callee(&self) -> impl Eq + std::hash::Hash {
        let home = (self.is_local() || self.is_in_tests()).then(|| self.path());
        let language = self.file().and_then(|file| Some(file.language?.name()));
        (&self.name, language, home, self.kind.name(), self.role() == Role::Function, self.is_member(), self.is_local())
    }

    /// The order of nodes in graph.json: by file, then as written, with libraries last.
    pub fn position(&self) -> (bool, &str, u32, &str) {
        let place = if let Origin::Source(_, def) = self.origin { def.0 } else { self.lines().0 };
        (self.kind == NodeKind::ExternalLibrary, self.path(), place, &self.id)
    }

    pub fn summary(&self) -> wire::NodeSummary {
        let (line_start, line_end) = self.lines();
        let (id, name, file) = (self.id.to_string(), self.name.to_string(), self.path().to_owned());
        wire::NodeSummary { id, name, r#type: self.kind.name().to_owned(), file, line_start, line_end }
    }
}
