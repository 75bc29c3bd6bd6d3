//! Functions, lambdas and classes.

use super::calls::{self, Call};
use super::{annotations, frameworks, in_class, last_name, state, statements};
use crate::facts::{
    Def, DefId, EdgeKind, Expr, ExprId, Initialiser, NodeKind, Parameter, ParameterKind, Role, SiteKind, Span,
    Strength, Traits,
};
use crate::semantics::member;
use crate::tree::Node;
use crate::walk::{Generic, Place, UNKNOWN, Walker};

/// Decorators that leave a function's parameters as they are.
const TRANSPARENT: [&str; 8] =
    ["staticmethod", "classmethod", "abstractmethod", "override", "final", "cache", "lru_cache", "contextmanager"];

pub struct Decorator<'a> {
    pub node: Node<'a>,
    /// Without its arguments, such as `app.route`.
    pub path: &'a str,
    pub call: Option<Call<'a>>,
    value: ExprId,
}

impl<'a> Decorator<'a> {
    fn new(walker: &mut Walker, node: Node<'a>) -> Decorator<'a> {
        match node.is("call").then(|| calls::walk(walker, node)).flatten() {
            Some((call, value)) => Decorator { node, path: call.function.text(), call: Some(call), value },
            None => Decorator { node, path: node.text(), call: None, value: walker.walk(node) },
        }
    }

    pub fn name(&self) -> &'a str {
        last_name(self.path)
    }
}

pub fn definition(walker: &mut Walker, outer: Node) {
    let node = outer.field("definition").unwrap_or(outer);
    let written = outer.children().filter(|child| child.is("decorator")).filter_map(Node::first);
    let decorators: Vec<Decorator> = written.map(|decorator| Decorator::new(walker, decorator)).collect();
    let (name, decorated) = (node.field_text("name"), |name: &str| decorators.iter().any(|it| it.name() == name));
    // The implementation that follows is the one definition of an overloaded function.
    if decorated("overload") && !(in_class(walker) && walker.owner().traits.contains(Traits::ABSTRACT)) {
        return walker.settle(name);
    }
    let def = if node.is("class_definition") {
        class(walker, node, &decorators)
    } else {
        function(walker, node, &decorators)
    };
    let names = walker.facts.text(&decorators.iter().map(|it| it.path).collect::<Vec<_>>().join(" "));
    let header = Span { start: outer.start(), end: walker.def(def).body_at };
    (walker.facts.def_mut(def).decorators, walker.facts.def_mut(def).extent) = (names, outer.span());
    walker.facts.initialise(Initialiser { owner: walker.here.owner, span: header, holder: def });
    // Callers mean the definition, whatever its decorators make of it; a property's setter is not what they read.
    let mut value = walker.facts.expr(Expr::Def(def));
    if decorated("setter") {
        walker.assign_item(&[name, member::SETTER].concat(), value, outer.end());
    } else if !decorated("deleter") {
        walker.assign_item(name, value, outer.end());
    }
    for decorator in decorators.iter().rev() {
        let named = walker.take_site(decorator.value).map(|site| site.span);
        value = calls::implicit(walker, decorator.value, &[value], decorator.node);
        walker.facts.sites_mut().last_mut().into_iter().zip(named).for_each(|(site, span)| site.span = span);
    }
}

/// Adds the definition and its scope, and returns the place in which to walk it.
fn open(walker: &mut Walker, node: Node, name: &str, def: Def) -> Place {
    let place = walker.open(node, node.field("body"), name, def);
    let header = walker.text(walker.def(place.owner).signature);
    let header =
        header.rfind(':').filter(|_| !header.ends_with('…')).map_or(header, |colon| &header[..colon]).to_owned();
    walker.facts.def_mut(place.owner).signature = walker.facts.text(header.trim_end());
    place
}

