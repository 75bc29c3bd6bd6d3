//! MCP's streamable HTTP, one message at a time.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::Engine;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value;
use sse_stream::SseStream;

use super::Options;
use crate::remote::Remote;

const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
const FAREWELL_PATIENCE: Duration = Duration::from_secs(1);

pub type Messages = BoxStream<'static, Result<Value>>;

pub struct Upstream {
    remote: Arc<Remote>,
    toolsets: Option<String>,
    results: Option<String>,
    /// The id and protocol version that the handshake gave, if there was one.
    session: Mutex<Option<(String, String)>>,
}

impl Upstream {
    pub fn new(remote: Arc<Remote>, options: &Options) -> Upstream {
        let toolsets = options.toolsets.clone().or_else(|| remote.toolsets.clone());
        let results = options.results.map(|results| results.to_string()).or_else(|| remote.results.clone());
        Upstream { toolsets, results, remote, session: Mutex::default() }
    }

    fn request(&self, method: Method, source: Option<&str>) -> RequestBuilder {
        let query = [("toolsets", self.toolsets.as_deref()), ("results", self.results.as_deref()), ("source", source)];
        let request = self.remote.request(method, "/mcp").query(&query);
        let request = request.header(ACCEPT, "application/json, text/event-stream");
        match &*self.session.lock() {
            Some((id, version)) => request.header(SESSION, id).header(VERSION, version),
            None => request,
        }
    }

    /// The request's progress and log messages, then its answer. It is sent once: a tool may not be safe to repeat.
    pub async fn post(&self, message: &Value, source: Option<&str>) -> Result<Messages> {
        let is_handshake = message["method"] == "initialize";
        self.session.lock().take_if(|_| is_handshake);
        let (mut request, params) = (self.request(Method::POST, source).json(message), &message["params"]);
        if let Some(version) = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str() {
            request =
                request.header(VERSION, version).header("mcp-method", message["method"].as_str().unwrap_or_default());
            if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
                request = request.header("mcp-name", header_text(name));
            }
        }
        let response = request.send().await.with_context(|| self.remote.unreachable())?;
        let id = response.headers().get(SESSION).and_then(|id| id.to_str().ok()).map(str::to_owned);
        let mut messages = self.messages(response).await?;
        if let Some(id) = id.filter(|_| is_handshake) {
            let answer = messages.try_next().await?.unwrap_or_default();
            *self.session.lock() = answer["result"]["protocolVersion"].as_str().map(|version| (id, version.to_owned()));
            return Ok(stream::iter([Ok(answer)]).boxed());
        }
        Ok(messages)
    }

    pub async fn listen(&self, source: Option<&str>) -> Result<Messages> {
        self.messages(self.request(Method::GET, source).send().await?).await
    }

    pub async fn end_session(&self) {
        if self.session.lock().is_some() {
            // A session that is not ended is forgotten in time.
            let _ = self.request(Method::DELETE, None).timeout(FAREWELL_PATIENCE).send().await;
        }
    }

    async fn messages(&self, response: Response) -> Result<Messages> {
        let kind = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes());
        if kind.is_some_and(|kind| kind.starts_with(b"text/event-stream")) {
            let events = SseStream::from_bytes_stream(response.bytes_stream()).err_into::<anyhow::Error>();
            let data = events.try_filter_map(async |event| Ok(event.data.filter(|data| !data.is_empty())));
            return Ok(data.and_then(async |data| Ok(serde_json::from_str(&data)?)).boxed());
        }
        let (status, body) = (response.status(), response.json::<Value>().await.unwrap_or_default());
        if body.get("jsonrpc").is_none() {
            bail!(self.remote.refusal(status, &body));
        }
        Ok(stream::iter([Ok(body)]).boxed())
    }
}

/// MCP's form for a name that a header cannot carry as it is.
fn header_text(name: &str) -> String {
    if name.bytes().all(|byte| byte.is_ascii_graphic()) && !name.starts_with("=?") {
        return name.to_owned();
    }
    format!("=?base64?{}?=", base64::engine::general_purpose::STANDARD.encode(name))
}
