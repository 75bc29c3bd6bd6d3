//! Flask, FastAPI, Django and their kin: applications, routes, middleware, injection and templates.

use super::{frameworks, literals, root_of};
use crate::facts::{
    Argument, ContractKind, DefId, EdgeKind, Expr, ExprId, HOLE, NodeKind, Party, Route, SiteKind, States,
};
use crate::frameworks::parts;
use crate::python::annotations::dotted;
use crate::python::calls::Call;
use crate::python::definitions::Decorator;
use crate::python::imports::library_of;
use crate::python::{last_name, literal, state};
use crate::tree::Node;
use crate::walk::Walker;

const APPLICATIONS: [&str; 5] = ["Flask", "FastAPI", "Sanic", "Bottle", "Quart"];
const FRAMEWORKS: [&str; 6] = ["fastapi", "flask", "sanic", "bottle", "quart", "django"];
const HOOKS: [&str; 5] = ["middleware", "before_request", "after_request", "teardown_request", "before_app_request"];
const GUARD_WORDS: [&str; 5] = ["login", "auth", "permission", "jwt", "current_user"];

pub fn application(walker: &mut Walker, value: Node) {
    let class = last_name(value.field_text("function"));
    if APPLICATIONS.iter().any(|name| class.contains(name)) && !class.contains("Group") {
        walker.facts.def_mut(DefId::default()).kind = NodeKind::ModuleInit;
    }
}

pub fn web_decorator(walker: &mut Walker, handler: DefId, node: Node, decorator: &Decorator, all: &[Decorator]) {
    let (name, line) = (node.field_text("name"), decorator.node.line());
    if HOOKS.contains(&decorator.name()) && decorator.path.contains('.') {
        let middleware = walker.facts.resource(
            NodeKind::Middleware,
            &format!("middleware::{name}"),
            name,
            node.lines(),
            &[("handler", name)],
        );
        walker.facts.edge(middleware, EdgeKind::References, handler, line);
        let guard = walker.facts.expr(Expr::Def(middleware));
        frameworks(walker).guards.push((guard, line));
    }
    template_library(walker, handler, name, decorator);
    let Some((call, (methods, path))) = decorator.call.as_ref().and_then(|call| Some((call, route_of(walker, call)?)))
    else {
        return;
    };
    let parameters = node.field("parameters").into_iter().flat_map(Node::children);
    let mut guards =
        all.iter().map(|other| other.path).chain(parameters.map(|parameter| parameter.field_text("value")));
    let auth_required = guards.any(|text| GUARD_WORDS.iter().any(|word| text.to_lowercase().contains(word)));
    let router = call.receiver().map_or("", Node::text);
    let framework = if call.name == "api_view" { "django" } else { framework(walker, call.name) };
    for method in methods {
        let route = Route {
            framework,
            method,
            router: call.object(walker),
            prefix: None,
            path,
            handler: name,
            name: call.literal(usize::MAX, &["name", "endpoint"]).unwrap_or(name),
            auth_required,
        };
        let endpoint = endpoint(walker, &route, (line, node.lines().1));
        walker.facts.edge(handler, EdgeKind::Handles, endpoint, line);
    }
    if let Some(application) = state(walker).imports.get(router).copied() {
        walker.facts.site(handler, SiteKind::To(EdgeKind::UsesAppInstance), application, line);
    }
    let annotations =
        node.field("parameters").into_iter().flat_map(Node::children).map(|parameter| parameter.field_text("type"));
    let response_model = call.keyword("response_model").map(|(model, _)| model.text());
    frameworks(walker)
        .route_types
        .extend(annotations.chain([node.field_text("return_type")]).chain(response_model).map(str::to_owned));
}

fn endpoint(walker: &mut Walker, route: &Route<'_>, lines: (u32, u32)) -> DefId {
    let endpoint = walker.facts.endpoint(route, lines);
    frameworks(walker).endpoints.push(endpoint);
    endpoint
}

/// The web framework that the file imports, or the likeliest for the decorator's name.
fn framework(walker: &mut Walker, decorator: &str) -> &'static str {
    let names: Vec<String> = state(walker).imports.keys().cloned().collect();
    let imported =
        FRAMEWORKS.into_iter().find(|framework| names.iter().any(|name| library_of(walker, name) == *framework));
    imported.unwrap_or(if decorator == "route" { "flask" } else { "fastapi" })
}

