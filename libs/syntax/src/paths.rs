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

/// The file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

/// The names by which an import can end to mean this file: its own, and its folder's if it stands for the folder.
pub fn stems(path: &str) -> impl Iterator<Item = &str> {
    std::iter::once(stem(path)).chain(matches!(stem(path), "index" | "__init__").then(|| stem(folder(path))))
}

/// Those of `files`, which are in path order, that share the most folders with `asker`.
pub fn nearest_of<'a>(files: &'a [FileId], asker: FileId, manifest: &dyn Manifest) -> &'a [FileId] {
    let own = manifest.path(asker);
    for inside in folders(own).filter(|folder| !folder.is_empty()).map(|folder| &own[..=folder.len()]) {
        let rest = &files[files.partition_point(|file| manifest.path(*file) < inside)..];
        let near = &rest[..rest.partition_point(|file| manifest.path(*file).starts_with(inside))];
        if !near.is_empty() {
            return near;
        }
    }
    files
}

/// Of the files that provide `key`, the first that shares the most folders with `asker`.
pub fn nearest(key: &str, asker: FileId, manifest: &dyn Manifest) -> Option<FileId> {
    nearest_of(&manifest.providers(key), asker, manifest).first().copied()
}
