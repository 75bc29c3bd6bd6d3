//! A scratch copy of a revision, which is all that a remote caller's code runs in.

use sightline_bus::Bus;
use sightline_files::SourcePath;
use sightline_proto::catalog::{self, ChangesRequest, Hashes, Source};
use sightline_proto::{Caller, OrInternal};
use tempfile::TempDir;

use crate::Result;

const FILES_PER_FETCH: usize = 200;

pub async fn check_out(bus: &Bus, caller: &Caller, source: &Source) -> Result<TempDir> {
    let folder = TempDir::with_prefix("sightline-checkout-").or_internal("make a folder to run in")?;
    let mut catalog = catalog::client(bus.channel(&caller.elevated()));
    let whole = ChangesRequest { source: source.id.clone(), since: 0, revision: source.revision };
    let mut files = catalog.changes(whole).await?.into_inner().files;
    files.retain(|file| !file.hash.is_empty() && SourcePath::new(&file.path).is_ok());
    for batch in files.chunks(FILES_PER_FETCH) {
        let hashes = batch.iter().map(|file| file.hash.clone()).collect();
        let blobs = catalog.get_contents(Hashes { hashes }).await?.into_inner().blobs;
        for (file, blob) in batch.iter().zip(blobs).filter(|(_, blob)| blob.problem.is_none()) {
            let path = folder.path().join(&file.path);
            tokio::fs::create_dir_all(path.parent().unwrap_or(folder.path())).await.or_internal("copy the source")?;
            tokio::fs::write(path, blob.data).await.or_internal("copy the source")?;
        }
    }
    Ok(folder)
}
