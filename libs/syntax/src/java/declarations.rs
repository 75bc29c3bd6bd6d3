//! Packages, imports, types and members.

use crate::facts::{Expr, ExprId, NodeKind, SiteKind, Space, Span, Strength, Traits};
use crate::semantics::member;
use crate::tree::Node;
use crate::walk::{Function, Generic, NOTHING, UNKNOWN, Walker, Written};

pub fn file(walker: &mut Walker, root: Node) {
    let package = root.child("package_declaration").and_then(Node::last).map_or("", Node::text);
    walker.enter_package(package, package);
    walker.children(root);
}

fn import(walker: &mut Walker, node: Node) {
    let parts: Vec<&str> = node.first().map_or("", Node::text).split('.').collect();
    // By convention a package's name ends where the first capitalised name starts.
    let last = parts.len() - usize::from(!node.has("asterisk"));
    let (package, names) =
        parts.split_at(parts.iter().position(|part| part.starts_with(char::is_uppercase)).unwrap_or(last));
    let value = match names.split_first() {
        Some((class, members)) => {
            let class = walker.import(&package.join("."), class);
            members.iter().fold(walker.imported(class, node), |of, name| {
                let member = walker.member(of, name);
                walker.imported(member, node)
            })
        }
        None => walker.module(&package.join(".")),
    };
    walker.settle(node.text());
    match names.last().filter(|_| !node.has("asterisk")) {
        Some(name) => walker.bind_in(Default::default(), name, value, Strength::Item),
        None => walker.facts.wildcard(Default::default(), value),
    }
}

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    match node.kind() {
        "import_declaration" => import(walker, node),
        "package_declaration" | "module_declaration" => {}
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "annotation_type_declaration" => {
            class(walker, node);
        }
        "method_declaration" | "annotation_type_element_declaration" => {
            let function = Function::new(node).with(Traits::METHOD, !has_modifier(node, "static"));
            let function = function.with(Traits::PRIVATE, has_modifier(node, "private"));
            let method = walker.declare_with(function.with(Traits::ABSTRACT, node.field("body").is_none()), |walker| {
                throws(walker, node);
                walker.field(node, "value");
            });
            // A lambda stands for an interface's abstract method.
            if node.field("body").is_none() && walker.owner().traits.contains(Traits::INTERFACE) {
                walker.bind(member::CALL, method, Strength::Item);
            }
        }
        "constructor_declaration" | "compact_constructor_declaration" => {
            // It repeats the name of its class.
            walker.name_in(Space::Type, node.field_text("name"), 0);
            walker.declare_with(Function { name: "constructor", ..Function::new(node) }, |walker| throws(walker, node));
        }
        "field_declaration" | "constant_declaration" | "local_variable_declaration" => {
            let declared = written_type(walker, node);
            for declarator in node.fields("declarator") {
                variable(walker, node, declarator, declared);
            }
        }
        "resource" | "catch_formal_parameter" if node.field("name").is_some() => {
            let declared = written_type(walker, node);
            variable(walker, node, node, declared);
        }
        "enhanced_for_statement" => {
            let whole = walker.field(node, "value");
            let item = written_type(walker, node).unwrap_or_else(|| walker.element(whole));
            walker.pattern(node.field("name"), item);
            walker.field(node, "body");
        }
        "type_pattern" | "record_pattern_component" => {
            let declared = walker.declared(node.first()).unwrap_or_default();
            walker.pattern(node.child("identifier"), declared);
        }
        "enum_constant" => {
            let (name, this) = (node.field_text("name"), walker.here.this);
            walker.note_all(node);
            let end = node.field("body").map_or(node.end(), Node::start);
            let header = Span { end, ..node.span() };
            walker.declaring_part(node, header, NodeKind::EnumMember, |walker| walker.variable(name, this, 0));
            node.inside("arguments").for_each(|argument| _ = walker.walk(argument));
            if node.field("body").is_some() {
                walker.class(node, name, Traits::default(), |_| vec![this], |walker| _ = walker.field(node, "body"));
            }
        }
        "labeled_statement" => _ = walker.optional(node.last(), UNKNOWN),
        "type_identifier" | "scoped_type_identifier" | "generic_type" => return Some(walker.read_type(node)),
        "annotation" | "marker_annotation" => annotation(walker, node),
        "break_statement" | "continue_statement" | "modifiers" => {}
        _ => return None,
    }
    Some(NOTHING)
}

fn throws(walker: &mut Walker, function: Node) {
    walker.optional(function.child("throws"), UNKNOWN);
}

fn has_modifier(node: Node, word: &str) -> bool {
    node.child("modifiers").is_some_and(|modifiers| modifiers.has(word))
}

fn written_type(walker: &mut Walker, node: Node) -> Option<ExprId> {
    walker.declared(node.field("type").or(node.child("catch_type")).filter(|written| written.text() != "var"))
}

fn variable(walker: &mut Walker, declaration: Node, declarator: Node, mut declared: Option<ExprId>) {
    if declarator.field("dimensions").is_some() {
        declared = declared.map(|item| walker.array_of(item));
    }
    let value = walker.privately(|walker| walker.optional(declarator.field("value"), declared.unwrap_or_default()));
    if walker.here.members.is_some() {
        walker.note_all(declaration);
    }
    let is_constant =
        declaration.is("constant_declaration") || ["static", "final"].iter().all(|it| has_modifier(declaration, it));
    let kind = if is_constant { NodeKind::Constant } else { NodeKind::Field };
    let is_first = declaration.field("declarator").is_some_and(|first| first.start() == declarator.start());
    let span = Span { start: if is_first { declaration.start() } else { declarator.start() }, end: declarator.end() };
    let value = walker.typed(declared, declaration.field("type"), value);
    walker.declaring_part(declaration, span, kind, |walker| {
        walker.variable(declarator.field_text("name"), value, declarator.start())
    });
}

