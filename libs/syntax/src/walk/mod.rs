//! The one walk over a syntax tree. A language describes its grammar in a [`Dialect`], and handles only the syntax that
//! is its own.

mod comments;
mod definitions;
mod effects;
mod expressions;
mod names;
mod passages;
mod variables;

use std::any::Any;
use std::sync::{Arc, LazyLock};

pub use comments::doc_above;
pub use definitions::{Function, Generic, Written};
use rustc_hash::FxHashMap;
pub use variables::{Declaration, Local, plain_pattern};

use crate::facts::{
    Builder, Def, DefId, Expr, ExprId, Facts, Initialiser, PassageKind, Role, ScopeId, Span, Text, Traits,
};
use crate::layout::Layout;
use crate::semantics::Semantics;
use crate::tree::{Grammar, Node, Tree};
use crate::{ExtractError, Language, Rules};

/// Kinds of node.
type Kinds = &'static [&'static str];

pub struct Dialect {
    /// A text with the same offsets, of which the grammar reads more. It is used if it parses without an error.
    pub fuller: fn(&str) -> Option<String>,
    /// The text with spaces in place of what the grammar must not see, such as a template's markup.
    pub mask: fn(&str) -> Option<Vec<u8>>,
    /// What the words outside all tokens are, unless the walk reads them.
    pub between_tokens: PassageKind,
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
    /// The documentation of a declaration.
    pub doc: fn(Node) -> String,
    /// Adds what the finished facts imply.
    pub finish: fn(&mut Facts),
    /// The annotations that mark a test, and those that mark what runs around each.
    pub tests: &'static [&'static str],
    pub set_up: &'static [&'static str],
    /// Syntax that adds a path through a function.
    pub branches: Kinds,
    /// Syntax that opens a scope.
    pub blocks: Kinds,
    pub strings: Kinds,
    /// Arguments that take their types from the parameter they are passed to.
    pub contextual: Kinds,
    /// Statements that only import, export or group declarations.
    pub framing: Kinds,
    pub layout: Layout,
}

impl Dialect {
    /// What a language starts from.
    pub const DEFAULT: Dialect = Dialect {
        fuller: |_| None,
        mask: |_| None,
        between_tokens: PassageKind::String,
        file: |walker, root| _ = walker.children(root),
        visit: |_, _, _| None,
        read_type: |_, _| UNKNOWN,
        pattern: plain_pattern,
        parameters: |_| Vec::new(),
        generics: |_| Vec::new(),
        annotations: |_, _| {},
        doc: doc_above,
        finish: effects::add,
        tests: &[],
        set_up: &[],
        branches: &[],
        blocks: &[],
        strings: &[],
        contextual: &[],
        framing: &[],
        layout: Layout::BRACES,
    };
}

/// A language that has a syntax tree.
pub struct Walked {
    pub name: &'static str,
    pub version: u32,
    pub extensions: &'static [&'static str],
    pub grammar: LazyLock<Grammar>,
    pub dialect: &'static Dialect,
    pub semantics: &'static Semantics,
    pub rules: &'static dyn Rules,
}

impl Walked {
    pub fn facts_of(&self, source: &str) -> Result<Facts, ExtractError> {
        let fuller = (self.dialect.fuller)(source);
        let tree = match fuller.as_deref().map(|text| self.grammar.parse(text)) {
            Some(Ok(tree)) if tree.first_error.is_none() => tree,
            _ => self.parse(source)?,
        };
        Ok(tree.with_stack(|| self.walk(&tree)))
    }

    fn parse<'a>(&'a self, source: &'a str) -> Result<Tree<'a>, ExtractError> {
        self.grammar.parse_masked(source, (self.dialect.mask)(source).as_deref().unwrap_or(source.as_bytes()))
    }

