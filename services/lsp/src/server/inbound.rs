//! What a server says unasked. Every request gets a reply, as some servers stall without one.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};

use super::connection::Connection;
use crate::announce::{path_of, uri_of};

const METHOD_NOT_FOUND: i32 = -32601;

#[derive(Default)]
pub struct Heard {
    pub failure: Option<String>,
    /// The titles of work in progress, by token.
    pub progress: BTreeMap<String, String>,
    /// What the server says that it could not load.
    pub trouble: Option<String>,
    /// Methods registered after `initialize`, by registration id.
    pub registered: HashMap<String, String>,
    pub published: HashMap<PathBuf, Published>,
    /// Whether the server says which version of a file its diagnostics are for.
    pub names_versions: bool,
    /// Set while a command runs, to collect the edits that it asks for.
    pub proposed_edits: Option<Vec<Value>>,
    /// What subscribers last heard of, by file.
    announced: HashMap<PathBuf, Vec<Value>>,
}

pub struct Published {
    pub diagnostics: Vec<Value>,
    pub version: Option<i64>,
    pub at: Instant,
}

impl Heard {
    pub fn forget(&mut self, path: &Path) {
        self.published.remove(path);
        self.announced.remove(path);
    }
}

impl Connection {
    pub(super) async fn hear(&self, method: &str, id: Option<&Value>, params: &Value) -> Result<(), String> {
        match (id, method) {
            (Some(id), _) => self.send(match self.answer(method, params) {
                Some(result) => json!({ "id": id, "result": result }),
                None => json!({ "id": id, "error": { "code": METHOD_NOT_FOUND, "message": "not supported" } }),
            }),
            (_, "textDocument/publishDiagnostics") => self.keep_diagnostics(params).await?,
            (_, "$/progress") => match params["value"]["kind"].as_str() {
                Some("begin") => self.set_progress(params["token"].to_string(), params["value"]["title"].as_str()),
                Some("end") => self.set_progress(params["token"].to_string(), None),
                _ => {}
            },
            // rust-analyzer pauses between the phases of loading, and says here when they are all over.
            (_, "experimental/serverStatus") => {
                self.set_progress(method.to_owned(), (params["quiescent"] == false).then_some("loading"));
                let trouble = params["message"].as_str().filter(|it| params["health"] != "ok" && !is_harmless(it));
                self.heard.send_modify(|heard| heard.trouble = trouble.map(str::to_owned));
            }
            // jdtls answers before it has loaded the project.
            (_, "language/status") => match params["type"].as_str() {
                Some("Starting") if params["message"] == "Init..." => {
                    self.set_progress(method.to_owned(), Some("starting"))
                }
                Some("ServiceReady" | "Error") => self.set_progress(method.to_owned(), None),
                _ => {}
            },
            (_, "window/showMessage" | "window/logMessage") => {
                let level = match params["type"].as_u64() {
                    Some(1) => "error",
                    Some(2) => "warning",
                    _ if method == "window/showMessage" => "notice",
                    _ => "debug",
                };
                self.announcer.log(level, params["message"].as_str().unwrap_or_default()).await;
            }
            _ => {}
        }
        Ok(())
    }

    fn answer(&self, method: &str, params: &Value) -> Option<Value> {
        let items = |name: &str| params[name].as_array().into_iter().flatten();
        match method {
            "workspace/configuration" => {
                let section = |item: &Value| {
                    let names = item["section"].as_str().unwrap_or_default().split('.').filter(|name| !name.is_empty());
                    names.fold(&self.entry.settings, |settings, name| &settings[name]).clone()
                };
                return Some(items("items").map(section).collect());
            }
            "workspace/workspaceFolders" => return Some(self.workspace_folders()),
            "workspace/applyEdit" => {
                let mut taken = false;
                self.heard.send_modify(|heard| {
                    taken = heard.proposed_edits.as_mut().map(|edits| edits.push(params["edit"].clone())).is_some();
                });
                return Some(json!({ "applied": taken }));
            }
            "window/showDocument" => return Some(json!({ "success": false })),
            "client/registerCapability" => self.heard.send_modify(|heard| {
                let entry = |item: &Value| Some((item["id"].to_string(), item["method"].as_str()?.to_owned()));
                heard.registered.extend(items("registrations").filter_map(entry));
            }),
            // The protocol spells it this way.
            "client/unregisterCapability" => self.heard.send_modify(|heard| {
                items("unregisterations").for_each(|item| _ = heard.registered.remove(&item["id"].to_string()));
            }),
            "window/workDoneProgress/create" | "window/showMessageRequest" => {}
            _ if method.ends_with("/refresh") => {}
            _ => return None,
        }
        Some(Value::Null)
    }

    pub(super) fn workspace_folders(&self) -> Value {
        let root = &self.environment.workspace;
        json!([{ "uri": uri_of(root), "name": root.file_name().unwrap_or_default().to_string_lossy() }])
    }

    fn set_progress(&self, token: String, title: Option<&str>) {
        self.heard.send_modify(|heard| match title {
            Some(title) => drop(heard.progress.insert(token, title.to_owned())),
            None => drop(heard.progress.remove(&token)),
        });
    }

    async fn keep_diagnostics(&self, params: &Value) -> Result<(), String> {
        let diagnostics = params["diagnostics"].as_array().ok_or("diagnostics that are not a list")?;
        let Some(path) = params["uri"].as_str().and_then(path_of) else { return Ok(()) };
        let published =
            Published { diagnostics: diagnostics.clone(), version: params["version"].as_i64(), at: Instant::now() };
        self.heard.send_modify(|heard| {
            heard.names_versions |= published.version.is_some();
            heard.published.insert(path.clone(), published);
        });
        self.announce(&path, diagnostics).await;
        Ok(())
    }

    /// Tells subscribers and the log of a file's diagnostics, if they differ from the last ones.
    pub async fn announce(&self, path: &Path, diagnostics: &[Value]) {
        // Pushed and pulled copies of one diagnostic differ in their other fields.
        let gist: Vec<Value> = diagnostics.iter().map(|one| json!([one["range"]["start"], one["message"]])).collect();
        let differs = self.heard.send_if_modified(|heard| {
            heard.announced.insert(path.to_owned(), gist.clone()).is_none_or(|before| before != gist)
        });
        if differs {
            let level = match diagnostics.iter().map(|one| one["severity"].as_u64().unwrap_or(1)).min() {
                Some(1) => "error",
                Some(2) => "warning",
                Some(3) => "info",
                _ => "debug",
            };
            let summary = format!("diagnostics in {}: {}", self.announcer.shown(path), diagnostics.len());
            self.announcer.log(level, &summary).await;
            self.announcer.changed(path, true).await;
        }
    }
}

/// Offline, rust-analyzer cannot list the standard library's own dependencies, and reads its sources all the same.
fn is_harmless(status: &str) -> bool {
    let rest = status.strip_prefix("Failed to read Cargo metadata with dependencies for sysroot");
    rest.is_some_and(|rest| !rest.contains("Failed to") && !rest.contains("sysroot errors"))
}
