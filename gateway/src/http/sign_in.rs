//! The protected-resource metadata from which an MCP client learns where to sign in.

use axum::extract::{Path, RawQuery, State};
use axum::routing::get;
use axum::{Json, Router};
use sightline_proto::Status;

use super::ApiResult;
use crate::Gateway;

pub fn routes() -> Router<Gateway> {
    Router::new()
        .route("/.well-known/oauth-protected-resource", get(metadata))
        .route("/.well-known/oauth-protected-resource/{*path}", get(metadata))
}

async fn metadata(State(gateway): State<Gateway>, path: Option<Path<String>>, RawQuery(query): RawQuery) -> ApiResult {
    let oidc = gateway.access.oidc.as_ref();
    let oidc = oidc.ok_or_else(|| Status::not_found("this endpoint has no sign-in; ask its operator for a token"))?;
    let path = path.map(|Path(path)| format!("/{path}")).unwrap_or_default();
    // A client compares the resource with its own URL, query and all.
    let query = query.map(|query| format!("?{query}")).unwrap_or_default();
    match path.split('/').collect::<Vec<_>>().as_slice() {
        [""] | ["", "mcp"] | ["", "workspaces", _, "mcp"] => Ok(Json(oidc.metadata(&format!("{path}{query}")))),
        _ => Err(Status::not_found("there is no such resource; MCP is at /mcp").into()),
    }
}