    fn walk(&self, tree: &Tree<'_>) -> Facts {
        let source = tree.root().source();
        let mut walker = Walker {
            facts: Builder::new(source),
            here: Place { is_public: true, block_end: u32::MAX, ..Place::default() },
            awaited: Span::default(),
            dialect: self.dialect,
            semantics: self.semantics,
            text_address: source.as_ptr().addr(),
            line_starts: tree.line_starts.clone(),
            read: vec![false; source.len()],
            docstrings: Vec::new(),
            is_quiet: false,
            locals: FxHashMap::default(),
            notes: Vec::new(),
            state: Box::new(()),
            depth: 0,
        };
        (self.dialect.file)(&mut walker, tree.root());
        tree.first_error.into_iter().for_each(|line| walker.facts.syntax_error(line));
        tree.too_deep.into_iter().for_each(|line| walker.facts.too_deep(line));
        let passages = walker.passages(tree.root());
        walker.facts.leave_over(passages);
        let mut facts = walker.facts.finish();
        (self.dialect.finish)(&mut facts);
        facts
    }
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
        self.facts_of(&self.text(bytes))
    }

    fn tree<'a>(&'a self, text: &'a str) -> Option<Tree<'a>> {
        self.parse(text).ok()
    }

    fn rules(&self) -> &'static dyn Rules {
        self.rules
    }

    fn semantics(&self) -> &'static Semantics {
        self.semantics
    }

    fn layout(&self) -> Layout {
        self.dialect.layout
    }
}

pub struct Walker {
    pub facts: Builder,
    pub here: Place,
    /// The expression that is being awaited.
    pub awaited: Span,
    dialect: &'static Dialect,
    semantics: &'static Semantics,
    /// Where the file's text lies in memory, which tells a name that is a slice of it where it is written.
    text_address: usize,
    line_starts: Arc<[u32]>,
    /// For each byte, whether a site, a declaration or a local accounts for it.
    read: Vec<bool>,
    docstrings: Vec<Span>,
    /// Names leave no site, as they will be walked again.
    is_quiet: bool,
    /// The names that each scope has bound so far.
    locals: FxHashMap<(ScopeId, Text), Local>,
    /// Annotations, waiting for what they are on.
    notes: Vec<Note>,
    state: Box<dyn Any + Send>,
    depth: usize,
}

struct Note {
    text: String,
    line: u32,
    span: Span,
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    /// Where names are looked up, and variables are bound.
    pub scope: ScopeId,
    pub owner: DefId,
    /// Where definitions are bound, directly inside a type.
    pub members: Option<ScopeId>,
    /// A variable that is declared here can be named from elsewhere, and so is a node.
    pub is_public: bool,
    /// The statement whose variables are being bound.
    pub declaration: Option<Declaration>,
    /// Starts the ids of what is defined here, such as `Basket::`.
    pub prefix: Text,
    pub class: Option<DefId>,
    pub this: ExprId,
    /// A method's name for its instance, where it has one of its own.
    pub receiver: Option<Text>,
    /// The type that a `return` is expected to give.
    pub result: ExprId,
    /// The value that patterns are matched against, or that `?.` goes on from.
    pub subject: ExprId,
    /// The dotted name of the enclosing namespace.
    pub namespace: Text,
    /// The one expression that the function consists of.
    pub sole: Span,
    /// The end of the innermost block that may not run.
    pub block_end: u32,
    /// How many definitions lie around it.
    pub nesting: u32,
}

pub const UNKNOWN: ExprId = ExprId(0);
pub const PLAIN: ExprId = ExprId(1);
pub const NOTHING: ExprId = ExprId(2);
/// Each definition's id holds those of all around it.
const MAX_NESTING: u32 = 100;

impl Walker {
    pub fn walk(&mut self, node: Node) -> ExprId {
        self.expecting(node, UNKNOWN)
    }

    pub fn expecting(&mut self, node: Node, expected: ExprId) -> ExprId {
        // One tree's depth is limited already, but macros nest trees.
        if self.depth > crate::tree::MAX_DEPTH || self.here.nesting > MAX_NESTING {
            self.facts.too_deep(node.line());
            return UNKNOWN;
        }
        self.depth += 1;
        self.facts.at = node.start();
        let (dialect, kind) = (self.dialect, node.kind());
        if dialect.branches.contains(&kind) {
            self.owner().complexity += 1;
        }
        if self.here.is_public && dialect.framing.contains(&kind) {
            self.facts.frame(node.span());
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

    /// Parses `code`, a slice of the file of `node`, between the two texts of `around`, and walks the root of that.
    pub fn fragment<T: Send>(
        &mut self,
        node: Node,
        code: &str,
        around: (&str, &str),
        walk: impl FnOnce(&mut Self, Node) -> T + Send,
    ) -> Option<T> {
        let tree = node.fragment(around.0, self.span_of(code)?, around.1)?;
        Some(tree.with_stack(|| walk(self, tree.root())))
    }

    pub fn within<T>(&mut self, place: Place, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.here, place);
        let result = walk(self);
        self.here = outer;
        result
    }

    pub fn block<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.inner_scope();
        self.within(Place { scope, members: None, is_public: false, declaration: None, ..self.here }, walk)
    }

