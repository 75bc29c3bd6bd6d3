//! Works out in memory what a `WorkspaceEdit` would make of each file.

use std::collections::BTreeMap;
use std::path::{Component, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use sightline_proto::Status;

use crate::Result;
use crate::announce::path_of;
use crate::checkout::{Change, resolved};
use crate::server::Server;
use crate::session::Session;
use crate::text::{Range, Text, Units, read_bytes};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextEdit {
    range: Range,
    new_text: String,
}

/// One file before and after. `None` means that it does not exist.
pub struct FileEdit {
    pub path: PathBuf,
    /// Relative to the root.
    pub name: String,
    pub bytes: Option<Vec<u8>>,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl FileEdit {
    pub fn change(&self) -> Change {
        match (&self.before, &self.after) {
            (None, _) => Change::Created,
            (_, None) => Change::Deleted,
            _ => Change::Changed,
        }
    }

    pub fn diff(&self) -> String {
        let has_mark = self.bytes.as_ref().is_some_and(|bytes| bytes.starts_with("\u{feff}".as_bytes()));
        let side = |prefix: &str, text: &Option<String>| match text {
            Some(text) => {
                (format!("{prefix}/{}", self.name), if has_mark { format!("\u{feff}{text}") } else { text.clone() })
            }
            None => ("/dev/null".to_owned(), String::new()),
        };
        let ((old_name, old), (new_name, new)) = (side("a", &self.before), side("b", &self.after));
        similar::TextDiff::from_lines(&old, &new).unified_diff().header(&old_name, &new_name).to_string()
    }
}

pub struct Plan<'a> {
    session: &'a Session,
    server: &'a Server,
    files: BTreeMap<PathBuf, FileEdit>,
}

impl<'a> Plan<'a> {
    pub fn new(session: &'a Session, server: &'a Server) -> Plan<'a> {
        Plan { session, server, files: BTreeMap::new() }
    }

    pub fn add(&mut self, edit: &Value) -> Result<()> {
        let Some(steps) = edit["documentChanges"].as_array() else {
            let mut changes = edit["changes"].as_object().into_iter().flatten();
            return changes.try_for_each(|(uri, edits)| self.change_text(&uri.as_str().into(), edits));
        };
        for step in steps {
            match step["kind"].as_str() {
                Some("create") => self.create(&step["uri"], String::new(), &step["options"])?,
                Some("delete") => self.file(&step["uri"])?.after = None,
                Some("rename") => {
                    let text =
                        self.file(&step["oldUri"])?.after.take().ok_or_else(|| unusable("it moves a missing file"))?;
                    self.create(&step["newUri"], text, &step["options"])?;
                }
                _ => self.change_text(&step["textDocument"]["uri"], &step["edits"])?,
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Vec<FileEdit> {
        self.files.into_values().filter(|file| file.before != file.after).collect()
    }

    fn create(&mut self, uri: &Value, text: String, options: &Value) -> Result<()> {
        let file = self.file(uri)?;
        if file.after.is_none() || options["overwrite"] == true {
            file.after = Some(text);
        } else if options["ignoreIfExists"] != true || !text.is_empty() {
            return Err(unusable(&format!("{} exists already", file.name)));
        }
        Ok(())
    }

    fn change_text(&mut self, uri: &Value, edits: &Value) -> Result<()> {
        let edits = Vec::deserialize(edits).map_err(|error| self.server.malformed("an edit", error))?;
        let units = self.server.units;
        let file = self.file(uri)?;
        let text = file.after.take().ok_or_else(|| unusable(&format!("{} does not exist", file.name)))?;
        file.after = Some(edited(&Text::new(text), edits, units)?);
        Ok(())
    }

    fn file(&mut self, uri: &Value) -> Result<&mut FileEdit> {
        let path = resolved(&uri.as_str().and_then(path_of).ok_or_else(|| unusable("it names no file"))?);
        let inside = path.strip_prefix(&self.session.checkout.root).ok();
        let inside = inside.filter(|inside| inside.components().all(|part| matches!(part, Component::Normal(_))));
        let shown = self.session.announcer.shown(&path);
        let name = inside.ok_or_else(|| unusable(&format!("{shown} is outside the project")))?.display().to_string();
        if !self.files.contains_key(&path) {
            let bytes = path.exists().then(|| read_bytes(&path)).transpose()?;
            let saved = bytes.as_deref().map(|bytes| Text::decode(bytes).content);
            let before = self.session.unsaved(&path).map(|text| text.content.clone()).or(saved);
            if self.server.documents.get(&path).is_some_and(|seen| Some(&seen.text.content) != before.as_ref()) {
                return Err(Status::aborted(format!("{name} changed meanwhile, so nothing was written; ask again")));
            }
            self.files
                .insert(path.clone(), FileEdit { path: path.clone(), name, bytes, after: before.clone(), before });
        }
        Ok(self.files.get_mut(&path).expect("it was just inserted"))
    }
}

fn unusable(why: &str) -> Status {
    Status::failed_precondition(format!("the language server's edit was refused, and nothing written: {why}"))
}

fn edited(text: &Text, mut edits: Vec<TextEdit>, units: Units) -> Result<String> {
    // Stable, since insertions at one place keep their order.
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    edits.dedup_by(|a, b| a.range == b.range && a.range.start != a.range.end && a.new_text == b.new_text);
    let uses_crlf = text.content.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    let (mut result, mut copied) = (String::new(), 0);
    for TextEdit { range, new_text } in edits {
        let (start, end) = (text.offset(range.start, units), text.offset(range.end, units));
        if start < copied || end < start {
            return Err(unusable("its ranges overlap"));
        }
        result += &text.content[copied..start];
        result += &if uses_crlf { new_text.replace("\r\n", "\n").replace('\n', "\r\n") } else { new_text };
        copied = end;
    }
    Ok(result + &text.content[copied..])
}
