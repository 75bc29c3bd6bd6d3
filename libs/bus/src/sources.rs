//! Finds the source that a request means and reads its files, asking the catalog as little as it can.

use std::sync::Arc;

use sightline_proto::catalog::{self, Blob, ReadFilesRequest, Source, SourceSelector};
use sightline_proto::{Caller, Scope, Status};

use crate::{Bus, Fresh, Recent};

const KEPT_FILE_BYTES: usize = 32 << 20;
/// What an entry takes beside its content.
const ENTRY_BYTES: usize = 256;

/// What the catalog has told this process.
pub struct Known {
    /// By the caller's workspace, default source and rights, and the selector.
    sources: Fresh<(String, String, [bool; 2], SourceSelector), Source>,
    /// By the source's id, the revision and the path.
    files: Recent<(String, u64, String), Arc<Blob>>,
}

impl Default for Known {
    fn default() -> Known {
        Known {
            // Whether a personal source is found depends on who asks.
            sources: Fresh::sharing(|source: &Source| source.owner.is_none()),
            files: Recent::weighing(KEPT_FILE_BYTES, |blob: &Arc<Blob>| blob.data.len() + ENTRY_BYTES),
        }
    }
}

impl Bus {
    /// The source, brought up to date; or as it was resolved before, if the caller is [`Caller::pinned_to`] it.
    pub async fn resolve(&self, caller: &Caller, selector: SourceSelector) -> Result<Source, Status> {
        let is_named = |source: &Source| [&source.id, &source.name].contains(&&selector.source_name);
        if let Some(source) = caller.pinned().filter(is_named) {
            return Ok(source);
        }
        caller.require(Scope::Read)?;
        let rights = [caller.local, caller.may(Scope::Internal)];
        let key = (caller.workspace.clone(), caller.source.clone(), rights, selector.clone());
        let ask = async { Ok(catalog::client(self.channel(caller)).resolve(selector).await?.into_inner()) };
        self.0.known.sources.get(caller, key, ask).await
    }

    /// The contents of `paths` at `revision`, in their order. A file that cannot be read has a problem.
    pub async fn read_files(&self, source: &Source, revision: u64, paths: &[&str]) -> Result<Vec<Arc<Blob>>, Status> {
        let (kept, key) = (&self.0.known.files, |path: &str| (source.id.clone(), revision, path.to_owned()));
        let mut files: Vec<(&str, Option<Arc<Blob>>)> =
            paths.iter().map(|path| (*path, kept.get(&key(path)))).collect();
        let missing: Vec<_> = files.iter_mut().filter(|(_, blob)| blob.is_none()).collect();
        if !missing.is_empty() {
            let paths = missing.iter().map(|(path, _)| (*path).to_owned()).collect();
            let request = ReadFilesRequest { source: source.id.clone(), paths, revision };
            let mut catalog = catalog::client(self.channel(&Caller::service(&source.workspace)));
            for ((path, slot), blob) in missing.into_iter().zip(catalog.read_files(request).await?.into_inner().blobs) {
                let blob = slot.insert(Arc::new(blob));
                if blob.problem.is_none() {
                    kept.put(key(path), blob.clone());
                }
            }
        }
        Ok(files.into_iter().map(|(_, blob)| blob.unwrap_or_default()).collect())
    }
}
