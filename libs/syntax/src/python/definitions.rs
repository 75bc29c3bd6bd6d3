//! Functions, lambdas and classes.

use super::calls::Call;
use super::walker::{Place, Walker, last_name};
use crate::facts::{
    Def, DefId, EdgeKind, Expr, ExprId, NodeKind, Parameter, ParameterKind, Role, SiteKind, Strength, Traits,
};
use crate::tree::{Node, one_line};

const SIGNATURE_BYTES: usize = 400;
const SNIPPET_BYTES: usize = 200;

pub struct Decorator<'a> {
    pub node: Node<'a>,
    /// Without its arguments, such as `app.route`.
    pub path: &'a str,
    pub call: Option<Call<'a>>,
    value: ExprId,
}

impl<'a> Decorator<'a> {
    pub fn name(&self) -> &'a str {
        last_name(self.path)
    }
}

impl<'a> Walker<'a> {
    pub fn definition(&mut self, outer: Node<'a>) {
        let node = outer.field("definition").unwrap_or(outer);
        let written = outer.children().filter(|child| child.is("decorator")).filter_map(Node::first);
        let decorators: Vec<Decorator<'a>> = written.map(|decorator| self.decorator(decorator)).collect();
        // The implementation that follows is the one definition of an overloaded function.
        let is_protocol_member = self.here.is_class && self.owner().traits.has(Traits::ABSTRACT);
        if decorators.iter().any(|decorator| decorator.name() == "overload") && !is_protocol_member {
            return;
        }
        let def =
            if node.is("class_definition") { self.class(node, &decorators) } else { self.function(node, &decorators) };
        let mut value = self.facts.expr(Expr::Def(def));
        // Callers mean the definition, whatever its decorators make of it; a property's setter is not what they read.
        if !decorators.iter().any(|decorator| matches!(decorator.name(), "setter" | "deleter")) {
            self.bind_definition(node.field_text("name"), value, outer.end());
        }
        for decorator in decorators.iter().rev() {
            let named = decorator.call.as_ref().map_or(decorator.value, |call| call.callee);
            self.facts.site(def, SiteKind::Use, named, decorator.node.line());
            value = self.implicit_call(decorator.value, &[value], decorator.node);
        }
    }

    fn decorator(&mut self, node: Node<'a>) -> Decorator<'a> {
        match node.is("call").then(|| self.walk_call(node)).flatten() {
            Some(call) => {
                let value = self.finish_call(&call, SiteKind::Call { awaited: false, delegates: false });
                Decorator { node, path: call.function.text(), call: Some(call), value }
            }
            None => Decorator { node, path: node.text(), call: None, value: self.reference(node) },
        }
    }

    /// Adds the definition and its scope, and returns the place in which to walk its body.
    fn open(&mut self, node: Node<'a>, id: &str, name: &str, def: Def) -> Place<'a> {
        let header = node.text_until(node.field("body").map_or(node.end(), Node::start));
        let header = header.rfind(':').map_or(header, |colon| &header[..colon]);
        let (name, signature) = (self.facts.text(name), self.facts.text(&one_line(header, SIGNATURE_BYTES)));
        let def = Def {
            name,
            signature,
            parent: self.here.owner,
            lines: node.lines(),
            bytes: node.bytes_from_margin(),
            ..def
        };
        let (owner, is_class) = (self.facts.define(id, def), node.is("class_definition"));
        // A class's names are not visible from the functions inside it.
        let parent = self.places().find(|place| !place.is_class).map(|place| place.scope);
        let scope = self.facts.scope(parent, owner);
        self.facts.def_mut(owner).scope = scope;
        if self.here.is_class && !node.is("lambda") {
            self.facts.edge(self.here.owner, EdgeKind::Contains, owner, node.line());
        }
        let facts = self.facts.facts();
        let id = facts.text(facts.def(owner).id);
        let prefix = format!("{}::", if is_class { &id["class::".len()..] } else { id });
        Place { scope, owner, is_class, prefix, block_end: u32::MAX, ..Place::default() }
    }

    fn class(&mut self, node: Node<'a>, decorators: &[Decorator<'a>]) -> DefId {
        let name = node.field_text("name");
        let arguments: Vec<Node<'a>> = node.field("superclasses").into_iter().flat_map(Node::children).collect();
        let base_names: Vec<&str> =
            arguments.iter().map(|base| last_name(base.field("value").unwrap_or(*base).text())).collect();
        let mut def = Def { kind: NodeKind::Class, role: Role::Class, ..Def::default() };
        for base in &arguments {
            match base.kind() {
                "keyword_argument" | "list_splat" | "dictionary_splat" => _ = self.argument(*base),
                _ => def.bases.push(self.reference(base.field("value").unwrap_or(*base))),
            }
        }
        if base_names.iter().any(|base| matches!(*base, "ABC" | "ABCMeta" | "Protocol")) {
            def.traits.add(Traits::ABSTRACT);
        }
        def.complexity = def.bases.len() as u32;
        let place = self.open(node, &format!("class::{}{name}", self.here.prefix), name, def);
        let class = place.owner;
        self.within(place, |walker| {
            node.field("body").into_iter().for_each(|body| walker.body(body));
            walker.owner().complexity = walker.owner().complexity.max(1);
            walker.classify_class(name, &base_names, decorators);
        });
        class
    }

    fn function(&mut self, node: Node<'a>, decorators: &[Decorator<'a>]) -> DefId {
        let name = node.field_text("name");
        let traits = self.function_traits(node, decorators);
        let class = self.here.is_class.then_some(self.here.owner);
        if class.is_some() {
            self.branches();
            if traits.has(Traits::ABSTRACT) {
                self.owner().traits.add(Traits::ABSTRACT);
            }
        }
        let def = self.callable(node, name, traits, |walker| {
            if let Some(annotation) = node.field("return_type") {
                let result = walker.annotation(annotation.text(), u32::MAX);
                walker.site(SiteKind::To(EdgeKind::Returns), result, annotation);
                let text = walker.facts.text(&one_line(annotation.text(), SNIPPET_BYTES));
                (walker.owner().result, walker.owner().result_text) = (Some(result), text);
            }
            node.field("body").into_iter().for_each(|body| walker.body(body));
        });
        self.framework_function(def, node, decorators);
        def
    }

