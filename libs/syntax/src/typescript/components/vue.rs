//! `<script setup>`, the options of a component, and Vue's directives.

use rustc_hash::FxHashMap;

use super::markup::{self, Attribute, Braces, Tag, Token};
use super::{branch, component, declare, expression, link, nested, prop, props, render, statements};
use crate::facts::{Expr, ExprId, SiteKind, Space, Strength, Traits, pascal_case};
use crate::frameworks::rows::is_among;
use crate::tree::Node;
use crate::typescript::{is_function, unquoted};
use crate::walk::{Function, NOTHING, PLAIN, Place, UNKNOWN, Walker};

/// The variable that holds the props.
const PROPS: &str = "$props";
const NO_PROPS: &str = "class style key ref is";

pub fn file(walker: &mut Walker, root: Node) {
    let [module, setup] = statements(walker, root, |tag| tag.attribute("setup").is_some());
    let (mut given, mut instance, mut hooks) = (None, None, Vec::new());
    for statement in module {
        match options_of(statement) {
            Some(options) => {
                walker.optional(statement.field("value").and_then(|call| call.field("function")), UNKNOWN);
                given = option(options, "props").filter(|it| is_list(*it)).map(|list| props::listed(walker, list));
                let body = |walker: &mut Walker| hooks = members(walker, options);
                instance = Some(props::class(walker, options, "options", Vec::from_iter(given), body));
            }
            // The component is the default export.
            None if statement.has("default") && statement.field("value").is_some() => {
                hooks.push(walker.field(statement, "value"))
            }
            None => _ = walker.walk(statement),
        }
    }
    let call = setup.iter().flat_map(|it| it.descendants()).find(|it| it.field_text("function") == "defineProps");
    let written = call.and_then(|call| call.inside("type_arguments").chain(call.inside("arguments")).next());
    given = written.filter(|it| is_list(*it)).map(|list| props::listed(walker, list)).or(given);
    let named = written.filter(|it| given.is_none() && it.kind().contains("type"));
    let props = given.unwrap_or_else(|| walker.quietly(|walker| walker.type_in(named)));
    component(walker, root, &[instance.unwrap_or(props), props], |walker| {
        walker.type_in(named);
        walker.optional(written.filter(|_| given.is_none() && named.is_none()), UNKNOWN);
        walker.bind(PROPS, props, Strength::Declared);
        hooks.into_iter().for_each(|hook| _ = walker.site(SiteKind::Use, hook, root));
        setup.into_iter().for_each(|statement| _ = walker.walk(statement));
        template(walker, root);
        props
    });
}

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    match if node.is("call_expression") { node.field_text("function") } else { "" } {
        "defineProps" => Some(walker.facts.name(walker.here.scope, PROPS)),
        "withDefaults" => {
            let props = walker.optional(node.inside("arguments").next(), UNKNOWN);
            walker.optional(node.inside("arguments").nth(1), props);
            Some(props)
        }
        _ => crate::typescript::visit(walker, node, expected),
    }
}

fn is_list(node: Node) -> bool {
    matches!(node.kind(), "object_type" | "object" | "array")
}

/// The object in `export default {…}` or `export default defineComponent({…})`.
fn options_of(statement: Node<'_>) -> Option<Node<'_>> {
    let value = statement.field("value").filter(|_| statement.is("export_statement"))?;
    Some(value.inside("arguments").next().unwrap_or(value)).filter(|options| options.is("object"))
}

fn key(entry: Node<'_>) -> &str {
    unquoted(entry.field("key").or(entry.field("name")).unwrap_or(entry))
}

fn value(entry: Node<'_>) -> Node<'_> {
    entry.field("value").unwrap_or(entry)
}

fn option<'n>(options: Node<'n>, name: &str) -> Option<Node<'n>> {
    options.children().find(|entry| key(*entry) == name).map(value)
}

/// Defines the function of an entry, in which `this` is the component.
fn method(walker: &mut Walker, entry: Node, traits: Traits) -> Option<ExprId> {
    let written = Some(value(entry)).filter(|it| is_function(*it) || it.is("method_definition"))?;
    let function = Function { outer: entry, name: key(entry), ..Function::new(written) };
    Some(walker.function(function.with(traits | Traits::METHOD, true), |_| {}))
}

/// Declares what the options give to `this` and to the template, and gives the functions that Vue calls by itself.
fn members(walker: &mut Walker, options: Node) -> Vec<ExprId> {
    let mut hooks = Vec::new();
    for entry in options.children() {
        let inner = Some(value(entry)).filter(|it| it.is("object")).map(Node::children);
        match (key(entry), inner) {
            ("props", _) if is_list(value(entry)) => {}
            (group @ ("methods" | "computed" | "components" | "watch"), Some(inner)) => {
                for entry in inner {
                    let function = method(walker, entry, Traits::default().with(Traits::PROPERTY, group == "computed"));
                    let member = function.unwrap_or_else(|| walker.privately(|walker| walker.walk(value(entry))));
                    match group {
                        _ if entry.is("spread_element") => {}
                        // Its name is that of what it watches.
                        "watch" => {
                            walker.read_again(key(entry));
                            walker.member(walker.here.this, key(entry));
                            hooks.push(member);
                        }
                        "computed" if function.is_none() => props::field(walker, entry, key(entry), UNKNOWN),
                        _ => walker.bind(key(entry), member, Strength::Item),
                    }
                }
            }
            (name, _) => {
                let function = method(walker, entry, Traits::default());
                hooks.push(function.unwrap_or_else(|| walker.privately(|walker| walker.walk(value(entry)))));
                if let ("data" | "setup", Some(function)) = (name, function) {
                    let result = walker.facts.expr(Expr::Call { callee: function, arguments: Default::default() });
                    for entry in returned(value(entry)).filter(|it| !it.is("spread_element")) {
                        let member = walker.facts.member(result, key(entry));
                        props::field(walker, entry, key(entry), member);
                        walker.site(SiteKind::Use, member, entry);
                    }
                }
            }
        }
    }
    hooks
}

