//! What a newcomer asks first: what this is, what it is made of, where it starts and how it is tested.

mod layout;
mod readme;
mod text;
mod unused;
mod workspace;

use layout::Layout;
use sightline_documents::{Format, extract, relative_path};
use sightline_paging::{Budget, Cursor};
use sightline_proto::catalog::{self, ChangesRequest, File, Hashes, Source};
use sightline_proto::graph::{self, Selector, SurveyRequest};
use sightline_proto::insight::{Note, OverviewReport, OverviewRequest};
use sightline_proto::{Caller, Code, Status};

use crate::{InsightService, Result};

const MAX_BYTES: usize = 12_000;
const MAX_MANIFESTS: usize = 400;
const KEY_NOTES: usize = 8;

pub fn survey_of(source: &Source) -> SurveyRequest {
    let graph = Some(Selector { source_name: source.id.clone(), ..Selector::default() });
    SurveyRequest { graph, ..SurveyRequest::default() }
}

impl InsightService {
    pub async fn overview(&self, caller: &Caller, request: OverviewRequest) -> Result<OverviewReport> {
        self.overview_within(caller, request, MAX_BYTES).await
    }

    pub async fn overview_within(
        &self,
        caller: &Caller,
        request: OverviewRequest,
        bytes: usize,
    ) -> Result<OverviewReport> {
        let (cursor, budget) = (Cursor::parse(&request.cursor)?, Budget::new(bytes.min(MAX_BYTES)));
        let is_of_everything = request.source_name.is_empty() && request.path.is_empty() && !request.unused;
        let mut report = OverviewReport::default();
        let source = match self.source(caller, &request.source_name).await {
            // The workspace has several sources, and none is the caller's own.
            Err(error) if error.code() == Code::FailedPrecondition && is_of_everything => {
                self.add_sources(caller, &mut report).await?;
                return if report.sources.is_empty() { Err(error) } else { Ok(text::page(report, cursor, budget)) };
            }
            source => source?,
        };
        report.path = match request.path.trim().trim_start_matches("./").trim_matches('/') {
            "" | "." => String::new(),
            _ => relative_path(&request.path).map_err(Status::invalid_argument)? + "/",
        };
        report.source_name.clone_from(&source.name);
        report.revision = if cursor.revision == 0 { source.revision } else { cursor.revision };
        report.warnings.extend(source.stale.iter().map(|cause| format!("the index is stale: {cause}")));
        let files = self.files(&source, report.revision).await?;
        report.files = files.iter().filter(|file| file.path.starts_with(&report.path)).count() as u64;
        if report.files == 0 && !report.path.is_empty() {
            return Err(Status::not_found(format!("`{}` has no folder `{}`", source.name, report.path)));
        }
        let layout = self.layout(&source, &files, &mut report).await?;
        let pinned = &caller.pinned_to(&source);
        if request.unused {
            self.add_unused(pinned, &source, &layout, &mut report).await?;
        } else {
            self.add_survey(pinned, &source, &layout, &mut report).await?;
            self.add_notes(pinned, &source, &layout, &files, &mut report).await?;
            self.add_owners(pinned, &source, &layout, &mut report).await?;
        }
        if is_of_everything {
            self.add_sources(caller, &mut report).await?;
        }
        Ok(text::page(report, cursor, budget))
    }

    async fn layout(&self, source: &Source, files: &[File], report: &mut OverviewReport) -> Result<Layout> {
        let is_near = |path: &str| path.starts_with(&report.path) || report.path.starts_with(layout::folder_of(path));
        let mut manifests: Vec<&File> =
            files.iter().filter(|file| is_near(&file.path) && layout::is_read(&file.path)).collect();
        manifests.sort_by_key(|file| file.path.matches('/').count());
        if manifests.len() > MAX_MANIFESTS {
            report
                .warnings
                .push(format!("only {MAX_MANIFESTS} of {} manifests were read; give a `path`", manifests.len()));
            manifests.truncate(MAX_MANIFESTS);
        }
        let texts = self.texts(source, manifests).await?.into_iter().collect();
        Ok(Layout { paths: files.iter().map(|file| file.path.clone()).collect(), texts })
    }

