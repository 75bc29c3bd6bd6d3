//! Assignments, unpacking, and changes to objects and collections.

use super::{annotations, frameworks, in_class, literal, state};
use crate::facts::{Expr, ExprId, Initialiser, NodeKind, Strength};
use crate::tree::Node;
use crate::walk::{Place, UNKNOWN, Walker};

pub fn assignment(walker: &mut Walker, node: Node) -> ExprId {
    let Some(target) = node.field("left") else { return UNKNOWN };
    let (right, annotation) = (node.field("right"), node.field("type"));
    let is_alias = annotation.is_some_and(|annotation| annotation.text().ends_with("TypeAlias"))
        || right.is_some_and(|right| is_type(right) && walker.here.is_public);
    let value = match right {
        Some(right) if is_alias => walker.read_type(right),
        _ => walker.optional(right, UNKNOWN),
    };
    let declared = annotation.map(|annotation| walker.read_type(annotation)).filter(|_| !is_alias);
    let declared = declared.or_else(|| frameworks::related(walker, target, right?));
    let kind = match target.text() {
        _ if is_alias => NodeKind::TypeAlias,
        name if in_class(walker) && state(walker).in_enum && !name.starts_with('_') => NodeKind::EnumMember,
        _ if in_class(walker) => NodeKind::Field,
        name if !name.contains(char::is_lowercase) => NodeKind::Constant,
        _ => NodeKind::Variable,
    };
    let how = Store { statement: node, at: node.end(), strength: Strength::Assigned };
    walker.declaring(node, kind, |walker| {
        declared
            .into_iter()
            .for_each(|declared| store(walker, Store { strength: Strength::Declared, ..how }, target, declared));
        right.into_iter().for_each(|_| store(walker, how, target, value));
    });
    right.into_iter().for_each(|right| frameworks::assignment(walker, target, right));
    value
}

/// `list[int]`, `A | None` and the like.
fn is_type(node: Node) -> bool {
    annotations::is_type(node)
        || node.field_text("operator") == "|" && node.children().any(|side| side.is("none") || is_type(side))
}

/// `items += more` keeps the type of `items`, and gains what `more` holds.
pub fn augmented(walker: &mut Walker, node: Node) {
    let (Some(target), Some(right)) = (node.field("left"), node.field("right")) else { return };
    let changed = walker.walk(target);
    walker.updated(changed);
    let added = walker.walk(right);
    if right.is("list") {
        let element = walker.element(added);
        change_item(walker, target, UNKNOWN, element, node.end());
    }
    belongs_to(walker, target, node);
}

/// Makes `statement` part of the variable `target`, if that is a node of this scope.
pub fn belongs_to(walker: &mut Walker, target: Node, statement: Node) {
    if let Some(holder) = walker.bound_in(walker.here.scope, target.text()).and_then(|local| local.declares) {
        let initialiser = Initialiser { owner: walker.here.owner, span: statement.span(), holder };
        walker.facts.initialise(initialiser);
    }
}

/// Binds `target` from offset `at`.
pub fn assign(walker: &mut Walker, target: Node, value: ExprId, at: u32) {
    store(walker, Store { statement: target, at, strength: Strength::Assigned }, target, value);
}

#[derive(Clone, Copy)]
struct Store<'a> {
    /// What declares a field, if one is stored for the first time.
    statement: Node<'a>,
    at: u32,
    strength: Strength,
}

fn store(walker: &mut Walker, how: Store, target: Node, value: ExprId) {
    let Store { statement, at, strength } = how;
    match target.kind() {
        "identifier" => walker.assign_declaring(target.text(), value, at, strength),
        "attribute" => store_member(walker, how, target, value),
        "subscript" => {
            let key = walker.field(target, "subscript");
            if let Some(collection) = target.field("value") {
                let changed = walker.walk(collection);
                walker.updated(changed);
                change_item(walker, collection, key, value, at);
                belongs_to(walker, collection, statement);
            }
        }
        "parenthesized_expression" | "list_splat_pattern" | "list_splat" => {
            target.first().into_iter().for_each(|inner| store(walker, how, inner, value));
        }
        "pattern_list" | "tuple_pattern" | "list_pattern" | "tuple" | "list" | "expression_list" => {
            unpack(walker, how, target, value)
        }
        _ => _ = walker.walk(target),
    }
}

fn unpack(walker: &mut Walker, how: Store, targets: Node, of: ExprId) {
    let count = targets.children().count() as i32;
    let mut from_end = false;
    for (position, target) in (0..).zip(targets.children()) {
        let part = if target.kind().starts_with("list_splat") {
            from_end = true;
            Expr::Slice { of, start: position as u32, dropped: (count - position - 1) as u32 }
        } else {
            Expr::Index { of, key: walker.facts.expr(Expr::Int(if from_end { position - count } else { position })) }
        };
        let part = walker.facts.expr(part);
        store(walker, how, target, part);
    }
}

fn store_member(walker: &mut Walker, Store { statement, at, strength }: Store, target: Node, value: ExprId) {
    let (Some(object), Some(name)) = (target.field("object"), target.field("attribute")) else { return };
    // An annotated assignment comes here twice.
    if !walker.is_read(name) {
        let object = walker.walk(object);
        walker.initialised(object, name.text());
    }
    if is_receiver(walker, object) {
        walker.store_field(name.text(), value, strength, Some(statement));
    } else if object.is("identifier") && !walker.is_inert(value) {
        // Later reads of the same `name.member` in this scope find the value under that text.
        rebind(walker, target.text(), value, at, strength);
    }
}

fn is_receiver(walker: &Walker, object: Node) -> bool {
    walker.here.receiver.is_some_and(|name| walker.text(name) == object.text())
}

/// Gives a name a new value without declaring it.
pub fn rebind(walker: &mut Walker, name: &str, value: ExprId, at: u32, strength: Strength) {
    let place = Place { declaration: None, ..walker.here };
    walker.within(place, |walker| walker.quietly(|walker| walker.assign_declaring(name, value, at, strength)));
}

/// Records that the collection written as `target` holds `value` under `key` from offset `at`.
pub fn change_item(walker: &mut Walker, target: Node, key: ExprId, value: ExprId, at: u32) {
    if walker.is_inert(value) {
        return;
    }
    if target.field("object").is_some_and(|object| is_receiver(walker, object)) {
        let held = if key == UNKNOWN { Expr::Many(value) } else { Expr::ManyByKey { key: UNKNOWN, value } };
        let held = walker.facts.expr(held);
        walker.store_field(target.field_text("attribute"), held, Strength::Assigned, None);
    } else if let Some(of) = walker.quietly(|walker| local_collection(walker, target)) {
        let changed = walker.facts.expr(Expr::WithItem { of, key, value });
        match (target.field("value"), walker.expr(of)) {
            (Some(outer), Expr::Index { key, .. }) => change_item(walker, outer, key, changed, at),
            _ => rebind(walker, target.text(), changed, at, Strength::Assigned),
        }
    }
}

/// A variable of this scope, or an item of one by a literal key.
fn local_collection(walker: &mut Walker, node: Node) -> Option<ExprId> {
    if let Some(key) = node.field("subscript").filter(|key| key.is("integer") || literal(*key).is_some()) {
        let (of, key) = (local_collection(walker, node.field("value")?)?, walker.walk(key));
        return Some(walker.facts.expr(Expr::Index { of, key }));
    }
    walker.bound_in(walker.here.scope, node.text()).filter(|local| !local.is_item && node.is("identifier"))?;
    Some(walker.name(node.text(), node.start()))
}
