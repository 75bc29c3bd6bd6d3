//! Hands each message from a server to whoever waits for it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Failure, Kind, Outcome};

/// Progress that a caller has not taken yet. More is dropped.
const PROGRESS_BACKLOG: usize = 64;

pub struct Progress {
    pub done: u64,
    /// Zero when unknown.
    pub total: u64,
    pub message: String,
}

pub enum Event {
    Progress(Progress),
    Answer(Outcome<Value>),
}

#[derive(Default)]
pub struct Inbox {
    state: Mutex<State>,
    tools_changed: Notify,
    /// No new request should use the connection, though those in flight may finish.
    retired: CancellationToken,
    /// The connection's own tasks end.
    closed: CancellationToken,
    was_cut_off: AtomicBool,
}

#[derive(Default)]
struct State {
    last_id: u64,
    waiting: HashMap<u64, (oneshot::Sender<Outcome<Value>>, mpsc::Sender<Progress>)>,
    /// Why no answer can come any more.
    ended: Option<Failure>,
}

/// A request's place in the inbox, given up when dropped.
pub struct Awaited<'a> {
    pub id: u64,
    inbox: &'a Inbox,
    answer: oneshot::Receiver<Outcome<Value>>,
    progress: mpsc::Receiver<Progress>,
}

impl Awaited<'_> {
    pub async fn next(&mut self) -> Event {
        tokio::select! {
            biased;
            Some(progress) = self.progress.recv() => Event::Progress(progress),
            answer = &mut self.answer => Event::Answer(answer.unwrap_or_else(|_| Err(closed_by_us()))),
        }
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.inbox.state.lock().waiting.remove(&self.id);
    }
}

fn closed_by_us() -> Failure {
    Failure::new(Kind::Connect, "the connection was closed")
}

impl Inbox {
    pub fn await_answer(&self) -> Outcome<Awaited<'_>> {
        let mut state = self.state.lock();
        state.ended.clone().map_or(Ok(()), Err)?;
        state.last_id += 1;
        let (id, (answers, answer), (reports, progress)) =
            (state.last_id, oneshot::channel(), mpsc::channel(PROGRESS_BACKLOG));
        state.waiting.insert(id, (answers, reports));
        Ok(Awaited { id, inbox: self, answer, progress })
    }

    pub fn is_awaited(&self, id: &Value) -> bool {
        number(id).is_some_and(|id| self.state.lock().waiting.contains_key(&id))
    }

    /// Takes in one message. If it is a request, returns the answer to send.
    pub fn deliver(&self, mut message: Value) -> Option<Value> {
        let (id, parameters) = (message.get("id").filter(|id| !id.is_null()), &message["params"]);
        match (message["method"].as_str(), id) {
            (Some("ping"), Some(id)) => return Some(json!({ "jsonrpc": "2.0", "id": id, "result": {} })),
            (Some(_), Some(id)) => {
                return Some(
                    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "not supported" } }),
                );
            }
            (Some("notifications/tools/list_changed"), None) => self.tools_changed.notify_one(),
            (Some("notifications/progress"), None) => {
                _ = self
                    .state
                    .lock()
                    .waiting
                    .get(&number(&parameters["progressToken"])?)?
                    .1
                    .try_send(progress(parameters));
            }
            (None, Some(id)) => {
                let (answer, _) = self.state.lock().waiting.remove(&number(id)?)?;
                let result = message.get_mut("result").map(Value::take);
                _ = answer.send(result.filter(Value::is_object).ok_or_else(|| refusal(&message["error"])));
            }
            _ => {}
        }
        None
    }

    /// Runs a task for as long as the connection lasts.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(task));
    }

    pub fn is_open(&self) -> bool {
        !self.retired.is_cancelled()
    }

    pub fn retire(&self) {
        self.was_cut_off.fetch_or(self.is_open(), Ordering::Relaxed);
        self.retired.cancel();
    }

    /// The server is gone: every request fails with `why`.
    pub fn end(&self, why: Failure) {
        self.retire();
        let mut state = self.state.lock();
        state.waiting.drain().for_each(|(_, (answer, _))| _ = answer.send(Err(why.clone())));
        state.ended.get_or_insert(why);
    }

    /// Whether this is the first time.
    pub fn close(&self) -> bool {
        let is_first = !self.closed.is_cancelled();
        self.retired.cancel();
        self.closed.cancel();
        self.end(closed_by_us());
        is_first
    }
}

/// Some servers give ids back as strings.
fn number(id: &Value) -> Option<u64> {
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}

fn refusal(error: &Value) -> Failure {
    match error["message"].as_str() {
        Some(message) => Failure::new(Kind::Protocol, format!("it answered with error {}: {message}", error["code"])),
        None => Failure::new(Kind::Protocol, "its answer has neither a result nor an error"),
    }
}

/// Progress travels in whole numbers, so a share of a total of 1 becomes a percentage.
fn progress(notice: &Value) -> Progress {
    let [done, total] = ["progress", "total"].map(|key| notice[key].as_f64().unwrap_or(0.0));
    let scale =
        if total > 0.0 && total <= 1.0 && (done.fract() != 0.0 || notice["total"].is_f64()) { 100.0 } else { 1.0 };
    let whole = |value: f64| (value * scale).round().min(1e15) as u64;
    Progress {
        done: whole(done),
        total: whole(total),
        message: format!("{:.1000}", notice["message"].as_str().unwrap_or_default()),
    }
}

/// A connection's notices that its tools have changed. Holding this does not keep the connection open.
pub struct Notices(pub(super) Arc<Inbox>);

impl Notices {
    /// False once no more can come.
    pub async fn next(&self) -> bool {
        self.0.retired.run_until_cancelled(self.0.tools_changed.notified()).await.is_some()
    }

    pub fn raise(&self) {
        self.0.tools_changed.notify_one();
    }

    pub fn clear(&self) {
        self.0.tools_changed.notified().now_or_never();
    }

    /// Whether it was the server's side that ended them.
    pub fn were_cut_off(&self) -> bool {
        self.0.was_cut_off.load(Ordering::Relaxed)
    }
}
