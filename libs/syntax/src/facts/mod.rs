//! What one file says, in terms that every language shares: definitions, scopes and their bindings, expressions, and
//! the sites from which edges start. Nothing here is resolved; the linker evaluates expressions across files.

mod builder;
mod definition;
mod expression;
mod kinds;
mod naming;
mod resources;

pub use builder::Builder;
pub use definition::{Cell, Def, ErrorHandling, Parameter, ParameterKind, Role, SideEffects, Traits};
pub use expression::{Accessor, Argument, Binding, Expr, Protocol, Scope, Site, SiteKind, Strength, TYPE_ARGUMENT};
pub use kinds::{EdgeKind, NodeKind};
pub(crate) use naming::below;
pub use naming::{asset_keys, is_static_asset, is_test_path, slug};
pub use resources::*;
use serde::{Deserialize, Serialize};

macro_rules! indexes {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub u32);
    )*};
}

indexes! {
    /// A string of the file's table. The default is the empty string.
    Text,
    /// The default is the file itself.
    DefId,
    /// The default is the file's top level.
    ScopeId,
    /// The default is [`Expr::Unknown`].
    ExprId
}

/// A run of [`Argument`]s: a call's arguments, a collection's items or a union's branches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct List {
    start: u32,
    len: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    strings: String,
    string_ends: Vec<u32>,
    arguments: Vec<Argument>,
    /// Sorted by scope, name and position.
    bindings: Vec<Binding>,
    exprs: Vec<Expr>,
    scopes: Vec<Scope>,
    /// In source order, parents first. The first is the file itself.
    pub defs: Vec<Def>,
    /// Sorted by owner, then in source order.
    pub sites: Vec<Site>,
    pub mounts: Vec<Mount>,
    /// What importers of the file see.
    pub exports: ScopeId,
    pub packages: Vec<Package>,
    pub extensions: Vec<Extension>,
    /// What a project file says, by dotted key. A list repeats its key.
    settings: Vec<(Text, Text)>,
    /// The first line that could not be parsed. The rest of the file is still described.
    pub syntax_error: Option<u32>,
}

/// A router whose endpoints are served below a prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    pub router: ExprId,
    pub prefix: Text,
}

/// A scope whose names belong to a namespace that many files share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    pub name: Text,
    pub scope: ScopeId,
}

/// Members that a type gains outside its declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extension {
    pub kind: ExtensionKind,
    pub name: Text,
    pub target: ExprId,
    pub scope: ScopeId,
    /// The interface that the members implement.
    pub base: Option<ExprId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExtensionKind {
    /// A Go method or a Rust `impl`, named after its type.
    Members,
    /// One part of a partial class, under its full name.
    Part,
    /// One extension method, under its own name.
    Method,
}

impl Facts {
    pub fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings.iter().map(|(key, value)| (self.text(*key), self.text(*value)))
    }

    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("facts hold only plain data")
    }

    pub fn decode(bytes: &[u8]) -> Option<Facts> {
        postcard::from_bytes(bytes).ok()
    }

    pub fn text(&self, text: Text) -> &str {
        let index = text.0 as usize;
        let start = index.checked_sub(1).map_or(0, |previous| self.string_ends[previous]);
        &self.strings[start as usize..self.string_ends[index] as usize]
    }

    pub fn def(&self, def: DefId) -> &Def {
        &self.defs[def.0 as usize]
    }

    pub fn def_ids(&self) -> impl Iterator<Item = DefId> + use<> {
        (0..self.defs.len() as u32).map(DefId)
    }

    pub fn expr(&self, expr: ExprId) -> Expr {
        self.exprs[expr.0 as usize]
    }

    pub fn scope(&self, scope: ScopeId) -> &Scope {
        &self.scopes[scope.0 as usize]
    }

    pub fn list(&self, list: List) -> &[Argument] {
        &self.arguments[list.start as usize..][..list.len as usize]
    }

    /// Everything that `scope` binds.
    pub fn bindings_in(&self, scope: ScopeId) -> &[Binding] {
        let (start, end) = self.scope(scope).bindings;
        &self.bindings[start as usize..end as usize]
    }

    /// Each binding of `name` in `scope` itself, in source order.
    pub fn bindings(&self, scope: ScopeId, name: &str) -> &[Binding] {
        let all = self.bindings_in(scope);
        let rest = &all[all.partition_point(|binding| self.text(binding.name) < name)..];
        match rest.first() {
            Some(first) if self.text(first.name) == name => {
                &rest[..rest.partition_point(|binding| binding.name == first.name)]
            }
            _ => &[],
        }
    }

    pub fn sites_of(&self, owner: DefId) -> &[Site] {
        let rest = &self.sites[self.sites.partition_point(|site| site.owner < owner)..];
        &rest[..rest.partition_point(|site| site.owner == owner)]
    }
}
