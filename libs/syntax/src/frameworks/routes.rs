//! Routes and mounts that are written as calls: Express, Fastify, Hono, gin, echo, chi, gorilla/mux, net/http, axum,
//! actix and ASP.NET's minimal APIs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::call::{Call, chain, http_method, may_be_text, parts};
use super::rows::{self, is_among};
use crate::facts::{Builder, DefId, EdgeKind, Expr, ExprId, Facts, NodeKind, Route, SiteKind, States};

pub const NAMES: &str = "Any Handle HandleFunc Methods all setGlobalPrefix";

pub struct Routes {
    /// The lines of the endpoints that decorators have declared.
    declared: FxHashSet<u32>,
    /// The methods that gorilla's `.Methods(…)` gives, by the call that it follows.
    methods: FxHashMap<ExprId, Vec<String>>,
}

/// Whether `expr` is a parameter, here or in a function around, that is given a router.
fn is_router_parameter(facts: &Facts, owner: DefId, expr: ExprId) -> bool {
    let Expr::Name { name, .. } = facts.expr(expr) else { return false };
    let mut parameters = facts.outwards(owner).flat_map(|def| &facts.def(def).parameters);
    parameters.find(|it| it.name == name).is_some_and(|it| takes_router(facts.text(it.name), facts.text(it.type_text)))
}

pub fn takes_router(name: &str, written_type: &str) -> bool {
    match written_type {
        "" => is_among(rows::ROUTER_NAMES, name),
        _ => rows::ROUTER_TYPES.split(' ').any(|word| written_type.trim_end_matches('>').ends_with(word)),
    }
}

fn is_router(facts: &Facts, call: &Call) -> bool {
    let Some(receiver) = call.receiver else { return false };
    let is_maker = |name: &str| is_among(rows::ROUTER_MAKERS, name) || is_among(rows::GROUPS, name);
    let is_named = |name: &str| matches!(name, "app" | "server") || name.to_lowercase().ends_with("router");
    facts.last_name(receiver).is_some_and(is_named)
        || chain(facts, receiver).any(|link| {
            parts(facts, link).is_some_and(|(name, ..)| is_maker(name))
                || is_router_parameter(facts, call.site.owner, link)
        })
}

fn method_named(facts: &Facts, expr: ExprId) -> Option<&'static str> {
    http_method(facts.spelling(expr).or_else(|| facts.last_name(expr)?.strip_prefix("Method"))?)
}

/// axum's `get(list).post(create)`, and actix's `web::get().to(list)`.
fn chained_handlers(facts: &Facts, last: ExprId) -> Vec<(String, ExprId)> {
    let links = std::iter::successors(parts(facts, last), |(_, receiver, _)| parts(facts, (*receiver)?));
    let handlers = links.filter_map(|(name, receiver, arguments)| {
        let method = if name == "to" { parts(facts, receiver?)?.0 } else { name };
        Some((http_method(method)?.to_owned(), arguments.first()?.value()))
    });
    handlers.collect()
}

impl Routes {
    pub fn new(builder: &Builder, calls: &[Call]) -> Routes {
        let facts = builder.facts();
        let declared =
            facts.defs.iter().filter(|def| def.kind == NodeKind::ApiEndpoint).map(|def| def.lines.0).collect();
        let listed = |call: &Call| {
            call.arguments.iter().filter_map(|it| method_named(facts, it.value())).map(str::to_owned).collect()
        };
        let methods = calls
            .iter()
            .filter(|call| call.name == "Methods")
            .filter_map(|call| Some((call.receiver?, listed(call))))
            .collect();
        Routes { declared, methods }
    }

