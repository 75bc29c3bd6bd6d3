//! The HTTP port: MCP and REST behind bearer tokens, and health checks that need none.

mod admin;
mod api;
mod error;
mod guard;
mod health;
mod lineai;
mod listen;
mod mcp;
mod origin;
mod registry;
mod route;
mod sign_in;
mod sources;
mod traces;

use api::Api;
use axum::Router;
use axum::middleware::from_fn_with_state;
pub(crate) use error::{ApiError, ApiResult, Body, Created, created, data};
use guard::Authenticated;
pub use health::health_routes;
pub use listen::listen;
pub use origin::{ALLOWED_HOSTS, ALLOWED_ORIGINS};
use sightline_proto::Status;

use crate::Gateway;
pub use crate::access::ADMIN_TOKEN;
pub(crate) use crate::access::authenticate;

/// `loopback` says whether the port can be reached from this machine alone.
pub fn routes(gateway: &Gateway, loopback: bool) -> Router {
    let mut api = Api::new(gateway);
    for add_routes in
        [admin::add_routes, sources::add_routes, traces::add_routes, lineai::add_routes, registry::add_routes]
    {
        add_routes(&mut api);
    }
    let (rest, allowed) = (api.finish(), origin::Allowed::new(&gateway.settings, loopback));
    Router::new()
        .merge(mcp::routes(gateway))
        .merge(sign_in::routes())
        .nest("/v1", rest.clone())
        .merge(rest)
        .layer(from_fn_with_state(allowed.clone(), origin::check_origin))
        .merge(crate::pages::routes())
        .fallback(async || ApiError::from(Status::not_found("there is no such route; MCP is at /mcp")))
        .layer(from_fn_with_state(allowed, origin::check_host))
        .with_state(gateway.clone())
}
