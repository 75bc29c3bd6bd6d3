//! What git knows of a source's past. Only objects are read, never the working tree, so no filter or hook runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use sightline_proto::catalog::{Authors, AuthorsRequest, CompareRequest, Comparison, FileChange, Hashes, Source};
use sightline_proto::{Caller, Status};

use super::mirror::Mirror;
use super::remote::check_ref;
use super::tree;
use crate::admission::Entry;
use crate::sources::{FOLDER, GIT};
use crate::{Catalog, Result, folder};

/// Past this, changed files are only counted.
const MAX_COMPARED_BYTES: u64 = 24 << 20;
const MAX_AUTHORS: usize = 3;

/// The repository around a folder source, and the source's path in it.
fn repository(source: &Source) -> Option<(Mirror, &str)> {
    let root = Path::new(&source.location);
    let tree = folder::repository_of(root).filter(|_| source.kind == FOLDER)?;
    Some((Mirror::of_working_tree(tree), root.strip_prefix(tree).ok()?.to_str()?))
}

impl Catalog {
    /// The repository and the tree in it that `base` stands for.
    async fn base_tree(&self, source: &Source, base: &str) -> Result<(Mirror, String)> {
        if source.kind == GIT {
            let _writer = self.db.lock(&format!("source/{}", source.id)).await?;
            return self.fetch(source, check_ref(base)?).await;
        }
        let no_history = || {
            Status::failed_precondition(format!(
                "`{}` has no git history here; send `diff` instead of `base`",
                source.name
            ))
        };
        let (git, folder) = repository(source).ok_or_else(no_history)?;
        let unknown =
            || Status::invalid_argument(format!("`{base}` is not a commit, branch or tag of this repository"));
        if base.starts_with('-') {
            return Err(unknown());
        }
        let commit = git.ask(&["rev-parse", "--verify", &format!("{base}^{{commit}}")]).await.map_err(|_| unknown())?;
        // What others have added to the base since is no part of this change.
        let commit = git.ask(&["merge-base", &commit, "HEAD"]).await.unwrap_or(commit);
        Ok((git, format!("{commit}:{folder}")))
    }

    pub async fn compare(&self, caller: &Caller, request: CompareRequest) -> Result<Comparison> {
        let source = self.record(&caller.workspace, &request.source).await?.source;
        let (git, tree) = self.base_tree(&source, &request.base).await?;
        let mut current = self.manifest(&source.id, &BTreeSet::from([String::new()])).await?;
        let (listing, mut blobs) = (git.list(&tree).await?, git.blobs()?);
        let (mut comparison, mut hashes, mut bytes) = (Comparison::default(), Vec::new(), 0);
        let mut note = |path: String, old: Option<Entry>, new: Option<Entry>| {
            let is_read = sightline_syntax::language_of(&path).is_some()
                && old.iter().chain(&new).all(|entry| entry.file.skipped.is_none());
            bytes += old.iter().chain(&new).map(|entry| entry.file.size).sum::<u64>() * u64::from(is_read);
            if !is_read || bytes > MAX_COMPARED_BYTES {
                return comparison.others.push(path);
            }
            hashes.extend(new.as_ref().map(|entry| entry.file.hash.clone()));
            comparison.changes.push(FileChange {
                path,
                before: old.and_then(|entry| entry.content),
                after: new.map(|_| Vec::new()),
            });
        };
        tokio::task::block_in_place(|| {
            for entry in tree::entries(&listing, &mut blobs)? {
                let (path, new) = (entry.file.path.clone(), current.remove(&entry.file.path));
                let old = tree::read(entry, self.admission, &mut blobs)?;
                // A file that only `.sightlineignore` leaves out is on disk, and not in the manifest.
                let is_ignored =
                    new.is_none() && source.kind == FOLDER && Path::new(&source.location).join(&path).exists();
                if !is_ignored && new.as_ref().is_none_or(|new| new.file.hash != old.file.hash) {
                    note(path, Some(old), new);
                }
            }
            Ok::<_, Status>(())
        })?;
        let added: BTreeMap<String, Entry> =
            current.into_iter().filter(|(_, entry)| entry.file.skipped.is_none()).collect();
        added.into_iter().for_each(|(path, new)| note(path, None, Some(new)));

        let contents = self.get_contents(caller, Hashes { hashes }).await?.blobs;
        for (after, content) in comparison.changes.iter_mut().filter_map(|change| change.after.as_mut()).zip(contents) {
            *after = content.data;
        }
        Ok(comparison)
    }

    pub async fn recent_authors(&self, caller: &Caller, request: AuthorsRequest) -> Result<Authors> {
        let source = self.record(&caller.workspace, &request.source).await?.source;
        let Some((git, folder)) = repository(&source).filter(|_| !request.paths.is_empty()) else {
            return Ok(Authors::default());
        };
        let paths = request.paths.iter().filter(|path| crate::push::is_safe_path(path));
        let paths: Vec<String> =
            paths.map(|path| Path::new(folder).join(path).to_string_lossy().into_owned()).collect();
        let options = ["log", "--max-count=20", "--no-merges", "--no-show-signature", "--format=%an", "--"];
        // A repository with no commit has no authors.
        let log = git
            .ask(&options.into_iter().chain(paths.iter().map(String::as_str)).collect::<Vec<_>>())
            .await
            .unwrap_or_default();
        let mut names: Vec<&str> = log.lines().collect::<BTreeSet<_>>().into_iter().collect();
        names.sort_by_key(|name| std::cmp::Reverse(log.lines().filter(|line| line == name).count()));
        Ok(Authors { names: names.into_iter().take(MAX_AUTHORS).map(str::to_owned).collect() })
    }
}
