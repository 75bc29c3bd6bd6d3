//! Renames and code actions: a diff by default, and a write only on request.

mod plan;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use plan::{FileEdit, Plan};
use serde_json::{Value, json};
use sightline_proto::lsp::{Edit, EditRequest, Target};
use sightline_proto::{Code, Status};
pub use write::recover;

use crate::Result;
use crate::queries::actions;
use crate::server::Server;
use crate::session::{Focus, Session};
use crate::symbols::{place, prepare_search};
use crate::text::Text;

/// How many files are opened for a server that knows no others.
const MAX_RENAMED_FILES: usize = 500;

pub async fn rename(session: &Arc<Session>, target: &Target, request: EditRequest) -> Result<Edit> {
    if request.new_name.is_empty() || request.new_name.contains(char::is_whitespace) {
        return Err(Status::invalid_argument("`new_name` must be a name, without spaces"));
    }
    let (mut focus, offset) = place(session, target).await?;
    let note = prepare_search(session, &mut focus, offset, MAX_RENAMED_FILES).await?;
    let mut params = focus.at(offset);
    params["newName"] = json!(request.new_name);
    let edit = focus.server.ask_settled("textDocument/rename", &params).await?;
    if request.apply
        && let Some(busy) = focus.server.busy_note()
    {
        return Err(Status::unavailable(format!("nothing was renamed. {busy}")));
    }
    let (word, root) = (focus.text.word_at(offset), &session.checkout.root);
    let entry = focus.server.entry();
    let mentions =
        session.checkout.mentions(word, |path| !word.is_empty() && entry.language_of(path).is_some()).await?;
    let files = planned(session, &focus, &[edit])?;
    // A server renames only what it can resolve, and does not say what it could not.
    let edit_of = |path: &PathBuf| files.iter().find(|file| file.path == *path);
    let shown = |path: &PathBuf| path.strip_prefix(root).unwrap_or(path).display().to_string();
    let keeps_word = |path: &&PathBuf| {
        let holds = |text: &String| Text::new(text.clone()).occurrences(word, 0).next().is_some();
        edit_of(path).is_none_or(|file| file.after.as_ref().is_some_and(holds))
    };
    if request.apply
        && !session.checkout.is_scratch()
        && let Some(doubt) = &note
        && let Some(path) = mentions.iter().find(keeps_word)
    {
        return Err(Status::failed_precondition(format!(
            "nothing was renamed, as `{word}` would remain in {} and the rename may be partial. {doubt} Without `apply` \
             this call gives a patch, to check and complete by hand.",
            shown(path)
        )));
    }
    let left: Vec<String> = mentions.iter().filter(|path| edit_of(path).is_none()).map(shown).collect();
    let mut edit = conclude(session, &focus, files, &request, note)?;
    if !left.is_empty() {
        let (count, some) = (left.len(), left[..left.len().min(10)].join(", "));
        edit.notes.push(format!("Unchanged files that also hold the word `{word}`: {count}, such as {some}."));
    }
    Ok(edit)
}

pub async fn apply_code_action(session: &Arc<Session>, target: &Target, request: EditRequest) -> Result<Edit> {
    let focus = session.focus(target).await?;
    let server = &focus.server;
    let mut action = chosen(actions(&focus, target).await?.0, &request.title)?;
    let resolves = server.capabilities["codeActionProvider"]["resolveProvider"] == true;
    if resolves && action["edit"].is_null() && !action["command"].is_string() {
        action = server.ask("codeAction/resolve", &action).await?;
    }
    let command = if action["command"].is_string() { &action } else { &action["command"] };
    let edits = match command["command"].as_str() {
        Some(name) if action["edit"].is_null() => {
            if !request.apply && !server.entry().edit_commands.iter().any(|known| known == name) {
                return Err(Status::failed_precondition(format!(
                    "this action runs the server's command `{name}`, which cannot be previewed; pass `apply` to run it"
                )));
            }
            edits_of_command(server, name, &command["arguments"]).await?
        }
        _ => vec![action["edit"].clone()],
    };
    conclude(session, &focus, planned(session, &focus, &edits)?, &request, None)
}

