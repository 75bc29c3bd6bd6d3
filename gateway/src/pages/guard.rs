//! What keeps other sites, and indexed text, from acting through a visitor's browser.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use http::header::{CACHE_CONTROL, HOST};
use http::{HeaderMap, HeaderValue};
use sightline_proto::{OrInternal, Status};
use tracing::Instrument;

use super::view::layout;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, browsers would send our own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-frame-options", "DENY"),
];

pub async fn protect(mut request: Request, next: Next) -> Response {
    // HTTP/2 has the host in the address instead.
    if let Some(host) = request.uri().authority().and_then(|host| HeaderValue::from_str(host.as_str()).ok()) {
        request.headers_mut().entry(HOST).or_insert(host);
    }
    let mut response = if request.method().is_safe() {
        next.run(request).await
    } else if is_same_origin(request.headers()) {
        // In a task of its own, so that a browser that leaves does not stop a change between two of its steps.
        let answer = tokio::spawn(next.run(request).in_current_span()).await;
        answer.or_internal("carry out the form").unwrap_or_else(|failure| layout::refusal(&failure))
    } else {
        layout::refusal(&Status::permission_denied("this form was sent from another site; nothing was done"))
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// No page can forge these headers. Browsers send the first only to HTTPS and loopback addresses.
fn is_same_origin(headers: &HeaderMap) -> bool {
    match header(headers, "sec-fetch-site") {
        "" => header(headers, "origin").split_once("://").is_some_and(|(_, host)| host == header(headers, "host")),
        site => site == "same-origin",
    }
}