fn class(walker: &mut Walker, node: Node) {
    let name = node.field_text("name");
    let traits = Traits::default()
        .with(Traits::INTERFACE, node.has("interface"))
        .with(Traits::ABSTRACT, has_modifier(node, "abstract"));
    let clauses =
        node.children().filter(|it| matches!(it.kind(), "superclass" | "super_interfaces" | "extends_interfaces"));
    let bases = |walker: &mut Walker| {
        let mut bases = walker.types(clauses.flat_map(|clause| clause.child("type_list").unwrap_or(clause).children()));
        walker.optional(node.child("permits"), UNKNOWN);
        if node.is("enum_declaration") {
            bases.push(walker.named_type("Enum", vec![walker.here.this]));
        }
        bases
    };
    let class = walker.class(node, name, traits, bases, |walker| {
        node.inside("parameters").for_each(|component| record_component(walker, node, component));
        walker.field(node, "body");
        super::lombok::generate(walker, node);
    });
    walker.bind(name, class, Strength::Item);
}

/// A component is a field and its accessor in one, unless the record writes that accessor itself.
fn record_component(walker: &mut Walker, record: Node, component: Node) {
    let name = component.field_text("name");
    let is_written =
        record.inside("body").any(|it| it.field_text("name") == name && it.inside("parameters").next().is_none());
    let accessor = (!is_written).then(|| walker.declare(Function::new(component).with(Traits::METHOD, true)));
    let declared = walker.type_in(component.field("type"));
    walker.note_all(component);
    match (accessor.map(|it| walker.expr(it)), walker.here.members) {
        (Some(Expr::Def(accessor)), Some(members)) => {
            walker.annotate(walker.here.owner, name);
            walker.bind_symbol(members, name, declared, Strength::Declared, Some(accessor));
        }
        _ => _ = walker.declaring(component, NodeKind::Field, |walker| walker.variable(name, declared, 0)),
    }
}

fn annotation(walker: &mut Walker, node: Node) {
    let class = walker.named_type(node.field_text("name"), Vec::new());
    for argument in node.inside("arguments") {
        walker.member_in(Space::Method, class, argument.field_text("key"));
        walker.walk(argument.field("value").unwrap_or(argument));
    }
}

/// `new Base() { … }`.
pub fn anonymous_class(walker: &mut Walker, node: Node, body: Node, base: ExprId) -> ExprId {
    let class = walker.class(node, "<anonymous>", Traits::default(), |_| vec![base], |walker| _ = walker.walk(body));
    walker.site(SiteKind::Use, class, node)
}

pub fn read_type(walker: &mut Walker, node: Node) -> ExprId {
    match node.kind() {
        "type_identifier" | "scoped_type_identifier" => walker.named_type(node.text(), Vec::new()),
        "generic_type" => {
            let arguments = walker.types(node.child("type_arguments").into_iter().flat_map(Node::children));
            walker.named_type(node.first().map_or("", Node::text), arguments)
        }
        "array_type" => {
            let item = walker.type_in(node.field("element"));
            node.field_text("dimensions").matches('[').fold(item, |item, _| walker.array_of(item))
        }
        "integral_type" | "floating_point_type" | "boolean_type" => {
            let boxed = match node.text() {
                "boolean" => "Boolean",
                "char" => "Character",
                "long" => "Long",
                "double" => "Double",
                "float" => "Float",
                _ => "Integer",
            };
            walker.named_type(boxed, Vec::new())
        }
        "catch_type" => {
            let branches = walker.types(node.children());
            walker.facts.union(&branches)
        }
        "wildcard" | "annotated_type" => walker.type_in(node.last()),
        "void_type" => NOTHING,
        _ => UNKNOWN,
    }
}

pub fn parameters(list: Node<'_>) -> Vec<Written<'_>> {
    if list.is("identifier") {
        return vec![Written::new(list, Some(list))];
    }
    let written = list.children().filter(|node| !node.is("receiver_parameter")).map(|node| match node.kind() {
        "spread_parameter" => Written {
            declared: node.children().find(|child| !child.is("modifiers")),
            is_rest: true,
            is_each: true,
            ..Written::new(node, node.last().and_then(|declarator| declarator.field("name")))
        },
        _ => Written {
            is_each: node.field("dimensions").is_some(),
            ..Written::new(node, node.field("name").or(Some(node)))
        },
    });
    written.collect()
}

pub fn generics(node: Node<'_>) -> Vec<Generic<'_>> {
    let generics = node.inside("type_parameters").map(|it| {
        (
            it.child("type_identifier").map_or("", Node::text),
            it.child("type_bound").into_iter().flat_map(Node::children).collect(),
        )
    });
    generics.collect()
}

pub fn annotations(walker: &mut Walker, node: Node) {
    for annotation in node.child("modifiers").into_iter().flat_map(Node::children) {
        walker.walk(annotation);
        walker.note(annotation.text().trim_start_matches('@'), annotation);
    }
}
