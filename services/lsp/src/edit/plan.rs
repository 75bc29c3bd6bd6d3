//! Works out in memory what a `WorkspaceEdit` would make of each file.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use sightline_files::SourcePath;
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
    pub name: SourcePath,
    pub bytes: Option<Vec<u8>>,
    pub before: Option<String>,
    pub after: Option<String>,
    pub origin: Option<Origin>,
}

/// The file that a text was read from, whose encoding and permissions it keeps wherever it is moved.
#[derive(Clone)]
pub struct Origin {
    pub bytes: Vec<u8>,
    pub mode: u32,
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
                Some("create") => self.create(&named(&step["uri"])?, String::new(), None, &step["options"])?,
                Some("delete") => self.file(&named(&step["uri"])?)?.after = None,
                Some("rename") => self.rename(&named(&step["oldUri"])?, &named(&step["newUri"])?, &step["options"])?,
                _ => self.change_text(&step["textDocument"]["uri"], &step["edits"])?,
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Vec<FileEdit> {
        self.files.into_values().filter(|file| file.before != file.after).collect()
    }

    /// A folder moves with all that it holds, as when a module is renamed.
    fn rename(&mut self, from: &Path, to: &Path, options: &Value) -> Result<()> {
        let name = self.name_of(from)?;
        if from.is_symlink() {
            return Err(unusable(&format!("it moves the symbolic link {name}")));
        }
        if from.is_dir() {
            let entries = from.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
            let entries = entries.map_err(|error| unusable(&format!("{name} cannot be read: {error}")))?;
            return entries
                .iter()
                .try_for_each(|entry| self.rename(&entry.path(), &to.join(entry.file_name()), options));
        }
        let file = self.file(from)?;
        let text = file.after.take().ok_or_else(|| unusable("it moves a missing file"))?;
        let origin = file.origin.take();
        self.create(to, text, origin, options)
    }

    fn create(&mut self, path: &Path, text: String, origin: Option<Origin>, options: &Value) -> Result<()> {
        let file = self.file(path)?;
        if file.after.is_none() || options["overwrite"] == true {
            file.after = Some(text);
            file.origin = origin;
        } else if options["ignoreIfExists"] != true || !text.is_empty() {
            return Err(unusable(&format!("{} exists already", file.name)));
        }
        Ok(())
    }

    fn change_text(&mut self, uri: &Value, edits: &Value) -> Result<()> {
        let edits = Vec::deserialize(edits).map_err(|error| self.server.malformed("an edit", error))?;
        let units = self.server.units;
        let file = self.file(&named(uri)?)?;
        let text = file.after.take().ok_or_else(|| unusable(&format!("{} does not exist", file.name)))?;
        file.after = Some(edited(&Text::new(text), edits, units)?);
        Ok(())
    }

    fn name_of(&self, path: &Path) -> Result<SourcePath> {
        let outside = || unusable(&format!("{} is outside the project", self.session.announcer.shown(path)));
        SourcePath::within(&self.session.checkout.root, path).ok_or_else(outside)
    }

    fn file(&mut self, path: &Path) -> Result<&mut FileEdit> {
        let name = self.name_of(path)?;
        if !self.files.contains_key(path) {
            let bytes = path.exists().then(|| read_bytes(path)).transpose()?;
            let saved = bytes.as_deref().map(|bytes| Text::decode(bytes).content);
            let before = self.session.unsaved(path).map(|text| text.content.clone()).or(saved);
            if self.server.documents.get(path).is_some_and(|seen| Some(&seen.text.content) != before.as_ref()) {
                return Err(Status::aborted(format!("{name} changed meanwhile, so nothing was written; ask again")));
            }
            let origin =
                bytes.clone().zip(path.metadata().ok()).map(|(bytes, file)| Origin { bytes, mode: file.mode() });
            let file = FileEdit { path: path.to_owned(), name, bytes, after: before.clone(), before, origin };
            self.files.insert(path.to_owned(), file);
        }
        Ok(self.files.get_mut(path).expect("it was just inserted"))
    }
}

fn named(uri: &Value) -> Result<PathBuf> {
    Ok(resolved(&uri.as_str().and_then(path_of).ok_or_else(|| unusable("it names no file"))?))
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
