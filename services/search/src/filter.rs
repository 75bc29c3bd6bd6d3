//! Which files and items a search may return.

use std::sync::Arc;

use globset::GlobSet;
use sightline_proto::Status;

use crate::Result;
use crate::chunking::{Kind, Record};
use crate::keyword::Snapshot;

#[derive(Default)]
pub struct Filter {
    pub kind: Option<Kind>,
    pub paths: Option<GlobSet>,
    pub language: String,
    pub tag: String,
    pub groups: Vec<String>,
}

pub struct Admitted {
    pub files: u64,
    /// By chunk. None when all are.
    pub chunks: Option<Vec<bool>>,
}

impl Filter {
    pub fn apply(&self, snapshot: &Snapshot) -> Arc<Admitted> {
        let admit = || {
            let (mut files, mut chunks) = (0, vec![false; snapshot.chunks.len()]);
            for file in snapshot.files.iter().filter(|file| self.admits(&file.record)) {
                chunks[file.chunks.clone()].fill(true);
                files += 1;
            }
            Arc::new(Admitted { files, chunks: chunks.contains(&false).then_some(chunks) })
        };
        let is_by_kind =
            self.paths.is_none() && self.language.is_empty() && self.tag.is_empty() && self.groups.is_empty();
        let slot = self.kind.map_or(snapshot.of_kind.len() - 1, |kind| kind as usize);
        if is_by_kind { snapshot.of_kind[slot].get_or_init(admit).clone() } else { admit() }
    }

    fn admits(&self, record: &Record) -> bool {
        let has_tag =
            |tag: &String| tag.strip_prefix(&self.tag).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        self.kind.is_none_or(|kind| kind == record.kind)
            && (self.language.is_empty() || self.language == record.language)
            && (self.tag.is_empty() || record.tags.iter().any(has_tag))
            && (self.groups.is_empty() || self.groups.contains(&record.group))
            && self.paths.as_ref().is_none_or(|paths| paths.is_match(&record.path))
    }
}

pub fn path_globs(pattern: &str) -> Result<Option<GlobSet>> {
    sightline_files::path_globs(pattern).map_err(|error| Status::invalid_argument(error.to_string()))
}
