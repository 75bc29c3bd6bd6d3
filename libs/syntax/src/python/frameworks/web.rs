//! Flask, FastAPI, Django and their kin: applications, routes, middleware, injection and templates.

use super::{literals, root_of};
use crate::facts::{DefId, EdgeKind, Expr, ExprId, NodeKind, Route, SiteKind};
use crate::python::calls::Call;
use crate::python::definitions::Decorator;
use crate::python::walker::{Walker, last_name, literal};
use crate::tree::Node;

const APPLICATIONS: [&str; 5] = ["Flask", "FastAPI", "Sanic", "Bottle", "Quart"];
const FRAMEWORKS: [&str; 6] = ["fastapi", "flask", "sanic", "bottle", "quart", "django"];
const HOOKS: [&str; 5] = ["middleware", "before_request", "after_request", "teardown_request", "before_app_request"];
const GUARD_WORDS: [&str; 5] = ["login", "auth", "permission", "jwt", "current_user"];

impl<'a> Walker<'a> {
    pub(super) fn application(&mut self, target: Node<'a>, value: Node<'a>) {
        let class = last_name(value.field_text("function"));
        if APPLICATIONS.iter().any(|name| class.contains(name)) && !class.contains("Group") {
            self.facts.def_mut(DefId::default()).kind = NodeKind::ModuleInit;
        }
        if matches!(class, "APIRouter" | "Blueprint") {
            let mut arguments = value.field("arguments").into_iter().flat_map(Node::children);
            let prefix = arguments.find(|argument| matches!(argument.field_text("name"), "prefix" | "url_prefix"));
            self.frameworks
                .prefixes
                .extend(prefix.and_then(|prefix| Some((target.text(), literal(prefix.field("value")?)?))));
        }
    }

    pub(super) fn web_decorator(
        &mut self,
        handler: DefId,
        node: Node<'a>,
        decorator: &Decorator<'a>,
        all: &[Decorator<'a>],
    ) {
        let (name, line) = (node.field_text("name"), decorator.node.line());
        if HOOKS.contains(&decorator.name()) && decorator.path.contains('.') {
            let middleware = self.facts.resource(
                NodeKind::Middleware,
                &format!("middleware::{name}"),
                name,
                node.lines(),
                &[("handler", name)],
            );
            self.facts.edge(middleware, EdgeKind::References, handler, line);
            self.frameworks.guards.push((self.facts.expr(Expr::Def(middleware)), line));
        }
        let Some((call, (methods, path))) = decorator.call.as_ref().and_then(|call| Some((call, route_of(call)?)))
        else {
            return;
        };
        let parameters = node.field("parameters").into_iter().flat_map(Node::children);
        let mut guards =
            all.iter().map(|other| other.path).chain(parameters.map(|parameter| parameter.field_text("value")));
        let auth_required = guards.any(|text| GUARD_WORDS.iter().any(|word| text.to_lowercase().contains(word)));
        let router = call.receiver().map_or("", Node::text);
        let prefix = self.frameworks.prefixes.get(router).copied().unwrap_or_default();
        let framework = if call.name == "api_view" { "django" } else { self.framework(call.name) };
        for method in methods {
            let route = Route { framework, method, prefix, path, handler: name, auth_required };
            let endpoint = self.endpoint(&route, (line, node.lines().1));
            self.facts.edge(handler, EdgeKind::Handles, endpoint, line);
        }
        if let Some(application) = self.imports.get(router) {
            self.facts.site(handler, SiteKind::To(EdgeKind::UsesAppInstance), *application, line);
        }
        let annotations =
            node.field("parameters").into_iter().flat_map(Node::children).map(|parameter| parameter.field_text("type"));
        let response_model = call.keyword("response_model").map(|(model, _)| model.text());
        self.frameworks.route_types.extend(annotations.chain([node.field_text("return_type")]).chain(response_model));
    }

    fn endpoint(&mut self, route: &Route<'_>, lines: (u32, u32)) -> DefId {
        let endpoint = self.facts.endpoint(route, lines);
        self.frameworks.endpoints.push(endpoint);
        endpoint
    }

    /// The web framework that the file imports, or the likeliest for the decorator's name.
    fn framework(&self, decorator: &str) -> &'static str {
        let imported = FRAMEWORKS
            .into_iter()
            .find(|framework| self.imports.keys().any(|name| self.library_of(name) == *framework));
        imported.unwrap_or(if decorator == "route" { "flask" } else { "fastapi" })
    }

