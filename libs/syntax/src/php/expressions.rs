//! Expressions, and the statements that give variables their values.

use super::declarations::{class, class_named, constant, members, name};
use super::docblock::Docblock;
use super::{arguments, blade, class_constant, eloquent, instance_named, literal, routes};
use crate::facts::{Argument, Expr, ExprId, HOLE, SiteKind, Space, Strength, Traits};
use crate::frameworks::rows::is_among;
use crate::tree::{Node, one_line};
use crate::walk::{Function, NOTHING, PLAIN, UNKNOWN, Walker};

const TITLE_BYTES: usize = 120;
/// Given `Name::class`, containers and test doubles give an instance of it.
const MAKERS: &str = "app resolve make makeWith get mock spy partialMock createMock createStub createPartialMock \
    createConfiguredMock getMockForAbstractClass";

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "variable_name" => variable(walker, node),
        "name" | "qualified_name" | "relative_name" => name(walker, Space::Value, node.text()),
        "integer" => node.text().parse().map_or(PLAIN, |number| walker.facts.expr(Expr::Int(number))),
        "boolean" | "float" => {
            walker.settle(node.text());
            PLAIN
        }
        "php_tag" | "cast_type" | "primitive_type" => {
            walker.settle(node.text());
            NOTHING
        }
        "encapsed_string" | "heredoc" | "nowdoc" => string(walker, node),
        "binary_expression" => match node.field_text("operator") {
            "." => string(walker, node),
            "instanceof" => {
                walker.field(node, "left");
                holder(walker, node.field("right")?);
                PLAIN
            }
            operator @ ("&&" | "||" | "and" | "or") => {
                let right = node.field("right")?;
                narrow(walker, node.field("left")?, matches!(operator, "&&" | "and"), (right.start(), right.end()));
                return None;
            }
            _ => return None,
        },
        "member_access_expression" | "nullsafe_member_access_expression" => {
            let object = walker.field(node, "object");
            member(walker, Space::Value, object, node.field("name")?)
        }
        "scoped_property_access_expression" => {
            let class = holder(walker, node.field("scope")?);
            walker.member(class, node.field_text("name").trim_start_matches('$'))
        }
        "class_constant_access_expression" => {
            let (class, name) = (holder(walker, node.first()?), node.last()?);
            if name.text() != "class" {
                return Some(member(walker, Space::Value, class, name));
            }
            walker.settle(name.text());
            class
        }
        "member_call_expression" | "nullsafe_member_call_expression" | "scoped_call_expression" => {
            let object = match node.field("scope") {
                // These call a method on `$this`, if there is one.
                Some(scope) if matches!(scope.text(), "self" | "static") => walker.here.this,
                Some(scope) => holder(walker, scope),
                None => walker.field(node, "object"),
            };
            let named = node.field("name")?;
            let callee = member(walker, Space::Method, object, named);
            call(walker, node, named, callee, false)
        }
        "function_call_expression" => function_call(walker, node, node.field("function")?),
        "object_creation_expression" => {
            let written = node.first()?;
            if written.is("anonymous_class") {
                walker.optional(written.child("arguments"), UNKNOWN);
                let class = class(walker, written, "<anonymous>");
                walker.site(SiteKind::Use, class, written);
                return Some(walker.instance(class, Vec::new()));
            }
            let class = holder(walker, written);
            call(walker, node, written, class, true)
        }
        "anonymous_function" | "arrow_function" => {
            node.child("anonymous_function_use_clause").into_iter().for_each(|used| walker.settle(used.text()));
            walker.lambda(Function { gives_body: node.is("arrow_function"), ..Function::new(node) }, expected)
        }
        "assignment_expression" | "reference_assignment_expression" => {
            let value = walker.field(node, "right");
            let value = Docblock::above(node).refine(walker, "var", "", None).unwrap_or(value);
            assign(walker, node.field("left")?, value, node.end());
            value
        }
        "augmented_assignment_expression" if node.field_text("operator") == "??=" => {
            let (old, new) = (walker.field(node, "left"), walker.field(node, "right"));
            walker.updated(old);
            let value = walker.facts.union(&[old, new]);
            if let Some(target) = node.field("left").filter(|it| it.is("variable_name")) {
                assign(walker, target, value, node.end());
            }
            value
        }
        "augmented_assignment_expression" => walker.assignment(node),
        "update_expression" => walker.increment(node),
        "subscript_expression" => {
            let (of, key) = (walker.optional(node.first(), UNKNOWN), walker.optional(node.children().nth(1), UNKNOWN));
            if matches!(node.first()?.text(), "$_ENV") {
                routes::reads_environment(walker, node, key);
            }
            walker.facts.expr(Expr::Index { of, key })
        }
        "array_creation_expression" => array(walker, node),
        "clone_expression" | "error_suppression_expression" | "by_ref" | "argument" => {
            walker.optional(node.last(), expected)
        }
        "conditional_expression" => {
            let test = node.field("condition")?;
            let (then, otherwise) = (node.field("body"), node.field("alternative")?);
            then.into_iter().for_each(|then| narrow(walker, test, true, (then.start(), then.end())));
            narrow(walker, test, false, (otherwise.start(), otherwise.end()));
            let tested = walker.walk(test);
            let branches = [then.map_or(tested, |then| walker.walk(then)), walker.walk(otherwise)];
            walker.facts.union(&branches)
        }
        "match_expression" => {
            walker.field(node, "condition");
            let arms: Vec<ExprId> = node.inside("body").map(|arm| walker.children(arm)).collect();
            walker.facts.union(&arms)
        }
        "if_statement" | "else_if_clause" => {
            let (test, then) = (node.field("condition")?, node.field("body")?);
            walker.walk(test);
            narrow(walker, test, true, (then.start(), then.end()));
            let last = then.last().unwrap_or(then).text();
            if ["return", "throw ", "continue"].iter().any(|word| last.starts_with(word)) {
                narrow(walker, test, false, (then.end() + 1, walker.here.block_end.min(u32::MAX - 1)));
            }
            node.children().skip(1).for_each(|part| _ = walker.maybe(part.end(), |walker| walker.walk(part)));
            NOTHING
        }
        "while_statement" | "for_statement" | "case_statement" | "default_statement" | "try_statement" => {
            walker.maybe(node.end(), |walker| walker.children(node))
        }
        "foreach_statement" => walker.maybe(node.end(), |walker| {
            each(walker, node);
            node.children().skip(2).fold(NOTHING, |_, body| walker.walk(body))
        }),
        "catch_clause" => walker.maybe(node.end(), |walker| {
            let caught = walker.type_in(node.field("type"));
            node.field("name").into_iter().for_each(|name| assign(walker, name, caught, name.end()));
            let errors = walker.owner().errors.get_or_insert_default();
            errors.has_try_catch = true;
            errors.silent_fail |= node.inside("body").next().is_none();
            walker.field(node, "body")
        }),
        "expression_statement" => {
            declare_documented(walker, node);
            return None;
        }
        "static_variable_declaration" => {
            walker.field(node, "value");
            assign(walker, node.field("name")?, UNKNOWN, node.end());
            NOTHING
        }
        "yield_expression" => {
            walker.children(node);
            walker.owner().traits.insert(Traits::GENERATOR);
            walker.returns(UNKNOWN);
            UNKNOWN
        }
        _ => return None,
    })
}

