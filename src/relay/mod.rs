//! `sightline mcp --remote`: passes a stdio client's messages to a team endpoint, in either protocol era, and makes
//! the answers those of the user's own working tree.

mod diff;
mod paths;
mod upstream;
mod working_copy;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use futures::StreamExt;
use parking_lot::Mutex;
use paths::Paths;
use serde_json::{Value, json};
use sightline_gateway::mcp::well_formed;
use sightline_gateway::tool::Results;
use sightline_settings::Settings;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::{OnceCell, watch};
use tokio::task::{AbortHandle, JoinSet};
use upstream::Upstream;
use working_copy::{View, WorkingCopy};

use crate::remote::Remote;
use crate::terminal::{describe, say};

const ROOTS_REQUEST: &str = "sightline-roots";
const ROOTS_PATIENCE: Duration = Duration::from_secs(3);
/// How long answers are still passed on once the client has closed its side.
const LAST_ANSWERS: Duration = Duration::from_secs(5);
const RECONNECT_PAUSE: Duration = Duration::from_secs(2);
/// What the endpoint's longest text leaves of 24 KB.
const WARNING_BYTES: usize = 490;

pub struct Options {
    /// Default: the client's first root, else the working folder.
    pub folder: Option<PathBuf>,
    pub toolsets: Option<String>,
    pub results: Option<Results>,
    /// The team's source that the folder is a copy of.
    pub source: Option<String>,
    pub push: bool,
}

struct Relay {
    upstream: Upstream,
    remote: Arc<Remote>,
    settings: Settings,
    options: Options,
    /// The answer to `roots/list`, or `None` while it is awaited.
    roots: watch::Sender<Option<Value>>,
    project: OnceCell<(Paths, Arc<WorkingCopy>)>,
    in_flight: Mutex<HashMap<String, AbortHandle>>,
}

pub async fn serve(remote: Remote, options: Options, settings: Settings) -> Result<()> {
    if let Some(folder) = options.folder.as_ref().filter(|folder| !folder.is_dir()) {
        bail!("the folder {} cannot be opened", folder.display());
    }
    let remote = Arc::new(remote);
    let relay = Arc::new(Relay {
        upstream: Upstream::new(remote.clone(), &options),
        roots: watch::Sender::new(Some(Value::Null)),
        project: OnceCell::new(),
        in_flight: Mutex::default(),
        remote,
        settings,
        options,
    });
    let (mut lines, mut requests) = (BufReader::new(tokio::io::stdin()).split(b'\n'), JoinSet::new());
    while let Some(line) = lines.next_segment().await? {
        while requests.try_join_next().is_some() {}
        match serde_json::from_str::<Value>(&well_formed(&line)) {
            Ok(message) if message.is_object() => relay.receive(message, &mut requests).await,
            _ if line.trim_ascii().is_empty() => {}
            _ => say(failure(&Value::Null, -32700, "a line is not a JSON object")),
        }
    }
    let _ = tokio::time::timeout(LAST_ANSWERS, requests.join_all()).await;
    relay.upstream.end_session().await;
    Ok(())
}

fn failure(id: &Value, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}

impl Relay {
    async fn receive(self: &Arc<Self>, message: Value, requests: &mut JoinSet<()>) {
        match message["method"].as_str() {
            None if message["id"] == ROOTS_REQUEST => _ = self.roots.send_replace(Some(message)),
            // Closing a request's connection is what cancels it.
            Some("notifications/cancelled") => {
                self.in_flight.lock().remove(&message["params"]["requestId"].to_string()).inspect(|task| task.abort());
            }
            Some("initialize") => {
                if self.options.folder.is_none() && message["params"]["capabilities"]["roots"].is_object() {
                    self.roots.send_replace(None);
                }
                self.answer(message).await;
            }
            Some("notifications/initialized") => {
                if self.roots.borrow().is_none() {
                    say(json!({ "jsonrpc": "2.0", "id": ROOTS_REQUEST, "method": "roots/list" }));
                }
                tokio::spawn(self.clone().pass_on_notices());
            }
            Some(_) if message.get("id").is_some() => {
                let (relay, id) = (self.clone(), message["id"].to_string());
                let mut in_flight = self.in_flight.lock();
                let task = requests.spawn({
                    let id = id.clone();
                    async move {
                        relay.answer(message).await;
                        relay.in_flight.lock().remove(&id);
                    }
                });
                in_flight.insert(id, task);
            }
            // The endpoint asks nothing of clients, and heeds no other notification.
            _ => {}
        }
    }

    async fn project(&self) -> &(Paths, Arc<WorkingCopy>) {
        let open = async || {
            let mut roots = self.roots.subscribe();
            let _ = tokio::time::timeout(ROOTS_PATIENCE, roots.wait_for(Option::is_some)).await;
            let root = roots.borrow().as_ref().and_then(|answer| {
                url::Url::parse(answer["result"]["roots"][0]["uri"].as_str()?).ok()?.to_file_path().ok()
            });
            let folder = self.options.folder.clone().or(root).unwrap_or_else(|| ".".into());
            (Paths::new(&folder), WorkingCopy::follow(self.remote.clone(), &folder, &self.options, &self.settings))
        };
        self.project.get_or_init(open).await
    }

    async fn answer(&self, request: Value) {
        let (id, is_call) = (request["id"].clone(), request["method"] == "tools/call");
        if let Err(error) = self.forward(request).await {
            let cause = describe(&error);
            say(match is_call {
                true => {
                    let content = json!([{ "type": "text", "text": cause }]);
                    json!({ "jsonrpc": "2.0", "id": id, "result": { "content": content, "isError": true } })
                }
                false => failure(&id, -32603, &cause),
            });
        }
    }

    async fn forward(&self, mut request: Value) -> Result<()> {
        let is_about_files =
            matches!(request["method"].as_str(), Some("tools/call" | "subscriptions/listen" | "resources/list"))
                || request["params"]["uri"].is_string();
        let (mut paths, mut view) = (None, View::default());
        if is_about_files {
            let (own_paths, copy) = self.project().await;
            own_paths.to_remote(&mut request["params"]);
            (paths, view) = (Some(own_paths), copy.catch_up().await);
            if view.is_own && request["params"]["name"] == "impact" {
                diff::replace_base(&mut request["params"]["arguments"], own_paths.root()).await?;
            }
        }
        let mut messages = self.upstream.post(&request, view.source.as_deref()).await?;
        while let Some(mut message) = messages.next().await.transpose()? {
            paths.inspect(|paths| paths.to_local(&request, &mut message));
            let is_answer = message.get("method").is_none();
            if let Some((content, warning)) =
                message.pointer_mut("/result/content").and_then(Value::as_array_mut).zip(view.warning.as_ref())
            {
                content.push(json!({ "type": "text", "text": warning[..warning.floor_char_boundary(WARNING_BYTES)] }));
            }
            say(message);
            if is_answer {
                return Ok(());
            }
        }
        bail!("the endpoint closed the connection before it answered")
    }

    /// What a client with the handshake hears outside any request. This also starts the first push.
    async fn pass_on_notices(self: Arc<Self>) {
        let (paths, copy) = self.project().await;
        loop {
            if let Ok(mut notices) = self.upstream.listen(copy.catch_up().await.source.as_deref()).await {
                while let Some(Ok(mut notice)) = notices.next().await {
                    paths.to_local(&Value::Null, &mut notice);
                    say(notice);
                }
            }
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
    }
}