/// The entries of the object that a function ends by returning.
fn returned(function: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let last = std::iter::successors(function.field("body"), |it| it.last()).take(3);
    last.filter(|it| it.is("object")).take(1).flat_map(Node::children)
}

fn template(walker: &mut Walker, root: Node) {
    // The elements that are open, each with the place around it.
    let mut open = Vec::new();
    // By depth, the place of the branch that would follow the last `v-if`.
    let mut otherwise = FxHashMap::<usize, Place>::default();
    for token in markup::tokens(root.source(), Braces::Double) {
        match token {
            Token::Open(tag) if !open.is_empty() || tag.name == "template" => {
                let outer = walker.here;
                if tag.attribute("v-else").or(tag.attribute("v-else-if")).is_some() {
                    walker.here = otherwise.get(&open.len()).copied().unwrap_or(outer);
                }
                if let Some(test) = tag.attribute("v-if").or(tag.attribute("v-else-if")).and_then(|it| it.value) {
                    otherwise.insert(open.len(), branch(walker, root, test));
                }
                element(walker, root, &tag);
                if tag.is_void { walker.here = outer } else { open.push((tag.name, outer)) }
            }
            Token::Close(name) if let Some(index) = open.iter().rposition(|(opened, _)| *opened == name) => {
                walker.settle(name);
                walker.here = open[index].1;
                open.truncate(index);
            }
            Token::Code(code) if !open.is_empty() => _ = expression(walker, root, code, UNKNOWN),
            _ => {}
        }
    }
    open.first().into_iter().for_each(|(_, outer)| walker.here = *outer);
}

fn element(walker: &mut Walker, root: Node, tag: &Tag) {
    if let Some(each) = tag.attribute("v-for").and_then(|it| it.value)
        && let Some((names, list)) = each.split_once(" in ").or(each.split_once(" of "))
    {
        let list = expression(walker, root, list, UNKNOWN);
        let item = walker.element(list);
        walker.here = nested(walker);
        declare(walker, root, names.trim().trim_start_matches('(').trim_end_matches(')'), item);
    }
    if tag.name.starts_with(char::is_uppercase) || tag.name.contains('-') {
        let callee = match tag.name.contains('.') {
            true => walker.dotted(Space::Value, tag.name, u32::MAX),
            false => {
                let name = walker.facts.name(walker.here.scope, &pascal_case(&tag.name.replace('-', "_")));
                walker.refer(name, tag.name)
            }
        };
        render(walker, tag, callee, |walker, it, props| attribute(walker, root, it, Some(props)));
    } else {
        walker.settle(tag.name);
        tag.attributes.iter().for_each(|it| _ = attribute(walker, root, it, None));
    }
    if let Some(names) = tag.attributes.iter().find(|it| is_slot(it.name)).and_then(|it| it.value) {
        walker.here = nested(walker);
        declare(walker, root, names, UNKNOWN);
    }
}

fn is_slot(attribute: &str) -> bool {
    attribute.starts_with('#') || attribute.starts_with("v-slot") || attribute == "slot-scope"
}

fn attribute(walker: &mut Walker, root: Node, attribute: &Attribute, props: Option<ExprId>) -> Option<[ExprId; 2]> {
    let Attribute { name, value } = *attribute;
    let name = name.split('.').next().unwrap_or(name);
    if matches!(name, "v-for" | "v-if" | "v-else-if") || is_slot(name) {
        return None;
    }
    if name.starts_with('@') || name.starts_with("v-on:") {
        let run = |walker: &mut Walker, code: Node| walker.block(|walker| walker.children(code));
        walker.fragment(root, value?, ("", "\n;"), run);
        return None;
    }
    let bound = [":", "v-bind:", "v-model:"].iter().find_map(|start| name.strip_prefix(start));
    if bound.is_none() && name.starts_with("v-") {
        let given = expression(walker, root, value?, UNKNOWN);
        if name == "v-model" {
            walker.updated(given);
        }
        return (name == "v-bind").then_some([NOTHING, given]);
    }
    let key = bound.unwrap_or(name);
    let set = props.filter(|_| !is_among(NO_PROPS, key)).map(|props| prop(walker, props, key));
    if set.is_none() && !key.starts_with('[') {
        walker.settle(key);
    }
    let given = match (bound, value) {
        (Some(_), Some(code)) => expression(walker, root, code, set.map_or(UNKNOWN, |[_, prop]| prop)),
        // `:title` is short for `:title="title"`.
        (Some(_), None) => {
            walker.read_again(key);
            let name = walker.facts.name(walker.here.scope, &super::camel_case(key));
            walker.refer(name, key)
        }
        (None, Some(variable)) if key == "ref" => walker.name(variable, u32::MAX),
        (None, _) => {
            link(walker, attribute);
            PLAIN
        }
    };
    set.map(|[key, _]| [key, given])
}
