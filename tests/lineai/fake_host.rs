//! A fake Lineai host, written from the documented routes. It records what it is sent.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::{Value, json};
use tokio::sync::Barrier;

#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    /// Such as `GET /api/materialized-view/latest?definitionId=7`.
    pub line: String,
    pub headers: Vec<String>,
    pub body: String,
}

#[derive(Clone)]
pub struct Canned {
    pub status: u16,
    pub body: String,
    pub delay: Duration,
    /// Holds the reply until that many requests are waiting for it.
    pub barrier: Option<Arc<Barrier>>,
}

pub fn status(status: u16, body: impl ToString) -> Canned {
    Canned { status, body: body.to_string(), delay: Duration::ZERO, barrier: None }
}

pub fn success(data: Value) -> Canned {
    status(200, json!({ "status": "success", "data": data }))
}

pub fn not_found() -> Canned {
    status(404, json!({ "status": "error", "error": { "code": "NOT_FOUND", "message": "nothing there" } }))
}

#[derive(Default)]
struct Script {
    /// By the end of the path. The last reply of each repeats.
    replies: HashMap<String, Vec<Canned>>,
    seen: Vec<Seen>,
}

#[derive(Clone)]
pub struct FakeHost {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl FakeHost {
    pub async fn start() -> FakeHost {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = FakeHost { url: format!("http://{}", listener.local_addr().unwrap()), script: Arc::default() };
        host.on("/authenticate", [status(200, json!({ "access_token": "tok-1", "expires_in": 3600 }))]);
        host.on("/materialized-view-definition/name", [success(json!({ "id": -9007199254740993_i64 }))]);
        host.on("/materialized-view/latest", [success(json!({ "id": 9007199254740995_i64 }))]);
        host.on("/materialized-view/default", [success(json!(42))]);
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer).with_state(host.clone())).into_future());
        host
    }

    pub fn on(&self, path_end: &str, replies: impl IntoIterator<Item = Canned>) {
        self.script.lock().unwrap().replies.insert(path_end.to_owned(), replies.into_iter().collect());
    }

    pub fn hits(&self, route: &str, hits: Value) {
        self.on(&format!("/search/{route}"), [success(hits)]);
    }

    /// Edges are `(from, type, to)`.
    pub fn graph(&self, id: &str, nodes: Value, edges: &[(&str, &str, &str)]) {
        let edge =
            |(from, kind, to): &(&str, &str, &str)| json!({ "id": "null", "startId": from, "endId": to, "type": kind });
        let data = json!({ "nodes": nodes, "relationships": edges.iter().map(edge).collect::<Value>() });
        self.on(&format!("/full/{id}/list"), [success(data)]);
    }

    pub fn take_seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.script.lock().unwrap().seen)
    }

    pub fn count(&self, part_of_line: &str) -> usize {
        self.script.lock().unwrap().seen.iter().filter(|seen| seen.line.contains(part_of_line)).count()
    }
}

async fn answer(
    State(host): State<FakeHost>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, String) {
    let header = |name| Some(format!("{name}: {}", headers.get(name)?.to_str().unwrap()));
    let headers =
        ["accept", "authorization", "content-length", "content-type"].into_iter().filter_map(header).collect();
    let reply = {
        let mut script = host.script.lock().unwrap();
        script.seen.push(Seen { line: format!("{method} {uri}"), headers, body });
        match script.replies.iter_mut().find(|(end, _)| uri.path().ends_with(*end)) {
            Some((_, replies)) if replies.len() > 1 => replies.remove(0),
            Some((_, replies)) => replies[0].clone(),
            None => status(404, "<html>Not Found</html>"),
        }
    };
    tokio::time::sleep(reply.delay).await;
    if let Some(barrier) = reply.barrier {
        barrier.wait().await;
    }
    (StatusCode::from_u16(reply.status).unwrap(), reply.body)
}
