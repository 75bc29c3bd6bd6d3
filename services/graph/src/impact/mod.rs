//! What depends on a change.

mod changes;
mod connect;
mod dispatch;
mod layout;
mod overview;
mod referents;
mod report;
mod routes;
mod schema;
mod seeds;
mod walk;

pub use overview::Overview;
use sightline_proto::graph::{ReachRequest, Reached};
use sightline_proto::{Caller, Status};
use walk::Walk;

use crate::index::Index;
use crate::open::{Content, Opened};
use crate::query::Cursor;
use crate::{GraphService, Result};

fn live_index(opened: &Opened) -> Result<&Index> {
    match &opened.content {
        Content::Live { live, .. } => Ok(&live.index),
        Content::File(_) => Err(Status::invalid_argument("this needs the live index; leave out `graph_path`")),
    }
}

impl GraphService {
    pub async fn reach(&self, caller: &Caller, request: ReachRequest) -> Result<Reached> {
        let opened = self.open(caller, request.graph, Cursor { revision: request.revision, offset: 0 }).await?;
        let mut walk = Walk::new(opened.view(), live_index(&opened)?, u32::try_from(request.depth).unwrap_or(u32::MAX));
        for target in &request.targets {
            walk.seed_target(target)?;
        }
        if !request.changes.is_empty() {
            tokio::task::block_in_place(|| walk.seed_changes(request.changes));
        }
        request.endpoints.iter().for_each(|endpoint| walk.seed_foreign_endpoint(endpoint));
        request.confirmed.iter().for_each(|site| walk.seed_confirmed(site));
        walk.run();
        Ok(walk.report(opened.basis.clone()))
    }
}
