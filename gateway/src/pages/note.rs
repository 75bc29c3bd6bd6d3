//! A note as formatted text, with its links to other notes and to code.

use std::collections::HashMap;

use maud::{Markup, html};
use sightline_documents::Format;
use sightline_proto::OrInternal;
use sightline_proto::graph::{self, LookUpRequest};
use sightline_proto::knowledge::{self, Question};

use super::Result;
use super::view::markdown::{self, Links};
use super::view::parts;
use super::visit::Visit;

const MAX_BYTES: usize = 512 << 10;

pub fn can_be_formatted(path: &str, text: &str) -> bool {
    Format::of(path) == Format::Markdown && text.len() <= MAX_BYTES
}

/// None if `line` is to be marked but shows nothing when formatted, as a blank one does.
pub async fn formatted(visit: &Visit, path: &str, text: &str, line: u32) -> Result<Option<Markup>> {
    let (files, code) = tokio::join!(linked_files(visit, path), named_code(visit, text));
    let problems = [files.as_ref().err(), code.as_ref().err()].into_iter().flatten();
    let warnings: Vec<String> =
        problems.map(|failure| format!("some links are missing: {}", failure.message())).collect();
    let files = files.unwrap_or_default();
    let file_url = |target: &str, line: u32| Some(visit.file_url(visit.source_name(), files.get(target)?, line));
    let body = markdown::render(text, line, &Links { file_url: &file_url, code_urls: code.unwrap_or_default() });
    Ok(body.map(|body| html! { (parts::warnings(&warnings)) article.card.note { (body) } }))
}

/// By the target as the note writes it.
async fn linked_files(visit: &Visit, path: &str) -> Result<HashMap<String, String>> {
    let question =
        Question { source_name: visit.source_name().to_owned(), path: path.to_owned(), ..Question::default() };
    let answer = knowledge::client(visit.channel()).resolve_links(question).await?;
    serde_json::from_str(&answer.get_ref().json).or_internal("read the knowledge service's answer")
}

/// The address of each name in backticks that means one thing in the code.
async fn named_code(visit: &Visit, text: &str) -> Result<HashMap<String, String>> {
    let request = LookUpRequest { graph: visit.graph(), names: markdown::code_names(text), ..LookUpRequest::default() };
    if request.names.is_empty() {
        return Ok(HashMap::new());
    }
    let referents = graph::client(visit.channel()).look_up(request).await?.into_inner().referents;
    let known = referents.into_iter().filter(|referent| !referent.id.is_empty());
    Ok(known.map(|referent| (referent.name, visit.symbol_url(visit.source_name(), &referent.id))).collect())
}
