//! A fake MCP server over streamable HTTP, for behaviour that real ones cannot be made to show.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use serde_json::{Value, json};

#[derive(Clone, Default)]
pub enum Fault {
    #[default]
    None,
    Status(u16),
    Redirect(String),
    /// These three come with the second page.
    Silence,
    Garbage,
    Flood,
    RepeatedCursor,
}

#[derive(Default)]
pub struct Script {
    /// Listed two to a page.
    pub tools: Vec<Value>,
    pub fault: Fault,
    pub is_new_era: bool,
    /// A session of another number is unknown.
    pub session: u32,
    pub seen: Vec<(HeaderMap, Value)>,
    pub listeners: Vec<UnboundedSender<Value>>,
}

#[derive(Clone)]
pub struct FakeUpstream {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

pub fn tool(name: &str, description: &str) -> Value {
    json!({ "name": name, "description": description, "inputSchema": { "type": "object" } })
}

impl FakeUpstream {
    pub async fn start(tools: Vec<Value>) -> FakeUpstream {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let upstream = FakeUpstream { url, script: Arc::new(Mutex::new(Script { tools, ..Script::default() })) };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer).with_state(upstream.clone())).into_future());
        upstream
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    pub fn count(&self, method: &str) -> usize {
        self.script().seen.iter().filter(|(_, message)| message["method"] == method).count()
    }

    pub fn last_header(&self, name: &str) -> Option<String> {
        Some(self.script().seen.last()?.0.get(name)?.to_str().unwrap().to_owned())
    }

    pub fn announce_change(&self) {
        let notice = json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed" });
        self.script().listeners.retain(|listener| listener.unbounded_send(notice.clone()).is_ok());
    }
}

/// An event stream that stays open.
fn stream(script: &mut Script, first: Option<Value>) -> Response {
    let (sender, messages) = unbounded();
    script.listeners.push(sender);
    let events = futures::stream::iter(first)
        .chain(messages)
        .map(|message| Ok::<_, Infallible>(format!("data: {message}\r\n\r\n")));
    ([("content-type", "text/event-stream")], Body::from_stream(events)).into_response()
}

async fn answer(State(upstream): State<FakeUpstream>, verb: Method, headers: HeaderMap, body: String) -> Response {
    let (mut script, message) = (upstream.script(), serde_json::from_str(&body).unwrap_or(Value::Null));
    script.seen.push((headers.clone(), message.clone()));
    let (session, parameters) = (script.session.to_string(), &message["params"]);
    let capabilities = json!({ "tools": { "listChanged": true } });
    let result = match (script.fault.clone(), message["method"].as_str().unwrap_or_default()) {
        (Fault::Status(status), _) => {
            let echo = json!({ "jsonrpc": "2.0", "error": { "code": 1, "message": format!("{:?}", headers.get("authorization")) } });
            return (StatusCode::from_u16(status).unwrap(), Json(echo)).into_response();
        }
        (Fault::Redirect(url), _) => return axum::response::Redirect::temporary(&url).into_response(),
        (_, "server/discover") if script.is_new_era => {
            json!({ "supportedVersions": ["2026-07-28"], "capabilities": capabilities })
        }
        (_, "server/discover") => return StatusCode::BAD_REQUEST.into_response(),
        (_, "initialize") => json!({ "protocolVersion": "2025-03-26", "capabilities": capabilities }),
        _ if !script.is_new_era && headers["mcp-session-id"] != session => {
            return StatusCode::NOT_FOUND.into_response();
        }
        (_, method) if verb == Method::GET || method == "subscriptions/listen" => return stream(&mut script, None),
        (Fault::Silence, _) if parameters["cursor"].is_string() => return stream(&mut script, None),
        (Fault::Garbage, _) if parameters["cursor"].is_string() => return "<html>".into_response(),
        (Fault::Flood, _) if parameters["cursor"].is_string() => {
            return Body::from_stream(futures::stream::repeat(Ok::<_, Infallible>(" ".repeat(1 << 20))))
                .into_response();
        }
        (Fault::RepeatedCursor, "tools/list") => json!({ "tools": [], "nextCursor": "again" }),
        (_, "tools/list") => {
            // The first cursor is the empty string, which is a valid one.
            let start = parameters["cursor"].as_str().map_or(0, |cursor| 2 + cursor.len());
            let next = (start + 2 < script.tools.len()).then(|| "x".repeat(start));
            json!({ "tools": script.tools.iter().skip(start).take(2).collect::<Vec<_>>(), "nextCursor": next })
        }
        (_, "tools/call") if parameters["name"] == "hang" => {
            let progress = json!({ "progressToken": parameters["_meta"]["progressToken"], "progress": 1, "total": 2 });
            return stream(
                &mut script,
                Some(json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": progress })),
            );
        }
        (_, "tools/call") => {
            json!({ "content": [{ "type": "text", "text": "done" }], "isError": parameters["name"] == "fail" })
        }
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    ([("mcp-session-id", session)], Json(json!({ "jsonrpc": "2.0", "id": message["id"], "result": result })))
        .into_response()
}
