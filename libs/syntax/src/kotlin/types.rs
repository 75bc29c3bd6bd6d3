//! Written types and parameters.

use super::name_of;
use crate::facts::{Expr, ExprId, Space, Strength};
use crate::semantics::member;
use crate::tree::Node;
use crate::walk::{Generic, NOTHING, UNKNOWN, Walker, Written};

/// The member of a function type that is its receiver.
pub const RECEIVER: &str = "<this>";

pub fn is_type(node: &Node) -> bool {
    matches!(node.kind(), "user_type" | "nullable_type" | "function_type" | "parenthesized_type" | "not_nullable_type")
}

/// The type that follows the colon in a declaration.
pub fn written(node: Node<'_>) -> Option<Node<'_>> {
    node.children().find(is_type)
}

/// The name under which Java's prelude has one of Kotlin's own types.
fn in_java(name: &str) -> Option<&str> {
    Some(match name {
        "Any" => "Object",
        "Int" | "Short" | "Byte" => "Integer",
        "Char" => "Character",
        "Array" => "__Array",
        "Sequence" => "Iterable",
        _ => return name.strip_prefix("Mutable").filter(|it| matches!(*it, "List" | "Map" | "Set" | "Collection")),
    })
}

/// The class that a `user_type` names.
pub fn class(walker: &mut Walker, node: Node) -> ExprId {
    let mut names = node.children().filter(|it| it.is("type_identifier")).map(Node::text);
    let first = names.next().unwrap_or_default();
    let first = match in_java(first) {
        Some(name) => {
            walker.settle(first);
            walker.quietly(|walker| walker.name_in(Space::Type, name, 0))
        }
        None => walker.name_in(Space::Type, first, 0),
    };
    names.fold(first, |of, name| walker.member_in(Space::Type, of, name))
}

pub fn read(walker: &mut Walker, node: Node) -> ExprId {
    match node.kind() {
        "user_type" if matches!(node.text(), "Unit" | "Nothing") => NOTHING,
        "user_type" => {
            let lists = node.children().filter(|it| it.is("type_arguments"));
            let arguments = lists.fold(Vec::new(), |_, list| walker.types(list.children()));
            let class = class(walker, node);
            walker.instance(class, arguments)
        }
        "function_type" => {
            let list = node.child("function_type_parameters");
            let parameters =
                walker.types(list.into_iter().flat_map(Node::children).filter(|it| !it.is("type_modifiers")));
            let signature =
                Expr::Signature { parameters: walker.list(parameters), result: walker.type_in(node.last()) };
            let signature = walker.facts.expr(signature);
            let Some(receiver) = walker.declared(node.field("receiver")) else { return signature };
            let members = walker.facts.scope(None, walker.here.owner);
            walker.bind_in(members, member::CALL, signature, Strength::Declared);
            walker.bind_in(members, RECEIVER, receiver, Strength::Declared);
            walker.facts.expr(Expr::Record(members))
        }
        "parameter" => {
            walker.settle(name_of(node));
            walker.type_in(written(node))
        }
        "type_identifier" => walker.named_type(node.text(), Vec::new()),
        _ => {
            node.children().filter(|it| it.is("type_modifiers")).for_each(|it| _ = walker.children(it));
            written(node).or(node.child("type_identifier")).map_or(UNKNOWN, |inner| read(walker, inner))
        }
    }
}

pub fn parameters(list: Node<'_>) -> Vec<Written<'_>> {
    let (mut all, mut modifiers) = (Vec::<Written>::new(), None);
    for node in list.children() {
        match node.kind() {
            "parameter_modifiers" | "modifiers" => modifiers = Some(node),
            "parameter" | "class_parameter" | "variable_declaration" | "multi_variable_declaration" => {
                let modifiers = modifiers.take().or(node.child("modifiers"));
                let is_rest = modifiers.is_some_and(|it| it.children().any(|it| it.text() == "vararg"));
                let default = node.last().filter(|last| node.is("class_parameter") && !is_type(last));
                let pattern = node.child("simple_identifier").or(Some(node));
                all.push(Written {
                    declared: written(node),
                    default,
                    is_rest,
                    is_each: is_rest,
                    ..Written::new(node, pattern)
                });
            }
            _ => all.last_mut().into_iter().for_each(|last| last.default = Some(node)),
        }
    }
    all
}

pub fn generics(node: Node<'_>) -> Vec<Generic<'_>> {
    let constraints = || node.child("type_constraints").into_iter().flat_map(Node::children);
    let generics = node.child("type_parameters").into_iter().flat_map(Node::children).map(|parameter| {
        let own = constraints().filter(|it| name_of(*it) == name_of(parameter)).chain([parameter]);
        (name_of(parameter), own.filter_map(written).collect())
    });
    generics.collect()
}
