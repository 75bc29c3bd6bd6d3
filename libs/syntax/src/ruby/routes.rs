//! Rails's `routes.rb`, and Sinatra's routes.

use super::{block_of, named, option, word, words};
use crate::facts::{ContractKind, EdgeKind, ExprId, Party, Route, SiteKind, join_route, pascal_case};
use crate::frameworks::rows::{METHODS, is_among};
use crate::frameworks::{plural, singular};
use crate::tree::Node;
use crate::walk::{UNKNOWN, Walker};

/// A resource's actions, with their methods, whether they are of one member, and the ends of their paths.
const ACTIONS: [(&str, &str, bool, &str); 7] = [
    ("index", "GET", false, ""),
    ("create", "POST", false, ""),
    ("new", "GET", false, "new"),
    ("edit", "GET", true, "edit"),
    ("show", "GET", true, ""),
    ("update", "PATCH PUT", true, ""),
    ("destroy", "DELETE", true, ""),
];
/// More optional parts of one path than this are left out.
const MAX_OPTIONAL: usize = 4;

/// What the blocks around a route give it.
#[derive(Clone, Default)]
struct Scope<'n> {
    path: String,
    /// Such as `admin/`.
    module: String,
    controller: String,
    /// What comes before and after a route's own name.
    name: (String, String),
    /// The paths and the names of the resource's collection, and of one member.
    resource: Option<[(String, String); 2]>,
    /// The path and the name that the namespaces give, which is all that a shallow resource's members keep.
    base: (String, String),
    is_shallow: bool,
    concerns: &'n [Node<'n>],
}

impl<'n> Scope<'n> {
    /// Inside `collection do` or `member do`.
    fn on(&self, which: &str) -> Scope<'n> {
        let Some((path, name)) = self.resource.as_ref().map(|both| both[usize::from(which == "member")].clone()) else {
            return self.clone();
        };
        Scope { path, name: (String::new(), name), ..self.clone() }
    }
}

fn joined(parts: &[&str]) -> String {
    parts.iter().filter(|part| !part.is_empty()).copied().collect::<Vec<_>>().join("_")
}

/// A file of `config/routes`, which `draw :admin` loads, has routes with no block around them.
pub fn loose(walker: &mut Walker, root: Node) {
    let is_route = |it: &Node| {
        let verb = it.field_text("method");
        it.field("receiver").is_none()
            && (is_among("namespace scope resources resource", verb) || option(*it, "to").is_some())
    };
    root.children().filter(is_route).for_each(|statement| draw(walker, statement, &Scope::default()));
}

/// Call after walking the call `node`.
pub fn call(walker: &mut Walker, node: Node, verb: &str) {
    let is_bare = node.field("receiver").is_none();
    if verb == "draw" && node.field_text("receiver").ends_with(".routes") {
        let concerns: Vec<Node> = block_of(node).filter(|it| it.field_text("method") == "concern").collect();
        let scope = Scope { concerns: &concerns, ..Scope::default() };
        block_of(node).for_each(|statement| draw(walker, statement, &scope));
    } else if let Some(name) = verb.strip_suffix("_path").or(verb.strip_suffix("_url")) {
        if is_bare || node.field_text("receiver").ends_with("url_helpers") {
            walker.facts.party(walker.here.owner, node.line(), ContractKind::Url, Party::Consumes, name);
        }
    } else if let Some(path) = named(node).next().filter(|it| it.starts_with('/'))
        && is_bare
        && METHODS.contains(&verb)
        && node.field("block").is_some()
    {
        let route = Route {
            framework: "sinatra",
            method: verb,
            path: walker.facts.literal(path),
            handler: "handler",
            ..Route::default()
        };
        let endpoint = walker.facts.endpoint(&route, node.lines());
        walker.facts.edge(walker.here.owner, EdgeKind::Handles, endpoint, node.line());
    }
}

