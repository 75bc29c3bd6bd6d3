//! Expressions, and the statements that declare variables of their own.

use super::declarations::{class_of, variable};
use super::declarators::{self, bare, split};
use super::types;
use crate::facts::{Argument, Expr, ExprId, Space, TYPE_ARGUMENT};
use crate::semantics::member;
use crate::tree::Node;
use crate::walk::{Function, NOTHING, PLAIN, UNKNOWN, Walker};

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "qualified_identifier" | "template_function" => types::reference(walker, Space::Value, node).0,
        "field_expression" => field(walker, node).0,
        "call_expression" => call(walker, node, node.field("function")?),
        "new_expression" => {
            walker.field(node, "placement");
            walker.field(node, "declarator");
            let made = walker.type_in(node.field("type"));
            match class_of(walker, made) {
                Some(class) => walker.call(node, node, class, node.field("arguments"), None),
                None => walker.field(node, "arguments"),
            };
            made
        }
        "pointer_expression" => {
            let value = walker.optional(node.field("argument"), expected);
            if node.field_text("operator") == "*" { walker.facts.expr(Expr::Unwrapped(value)) } else { value }
        }
        "subscript_expression" => {
            let of = walker.field(node, "argument");
            walker.field(node, "indices");
            held(walker, of, member::AT)
        }
        "cast_expression" | "compound_literal_expression" => {
            // The grammar takes `(name) - 1` for a cast.
            let is_name = node.field("type").is_some_and(|it| {
                it.first().is_some_and(|inner| inner.is("type_identifier") && inner.span() == it.span())
            });
            let declared = match is_name {
                true => {
                    let named = walker.name(node.field_text("type"), node.start());
                    walker.instance(named, Vec::new())
                }
                false => walker.type_in(node.field("type")),
            };
            walker.optional(node.field("value"), declared);
            declared
        }
        "sizeof_expression"
            if let Some(name) = node.field("type").and_then(Node::first).filter(|it| it.is("type_identifier")) =>
        {
            walker.name(name.text(), name.start());
            PLAIN
        }
        "offsetof_expression" => {
            let holder = walker.type_in(node.field("type"));
            walker.member(holder, node.field_text("member"));
            PLAIN
        }
        "initializer_list" => {
            for item in node.children() {
                let target = item.fields("designator").fold(expected, |holder, designator| match designator.kind() {
                    "field_designator" => walker.initialised(holder, designator.first().map_or("", Node::text)),
                    "field_identifier" => walker.initialised(holder, designator.text()),
                    _ => {
                        walker.children(designator);
                        holder
                    }
                });
                // Braces inside braces are those of an array's item, or of a field that is not named.
                walker.expecting(item.field("value").filter(|_| item.is("initializer_pair")).unwrap_or(item), target);
            }
            expected
        }
        "assignment_expression" => {
            // The grammar cannot read `(a = b, c)`, and leaves `b` over.
            node.children().filter(|it| it.is("ERROR")).for_each(|over| _ = walker.children(over));
            walker.assignment(node)
        }
        "update_expression" => walker.increment(node),
        "comma_expression" | "condition_clause" => walker.children(node),
        "lambda_expression" => walker.block(|walker| {
            for capture in node.inside("captures") {
                let value = walker.walk(capture.field("right").unwrap_or(capture));
                capture.field("left").map(|name| walker.variable(name.text(), value, capture.end()));
            }
            let header = node.field("declarator");
            let (parameters, result) =
                (header.and_then(|it| it.field("parameters")), header.and_then(|it| it.child("trailing_return_type")));
            walker.lambda(Function { parameters, result, gives_body: false, ..Function::new(node) }, expected)
        }),
        "for_range_loop" => {
            walker.field(node, "initializer");
            let (whole, declared) = (walker.field(node, "right"), walker.type_in(node.field("type")));
            let item = if declared == UNKNOWN { held(walker, whole, member::ITEM) } else { declared };
            let name = declarators::name(node.field("declarator")?)?;
            variable(walker, node, name, item, name.span());
            walker.field(node, "body")
        }
        "catch_clause" => {
            for parameter in node.field("parameters").into_iter().flat_map(declarators::parameters) {
                let caught = walker.type_in(parameter.declared);
                walker.pattern(parameter.pattern, caught);
            }
            let errors = walker.owner().errors.get_or_insert_default();
            errors.has_try_catch = true;
            errors.silent_fail |= node.inside("body").next().is_none();
            walker.field(node, "body")
        }
        "statement_identifier" => {
            walker.settle(node.text());
            NOTHING
        }
        "null" => NOTHING,
        _ => return None,
    })
}

/// What a container holds under `name`. An array or a pointer is of the type of its items already.
fn held(walker: &mut Walker, whole: ExprId, name: &str) -> ExprId {
    let first = walker.facts.member(whole, name);
    walker.facts.expr(Expr::Otherwise { first, second: whole })
}

/// `object.name` or `object->name`, with its type arguments.
fn field(walker: &mut Walker, node: Node) -> (ExprId, Vec<ExprId>) {
    let mut object = walker.field(node, "argument");
    if node.field_text("operator") == "->" {
        object = walker.facts.expr(Expr::Unwrapped(object));
    }
    let Some((qualifiers, name)) = node.field("field").map(split) else { return (UNKNOWN, Vec::new()) };
    let object = types::holder(walker, &qualifiers).unwrap_or(object);
    (walker.member(object, bare(name)), types::arguments(walker, name))
}

fn call(walker: &mut Walker, node: Node, function: Node) -> ExprId {
    let named = function.field("field").unwrap_or(split(function).1);
    if bare(named).ends_with("_cast") && named.is("template_function") && !bare(named).ends_with("pointer_cast") {
        walker.settle(bare(named));
        walker.field(node, "arguments");
        return types::arguments(walker, named).pop().unwrap_or_default();
    }
    let (callee, types) = match function.kind() {
        "field_expression" => field(walker, function),
        "qualified_identifier" | "template_function" => types::reference(walker, Space::Value, function),
        _ => (walker.walk(function), Vec::new()),
    };
    // The arguments go to a constructor of the class that is made.
    let made = types.first().copied().filter(|_| matches!(bare(named), "make_unique" | "make_shared"));
    if let Some(class) = made.and_then(|made| class_of(walker, made)) {
        walker.call(node, named, class, node.field("arguments"), None);
        return walker.named_type("__pointer", types);
    }
    walker.call_with(node, named, callee, |walker, call| {
        let given = (0..).zip(node.inside("arguments")).map(|(position, argument)| {
            let takes_type = matches!(argument.kind(), "lambda_expression" | "initializer_list");
            let expected = if takes_type { walker.facts.expr(Expr::Expected { call, position }) } else { UNKNOWN };
            Argument::Positional(walker.expecting(argument, expected))
        });
        let mut arguments: Vec<Argument> = given.collect();
        arguments.extend(types.into_iter().map(|value| Argument::Named(walker.facts.text(TYPE_ARGUMENT), value)));
        arguments
    })
}
