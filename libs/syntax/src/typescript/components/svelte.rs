//! Svelte's props, stores, runes and blocks.

use rustc_hash::FxHashMap;

use super::markup::{self, Attribute, Braces, Tag, Token, braced};
use super::{branch, component, declare, expression, link, nested, prop, props, render, statements};
use crate::facts::{Expr, ExprId, NodeKind, Space};
use crate::frameworks::rows::is_among;
use crate::tree::Node;
use crate::walk::{NOTHING, PLAIN, Place, UNKNOWN, Walker};

/// Runes that give their argument.
const HOLDERS: &str = "$state $state.raw $state.snapshot $derived $derived.by $bindable";
const OTHER_RUNES: &str = "$state $derived $effect $props $inspect $host";
/// Directives whose argument names a function, and those whose argument with no value names a variable.
const APPLIED: &str = "use transition in out animate";
const SHORTENED: &str = "bind class style";

pub fn file(walker: &mut Walker, root: Node) {
    let is_instance = |tag: &Tag| tag.attribute("module").or(tag.attribute("context")).is_none();
    let [module, instance] = statements(walker, root, is_instance);
    module.into_iter().for_each(|statement| _ = walker.walk(statement));
    let (exported, instance): (Vec<Node>, Vec<Node>) =
        instance.into_iter().partition(|it| it.field("declaration").is_some_and(|it| it.has("let")));
    let variables = || exported.iter().flat_map(|it| it.inside("declaration"));
    let rune = instance.iter().filter_map(|it| it.first()).find(|it| takes_props(*it));
    let written = rune.and_then(|it| it.field("type")?.first());
    let list = written.or(rune.and_then(|it| it.field("name"))).filter(|it| it.kind().starts_with("object_"));
    let given = list.map(|list| props::listed(walker, list)).or_else(|| {
        let class = |walker: &mut Walker| variables().for_each(|it| exported_prop(walker, it));
        Some(props::class(walker, *exported.first()?, "props", Vec::new(), class))
    });
    component(walker, root, given.filter(|_| rune.is_none()).as_slice(), |walker| {
        let props = given.unwrap_or_else(|| walker.type_in(written));
        variables().for_each(|it| _ = walker.privately(|walker| walker.field(it, "value")));
        for statement in instance {
            match statement.first().filter(|it| takes_props(*it)) {
                Some(rune) => {
                    // A name in the pattern is the prop's and a variable's.
                    let pattern = rune.field("name");
                    pattern.filter(|_| written.is_none()).into_iter().for_each(|it| walker.read_again(it.text()));
                    walker.declaring(rune, NodeKind::Variable, |walker| walker.pattern(pattern, props));
                }
                None if is_reactive_declaration(walker, statement) => {}
                None => _ = walker.walk(statement),
            }
        }
        template(walker, root);
        props
    });
}

fn takes_props(declarator: Node) -> bool {
    declarator.field("value").is_some_and(|value| value.field_text("function") == "$props")
}

/// `export let name: Type`. Its default runs in the component.
fn exported_prop(walker: &mut Walker, declarator: Node) {
    let declared = walker.privately(|walker| walker.type_in(declarator.field("type")));
    props::field(walker, declarator, declarator.field_text("name"), declared);
}

/// Walks `$: name = value`, which declares `name` if nothing else has.
fn is_reactive_declaration(walker: &mut Walker, statement: Node) -> bool {
    let assignment = statement.field("body").and_then(Node::first).filter(|_| statement.field_text("label") == "$");
    let Some(assignment) = assignment.filter(|it| it.is("assignment_expression")) else { return false };
    let Some(name) = assignment.field("left").filter(|it| it.is("identifier") && !it.text().starts_with('$')) else {
        return false;
    };
    let is_prop =
        walker.facts.facts().defs.iter().any(|def| def.kind == NodeKind::Field && walker.text(def.name) == name.text());
    if is_prop || walker.bound_in(walker.here.scope, name.text()).is_some() {
        return false;
    }
    let value = walker.field(assignment, "right");
    walker.declaring(statement, NodeKind::Variable, |walker| walker.variable(name.text(), value, 0));
    true
}

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    match node.kind() {
        "identifier" if is_among(OTHER_RUNES, node.text()) => Some(PLAIN),
        "identifier" | "shorthand_property_identifier"
            if let Some(store) = node.text().strip_prefix('$').filter(|it| it.starts_with(char::is_alphabetic)) =>
        {
            let store = walker.name(store, node.start());
            Some(walker.facts.expr(Expr::Unwrapped(store)))
        }
        "call_expression" if is_among(HOLDERS, node.field_text("function")) => {
            let declared = walker.declared(node.inside("type_arguments").next());
            let mut value = walker.optional(node.inside("arguments").next(), declared.unwrap_or(expected));
            if node.field_text("function") == "$derived.by" {
                value = walker.facts.expr(Expr::Call { callee: value, arguments: Default::default() });
            }
            Some(declared.unwrap_or(value))
        }
        _ => crate::typescript::visit(walker, node, expected),
    }
}

