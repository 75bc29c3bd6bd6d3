//! A pattern that a user gives to pick some of a source's files.

use globset::{GlobBuilder, GlobSet};

#[derive(Debug, thiserror::Error)]
#[error("`path` is not a valid glob: {}", .0.kind())]
pub struct InvalidGlob(#[from] globset::Error);

/// As in `.gitignore`: a pattern without `/` matches at any depth, and a folder stands for all below it.
pub fn path_globs(pattern: &str) -> Result<Option<GlobSet>, InvalidGlob> {
    let pattern = pattern.trim().replace('\\', "/");
    let bare = pattern.trim_start_matches("./").trim_matches('/');
    if matches!(bare, "" | ".") {
        return Ok(None);
    }
    let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
    let forms =
        [bare.to_owned(), globset::escape(bare)].map(|form| [format!("{depth}{form}"), format!("{depth}{form}/**")]);
    let globs = forms.iter().flatten().map(|form| GlobBuilder::new(form).literal_separator(true).build());
    Ok(Some(GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)?))
}
