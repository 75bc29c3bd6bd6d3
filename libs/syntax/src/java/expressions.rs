//! Expressions.

use super::declarations::anonymous_class;
use crate::facts::{Expr, ExprId, Space};
use crate::tree::Node;
use crate::walk::{Function, Place, UNKNOWN, Walker};

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "method_invocation" => {
            let name = node.field("name")?;
            let callee = match node.field("object").map(|object| walker.walk(object)) {
                Some(object) if node.children().filter(|it| it.is("super")).any(|it| it.field_name().is_empty()) => {
                    let interface = walker.instance(object, Vec::new());
                    walker.member_in(Space::Method, interface, name.text())
                }
                Some(object) => walker.member_in(Space::Method, object, name.text()),
                None => walker.name_in(Space::Method, name.text(), name.start()),
            };
            walker.call(node, name, callee, node.field("arguments"), node.field("type_arguments"))
        }
        "field_access" => {
            let object = walker.field(node, "object");
            match node.field_text("field") {
                "this" => walker.facts.expr(Expr::This(object)),
                name => walker.member(object, name),
            }
        }
        "object_creation_expression" => {
            let written = node.field("type")?;
            node.first().filter(|outer| outer.field_name().is_empty()).map(|outer| walker.walk(outer));
            let class = walker.dotted(Space::Type, written.text().split('<').next()?, 0);
            let created = walker.call(node, written, class, node.field("arguments"), written.child("type_arguments"));
            match node.child("class_body") {
                Some(body) => {
                    let base = walker.read_type(written);
                    anonymous_class(walker, node, body, base);
                    base
                }
                None => created,
            }
        }
        "explicit_constructor_invocation" => {
            let object = walker.field(node, "constructor");
            let callee = walker.member_in(Space::Method, object, "constructor");
            walker.call(node, node, callee, node.field("arguments"), None)
        }
        "method_reference" => {
            let holder = node.first()?;
            let holder = if holder.kind().contains("type") { walker.read_type(holder) } else { walker.walk(holder) };
            if node.has("new") {
                return Some(holder);
            }
            walker.member_in(Space::Method, holder, node.last()?.text())
        }
        "switch_expression" => {
            let subject = walker.field(node, "condition");
            walker.within(Place { subject, ..walker.here }, |walker| walker.field(node, "body"));
            UNKNOWN
        }
        // A label names an enum's member without its type.
        "switch_label" => {
            for label in node.children() {
                if label.is("identifier") {
                    walker.member_or_name(walker.here.subject, label)
                } else {
                    walker.walk(label)
                };
            }
            UNKNOWN
        }
        "lambda_expression" => walker.lambda(Function::new(node), expected),
        "cast_expression" => {
            let declared = walker.declared(node.field("type"))?;
            walker.optional(node.field("value"), declared);
            declared
        }
        "instanceof_expression" => {
            walker.field(node, "left");
            walker.field(node, "pattern");
            let declared = walker.declared(node.field("right")).unwrap_or_default();
            walker.pattern(node.field("name"), declared);
            walker.named_type("Boolean", Vec::new())
        }
        "array_access" => {
            let (of, key) = (walker.field(node, "array"), walker.field(node, "index"));
            walker.facts.expr(Expr::Index { of, key })
        }
        "array_creation_expression" => {
            walker.children(node);
            let item = walker.type_in(node.field("type"));
            walker.array_of(item)
        }
        "assignment_expression" => walker.assignment(node),
        "update_expression" => walker.increment(node),
        "class_literal" => {
            let class = walker.declared(node.first())?;
            walker.named_type("Class", vec![class])
        }
        "unary_expression" => walker.optional(node.field("operand"), UNKNOWN),
        "true" | "false" => walker.named_type("Boolean", Vec::new()),
        "character_literal" => walker.named_type("Character", Vec::new()),
        "decimal_floating_point_literal" => walker.named_type("Double", Vec::new()),
        _ => return None,
    })
}
