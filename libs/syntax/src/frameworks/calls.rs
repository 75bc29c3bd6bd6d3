//! Routes, HTTP requests and Prisma queries that are written as calls: Express, gin, net/http, axum, ASP.NET's minimal
//! APIs, and the common HTTP clients.

use crate::facts::{
    ANY, Argument, Builder, Datum, DefId, EdgeKind, Expr, ExprId, Facts, NodeKind, Route, Site, SiteKind, join_route,
    slug,
};

const METHODS: [&str; 7] = ["get", "post", "put", "delete", "patch", "head", "options"];
const ROUTER_MAKERS: [&str; 9] =
    ["express", "Router", "fastify", "Hono", "Group", "Default", "New", "MapGroup", "NewRouter"];
const CLIENT_WORDS: [&str; 10] =
    ["axios", "http", "client", "api", "request", "session", "ky", "got", "template", "mockmvc"];
const PRISMA_READS: [&str; 8] =
    ["findMany", "findFirst", "findUnique", "findUniqueOrThrow", "findFirstOrThrow", "count", "aggregate", "groupBy"];
const PRISMA_WRITES: [&str; 7] = ["create", "createMany", "update", "updateMany", "upsert", "delete", "deleteMany"];
/// How far a chain of variables and calls is followed back.
const MAX_CHAIN: usize = 200;

struct Call {
    site: Site,
    name: String,
    receiver: Option<ExprId>,
    arguments: Vec<ExprId>,
    /// The first argument that is a string.
    string: Option<String>,
}

/// The callee's last name, what stands before it, and the arguments.
fn parts(facts: &Facts, expr: ExprId) -> Option<(&str, Option<ExprId>, &[Argument])> {
    let Expr::Call { callee, arguments } = facts.expr(expr) else { return None };
    let receiver = if let Expr::Member { of, .. } = facts.expr(callee) { Some(of) } else { None };
    Some((name_of(facts, callee)?, receiver, facts.list(arguments)))
}

fn name_of(facts: &Facts, expr: ExprId) -> Option<&str> {
    match facts.expr(expr) {
        Expr::Name { name, .. } | Expr::Member { name, .. } => Some(facts.text(name)),
        Expr::Def(def) => Some(facts.text(facts.def(def).name)),
        _ => None,
    }
}

fn string_of(facts: &Facts, expr: ExprId) -> Option<&str> {
    if let Expr::Str(text) = facts.expr(expr) { Some(facts.text(text)) } else { None }
}

fn http_method(name: &str) -> Option<&'static str> {
    let name = name.strip_prefix("Map").unwrap_or(name);
    let endings = ["", "Async", "FromJsonAsync", "AsJsonAsync", "StringAsync", "ForObject", "ForEntity"];
    METHODS.into_iter().find(|method| {
        name.split_at_checked(method.len())
            .is_some_and(|(start, rest)| start.eq_ignore_ascii_case(method) && endings.contains(&rest))
    })
}

pub fn apply(builder: &mut Builder) {
    let facts = builder.facts();
    let relevant = |site: &Site| {
        let (name, receiver, arguments) =
            parts(facts, site.expr).filter(|_| matches!(site.kind, SiteKind::Call { .. }))?;
        let string = arguments
            .iter()
            .take(3)
            .find_map(|argument| string_of(facts, argument.value()).filter(|text| text.contains('/')));
        let is_query = receiver.is_some_and(|of| matches!(facts.expr(of), Expr::Member { of, .. } if name_of(facts, of).is_some_and(|name| name.ends_with("prisma"))));
        (string.is_some() || is_query).then(|| Call {
            site: *site,
            name: name.to_owned(),
            receiver,
            arguments: arguments.iter().map(|argument| argument.value()).collect(),
            string: string.map(str::to_owned),
        })
    };
    let calls: Vec<Call> = facts.sites.iter().filter_map(relevant).collect();
    let mounts: Vec<&Call> = calls
        .iter()
        .filter(|call| matches!(call.name.as_str(), "use" | "nest" | "Mount") && call.arguments.len() > 1)
        .collect();
    for mount in &mounts {
        let mut router = mount.arguments[mount.arguments.len() - 1];
        if let Expr::Call { callee, .. } = builder.facts().expr(router) {
            router = callee;
        }
        builder.mount(router, mount.string.as_deref().unwrap_or_default(), mount.site.line);
    }
    for call in &calls {
        if prisma_query(builder, call).is_none() && route(builder, call, &mounts).is_none() {
            request(builder, call);
        }
    }
}

