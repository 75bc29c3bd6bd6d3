//! The state of a walk over one Python file. The other modules add the methods for each kind of syntax.

use rustc_hash::FxHashMap;

use super::frameworks::Frameworks;
use crate::facts::{Binding, Builder, Def, DefId, ErrorHandling, Expr, ExprId, ScopeId, SiteKind, Strength};
use crate::tree::Node;

pub struct Walker<'a> {
    pub facts: Builder,
    pub here: Place<'a>,
    /// The places around `here`, outermost first.
    pub outer: Vec<Place<'a>>,
    /// What each imported name stands for.
    pub imports: FxHashMap<&'a str, ExprId>,
    pub frameworks: Frameworks<'a>,
}

/// A scope being walked.
#[derive(Default)]
pub struct Place<'a> {
    pub scope: ScopeId,
    pub owner: DefId,
    pub is_class: bool,
    /// Starts the ids of what is defined here, such as `Basket::`.
    pub prefix: String,
    /// The end of the innermost block that may not run.
    pub block_end: u32,
    pub names: FxHashMap<&'a str, Local>,
    /// A method's name for its instance, and the class whose fields it stores.
    pub receiver: Option<(&'a str, DefId)>,
    pub awaited: bool,
}

#[derive(Clone, Copy)]
pub enum Local {
    Variable {
        certain_until: u32,
    },
    /// Bound by `def`, `class` or `import`, so a mention of it depends on something.
    Definition,
    /// Declared `global` or `nonlocal`.
    Outer(ScopeId),
}

impl<'a> Walker<'a> {
    pub fn new(source: &str) -> Walker<'a> {
        let here = Place { block_end: u32::MAX, ..Place::default() };
        Walker {
            facts: Builder::new(source),
            here,
            outer: Vec::new(),
            imports: FxHashMap::default(),
            frameworks: Frameworks::default(),
        }
    }

    pub fn within<T>(&mut self, place: Place<'a>, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.outer.push(std::mem::replace(&mut self.here, place));
        let result = walk(self);
        self.here = self.outer.pop().expect("pushed above");
        result
    }

    /// Walks code that ends at `end` and may not run.
    pub fn maybe<T>(&mut self, end: u32, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer_end = std::mem::replace(&mut self.here.block_end, end);
        let result = walk(self);
        self.here.block_end = outer_end;
        result
    }

    /// From `here` outwards.
    pub fn places(&self) -> impl Iterator<Item = &Place<'a>> {
        std::iter::once(&self.here).chain(self.outer.iter().rev())
    }

    pub fn bind(&mut self, name: &'a str, value: ExprId, at: u32, strength: Strength) {
        let certain_until = self.here.block_end;
        let binding =
            Binding { scope: self.here.scope, name: self.facts.text(name), value, at, certain_until, strength };
        if let Some(Local::Outer(scope)) = self.here.names.get(name) {
            self.facts.bind(Binding { scope: *scope, at: u32::MAX, certain_until: 0, ..binding });
            return;
        }
        self.here.names.insert(name, Local::Variable { certain_until });
        self.facts.bind(binding);
    }

    pub fn bind_definition(&mut self, name: &'a str, value: ExprId, at: u32) {
        self.bind(name, value, at, Strength::Assigned);
        if let Some(local @ Local::Variable { .. }) = self.here.names.get_mut(name) {
            *local = Local::Definition;
        }
    }

    pub fn name(&mut self, name: &str, at: u32) -> ExprId {
        let name = self.facts.text(name);
        self.facts.expr(Expr::Name { scope: self.here.scope, name, at })
    }

    pub fn site(&mut self, kind: SiteKind, expr: ExprId, node: Node<'_>) {
        if !self.is_inert(expr) {
            self.facts.site(self.here.owner, kind, expr, node.line());
        }
    }

    /// Whether the expression can lead to no definition.
    pub fn is_inert(&self, expr: ExprId) -> bool {
        matches!(
            self.facts.facts().expr(expr),
            Expr::Unknown | Expr::Plain | Expr::Nothing | Expr::Str(_) | Expr::Int(_)
        )
    }

    pub fn owner(&mut self) -> &mut Def {
        self.facts.def_mut(self.here.owner)
    }

    pub fn errors(&mut self) -> &mut ErrorHandling {
        self.owner().errors.get_or_insert_default()
    }

    pub fn branches(&mut self) {
        self.owner().complexity += 1;
    }
}

/// `c` of `a.b.c`.
pub fn last_name(dotted: &str) -> &str {
    dotted.rsplit('.').next().unwrap_or(dotted)
}

/// A string literal's text as written, with the interpolations of an f-string left in place.
pub fn string_text(node: Node<'_>) -> Option<&str> {
    if !node.is("string") {
        return None;
    }
    let (open, close) = (node.first()?, node.children().last()?);
    node.text().get(open.text().len()..(close.start() - node.start()) as usize)
}

/// The text of a string literal that has no interpolation.
pub fn literal(node: Node<'_>) -> Option<&str> {
    string_text(node).filter(|_| !node.has("interpolation"))
}
