//! Functions, classes and their type parameters.

use super::{Place, UNKNOWN, Walker};
use crate::facts::{
    Def, EdgeKind, Expr, ExprId, Extension, ExtensionKind, NodeKind, Parameter, ParameterKind, Role, ScopeId, SiteKind,
    Span, Strength, Traits,
};
use crate::semantics::Scoping;
use crate::tree::{Node, one_line};

const SIGNATURE_BYTES: usize = 400;
const SNIPPET_BYTES: usize = 200;
const LAMBDA: &str = "<lambda>";

/// A parameter as written.
#[derive(Clone, Copy)]
pub struct Written<'n> {
    pub node: Node<'n>,
    pub pattern: Option<Node<'n>>,
    pub declared: Option<Node<'n>>,
    pub default: Option<Node<'n>>,
    pub is_optional: bool,
    pub is_rest: bool,
    /// The type is that of each of the remaining arguments, not of their array.
    pub is_each: bool,
}

impl<'n> Written<'n> {
    pub fn new(node: Node<'n>, pattern: Option<Node<'n>>) -> Written<'n> {
        let declared = node.field("type");
        Written { node, pattern, declared, default: None, is_optional: false, is_rest: false, is_each: false }
    }
}

/// A type parameter's name and bounds.
pub type Generic<'n> = (&'n str, Vec<Node<'n>>);

pub struct Function<'n> {
    pub node: Node<'n>,
    /// What gives the definition its lines, signature and comment.
    pub outer: Node<'n>,
    pub name: &'n str,
    pub parameters: Option<Node<'n>>,
    pub result: Option<Node<'n>>,
    pub body: Option<Node<'n>>,
    pub traits: Traits,
    /// The function type that its context expects.
    pub expected: ExprId,
    /// Whether the body's value is the result.
    pub gives_body: bool,
}

impl<'n> Function<'n> {
    pub fn new(node: Node<'n>) -> Function<'n> {
        let any = |fields: &[&str]| fields.iter().find_map(|field| node.field(field));
        let is_async = node.all_children().any(|child| {
            child.is("async")
                || child.kind().contains("modifier") && child.text().split(' ').any(|word| word == "async")
        });
        Function {
            node,
            outer: node,
            name: node.field_text("name"),
            parameters: any(&["parameters", "parameter"]),
            result: any(&["return_type", "result", "returns", "type"]),
            body: node.field("body"),
            traits: Traits::default().with(Traits::ASYNC, is_async),
            expected: UNKNOWN,
            gives_body: node
                .field("body")
                .is_some_and(|body| !body.kind().ends_with("block") && !body.is("constructor_body")),
        }
    }

    pub fn with(self, traits: Traits, holds: bool) -> Function<'n> {
        Function { traits: self.traits.with(traits, holds), ..self }
    }
}

impl Walker {
    /// Adds a definition, and returns the place in which to walk it.
    pub fn open(&mut self, node: Node, body: Option<Node>, name: &str, def: Def) -> Place {
        // Annotations on the lines before the name are not part of the definition.
        let named = node.field("name").filter(|name| name.line() > node.line());
        let (line, start) = named.map_or((node.line(), node.start()), |name| (name.line(), name.bytes_from_margin().0));
        let body_at = body.map_or(node.end(), Node::start);
        let header = node.source().get(start as usize..body_at as usize).unwrap_or_default();
        let is_lambda = def.traits.contains(Traits::LAMBDA);
        let margin = node.bytes_from_margin().0;
        let doc = if is_lambda { String::new() } else { (self.dialect.doc)(node) };
        let is_class = def.role == Role::Class;
        let id = [if is_class { "class::" } else { "" }, self.text(self.here.prefix), name].concat();
        let def = Def {
            name: self.facts.text(name),
            signature: self.facts.text(one_line(header, SIGNATURE_BYTES).trim_end_matches([';', ' '])),
            doc: self.facts.text(&doc),
            parent: self.here.owner,
            lines: (line, node.lines().1),
            bytes: (if is_lambda || named.is_some() { start } else { margin }, node.end()),
            extent: node.span(),
            traits: def
                .traits
                .with(Traits::UNNAMED, self.span_of(name).is_none())
                .with(Traits::SET_UP, is_set_up(name)),
            body_at,
            complexity: 1,
            ..def
        };
        self.claim(name);
        let owner = self.facts.define(&id, def);
        if self.here.members.is_some() && self.owner().role == Role::Class && !is_lambda {
            self.facts.edge(self.here.owner, EdgeKind::Contains, owner, line);
            self.owner().complexity += 1;
        }
        self.annotate(owner, "");
        let id = self.text(self.facts.facts().def(owner).id);
        let prefix = [if is_class { &id["class::".len()..] } else { id }, "::"].concat();
        let mut outer = Some(self.here.scope);
        if self.semantics.scoping == Scoping::Function && self.here.members == outer {
            outer = self.facts.facts().scope(self.here.scope).parent;
        }
        Place {
            scope: self.facts.scope(outer, owner),
            owner,
            prefix: self.facts.text(&prefix),
            members: None,
            is_public: is_class,
            declaration: None,
            result: UNKNOWN,
            sole: Span::default(),
            block_end: u32::MAX,
            nesting: self.here.nesting + 1,
            ..self.here
        }
    }

