//! Binding names. A variable that can be named from elsewhere is a node; any other is a local.

use super::{NOTHING, Place, Walker};
use crate::facts::{
    Binding, Def, DefId, EdgeKind, ExprId, Initialiser, NodeKind, Role, ScopeId, Span, Strength, Text, Traits,
};
use crate::semantics::Scoping;
use crate::tree::{Node, one_line};

const SIGNATURE_BYTES: usize = 160;

/// A statement that declares variables.
#[derive(Clone, Copy)]
pub struct Declaration {
    pub kind: NodeKind,
    pub span: Span,
    signature: Text,
    doc: Text,
}

/// A name that a scope has bound so far.
#[derive(Clone, Copy, Default)]
pub struct Local {
    /// Where its bindings go.
    pub scope: ScopeId,
    pub declares: Option<DefId>,
    /// A function, class or import, and no variable.
    pub is_item: bool,
    /// Its type follows from what is assigned to it later.
    pub is_open: bool,
    pub certain_until: u32,
}

impl Walker {
    /// The variables that `bind` declares are of this kind, and are written as `node`.
    pub fn declaring<T>(&mut self, node: Node, kind: NodeKind, bind: impl FnOnce(&mut Self) -> T) -> T {
        self.declaring_part(node, node.span(), kind, bind)
    }

    /// As `declaring`, for one of several variables in a statement.
    pub fn declaring_part<T>(
        &mut self,
        node: Node,
        span: Span,
        kind: NodeKind,
        bind: impl FnOnce(&mut Self) -> T,
    ) -> T {
        if !self.here.is_public {
            return bind(self);
        }
        let declaration = Some(self.declaration(node, span, kind));
        self.within(Place { declaration, ..self.here }, bind)
    }

    fn declaration(&mut self, node: Node, span: Span, kind: NodeKind) -> Declaration {
        let text = node.source().get(span.range()).unwrap_or_default();
        let signature = one_line(&text[..text.floor_char_boundary(SIGNATURE_BYTES * 2)], SIGNATURE_BYTES);
        let signature = self.facts.text(signature.trim_end_matches([';', ',']));
        Declaration { kind, span, signature, doc: self.facts.text(&(self.dialect.doc)(node)) }
    }

    /// Adds the node for a variable of the current declaration, if there is one. It binds nothing.
    pub fn symbol(&mut self, name: &str) -> Option<DefId> {
        let declaration = self.here.declaration?;
        let id = [self.text(self.here.prefix), name].concat();
        let def = self.define_variable(self.here.owner, &id, name, declaration);
        self.facts.initialise(Initialiser { owner: self.here.owner, span: declaration.span, holder: def });
        self.decorate(def);
        Some(def)
    }

    fn define_variable(&mut self, parent: DefId, id: &str, name: &str, declaration: Declaration) -> DefId {
        let Declaration { kind, span, signature, doc } = declaration;
        let start = self.span_of(name).unwrap_or(span).start;
        let lines = (self.line_at(start), self.line_at(span.end.saturating_sub(1).max(start)));
        let def = Def {
            kind,
            role: Role::Variable,
            name: self.facts.text(name),
            traits: Traits::empty().with(Traits::UNNAMED, self.span_of(name).is_none()),
            parent,
            lines,
            bytes: (self.margin_at(start), span.end),
            extent: span,
            body_at: span.end,
            signature,
            doc,
            ..Def::default()
        };
        let def = self.facts.define(id, def);
        if self.def(parent).role == Role::Class {
            self.facts.edge(parent, EdgeKind::Contains, def, lines.0);
        }
        def
    }

    /// Binds a name for the whole of `scope`.
    pub fn bind_in(&mut self, scope: ScopeId, name: &str, value: ExprId, strength: Strength) {
        self.bind_symbol(scope, name, value, strength, None);
    }

