//! The resources that frameworks of every language declare.

use std::fmt;

use super::{
    Builder, DefId, EdgeKind, Expr, ExprId, Facts, HOLE, NodeKind, ScopeId, Site, SiteKind, States, Strength, Text,
    slug,
};

/// Stands for every column of a table, or for whichever of a query's tables has a column.
pub const ANY: &str = "*";
/// In a table's name, stands for the Django application that the file belongs to.
pub const APPLICATION: &str = "{app}";

/// A table, a view or a column. It is one node for the whole source, whichever files mention it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Datum {
    pub table: String,
    pub column: Option<String>,
}

impl Datum {
    pub fn table(name: &str) -> Datum {
        Datum { table: name.rsplit('.').next().unwrap_or(name).to_lowercase(), column: None }
    }

    pub fn column(table: &str, name: &str) -> Datum {
        Datum { column: Some(name.to_lowercase()), ..Datum::table(table) }
    }

    /// From a node's id: `table:NAME` or `column:TABLE.NAME`.
    pub fn parse(id: &str) -> Option<Datum> {
        match id.split_once(':').filter(|(_, name)| !name.starts_with(':'))? {
            ("table", name) => Some(Datum::table(name)),
            ("column", name) => name.rsplit_once('.').map(|(table, column)| Datum::column(table, column)),
            _ => None,
        }
    }

