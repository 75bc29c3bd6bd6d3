//! The routes of Django REST Framework's view sets and Flask's resources. Each class is a router, which others mount.

use super::literals;
use crate::facts::{DefId, EdgeKind, Expr, Route};
use crate::frameworks::rows::METHODS;
use crate::python::definitions::Decorator;
use crate::python::imports::library_of;
use crate::python::in_class;
use crate::walk::Walker;

/// Each method of a view set with its HTTP method, its path, and the bases that have it already.
const ACTIONS: [(&str, &str, &str, &str); 6] = [
    ("list", "GET", "/", "ListModelMixin ModelViewSet ReadOnlyModelViewSet"),
    ("create", "POST", "/", "CreateModelMixin ModelViewSet"),
    ("retrieve", "GET", "<pk>/", "RetrieveModelMixin ModelViewSet ReadOnlyModelViewSet"),
    ("update", "PUT", "<pk>/", "UpdateModelMixin ModelViewSet"),
    ("partial_update", "PATCH", "<pk>/", "UpdateModelMixin ModelViewSet"),
    ("destroy", "DELETE", "<pk>/", "DestroyModelMixin ModelViewSet"),
];

/// Call inside the class.
fn serve(walker: &mut Walker, framework: &str, handler: DefId, action: &str, method: &str, path: &str) {
    let (router, path) = (walker.facts.expr(Expr::Def(walker.here.owner)), walker.facts.literal(path));
    let name = [walker.facts.facts().name(walker.here.owner), "_", action].concat();
    let lines = walker.def(handler).lines;
    let endpoint =
        walker.facts.endpoint(&Route { framework, method, router, path, handler: &name, ..Route::default() }, lines);
    walker.facts.edge(handler, EdgeKind::Handles, endpoint, lines.0);
}

fn method_named(walker: &Walker, name: &str) -> Option<DefId> {
    let (facts, class) = (walker.facts.facts(), walker.here.owner);
    facts.def_ids().skip(class.0 as usize).find(|def| facts.def(*def).parent == class && facts.name(*def) == name)
}

/// A resource of Flask-RESTful or Flask-RESTX. Call inside the class, after its body.
pub fn resource(walker: &mut Walker, bases: &[&str], decorators: &[Decorator]) {
    if !bases.contains(&"Resource") || !library_of(walker, "Resource").starts_with("flask_rest") {
        return;
    }
    for method in METHODS {
        method_named(walker, method)
            .into_iter()
            .for_each(|handler| serve(walker, "flask", handler, method, method, ""));
    }
    let class = walker.facts.expr(Expr::Def(walker.here.owner));
    for call in decorators.iter().filter_map(|it| it.call.as_ref()).filter(|call| call.name == "route") {
        let router = call.object(walker);
        for (_, path) in (0..).map_while(|position| call.positional(position)) {
            walker.facts.mount(router, Some(path), class, call.node.line());
        }
    }
}

/// Call inside the class, after its body.
pub fn view_set(walker: &mut Walker, bases: &[&str]) {
    let class = walker.here.owner;
    for (action, method, path, holders) in
        ACTIONS.into_iter().filter(|_| bases.iter().any(|base| base.ends_with("ViewSet")))
    {
        let own = method_named(walker, action);
        let inherited = bases.iter().any(|base| holders.split(' ').any(|holder| holder == *base)).then_some(class);
        own.or(inherited).into_iter().for_each(|handler| serve(walker, "django", handler, action, method, path));
    }
}

/// `@action(detail=True, methods=["post"])`.
pub fn action(walker: &mut Walker, handler: DefId, decorator: &Decorator) {
    let Some(call) = decorator.call.as_ref().filter(|call| call.name == "action" && in_class(walker)) else { return };
    let Some((detail, _)) = call.keyword("detail") else { return };
    let name = walker.facts.facts().name(handler).to_owned();
    let path =
        [if detail.is("true") { "<pk>/" } else { "" }, call.literal(usize::MAX, &["url_path"]).unwrap_or(&name), "/"]
            .concat();
    for method in call.keyword("methods").map_or(vec!["get"], |(methods, _)| literals(methods)) {
        serve(walker, "django", handler, &name, method, &path);
    }
}
