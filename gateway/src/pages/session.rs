//! Logging in and out. The cookie holds the token itself, so any replica can check it and revoking it ends the session.

use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, Uri};
use maud::html;
use sightline_proto::catalog::{self, CreateTokenRequest, TokenName, WorkspaceName};
use sightline_proto::{Caller, Scope, Status};

use super::Result;
use super::fields::{Fields, encode};
use super::guard::header;
use super::view::{layout, parts};
use crate::Gateway;
use crate::http::authenticate;

/// The field of the login form that holds a form which was sent without a login.
pub const KEPT_FORM: &str = "kept";
const LOGIN: &str = "/ui/login";
const SESSION_SECONDS: u64 = 12 * 3600;
/// Browsers silently drop a larger cookie.
const MAX_COOKIE_BYTES: usize = 4000;

pub struct Session {
    pub token: String,
    /// The token was made for this session alone, and ends with it.
    is_from_link: bool,
}

/// Cookies ignore ports, so two servers on one host need different names.
fn cookie_name(headers: &HeaderMap) -> String {
    let port = header(headers, "host").rsplit(':').next().and_then(|port| port.parse::<u16>().ok());
    port.map_or("sightline".to_owned(), |port| format!("sightline-{port}"))
}

fn redirect_with_cookie(headers: &HeaderMap, value: &str, seconds: u64, to: Redirect) -> Response {
    let is_https = header(headers, "origin").starts_with("https:") || header(headers, "x-forwarded-proto") == "https";
    let (name, secure) = (cookie_name(headers), if is_https { "; Secure" } else { "" });
    let cookie = format!("{name}={value}; Path=/ui; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    ([(SET_COOKIE, cookie)], to).into_response()
}

impl Session {
    pub fn of(headers: &HeaderMap) -> Option<Session> {
        let start = cookie_name(headers) + "=";
        let lines = headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok());
        let value = lines.flat_map(|line| line.split(';')).find_map(|cookie| cookie.trim().strip_prefix(&start))?;
        let fields = Fields::parse(value.as_bytes());
        Some(Session { token: fields.all("token").next()?.to_owned(), is_from_link: fields.get("from") == "link" })
    }

    fn begin(self, headers: &HeaderMap, to: Redirect) -> Result<Response> {
        let value = encode([("token", self.token.as_str()), ("from", if self.is_from_link { "link" } else { "" })]);
        if value.len() > MAX_COOKIE_BYTES {
            return Err(Status::invalid_argument("the token is too long for a browser to keep"));
        }
        Ok(redirect_with_cookie(headers, &value, SESSION_SECONDS, to))
    }
}

/// `action` is None at the login page's own address. The form is then sent there, which keeps a fragment such as `#line`.
fn login_page(action: Option<&str>, next: &str, kept: &str, failure: Option<Status>) -> Response {
    let body = html! {
        h1 { "Log in" }
        p.lead { "What a change will touch, and what the team already knows." }
        @match &failure {
            Some(failure) => (parts::failure(failure)),
            None => div.notice.off role="status" { "You are logged out." },
        }
        form.stack method="post" action=[action] {
            input type="hidden" name="next" value=(next);
            @if !kept.is_empty() { input type="hidden" name=(KEPT_FORM) value=(kept); }
            label { "Token" input type="password" name="token" required autofocus autocomplete="current-password"; }
            button.primary { "Log in" }
        }
        p.hint {
            "On your own machine, open the link that " code { "sightline serve" } " printed. Otherwise make a token with "
            code { "sightline token create NAME" } "."
        }
    };
    (layout::status_of(failure.as_ref()), layout::bare("Log in", body)).into_response()
}

fn path_and_query(uri: &Uri) -> &str {
    uri.path_and_query().map_or("", |address| address.as_str())
}

pub fn redirect_to_login(from: &Uri) -> Response {
    Redirect::to(&format!("{LOGIN}?{}", encode([("next", path_and_query(from))]))).into_response()
}

pub fn ask_to_log_in_again(from: &Uri, form: &Fields) -> Response {
    let failure =
        Status::unauthenticated("your login has ended, so nothing was done. Log in to get back what you typed");
    login_page(Some(LOGIN), path_and_query(from), &form.pack(), Some(failure))
}

pub async fn form(uri: Uri) -> Response {
    login_page(None, Fields::of_query(&uri).get("next"), "", None)
}

pub async fn log_in(State(gateway): State<Gateway>, headers: HeaderMap, form: Fields) -> Response {
    let is_ours = |path: &&str| path.starts_with("/ui") && path.bytes().all(|byte| byte.is_ascii_graphic());
    let next = Some(form.get("next")).filter(is_ours).unwrap_or("/ui");
    let session = Session { token: form.get("token").trim().to_owned(), is_from_link: false };
    // After a 307 the browser posts the same fields again, which hands the kept form to its page.
    let to = if form.has(KEPT_FORM) { Redirect::temporary(next) } else { Redirect::to(next) };
    let outcome = authenticate(&gateway, &session.token, None).await.and_then(|_| session.begin(&headers, to));
    outcome.unwrap_or_else(|failure| login_page(None, next, form.get(KEPT_FORM), Some(failure)))
}

pub async fn follow_link(State(gateway): State<Gateway>, headers: HeaderMap, uri: Uri) -> Response {
    let outcome = match gateway.link.redeem(Fields::of_query(&uri).get("code")) {
        true => link_session(&gateway).await.and_then(|session| session.begin(&headers, Redirect::to("/ui"))),
        false if Session::of(&headers).is_some() => Ok(Redirect::to("/ui").into_response()),
        false => Err(Status::unauthenticated(
            "this link has been used or has expired; `sightline serve` prints a new one each time it starts",
        )),
    };
    outcome.unwrap_or_else(|failure| login_page(Some(LOGIN), "", "", Some(failure)))
}

async fn link_session(gateway: &Gateway) -> Result<Session> {
    let as_caller = |caller: Caller| catalog::client(gateway.bus.channel(&caller));
    let workspace = as_caller(Caller::service("")).find_workspace(WorkspaceName { name: "default".to_owned() }).await?;
    let request = CreateTokenRequest {
        name: format!("browser-{}", hex::encode(rand::random::<[u8; 3]>())),
        scopes: Scope::GRANTABLE.map(Scope::name).to_vec(),
        expires_in_seconds: Some(SESSION_SECONDS),
        operator: true,
    };
    let made = as_caller(Caller::machine_user(&workspace.get_ref().id)).create_token(request).await?;
    Ok(Session { token: made.into_inner().secret, is_from_link: true })
}

pub async fn log_out(State(gateway): State<Gateway>, headers: HeaderMap) -> Response {
    if let Some(session) = Session::of(&headers).filter(|session| session.is_from_link)
        && let Ok(caller) = authenticate(&gateway, &session.token, None).await
        && let Err(error) =
            catalog::client(gateway.bus.channel(&caller)).revoke_token(TokenName { name: caller.subject.clone() }).await
    {
        tracing::warn!(token = caller.subject, error = error.message(), "a session's token was not revoked");
    }
    redirect_with_cookie(&headers, "", 0, Redirect::to(LOGIN))
}
