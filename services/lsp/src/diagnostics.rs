//! Diagnostics for a file's current text: asked for where the server allows, and otherwise waited for.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use sightline_proto::Status;
use sightline_proto::lsp::{Json, Query, Target};

use crate::Result;
use crate::announce::uri_of;
use crate::queries::json_answer;
use crate::server::{Heard, Server};
use crate::session::Session;
use crate::text::{Range, Units};

const PULL: &str = "textDocument/diagnostic";
/// typescript-language-server publishes in unnumbered parts, and not at all if a file stays clean. This asks tsserver.
const TSSERVER: &str = "typescript.tsserverRequest";
/// Without versions, a list counts as final once nothing has followed it for this long.
const QUIET: Duration = Duration::from_millis(300);
/// How long to wait for new diagnostics of an unchanged file, which some servers send only if they differ.
const REPEAT_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
struct Report {
    items: Vec<Value>,
}

impl Server {
    fn offers_pull(&self, heard: &Heard) -> bool {
        !matches!(self.capabilities["diagnosticProvider"], Value::Null | Value::Bool(false))
            || heard.registered.values().any(|method| method == PULL)
    }

    pub fn pulls(&self) -> bool {
        self.has_command(TSSERVER) || self.offers_pull(&self.connection.heard.borrow())
    }

    /// The diagnostics of a file that the server has open, with any reason to doubt them.
    pub async fn diagnostics(&self, path: &Path) -> Result<(Vec<Value>, Option<String>)> {
        if !self.pulls()
            && let Some(pushed) = self.await_push(path).await?
        {
            return Ok(pushed);
        }
        let diagnostics = if self.has_command(TSSERVER) {
            self.ask_tsserver(path).await?
        } else {
            self.ask_settled::<Report>(PULL, &json!({ "textDocument": { "uri": uri_of(path) } })).await?.items
        };
        self.connection.announce(path, &diagnostics).await;
        Ok((diagnostics, self.with_blind_spot(self.busy_note())))
    }

    fn with_blind_spot(&self, note: Option<String>) -> Option<String> {
        note.into_iter().chain(self.blind_spot()).reduce(|one, other| format!("{one} {other}"))
    }

    /// Gives nothing if the server turns out to want asking.
    async fn await_push(&self, path: &Path) -> Result<Option<(Vec<Value>, Option<String>)>> {
        let document = self.documents.get(path).ok_or_else(|| Status::internal("the file is not open"))?;
        let is_current = |heard: &Heard| {
            heard.published.get(path).is_some_and(|published| match published.version {
                Some(version) => version >= document.version,
                // A server that names versions leaves one out only to clear a file that was closed.
                None => !heard.names_versions && published.at >= document.sent_at,
            })
        };
        let latest = || self.connection.heard.borrow().published.get(path).map(|last| (last.at, last.version));
        let is_repeat = latest().is_some_and(|(at, version)| version.is_none() && at >= document.changed_at)
            && !self.connection.heard.borrow().names_versions;
        let patience =
            if is_repeat { REPEAT_PATIENCE.saturating_sub(document.sent_at.elapsed()) } else { self.timeout };
        let arrived = self.wait(patience, |heard| is_current(heard) || self.offers_pull(heard)).await?;
        if self.pulls() {
            return Ok(None);
        }
        if !arrived && !is_repeat {
            return Err(self.timed_out("with diagnostics"));
        }
        self.settle().await?;
        for _ in 0..10 {
            let Some((at, None)) = latest().filter(|(at, _)| at.elapsed() < QUIET) else { break };
            self.wait(QUIET.saturating_sub(at.elapsed()), |_| false).await?;
        }
        let diagnostics = self.connection.heard.borrow().published.get(path).map(|last| last.diagnostics.clone());
        let doubt = (!arrived).then(|| "The server has not checked this file again since another changed.".to_owned());
        Ok(Some((diagnostics.unwrap_or_default(), self.with_blind_spot(self.busy_note().or(doubt)))))
    }

