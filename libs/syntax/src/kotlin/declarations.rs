//! Packages, imports, classes, objects, functions and properties.

use std::sync::LazyLock;

use regex::Regex;

use super::{JVM_NAME, State, accessor, calls, has_modifier, name_of, types};
use crate::facts::{DefId, Expr, ExprId, ExtensionKind, NodeKind, ScopeId, SiteKind, Space, Span, Strength, Traits};
use crate::semantics::member;
use crate::tree::{Node, blank};
use crate::walk::{Function, NOTHING, UNKNOWN, Walker};

/// The grammar takes the body in `class A : B by b { … }` for a lambda that is passed to `b`.
pub fn without_delegates(source: &str) -> Option<Vec<u8>> {
    static DELEGATE: LazyLock<Regex> = LazyLock::new(|| {
        let header = r"\b(?:class|object)\b(?:[^{}=()]|\((?:[^()]|\([^()]*\))*\))*?";
        Regex::new(&format!(r"{header}(?<by> by [\w.]+(?:\([^()]*\))?)\s*\{{")).expect("a valid pattern")
    });
    let mut masked = source.contains(" by ").then(|| source.as_bytes().to_vec())?;
    for found in DELEGATE.captures_iter(source) {
        let (whole, by) = (found.get_match(), found.name("by")?);
        let last_line = source[whole.start()..by.start()].rsplit([')', '\n']).next().unwrap_or_default();
        if !last_line.contains("val ") && !last_line.contains("var ") {
            blank(&mut masked, by.range());
        }
    }
    Some(masked)
}

pub fn file(walker: &mut Walker, root: Node) {
    let package = root.child("package_header").and_then(Node::first).map_or("", Node::text);
    // A file's imports come before its package's other files.
    let (own, imports) = (walker.module(package), ScopeId::default());
    walker.here.scope = walker.facts.scope(Some(imports), DefId::default());
    walker.facts.wildcard(imports, own);
    walker.facts.package(package, walker.here.scope);
    let name = root.children().filter(|it| it.is("file_annotation")).find_map(|it| it.text().split_once("JvmName(\""));
    name.and_then(|(_, rest)| rest.split('"').next()).into_iter().for_each(|name| walker.facts.set(JVM_NAME, name));
    statements(walker, root);
}

/// The grammar makes a getter or a setter on a line of its own a sibling of its property.
pub fn statements(walker: &mut Walker, block: Node) -> ExprId {
    let (mut rest, mut last) = (block.children().peekable(), NOTHING);
    while let Some(node) = rest.next() {
        let accessors = std::iter::from_fn(|| rest.next_if(|it| matches!(it.kind(), "getter" | "setter")));
        last = match node.kind() {
            "property_declaration" => property(walker, node, accessors.collect()),
            _ => walker.walk(node),
        };
    }
    last
}

