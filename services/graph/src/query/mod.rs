//! The questions that a graph answers.

mod across;
mod build;
mod context;
mod find;
mod flow;
mod gaps;
mod names;
mod parts;
mod path;
mod survey;
mod unused;

pub use find::{Lookup, named, resolve};
pub use names::NameIndex;
use sightline_paging::Budget;
pub use sightline_paging::Cursor;
