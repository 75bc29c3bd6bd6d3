//! Expressions and patterns.

use super::types;
use crate::facts::{Expr, ExprId};
use crate::tree::Node;
use crate::walk::{Function, NOTHING, PLAIN, Place, UNKNOWN, Walker};

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "member_access_expression" | "member_binding_expression" | "generic_name" => {
            let value = reference(walker, node);
            walker.used(value, node)
        }
        "invocation_expression" if node.field_text("function") == "nameof" => walker.named_type("String", Vec::new()),
        "invocation_expression" => {
            let function = node.field("function")?;
            let named = function.last().filter(|_| function.is("conditional_access_expression")).unwrap_or(function);
            let callee = reference(walker, function);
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
            let declared = walker.mention(written).unwrap_or(expected);
            node.children()
                .filter(|it| !matches!(it.field_name(), "type" | "right"))
                .for_each(|it| _ = walker.expecting(it, declared));
            declared
        }
        "declaration_expression" | "declaration_pattern" | "recursive_pattern" | "catch_declaration" => {
            let declared = walker.mention(node.field("type").filter(|it| !it.is("implicit_type"))).unwrap_or(expected);
            walker.pattern(node.field("name"), declared);
            node.children().filter(|it| it.field_name().is_empty()).for_each(|it| _ = walker.walk(it));
            declared
        }
        "is_pattern_expression" => {
            let subject = walker.field(node, "expression");
            walker.optional(node.field("pattern"), subject);
            walker.named_type("Boolean", Vec::new())
        }
        "subpattern" => walker.optional(node.last(), UNKNOWN),
        "foreach_statement" => {
            let whole = walker.field(node, "right");
            let declared = walker.mention(node.field("type").filter(|it| !it.is("implicit_type")));
            let item = declared.unwrap_or_else(|| walker.element(whole));
            walker.pattern(node.field("left"), item);
            walker.field(node, "body")
        }
        "element_access_expression" => {
            let (of, key) = (walker.field(node, "expression"), walker.field(node, "subscript"));
            walker.facts.expr(Expr::Index { of, key })
        }
        "assignment_expression" => {
            let target = walker.field(node, "left");
            walker.optional(node.field("right"), target);
            target
        }
        "typeof_expression" => {
            walker.mention(node.field("type"));
            walker.named_type("Type", Vec::new())
        }
        "arrow_expression_clause" | "postfix_unary_expression" | "argument" => walker.optional(node.last(), expected),
        "accessor_declaration" => walker.optional(node.field("body"), walker.here.result),
        "interpolation" => walker.children(node),
        "predefined_type" => walker.name(types::class_of(node.text()), 0),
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
                let member = walker.facts.member(object, name.text());
                walker.used(member, name);
                walker.optional(entry.field("right"), member)
            }
            None => walker.walk(entry),
        };
    }
    object
}

/// As walking it, but a name or member itself leaves no site.
fn reference(walker: &mut Walker, node: Node) -> ExprId {
    let simple = |name: Node| name.text().split('<').next().unwrap_or_default().to_owned();
    let object = match node.kind() {
        "identifier" | "generic_name" => return walker.name(&simple(node), node.start()),
        "member_access_expression" => walker.field(node, "expression"),
        "member_binding_expression" => walker.here.subject,
        "conditional_access_expression" if let Some(rest) = node.last() => {
            let subject = walker.field(node, "condition");
            return walker.within(Place { subject, ..walker.here }, |walker| reference(walker, rest));
        }
        _ => return walker.walk(node),
    };
    walker.facts.member(object, &node.field("name").map(simple).unwrap_or_default())
}
