//! Gathers what a change touches.

use std::collections::HashSet;

use sightline_paging::Cursor;
use sightline_proto::catalog::{self, Comparison, Source};
use sightline_proto::common::Empty;
use sightline_proto::graph::{self, ReachRequest, Reached, Selector, Symbol};
use sightline_proto::insight::{Entry, ImpactReport, ImpactRequest};
use sightline_proto::{Caller, Status};

use crate::changes::{self, Changes, MAX_CHANGED_FILES};
use crate::{InsightService, Result, render};

const MAX_OTHER_SOURCES: usize = 20;

fn entries(symbols: &[Symbol], source: &str) -> Vec<Entry> {
    let entry = |symbol: &Symbol| {
        let Symbol { id, name, r#type, file, line, depth, via, from, .. } = symbol.clone();
        Entry { id, name, r#type, file, line, depth, via, from, source_name: source.to_owned() }
    };
    symbols.iter().map(entry).collect()
}

/// Each item once, in the order first seen.
pub fn distinct<'a>(items: impl Iterator<Item = &'a String>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    items.map(String::as_str).filter(|item| seen.insert(*item)).collect()
}

impl InsightService {
    pub async fn impact(&self, caller: &Caller, request: ImpactRequest) -> Result<ImpactReport> {
        if request.targets.is_empty() && request.base.is_empty() && request.diff.is_empty() {
            return Err(Status::invalid_argument("say what changes: give `targets`, `base` or `diff`"));
        }
        let cursor = Cursor::parse(&request.cursor)?;
        let source = self.source(caller, &request.source_name).await?;
        let caller = &caller.pinned_to(&source);
        let mut report = ImpactReport { source_name: source.name.clone(), ..ImpactReport::default() };
        let Changes { comparison: Comparison { changes, others, warnings }, whole_files } =
            changes::of(catalog::client(self.bus.channel(caller)), &source, &request).await?;
        report.warnings = warnings;
        let graph =
            Some(Selector { source_name: source.id.clone(), trace: request.trace.clone(), ..Selector::default() });
        let question = ReachRequest {
            graph,
            targets: [request.targets.clone(), whole_files].concat(),
            changes,
            depth: request.depth,
            revision: cursor.revision,
            ..ReachRequest::default()
        };
        let mut reached = self.reach(caller, &source, question, request.verify).await?;

        let basis = reached.basis.take().unwrap_or_default();
        report.warnings.extend(basis.warnings);
        (report.revision, report.other_changed_files) = (basis.revision.unwrap_or(0), others.len() as u64);
        (report.unresolved_sites, report.beyond_depth) = (reached.unresolved_sites, reached.beyond_depth);
        [report.seeds, report.affected, report.tests, report.endpoints] =
            [&reached.seeds, &reached.affected, &reached.tests, &reached.endpoints]
                .map(|symbols| entries(symbols, &source.name));
        self.add_other_sources(caller, &source, &reached.endpoints, request.depth, &mut report).await?;

        let touched = || reached.seeds.iter().chain(&reached.affected);
        let seed_files =
            distinct(reached.seeds.iter().map(|seed| &seed.file).chain(others.iter().take(MAX_CHANGED_FILES)));
        let files = distinct(touched().map(|symbol| &symbol.file).chain(others.iter().take(MAX_CHANGED_FILES)));
        report.owners = self.owners(caller, &source, &files, &seed_files).await?;
        let tables = reached.tables.iter().map(|table| &table.name);
        let names = reached
            .seeds
            .iter()
            .flat_map(|seed| seed.mentions.iter().chain([&seed.file]))
            .chain(reached.affected.iter().flat_map(|symbol| &symbol.mentions));
        report.notes = self.notes(caller, &source, &distinct(names.chain(tables)), &mut report.warnings).await?;
        (report.tables, report.candidates) = (reached.tables, reached.candidates);
        Ok(render::page(report, cursor, request.comment))
    }

    async fn reach(&self, caller: &Caller, source: &Source, question: ReachRequest, verify: bool) -> Result<Reached> {
        let mut graph = graph::client(self.bus.channel(caller));
        if !verify {
            return Ok(graph.reach(question).await?.into_inner());
        }
        let verdicts = self.verify(caller, &source.id, graph.reach(question.clone()).await?.get_ref()).await?;
        let mut reached =
            graph.reach(ReachRequest { confirmed: verdicts.confirmed.clone(), ..question }).await?.into_inner();
        let settled = [verdicts.confirmed, verdicts.ruled_out].concat();
        reached.candidates.retain(|site| !settled.contains(site));
        reached.unresolved_sites = reached.unresolved_sites.saturating_sub(settled.len() as u64);
        reached.basis.get_or_insert_default().warnings.extend(verdicts.problem);
        Ok(reached)
    }

    /// Code in the workspace's other sources that requests the endpoints.
    async fn add_other_sources(
        &self,
        caller: &Caller,
        own: &Source,
        endpoints: &[Symbol],
        depth: i64,
        report: &mut ImpactReport,
    ) -> Result<()> {
        if endpoints.is_empty() {
            return Ok(());
        }
        let sources =
            catalog::client(self.bus.channel(caller)).list_sources_in_view(Empty {}).await?.into_inner().sources;
        let others: Vec<&Source> = sources.iter().filter(|other| other.id != own.id).collect();
        if others.len() > MAX_OTHER_SOURCES {
            report
                .warnings
                .push(format!("only {MAX_OTHER_SOURCES} of {} other sources were searched for requests", others.len()));
        }
        for other in others.into_iter().take(MAX_OTHER_SOURCES) {
            let graph = Some(Selector { source_name: other.id.clone(), ..Selector::default() });
            match graph::client(self.bus.channel(caller))
                .reach(ReachRequest { graph, endpoints: endpoints.to_vec(), depth, ..ReachRequest::default() })
                .await
            {
                Ok(reached) => {
                    let reached = reached.into_inner();
                    report.affected.extend(entries(&reached.affected, &other.name));
                    report.tests.extend(entries(&reached.tests, &other.name));
                    report.unresolved_sites += reached.unresolved_sites;
                    report.beyond_depth += reached.beyond_depth;
                }
                Err(error) => {
                    report.warnings.push(format!("`{}` was not searched for requests: {}", other.name, error.message()))
                }
            }
        }
        report.affected.sort_by_key(|entry| entry.depth);
        Ok(())
    }
}
