//! What one file says, in terms that every language shares: definitions, scopes and their bindings, expressions, and
//! the sites from which edges start. Nothing here is resolved; the linker evaluates expressions across files.

mod builder;
mod definition;
mod expression;
mod kinds;
mod naming;
mod resources;
mod terms;

pub use builder::Builder;
pub use definition::{Cell, Def, ErrorHandling, Parameter, ParameterKind, Role, SideEffects, Traits};
pub use expression::{
    Accessor, Argument, Binding, Expr, Initialiser, Passage, PassageKind, Protocol, Scope, Site, SiteKind, Space,
    Strength, TYPE_ARGUMENT,
};
pub use kinds::{EdgeKind, NodeKind};
pub(crate) use naming::below;
pub use naming::{FIELD_MARK, VIEW_KEY, asset_keys, is_static_asset, is_test_path, slug};
pub use resources::*;
use serde::{Deserialize, Serialize};
pub use terms::{ContractKind, HOLE, Naming, Party, States, Term, pascal_case, snake_case};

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
    ExprId,
    BindingId
}

/// Bytes of the language's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// An empty one.
    pub fn at(start: u32) -> Span {
        Span { start, end: start }
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn contains(self, offset: u32) -> bool {
        (self.start..self.end).contains(&offset)
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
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
    /// Sorted by owner, then by place.
    pub initialisers: Vec<Initialiser>,
    /// In source order.
    passages: Vec<Passage>,
    /// Statements that only import, export or group declarations.
    pub framing: Vec<Span>,
    /// Sorted by owner.
    pub terms: Vec<Term>,
    /// What importers of the file see.
    pub exports: ScopeId,
    pub packages: Vec<Package>,
    pub extensions: Vec<Extension>,
    /// What a project file says, by dotted key. A list repeats its key.
    settings: Vec<(Text, Text)>,
    /// The first line that could not be parsed. The rest of the file is still described.
    pub syntax_error: Option<u32>,
    /// The first line whose code is nested too deeply to be read.
    pub too_deep: Option<u32>,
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

    /// The wildcards of every scope.
    pub fn wildcards(&self) -> impl Iterator<Item = ExprId> {
        self.scopes.iter().flat_map(|scope| &scope.wildcards).copied()
    }

    pub fn list(&self, list: List) -> &[Argument] {
        &self.arguments[list.start as usize..][..list.len as usize]
    }

    /// Everything that `scope` binds.
    pub fn bindings_in(&self, scope: ScopeId) -> &[Binding] {
        let (start, end) = self.scope(scope).bindings;
        &self.bindings[start as usize..end as usize]
    }

    /// Whether any scope of the file binds `name`.
    pub fn is_bound(&self, name: &str) -> bool {
        self.bindings.iter().any(|binding| self.text(binding.name) == name)
    }

    /// Each binding of `name` in `scope` itself, in source order.
    pub fn bindings(&self, scope: ScopeId, name: &str) -> &[Binding] {
        self.first_binding(scope, name).map_or(&[], |first| self.bindings_from(first))
    }

    pub fn first_binding(&self, scope: ScopeId, name: &str) -> Option<BindingId> {
        let all = self.bindings_in(scope);
        let index = all.partition_point(|binding| self.text(binding.name) < name);
        (self.text(all.get(index)?.name) == name).then(|| BindingId(self.scope(scope).bindings.0 + index as u32))
    }

    /// `first`, and the later bindings of its name in its scope.
    pub fn bindings_from(&self, first: BindingId) -> &[Binding] {
        let Binding { scope, name, .. } = self.bindings[first.0 as usize];
        let rest = &self.bindings[first.0 as usize..self.scope(scope).bindings.1 as usize];
        &rest[..rest.partition_point(|binding| binding.name == name)]
    }

    pub fn sites_of(&self, owner: DefId) -> &[Site] {
        let rest = &self.sites[self.sites.partition_point(|site| site.owner < owner)..];
        &rest[..rest.partition_point(|site| site.owner == owner)]
    }

    /// The definitions whose [`Initialiser`] is the code of `owner` at `offset`.
    pub fn initialised_at(&self, owner: DefId, offset: u32) -> impl Iterator<Item = DefId> {
        let after = self.initialisers.partition_point(|it| (it.owner, it.span.start) <= (owner, offset));
        let around = self.initialisers[..after].iter().rev();
        around.take_while(move |it| it.owner == owner && it.span.contains(offset)).map(|it| it.holder)
    }

    /// None where the text is a keyword, a declaration, a local's name or a site.
    pub fn passage_at(&self, offset: u32) -> Option<PassageKind> {
        let passage = self.passages[..self.passages.partition_point(|it| it.span.start <= offset)].last()?;
        passage.span.contains(offset).then_some(passage.kind)
    }

    /// `def` and the definitions around it, ending with the file.
    pub fn outwards(&self, def: DefId) -> impl Iterator<Item = DefId> {
        std::iter::successors(Some(def), |def| (*def != DefId::default()).then(|| self.def(*def).parent))
    }

    /// The key by which `of` is indexed, if it is.
    pub(crate) fn key_in(&self, of: ExprId) -> Option<ExprId> {
        self.exprs[of.0 as usize..].iter().take(16).find_map(|expr| match *expr {
            Expr::Index { of: indexed, key } if indexed == of => Some(key),
            _ => None,
        })
    }

    /// How many type arguments are written after the name `named`, if it is written as a type.
    pub fn type_arity(&self, named: ExprId) -> Option<usize> {
        self.exprs[named.0 as usize..].iter().take(64).find_map(|expr| match *expr {
            Expr::InstanceOf(of) if of == named => Some(0),
            Expr::Applied { of, arguments } if of == named => Some(self.list(arguments).len()),
            _ => None,
        })
    }

    /// The identifier that a site has, without what stands before it.
    pub fn identifier(&self, site: &Site) -> Option<&str> {
        let mut expr = self.expr(site.expr);
        while let Expr::Call { callee: inner, .. } | Expr::Otherwise { second: inner, .. } = expr {
            expr = self.expr(inner);
        }
        let (Expr::Name { name, .. }
        | Expr::Member { name, .. }
        | Expr::Import { name, .. }
        | Expr::Keyword { name, .. }) = expr
        else {
            return None;
        };
        (!site.span.is_empty()).then(|| self.text(name).rsplit('.').next().unwrap_or_default().trim_end_matches('!'))
    }

    /// False if no name or string of the file has `text` in it.
    pub fn has_text(&self, text: &str) -> bool {
        memchr::memmem::find(self.strings.as_bytes(), text.as_bytes()).is_some()
    }

    /// What the file imports, by the names that it gives to each: the module, and the name there.
    pub fn imports(&self) -> impl Iterator<Item = (&str, (&str, &str))> {
        self.bindings.iter().filter(|it| it.scope != self.exports || self.exports == ScopeId::default()).filter_map(
            |binding| {
                let origin = match self.expr(binding.value) {
                    Expr::Import { module, name } => (self.text(module), self.text(name)),
                    Expr::Module(module) => (self.text(module), ""),
                    _ => return None,
                };
                Some((self.text(binding.name), origin))
            },
        )
    }

    pub fn name(&self, def: DefId) -> &str {
        self.text(self.def(def).name)
    }
}
