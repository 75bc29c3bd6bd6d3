//! Finds the place that a request means, from a position or a name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use sightline_proto::Status;
use sightline_proto::lsp::Target;

use crate::Result;
use crate::announce::{path_of, uri_of};
use crate::navigate::Link;
use crate::server::Server;
use crate::session::{Focus, Session};
use crate::text::{Range, Text};

/// The most files that are opened to answer one question.
pub const MAX_MENTIONS: usize = 64;
const KINDS: &str = "file module namespace package class method property field constructor enum interface function \
    variable constant string number boolean array object key null enum_member struct event operator type_parameter";

pub fn kind_name(kind: usize) -> &'static str {
    kind.checked_sub(1).and_then(|index| KINDS.split(' ').nth(index)).unwrap_or_default()
}

/// A `DocumentSymbol` or a `SymbolInformation`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    name: String,
    kind: usize,
    selection_range: Option<Range>,
    location: Option<Link>,
    container_name: Option<String>,
    children: Option<Vec<Listed>>,
}

pub struct Symbol {
    pub path: PathBuf,
    pub text: Arc<Text>,
    /// Of the name itself.
    pub offset: usize,
    /// With its containers, joined by dots.
    pub name: String,
    pub kind: &'static str,
}

impl Symbol {
    fn is_named(&self, wanted: &str) -> bool {
        let (own, wanted) = (parts(&self.name), parts(wanted));
        // Rust's `impl Shape` holds members of `Shape`, and does not declare it.
        let is_block =
            self.name.rsplit('.').next().is_some_and(|last| last.starts_with("impl ") || last.starts_with("impl<"));
        own.ends_with(&wanted) && !is_block
    }
}

fn parts(name: &str) -> Vec<&str> {
    // Servers add to names: `area(int)` in Java, `(*Shape).Area` in Go, `impl Shape` in Rust.
    let words =
        name.split(['.', ':']).filter_map(|part| part.trim_start_matches(['(', '*']).split(['(', ')', '<']).next());
    words.filter_map(|part| part.split_whitespace().next_back()).collect()
}

fn bare(name: &str) -> &str {
    parts(name).pop().unwrap_or(name)
}

/// The symbols of a file that the server has open, in order.
pub async fn outline(server: &Server, path: &Path, text: &Arc<Text>) -> Result<Vec<Symbol>> {
    let params = json!({ "textDocument": { "uri": uri_of(path) } });
    let listed: Option<Vec<Listed>> = server.ask("textDocument/documentSymbol", &params).await?;
    let mut unvisited: Vec<Listed> = listed.unwrap_or_default();
    let mut symbols = Vec::new();
    while let Some(listed) = unvisited.pop() {
        let range = listed.selection_range.or(listed.location.map(|link| link.range())).unwrap_or_default();
        let start = text.offset(range.start, server.units);
        let end = text.offset(range.end, server.units);
        let offset = text.occurrences(bare(&listed.name), start).next().filter(|at| *at <= end).unwrap_or(start);
        let name = match listed.container_name.filter(|container| !container.is_empty()) {
            Some(container) => format!("{container}.{}", listed.name),
            None => listed.name,
        };
        let children = listed.children.into_iter().flatten();
        unvisited.extend(children.map(|child| Listed { container_name: Some(name.clone()), ..child }));
        symbols.push(Symbol { path: path.to_owned(), text: text.clone(), offset, name, kind: kind_name(listed.kind) });
    }
    symbols.sort_by_key(|symbol| symbol.offset);
    Ok(symbols)
}

/// Opens a file that the caller did not ask about, if it can be read.
fn open_aside(session: &Session, server: &mut Server, path: &Path) -> Option<Arc<Text>> {
    let (text, language) = (session.text(path).ok()?, server.entry().language_of(path)?.to_owned());
    server.show(path, &language, text.clone());
    server.refresh(path);
    Some(text)
}

/// Readies the server for a search of the whole project, opening up to `max_files` if it needs that, and says
/// why that may still miss something.
pub async fn prepare_search(
    session: &Session,
    focus: &mut Focus,
    offset: usize,
    max_files: usize,
) -> Result<Option<String>> {
    let (entry, word) = (focus.server.connection.entry.clone(), focus.text.word_at(offset));
    if !entry.open_mentions || word.is_empty() {
        // A server that has checked one file has loaded its project.
        let checked = tokio::time::timeout(focus.server.timeout / 3, focus.server.diagnostics(&focus.path)).await;
        checked.ok().transpose()?;
        return Ok(focus.server.blind_spot());
    }
    let mut files = session.checkout.mentions(word, |path| entry.language_of(path).is_some()).await?;
    let left_out = files.len().saturating_sub(max_files);
    files.truncate(max_files);
    files.retain(|path| open_aside(session, &mut focus.server, path).is_some());
    if !focus.server.pulls() {
        for path in &files {
            focus.server.diagnostics(path).await?;
        }
    }
    Ok((left_out > 0).then(|| {
        format!(
            "{left_out} more files mention `{word}`. They were searched only if the server's own project includes them."
        )
    }))
}