    /// Binds the type parameters of `declaration` as those of the function or class `of`.
    pub fn generics(&mut self, declaration: Node, of: ExprId) -> u32 {
        let generics = (self.dialect.generics)(declaration);
        for (index, (name, bounds)) in (0..).zip(&generics) {
            self.generic(name, of, index, bounds);
        }
        generics.len() as u32
    }

    pub fn generic(&mut self, name: &str, of: ExprId, index: u32, bounds: &[Node]) {
        let bounds: Vec<ExprId> = bounds.iter().map(|bound| self.read_type(*bound)).collect();
        let bound = if bounds.is_empty() { UNKNOWN } else { self.facts.union(&bounds) };
        let value = self.facts.expr(Expr::Generic { of, index, bound });
        self.bind_in(self.here.scope, name, value, Strength::Type);
    }

    /// Defines a function and binds its name.
    pub fn declare(&mut self, function: Function) -> ExprId {
        self.declare_with(function, |_| {})
    }

    /// `prepare` runs inside the function, before its body is walked.
    pub fn declare_with(&mut self, function: Function, prepare: impl FnOnce(&mut Self)) -> ExprId {
        let name = function.name;
        let value = self.function(function, prepare);
        self.bind(name, value, Strength::Item);
        value
    }

    pub fn lambda(&mut self, function: Function, expected: ExprId) -> ExprId {
        let node = function.node;
        let value = self.function(Function { name: LAMBDA, expected, ..function.with(Traits::LAMBDA, true) }, |_| {});
        self.site(SiteKind::Use, value, node)
    }

    pub fn function(&mut self, function: Function, prepare: impl FnOnce(&mut Self)) -> ExprId {
        let Function { node, outer, name, body, traits, expected, .. } = function;
        self.note_all(outer);
        let def = Def { kind: NodeKind::Function, role: Role::Function, traits, ..Def::default() };
        let place = self.open(outer, body, name, def);
        let value = self.facts.expr(Expr::Def(place.owner));
        self.within(place, |walker| {
            walker.owner().scope = place.scope;
            walker.owner().generics = walker.generics(node, value);
            walker.parameters(function.parameters, expected);
            if let Some(written) = function.result {
                let result = walker.returning(|walker| walker.read_type(written));
                let is_async = traits.contains(Traits::ASYNC);
                walker.here.result = if is_async { walker.facts.expr(Expr::Unwrapped(result)) } else { result };
                let text = walker.snippet(Some(written));
                (walker.owner().result, walker.owner().result_text) = (Some(result), text);
            } else if expected != UNKNOWN {
                walker.here.result = walker.facts.expr(Expr::Call { callee: expected, arguments: Default::default() });
            }
            prepare(walker);
            let Some(body) = body else { return };
            if !traits.contains(Traits::LAMBDA) {
                walker.here.sole = sole_expression(body, function.gives_body);
            }
            let value = walker.expecting(body, walker.here.result);
            if function.gives_body {
                walker.returns(value);
            }
        });
        value
    }

    pub fn returns(&mut self, value: ExprId) {
        if !self.owner().traits.contains(Traits::GUARD) {
            self.owner().returns.push(value);
        }
    }

    pub fn snippet(&mut self, node: Option<Node>) -> crate::facts::Text {
        self.facts.text(&one_line(node.map_or("", Node::text).trim_start_matches(':'), SNIPPET_BYTES))
    }

