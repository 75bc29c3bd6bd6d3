//! What a test, or a literal's tag, tells of the type of a value.

use super::unquoted;
use crate::facts::{Expr, ExprId, Space};
use crate::tree::Node;
use crate::walk::{UNKNOWN, Walker};

/// An object's tag is among its first literal values, if it has one.
const TAGS_OF_AN_OBJECT: usize = 3;
/// Each step of a longer test would be worked out again for every step after it.
const MAX_TEST_BYTES: u32 = 600;
/// To the end of the scope, but not for those who see the variable from outside it.
pub const ONWARDS: u32 = u32::MAX - 1;

/// Variables, each with what it is known to be.
pub type Narrowed = Vec<(String, ExprId)>;

/// Narrows over the parts of a conditional, a `switch`, or the right of `&&` or `||`.
pub fn branches(walker: &mut Walker, node: Node) -> Option<()> {
    let mut narrow = |test: Node, outcome: bool, bytes: (u32, u32)| {
        let narrowed = tested(walker, test, outcome, &Narrowed::new());
        apply(walker, &narrowed, bytes);
    };
    match (node.kind(), node.field_text("operator")) {
        ("switch_statement", _) => switch(walker, node)?,
        ("binary_expression", operator @ ("&&" | "||")) => {
            narrow(node.field("left")?, operator == "&&", (node.field("right")?.start(), node.end()));
        }
        ("if_statement" | "ternary_expression", _) => {
            let (test, then) = (node.field("condition")?, node.field("consequence")?);
            narrow(test, true, (then.start(), then.end()));
            narrow(test, false, (then.end() + 1, if leaves(then) { ONWARDS } else { node.end() }));
        }
        _ => {}
    }
    Some(())
}

pub fn apply(walker: &mut Walker, narrowed: &Narrowed, bytes: (u32, u32)) {
    narrowed.iter().for_each(|(name, value)| walker.narrow(name, *value, bytes));
}

fn leaves(statement: Node) -> bool {
    match statement.kind() {
        "statement_block" | "switch_case" => statement.last().is_some_and(leaves),
        kind => matches!(kind, "return_statement" | "throw_statement" | "continue_statement" | "break_statement"),
    }
}

fn switch(walker: &mut Walker, node: Node) -> Option<()> {
    let (name, key) = tag_holder(node.field("value")?.first()?)?;
    let value = known(walker, name, &Narrowed::new());
    // The cases that fall through to the next.
    let mut falling = Vec::new();
    for case in node.inside("body") {
        let tag = case.field("value").and_then(|written| tag(walker, written));
        falling.push(tag.map_or(value, |tag| tagged(walker, value, key, tag, true)));
        if case.field("body").is_some() {
            let either = walker.facts.union(&falling);
            walker.narrow(name.text(), either, (case.start(), case.end()));
        }
        if leaves(case) {
            falling.clear();
        }
    }
    Some(())
}

/// What is known where `test` came out as `outcome`, given what was known `before` it.
pub fn tested(walker: &mut Walker, test: Node, outcome: bool, before: &Narrowed) -> Narrowed {
    let (left, right) = (test.field("left"), test.field("right"));
    match (test.kind(), test.field_text("operator"), left.zip(right)) {
        _ if test.end() - test.start() > MAX_TEST_BYTES => before.clone(),
        ("parenthesized_expression", ..) if let Some(inner) = test.last() => tested(walker, inner, outcome, before),
        ("unary_expression", "!", _) if let Some(inner) = test.first() => tested(walker, inner, !outcome, before),
        (_, operator @ ("&&" | "||"), Some((left, right))) => {
            let by_left = tested(walker, left, outcome, before);
            if outcome == (operator == "&&") {
                return tested(walker, right, outcome, &by_left);
            }
            let by_right = tested(walker, right, outcome, before);
            let in_both = |(name, first): (String, ExprId)| {
                let (_, second) = by_right.iter().find(|(other, _)| *other == name)?;
                Some((name, walker.facts.union(&[first, *second])))
            };
            by_left.into_iter().filter_map(in_both).collect()
        }
        _ => {
            let Some((name, value)) = walker.quietly(|walker| check(walker, test, outcome, before)) else {
                return before.clone();
            };
            before.iter().filter(|(other, _)| other != name).cloned().chain([(name.to_owned(), value)]).collect()
        }
    }
}

