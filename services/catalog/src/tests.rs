//! The catalog with a fake indexer, for what a real parser cannot be made to do.

use sightline_proto::catalog::{
    self, Blob, ChangesRequest, Extractions, FactKeys, Hashes, IndexJob, OpenFolderRequest, SourceSelector,
};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Code, topics};
use tempfile::TempDir;

use super::*;

struct World {
    folder: TempDir,
    catalog: catalog::Client,
    source: String,
}

impl World {
    async fn new() -> World {
        let (folder, bus) = (TempDir::new().unwrap(), Bus::in_process());
        let settings = Settings::default().with(sightline_settings::DATA, folder.path().join("data").to_string_lossy());
        start(&bus, &Db::connect(&settings).await.unwrap(), &settings).await.unwrap();
        let worker = bus.clone();
        bus.work(topics::INDEX_QUEUE, 1, move |job| fake_indexer(worker.clone(), job));
        let request = OpenFolderRequest { path: folder.path().to_string_lossy().into_owned(), watch: false };
        let source =
            catalog::client(bus.channel(&Caller::machine_user(""))).open_folder(request).await.unwrap().into_inner();
        let caller = Caller { source: source.id.clone(), ..Caller::machine_user(&source.workspace).elevated() };
        World { folder, catalog: catalog::client(bus.channel(&caller)), source: source.id }
    }

    async fn save(&mut self, path: &str, text: &str) -> catalog::SyncReport {
        std::fs::write(self.folder.path().join(path), text).unwrap();
        self.catalog.sync(SourceSelector::default()).await.unwrap().into_inner()
    }

    async fn changes(&mut self, since: u64, revision: u64) -> Result<catalog::Delta> {
        Ok(self.catalog.changes(ChangesRequest { source: self.source.clone(), since, revision }).await?.into_inner())
    }
}

/// Dies on any job with a file that says so, and the job is then delivered again.
async fn fake_indexer(bus: Bus, job: IndexJob) -> Result<()> {
    let mut catalog = catalog::client(bus.channel(&Caller::service(&job.workspace)));
    let claim = catalog.claim_job(FactKeys { keys: job.keys.clone() }).await?.into_inner();
    if claim.contents.iter().any(|content| content.data == b"die") {
        return bus.enqueue(topics::INDEX_QUEUE, &job).await;
    }
    catalog.put_facts(Extractions { facts: vec![Blob::default(); claim.keys.len()], keys: claim.keys }).await.map(drop)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_that_kills_indexers_is_set_aside_and_the_revision_completes() {
    let mut world = World::new().await;
    std::fs::write(world.folder.path().join("fine.py"), "x = 1").unwrap();
    let report = world.save("fatal.py", "die").await;
    assert_eq!((report.files, report.source.unwrap().revision), (1, 1));
    assert_eq!(report.skipped[0].path, "fatal.py");
    assert!(report.skipped[0].reason.contains("set aside"), "{:?}", report.skipped);
    let inspection = world.catalog.inspect(Empty {}).await.unwrap().into_inner();
    assert_eq!((inspection.sources[0].failed.len(), inspection.queued), (1, 0));

    world.catalog.retry_failed(Empty {}).await.unwrap();
    assert_eq!(world.save("fatal.py", "die").await.parsed, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn old_revisions_go_with_their_contents_and_late_readers_start_again() {
    let mut world = World::new().await;
    world.save("kept.txt", "kept").await;
    for version in 0..40 {
        world.save("edited.txt", &version.to_string()).await;
    }
    let recent = world.changes(39, 0).await.unwrap();
    assert_eq!((recent.revision, recent.complete, recent.files.len()), (41, false, 1));
    let late = world.changes(2, 0).await.unwrap();
    assert_eq!((late.complete, late.files.len()), (true, 2));
    assert_eq!(world.changes(0, 2).await.unwrap_err().code(), Code::OutOfRange);

    let hashes = ["0", "39", "kept"].map(|text| blake3::hash(text.as_bytes()).to_string()).to_vec();
    let blobs = world.catalog.get_contents(Hashes { hashes }).await.unwrap().into_inner().blobs;
    assert_eq!(blobs.iter().map(|blob| blob.problem.is_none()).collect::<Vec<_>>(), [false, true, true]);
}
