//! The questions that a graph answers.

mod build;
mod context;
mod find;
mod gaps;
mod path;

pub use find::{named, resolve};
use sightline_paging::Budget;
pub use sightline_paging::Cursor;
