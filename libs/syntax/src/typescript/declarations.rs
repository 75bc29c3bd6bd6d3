//! Functions, classes and variables.

use super::{is_function, modules, prototypes, unquoted};
use crate::facts::{Argument, EdgeKind, Expr, ExprId, Initialiser, NodeKind, SiteKind, Space, Strength, Traits};
use crate::semantics::member;
use crate::tree::Node;
use crate::walk::{Function, NOTHING, Place, UNKNOWN, Walker};

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    match node.kind() {
        "function_declaration" if prototypes::is_constructor(node.field_text("name"), node.source()) => {
            let class = prototypes::class(walker, node, node.field_text("name"), node);
            walker.bind(node.field_text("name"), class, Strength::Item);
        }
        "function_declaration" | "generator_function_declaration" | "function_signature" => {
            let function = Function::new(node).with(Traits::GENERATOR, node.kind().starts_with("generator"));
            walker.declare_with(function, |walker| prepare(walker, node));
        }
        "class_declaration" | "abstract_class_declaration" => {
            let class = class(walker, node, node.field_text("name"));
            walker.bind(node.field_text("name"), class, Strength::Item);
        }
        "interface_declaration" | "enum_declaration" => {
            let (name, is_enum) = (node.field_text("name"), node.is("enum_declaration"));
            let bases = |walker: &mut Walker| {
                walker.types(node.child("extends_type_clause").into_iter().flat_map(Node::children))
            };
            let body = |walker: &mut Walker| node.field("body").into_iter().for_each(|body| members(walker, body));
            let value = walker.class(node, name, Traits::default().with(Traits::INTERFACE, !is_enum), bases, body);
            walker.bind(name, value, if is_enum { Strength::Item } else { Strength::Type });
        }
        "type_alias_declaration" => walker.alias(node, |walker| walker.type_in(node.field("value"))),
        "internal_module" | "module" => {
            let (name, scope) = (node.field_text("name"), walker.inner_scope());
            let prefix = [walker.text(walker.here.prefix), name, "::"].concat();
            let place = Place { scope, prefix: walker.facts.text(&prefix), ..walker.here };
            walker.within(place, |walker| node.field("body").into_iter().for_each(|body| statements(walker, body)));
            let namespace = walker.facts.expr(Expr::Record(scope));
            walker.bind(name, namespace, Strength::Item);
        }
        "statement_block" => statements(walker, node),
        "import_statement" => modules::import(walker, node),
        "export_statement" => modules::export(walker, node),
        "lexical_declaration" | "variable_declaration" => {
            let kind = if node.has("const") { NodeKind::Constant } else { NodeKind::Variable };
            node.children().for_each(|declarator| variable(walker, declarator, kind));
        }
        "for_in_statement" => {
            let whole = walker.field(node, "right");
            let item = if node.field_text("operator") == "of" { walker.element(whole) } else { UNKNOWN };
            walker.pattern(node.field("left"), item);
            walker.field(node, "body");
        }
        "catch_clause" => {
            walker.pattern(node.field("parameter"), UNKNOWN);
            return None;
        }
        "decorator" => {
            walker.children(node);
            walker.note(node.text().trim_start_matches('@'), node);
        }
        _ => return None,
    }
    Some(NOTHING)
}

/// Walks statements, leaving out the overload signatures of a function that has an implementation.
pub fn statements(walker: &mut Walker, block: Node) {
    with_overloads(block, |statement| _ = walker.walk(statement));
}

fn with_overloads<'n>(block: Node<'n>, mut each: impl FnMut(Node<'n>)) {
    let declared = |node: Node<'n>| node.field("declaration").unwrap_or(node);
    let mut signatures: Vec<Node> = Vec::new();
    for node in block.children() {
        if signatures
            .first()
            .is_some_and(|first| declared(*first).field_text("name") != declared(node).field_text("name"))
        {
            signatures.drain(..).take(1).for_each(&mut each);
        }
        if matches!(declared(node).kind(), "function_signature" | "method_signature") {
            signatures.push(node);
        } else {
            signatures.clear();
            each(node);
        }
    }
    signatures.into_iter().take(1).for_each(each);
}

/// What a function's header says beyond its parameters and result.
pub fn prepare(walker: &mut Walker, node: Node) {
    if let Some(predicate) = node.field("return_type").and_then(|result| result.child("type_predicate")) {
        let tested = walker.type_in(predicate.field("type"));
        walker.owner().returns.push(tested);
        walker.owner().traits.insert(Traits::GUARD);
    }
    if let Some(this) = written_this(walker, node) {
        walker.here.this = this;
    } else if matches!(node.kind(), "function_expression" | "function_declaration") && walker.here.subject == UNKNOWN {
        walker.here.this = UNKNOWN;
    }
    walker.here.subject = UNKNOWN;
}

