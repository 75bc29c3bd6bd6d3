//! Trees sent by `sightline push`. Contents are looked up within the caller's workspace alone, so knowing a hash
//! gives nothing of another's.

use std::collections::HashSet;

use sightline_proto::catalog::{Content, Contents, File, Hashes, Manifest, SyncReport};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Status};
use sightline_store::{new_id, params};

use crate::admission::Entry;
use crate::contents::{self, Packed};
use crate::ingest::Counts;
use crate::sources::PUSHED;
use crate::sync::Scope;
use crate::{Catalog, Result, check_name};

/// A path that stays inside a checkout, wherever one is made.
pub fn is_safe_path(path: &str) -> bool {
    path.len() <= 2000
        && !path.contains('\0')
        && path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git"))
}

impl Catalog {
    async fn checked_entries(&self, caller: &Caller, Manifest { name, files }: Manifest) -> Result<Vec<Entry>> {
        check_name("source", &name)?;
        let namesakes = self
            .records("workspace = $1 AND name = $2 AND kind <> $3", params![&caller.workspace, &name, PUSHED])
            .await?;
        if let Some(other) = namesakes.first() {
            return Err(Status::already_exists(format!(
                "`{name}` is a {} source; push under another name",
                other.source.kind
            )));
        }
        let mut paths = HashSet::new();
        let check = |file: File| {
            let refuse =
                |why: &str| Err(Status::invalid_argument(format!("the manifest's entry `{}` {why}", file.path)));
            if !is_safe_path(&file.path) {
                return refuse("is not a plain relative path");
            }
            if !paths.insert(file.path.clone()) {
                return refuse("appears twice");
            }
            let skipped = file.skipped.clone().or_else(|| self.admission.refuse_unread(&file));
            if skipped.is_none() && !blake3::Hash::from_hex(&file.hash).is_ok_and(|hash| hash.to_string() == file.hash)
            {
                return refuse("has no BLAKE3 hash in lower-case hex");
            }
            Ok(skipped.into_iter().fold(Entry { file, ..Entry::default() }, Entry::skipped))
        };
        files.into_iter().map(check).collect()
    }

    pub async fn begin_push(&self, caller: &Caller, manifest: Manifest) -> Result<Hashes> {
        let entries = self.checked_entries(caller, manifest).await?;
        Ok(Hashes {
            hashes: self
                .lacking(&caller.workspace, entries.iter().map(|entry| &entry.file.hash))
                .await?
                .into_iter()
                .collect(),
        })
    }

    pub async fn push_contents(&self, caller: &Caller, Contents { contents }: Contents) -> Result<Empty> {
        for Content { hash, data } in &contents {
            if data.len() as u64 > self.admission.largest_file() || blake3::hash(data).to_string() != *hash {
                return Err(Status::invalid_argument(format!(
                    "the content sent as {hash} has another hash, or is too large"
                )));
            }
        }
        let packed = Packed::new(contents.into_iter().map(|content| (content.hash, content.data)).collect()).await?;
        let mut tx = self.db.begin().await?;
        contents::store(&mut tx, &caller.workspace, packed).await?;
        tx.commit().await?;
        Ok(Empty {})
    }

    pub async fn commit_push(&self, caller: &Caller, manifest: Manifest) -> Result<SyncReport> {
        let name = manifest.name.clone();
        let entries = self.checked_entries(caller, manifest).await?;
        let lacking = self.lacking(&caller.workspace, entries.iter().map(|entry| &entry.file.hash)).await?;
        if !lacking.is_empty() {
            return Err(Status::failed_precondition(format!(
                "{} contents have not been sent; push again",
                lacking.len()
            )));
        }
        let insert = "INSERT INTO sources (id, workspace, name, kind, location) VALUES ($1, $2, $3, $4, '') ON CONFLICT DO NOTHING";
        self.db.execute(insert, params![new_id(), &caller.workspace, &name, PUSHED]).await?;
        let source = self.record(&caller.workspace, &name).await?.source;
        let Counts { changed, removed, parsed } = self.update_for(caller, &source, Scope::Pushed(entries)).await?;
        self.report(caller, &source, SyncReport { changed, removed, parsed, ..SyncReport::default() }).await
    }
}
