//! The six `lineai-graph-*` tools, which check their arguments and pass the reply on.

use serde_json::{Value, json};
use sightline_proto::Status;
use sightline_proto::lineai::{GraphRequest, Report};

use super::{Session, require};
use crate::backend::{GraphQuery, Operation};
use crate::failure::{Failure, Step};
use crate::report;

pub async fn run(session: Session, tool: &str, query: GraphQuery, cursor: &str) -> Result<Report, Failure> {
    let reply = session.backend.graph(&session.view, &query).await.map_err(|failure| failure.during(Step::Graph))?;
    report::graph_reply(tool, &session.view, Value::clone(&reply), cursor)
}

pub fn query_for(request: &GraphRequest) -> Result<GraphQuery, Status> {
    let (seeds, scan_space) = (&request.seed_node_ids, &request.scan_space);
    let require_seeds = || require("seed_node_ids", &seeds.concat());
    let (operation, arguments) = match request.operation.as_str() {
        "capabilities" => (Operation::Capabilities, json!({})),
        "search" => {
            let (query, prefix) = (given(request.query.trim()), given(request.identity_prefix.trim()));
            query.or(prefix).ok_or_else(|| Status::invalid_argument("give `query` or `identity_prefix`"))?;
            let (prefer_latest, limit) = (request.prefer_latest_scan, count("limit", request.limit)?);
            let arguments = json!({
                "query": query, "identityPrefix": prefix, "scanSpace": scan_space,
                "preferLatestScan": prefer_latest, "limit": limit,
            });
            (Operation::Search, arguments)
        }
        "impact" => {
            require_seeds()?;
            let (direction, depth) = (&request.direction, count("depth", request.depth)?);
            (
                Operation::Impact,
                json!({ "seedNodeIds": seeds, "direction": direction, "depth": depth, "scanSpace": scan_space }),
            )
        }
        "path-explain" => {
            let (from, to, depth) =
                (&request.from_node_id, &request.to_node_id, count("max_depth", request.max_depth)?);
            require("from_node_id", from).and(require("to_node_id", to))?;
            (Operation::Path, json!({ "fromNodeId": from, "toNodeId": to, "maxDepth": depth, "scanSpace": scan_space }))
        }
        "validate-change-scope" => {
            let summary = request.proposed_change_summary.trim();
            require_seeds().and(require("proposed_change_summary", summary))?;
            let arguments = json!({ "seedNodeIds": seeds, "proposedChangeSummary": summary, "scanSpace": scan_space });
            (Operation::ValidateChangeScope, arguments)
        }
        "owners" => {
            let (node, prefix) = (given(&request.node_id), given(&request.identity_prefix));
            node.or(prefix).ok_or_else(|| Status::invalid_argument("give `node_id` or `identity_prefix`"))?;
            (Operation::Owners, json!({ "nodeId": node, "identityPrefix": prefix, "scanSpace": scan_space }))
        }
        other => return Err(Status::invalid_argument(format!("there is no graph operation `{other}`"))),
    };
    let mut arguments = arguments.as_object().cloned().unwrap_or_default();
    arguments.retain(|_, value| !value.is_null());
    Ok(GraphQuery { operation, arguments })
}

fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn count(name: &str, value: Option<i64>) -> Result<Option<i64>, Status> {
    match value {
        Some(..0) => Err(Status::invalid_argument(format!("`{name}` must not be negative"))),
        _ => Ok(value),
    }
}
