//! What the current source is made of, how far it is indexed, and what was left out of it.

mod layers;
mod project;

use std::collections::{BTreeMap, HashSet};
use std::pin::pin;
use std::time::Duration;

use axum::response::Response;
use futures::StreamExt;
use maud::{Markup, html};
use sightline_proto::catalog::{self, ChangesRequest, File, Source, SourceState};
use sightline_proto::common::{Empty, Progress};
use sightline_proto::graph::{self, Summary};
use sightline_proto::search::{self, IndexReport, IndexRequest};
use sightline_proto::{Caller, Scope};

use super::sources::{self, freshness, origin};
use super::view::layout::{self, Section};
use super::view::parts::{self, count, number, sentence};
use super::visit::Visit;
use super::{Result, health};

/// How long the page waits for indexing before it shows how far that has come.
const PATIENCE: Duration = Duration::from_millis(900);
/// For each reason.
const SKIPPED_PATHS: usize = 200;

/// What has answered so far.
#[derive(Default)]
struct Indexing {
    graph: Option<Result<Summary>>,
    search: Option<Result<IndexReport>>,
    progress: Option<Progress>,
}

impl Indexing {
    fn is_busy(&self) -> bool {
        let embedding = self.search.iter().flatten().filter_map(|report| report.embedding.as_ref());
        let is_embedding = embedding.into_iter().any(|state| state.problem.is_none() && state.embedded < state.total);
        self.graph.is_none() || self.search.is_none() || is_embedding
    }
}

pub async fn show(visit: Visit) -> Response {
    let top = parts::heading("Overview", "What the source is made of, and how fresh its index is.");
    layout::page(&visit, Section::Overview, "Overview", top, body(&visit).await)
}

async fn body(visit: &Visit) -> Result {
    let Some(source) = visit.source()? else {
        return Ok(
            html! { div #live data-live data-refresh="3" { (parts::no_sources()) @if visit.caller.may(Scope::Write) { p.actions { a.button.primary href=(visit.url("/ui/sources", &[])) { "Add a git repository" } } } (health::card(visit, None).await) } },
        );
    };
    let indexing = follow(visit, source).await?;
    let mut catalog = catalog::client(visit.channel());
    let inspection = catalog.inspect(Empty {}).await?.into_inner();
    let own = inspection.sources.iter().find(|state| state.source.as_ref().is_some_and(|other| other.id == source.id));
    let state = own.cloned().unwrap_or_default();
    let source = state.source.as_ref().unwrap_or(source);
    let files = match source.revision {
        0 => Vec::new(),
        revision => {
            catalog.changes(ChangesRequest { source: source.id.clone(), since: 0, revision }).await?.into_inner().files
        }
    };
    let services = health::card(visit, Some(inspection.queued)).await;
    // A refresh says which revision its page already describes, as a survey is too dear to repeat each second.
    let is_linked = matches!(indexing.graph, Some(Ok(_)));
    let described = if is_linked { source.revision } else { 0 };
    let project = match visit.query.number::<u64>("described")? {
        Some(shown) if shown == described || !is_linked => None,
        _ if is_linked => Some(project::cards(visit).await.unwrap_or_else(|failure| parts::failure(&failure))),
        _ => Some(html! {}),
    };
    Ok(html! {
        div #live data-live data-refresh=(if indexing.is_busy() { 1 } else { 10 }) {
            section.card {
                h2.large { (source.name) (freshness(&state)) small { (origin(source)) } }
                (parts::warnings(&source.stale))
                (stages(&state, &indexing))
                (languages(&files))
            }
        }
        @if let Some(project) = project { div #project data-live data-described=(described) { (project) } }
        div.split #status data-live {
            div { (sources::card(visit, &inspection.sources, false)) (skipped(visit, &state, &files, &indexing)) }
            (services)
        }
    })
}

/// Asks for the source's indexes, which starts whatever work they lack. That goes on when the page stops waiting.
async fn follow(visit: &Visit, source: &Source) -> Result<Indexing> {
    // Work reports to the request that started it, so each refresh listens on the same topic.
    let caller = Caller { progress_topic: format!("progress.pages.{}", source.id), ..visit.caller.clone() };
    let mut events = visit.gateway.bus.subscribe::<Progress>(&caller.progress_topic).await?;
    let (mut graph, mut search) = (graph::client(visit.channel()), search::client(visit.gateway.bus.channel(&caller)));
    let selector = visit.graph().unwrap_or_default();
    let request = IndexRequest { source_name: source.id.clone(), ..IndexRequest::default() };
    let (mut linked, mut indexed) = (pin!(graph.load(selector)), pin!(search.index(request)));
    let (mut indexing, deadline) = (Indexing::default(), tokio::time::Instant::now() + PATIENCE);
    while indexing.graph.is_none() || indexing.search.is_none() {
        tokio::select! {
            answer = &mut linked, if indexing.graph.is_none() => indexing.graph = Some(answer.map(|summary| summary.into_inner())),
            answer = &mut indexed, if indexing.search.is_none() => indexing.search = Some(answer.map(|report| report.into_inner())),
            Some(progress) = events.next() => indexing.progress = Some(progress),
            () = tokio::time::sleep_until(deadline) => break,
        }
    }
    Ok(indexing)
}

