//! One request for a page: who asks, and in which workspace and source. Both are in the address, so links can be shared.

use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Redirect, Response};
use http::request::Parts;
use http::{HeaderMap, Uri};
use maud::{Markup, html};
use sightline_bus::Channel;
use sightline_proto::catalog::{self, Source, Workspace};
use sightline_proto::common::Empty;
use sightline_proto::graph::Selector;
use sightline_proto::{Caller, Code, Status};

use super::Result;
use super::fields::{Fields, encode};
use super::session::{self, Session};
use super::view::layout::{self, Section};
use crate::Gateway;
use crate::http::authenticate;

const FIRST_PAGES: usize = 5;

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
        match Visit::open(gateway, &parts.uri, &parts.headers).await {
            Ok(Some(visit)) => Ok(visit),
            Ok(None) => Err(session::redirect_to_login(&parts.uri)),
            Err(failure) => Err(layout::refusal(&failure)),
        }
    }
}

impl Visit {
    /// None for someone who is not logged in.
    pub async fn open(gateway: &Gateway, uri: &Uri, headers: &HeaderMap) -> Result<Option<Visit>> {
        let query = Fields::of_query(uri);
        let workspace = Some(query.get("workspace")).filter(|name| !name.is_empty());
        let Some(session) = Session::of(headers) else { return Ok(None) };
        let caller = match authenticate(gateway, &session.token, workspace).await {
            Err(failure) if failure.code() == Code::Unauthenticated => return Ok(None),
            outcome => outcome?,
        };
        let mut catalog = catalog::client(gateway.bus.channel(&caller));
        let workspaces = catalog.list_workspaces(Empty {}).await.map(|answer| answer.into_inner().workspaces);
        let sources = catalog.list_sources(Empty {}).await.map(|answer| answer.into_inner().sources);
        Ok(Some(Visit { gateway: gateway.clone(), caller, query, workspaces: workspaces.unwrap_or_default(), sources }))
    }

    pub fn channel(&self) -> Channel {
        self.gateway.bus.channel(&self.caller)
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

    /// The address that was asked for, at `path`, with some fields changed.
    pub fn varied(&self, path: &str, changed: &[(&str, &str)]) -> String {
        let kept = self.query.pairs().filter(|(name, _)| changed.iter().all(|(given, _)| given != name));
        self.url(path, &kept.chain(changed.iter().copied()).collect::<Vec<_>>())
    }

    /// How many of a service's pages to read. A list that is cut links to the same address with more.
    pub fn pages(&self) -> Result<usize> {
        Ok(self.query.number("pages")?.unwrap_or(FIRST_PAGES).max(1))
    }

    pub fn more_link(&self, path: &str, list: &str) -> Markup {
        let pages = self.pages().unwrap_or(FIRST_PAGES).saturating_mul(4).to_string();
        html! { a href={ (self.varied(path, &[("pages", &pages)])) "#" (list) } { "Show more" } }
    }

    pub fn symbol_line_url(&self, source: &str, id: &str, line: u32) -> String {
        self.url("/ui/symbol", &[("id", id), ("line", &line.to_string()), ("source", source)]) + "#line"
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

    pub fn workspace_name(&self) -> &str {
        let known = self.workspaces.iter().find(|workspace| workspace.id == self.caller.workspace);
        known.map_or("", |workspace| &workspace.name)
    }
}

pub async fn not_found(visit: Visit) -> Response {
    layout::page(&visit, Section::Overview, "Not found", html! {}, Err(Status::not_found("there is no such page")))
}
