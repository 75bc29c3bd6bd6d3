//! The one way to name a file of a source, and the one way to write a user's file.

mod glob;
mod journal;
mod lock;
mod path;
#[cfg(test)]
mod tests;
mod write;

pub use glob::{InvalidGlob, path_globs};
pub use journal::{EditError, FileEdit, Journal, Transaction};
pub use lock::{FileLock, LockError};
pub use path::{OutsideSource, SourcePath};
pub use write::{check_replaceable, export, is_staged_copy, replace};
