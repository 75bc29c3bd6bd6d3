//! The routes of Laravel and Symfony, and the calls that ask for them.

use super::{arguments, class_constant, entry, instance_named, literal, literals};
use crate::facts::{
    Binding, Builder, ContractKind, EdgeKind, Expr, ExprId, Party, Route, ScopeId, SiteKind, Space, States, Strength,
    join_route,
};
use crate::frameworks::rows::{METHODS, is_among};
use crate::frameworks::{parts, singular};
use crate::tree::Node;
use crate::walk::{UNKNOWN, Walker};

/// The variable that stands for a file's router.
const ROUTER: &str = "<routes>";
/// A resource's actions, with their methods and paths. `{}` is its parameter.
const ACTIONS: [(&str, &str, &str); 7] = [
    ("index", "GET", ""),
    ("create", "GET", "create"),
    ("store", "POST", ""),
    ("show", "GET", "{}"),
    ("edit", "GET", "{}/edit"),
    ("update", "PUT PATCH", "{}"),
    ("destroy", "DELETE", "{}"),
];

/// What the groups around a route give it.
#[derive(Clone, Default)]
struct Group<'n> {
    prefix: String,
    name: String,
    controller: Option<&'n str>,
    is_guarded: bool,
}

impl<'n> Group<'n> {
    fn set(&mut self, key: &str, value: Node<'n>) {
        match (key, literal(value)) {
            ("prefix", prefix) => self.prefix = join_route(&[&self.prefix, prefix.unwrap_or("{}")]),
            ("name" | "as", Some(name)) => self.name.push_str(name),
            ("controller", _) => self.controller = class_constant(value),
            ("middleware", _) => self.is_guarded |= literals(value).iter().any(|it| it.starts_with("auth")),
            _ => {}
        }
    }
}

/// A contract keeps only the last part of a dotted name.
fn url_name(name: &str) -> String {
    name.replace('.', "_")
}

/// The file's routes are served below `prefix`.
pub fn mount_file(builder: &mut Builder, prefix: &str) {
    let (prefix, router) = (builder.literal(prefix), builder.name(ScopeId::default(), ROUTER));
    builder.mount(UNKNOWN, Some(prefix), router, 1);
}

/// Call once `statements` have been walked.
pub fn declare(walker: &mut Walker, statements: Vec<Node>) {
    if walker.facts.known_text("Route").is_some() && walker.bound_in(ScopeId::default(), ROUTER).is_none() {
        let name = walker.facts.text(ROUTER);
        walker.facts.bind(Binding::new(ScopeId::default(), name, UNKNOWN, Strength::Declared));
        statements.into_iter().for_each(|statement| search(walker, statement, &Group::default()));
    }
}

fn search<'n>(walker: &mut Walker, node: Node<'n>, group: &Group<'n>) {
    let mut chain: Vec<Node> = std::iter::successors(Some(node), |call| call.field("object")).collect();
    chain.reverse();
    if !matches!(chain[0].field_text("scope"), "Route" | "\\Route") {
        let inner = if chain.len() > 1 {
            chain.iter().filter_map(|it| it.field("arguments")).collect()
        } else {
            Vec::from_iter(node.children())
        };
        return inner.into_iter().for_each(|child| search(walker, child, group));
    }
    let mut group = group.clone();
    for call in &chain {
        arguments(*call).first().into_iter().for_each(|value| group.set(call.field_text("name"), *value));
    }
    for call in &chain {
        let (verb, given) = (call.field_text("name"), arguments(*call));
        match (verb, &given[..]) {
            ("group", [options @ .., body]) => {
                for key in ["prefix", "as", "controller", "middleware"] {
                    options.first().and_then(|it| entry(*it, key)).into_iter().for_each(|value| group.set(key, value));
                }
                search(walker, *body, &group);
            }
            ("resource" | "apiResource", [name, controller, ..]) => {
                resource(walker, &chain, *call, &group, literal(*name).unwrap_or("{}"), *controller)
            }
            ("match", [methods, path, handler]) => {
                literals(*methods).iter().for_each(|method| route(walker, *call, &group, method, *path, *handler))
            }
            ("any" | "redirect" | "permanentRedirect", [path, handler, ..]) => {
                route(walker, *call, &group, "ANY", *path, *handler)
            }
            ("view", [path, view, ..]) => route(walker, *call, &group, "GET", *path, *view),
            (_, [path, handler]) if METHODS.contains(&verb) => route(walker, *call, &group, verb, *path, *handler),
            _ => {}
        }
    }
}

fn route(walker: &mut Walker, call: Node, group: &Group, method: &str, path: Node, handler: Node) {
    let mut action = |class: &str, name: &str| {
        let controller = instance_named(walker, class);
        (name.to_owned(), walker.quietly(|walker| walker.member_in(Space::Method, controller, name)))
    };
    let listed = handler.first().and_then(Node::first).and_then(class_constant).zip(handler.last().and_then(literal));
    let handler = match (literal(handler), class_constant(handler)) {
        _ if let Some((class, name)) = listed.filter(|_| handler.is("array_creation_expression")) => {
            action(class, name)
        }
        (Some(written), _) if let Some((class, name)) = written.split_once('@') => {
            action(&format!("\\App\\Http\\Controllers\\{class}"), name)
        }
        (Some(name), _) if let Some(class) = group.controller => action(class, name),
        (_, Some(class)) => action(class, "__invoke"),
        _ => {
            let closure = walker.facts.facts().def_ids().skip(1).find(|def| walker.def(*def).extent == handler.span());
            ("handler".to_owned(), closure.map_or(UNKNOWN, |def| walker.facts.expr(Expr::Def(def))))
        }
    };
    // A group's name is only the start of those of its routes.
    let name = if group.name.ends_with('.') { "" } else { &group.name };
    endpoint(walker, call, group, [method, literal(path).unwrap_or("{}"), name], handler);
}