    async fn add_survey(
        &self,
        caller: &Caller,
        source: &Source,
        layout: &Layout,
        report: &mut OverviewReport,
    ) -> Result<()> {
        let question = SurveyRequest { revision: report.revision, folder: report.path.clone(), ..survey_of(source) };
        let survey = graph::client(self.bus.channel(caller)).take_survey(question).await?.into_inner();
        let mut declared = layout.entry_points(&report.path);
        declared.retain(|entry| survey.entry_points.iter().all(|known| known.file != entry.file));
        *report = OverviewReport {
            test_commands: self.suites(source, &survey.tests, &report.path).await?,
            entry_points: [survey.entry_points, declared].concat(),
            parts: survey.parts,
            routes: survey.routes,
            rpcs: survey.rpcs,
            topics: survey.topics,
            tables: survey.tables,
            central: survey.central,
            ..std::mem::take(report)
        };
        Ok(())
    }

    async fn add_notes(
        &self,
        caller: &Caller,
        source: &Source,
        layout: &Layout,
        files: &[File],
        report: &mut OverviewReport,
    ) -> Result<()> {
        let folder = report.path.clone();
        let file_at = |path: &str| files.iter().find(|file| file.path == path);
        let note = |(path, text): (String, String)| Note {
            path,
            line: 1,
            kind: "note".to_owned(),
            mentions: Vec::new(),
            excerpt: readme::opening(&text),
        };
        let readme = self.texts(source, layout.readme(&folder).and_then(file_at).into_iter().collect()).await?;
        report.readme = readme.into_iter().map(note).next();
        let key_notes = layout.key_notes(&folder).into_iter().filter_map(file_at).take(KEY_NOTES).collect();
        report.notes = self.texts(source, key_notes).await?.into_iter().map(note).collect();
        let central: Vec<&str> = report.central.iter().map(|symbol| symbol.name.as_str()).collect();
        let naming = self.notes(caller, source, &central, true, &mut report.warnings).await?;
        report.notes.extend(naming.into_iter().filter(|note| note.kind == "memory"));
        Ok(())
    }

    async fn add_owners(
        &self,
        caller: &Caller,
        source: &Source,
        layout: &Layout,
        report: &mut OverviewReport,
    ) -> Result<()> {
        let inside: Vec<&str> = layout.inside(&report.path).collect();
        let telling: Vec<&str> =
            report.central.iter().chain(&report.entry_points).map(|symbol| &*symbol.file).collect();
        report.owners = self.owners(caller, source, &inside, &telling).await?;
        for owner in &mut report.owners {
            owner.files = report
                .parts
                .iter()
                .map(|part| &part.path)
                .filter(|part| owner.files.iter().any(|file| file.starts_with(*part)))
                .cloned()
                .collect();
        }
        Ok(())
    }

    async fn files(&self, source: &Source, revision: u64) -> Result<Vec<File>> {
        let mut catalog = catalog::client(self.bus.channel(&Caller::service(&source.workspace)));
        Ok(catalog.changes(ChangesRequest { source: source.id.clone(), since: 0, revision }).await?.into_inner().files)
    }

    /// Paths with their texts, less the files that cannot be read.
    async fn texts(&self, source: &Source, mut files: Vec<&File>) -> Result<Vec<(String, String)>> {
        files.retain(|file| file.skipped.is_none());
        let mut catalog = catalog::client(self.bus.channel(&Caller::service(&source.workspace)));
        let hashes = files.iter().map(|file| file.hash.clone()).collect();
        let blobs = catalog.get_contents(Hashes { hashes }).await?.into_inner().blobs;
        let read = |(file, blob): (&&File, catalog::Blob)| {
            Some((file.path.clone(), extract(Format::Text, &blob.data).ok()?.text))
        };
        Ok(files.iter().zip(blobs).filter_map(read).collect())
    }
}
