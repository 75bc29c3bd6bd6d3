//! Expressions.

use super::declarations::{class, named_function, prepare, written_this};
use super::{State, is_function, modules, narrowing, prototypes, unquoted};
use crate::facts::{Argument, Expr, ExprId, Site, SiteKind, Strength, Traits};
use crate::frameworks::PRISMA_QUERIES;
use crate::frameworks::rows::is_among;
use crate::tree::{Node, one_line};
use crate::walk::{Function, NOTHING, PLAIN, Place, UNKNOWN, Walker};

const TITLE_BYTES: usize = 120;

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "shorthand_property_identifier" => walker.name(node.text(), node.start()),
        "member_expression" => {
            let object = walker.field(node, "object");
            match node.field_text("property") {
                "prototype" => walker.instance(object, Vec::new()),
                name => walker.member(object, name),
            }
        }
        "call_expression" | "new_expression" => call(walker, node)?,
        "arrow_function" | "function_expression" | "generator_function" => match node.field("name") {
            Some(name) => {
                let value = named_function(walker, node, name.text(), node, expected);
                walker.site(SiteKind::Use, value, node)
            }
            None if node.is("arrow_function") => {
                lazy_import(walker, node);
                walker.lambda(Function::new(node), expected)
            }
            None => {
                let this = written_this(walker, node).unwrap_or_default();
                walker.within(Place { this, ..walker.here }, |walker| walker.lambda(Function::new(node), expected))
            }
        },
        "class" if node.field("body").is_some() => {
            class(walker, node, node.field("name").map_or("<anonymous>", Node::text))
        }
        "object" => object(walker, node, expected),
        "array" => {
            let each = if expected == UNKNOWN { UNKNOWN } else { walker.element(expected) };
            let item = |it: Node| match it.kind() {
                "spread_element" => Argument::Spread(walker.children(it)),
                _ => Argument::Positional(walker.expecting(it, each)),
            };
            let items: Vec<Argument> = node.children().map(item).collect();
            let items = walker.facts.list(items);
            walker.facts.expr(Expr::Sequence(items))
        }
        "subscript_expression" => {
            let (of, key) = (walker.field(node, "object"), walker.field(node, "index"));
            walker.facts.expr(Expr::Index { of, key })
        }
        "as_expression" | "satisfies_expression" | "type_assertion" => {
            let (value, written) = match node.kind() {
                "type_assertion" => (node.last(), node.first().and_then(Node::first)),
                _ => (node.first(), node.children().nth(1)),
            };
            let declared = walker.declared(written);
            let value = walker.optional(value, declared.filter(|it| *it != UNKNOWN).unwrap_or(expected));
            declared.filter(|_| !node.is("satisfies_expression")).unwrap_or(value)
        }
        "non_null_expression" | "instantiation_expression" => walker.optional(node.first(), expected),
        "sequence_expression" => walker.children(node),
        "jsx_expression" => node.first().map_or(NOTHING, |inner| walker.expecting(inner, expected)),
        "augmented_assignment_expression" => walker.assignment(node),
        "update_expression" => walker.increment(node),
        "assignment_expression" => assignment(walker, node)?,
        "jsx_opening_element" | "jsx_self_closing_element" => element(walker, node)?,
        "jsx_closing_element" => {
            walker.settle(node.text());
            NOTHING
        }
        "if_statement" | "ternary_expression" | "switch_statement" | "binary_expression" => {
            narrowing::branches(walker, node);
            return None;
        }
        _ => return None,
    })
}

/// `() => import("./Page")` stands for that module's default export.
fn lazy_import(walker: &mut Walker, arrow: Node) {
    let call = arrow.field("body").filter(|body| body.field_text("function") == "import");
    if let Some(specifier) = call.and_then(|call| call.inside("arguments").next()).filter(|it| it.is("string")) {
        let import = walker.import(unquoted(specifier), "default");
        walker.site(SiteKind::Use, import, specifier);
    }
}

fn call(walker: &mut Walker, node: Node) -> Option<ExprId> {
    let (function, list) = (node.field("function").or(node.field("constructor"))?, node.field("arguments"));
    let first = list.and_then(Node::first);
    if matches!(function.text(), "require" | "import")
        && let Some(specifier) = first.filter(|it| it.is("string"))
    {
        let module = walker.module(unquoted(specifier));
        return Some(walker.imported(module, node));
    }
    if let Some(nothing) = prototypes::call(walker, node, function) {
        return Some(nothing);
    }
    // The grammar reads `await f<T>()` as a call of `await f`.
    let awaited = function.first().filter(|_| function.is("await_expression"));
    let mut callee = walker.walk(awaited.unwrap_or(function));
    callee = prisma_query(walker, function, callee).unwrap_or(callee);
    if function.is("super") {
        callee = walker.member(callee, "constructor");
    }
    if let Some(template) = list.filter(|list| list.is("template_string")) {
        return Some(
            walker.call_with(node, node, callee, |walker, _| vec![Argument::Positional(walker.walk(template))]),
        );
    }
    let runner = function.text().split(['.', '(']).next().unwrap_or_default();
    if let ("it" | "test" | "describe", Some(title), Some(body)) =
        (runner, first, node.inside("arguments").skip(1).find(|it| is_function(*it)))
        && title.kind().ends_with("string")
    {
        let title = one_line(unquoted(title), TITLE_BYTES);
        let is_test = runner != "describe" && !function.text().contains(".describe");
        let test = Function { outer: node, name: &title, ..Function::new(body) }.with(Traits::TEST, is_test);
        walker.take_site(callee);
        let test = walker.function(test, |_| {});
        return Some(walker.site(SiteKind::Use, test, node));
    }
    let result =
        walker.call(node, function.field("property").unwrap_or(node), callee, list, node.field("type_arguments"));
    Some(match walker.expr(callee) {
        Expr::Member { of, name, .. } if walker.text(name) == "bind" && first.is_some_and(|it| it.is("this")) => of,
        _ if awaited.is_some() => walker.facts.expr(Expr::Unwrapped(result)),
        _ => result,
    })
}

