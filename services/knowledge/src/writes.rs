//! Edits to notes: staged in memory, shown as a diff, then written all or not at all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::Engine;
use serde_json::{Value, json};
use sightline_documents::decode_verbatim;
use sightline_documents::edit::{Change, Refusal, as_read, edit};
use sightline_documents::front_matter::{FrontMatter, strings};
use sightline_files::{FileEdit, SourcePath};
use sightline_proto::Status;
use sightline_proto::catalog::{self, Hashes};
use sightline_store::now_ms;

use crate::desk::Desk;
use crate::records::{Batch, Preview};
use crate::{Result, digest, text};

/// A preview older than this no longer stands for what its caller expects.
const PREVIEW_MS: i64 = 86_400_000;

#[derive(Clone)]
struct Staged {
    /// None for a new file.
    before: Option<Vec<u8>>,
    after: Vec<u8>,
}

#[derive(Default)]
pub struct Edits {
    files: BTreeMap<String, Staged>,
    /// Which operation touched which path, for telling whether its preview still holds.
    touches: Vec<(String, String)>,
}

fn hash(bytes: Option<&[u8]>) -> String {
    bytes.map(|bytes| blake3::hash(bytes).to_string()).unwrap_or_default()
}

fn conflict(path: &str) -> Status {
    Status::aborted(format!("`{path}` changed since it was read, so nothing was written; preview the change again"))
}

/// A unified diff that `git apply` takes, if the note is in UTF-8.
fn diff(path: &str, before: Option<&[u8]>, after: &[u8]) -> String {
    let readable = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap_or_else(|_| decode_verbatim(bytes));
    let (old, new) = (readable(before.unwrap_or_default()), readable(after));
    let end = if path.contains(' ') { "\t" } else { "" };
    let from = if before.is_some() { format!("a/{path}{end}") } else { "/dev/null".to_owned() };
    let lines = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(2)).diff_lines(&old, &new);
    lines.unified_diff().context_radius(2).header(&from, &format!("b/{path}{end}")).to_string()
}

impl Edits {
    pub fn paths(&self) -> Vec<&String> {
        self.files.keys().collect()
    }

    fn stage(&mut self, operation: &str, path: &str, current: Option<Vec<u8>>, after: Vec<u8>) {
        self.touches.push((operation.to_owned(), path.to_owned()));
        let before = self.files.remove(path).map_or(current, |staged| staged.before);
        self.files.insert(path.to_owned(), Staged { before, after });
    }

    fn patch(&self) -> Value {
        let patch: String =
            self.files.iter().map(|(path, file)| diff(path, file.before.as_deref(), &file.after)).collect();
        let others = self
            .files
            .iter()
            .filter(|(_, file)| file.before.as_ref().is_some_and(|bytes| str::from_utf8(bytes).is_err()));
        let encoded = |bytes| base64::engine::general_purpose::STANDARD.encode(bytes);
        let whole: Value = others.map(|(path, file)| (path, encoded(&file.after))).collect();
        json!({ "patch": patch, "non_utf8_files_base64": whole })
    }
}

impl Desk {
    async fn current_bytes(&self, edits: &Edits, path: &str) -> Result<Option<Vec<u8>>> {
        if let Some(staged) = edits.files.get(path) {
            return Ok(Some(staged.after.clone()));
        }
        let Some(file) = self.vault.files.get(path) else { return Ok(None) };
        if let Some(reason) = &file.skipped {
            return Err(Status::failed_precondition(format!("`{path}` cannot be written: {reason}")));
        }
        let mut contents = catalog::client(self.channel())
            .get_contents(Hashes { hashes: vec![file.hash.clone()] })
            .await?
            .into_inner();
        contents
            .blobs
            .pop()
            .filter(|blob| blob.problem.is_none())
            .map(|blob| Some(blob.data))
            .ok_or_else(|| conflict(path))
    }

    /// Stages a whole file, and gives the diff.
    pub async fn stage_file(&self, edits: &mut Edits, operation: &str, path: &str, content: Vec<u8>) -> Result<String> {
        let current = self.current_bytes(edits, path).await?;
        let shown = diff(path, current.as_deref(), &content);
        edits.stage(operation, path, current, content);
        Ok(shown)
    }