pub fn written_this(walker: &mut Walker, function: Node) -> Option<ExprId> {
    let this = function.inside("parameters").next().filter(|first| first.field_text("pattern") == "this")?;
    Some(walker.type_in(this.field("type")))
}

/// Defines the function `value` under the name of what holds it.
pub fn named_function(walker: &mut Walker, holder: Node, name: &str, value: Node, expected: ExprId) -> ExprId {
    let function = Function { outer: holder, name, expected, ..Function::new(value) };
    walker.function(function.with(Traits::METHOD, walker.here.members.is_some()), |walker| prepare(walker, value))
}

fn variable(walker: &mut Walker, node: Node, kind: NodeKind) {
    let (Some(name), written) = (node.field("name"), node.field("value")) else { return };
    let declared = walker.declared(node.field("type"));
    let expected = declared.unwrap_or_default();
    let value = match written.map(|value| wrapped_component(name, value).or(cast_function(value)).unwrap_or(value)) {
        Some(function)
            if function.is("function_expression") && prototypes::is_constructor(name.text(), node.source()) =>
        {
            prototypes::class(walker, node, name.text(), function)
        }
        Some(function) if is_function(function) && name.is("identifier") => {
            // `forwardRef<Element, Props>(…)` says what the component is given.
            let props = written.and_then(|call| call.inside("type_arguments").last()).filter(|_| expected == UNKNOWN);
            let expected = props.map_or(expected, |props| {
                let props = walker.quietly(|walker| walker.read_type(props));
                let signature = Expr::Signature { parameters: walker.list(vec![props]), result: UNKNOWN };
                walker.facts.expr(signature)
            });
            let value = named_function(walker, node, name.text(), function, expected);
            if let Some(wrapper) = written.and_then(|call| call.field("function")) {
                let callee = walker.dotted(Space::Value, wrapper.text(), wrapper.start());
                walker.call_with(wrapper, wrapper, callee, |_, _| vec![Argument::Positional(value)]);
                walker.types(written.into_iter().flat_map(|call| call.inside("type_arguments")));
            }
            value
        }
        Some(value) if value.is("class") => class(walker, value, name.text()),
        Some(value) => {
            let value = walker.expecting(value, expected);
            walker.typed(declared.filter(|declared| *declared != UNKNOWN), node.field("type"), value)
        }
        None => declared.unwrap_or(NOTHING),
    };
    match walker.expr(value) {
        Expr::Def(def) if name.is("identifier") => {
            walker.bind(name.text(), value, Strength::Item);
            // Its declared type and whatever wraps it are part of it.
            walker.facts.initialise(Initialiser { owner: walker.here.owner, span: node.span(), holder: def });
        }
        _ => walker.declaring(node, kind, |walker| pattern(walker, name, value)),
    }
}

/// The function inside any parentheses and casts.
fn cast_function(value: Node<'_>) -> Option<Node<'_>> {
    match value.kind() {
        "parenthesized_expression" | "as_expression" | "satisfies_expression" => cast_function(value.first()?),
        _ => Some(value).filter(|value| is_function(*value)),
    }
}

/// The function in `const Name = wrap(() => …)`, which is how components and classes are often made.
fn wrapped_component<'n>(name: Node, value: Node<'n>) -> Option<Node<'n>> {
    let wrapper = value.field("function")?;
    let is_capitalised = name.text().starts_with(char::is_uppercase) && name.text().contains(char::is_lowercase);
    let mut arguments = value.inside("arguments");
    let only = arguments.next().filter(|first| is_function(*first) && arguments.next().is_none());
    only.filter(|_| is_capitalised && (wrapper.is("identifier") || wrapper.field_text("object") == "React"))
}

pub fn pattern(walker: &mut Walker, node: Node, value: ExprId) {
    match node.kind() {
        "identifier" | "shorthand_property_identifier_pattern" if modules::is_imported(walker, value) => {
            walker.recast(value, SiteKind::To(EdgeKind::Imports));
            walker.bind(node.text(), value, Strength::Item)
        }
        "identifier" | "shorthand_property_identifier_pattern" => _ = walker.variable(node.text(), value, 0),
        "array_pattern" => {
            for part in node.children() {
                let position = node.text_until(part.start()).matches(',').count();
                let item = if part.is("rest_pattern") { value } else { walker.item(value, position) };
                pattern(walker, part, item);
            }
        }
        "object_pattern" => {
            for part in node.children() {
                let key = part.field("key").or(part.field("left")).unwrap_or(part);
                if key.is("computed_property_name") {
                    walker.children(key);
                }
                let member = if part.is("rest_pattern") { value } else { walker.member(value, unquoted(key)) };
                pattern(walker, part.field("value").unwrap_or(part), member);
            }
        }
        "assignment_pattern" | "object_assignment_pattern" => {
            walker.field(node, "right");
            walker.pattern(node.field("left"), value);
        }
        "rest_pattern" => walker.pattern(node.first(), value),
        _ => {}
    }
}