/// In `db.order.findMany`, the schema's `Order` is meant if it has one, whatever `db` is known to be.
fn prisma_query(walker: &mut Walker, function: Node, written: ExprId) -> Option<ExprId> {
    let (verb, model) = (function.field_text("property"), function.field("object")?);
    let client = model.field_text("object").to_lowercase();
    if !is_among(PRISMA_QUERIES, verb) || !["prisma", "client", "db", "tx"].iter().any(|word| client.contains(word)) {
        return None;
    }
    let delegate = walker.import(crate::PRISMA_SCHEMAS, &[model.field_text("property"), "."].concat());
    let first = walker.facts.member(delegate, verb);
    let either = walker.facts.expr(Expr::Otherwise { first, second: written });
    let site = walker.take_site(written)?;
    walker.facts.sites_mut().push(Site { expr: either, ..site });
    Some(either)
}

fn object(walker: &mut Walker, node: Node, expected: ExprId) -> ExprId {
    let expected = narrowing::fitting(walker, node, expected);
    let (whole, mut entries) = (walker.facts.reserve(), Vec::new());
    for entry in node.children() {
        let key = entry.field("key").or(entry.field("name")).unwrap_or(entry);
        let (name, value) = (unquoted(key), entry.field("value").unwrap_or(entry));
        if entry.is("spread_element") {
            entries.extend([NOTHING, walker.optional(entry.first(), expected)]);
            continue;
        }
        // With no type to fill, a key declares a property of its own.
        let expected = if expected == UNKNOWN {
            walker.claim(name);
            UNKNOWN
        } else {
            walker.initialised(expected, name)
        };
        if entry.is("shorthand_property_identifier") {
            walker.read_again(name);
        }
        entries.push(if key.is("computed_property_name") { walker.children(key) } else { walker.key(name) });
        entries.push(if is_function(value) || value.is("method_definition") {
            let this = if value.is("arrow_function") { walker.here.this } else { whole };
            let function = Function { outer: entry, name, expected, ..Function::new(value) }
                .with(Traits::PROPERTY, value.has("get"))
                .with(Traits::KEYED, true);
            let place = Place { this, subject: whole, members: None, ..walker.here };
            let function = walker.within(place, |walker| walker.function(function, |walker| prepare(walker, value)));
            walker.site(SiteKind::Use, function, entry)
        } else {
            walker.expecting(value, expected)
        });
    }
    let entries = walker.list(entries);
    walker.facts.fill(whole, Expr::Mapping(entries));
    whole
}

fn assignment(walker: &mut Walker, node: Node) -> Option<ExprId> {
    let (target, written) = (node.field("left")?, node.field("right")?);
    if let Some(exported) = modules::common_export(walker, node, target, written) {
        return Some(exported);
    }
    if let Some(nothing) = prototypes::assignment(walker, node, target, written) {
        return Some(nothing);
    }
    let (object, name) = (target.field_text("object"), target.field_text("property"));
    let place = walker.walk(target);
    walker.written(place);
    let value = match is_function(written) && !name.is_empty() {
        true => {
            let function = named_function(walker, node, name, written, place);
            walker.site(SiteKind::Use, function, node)
        }
        false => walker.expecting(written, place),
    };
    match object {
        "this" => {
            let statement = walker.state::<State>().stores_declare.then_some(node);
            walker.store_field(name, value, Strength::Assigned, statement);
        }
        _ if target.is("identifier") => walker.assign(target.text(), value),
        _ => {}
    }
    Some(value)
}

/// `<Name a={b} />` calls the component with its attributes.
fn element(walker: &mut Walker, node: Node) -> Option<ExprId> {
    let name = node.field("name")?;
    if name.is("identifier") && name.text().starts_with(char::is_lowercase) || name.is("jsx_namespace_name") {
        walker.settle(name.text());
        attributes(walker, node, PLAIN);
        return Some(PLAIN);
    }
    let callee = walker.walk(name);
    walker.types(node.inside("type_arguments"));
    Some(walker.call_with(node, node, callee, |walker, call| {
        let expected = walker.facts.expr(Expr::Expected { call, position: 0 });
        vec![Argument::Positional(attributes(walker, node, expected))]
    }))
}

/// An element's attributes, as an object of the type `props`.
fn attributes(walker: &mut Walker, element: Node, props: ExprId) -> ExprId {
    let mut entries = Vec::new();
    for attribute in element.fields("attribute") {
        let Some(key) = attribute.first().filter(|_| attribute.is("jsx_attribute")) else {
            entries.extend([NOTHING, walker.children(attribute)]);
            continue;
        };
        let expected = walker.initialised(props, key.text());
        entries.extend([walker.key(key.text()), walker.optional(attribute.children().nth(1), expected)]);
    }
    walker.mapping(entries)
}