    /// Walks a member's type or value, where nothing that is declared is a member too.
    pub fn privately<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.within(Place { members: None, is_public: false, declaration: None, ..self.here }, walk)
    }

    /// Walks code that ends at `end` and may not run.
    pub fn maybe<T>(&mut self, end: u32, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.within(Place { block_end: end, ..self.here }, walk)
    }

    pub fn inner_scope(&mut self) -> ScopeId {
        self.facts.scope(Some(self.here.scope), self.here.owner)
    }

    pub fn owner(&mut self) -> &mut Def {
        self.facts.def_mut(self.here.owner)
    }

    pub fn def(&self, def: DefId) -> &Def {
        self.facts.facts().def(def)
    }

    pub fn text(&self, text: Text) -> &str {
        self.facts.facts().text(text)
    }

    pub fn expr(&self, expr: ExprId) -> Expr {
        self.facts.facts().expr(expr)
    }

    /// What the language keeps for itself during the walk.
    pub fn state<T: Any + Send + Default>(&mut self) -> &mut T {
        if !self.state.is::<T>() {
            self.state = Box::new(T::default());
        }
        self.state.downcast_mut().expect("set above")
    }

    /// From here on, definitions belong to the namespace `name`. `specifier` is how the language imports it.
    pub fn enter_package(&mut self, name: &str, specifier: &str) {
        let module = self.module(specifier);
        self.facts.wildcard(self.here.scope, module);
        (self.here.scope, self.here.namespace) = (self.inner_scope(), self.facts.text(name));
        self.facts.package(name, self.here.scope);
    }

    /// Keeps the annotation written as `node` for the next definition or field.
    pub fn note(&mut self, text: &str, node: Node) {
        self.notes.push(Note { text: text.to_owned(), line: node.line(), span: node.span() });
    }

    /// Keeps the annotations inside a declaration for the next definition or field.
    pub fn note_all(&mut self, declaration: Node) {
        (self.dialect.annotations)(self, declaration);
    }

    pub fn forget_notes(&mut self) {
        self.notes.clear();
    }

    /// Gives the waiting annotations to `def`, or to its field or parameter `field`.
    pub fn annotate(&mut self, def: DefId, field: &str) {
        if field.is_empty() {
            self.decorate(def);
        }
        for note in std::mem::take(&mut self.notes) {
            self.facts.annotate(def, field, &note.text, note.line);
        }
    }

    /// Records the waiting annotations as written on `def`.
    fn decorate(&mut self, def: DefId) {
        let Some(start) = self.notes.iter().map(|note| note.span.start).min() else { return };
        let names: Vec<&str> = self.notes.iter().map(Note::name).collect();
        let any_of = |marks: &[&str]| names.iter().any(|name| marks.contains(name));
        let traits = Traits::empty().with(Traits::TEST, any_of(self.dialect.tests));
        let traits = traits.with(Traits::SET_UP, any_of(self.dialect.set_up));
        let decorators = self.facts.text(&names.join(" "));
        // A variable's own initialiser takes in the annotations that lie inside its declaration.
        let covered =
            Some(self.def(def)).filter(|def| def.role == Role::Variable).map(|def| def.extent).unwrap_or_default();
        for note in self.notes.iter().filter(|note| !covered.contains(note.span.start)) {
            self.facts.initialise(Initialiser { owner: self.here.owner, span: note.span, holder: def });
        }
        let def = self.facts.def_mut(def);
        def.traits |= traits;
        def.decorators = decorators;
        def.extent.start = def.extent.start.min(start);
    }
}

impl Note {
    fn name(&self) -> &str {
        last_name(self.text.split('(').next().unwrap_or_default().trim())
    }
}

/// `c` of `a.b.c` or `a::b::c<T>`.
pub fn last_name(path: &str) -> &str {
    let path = path.split(['<', '[']).find(|part| !part.is_empty()).unwrap_or_default();
    path.rsplit(['.', ':', ' ', '&', '*', '(']).next().unwrap_or(path)
}
