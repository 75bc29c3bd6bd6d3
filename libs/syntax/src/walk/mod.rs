//! The walk that the languages with declared types share. A language describes its grammar in a [`Dialect`], and
//! handles only the syntax that is its own.

mod comments;
mod definitions;
mod effects;
mod expressions;

use std::sync::LazyLock;

pub use definitions::{Function, Generic, Written};

use crate::facts::{Binding, Builder, Def, DefId, EdgeKind, Expr, ExprId, Facts, ScopeId, SiteKind, Strength, Text};
use crate::tree::{Grammar, Node};
use crate::{ExtractError, Language, Rules};

/// Kinds of node.
type Kinds = &'static [&'static str];

pub struct Dialect {
    /// A text with the same offsets, of which the grammar reads more. It is used if it parses without an error.
    pub fuller: fn(&str) -> Option<String>,
    /// Walks the root.
    pub file: fn(&mut Walker, Node),
    /// Walks a node, of which a type may be expected, and gives its value. `None` leaves the node to the shared walk.
    pub visit: fn(&mut Walker, Node, ExprId) -> Option<ExprId>,
    /// The values of a written type.
    pub read_type: fn(&mut Walker, Node) -> ExprId,
    /// Binds the names of a pattern to the parts of a value.
    pub pattern: fn(&mut Walker, Node, ExprId),
    /// The parameters in a parameter list.
    pub parameters: for<'n> fn(Node<'n>) -> Vec<Written<'n>>,
    /// The type parameters of a declaration.
    pub generics: for<'n> fn(Node<'n>) -> Vec<Generic<'n>>,
    /// Calls [`Walker::note`] for each annotation inside a declaration.
    pub annotations: fn(&mut Walker, Node),
    /// The annotations that mark a test.
    pub tests: &'static [&'static str],
    /// Syntax that adds a path through a function.
    pub branches: Kinds,
    /// Syntax that opens a scope.
    pub blocks: Kinds,
    pub strings: Kinds,
    /// Arguments that take their types from the parameter they are passed to.
    pub contextual: Kinds,
}

/// A language that is read by the shared walk.
pub struct Walked {
    pub name: &'static str,
    pub version: u32,
    pub extensions: &'static [&'static str],
    pub grammar: LazyLock<Grammar>,
    pub dialect: &'static Dialect,
    pub rules: &'static dyn Rules,
}

impl Language for Walked {
    fn name(&self) -> &'static str {
        self.name
    }

    fn version(&self) -> u32 {
        self.version
    }

    fn reads(&self, path: &str) -> bool {
        self.extensions.iter().any(|extension| path.ends_with(extension))
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        let source = self.text(bytes);
        let fuller = (self.dialect.fuller)(&source);
        let tree = match fuller.as_deref().map(|text| self.grammar.parse(text)) {
            Some(Ok(tree)) if tree.first_error.is_none() => tree,
            _ => self.grammar.parse(&source)?,
        };
        let mut walker = Walker {
            facts: Builder::new(&source),
            here: Place::default(),
            awaited: (0, 0),
            dialect: self.dialect,
            typing: self.rules.typing().ok_or_else(|| ExtractError::Malformed("the language has no typing".into()))?,
            locals: Vec::new(),
            notes: Vec::new(),
            depth: 0,
        };
        (self.dialect.file)(&mut walker, tree.root());
        tree.first_error.into_iter().for_each(|line| walker.facts.syntax_error(line));
        let mut facts = walker.facts.finish();
        effects::add(&mut facts);
        Ok(facts)
    }

    fn rules(&self) -> &'static dyn Rules {
        self.rules
    }
}

pub struct Walker {
    pub facts: Builder,
    pub here: Place,
    /// The bytes of the expression that is being awaited.
    awaited: (u32, u32),
    dialect: &'static Dialect,
    typing: &'static crate::typing::Typing,
    /// The variables of the functions being walked, innermost last.
    locals: Vec<Local>,
    /// Annotations and their lines, waiting for what they are on.
    notes: Vec<(String, u32)>,
    depth: u32,
}

