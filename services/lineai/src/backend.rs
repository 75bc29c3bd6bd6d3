//! The seam between the tools and whatever holds the graph.

use std::sync::Arc;

use serde_json::{Map, Value};
use sightline_proto::lineai::ViewSelector;

use crate::failure::Failure;
use crate::model::{Impact, Node};

#[async_trait::async_trait]
pub trait Backend: Send + Sync {
    async fn view(&self, selector: &ViewSelector) -> Result<View, Failure>;

    /// Empty only when it is certain that nothing matches.
    async fn search(&self, view: &View, search: &Search) -> Result<Arc<[Node]>, Failure>;

    /// The node, and the whole chain of relationships that leads to it.
    async fn impact(&self, view: &View, node_id: &str) -> Result<Arc<Impact>, Failure>;

    /// A reply of any shape, which reaches the caller as it is.
    async fn graph(&self, view: &View, query: &GraphQuery) -> Result<Arc<Value>, Failure>;
}

/// The snapshot of the graph that a call reads.
#[derive(Clone, Debug)]
pub struct View {
    pub id: String,
    /// False for an id that the caller gave, which may not exist.
    pub verified: bool,
}

#[derive(Clone, Debug)]
pub enum Search {
    Method(String),
    Table(String),
    View(String),
    Column { name: String, table: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Capabilities,
    Search,
    Impact,
    Path,
    ValidateChangeScope,
    Owners,
}

#[derive(Clone, Debug)]
pub struct GraphQuery {
    pub operation: Operation,
    /// Checked, under the API's camelCase names and in its order.
    pub arguments: Map<String, Value>,
}

impl Search {
    pub fn noun(&self) -> &'static str {
        match self {
            Search::Method(_) => "Method",
            Search::Table(_) => "Table",
            Search::View(_) => "View",
            Search::Column { .. } => "Column",
        }
    }

    pub fn name(&self) -> &str {
        let (Search::Method(name) | Search::Table(name) | Search::View(name) | Search::Column { name, .. }) = self;
        name
    }
}
