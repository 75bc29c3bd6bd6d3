//! Runtime evidence. A trace never changes a graph: it is an overlay of its own, on a base that has none.

mod locate;
mod merge;
mod stored;

use locate::Locator;
use merge::{Observed, Outcome};
use sightline_proto::common::Empty;
use sightline_proto::graph::Selector;
use sightline_proto::overlay::{self, *};
use sightline_proto::{Caller, Status, rpcs};

use crate::code::cut;
use crate::model::{Graph, Node, View};
use crate::open::Opened;
use crate::query::Cursor;
use crate::{GraphService, Result};

const MAX_CODE_BYTES: usize = 1500;

pub async fn start(service: &GraphService) -> anyhow::Result<()> {
    service.db.migrate("overlays", &[include_str!("1.sql")]).await?;
    service.bus.serve_computing(overlay::server(service.clone())).await?;
    let forgetful = service.clone();
    service.bus.on_removal(move |removals| forgetful.clone().forget_traces(removals.sources)).await?;
    Ok(())
}

rpcs! {
    impl Overlay for GraphService {
        check_merge(MergeRequest) -> Empty;
        merge(MergeRequest) -> MergeReport;
        list_traces(Selector) -> Traces;
        remove_trace(Selector) -> Empty;
    }
}

impl GraphService {
    async fn check_merge(&self, caller: &Caller, request: MergeRequest) -> Result<Empty> {
        self.open_base(caller, &request).await.map(|_| Empty {})
    }

    async fn merge(&self, caller: &Caller, request: MergeRequest) -> Result<MergeReport> {
        let (opened, source) = self.open_base(caller, &request).await?;
        let (base, mut basis) = (opened.view(), opened.basis.clone());
        let locator = Locator::new(base.graph, &request);
        let mut summary = MergeSummary {
            total_entries: request.calls.len() as u64,
            static_nodes: base.graph.nodes().len() as u64,
            static_edges: base.edge_count(),
            ..MergeSummary::default()
        };
        let observed = locator.map(&request.calls, &mut summary, &mut basis.warnings)?;
        let runs = request.coverage.as_ref().map(|coverage| locator.runs(base.graph, coverage)).unwrap_or_default();
        if request.calls.is_empty()
            && runs.is_empty()
            && request.coverage.as_ref().is_some_and(|it| !it.runs.is_empty())
        {
            return Err(Status::invalid_argument(
                "none of the report's tests is in this source; check that they are of the same project",
            ));
        }
        let tests = runs.iter().filter_map(|(_, test)| base.graph.node(*test)).filter(|node| node.is_test());
        summary.tests = tests.map(|test| test.key).collect::<rustc_hash::FxHashSet<_>>().len() as u64;
        let (evidence, outcomes) = merge::merge(base.graph, &observed);
        let count = |wanted: Outcome| outcomes.iter().filter(|outcome| **outcome == wanted).count() as u64;
        (summary.confirmed, summary.gap_filled) = (count(Outcome::Confirmed), count(Outcome::GapFilled));
        summary.runtime_only = count(Outcome::RuntimeOnly);
        summary.runtime_edges_added = View { evidence: &evidence, ..base }.edge_count() - summary.static_edges;
        summary.traced_nodes = traced_nodes(base.graph, &observed);

        let output = Some(request.output.clone()).filter(|output| !output.is_empty());
        if let Some(output) = &output {
            self.save_file(caller, output, View { evidence: &evidence, ..base }).await?;
        }
        let name = request.base.as_ref().map_or("", |base| &base.trace);
        let trace = match source {
            Some(source) => Some(self.store_trace(&source, name, &opened, observed, runs).await?),
            None => None,
        };
        let nodes: Vec<Option<&Node>> = request.locate.iter().map(|function| locator.callee(function)).collect();
        let found: Vec<&Node> = nodes.iter().copied().flatten().collect();
        let texts = self.texts(&caller.workspace, found.into_iter()).await?;
        let describe = |node: &Node| Located {
            id: Some(node.id.to_string()),
            code: Some(cut(&without_docstring(texts.code(node)), MAX_CODE_BYTES)),
        };
        let located = nodes.into_iter().map(|node| node.map(describe).unwrap_or_default()).collect();
        Ok(MergeReport { summary: Some(summary), trace, output, basis: Some(basis), located })
    }

    /// The pristine graph to merge into, and its source's id unless it is a file.
    async fn open_base(&self, caller: &Caller, request: &MergeRequest) -> Result<(Opened, Option<String>)> {
        let base = request.base.clone().unwrap_or_default();
        if base.graph_path.is_empty() {
            stored::check_name(&base.trace)?;
            let source = self.resolve_source(caller, &base).await?;
            let (id, pinned) = (source.id.clone(), Cursor { revision: request.revision, offset: 0 });
            return Ok((self.open_source(source, pinned).await?, Some(id)));
        }
        let real = |name: &str| std::fs::canonicalize(name).ok().filter(|_| caller.local).unwrap_or(name.into());
        if real(&request.output) == real(&base.graph_path) {
            return Err(Status::invalid_argument("`output` would overwrite the static graph; give it another name"));
        }
        let opened = self.open(caller, Some(base.clone()), Cursor::default()).await?;
        if !opened.view().evidence.seen.is_empty() {
            return Err(Status::failed_precondition(format!(
                "`{}` already has runtime data, and traces must not accumulate; use the graph that build_graph wrote",
                base.graph_path
            )));
        }
        Ok((opened, None))
    }
}

fn traced_nodes(graph: &Graph, observed: &[Observed]) -> Vec<String> {
    let ends = observed.iter().flat_map(|call| [call.from, call.to]).filter_map(|key| graph.node(key));
    let ids: std::collections::BTreeSet<&str> = ends.map(|node| &*node.id).collect();
    ids.into_iter().map(str::to_owned).collect()
}

/// A path has little room for each step, and what the function does matters more than what it says.
fn without_docstring(code: &str) -> String {
    let docstring = code.split_once(":\n").and_then(|(header, body)| {
        let (_, rest) = body.trim_start().strip_prefix("\"\"\"")?.split_once("\"\"\"")?;
        let indent = &body[..body.len() - body.trim_start().len()];
        Some(format!("{header}:\n{indent}\"\"\"…\"\"\"{rest}")).filter(|shorter| shorter.len() + 80 < code.len())
    });
    docstring.unwrap_or_else(|| code.to_owned())
}
