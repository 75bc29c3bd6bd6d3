//! A change to one of the user's files: shown first, then written whole or not at all.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use similar::{DiffOp, TextDiff};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Edit {
    /// Past any symbolic link, so that the link stays.
    pub path: PathBuf,
    /// None for a new file.
    before: Option<String>,
    after: String,
}

fn read(path: &Path) -> Result<Option<String>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => {
            let text = String::from_utf8(bytes?).ok().filter(|text| !text.contains('\0'));
            Ok(Some(text.context("it is not in UTF-8, which clients expect; save it as UTF-8")?))
        }
    }
}

/// `new`, in which each line that `original` also has keeps its line end, and the others get its first.
fn with_line_ends(original: &str, plain: &str, new: &str) -> String {
    let (old_lines, new_lines): (Vec<&str>, Vec<&str>) =
        (original.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
    let end = if old_lines.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let plain_lines: Vec<&str> = plain.split_inclusive('\n').collect();
    let piece = |change: &DiffOp| match change {
        DiffOp::Equal { .. } => old_lines[change.old_range()].concat(),
        _ => new_lines[change.new_range()].concat().replace('\n', end),
    };
    similar::capture_diff_slices(similar::Algorithm::Myers, &plain_lines, &new_lines).iter().map(piece).collect()
}

impl Edit {
    /// `change` gets the text without a byte order mark and with `\n` line ends. Both are put back.
    pub fn new(path: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<Edit> {
        let plan = || {
            let path =
                if path.is_symlink() { path.canonicalize().context("it is a broken link")? } else { path.into() };
            let before = read(&path)?;
            let whole = before.as_deref().unwrap_or_default();
            let (mark, text) = whole.strip_prefix(BYTE_ORDER_MARK).map_or(("", whole), |text| (BYTE_ORDER_MARK, text));
            let plain = text.replace("\r\n", "\n");
            let new = change(&plain)?;
            let is_same = before.is_some() && new.trim_end_matches('\n') == plain.trim_end_matches('\n');
            let after = if is_same { whole.to_owned() } else { mark.to_owned() + &with_line_ends(text, &plain, &new) };
            anyhow::Ok(Edit { path, before, after })
        };
        plan().with_context(|| format!("cannot edit {}", path.display()))
    }

    pub fn changes_anything(&self) -> bool {
        self.before.as_ref() != Some(&self.after)
    }

    /// Without lines of context, which may hold other servers' secrets.
    pub fn preview(&self) -> String {
        let name = self.path.display().to_string();
        let lines = TextDiff::from_lines(self.before.as_deref().unwrap_or_default(), &self.after);
        let from = if self.before.is_some() { &name } else { "/dev/null" };
        lines.unified_diff().context_radius(0).header(from, &name).to_string()
    }

    pub fn check_unchanged(&self) -> Result<()> {
        let name = self.path.display();
        ensure!(
            read(&self.path)? == self.before,
            "{name} has changed meanwhile, so nothing was written; run this again"
        );
        let is_read_only = self.path.metadata().is_ok_and(|metadata| metadata.permissions().readonly());
        ensure!(!is_read_only, "{name} is read-only, so nothing was written");
        Ok(())
    }

    pub fn write(&self) -> Result<()> {
        sightline_files::replace(&self.path, self.after.as_bytes())
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}
