//! The workspace's other MCP servers, and their tools.

use axum::response::Response;
use maud::{Markup, html};
use serde_json::Value;
use sightline_proto::common::Empty;
use sightline_proto::registry::{self, Server, ServerFields, ServerName, Tool, ToolQuery, Tools, UpdateServerRequest};
use sightline_proto::{Scope, Status};

use super::Result;
use super::fields::Fields;
use super::submission::Submission;
use super::view::layout::{self, Section};
use super::view::parts;
use super::visit::Visit;

const HERE: &str = "/ui/registry";
const FOUND_TOOLS: i64 = 20;
const MOST_TOOLS: i64 = 100;
/// The service speaks of the fields of its REST API.
const FORM_WORDS: [(&str, &str); 5] = [
    ("give `authConfig` again, or null", "type the bearer token again, or forget it"),
    ("put them in `authConfig`", "give a bearer token instead"),
    ("`authConfig`", "the bearer token"),
    ("set its `status` to `active`", "enable it first"),
    ("`url`", "the URL"),
];

fn top() -> Markup {
    parts::heading("Registry", "Other MCP servers, whose tools agents find and call through this one.")
}

pub async fn show(visit: Visit) -> Response {
    layout::page(&visit, Section::Registry, "Registry", top(), body(&visit, &Fields::default()).await)
}

pub async fn change(submission: Submission) -> Response {
    let Submission { visit, form, .. } = &submission;
    let action = form.get("action");
    let target = if form.has("server") { form.get("server") } else { form.get("name") };
    match submission.carry_out(&format!("registry {action}"), target, carry_out(visit, form)).await {
        Ok(server) if action == "remove" => visit.redirect(HERE, &[("removed", &server.name)]),
        Ok(server) => visit.redirect(HERE, &[("server", &server.id), ("done", action)]),
        Err(reason) => submission.show_again(&reason, Section::Registry, top(), body(visit, form).await),
    }
}

fn in_form_words(failure: Status) -> Status {
    let message = FORM_WORDS.iter().fold(failure.message().to_owned(), |text, (from, to)| text.replace(from, to));
    Status::new(failure.code(), message)
}

fn server_fields(form: &Fields) -> ServerFields {
    // A field that the form lacks stays as it is.
    let [name, description, url, transport, token] =
        ["name", "description", "url", "transport", "token"].map(|name| Some(form.all(name).next()?.trim().to_owned()));
    let access_token = token.filter(|token| !token.is_empty());
    let auth_type = match &access_token {
        Some(_) => Some("bearer".to_owned()),
        None => form.has("forget").then(|| "none".to_owned()),
    };
    ServerFields { name, description, url, transport, access_token, auth_type, ..ServerFields::default() }
}

/// Gives the server that was acted on. If its tools cannot be read, its own record says why.
async fn carry_out(visit: &Visit, form: &Fields) -> Result<Server> {
    let mut registry = registry::client(visit.channel());
    let named = ServerName { server: form.get("server").to_owned() };
    let update = |fields| UpdateServerRequest { server: named.server.clone(), fields: Some(fields) };
    let action = form.get("action");
    let server = match action {
        "add" => registry.create_server(server_fields(form)).await,
        "save" => registry.update_server(update(server_fields(form))).await,
        "active" | "inactive" => {
            registry
                .update_server(update(ServerFields { status: Some(action.to_owned()), ..ServerFields::default() }))
                .await
        }
        "sync" | "remove" => registry.get_server(named.clone()).await,
        _ => return Err(Status::invalid_argument("`action` must be add, save, sync, active, inactive or remove")),
    };
    let server = server.map_err(in_form_words)?.into_inner();
    if action == "remove" {
        registry.remove_server(named).await?;
    } else if action == "sync" || server.status != "inactive" {
        registry.sync_server(ServerName { server: server.id.clone() }).await.map_err(in_form_words)?;
    }
    Ok(server)
}

