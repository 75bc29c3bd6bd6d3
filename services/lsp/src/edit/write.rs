//! Writes every file of an edit or none, each in the encoding that it had.

use std::path::Path;

use sightline_files::{EditError, Journal};
use sightline_proto::Status;
use sightline_syntax::text::{encode_like, encoding_of};

use super::plan::FileEdit;
use crate::Result;

pub fn all_or_nothing(journal: &Journal, root: &Path, files: &[FileEdit]) -> Result<()> {
    let files = files.iter().map(encoded).collect::<Result<_>>()?;
    match journal.apply(root, files) {
        Ok(transaction) => transaction.commit(),
        Err(error @ EditError::Changed(_)) => return Err(Status::aborted(error.to_string())),
        Err(error) => return Err(Status::failed_precondition(error.to_string())),
    }
    Ok(())
}

/// Undoes the edits of processes that were killed.
pub fn recover(journal: &Journal) {
    let undo = || journal.abandoned()?.into_iter().try_for_each(|transaction| transaction.roll_back());
    if let Err(error) = undo() {
        tracing::warn!(%error, "an interrupted edit is undone at the next start");
    }
}

fn encoded(file: &FileEdit) -> Result<sightline_files::FileEdit> {
    let after = match (&file.after, &file.origin) {
        (Some(text), Some(origin)) => Some(encode_like(&origin.bytes, text).ok_or_else(|| {
            let (name, encoding) = (&file.name, encoding_of(&origin.bytes).name());
            Status::failed_precondition(format!("{name} cannot be written back as {encoding}; save it as UTF-8 first"))
        })?),
        (text, _) => text.clone().map(String::into_bytes),
    };
    let mode = file.origin.as_ref().map(|origin| origin.mode);
    Ok(sightline_files::FileEdit { path: file.name.clone(), before: file.bytes.clone(), after, mode })
}
