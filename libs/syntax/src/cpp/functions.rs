//! Functions, and the tests of GoogleTest and Catch2. A declaration and its definition are both found by their name.

use super::declarations::{bind_template, has_specifier, home, is_in_source};
use super::declarators::{self, bare, split};
use super::preprocessor::{CATCH_TESTS, is_macro};
use super::{PROTOTYPE, State, macros, types};
use crate::facts::{EdgeKind, Expr, ExprId, ExtensionKind, ScopeId, SiteKind, Space, Strength, Traits};
use crate::frameworks::rows::is_among;
use crate::semantics::member;
use crate::tree::{Node, one_line};
use crate::walk::{Function, Place, UNKNOWN, Walker};

const TITLE_BYTES: usize = 120;
const GOOGLE_TESTS: &str = "TEST TEST_F TEST_P TYPED_TEST TYPED_TEST_P";

pub fn definition(walker: &mut Walker, node: Node, template: Option<Node>) {
    let Some((whole, function)) = node.field("declarator").and_then(|it| Some((it, declarators::function(it)?))) else {
        // The grammar has misread something, and the block may hold anything.
        walker.children(node);
        return;
    };
    let name = declarators::name(whole).map_or("", Node::text);
    match node.field("type") {
        None if is_macro(name) && walker.here.members.is_none() => block_macro(walker, node, function, name),
        _ => define(walker, node, whole, function, template),
    }
}

pub fn declaration(walker: &mut Walker, node: Node, whole: Node, function: Node, template: Option<Node>) {
    if !walker.here.is_public {
        return refer(walker, node, whole);
    }
    // Its definition is static too, whether or not it says so.
    if let Some(name) = declarators::name(whole).filter(|_| has_specifier(node, "static") && is_in_source(walker)) {
        let scope = home(walker, false);
        walker.within(Place { members: Some(scope), ..walker.here }, |walker| walker.expect_method(name.text()));
    }
    define(walker, node, whole, function, template)
}

/// Walks a declaration that only repeats another.
pub fn refer(walker: &mut Walker, node: Node, declarator: Node) {
    walker.type_in(node.field("type"));
    declarators::name(declarator).map(|name| types::reference(walker, Space::Value, name));
    declarators::walk_parts(walker, declarator, None);
}

/// The scope for the members that are defined here outside the class which `qualifiers` name, and that class.
fn outside(walker: &mut Walker, qualifiers: &[Node]) -> (ScopeId, ExprId) {
    let path: Vec<&str> = qualifiers.iter().map(|it| bare(*it)).collect();
    let key = [walker.text(walker.here.namespace), ".", &path.join(".")].concat();
    if let Some(known) = walker.state::<State>().outside.get(&key) {
        return *known;
    }
    let class = walker.dotted(Space::Type, &path.join("."), u32::MAX);
    let (members, last) = (walker.facts.scope(None, walker.here.owner), path.last().copied().unwrap_or_default());
    walker.extend(ExtensionKind::Members, last, class, members, None);
    // Only other files tell a namespace from a class.
    if !last.starts_with(char::is_uppercase) {
        walker.facts.package(key.trim_start_matches('.'), members);
    }
    walker.state::<State>().outside.insert(key, (members, class));
    (members, class)
}

