//! What a session tells its caller: changes, log records, and paths in the form that the caller may see.

use std::path::{Path, PathBuf};

use serde_json::Value;
use sightline_bus::Bus;
use sightline_proto::lsp::{DocumentChanged, LogRecord};
use sightline_proto::{Caller, Status};
use url::Url;

const MAX_RECORD_BYTES: usize = 2000;

pub struct Announcer {
    pub bus: Bus,
    pub caller: Caller,
    pub root: PathBuf,
}

impl Announcer {
    pub async fn log(&self, level: &str, text: &str) {
        let mut text = self.scrub(text);
        text.truncate(text.floor_char_boundary(MAX_RECORD_BYTES));
        let record = LogRecord { subject: self.caller.subject.clone(), level: level.to_owned(), text };
        self.bus.publish(&format!("lsp.log.{}", self.caller.workspace), &record).await;
    }

    pub async fn changed(&self, path: &Path, diagnostics: bool) {
        let event = DocumentChanged { subject: self.caller.subject.clone(), path: self.shown(path), diagnostics };
        self.bus.publish(&format!("lsp.changed.{}", self.caller.workspace), &event).await;
    }

    /// An absolute path. A remote caller's root is `/`, and of other files it learns only the name.
    pub fn shown(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            _ if self.caller.local => path.display().to_string(),
            Ok(inside) => format!("/{}", inside.display()),
            Err(_) => path.file_name().unwrap_or_default().display().to_string(),
        }
    }

    pub fn scrub(&self, text: &str) -> String {
        match self.caller.local {
            true => text.to_owned(),
            false => text.replace(&*self.root.to_string_lossy(), ""),
        }
    }

    pub fn scrub_error(&self, error: &Status) -> Status {
        Status::new(error.code(), self.scrub(error.message()))
    }

    /// Takes the host's paths out of a server's answer to a remote caller.
    pub fn scrub_json(&self, value: &mut Value) {
        match value {
            _ if self.caller.local => {}
            Value::String(text) => {
                *text = match path_of(text).filter(|path| !path.starts_with(&self.root)) {
                    Some(outside) => format!("external:{}", self.shown(&outside)),
                    None => self.scrub(text),
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_json(item)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| self.scrub_json(field));
                *fields = std::mem::take(fields).into_iter().map(|(key, field)| (self.scrub(&key), field)).collect();
            }
            _ => {}
        }
    }
}

pub fn uri_of(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

/// Servers escape URIs in different ways, so files are compared by path.
pub fn path_of(uri: &str) -> Option<PathBuf> {
    uri.starts_with("file:").then(|| Url::parse(uri).ok()?.to_file_path().ok())?
}