fn template(walker: &mut Walker, root: Node) {
    let outside = walker.here;
    walker.here = nested(walker);
    // The elements and blocks that are open, each with the place around it. A block has no name.
    let mut open: Vec<(&str, Place)> = Vec::new();
    // For each open `#if`, by its position among those, the place of its next branch.
    let mut otherwise = FxHashMap::<usize, Place>::default();
    for token in markup::tokens(root.source(), Braces::Single) {
        let outer = walker.here;
        let closed = match token {
            Token::Open(tag) => {
                element(walker, root, &tag);
                if tag.is_void {
                    walker.here = outer
                } else {
                    open.push((tag.name, outer))
                }
                continue;
            }
            Token::Close(name) => name,
            Token::Code(code) if code.starts_with('/') && code[1..].trim().chars().all(char::is_alphabetic) => "",
            Token::Code(code) => {
                open.extend(code.trim_start().starts_with('#').then_some(("", outer)));
                let (word, rest) = code.trim().split_once(char::is_whitespace).unwrap_or((code.trim(), ""));
                if word.starts_with('#') {
                    otherwise.remove(&open.len());
                }
                let test = match word {
                    "#if" => Some(rest),
                    ":else" => {
                        walker.here = otherwise.get(&open.len()).copied().unwrap_or(walker.here);
                        walker.here = nested(walker);
                        rest.trim_start().strip_prefix("if")
                    }
                    _ => None,
                };
                match test {
                    Some(test) => {
                        walker.settle(word);
                        otherwise.insert(open.len(), branch(walker, root, test));
                    }
                    None => block(walker, root, code.trim()),
                }
                continue;
            }
            Token::Raw(..) => continue,
        };
        walker.settle(closed);
        if let Some(index) = open.iter().rposition(|(opened, _)| *opened == closed) {
            walker.here = open[index].1;
            open.truncate(index);
        }
    }
    walker.here = outside;
}

/// Walks what stands between braces in the markup's text.
fn block(walker: &mut Walker, root: Node, code: &str) {
    if !code.starts_with(['#', ':', '@']) {
        expression(walker, root, code, UNKNOWN);
        return;
    }
    let (word, rest) = code.split_at(code.find(char::is_whitespace).unwrap_or(code.len()));
    walker.settle(word);
    let rest = rest.trim_start();
    if word == "#snippet" {
        let (name, parameters) = rest.split_once('(').unwrap_or((rest, ""));
        walker.variable(name.trim(), UNKNOWN, 0);
        walker.here = nested(walker);
        return declare(walker, root, parameters.strip_suffix(')').unwrap_or(parameters), UNKNOWN);
    }
    let outer = walker.here;
    if word.starts_with('#') {
        walker.here = nested(walker);
    }
    match word {
        "#each" => {
            let (list, names) = rest.rsplit_once(" as ").unwrap_or((rest, ""));
            let (names, key) = names.split_at(names.find(" (").unwrap_or(names.len()));
            let list = walker.within(outer, |walker| expression(walker, root, list, UNKNOWN));
            let item = walker.element(list);
            declare(walker, root, names, item);
            expression(walker, root, key, UNKNOWN);
        }
        "#await" => {
            let (promise, names) = rest.split_once(" then ").unwrap_or((rest, ""));
            let promise = walker.within(outer, |walker| expression(walker, root, promise, UNKNOWN));
            walker.here.subject = walker.facts.expr(Expr::Unwrapped(promise));
            declare(walker, root, names, walker.here.subject);
        }
        ":then" => declare(walker, root, rest, walker.here.subject),
        ":catch" => declare(walker, root, rest, UNKNOWN),
        "@const" => _ = walker.fragment(root, rest, ("const ", "\n;"), Walker::children),
        ":else" => {}
        _ => _ = expression(walker, root, rest, UNKNOWN),
    }
}

fn element(walker: &mut Walker, root: Node, tag: &Tag) {
    if tag.name.starts_with(char::is_uppercase) || tag.name.contains('.') {
        let callee = walker.dotted(Space::Value, tag.name, u32::MAX);
        render(walker, tag, callee, |walker, it, props| attribute(walker, root, it, Some(props)));
    } else {
        walker.settle(tag.name);
        tag.attributes.iter().for_each(|it| _ = attribute(walker, root, it, None));
    }
    for (name, value) in tag.attributes.iter().filter_map(|it| Some((it.name.strip_prefix("let:")?, it.value))) {
        walker.here = nested(walker);
        declare(walker, root, value.and_then(inside_braces).unwrap_or(name), UNKNOWN);
    }
}

fn inside_braces(value: &str) -> Option<&str> {
    value.strip_prefix('{')?.strip_suffix('}').filter(|_| braced(value) == value.len())
}

fn attribute(walker: &mut Walker, root: Node, attribute: &Attribute, props: Option<ExprId>) -> Option<[ExprId; 2]> {
    let code = attribute.value.and_then(inside_braces).map(str::trim);
    if let Some(spread) = code.and_then(|code| code.strip_prefix("...").or(code.strip_prefix("@attach"))) {
        return Some([NOTHING, expression(walker, root, spread, UNKNOWN)]);
    }
    let name = if attribute.name.is_empty() { code? } else { attribute.name.split('|').next()? };
    let (directive, key) = name.split_once(':').unwrap_or(("", name));
    let is_prop = matches!(directive, "" | "bind") && !matches!(key, "this" | "slot");
    let set = props.filter(|_| is_prop).map(|props| prop(walker, props, key));
    let mut given = PLAIN;
    if attribute.name.is_empty() || is_among(APPLIED, directive) || code.is_none() && is_among(SHORTENED, directive) {
        walker.read_again(key);
        given = expression(walker, root, key, UNKNOWN);
    } else if props.is_none() && directive != "let" {
        walker.settle(key);
    }
    match (code, attribute.value) {
        _ if attribute.name.is_empty() || directive == "let" => {}
        (Some(code), _) => given = expression(walker, root, code, set.map_or(UNKNOWN, |[_, prop]| prop)),
        (None, Some(mut text)) => {
            link(walker, attribute);
            while let Some(start) = text.find('{') {
                let (hole, rest) = text[start..].split_at(braced(&text[start..]));
                expression(walker, root, inside_braces(hole)?, UNKNOWN);
                text = rest;
            }
        }
        (None, None) => {}
    }
    if directive == "bind" {
        walker.updated(given);
    }
    set.map(|[key, _]| [key, given])
}
