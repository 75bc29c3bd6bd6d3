//! Replaces one file, all at once: a copy is staged beside it and renamed into its place.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const STAGED_PREFIX: &str = ".sightline-";
const STAGED_SUFFIX: &str = ".tmp";

/// Whether a file of this name is a write in progress, and so no part of a source.
pub fn is_staged_copy(name: &str) -> bool {
    name.starts_with(STAGED_PREFIX) && name.ends_with(STAGED_SUFFIX)
}

pub(crate) fn staged_path(path: &Path, id: &str) -> PathBuf {
    path.with_file_name([STAGED_PREFIX, id, STAGED_SUFFIX].concat())
}

pub(crate) fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Writes `copy` with the owner and permissions of `path`, or with `mode` if there is no such file.
pub(crate) fn stage(
    path: &Path,
    copy: &Path,
    mode: Option<u32>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
    }
    let file = File::create_new(copy)?;
    if let Some(old) = &old {
        // Only a privileged process can give a file away, and any other owns this one already or shares its group.
        let _ = std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid()));
    }
    if let Some(mode) = old.map(|old| old.mode()).or(mode) {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    fill(&mut writer)?;
    writer.into_inner()?.sync_data()
}

pub(crate) fn replace_through(
    path: &Path,
    copy: &Path,
    mode: Option<u32>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    stage(path, copy, mode, fill).and_then(|()| fs::rename(copy, path)).inspect_err(|_| _ = fs::remove_file(copy))
}

pub(crate) fn create_folder_of(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Creates or replaces a file whose present contents the caller has accounted for.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_folder_of(path)?;
    replace_through(path, &staged_path(path, &new_id()), None, |file| file.write_all(bytes))
}

/// Refuses a file that holds anything but an earlier export, as `is_earlier` judges.
pub fn check_replaceable(path: &Path, is_earlier: impl FnOnce(&[u8]) -> bool) -> io::Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let present = fs::read(path)?;
    if present.trim_ascii().is_empty() || is_earlier(&present) {
        return Ok(());
    }
    let refusal = "it exists and is not an earlier export; name another file, or delete this one first";
    Err(io::Error::new(ErrorKind::AlreadyExists, refusal))
}

/// Writes to a path that a caller named for output. A slip in that name must not cost a file.
pub fn export(
    path: &Path,
    is_earlier: impl FnOnce(&[u8]) -> bool,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    // A pipe or a device, such as /dev/stdout, is written to and not replaced.
    if path.exists() && !path.is_file() {
        let mut stream = BufWriter::new(File::options().write(true).open(path)?);
        return fill(&mut stream).and_then(|()| stream.flush());
    }
    check_replaceable(path, is_earlier)?;
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    replace_through(&path, &staged_path(&path, &new_id()), None, fill)
}