pub fn web_call(walker: &mut Walker, call: &Call) {
    let (owner, line) = (walker.here.owner, call.node.line());
    let first = call.positional(0).map(|(_, value)| value).unwrap_or_default();
    if let Some((_, listed)) = call.keyword("dependencies") {
        let router = if call.name == "include_router" { first } else { call.whole };
        dependencies(walker, router, listed, call.name, line);
    }
    match call.name {
        "path" | "re_path" | "url" if library_of(walker, root_of(call.function).text()) == "django" => {
            url_pattern(walker, call)
        }
        "add_url_rule" | "add_api_route" => {
            let view =
                call.keyword("view_func").or(call.keyword("endpoint").filter(|(node, _)| literal(*node).is_none()));
            let view = view.or(call.positional(if call.name == "add_url_rule" { 2 } else { 1 }));
            if let (Some(path), Some(view)) = (call.value(0, &["rule", "path"]), view) {
                for method in call.keyword("methods").map_or(vec!["ANY"], |(methods, _)| literals(methods)) {
                    let framework = framework(walker, "route");
                    view_route(walker, call, framework, method, path, view);
                }
            }
        }
        "include_router" | "register_blueprint" | "add_namespace" => {
            walker.facts.import_endpoints(first, line);
            let given = call.value(1, &["prefix", "url_prefix", "path"]);
            // Flask's takes the place of the blueprint's own.
            let (prefix, replaces) =
                (given.unwrap_or_else(|| walker.facts.literal("")), given.is_some() && call.name != "include_router");
            let mount = States::Mount { parent: call.object(walker), prefix, child: first, replaces };
            walker.facts.state(DefId::default(), line, mount);
        }
        "Api" if call.positional(0).is_some() && library_of(walker, "Api").starts_with("flask_rest") => {
            walker.facts.mount(first, None, call.whole, line)
        }
        "add_resource" => {
            let router = call.object(walker);
            for (_, path) in (1..).map_while(|position| call.positional(position)) {
                walker.facts.mount(router, Some(path), first, line);
            }
        }
        // Django REST Framework's routers.
        "register"
            if call.literal(0, &[]).is_some()
                && call.receiver().is_some_and(|it| it.text().to_lowercase().contains("router")) =>
        {
            let router = call.object(walker);
            call.value(1, &["viewset"])
                .into_iter()
                .for_each(|views| walker.facts.mount(router, Some(first), views, line));
        }
        "add_middleware" => {
            frameworks(walker).guards.push((first, line));
            let router = call.object(walker);
            walker.facts.guard(Some(router), None, first, line);
        }
        "url_for" if call.literal(0, &[]) == Some("static") => {
            if let Some(name) = call.literal(1, &["filename", "path"]) {
                walker.facts.edge_to_provider(
                    owner,
                    EdgeKind::ServesStatic,
                    &format!("static:{}", name.trim_start_matches('/')),
                    line,
                );
            }
        }
        "static" | "send_static_file" | "send_from_directory" | "FileResponse" => {
            for name in call.arguments.iter().filter_map(|(argument, _)| literal(*argument)) {
                let name = name.rsplit_once("static/").map_or(name, |(_, rest)| rest);
                walker.facts.edge_to_provider(owner, EdgeKind::ServesStatic, &format!("static:{name}"), line);
            }
        }
        "render" | "render_template" | "render_to_string" | "get_template" | "TemplateResponse" | "stream_template" => {
            for (argument, name) in &call.arguments {
                match literal(argument.field("value").unwrap_or(*argument)) {
                    Some(written) => renders(walker, written, line),
                    None if argument.text().to_lowercase().contains("templ") || argument.text().contains(".html") => {
                        walker.facts.renders(owner, line, "templates:", name.value())
                    }
                    None => {}
                }
            }
        }
        _ => {}
    }
}

/// FastAPI's `dependencies=[Depends(check)]`, for all the routes of a router.
fn dependencies(walker: &mut Walker, router: ExprId, listed: ExprId, maker: &str, line: u32) {
    let (facts, Expr::Sequence(listed)) = (walker.facts.facts(), walker.expr(listed)) else { return };
    let given = |it: &Argument| Some(parts(facts, it.value())?.2.first()?.value());
    let guards: Vec<ExprId> = facts.list(listed).iter().filter_map(given).collect();
    if matches!(maker, "APIRouter" | "FastAPI" | "include_router") {
        guards.into_iter().for_each(|guard| walker.facts.guard(Some(router), None, guard, line));
    }
}

/// Django's `MIDDLEWARE` setting, which lists dotted paths.
pub fn middleware_setting(walker: &mut Walker, target: Node, value: Node) {
    for (module, name) in
        literals(value).into_iter().filter(|_| target.text() == "MIDDLEWARE").filter_map(|it| it.rsplit_once('.'))
    {
        let guard = walker.quietly(|walker| walker.import(module, name));
        walker.facts.guard(None, None, guard, target.line());
    }
}

pub fn renders(walker: &mut Walker, template: &str, line: u32) {
    if template.contains('.') {
        walker.facts.edge_to_provider(walker.here.owner, EdgeKind::Renders, &format!("templates:{template}"), line);
    }
}

