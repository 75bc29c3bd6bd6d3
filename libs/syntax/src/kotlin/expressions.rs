//! Expressions other than calls.

use super::declarations::statements;
use super::{accessor, calls, name_of, types};
use crate::facts::{Expr, ExprId, HOLE, Space};
use crate::tree::Node;
use crate::walk::{Function, NOTHING, PLAIN, UNKNOWN, Walker};

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "simple_identifier" | "interpolated_identifier" if node.text() == "this" => walker.here.this,
        "simple_identifier" | "interpolated_identifier" => walker.name(node.text().trim_matches('`'), node.start()),
        "this_expression" => match name_of(node) {
            "" => walker.here.this,
            label if label.starts_with(char::is_uppercase) => {
                let class = walker.name_in(Space::Type, label, 0);
                walker.facts.expr(Expr::This(class))
            }
            label => {
                walker.name_in(Space::Method, label, 0);
                walker.facts.name(walker.here.scope, &["this@", label].concat())
            }
        },
        "super_expression" => walker.declared(types::written(node)).unwrap_or_else(|| walker.superclass()),
        "navigation_expression" => {
            let (object, name) = (walker.walk(node.first()?), name_of(node.last()?));
            if node.last()?.text().starts_with("::") {
                reference(walker, Some(object), name)
            } else {
                walker.member(object, name)
            }
        }
        "callable_reference" => {
            let holder = node.child("type_identifier").map(|holder| walker.name(holder.text(), holder.start()));
            match node.child("simple_identifier") {
                Some(name) => reference(walker, holder, name.text()),
                None => UNKNOWN,
            }
        }
        "call_expression" => calls::call(walker, node, node.first()?),
        "infix_expression" => calls::infix(walker, node)?,
        "lambda_literal" => calls::lambda(walker, node, expected, None),
        "anonymous_function" => {
            let (parameters, body) = (node.child("function_value_parameters"), node.child("function_body"));
            walker.lambda(Function { parameters, body, gives_body: true, ..Function::new(node) }, expected)
        }
        "statements" => statements(walker, node),
        "function_body" | "control_structure_body" | "interpolated_expression" | "property_delegate" => {
            let value = node.children().fold(NOTHING, |_, inner| walker.expecting(inner, expected));
            // Only `lazy` is known to hold the value of its lambda.
            if node.is("property_delegate") && !node.first()?.text().starts_with("lazy") { UNKNOWN } else { value }
        }
        "string_literal" => {
            let (mut text, mut holes) = (String::new(), Vec::new());
            for part in node.children().filter(|it| !it.kind().starts_with("interpolation_")) {
                text.push_str(if part.is("string_content") { part.text() } else { HOLE });
                holes.extend((!part.is("string_content")).then(|| walker.walk(part)));
            }
            let template = walker.facts.string(walker.here.owner, &text, node.line());
            walker.format(template, holes)
        }
        "boolean_literal" => walker.named_type("Boolean", Vec::new()),
        "range_expression" => {
            walker.children(node);
            let item = walker.named_type("Integer", Vec::new());
            walker.named_type("Iterable", vec![item])
        }
        "spread_expression" => walker.children(node),
        "character_literal" => walker.named_type("Character", Vec::new()),
        "additive_expression" => {
            let (left, right) = (walker.walk(node.first()?), walker.walk(node.last()?));
            walker.facts.expr(Expr::Sum { left, right })
        }
        "elvis_expression" => {
            let sides = [walker.expecting(node.first()?, expected), walker.expecting(node.last()?, expected)];
            walker.facts.union(&sides)
        }
        "conjunction_expression" | "disjunction_expression" => {
            let (left, right) = (node.first()?, node.last()?);
            walker.owner().complexity += 1;
            narrow(walker, left, node.is("conjunction_expression"), (right.start(), right.end()));
            walker.children(node);
            PLAIN
        }
        "as_expression" => {
            walker.walk(node.first()?);
            walker.type_in(node.last())
        }
        "postfix_expression" if node.text().ends_with("!!") => walker.optional(node.first(), expected),
        "postfix_expression" | "prefix_expression"
            if ["++", "--"].iter().any(|it| node.text().starts_with(it) || node.text().ends_with(it)) =>
        {
            walker.increment(node)
        }
        "prefix_expression" => {
            let value = walker.children(node);
            if node.text().starts_with('!') { PLAIN } else { value }
        }
        "indexing_expression" => {
            let of = walker.walk(node.first()?);
            indexed(walker, of, node.last()?)
        }
        "assignment" => {
            let is_update = !node
                .text_until(node.last()?.start())
                .trim_end()
                .trim_end_matches('=')
                .ends_with(|it: char| !"+-*/%".contains(it));
            let target = target(walker, node.first()?, is_update);
            let value = walker.expecting(node.last()?, target);
            walker.assign(node.first()?.text(), value);
            NOTHING
        }
        "jump_expression" => {
            walker.settle(node.child("label").map_or("", Node::text));
            let value = walker.optional(node.last().filter(|it| !it.is("label")), walker.here.result);
            if node.text().starts_with("return") && node.first().is_some() {
                walker.returns(value);
            } else if node.has("throw") {
                walker.owner().errors.get_or_insert_default().propagates = true;
            }
            NOTHING
        }
        "if_expression" => {
            let test = node.field("condition")?;
            walker.walk(test);
            let (then, otherwise) = (node.field("consequence"), node.field("alternative"));
            if let Some(then) = then {
                narrow(walker, test, true, (then.start(), then.end()));
                let last = then.child("statements").unwrap_or(then).last();
                let leaves = last.is_some_and(|last| last.is("jump_expression"));
                narrow(walker, test, false, (then.end() + 1, if leaves { u32::MAX - 1 } else { node.end() }));
            }
            let branches = [then, otherwise].map(|it| it.map_or(NOTHING, |it| walker.expecting(it, expected)));
            walker.facts.union(&branches)
        }
        "when_expression" => when(walker, node, expected),
        "try_expression" => {
            let branches: Vec<ExprId> = node.children().map(|part| walker.block(|walker| walker.walk(part))).collect();
            walker.facts.union(&branches[..branches.len() - usize::from(node.has("finally_block"))])
        }
        "catch_block" => {
            let caught = walker.type_in(types::written(node));
            walker.variable(name_of(node), caught, node.start());
            let errors = walker.owner().errors.get_or_insert_default();
            errors.has_try_catch = true;
            errors.silent_fail |= !node.has("statements");
            walker.optional(node.child("statements"), expected)
        }
        "for_statement" => {
            let variable = node.children().find(|it| it.kind().ends_with("variable_declaration"))?;
            let whole = walker.optional(node.children().find(|it| it.start() >= variable.end()), UNKNOWN);
            let item = walker.element(whole);
            declare(walker, variable, item, variable.end());
            walker.optional(node.child("control_structure_body"), UNKNOWN)
        }
        "label" => {
            walker.settle(node.text());
            NOTHING
        }
        _ => return None,
    })
}

