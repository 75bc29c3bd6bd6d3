//! Packages, imports, types and members.

use crate::facts::{Expr, ExprId, SiteKind, Strength, Traits};
use crate::tree::Node;
use crate::typing::member;
use crate::walk::{Function, Generic, NOTHING, Place, UNKNOWN, Walker, Written};

pub fn file(walker: &mut Walker, root: Node) {
    let package = root.child("package_declaration").and_then(Node::last).map_or("", Node::text);
    walker.enter_package(package, package);
    for node in root.children() {
        match node.kind() {
            "import_declaration" => import(walker, node),
            "package_declaration" | "module_declaration" => {}
            _ => _ = walker.walk(node),
        }
    }
}

fn import(walker: &mut Walker, node: Node) {
    let parts: Vec<&str> = node.first().map_or("", Node::text).split('.').collect();
    // By convention a package's name ends where the first capitalised name starts.
    let last = parts.len() - usize::from(!node.has("asterisk"));
    let (package, names) =
        parts.split_at(parts.iter().position(|part| part.starts_with(char::is_uppercase)).unwrap_or(last));
    let value = match names.split_first() {
        Some((class, members)) => {
            let import = Expr::Import { module: walker.facts.text(&package.join(".")), name: walker.facts.text(class) };
            let class = walker.facts.expr(import);
            walker.imported(class, node);
            members.iter().fold(class, |of, name| walker.facts.member(of, name))
        }
        None => walker.module(&package.join(".")),
    };
    match names.last().filter(|_| !node.has("asterisk")) {
        Some(name) => walker.bind_in(Default::default(), name, value, Strength::Item),
        None => walker.facts.wildcard(Default::default(), value),
    }
}

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    match node.kind() {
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
            let method = walker.declare(function.with(Traits::ABSTRACT, node.field("body").is_none()));
            // A lambda stands for an interface's abstract method.
            if node.field("body").is_none() && walker.owner().traits.has(Traits::INTERFACE) {
                walker.bind(member::CALL, method, Strength::Item);
            }
        }
        "constructor_declaration" | "compact_constructor_declaration" => {
            walker.declare(Function { name: "constructor", ..Function::new(node) });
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
            let declared = walker.mention(node.first()).unwrap_or_default();
            walker.pattern(node.child("identifier"), declared);
        }
        "enum_constant" => {
            let (name, this) = (node.field_text("name"), walker.here.this);
            walker.variable(name, this, 0);
            node.inside("arguments").for_each(|argument| _ = walker.walk(argument));
            if node.field("body").is_some() {
                walker.class(node, name, Traits::default(), |_| vec![this], |walker| _ = walker.field(node, "body"));
            }
        }
        "labeled_statement" => _ = walker.optional(node.last(), UNKNOWN),
        "break_statement" | "continue_statement" | "modifiers" => {}
        _ => return None,
    }
    Some(NOTHING)
}

fn has_modifier(node: Node, word: &str) -> bool {
    node.child("modifiers").is_some_and(|modifiers| modifiers.has(word))
}

fn written_type(walker: &mut Walker, node: Node) -> Option<ExprId> {
    walker.mention(node.field("type").or(node.child("catch_type")).filter(|written| written.text() != "var"))
}

fn variable(walker: &mut Walker, declaration: Node, declarator: Node, mut declared: Option<ExprId>) {
    if declarator.field("dimensions").is_some() {
        declared = declared.map(|item| walker.array_of(item));
    }
    let place = Place { members: None, ..walker.here };
    let value = walker.within(place, |walker| walker.optional(declarator.field("value"), declared.unwrap_or_default()));
    if walker.here.members.is_some() {
        walker.note_all(declaration);
    }
    walker.variable(declarator.field_text("name"), declared.unwrap_or(value), declarator.start());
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
        if node.is("enum_declaration") {
            bases.push(walker.named_type("Enum", vec![walker.here.this]));
        }
        bases
    };
    let class = walker.class(node, name, traits, bases, |walker| {
        for component in node.inside("parameters") {
            let (name, declared) = (component.field_text("name"), walker.type_in(component.field("type")));
            walker.note_all(component);
            walker.variable(name, declared, 0);
            walker.forget_notes();
            if !node.inside("body").any(|it| it.field_text("name") == name && it.inside("parameters").next().is_none())
            {
                walker.declare(Function::new(component).with(Traits::METHOD, true));
            }
        }
        walker.field(node, "body");
    });
    walker.bind(name, class, Strength::Item);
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
        walker.note(annotation.text().trim_start_matches('@'), annotation.line());
    }
}
