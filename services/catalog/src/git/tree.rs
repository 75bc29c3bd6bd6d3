//! A commit's files as manifest entries. A blob's id is its stamp.

use std::collections::BTreeMap;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use sightline_files::SourcePath;
use sightline_proto::OrInternal;
use sightline_proto::catalog::File;

use super::mirror::Blobs;
use crate::Result;
use crate::admission::{Admission, Entry, refuse_folder};
use crate::folder::IGNORE_FILE;

const MAX_IGNORE_FILE_BYTES: u64 = 1 << 20;

pub fn entries(listing: &[u8], blobs: &mut Blobs) -> Result<Vec<Entry>> {
    let listed: Vec<Entry> =
        listing.split(|byte| *byte == 0).filter_map(|line| parse(&String::from_utf8_lossy(line))).collect();
    let mut rules = Vec::new();
    for entry in listed.iter().filter(|entry| entry.file.skipped.is_none() && entry.file.size < MAX_IGNORE_FILE_BYTES) {
        if let Some(folder) =
            entry.file.path.strip_suffix(IGNORE_FILE).filter(|folder| folder.is_empty() || folder.ends_with('/'))
        {
            rules.push((folder.to_owned(), ignore_rules(&blobs.read(&entry.stamp).or_internal("read from git")?)));
        }
    }
    // The deepest file that speaks of a path decides.
    rules.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
    let is_ignored = |path: &str| {
        let mut verdicts = rules
            .iter()
            .filter_map(|(folder, rules)| Some(rules.matched_path_or_any_parents(path.strip_prefix(folder)?, false)));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    };
    let kept = listed.into_iter().filter(|entry| !is_ignored(&entry.file.path)).map(fold_refused_folder);
    Ok(kept.map(|entry| (entry.file.path.clone(), entry)).collect::<BTreeMap<_, _>>().into_values().collect())
}

fn ignore_rules(bytes: &[u8]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    // As in git, a bad pattern matches nothing.
    sightline_syntax::text::decode(bytes).lines().for_each(|line| _ = builder.add_line(None, line));
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// `MODE TYPE ID SIZE<tab>PATH`.
fn parse(line: &str) -> Option<Entry> {
    let (about, path) = line.split_once('\t').filter(|(_, path)| SourcePath::new(path).is_ok())?;
    let [mode, _, id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let file = File { path: path.to_owned(), size: size.parse().unwrap_or(0), ..File::default() };
    let entry = Entry { file, stamp: id.to_owned(), content: None };
    Some(match mode {
        "120000" => entry.skipped("symbolic link"),
        "160000" => entry.skipped("submodule; add it as a source of its own"),
        _ => entry,
    })
}

/// A file in a folder that is never indexed is reported as that folder.
fn fold_refused_folder(entry: Entry) -> Entry {
    let path = &entry.file.path;
    let refused = path
        .match_indices('/')
        .find_map(|(end, _)| Some((&path[..end], refuse_folder(path[..end].rsplit('/').next()?)?)));
    match refused {
        Some((folder, reason)) => {
            Entry { file: File { path: folder.to_owned(), ..File::default() }, ..Entry::default() }.skipped(reason)
        }
        None => entry,
    }
}

/// Unlike a file that cannot be read, an object that cannot be is a broken mirror, and fails the sync.
pub fn read(entry: Entry, admission: Admission, blobs: &mut Blobs) -> Result<Entry> {
    if entry.file.skipped.is_some() {
        return Ok(entry);
    }
    let content = if admission.refuse_unread(&entry.file).is_some() {
        Vec::new()
    } else {
        blobs.read(&entry.stamp).or_internal("read from git")?
    };
    Ok(admission.admit(entry, || Ok(content)))
}