fn import(walker: &mut Walker, node: Node) {
    let parts: Vec<&str> =
        node.first().into_iter().flat_map(Node::children).map(|it| it.text().trim_matches('`')).collect();
    let is_wildcard = node.has("wildcard_import");
    // By convention a package's name ends where the first capitalised name starts.
    let last = parts.len().saturating_sub(usize::from(!is_wildcard));
    let (package, names) =
        parts.split_at(parts.iter().position(|it| it.starts_with(char::is_uppercase)).unwrap_or(last));
    package.iter().for_each(|part| walker.settle(part));
    let package = package.join(".");
    let mut holder = walker.module(&package);
    for (index, name) in names.iter().enumerate() {
        let value = walker.quietly(|it| if index == 0 { it.import(&package, name) } else { it.member(holder, name) });
        let function = walker.quietly(|walker| walker.member_in(Space::Method, holder, name));
        let either = walker.facts.expr(Expr::Otherwise { first: value, second: function });
        walker.refer(either, name);
        walker.imported(either, node);
        holder = value;
    }
    match node.child("import_alias").map(name_of).or(names.last().copied()).filter(|_| !is_wildcard) {
        Some(name) => walker.bind_in(ScopeId::default(), name, holder, Strength::Item),
        None => walker.facts.wildcard(ScopeId::default(), holder),
    }
}

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    match node.kind() {
        "import_header" => import(walker, node),
        "package_header" | "modifiers" => {}
        "class_declaration" | "object_declaration" | "companion_object" => {
            let name = Some(name_of(node)).filter(|name| !name.is_empty()).unwrap_or("Companion");
            let class = class(walker, node, name);
            bind(walker, name, class, Strength::Item, None);
        }
        "object_literal" => {
            let class = class(walker, node, "<anonymous>");
            walker.site(SiteKind::Use, class, node);
            return Some(walker.instance(class, Vec::new()));
        }
        "function_declaration" => function(walker, node),
        "secondary_constructor" => {
            let parameters = node.child("function_value_parameters");
            let written = Function {
                name: "constructor",
                parameters,
                body: node.child("statements"),
                gives_body: false,
                ..Function::new(node)
            };
            walker.declare_with(written, |walker| {
                annotate_parameters(walker, node);
                if let Some(call) = node.child("constructor_delegation_call") {
                    let object = if call.has("this") { walker.here.this } else { walker.superclass() };
                    let callee = walker.member_in(Space::Method, object, "constructor");
                    calls::plain(walker, call, callee);
                }
            });
        }
        "property_declaration" => _ = property(walker, node, Vec::new()),
        "enum_entry" => {
            let (name, this) = (name_of(node), walker.here.this);
            walker.note_all(node);
            let header = Span { end: node.child("class_body").map_or(node.end(), Node::start), ..node.span() };
            walker.declaring_part(node, header, NodeKind::EnumMember, |walker| walker.variable(name, this, 0));
            if node.has("value_arguments") {
                let callee = walker.member_in(Space::Method, this, "constructor");
                walker.privately(|walker| calls::plain(walker, node, callee));
            }
            if let Some(body) = node.child("class_body") {
                walker.class(node, name, Traits::default(), |_| vec![this], |walker| _ = statements(walker, body));
            }
        }
        "type_alias" => {
            let header = |walker: &mut Walker| {
                walker.owner().result = Some(walker.type_in(types::written(node)));
                Vec::new()
            };
            let alias = walker.class(node, name_of(node), Traits::ALIAS, header, |_| {});
            walker.bind(name_of(node), alias, Strength::Item);
        }
        "annotation" | "file_annotation" => {
            for written in node.children().filter(|it| !it.is("use_site_target")) {
                let class = types::class(
                    walker,
                    written.first().filter(|_| written.is("constructor_invocation")).unwrap_or(written),
                );
                for argument in written.child("value_arguments").into_iter().flat_map(Node::children) {
                    let key = argument.first().filter(|_| argument.children().count() > 1).map_or("", Node::text);
                    let (first, second) =
                        walker.quietly(|it| (it.member_in(Space::Method, class, key), it.member(class, key)));
                    let either = walker.facts.expr(Expr::Otherwise { first, second });
                    walker.refer(either, key);
                    walker.privately(|walker| walker.optional(argument.last(), UNKNOWN));
                }
            }
        }
        _ if types::is_type(&node) => return Some(walker.read_type(node)),
        _ => return None,
    }
    Some(NOTHING)
}

pub fn annotations(walker: &mut Walker, node: Node) {
    // A constructor's parameter keeps its annotations for its property.
    if node.is("class_parameter") && walker.here.members.is_none() {
        return;
    }
    for annotation in node.child("modifiers").into_iter().flat_map(Node::children).filter(|it| it.is("annotation")) {
        walker.walk(annotation);
        walker.note(annotation.last().map_or("", Node::text), annotation);
    }
}

fn annotate_parameters(walker: &mut Walker, function: Node) {
    let parameters = function.child("function_value_parameters").into_iter().flat_map(Node::children);
    let modifiers = parameters.filter(|it| it.is("parameter_modifiers")).flat_map(Node::children);
    modifiers.filter(|it| it.is("annotation")).for_each(|annotation| _ = walker.walk(annotation));
}

/// Binds a member. That of a companion is its class's too.
fn bind(walker: &mut Walker, name: &str, value: ExprId, strength: Strength, declares: Option<DefId>) {
    let own = walker.here.members.unwrap_or(walker.here.scope);
    let outer = walker.state::<State>().object.filter(|(members, _)| *members == own).and_then(|(_, outer)| outer);
    outer.into_iter().chain([own]).for_each(|scope| walker.bind_symbol(scope, name, value, strength, declares));
}

/// Starts the current definition at the line of its name, and ends its header where `body` starts.
fn place(walker: &mut Walker, node: Node, body: Option<Node>) {
    let keyword = node.all_children().find(|it| !it.is("modifiers") && !it.kind().ends_with("comment")).unwrap_or(node);
    let (margin, body_at) =
        (keyword.bytes_from_margin().0.max(node.bytes_from_margin().0), body.map_or(node.end(), Node::start));
    let header = node.source().get(margin.max(node.start()) as usize..body_at as usize).unwrap_or_default();
    let signature = walker.facts.text(&crate::tree::one_line(header, 400));
    let def = walker.owner();
    (def.lines.0, def.bytes.0, def.body_at, def.signature) = (keyword.line(), margin, body_at, signature);
}

