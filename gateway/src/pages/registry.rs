//! The workspace's other MCP servers, and their tools.

use axum::response::Response;
use maud::{Markup, html};
use serde_json::Value;
use sightline_proto::common::Empty;
use sightline_proto::registry::{self, Server, ServerFields, ServerName, Tool, ToolQuery, Tools, UpdateServerRequest};
use sightline_proto::{Scope, Status};

use super::Result;
use super::fields::Fields;
use super::view::layout::{self, Section};
use super::view::parts;
use super::visit::Visit;

const HERE: &str = "/ui/registry";
const FOUND_TOOLS: i64 = 20;

fn top() -> Markup {
    parts::heading("Registry", "Other MCP servers, whose tools agents find and call through this one.")
}

pub async fn show(visit: Visit) -> Response {
    layout::page(&visit, Section::Registry, "Registry", top(), body(&visit, &Fields::default()).await)
}

pub async fn change(visit: Visit, form: Fields) -> Response {
    let (action, target) =
        (format!("registry {}", form.get("action")), [form.get("name"), form.get("server")].concat());
    match visit.audited(&action, &target, carry_out(&visit, &form)).await {
        Ok(server) => visit.redirect(HERE, &[("server", &server)]),
        Err(failure) => layout::page_after(&failure, &visit, Section::Registry, top(), body(&visit, &form).await),
    }
}

/// Gives the id of the server whose tools to show next.
async fn carry_out(visit: &Visit, form: &Fields) -> Result<String> {
    let (mut registry, mut server) = (registry::client(visit.channel()), form.get("server").to_owned());
    let given = |name: &str| Some(form.get(name).trim().to_owned()).filter(|value| !value.is_empty());
    match form.get("action") {
        "add" => {
            let [name, description, url, transport, access_token] =
                ["name", "description", "url", "transport", "token"].map(given);
            let fields = ServerFields { name, description, url, transport, access_token, ..ServerFields::default() };
            server = registry.create_server(fields).await?.into_inner().id;
        }
        "sync" => {}
        status @ ("active" | "inactive") => {
            let fields = Some(ServerFields { status: Some(status.to_owned()), ..ServerFields::default() });
            return Ok(registry.update_server(UpdateServerRequest { server, fields }).await?.into_inner().id);
        }
        "remove" => return registry.remove_server(ServerName { server }).await.map(|_| String::new()),
        _ => return Err(Status::invalid_argument("`action` must be add, sync, active, inactive or remove")),
    }
    match registry.sync_server(ServerName { server: server.clone() }).await?.into_inner().failure {
        Some(failure) => Err(Status::unavailable(format!(
            "the server is registered, but its tools were not read: {}",
            failure.message
        ))),
        None => Ok(server),
    }
}

/// `form` is one that was refused, whose values are offered again.
async fn body(visit: &Visit, form: &Fields) -> Result {
    let mut registry = registry::client(visit.channel());
    let (servers, query) = (registry.list_servers(Empty {}).await?.into_inner().servers, visit.query.get("q").trim());
    let tools = match servers.iter().find(|server| server.id == visit.query.get("server")) {
        _ if !query.is_empty() => {
            let found =
                registry.find_tools(ToolQuery { query: query.to_owned(), limit: FOUND_TOOLS, ..ToolQuery::default() });
            tools("Matching tools", found.await?.get_ref())
        }
        Some(server) => tools(
            &format!("Tools of {}", server.name),
            registry.list_tools(ServerName { server: server.id.clone() }).await?.get_ref(),
        ),
        None => html! {},
    };
    Ok(html! {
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
                    section.card #servers {
                        h2 { "Servers " span.count { (servers.len()) } }
                        div.scroll { table {
                            thead { tr { th { "Name" } th { "State" } th.number { "Tools" } th { "Synced" } th {} } }
                            tbody { @for server in &servers { (row(visit, server)) } }
                        } }
                    }
                    (tools)
                }
            }
            (add_form(visit, form))
        }
    })
}

fn row(visit: &Visit, server: &Server) -> Markup {
    let (tone, switch_to, switch) = match server.status.as_str() {
        "inactive" => ("off", "active", "Enable"),
        "error" => ("bad", "inactive", "Disable"),
        _ => ("good", "inactive", "Disable"),
    };
    let which = html! { input type="hidden" name="server" value=(server.id); };
    html! {
        tr {
            td.wide {
                a data-row href=(visit.url(HERE, &[("server", &server.id)])) { (server.name) }
                p.path { (server.url.as_deref().or(server.command.as_deref()).unwrap_or_default()) }
                @for remark in server.description.iter().chain(&server.last_error) { p.hint.sentence { (remark) } }
            }
            td { span class={ "state " (tone) } { (server.status) } }
            td.number { (server.tool_count) }
            td { @match &server.last_synced_at { Some(time) => (parts::when(time)), None => "never" } }
            td.end {
                @if visit.caller.may(Scope::Write) {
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

fn tools(title: &str, found: &Tools) -> Markup {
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
            @if found.tools.is_empty() { p.hint { "None. A server's tools are known once it has been synced." } }
            (parts::rows(&found.tools.iter().map(row).collect::<Vec<_>>()))
            @for warning in &found.warnings { p.hint.sentence { (parts::prose(warning)) } }
        }
    }
}

fn add_form(visit: &Visit, form: &Fields) -> Markup {
    html! {
        section.card {
            h2 { "Add a server" }
            @if visit.caller.may(Scope::Write) {
                form.stack method="post" action=(visit.url(HERE, &[])) autocomplete="off" {
                    label { "Name" input name="name" required value=(form.get("name")); }
                    label { "URL" input type="url" name="url" required value=(form.get("url")) placeholder="https://example.com/mcp"; }
                    label { "Transport" select name="transport" { option { "streamable-http" } option selected[form.get("transport") == "sse"] { "sse" } } }
                    label { "Bearer token" input type="password" name="token" placeholder="Optional; never shown again" autocomplete="new-password"; }
                    label { "Description" input name="description" value=(form.get("description")) placeholder="Optional; helps agents find it"; }
                    button.primary name="action" value="add" { "Add and sync" }
                }
            } @else {
                p.hint { "This needs a token with the " code { "write" } " scope." }
            }
        }
    }
}
