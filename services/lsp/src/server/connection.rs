//! JSON-RPC with a child process. However it fails, each waiting request learns why.

use std::collections::{HashMap, VecDeque};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use sightline_child::Group;
use sightline_proto::Status;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot, watch};

use super::framing;
use super::inbound::Heard;
use crate::Result;
use crate::announce::Announcer;
use crate::environment::Environment;
use crate::table::{Entry, FILE};

const STDERR_LINES: usize = 12;
/// How long a server whose output has ended gets to exit and finish its stderr.
const LAST_WORDS: Duration = Duration::from_millis(500);

pub struct Connection {
    pub entry: Arc<Entry>,
    pub environment: Environment,
    pub announcer: Arc<Announcer>,
    pub heard: watch::Sender<Heard>,
    outgoing: mpsc::UnboundedSender<Value>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
    last_id: AtomicU64,
    stderr: Mutex<VecDeque<String>>,
    group: Group,
}

impl Connection {
    pub fn spawn(environment: Environment, announcer: Arc<Announcer>) -> Result<Arc<Connection>> {
        let entry = environment.entry.clone();
        let program = &entry.command[0];
        let mut command = sightline_child::command(program);
        command.args(&entry.command[1..]).envs(&entry.env).current_dir(&announcer.root);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, group) = sightline_child::spawn(&mut command).map_err(|error| {
            Status::failed_precondition(format!("cannot run `{program}`: {error}. {}", install_advice(&entry)))
        })?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Status::internal("the language server has no pipes"));
        };
        let (outgoing, queued) = mpsc::unbounded_channel();
        tokio::spawn(write(stdin, queued, announcer.clone()));
        let connection = Arc::new(Connection {
            entry,
            environment,
            announcer,
            heard: watch::Sender::default(),
            outgoing,
            waiting: Mutex::default(),
            last_id: AtomicU64::new(0),
            stderr: Mutex::default(),
            group,
        });
        tokio::spawn(connection.clone().supervise(child, stdout, stderr));
        Ok(connection)
    }

    async fn supervise(self: Arc<Connection>, mut child: Child, stdout: ChildStdout, stderr: ChildStderr) {
        let stderr = tokio::spawn(self.clone().keep_stderr(stderr));
        // A grandchild may hold the output open after the server has died.
        let exited = async {
            let _ = child.wait().await;
            tokio::time::sleep(LAST_WORDS).await;
        };
        let fault = tokio::select! {
            outcome = self.read(stdout) => outcome.err(),
            () = exited => None,
        };
        let cause = match fault {
            Some(fault) => format!("sent a malformed message: {fault}"),
            None => match tokio::time::timeout(LAST_WORDS, child.wait()).await {
                Ok(Ok(status)) => format!("exited ({status})"),
                _ => "closed its output".to_owned(),
            },
        };
        self.group.kill();
        let _ = tokio::time::timeout(LAST_WORDS, stderr).await;
        let was_expected = self.heard.borrow().failure.is_some();
        let error = self.fail(&cause);
        if !was_expected {
            tracing::info!("{}", error.message());
            self.announcer.log("error", error.message()).await;
        }
        let _ = child.wait().await;
    }

    async fn read(&self, stdout: ChildStdout) -> Result<(), String> {
        let mut stdout = BufReader::with_capacity(1 << 16, stdout);
        while let Some(body) = framing::read(&mut stdout).await? {
            let body = String::from_utf8_lossy(&body);
            let message: Value = serde_json::from_str(&body).map_err(|error| error.to_string())?;
            if let Some(method) = message["method"].as_str() {
                self.hear(method, message.get("id"), &message["params"]).await?;
            } else if message.get("result").or(message.get("error")).is_none() {
                return Err("a reply with neither a result nor an error".to_owned());
            } else if let Some(waiter) = message["id"].as_u64().and_then(|id| self.waiting.lock().remove(&id)) {
                let _ = waiter.send(message);
            }
            self.announcer.log("debug", &format!("received {body:.2000}")).await;
        }
        Ok(())
    }

    async fn keep_stderr(self: Arc<Connection>, stderr: ChildStderr) {
        let mut stderr = BufReader::new(stderr);
        while let Some(line) = framing::read_line(&mut stderr).await {
            self.announcer.log("debug", &format!("stderr: {line}")).await;
            let mut kept = self.stderr.lock();
            if kept.len() == STDERR_LINES {
                kept.pop_front();
            }
            kept.push_back(format!("{line:.300}"));
        }
    }

    /// Kills the server, and gives the error that says why. The first cause stands.
    pub fn fail(&self, cause: &str) -> Status {
        self.heard.send_modify(|heard| _ = heard.failure.get_or_insert_with(|| cause.to_owned()));
        self.group.kill();
        self.waiting.lock().clear();
        self.failure()
    }

    pub fn failure(&self) -> Status {
        let cause = self.heard.borrow().failure.clone().unwrap_or_default();
        let name = &self.entry.name;
        Status::unavailable(format!(
            "the {name} language server {cause}; the next call restarts it.{}",
            self.last_words()
        ))
    }

    pub fn last_words(&self) -> String {
        let lines = Vec::from(self.stderr.lock().clone());
        if lines.is_empty() { String::new() } else { format!(" Its last stderr lines:\n{}", lines.join("\n")) }
    }

    pub fn send(&self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        if let Some(fields) = message.as_object_mut() {
            fields.retain(|name, value| name != "params" || !value.is_null());
        }
        let _ = self.outgoing.send(message);
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    /// The whole reply, with its `result` or `error`. Dropping the future cancels the request.
    pub async fn request(&self, method: &str, params: &Value) -> Result<Value> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (sender, reply) = oneshot::channel();
        self.waiting.lock().insert(id, sender);
        let _pending = Pending { connection: self, id };
        if self.heard.borrow().failure.is_some() {
            return Err(self.failure());
        }
        self.send(json!({ "id": id, "method": method, "params": params }));
        reply.await.map_err(|_| self.failure())
    }
}

struct Pending<'a> {
    connection: &'a Connection,
    id: u64,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if self.connection.waiting.lock().remove(&self.id).is_some() {
            self.connection.notify("$/cancelRequest", json!({ "id": self.id }));
        }
    }
}

async fn write(mut stdin: ChildStdin, mut queued: mpsc::UnboundedReceiver<Value>, announcer: Arc<Announcer>) {
    while let Some(message) = queued.recv().await {
        let body = message.to_string();
        if stdin.write_all(framing::frame(&body).as_bytes()).await.is_err() {
            return;
        }
        announcer.log("debug", &format!("sent {body:.2000}")).await;
    }
}

pub fn install_advice(entry: &Entry) -> String {
    match entry.install.as_str() {
        "" => format!("Check its `command` in {FILE}."),
        install => format!("If it is not installed, run: {install}"),
    }
}