fn class(walker: &mut Walker, node: Node, name: &str) -> ExprId {
    let traits = Traits::default()
        .with(Traits::INTERFACE, node.has("interface"))
        .with(Traits::ABSTRACT, has_modifier(node, "abstract") || has_modifier(node, "sealed"));
    let (body, constructor) =
        (node.child("class_body").or(node.child("enum_class_body")), node.child("primary_constructor"));
    let parameters = || constructor.into_iter().flat_map(types::parameters);
    let outer = walker.here.members.filter(|_| node.is("companion_object"));
    let header = |walker: &mut Walker| {
        place(walker, node, body);
        for parameter in parameters() {
            let value = walker.quietly(|walker| walker.type_in(parameter.declared));
            walker.quietly(|walker| walker.variable(name_of(parameter.node), value, 0));
        }
        let specifiers = node.children().filter(|it| it.is("delegation_specifier")).filter_map(Node::first);
        let mut bases: Vec<ExprId> = specifiers.map(|it| base(walker, it)).collect();
        if node.has("enum") {
            bases.push(walker.named_type("Enum", vec![walker.here.this]));
        }
        bases
    };
    walker.class(node, name, traits, header, |walker| {
        let (members, this) = (walker.owner().scope, walker.here.this);
        let is_object = matches!(node.kind(), "object_declaration" | "companion_object");
        let around = std::mem::replace(&mut walker.state::<State>().object, is_object.then_some((members, outer)));
        if node.is("object_declaration") {
            walker.bind("INSTANCE", this, Strength::Declared);
        }
        if let Some(constructor) = constructor {
            primary_constructor(walker, constructor, has_modifier(node, "data"));
        }
        body.map(|body| statements(walker, body));
        walker.state::<State>().object = around;
    })
}

fn base(walker: &mut Walker, written: Node) -> ExprId {
    let base = walker.type_in(Some(written).filter(types::is_type).or(types::written(written)));
    if written.is("constructor_invocation") {
        let callee = walker.member_in(Space::Method, base, "constructor");
        if written.child("value_arguments").and_then(Node::first).is_some() {
            calls::plain(walker, written, callee);
        }
    } else if written.is("explicit_delegation") {
        walker.optional(written.last(), base);
    }
    base
}

fn primary_constructor(walker: &mut Walker, node: Node, is_data: bool) {
    let written = Function { name: "constructor", parameters: Some(node), ..Function::new(node) };
    let constructor = walker.declare(written);
    let Expr::Def(def) = walker.expr(constructor) else { return };
    let parameters = types::parameters(node).into_iter().zip(walker.def(def).parameters.clone());
    for (position, (written, parameter)) in parameters.enumerate() {
        walker.note_all(written.node);
        let Some(kind) = written.node.child("binding_pattern_kind") else {
            walker.forget_notes();
            continue;
        };
        let value = parameter.declared.unwrap_or_default();
        // The constructor has read the type, and the property depends on it too.
        walker.read_again(written.declared.map_or("", Node::text));
        walker.type_in(written.declared);
        let field =
            declare_property(walker, written.node, written.node.span(), name_of(written.node), value, kind.text());
        if is_data {
            walker.bind_symbol(walker.here.scope, &position.to_string(), value, Strength::Declared, field);
        }
    }
    if is_data {
        let copy = walker.facts.expr(Expr::Signature { parameters: Default::default(), result: walker.here.this });
        walker.bind("copy", copy, Strength::Item);
    }
}

/// Declares a property that is no local, with the accessors that Java sees.
fn declare_property(
    walker: &mut Walker,
    node: Node,
    span: Span,
    name: &str,
    value: ExprId,
    keyword: &str,
) -> Option<DefId> {
    let kind = match (has_modifier(node, "const"), walker.here.members) {
        (true, _) => NodeKind::Constant,
        (_, Some(_)) => NodeKind::Field,
        _ if keyword == "val" => NodeKind::Constant,
        _ => NodeKind::Variable,
    };
    let field = walker.declaring_part(node, span, kind, |walker| walker.symbol(name));
    walker.annotate(walker.here.owner, name);
    bind(walker, name, value, Strength::Declared, field);
    if !has_modifier(node, "private") && !has_modifier(node, "const") {
        let setter = (keyword == "var").then(|| ("set", vec![value], NOTHING));
        for (verb, parameters, result) in [("get", Vec::new(), value)].into_iter().chain(setter) {
            let signature = Expr::Signature { parameters: walker.list(parameters), result };
            let signature = walker.facts.expr(signature);
            bind(walker, &accessor(verb, name), signature, Strength::Item, field);
        }
    }
    field
}

