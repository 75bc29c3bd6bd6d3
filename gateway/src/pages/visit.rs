//! One request for a page: who asks, and in which workspace and source. Both are in the address, so links can be shared.

use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Redirect, Response};
use http::request::Parts;
use maud::{Markup, html};
use sightline_bus::Channel;
use sightline_proto::catalog::{self, Source, Workspace};
use sightline_proto::common::Empty;
use sightline_proto::graph::Selector;
use sightline_proto::{Caller, Code, Status, error_code};

use super::Result;
use super::fields::{Fields, encode};
use super::session::Session;
use super::view::layout::{self, Section};
use crate::Gateway;
use crate::http::authenticate;

pub struct Visit {
    pub gateway: Gateway,
    pub caller: Caller,
    pub query: Fields,
    pub workspaces: Vec<Workspace>,
    /// A token without `read` cannot list them, but may still manage tokens.
    sources: Result<Vec<Source>>,
}

impl FromRequestParts<Gateway> for Visit {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, gateway: &Gateway) -> Result<Visit, Response> {
        let query = Fields::of_query(&parts.uri);
        let workspace = Some(query.get("workspace")).filter(|name| !name.is_empty());
        let to_login = || {
            let next = parts.uri.path_and_query().map_or("", |address| address.as_str());
            Redirect::to(&format!("/ui/login?{}", encode([("next", next)]))).into_response()
        };
        let session = Session::of(&parts.headers).ok_or_else(to_login)?;
        let caller =
            authenticate(gateway, &session.token, workspace).await.map_err(|failure| match failure.code() {
                Code::Unauthenticated => to_login(),
                _ => layout::refusal(&failure),
            })?;
        let mut catalog = catalog::client(gateway.bus.channel(&caller));
        let workspaces = catalog.list_workspaces(Empty {}).await.map(|answer| answer.into_inner().workspaces);
        let sources = catalog.list_sources(Empty {}).await.map(|answer| answer.into_inner().sources);
        Ok(Visit { gateway: gateway.clone(), caller, query, workspaces: workspaces.unwrap_or_default(), sources })
    }
}

impl Visit {
    pub fn channel(&self) -> Channel {
        self.gateway.bus.channel(&self.caller)
    }

    /// Carries out a form's change, and notes it in the audit log under the page and the button that was pressed.
    pub async fn audited<T>(&self, action: &str, target: &str, change: impl Future<Output = Result<T>>) -> Result<T> {
        let audit = self.gateway.bus.audit(&self.caller, &format!("page {action:.40}"), &format!("{target:.200}"));
        let outcome = change.await;
        audit.finish(outcome.as_ref().map_or_else(|failure| error_code(failure.code()), |_| "ok")).await;
        outcome
    }

    pub fn sources(&self) -> &[Source] {
        self.sources.as_deref().unwrap_or_default()
    }

    /// The source in the address, or else the first. None in a workspace that has none.
    pub fn source(&self) -> Result<Option<&Source>> {
        let sources = self.sources.as_ref().map_err(Status::clone)?;
        match self.query.get("source") {
            "" => Ok(sources.first()),
            name => match sources.iter().find(|source| source.name == name) {
                None => Err(Status::not_found(format!("this workspace has no source `{name}`"))),
                found => Ok(found),
            },
        }
    }

    pub fn source_name(&self) -> &str {
        self.source().ok().flatten().map_or(self.query.get("source"), |source| &source.name)
    }

    pub fn graph(&self) -> Option<Selector> {
        Some(Selector { source_name: self.source_name().to_owned(), ..Selector::default() })
    }

    fn place(&self) -> [(&'static str, &str); 2] {
        [("workspace", self.query.get("workspace")), ("source", self.source_name())]
    }

    /// An address in the same workspace and source, unless `fields` names others.
    pub fn url(&self, path: &str, fields: &[(&str, &str)]) -> String {
        let kept = self.place().into_iter().filter(|(name, _)| fields.iter().all(|(given, _)| given != name));
        let query = encode(fields.iter().copied().chain(kept.map(|(name, value)| (name as &str, value))));
        if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
    }

    pub fn symbol_url(&self, source: &str, id: &str) -> String {
        self.url("/ui/symbol", &[("id", id), ("source", source)])
    }

    /// Line 0 is the file as a whole.
    pub fn file_url(&self, source: &str, path: &str, line: u32) -> String {
        match line {
            0 => self.url("/ui/file", &[("path", path), ("source", source)]),
            _ => self.url("/ui/file", &[("path", path), ("line", &line.to_string()), ("source", source)]) + "#line",
        }
    }

    /// Keeps the workspace and source across a form that replaces the query string.
    pub fn place_inputs(&self) -> Markup {
        html! {
            @for (name, value) in self.place() {
                @if !value.is_empty() { input type="hidden" name=(name) value=(value); }
            }
        }
    }

    pub fn redirect(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        Redirect::to(&self.url(path, fields)).into_response()
    }
}

pub async fn not_found(visit: Visit) -> Response {
    layout::page(&visit, Section::Overview, "Not found", html! {}, Err(Status::not_found("there is no such page")))
}
