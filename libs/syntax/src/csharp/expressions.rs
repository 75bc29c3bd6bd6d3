//! Expressions and patterns.

use super::types;
use crate::facts::{Expr, ExprId, Space};
use crate::tree::Node;
use crate::walk::{Function, NOTHING, PLAIN, Place, UNKNOWN, Walker};

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "member_access_expression" | "member_binding_expression" | "generic_name" => reference(walker, node),
        "invocation_expression" if node.field_text("function") == "nameof" => {
            walker.field(node, "arguments");
            walker.named_type("String", Vec::new())
        }
        "invocation_expression" => {
            let function = node.field("function")?;
            let named = function.last().filter(|_| function.is("conditional_access_expression")).unwrap_or(function);
            let callee = walker.walk(function);
            walker.call(
                node,
                named.field("name").unwrap_or(node),
                callee,
                node.field("arguments"),
                types::arguments(named),
            )
        }
        "conditional_access_expression" => {
            let subject = walker.field(node, "condition");
            walker.within(Place { subject, ..walker.here }, |walker| walker.optional(node.last(), UNKNOWN))
        }
        "object_creation_expression" => {
            let written = node.field("type")?;
            let class = types::name(walker, written);
            let (declared, arguments) = (walker.read_type(written), types::arguments(written));
            walker.call(node, written, class, node.field("arguments"), arguments);
            initialise(walker, node, declared)
        }
        "implicit_object_creation_expression" => {
            let class = walker.facts.expr(Expr::TypeOf(expected));
            walker.call(node, node, class, node.child("argument_list"), None);
            initialise(walker, node, expected)
        }
        "anonymous_object_creation_expression" => {
            let (mut entries, mut key) = (Vec::new(), None);
            for part in node.children() {
                let rest = node.source().get(part.end() as usize..).unwrap_or_default();
                if part.is("identifier") && rest.trim_start().starts_with('=') {
                    key = Some(part.text());
                } else {
                    entries.extend([
                        walker.key(key.take().unwrap_or(part.field("name").unwrap_or(part).text())),
                        walker.walk(part),
                    ]);
                }
            }
            walker.mapping(entries)
        }
        "lambda_expression" | "anonymous_method_expression" => {
            walker.lambda(Function { body: node.last(), ..Function::new(node) }, expected)
        }
        "cast_expression" | "as_expression" | "default_expression" | "array_creation_expression" => {
            let written = node.field("type").or(node.field("right"));
            let declared = walker.declared(written).unwrap_or(expected);
            node.children()
                .filter(|it| !matches!(it.field_name(), "type" | "right"))
                .for_each(|it| _ = walker.expecting(it, declared));
            declared
        }
        "declaration_expression" | "declaration_pattern" | "recursive_pattern" | "catch_declaration" => {
            let declared = walker.declared(node.field("type").filter(|it| !it.is("implicit_type"))).unwrap_or(expected);
            walker.pattern(node.field("name"), declared);
            node.children().filter(|it| it.field_name().is_empty()).for_each(|it| _ = walker.expecting(it, declared));
            declared
        }
        "is_pattern_expression" => {
            let subject = walker.field(node, "expression");
            walker.optional(node.field("pattern"), subject);
            walker.named_type("Boolean", Vec::new())
        }
        "property_pattern_clause" => node.children().fold(NOTHING, |_, part| walker.expecting(part, expected)),
        "subpattern" => {
            let name = node.first().filter(|name| name.is("identifier") && node.children().nth(1).is_some());
            let member = name.map_or(UNKNOWN, |name| walker.member(expected, name.text()));
            walker.optional(node.last(), member)
        }
        "with_expression" => {
            let object = walker.optional(node.first(), expected);
            for entry in node.children().filter(|it| it.is("with_initializer")) {
                let member = walker.initialised(object, entry.first().map_or("", Node::text));
                walker.optional(entry.last(), member);
            }
            object
        }
        "postfix_unary_expression" | "prefix_unary_expression"
            if node.text().contains("++") || node.text().contains("--") =>
        {
            walker.increment(node)
        }
        "foreach_statement" => {
            let whole = walker.field(node, "right");
            let declared = walker.declared(node.field("type").filter(|it| !it.is("implicit_type")));
            let item = declared.unwrap_or_else(|| walker.element(whole));
            walker.pattern(node.field("left"), item);
            walker.field(node, "body")
        }
        "element_access_expression" => {
            let (of, key) = (walker.field(node, "expression"), walker.field(node, "subscript"));
            walker.facts.expr(Expr::Index { of, key })
        }
        "collection_expression" => {
            let item = walker.element(expected);
            node.children().for_each(|element| _ = walker.expecting(element, item));
            walker.array_of(item)
        }
        "assignment_expression" => walker.assignment(node),
        "typeof_expression" => {
            walker.declared(node.field("type"));
            walker.named_type("Type", Vec::new())
        }
        "arrow_expression_clause" | "postfix_unary_expression" | "argument" => walker.optional(node.last(), expected),
        "accessor_declaration" => walker.optional(node.field("body"), walker.here.result),
        "interpolation" => {
            node.children().filter(|it| !it.kind().starts_with("interpolation_")).fold(UNKNOWN, |_, it| walker.walk(it))
        }
        "predefined_type" => walker.name_in(Space::Type, types::class_of(node.text()), 0),
        "boolean_literal" => walker.named_type("Boolean", Vec::new()),
        "character_literal" => walker.named_type("Char", Vec::new()),
        "real_literal" => PLAIN,
        "discard" => NOTHING,
        _ => return None,
    })
}

/// Walks the `{ Name = value }` that may follow a creation.
fn initialise(walker: &mut Walker, node: Node, object: ExprId) -> ExprId {
    for entry in node.child("initializer_expression").into_iter().flat_map(Node::children) {
        match entry.field("left").filter(|name| name.is("identifier") && entry.is("assignment_expression")) {
            Some(name) => {
                let member = walker.initialised(object, name.text());
                walker.optional(entry.field("right"), member)
            }
            None => walker.walk(entry),
        };
    }
    object
}

/// `T?` is read as `T`, so a `Value` that `T` lacks is the value itself.
fn past_nullable(walker: &mut Walker, object: ExprId) -> ExprId {
    match walker.expr(object) {
        Expr::Member { of, name, .. } if walker.text(name) == "Value" => {
            walker.facts.expr(Expr::Otherwise { first: object, second: of })
        }
        _ => object,
    }
}

/// A name or member, which may have type arguments.
fn reference(walker: &mut Walker, node: Node) -> ExprId {
    let object = match node.kind() {
        "member_access_expression" => {
            let object = walker.field(node, "expression");
            Some(past_nullable(walker, object))
        }
        "member_binding_expression" => Some(walker.here.subject),
        _ => None,
    };
    walker.types(types::arguments(node).into_iter().flat_map(Node::children));
    let name =
        node.field("name").filter(|_| object.is_some()).unwrap_or(node).text().split('<').next().unwrap_or_default();
    match object {
        Some(object) => walker.member(object, name),
        None => walker.name(name, node.start()),
    }
}
