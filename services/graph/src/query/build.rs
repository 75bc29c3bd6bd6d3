//! Building, exporting and sizing up a graph.

use sightline_proto::graph::{BuildReport, BuildRequest, Problem, Selector, Summary};
use sightline_proto::{Caller, Status, catalog};

use super::Cursor;
use crate::json::Loaded;
use crate::open::{Content, source_selector};
use crate::{GraphService, Result};

impl GraphService {
    pub async fn build(&self, caller: &Caller, request: BuildRequest) -> Result<BuildReport> {
        if caller.local {
            let is_graph = |bytes: &[u8]| Loaded::parse(bytes).is_ok();
            tokio::task::block_in_place(|| sightline_files::check_replaceable(request.output.as_ref(), is_graph))
                .map_err(|error| Status::failed_precondition(format!("cannot write {}: {error}", request.output)))?;
        }
        let selector = source_selector(&request.graph.unwrap_or_default());
        let report = catalog::client(self.bus.channel(caller)).sync(selector).await?.into_inner();
        let opened = self.open_source(report.source.unwrap_or_default(), Cursor::default()).await?;
        let view = opened.view();
        let output = Some(request.output).filter(|output| !output.is_empty());
        if let Some(output) = &output {
            self.save_file(caller, output, view).await?;
        }

        let mut problems: Vec<Problem> =
            report.skipped.into_iter().map(|file| Problem { path: file.path, reason: file.reason }).collect();
        if let Content::Live { live, .. } = &opened.content {
            let files = live.index.project.files().map(|(_, file)| file);
            problems.extend(
                files.filter_map(|file| Some(Problem { reason: file.problem.clone()?, path: file.path.clone() })),
            );
        }
        problems.sort_by(|a, b| (a.reason == "binary", &a.path).cmp(&(b.reason == "binary", &b.path)));
        problems.dedup();
        Ok(BuildReport {
            nodes: view.graph.nodes().len() as u64,
            edges: view.edge_count(),
            output,
            files: report.files,
            unresolved_sites: view.graph.all_gaps().count() as u64,
            problems,
            basis: Some(opened.basis.clone()),
        })
    }

    pub async fn load(&self, caller: &Caller, selector: Selector) -> Result<Summary> {
        let opened = self.open(caller, Some(selector), Cursor::default()).await?;
        let view = opened.view();
        Ok(Summary {
            nodes: view.graph.nodes().len() as u64,
            edges: view.edge_count(),
            basis: Some(opened.basis.clone()),
        })
    }
}
