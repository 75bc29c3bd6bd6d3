//! Paths inside a revision, which have forward slashes and no leading one.

use crate::{FileId, Manifest};

/// The root's path is empty.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folders that hold `path`, innermost first, ending with the root.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(slash, _)| &path[..slash]).chain([""])
}

/// Resolves `.` and `..`. A path that leaves the root keeps its `..`, and so names no file.
pub fn join(folder: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Of the files that provide `key`, the one that shares the most folders with `asker`.
pub fn nearest(key: &str, asker: FileId, manifest: &dyn Manifest) -> Option<FileId> {
    let own = manifest.path(asker);
    let shared =
        |file: &FileId| manifest.path(*file).split('/').zip(own.split('/')).take_while(|(a, b)| a == b).count();
    manifest.providers(key).into_iter().rev().max_by_key(shared)
}
