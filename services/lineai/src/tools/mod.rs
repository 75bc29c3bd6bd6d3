//! What each tool checks and fetches.

pub mod database;
pub mod graph;
pub mod method;

use std::sync::Arc;

use sightline_proto::Status;

use crate::backend::{Backend, Search, View};
use crate::debug::DebugFiles;
use crate::failure::{Failure, Step};
use crate::model::{Impact, Node};

/// One call's backend, with its view resolved.
pub struct Session {
    pub backend: Arc<dyn Backend>,
    pub view: View,
    pub debug: DebugFiles,
}

impl Session {
    async fn search(&self, search: &Search) -> Result<Arc<[Node]>, Failure> {
        let operation = format!("search for {} '{}'", search.noun().to_lowercase(), search.name());
        let hits = self.debug.timed(operation, self.backend.search(&self.view, search)).await;
        hits.map_err(|failure| failure.during(Step::Search(search.noun())))
    }

    /// `label` names the debug file.
    async fn impact(&self, node_id: &str, label: &str) -> Result<Arc<Impact>, Failure> {
        let fetch = self.backend.impact(&self.view, node_id);
        let impact = self.debug.timed(format!("impact of node '{node_id}'"), fetch).await?;
        self.debug.dump(label, &impact);
        Ok(impact)
    }
}

fn require(name: &str, value: &str) -> Result<(), Status> {
    if value.trim().is_empty() {
        Err(Status::invalid_argument(format!("`{name}` is required and must not be blank")))
    } else {
        Ok(())
    }
}
