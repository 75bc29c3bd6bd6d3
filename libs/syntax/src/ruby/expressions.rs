//! Calls, blocks and variables.

use super::declarations::key;
use super::{State, constants, macros, routes, schema, views, word};
use crate::facts::{Argument, ContractKind, Expr, ExprId, HOLE, Party, Role, States, Strength};
use crate::frameworks::rows::is_among;
use crate::semantics::member;
use crate::tree::Node;
use crate::walk::{NOTHING, PLAIN, Place, UNKNOWN, Walker};

/// Methods whose block is given each item in turn.
const ITERATORS: &str = "all? any? collect count detect each each_with_index each_with_object filter filter_map find \
    find_each flat_map group_by index_by map max_by min_by none? partition reject reverse_each select sort_by sum";
/// Methods that give their receiver, or more like it.
const SAME: &str = "clone dup freeze presence reject reverse sort_by tap uniq";
/// Methods whose first argument names another.
const SENDERS: &str = "__send__ method public_send respond_to? send try try!";

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    Some(match node.kind() {
        "identifier" if is_local(walker, node.text()) => walker.name(node.text(), node.start()),
        "identifier" | "super" => call(walker, node, None, node),
        "call" if let Some(value) = macros::visit(walker, node) => value,
        "call" => call(walker, node, node.field("receiver"), node.field("method").or(node.field("arguments"))?),
        "self" => this(walker),
        "constant" | "scope_resolution" if constants::is_path(node) => constants::named(walker, node.text()),
        "scope_resolution" => {
            let holder = walker.field(node, "scope");
            walker.member(holder, node.field_text("name"))
        }
        "instance_variable" | "class_variable" => walker.member(walker.here.this, node.text()),
        "simple_symbol" => walker.key(word(node)?),
        "integer" => node.text().parse().map_or(PLAIN, |number| walker.facts.expr(Expr::Int(number))),
        "float" => PLAIN,
        "heredoc_body" => {
            let mut text = String::new();
            for part in node.children().filter(|it| !it.is("heredoc_end")) {
                text.push_str(if part.is("interpolation") { HOLE } else { part.text() });
                walker.children(part);
            }
            walker.facts.string(walker.here.owner, &text, node.line());
            UNKNOWN
        }
        "assignment" => {
            let value = walker.field(node, "right");
            assign(walker, node.field("left")?, value, node);
            value
        }
        "operator_assignment" => {
            let (target, is_default) = (node.field("left")?, node.field_text("operator") == "||=");
            let is_new = target.is("identifier") && !is_local(walker, target.text());
            let old = if is_new { NOTHING } else { walker.walk(target) };
            let new = walker.field(node, "right");
            walker.read_again(target.field("method").unwrap_or(target).text());
            let value = if is_default { new } else { old };
            walker.maybe(node.end(), |walker| assign(walker, target, value, node));
            value
        }
        "binary" => {
            let sides = [walker.field(node, "left"), walker.field(node, "right")];
            match node.field_text("operator") {
                "||" | "or" => walker.facts.union(&sides),
                "&&" | "and" => sides[1],
                "+" => walker.facts.expr(Expr::Sum { left: sides[0], right: sides[1] }),
                _ => UNKNOWN,
            }
        }
        "element_reference" => {
            let (of, key) = (walker.field(node, "object"), walker.optional(node.children().nth(1), UNKNOWN));
            node.children().skip(2).for_each(|other| _ = walker.walk(other));
            if node.field_text("object") == "ENV" {
                let states = States::Named { kind: ContractKind::Env, party: Party::Consumes, name: key };
                walker.facts.state(walker.here.owner, node.line(), states);
            }
            walker.facts.expr(Expr::Index { of, key })
        }
        "array" | "right_assignment_list" => {
            let items = node.children().map(|item| walker.walk(item)).collect();
            walker.sequence(items)
        }
        "pair" => pair(walker, node),
        "return" => {
            let value = node.first().map_or(NOTHING, |list| walker.children(list));
            walker.returns(value);
            NOTHING
        }
        "parenthesized_statements" | "interpolation" | "then" | "else" | "block_body" => walker.children(node),
        "body_statement" | "begin" => {
            let mut values = vec![NOTHING];
            for part in node.children() {
                match (part.kind(), walker.walk(part)) {
                    ("rescue" | "else", value) => values.push(value),
                    ("ensure" | "heredoc_body", _) => {}
                    (_, value) => values[0] = value,
                }
            }
            walker.facts.union(&values)
        }
        "if" | "elsif" | "unless" | "conditional" | "case" | "when" | "if_modifier" | "unless_modifier" | "while"
        | "until" | "while_modifier" | "rescue_modifier" => {
            let is_test = |it: &Node| matches!(it.field_name(), "condition" | "value" | "pattern");
            node.children().filter(is_test).for_each(|test| _ = walker.walk(test));
            let branches = node.children().filter(|it| !is_test(it));
            let values: Vec<ExprId> = branches.map(|it| walker.maybe(it.end(), |walker| walker.walk(it))).collect();
            walker.facts.union(&values)
        }
        "rescue" => walker.maybe(node.end(), |walker| {
            let classes: Vec<ExprId> = node.inside("exceptions").map(|class| walker.walk(class)).collect();
            let class = if classes.is_empty() { UNKNOWN } else { walker.facts.union(&classes) };
            let caught = walker.instance(class, Vec::new());
            node.inside("variable").for_each(|variable| assign(walker, variable, caught, variable));
            let errors = walker.owner().errors.get_or_insert_default();
            errors.has_try_catch = true;
            errors.silent_fail |= node.field("body").is_none();
            walker.field(node, "body")
        }),
        "for" => {
            walker.field(node, "value");
            assign(walker, node.field("pattern")?, UNKNOWN, node.field("value")?);
            walker.field(node, "body")
        }
        "in_clause" => {
            let patterns = node.field("pattern").into_iter().flat_map(|it| it.descendants().chain([it]));
            for name in patterns.filter(|it| it.is("identifier") || it.is("hash_key_symbol")) {
                walker
                    .quietly(|walker| walker.assign_declaring(name.text(), UNKNOWN, name.start(), Strength::Assigned));
            }
            return None;
        }
        "lambda" => {
            block(walker, node.field("body")?, node.field("parameters"), UNKNOWN);
            UNKNOWN
        }
        _ => return None,
    })
}

