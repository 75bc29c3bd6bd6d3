//! Props that have no named type. They are the fields of a class that is written nowhere.

use crate::facts::{ExprId, NodeKind, Traits};
use crate::tree::Node;
use crate::typescript::{declarations, unquoted};
use crate::walk::{UNKNOWN, Walker};

/// Gives an instance of the class whose members `body` declares.
pub fn class(
    walker: &mut Walker,
    node: Node,
    name: &str,
    bases: Vec<ExprId>,
    body: impl FnOnce(&mut Walker),
) -> ExprId {
    let class = walker.class(node, name, Traits::default(), |_| bases, body);
    walker.instance(class, Vec::new())
}

/// From `{ name: string }` as a type, `{ name: String }`, `["name"]` or the pattern `{ name = 1 }`.
pub fn listed(walker: &mut Walker, list: Node) -> ExprId {
    class(walker, list, "props", Vec::new(), |walker| {
        if list.is("object_type") {
            return declarations::members(walker, list);
        }
        for entry in list.children().filter(|it| !matches!(it.kind(), "rest_pattern" | "spread_element")) {
            let written = entry.field("value").filter(|_| entry.is("pair"));
            let value =
                written.map_or(UNKNOWN, |written| walker.privately(|walker| declared_at_run_time(walker, written)));
            field(walker, entry, unquoted(entry.field("key").or(entry.field("left")).unwrap_or(entry)), value);
        }
    })
}

pub fn field(walker: &mut Walker, node: Node, name: &str, value: ExprId) {
    walker.declaring(node, NodeKind::Field, |walker| walker.variable(name, value, 0));
}

/// The type in `Object as PropType<User>`.
fn declared_at_run_time(walker: &mut Walker, written: Node) -> ExprId {
    walker.walk(written);
    let cast = written.descendants().find(|it| it.is("generic_type") && it.field_text("name") == "PropType");
    walker.quietly(|walker| walker.type_in(cast.and_then(|cast| cast.inside("type_arguments").next())))
}
