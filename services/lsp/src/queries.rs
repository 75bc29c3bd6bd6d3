//! Questions about one place in one file, answered in LSP's own shapes.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use sightline_proto::Status;
use sightline_proto::lsp::{AskRequest, Json, Query, Target};

use crate::Result;
use crate::announce::uri_of;
use crate::session::{Focus, Session};
use crate::symbols::place;
use crate::text::Range;

type Object = Map<String, Value>;

#[derive(Deserialize)]
struct Hover {
    contents: Markup,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Markup {
    Plain(String),
    Parts(Vec<Markup>),
    Marked { value: String },
}

impl Markup {
    fn into_text(self) -> String {
        match self {
            Markup::Plain(value) | Markup::Marked { value } => value,
            Markup::Parts(parts) => parts.into_iter().map(Markup::into_text).collect::<Vec<_>>().join("\n"),
        }
    }
}

pub fn json_answer(session: &Session, mut value: Value, total: usize, notes: impl IntoIterator<Item = String>) -> Json {
    session.announcer.scrub_json(&mut value);
    Json { json: value.to_string(), total: total as u32, notes: notes.into_iter().collect() }
}

pub async fn hover_text(focus: &Focus, offset: usize) -> Result<String> {
    let (method, params) = ("textDocument/hover", focus.at(offset));
    let mut hover: Option<Hover> = focus.server.ask(method, &params).await?;
    if hover.is_none() && focus.server.busy_note().is_some() {
        hover = focus.server.ask_settled(method, &params).await?;
    }
    Ok(hover.map(|hover| hover.contents.into_text()).unwrap_or_default())
}

pub async fn hover(session: &Arc<Session>, target: &Target, _: Query) -> Result<Json> {
    let (focus, offset) = place(session, target).await?;
    let text = hover_text(&focus, offset).await?;
    Ok(json_answer(session, text.into(), 1, focus.server.busy_note()))
}

pub async fn complete(session: &Arc<Session>, target: &Target, query: Query) -> Result<Json> {
    let (focus, offset) = place(session, target).await?;
    let method = "textDocument/completion";
    let mut answer: Value = focus.server.ask_settled(method, &focus.at(offset)).await?;
    let mut notes = Vec::from_iter(focus.server.busy_note());
    let items = answer.get_mut("items").map(Value::take).unwrap_or(answer);
    let items: Option<Vec<Object>> =
        serde_json::from_value(items).map_err(|error| focus.server.malformed(method, error))?;
    let mut items = ranked(items.unwrap_or_default(), focus.text.word_before(offset));
    let total = items.len();
    if query.limit > 0 && total > query.limit as usize {
        items.truncate(query.limit as usize);
        notes.push(format!("These are the best {} of {total}; raise `limit` for more.", query.limit));
    }
    Ok(json_answer(session, json!(items), total, notes))
}

/// Those that fit what has been typed: by prefix, then by prefix in any case, then by letters in order.
fn ranked(items: Vec<Object>, typed: &str) -> Vec<Object> {
    let folded = typed.to_lowercase();
    let rank = |item: &Object| {
        let field = |name| item.get(name).or(item.get("label")).and_then(Value::as_str).unwrap_or_default();
        let word = field("filterText").trim_start_matches([' ', '.', '?']);
        let lower = word.to_lowercase();
        let mut letters = lower.chars();
        let is_scattered = folded.chars().all(|wanted| letters.any(|letter| letter == wanted));
        let fit = [word.starts_with(typed), lower.starts_with(&folded), is_scattered].iter().position(|fits| *fits)?;
        Some((fit, field("sortText").to_owned(), lower))
    };
    let mut ranked: Vec<_> = items.into_iter().filter_map(|item| Some((rank(&item)?, item))).collect();
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    ranked.into_iter().map(|(_, item)| item).collect()
}

/// The actions for the target's range, given the diagnostics that touch it. Without columns, it spans whole lines.
pub async fn actions(focus: &Focus, target: &Target) -> Result<(Vec<Value>, Option<String>)> {
    let (text, server) = (&focus.text, &focus.server);
    let end_line = if target.end_line == 0 { target.line } else { target.end_line };
    let start = text.locate(target.line, target.column.max(1))?;
    text.locate(end_line, 1)?;
    // An end past the line's own is a common way to say "all of it".
    let line_end = text.line(end_line - 1).unwrap_or_default().chars().count() as u32 + 1;
    let end = text.locate(end_line, if target.end_column == 0 { line_end } else { target.end_column.min(line_end) })?;
    if end < start {
        return Err(Status::invalid_argument("the range ends before it starts"));
    }
    let range = Range { start: text.position(start, server.units), end: text.position(end, server.units) };
    // Refactorings need no diagnostics, and some servers never send any.
    let unchecked =
        || "The server has sent no diagnostics for this file yet, so quick fixes may be missing.".to_owned();
    let checked = tokio::time::timeout(server.timeout / 3, server.diagnostics(&focus.path)).await;
    let (mut diagnostics, note) = checked.unwrap_or_else(|_| Ok((Vec::new(), Some(unchecked()))))?;
    diagnostics.retain(|diagnostic| {
        Range::deserialize(&diagnostic["range"]).is_ok_and(|own| own.start <= range.end && range.start <= own.end)
    });
    server.await_fixable(&focus.path, &diagnostics).await?;
    let ask = async |range: &Value, diagnostics: &[Value]| {
        let params =
            json!({ "textDocument": focus.document(), "range": range, "context": { "diagnostics": diagnostics } });
        let found: Option<Vec<Object>> = server.ask("textDocument/codeAction", &params).await?;
        Ok::<_, Status>(found.into_iter().flatten().map(Value::Object))
    };
    let mut actions: Vec<Value> = Vec::new();
    // Some servers offer a fix only for a diagnostic's exact range.
    for diagnostic in diagnostics.iter().take(8) {
        let fixes = ask(&diagnostic["range"], std::slice::from_ref(diagnostic)).await?;
        actions.extend(fixes.filter(|action| action["kind"] == "quickfix"));
    }
    // The last answer's copies are kept, as a server may resolve only those.
    let last: Vec<Value> = ask(&json!(range), &diagnostics).await?.collect();
    actions.retain(|action| !last.iter().any(|newer| newer["title"] == action["title"]));
    actions.extend(last);
    let mut distinct: Vec<Value> = Vec::new();
    for action in actions {
        if !distinct.iter().any(|known| is_same(known, &action)) {
            distinct.push(action);
        }
    }
    Ok((distinct, note))
}

fn is_same(a: &Value, b: &Value) -> bool {
    a["title"] == b["title"] && a["edit"] == b["edit"] && (!a["edit"].is_null() || a["command"] == b["command"])
}

pub async fn code_actions(session: &Arc<Session>, target: &Target, _: Query) -> Result<Json> {
    let focus = session.focus(target).await?;
    let (actions, note) = actions(&focus, target).await?;
    let total = actions.len();
    Ok(json_answer(session, actions.into(), total, note))
}

pub async fn ask(session: &Arc<Session>, target: &Target, request: AskRequest) -> Result<Json> {
    let mut params: Value = serde_json::from_str(&request.params)
        .map_err(|error| Status::invalid_argument(format!("the parameters are not JSON: {error}")))?;
    let focus = session.focus(target).await?;
    fill(&mut params, &focus, target)?;
    let answer = focus.server.ask_settled(&request.method, &params).await?;
    Ok(json_answer(session, answer, 1, focus.server.busy_note()))
}

fn fill(value: &mut Value, focus: &Focus, target: &Target) -> Result<()> {
    match value {
        Value::String(text) if text == "$uri" => *text = uri_of(&focus.path),
        Value::String(text) if text == "$position" => {
            *value = json!(focus.text.position(focus.text.locate(target.line, target.column)?, focus.server.units));
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill(item, focus, target))?,
        Value::Object(fields) => fields.values_mut().try_for_each(|field| fill(field, focus, target))?,
        _ => {}
    }
    Ok(())
}