fn draw(walker: &mut Walker, node: Node, outer: &Scope) {
    let (verb, first) = (node.field_text("method"), named(node).next());
    let text = |key| option(node, key).and_then(word);
    let mut scope = outer.clone();
    match verb {
        "resources" | "resource" => return named(node).for_each(|name| resource(walker, node, outer, name)),
        _ if matches!(verb, "root" | "match") || METHODS.contains(&verb) => {
            return route(walker, node, outer).unwrap_or(());
        }
        "mount" => {
            let arrow = node.inside("arguments").next().and_then(|it| word(it.field("value")?));
            if let Some(path) = text("at").or(arrow) {
                endpoint(walker, node, ["ANY", &join_route(&[&outer.path, path]), ""], ("handler", UNKNOWN));
            }
        }
        "concerns" => share(walker, node.inside("arguments").flat_map(words).collect(), outer),
        "shallow" => scope.is_shallow = true,
        "member" | "collection" => scope = outer.on(verb),
        "controller" => scope.controller = first.unwrap_or_default().to_owned(),
        "namespace" | "scope" => {
            let implied = first.filter(|_| verb == "namespace");
            scope.path = join_route(&[&outer.path, text("path").or(first).unwrap_or_default()]);
            scope.module.extend(text("module").or(implied).into_iter().flat_map(|module| [module, "/"]));
            scope.name.0 = joined(&[&outer.name.0, text("as").or(implied).unwrap_or_default()]);
            if outer.resource.is_none() {
                scope.base = (scope.path.clone(), scope.name.0.clone());
            }
            scope.controller = text("controller").map_or(scope.controller, str::to_owned);
        }
        // Its routes are served wherever it is used.
        "concern" => return,
        _ => {}
    }
    let inner: Vec<Node> = if node.is("call") { block_of(node).collect() } else { node.children().collect() };
    inner.into_iter().for_each(|statement| draw(walker, statement, &scope));
}

/// Draws the concerns with these names. Those that they use in turn are left out.
fn share(walker: &mut Walker, names: Vec<&str>, outer: &Scope) {
    let scope = Scope { concerns: &[], ..outer.clone() };
    let used = outer.concerns.iter().filter(|it| named(**it).any(|name| names.contains(&name)));
    used.flat_map(|it| block_of(*it)).for_each(|statement| draw(walker, statement, &scope));
}

fn resource(walker: &mut Walker, node: Node, outer: &Scope, name: &str) {
    let (text, is_one) = (|key| option(node, key).and_then(word), node.field_text("method") == "resource");
    let (called, parameter) = (text("as").unwrap_or(name), text("param").unwrap_or("id"));
    let one = if is_one { called.to_owned() } else { singular(called) };
    let all = join_route(&[&outer.path, text("path").unwrap_or(name)]);
    let is_shallow = option(node, "shallow").map_or(outer.is_shallow, |it| it.text() == "true");
    let (path, prefix) =
        if is_shallow && !is_one { (&outer.base.0, &outer.base.1) } else { (&outer.path, &outer.name.0) };
    let below = |parameter: String| {
        if is_one { all.clone() } else { join_route(&[path, text("path").unwrap_or(name), &parameter]) }
    };
    let (each_name, new_name) = (joined(&[prefix, &one]), joined(&[&outer.name.0, &one]));
    let all_name = joined(&[&outer.name.0, called, if one == called && !is_one { "index" } else { "" }]);
    let scope = Scope {
        path: below(format!(":{}_{parameter}", singular(name))),
        module: outer.module.clone() + &text("module").map_or(String::new(), |module| format!("{module}/")),
        controller: text("controller")
            .map_or_else(|| if is_one { plural(name) } else { name.to_owned() }, str::to_owned),
        name: (each_name.clone(), String::new()),
        resource: Some([(all.clone(), all_name.clone()), (below(format!(":{parameter}")), each_name.clone())]),
        is_shallow,
        ..outer.clone()
    };
    let (only, except) = (option(node, "only").map(words), option(node, "except").map(words).unwrap_or_default());
    for (action, methods, is_member, end) in ACTIONS {
        if except.contains(&action)
            || only.as_ref().is_some_and(|only| !only.contains(&action))
            || is_one && action == "index"
        {
            continue;
        }
        let path = join_route(&[&scope.on(if is_member { "member" } else { "collection" }).path, end]);
        let name = joined(&[
            end,
            if is_member {
                &each_name
            } else if end.is_empty() {
                &all_name
            } else {
                &new_name
            },
        ]);
        let handler = handler(walker, &scope, &scope.controller, action);
        methods.split(' ').for_each(|method| endpoint(walker, node, [method, &path, &name], (action, handler)));
    }
    share(walker, option(node, "concerns").map(words).unwrap_or_default(), &scope);
    block_of(node).for_each(|statement| draw(walker, statement, &scope));
}