pub fn class(walker: &mut Walker, node: Node, name: &str) -> ExprId {
    let bases = |walker: &mut Walker| {
        let mut bases = Vec::new();
        for clause in node.child("class_heritage").into_iter().flat_map(Node::children) {
            match clause.field("value") {
                Some(base) => {
                    let (base, arguments) = (walker.walk(base), walker.types(clause.inside("type_arguments")));
                    bases.push(base_class(walker, base, arguments));
                }
                None => bases.extend(walker.types(clause.children())),
            }
        }
        bases
    };
    let traits = Traits::default().with(Traits::ABSTRACT, node.has("abstract"));
    walker.class(node, name, traits, bases, |walker| {
        node.field("body").into_iter().for_each(|body| members(walker, body))
    })
}

/// A base is named as a value, which may be a variable.
pub fn base_class(walker: &mut Walker, value: ExprId, arguments: Vec<ExprId>) -> ExprId {
    let branches = walker.list(vec![value]);
    let base = walker.facts.expr(Expr::Union(branches));
    walker.instance(base, arguments)
}

/// The members of a class, an interface or an object type.
pub fn members(walker: &mut Walker, body: Node) {
    let instance = walker.here.this;
    body.children().filter(|it| it.is("method_definition")).for_each(|it| walker.expect_method(it.field_text("name")));
    with_overloads(body, |node| {
        let (name, is_static) = (node.field("name").map_or("", unquoted), node.has("static"));
        let class = walker.here.class.filter(|_| is_static);
        walker.here.this = class.map_or(instance, |class| walker.facts.expr(Expr::Def(class)));
        match node.kind() {
            "method_definition" | "method_signature" | "abstract_method_signature" => method(walker, node, name),
            "public_field_definition" | "property_signature" => field(walker, node, name),
            "call_signature" | "construct_signature" => {
                let signature =
                    walker.signature(node.field("parameters"), node.field("return_type").or(node.field("type")));
                walker.bind(member::CALL, signature, Strength::Declared);
            }
            "enum_assignment" | "property_identifier" => {
                walker.privately(|walker| walker.field(node, "value"));
                let name = unquoted(node.field("name").unwrap_or(node));
                walker.declaring(node, NodeKind::EnumMember, |walker| walker.variable(name, instance, 0));
            }
            "index_signature" => {
                walker.settle(node.field_text("name"));
                walker.types(node.children().filter(|it| it.field_name() != "type"));
                let item = walker.privately(|walker| walker.type_in(node.field("type")));
                walker.bind(member::AT, item, Strength::Declared);
            }
            _ => _ = walker.walk(node),
        }
    });
}

fn method(walker: &mut Walker, node: Node, name: &str) {
    let function = Function { name, ..Function::new(node) }
        .with(Traits::METHOD, !node.has("static") && name != "constructor")
        .with(Traits::PROPERTY, node.has("get"))
        .with(Traits::ABSTRACT, !node.is("method_definition"));
    let value = walker.function(function, |walker| prepare(walker, node));
    walker.bind(&[name, if node.has("set") { member::SETTER } else { "" }].concat(), value, Strength::Item);
    let Expr::Def(def) = walker.expr(value) else { return };
    let written = node.inside("parameters").zip(walker.facts.facts().def(def).parameters.clone());
    for (written, parameter) in written.filter(|(it, _)| it.has("accessibility_modifier") || it.has("readonly")) {
        let value = parameter.declared.or(parameter.default).unwrap_or_default();
        walker.declaring(written, NodeKind::Field, |walker| walker.variable(written.field_text("pattern"), value, 0));
    }
}

fn field(walker: &mut Walker, node: Node, name: &str) {
    let (written, value) = (node.field("type"), node.field("value"));
    let is_named_type = walker.here.class == Some(walker.here.owner);
    let signature =
        written.and_then(Node::first).filter(|it| it.is("function_type") && value.is_none() && is_named_type);
    if let Some(function) = value.filter(|value| is_function(*value)).or(signature) {
        let expected = walker.type_in(written.filter(|_| signature.is_none()));
        let value = named_function(walker, node, name, function, expected);
        return walker.bind(name, value, Strength::Item);
    }
    let declared = walker.privately(|walker| walker.declared(written));
    let value = value.map(|value| walker.privately(|walker| walker.expecting(value, declared.unwrap_or_default())));
    walker.note_all(node);
    // With neither, assignments in the methods will tell.
    let value = walker.typed(declared, written, value.unwrap_or(NOTHING));
    walker.declaring(node, NodeKind::Field, |walker| walker.variable(name, value, 0));
}
