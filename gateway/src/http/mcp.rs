//! MCP over streamable HTTP. Any replica answers any request.
//!
//! A client with the `initialize` handshake gets a session id, which needs no look-up: it is tied to the caller by a
//! checksum, and names the client's event stream and cancellations on the bus.

use std::convert::Infallible;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Query, Request, State};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use axum::routing::any;
use futures::{StreamExt, stream};
use http::{Method, StatusCode};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::Value;
use sightline_proto::{Caller, Status};
use sightline_settings::Setting;

use super::{ApiError, ApiResult, Authenticated};
use crate::Gateway;
use crate::mcp::{Admission, Change, ClientKey, Server};
use crate::toolsets::Selection;

pub const ALLOWED_HOSTS: Setting = Setting::new(
    "SIGHTLINE_ALLOWED_HOSTS",
    "`Host` names that are answered. Default: loopback names when listening on loopback, else any.",
);
pub const ALLOWED_ORIGINS: Setting =
    Setting::new("SIGHTLINE_ALLOWED_ORIGINS", "Web origins that may call `/mcp`. Default: none.");

/// Room for an artifact sent as base64.
const MAX_BODY_BYTES: usize = 48 << 20;
/// `initialize` and cancellations are small, so larger bodies are not looked into.
const MAX_PEEKED_BYTES: usize = 64 << 10;
const SESSION_HEADER: &str = "mcp-session-id";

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
    let made = server.clone();
    let service =
        StreamableHttpService::new(move || Ok(made.clone()), Arc::new(NeverSessionManager::default()), config);
    let endpoint = Arc::new(Endpoint { server, service });
    let handler = move |State(gateway): State<Gateway>,
                        Authenticated(caller),
                        Query(options): Query<Options>,
                        request: Request| async move {
        let selection = Selection::new(options.toolsets.as_deref(), &gateway.settings)?;
        endpoint.answer(gateway, caller, selection, request).await
    };
    Router::new().route("/mcp", any(handler.clone())).route("/workspaces/{workspace}/mcp", any(handler))
}

struct Endpoint {
    server: Server,
    service: StreamableHttpService<Server, NeverSessionManager>,
}

impl Endpoint {
    async fn answer(
        &self,
        gateway: Gateway,
        caller: Caller,
        selection: Selection,
        request: Request,
    ) -> ApiResult<Response> {
        let (mut head, body) = request.into_parts();
        let session = head.headers.get(SESSION_HEADER).map(|id| id.to_str().unwrap_or_default());
        let key = session.map(|id| client_key(&caller, id));
        let body = axum::body::to_bytes(body, MAX_BODY_BYTES).await.map_err(|error| ApiError {
            status: StatusCode::PAYLOAD_TOO_LARGE,
            ..Status::invalid_argument(format!("the body cannot be read: {error}")).into()
        })?;
        let peeked = Some(&body).filter(|body| body.len() <= MAX_PEEKED_BYTES);
        let message: Value = peeked.and_then(|body| serde_json::from_slice(body).ok()).unwrap_or_default();
        let is_handshake = message["method"] == "initialize";
        let key = key.filter(|_| !is_handshake).transpose()?;

        let (method, admission) = (head.method.clone(), Admission(Arc::new(head.clone())));
        head.extensions.insert(selection.clone());
        head.extensions.insert(caller.clone());
        head.extensions.insert(admission.clone());
        if let Some(key) = &key {
            head.extensions.insert(ClientKey(key.clone()));
        }
        // Everything goes through rmcp first, which checks `Host` and `Origin` before it refuses a method.
        let mut response = self.service.handle(Request::from_parts(head, Body::from(body))).await.into_response();
        let clients = &self.server.clients;
        match (key, method, response.status()) {
            (_, _, StatusCode::OK) if is_handshake => {
                let id = session_id(&caller, &random_id()).try_into().expect("the id is ASCII");
                response.headers_mut().insert(SESSION_HEADER, id);
            }
            (Some(key), _, StatusCode::ACCEPTED) if message["method"] == "notifications/cancelled" => {
                clients.change(&key, Change::Cancelled(message["params"]["requestId"].to_string())).await;
            }
            (Some(key), Method::DELETE, StatusCode::METHOD_NOT_ALLOWED) => {
                clients.change(&key, Change::Ended(true)).await;
                response = StatusCode::NO_CONTENT.into_response();
            }
            (Some(key), Method::GET, StatusCode::METHOD_NOT_ALLOWED) => {
                response = self.events(&key, &caller, &selection, admission.lapsed(gateway)).await?;
            }
            _ => {}
        }
        Ok(response)
    }

    /// The client's event stream, which lasts until it opens another, ends its session or loses its token.
    async fn events(
        &self,
        key: &str,
        caller: &Caller,
        selection: &Selection,
        lapsed: impl Future<Output = ()> + Send + 'static,
    ) -> ApiResult<Response> {
        let (id, client) = (random_id(), self.server.clients.get(key));
        let mut current = client.stream.subscribe();
        let notices = self.server.notices(caller, selection, client).await?;
        self.server.clients.change(key, Change::StreamOpened(id.clone())).await;
        let replaced = async move { _ = current.wait_for(|current| *current != id).await };
        let events = notices.map(|notice| Event::default().data(notice.to_json().to_string()));
        // A first comment makes proxies pass the headers on.
        let events =
            stream::iter([Event::default().comment("open")]).chain(events).take_until(replaced).take_until(lapsed);
        Ok(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response())
    }
}

fn random_id() -> String {
    format!("{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1))
}

fn session_id(caller: &Caller, random: &str) -> String {
    let checksum =
        BuildHasherDefault::<DefaultHasher>::default().hash_one((&caller.workspace, &caller.subject, random));
    format!("{random}-{checksum:016x}")
}

/// The key includes the caller, so even a forged id reaches nobody else's client.
fn client_key(caller: &Caller, id: &str) -> Result<String, Status> {
    match id.split_once('-') {
        Some((random, _)) if random.len() == 32 && session_id(caller, random) == id => {
            Ok(format!("{}/{random}/{}", caller.workspace, caller.subject))
        }
        _ => Err(Status::not_found("this token has no such session; send `initialize` again")),
    }
}
