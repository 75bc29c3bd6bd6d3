//! Paths that cannot leave their source.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 2000;

/// Relative to a source's root, with `/` between its parts, and none that is empty, `.`, `..` or `.git`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourcePath(String);

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a path inside the source; give one relative to its root, without `..`")]
pub struct OutsideSource(String);

impl SourcePath {
    /// For a path as a manifest or git spells it.
    pub fn new(path: &str) -> Result<SourcePath, OutsideSource> {
        let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git");
        if path.len() > MAX_BYTES || path.contains('\0') || !path.split('/').all(is_plain) {
            return Err(OutsideSource(path.to_owned()));
        }
        Ok(SourcePath(path.to_owned()))
    }

    /// For a path as people type it: with either slash, with `./`, or with a slash for the source's root.
    pub fn from_argument(given: &str) -> Result<SourcePath, OutsideSource> {
        let path = given.trim().replace('\\', "/");
        let has_drive = matches!(path.as_bytes(), [letter, b':', b'/', ..] if letter.is_ascii_alphabetic());
        let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        SourcePath::new(&parts.join("/")).ok().filter(|_| !has_drive).ok_or_else(|| OutsideSource(given.to_owned()))
    }

    /// For a path of this machine.
    pub fn within(root: &Path, path: &Path) -> Option<SourcePath> {
        SourcePath::new(path.strip_prefix(root).ok()?.to_str()?).ok()
    }

    /// The file below `root`, provided that no symbolic link leads there.
    pub fn below(&self, root: &Path) -> io::Result<PathBuf> {
        let mut full = root.to_owned();
        for part in self.0.split('/') {
            full.push(part);
            if full.is_symlink() {
                let refusal = "it is behind a symbolic link, which is never followed";
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, refusal));
            }
        }
        Ok(full)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SourcePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl From<SourcePath> for String {
    fn from(path: SourcePath) -> String {
        path.0
    }
}