fn chosen(actions: Vec<Value>, title: &str) -> Result<Value> {
    let title_of = |action: &Value| action["title"].as_str().unwrap_or_default().to_owned();
    let mut fitting: Vec<&Value> = actions.iter().filter(|action| action["title"] == title).collect();
    if fitting.is_empty() {
        fitting.extend(actions.iter().filter(|action| title_of(action).to_lowercase().contains(&title.to_lowercase())));
    }
    match fitting.as_slice() {
        [only] => Ok((*only).clone()),
        _ if actions.is_empty() => Err(Status::not_found("the language server offers no action for that range")),
        _ => Err(Status::invalid_argument(format!(
            "`title` fits {} actions; narrow the range, or choose one of {}",
            fitting.len(),
            Value::from_iter(actions.iter().take(40).map(title_of))
        ))),
    }
}

async fn edits_of_command(server: &Server, name: &str, arguments: &Value) -> Result<Vec<Value>> {
    /// Ends the collection even if the request is cancelled, so that later edits are refused.
    struct Collecting<'a>(&'a Server);
    impl Drop for Collecting<'_> {
        fn drop(&mut self) {
            self.0.connection.heard.send_modify(|heard| heard.proposed_edits = None);
        }
    }

    server.connection.heard.send_modify(|heard| heard.proposed_edits = Some(Vec::new()));
    let _collecting = Collecting(server);
    let params = json!({ "command": name, "arguments": arguments.as_array().cloned().unwrap_or_default() });
    let outcome = server.ask::<Value>("workspace/executeCommand", &params).await;
    let edits = server.connection.heard.borrow().proposed_edits.clone().unwrap_or_default();
    match outcome {
        // After its edit, a refactoring may ask for something that only an editor can do, such as a rename prompt.
        Err(error) if error.code() != Code::Unimplemented || edits.is_empty() => Err(error),
        _ => Ok(edits),
    }
}

fn planned(session: &Session, focus: &Focus, edits: &[Value]) -> Result<Vec<FileEdit>> {
    let mut plan = Plan::new(session, &focus.server);
    edits.iter().try_for_each(|edit| plan.add(edit))?;
    let files = Some(plan.finish()).filter(|files| !files.is_empty());
    files.ok_or_else(|| Status::failed_precondition("the language server proposes no change there"))
}

fn conclude(
    session: &Session,
    focus: &Focus,
    files: Vec<FileEdit>,
    request: &EditRequest,
    note: Option<String>,
) -> Result<Edit> {
    let diff: String = files.iter().map(|file| file.diff()).collect();
    let mut hasher = blake3::Hasher::new();
    files.iter().for_each(|file| _ = hasher.update(file.bytes.as_deref().unwrap_or_default()));
    let preview_id = hasher.update(diff.as_bytes()).finalize().to_hex()[..16].to_owned();
    if !request.preview_id.is_empty() && request.preview_id != preview_id {
        return Err(Status::aborted(
            "the files have changed since that preview, so nothing was written; preview again",
        ));
    }
    let mut notes: Vec<String> = note.into_iter().chain(focus.server.busy_note()).collect();
    let applied = request.apply && !session.checkout.is_scratch();
    if applied {
        if let Some(file) = files.iter().find(|file| session.unsaved(&file.path).is_some()) {
            let name = &file.name;
            return Err(Status::aborted(format!("{name} is open with unsaved text; save it and open it again first")));
        }
        write::all_or_nothing(&session.config.journal, &session.checkout.root, &files)?;
        files.iter().for_each(|file| session.note_change(&file.path, file.change()));
    } else if session.checkout.is_scratch() {
        notes.push(
            "This source is not a folder of yours, so nothing is written. Use the patch with `git apply`.".to_owned(),
        );
    }
    Ok(Edit { diff, files: files.into_iter().map(|file| file.name.into()).collect(), applied, preview_id, notes })
}
