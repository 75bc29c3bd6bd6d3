//! Written types.

use super::{declarations, unquoted};
use crate::facts::{Expr, ExprId, Space, Traits};
use crate::tree::Node;
use crate::walk::{Generic, NOTHING, PLAIN, Place, UNKNOWN, Walker, Written};

pub fn read(walker: &mut Walker, node: Node) -> ExprId {
    match node.kind() {
        "type_identifier" | "nested_type_identifier" => walker.named_type(node.text(), Vec::new()),
        "generic_type" => {
            let arguments = walker.types(node.inside("type_arguments"));
            match (node.field_text("name"), &arguments[..]) {
                ("ReturnType", [callee]) => {
                    walker.facts.expr(Expr::Call { callee: *callee, arguments: Default::default() })
                }
                (name, _) => walker.named_type(name, arguments),
            }
        }
        "array_type" => {
            let item = walker.type_in(node.first());
            walker.array_of(item)
        }
        "union_type" | "intersection_type" => {
            let branches = walker.types(node.children());
            walker.facts.union(&branches)
        }
        "conditional_type" => {
            ["left", "right"].into_iter().for_each(|side| _ = walker.type_in(node.field(side)));
            let branches = ["consequence", "alternative"].map(|branch| walker.type_in(node.field(branch)));
            walker.facts.union(&branches)
        }
        "tuple_type" => {
            let items = walker.types(node.children());
            walker.sequence(items)
        }
        "lookup_type" if let Some(key) = node.last().and_then(Node::first).filter(|key| key.is("string")) => {
            let of = walker.type_in(node.first());
            walker.member(of, unquoted(key))
        }
        "lookup_type" => {
            let (of, key) = (walker.type_in(node.first()), walker.type_in(node.last()));
            walker.facts.expr(Expr::Index { of, key })
        }
        "function_type" | "constructor_type" => walker.block(|walker| {
            generics(node).iter().for_each(|(name, bounds)| walker.generic(name, UNKNOWN, 0, bounds));
            walker.signature(node.field("parameters"), node.field("return_type").or(node.field("type")))
        }),
        "object_type" => {
            let members = walker.inner_scope();
            // Only a type that has a name has fields that can be named.
            let is_public = walker.here.is_public && walker.owner().traits.contains(Traits::ALIAS);
            let place = Place { members: Some(members), is_public, declaration: None, ..walker.here };
            walker.within(place, |walker| declarations::members(walker, node));
            walker.facts.expr(Expr::Record(members))
        }
        "type_query" => walker.dotted(Space::Value, node.first().map_or("", Node::text), node.start()),
        "this_type" => walker.own_type(node.line()),
        "literal_type" if matches!(node.text(), "true" | "false") => walker.key(node.text()),
        "literal_type" => walker.optional(node.first(), UNKNOWN),
        "predefined_type" => match node.text() {
            "any" | "unknown" | "object" => UNKNOWN,
            "void" | "never" => NOTHING,
            _ => PLAIN,
        },
        "required_parameter" | "optional_parameter" => {
            // A tuple's label names nothing.
            walker.settle(node.field_text("name"));
            walker.type_in(node.field("type"))
        }
        "type_annotation" | "parenthesized_type" | "readonly_type" | "optional_type" | "constraint" => {
            walker.type_in(node.first())
        }
        "type_predicate_annotation" | "type_predicate" | "template_literal_type" | "index_type_query" => {
            walker.types(node.children());
            PLAIN
        }
        _ => {
            walker.types(node.children());
            UNKNOWN
        }
    }
}

pub fn parameters(list: Node<'_>) -> Vec<Written<'_>> {
    if list.is("identifier") {
        return vec![Written::new(list, Some(list))];
    }
    let written = list.children().filter(|node| node.field_text("pattern") != "this").map(|node| {
        let pattern = node.field("pattern");
        Written {
            default: node.field("value"),
            is_optional: node.is("optional_parameter"),
            is_rest: pattern.is_some_and(|pattern| pattern.is("rest_pattern")),
            ..Written::new(node, pattern)
        }
    });
    written.collect()
}

pub fn generics(node: Node<'_>) -> Vec<Generic<'_>> {
    node.inside("type_parameters")
        .map(|it| (it.field_text("name"), it.field("constraint").into_iter().collect()))
        .collect()
}
