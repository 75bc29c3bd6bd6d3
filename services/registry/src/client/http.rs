//! Streamable HTTP, and what it shares with HTTP+SSE.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value;
use sightline_net::{Client, Guard, Redirects, read_at_most};
use url::Url;

use super::events::Events;
use super::{FAREWELL, Failure, Inbox, Kind, MAX_MESSAGE_BYTES, Outcome, Transport};
use crate::secrets::Secrets;

const SESSION_HEADER: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Below the five seconds after which Node and uvicorn close an idle connection, so that no call meets a closing one.
const KEEP_ALIVE: Duration = Duration::from_secs(4);
const MAX_ERROR_BYTES: usize = 64 << 10;

/// A URL, with a guarded client that holds the upstream's credentials and nobody else's.
#[derive(Clone)]
pub struct Endpoint {
    pub url: Url,
    client: Client,
}

impl Endpoint {
    pub fn new(url: &str, secrets: &Secrets, guard: &Guard) -> Outcome<Endpoint> {
        let headers = secrets.header_map().map_err(|why| Failure::new(Kind::Auth, why))?;
        let redirects = if headers.is_empty() { Redirects::Anywhere } else { Redirects::SameOrigin };
        let builder = reqwest::Client::builder()
            .user_agent(concat!("sightline/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(KEEP_ALIVE);
        let url = url.parse().map_err(|_| Failure::new(Kind::Connect, "its URL is invalid"))?;
        Ok(Endpoint { url, client: guard.client(builder, redirects)? })
    }

    fn request(&self, method: Method) -> Outcome<RequestBuilder> {
        Ok(self.client.request(method, self.url.clone())?)
    }

    pub async fn post(&self, message: &Value, headers: HeaderMap) -> Outcome<Response> {
        let request = self.request(Method::POST)?.header(ACCEPT, "application/json, text/event-stream");
        Ok(request.headers(headers).json(message).send().await?)
    }

    pub async fn open_events(&self, headers: HeaderMap) -> Outcome<Events> {
        let response =
            successful(self.request(Method::GET)?.header(ACCEPT, EVENT_STREAM).headers(headers).send().await?).await?;
        match is_event_stream(&response) {
            true => Ok(Events::new(response)),
            false => Err(Failure::new(Kind::Protocol, "its answer to GET is not an event stream")),
        }
    }
}

fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_lowercase().starts_with(EVENT_STREAM))
}

/// Only a JSON-RPC error is quoted: any other page may be from a service that the caller should not be able to read.
pub async fn successful(response: Response) -> Outcome<Response> {
    let status = response.status();
    let kind = match status.as_u16() {
        200..=299 => return Ok(response),
        401 | 403 => Kind::Auth,
        429 => Kind::Limit,
        500.. => Kind::Connect,
        _ => Kind::Protocol,
    };
    let body = read_at_most(response, MAX_ERROR_BYTES).await.ok().flatten().unwrap_or_default();
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let said = body["error"]["message"].as_str().filter(|_| body["jsonrpc"] == "2.0").map(|said| format!(": {said}"));
    Err(Failure {
        status: Some(status.as_u16()),
        ..Failure::new(kind, format!("it answered HTTP {status}{}", said.unwrap_or_default()))
    })
}

pub fn parse(message: &[u8]) -> Outcome<Value> {
    serde_json::from_slice(message)
        .map_err(|error| Failure::new(Kind::Protocol, format!("it sent something that is not JSON: {error}")))
}

pub struct Streamable {
    endpoint: Endpoint,
    inbox: Arc<Inbox>,
    session: OnceLock<HeaderValue>,
}

impl Streamable {
    pub fn new(endpoint: Endpoint, inbox: &Arc<Inbox>) -> Arc<Streamable> {
        Arc::new(Streamable { endpoint, inbox: inbox.clone(), session: OnceLock::new() })
    }

    fn in_session(&self, mut headers: HeaderMap) -> HeaderMap {
        self.session.get().map(|session| headers.insert(SESSION_HEADER, session.clone()));
        headers
    }

    /// Delivers a stream's messages and answers its requests, until it ends or `id` is no longer awaited.
    async fn receive(&self, events: &mut Events, id: Option<&Value>, headers: &HeaderMap) -> Outcome<()> {
        while id.is_none_or(|id| self.inbox.is_awaited(id)) {
            let event = events
                .next()
                .await?
                .ok_or_else(|| Failure::new(Kind::Connect, "it closed the stream without an answer"))?;
            if event.is_message()
                && let Some(answer) = self.inbox.deliver(parse(event.data.as_bytes())?)
            {
                self.endpoint.post(&answer, headers.clone()).await?;
            }
        }
        Ok(())
    }
}

#[async_trait::async_trait]
impl Transport for Streamable {
    async fn send(&self, message: &Value, headers: HeaderMap) -> Outcome<()> {
        let response =
            self.endpoint.post(message, self.in_session(headers.clone())).await.inspect_err(|_| self.inbox.retire())?;
        let response = successful(response).await.map_err(|failure| match (self.session.get(), failure.status) {
            // Some servers say 400 for a session that they do not know, but so they may for other things.
            (Some(_), Some(status @ (400 | 404))) => {
                self.inbox.retire();
                Failure { kind: if status == 404 { Kind::SessionGone } else { failure.kind }, ..failure }
            }
            _ => failure,
        })?;
        if let Some(session) = response.headers().get(SESSION_HEADER).filter(|_| message["method"] == "initialize") {
            let _ = self.session.set(session.clone());
        }
        let Some(id) = message.get("id") else { return Ok(()) };
        if is_event_stream(&response) {
            let mut events = Events::new(response);
            self.receive(&mut events, Some(id), &self.in_session(headers)).await?;
            // A connection is used again only if its response is read to the end.
            self.inbox.spawn(async move { _ = tokio::time::timeout(FAREWELL, events.next()).await });
            return Ok(());
        }
        self.inbox.deliver(parse(&read_at_most(response, MAX_MESSAGE_BYTES).await?.ok_or_else(Failure::too_large)?)?);
        match self.inbox.is_awaited(id) {
            true => Err(Failure::new(Kind::Protocol, "its reply is not the answer to the request")),
            false => Ok(()),
        }
    }

    async fn listen(&self, headers: HeaderMap) -> Outcome<()> {
        let headers = self.in_session(headers);
        // A server need not offer this stream.
        let Ok(mut events) = self.endpoint.open_events(headers.clone()).await else { return Ok(()) };
        self.receive(&mut events, None, &headers).await
    }

    async fn close(&self, headers: HeaderMap) {
        if let (Some(_), Ok(request)) = (self.session.get(), self.endpoint.request(Method::DELETE)) {
            let _ = request.headers(self.in_session(headers)).send().await;
        }
    }
}