fn is_local(walker: &mut Walker, name: &str) -> bool {
    walker.facts.known_text(name).is_some_and(|name| walker.is_local(name))
}

/// `self`, which outside an instance's methods is the class.
pub fn this(walker: &mut Walker) -> ExprId {
    let is_class = walker.state::<State>().in_singleton || walker.owner().role == Role::Class;
    if is_class { walker.facts.expr(Expr::TypeOf(walker.here.this)) } else { walker.here.this }
}

/// Gives the value. `{ user: }` is short for `{ user: user }`.
fn pair(walker: &mut Walker, node: Node) -> ExprId {
    let Some(key) = node.field("key") else { return UNKNOWN };
    walker.walk(key);
    match node.field("value") {
        Some(value) => walker.walk(value),
        None if is_local(walker, key.text()) => walker.quietly(|walker| walker.name(key.text(), key.start())),
        None => call(walker, key, None, key),
    }
}

/// Declares a parameter.
pub fn declare(walker: &mut Walker, node: Node, value: ExprId) {
    if node.is("identifier") {
        return walker.assign_declaring(node.text(), value, node.start(), Strength::Assigned);
    }
    for part in node.children() {
        if part.field_name() == "value" { _ = walker.walk(part) } else { declare(walker, part, UNKNOWN) }
    }
}

fn assign(walker: &mut Walker, target: Node, value: ExprId, statement: Node) {
    let (name, at) = (target.text(), statement.end());
    match target.kind() {
        "identifier" => {
            // A block assigns to the variable of the code around it, if that has one.
            let scopes = std::iter::successors(Some(walker.here.scope), |it| walker.facts.facts().scope(*it).parent);
            let scope = scopes.into_iter().find(|it| walker.bound_in(*it, name).is_some_and(|it| !it.is_item));
            let place = Place { scope: scope.unwrap_or(walker.here.scope), declaration: None, ..walker.here };
            walker.within(place, |walker| walker.assign_declaring(name, value, at, Strength::Assigned));
        }
        "instance_variable" | "class_variable" => {
            walker.store_field(name, value, Strength::Assigned, Some(statement));
            let field = walker.member(walker.here.this, name);
            walker.written(field);
        }
        "call" if let Some(method) = target.field("method") => {
            let object = walker.field(target, "receiver");
            let setter = walker.facts.member(object, &[method.text(), member::SETTER].concat());
            walker.refer(setter, method.text());
            walker.call_with(target, method, setter, |_, _| vec![Argument::Positional(value)]);
        }
        "left_assignment_list" | "destructured_left_assignment" | "rest_assignment" => {
            for (position, part) in target.children().enumerate() {
                let item = if part.is("rest_assignment") { UNKNOWN } else { walker.item(value, position) };
                assign(walker, part, item, statement);
            }
        }
        _ => _ = walker.walk(target),
    }
}