/// `expr`, then what it is a member or a call of, through the variables that hold each.
fn chain(facts: &Facts, expr: ExprId) -> impl Iterator<Item = ExprId> {
    let before = |expr: &ExprId| match facts.expr(*expr) {
        Expr::Call { callee: inner, .. } | Expr::Member { of: inner, .. } => Some(inner),
        Expr::Name { scope, name, at } => facts.assigned_before(scope, name, at),
        _ => None,
    };
    std::iter::successors(Some(expr), before).take(MAX_CHAIN)
}

fn route(builder: &mut Builder, call: &Call, mounts: &[&Call]) -> Option<()> {
    let facts = builder.facts();
    let (receiver, last, written) = (call.receiver?, *call.arguments.last()?, call.string.as_deref()?);
    string_of(facts, call.arguments[0]).filter(|_| call.arguments.len() > 1)?;
    let (verb, path) = written.split_once(' ').unwrap_or(("ANY", written));
    let is_router = || {
        let made = chain(facts, receiver)
            .filter_map(|link| parts(facts, link))
            .any(|(name, ..)| ROUTER_MAKERS.contains(&name));
        let named = name_of(facts, receiver)
            .is_some_and(|name| matches!(name, "app" | "server") || name.to_lowercase().ends_with("router"));
        (made || named) && !facts.has_endpoint_at(call.site.line)
    };
    let handlers: Vec<(&str, ExprId)> = match (call.name.as_str(), http_method(&call.name)) {
        ("HandleFunc" | "Handle", _) => vec![(verb, last)],
        // axum's `get(list).post(create)`.
        ("route", _) => {
            let links = std::iter::successors(parts(facts, last), |(_, receiver, _)| parts(facts, (*receiver)?));
            links.filter_map(|(name, _, arguments)| Some((http_method(name)?, arguments.first()?.value()))).collect()
        }
        (name, Some(method)) if name.starts_with("Map") || name == method.to_uppercase() || is_router() => {
            vec![(method, last)]
        }
        ("all" | "Any", _) if is_router() => vec![("ANY", last)],
        _ => return None,
    };
    if handlers.is_empty() || !path.starts_with('/') {
        return None;
    }
    let framework = match call.name.as_str() {
        "HandleFunc" | "Handle" => "net/http",
        "route" => "axum",
        name if name.starts_with("Map") => "aspnet",
        name if name.starts_with(char::is_uppercase) => "gin",
        _ => "express",
    };
    let prefix = prefix_of(facts, call, mounts);
    let named = |(method, handler): (&str, ExprId)| {
        (method.to_owned(), name_of(facts, handler).unwrap_or("handler").to_owned(), handler)
    };
    for (method, name, handler) in handlers.into_iter().map(named).collect::<Vec<_>>() {
        let line = call.site.line;
        let endpoint = builder.endpoint(
            &Route { framework, method: &method, prefix: &prefix, path, handler: &name, auth_required: false },
            (line, line),
        );
        // `wrap(handler)` stands for the handler.
        let wrapped =
            parts(builder.facts(), handler).and_then(|(.., arguments)| arguments.last()).map(|inner| inner.value());
        for handler in [handler].into_iter().chain(wrapped) {
            builder.site(endpoint, SiteKind::From(EdgeKind::Handles), handler, line);
        }
    }
    Some(())
}