fn resource(walker: &mut Walker, chain: &[Node], call: Node, group: &Group, name: &str, controller: Node) {
    let listed = |key: &str| {
        let call = chain.iter().find(|it| it.field_text("name") == key)?;
        Some(arguments(*call).into_iter().flat_map(literals).collect::<Vec<_>>())
    };
    let (only, except) = (listed("only"), listed("except").unwrap_or_default());
    let parameter = |part: &str| format!("{{{}}}", singular(part.rsplit('/').next().unwrap_or(part)));
    let (outer, last) = name.rsplit_once('.').unwrap_or(("", name));
    let outer: String =
        outer.split('.').filter(|it| !it.is_empty()).map(|it| format!("{it}/{}/", parameter(it))).collect();
    let controller = class_constant(controller).map_or(UNKNOWN, |class| instance_named(walker, class));
    for (action, methods, path) in ACTIONS {
        let is_form = call.field_text("name") == "apiResource" && matches!(action, "create" | "edit");
        if is_form || except.contains(&action) || only.as_ref().is_some_and(|only| !only.contains(&action)) {
            continue;
        }
        let path = join_route(&[&outer, last, &path.replace("{}", &parameter(last))]);
        let (name, handler) =
            (format!("{}{name}.{action}", group.name), walker.member_in(Space::Method, controller, action));
        methods
            .split(' ')
            .for_each(|method| endpoint(walker, call, group, [method, &path, &name], (action.to_owned(), handler)));
    }
}

fn endpoint(
    walker: &mut Walker,
    call: Node,
    group: &Group,
    [method, path, name]: [&str; 3],
    handler: (String, ExprId),
) {
    let line = call.field("name").unwrap_or(call).line();
    let path = join_route(&[&group.prefix, path.trim_end_matches('/')]);
    let route = Route {
        framework: "laravel",
        method,
        router: walker.facts.name(ScopeId::default(), ROUTER),
        path: walker.facts.literal(&path),
        handler: &handler.0,
        name: &url_name(name),
        auth_required: group.is_guarded,
        ..Route::default()
    };
    let endpoint = walker.facts.endpoint(&route, (line, line));
    walker.facts.site(endpoint, SiteKind::From(EdgeKind::Handles), handler.1, line);
}

/// The arguments of the `#[Route(…)]` attributes of a class or a method.
fn route_attributes(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let attributes = node.inside("attributes").flat_map(Node::children);
    attributes.filter(|it| it.first().is_some_and(|name| name.text().rsplit('\\').next() == Some("Route")))
}

fn option<'n>(attribute: Node<'n>, key: &str) -> Option<Node<'n>> {
    let is_it =
        |(index, it): &(usize, Node)| it.field("name").map_or((*index, key) == (0, "path"), |name| name.text() == key);
    attribute.inside("parameters").enumerate().find(is_it)?.1.last()
}

/// Symfony's `#[Route]` on the methods of the class `node`. Call inside it, after its body.
pub fn attributed(walker: &mut Walker, node: Node) {
    let on_class = |key| route_attributes(node).find_map(|it| literal(option(it, key)?)).unwrap_or_default();
    for method in node.inside("body") {
        let (handler, own) = (method.field_text("name"), route_attributes(method).next().is_none());
        let inherited = route_attributes(node).filter(|_| own && handler == "__invoke").map(|it| (it, "", ""));
        let all = route_attributes(method).map(|it| (it, on_class("path"), on_class("name")));
        for (attribute, prefix, named) in all.chain(inherited) {
            let text = |key| option(attribute, key).and_then(literal).unwrap_or_default();
            let name = if text("name").is_empty() { String::new() } else { url_name(&[named, text("name")].concat()) };
            let value = walker.quietly(|walker| walker.member_in(Space::Method, walker.here.this, handler));
            for verb in option(attribute, "methods").map_or(vec!["ANY"], literals) {
                let (prefix, path) = (Some(walker.facts.literal(prefix)), walker.facts.literal(text("path")));
                let route = Route {
                    framework: "symfony",
                    method: verb,
                    prefix,
                    path,
                    handler,
                    name: &name,
                    ..Route::default()
                };
                let endpoint = walker.facts.endpoint(&route, (attribute.line(), method.lines().1));
                walker.facts.site(endpoint, SiteKind::From(EdgeKind::Handles), value, attribute.line());
            }
        }
    }
}

/// `route('name')`, and a test's `$this->get('/path')`.
pub fn call(walker: &mut Walker, node: Node, name: &str, call: ExprId) -> Option<()> {
    let (owner, line) = (walker.here.owner, node.line());
    let first = parts(walker.facts.facts(), call)?.2.first()?.value();
    walker.facts.at = node.start();
    if is_among("route to_route generateUrl redirectToRoute", name) && node.field_text("object") != "$request" {
        let name = url_name(walker.facts.facts().spelling(first)?);
        walker.facts.party(owner, line, ContractKind::Url, Party::Consumes, &name);
    } else if METHODS.contains(&name.trim_end_matches("Json"))
        && node.field_text("object").starts_with("$this")
        && walker.facts.facts().spelling(first)?.starts_with('/')
    {
        let method = walker.facts.literal(name.trim_end_matches("Json"));
        walker.facts.state(owner, line, States::Request { client: UNKNOWN, method, url: first });
    }
    Some(())
}

pub fn reads_environment(walker: &mut Walker, node: Node, name: ExprId) {
    let states = States::Named { kind: ContractKind::Env, party: Party::Consumes, name };
    walker.facts.state(walker.here.owner, node.line(), states);
}
