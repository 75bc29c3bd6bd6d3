//! Which files and items a search may return.

use globset::{GlobBuilder, GlobSet};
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

/// As in `.gitignore`: a pattern without `/` matches at any depth, and a folder stands for all below it.
pub fn path_globs(pattern: &str) -> Result<Option<GlobSet>> {
    let pattern = pattern.trim().replace('\\', "/");
    let bare = pattern.trim_start_matches("./").trim_matches('/');
    if matches!(bare, "" | ".") {
        return Ok(None);
    }
    let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
    let forms =
        [bare.to_owned(), globset::escape(bare)].map(|form| [format!("{depth}{form}"), format!("{depth}{form}/**")]);
    let globs = forms.iter().flatten().map(|form| GlobBuilder::new(form).literal_separator(true).build());
    let set = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
    set.map(Some).map_err(|error| Status::invalid_argument(format!("`path` is not a valid glob: {}", error.kind())))
}