/// What the groups and mounts of this file put before the route's own path.
fn prefix_of(facts: &Facts, call: &Call, mounts: &[&Call]) -> String {
    let links: Vec<ExprId> = chain(facts, call.site.expr).collect();
    let groups = links
        .iter()
        .rev()
        .filter_map(|link| parts(facts, *link))
        .filter(|(name, ..)| matches!(*name, "Group" | "MapGroup" | "PathPrefix"));
    let holds_route = |mount: &&&Call| {
        let mut mounted = chain(facts, mount.arguments[mount.arguments.len() - 1]);
        let is_ours = |link: ExprId| {
            link == call.site.expr
                || name_of(facts, link) == Some(facts.text(facts.def(call.site.owner).name))
                || links.contains(&link) && parts(facts, link).is_some()
        };
        mounted.any(is_ours)
    };
    let mounted = mounts.iter().find(holds_route).and_then(|mount| mount.string.as_deref());
    let grouped = groups.filter_map(|(.., arguments)| string_of(facts, arguments.first()?.value()));
    join_route(&mounted.into_iter().chain(grouped).collect::<Vec<_>>())
}

fn request(builder: &mut Builder, call: &Call) -> Option<()> {
    let (facts, line) = (builder.facts(), call.site.line);
    let is_client = |name: &str| CLIENT_WORDS.iter().any(|word| name.to_lowercase().contains(word));
    let method = match call.name.as_str() {
        "fetch" | "useFetch" | "useSWR" | "urlopen" => {
            call.arguments.get(1).map_or(Some("GET"), |options| method_option(facts, *options)).unwrap_or("ANY")
        }
        "NewRequest" | "NewRequestWithContext" => call
            .arguments
            .iter()
            .find_map(|argument| {
                http_method(string_of(facts, *argument).or(name_of(facts, *argument)?.strip_prefix("Method"))?)
            })
            .unwrap_or("ANY"),
        name => {
            // With no receiver, it is a test's request builder, such as MockMvc's `get("/owners")`.
            let on_client = call.receiver.is_none_or(|receiver| {
                chain(facts, receiver).take(3).filter_map(|link| name_of(facts, link)).any(is_client)
            });
            http_method(name).filter(|_| on_client && !facts.has_endpoint_at(line))?
        }
    };
    let (method, path) = (method.to_uppercase(), path_of(call.string.as_deref()?)?);
    let id = format!("request::{method}::{}", slug(path));
    let node = builder.resource(
        NodeKind::HttpRequest,
        &id,
        &format!("{method} {path}"),
        (line, line),
        &[("method", &method), ("route", path)],
    );
    builder.edge(call.site.owner, EdgeKind::Requests, node, line);
    Some(())
}

/// The `method` of `fetch`'s options: GET if they are written out without one, and none if they are not written out.
fn method_option(facts: &Facts, options: ExprId) -> Option<&str> {
    let Expr::Mapping(entries) = facts.expr(options) else { return None };
    let given =
        facts.list(entries).as_chunks().0.iter().find(|[key, _]| string_of(facts, key.value()) == Some("method"));
    given.map_or(Some("GET"), |[_, value]| string_of(facts, value.value()))
}

/// A URL's path, without a host or a base that is not known.
fn path_of(url: &str) -> Option<&str> {
    let path = match url.split_once("://") {
        Some((_, rest)) => &rest[rest.find('/')?..],
        None => url.strip_prefix("{}").unwrap_or(url),
    };
    path.split(['?', '#']).next().filter(|path| path.starts_with('/') && !path.contains(' '))
}

/// `prisma.order.findMany(…)`.
fn prisma_query(builder: &mut Builder, call: &Call) -> Option<()> {
    let (facts, name) = (builder.facts(), call.name.as_str());
    let Expr::Member { of, name: model } = facts.expr(call.receiver?) else { return None };
    name_of(facts, of).filter(|client| client.ends_with("prisma"))?;
    let kind = if PRISMA_READS.contains(&name) {
        EdgeKind::Reads
    } else {
        PRISMA_WRITES.contains(&name).then_some(EdgeKind::Writes)?
    };
    let (model, owner): (String, DefId) = (facts.text(model).to_owned(), call.site.owner);
    builder.touch(owner, kind, &Datum::table(&model), call.site.line);
    builder.touch(owner, kind, &Datum::column(&model, ANY), call.site.line);
    Some(())
}