/// A variable is never a symbol, so it leaves no site.
fn variable(walker: &mut Walker, node: Node) -> ExprId {
    walker.settle(node.text());
    match node.text().trim_start_matches('$') {
        "this" => walker.here.this,
        name => walker.quietly(|walker| walker.name(name, node.start())),
    }
}

/// What stands before `::`, or after `new` or `instanceof`.
fn holder(walker: &mut Walker, node: Node) -> ExprId {
    match node.kind() {
        "name" | "qualified_name" | "relative_name" | "relative_scope" => class_named(walker, node.text()),
        _ => walker.walk(node),
    }
}

fn member(walker: &mut Walker, space: Space, object: ExprId, name: Node) -> ExprId {
    if name.is("name") && name.is_leaf() {
        return walker.member_in(space, object, name.text());
    }
    walker.children(name);
    walker.settle(if name.is("variable_name") { name.text() } else { "" });
    UNKNOWN
}

/// The header of a `foreach`.
pub fn each(walker: &mut Walker, node: Node) {
    let whole = walker.optional(node.first(), UNKNOWN);
    let Some(target) = node.children().nth(1) else { return };
    let item = match target.last().filter(|_| target.is("pair")) {
        Some(item) => {
            target.first().into_iter().for_each(|key| assign(walker, key, PLAIN, target.end()));
            item
        }
        None => target,
    };
    let value = walker.element(whole);
    let value = Docblock::above(node).refine(walker, "var", item.text().trim_start_matches('$'), None).unwrap_or(value);
    assign(walker, item, value, target.end());
}