fn define(walker: &mut Walker, node: Node, whole: Node, declarator: Node, template: Option<Node>) {
    let Some((qualifiers, last)) = declarators::name(whole).map(split) else { return };
    let outside = (!qualifiers.is_empty()).then(|| outside(walker, &qualifiers));
    let is_member = outside.is_some() || walker.here.members.is_some();
    let is_special =
        !matches!(last.kind(), "identifier" | "field_identifier" | "template_function" | "template_method");
    let is_constructor = is_member && !is_special && node.field("type").is_none();
    let operator = last.text().split('(').next().unwrap_or_default().trim_end();
    let name = match last.kind() {
        _ if is_constructor => "constructor",
        "operator_cast" => operator,
        _ => bare(last),
    };
    let trailing = declarator.child("trailing_return_type");
    let function = Function {
        name,
        parameters: declarator.field("parameters"),
        result: trailing
            .or(node.field("type").or(last.field("type")).filter(|it| !it.is("placeholder_type_specifier"))),
        gives_body: false,
        ..Function::new(node)
    };
    let is_pure = node.has("pure_virtual_clause") || node.field_text("default_value") == "0";
    let function = function
        .with(Traits::METHOD, is_member && !is_constructor && !has_specifier(node, "static"))
        .with(Traits::ABSTRACT, is_pure)
        .with(Traits::SPECIAL, is_special);
    let mut place = Place { scope: walker.inner_scope(), ..walker.here };
    let is_prototype = !is_member && node.is("declaration") && is_in_source(walker);
    if is_prototype {
        place.prefix = walker.facts.text(PROTOTYPE);
    }
    if let Some((_, class)) = outside {
        let prefix: String = qualifiers.iter().flat_map(|it| [bare(*it), "::"]).collect();
        (place.prefix, place.this) = (walker.facts.text(&prefix), walker.facts.expr(Expr::This(class)));
        // A nested class sees the members of those around it.
        for length in (1..=qualifiers.len()).rev() {
            let class =
                if length == qualifiers.len() { place.this } else { self::outside(walker, &qualifiers[..length]).1 };
            walker.facts.wildcard(place.scope, class);
        }
    }
    let outer = walker.here.scope;
    let prepare = |walker: &mut Walker| {
        let is_of_class = qualifiers.iter().any(|it| it.is("template_type"));
        bind_template(walker, template, outside.map(|(_, class)| class).filter(|_| is_of_class));
        walker.within(Place { scope: outer, ..walker.here }, |walker| {
            let path = qualifiers.iter().fold(None, |holder, part| {
                Some(match holder {
                    Some(holder) => walker.member_in(Space::Type, holder, bare(*part)),
                    None => walker.name_in(Space::Type, bare(*part), u32::MAX),
                })
            });
            // These repeat the name of their class.
            if is_constructor || last.is("destructor_name") {
                let class = path.or(walker.here.class.map(|class| walker.facts.expr(Expr::Def(class))));
                walker.refer(class.unwrap_or_default(), last.text().trim_start_matches('~'));
            }
        });
        qualifiers.iter().for_each(|it| _ = types::arguments(walker, *it));
        declarators::walk_parts(walker, whole, Some(declarator));
        let parameters = declarator.inside("parameters").filter_map(|it| it.field("declarator"));
        parameters.for_each(|it| declarators::walk_parts(walker, it, None));
        let initialisers = node.child("field_initializer_list").into_iter().flat_map(Node::children);
        initialisers.for_each(|it| initialiser(walker, it));
        macros::catch_up(walker, node, node.field("body").map_or(node.end(), Node::start));
    };
    let value = walker.within(place, |walker| walker.function(function, prepare));
    let Expr::Def(def) = walker.expr(value) else { return };
    let private = home(walker, false);
    let links = !has_specifier(node, "static") && walker.bound_in(private, name).is_none();
    let scope = outside.map_or_else(|| home(walker, links), |(members, _)| members);
    if !is_prototype {
        walker.bind_in(scope, name, value, Strength::Item);
    }
    let result = walker.def(def).result.unwrap_or_default();
    match name.replace(' ', "").as_str() {
        "operator()" => walker.bind_in(scope, member::CALL, value, Strength::Item),
        "operator->" => walker.bind_in(scope, member::VALUE, result, Strength::Declared),
        "operator[]" => walker.bind_in(scope, member::AT, result, Strength::Declared),
        _ => {}
    }
    let holder = outside.map(|(_, class)| class).or(walker.here.members.map(|_| walker.here.this));
    let others = walker.quietly(|walker| match holder {
        Some(holder) => walker.member_in(Space::Method, holder, name),
        None => walker.name_in(Space::Method, name, u32::MAX),
    });
    // A method that is written out in its class has no other declaration.
    if outside.is_some() || walker.here.members.is_none() || node.field("body").is_none() {
        walker.facts.site(def, SiteKind::To(EdgeKind::Redeclares), others, last.line());
    }
}

/// `field(value)` or `Base(arguments)`.
fn initialiser(walker: &mut Walker, node: Node) {
    let Some(name) = node.first() else { return };
    let target = match name.kind() {
        "field_identifier" => walker.member_or_name(walker.here.this, name),
        _ => types::reference(walker, Space::Type, name).0,
    };
    walker.written(target);
    node.children().skip(1).for_each(|given| _ = walker.expecting(given, target));
}

/// `TEST(Suite, Name) { … }`, `TEST_CASE("title") { … }`, or any other macro that makes a function.
fn block_macro(walker: &mut Walker, node: Node, declarator: Node, maker: &str) {
    let arguments = declarator.field_text("parameters").trim_start_matches('(').trim_end_matches(')');
    let (first, second) = arguments.split_once(',').map_or((arguments.trim(), ""), |(a, b)| (a.trim(), b.trim()));
    let title = one_line(arguments.split('"').nth(1).unwrap_or(first), TITLE_BYTES);
    let (is_google, is_catch) = (is_among(GOOGLE_TESTS, maker), is_among(CATCH_TESTS, maker));
    let (prefix, name) = if is_google { ([first, "::"].concat(), second) } else { (String::new(), &*title) };
    let is_test = is_google || is_catch || maker.contains("TEST");
    let function = Function { name, gives_body: false, ..Function::new(node) }.with(Traits::TEST, is_test);
    let outer = walker.here.scope;
    let prepare = |walker: &mut Walker| {
        walker.name(maker, u32::MAX);
        if is_google && maker != "TEST" || maker == "TEST_CASE_METHOD" {
            walker.here.this =
                walker.within(Place { scope: outer, ..walker.here }, |it| it.named_type(first, Vec::new()));
            walker.facts.wildcard(walker.here.scope, walker.here.this);
        }
    };
    let place = Place { prefix: walker.facts.text(&prefix), this: UNKNOWN, ..walker.here };
    walker.within(place, |walker| walker.function(function, prepare));
}
