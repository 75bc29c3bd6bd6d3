//! Making and revoking the workspace's tokens.

use axum::response::Response;
use jiff::Timestamp;
use maud::{Markup, html};
use sightline_proto::catalog::{self, CreateTokenRequest, NewToken, Token, TokenName};
use sightline_proto::common::Empty;
use sightline_proto::{Scope, Status};

use super::Result;
use super::fields::Fields;
use super::submission::Submission;
use super::view::layout::{self, Section};
use super::view::parts;
use super::visit::Visit;

const HERE: &str = "/ui/tokens";
const LIFETIMES: [(&str, &str); 4] = [("90", "In 90 days"), ("7", "In 7 days"), ("365", "In a year"), ("", "Never")];

fn top() -> Markup {
    parts::heading("Tokens", "Who may use this workspace, and for what.")
}

pub async fn show(visit: Visit) -> Response {
    layout::page(&visit, Section::Tokens, "Tokens", top(), body(&visit, None).await)
}

pub async fn change(submission: Submission) -> Response {
    let Submission { visit, form, .. } = &submission;
    let (action, target) = (format!("tokens {}", form.get("action")), [form.get("name"), form.get("token")].concat());
    match submission.carry_out(&action, &target, carry_out(visit, form)).await {
        Ok(None) => visit.redirect(HERE, &[("revoked", form.get("token"))]),
        // Not after a redirect, which would put the secret in an address.
        Ok(Some(made)) => {
            layout::page(visit, Section::Tokens, "Tokens", html! { (top()) (secret(made)) }, body(visit, None).await)
        }
        Err(reason) => {
            let typed = Some(form).filter(|form| form.get("action") == "create");
            submission.show_again(&reason, Section::Tokens, top(), body(visit, typed).await)
        }
    }
}

async fn carry_out(visit: &Visit, form: &Fields) -> Result<Option<NewToken>> {
    let mut catalog = catalog::client(visit.channel());
    match form.get("action") {
        "create" => {
            let request = CreateTokenRequest {
                name: form.get("name").trim().to_owned(),
                scopes: form.all("scope").map(str::to_owned).collect(),
                expires_in_seconds: form.number::<u32>("days")?.map(|days| u64::from(days) * 86_400),
                operator: false,
            };
            Ok(Some(catalog.create_token(request).await?.into_inner()))
        }
        "revoke" => catalog.revoke_token(TokenName { name: form.get("token").to_owned() }).await.map(|_| None),
        _ => Err(Status::invalid_argument("`action` must be create or revoke")),
    }
}

fn secret(made: NewToken) -> Markup {
    let name = made.token.unwrap_or_default().name;
    parts::secret(
        html! { strong { "Copy the token " (name) " now. It is shown only this once." } },
        "The new token",
        &made.secret,
    )
}

fn purpose(scope: Scope) -> &'static str {
    match scope {
        Scope::Read => "search, graph, impact and notes",
        Scope::Write => "add sources, servers and artifacts",
        Scope::Review => "accept and reject proposals",
        Scope::Call => "call other servers' tools",
        Scope::Execute => "run code on the host",
        _ => "manage tokens",
    }
}

/// `typed` is a form for a new token that did nothing.
async fn body(visit: &Visit, typed: Option<&Fields>) -> Result {
    let mut tokens = catalog::client(visit.channel()).list_tokens(Empty {}).await?.into_inner().tokens;
    tokens.reverse();
    tokens.sort_by_key(|token| ending(token).is_some());
    let revoked = tokens.iter().find(|token| token.revoked_at.is_some() && token.id == visit.query.get("revoked"));
    Ok(html! {
        @if let Some(token) = revoked { (parts::success(html! { "Revoked the token " strong { (token.name) } "." })) }
        div.split {
            @if tokens.is_empty() {
                (parts::empty("No tokens yet", "Give each agent and each person a token of their own, so that the history says who did what."))
            } @else {
                section.card #tokens { div.scroll { table {
                    thead { tr { th { "Name" } th { "State" } th { "Made" } th { "Expires" } th {} } }
                    tbody { @for token in &tokens { (row(visit, token)) } }
                } } }
            }
            (new_token_form(visit, typed))
        }
    })
}

fn new_token_form(visit: &Visit, typed: Option<&Fields>) -> Markup {
    let is_chosen = |scope: Scope| match typed {
        Some(form) => form.all("scope").any(|name| name == scope.name()),
        None => scope == Scope::Read,
    };
    html! {
        section.card {
            h2 { "New token" }
            form.stack method="post" action=(visit.url(HERE, &[])) autocomplete="off" {
                label { "Name" input name="name" required value=[typed.map(|form| form.get("name"))] placeholder="ci"; }
                fieldset {
                    legend { "Scopes" }
                    @for scope in Scope::GRANTABLE {
                        @let may = visit.caller.may(scope);
                        label.check {
                            input type="checkbox" name="scope" value=(scope.name()) checked[may && is_chosen(scope)] disabled[!may];
                            b { (scope.name()) } span.hint { (purpose(scope)) }
                        }
                    }
                }
                label {
                    "Expires"
                    select name="days" {
                        @for (days, label) in LIFETIMES {
                            option value=(days) selected[typed.is_some_and(|form| form.get("days") == days)] { (label) }
                        }
                    }
                }
                button.primary name="action" value="create" { "Make token" }
            }
        }
    }
}

/// Why a token no longer works.
fn ending(token: &Token) -> Option<&'static str> {
    let expiry = token.expires_at.as_ref().and_then(|time| time.parse::<Timestamp>().ok());
    token.revoked_at.as_ref().map(|_| "revoked").or(expiry.filter(|time| *time <= Timestamp::now()).map(|_| "expired"))
}

fn row(visit: &Visit, token: &Token) -> Markup {
    html! {
        tr {
            td.wide {
                strong { (token.name) } @if token.operator { " " span.tag.medium { "operator" } }
                p.hint { (token.scopes.join(", ")) }
            }
            td { @match ending(token) { Some(ending) => span.state.off { (ending) }, None => span.state.good { "live" } } }
            td data-label="Made" { (parts::when(&token.created_at)) }
            td data-label="Expires" { @match &token.expires_at { Some(time) => (parts::when(time)), None => "never" } }
            td.end {
                @if token.revoked_at.is_none() && (visit.caller.operator || !token.operator) {
                    form method="post" action=(visit.url(HERE, &[])) data-confirm={ "Revoke " (token.name) "? Whatever uses it stops working." } {
                        input type="hidden" name="token" value=(token.id);
                        button.small.danger name="action" value="revoke" { "Revoke" }
                    }
                }
            }
        }
    }
}
