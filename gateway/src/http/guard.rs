//! A request's whole path to its handler: token, rate, scope, size, audit and metrics.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequestParts, RawPathParams, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::MethodRouter;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderValue, StatusCode, Uri};
use serde::Deserialize;
use sightline_proto::{Caller, Status};
use sightline_telemetry::{metrics, propagation};
use tracing::Instrument;

use super::error::Outcome;
use super::route::{Needs, Route};
use super::{ApiError, ApiResult, authenticate};
use crate::Gateway;
use crate::mcp::Admission;

/// The caller that the guard let in.
pub struct Authenticated(pub Caller);

impl FromRequestParts<Gateway> for Authenticated {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Gateway) -> ApiResult<Authenticated> {
        Ok(Authenticated(parts.extensions.get().cloned().ok_or_else(no_token)?))
    }
}

pub fn guarded(gateway: &Gateway, route: &Route, handler: MethodRouter<Gateway>) -> MethodRouter<Gateway> {
    let guard = from_fn_with_state((gateway.clone(), Arc::new(route.clone())), guard);
    handler.route_layer(DefaultBodyLimit::disable()).route_layer(guard)
}

async fn guard(State((gateway, route)): State<(Gateway, Arc<Route>)>, request: Request, next: Next) -> Response {
    let span = tracing::info_span!("http", otel.name = route.id, otel.kind = "server");
    propagation::follow(&span, request.headers().get(propagation::HEADER).and_then(|value| value.to_str().ok()));
    let (timer, uri) = (metrics::time_route(route.id), request.uri().clone());
    let mut response = admit(&gateway, &route, request, next).instrument(span).await.into_response();
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge(&gateway, &uri));
    }
    let outcome = Outcome::of(&response);
    timer.finish(&outcome);
    response
}

async fn admit(gateway: &Gateway, route: &Route, request: Request, next: Next) -> ApiResult<Response> {
    let (mut head, body) = request.into_parts();
    if route.needs == Needs::Signature {
        let body = read_body(&head, body, route.max_body_bytes).await?;
        return Ok(next.run(Request::from_parts(head, body.into())).await);
    }
    let parameters = RawPathParams::from_request_parts(&mut head, gateway).await.ok();
    let parameter = |is_workspace: bool| {
        let mut all = parameters.iter().flatten();
        all.find(|(name, _)| (*name == "workspace") == is_workspace).map(|(_, value)| value.to_owned())
    };
    let (workspace, target) = (parameter(true), parameter(false));
    let token = bearer(&head).ok_or_else(no_token)?.to_owned();
    let caller = authenticate(gateway, &token, workspace.as_deref()).await?;
    if let Err(refusal) = route.needs.check(&caller) {
        gateway.bus.audit(&caller, route.id, &target.unwrap_or_default()).finish("forbidden").await;
        return Err(refusal.into());
    }
    // Only now, so that a stranger cannot make us hold a large body.
    let body = read_body(&head, body, route.max_body_bytes).await?;
    gateway.access.limits.count_upload(&caller, body.len())?;

    let target = || target.unwrap_or_else(|| name_in(&body));
    let audit = route.is_audited.then(|| gateway.bus.audit(&caller, route.id, &target()));
    head.extensions.insert(caller);
    head.extensions.insert(Admission { token, workspace });
    let response = next.run(Request::from_parts(head, body.into())).await;
    if let Some(audit) = audit {
        audit.finish(&Outcome::of(&response)).await;
    }
    Ok(response)
}

fn no_token() -> Status {
    Status::unauthenticated("send a token as `Authorization: Bearer …`")
}

fn bearer(parts: &Parts) -> Option<&str> {
    let (scheme, token) = parts.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// With OIDC, tells an MCP client where to learn how to sign in.
fn challenge(gateway: &Gateway, uri: &Uri) -> HeaderValue {
    let resource =
        uri.path_and_query().filter(|_| uri.path().ends_with("/mcp")).map_or("", |resource| resource.as_str());
    let url =
        gateway.access.oidc.as_ref().map(|oidc| oidc.metadata_url(&resource.replace('"', "%22").replace('\\', "%5C")));
    url.and_then(|url| format!("Bearer resource_metadata=\"{url}\"").try_into().ok())
        .unwrap_or(HeaderValue::from_static("Bearer"))
}

async fn read_body(head: &Parts, body: axum::body::Body, limit: usize) -> ApiResult<Bytes> {
    let refusal = || ApiError {
        status: StatusCode::PAYLOAD_TOO_LARGE,
        ..Status::invalid_argument(format!("the body is incomplete, or over this route's {} MiB", limit >> 20)).into()
    };
    let declared = head.headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if declared.is_some_and(|length| length > limit) {
        return Err(refusal());
    }
    axum::body::to_bytes(body, limit).await.map_err(|error| {
        let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        if !causes.any(|cause| cause.is::<tokio::time::error::Elapsed>()) {
            return refusal();
        }
        ApiError { status: StatusCode::REQUEST_TIMEOUT, ..Status::deadline_exceeded("the body came too slowly").into() }
    })
}

/// What a request to create something calls it.
fn name_in(body: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    serde_json::from_slice(body).map(|Named { name }| name).unwrap_or_default()
}
