//! The client names files by their place on this machine, and the endpoint by their place in the source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde_json::Value;
use url::Url;

/// Arguments that hold a text, in which a path is just words.
const TEXTS: [&str; 5] = ["content", "text", "diff", "reason", "summary"];
/// Tools whose answers name files by URI.
const ANSWER_WITH_URIS: [&str; 2] = ["get_diagnostics", "get_code_actions"];

pub struct Paths {
    root: PathBuf,
    /// The root as given and with its links resolved, each plain and as in a URI.
    spellings: Vec<String>,
    root_in_uri: String,
    /// What the client called each resource that it asked about.
    asked: Mutex<HashMap<String, String>>,
}

impl Paths {
    pub fn new(folder: &Path) -> Paths {
        let given: PathBuf = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()).components().collect();
        let root = given.canonicalize().unwrap_or_else(|_| given.clone());
        let in_uri = |path: &Path| Url::from_file_path(path).map(|url| url.path().to_owned()).unwrap_or_default();
        let spellings =
            [&given, &root].into_iter().flat_map(|path| [path.to_string_lossy().into_owned(), in_uri(path)]);
        let spellings = spellings.filter(|spelling| spelling.len() > 1).collect();
        Paths { spellings, root_in_uri: in_uri(&root).trim_end_matches('/').to_owned(), root, asked: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What follows the root in `path`: nothing, or a slash and more.
    fn below<'a>(&self, path: &'a str) -> Option<&'a str> {
        let rest = |root: &String| path.strip_prefix(root).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        self.spellings.iter().find_map(rest)
    }

    pub fn to_remote(&self, params: &mut Value) {
        for pointer in ["/uri", "/notifications/resourceSubscriptions"] {
            params.pointer_mut(pointer).into_iter().for_each(|uris| each_string(uris, &|uri| self.remote_uri(uri)));
        }
        let arguments = params.get_mut("arguments").and_then(Value::as_object_mut);
        for (_, value) in arguments.into_iter().flatten().filter(|(name, _)| !TEXTS.contains(&name.as_str())) {
            each_string(value, &|text| self.remote_path(text));
        }
    }

    fn remote_path(&self, text: &str) -> Option<String> {
        let from_uri =
            Url::parse(text).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
        let rest =
            self.below(from_uri.as_ref().and_then(|path| path.to_str()).unwrap_or(text))?.trim_start_matches('/');
        Some(if rest.is_empty() { "." } else { rest }.to_owned())
    }

    fn remote_uri(&self, uri: &str) -> Option<String> {
        let (scheme, path) = uri.split_once("://")?;
        let remote = format!("{scheme}://{}", self.below(path).unwrap_or(path));
        self.asked.lock().insert(remote.clone(), uri.to_owned());
        Some(remote)
    }

    fn local_uri(&self, uri: &str) -> Option<String> {
        let asked = self.asked.lock().get(uri).cloned();
        asked.or_else(|| uri.split_once(":///").map(|(scheme, path)| format!("{scheme}://{}/{path}", self.root_in_uri)))
    }

    /// `message` is the answer to `request`, or a notification.
    pub fn to_local(&self, request: &Value, message: &mut Value) {
        for pointer in ["/params/uri", "/params/notifications/resourceSubscriptions"] {
            message.pointer_mut(pointer).into_iter().for_each(|uris| each_string(uris, &|uri| self.local_uri(uri)));
        }
        let is_about_resources = request["method"].as_str().is_some_and(|method| method.starts_with("resources/"));
        if is_about_resources || ANSWER_WITH_URIS.iter().any(|tool| request["params"]["name"] == *tool) {
            message.get_mut("result").into_iter().for_each(|result| self.localize(result));
        }
    }

    fn localize(&self, value: &mut Value) {
        let in_file_uri =
            |text: &str| text.strip_prefix("file:///").map(|path| format!("file://{}/{path}", self.root_in_uri));
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.localize(item)),
            Value::Object(object) => {
                for (key, mut value) in std::mem::take(object) {
                    match key.as_str() {
                        "uri" => each_string(&mut value, &|uri| self.local_uri(uri)),
                        _ => self.localize(&mut value),
                    }
                    object.insert(in_file_uri(&key).unwrap_or(key), value);
                }
            }
            // JSON inside a text block.
            Value::String(text) => *text = text.replace("\"file:///", &format!("\"file://{}/", self.root_in_uri)),
            _ => {}
        }
    }
}

/// Replaces a string, or each of a list of them, where `change` gives another.
fn each_string(value: &mut Value, change: &impl Fn(&str) -> Option<String>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::String(text) => change(text).into_iter().for_each(|changed| *text = changed),
        _ => {}
    }
}
