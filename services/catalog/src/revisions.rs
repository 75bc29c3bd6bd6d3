//! Revisions. Each is a delta on its parent, published by compare-and-swap once all its facts are in.

use std::collections::{BTreeSet, HashMap};

use sightline_proto::catalog::{
    Blobs, ChangesRequest, Delta, File, FileContent, Hashes, ReadFileRequest, ReadFilesRequest,
};
use sightline_proto::{Caller, Status, topics};
use sightline_store::{Row, Value, now_ms, params};

use crate::admission::Entry;
use crate::ingest::fact_key;
use crate::sources::Record;
use crate::{Catalog, Result};

const SELECT: &str = "SELECT path, hash, size, modified_at, skipped, stamp FROM files WHERE source = $1";
/// Rows that belong to revision `$2`.
const IN_REVISION: &str = "added_in <= $2 AND (removed_in IS NULL OR removed_in > $2)";

#[derive(Default)]
pub struct Change {
    pub written: Vec<Entry>,
    /// Touched, but with the same content: no reason for a revision.
    pub restamped: Vec<Entry>,
    pub removed: Vec<String>,
    pub commit: Option<String>,
}

fn entry(row: &Row) -> Result<Entry> {
    let mut file = File {
        path: row.get(0)?,
        hash: row.get(1)?,
        size: row.unsigned(2)?,
        modified_ms: row.get(3)?,
        skipped: row.get(4)?,
        language: String::new(),
    };
    file.language = fact_key(&file).map(|key| key.language).unwrap_or_default();
    Ok(Entry { file, stamp: row.get(5)?, content: None })
}

impl Record {
    /// `revision`, or the newest for zero, provided that it can still be read.
    fn readable(&self, revision: u64) -> Result<u64> {
        let newest = self.source.revision;
        match revision {
            0 => Ok(newest),
            _ if (self.oldest_revision..=newest).contains(&revision) => Ok(revision),
            _ => Err(Status::out_of_range(format!("revision {revision} is not kept; the newest is {newest}"))),
        }
    }
}

impl Catalog {
    /// Names the rules by which revisions are made now. A source made under others is gone through again.
    pub fn extractors(&self) -> String {
        let languages = sightline_syntax::LANGUAGES.iter().map(|language| crate::contents::extractor(language.name()));
        languages.chain([self.admission.fingerprint()]).collect::<Vec<_>>().join(" ")
    }

    /// The newest revision's entries at or below any of `paths`, by path. An empty path is the root.
    pub async fn manifest(&self, source: &str, paths: &BTreeSet<String>) -> Result<HashMap<String, Entry>> {
        let mut rows = Vec::new();
        if paths.contains("") {
            rows = self.db.all(&format!("{SELECT} AND removed_in IS NULL"), params![source]).await?;
        } else {
            // `0` follows `/`, so the range holds the path, all below it, and a few neighbours that are dropped.
            let below =
                format!("{SELECT} AND removed_in IS NULL AND path >= $2 AND path < $3 AND (path = $2 OR path > $4)");
            for path in paths {
                rows.extend(self.db.all(&below, params![source, path, format!("{path}0"), format!("{path}/")]).await?);
            }
        }
        rows.iter().map(|row| entry(row).map(|entry| (entry.file.path.clone(), entry))).collect()
    }