fn url_pattern(walker: &mut Walker, call: &Call) {
    let (Some(path), Some((view, value))) = (call.value(0, &["route"]), call.keyword("view").or(call.positional(1)))
    else {
        return;
    };
    if last_name(view.field_text("function")) != "include" {
        return view_route(walker, call, "django", "ANY", path, (view, value));
    }
    let Some(included) = view.inside("arguments").next() else { return };
    let (line, Expr::Call { arguments, .. }) = (call.node.line(), walker.expr(value)) else { return };
    let first = walker.facts.facts().list(arguments).first().map(|first| first.value()).unwrap_or_default();
    let module = literal(included).or_else(|| literal(included.first()?).filter(|_| included.is("tuple")));
    let child = module.map_or(first, |module| walker.module(module));
    walker.facts.import_endpoints(child, line);
    // Each pattern is a router by itself, which the lists that hold it take in.
    walker.facts.mount(call.whole, Some(path), child, line);
}

/// `@register.filter`, `@register.simple_tag` and their kin in Flask.
fn template_library(walker: &mut Walker, handler: DefId, function: &str, decorator: &Decorator) {
    let kind = match decorator.name() {
        "filter" | "template_filter" | "app_template_filter" if decorator.path.contains('.') => ContractKind::Filter,
        "simple_tag" | "inclusion_tag" | "simple_block_tag" | "tag" if decorator.path.starts_with("register.") => {
            ContractKind::Tag
        }
        _ => return,
    };
    let (call, line) = (decorator.call.as_ref(), decorator.node.line());
    let name =
        call.and_then(|call| call.literal(if decorator.name() == "inclusion_tag" { usize::MAX } else { 0 }, &["name"]));
    walker.facts.party(handler, line, kind, Party::Provides, name.unwrap_or(function));
    if let Some(template) =
        call.and_then(|call| call.value(0, &["filename"])).filter(|_| decorator.name() == "inclusion_tag")
    {
        walker.facts.renders(handler, line, "templates:", template);
    }
}

/// A route whose handler is given as a value.
fn view_route(
    walker: &mut Walker,
    call: &Call,
    framework: &str,
    method: &str,
    path: ExprId,
    (mut view, mut value): (Node, ExprId),
) {
    // `View.as_view()` stands for the class, and `decorate(view)` for the view.
    while let Some(function) = view.field("function") {
        let is_class_view = function.field_text("attribute") == "as_view";
        let inner =
            if is_class_view { function.field("object") } else { view.field("arguments").and_then(Node::first) };
        let Some(inner) = inner else { break };
        (view, value) = (inner, dotted(walker, inner.text(), inner.start()));
    }
    let name = if matches!(view.kind(), "identifier" | "attribute") { last_name(view.text()) } else { "view" };
    let handler = if framework == "django" { format!("django_{name}") } else { name.to_owned() };
    let route = Route {
        framework,
        method,
        router: if framework == "django" { call.whole } else { call.object(walker) },
        prefix: None,
        name: call.literal(usize::MAX, &["name", "endpoint"]).unwrap_or_default(),
        path,
        handler: &handler,
        auth_required: call.node.text().contains("login_required"),
    };
    let endpoint = endpoint(walker, &route, call.node.lines());
    walker.facts.site(endpoint, SiteKind::From(EdgeKind::Handles), value, call.node.line());
}

pub fn finish_web(walker: &mut Walker) {
    let found = std::mem::take(frameworks(walker));
    for (guard, line) in &found.guards {
        for endpoint in &found.endpoints {
            walker.facts.site(*endpoint, SiteKind::From(EdgeKind::Guards), *guard, *line);
        }
    }
    let words =
        found.route_types.iter().flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    for (class, _) in words.filter_map(|word| found.classes.get(word)).filter(|(_, kind)| *kind == NodeKind::Schema) {
        walker.facts.def_mut(*class).kind = NodeKind::Dto;
    }
}

/// The methods and path of a route decorator.
fn route_of<'a>(walker: &mut Walker, call: &Call<'a>) -> Option<(Vec<&'a str>, ExprId)> {
    let listed = |methods: Option<(Node<'a>, ExprId)>| {
        methods.map(|(node, _)| literals(node)).filter(|all| !all.is_empty()).unwrap_or(vec!["ANY"])
    };
    let methods = match call.name {
        "api_view" => return Some((listed(call.positional(0)), walker.facts.literal(""))),
        "route" | "api_route" => listed(call.keyword("methods")),
        "get" | "post" | "put" | "delete" | "patch" | "head" | "options" => vec![call.name],
        _ => return None,
    };
    // `mock.patch("a.b")` is no route.
    let path = call.value(0, &["path", "rule"])?;
    let receiver = call.receiver()?.text().to_lowercase();
    let is_path = match walker.facts.facts().spelling(path) {
        Some(text) if !text.starts_with(HOLE) => text.is_empty() || text.starts_with('/'),
        _ => ["app", "router", "api", "bp", "blueprint"].iter().any(|word| receiver.contains(word)),
    };
    is_path.then_some((methods, path))
}
