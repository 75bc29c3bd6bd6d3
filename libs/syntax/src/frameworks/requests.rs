//! HTTP requests: `fetch`, the common clients, test clients, and clients generated from OpenAPI documents.

use super::call::{Call, http_method, may_be_text, parts};
use super::rows;
use crate::facts::{Builder, EdgeKind, Expr, ExprId, HOLE, NodeKind, States, slug};

pub const NAMES: &str =
    "NewRequest NewRequestWithContext assertRedirects axios fetch request uri urlopen useFetch useSWR";
const CONTEXTS: [&str; 4] = ["ctx", "Background", "Context", "TODO"];

pub fn apply(builder: &mut Builder, call: &Call) -> Option<()> {
    let facts = builder.facts();
    let (option, in_options) = (facts.option(&call.arguments, "method"), facts.option(&call.arguments, "url"));
    let (method, url): (Result<ExprId, &str>, ExprId) = match (call.name.as_str(), http_method(&call.name)) {
        ("fetch" | "useFetch" | "useSWR" | "urlopen" | "axios", _) => {
            let is_written = call.positional(1).is_none_or(|options| matches!(facts.expr(options), Expr::Mapping(_)));
            (option.ok_or(if is_written { "GET" } else { "ANY" }), in_options.or(call.positional(0))?)
        }
        ("NewRequest" | "request", _) if option.is_none() => (Ok(call.positional(0)?), call.positional(1)?),
        // Spring's `client.get().uri("/owners")`.
        ("uri", _) => (Err(http_method(parts(facts, call.receiver?)?.0)?), call.positional(0)?),
        // Django's assertion fetches the page too.
        ("assertRedirects", _) => (Err("GET"), call.positional(1)?),
        ("NewRequestWithContext", _) => (Ok(call.positional(1)?), call.positional(2)?),
        (_, Some(method)) if in_options.is_some() => (Err(method), in_options?),
        // With no receiver, it is a test's request builder, such as MockMvc's `get("/owners")`.
        (_, Some(method))
            if call.receiver.is_none()
                || call.is_on(facts, rows::CLIENTS)
                || rows::is_among(rows::REQUEST_ENDS, &call.name[method.len()..]) =>
        {
            // Go passes a context first.
            let is_context = |it: &ExprId| facts.last_name(*it).is_some_and(|name| CONTEXTS.contains(&name));
            (Err(method), call.positional(0).filter(|first| !is_context(first)).or(call.positional(1))?)
        }
        _ => (Ok(option?), in_options.or(facts.option(&call.arguments, "path"))?),
    };
    if !may_be_text(facts, url) || facts.spelling(url).is_some_and(|text| !text.contains('/') && !text.contains(HOLE)) {
        return None;
    }
    let written = match method {
        Ok(expr) => facts.spelling(expr).or_else(|| facts.last_name(expr)?.strip_prefix("Method")),
        Err(name) => Some(name),
    };
    let (written, path) = (written.map(str::to_uppercase), facts.spelling(url).and_then(path_of).map(str::to_owned));
    let (owner, line) = (call.site.owner, call.site.line);
    if let Some(path) = path {
        let method = written.as_deref().unwrap_or("ANY");
        let (id, name) = (format!("request::{method}::{}", slug(&path)), format!("{method} {path}"));
        let node =
            builder.resource(NodeKind::HttpRequest, &id, &name, (line, line), &[("method", method), ("route", &path)]);
        builder.edge(owner, EdgeKind::Requests, node, line);
    }
    let method = written.map_or(method.unwrap_or_default(), |name| builder.literal(&name));
    builder.state(owner, line, States::Request { client: call.receiver.unwrap_or_default(), method, url });
    Some(())
}

/// A URL's path, without a host or a base that is not known.
fn path_of(url: &str) -> Option<&str> {
    let path = match url.split_once("://") {
        Some((_, rest)) => &rest[rest.find('/')?..],
        None => url.strip_prefix(HOLE).unwrap_or(url),
    };
    path.split(['?', '#']).next().filter(|path| path.starts_with('/') && !path.contains(' '))
}