fn indexed(walker: &mut Walker, of: ExprId, suffix: Node) -> ExprId {
    walker.children(suffix);
    let (first, get) = (walker.facts.member(of, "__at"), walker.member_in(Space::Method, of, "get"));
    let second = walker.facts.expr(Expr::Call { callee: get, arguments: Default::default() });
    walker.facts.expr(Expr::Otherwise { first, second })
}

/// A method, or else a property, of `holder` or in scope.
pub fn reference(walker: &mut Walker, holder: Option<ExprId>, name: &str) -> ExprId {
    let [first, second] = [Space::Method, Space::Value].map(|space| {
        walker.quietly(|walker| match holder {
            Some(holder) => walker.member_in(space, holder, name),
            None => walker.name_in(space, name, u32::MAX),
        })
    });
    let either = walker.facts.expr(Expr::Otherwise { first, second });
    walker.refer(either, name)
}

/// Walks what is assigned to, and gives its type. Java's setter runs, if there is one.
fn target(walker: &mut Walker, node: Node, is_update: bool) -> ExprId {
    let (mut object, mut value, mut written) = (None, UNKNOWN, "");
    for part in node.children() {
        (object, written) = (Some(value).filter(|_| part.is("navigation_suffix")), "");
        value = match part.kind() {
            "navigation_suffix" => {
                written = name_of(part);
                walker.member(value, written)
            }
            "indexing_suffix" => indexed(walker, value, part),
            "postfix_unary_operator" => value,
            _ => {
                written = if part.is("simple_identifier") { part.text() } else { "" };
                walker.walk(part)
            }
        };
    }
    if !written.is_empty() && !is_update && walker.take_site(value).is_some() {
        let setter = accessor("set", written);
        let first = match object {
            Some(object) => walker.member_in(Space::Method, object, &setter),
            None => walker.name_in(Space::Method, &setter, u32::MAX),
        };
        let either = walker.facts.expr(Expr::Otherwise { first, second: value });
        walker.read_again(written);
        walker.refer(either, written);
        walker.written(either);
    }
    if is_update { walker.updated(value) } else { value }
}

