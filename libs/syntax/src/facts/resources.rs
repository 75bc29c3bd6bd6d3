//! The resources that frameworks of every language declare.

use super::{Builder, DefId, EdgeKind, ExprId, Mount, NodeKind, SiteKind, slug};

pub struct Route<'a> {
    pub framework: &'a str,
    /// An HTTP method in any case, or `ANY`.
    pub method: &'a str,
    /// What the router or controller in the same file puts before the path.
    pub prefix: &'a str,
    pub path: &'a str,
    pub handler: &'a str,
    pub auth_required: bool,
}

/// Joins the parts of a URL path with single slashes, starting with one.
pub fn join_route(parts: &[&str]) -> String {
    let inner = parts.iter().map(|part| part.trim_start_matches('^').trim_end_matches('$').trim_matches('/'));
    format!("/{}", inner.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
}

impl Builder {
    /// The caller adds the `HANDLES` edge.
    pub fn endpoint(&mut self, route: &Route<'_>, lines: (u32, u32)) -> DefId {
        let Route { framework, path, handler, .. } = *route;
        let method = route.method.to_uppercase();
        let details = [
            ("framework", framework),
            ("method", &method),
            ("path", path),
            ("handler", handler),
            ("auth_required", if route.auth_required { "True" } else { "False" }),
            ("route", &join_route(&[route.prefix, path])),
        ];
        let id = format!("endpoint::{handler}::{method}::{}", slug(path));
        self.resource(NodeKind::ApiEndpoint, &id, format!("{method} {path}").trim_end(), lines, &details)
    }

    /// Serves the endpoints of the file that defines `router` below `prefix`.
    pub fn mount(&mut self, router: ExprId, prefix: &str, line: u32) {
        self.site(DefId::default(), SiteKind::ToEndpoints(EdgeKind::Imports), router, line);
        let prefix = self.text(prefix);
        self.facts.mounts.push(Mount { router, prefix });
    }

    pub fn table(&mut self, name: &str, lines: (u32, u32)) -> DefId {
        self.resource(NodeKind::Table, &format!("table::{}", slug(name)), name, lines, &[("table", name)])
    }
}