pub fn generics(node: Node<'_>) -> Vec<Generic<'_>> {
    let named = node.inside("type_parameters").filter_map(|parameter| {
        let bounded = parameter.child("constrained_type");
        Some((bounded.map_or(Some(parameter), Node::first)?.text(), bounded.and_then(Node::last).into_iter().collect()))
    });
    named.collect()
}

fn class(walker: &mut Walker, node: Node, decorators: &[Decorator]) -> DefId {
    let name = node.field_text("name");
    let arguments: Vec<Node> = node.inside("superclasses").collect();
    let base_names: Vec<&str> =
        arguments.iter().map(|base| last_name(base.field("value").unwrap_or(*base).text())).collect();
    let mut bases = Vec::new();
    for base in &arguments {
        let value = walker.walk(base.field("value").unwrap_or(*base));
        if !matches!(base.kind(), "keyword_argument" | "list_splat" | "dictionary_splat") {
            walker.recast(value, SiteKind::Base);
            bases.push((value, *base));
        }
    }
    let is_abstract = base_names.iter().any(|base| matches!(*base, "ABC" | "ABCMeta" | "Protocol"));
    let traits = Traits::empty().with(Traits::ABSTRACT, is_abstract);
    let place = open(walker, node, name, Def { kind: NodeKind::Class, role: Role::Class, traits, ..Def::default() });
    let class = walker.facts.expr(Expr::Def(place.owner));
    let this = walker.facts.expr(Expr::This(class));
    let is_enum = base_names.iter().any(|base| ["Enum", "Flag", "Choices"].iter().any(|end| base.ends_with(end)));
    let was_enum = std::mem::replace(&mut state(walker).in_enum, is_enum);
    walker.within(Place { class: Some(place.owner), this, receiver: None, ..place }, |walker| {
        walker.owner().generics = walker.generics(node, class);
        for (value, written) in bases {
            let arguments = walker.types(written.fields("subscript"));
            let base = walker.instance(value, arguments);
            walker.owner().bases.push(base);
        }
        let members = walker.inner_scope();
        (walker.owner().scope, walker.here.scope, walker.here.members) = (members, members, Some(members));
        let defined = || {
            node.inside("body").map(|it| it.field("definition").unwrap_or(it)).filter(|it| it.is("function_definition"))
        };
        defined().for_each(|method| walker.expect_method(method.field_text("name")));
        node.field("body").into_iter().for_each(|body| statements::body(walker, body));
        walker.owner().complexity = (walker.owner().bases.len() + defined().count()).max(1) as u32;
        frameworks::class(walker, name, &base_names, node, decorators);
    });
    state(walker).in_enum = was_enum;
    place.owner
}

fn function(walker: &mut Walker, node: Node, decorators: &[Decorator]) -> DefId {
    let traits = function_traits(walker, node, decorators);
    if in_class(walker) && traits.contains(Traits::ABSTRACT) {
        walker.owner().traits.insert(Traits::ABSTRACT);
    }
    let def = callable(walker, node, node.field_text("name"), traits, |walker| {
        node.field("body").into_iter().for_each(|body| statements::body(walker, body));
    });
    frameworks::function(walker, def, node, decorators);
    def
}

fn function_traits(walker: &mut Walker, node: Node, decorators: &[Decorator]) -> Traits {
    let name = node.field_text("name");
    let decorated = |names: &[&str]| decorators.iter().any(|decorator| names.contains(&decorator.name()));
    let (is_member, is_nested) = (in_class(walker), walker.owner().role == Role::Function);
    let takes_class = decorated(&["classmethod", "classproperty"]) || matches!(name, "__new__" | "__init_subclass__");
    let is_automatic = decorators.iter().any(|decorator| decorator.node.text().contains("autouse=True"));
    Traits::empty()
        .with(Traits::ASYNC, node.has("async"))
        .with(Traits::METHOD, is_member && !decorated(&["staticmethod"]))
        .with(Traits::CLASS_METHOD, takes_class)
        .with(Traits::PROPERTY, decorators.iter().any(|decorator| decorator.name().ends_with("property")))
        .with(Traits::ABSTRACT, decorated(&["abstractmethod"]))
        .with(Traits::TEST, name.starts_with("test") && !is_nested && !decorated(&["fixture"]))
        .with(Traits::FIXTURE, decorators.iter().any(|decorator| decorator.name().ends_with("fixture")))
        .with(Traits::SET_UP, is_automatic)
        .with(Traits::SPECIAL, is_member && name.starts_with("__") && name.ends_with("__"))
        .with(Traits::WRAPPED, decorators.iter().any(|decorator| !TRANSPARENT.contains(&decorator.name())))
}

pub fn lambda(walker: &mut Walker, node: Node) -> ExprId {
    let def = callable(walker, node, "<lambda>", Traits::LAMBDA, |walker| {
        let result = walker.field(node, "body");
        walker.owner().returns.push(result);
    });
    let value = walker.facts.expr(Expr::Def(def));
    walker.site(SiteKind::Use, value, node)
}

fn callable(walker: &mut Walker, node: Node, name: &str, traits: Traits, walk_body: impl FnOnce(&mut Walker)) -> DefId {
    let mut written = node.inside("parameters").peekable();
    let receiver = written.next_if(|first| traits.contains(Traits::METHOD) && !first.text().starts_with('*'));
    // Defaults are evaluated outside the function.
    let written: Vec<(Node, Option<ExprId>)> =
        written.map(|parameter| (parameter, parameter.field("value").map(|value| walker.walk(value)))).collect();
    let outside = walker.here.scope;
    let place =
        open(walker, node, name, Def { kind: NodeKind::Function, role: Role::Function, traits, ..Def::default() });
    walker.within(place, |walker| {
        let function = walker.facts.expr(Expr::Def(place.owner));
        walker.owner().generics = walker.generics(node, function);
        // So are annotations, which must not mean the parameters that they are on.
        let header = Place { scope: if walker.owner().generics > 0 { place.scope } else { outside }, ..place };
        walker.owner().scope = place.scope;
        if let Some(receiver) = receiver {
            let (name, this) = (parameter_name(receiver), walker.here.this);
            let value =
                if traits.contains(Traits::CLASS_METHOD) { walker.facts.expr(Expr::TypeOf(this)) } else { this };
            walker.assign_declaring(name, value, 0, Strength::Assigned);
            walker.here.receiver = Some(walker.facts.text(name));
        }
        let mut named_only = false;
        for (written, default) in written {
            let declared = walker.within(header, |walker| walker.declared(written.field("type")));
            parameter(walker, written, declared, default, &mut named_only);
        }
        if let Some(annotation) = node.field("return_type") {
            let result = walker.within(header, |walker| walker.returning(|walker| walker.read_type(annotation)));
            (walker.owner().result, walker.owner().result_text) = (Some(result), walker.snippet(Some(annotation)));
        }
        walk_body(walker);
    });
    place.owner
}

fn parameter(
    walker: &mut Walker,
    node: Node,
    declared: Option<ExprId>,
    default: Option<ExprId>,
    named_only: &mut bool,
) {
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
    let item = declared.unwrap_or_default();
    let declared = match kind {
        ParameterKind::Rest => Some(walker.facts.expr(Expr::Many(item))),
        ParameterKind::Keywords => Some(walker.facts.expr(Expr::ManyByKey { key: UNKNOWN, value: item })),
        _ => declared,
    };
    let (type_text, default_text) = (walker.snippet(node.field("type")), walker.snippet(node.field("value")));
    let parameter = Parameter { name: walker.facts.text(name), kind, declared, type_text, default, default_text };
    let (def, index) = (walker.here.owner, walker.owner().parameters.len() as u32);
    walker.owner().parameters.push(parameter);
    let value = walker.facts.expr(Expr::Parameter { def, index });
    walker.assign_declaring(name, value, 0, Strength::Assigned);
    injections(walker, node);
}

/// `Depends(provider)` or `Provide[provider]` in a parameter's default or annotation.
fn injections(walker: &mut Walker, parameter: Node) {
    for node in parameter.descendants() {
        let provider = match (node.kind(), node.first().map(|name| last_name(name.text()))) {
            ("call", Some("Depends" | "Security" | "Provide")) => node.inside("arguments").next(),
            ("subscript", Some("Provide")) => node.field("subscript"),
            _ => None,
        };
        if let Some(provider) = provider {
            let value = walker.quietly(|walker| annotations::dotted(walker, provider.text(), u32::MAX));
            walker.site(SiteKind::To(EdgeKind::Injects), value, provider);
        }
    }
}

/// With its stars.
fn parameter_name(node: Node<'_>) -> &str {
    match node.kind() {
        "default_parameter" | "typed_default_parameter" | "typed_parameter" => node.first().map_or("", Node::text),
        _ => node.text(),
    }
}
