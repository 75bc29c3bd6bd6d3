//! One running language server.

mod connection;
mod documents;
mod framing;
mod inbound;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use connection::{Connection, install_advice};
use documents::Document;
pub use inbound::Heard;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sightline_proto::{OrInternal, Status};

use crate::announce::{Announcer, uri_of};
use crate::environment::Environment;
use crate::table::{Entry, FILE};
use crate::text::Units;
use crate::{Result, TIMEOUT};

const METHOD_NOT_FOUND: i64 = -32601;
/// The errors by which a server says that its state changed meanwhile, and to ask again.
const ASK_AGAIN: [i64; 3] = [-32800, -32801, -32802];
const RETRY_AFTER: Duration = Duration::from_millis(50);

pub struct Server {
    pub connection: Arc<Connection>,
    pub capabilities: Value,
    pub units: Units,
    pub timeout: Duration,
    pub documents: HashMap<PathBuf, Document>,
    /// Counts changes to any file, each of which may alter what is true of the others.
    epoch: u64,
    last_version: i64,
}

impl Server {
    pub async fn start(environment: Environment, announcer: Arc<Announcer>, timeout: Duration) -> Result<Server> {
        let entry = environment.entry.clone();
        if entry.enabled == Some(false) {
            let name = &entry.name;
            return Err(Status::failed_precondition(format!(
                "the {name} language server is off, as it may run the project's build files. Put `enabled = true` \
                 under [{name}] in {FILE} in the config folder. {}",
                install_advice(&entry)
            )));
        }
        let mut server = Server {
            connection: Connection::spawn(environment, announcer.clone())?,
            capabilities: Value::Null,
            units: Units::Utf16,
            timeout: timeout * 2,
            documents: HashMap::new(),
            epoch: 0,
            last_version: 0,
        };
        let ours: Value = serde_json::from_str(include_str!("capabilities.json")).or_internal("list capabilities")?;
        let params = json!({
            "processId": std::process::id(),
            "clientInfo": { "name": "sightline", "version": env!("CARGO_PKG_VERSION") },
            "rootUri": uri_of(&server.connection.environment.workspace),
            "workspaceFolders": server.connection.workspace_folders(),
            "initializationOptions": entry.initialization_options,
            "capabilities": ours,
        });
        let mut answer: Value = (server.ask("initialize", &params).await)
            .map_err(|error| Status::new(error.code(), format!("{}\n{}", error.message(), install_advice(&entry))))?;
        server.capabilities = answer.get_mut("capabilities").map(Value::take).unwrap_or_default();
        server.units = match server.capabilities["positionEncoding"].as_str().or(answer["offsetEncoding"].as_str()) {
            Some("utf-8") => Units::Utf8,
            Some("utf-32") => Units::Utf32,
            _ => Units::Utf16,
        };
        server.timeout = timeout;
        server.connection.notify("initialized", json!({}));
        let settings = Some(&entry.settings).filter(|settings| !settings.is_null()).cloned().unwrap_or(json!({}));
        server.connection.notify("workspace/didChangeConfiguration", json!({ "settings": settings }));
        announcer.log("info", &format!("the {} language server has started", entry.name)).await;
        Ok(server)
    }

    pub fn entry(&self) -> &Entry {
        &self.connection.entry
    }

    pub fn is_alive(&self) -> bool {
        self.connection.heard.borrow().failure.is_none()
    }

    pub fn has_command(&self, name: &str) -> bool {
        let commands = self.capabilities["executeCommandProvider"]["commands"].as_array();
        commands.is_some_and(|commands| commands.iter().any(|command| command == name))
    }

    pub async fn stop(self) {
        if self.connection.request("shutdown", &Value::Null).await.is_ok() {
            self.connection.notify("exit", Value::Null);
            self.connection.heard.send_modify(|heard| heard.failure = Some("was stopped".to_owned()));
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    /// A request's result. Silence or a result of the wrong shape ends the server.
    pub async fn ask<T: DeserializeOwned>(&self, method: &str, params: &Value) -> Result<T> {
        let (name, started) = (&self.entry().name, Instant::now());
        loop {
            let reply = tokio::time::timeout(self.timeout, self.connection.request(method, params)).await;
            let mut reply = reply.map_err(|_| self.timed_out(method))??;
            let error = reply["error"].take();
            let message = error["message"].as_str().unwrap_or_default();
            match error["code"].as_i64() {
                _ if error.is_null() => {
                    return serde_json::from_value(reply["result"].take())
                        .map_err(|error| self.malformed(method, error));
                }
                Some(code) if ASK_AGAIN.contains(&code) && started.elapsed() < self.timeout => {
                    tokio::time::sleep(RETRY_AFTER).await;
                }
                Some(METHOD_NOT_FOUND) => {
                    return Err(Status::unimplemented(format!("the {name} language server does not support {method}")));
                }
                _ => {
                    let refusal = format!("the {name} language server refused {method}: {message:.2000}");
                    return Err(Status::failed_precondition(refusal));
                }
            }
        }
    }

    pub fn malformed(&self, method: &str, fault: impl std::fmt::Display) -> Status {
        self.connection.fail(&format!("sent a malformed reply to {method}: {:.300}", fault.to_string()))
    }

    /// A server that reports progress is slow rather than stuck, and would only have to start over.
    pub fn timed_out(&self, awaited: &str) -> Status {
        let cause = format!("did not answer {awaited} within {:?} ({})", self.timeout, TIMEOUT.name);
        Status::deadline_exceeded(match self.busy_note() {
            Some(note) => format!("the language server {cause}. {note}{}", self.connection.last_words()),
            None => self.connection.fail(&cause).message().to_owned(),
        })
    }

    /// Says so if the server is still at work on the project.
    pub fn busy_note(&self) -> Option<String> {
        let heard = self.connection.heard.borrow();
        let (name, title) = (&self.entry().name, heard.progress.values().next()?);
        Some(format!("The {name} language server is still indexing ({title}), so this may be incomplete. Ask again."))
    }

    /// Says so if the server sees only part of the project, however long it is given.
    pub fn blind_spot(&self) -> Option<String> {
        let connection = &self.connection;
        let own_words = connection.heard.borrow().trouble.as_deref().map(|trouble| connection.announcer.scrub(trouble));
        let cause = connection.environment.blind_spot.clone().or(own_words)?;
        Some(format!("The {} language server sees only part of this project. {cause:.600}", self.entry().name))
    }

    /// Waits until `condition` holds or `patience` runs out, and says which.
    pub async fn wait(&self, patience: Duration, condition: impl Fn(&Heard) -> bool) -> Result<bool> {
        let mut heard = self.connection.heard.subscribe();
        let waiting = heard.wait_for(|heard| heard.failure.is_some() || condition(heard));
        let held = tokio::time::timeout(patience, waiting).await.is_ok();
        if self.is_alive() { Ok(held) } else { Err(self.connection.failure()) }
    }

    /// Gives indexing a while to finish, and says whether it has.
    pub async fn settle(&self) -> Result<bool> {
        self.wait(self.timeout / 3, |heard| heard.progress.is_empty()).await
    }

    /// For a request that depends on the whole project. It is repeated if it set indexing off.
    pub async fn ask_settled<T: DeserializeOwned>(&self, method: &str, params: &Value) -> Result<T> {
        if self.settle().await? {
            let answer: Value = self.ask(method, params).await?;
            if self.busy_note().is_none() {
                return serde_json::from_value(answer).map_err(|error| self.malformed(method, error));
            }
            self.settle().await?;
        }
        self.ask(method, params).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.connection.fail("was stopped");
    }
}
