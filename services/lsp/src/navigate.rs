//! From a symbol to the places related to it, each with its source line.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use sightline_proto::Status;
use sightline_proto::lsp::{Location, Locations, NavigateRequest, Target};

use crate::Result;
use crate::announce::path_of;
use crate::session::{Focus, Session};
use crate::symbols::{self, Symbol, kind_name, place, prepare_search};
use crate::text::{Position, Range, Text, Units};

const MAX_LINE_CHARACTERS: usize = 200;

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Link {
    Plain { uri: String, range: Range },
    Targeted { target_uri: String, target_selection_range: Range },
}

impl Link {
    pub fn uri(&self) -> &str {
        let (Link::Plain { uri, .. } | Link::Targeted { target_uri: uri, .. }) = self;
        uri
    }

    pub fn range(&self) -> Range {
        let (Link::Plain { range, .. } | Link::Targeted { target_selection_range: range, .. }) = self;
        *range
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Links {
    Many(Vec<Link>),
    One(Link),
    None(()),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Call {
    #[serde(alias = "from", alias = "to")]
    other: Callable,
    from_ranges: Vec<Range>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Callable {
    name: String,
    kind: usize,
    uri: String,
    selection_range: Range,
}

pub async fn navigate(session: &Arc<Session>, target: &Target, request: NavigateRequest) -> Result<Locations> {
    let kind = request.kind.as_str();
    let is_by_name_alone = target.file_path.is_empty() && !target.symbol.is_empty();
    let (locations, notes) = if is_by_name_alone && matches!(kind, "symbols" | "definition") {
        let (found, notes) = symbols::declarations(session, &target.symbol, &target.language_id).await?;
        (found.into_iter().map(|symbol| of_symbol(session, symbol)).collect(), notes)
    } else if kind == "symbols" {
        let focus = session.focus(target).await?;
        let found = symbols::outline(&focus.server, &focus.path, &focus.text).await?.into_iter();
        let found = found.filter(|symbol| symbol.name.contains(&target.symbol));
        (found.map(|symbol| of_symbol(session, symbol)).collect(), Vec::from_iter(focus.server.busy_note()))
    } else {
        let (mut focus, offset) = place(session, target).await?;
        let mut notes = Vec::new();
        if matches!(kind, "references" | "implementations" | "callers") {
            notes.extend(prepare_search(session, &mut focus, offset, symbols::MAX_MENTIONS).await?);
        }
        let mut locations = match kind {
            "definition" => links(session, &focus, "definition", offset).await?,
            "type_definition" => links(session, &focus, "typeDefinition", offset).await?,
            "implementations" => links(session, &focus, "implementation", offset).await?,
            "references" => links(session, &focus, "references", offset).await?,
            "callers" => calls(session, &focus, true, offset).await?,
            "callees" => calls(session, &focus, false, offset).await?,
            "signature" => signatures(session, &focus, offset).await?,
            _ => return Err(Status::invalid_argument(format!("there is no kind of navigation `{kind}`"))),
        };
        locations.sort_by(|a, b| (a.external, &a.file, a.line, a.column).cmp(&(b.external, &b.file, b.line, b.column)));
        locations.dedup();
        notes.extend(focus.server.busy_note());
        (locations, notes)
    };
    Ok(Locations { locations, notes, revision: session.checkout.revision() })
}

async fn links(session: &Session, focus: &Focus, method: &str, offset: usize) -> Result<Vec<Location>> {
    let mut params = focus.at(offset);
    if method == "references" {
        params["context"] = json!({ "includeDeclaration": true });
    }
    let links = match focus.server.ask_settled(&format!("textDocument/{method}"), &params).await? {
        Links::Many(links) => links,
        Links::One(link) => vec![link],
        Links::None(()) => Vec::new(),
    };
    let mut reader = Reader { session, units: focus.server.units, texts: HashMap::new() };
    Ok(links.iter().map(|link| reader.location(link.uri(), link.range().start)).collect())
}

/// Callers are shown where they call, and callees where they are declared.
async fn calls(session: &Session, focus: &Focus, incoming: bool, offset: usize) -> Result<Vec<Location>> {
    let items: Option<Vec<Value>> =
        focus.server.ask_settled("textDocument/prepareCallHierarchy", &focus.at(offset)).await?;
    let items = items.filter(|items| !items.is_empty());
    let items = items.ok_or_else(|| Status::not_found("the language server finds nothing callable there"))?;
    let method = if incoming { "callHierarchy/incomingCalls" } else { "callHierarchy/outgoingCalls" };
    let mut reader = Reader { session, units: focus.server.units, texts: HashMap::new() };
    let mut locations = Vec::new();
    for item in items {
        let calls: Option<Vec<Call>> = focus.server.ask(method, &json!({ "item": item })).await?;
        for Call { other, from_ranges } in calls.into_iter().flatten() {
            let ranges = if incoming && !from_ranges.is_empty() { from_ranges } else { vec![other.selection_range] };
            locations.extend(ranges.iter().map(|range| Location {
                // Top-level code is named after its file, sometimes by the whole path.
                name: other.name.rsplit('/').next().unwrap_or_default().to_owned(),
                kind: kind_name(other.kind).to_owned(),
                ..reader.location(&other.uri, range.start)
            }));
        }
    }
    Ok(locations)
}

async fn signatures(session: &Session, focus: &Focus, offset: usize) -> Result<Vec<Location>> {
    // Servers answer between a call's parentheses, so a position on the called name is moved there.
    let after_name =
        focus.text.content[offset..].trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    let inside = if after_name.starts_with('(') { focus.text.content.len() - after_name.len() + 1 } else { offset };
    let help: Value = focus.server.ask_settled("textDocument/signatureHelp", &focus.at(inside)).await?;
    let here = located(session, &focus.path, &focus.text, offset);
    let describe = |signature: &Value| {
        let active = signature["activeParameter"].as_u64().or(help["activeParameter"].as_u64()).unwrap_or(0);
        let name = signature["parameters"][active as usize]["label"].as_str().unwrap_or_default().to_owned();
        Location { text: signature["label"].as_str().unwrap_or_default().to_owned(), name, ..here.clone() }
    };
    let found: Vec<Location> = help["signatures"].as_array().into_iter().flatten().map(describe).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    // Outside a call, as on a declaration, the hover text holds the signature.
    let text = crate::queries::hover_text(focus, offset).await?;
    let mut text =
        json!(text.split("```").nth(1).and_then(|code| code.split_once('\n')).map_or(&*text, |(_, code)| code).trim());
    session.announcer.scrub_json(&mut text);
    Ok(Vec::from_iter(
        text.as_str().filter(|text| !text.is_empty()).map(|text| Location { text: text.to_owned(), ..here }),
    ))
}

/// Turns a server's positions into a caller's, reading each file once.
struct Reader<'a> {
    session: &'a Session,
    units: Units,
    texts: HashMap<PathBuf, Option<Arc<Text>>>,
}

impl Reader<'_> {
    fn location(&mut self, uri: &str, position: Position) -> Location {
        let (session, path) = (self.session, path_of(uri).unwrap_or_else(|| uri.into()));
        let may_read = session.announcer.caller.local || path.starts_with(&session.checkout.root);
        match self.texts.entry(path.clone()).or_insert_with(|| may_read.then(|| session.text(&path).ok()).flatten()) {
            Some(text) => located(session, &path, text, text.offset(position, self.units)),
            None => Location {
                line: position.line.saturating_add(1),
                column: position.character.saturating_add(1),
                ..in_file(session, &path)
            },
        }
    }
}

fn in_file(session: &Session, path: &Path) -> Location {
    match path.strip_prefix(&session.checkout.root) {
        Ok(inside) => Location { file: inside.display().to_string(), ..Location::default() },
        Err(_) => Location { file: session.announcer.shown(path), external: true, ..Location::default() },
    }
}

fn located(session: &Session, path: &Path, text: &Text, offset: usize) -> Location {
    let (line, column) = text.line_and_column(offset);
    let source = text.line(line - 1).unwrap_or_default().trim();
    let mark = if source.chars().nth(MAX_LINE_CHARACTERS).is_some() { "…" } else { "" };
    Location { line, column, text: format!("{source:.MAX_LINE_CHARACTERS$}{mark}"), ..in_file(session, path) }
}

fn of_symbol(session: &Session, symbol: Symbol) -> Location {
    Location {
        name: symbol.name,
        kind: symbol.kind.to_owned(),
        ..located(session, &symbol.path, &symbol.text, symbol.offset)
    }
}