struct Local {
    name: Text,
    scope: ScopeId,
    /// Its type follows from what is assigned to it later.
    is_open: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    /// Where names are looked up, and variables are bound.
    pub scope: ScopeId,
    pub owner: DefId,
    /// Where definitions are bound, directly inside a type.
    pub members: Option<ScopeId>,
    /// Starts the ids of what is defined here, such as `Basket::`.
    pub prefix: Text,
    pub class: Option<DefId>,
    pub this: ExprId,
    /// The type that a `return` is expected to give.
    pub result: ExprId,
    /// The value that patterns are matched against, or that `?.` goes on from.
    pub subject: ExprId,
    /// The dotted name of the enclosing namespace.
    pub namespace: Text,
    /// The bytes of the one expression that the function consists of.
    pub sole: (u32, u32),
}

pub const UNKNOWN: ExprId = ExprId(0);
pub const PLAIN: ExprId = ExprId(1);
pub const NOTHING: ExprId = ExprId(2);
/// One tree's depth is limited already, but macros nest trees.
const MAX_DEPTH: u32 = 320;

impl Walker {
    pub fn walk(&mut self, node: Node) -> ExprId {
        self.expecting(node, UNKNOWN)
    }

    pub fn expecting(&mut self, node: Node, expected: ExprId) -> ExprId {
        if self.depth == MAX_DEPTH {
            return UNKNOWN;
        }
        self.depth += 1;
        let (dialect, kind) = (self.dialect, node.kind());
        if dialect.branches.contains(&kind) {
            self.owner().complexity += 1;
        }
        let visit = |walker: &mut Walker| {
            (dialect.visit)(walker, node, expected).unwrap_or_else(|| walker.common(node, expected))
        };
        let value = if dialect.blocks.contains(&kind) { self.block(visit) } else { visit(self) };
        self.depth -= 1;
        value
    }

    pub fn field(&mut self, node: Node, name: &str) -> ExprId {
        self.optional(node.field(name), UNKNOWN)
    }

    pub fn optional(&mut self, node: Option<Node>, expected: ExprId) -> ExprId {
        node.map_or(UNKNOWN, |node| self.expecting(node, expected))
    }

    /// Gives the value of the last.
    pub fn children(&mut self, node: Node) -> ExprId {
        node.children().fold(NOTHING, |_, child| self.walk(child))
    }