    /// None if the call is no route.
    pub fn apply(&mut self, builder: &mut Builder, call: &Call) -> Option<()> {
        if self.declared.contains(&call.site.line) {
            return Some(());
        }
        mount(builder, call);
        guard(builder, call);
        let (facts, router, last) = (builder.facts(), call.receiver?, call.positional(usize::MAX)?);
        let first = call.positional(0)?;
        // With no path of its own, it is served at its router's: `router.route("/a").get(list)`.
        let is_pathless = || {
            parts(facts, router).is_some()
                && facts.spelling(first).is_none()
                && chain(facts, router)
                    .filter_map(|it| parts(facts, it))
                    .any(|(name, _, given)| matches!(name, "route" | "resource") && given.len() == 1)
        };
        let has_path = call.positional(1).is_some() && may_be_text(facts, first);
        let is_literal = facts.spelling(first).is_some_and(|path| path.is_empty() || path.contains('/'));
        let is_handler = || {
            matches!(facts.expr(last), Expr::Def(_))
                && !call.is_on(facts, rows::CLIENTS)
                && facts.spelling(first).is_some_and(|it| it.starts_with('/'))
        };
        let (mut path, handlers) = match (call.name.as_str(), http_method(&call.name)) {
            ("HandleFunc" | "Handle", _) if has_path && (is_literal || call.name == "HandleFunc") => {
                let verb = facts.spelling(first).and_then(|it| it.split_once(' ')).map_or("ANY", |(verb, _)| verb);
                let methods = self.methods.get(&call.site.expr).cloned().unwrap_or(vec![verb.to_owned()]);
                (Some(first), methods.into_iter().map(|method| (method, last)).collect())
            }
            ("route", _) if let Some(url) = facts.option(&call.arguments, "url") => {
                let (method, handler) =
                    (facts.option(&call.arguments, "method")?, facts.option(&call.arguments, "handler")?);
                let listed = if let Expr::Sequence(all) = facts.expr(method) {
                    facts.list(all).iter().map(|it| it.value()).collect()
                } else {
                    vec![method]
                };
                (
                    Some(url),
                    listed.into_iter().filter_map(|it| Some((method_named(facts, it)?.to_owned(), handler))).collect(),
                )
            }
            ("route", _) => (has_path.then_some(first), chained_handlers(facts, last)),
            (_, Some(method)) if is_pathless() => (None, vec![(method.to_owned(), last)]),
            (name, Some(method))
                if has_path
                    && (is_literal && (name.starts_with("Map") || name == method.to_uppercase())
                        || is_handler()
                        || (is_literal || facts.spelling(first).is_none())
                            && is_router(facts, call)
                            && !matches!(facts.expr(last), Expr::Mapping(_) | Expr::Str(_))) =>
            {
                (Some(first), vec![(method.to_owned(), last)])
            }
            ("all" | "Any", _) if has_path && is_router(facts, call) => (Some(first), vec![("ANY".to_owned(), last)]),
            _ => return None,
        };
        let written = path.and_then(|path| facts.spelling(path)).map(str::to_owned);
        let framework = match call.name.as_str() {
            "HandleFunc" | "Handle" => "net/http",
            "route" if facts.option(&call.arguments, "url").is_none() => "axum",
            name if name.starts_with("Map") => "aspnet",
            name if name.starts_with(char::is_uppercase) => "gin",
            _ => "express",
        };
        handlers.first()?;
        if let Some((_, rest)) = written.as_deref().and_then(|it| it.split_once(' ')) {
            let template = builder.literal(rest.trim_start());
            path = path.map(|path| match builder.facts().expr(path) {
                Expr::Format { arguments, .. } => builder.expr(Expr::Format { template, arguments }),
                _ => template,
            });
        }
        let path = path.unwrap_or_else(|| builder.literal(""));
        for (method, handler) in handlers {
            let (name, line) = (builder.facts().last_name(handler).unwrap_or("handler").to_owned(), call.site.line);
            let endpoint = builder.endpoint(
                &Route { framework, method: &method, router, path, handler: &name, ..Route::default() },
                (line, line),
            );
            // `wrap(handler)` stands for the handler.
            let facts = builder.facts();
            let wrapped = std::iter::successors(Some(handler), |it| Some(parts(facts, *it)?.2.last()?.value())).take(4);
            for handler in wrapped.collect::<Vec<_>>() {
                builder.site(endpoint, SiteKind::From(EdgeKind::Handles), handler, line);
            }
            let between = call.arguments.iter().skip(1).map(|it| it.value()).filter(|it| *it != last);
            between.for_each(|middleware| builder.site(endpoint, SiteKind::From(EdgeKind::Guards), middleware, line));
            // A mux hands the whole path on to one that it serves.
            if call.name == "Handle" {
                let prefix = builder.literal("");
                builder.state(
                    endpoint,
                    line,
                    States::Mount { parent: router, prefix, child: handler, replaces: false },
                );
            }
        }
        Some(())
    }
}

/// `router.use(auth)`, `app.use("/admin", auth, routes)` and `router.Group("/admin", auth)`.
fn guard(builder: &mut Builder, call: &Call) -> Option<()> {
    let facts = builder.facts();
    let prefix = call.positional(0).filter(|first| facts.spelling(*first).is_some_and(|text| text.starts_with('/')));
    let gives_guards = is_among(rows::GUARDS, &call.name) || call.name == "Group" && prefix.is_some();
    let router = call.receiver.filter(|_| gives_guards && is_router(facts, call))?;
    let guards: Vec<ExprId> =
        call.arguments.iter().map(|it| it.value()).filter(|it| facts.spelling(*it).is_none()).collect();
    guards.into_iter().for_each(|guard| builder.guard(Some(router), prefix, guard, call.site.line));
    Some(())
}

fn mount(builder: &mut Builder, call: &Call) -> Option<()> {
    let (facts, line) = (builder.facts(), call.site.line);
    if call.name == "setGlobalPrefix" {
        let all = builder.global_router("nestjs");
        builder.mount(ExprId::default(), call.positional(0), all, line);
        return Some(());
    }
    let (_, prefix, child) = rows::MOUNTS.iter().find(|(names, ..)| is_among(names, &call.name))?;
    let (parent, child) = (call.receiver?, call.positional(*child)?);
    let prefix = match prefix {
        Some(position) => call.positional(*position).filter(|_| call.positional(1).is_some()),
        None => facts.option(&call.arguments, rows::PREFIX_KEYS),
    };
    let has_path = prefix.and_then(|it| facts.spelling(it)).is_some_and(|it| it.contains('/'));
    // `use(auth, routes)` has no prefix, and `use(PREFIX, routes)` has one that only the linker can read.
    let prefix = prefix.filter(|it| {
        has_path
            || facts.last_name(*it).is_some_and(|name| {
                !name.contains(char::is_lowercase)
                    || ["prefix", "path", "base", "url"].iter().any(|word| name.to_lowercase().contains(word))
            })
            || matches!(facts.expr(*it), Expr::Format { .. } | Expr::Sum { .. })
    });
    if facts.spelling(child).is_some()
        || !has_path && !is_router(facts, call) && !matches!(call.name.as_str(), "service" | "configure")
    {
        return None;
    }
    if has_path && matches!(call.name.as_str(), "use" | "nest" | "Mount") {
        let named = if let Expr::Call { callee, .. } = facts.expr(child) { callee } else { child };
        builder.import_endpoints(named, line);
    }
    builder.mount(parent, prefix, child, line);
    Some(())
}
