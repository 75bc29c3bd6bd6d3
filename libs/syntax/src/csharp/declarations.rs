//! Namespaces, `using` directives, types and members.

use super::types;
use crate::facts::{DefId, Expr, ExprId, ExtensionKind, NodeKind, ScopeId, Space, Span, Strength, Traits};
use crate::semantics::{EVERYWHERE, member};
use crate::tree::Node;
use crate::walk::{Function, NOTHING, UNKNOWN, Walker};

pub fn file(walker: &mut Walker, root: Node) {
    // Global usings count last, after those of the file.
    let everywhere = walker.module(EVERYWHERE);
    walker.facts.wildcard(ScopeId::default(), everywhere);
    walker.here.scope = walker.inner_scope();
    walker.enter_package("", "");
    walker.children(root);
}

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    match node.kind() {
        "using_directive" => using(walker, node, node.last()?),
        "namespace_declaration" => walker.within(walker.here, |walker| namespace(walker, node)),
        "file_scoped_namespace_declaration" => namespace(walker, node),
        "class_declaration"
        | "struct_declaration"
        | "interface_declaration"
        | "record_declaration"
        | "enum_declaration" => class(walker, node),
        "delegate_declaration" => {
            walker.alias(node, |walker| walker.signature(node.field("parameters"), node.field("type")))
        }
        "method_declaration" | "local_function_statement" => method(walker, node),
        "constructor_declaration" => {
            let name = if has_modifier(node, "static") { "<static>" } else { "constructor" };
            // It repeats the name of its class.
            walker.name_in(Space::Type, node.field_text("name"), 0);
            walker.declare_with(Function { name, ..Function::new(node) }, |walker| {
                let Some(chained) = node.child("constructor_initializer") else { return };
                let object = if chained.has("base") { walker.superclass() } else { walker.here.this };
                let callee = walker.member(object, "constructor");
                walker.call(chained, chained, callee, chained.child("argument_list"), None);
            });
        }
        "operator_declaration" | "conversion_operator_declaration" | "destructor_declaration" => {
            let name = ["operator", node.field_text("operator")].concat();
            walker.function(
                Function {
                    name: if node.is("destructor_declaration") { "Finalize" } else { &name },
                    ..Function::new(node)
                },
                |_| {},
            );
        }
        "property_declaration" | "indexer_declaration" | "event_declaration" => property(walker, node),
        "field_declaration" | "event_field_declaration" => {
            variables(walker, node.child("variable_declaration")?, Some(node))
        }
        "variable_declaration" => variables(walker, node, None),
        "enum_member_declaration" => {
            walker.field(node, "value");
            walker.note_all(node);
            let this = walker.here.this;
            walker.declaring(node, NodeKind::EnumMember, |walker| walker.variable(node.field_text("name"), this, 0));
        }
        "attribute_list" | "global_attribute" => {}
        _ => return None,
    }
    Some(NOTHING)
}

fn has_modifier(node: Node, word: &str) -> bool {
    node.children().any(|child| child.is("modifier") && child.text() == word)
}

fn using(walker: &mut Walker, node: Node, written: Node) {
    let mut scope = walker.facts.facts().scope(walker.here.scope).parent.unwrap_or_default();
    if node.has("global") {
        scope = walker.facts.scope(None, DefId::default());
        walker.facts.package(EVERYWHERE, scope);
    }
    let path = written.text().trim_start_matches("global::").split('<').next().unwrap_or_default();
    let is_type = node.has("static") || node.field("name").is_some();
    let (namespace, name) = if is_type { path.rsplit_once('.').unwrap_or(("", path)) } else { (path, "") };
    // Inside a namespace, a path may start at that one or at any around it.
    let inside = if written.text().starts_with("global::") { "" } else { walker.text(walker.here.namespace) };
    let specifier = if inside.is_empty() { namespace.to_owned() } else { format!("{inside} {namespace}") };
    walker.settle(namespace);
    let value = if is_type { walker.import(&specifier, name) } else { walker.module(&specifier) };
    walker.imported(value, node);
    match node.field("name") {
        Some(alias) => walker.bind_in(scope, alias.text(), value, Strength::Item),
        None => walker.facts.wildcard(scope, value),
    }
}

fn namespace(walker: &mut Walker, node: Node) {
    walker.settle(node.field_text("name"));
    let mut name = walker.text(walker.here.namespace).to_owned();
    for part in node.field_text("name").split('.') {
        name = [name.as_str(), if name.is_empty() { "" } else { "." }, part].concat();
        walker.here.scope = walker.inner_scope();
        walker.enter_package(&name, &name);
    }
    node.children().filter(|child| child.field_name() != "name").for_each(|child| _ = walker.walk(child));
}