/// What the last form did to `server`.
fn outcome(action: &str, server: &Server) -> Markup {
    let verb = match action {
        "add" => "Added",
        "save" => "Saved",
        "sync" if server.last_error.is_some() => "Tried",
        "sync" => "Synced",
        "active" => "Enabled",
        "inactive" => "Disabled",
        _ => return html! {},
    };
    let done = html! { (verb) " " strong { (server.name) } };
    match &server.last_error {
        _ if server.status == "inactive" => parts::success(html! { (done) ". Agents do not see its tools." }),
        Some(error) => html! {
            div.notice.bad role="alert" { (done) ", but its tools cannot be read: " (parts::prose(error)) ". " a href="#server" { "Correct it" } }
        },
        None => parts::success(html! { (done) ": " (parts::count(server.tool_count, "tool")) "." }),
    }
}

async fn found_tools(visit: &Visit, query: &str) -> Result {
    let limit = if visit.query.has("all") { MOST_TOOLS } else { FOUND_TOOLS };
    let request = ToolQuery { query: query.to_owned(), limit, ..ToolQuery::default() };
    let found = registry::client(visit.channel()).find_tools(request).await?.into_inner();
    let if_none = format!("No match among the {} of the enabled servers.", parts::count(found.total, "tool"));
    Ok(html! {
        (tools("Matching tools", &if_none, &found))
        @if found.tools.len() as i64 == MOST_TOOLS {
            p.hint { "These are the best " (MOST_TOOLS) ". Choose a server to see all of its tools." }
        } @else if found.tools.len() as i64 == limit {
            p { a.button href=(visit.url(HERE, &[("q", query), ("all", "1")])) { "Show more" } }
        }
    })
}

/// `form` is one that did nothing, whose values are offered again.
async fn body(visit: &Visit, form: &Fields) -> Result {
    let mut registry = registry::client(visit.channel());
    let (servers, query) = (registry.list_servers(Empty {}).await?.into_inner().servers, visit.query.get("q").trim());
    let id = if form.get("action") == "save" { form.get("server") } else { visit.query.get("server") };
    let chosen = servers.iter().find(|server| server.id == id);
    let own_tools = match chosen {
        Some(server) => {
            let listed = registry.list_tools(ServerName { server: server.id.clone() }).await?;
            let if_none = if server.last_synced_at.is_some() { "It has none." } else { "It has not been synced." };
            tools(&format!("Tools of {}", server.name), if_none, listed.get_ref())
        }
        None => html! {},
    };
    let removed = Some(visit.query.get("removed"))
        .filter(|name| !name.is_empty() && servers.iter().all(|server| server.name != *name));
    Ok(html! {
        @if let Some(server) = chosen { (outcome(visit.query.get("done"), server)) }
        @if let Some(name) = removed { (parts::success(html! { "Removed " strong { (name) } "." })) }
        div.split {
            div {
                @if servers.is_empty() {
                    (parts::empty("No servers yet", "Add one here, or bring in a client's whole list with `sightline registry import`."))
                } @else {
                    form.query role="search" action=(HERE) {
                        input type="search" name="q" value=(query) aria-label="Find a tool" placeholder="Find a tool by what it does";
                        (visit.place_inputs())
                        button { "Find" }
                    }
                    @if !query.is_empty() { (found_tools(visit, query).await?) }
                    section.card #servers {
                        h2 { "Servers " span.count { (servers.len()) } }
                        div.scroll { table {
                            thead { tr { th { "Name" } th { "State" } th.number { "Tools" } th { "Synced" } th {} } }
                            tbody { @for server in &servers { (row(visit, server)) } }
                        } }
                    }
                    @if query.is_empty() { (own_tools) }
                }
            }
            (server_form(visit, chosen, form))
        }
    })
}

