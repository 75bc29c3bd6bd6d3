//! Names and written types. A pointer, a reference or an array is of the type of what it holds.

use super::declarators::{bare, split, walk_parts};
use super::{State, declarations};
use crate::facts::{ExprId, Space};
use crate::tree::Node;
use crate::walk::{NOTHING, PLAIN, Place, UNKNOWN, Walker};

/// What a run of qualifiers names, if there are any.
pub fn holder(walker: &mut Walker, qualifiers: &[Node]) -> Option<ExprId> {
    let mut holder = None;
    for qualifier in qualifiers {
        let named = match holder {
            _ if qualifier.is("decltype") => read(walker, *qualifier),
            Some(outer) => walker.member_in(Space::Type, outer, bare(*qualifier)),
            None => walker.name_in(Space::Type, bare(*qualifier), u32::MAX),
        };
        let arguments = arguments(walker, *qualifier);
        holder = Some(if arguments.is_empty() { named } else { walker.instance(named, arguments) });
    }
    holder
}

/// What the name `node` means, and its type arguments.
pub fn reference(walker: &mut Walker, space: Space, node: Node) -> (ExprId, Vec<ExprId>) {
    let (qualifiers, last) = split(node);
    let scope =
        if node.text().starts_with("::") { walker.state::<State>().namespaces[""].private } else { walker.here.scope };
    let named = walker.within(Place { scope, ..walker.here }, |walker| match holder(walker, &qualifiers) {
        Some(holder) => walker.member_in(space, holder, bare(last)),
        None => walker.name_in(space, bare(last), last.start()),
    });
    (named, arguments(walker, last))
}

pub fn arguments(walker: &mut Walker, name: Node) -> Vec<ExprId> {
    let name = if name.is("dependent_name") { name.first().unwrap_or(name) } else { name };
    let read =
        |it: Node| match it.field("type").filter(|inner| inner.is("type_identifier") && inner.span() == it.span()) {
            // The grammar cannot tell a constant from a type.
            Some(name) => {
                let named = walker.name(name.text(), name.start());
                walker.instance(named, Vec::new())
            }
            None => walker.walk(it),
        };
    name.inside("arguments").map(read).collect()
}

pub fn read(walker: &mut Walker, node: Node) -> ExprId {
    match node.kind() {
        "primitive_type" if node.text() == "void" => UNKNOWN,
        "primitive_type" | "sized_type_specifier" if node.text().contains("char") => PLAIN,
        // One class for all numbers is enough to tell an overload that takes one from one that takes an object.
        "primitive_type" | "sized_type_specifier" => {
            walker.within(Place { scope: Default::default(), ..walker.here }, |it| it.named_type("Integer", Vec::new()))
        }
        "type_identifier" | "qualified_identifier" | "template_type" => {
            let (class, arguments) = reference(walker, Space::Type, node);
            walker.instance(class, arguments)
        }
        "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => match node.field("body") {
            Some(_) => {
                let class = declarations::class(walker, node, None, None);
                walker.instance(class, Vec::new())
            }
            None => walker.type_in(node.field("name")),
        },
        "type_descriptor" => {
            node.field("declarator").into_iter().for_each(|declarator| walk_parts(walker, declarator, None));
            let value = walker.type_in(node.field("type"));
            if node.field("declarator").is_some_and(super::declarators::is_callable) { UNKNOWN } else { value }
        }
        "dependent_type" | "trailing_return_type" => walker.type_in(node.first()),
        "decltype" => walker.optional(node.first().filter(|it| !it.is("auto")), UNKNOWN),
        "placeholder_type_specifier" => UNKNOWN,
        _ => {
            walker.children(node);
            NOTHING
        }
    }
}
