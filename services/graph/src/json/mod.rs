//! graph.json: the form in which graphs are exported and loaded.

mod edges;
mod files;
mod nodes;
mod read;

pub use edges::{describe_edge, summarise_edge};
pub use nodes::{describe_node, split_gaps};
pub use read::Loaded;
