//! Trees sent by `sightline push`. Contents are looked up within the caller's workspace alone, so knowing a hash
//! gives nothing of another's.

use std::collections::HashSet;

use sightline_files::SourcePath;
use sightline_proto::catalog::{Content, Contents, File, Hashes, Manifest, Source, SyncReport};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Status};
use sightline_store::{new_id, now_ms, params};

use crate::admission::Entry;
use crate::contents::{self, Packed};
use crate::ingest::Counts;
use crate::sources::PUSHED;
use crate::sync::Scope;
use crate::{Catalog, Result, check_name};

fn owner<'a>(caller: &'a Caller, manifest: &Manifest) -> Option<&'a String> {
    manifest.personal.then_some(&caller.subject)
}

impl Catalog {
    /// The source that the manifest would replace, if there is one and the caller may.
    async fn pushed_source(&self, caller: &Caller, manifest: &Manifest) -> Result<Option<Source>> {
        let name = &manifest.name;
        check_name("source", name)?;
        let namesake = self.records("workspace = $1 AND name = $2", params![&caller.workspace, name]).await?.pop();
        let taken = |by: &str| Err(Status::already_exists(format!("`{name}` is {by} source; push under another name")));
        match namesake.map(|record| record.source) {
            Some(other) if other.kind != PUSHED => taken(&format!("a {}", other.kind)),
            Some(other) if other.owner.as_ref() != owner(caller, manifest) => {
                taken(if other.owner.is_some() { "someone's personal" } else { "the team's" })
            }
            source => Ok(source),
        }
    }

    fn checked_entries(&self, files: Vec<File>) -> Result<Vec<Entry>> {
        let mut paths = HashSet::new();
        let check = |file: File| {
            let refuse =
                |why: &str| Err(Status::invalid_argument(format!("the manifest's entry `{}` {why}", file.path)));
            if SourcePath::new(&file.path).is_err() {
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
        self.pushed_source(caller, &manifest).await?;
        let entries = self.checked_entries(manifest.files)?;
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

    pub async fn commit_push(&self, caller: &Caller, mut manifest: Manifest) -> Result<SyncReport> {
        self.pushed_source(caller, &manifest).await?;
        let entries = self.checked_entries(std::mem::take(&mut manifest.files))?;
        let lacking = self.lacking(&caller.workspace, entries.iter().map(|entry| &entry.file.hash)).await?;
        if !lacking.is_empty() {
            return Err(Status::failed_precondition(format!(
                "{} contents have not been sent; push again",
                lacking.len()
            )));
        }
        let insert = "INSERT INTO sources (id, workspace, name, kind, location, owner, copy_of, checked_at)
                      VALUES ($1, $2, $3, $4, '', $5, $6, $7) ON CONFLICT (workspace, name)
                      DO UPDATE SET copy_of = $6, checked_at = $7 WHERE sources.owner = $5";
        let copy_of = Some(&manifest.copy_of).filter(|name| manifest.personal && !name.is_empty());
        let values =
            params![new_id(), &caller.workspace, &manifest.name, PUSHED, owner(caller, &manifest), copy_of, now_ms()];
        self.db.execute(insert, values).await?;
        // Asked again, as someone else may have taken the name meanwhile.
        let source = self.pushed_source(caller, &manifest).await?;
        let source = source.ok_or_else(|| Status::aborted("the source was removed during the push; push again"))?;
        let Counts { changed, removed, parsed } = self.update_for(caller, &source, Scope::Pushed(entries)).await?;
        self.report(caller, &source, SyncReport { changed, removed, parsed, ..SyncReport::default() }).await
    }
}