    /// With the Django application of the file at `path` filled in. None if that cannot be told.
    pub fn in_file(mut self, path: &str) -> Option<Datum> {
        if self.table.contains(APPLICATION) {
            let mut folders = path.rsplit('/').skip(1).filter(|folder| !matches!(*folder, "models" | "migrations"));
            self.table = self.table.replace(APPLICATION, &folders.next()?.to_lowercase());
        }
        Some(self)
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.column {
            Some(column) => write!(formatter, "column:{}.{column}", self.table),
            None => write!(formatter, "table:{}", self.table),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SchemaChange {
    Add(Datum),
    Alter(Datum),
    Drop(Datum),
    Rename(Datum, Datum),
}

impl SchemaChange {
    /// What it is done to.
    pub fn subject(&self) -> &Datum {
        let (SchemaChange::Add(datum)
        | SchemaChange::Alter(datum)
        | SchemaChange::Drop(datum)
        | SchemaChange::Rename(datum, _)) = self;
        datum
    }
}

#[derive(Clone, Copy, Default)]
pub struct Route<'a> {
    pub framework: &'a str,
    /// An HTTP method in any case, or `ANY`.
    pub method: &'a str,
    /// What it is added to. Its mounts give the start of the path.
    pub router: ExprId,
    /// What its controller puts before the path, if anything.
    pub prefix: Option<ExprId>,
    pub path: ExprId,
    pub handler: &'a str,
    /// What templates and redirects call it.
    pub name: &'a str,
    pub auth_required: bool,
}

/// Joins the parts of a URL path with single slashes, starting with one. A slash at the end stays.
pub fn join_route(parts: &[&str]) -> String {
    let parts = parts
        .iter()
        .map(|part| part.trim_start_matches('^').trim_end_matches("{$}").trim_end_matches('$'))
        .filter(|part| !part.is_empty());
    let inner: Vec<&str> = parts.clone().map(|part| part.trim_matches('/')).filter(|part| !part.is_empty()).collect();
    let has_slash = !inner.is_empty() && parts.clone().next_back().is_some_and(|last| last.ends_with('/'));
    format!("/{}{}", inner.join("/"), if has_slash { "/" } else { "" })
}

impl Builder {
    /// The caller adds the `HANDLES` edge.
    pub fn endpoint(&mut self, route: &Route<'_>, lines: (u32, u32)) -> DefId {
        let Route { framework, handler, router, .. } = *route;
        let written = |expr| self.facts.spelling(expr).unwrap_or(HOLE).to_owned();
        let (method, prefix, path) =
            (route.method.to_uppercase(), route.prefix.map(written).unwrap_or_default(), written(route.path));
        let details = [
            ("framework", framework),
            ("method", &method),
            ("path", &path),
            ("handler", handler),
            ("auth_required", if route.auth_required { "True" } else { "False" }),
            ("route", &join_route(&[&prefix, path.trim_end_matches('/')])),
        ];
        let id = format!("endpoint::{handler}::{method}::{}", slug(&path));
        let endpoint =
            self.resource(NodeKind::ApiEndpoint, &id, format!("{method} {path}").trim_end(), lines, &details);
        // Flask serves a rule that names no method for GET alone.
        let method = self.text(if (framework, &*method) == ("flask", "ANY") { "GET" } else { &method });
        let (prefix, name) = (route.prefix.unwrap_or_else(|| self.literal("")), self.text(route.name));
        self.state(endpoint, lines.0, States::Route { router, prefix, path: route.path, method, name });
        endpoint
    }

    /// `parent` serves the routes of `child` below `prefix`.
    pub fn mount(&mut self, parent: ExprId, prefix: Option<ExprId>, child: ExprId, line: u32) {
        let prefix = prefix.unwrap_or_else(|| self.literal(""));
        self.state(DefId::default(), line, States::Mount { parent, prefix, child, replaces: false });
    }

    /// The file imports the endpoints of the one that defines `router`.
    pub fn import_endpoints(&mut self, router: ExprId, line: u32) {
        self.site(DefId::default(), SiteKind::ToEndpoints(EdgeKind::Imports), router, line);
    }

    /// The router that all of a framework's controllers belong to.
    pub fn global_router(&mut self, framework: &str) -> ExprId {
        let key = self.text(framework);
        self.expr(Expr::Provider(key))
    }

    pub fn table(&mut self, name: &str, lines: (u32, u32)) -> DefId {
        self.declare(NodeKind::Table, &format!("table::{}", slug(name)), name, &Datum::table(name), lines)
    }

    pub fn view(&mut self, name: &str, lines: (u32, u32)) -> DefId {
        self.declare(NodeKind::View, &format!("view::{}", slug(name)), name, &Datum::table(name), lines)
    }

    pub fn column(&mut self, table: &str, name: &str, line: u32) -> DefId {
        let id = format!("column::{}::{}", slug(table), slug(name));
        self.declare(NodeKind::Column, &id, &format!("{table}.{name}"), &Datum::column(table, name), (line, line))
    }

    fn declare(&mut self, kind: NodeKind, id: &str, name: &str, datum: &Datum, lines: (u32, u32)) -> DefId {
        let node = self.resource(kind, id, name, lines, &[(&kind.name().to_lowercase(), name)]);
        self.touch(node, EdgeKind::MapsTo, datum, lines.0);
        node
    }

    /// An edge to a table or column. No file provides these keys, so the linker passes over them.
    pub fn touch(&mut self, from: DefId, kind: EdgeKind, datum: &Datum, line: u32) {
        self.edge_to_provider(from, kind, &datum.to_string(), line);
    }

    pub fn change_schema(&mut self, change: &SchemaChange, line: u32) {
        let key = match change {
            SchemaChange::Add(datum) => format!("add\n{datum}"),
            SchemaChange::Alter(datum) => format!("alter\n{datum}"),
            SchemaChange::Drop(datum) => format!("drop\n{datum}"),
            SchemaChange::Rename(old, new) => format!("rename\n{old}\n{new}"),
        };
        self.edge_to_provider(DefId::default(), EdgeKind::Writes, &key, line);
    }
}

impl Facts {
    fn key_of(&self, site: &Site) -> Option<(EdgeKind, &str)> {
        match (site.kind, self.expr(site.expr)) {
            (SiteKind::To(kind), Expr::Provider(key)) => Some((kind, self.text(key))),
            _ => None,
        }
    }

    /// The edges that [`Builder::touch`] made.
    pub fn touches(&self) -> impl Iterator<Item = (&Site, EdgeKind, Datum)> {
        self.sites
            .iter()
            .filter_map(|site| self.key_of(site).and_then(|(kind, key)| Some((site, kind, Datum::parse(key)?))))
    }

    /// In the order written, each with its line.
    pub fn schema_changes(&self) -> impl Iterator<Item = (SchemaChange, u32)> {
        self.sites_of(DefId::default()).iter().filter_map(|site| {
            let mut parts = self.key_of(site)?.1.split('\n');
            let (verb, datum) = (parts.next()?, Datum::parse(parts.next()?)?);
            let change = match verb {
                "add" => SchemaChange::Add(datum),
                "alter" => SchemaChange::Alter(datum),
                "drop" => SchemaChange::Drop(datum),
                _ => SchemaChange::Rename(datum, Datum::parse(parts.next()?)?),
            };
            Some((change, site.line))
        })
    }

    /// One of a resource's `key=value` lines.
    pub fn detail(&self, def: DefId, key: &str) -> Option<&str> {
        self.text(self.def(def).signature).lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
    }

    /// The last value given to a name. Unlike `bindings`, it works before the facts are finished.
    pub(crate) fn assigned_before(&self, scope: ScopeId, name: Text, at: u32) -> Option<ExprId> {
        std::iter::successors(Some(scope), |scope| self.scope(*scope).parent).find_map(|enclosing| {
            let mut found = self.bindings.iter().filter(|binding| {
                (binding.scope, binding.name, binding.strength) == (enclosing, name, Strength::Assigned)
            });
            found.rfind(|binding| binding.at <= at || enclosing != scope).map(|binding| binding.value)
        })
    }
}
