//! Expressions.

use super::patterns::{self, destructure};
use super::types::path;
use crate::facts::{Argument, Expr, ExprId, Space};
use crate::tree::Node;
use crate::walk::{Function, NOTHING, Place, UNKNOWN, Walker};

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "self" => walker.name("self", node.start()),
        "scoped_identifier" => path(walker, node, Space::Value),
        "generic_function" => {
            walker.types(node.inside("type_arguments"));
            walker.field(node, "function")
        }
        "assignment_expression" | "compound_assignment_expr" => {
            walker.assignment(node);
            NOTHING
        }
        "field_expression" => {
            let (value, name) = (walker.field(node, "value"), node.field_text("field"));
            match name.parse() {
                Ok(position) => walker.item(value, position),
                Err(_) => walker.member(value, name),
            }
        }
        "call_expression" => call(walker, node, node.field("function")?),
        "struct_expression" => literal(walker, node, node.field("name")?),
        "closure_expression" => walker.lambda(Function { gives_body: true, ..Function::new(node) }, expected),
        "block" | "unsafe_block" | "async_block" | "else_clause" | "let_chain" => {
            node.children().fold(NOTHING, |_, child| walker.expecting(child, expected))
        }
        "expression_statement" => {
            let value = walker.optional(node.first(), expected);
            walker.forget_notes();
            if node.text().ends_with(';') { NOTHING } else { value }
        }
        "let_declaration" | "let_condition" => binding(walker, node),
        "if_expression" => {
            walker.field(node, "condition");
            let branches = ["consequence", "alternative"]
                .map(|branch| node.field(branch).map_or(NOTHING, |it| walker.expecting(it, expected)));
            walker.facts.union(&branches)
        }
        "match_expression" => {
            let subject = walker.field(node, "value");
            let arms = |walker: &mut Walker| {
                node.inside("body").map(|arm| walker.expecting(arm, expected)).collect::<Vec<_>>()
            };
            let arms = walker.within(Place { subject, ..walker.here }, arms);
            walker.facts.union(&arms)
        }
        "match_arm" => {
            let written = node.field("pattern")?;
            walker.pattern(written.first().filter(|it| it.field_name().is_empty()), walker.here.subject);
            walker.field(written, "condition");
            walker.optional(node.field("value"), expected)
        }
        "for_expression" => {
            let whole = walker.field(node, "value");
            let item = walker.element(whole);
            walker.pattern(node.field("pattern"), item);
            walker.field(node, "body");
            NOTHING
        }
        "try_expression" => {
            let value = walker.optional(node.first(), UNKNOWN);
            walker.owner().errors.get_or_insert_default().propagates = true;
            walker.facts.expr(Expr::Unwrapped(value))
        }
        "await_expression" => walker.awaiting(node.first()),
        "reference_expression" | "unary_expression" => walker.optional(node.last(), expected),
        "break_expression" | "continue_expression" => {
            walker.children(node);
            NOTHING
        }
        "index_expression" => {
            let (of, index) = (walker.optional(node.first(), UNKNOWN), node.last()?);
            let key = walker.walk(index);
            if index.is("range_expression") { of } else { walker.facts.expr(Expr::Index { of, key }) }
        }
        "tuple_expression" | "array_expression" => {
            let items = node.children().map(|item| walker.walk(item)).collect();
            walker.sequence(items)
        }
        "type_cast_expression" => {
            walker.field(node, "value");
            walker.type_in(node.field("type"))
        }
        "macro_invocation" => super::macros::call(walker, node)?,
        _ => return None,
    })
}

fn literal(walker: &mut Walker, node: Node, holder: Node) -> ExprId {
    let class = path(walker, holder, Space::Type);
    walker.call_with(node, node, class, |walker, _| {
        let mut entries = Vec::new();
        for entry in node.inside("body") {
            let name = entry.field("field").unwrap_or(entry).text();
            if !entry.is("base_field_initializer") {
                let field = patterns::field(walker, holder, class, name);
                walker.written(field);
            }
            if entry.is("shorthand_field_initializer") {
                walker.read_again(name);
            }
            entries.extend([walker.key(name), walker.optional(entry.last(), UNKNOWN)]);
        }
        vec![Argument::Positional(walker.mapping(entries))]
    })
}

/// After a dot a method is meant, even if a field has its name.
fn callee(walker: &mut Walker, node: Node) -> ExprId {
    match node.kind() {
        "generic_function" if let Some(function) = node.field("function") => callee(walker, function),
        "field_expression" => {
            let value = walker.field(node, "value");
            walker.member_in(Space::Method, value, node.field_text("field"))
        }
        _ => walker.walk(node),
    }
}

fn call(walker: &mut Walker, node: Node, function: Node) -> ExprId {
    let callee = callee(walker, function);
    let named = function.field("function").unwrap_or(function);
    let result = walker.call(
        node,
        named.field("field").unwrap_or(node),
        callee,
        node.field("arguments"),
        function.field("type_arguments"),
    );
    // These are mostly derived, so no source declares them.
    match walker.expr(callee) {
        Expr::Member { of, name, .. }
            if named.is("field_expression") && matches!(walker.text(name), "clone" | "to_owned") =>
        {
            of
        }
        Expr::Member { of, name, .. } if walker.text(name) == "default" => walker.instance(of, Vec::new()),
        _ => result,
    }
}

fn binding(walker: &mut Walker, node: Node) -> ExprId {
    let declared = walker.declared(node.field("type"));
    let value = match (node.field("pattern"), node.field("value")) {
        (Some(name), Some(closure)) if name.is("identifier") && closure.is("closure_expression") => walker
            .function(Function { outer: node, name: name.text(), gives_body: true, ..Function::new(closure) }, |_| {}),
        (_, written) => walker.optional(written, declared.unwrap_or_default()),
    };
    walker.field(node, "alternative");
    node.field("pattern")
        .into_iter()
        .for_each(|written| destructure(walker, written, declared.unwrap_or(value), node.end()));
    NOTHING
}
