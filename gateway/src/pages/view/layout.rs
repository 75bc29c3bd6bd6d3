//! The frame around every page.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use maud::{DOCTYPE, Markup, html};
use sightline_proto::{Status, http_status};

use super::parts;
use crate::pages::visit::Visit;
use crate::pages::{Result, assets};

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Overview,
    Search,
    Impact,
    Knowledge,
    Registry,
    Tokens,
}

impl Section {
    const ALL: [Section; 6] =
        [Section::Overview, Section::Search, Section::Impact, Section::Knowledge, Section::Registry, Section::Tokens];

    pub fn name(self) -> &'static str {
        self.name_and_path().0
    }

    fn name_and_path(self) -> (&'static str, &'static str) {
        match self {
            Section::Overview => ("Overview", "/ui"),
            Section::Search => ("Search", "/ui/search"),
            Section::Impact => ("Impact", "/ui/impact"),
            Section::Knowledge => ("Knowledge", "/ui/knowledge"),
            Section::Registry => ("Registry", "/ui/registry"),
            Section::Tokens => ("Tokens", "/ui/tokens"),
        }
    }
}

pub fn status_of(failure: Option<&Status>) -> StatusCode {
    StatusCode::from_u16(failure.map_or(200, |failure| http_status(failure.code()))).unwrap_or_default()
}

fn document(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Sightline" }
                link rel="icon" href=(assets::url("icon.svg"));
                link rel="stylesheet" href=(assets::url("style.css"));
                script src=(assets::url("script.js")) {}
            }
            body { (body) }
        }
    }
}

fn brand(href: &str) -> Markup {
    html! { a.brand href=(href) { img src=(assets::url("icon.svg")) alt="" width="24" height="24"; "Sightline" } }
}

/// A page for someone who is in no workspace.
pub fn bare(title: &str, body: Markup) -> Markup {
    document(title, html! { main.bare { (brand("/ui")) section.card { (body) } } })
}

pub fn refusal(failure: &Status) -> Response {
    let body = html! { (parts::failure(failure)) p { a href="/ui" { "Back to the overview" } } };
    (status_of(Some(failure)), bare("Refused", body)).into_response()
}

/// `top` stays even if `body` failed, so that a form can be corrected.
pub fn page(visit: &Visit, section: Section, title: &str, top: Markup, body: Result) -> Response {
    let status = status_of(body.as_ref().err());
    let frame = html! {
        a.skip href="#main" { "Skip to the content" }
        (bar(visit, section))
        main #main tabindex="-1" { (top) (body.unwrap_or_else(|failure| parts::failure(&failure))) }
        footer {
            span { kbd { "/" } " search" }
            span { kbd { "j" } kbd { "k" } " next and previous" }
            span { kbd { "g" } " then a page's initial" }
            span.version { "Sightline " (env!("CARGO_PKG_VERSION")) }
        }
    };
    (status, document(title, frame)).into_response()
}

/// A page that tells of `failure` in its own way.
pub fn failed(failure: &Status, page: Response) -> Response {
    (status_of(Some(failure)), page).into_response()
}

fn bar(visit: &Visit, current: Section) -> Markup {
    let here = current.name_and_path().1;
    let workspaces = visit
        .workspaces
        .iter()
        .map(|other| (&*other.name, visit.url(here, &[("workspace", &other.name), ("source", "")])));
    let sources = visit.sources().iter().map(|other| (&*other.name, visit.url(here, &[("source", &other.name)])));
    html! {
        header.bar {
            (brand(&visit.url("/ui", &[])))
            nav aria-label="Pages" {
                @for section in Section::ALL {
                    @let (name, path) = section.name_and_path();
                    a href=(visit.url(path, &[])) data-key=(name[..1].to_lowercase())
                        aria-current=[(section == current).then_some("page")] { (name) }
                }
            }
            div.tools {
                @if !visit.workspace_name().is_empty() { (switcher("Workspace", visit.workspace_name(), workspaces)) }
                @if !visit.sources().is_empty() { (switcher("Source", visit.source_name(), sources)) }
                button.icon #theme type="button" aria-label="Switch between light and dark" title="Light or dark" {
                    svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true" {
                        circle cx="8" cy="8" r="6.25" fill="none" stroke="currentColor" stroke-width="1.5" {}
                        path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" {}
                    }
                }
                details.menu #account {
                    summary { span { (visit.caller.subject) } }
                    div {
                        p.hint { "Scopes: " (visit.caller.scopes().map(|scope| scope.name()).collect::<Vec<_>>().join(", ")) }
                        form method="post" action="/ui/logout" { button { "Log out" } }
                    }
                }
            }
        }
    }
}

fn switcher<'a>(what: &str, current: &str, choices: impl Iterator<Item = (&'a str, String)>) -> Markup {
    html! {
        details.menu id=(what.to_lowercase()) {
            summary { small { (what) } span { (current) } }
            div { @for (name, url) in choices { a href=(url) aria-current=[(name == current).then_some("true")] { (name) } } }
        }
    }
}
