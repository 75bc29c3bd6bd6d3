//! Lists a folder's files as git would, without reading them.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ignore::{DirEntry, WalkBuilder};
use parking_lot::Mutex;
use sightline_proto::Status;
use sightline_proto::catalog::File;

use super::Watcher;
use super::identity::repository_of;
use super::tracked::Tracked;
use crate::Result;
use crate::admission::{Entry, refuse_folder};

pub const IGNORE_FILE: &str = ".sightlineignore";

/// The files at or below `paths`, in path order. Folders that are entered come under the `watcher`.
pub fn scan(
    root: &Path,
    paths: &BTreeSet<String>,
    data_folder: &Path,
    watcher: Option<&Watcher>,
) -> Result<Vec<Entry>> {
    let unreadable = |error: std::io::Error| format!("the folder {} cannot be read: {}", root.display(), error.kind());
    std::fs::read_dir(root).map_err(|error| Status::not_found(unreadable(error)))?;
    let started = SystemTime::now();
    let (mut listing, tracked) = std::thread::scope(|threads| {
        let tracked = || watcher.map_or_else(|| Tracked::default().refreshed(root), |watcher| watcher.tracked(paths));
        let tracked = threads.spawn(tracked);
        (list(root, paths, data_folder, true), tracked.join().unwrap_or_default())
    });
    let passed_over = listing.lacks(root, tracked.paths.iter().filter(|path| is_within(paths, path)));
    if !passed_over.is_empty() {
        let Listing { folders, files, skipped } = list(root, &passed_over, data_folder, false);
        listing.folders.extend(folders);
        listing.files.extend(files);
        listing.skipped.extend(skipped);
    }
    let Listing { folders, files, skipped: mut entries } = listing;
    // Files are examined only once they are watched, so that no write falls between the two.
    if let Some(watcher) = watcher {
        watcher.cover(folders, paths, started);
    }
    entries.extend(files.iter().filter_map(|path| examine(root, path)));
    entries.retain(|entry| is_within(paths, &entry.file.path));
    entries.sort_by(|a, b| a.file.path.cmp(&b.file.path));
    entries.dedup_by(|a, b| a.file.path == b.file.path);
    Ok(entries)
}

#[derive(Default)]
struct Listing {
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
    skipped: Vec<Entry>,
}

impl Listing {
    /// A folder in git's index is a submodule, whose own ignore rules have been applied.
    fn lacks<'a>(&self, root: &Path, tracked: impl Iterator<Item = &'a String>) -> BTreeSet<String> {
        let listed: HashSet<&OsStr> = self.files.iter().map(|path| path.as_os_str()).collect();
        let is_lacking = |path: PathBuf| !listed.contains(path.as_os_str()) && !path.is_dir();
        tracked.filter(|path| is_lacking(root.join(path))).cloned().collect()
    }
}

fn list(root: &Path, paths: &BTreeSet<String>, data_folder: &Path, obeys_git: bool) -> Listing {
    let filter = Arc::new(Filter {
        root: root.to_owned(),
        paths: paths.clone(),
        data_folder: data_folder.to_owned(),
        refused: Mutex::default(),
    });
    // Outside a repository no parent's rules apply, but the folder's own still do.
    let in_repository = repository_of(root).is_some();
    let mut walker = WalkBuilder::new(root);
    walker
        .hidden(false)
        .ignore(false)
        .git_ignore(obeys_git)
        .git_exclude(obeys_git)
        .git_global(obeys_git)
        .parents(in_repository)
        .require_git(in_repository)
        .add_custom_ignore_filename(IGNORE_FILE);
    walker.current_dir(root).filter_entry({
        let filter = filter.clone();
        move |entry| filter.admits(entry)
    });
    let mut listing = Listing::default();
    for found in walker.build() {
        match found {
            Ok(found) if is_folder(&found) => listing.folders.push(found.into_path()),
            Ok(found) => listing.files.push(found.into_path()),
            Err(error) => listing.skipped.extend(failure(root, &error)),
        }
    }
    listing.skipped.append(&mut filter.refused.lock());
    listing
}