fn property<'n>(walker: &mut Walker, node: Node<'n>, mut accessors: Vec<Node<'n>>) -> ExprId {
    let Some(variable) = node.children().find(|it| it.kind().ends_with("variable_declaration")) else { return NOTHING };
    let span = Span { end: accessors.last().map_or(node.end(), |last| last.end()), ..node.span() };
    let (own, written): (Vec<Node>, Vec<Node>) = node
        .children()
        .filter(|it| it.start() >= variable.end())
        .partition(|it| matches!(it.kind(), "getter" | "setter"));
    accessors.extend(own);
    let work_out = |walker: &mut Walker| {
        let declared = walker.declared(types::written(variable));
        let mut value = walker.optional(written.last().copied(), declared.unwrap_or_default());
        for accessor in &accessors {
            walker.block(|walker| {
                walker.variable("field", declared.unwrap_or(value), 0);
                accessor
                    .child("parameter_with_optional_type")
                    .map(|it| walker.variable(name_of(it), declared.unwrap_or(value), 0));
                let result = walker.optional(accessor.child("function_body"), declared.unwrap_or_default());
                value = if accessor.is("getter") { result } else { value };
            });
        }
        walker.typed(declared, types::written(variable), value)
    };
    if node.field("receiver").is_some() {
        let traits = (Traits::PROPERTY | Traits::EXTENSION).with(Traits::PRIVATE, has_modifier(node, "private"));
        let function = Function { name: name_of(variable), traits, ..Function::new(node) };
        callable(walker, function, |walker| {
            let (value, end) = (work_out(walker), walker.line_at(span.end.saturating_sub(1)));
            let def = walker.owner();
            (def.result, def.extent.end, def.bytes.1, def.lines.1) = (Some(value), span.end, span.end, end);
        });
        return NOTHING;
    }
    let value = walker.privately(work_out);
    if walker.here.is_public {
        walker.note_all(node);
        let keyword = node.child("binding_pattern_kind").map_or("", Node::text);
        declare_property(walker, node, span, name_of(variable), value, keyword);
    } else {
        walker.note_all(node);
        walker.forget_notes();
        super::expressions::declare(walker, variable, value, node.end());
    }
    NOTHING
}

fn function(walker: &mut Walker, node: Node) {
    let (body, members) = (node.child("function_body"), walker.here.members);
    let in_object = walker.state::<State>().object.is_some_and(|(own, _)| Some(own) == members);
    let function = Function {
        name: name_of(node),
        parameters: node.child("function_value_parameters"),
        result: types::written(node),
        body,
        gives_body: body.is_some_and(|body| body.text().starts_with('=')),
        traits: Traits::default(),
        ..Function::new(node)
    };
    let function = function
        .with(Traits::METHOD, members.is_some() && node.field("receiver").is_none())
        .with(Traits::CLASS_METHOD, in_object)
        .with(Traits::EXTENSION, node.field("receiver").is_some())
        .with(Traits::ABSTRACT, body.is_none())
        .with(Traits::PRIVATE, has_modifier(node, "private"))
        .with(Traits::SPECIAL, has_modifier(node, "operator"));
    let value = callable(walker, function, |walker| annotate_parameters(walker, node));
    let is_only_abstract = body.is_none() && walker.owner().traits.contains(Traits::INTERFACE);
    if is_only_abstract || name_of(node) == "invoke" && members.is_some() {
        walker.bind(member::CALL, value, Strength::Item);
    }
}

/// Defines and binds a function or an extension property. In an extension, the receiver's members are in scope.
fn callable(walker: &mut Walker, function: Function, prepare: impl FnOnce(&mut Walker)) -> ExprId {
    let (node, name, body, mut receiver) = (function.node, function.name, function.body, None);
    let value = walker.function(function, |walker| {
        place(walker, node, body);
        walker.declared(node.field("receiver"));
        // Looking the written name up goes through the wildcard, so that needs an expression of its own.
        receiver = walker.quietly(|walker| walker.declared(node.field("receiver")));
        if let Some(this) = receiver {
            walker.facts.wildcard(walker.here.scope, this);
            walker.here.this = this;
            walker.bind_in(walker.here.scope, &["this@", name].concat(), this, Strength::Declared);
        }
        prepare(walker);
    });
    bind(walker, name, value, Strength::Item, None);
    if let Some(receiver) = receiver {
        walker.extend(ExtensionKind::Method, name, receiver, ScopeId::default(), Some(value));
    }
    value
}