pub fn pattern(walker: &mut Walker, node: Node, value: ExprId) {
    declare(walker, node, value, node.start());
}

/// Declares a local, or those of `(a, b)`, which hold from offset `at`.
pub fn declare(walker: &mut Walker, node: Node, value: ExprId, at: u32) {
    if node.is("multi_variable_declaration") {
        for (position, part) in node.children().enumerate() {
            // It names a data class's property by its position.
            let item = walker.facts.member(value, &position.to_string());
            walker.site(crate::facts::SiteKind::Use, item, part);
            declare(walker, part, item, at);
        }
        return;
    }
    let value =
        walker.declared(types::written(node)).filter(|_| !matches!(walker.expr(value), Expr::Str(_))).unwrap_or(value);
    walker.variable(if node.is("simple_identifier") { node.text() } else { name_of(node) }, value, at);
}

fn when(walker: &mut Walker, node: Node, expected: ExprId) -> ExprId {
    let mut subject = "";
    if let Some(header) = node.child("when_subject") {
        let (value, variable) = (walker.optional(header.last(), UNKNOWN), header.child("variable_declaration"));
        variable.into_iter().for_each(|variable| declare(walker, variable, value, header.end()));
        subject = variable.map_or(header.last().map_or("", Node::text), name_of);
    }
    let mut branches = Vec::new();
    for entry in node.children().filter(|it| it.is("when_entry")) {
        let tests: Vec<Node> = entry.children().filter(|it| it.is("when_condition")).filter_map(Node::first).collect();
        match tests[..] {
            [test] if test.is("type_test") && test.text().starts_with("is") => {
                let value = walker.quietly(|walker| walker.type_in(test.last()));
                walker.narrow(subject, value, (test.end(), entry.end()));
            }
            [test] => narrow(walker, test, true, (test.end(), entry.end())),
            _ => {}
        }
        walker.owner().complexity += 1;
        branches.push(entry.children().fold(NOTHING, |_, part| walker.expecting(part, expected)));
    }
    walker.facts.union(&branches)
}

/// Narrows the variables that `test` checks, over the bytes that run only if it came out as `outcome`.
fn narrow(walker: &mut Walker, test: Node, outcome: bool, bytes: (u32, u32)) {
    match test.kind() {
        "parenthesized_expression" => test.children().for_each(|inner| narrow(walker, inner, outcome, bytes)),
        kind @ ("conjunction_expression" | "disjunction_expression") if outcome == kind.starts_with("con") => {
            test.children().for_each(|side| narrow(walker, side, outcome, bytes))
        }
        "check_expression" if outcome != test.text().contains("!is ") => {
            if let Some((name, tested)) = test.first().zip(types::written(test)) {
                let value = walker.quietly(|walker| walker.read_type(tested));
                walker.narrow(name.text(), value, bytes);
            }
        }
        _ => {}
    }
}