/// Whether `path` is at or below one of `paths`.
pub fn is_within(paths: &BTreeSet<String>, path: &str) -> bool {
    paths.contains("") || paths.contains(path) || path.match_indices('/').any(|(end, _)| paths.contains(&path[..end]))
}

pub fn relative(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned()
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

struct Filter {
    root: PathBuf,
    paths: BTreeSet<String>,
    data_folder: PathBuf,
    refused: Mutex<Vec<Entry>>,
}

impl Filter {
    fn admits(&self, entry: &DirEntry) -> bool {
        let name = entry.file_name().to_string_lossy();
        if matches!(&*name, ".git" | ".hg" | ".svn")
            || sightline_files::is_staged_copy(&name)
            || entry.path() == self.data_folder
            || !self.leads_to_paths(entry.path())
        {
            return false;
        }
        if !is_folder(entry) {
            return true;
        }
        // Only the top levels are probed: environments and build folders live there, and each probe is a system call.
        let has = |marker: &str| entry.depth() <= 3 && entry.path().join(marker).exists();
        let reason = refuse_folder(&name)
            .or_else(|| has("pyvenv.cfg").then_some("dependency folder"))
            .or_else(|| has("CACHEDIR.TAG").then_some("tool folder"));
        self.refused.lock().extend(reason.map(|reason| named(&self.root, entry.path()).skipped(reason)));
        reason.is_none()
    }

    fn leads_to_paths(&self, path: &Path) -> bool {
        if self.paths.contains("") {
            return true;
        }
        let path = relative(&self.root, path);
        is_within(&self.paths, &path) || self.paths.range(format!("{path}/")..format!("{path}0")).next().is_some()
    }
}

fn named(root: &Path, path: &Path) -> Entry {
    Entry { file: File { path: relative(root, path), ..File::default() }, ..Entry::default() }
}

fn failure(root: &Path, error: &ignore::Error) -> Option<Entry> {
    let kind = error.io_error()?.kind();
    match error {
        ignore::Error::WithPath { path, .. } if kind != std::io::ErrorKind::NotFound && path.starts_with(root) => {
            Some(named(root, path).skipped(format!("unreadable: {kind}")))
        }
        ignore::Error::WithDepth { err, .. } => failure(root, err),
        _ => None,
    }
}

fn examine(root: &Path, path: &Path) -> Option<Entry> {
    let mut entry = named(root, path);
    let metadata = match path.symlink_metadata() {
        Ok(metadata) => metadata,
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return None,
        Err(error) => return Some(entry.skipped(format!("unreadable: {}", error.kind()))),
    };
    entry.stamp = stamp(&metadata);
    entry.file.size = metadata.len();
    entry.file.modified_ms = metadata.mtime().saturating_mul(1000).saturating_add(metadata.mtime_nsec() / 1_000_000);
    Some(match () {
        () if metadata.is_symlink() => entry.skipped("symbolic link"),
        () if !metadata.is_file() => entry.skipped("not a regular file"),
        () if path.to_str().is_none() => entry.skipped("its name is not valid UTF-8"),
        () => entry,
    })
}

/// Empty for a file changed so lately that another write could leave the same times.
fn stamp(metadata: &Metadata) -> String {
    if changed_since(metadata, SystemTime::now()) {
        return String::new();
    }
    let (modified, changed) = ((metadata.mtime(), metadata.mtime_nsec()), (metadata.ctime(), metadata.ctime_nsec()));
    format!(
        "{:x}.{:x}.{:x}.{:x}.{:x}.{:x}",
        metadata.len(),
        metadata.ino(),
        modified.0,
        modified.1,
        changed.0,
        changed.1
    )
}

/// Allows for the file system's clock, which ticks in milliseconds or, on some, in seconds.
pub fn changed_since(metadata: &Metadata, moment: SystemTime) -> bool {
    let tick = if metadata.ctime_nsec() == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    let changed = Duration::new(metadata.ctime().max(0).unsigned_abs(), metadata.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH + changed + tick >= moment
}
