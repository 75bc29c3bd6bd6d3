//! Written types, parameters and type parameters.

use crate::facts::{ExprId, Space};
use crate::tree::Node;
use crate::walk::{Generic, NOTHING, UNKNOWN, Walker, Written};

pub fn read(walker: &mut Walker, node: Node) -> ExprId {
    match node.kind() {
        "identifier" | "qualified_name" | "generic_name" | "alias_qualified_name" => {
            let (class, arguments) =
                (name(walker, node), walker.types(arguments(node).into_iter().flat_map(Node::children)));
            walker.instance(class, arguments)
        }
        "predefined_type" if node.text() == "void" => NOTHING,
        "predefined_type" => walker.named_type(class_of(node.text()), Vec::new()),
        "array_type" => {
            let item = walker.type_in(node.field("type"));
            walker.array_of(item)
        }
        "tuple_type" => {
            let items = walker.types(node.children());
            walker.sequence(items)
        }
        _ => node.field("type").map_or(UNKNOWN, |inner| read(walker, inner)),
    }
}

/// The prelude's class for a keyword such as `int`.
pub fn class_of(keyword: &str) -> &'static str {
    match keyword {
        "string" => "String",
        "object" => "Object",
        "bool" => "Boolean",
        "char" => "Char",
        "byte" => "Byte",
        "sbyte" => "SByte",
        "short" => "Int16",
        "ushort" => "UInt16",
        "uint" => "UInt32",
        "long" => "Int64",
        "ulong" => "UInt64",
        "float" => "Single",
        "double" => "Double",
        "decimal" => "Decimal",
        _ => "Integer",
    }
}

/// The class that a type's name refers to.
pub fn name(walker: &mut Walker, node: Node) -> ExprId {
    walker.dotted(Space::Type, node.text().split('<').next().unwrap_or_default().trim_start_matches("global::"), 0)
}

pub fn arguments(name: Node<'_>) -> Option<Node<'_>> {
    name.field("name").unwrap_or(name).child("type_argument_list")
}

/// The first parameter of an extension method.
pub fn receiver(list: Node<'_>) -> Option<Node<'_>> {
    list.first().filter(|first| first.all_children().any(|word| word.text() == "this"))
}

pub fn parameters(list: Node<'_>) -> Vec<Written<'_>> {
    if list.is("implicit_parameter") {
        return vec![Written::new(list, Some(list))];
    }
    let plain =
        list.children().filter(|it| it.is("parameter")).skip(usize::from(receiver(list).is_some())).map(|node| {
            Written {
                default: node.last().filter(|last| last.field_name().is_empty()),
                is_rest: node.text().starts_with("params "),
                ..Written::new(node, node.field("name"))
            }
        });
    let rest = list.field("name").map(|name| Written { node: name, is_rest: true, ..Written::new(list, Some(name)) });
    plain.chain(rest).collect()
}

pub fn generics(node: Node<'_>) -> Vec<Generic<'_>> {
    let names = node.child("type_parameter_list").into_iter().flat_map(Node::children).map(|it| it.field_text("name"));
    let bounds = |name: &str| {
        let clauses = node.children().filter(|it| it.is("type_parameter_constraints_clause"));
        let own = clauses.filter(|clause| clause.first().is_some_and(|first| first.text() == name));
        own.flat_map(Node::children).filter_map(|constraint| constraint.field("type")).collect()
    };
    names.map(|name| (name, bounds(name))).collect()
}