fn route(walker: &mut Walker, node: Node, scope: &Scope) -> Option<()> {
    // One with a block is Sinatra's.
    if node.field("block").is_some() {
        return None;
    }
    let (verb, text) = (node.field_text("method"), |key| option(node, key).and_then(word));
    let scope = &text("on").map_or_else(|| scope.clone(), |which| scope.on(which));
    // `get "/about" => "pages#about"`.
    let arrow = node.inside("arguments").next().filter(|it| it.field("key").is_some_and(|key| key.is("string")));
    let written = if verb == "root" { Some("") } else { named(node).next().or_else(|| word(arrow?.field("key")?)) }?;
    let target = option(node, "to").or(arrow.and_then(|it| it.field("value")));
    let target = target.or(node.inside("arguments").next().filter(|it| verb == "root" && word(*it).is_some()));
    let plain = Some(written.trim_matches('/')).filter(|path| !path.contains([':', '*', '(']));
    let (controller, action) = match target.map(word) {
        Some(Some(target)) => target.split_once('#').unwrap_or((&scope.controller, target)),
        // A redirect or another application.
        Some(None) => ("", "handler"),
        None => {
            let (controller, action) = plain.map_or(("", ""), |path| path.rsplit_once('/').unwrap_or(("", path)));
            let controller = if controller.is_empty() { &scope.controller } else { controller };
            (text("controller").unwrap_or(controller), text("action").unwrap_or(action))
        }
    };
    let handler = handler(walker, scope, controller, action);
    let own = text("as").or((verb == "root").then_some("root")).or(plain).map(|it| it.replace(['/', '-'], "_"));
    let name = own.map_or(String::new(), |own| joined(&[&scope.name.0, &own, &scope.name.1]));
    let methods =
        option(node, "via").filter(|_| verb == "match").map_or(vec![if verb == "root" { "get" } else { verb }], words);
    for path in variants(&written.replace("(.:format)", "")) {
        let path = join_route(&[&scope.path, path.trim_end_matches('/')]);
        for method in &methods {
            endpoint(walker, node, [if *method == "all" { "ANY" } else { method }, &path, &name], (action, handler));
        }
    }
    Some(())
}

/// `/top(/:length(/:page))` is `/top`, `/top/:length` and `/top/:length/:page`.
fn variants(path: &str) -> Vec<String> {
    let cuts = path.match_indices('(').map(|(at, _)| at).take(MAX_OPTIONAL);
    let rest = path.rsplit_once(')').map_or("", |(_, rest)| rest);
    cuts.map(|cut| [&path[..cut], rest].concat())
        .chain([path.to_owned()])
        .map(|it| it.replace(['(', ')'], ""))
        .collect()
}

fn handler(walker: &mut Walker, scope: &Scope, controller: &str, action: &str) -> ExprId {
    if controller.is_empty() {
        return UNKNOWN;
    }
    let path = controller.strip_prefix('/').map_or_else(|| [&scope.module, controller].concat(), str::to_owned);
    let class = path.split('/').map(pascal_case).collect::<Vec<_>>().join(".") + "Controller";
    let (namespace, class) = class.rsplit_once('.').unwrap_or(("", &class));
    let class = walker.import(namespace, class);
    let controller = walker.instance(class, Vec::new());
    walker.member(controller, action)
}

fn endpoint(walker: &mut Walker, node: Node, [method, path, name]: [&str; 3], (handler, value): (&str, ExprId)) {
    let route =
        Route { framework: "rails", method, path: walker.facts.literal(path), handler, name, ..Route::default() };
    let endpoint = walker.facts.endpoint(&route, (node.line(), node.line()));
    walker.facts.site(endpoint, SiteKind::From(EdgeKind::Handles), value, node.line());
}