fn row(visit: &Visit, server: &Server) -> Markup {
    let (tone, state) = match (server.status.as_str(), &server.last_error, &server.last_synced_at) {
        ("inactive", ..) => ("off", "inactive"),
        (_, Some(_), _) => ("bad", "error"),
        (_, None, None) => ("warn", "not synced"),
        (_, None, Some(_)) => ("good", "active"),
    };
    let (switch_to, switch) = if state == "inactive" { ("active", "Enable") } else { ("inactive", "Disable") };
    let url = visit.url(HERE, &[("server", &server.id)]);
    let which = html! { input type="hidden" name="server" value=(server.id); };
    html! {
        tr {
            td.wide {
                a data-row href={ (url) "#tools" } { (server.name) }
                p.path { (server.url.as_deref().or(server.command.as_deref()).unwrap_or_default()) }
                @for remark in server.description.iter().chain(&server.last_error) { p.hint { (parts::sentence(remark)) } }
            }
            td { span class={ "state " (tone) } { (state) } }
            td.number data-label="Tools" { (server.tool_count) }
            td data-label="Synced" { @match &server.last_synced_at { Some(time) => (parts::when(time)), None => "never" } }
            td.end {
                @if visit.caller.may(Scope::Write) {
                    a.button.small href={ (url) "#server" } { "Edit" }
                    form method="post" action=(visit.url(HERE, &[])) {
                        (which)
                        button.small name="action" value="sync" disabled[tone == "off"] { "Sync" }
                        button.small name="action" value=(switch_to) { (switch) }
                    }
                    form method="post" action=(visit.url(HERE, &[])) data-confirm={ "Remove " (server.name) " and its stored credentials?" } {
                        (which) button.small.danger name="action" value="remove" { "Remove" }
                    }
                }
            }
        }
    }
}

fn tools(title: &str, if_none: &str, found: &Tools) -> Markup {
    let row = |tool: &Tool| {
        let definition: Value = serde_json::from_str(&tool.definition).unwrap_or_default();
        html! {
            strong.name { (tool.name) } span.tag { (tool.server_name) }
            span.below { (parts::clip_end(definition["description"].as_str().unwrap_or_default(), 400)) }
            details.more.below { summary { "Definition" } pre { (format!("{definition:#}")) } }
        }
    };
    html! {
        section.card #tools {
            h2 { (title) " " span.count { (found.tools.len()) } }
            @if found.tools.is_empty() { p.hint { (if_none) } }
            (parts::rows(&found.tools.iter().map(row).collect::<Vec<_>>()))
            @for warning in &found.warnings { p.hint { (parts::sentence(warning)) } }
        }
    }
}

/// Corrects `server`, or else adds one.
fn server_form(visit: &Visit, server: Option<&Server>, typed: &Fields) -> Markup {
    let stored = server.cloned().unwrap_or_default();
    let was_typed = matches!(typed.get("action"), "add" | "save");
    let value = |name: &str, stored: Option<&String>| {
        if was_typed { typed.get(name).to_owned() } else { stored.cloned().unwrap_or_default() }
    };
    let token_hint =
        if stored.has_token { "Leave empty to keep the credentials" } else { "Optional; never shown again" };
    html! {
        section.card #server {
            @match server {
                Some(server) => h2 { "Edit " (server.name) small { a href=(visit.url(HERE, &[])) { "Add another" } } },
                None => h2 { "Add a server" },
            }
            @if visit.caller.may(Scope::Write) {
                form.stack method="post" action=(visit.url(HERE, &[])) autocomplete="off" {
                    label { "Name" input name="name" required value=(value("name", Some(&stored.name))); }
                    @if stored.command.is_none() {
                        @let is_sse = value("transport", Some(&stored.transport)) == "sse";
                        label { "URL" input type="url" name="url" required value=(value("url", stored.url.as_ref())) placeholder="https://example.com/mcp"; }
                        label { "Transport" select name="transport" { option { "streamable-http" } option selected[is_sse] { "sse" } } }
                        label { "Bearer token" input type="password" name="token" value=(value("token", None)) placeholder=(token_hint) autocomplete="new-password"; }
                        @if stored.has_token {
                            label.check { input type="checkbox" name="forget" checked[typed.has("forget")]; "Forget the stored credentials" }
                        }
                    }
                    label { "Description" input name="description" value=(value("description", stored.description.as_ref())) placeholder="Optional; helps agents find it"; }
                    @if server.is_some() {
                        input type="hidden" name="server" value=(stored.id);
                        button.primary name="action" value="save" { "Save and sync" }
                    } @else {
                        button.primary name="action" value="add" { "Add and sync" }
                    }
                }
            } @else {
                p.hint { "This needs a token with the " code { "write" } " scope." }
            }
        }
    }
}