    /// Binds a member inside a type, and elsewhere a name of the current scope.
    pub fn bind(&mut self, name: &str, value: ExprId, strength: Strength) {
        self.bind_in(self.here.members.unwrap_or(self.here.scope), name, value, strength);
    }

    /// As `bind_in`, for a name that stands for the symbol `declares`.
    pub fn bind_symbol(
        &mut self,
        scope: ScopeId,
        name: &str,
        value: ExprId,
        strength: Strength,
        declares: Option<DefId>,
    ) {
        self.claim(name);
        let name = self.facts.text(name);
        if strength != Strength::Type {
            self.locals.insert((scope, name), Local { scope, declares, is_item: true, ..Local::default() });
        }
        self.facts.bind(Binding { declares, ..Binding::new(scope, name, value, strength) });
    }

    /// Declares an item that holds a value, such as an enum's variant.
    pub fn item_symbol(&mut self, name: &str, value: ExprId) -> Option<DefId> {
        let declares = self.symbol(name);
        self.bind_symbol(self.here.members.unwrap_or(self.here.scope), name, value, Strength::Item, declares);
        declares
    }

    /// Declares a field, or a variable that holds from offset `at`. With no value, later assignments give its type.
    pub fn variable(&mut self, name: &str, value: ExprId, at: u32) -> Option<DefId> {
        let declares = self.symbol(name);
        if let Some(members) = self.here.members {
            self.annotate(self.here.owner, name);
            self.bind_symbol(members, name, value, Strength::Declared, declares);
            return declares;
        }
        self.claim(name);
        let (scope, name) = (self.here.scope, self.facts.text(name));
        self.locals.insert((scope, name), Local { scope, declares, is_open: value == NOTHING, ..Local::default() });
        let at = if self.here.owner == DefId::default() { 0 } else { at };
        self.facts.bind(Binding { at, declares, ..Binding::new(scope, name, value, Strength::Assigned) });
        declares
    }

    /// An assignment counts only for a variable that was declared with neither type nor value.
    pub fn assign(&mut self, name: &str, value: ExprId) {
        let name = self.facts.text(name);
        if let Some(Local { scope, is_open: true, .. }) = self.local(name) {
            self.facts.bind(Binding { certain_until: 0, ..Binding::new(scope, name, value, Strength::Assigned) });
        }
    }

    /// Gives a name a value from offset `at`, in a language where the first assignment declares it.
    pub fn assign_declaring(&mut self, written: &str, value: ExprId, at: u32, strength: Strength) {
        let (scope, name, certain_until) = (self.here.scope, self.facts.text(written), self.here.block_end);
        let binding = Binding { at, certain_until, ..Binding::new(scope, name, value, strength) };
        let known = self.locals.get(&(scope, name)).copied().unwrap_or(Local { scope, ..Local::default() });
        if known.scope != scope || known.declares.is_some() {
            let target = self.name(written, u32::MAX);
            self.written(target);
        }
        if known.scope != scope {
            return self.facts.bind(Binding { scope: known.scope, at: u32::MAX, certain_until: 0, ..binding });
        }
        if let (Some(holder), Some(Declaration { span, .. })) = (known.declares, self.here.declaration) {
            self.facts.initialise(Initialiser { owner: self.here.owner, span, holder });
        }
        let declares = known.declares.or_else(|| self.symbol(written));
        self.claim(written);
        self.locals.insert((scope, name), Local { scope, declares, certain_until, ..Local::default() });
        self.facts.bind(Binding { declares, ..binding });
    }

    /// As `assign_declaring`, for a function, class or import.
    pub fn assign_item(&mut self, written: &str, value: ExprId, at: u32) {
        let (scope, name, certain_until) = (self.here.scope, self.facts.text(written), self.here.block_end);
        self.claim(written);
        let local = self.locals.entry((scope, name)).or_insert(Local { scope, ..Local::default() });
        local.is_item = true;
        let binding = Binding::new(local.scope, name, value, Strength::Assigned);
        self.facts.bind(if local.scope == scope {
            Binding { at, certain_until, ..binding }
        } else {
            Binding { at: u32::MAX, certain_until: 0, ..binding }
        });
    }

