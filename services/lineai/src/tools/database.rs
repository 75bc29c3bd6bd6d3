//! `lineai-database-impact`: finds the tables, views or columns meant, and fetches their graphs side by side.

use sightline_proto::Status;
use sightline_proto::lineai::{DatabaseImpactRequest, Report};

use super::{Session, require};
use crate::backend::Search;
use crate::failure::Failure;
use crate::model::Node;
use crate::report::{self, DatabaseFindings};

/// The others are listed, and `node_id` picks any of them.
const MAX_ANALYSED: usize = 5;

pub fn search_for(request: &DatabaseImpactRequest) -> Result<Search, Status> {
    require("name", &request.name)?;
    let name = request.name.clone();
    match request.entity_type.as_str() {
        "table" => Ok(Search::Table(name)),
        "view" => Ok(Search::View(name)),
        "column" => require("table_or_view", &request.table_or_view)
            .map(|()| Search::Column { name, table: request.table_or_view.clone() }),
        _ => Err(Status::invalid_argument("`entity_type` must be one of column, table, view")),
    }
}

pub async fn run(session: Session, search: Search, request: DatabaseImpactRequest) -> Result<Report, Failure> {
    let found = session.search(&search).await?;
    let mut hits: Vec<&Node> =
        found.iter().filter(|hit| request.node_id.is_empty() || hit.id == request.node_id).collect();
    if hits.is_empty() {
        return report::no_match(&search, &session.view, &found, &request.cursor);
    }
    hits.sort_by_key(|hit| (hit.unresolved.is_some(), !hit.name.eq_ignore_ascii_case(&request.name)));
    let left_out = hits.split_off(hits.len().min(MAX_ANALYSED));
    let mut fetches = Vec::new();
    for hit in hits {
        let (session, label) = (&session, format!("{}_{}", request.entity_type, hit.name));
        fetches.push(async move { (hit, session.impact(&hit.id, &label).await) });
    }
    let fetched = futures::future::join_all(fetches).await;
    DatabaseFindings { request: &request, view: &session.view, fetched, left_out }.report()
}
