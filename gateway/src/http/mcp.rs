//! MCP over streamable HTTP. Any replica answers any request.
//!
//! A client with the `initialize` handshake gets a session id, which needs no look-up: it is tied to the caller by a
//! checksum, and names the client's event stream and cancellations on the bus. It also carries whether the client's
//! name asks for text alone, which only `initialize` tells.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Query, Request, State};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use axum::routing::{MethodFilter, on};
use futures::{StreamExt, stream};
use http::{Method, StatusCode};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::Value;
use sightline_proto::{Caller, OrInternal, Status};

use super::guard::guarded;
use super::route::{Needs, Route};
use super::{ApiResult, Authenticated};
use crate::Gateway;
use crate::mcp::{Admission, Change, ClientKey, Server, well_formed};
use crate::tool::Results;
use crate::toolsets::Selection;

/// Room for an artifact sent as base64.
const MAX_BODY_BYTES: usize = 48 << 20;
/// `initialize` and cancellations are small, so larger bodies are not looked into.
const MAX_PEEKED_BYTES: usize = 64 << 10;
const MAX_SOURCE_BYTES: usize = 128;
const SESSION_HEADER: &str = "mcp-session-id";
/// Begins the session id of a text-only client. It is no hex digit.
const TEXT_MARK: &str = "t";

#[derive(Deserialize)]
struct Options {
    toolsets: Option<String>,
    results: Option<Results>,
    /// The source meant by calls that name none.
    source: Option<String>,
}

pub fn routes(gateway: &Gateway) -> Router<Gateway> {
    // `Host` and `Origin` have been checked by the time a request gets here.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_max_request_body_bytes(MAX_BODY_BYTES)
        .disable_allowed_hosts();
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
        let caller = Caller { source: options.source.unwrap_or_default(), ..caller };
        if caller.source.len() > MAX_SOURCE_BYTES {
            return Err(Status::invalid_argument("`source` must be a source's name or id").into());
        }
        endpoint.answer(gateway, caller, selection, options.results, request).await
    };
    let route = Route::new("POST /mcp", "mcp", Needs::AnyToken, "MCP").with_body_up_to(MAX_BODY_BYTES);
    let handler =
        guarded(gateway, &route, on(MethodFilter::POST.or(MethodFilter::GET).or(MethodFilter::DELETE), handler));
    route.paths().iter().fold(Router::new(), |router, (path, _)| router.route(path, handler.clone()))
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
        results: Option<Results>,
        request: Request,
    ) -> ApiResult<Response> {
        let (mut head, body) = request.into_parts();
        let session = head.headers.get(SESSION_HEADER).map(|id| id.to_str().unwrap_or_default());
        let key = session.map(|id| client_key(&caller, id));
        let results = results.or(session.filter(|id| id.starts_with(TEXT_MARK)).map(|_| Results::Text));
        let body = well_formed(&axum::body::to_bytes(body, MAX_BODY_BYTES).await.or_internal("read the body")?);
        let peeked = Some(&body).filter(|body| body.len() <= MAX_PEEKED_BYTES);
        let message: Value = peeked.and_then(|body| serde_json::from_str(body).ok()).unwrap_or_default();
        let is_handshake = message["method"] == "initialize";
        let key = key.filter(|_| !is_handshake).transpose()?;
        if key.as_ref().is_some_and(|key| self.server.clients.has_ended(key)) {
            return Err(Status::not_found("this session has ended; send `initialize` again").into());
        }

        let (method, admission) = (head.method.clone(), head.extensions.get::<Admission>().cloned());
        let admission = admission.ok_or_else(|| Status::internal("the request passed no guard"))?;
        head.extensions.insert(selection.clone());
        head.extensions.insert(caller.clone());
        head.extensions.insert(tracing::Span::current());
        if let Some(results) = results {
            head.extensions.insert(results);
        }
        if let Some(key) = &key {
            head.extensions.insert(ClientKey(key.clone()));
        }
        // rmcp keeps no sessions here, so it refuses GET and DELETE, which are then answered below.
        let mut response = self.service.handle(Request::from_parts(head, Body::from(body))).await.into_response();
        let clients = &self.server.clients;
        match (key, method, response.status()) {
            (_, _, StatusCode::OK) if is_handshake => {
                let mut random = random_id();
                let name = message["params"]["clientInfo"]["name"].as_str().unwrap_or_default();
                if Results::for_client(name) == Results::Text {
                    random.replace_range(..TEXT_MARK.len(), TEXT_MARK);
                }
                let id = session_id(&caller, &random).try_into().expect("the id is ASCII");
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
    hex::encode(rand::random::<[u8; 16]>())
}

fn session_id(caller: &Caller, random: &str) -> String {
    let checksum = blake3::hash([&caller.workspace, &caller.subject, random].join("\n").as_bytes()).to_hex();
    format!("{random}-{}", &checksum[..16])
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
