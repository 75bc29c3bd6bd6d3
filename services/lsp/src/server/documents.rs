//! Keeps a server's copy of each file the same as the caller's.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use serde_json::json;

use super::Server;
use crate::announce::uri_of;
use crate::checkout::Change;
use crate::session::Opened;
use crate::text::Text;

/// How many files stay open that the caller never asked about.
const MAX_SIDE_DOCUMENTS: usize = 100;
/// Up to this many changed files are sent whole, since a server's own watcher may be slower than the next query.
const MAX_SENT_CHANGES: usize = 32;

pub struct Document {
    pub text: Arc<Text>,
    pub version: i64,
    /// When the text last changed.
    pub changed_at: Instant,
    /// When it was last sent, changed or not.
    pub sent_at: Instant,
    language: String,
    epoch: u64,
    /// Of the file that the text was read from. Unsaved text has none.
    stamp: Option<[i64; 4]>,
}

fn stamp_of(path: &Path) -> Option<[i64; 4]> {
    let metadata = path.metadata().ok()?;
    Some([metadata.len() as i64, metadata.ino() as i64, metadata.ctime(), metadata.ctime_nsec()])
}

impl Server {
    /// Sends every difference, and returns the open files whose text changed.
    pub fn synchronise(
        &mut self,
        opened: &BTreeMap<PathBuf, Opened>,
        on_disk: &BTreeMap<PathBuf, Change>,
    ) -> Vec<PathBuf> {
        let entry = self.connection.entry.clone();
        let mut wanted: BTreeMap<PathBuf, String> =
            self.documents.iter().map(|(path, document)| (path.clone(), document.language.clone())).collect();
        if !on_disk.is_empty() {
            self.epoch += 1;
            let changes: Vec<_> =
                on_disk.iter().map(|(path, change)| json!({ "uri": uri_of(path), "type": *change as u8 })).collect();
            self.connection.notify("workspace/didChangeWatchedFiles", json!({ "changes": changes }));
            let ours = on_disk.keys().filter_map(|path| Some((path.clone(), entry.language_of(path)?.to_owned())));
            ours.take(MAX_SENT_CHANGES).for_each(|(path, language)| _ = wanted.entry(path).or_insert(language));
        }
        let ours = opened.iter().filter(|(_, opened)| opened.entry.name == entry.name);
        wanted.extend(ours.map(|(path, opened)| (path.clone(), opened.language.clone())));

        let mut changed = Vec::new();
        for (path, language) in wanted {
            let unsaved = opened.get(&path).and_then(|opened| opened.unsaved.clone());
            let stamp = if unsaved.is_some() { None } else { stamp_of(&path) };
            let known = self.documents.get(&path);
            if stamp.is_some() && known.is_some_and(|known| known.stamp == stamp) && !on_disk.contains_key(&path) {
                continue;
            }
            let Some(text) = unsaved.or_else(|| Text::read(&path).ok().map(Arc::new)) else {
                self.close(&path);
                continue;
            };
            if self.show(&path, &language, text) {
                if stamp.is_some()
                    && self.capabilities["textDocumentSync"].get("save").is_some_and(|save| save != false)
                {
                    self.connection.notify("textDocument/didSave", json!({ "textDocument": { "uri": uri_of(&path) } }));
                }
                changed.push(path.clone());
            }
            self.documents.entry(path).and_modify(|document| document.stamp = stamp);
        }
        self.close_oldest(opened);
        changed
    }

    fn close_oldest(&mut self, opened: &BTreeMap<PathBuf, Opened>) {
        let side = self.documents.iter().filter(|(path, _)| !opened.contains_key(*path));
        let mut side: Vec<_> = side.map(|(path, document)| (document.sent_at, path.clone())).collect();
        side.sort();
        side.iter().rev().skip(MAX_SIDE_DOCUMENTS).for_each(|(_, path)| self.close(path));
    }

    /// Opens the file or updates its text, and says whether it was an update.
    pub fn show(&mut self, path: &Path, language: &str, text: Arc<Text>) -> bool {
        let known = self.documents.get(path);
        if known.is_some_and(|known| known.text == text) {
            return false;
        }
        let is_update = known.is_some();
        // Unsaved text changes what is true of other files even when it is first opened.
        self.epoch += u64::from(is_update || !Text::read(path).is_ok_and(|saved| saved == *text));
        let (language, now) = (language.to_owned(), Instant::now());
        let document = Document { text, version: 0, changed_at: now, sent_at: now, language, epoch: 0, stamp: None };
        self.documents.insert(path.to_owned(), document);
        self.send(path, is_update);
        is_update
    }

    /// Makes a server that pushes diagnostics look at a file again, if another has changed since it last did.
    pub fn refresh(&mut self, path: &Path) {
        if self.pulls() || self.documents.get(path).is_none_or(|document| document.epoch == self.epoch) {
            return;
        }
        // Servers may ignore a change that changes nothing. Reopening is surer, but it publishes an empty list,
        // which only a version tells from the real one.
        let reopens = self.connection.heard.borrow().names_versions;
        if reopens {
            self.connection.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri_of(path) } }));
        }
        self.send(path, !reopens);
    }

    fn send(&mut self, path: &Path, is_open: bool) {
        let Some(document) = self.documents.get_mut(path) else { return };
        self.last_version += 1;
        (document.version, document.epoch, document.sent_at) = (self.last_version, self.epoch, Instant::now());
        let (uri, version, text) = (uri_of(path), document.version, &document.text.content);
        if is_open {
            let params =
                json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": [{ "text": text }] });
            self.connection.notify("textDocument/didChange", params);
        } else {
            let item = json!({ "uri": uri, "version": version, "languageId": document.language, "text": text });
            self.connection.notify("textDocument/didOpen", json!({ "textDocument": item }));
        }
    }

    pub fn close(&mut self, path: &Path) {
        if let Some(document) = self.documents.remove(path) {
            self.epoch += u64::from(document.stamp.is_none());
            self.connection.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri_of(path) } }));
            self.connection.heard.send_modify(|heard| heard.forget(path));
        }
    }
}
