//! The workspace's sources: adding a git repository, fetching one now, and removing any.

use std::time::Duration;

use axum::response::Response;
use maud::{Markup, html};
use sightline_proto::catalog::{self, AddSourceRequest, AddedSource, Source, SourceSelector, SourceState};
use sightline_proto::common::Empty;
use sightline_proto::{Scope, Status};

use super::Result;
use super::fields::Fields;
use super::submission::Submission;
use super::view::layout::{self, Section};
use super::view::parts::{self, count, number};
use super::visit::Visit;

const HERE: &str = "/ui/sources";
/// How long a form waits for a fetch. A slower one goes on, and the list says how it ended.
const PATIENCE: Duration = Duration::from_secs(15);

fn top() -> Markup {
    parts::heading("Sources", "The repositories and folders that this workspace indexes.")
}

pub async fn show(visit: Visit) -> Response {
    layout::page(&visit, Section::Overview, "Sources", top(), body(&visit, &Fields::default()).await)
}

pub async fn change(submission: Submission) -> Response {
    let Submission { visit, form, .. } = &submission;
    let (action, name) = (form.get("action"), form.get("name").trim());
    match submission.carry_out(&format!("sources {action}"), name, carry_out(visit, form)).await {
        // Not after a redirect, which would put the secret in an address.
        Ok(Some(added)) => {
            let top = html! { (top()) (webhook(visit, added)) };
            layout::page(visit, Section::Overview, "Sources", top, body(visit, &Fields::default()).await)
        }
        Ok(None) => {
            let source = if action == "remove" { "" } else { visit.source_name() };
            visit.redirect(HERE, &[("done", action), ("name", name), ("source", source)])
        }
        Err(reason) => {
            let typed = if action == "add" { form.clone() } else { Fields::default() };
            submission.show_again(&reason, Section::Overview, top(), body(visit, &typed).await)
        }
    }
}

async fn carry_out(visit: &Visit, form: &Fields) -> Result<Option<AddedSource>> {
    let mut catalog = catalog::client(visit.channel());
    let selector = SourceSelector { source_name: form.get("name").trim().to_owned(), ..SourceSelector::default() };
    match form.get("action") {
        "add" => {
            let added = catalog.add_source(new_source(form)).await?.into_inner();
            if let Err(failure) = sync(visit, selector.clone()).await {
                // The name is then free for the corrected form.
                catalog.remove_source(selector).await?;
                let message = format!("the repository cannot be read, so it was not added: {}", failure.message());
                return Err(Status::failed_precondition(message));
            }
            Ok(Some(added))
        }
        "sync" => sync(visit, selector).await.map(|()| None),
        "remove" => catalog.remove_source(selector).await.map(|_| None),
        _ => Err(Status::invalid_argument("`action` must be add, sync or remove")),
    }
}