    /// Stages properties of one note. `domains` gains items; any other key is replaced only with `overwrite`.
    /// The result's `status` is `preview`, `unchanged` or `blocked`.
    pub async fn stage_properties(
        &self,
        edits: &mut Edits,
        operation: &str,
        path: &str,
        properties: &[(String, Value)],
        overwrite: bool,
    ) -> Result<Value> {
        let Some(current) = self.current_bytes(edits, path).await? else { return Err(conflict(path)) };
        let (mut bytes, mut changes, mut skipped) = (current.clone(), Vec::new(), Vec::new());
        for (key, value) in properties {
            let read = |bytes: &[u8]| {
                FrontMatter::parse(&sightline_syntax::text::decode(bytes))
                    .get(key)
                    .map_or(Value::Null, |found| found.value.clone())
            };
            let old = read(&bytes);
            let edited = match key.as_str() {
                "domains" => {
                    let lacking = strings(value).into_iter().filter(|name| !strings(&old).contains(name));
                    lacking.into_iter().try_fold(bytes.clone(), |bytes, name| edit(&bytes, key, Change::Append(&name)))
                }
                _ if old == as_read(value) || !old.is_null() && !overwrite => Ok(bytes.clone()),
                _ => edit(&bytes, key, Change::Set(value)),
            };
            match edited {
                Ok(edited) if edited == bytes => {
                    skipped.push(json!({ "property": key, "reason": "already_exists", "old": old }))
                }
                Ok(edited) => {
                    changes.push(json!({ "property": key, "old": old, "new": read(&edited) }));
                    bytes = edited;
                }
                Err(refusal) => {
                    let reason = if matches!(refusal, Refusal::Yaml(_)) { "yaml_parse_failed" } else { "cannot_edit" };
                    let skipped = [json!({ "property": key, "reason": reason, "message": refusal.to_string() })];
                    return Ok(json!({ "path": path, "status": "blocked", "changes": [], "skipped": skipped }));
                }
            }
        }
        let (status, shown) =
            (if changes.is_empty() { "unchanged" } else { "preview" }, diff(path, Some(&current), &bytes));
        if !changes.is_empty() {
            edits.stage(operation, path, Some(current), bytes);
        }
        Ok(
            json!({ "path": path, "status": status, "changes": changes, "skipped": skipped, "body_preserved": true, "diff": shown }),
        )
    }

    /// The source's folder, if it is one and is on this machine.
    pub fn folder(&self) -> Option<PathBuf> {
        let source = self.source().ok().filter(|source| source.kind == "folder")?;
        Some(PathBuf::from(&source.location)).filter(|folder| folder.is_dir())
    }

    /// What a staged file's status becomes when its edit goes ahead.
    pub fn settled(&self, mut result: Value, dry_run: bool) -> Value {
        if !dry_run && text(&result, "status") == "preview" {
            result["status"] = json!(if self.folder().is_some() { "written" } else { "patch" });
        }
        result
    }

    /// Previews or writes `edits`, and stores `batch` if they are written. Gives `written_paths`, and a `patch` where
    /// the source cannot be written to.
    pub async fn finish(&self, edits: Edits, dry_run: bool, mut batch: Batch) -> Result<Value> {
        let preview_id = |operation: &str, path: &str| {
            digest(&[&self.caller.subject, self.source_name(), operation, path].join("\n"), 32)
        };
        let seen = |path: &str| hash(edits.files[path].before.as_deref());
        if dry_run {
            let mut previews = Batch::default();
            for (operation, path) in &edits.touches {
                previews.put(&Preview {
                    id: preview_id(operation, path),
                    path: path.clone(),
                    hash: seen(path),
                    created_at: now_ms(),
                });
            }
            previews.expire::<Preview>(PREVIEW_MS);
            self.records.commit(previews).await?;
            return Ok(json!({ "written_paths": [], "paths_to_write": edits.paths() }));
        }
        let folder = self.folder();
        let own: Vec<String> = edits.touches.iter().map(|(operation, path)| preview_id(operation, path)).collect();
        for preview in
            self.records.all::<Preview>().await?.into_iter().filter(|preview| edits.files.contains_key(&preview.path))
        {
            let holds = preview.hash == seen(&preview.path);
            match own.contains(&preview.id) {
                true if !holds && preview.created_at > now_ms() - PREVIEW_MS => return Err(conflict(&preview.path)),
                true => batch.delete::<Preview>(&preview.id),
                // A reviewed edit does not spoil the preview of another.
                false if holds && folder.is_some() => {
                    batch.put(&Preview { hash: hash(Some(&edits.files[&preview.path].after)), ..preview })
                }
                false => {}
            }
        }
        let Some(folder) = folder.filter(|_| !edits.files.is_empty()) else {
            self.records.commit(batch).await?;
            return Ok(crate::merged(
                json!({ "written_paths": [] }),
                if edits.files.is_empty() { Value::Null } else { edits.patch() },
            ));
        };
        let written = json!({ "written_paths": edits.paths() });
        let mut files = Vec::new();
        for (path, Staged { before, after }) in edits.files {
            files.push(FileEdit { path: source_path(&path)?, before, after: Some(after), mode: None });
        }
        self.service.write_with_records(folder, files, self.records.clone(), batch).await?;
        Ok(written)
    }
}

fn source_path(path: &str) -> Result<SourcePath> {
    SourcePath::new(path).map_err(|refusal| Status::invalid_argument(refusal.to_string()))
}

/// `path` below `root`, provided that no symbolic link leads there.
pub fn inside(root: &Path, path: &str) -> Result<PathBuf> {
    let place = source_path(path)?.below(root);
    place.map_err(|refusal| Status::permission_denied(format!("`{path}` cannot be written: {refusal}")))
}
