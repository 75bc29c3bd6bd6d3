//! Answers a question with the code that matters most, how it connects, and what the team wrote about it.

mod order;
mod question;
mod text;

use sightline_documents::mentions::mentions;
use sightline_proto::catalog::Source;
use sightline_proto::graph::{self, ConnectRequest, Connections, Flow, FlowRequest, Match, Selector};
use sightline_proto::insight::{Excerpt, Exploration, ExploreRequest, Note, OverviewRequest};
use sightline_proto::search::{self, Hit, Hits, Query};
use sightline_proto::{Caller, Status};

use crate::impact::distinct;
use crate::overview::survey_of;
use crate::{InsightService, Result};

const BUDGETS: std::ops::RangeInclusive<u32> = 500..=200_000;
/// How many hits the graph ranks, and how many of those are kept.
const RANKED_HITS: u32 = 60;
const CODE_HITS: usize = 24;
const CONNECTED_HITS: u32 = 12;
const NOTE_HITS: u32 = 3;
/// A match is weak if so many of the best hits all are.
const TELLING_HITS: usize = 3;
const ENTRY_POINTS: usize = 2;

impl InsightService {
    pub async fn explore(&self, caller: &Caller, request: ExploreRequest) -> Result<Exploration> {
        if request.query.trim().is_empty() || !BUDGETS.contains(&request.budget) {
            return Err(Status::invalid_argument(format!(
                "`query` must not be blank, and `budget` must be {} to {} bytes",
                BUDGETS.start(),
                BUDGETS.end()
            )));
        }
        let asks_for_the_start = question::asks_for_the_start(&request.query);
        if question::asks_for_an_overview(&request.query) && !asks_for_the_start {
            return self.explore_the_whole(caller, request).await;
        }
        let source = self.source(caller, &request.source_name).await?;
        let caller = &caller.pinned_to(&source);
        let ((found, flow), written, remembers) = tokio::try_join!(
            self.findings(caller, &source, &request.query),
            self.search(caller, &source, &request.query, "notes", NOTE_HITS),
            async { Ok(self.remembers(caller).await) },
        )?;
        let Connections { nodes, chains, .. } = flow.connections.unwrap_or_default();
        let named = nodes.iter().filter(|node| node.from != node.id && node.line > 0);
        let mut named: Vec<_> =
            named.map(|node| order::whole(&node.id, &node.file, node.line, node.line_end)).collect();
        if asks_for_the_start {
            named.extend(self.entry_points(caller, &source).await?);
        }
        let best_confidence = ["strong", "medium", "weak"].into_iter().find(|confidence| {
            !named.is_empty() || found.hits.iter().take(TELLING_HITS).any(|hit| hit.confidence == *confidence)
        });
        let confidence = best_confidence.map(str::to_owned);
        let is_weak = confidence.as_deref() == Some("weak");
        let has_flow = flow.steps.len() > 1 && !is_weak && !asks_for_the_start;
        let flow = if has_flow { flow.steps } else { Vec::new() };
        let wanted = order::excerpts(named, &flow, &found.hits);

        let mut warnings = found.warnings;
        warnings.extend(source.stale.iter().map(|cause| format!("the index is stale: {cause}")));
        warnings.extend(is_weak.then(|| weak_match(&found.absent_words)));
        let names = distinct(nodes.iter().take(10).flat_map(|node| &node.mentions));
        let mut notes = self.notes(caller, &source, &names, remembers, &mut warnings).await?;
        for hit in written.hits.into_iter().filter(|hit| hit.confidence != "weak") {
            if notes.iter().all(|note| note.path != hit.path) {
                let Hit { path, snippet_line: line, snippet: excerpt, .. } = hit;
                notes.push(Note { path, line, kind: "note".to_owned(), mentions: Vec::new(), excerpt });
            }
        }
        let answer = Exploration {
            revision: found.revision,
            call_paths: chains,
            warnings,
            notes,
            flow,
            confidence,
            ..Exploration::default()
        };
        self.write(&source, answer, wanted, request.budget as usize).await
    }

    async fn explore_the_whole(&self, caller: &Caller, request: ExploreRequest) -> Result<Exploration> {
        let of_source =
            OverviewRequest { source_name: request.source_name, cursor: request.cursor, ..Default::default() };
        let mut overview = self.overview_within(caller, of_source, request.budget as usize).await?;
        Ok(Exploration {
            text: std::mem::take(&mut overview.text),
            revision: overview.revision,
            warnings: overview.warnings.clone(),
            notes: overview.readme.iter().chain(&overview.notes).cloned().collect(),
            overview: Some(overview),
            ..Exploration::default()
        })
    }

    /// The first few, nearest the root first.
    async fn entry_points(&self, caller: &Caller, source: &Source) -> Result<Vec<Excerpt>> {
        let mut graph = graph::client(self.bus.channel(caller));
        let question = survey_of(source);
        let entries = graph.take_survey(question.clone()).await?.into_inner().entry_points;
        let nodes = entries.into_iter().take(ENTRY_POINTS).map(|entry| entry.id).collect();
        let nodes = graph.connect(ConnectRequest { graph: question.graph, nodes }).await?.into_inner().nodes;
        Ok(nodes.iter().map(|node| order::whole(&node.id, &node.file, node.line, node.line_end)).collect())
    }

    async fn search(&self, caller: &Caller, source: &Source, text: &str, kind: &str, top_k: u32) -> Result<Hits> {
        let places_only = kind == "code";
        let (query, source_name, kind) = (text.to_owned(), source.id.clone(), kind.to_owned());
        let query = Query { query, source_name, kind, top_k, per_file: 3, places_only, ..Query::default() };
        Ok(search::client(self.bus.channel(caller)).find(query).await?.into_inner())
    }

    /// The code that matches a question, and the graph around it.
    async fn findings(&self, caller: &Caller, source: &Source, question: &str) -> Result<(Hits, Flow)> {
        let graph = Some(Selector { source_name: source.id.clone(), ..Selector::default() });
        let one_word = Some(question.trim()).filter(|word| !word.contains(' '));
        let names = mentions(question).into_iter().map(|(name, ..)| name).chain(one_word).map(str::to_owned).collect();
        let mut found = self.search(caller, source, question, "code", RANKED_HITS).await?;
        let matches = found.hits.iter().map(|hit| Match { id: hit.node_id.clone(), score: hit.score }).collect();
        let without_steps = !question::asks_for_a_flow(question);
        let request = FlowRequest { graph, matches, names, connected: CONNECTED_HITS, without_steps };
        let flow = graph::client(self.bus.channel(caller)).find_flow(request).await?.into_inner();
        for (hit, score) in found.hits.iter_mut().zip(&flow.scores) {
            hit.score = *score;
        }
        found.hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        found.hits.truncate(CODE_HITS);
        Ok((found, flow))
    }
}

fn weak_match(absent_words: &[String]) -> String {
    let absent =
        if absent_words.is_empty() { String::new() } else { format!(" No file has: {}.", absent_words.join(", ")) };
    format!("Weak match: this may not be the answer.{absent}")
}