    fn function_traits(&self, node: Node<'a>, decorators: &[Decorator<'a>]) -> Traits {
        let name = node.field_text("name");
        let decorated = |names: &[&str]| decorators.iter().any(|decorator| names.contains(&decorator.name()));
        let is_getter = decorators.iter().any(|decorator| decorator.name().ends_with("property"));
        let is_nested = self.facts.facts().def(self.here.owner).role == Role::Function;
        let holds = [
            (Traits::ASYNC, node.has("async")),
            (Traits::METHOD, self.here.is_class && !decorated(&["staticmethod"])),
            (
                Traits::CLASS_METHOD,
                decorated(&["classmethod", "classproperty"]) || matches!(name, "__new__" | "__init_subclass__"),
            ),
            (Traits::PROPERTY, is_getter),
            (Traits::ABSTRACT, decorated(&["abstractmethod"])),
            (Traits::CONTEXT_MANAGER, decorated(&["contextmanager", "asynccontextmanager"])),
            (Traits::TEST, name.starts_with("test") && !is_nested && !decorated(&["fixture"])),
        ];
        let mut traits = Traits::default();
        holds.into_iter().filter(|(_, holds)| *holds).for_each(|(held, _)| traits.add(held));
        traits
    }

    pub fn lambda(&mut self, node: Node<'a>) -> ExprId {
        let def = self.callable(node, "<lambda>", Traits::LAMBDA, |walker| {
            walker.owner().bytes.0 = node.start();
            let result = walker.operand(node.field("body"));
            walker.owner().returns.push(result);
        });
        let value = self.facts.expr(Expr::Def(def));
        self.site(SiteKind::Use, value, node);
        value
    }

    fn callable(&mut self, node: Node<'a>, name: &str, traits: Traits, walk_body: impl FnOnce(&mut Self)) -> DefId {
        let mut written = node.field("parameters").into_iter().flat_map(Node::children).peekable();
        let receiver =
            written.next_if(|first| traits.has(Traits::METHOD) && !first.text().starts_with('*')).map(parameter_name);
        // Defaults are evaluated outside the function.
        let written: Vec<(Node<'a>, Option<ExprId>)> = written
            .map(|parameter| (parameter, parameter.field("value").map(|value| self.expression(value))))
            .collect();
        let def = Def { kind: NodeKind::Function, role: Role::Function, traits, complexity: 1, ..Def::default() };
        let mut place = self.open(node, &format!("{}{name}", self.here.prefix), name, def);
        let def = place.owner;
        place.receiver = receiver.map(|name| (name, self.here.owner));
        self.within(place, |walker| {
            if let Some(name) = receiver {
                let value = walker.facts.expr(Expr::Receiver(def));
                walker.bind(name, value, 0, Strength::Assigned);
            }
            let mut named_only = false;
            for (parameter, default) in written {
                walker.parameter(parameter, default, &mut named_only);
            }
            walk_body(walker);
        });
        def
    }

    fn parameter(&mut self, node: Node<'a>, default: Option<ExprId>, named_only: &mut bool) {
        let written = parameter_name(node);
        let kind = match written.bytes().take_while(|byte| *byte == b'*').count() {
            0 if *named_only => ParameterKind::KeywordOnly,
            0 => ParameterKind::Positional,
            1 => ParameterKind::Rest,
            _ => ParameterKind::Keywords,
        };
        *named_only |= kind == ParameterKind::Rest;
        let name = written.trim_start_matches('*');
        if matches!(name, "" | "/") {
            return;
        }
        let declared = node.field("type").map(|annotation| self.mentioned_type(annotation));
        let (item, key) = (declared.unwrap_or_default(), ExprId::default());
        let declared = match kind {
            ParameterKind::Rest => Some(self.facts.expr(Expr::Many(item))),
            ParameterKind::Keywords => Some(self.facts.expr(Expr::ManyByKey { key, value: item })),
            _ => declared,
        };
        let mut snippet = |field| self.facts.text(&one_line(node.field_text(field), SNIPPET_BYTES));
        let (type_text, default_text) = (snippet("type"), snippet("value"));
        let parameter = Parameter { name: self.facts.text(name), kind, declared, type_text, default, default_text };
        let (def, index) = (self.here.owner, self.owner().parameters.len() as u32);
        self.owner().parameters.push(parameter);
        let value = self.facts.expr(Expr::Parameter { def, index });
        self.bind(name, value, 0, Strength::Assigned);
        self.injections(node);
    }
}

/// With its stars.
fn parameter_name(node: Node<'_>) -> &str {
    match node.kind() {
        "default_parameter" | "typed_default_parameter" | "typed_parameter" => node.first().map_or("", Node::text),
        _ => node.text(),
    }
}