fn stage(name: &str, headline: &str, detail: &str, share: Option<(u64, u64)>) -> Markup {
    html! {
        li {
            h3 { (name) }
            strong { (headline) }
            progress aria-label=(name) value=[share.map(|(done, _)| done)] max=[share.map(|(_, total)| total.max(1))] {}
            p.hint { (sentence(detail)) }
        }
    }
}

fn stages(state: &SourceState, indexing: &Indexing) -> Markup {
    const DONE: Option<(u64, u64)> = Some((1, 1));
    const NOT_BEGUN: Option<(u64, u64)> = Some((0, 1));
    let revision = state.source.as_ref().map_or(0, |source| source.revision);
    let working = |name: &str| match &indexing.progress {
        Some(Progress { done, total: total @ 1.., message }) => {
            stage(name, &format!("{} of {}", number(*done), number(*total)), message, Some((*done, *total)))
        }
        other => stage(name, "Working", other.as_ref().map_or("", |progress| &progress.message), None),
    };
    let waiting = |name: &str| stage(name, "Waiting", "follows the step before it", NOT_BEGUN);
    let embedding = indexing.search.iter().flatten().find_map(|report| report.embedding.as_ref());
    html! {
        ol.stages {
            @match (revision, state.source.as_ref().and_then(|source| source.stale.as_ref())) {
                (0, None) => (working("Files")),
                (0, Some(_)) => (stage("Files", "Failed", "", NOT_BEGUN)),
                _ => (stage("Files", &count(state.files, "file"), &format!("revision {revision}"), DONE)),
            }
            @match &indexing.graph {
                Some(Ok(graph)) => (stage("Code graph", &count(graph.nodes, "node"), &count(graph.edges, "edge"), DONE)),
                Some(Err(failure)) => (stage("Code graph", "Failed", failure.message(), NOT_BEGUN)),
                None if revision == 0 => (waiting("Code graph")),
                None => (stage("Code graph", "Working", "linking", None)),
            }
            @match &indexing.search {
                Some(Ok(report)) => {
                    @let detail = format!("from code and {}", count(report.notes, "note"));
                    (stage("Keyword search", &count(report.chunks, "passage"), &detail, DONE))
                },
                Some(Err(failure)) => (stage("Keyword search", "Failed", failure.message(), NOT_BEGUN)),
                None if revision == 0 => (waiting("Keyword search")),
                None => (working("Keyword search")),
            }
            @match embedding {
                None => (waiting("Search by meaning")),
                Some(search::Embedding { model, problem: Some(problem), embedded, total }) => {
                    (stage("Search by meaning", if model.is_empty() { "Off" } else { "Stopped" }, problem, Some((*embedded, *total))))
                },
                Some(search::Embedding { embedded, total, .. }) => {
                    @let share = (embedded * 100).checked_div(*total).map_or("Nothing yet".to_owned(), |share| format!("{share}% embedded"));
                    @let detail = format!("{} of {}", number(*embedded), count(*total, "distinct passage"));
                    (stage("Search by meaning", &share, &detail, Some((*embedded, *total))))
                },
            }
        }
    }
}

fn languages(files: &[File]) -> Markup {
    let mut counts = BTreeMap::<&str, u64>::new();
    for file in files.iter().filter(|file| file.skipped.is_none() && !file.language.is_empty()) {
        *counts.entry(&file.language).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, files)| std::cmp::Reverse(*files));
    html! {
        @if !counts.is_empty() {
            p.chips { span.hint { "Parsed" } @for (language, files) in counts { span.chip { (language) " " b { (number(files)) } } } }
        }
    }
}

fn skipped(visit: &Visit, state: &SourceState, files: &[File], indexing: &Indexing) -> Markup {
    let unread = files.iter().filter_map(|file| Some((file.skipped.as_ref()?, &file.path)));
    let unparsed = state.failed.iter().map(|file| (&file.reason, &file.path));
    let documents = indexing.search.iter().flatten().flat_map(|report| &report.unreadable);
    let mut by_reason = BTreeMap::<&String, Vec<Markup>>::new();
    let mut seen = HashSet::new();
    let all = unread.chain(unparsed).chain(documents.map(|file| (&file.reason, &file.path)));
    let most = if visit.query.has("all") { usize::MAX } else { SKIPPED_PATHS };
    for (reason, path) in all.filter(|(_, path)| seen.insert(*path)) {
        by_reason.entry(reason).or_default().push(html! { span.path { (path) } });
    }
    html! {
        section.card #skipped {
            h2 { "Skipped files " span.count { (number(by_reason.values().map(|paths| paths.len() as u64).sum())) } }
            @if by_reason.is_empty() { p.hint { "None so far. Files that are ignored on purpose are not listed." } }
            @for (reason, paths) in &by_reason {
                details.group {
                    summary { span.reason { (sentence(reason)) } span.count { (number(paths.len() as u64)) } }
                    (parts::rows(&paths[..paths.len().min(most)]))
                    @if paths.len() > most { p { a href={ (visit.url("/ui", &[("all", "1")])) "#skipped" } { "List them all" } } }
                }
            }
        }
    }
}
