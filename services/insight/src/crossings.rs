//! Carries a walk between the sources of a workspace, over the contracts that they share.

use std::collections::BTreeMap;

use futures::future::join_all;
use sightline_proto::Caller;
use sightline_proto::catalog::{self, Source};
use sightline_proto::common::Empty;
use sightline_proto::graph::{self, Crossing, ReachRequest, Reached, Selector};

use crate::{InsightService, Result};

const MAX_OTHER_SOURCES: usize = 20;

/// One source's part in the walk.
struct Part {
    source: Source,
    question: ReachRequest,
    reached: Reached,
}

/// The contracts that the other parts have reached, if `part` has yet to cross some of them.
fn news_for(part: &Part, parts: &[Part]) -> Option<Vec<Crossing>> {
    let mut nearest = BTreeMap::<&str, &Crossing>::new();
    for crossing in
        parts.iter().filter(|other| other.source.id != part.source.id).flat_map(|other| &other.reached.crossings)
    {
        let rank = |crossing: &Crossing| (!crossing.changes, crossing.depth);
        let known = nearest.entry(&crossing.id).or_insert(crossing);
        *known = std::cmp::min_by_key(*known, crossing, |it| rank(it));
    }
    let has_crossed = |id: &str| part.question.crossings.iter().chain(&part.reached.crossings).any(|it| it.id == id);
    let is_own = |id: &str| has_crossed(id) && part.question.crossings.iter().all(|it| it.id != id);
    let has_news = nearest.keys().any(|id| !has_crossed(id));
    has_news.then(|| nearest.into_values().filter(|it| !is_own(&it.id)).cloned().collect())
}

impl InsightService {
    /// What the question reaches in its own source, and in each other one.
    pub async fn reach_across_sources(
        &self,
        caller: &Caller,
        own: &Source,
        question: ReachRequest,
        verify: bool,
        warnings: &mut Vec<String>,
    ) -> Result<(Reached, Vec<(Source, Reached)>)> {
        let reached = self.reach(caller, own, question.clone(), verify).await?;
        if reached.crossings.is_empty() {
            return Ok((reached, Vec::new()));
        }
        let mut sources =
            catalog::client(self.bus.channel(caller)).list_sources_in_view(Empty {}).await?.into_inner().sources;
        sources.retain(|other| other.id != own.id);
        if sources.len() > MAX_OTHER_SOURCES {
            warnings.push(format!("only {MAX_OTHER_SOURCES} of {} other sources were searched", sources.len()));
        }
        let depth = question.depth;
        let mut parts = vec![Part { source: own.clone(), question, reached }];
        parts.extend(sources.into_iter().take(MAX_OTHER_SOURCES).map(|source| {
            let graph = Some(Selector { source_name: source.id.clone(), ..Selector::default() });
            Part {
                source,
                question: ReachRequest { graph, depth, ..ReachRequest::default() },
                reached: Reached::default(),
            }
        }));
        // Each round adds a contract to some part's question, so this ends.
        loop {
            let news: Vec<Option<Vec<Crossing>>> = parts.iter().map(|part| news_for(part, &parts)).collect();
            let asked = parts.iter_mut().zip(news).filter_map(|(part, crossings)| Some((part, crossings?)));
            let rounds = join_all(asked.map(|(part, crossings)| async move {
                part.question.crossings = crossings;
                let answer =
                    self.reach(caller, &part.source, part.question.clone(), verify && part.source.id == own.id).await;
                answer.map(|reached| part.reached = reached).map_err(|error| (part.source.clone(), error))
            }));
            let outcomes = rounds.await;
            if outcomes.is_empty() {
                break;
            }
            for (source, error) in outcomes.into_iter().filter_map(std::result::Result::err) {
                if source.id == own.id {
                    return Err(error);
                }
                warnings.push(format!("`{}` was not searched: {}", source.name, error.message()));
                parts.retain(|part| part.source.id != source.id);
            }
        }
        let own = parts.remove(0).reached;
        Ok((own, parts.into_iter().map(|part| (part.source, part.reached)).collect()))
    }

    async fn reach(&self, caller: &Caller, source: &Source, question: ReachRequest, verify: bool) -> Result<Reached> {
        match verify {
            true => self.reach_verified(caller, &source.id, question).await,
            false => Ok(graph::client(self.bus.channel(caller)).reach(question).await?.into_inner()),
        }
    }
}