    /// Adds the parameters to the current definition, and declares them.
    pub fn parameters(&mut self, list: Option<Node>, expected: ExprId) {
        for (index, written) in (0..).zip(list.map(self.dialect.parameters).unwrap_or_default()) {
            let (def, name) = (self.here.owner, written.pattern.map_or("", Node::text));
            self.note_all(written.node);
            if self.here.members.is_none() {
                self.annotate(def, name);
            }
            let mut declared = self.declared(written.declared);
            if written.is_each {
                declared = declared.map(|each| self.array_of(each));
            }
            // A function that is declared to be of some type takes that type's parameters.
            let typed = (expected != UNKNOWN).then(|| self.facts.expr(Expr::ParameterOf { function: expected, index }));
            let declared = declared.or(typed.filter(|_| !self.def(def).traits.contains(Traits::LAMBDA)));
            let default = written.default.map(|default| self.expecting(default, declared.unwrap_or_default()));
            let parameter = Parameter {
                name: self.facts.text(&one_line(name, SNIPPET_BYTES)),
                kind: if written.is_rest { ParameterKind::Rest } else { ParameterKind::Positional },
                declared,
                type_text: self.snippet(written.declared),
                default: default.or(written.is_optional.then_some(super::NOTHING)),
                default_text: self.snippet(written.default),
            };
            self.owner().parameters.push(parameter);
            let value = declared.or(typed).unwrap_or_else(|| self.facts.expr(Expr::Parameter { def, index }));
            self.declaring(written.node, NodeKind::Field, |walker| walker.pattern(written.pattern, value));
        }
    }

    /// Defines a type, and gives it as a value. `header` runs outside its members' scope and gives its bases.
    pub fn class(
        &mut self,
        node: Node,
        name: &str,
        traits: Traits,
        header: impl FnOnce(&mut Self) -> Vec<ExprId>,
        body: impl FnOnce(&mut Self),
    ) -> ExprId {
        self.note_all(node);
        let traits = traits.with(Traits::ABSTRACT, traits.contains(Traits::INTERFACE));
        let def = Def { kind: NodeKind::Class, role: Role::Class, traits, ..Def::default() };
        let braces = node
            .field("body")
            .or_else(|| node.field("type").and_then(Node::first).filter(|it| it.line() < it.lines().1));
        let place = self.open(node, braces, name, def);
        let value = self.facts.expr(Expr::Def(place.owner));
        let this = self.facts.expr(Expr::This(value));
        self.within(Place { class: Some(place.owner), this, ..place }, |walker| {
            walker.owner().generics = walker.generics(node, value);
            let members = walker.inner_scope();
            walker.owner().scope = members;
            let bases = walker.privately(header);
            bases.iter().for_each(|base| walker.inherits(*base));
            walker.owner().bases = bases;
            walker.here.members = Some(members);
            if walker.semantics.implicit_this || walker.semantics.scoping == Scoping::Function {
                walker.here.scope = members;
            }
            body(walker);
        });
        value
    }

    fn inherits(&mut self, base: ExprId) {
        if let Expr::InstanceOf(named) | Expr::Applied { of: named, .. } = self.expr(base) {
            self.recast(named, SiteKind::Base);
        }
    }

    /// Defines and binds another name for the type that `aliased` gives.
    pub fn alias(&mut self, node: Node, aliased: impl FnOnce(&mut Self) -> ExprId) {
        let name = node.field_text("name");
        let header = |walker: &mut Walker| {
            walker.here.is_public = true;
            walker.owner().result = Some(aliased(walker));
            Vec::new()
        };
        let value = self.class(node, name, Traits::ALIAS, header, |_| {});
        self.bind(name, value, Strength::Type);
    }

    /// Walks members that the type `target`, called `name`, gains here.
    pub fn extension(&mut self, name: &str, target: ExprId, base: Option<ExprId>, walk: impl FnOnce(&mut Self)) {
        let members = self.facts.scope(None, self.here.owner);
        self.extend(ExtensionKind::Members, name, target, members, base);
        let prefix = [self.text(self.here.prefix), name, "::"].concat();
        let (prefix, this) = (self.facts.text(&prefix), self.facts.expr(Expr::This(target)));
        self.within(Place { members: Some(members), is_public: true, prefix, this, ..self.here }, walk);
    }

    pub fn extend(&mut self, kind: ExtensionKind, name: &str, target: ExprId, scope: ScopeId, base: Option<ExprId>) {
        let name = self.facts.text(name);
        self.facts.extend(Extension { kind, name, target, scope, base });
    }
}

/// Whether test runners call a function of this name around each test.
fn is_set_up(name: &str) -> bool {
    let letters = || name.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase());
    let starts = ["setup", "teardown", "asyncsetup", "beforeeach", "aftereach", "beforeall", "initialize"];
    starts.iter().any(|start| letters().take(start.len()).eq(start.bytes()))
}

/// The bytes of the expression that a body does nothing but return.
fn sole_expression(mut node: Node, mut is_returned: bool) -> Span {
    while let (Some(only), None) = (node.first(), node.children().nth(1))
        && !node.kind().contains("call")
    {
        is_returned |= node.is("return_statement");
        node = only;
    }
    if is_returned { node.span() } else { Span::default() }
}
