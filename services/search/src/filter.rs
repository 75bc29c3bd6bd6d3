//! Which files and items a search may return.

use globset::GlobSet;
use sightline_proto::Status;

use crate::Result;
use crate::chunking::{Kind, Record};

#[derive(Default)]
pub struct Filter {
    pub kind: Option<Kind>,
    pub paths: Option<GlobSet>,
    pub language: String,
    pub tag: String,
    pub groups: Vec<String>,
}

impl Filter {
    pub fn admits(&self, record: &Record) -> bool {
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