    pub async fn publish(&self, record: &Record, change: Change) -> Result<()> {
        let source = &record.source;
        let extractors = self.extractors();
        let outdated = record.extractors != extractors;
        let is_new =
            outdated || change.commit != source.commit || !change.written.is_empty() || !change.removed.is_empty();
        if !is_new && change.restamped.is_empty() {
            return Ok(());
        }
        let _no_collection = self.lock_contents(&source.workspace).await?;
        if !self.lacking(&source.workspace, change.written.iter().map(|entry| &entry.file.hash)).await?.is_empty() {
            return Err(Status::aborted("contents were collected while they were being indexed; try again"));
        }

        let mut tx = self.db.begin().await?;
        for Entry { file, stamp, .. } in change.restamped {
            let restamp =
                "UPDATE files SET stamp = $3, modified_at = $4 WHERE source = $1 AND path = $2 AND removed_in IS NULL";
            tx.execute(restamp, params![&source.id, file.path, stamp, file.modified_ms]).await?;
        }
        if !is_new {
            return Ok(tx.commit().await?);
        }
        let revision = source.revision + 1;
        // New extractors change facts under unchanged paths, so no delta can lead here.
        let oldest = if outdated { revision } else { record.oldest_revision };
        let swap = "UPDATE sources SET revision = $2, oldest_revision = $3, extractors = $4, published_at = $5, git_commit = $6
                    WHERE id = $1 AND revision = $2 - 1";
        if tx.execute(swap, params![&source.id, revision, oldest, extractors, now_ms(), change.commit]).await? == 0 {
            return Err(Status::aborted(format!("the source `{}` changed meanwhile; try again", source.name)));
        }
        if source.revision > 0 {
            let superseded =
                change.written.iter().map(|entry| &entry.file.path).chain(&change.removed).map(Value::from);
            let retire = "UPDATE files SET removed_in = $2 WHERE source = $1 AND removed_in IS NULL AND path IN ({})";
            tx.execute_in(retire, params![&source.id, revision], superseded.collect()).await?;
        }
        let row = |Entry { file, stamp, .. }| {
            params![&source.id, file.path, revision, file.hash, file.size, file.modified_ms, file.skipped, stamp]
        };
        let insert = "INSERT INTO files (source, path, added_in, hash, size, modified_at, skipped, stamp) VALUES {}";
        tx.insert_all(insert, change.written.into_iter().map(row).collect()).await?;
        crate::collect::old_revisions(&mut tx, source, revision).await?;
        tx.commit().await?;
        self.raise_watermark(&source.id, revision);
        self.bus.publish(topics::REVISION, &sightline_proto::catalog::Source { revision, ..source.clone() }).await;
        Ok(())
    }

    pub async fn changes(&self, caller: &Caller, request: ChangesRequest) -> Result<Delta> {
        let record = self.record(&caller.workspace, &request.source).await?;
        let revision = record.readable(request.revision)?;
        let complete = !(record.oldest_revision.max(1)..=revision).contains(&request.since);
        let range = params![&record.source.id, revision, if complete { 0 } else { request.since }];
        let rows = self.db.all(&format!("{SELECT} AND {IN_REVISION} AND added_in > $3"), range.clone()).await?;
        let mut files: Vec<File> = rows.iter().map(|row| Ok(entry(row)?.file)).collect::<Result<_>>()?;
        files.sort_by(|a, b| a.path.cmp(&b.path));

        let mut removed = Vec::new();
        if !complete {
            let retired = "SELECT path, added_in FROM files WHERE source = $1 AND removed_in > $3 AND removed_in <= $2";
            for row in self.db.all(retired, range).await? {
                let path: String = row.get(0)?;
                if row.unsigned(1)? <= request.since && files.binary_search_by(|file| file.path.cmp(&path)).is_err() {
                    removed.push(path);
                }
            }
        }
        Ok(Delta { revision, complete, files, removed })
    }

    pub async fn read_files(&self, caller: &Caller, request: ReadFilesRequest) -> Result<Blobs> {
        let record = self.record(&caller.workspace, &request.source).await?;
        let query = format!(
            "SELECT path, data FROM files JOIN contents ON contents.workspace = $3 AND contents.hash = files.hash
             WHERE source = $1 AND {IN_REVISION} AND path IN ({{}})"
        );
        let fixed = params![&record.source.id, record.readable(request.revision)?, &caller.workspace];
        let rows = self.db.all_in(&query, fixed, request.paths.iter().map(Value::from).collect()).await?;
        crate::contents::unpack(rows, &request.paths)
    }

    pub async fn read_file(&self, caller: &Caller, request: ReadFileRequest) -> Result<FileContent> {
        let record = self.record(&caller.workspace, &request.source).await?;
        let (path, name) = (&request.path, &record.source.name);
        let query = format!("{SELECT} AND {IN_REVISION} AND path = $3");
        let row = self.db.first(&query, params![&record.source.id, record.readable(request.revision)?, path]).await?;
        let file =
            entry(&row.ok_or_else(|| Status::not_found(format!("there is no file `{path}` in `{name}`")))?)?.file;
        let content = match &file.skipped {
            Some(reason) => return Err(Status::failed_precondition(format!("`{path}` is not indexed: {reason}"))),
            None => self.get_contents(caller, Hashes { hashes: vec![file.hash.clone()] }).await?.blobs.remove(0),
        };
        match content.problem {
            Some(problem) => Err(Status::not_found(format!("`{path}` cannot be read: {problem}"))),
            None => Ok(FileContent { file: Some(file), data: content.data }),
        }
    }
}
