//! The routes of Django REST Framework's view sets. A router serves them below the prefix that it registers.

use super::literals;
use crate::facts::{DefId, EdgeKind, Expr, Route};
use crate::python::definitions::Decorator;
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
fn serve(walker: &mut Walker, handler: DefId, action: &str, method: &str, path: &str) {
    let (router, path) = (walker.facts.expr(Expr::Def(walker.here.owner)), walker.facts.literal(path));
    let name = [walker.facts.facts().name(walker.here.owner), "_", action].concat();
    let lines = walker.def(handler).lines;
    let endpoint = walker
        .facts
        .endpoint(&Route { framework: "django", method, router, path, handler: &name, ..Route::default() }, lines);
    walker.facts.edge(handler, EdgeKind::Handles, endpoint, lines.0);
}

/// Call inside the class, after its body.
pub fn view_set(walker: &mut Walker, bases: &[&str]) {
    let class = walker.here.owner;
    for (action, method, path, holders) in
        ACTIONS.into_iter().filter(|_| bases.iter().any(|base| base.ends_with("ViewSet")))
    {
        let facts = walker.facts.facts();
        let own = facts
            .def_ids()
            .skip(class.0 as usize)
            .find(|def| facts.def(*def).parent == class && facts.name(*def) == action);
        let inherited = bases.iter().any(|base| holders.split(' ').any(|holder| holder == *base)).then_some(class);
        own.or(inherited).into_iter().for_each(|handler| serve(walker, handler, action, method, path));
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
        serve(walker, handler, &name, method, &path);
    }
}
