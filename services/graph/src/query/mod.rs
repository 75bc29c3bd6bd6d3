//! The questions that a graph answers.

mod build;
mod context;
mod find;
mod gaps;
mod names;
mod path;

pub use find::{named, resolve};
pub use names::NameIndex;
use sightline_paging::Budget;
pub use sightline_paging::Cursor;
