//! Calls and lambdas, the standard functions that pass values through, and Ktor's routes.

use super::expressions::reference;
use super::types::RECEIVER;
use super::{State, name_of};
use crate::facts::{Argument, EdgeKind, Expr, ExprId, HOLE, Route, SiteKind, Space, TYPE_ARGUMENT, Traits};
use crate::frameworks::rows::{METHODS, is_among};
use crate::tree::Node;
use crate::walk::{Function, UNKNOWN, Walker};

/// What a standard function gives to its lambda, or to its caller.
#[derive(Clone, Copy, PartialEq)]
enum Passes {
    Receiver,
    /// The receiver, as `this`.
    This,
    Item,
    /// The result of the lambda, or a list of those.
    Result,
    Results,
    /// A list of the arguments.
    Arguments,
    /// A list of the receiver's items.
    Items,
    /// A map, of whatever keys and values.
    Map,
    Nothing,
}

/// Their names, what they give to their lambda, and what they return.
const STANDARD: [(&str, Passes, Passes); 13] = [
    ("let use", Passes::Receiver, Passes::Result),
    ("also takeIf takeUnless", Passes::Receiver, Passes::Receiver),
    ("run with", Passes::This, Passes::Result),
    ("apply", Passes::This, Passes::Receiver),
    ("lazy remember", Passes::Nothing, Passes::Result),
    ("map mapNotNull", Passes::Item, Passes::Results),
    (
        "asSequence distinct distinctBy drop filter filterNot filterNotNull onEach orEmpty reversed sorted sortedBy \
         sortedByDescending take toSet",
        Passes::Item,
        Passes::Receiver,
    ),
    (
        "find first firstOrNull last lastOrNull maxBy maxByOrNull minBy minByOrNull single singleOrNull",
        Passes::Item,
        Passes::Item,
    ),
    ("all any count flatMap forEach joinToString none partition sumOf", Passes::Item, Passes::Nothing),
    ("asList toList toMutableList", Passes::Nothing, Passes::Items),
    ("associate associateBy associateWith groupBy", Passes::Item, Passes::Map),
    ("mapKeys mapOf mapValues toMap", Passes::Nothing, Passes::Map),
    ("arrayOf listOf listOfNotNull mutableListOf mutableSetOf setOf", Passes::Nothing, Passes::Arguments),
];

/// A call that has only `value_arguments`, such as that of another constructor.
pub fn plain(walker: &mut Walker, node: Node, callee: ExprId) -> ExprId {
    walker.call_with(node, node, callee, |walker, call| arguments(walker, node, call, false))
}

pub fn infix(walker: &mut Walker, node: Node) -> Option<ExprId> {
    let [left, name, right] = node.children().collect::<Vec<_>>()[..] else { return None };
    let object = walker.walk(left);
    let callee = walker.member_in(Space::Method, object, name.text());
    Some(walker.call_with(node, name, callee, |walker, _| vec![Argument::Positional(walker.walk(right))]))
}

/// With `names_properties`, a named argument may be a property of the result.
fn arguments(walker: &mut Walker, suffix: Node, call: ExprId, names_properties: bool) -> Vec<Argument> {
    let written = suffix.child("value_arguments").into_iter().flat_map(Node::children);
    let each = |(position, node): (u32, Node)| {
        let key = node.child("simple_identifier").filter(|key| key.end() < node.end()).map(Node::text);
        let takes_type = node.last().is_some_and(|it| it.is("lambda_literal")) && key.is_none();
        let expected = if takes_type { walker.facts.expr(Expr::Expected { call, position }) } else { UNKNOWN };
        let value = walker.optional(node.last(), expected);
        let Some(key) = key else {
            return if node.text().starts_with('*') { Argument::Spread(value) } else { Argument::Positional(value) };
        };
        let name = walker.facts.text(key);
        let (first, second) = (walker.facts.member(call, key), walker.facts.expr(Expr::Keyword { call, name }));
        let keyword = if names_properties { walker.facts.expr(Expr::Otherwise { first, second }) } else { second };
        walker.refer(keyword, key);
        walker.written(keyword);
        Argument::Named(name, value)
    };
    (0..).zip(written).map(each).collect()
}

