//! Gathers what a change touches.

use std::collections::HashSet;

use sightline_paging::Cursor;
use sightline_proto::catalog::{self, Companion, CompanionsRequest, Comparison, Source};
use sightline_proto::graph::{Finding, ReachRequest, Reached, Selector, Symbol};
use sightline_proto::insight::{Entry, ImpactReport, ImpactRequest};
use sightline_proto::{Caller, Status};

use crate::changes::{self, Changes, MAX_CHANGED_FILES};
use crate::{InsightService, Result, render};

fn entries<'a>(symbols: &'a [Symbol], source: &'a str) -> impl Iterator<Item = Entry> + 'a {
    symbols.iter().map(|symbol| {
        let Symbol { id, name, r#type, file, line, depth, via, from, uses, called_by, change, .. } = symbol.clone();
        let (sites, source_name) = (uses.iter().map(|it| it.line).collect(), source.to_owned());
        Entry { id, name, r#type, file, line, depth, via, from, source_name, sites, uses, called_by, change }
    })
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
        let Changes { comparison: Comparison { changes, others, warnings }, whole_files } =
            changes::of(catalog::client(self.bus.channel(caller)), &source, &request).await?;
        let mut report = ImpactReport { source_name: source.name.clone(), warnings, ..ImpactReport::default() };
        let changed_files: Vec<String> = (changes.iter().map(|change| &change.path).chain(&whole_files))
            .chain(others.iter().take(MAX_CHANGED_FILES))
            .cloned()
            .collect();
        let question = ReachRequest {
            graph: Some(Selector {
                source_name: source.id.clone(),
                trace: request.trace.clone(),
                ..Selector::default()
            }),
            targets: [request.targets.clone(), whole_files].concat(),
            // Whether a note is stale depends on every mention of what a diff removes, and verifying drops some.
            mentions_passed: (changes.is_empty() && !request.verify).then_some(cursor.offset as u64),
            changes,
            depth: request.depth,
            revision: cursor.revision,
            ..ReachRequest::default()
        };
        let (answers, companions, remembers) = tokio::join!(
            self.reach_across_sources(caller, &source, question, request.verify, &mut report.warnings),
            self.companions(caller, &source, &changed_files),
            self.remembers(caller)
        );
        let (mut reached, elsewhere) = answers?;
        report.often_changed_with = companions;

        let basis = reached.basis.take().unwrap_or_default();
        report.warnings.extend(basis.warnings);
        (report.revision, report.other_changed_files) = (basis.revision.unwrap_or(0), others.len() as u64);
        report.seeds = entries(&reached.seeds, &source.name).collect();
        let answers =
            || [(&source, &reached)].into_iter().chain(elsewhere.iter().map(|(source, reached)| (source, reached)));
        let is_lost = |finding: &&Finding| {
            finding
                .contract
                .as_ref()
                .is_none_or(|id| answers().all(|(_, reached)| !reached.still_provided.contains(id)))
        };
        for (place, found) in answers() {
            report.affected.extend(entries(&found.affected, &place.name));
            report.tests.extend(entries(&found.tests, &place.name));
            report.endpoints.extend(entries(&found.endpoints, &place.name));
            report.unresolved_sites += found.unresolved_sites;
            report.beyond_depth += found.beyond_depth;
            let source_name = (place.id != source.id).then(|| place.name.clone());
            let placed = |finding: &Finding| Finding { source_name: source_name.clone(), ..finding.clone() };
            report.findings.extend(found.findings.iter().filter(is_lost).map(placed));
            report.test_commands.extend(self.test_commands(place, &found.tests).await?);
        }
        report.affected.sort_by_key(|entry| entry.depth);

        let others = &others[..others.len().min(MAX_CHANGED_FILES)];
        self.add_team(caller, &source, &reached, others, remembers, &mut report).await?;
        report.findings.extend(self.stale_notes(caller, &source, &reached, &report.notes, &changed_files).await?);
        let Reached { tables, candidates, mentions, counted, unread, imports, untested, mention_count, .. } = reached;
        let report =
            ImpactReport { tables, candidates, mentions, counted, unread, imports, untested, mention_count, ..report };
        Ok(render::page(report, cursor, &request))
    }

    /// Owners, and the notes that name a seed, a direct user or a table of the change.
    async fn add_team(
        &self,
        caller: &Caller,
        source: &Source,
        reached: &Reached,
        others: &[String],
        remembers: bool,
        report: &mut ImpactReport,
    ) -> Result<()> {
        let seed_files = distinct(reached.seeds.iter().map(|seed| &seed.file).chain(others));
        let files = distinct(reached.seeds.iter().chain(&reached.affected).map(|symbol| &symbol.file).chain(others));
        let of_seeds = reached.seeds.iter().flat_map(|seed| seed.mentions.iter().chain([&seed.file]));
        let of_users = reached.affected.iter().filter(|symbol| symbol.depth <= 1).flat_map(|symbol| &symbol.mentions);
        let names = distinct(of_seeds.chain(of_users).chain(reached.tables.iter().map(|table| &table.name)));
        (report.owners, report.notes) = tokio::try_join!(
            self.owners(caller, source, &files, &seed_files),
            self.notes(caller, source, &names, remembers, &mut report.warnings)
        )?;
        Ok(())
    }

    /// History is a hint, so an answer does not fail for the lack of it.
    async fn companions(&self, caller: &Caller, source: &Source, paths: &[String]) -> Vec<Companion> {
        if paths.is_empty() {
            return Vec::new();
        }
        let request = CompanionsRequest { source: source.id.clone(), paths: paths.to_vec() };
        let answer = catalog::client(self.bus.channel(caller)).find_companions(request).await;
        answer.map(|answer| answer.into_inner().companions).unwrap_or_default()
    }
}