    pub(super) fn web_call(&mut self, call: &Call<'a>) {
        let (owner, line) = (self.here.owner, call.node.line());
        let first = call.positional(0).map(|(_, value)| value).unwrap_or_default();
        match call.name {
            "path" | "re_path" | "url" if self.library_of(root_of(call.function).text()) == "django" => {
                self.url_pattern(call)
            }
            "add_url_rule" | "add_api_route" => {
                let view =
                    call.keyword("view_func").or(call.keyword("endpoint").filter(|(node, _)| literal(*node).is_none()));
                let view = view.or(call.positional(if call.name == "add_url_rule" { 2 } else { 1 }));
                if let (Some(path), Some(view)) = (call.literal(0, &["rule", "path"]), view) {
                    for method in call.keyword("methods").map_or(vec!["ANY"], |(methods, _)| literals(methods)) {
                        self.view_route(call, self.framework("route"), method, path, view);
                    }
                }
            }
            "include_router" | "register_blueprint" => {
                let prefix = call.literal(usize::MAX, &["prefix", "url_prefix"]).unwrap_or_default();
                self.facts.mount(first, prefix, line);
            }
            "add_middleware" => self.frameworks.guards.push((first, line)),
            "url_for" if call.literal(0, &[]) == Some("static") => {
                if let Some(name) = call.literal(1, &["filename", "path"]) {
                    self.facts.edge_to_provider(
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
                    self.facts.edge_to_provider(owner, EdgeKind::ServesStatic, &format!("static:{name}"), line);
                }
            }
            "render" | "render_template" | "render_to_string" | "get_template" | "TemplateResponse"
            | "stream_template" => {
                let names = call
                    .arguments
                    .iter()
                    .filter_map(|(argument, _)| literal(argument.field("value").unwrap_or(*argument)));
                names.for_each(|name| self.renders(name, line));
            }
            _ => {}
        }
    }

    pub(super) fn renders(&mut self, template: &str, line: u32) {
        if template.ends_with(".html") {
            self.facts.edge_to_provider(self.here.owner, EdgeKind::Renders, &format!("templates:{template}"), line);
        }
    }

    fn url_pattern(&mut self, call: &Call<'a>) {
        let (Some(path), Some((view, value))) =
            (call.literal(0, &["route"]), call.keyword("view").or(call.positional(1)))
        else {
            return;
        };
        if last_name(view.field_text("function")) != "include" {
            return self.view_route(call, "django", "ANY", path, (view, value));
        }
        let included = view.field("arguments").and_then(Node::first);
        let module = match included.map(|node| (literal(node), node)) {
            Some((Some(module), _)) => self.module_named(module),
            Some((None, node)) => self.type_expression(node.text(), node.start()),
            None => return,
        };
        self.facts.mount(module, path, call.node.line());
    }

    /// A route whose handler is given as a value.
    fn view_route(
        &mut self,
        call: &Call<'a>,
        framework: &str,
        method: &str,
        path: &str,
        (mut view, mut value): (Node<'a>, ExprId),
    ) {
        // `View.as_view()` stands for the class, and `decorate(view)` for the view.
        while let Some(function) = view.field("function") {
            let is_class_view = function.field_text("attribute") == "as_view";
            let inner =
                if is_class_view { function.field("object") } else { view.field("arguments").and_then(Node::first) };
            let Some(inner) = inner else { break };
            (view, value) = (inner, self.type_expression(inner.text(), inner.start()));
        }
        let name = if matches!(view.kind(), "identifier" | "attribute") { last_name(view.text()) } else { "view" };
        let handler = if framework == "django" { format!("django_{name}") } else { name.to_owned() };
        let route = Route {
            framework,
            method,
            prefix: "",
            path,
            handler: &handler,
            auth_required: call.node.text().contains("login_required"),
        };
        let endpoint = self.endpoint(&route, call.node.lines());
        self.facts.site(endpoint, SiteKind::From(EdgeKind::Handles), value, call.node.line());
    }

    /// `Depends(provider)` or `Provide[provider]` in a parameter's default or annotation.
    pub fn injections(&mut self, parameter: Node<'a>) {
        for node in parameter.descendants() {
            let provider = match (node.kind(), node.first().map(|name| last_name(name.text()))) {
                ("call", Some("Depends" | "Security" | "Provide")) => node.field("arguments").and_then(Node::first),
                ("subscript", Some("Provide")) => node.field("subscript"),
                _ => None,
            };
            if let Some(provider) = provider {
                let value = self.type_expression(provider.text(), u32::MAX);
                self.site(SiteKind::To(EdgeKind::Injects), value, provider);
            }
        }
    }

    pub(super) fn finish_web(&mut self) {
        for (guard, line) in &self.frameworks.guards {
            for endpoint in &self.frameworks.endpoints {
                self.facts.site(*endpoint, SiteKind::From(EdgeKind::Guards), *guard, *line);
            }
        }
        let words = self
            .frameworks
            .route_types
            .iter()
            .flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
        for (class, _) in
            words.filter_map(|word| self.frameworks.classes.get(word)).filter(|(_, kind)| *kind == NodeKind::Schema)
        {
            self.facts.def_mut(*class).kind = NodeKind::Dto;
        }
    }
}

/// The methods and path of a route decorator.
fn route_of<'a>(call: &Call<'a>) -> Option<(Vec<&'a str>, &'a str)> {
    let listed = |methods: Option<(Node<'a>, ExprId)>| {
        methods.map(|(node, _)| literals(node)).filter(|all| !all.is_empty()).unwrap_or(vec!["ANY"])
    };
    let methods = match call.name {
        "api_view" => return Some((listed(call.positional(0)), "")),
        "route" | "api_route" => listed(call.keyword("methods")),
        "get" | "post" | "put" | "delete" | "patch" | "head" | "options" => vec![call.name],
        _ => return None,
    };
    // `mock.patch("a.b")` is no route.
    let path = call.literal(0, &["path", "rule"]).filter(|path| path.is_empty() || path.starts_with('/'))?;
    call.receiver().map(|_| (methods, path))
}
