//! A workspace's sources, and which calls which.

use sightline_documents::shorten;
use sightline_proto::Caller;
use sightline_proto::catalog::{self, Source};
use sightline_proto::common::Empty;
use sightline_proto::graph::{self, Dependency, SurveyRequest};
use sightline_proto::insight::{OverviewReport, SourceSummary};

use super::{layout, readme, survey_of};
use crate::{InsightService, Result};

const MAX_SOURCES: usize = 20;
const ABOUT_CHARS: usize = 200;

impl InsightService {
    /// It adds nothing for a workspace with one source. A source that fails is named, and the others still answer.
    pub(super) async fn add_sources(&self, caller: &Caller, report: &mut OverviewReport) -> Result<()> {
        let mut catalog = catalog::client(self.bus.channel(caller));
        let sources = catalog.list_sources_in_view(Empty {}).await?.into_inner().sources;
        if sources.len() < 2 {
            return Ok(());
        }
        if sources.len() > MAX_SOURCES {
            report.warnings.push(format!("only {MAX_SOURCES} of {} sources were surveyed", sources.len()));
        }
        let mut surveyed = Vec::new();
        for source in sources.iter().take(MAX_SOURCES) {
            match self.summary(caller, source).await {
                Ok((summary, provided)) => surveyed.push((source, summary, provided)),
                Err(error) => report.warnings.push(format!("`{}` was not surveyed: {}", source.name, error.message())),
            }
        }
        for (source, summary, _) in &surveyed {
            let others = || surveyed.iter().filter(|(other, ..)| other.id != source.id);
            let foreign_contracts = others().flat_map(|(.., provided)| provided).cloned().collect();
            let question = SurveyRequest { foreign_contracts, revision: summary.revision, ..survey_of(source) };
            let consumed = graph::client(self.bus.channel(caller)).take_survey(question).await?.into_inner().consumed;
            let calls = others().map(|(other, _, provided)| Dependency {
                on: other.name.clone(),
                count: provided.iter().filter(|id| consumed.contains(id)).count() as u32,
            });
            report
                .sources
                .push(SourceSummary { calls: calls.filter(|calls| calls.count > 0).collect(), ..summary.clone() });
        }
        Ok(())
    }

    /// With the ids of the contracts that it provides.
    async fn summary(&self, caller: &Caller, source: &Source) -> Result<(SourceSummary, Vec<String>)> {
        let survey = graph::client(self.bus.channel(caller)).take_survey(survey_of(source)).await?.into_inner();
        let revision = survey.basis.and_then(|basis| basis.revision).unwrap_or(0);
        let files = self.files(source, revision).await?;
        let readme = files.iter().find(|file| layout::is_readme(&file.path) && !file.path.contains('/'));
        let about = self.texts(source, readme.into_iter().collect()).await?.pop();
        let about = about.map(|(_, text)| shorten(&readme::opening(&text).replace('\n', ": "), ABOUT_CHARS));
        let summary =
            SourceSummary { name: source.name.clone(), revision, files: files.len() as u64, about, calls: Vec::new() };
        Ok((summary, survey.provided))
    }
}
