//! Sources: finding the one that a request means, adding folders, and removing any.

use std::path::Path;

use sightline_proto::catalog::{OpenFolderRequest, Removals, Source, SourceSelector, Sources};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Status};
use sightline_store::{Row, Value, format_time, new_id, params};

use crate::{Catalog, Result, folder, name_variants};

pub const FOLDER: &str = "folder";

/// A source with the columns that only the catalog needs.
#[derive(Clone)]
pub struct Record {
    pub source: Source,
    pub oldest_revision: u64,
    pub extractors: String,
}

impl Record {
    fn read(row: Row) -> Result<Record> {
        let source = Source {
            id: row.get(0)?,
            workspace: row.get(1)?,
            name: row.get(2)?,
            kind: row.get(3)?,
            location: row.get(4)?,
            revision: row.unsigned(5)?,
            stale: row.get(6)?,
            published_at: row.get::<Option<i64>>(7)?.map(format_time),
            watched: row.flag(8)?,
        };
        Ok(Record { source, oldest_revision: row.unsigned(9)?, extractors: row.get(10)? })
    }

    /// The source as `caller` may see it: the host's paths are for its user and for services.
    pub fn shown_to(self, caller: &Caller) -> Source {
        let mut source = self.source;
        if source.kind == FOLDER && !caller.local && !caller.may(sightline_proto::Scope::Internal) {
            source.stale = source.stale.map(|cause| cause.replace(&source.location, &source.name));
            source.location.clear();
        }
        source
    }
}

impl Catalog {
    pub async fn records(&self, condition: &str, parameters: Vec<Value>) -> Result<Vec<Record>> {
        let query = format!(
            "SELECT id, workspace, name, kind, location, revision, stale, published_at, watch, oldest_revision, extractors
             FROM sources WHERE {condition} ORDER BY name"
        );
        self.db.all(&query, parameters).await?.into_iter().map(Record::read).collect()
    }

    /// The workspace's source with this id or name.
    pub async fn record(&self, workspace: &str, name: &str) -> Result<Record> {
        match self.records("workspace = $1 AND (id = $2 OR name = $2)", params![workspace, name]).await?.pop() {
            Some(record) => Ok(record),
            None => Err(Status::not_found(format!("there is no source `{name}`; {}", self.choices(workspace).await?))),
        }
    }

    async fn choices(&self, workspace: &str) -> Result<String> {
        let records = self.records("workspace = $1", params![workspace]).await?;
        let names: Vec<String> = records.into_iter().map(|record| record.source.name).collect();
        Ok(match names.is_empty() {
            true => "this workspace has none yet: add one with `sightline source add` or `sightline push`".to_owned(),
            false => format!("set `source_name` to one of {}", names.join(", ")),
        })
    }

    pub async fn select(&self, caller: &Caller, selector: &SourceSelector) -> Result<Record> {
        let workspace = &caller.workspace;
        if !selector.source_name.is_empty() {
            return self.record(workspace, &selector.source_name).await;
        }
        if caller.local && !selector.project_root.is_empty() {
            return self.folder_source(workspace, &folder::checked_root(&selector.project_root)?).await;
        }
        if !matches!(selector.project_root.as_str(), "" | ".") {
            return self.record(workspace, &selector.project_root).await;
        }
        if caller.local && caller.source.starts_with('/') {
            return self.folder_source(workspace, &folder::checked_root(&caller.source)?).await;
        }
        if !caller.source.is_empty() {
            return self.record(workspace, &caller.source).await;
        }
        let mut records = self.records("workspace = $1", params![workspace]).await?;
        match (records.pop(), records.is_empty()) {
            (Some(only), true) => Ok(only),
            _ => Err(Status::failed_precondition(format!("no source was named; {}", self.choices(workspace).await?))),
        }
    }

    async fn folder_source(&self, workspace: &str, root: &Path) -> Result<Record> {
        let location = folder::path_text(root)?;
        for name in name_variants(&folder::short_name(root)) {
            let known =
                self.records("workspace = $1 AND kind = 'folder' AND location = $2", params![workspace, location]);
            if let Some(record) = known.await?.pop() {
                return Ok(record);
            }
            let insert = "INSERT INTO sources (id, workspace, name, kind, location) VALUES ($1, $2, $3, $4, $5)
                          ON CONFLICT DO NOTHING";
            self.db.execute(insert, params![new_id(), workspace, name, FOLDER, location]).await?;
        }
        unreachable!("the names never run out")
    }

    pub async fn open_folder(&self, caller: &Caller, request: OpenFolderRequest) -> Result<Source> {
        caller.require_local("name a folder of the host")?;
        let root = folder::checked_root(&request.path)?;
        let workspace = match caller.workspace.as_str() {
            "" => self.workspace_of_folder(&root).await?.id,
            workspace => workspace.to_owned(),
        };
        let mut record = self.folder_source(&workspace, &root).await?;
        if request.watch {
            if !record.source.watched {
                self.db.execute("UPDATE sources SET watch = 1 WHERE id = $1", params![&record.source.id]).await?;
                record.source.watched = true;
            }
            self.follow(&record.source);
        }
        Ok(record.shown_to(caller))
    }

    pub async fn list_sources(&self, caller: &Caller, _: Empty) -> Result<Sources> {
        let records = self.records("workspace = $1", params![&caller.workspace]).await?;
        Ok(Sources { sources: records.into_iter().map(|record| record.shown_to(caller)).collect() })
    }

    pub async fn remove_source(&self, caller: &Caller, selector: SourceSelector) -> Result<Empty> {
        let id = self.record(&caller.workspace, &selector.source_name).await?.source.id;
        let mut tx = self.db.begin().await?;
        tx.execute("DELETE FROM sources WHERE id = $1", params![&id]).await?;
        self.commit_removals(tx, Removals { workspaces: Vec::new(), sources: vec![id] }).await?;
        self.collect_contents(&caller.workspace, i64::MAX).await?;
        Ok(Empty {})
    }
}