    pub fn within<T>(&mut self, place: Place, walk: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, locals) = (std::mem::replace(&mut self.here, place), self.locals.len());
        let result = walk(self);
        self.here = outer;
        self.locals.truncate(locals);
        result
    }

    pub fn block<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.inner_scope();
        self.within(Place { scope, members: None, ..self.here }, walk)
    }

    pub fn inner_scope(&mut self) -> ScopeId {
        self.facts.scope(Some(self.here.scope), self.here.owner)
    }

    pub fn owner(&mut self) -> &mut Def {
        self.facts.def_mut(self.here.owner)
    }

    pub fn text(&self, text: Text) -> &str {
        self.facts.facts().text(text)
    }

    pub fn expr(&self, expr: ExprId) -> Expr {
        self.facts.facts().expr(expr)
    }

    pub fn name(&mut self, name: &str, at: u32) -> ExprId {
        let name = self.facts.text(name);
        self.facts.expr(Expr::Name { scope: self.here.scope, name, at })
    }

    pub fn module(&mut self, specifier: &str) -> ExprId {
        let specifier = self.facts.text(specifier);
        self.facts.expr(Expr::Module(specifier))
    }

    pub fn site(&mut self, kind: SiteKind, expr: ExprId, node: Node) -> ExprId {
        if !matches!(self.expr(expr), Expr::Unknown | Expr::Plain | Expr::Nothing | Expr::Str(_) | Expr::Int(_)) {
            self.facts.site(self.here.owner, kind, expr, node.line());
        }
        expr
    }

    pub fn imported(&mut self, value: ExprId, node: Node) -> ExprId {
        self.site(SiteKind::To(EdgeKind::Imports), value, node)
    }

    /// Binds a name for the whole of `scope`.
    pub fn bind_in(&mut self, scope: ScopeId, name: &str, value: ExprId, strength: Strength) {
        let name = self.facts.text(name);
        self.facts.bind(Binding { scope, name, value, at: 0, certain_until: u32::MAX, strength });
    }

    /// Binds a member inside a type, and elsewhere a name of the current scope.
    pub fn bind(&mut self, name: &str, value: ExprId, strength: Strength) {
        self.bind_in(self.here.members.unwrap_or(self.here.scope), name, value, strength);
    }

    /// Declares a field, or a variable that holds from offset `at`. With no value, later assignments give its type.
    pub fn variable(&mut self, name: &str, value: ExprId, at: u32) {
        if self.here.members.is_some() {
            self.annotate(self.here.owner, name);
            return self.bind(name, value, Strength::Declared);
        }
        let (scope, name, is_open) = (self.here.scope, self.facts.text(name), value == NOTHING);
        let is_local = self.here.owner != DefId::default();
        if is_local || is_open {
            self.locals.push(Local { name, scope, is_open });
        }
        let (at, strength) = (if is_local { at } else { 0 }, Strength::Assigned);
        self.facts.bind(Binding { scope, name, value, at, certain_until: u32::MAX, strength });
    }

    /// An assignment counts only for a variable that was declared with neither type nor value.
    pub fn assign(&mut self, name: &str, value: ExprId) {
        let name = self.facts.text(name);
        if let Some(&Local { scope, is_open: true, .. }) = self.local(name) {
            self.facts.bind(Binding { scope, name, value, at: 0, certain_until: 0, strength: Strength::Assigned });
        }
    }

    /// A type test holds for `name` over these bytes.
    pub fn narrow(&mut self, name: &str, value: ExprId, (at, certain_until): (u32, u32)) {
        let (scope, name) = (self.here.scope, self.facts.text(name));
        self.facts.bind(Binding { scope, name, value, at, certain_until, strength: Strength::Narrowed });
    }

    fn local(&self, name: Text) -> Option<&Local> {
        self.locals.iter().rev().find(|local| local.name == name)
    }

    pub fn pattern(&mut self, pattern: Option<Node>, value: ExprId) {
        pattern.into_iter().for_each(|pattern| (self.dialect.pattern)(self, pattern, value));
    }

    /// From here on, definitions belong to the namespace `name`. `specifier` is how the language imports it.
    pub fn enter_package(&mut self, name: &str, specifier: &str) {
        let module = self.module(specifier);
        self.facts.wildcard(self.here.scope, module);
        (self.here.scope, self.here.namespace) = (self.inner_scope(), self.facts.text(name));
        self.facts.package(name, self.here.scope);
    }

    /// Keeps an annotation for the next definition or field.
    pub fn note(&mut self, text: &str, line: u32) {
        self.notes.push((text.to_owned(), line));
    }

    /// Keeps the annotations inside a declaration for the next definition or field.
    pub fn note_all(&mut self, declaration: Node) {
        (self.dialect.annotations)(self, declaration);
    }

    pub fn forget_notes(&mut self) {
        self.notes.clear();
    }

    pub fn annotate(&mut self, def: DefId, field: &str) {
        for (text, line) in std::mem::take(&mut self.notes) {
            let name = last_name(text.split('(').next().unwrap_or_default().trim());
            if field.is_empty() && self.dialect.tests.contains(&name) {
                self.facts.def_mut(def).traits.add(crate::facts::Traits::TEST);
            }
            self.facts.annotate(def, field, &text, line);
        }
    }
}

/// `c` of `a.b.c` or `a::b::c<T>`.
pub fn last_name(path: &str) -> &str {
    let path = path.split(['<', '[']).find(|part| !part.is_empty()).unwrap_or_default();
    path.rsplit(['.', ':', ' ', '&', '*', '(']).next().unwrap_or(path)
}

/// For languages whose only patterns are names.
pub fn plain_pattern(walker: &mut Walker, name: Node, value: ExprId) {
    walker.variable(name.text(), value, name.start());
}
