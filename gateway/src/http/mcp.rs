//! MCP over streamable HTTP. It keeps no sessions, so any replica answers any request.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Query, Request, State};
use axum::response::IntoResponse;
use axum::routing::any;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use sightline_settings::Setting;

use super::{ApiError, Authenticated};
use crate::Gateway;
use crate::mcp::Server;
use crate::toolsets::Selection;

pub const ALLOWED_HOSTS: Setting = Setting::new(
    "SIGHTLINE_ALLOWED_HOSTS",
    "`Host` names that are answered. Default: loopback names when listening on loopback, else any.",
);
pub const ALLOWED_ORIGINS: Setting =
    Setting::new("SIGHTLINE_ALLOWED_ORIGINS", "Web origins that may call `/mcp`. Default: none.");

/// Room for an artifact sent as base64.
const MAX_BODY_BYTES: usize = 48 << 20;

#[derive(Deserialize)]
struct Options {
    toolsets: Option<String>,
}

pub fn routes(gateway: &Gateway, loopback: bool) -> Router<Gateway> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_max_request_body_bytes(MAX_BODY_BYTES)
        .with_allowed_origins(gateway.settings.list(ALLOWED_ORIGINS))
        .enforce_origin_validation();
    let config = match gateway.settings.list(ALLOWED_HOSTS) {
        hosts if !hosts.is_empty() => config.with_allowed_hosts(hosts),
        _ if loopback => config,
        _ => config.disable_allowed_hosts(),
    };
    let server = Server::over_http(gateway.clone());
    let service =
        StreamableHttpService::new(move || Ok(server.clone()), Arc::new(NeverSessionManager::default()), config);
    let handler = move |State(gateway): State<Gateway>,
                        Authenticated(caller),
                        Query(options): Query<Options>,
                        mut request: Request| async move {
        request.extensions_mut().insert(Selection::new(options.toolsets.as_deref(), &gateway.settings)?);
        request.extensions_mut().insert(caller);
        Ok::<_, ApiError>(service.handle(request).await.into_response())
    };
    Router::new().route("/mcp", any(handler.clone())).route("/workspaces/{workspace}/mcp", any(handler))
}