    /// From here on, assigning to `name` changes the variable of the scope `outer`.
    pub fn reach_out(&mut self, name: &str, outer: ScopeId) {
        let name = self.facts.text(name);
        self.locals.insert((self.here.scope, name), Local { scope: outer, is_item: true, ..Local::default() });
    }

    /// The class will define a method of this name, so storing under the name declares no field.
    pub fn expect_method(&mut self, name: &str) {
        let (scope, name) = (self.here.members.unwrap_or(self.here.scope), self.facts.text(name));
        self.locals.insert((scope, name), Local { scope, is_item: true, ..Local::default() });
    }

    /// Records that a method stores `value` in the field `name` of its instance. If `statement` is given and the class
    /// has no such member yet, that declares the field.
    pub fn store_field(&mut self, written: &str, value: ExprId, strength: Strength, statement: Option<Node>) {
        let Some(class) = self.here.class else { return };
        let (scope, name) = (self.def(class).scope, self.facts.text(written));
        self.facts.def_mut(class).traits |= Traits::STORES_FIELDS;
        let mut declares = self.locals.get(&(scope, name)).map(|local| local.declares);
        if let (None, Some(node)) = (declares, statement) {
            let id = [self.text(self.def(class).id).trim_start_matches("class::"), "::", written].concat();
            let declaration = self.declaration(node, node.span(), NodeKind::Field);
            declares = Some(Some(self.define_variable(class, &id, written, declaration)));
            self.locals.insert((scope, name), Local { scope, declares: declares.flatten(), ..Local::default() });
        }
        let binding = Binding::new(scope, name, value, strength);
        self.facts.bind(Binding {
            at: u32::MAX,
            certain_until: 0,
            is_stored: true,
            declares: declares.flatten(),
            ..binding
        });
    }

    /// A type test holds for the variable `name` over these bytes.
    pub fn narrow(&mut self, name: &str, value: ExprId, (at, certain_until): (u32, u32)) {
        let name = self.facts.text(name);
        if let Some(Local { declares, is_item: false, .. }) = self.local(name) {
            let binding = Binding::new(self.here.scope, name, value, Strength::Narrowed);
            self.facts.bind(Binding { at, certain_until, declares, ..binding });
        }
    }

    /// What `scope` itself has bound as `name` so far.
    pub fn bound_in(&self, scope: ScopeId, name: &str) -> Option<Local> {
        self.locals.get(&(scope, self.facts.known_text(name)?)).copied()
    }

    /// The nearest binding so far that is certain to be the one meant.
    fn local(&self, name: Text) -> Option<Local> {
        let (facts, mut scope) = (self.facts.facts(), self.here.scope);
        loop {
            if let Some(local) = self.locals.get(&(scope, name)) {
                return Some(*local);
            }
            // A class may inherit the name, and a function of the other kind may yet assign to it.
            let owner = facts.def(facts.scope(scope).owner);
            if owner.scope == scope && (owner.role == Role::Class || self.semantics.scoping == Scoping::Function) {
                return None;
            }
            scope = facts.scope(scope).parent?;
        }
    }

    /// Whether `name` is a variable here that is no node.
    pub fn is_local(&self, name: Text) -> bool {
        self.local(name).is_some_and(|local| !local.is_item && local.declares.is_none())
    }

    pub fn pattern(&mut self, pattern: Option<Node>, value: ExprId) {
        pattern.into_iter().for_each(|pattern| (self.dialect.pattern)(self, pattern, value));
    }
}

/// For languages whose only patterns are names.
pub fn plain_pattern(walker: &mut Walker, name: Node, value: ExprId) {
    walker.variable(name.text(), value, name.start());
}
