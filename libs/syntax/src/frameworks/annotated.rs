//! Routes declared by annotation: Spring, JAX-RS, NestJS, ASP.NET and actix.

use super::annotation::{Annotation, on};
use crate::facts::{Builder, EdgeKind, Expr, ExprId, Role, Route, SiteKind, States, VIEW_KEY};

const METHODS: [&str; 7] = ["Get", "Post", "Put", "Delete", "Patch", "Head", "Options"];
const GUARDS: [&str; 5] = ["PreAuthorize", "Secured", "RolesAllowed", "UseGuards", "Authorize"];
/// NestJS's decorators that name the classes which run before a handler.
const INTERCEPTORS: [&str; 3] = ["UseGuards", "UseInterceptors", "UsePipes"];
/// On an interface, these make its routes requests.
const CLIENTS: [&str; 2] = ["FeignClient", "RegisterRestClient"];
const PATH_KEYS: &str = "value path template";

/// The framework and the HTTP methods, if the annotation declares a route.
fn route(annotation: &Annotation) -> Option<(&'static str, Vec<&'static str>)> {
    let name = annotation.name();
    if name == "RequestMapping" {
        let listed: Vec<&str> =
            METHODS.into_iter().filter(|method| annotation.text.contains(&method.to_uppercase())).collect();
        return Some(("spring", if listed.is_empty() { vec!["ANY"] } else { listed }));
    }
    METHODS.into_iter().find_map(|method| {
        let framework = match name {
            _ if name.strip_suffix("Mapping") == Some(method) => "spring",
            _ if name.strip_prefix("Http") == Some(method) => "aspnet",
            _ if name == method => "nestjs",
            _ if name == method.to_uppercase() && !annotation.text.contains('(') => "jax-rs",
            _ if name == method.to_lowercase() && annotation.text.contains("(\"") => "actix",
            _ => return None,
        };
        Some((framework, vec![method]))
    })
}

/// `annotations` is sorted by definition.
pub fn apply(builder: &mut Builder, annotations: &[Annotation]) {
    for group in annotations.chunk_by(|a, b| a.def == b.def) {
        let def = builder.facts().def(group[0].def);
        if def.role == Role::Function && group.iter().any(|annotation| route(annotation).is_some()) {
            routes(builder, group, on(annotations, def.parent));
        }
    }
}

fn routes(builder: &mut Builder, on_method: &[Annotation], on_class: &[Annotation]) {
    let (handler, facts) = (on_method[0].def, builder.facts());
    let (def, class) = (facts.def(handler), facts.def(facts.def(handler).parent));
    let (name, last_line, returns) = (facts.text(def.name).to_owned(), def.lines.1, def.returns.clone());
    let controller = facts.text(class.name).trim_end_matches("Controller").to_lowercase();
    let paths = |builder: &mut Builder, annotation: &Annotation| -> Vec<ExprId> {
        let written = annotation.values(builder, PATH_KEYS);
        let expand = |path: ExprId| match builder.facts().expr(path) {
            Expr::Str(text) => {
                let text = builder
                    .facts()
                    .text(text)
                    .replace("[controller]", &controller)
                    .replace("[action]", &name.to_lowercase());
                builder.literal(text.trim_start_matches('~'))
            }
            _ => path,
        };
        written.into_iter().map(expand).collect()
    };
    let bases = on_class
        .iter()
        .filter(|it| it.field.is_empty() && ["RequestMapping", "Controller", "Route", "Path"].contains(&it.name()));
    let prefix = bases
        .filter(|it| it.name() != "Controller" || on_method.iter().any(|it| METHODS.contains(&it.name())))
        .find_map(|base| paths(builder, base).first().copied());
    let auth_required = on_method.iter().chain(on_class).any(|annotation| GUARDS.contains(&annotation.name()));
    let own_route = on_method.iter().find(|annotation| matches!(annotation.name(), "Route" | "Path"));
    for (annotation, (framework, methods)) in
        on_method.iter().filter_map(|annotation| Some((annotation, route(annotation)?)))
    {
        let own = Some(paths(builder, own_route.unwrap_or(annotation))).filter(|own| !own.is_empty());
        let own = own.unwrap_or_else(|| vec![builder.literal("")]);
        // An actix handler is mounted by itself, and the others with all their framework's.
        let router =
            if framework == "actix" { builder.expr(Expr::Def(handler)) } else { builder.global_router(framework) };
        for (method, path) in methods.iter().flat_map(|method| own.iter().map(move |path| (*method, *path))) {
            if on_class.iter().any(|it| CLIENTS.contains(&it.name())) {
                let (method, url) = (
                    builder.literal(method),
                    prefix.map_or(path, |left| builder.expr(Expr::Sum { left, right: path })),
                );
                builder.state(handler, annotation.line, States::Request { client: ExprId::default(), method, url });
                continue;
            }
            // In ASP.NET a path that starts at the root ignores its controller's.
            let is_rooted =
                framework == "aspnet" && builder.facts().spelling(path).is_some_and(|path| path.starts_with('/'));
            let route = Route {
                framework,
                method,
                router,
                prefix: prefix.filter(|_| !is_rooted),
                path,
                handler: &name,
                name: "",
                auth_required,
            };
            let endpoint = builder.endpoint(&route, (annotation.line, last_line));
            builder.edge(handler, EdgeKind::Handles, endpoint, annotation.line);
            for interceptor in on_method.iter().chain(on_class).filter(|it| INTERCEPTORS.contains(&it.name())) {
                for class in interceptor.text.split(['(', ')', ',']).skip(1).map(str::trim).filter(|it| !it.is_empty())
                {
                    let class = builder.name(Default::default(), class.trim_start_matches("new "));
                    builder.site(endpoint, SiteKind::From(EdgeKind::Guards), class, interceptor.line);
                }
            }
        }
    }
    // A Spring controller returns the name of its view.
    let is_marked = |all: &[Annotation], name: &str| all.iter().any(|it| it.name() == name);
    if is_marked(on_class, "Controller") && !is_marked(on_method, "ResponseBody") {
        let line = builder.facts().def(handler).lines.0;
        returns.into_iter().for_each(|view| builder.renders(handler, line, VIEW_KEY, view));
    }
}
