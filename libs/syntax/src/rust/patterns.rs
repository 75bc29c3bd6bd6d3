//! Patterns, and the fields that they and struct literals name.

use super::types::path;
use crate::facts::{Expr, ExprId, Space};
use crate::tree::Node;
use crate::walk::{Walker, last_name};

/// The field `name` of the struct or variant that is written as `holder` and named by `class`.
pub fn field(walker: &mut Walker, holder: Node, class: ExprId, name: &str) -> ExprId {
    let instance = walker.instance(class, Vec::new());
    let member = match last_name(holder.text()) {
        "Self" => walker.facts.member(instance, name),
        variant => walker.facts.member(instance, &[variant, ".", name].concat()),
    };
    walker.refer(member, name)
}

pub fn pattern(walker: &mut Walker, node: Node, value: ExprId) {
    destructure(walker, node, value, node.start());
}

/// Binds the names in a pattern from offset `at`.
pub fn destructure(walker: &mut Walker, node: Node, value: ExprId, at: u32) {
    match node.kind() {
        "identifier" | "shorthand_field_identifier" if !node.text().starts_with(char::is_uppercase) => {
            walker.variable(node.text(), value, at);
        }
        "identifier" | "scoped_identifier" => _ = path(walker, node, Space::Method),
        "tuple_pattern" | "tuple_struct_pattern" | "struct_pattern" | "slice_pattern" => {
            let holder = node.field("type").map(|holder| (holder, path(walker, holder, Space::Type)));
            for part in node.children().filter(|part| part.field_name() != "type") {
                // A `_` is no node, so positions are counted from the text.
                let position = position_in(node.text_until(part.start()));
                let named = part.field("name").filter(|_| part.is("field_pattern"));
                let number = position.to_string();
                let name = named.map_or(number.as_str(), Node::text);
                let inner = match holder.map(|(holder, class)| (holder, class, last_name(holder.text()))) {
                    None if node.is("slice_pattern") => walker.element(value),
                    None => walker.item(value, position),
                    Some((.., "Some" | "Ok")) => walker.facts.expr(Expr::Unwrapped(value)),
                    Some((.., "Err")) => walker.member(value, "__error"),
                    Some((.., "Self")) => walker.member(value, name),
                    Some((holder, class, _)) => field(walker, holder, class, name),
                };
                destructure(walker, named.map_or(part, |name| part.field("pattern").unwrap_or(name)), inner, at);
            }
        }
        "or_pattern" | "ref_pattern" | "mut_pattern" | "reference_pattern" | "captured_pattern" | "range_pattern" => {
            node.children().for_each(|inner| destructure(walker, inner, value, at));
        }
        _ => {}
    }
}

/// How many commas lie directly inside the first bracket of `text`.
fn position_in(text: &str) -> usize {
    let mut depth = 0;
    let is_separator = |byte: &u8| {
        depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
        depth == 1 && *byte == b','
    };
    text.bytes().filter(is_separator).count()
}
