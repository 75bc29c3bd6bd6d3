//! Which code to show, and in what order.

use std::collections::HashSet;

use sightline_proto::graph::NodeSummary;
use sightline_proto::insight::Excerpt;
use sightline_proto::search::Hit;

/// So many good files are shown once before any is shown again.
const FIRST_FILES: usize = 3;
/// A good file has this share of the best hit's score.
const LEAST_SHARE: f32 = 0.4;

fn excerpt(hit: &Hit) -> Excerpt {
    let id = Some(hit.node_id.clone()).filter(|id| !id.is_empty());
    Excerpt { path: hit.path.clone(), start_line: hit.start_line, end_line: hit.end_line, id, text: None }
}

pub fn whole(id: &str, path: &str, start_line: u32, end_line: u32) -> Excerpt {
    Excerpt { path: path.to_owned(), start_line, end_line, id: Some(id.to_owned()), text: None }
}

/// What the question names, then the best files, with those of the flow first and in its order. The flow's other
/// functions follow, and then the other hits. `hits` are best first.
pub fn excerpts(named: Vec<Excerpt>, flow: &[NodeSummary], hits: &[Hit]) -> Vec<Excerpt> {
    let least = hits.first().map_or(0.0, |best| best.score * LEAST_SHARE);
    let mut files = HashSet::new();
    let good = hits.iter().filter(|hit| hit.score >= least && files.insert(&hit.path));
    let mut leading: Vec<&Hit> = good.take(FIRST_FILES).collect();
    leading.sort_by_key(|hit| flow.iter().position(|step| step.id == hit.node_id).unwrap_or(flow.len()));

    let mut excerpts = named;
    excerpts.extend(leading.into_iter().map(excerpt));
    for step in flow.iter().filter(|step| step.r#type == "FUNCTION") {
        let hit = hits.iter().find(|hit| hit.node_id == step.id);
        excerpts.push(hit.map_or_else(|| whole(&step.id, &step.file, step.line_start, step.line_end), excerpt));
    }
    excerpts.extend(hits.iter().map(excerpt));
    let mut seen = HashSet::new();
    excerpts.retain(|excerpt| seen.insert((excerpt.path.clone(), excerpt.start_line)));
    excerpts
}
