//! The catalog's part in merging one workspace into another. Each step may be repeated after an interruption.

use std::collections::BTreeMap;

use sightline_proto::catalog::{BeginMergeRequest, FinishMergeRequest, MergedSources, Source, WorkspaceName};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Status};
use sightline_store::params;

use crate::sources::PUSHED;
use crate::{Catalog, Result, folder, name_variants};

const MERGE: &str = "merge workspaces";

fn is_twin(one: &Source, other: &Source) -> bool {
    one.kind != PUSHED && (&one.kind, &one.location, &one.r#ref) == (&other.kind, &other.location, &other.r#ref)
}

impl Catalog {
    pub async fn begin_merge(&self, caller: &Caller, request: BeginMergeRequest) -> Result<MergedSources> {
        caller.require_local(MERGE)?;
        let from = self.find_workspace(caller, WorkspaceName { name: request.from }).await?;
        let into = self.find_workspace(caller, WorkspaceName { name: request.into }).await?;
        if from.id == into.id {
            return Err(Status::invalid_argument("a workspace cannot be merged into itself"));
        }
        let _no_collection = self.lock_contents(&into.id).await?;
        let present = self.records("workspace = $1", params![&into.id]).await?;
        let arriving = self.records("workspace = $1", params![&from.id]).await?;
        let mut taken: Vec<String> = present.iter().map(|record| record.source.name.clone()).collect();
        let mut names = BTreeMap::new();

        let both = params![&from.id, &into.id];
        let mut tx = self.db.begin().await?;
        tx.execute("UPDATE workspaces SET successor = $2 WHERE id = $1", both.clone()).await?;
        tx.execute("UPDATE workspaces SET successor = NULL WHERE id = $2 AND successor = $1", both.clone()).await?;
        for source in arriving.iter().map(|record| &record.source) {
            if let Some(twin) = present.iter().find(|record| is_twin(source, &record.source)) {
                names.insert(source.name.clone(), twin.source.name.clone());
                continue;
            }
            let name = name_variants(&source.name).find(|name| !taken.contains(name)).unwrap_or_default();
            let adopt = "UPDATE sources SET workspace = $2, name = $3 WHERE id = $1";
            tx.execute(adopt, params![&source.id, &into.id, &name]).await?;
            taken.push(name.clone());
            names.insert(source.name.clone(), name);
        }
        let copies = [
            "INSERT INTO contents SELECT $2, hash, stored_at, data FROM contents WHERE workspace = $1 ON CONFLICT DO NOTHING",
            "INSERT INTO facts SELECT $2, hash, extractor, problem, data FROM facts WHERE workspace = $1 ON CONFLICT DO NOTHING",
            "UPDATE audit SET workspace = $2 WHERE workspace = $1",
        ];
        for copy in copies {
            tx.execute(copy, both.clone()).await?;
        }
        tx.commit().await?;
        Ok(MergedSources { names })
    }

    pub async fn finish_merge(&self, caller: &Caller, request: FinishMergeRequest) -> Result<Empty> {
        caller.require_local(MERGE)?;
        let from = self.workspaces("id = $1 AND successor IS NOT NULL", params![&request.from]).await?.pop();
        // Another process has finished it.
        let Some(from) = from else { return Ok(Empty {}) };
        let mut tx = self.db.begin().await?;
        tx.execute("UPDATE workspaces SET home = NULL, successor = NULL WHERE id = $1", params![&from.id]).await?;
        if let Some(home) = from.home.filter(|home| folder::tree_of(home.as_ref()).exists()) {
            let keep_leading =
                "INSERT INTO merged_homes VALUES ($1, $2) ON CONFLICT (home) DO UPDATE SET workspace = $2";
            tx.execute(keep_leading, params![home, &from.id]).await?;
        }
        let both = params![&from.id, from.successor];
        tx.execute("UPDATE merged_homes SET workspace = $2 WHERE workspace = $1", both.clone()).await?;
        tx.execute("UPDATE workspaces SET successor = $2 WHERE successor = $1", both).await?;
        if request.keep {
            tx.commit().await?;
            return Ok(Empty {});
        }
        self.delete_workspace(tx, from.id).await
    }
}