/// `/** @var Type $name */` before a statement.
fn declare_documented(walker: &mut Walker, statement: Node) {
    for text in Docblock::above(statement).tags("var") {
        let (value, rest) = Docblock::read(walker, text);
        if let Some(name) = Docblock::variable(rest).filter(|_| value != UNKNOWN) {
            walker.quietly(|walker| walker.assign_declaring(name, value, statement.start(), Strength::Assigned));
        }
    }
}

fn assign(walker: &mut Walker, target: Node, value: ExprId, at: u32) {
    match target.kind() {
        "variable_name" => {
            walker.settle(target.text());
            walker.assign_declaring(target.text().trim_start_matches('$'), value, at, Strength::Assigned);
        }
        "by_ref" => target.children().for_each(|inner| assign(walker, inner, value, at)),
        "list_literal" => {
            let is_keyed = target.text().contains("=>");
            for part in target.children().filter(|it| literal(*it).is_none()) {
                let position = target.text_until(part.start()).matches(',').count();
                let item = if is_keyed { UNKNOWN } else { walker.item(value, position) };
                assign(walker, part, item, at);
            }
        }
        // `$items[] = $item` tells what the array holds.
        "subscript_expression" if let Some(array) = target.first() => {
            let old = walker.walk(array);
            walker.updated(old);
            walker.optional(target.children().nth(1), UNKNOWN);
            if array.is("variable_name") {
                let added = walker.array_of(value);
                let both = walker.facts.union(&[old, added]);
                walker.maybe(at, |walker| assign(walker, array, both, at));
            }
        }
        _ => {
            let place = walker.walk(target);
            walker.written(place);
            let name = target.field_text("name");
            let is_own = members(walker).is_some_and(|members| walker.bound_in(members, name).is_some());
            if target.field_text("object") == "$this" && is_own {
                walker.store_field(name, value, Strength::Assigned, None);
            }
        }
    }
}

/// Narrows the variables that `test` checks, over the bytes that run only if it came out as `outcome`.
fn narrow(walker: &mut Walker, test: Node, outcome: bool, bytes: (u32, u32)) {
    match (test.kind(), test.field_text("operator")) {
        ("parenthesized_expression", _) => test.children().for_each(|inner| narrow(walker, inner, outcome, bytes)),
        (_, "!") => test.children().for_each(|inner| narrow(walker, inner, !outcome, bytes)),
        (_, operator @ ("&&" | "||")) if outcome == (operator == "&&") => {
            test.children().for_each(|side| narrow(walker, side, outcome, bytes));
        }
        (_, "instanceof") if outcome && test.field("right").is_some_and(|class| !class.is("variable_name")) => {
            if let Some(name) = test.field("left").filter(|it| it.is("variable_name")) {
                let (tested, known) = (instance_named(walker, test.field_text("right")), variable(walker, name));
                let both = walker.facts.expr(Expr::Otherwise { first: tested, second: known });
                walker.narrow(name.text().trim_start_matches('$'), both, bytes);
            }
        }
        _ => {}
    }
}

fn function_call(walker: &mut Walker, node: Node, function: Node) -> ExprId {
    let given = arguments(node);
    let title = given.first().copied().and_then(literal);
    match (function.text(), title, &given[..]) {
        ("it" | "test" | "describe", Some(title), [_, body]) if body.kind().ends_with("function") => {
            let title = one_line(title, TITLE_BYTES);
            let test = Function { outer: node, name: &title, gives_body: false, ..Function::new(*body) };
            walker.settle(function.text());
            let test = walker.function(test.with(Traits::TEST, function.text() != "describe"), |_| {});
            walker.site(SiteKind::Use, test, node);
            return UNKNOWN;
        }
        ("define", Some(name), [_, value]) if walker.here.class.is_none() => {
            let value = walker.walk(*value);
            walker.settle(function.text());
            constant(walker, node, name, value);
            return PLAIN;
        }
        _ => {}
    }
    let is_named = function.kind().ends_with("name") && !function.kind().ends_with("variable_name");
    let callee = if is_named { name(walker, Space::Method, function.text()) } else { walker.walk(function) };
    call(walker, node, function, callee, false)
}