/// A method of `self`, or else one of the top level.
pub fn own_method(walker: &mut Walker, name: &str) -> ExprId {
    let this = this(walker);
    let (first, second) = (walker.facts.member(this, name), walker.facts.name(walker.here.scope, name));
    let either = walker.facts.expr(Expr::Otherwise { first, second });
    walker.refer(either, name)
}

fn call(walker: &mut Walker, node: Node, receiver: Option<Node>, method: Node) -> ExprId {
    let (name, object) = (method.text(), receiver.map(|receiver| walker.walk(receiver)));
    let callee = match (object, name) {
        (_, "new") => {
            walker.settle(name);
            object.unwrap_or_else(|| this(walker))
        }
        (Some(object), "class") => {
            walker.settle(name);
            return walker.facts.expr(Expr::TypeOf(object));
        }
        (None, "super") => {
            let own = walker.facts.facts().name(walker.here.owner).to_owned();
            let (inherited, key) = (walker.superclass(), key(walker, &own));
            walker.facts.member(inherited, &key)
        }
        (Some(object), _) if method.is("argument_list") => walker.facts.member(object, "call"),
        (Some(object), _) => walker.member(object, name),
        // `Array(items)` is a method, and not the class.
        (None, _) if name.starts_with(char::is_uppercase) => {
            let this = this(walker);
            walker.member(this, name)
        }
        (None, _) => own_method(walker, name),
    };
    let object = object.unwrap_or_else(|| this(walker));
    let has_block = node.field("block").is_some() || node.inside("arguments").any(|it| it.is("block_argument"));
    let given = match name {
        "tap" | "then" => object,
        _ if has_block && is_among(ITERATORS, name) => {
            let first = walker.facts.member(object, "first");
            walker.facts.expr(Expr::Call { callee: first, arguments: Default::default() })
        }
        _ => UNKNOWN,
    };
    let argument = |walker: &mut Walker, it: Node| match (it.kind(), it.field("key").and_then(word)) {
        ("pair", Some(key)) => Some(Argument::Named(walker.facts.text(key), pair(walker, it))),
        ("splat_argument" | "hash_splat_argument" | "forward_argument", _) => {
            Some(Argument::Spread(walker.children(it)))
        }
        // `&:title` calls that method of each item.
        ("block_argument", _) => {
            match it.first().and_then(word) {
                Some(name) => walker.member(given, name),
                None => walker.children(it),
            };
            None
        }
        _ => Some(Argument::Positional(walker.walk(it))),
    };
    let result = walker.call_with(node, method, callee, |walker, _| {
        node.inside("arguments").filter_map(|it| argument(walker, it)).collect()
    });
    if let Some(sent) = node.inside("arguments").next().and_then(word).filter(|_| is_among(SENDERS, name)) {
        walker.member(object, sent);
    }
    if let Some(body) = node.field("block") {
        block(walker, body, body.field("parameters"), given);
    }
    walker.facts.at = node.start();
    views::call(walker, node, name);
    routes::call(walker, node, name);
    schema::call(walker, node, name);
    match name {
        "find" | "detect" | "min_by" | "max_by" if has_block => given,
        "select" | "filter" if has_block => object,
        _ if receiver.is_some() && is_among(SAME, name) => object,
        _ => result,
    }
}

/// A block is part of the code around it. Its first parameter is `given`.
pub fn block(walker: &mut Walker, node: Node, parameters: Option<Node>, given: ExprId) -> ExprId {
    let scope = walker.inner_scope();
    walker.within(Place { scope, block_end: node.end(), ..walker.here }, |walker| {
        for (index, parameter) in parameters.into_iter().flat_map(Node::children).enumerate() {
            declare(walker, parameter, if index == 0 { given } else { UNKNOWN });
        }
        if parameters.is_none() && given != UNKNOWN {
            ["it", "_1"].into_iter().for_each(|name| _ = walker.variable(name, given, 0));
        }
        walker.field(node, "body")
    })
}