fn new_source(form: &Fields) -> AddSourceRequest {
    let [name, url, r#ref, username, token] =
        ["name", "url", "ref", "username", "token"].map(|name| form.get(name).trim().to_owned());
    let [ssh_key, known_hosts] = ["ssh_key", "known_hosts"].map(|name| form.lines(name));
    AddSourceRequest { name, url, r#ref, username, token, ssh_key, known_hosts, ..AddSourceRequest::default() }
}

async fn sync(visit: &Visit, selector: SourceSelector) -> Result<()> {
    match tokio::time::timeout(PATIENCE, catalog::client(visit.channel()).sync(selector)).await {
        Ok(Err(failure)) => Err(failure),
        Ok(Ok(_)) | Err(_) => Ok(()),
    }
}

fn webhook(visit: &Visit, added: AddedSource) -> Markup {
    let name = added.source.unwrap_or_default().name;
    let about = html! {
        strong { "Added " a href=(visit.url("/ui", &[("source", &name)])) { (name) } "." }
        " To have it fetched at each push, give the repository a webhook to "
        code { "/workspaces/" (visit.workspace_name()) "/sources/" (name) "/webhook" }
        " with this secret, which is shown only this once."
    };
    parts::secret(about, "The webhook's secret", &added.webhook_secret.unwrap_or_default())
}

async fn body(visit: &Visit, typed: &Fields) -> Result {
    let states = catalog::client(visit.channel()).inspect(Empty {}).await?.into_inner().sources;
    let name = visit.query.get("name");
    let sources = || states.iter().filter_map(|state| state.source.as_ref());
    let is_busy = sources().any(|source| source.revision == 0 && source.stale.is_none());
    Ok(html! {
        @match (visit.query.get("done"), sources().find(|source| source.name == name)) {
            ("remove", None) => (parts::success(html! { "Removed " strong { (name) } "." })),
            ("sync", Some(source)) => (parts::success(html! { "Asked " strong { (name) } " for its changes. It is at revision " (source.revision) "." })),
            _ => {},
        }
        div.split {
            div #live data-live data-refresh=(if is_busy { 2 } else { 30 }) {
                @if states.is_empty() {
                    (parts::empty("No sources yet", "Add a repository here, or send a folder with `sightline push`."))
                } @else {
                    (card(visit, &states, true))
                }
            }
            (add_form(visit, typed))
        }
    })
}

pub fn freshness(state: &SourceState) -> Markup {
    let source = state.source.clone().unwrap_or_default();
    let (tone, text) = match (&source.stale, source.revision, state.pending) {
        (Some(_), 0, _) => ("bad", "failed".to_owned()),
        (Some(_), ..) => ("bad", "stale".to_owned()),
        (_, 0, _) => ("busy", "indexing".to_owned()),
        (_, _, Some(pending @ 1..)) => ("warn", format!("{} to take in", count(pending, "change"))),
        (_, _, Some(0)) => ("good", "up to date".to_owned()),
        // Nothing here says whether the remote has moved on.
        (_, _, None) => ("good", "indexed".to_owned()),
    };
    html! { span class={ "state " (tone) } { (text) } }
}

pub fn origin(source: &Source) -> String {
    let kind = if source.watched && source.kind == "folder" { "watched folder" } else { &source.kind };
    let commit = source.commit.as_ref().map(|commit| format!("{commit:.10}")).unwrap_or_default();
    let known = [kind, &source.location, source.r#ref.as_deref().unwrap_or_default(), &commit];
    known.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

pub fn card(visit: &Visit, states: &[SourceState], with_buttons: bool) -> Markup {
    let may_write = visit.caller.may(Scope::Write);
    html! {
        section.card #sources {
            h2 {
                "Sources " span.count { (states.len()) }
                @if may_write && !with_buttons { small { a href=(visit.url(HERE, &[])) { "Add or remove" } } }
            }
            div.scroll { table {
                thead { tr { th { "Name" } th { "State" } th.number { "Files" } th { "Last change" } th {} } }
                tbody {
                    @for (state, source) in states.iter().filter_map(|state| Some((state, state.source.as_ref()?))) {
                        tr {
                            td.wide {
                                a data-row href=(visit.url("/ui", &[("source", &source.name)])) { (source.name) }
                                p.path { (origin(source)) }
                                @if let Some(cause) = &source.stale { p.hint.caveat { (parts::sentence(cause)) } }
                            }
                            td { (freshness(state)) }
                            td.number data-label="Files" { (number(state.files)) }
                            td data-label="Changed" { @match &source.published_at { Some(time) => (parts::when(time)), None => "never" } }
                            td.end { @if may_write && with_buttons { (buttons(visit, source)) } }
                        }
                    }
                }
            } }
        }
    }
}

fn buttons(visit: &Visit, source: &Source) -> Markup {
    let action = visit.url(HERE, &[]);
    let which = html! { input type="hidden" name="name" value=(source.name); };
    html! {
        @if source.kind == "git" {
            form method="post" action=(action) { (which) button.small name="action" value="sync" { "Fetch now" } }
        }
        form method="post" action=(action) data-confirm={ "Remove " (source.name) " and its index? Its files and the decisions on them stay." } {
            (which) button.small.danger name="action" value="remove" { "Remove" }
        }
    }
}

fn add_form(visit: &Visit, typed: &Fields) -> Markup {
    html! {
        section.card {
            h2 { "Add a git repository" }
            @if visit.caller.may(Scope::Write) {
                form.stack method="post" action=(visit.url(HERE, &[])) autocomplete="off" {
                    label { "Name" input name="name" required value=(typed.get("name")); }
                    label { "URL" input name="url" required value=(typed.get("url")) placeholder="https://example.com/team/app.git"; }
                    label { "Branch, tag or commit" input name="ref" value=(typed.get("ref")) placeholder="The default branch"; }
                    label { "Access token" input type="password" name="token" value=(typed.get("token")) placeholder="For a private repository" autocomplete="new-password"; }
                    details.more open[["username", "ssh_key", "known_hosts"].into_iter().any(|name| typed.has(name))] {
                        summary { "A user name, or SSH" }
                        div.stack {
                            label { "User name" input name="username" value=(typed.get("username")) placeholder="If the token needs one"; }
                            label { "SSH private key" textarea name="ssh_key" rows="3" spellcheck="false" { (typed.get("ssh_key")) } }
                            label { "The server's lines of known_hosts" textarea name="known_hosts" rows="2" spellcheck="false" { (typed.get("known_hosts")) } }
                        }
                    }
                    button.primary name="action" value="add" { "Add and index" }
                }
            } @else {
                p.hint { "This needs a token with the " code { "write" } " scope." }
            }
        }
    }
}
