//! The HTTP port: MCP and REST behind bearer tokens, and health checks that need none.

mod auth;
mod error;
mod health;
mod lineai;
mod mcp;
mod registry;
mod sources;
mod traces;

pub use auth::{ADMIN_TOKEN, Authenticated};
use axum::Router;
pub use error::{ApiError, ApiResult, Body, data};
pub use health::health_routes;
pub use mcp::{ALLOWED_HOSTS, ALLOWED_ORIGINS};
use sightline_proto::Status;

use crate::Gateway;

/// `loopback` says whether the port can be reached from this machine alone.
pub fn routes(gateway: &Gateway, loopback: bool) -> Router {
    let rest = Router::new()
        .merge(sources::routes())
        .merge(lineai::routes())
        .merge(registry::routes())
        .merge(traces::routes());
    Router::new()
        .merge(mcp::routes(gateway, loopback))
        .nest("/v1", rest.clone())
        .merge(rest)
        .fallback(async || ApiError::from(Status::not_found("there is no such route; MCP is at /mcp")))
        .with_state(gateway.clone())
}