/// One check of one variable.
fn check<'n>(walker: &mut Walker, test: Node<'n>, outcome: bool, before: &Narrowed) -> Option<(&'n str, ExprId)> {
    let variable = |node: Option<Node<'n>>| node.filter(|node| node.is("identifier") && outcome);
    let (compared, tag, is_equal) = match (test.kind(), test.field_text("operator")) {
        (_, "instanceof") => {
            return Some((
                variable(test.field("left"))?.text(),
                walker.named_type(test.field_text("right"), Vec::new()),
            ));
        }
        ("call_expression", _) => {
            let name = variable(test.inside("arguments").next())?;
            let guard = walker.dotted(Space::Value, test.field_text("function"), test.start());
            let value = known(walker, name, before);
            return Some((name.text(), walker.facts.expr(Expr::Guarded { guard, value })));
        }
        (_, operator @ ("===" | "==" | "!==" | "!=")) => {
            let (left, right) = (test.field("left")?, test.field("right")?);
            let (compared, written) = if is_tag(right) { (left, right) } else { (right, left) };
            (tag_holder(compared)?, tag(walker, written)?, outcome == operator.starts_with('='))
        }
        _ => (tag_holder(test)?, walker.key(if outcome { "false" } else { "true" }), false),
    };
    let (name, key) = compared;
    let value = known(walker, name, before);
    Some((name.text(), tagged(walker, value, key, tag, is_equal)))
}

fn known(walker: &mut Walker, name: Node, before: &Narrowed) -> ExprId {
    let narrowed = before.iter().find(|(other, _)| other == name.text()).map(|(_, value)| *value);
    narrowed.unwrap_or_else(|| walker.quietly(|walker| walker.name(name.text(), name.start())))
}

/// The two parts of `variable.key`.
fn tag_holder(node: Node<'_>) -> Option<(Node<'_>, &str)> {
    let variable = node.field("object").filter(|it| it.is("identifier") && node.is("member_expression"))?;
    Some((variable, node.field_text("property")))
}

/// Whether it is a literal, or is written as an enum's member is.
fn is_tag(node: Node) -> bool {
    match node.kind() {
        "string" | "number" | "true" | "false" => true,
        "as_expression" => node.has("const") && node.first().is_some_and(is_tag),
        _ => tag_holder(node).is_some_and(|(holder, _)| holder.text().starts_with(char::is_uppercase)),
    }
}

pub fn tag(walker: &mut Walker, node: Node) -> Option<ExprId> {
    match node.kind() {
        _ if !is_tag(node) => None,
        "as_expression" => tag(walker, node.first()?),
        "number" => Some(walker.facts.expr(Expr::Int(node.text().parse().ok()?))),
        "member_expression" => Some(walker.quietly(|walker| walker.dotted(Space::Value, node.text(), node.start()))),
        _ => Some(walker.key(unquoted(node))),
    }
}

fn tagged(walker: &mut Walker, value: ExprId, key: &str, tag: ExprId, is_equal: bool) -> ExprId {
    let key = walker.facts.text(key);
    walker.facts.expr(Expr::Tagged { value, key, tag, is_equal })
}

/// Those of the `expected` types that the tags of the literal `object` allow.
pub fn fitting(walker: &mut Walker, object: Node, mut expected: ExprId) -> ExprId {
    let pairs =
        object.children().filter(|_| expected != UNKNOWN).filter_map(|it| it.field("key").zip(it.field("value")));
    for (key, value) in pairs.filter(|(_, value)| is_tag(*value)).take(TAGS_OF_AN_OBJECT).collect::<Vec<_>>() {
        if let Some(tag) = tag(walker, value) {
            expected = tagged(walker, expected, unquoted(key), tag, true);
        }
    }
    expected
}
