//! Classes in JavaScript's older form: a constructor function, and assignments to its `prototype`.

use super::declarations::{base_class, named_function, prepare};
use super::{is_function, unquoted};
use crate::facts::{ExprId, NodeKind, Strength, Traits};
use crate::tree::Node;
use crate::walk::{Function, NOTHING, UNKNOWN, Walker};

/// Whether the file treats the function called `name` as a class.
pub fn is_constructor(name: &str, source: &str) -> bool {
    let starts_word = |at: usize| !source[..at].ends_with(|last: char| last.is_alphanumeric() || "_$.".contains(last));
    name.starts_with(char::is_uppercase)
        && memchr::memmem::find_iter(source.as_bytes(), &[name, ".prototype"].concat()).any(starts_word)
}

/// Defines the class that `function` constructs.
pub fn class(walker: &mut Walker, holder: Node, name: &str, function: Node) -> ExprId {
    let body = |walker: &mut Walker| method(walker, holder, "constructor", function, false);
    walker.class(holder, name, Traits::default(), |_| Vec::new(), body)
}

fn method(walker: &mut Walker, holder: Node, name: &str, function: Node, takes_instance: bool) {
    let function = Function { outer: holder, name, ..Function::new(function) }
        .with(Traits::METHOD, takes_instance)
        .with(Traits::PROPERTY, function.has("get"));
    let (node, this) = (function.node, walker.here.this);
    walker.declare_with(function, |walker| {
        prepare(walker, node);
        walker.here.this = this;
    });
}

/// The `X` of `X.prototype`.
fn owner_of(node: Node<'_>) -> Option<Node<'_>> {
    node.field("object").filter(|owner| owner.is("identifier") && node.field_text("property") == "prototype")
}

fn extend(walker: &mut Walker, class: Node, base: Option<ExprId>, walk: impl FnOnce(&mut Walker)) -> ExprId {
    let target = walker.name(class.text(), class.start());
    walker.extension(class.text(), target, base, walk);
    NOTHING
}

fn inherit(walker: &mut Walker, class: Node, base: Node) -> ExprId {
    let base = walker.walk(base.field("object").filter(|_| base.field_text("property") == "prototype").unwrap_or(base));
    let base = base_class(walker, base, Vec::new());
    extend(walker, class, Some(base), |_| {})
}

fn add_members(walker: &mut Walker, class: Node, object: Node) -> ExprId {
    extend(walker, class, None, |walker| {
        for entry in object.children().filter(|entry| entry.field_text("key") != "constructor") {
            let name = unquoted(entry.field("key").or(entry.field("name")).unwrap_or(entry));
            add_member(walker, entry, name, entry.field("value").unwrap_or(entry));
        }
    })
}

fn add_member(walker: &mut Walker, holder: Node, name: &str, value: Node) {
    if value.is("arrow_function") {
        let function = named_function(walker, holder, name, value, UNKNOWN);
        walker.bind(name, function, Strength::Item);
    } else if is_function(value) || value.is("method_definition") {
        method(walker, holder, name, value, true);
    } else {
        let (is_alias, value) = (value.is("identifier"), walker.privately(|walker| walker.walk(value)));
        match is_alias {
            true => walker.bind(name, value, Strength::Item),
            false => _ = walker.declaring(holder, NodeKind::Field, |walker| walker.variable(name, value, 0)),
        }
    }
}

/// Walks an assignment to a prototype, to one of its members or to a constructor's, if that is what it is.
pub fn assignment(walker: &mut Walker, node: Node, target: Node, value: Node) -> Option<ExprId> {
    if let Some(class) = owner_of(target) {
        return match value.kind() {
            "object" => Some(add_members(walker, class, value)),
            "new_expression" => Some(inherit(walker, class, value.field("constructor")?)),
            _ if value.field_text("function") == "Object.create" => {
                Some(inherit(walker, class, value.inside("arguments").next()?))
            }
            _ => None,
        };
    }
    let (object, name) = (target.field("object")?, target.field("property")?.text());
    match owner_of(object) {
        Some(class) if name != "constructor" && (is_function(value) || value.is("identifier")) => {
            Some(extend(walker, class, None, |walker| add_member(walker, node, name, value)))
        }
        None if is_function(value) && object.is("identifier") && is_constructor(object.text(), node.source()) => {
            Some(extend(walker, object, None, |walker| {
                walker.here.this = walker.name(object.text(), object.start());
                method(walker, node, name, value, false);
            }))
        }
        _ => None,
    }
}

/// Walks `inherits(X, Base)`, `Object.setPrototypeOf(X.prototype, …)` or `Object.assign(X.prototype, {…})`.
pub fn call(walker: &mut Walker, node: Node, function: Node) -> Option<ExprId> {
    let mut arguments = node.inside("arguments");
    let (first, second) = (arguments.next()?, arguments.next()?);
    match function.text() {
        "inherits" | "util.inherits" if first.is("identifier") => Some(inherit(walker, first, second)),
        "Object.setPrototypeOf" => Some(inherit(walker, owner_of(first)?, second)),
        "Object.assign" if second.is("object") && arguments.next().is_none() => {
            Some(add_members(walker, owner_of(first)?, second))
        }
        _ => None,
    }
}