fn class(walker: &mut Walker, node: Node) {
    let name = node.field_text("name");
    let written = || node.child("base_list").into_iter().flat_map(Node::children);
    let traits = Traits::default()
        .with(Traits::INTERFACE, node.is("interface_declaration"))
        .with(Traits::ABSTRACT, has_modifier(node, "abstract"));
    let bases = |walker: &mut Walker| walker.types(written().filter(|base| !base.is("argument_list")));
    let class = walker.class(node, name, traits, bases, |walker| {
        if let (true, Some(members)) = (has_modifier(node, "partial"), walker.here.members) {
            let (def, arity) = (walker.here.owner, walker.owner().generics);
            let full = format!("{} {} {arity}", walker.text(walker.here.namespace), walker.text(walker.here.prefix));
            let target = walker.facts.expr(Expr::Def(def));
            walker.extend(ExtensionKind::Part, &full, target, members, None);
        }
        // A primary constructor's parameters are in scope in the whole class, as fields are.
        walker.parameters(node.child("parameter_list"), UNKNOWN);
        if let Some(list) =
            written().find_map(|base| if base.is("argument_list") { Some(base) } else { base.child("argument_list") })
        {
            let base = walker.superclass();
            let callee = walker.member(base, "constructor");
            walker.call(list, list, callee, Some(list), None);
        }
        walker.field(node, "body");
    });
    walker.bind(name, class, Strength::Item);
}

fn method(walker: &mut Walker, node: Node) {
    let receiver = node.field("parameters").and_then(types::receiver);
    let function = Function::new(node)
        .with(Traits::METHOD, receiver.is_some() || walker.here.members.is_some() && !has_modifier(node, "static"))
        .with(Traits::PRIVATE, has_modifier(node, "private"))
        .with(Traits::EXTENSION, receiver.is_some())
        .with(Traits::ABSTRACT, node.field("body").is_none());
    let mut target = None;
    let method = walker.declare_with(function, |walker| {
        explicit_interface(walker, node);
        target = walker.declared(receiver.and_then(|receiver| receiver.field("type")));
        walker.pattern(receiver.and_then(|receiver| receiver.field("name")), target.unwrap_or_default());
    });
    if let Some(target) = target {
        walker.extend(ExtensionKind::Method, node.field_text("name"), target, ScopeId::default(), Some(method));
    }
}

fn property(walker: &mut Walker, node: Node) {
    let name = node.field("name").map_or("this[]", Node::text);
    let function = Function { name, body: node.field("value").or(node.field("accessors")), ..Function::new(node) };
    let property = walker.function(function.with(Traits::PROPERTY, true).with(Traits::METHOD, true), |walker| {
        explicit_interface(walker, node);
        walker.variable("value", walker.here.result, 0);
        walker.optional(node.field("accessors").filter(|_| node.field("value").is_some()), UNKNOWN);
    });
    walker.bind(if node.is("indexer_declaration") { member::AT } else { name }, property, Strength::Item);
    // To frameworks a property is a field of its class.
    walker.note_all(node);
    walker.annotate(walker.here.owner, name);
}

/// The `IDisposable` of `void IDisposable.Dispose()`.
fn explicit_interface(walker: &mut Walker, member: Node) {
    walker.declared(member.child("explicit_interface_specifier").and_then(Node::first));
}

fn variables(walker: &mut Walker, node: Node, field: Option<Node>) {
    let declared = walker.declared(node.field("type").filter(|written| !written.is("implicit_type")));
    for declarator in node.children().filter(|child| child.is("variable_declarator")) {
        let written = declarator.last().filter(|last| last.field_name().is_empty());
        let value = walker.privately(|walker| walker.optional(written, declared.unwrap_or_default()));
        let value = walker.typed(declared, node.field("type"), value);
        let bind = |walker: &mut Walker| walker.variable(declarator.field_text("name"), value, declarator.start());
        let Some(field) = field else {
            bind(walker);
            continue;
        };
        walker.note_all(field);
        let kind = if has_modifier(field, "const") { NodeKind::Constant } else { NodeKind::Field };
        let is_first = node.child("variable_declarator").is_some_and(|first| first.start() == declarator.start());
        let span = Span { start: if is_first { field.start() } else { declarator.start() }, end: declarator.end() };
        walker.declaring_part(field, span, kind, bind);
    }
}

pub fn attributes(walker: &mut Walker, node: Node) {
    let attributes = node.children().filter(|it| it.is("attribute_list")).flat_map(Node::children);
    for attribute in attributes.filter(|it| it.is("attribute")) {
        walker.note(attribute.text(), attribute);
        let Some(name) = attribute.field("name").filter(|name| !walker.is_read(*name)) else { continue };
        // `[Audit]` may mean `AuditAttribute`.
        let first = walker.dotted(Space::Type, &[name.text(), "Attribute"].concat(), 0);
        let second = walker.quietly(|walker| types::name(walker, name));
        let class = walker.facts.expr(Expr::Otherwise { first, second });
        walker.refer(class, name.text());
        walker.optional(attribute.child("attribute_argument_list"), UNKNOWN);
    }
}