pub fn call(walker: &mut Walker, node: Node, mut function: Node) -> ExprId {
    let mut suffixes = Vec::from_iter(node.child("call_suffix"));
    // The grammar may read `f(a) { … }` as two calls.
    if let Some(inner) = function.child("call_suffix").filter(|it| !it.has("annotated_lambda"))
        && suffixes.iter().all(|it| !it.has("value_arguments"))
    {
        suffixes.insert(0, inner);
        function = function.first().unwrap_or(function);
    }
    // It also reads `a + f<T>(b)` as a call of the sum.
    while (function.kind().ends_with("tive_expression")
        || matches!(function.kind(), "prefix_expression" | "elvis_expression" | "equality_expression"))
        && let Some(last) = function.last()
    {
        function.children().filter(|it| it.end() <= last.start()).for_each(|other| _ = walker.walk(other));
        function = last;
    }
    let (object, named) = match function.kind() {
        "navigation_expression" => (function.first().map(|object| walker.walk(object)), function.last()),
        _ => (None, Some(function)),
    };
    let named = named
        .map(|it| it.child("simple_identifier").filter(|_| it.is("navigation_suffix")).unwrap_or(it))
        .unwrap_or(function);
    let name = if named.is("simple_identifier") { named.text().trim_matches('`') } else { "" };
    let is_local = object.is_none() && walker.facts.known_text(name).is_some_and(|name| walker.is_local(name));
    let callee = match object {
        _ if name.is_empty() || is_local => walker.walk(named),
        Some(inherited) if matches!(walker.expr(inherited), Expr::Super(_)) => {
            walker.member_in(Space::Method, inherited, name)
        }
        _ => reference(walker, object, name),
    };
    let (given, returned) = STANDARD
        .iter()
        .find(|(names, ..)| is_among(names, name))
        .map_or((Passes::Nothing, Passes::Nothing), |it| (it.1, it.2));
    let trailing = suffixes.iter().find_map(|it| it.child("annotated_lambda")?.child("lambda_literal"));
    let (mut passed, mut types, mut function) = (Vec::new(), Vec::new(), UNKNOWN);
    let mut receiver = object.unwrap_or(walker.here.this);
    let call = walker.call_with(node, named, callee, |walker, call| {
        let names_properties = name == "copy" || name.starts_with(char::is_uppercase);
        passed.extend(suffixes.iter().flat_map(|suffix| arguments(walker, *suffix, call, names_properties)));
        types = walker.types(suffixes.iter().filter_map(|it| it.child("type_arguments")).flat_map(Node::children));
        receiver = passed.first().filter(|_| name == "with").map_or(receiver, |first| first.value());
        if let Some(written) = trailing {
            let standard = match given {
                Passes::Receiver => Some((receiver, false)),
                Passes::This => Some((receiver, true)),
                Passes::Item => Some((walker.element(receiver), false)),
                _ => None,
            };
            let expected = walker.facts.expr(Expr::Expected { call, position: passed.len() as u32 });
            let path = passed.first().map(|it| it.value()).filter(|_| object.is_none());
            function = in_route(walker, node, name, path, |walker| lambda(walker, written, expected, standard));
            passed.push(Argument::Positional(function));
        }
        let marker = walker.facts.text(TYPE_ARGUMENT);
        passed.iter().copied().chain(types.iter().map(|it| Argument::Named(marker, *it))).collect()
    });
    let mut result = || walker.facts.expr(Expr::Call { callee: function, arguments: Default::default() });
    let standard = match returned {
        Passes::Receiver => receiver,
        Passes::Result => result(),
        Passes::Results => {
            let item = result();
            walker.named_type("List", vec![item])
        }
        Passes::Item => walker.element(receiver),
        Passes::Items => {
            let item = walker.element(receiver);
            walker.named_type("List", vec![item])
        }
        Passes::Map => walker.named_type("Map", Vec::new()),
        Passes::Arguments => {
            let item = types.first().copied().or(passed.first().map(|it| it.value())).unwrap_or_default();
            walker.named_type("List", vec![item])
        }
        _ => return call,
    };
    // The source may have a function of the same name.
    walker.facts.expr(Expr::Otherwise { first: call, second: standard })
}