fn call(walker: &mut Walker, node: Node, named: Node, callee: ExprId, constructs: bool) -> ExprId {
    let list = node.child("arguments");
    // `strlen(...)` is the function itself.
    if list.is_some_and(|list| list.has("variadic_placeholder")) {
        return callee;
    }
    let argument = |walker: &mut Walker, call: ExprId, position: u32, node: Node| {
        let Some(written) = node.last() else { return Argument::Positional(UNKNOWN) };
        if written.is("variadic_unpacking") {
            return Argument::Spread(walker.children(written));
        }
        let is_function = written.kind().ends_with("function");
        let expected = if is_function { walker.facts.expr(Expr::Expected { call, position }) } else { UNKNOWN };
        let value = walker.expecting(written, expected);
        let Some(key) = node.field("name").filter(|key| key.start() < written.start()).map(Node::text) else {
            return Argument::Positional(value);
        };
        // A constructor's parameter may be a promoted property.
        let name = walker.facts.text(key);
        let (first, second) = (walker.facts.member(call, key), walker.facts.expr(Expr::Keyword { call, name }));
        let keyword = if constructs { walker.facts.expr(Expr::Otherwise { first, second }) } else { second };
        walker.refer(keyword, key);
        walker.written(keyword);
        Argument::Named(name, value)
    };
    let result = walker.call_with(node, named, callee, |walker, call| {
        (0..)
            .zip(list.into_iter().flat_map(Node::children))
            .map(|(at, node)| argument(walker, call, at, node))
            .collect()
    });
    blade::call(walker, node, named.text(), result);
    routes::call(walker, node, named.text(), result);
    eloquent::call(walker, node, named.text());
    let made = list.and_then(Node::first).and_then(Node::last).and_then(class_constant);
    match made.filter(|_| is_among(MAKERS, named.text())) {
        Some(class) => instance_named(walker, class),
        None => result,
    }
}

fn array(walker: &mut Walker, node: Node) -> ExprId {
    let items: Vec<Node> = node.children().collect();
    // `[Controller::class, 'show']` and `[$this, 'compare']` are methods.
    if let [owner, name] = items[..]
        && let (Some(owner), Some(name)) = (owner.first().filter(|it| it.span() == owner.span()), literal(name))
        && (owner.text() == "$this" || class_constant(owner).is_some())
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
    {
        let owner = walker.walk(owner);
        let method = walker.member_in(Space::Method, owner, name);
        return walker.sequence(vec![owner, method]);
    }
    let is_keyed = items.iter().any(|item| item.children().count() == 2);
    let mut values = Vec::new();
    for item in items {
        let mut parts: Vec<ExprId> = item.children().map(|part| walker.walk(part)).collect();
        parts.resize(parts.len().max(1 + usize::from(is_keyed)), UNKNOWN);
        values.extend(parts);
    }
    if is_keyed { walker.mapping(values) } else { walker.sequence(values) }
}

fn string(walker: &mut Walker, node: Node) -> ExprId {
    let (mut text, mut holes) = (String::new(), Vec::new());
    spell(walker, node, &mut text, &mut holes);
    let template = walker.facts.string(walker.here.owner, &text, node.line());
    walker.format(template, holes)
}

fn spell(walker: &mut Walker, node: Node, text: &mut String, holes: &mut Vec<ExprId>) {
    match node.kind() {
        "string_content" | "nowdoc_string" => text.push_str(node.text()),
        "escape_sequence" | "heredoc_start" | "heredoc_end" => text.push(' '),
        kind if kind.ends_with("string") || kind.contains("doc") || node.field_text("operator") == "." => {
            node.children().for_each(|part| spell(walker, part, text, holes))
        }
        _ => {
            holes.push(walker.walk(node));
            text.push_str(HOLE);
        }
    }
}