    /// While its own check is pending, typescript-language-server fixes only the diagnostics that it has published.
    pub async fn await_fixable(&self, path: &Path, diagnostics: &[Value]) -> Result<()> {
        let is_published = |heard: &Heard, wanted: &Value| {
            let mut published = heard.published.get(path).into_iter().flat_map(|last| &last.diagnostics);
            published.any(|one| one["code"] == wanted["code"] && one["range"] == wanted["range"])
        };
        if self.has_command(TSSERVER) {
            let mut errors = diagnostics.to_vec();
            errors.retain(|one| one["severity"] == 1);
            self.wait(self.timeout / 6, |heard| errors.iter().all(|one| is_published(heard, one))).await?;
        }
        Ok(())
    }

    async fn ask_tsserver(&self, path: &Path) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for request in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync", "suggestionDiagnosticsSync"] {
            let params = json!({ "command": TSSERVER, "arguments": [request, { "file": uri_of(path) }] });
            let answer: Value = self.ask("workspace/executeCommand", &params).await?;
            let found = answer["body"].as_array().ok_or_else(|| self.malformed(request, &answer))?;
            all.extend(found.iter().map(from_tsserver));
        }
        Ok(all)
    }
}

fn from_tsserver(diagnostic: &Value) -> Value {
    let from_zero = |number: &Value| number.as_u64().unwrap_or(1).saturating_sub(1);
    let position = |at: &Value| json!({ "line": from_zero(&at["line"]), "character": from_zero(&at["offset"]) });
    let severity = match diagnostic["category"].as_str() {
        Some("warning") => 2,
        Some("suggestion") => 4,
        _ => 1,
    };
    json!({
        "range": { "start": position(&diagnostic["start"]), "end": position(&diagnostic["end"]) },
        "message": diagnostic["text"],
        "severity": severity,
        "code": diagnostic["code"],
        "source": "typescript",
    })
}

/// Worst first. Each keeps LSP's `range`, in UTF-16 units, and gains the position that tools take.
pub async fn of_file(session: &Session, path: PathBuf, language_id: &str) -> Result<(Vec<Value>, Option<String>)> {
    let focus = session.focus_on(path, language_id).await?;
    let (mut diagnostics, note) = focus.server.diagnostics(&focus.path).await?;
    for diagnostic in &mut diagnostics {
        let range = Range::deserialize(&diagnostic["range"]).map_err(|error| focus.server.malformed(PULL, error))?;
        for (end, position, prefix) in [("start", range.start, ""), ("end", range.end, "end_")] {
            let offset = focus.text.offset(position, focus.server.units);
            let (line, column) = focus.text.line_and_column(offset);
            diagnostic["range"][end] = json!(focus.text.position(offset, Units::Utf16));
            diagnostic[format!("{prefix}line")] = json!(line);
            diagnostic[format!("{prefix}column")] = json!(column);
        }
    }
    diagnostics.sort_by_key(|diagnostic| (diagnostic["severity"].as_u64().unwrap_or(1), diagnostic["line"].as_u64()));
    Ok((diagnostics, note))
}

pub async fn report(session: &Arc<Session>, target: &Target, _: Query) -> Result<Json> {
    let paths: Vec<PathBuf> = if target.file_path.is_empty() {
        let mut opened = session.opened.lock();
        opened.retain(|path, opened| opened.unsaved.is_some() || path.is_file());
        opened.keys().cloned().collect()
    } else {
        vec![session.checkout.path(&target.file_path)?]
    };
    let (mut files, mut notes, mut total, mut first_error) = (Map::new(), Vec::new(), 0, None);
    if paths.is_empty() {
        notes.push("No file is open, so none was checked. Pass `file_path`.".to_owned());
    }
    for path in paths {
        let shown = session.announcer.shown(&path);
        let language_id = if target.file_path.is_empty() { "" } else { &target.language_id };
        match of_file(session, path, language_id).await {
            Ok((diagnostics, note)) => {
                total += diagnostics.len();
                files.insert(format!("file://{shown}"), diagnostics.into());
                notes.extend(note);
            }
            Err(error) => {
                notes.push(format!("{shown} was not checked: {}", session.announcer.scrub_error(&error).message()));
                first_error.get_or_insert(error);
            }
        }
    }
    notes.dedup();
    match first_error {
        // With nothing found, a file left unchecked must not read as a clean project.
        Some(error) if total == 0 => Err(error),
        _ => Ok(json_answer(session, files.into(), total, notes)),
    }
}