/// Every declaration of `name` in the source, with the reasons why some may be missing.
pub async fn declarations(session: &Session, name: &str, language_id: &str) -> Result<(Vec<Symbol>, Vec<String>)> {
    let table = &session.config.table;
    let is_wanted = |path: &Path| {
        table
            .by_extension(path)
            .is_some_and(|entry| language_id.is_empty() || entry.languages.contains_key(language_id))
    };
    let mut by_server = BTreeMap::new();
    for path in session.checkout.mentions(bare(name), is_wanted).await? {
        if let Some(entry) = table.by_extension(&path) {
            by_server.entry(&entry.name).or_insert((entry, Vec::new())).1.push(path);
        }
    }
    let (mut found, mut notes, mut first_error) = (Vec::new(), Vec::new(), None);
    for (entry, mut files) in by_server.into_values() {
        let mut server = match session.server(entry).await {
            Ok(server) => server,
            Err(error) => {
                notes.push(session.announcer.scrub_error(&error).message().to_owned());
                first_error.get_or_insert(error);
                continue;
            }
        };
        if files.len() > MAX_MENTIONS {
            // Some servers know no symbols until a file is open.
            open_aside(session, &mut server, &files[0]);
            let listed: Option<Vec<Listed>> =
                server.ask_settled("workspace/symbol", &json!({ "query": bare(name) })).await?;
            let named = listed.into_iter().flatten().filter(|listed| bare(&listed.name) == bare(name));
            let declaring: Vec<PathBuf> = named.filter_map(|listed| path_of(listed.location?.uri())).collect();
            files.sort_by_key(|path| !declaring.contains(path));
            let keep = files.iter().filter(|path| declaring.contains(path)).count();
            if keep == 0 || keep > MAX_MENTIONS {
                notes.push(format!("Only {MAX_MENTIONS} of the {} files that mention it were read.", files.len()));
            }
            files.truncate(if keep == 0 { MAX_MENTIONS } else { keep.min(MAX_MENTIONS) });
        }
        for path in files {
            if let Some(text) = open_aside(session, &mut server, &path) {
                found.extend(outline(&server, &path, &text).await?.into_iter().filter(|symbol| symbol.is_named(name)));
            }
        }
        notes.extend(server.busy_note());
    }
    match first_error {
        Some(error) if found.is_empty() => Err(error),
        _ => Ok((found, notes)),
    }
}

/// The file and the byte offset that a target means.
pub async fn place(session: &Session, target: &Target) -> Result<(Focus, usize)> {
    let name = target.symbol.as_str();
    if name.is_empty() && (target.line == 0 || target.column == 0) {
        return Err(Status::invalid_argument("give `file_path`, `line` and `column`, or a `symbol`"));
    }
    if target.file_path.is_empty() && !name.is_empty() {
        let (candidates, notes) = declarations(session, name, &target.language_id).await?;
        let first = candidates.first().ok_or_else(|| {
            let advice = "give `file_path` and `line` of a use";
            Status::not_found(format!("no declaration of `{name}` was found; {advice}. {}", notes.join(" ")))
        })?;
        let focus = session.focus_on(first.path.clone(), "").await?;
        return only(session, focus, name, &candidates).await;
    }
    let focus = session.focus(target).await?;
    let missing = |within: String| Status::not_found(format!("`{name}` does not occur {within}"));
    let offset = if target.line == 0 {
        let mut candidates = outline(&focus.server, &focus.path, &focus.text).await?;
        candidates.retain(|symbol| symbol.is_named(name));
        if !candidates.is_empty() {
            return only(session, focus, name, &candidates).await;
        }
        focus
            .text
            .occurrences(name, 0)
            .next()
            .map(|at| at + name.rfind(bare(name)).unwrap_or(0))
            .ok_or_else(|| missing(format!("in {}", target.file_path)))?
    } else if target.column == 0 {
        let start = focus.text.locate(target.line, 1)?;
        let on_line = |word| {
            focus.text.occurrences(word, start).next().filter(|at| focus.text.line_and_column(*at).0 == target.line)
        };
        let qualified = on_line(name).map(|at| at + name.rfind(bare(name)).unwrap_or(0));
        qualified.or_else(|| on_line(bare(name))).ok_or_else(|| missing(format!("on line {}", target.line)))?
    } else {
        focus.text.locate(target.line, target.column)?
    };
    Ok((focus, offset))
}

/// The first candidate, if the others are the same symbol, as a prototype or an overload is.
async fn only(session: &Session, mut focus: Focus, name: &str, candidates: &[Symbol]) -> Result<(Focus, usize)> {
    let offset = candidates[0].offset;
    if candidates[0].text != focus.text {
        return Err(Status::aborted("the file changed meanwhile; ask again"));
    }
    if candidates.len() > 1 {
        prepare_search(session, &mut focus, offset, MAX_MENTIONS).await?;
        let mut params = focus.at(offset);
        params["context"] = json!({ "includeDeclaration": true });
        let uses: Option<Vec<Link>> = focus.server.ask_settled("textDocument/references", &params).await?;
        let is_same = |symbol: &Symbol| {
            let line = symbol.text.position(symbol.offset, focus.server.units).line;
            let is_there =
                |link: &Link| link.range().start.line == line && path_of(link.uri()).as_ref() == Some(&symbol.path);
            parts(&symbol.name) == parts(&candidates[0].name) && uses.iter().flatten().any(is_there)
        };
        if !candidates[1..].iter().all(is_same) {
            let describe = |symbol: &Symbol| {
                let file = symbol.path.strip_prefix(&session.checkout.root).unwrap_or(&symbol.path).display();
                format!("{} at {file}:{}", symbol.name, symbol.text.line_and_column(symbol.offset).0)
            };
            let choices: Vec<String> = candidates.iter().take(20).map(describe).collect();
            return Err(Status::invalid_argument(format!(
                "`{name}` has {} declarations; qualify it, or add `file_path` and `line`: {}",
                candidates.len(),
                choices.join(", ")
            )));
        }
    }
    Ok((focus, offset))
}