/// `standard` is what a standard function gives it, and whether that is its `this`.
pub fn lambda(walker: &mut Walker, node: Node, expected: ExprId, standard: Option<(ExprId, bool)>) -> ExprId {
    let parameters = node.child("lambda_parameters");
    let receiver = standard.filter(|(_, is_this)| *is_this).map(|(receiver, _)| receiver);
    let expected = match standard.filter(|_| receiver.is_none()) {
        Some((given, _)) => {
            let signature = Expr::Signature { parameters: walker.list(vec![given]), result: UNKNOWN };
            walker.facts.expr(signature)
        }
        None => expected,
    };
    let written = Function {
        name: "<lambda>",
        parameters,
        expected,
        body: node.child("statements"),
        gives_body: true,
        ..Function::new(node)
    };
    let function = walker.function(written.with(Traits::LAMBDA, true), |walker| {
        let declared = receiver.unwrap_or_else(|| walker.facts.member(expected, RECEIVER));
        if standard.is_none() || receiver.is_some() {
            walker.facts.wildcard(walker.here.scope, declared);
            walker.here.this =
                walker.facts.expr(Expr::Otherwise { first: declared, second: receiver.unwrap_or(walker.here.this) });
        }
        // One that takes nothing leaves `it` to the lambda around it.
        let uses_it = || node.descendants().any(|it| it.is_leaf() && it.text() == "it");
        if parameters.is_none() && receiver.is_none() && uses_it() {
            let given = walker.facts.expr(Expr::ParameterOf { function: expected, index: 0 });
            walker.variable("it", given, 0);
        }
    });
    walker.site(SiteKind::Use, function, node)
}

/// Walks the lambda of a call, which may be Ktor's `route("/a") { … }` or `get("/b") { … }`.
fn in_route(
    walker: &mut Walker,
    node: Node,
    name: &str,
    path: Option<ExprId>,
    lambda: impl FnOnce(&mut Walker) -> ExprId,
) -> ExprId {
    let is_bare = node.first().is_some_and(|it| it.is("simple_identifier") || name_of(it) == name);
    if !is_bare || name != "route" && !METHODS.contains(&name) || !node.source().contains("io.ktor.server") {
        return lambda(walker);
    }
    let path = path.unwrap_or_else(|| walker.facts.literal(""));
    if name == "route" {
        walker.state::<State>().route.push(path);
        let routes = lambda(walker);
        walker.state::<State>().route.pop();
        return routes;
    }
    let (handler, outer) = (lambda(walker), walker.state::<State>().route.clone());
    let parts: Vec<&str> = outer.iter().map(|it| walker.facts.facts().spelling(*it).unwrap_or(HOLE)).collect();
    let prefix = crate::facts::join_route(&parts);
    // Its id must tell it from a route with the same end below another prefix.
    let id = if outer.is_empty() { "handler".to_owned() } else { crate::facts::slug(&prefix) };
    let prefix = Some(walker.facts.literal(&prefix));
    let route = Route { framework: "ktor", method: name, prefix, path, handler: &id, ..Route::default() };
    let endpoint = walker.facts.endpoint(&route, node.lines());
    walker.facts.site(endpoint, SiteKind::From(EdgeKind::Handles), handler, node.line());
    handler
}
