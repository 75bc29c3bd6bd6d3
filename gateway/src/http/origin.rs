//! `Host` and `Origin` checks, which keep other sites' pages from using a browser to reach this port.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::uri::Authority;
use http::{HeaderValue, Method, StatusCode, header};
use sightline_proto::Status;
use sightline_settings::{Setting, Settings};

use super::ApiResult;

pub const ALLOWED_HOSTS: Setting = Setting::new(
    "SIGHTLINE_ALLOWED_HOSTS",
    "`Host` names that are answered. Default: loopback names when listening on loopback, else any.",
);
pub const ALLOWED_ORIGINS: Setting =
    Setting::new("SIGHTLINE_ALLOWED_ORIGINS", "Other sites whose pages may call MCP and REST. Default: none.");

pub struct Allowed {
    hosts: Vec<String>,
    origins: Vec<String>,
    is_on_loopback: bool,
}

impl Allowed {
    pub fn new(settings: &Settings, is_on_loopback: bool) -> Arc<Allowed> {
        Arc::new(Allowed {
            hosts: settings.list(ALLOWED_HOSTS),
            origins: settings.list(ALLOWED_ORIGINS),
            is_on_loopback,
        })
    }

    fn has_host(&self, authority: &Authority) -> bool {
        let name = authority.host();
        if !self.hosts.is_empty() {
            return self.hosts.iter().any(|host| host.eq_ignore_ascii_case(name) || authority == host.as_str());
        }
        !self.is_on_loopback || is_loopback(authority)
    }

    /// Our own origin counts only under a loopback name, since another site can point its name at any address.
    fn has_origin(&self, origin: &str, host: Option<Authority>) -> bool {
        self.origins.iter().any(|listed| listed.trim_end_matches('/').eq_ignore_ascii_case(origin))
            || host.is_some_and(|host| is_loopback(&host) && origin.strip_prefix("http://") == Some(host.as_str()))
    }
}

fn is_loopback(authority: &Authority) -> bool {
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn host_of(request: &Request) -> Option<Authority> {
    let in_header = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    in_header.or_else(|| request.uri().authority().cloned())
}

pub async fn check_host(State(allowed): State<Arc<Allowed>>, request: Request, next: Next) -> ApiResult<Response> {
    match host_of(&request) {
        Some(host) if allowed.has_host(&host) => Ok(next.run(request).await),
        _ => Err(Status::permission_denied("this `Host` is not one of SIGHTLINE_ALLOWED_HOSTS").into()),
    }
}

/// Also answers as CORS requires. Tokens are never cookies here, so credentials are not allowed.
pub async fn check_origin(State(allowed): State<Arc<Allowed>>, request: Request, next: Next) -> ApiResult<Response> {
    let Some(origin) = request.headers().get(header::ORIGIN).cloned() else { return Ok(next.run(request).await) };
    if !allowed.has_origin(origin.to_str().unwrap_or_default(), host_of(&request)) {
        return Err(Status::permission_denied("this `Origin` is not one of SIGHTLINE_ALLOWED_ORIGINS").into());
    }
    let mut response = if request.method() == Method::OPTIONS {
        let headers = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
        let allowances = [
            (header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, PUT, PATCH, DELETE")),
            (header::ACCESS_CONTROL_ALLOW_HEADERS, headers.unwrap_or(HeaderValue::from_static("authorization"))),
        ];
        (StatusCode::NO_CONTENT, allowances).into_response()
    } else {
        next.run(request).await
    };
    let exposed = HeaderValue::from_static("mcp-session-id, www-authenticate, retry-after");
    response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    response.headers_mut().insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    response.headers_mut().append(header::VARY, HeaderValue::from_static("origin"));
    Ok(response)
}
