//! Sources: finding the one that a request means, adding folders, and removing any.

use std::path::{Component, Path};

use sightline_proto::catalog::{
    AddSourceRequest, AddedSource, OpenFolderRequest, Removals, Source, SourceSelector, Sources,
};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Status};
use sightline_store::{Row, Value, format_time, new_id, params};

use crate::personal::is_visible;
use crate::{Catalog, Result, check_name, folder, name_variants};

pub const FOLDER: &str = "folder";
pub const GIT: &str = "git";
pub const PUSHED: &str = "pushed";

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
            r#ref: row.get(11)?,
            commit: row.get(12)?,
            owner: row.get(13)?,
            copy_of: row.get(14)?,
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
            "SELECT id, workspace, name, kind, location, revision, stale, published_at, watch, oldest_revision, extractors,
                    git_ref, git_commit, owner, copy_of
             FROM sources WHERE {condition} ORDER BY name"
        );
        self.db.all(&query, parameters).await?.into_iter().map(Record::read).collect()
    }

    /// The workspace's source with this id or name.
    pub async fn record(&self, workspace: &str, name: &str) -> Result<Record> {
        match self.records("workspace = $1 AND (id = $2 OR name = $2)", params![workspace, name]).await?.pop() {
            Some(record) => Ok(record),
            None => Err(self.no_such_source(workspace, name).await?),
        }
    }

    /// As [`Catalog::record`], but another's personal source is as good as absent.
    async fn visible_record(&self, caller: &Caller, name: &str) -> Result<Record> {
        match self.record(&caller.workspace, name).await? {
            record if is_visible(&record.source, caller) => Ok(record),
            _ => Err(self.no_such_source(&caller.workspace, name).await?),
        }
    }

    async fn no_such_source(&self, workspace: &str, name: &str) -> Result<Status> {
        Ok(Status::not_found(format!("there is no source `{name}`; {}", self.choices(workspace).await?)))
    }

    async fn team_records(&self, workspace: &str) -> Result<Vec<Record>> {
        self.records("workspace = $1 AND owner IS NULL", params![workspace]).await
    }

    async fn choices(&self, workspace: &str) -> Result<String> {
        let records = self.team_records(workspace).await?;
        let names: Vec<String> = records.into_iter().map(|record| record.source.name).collect();
        Ok(match names.is_empty() {
            true => "this workspace has none yet: add one with `sightline source add` or `sightline push`".to_owned(),
            false => format!("set `source_name` to one of {}", names.join(", ")),
        })
    }

    pub async fn select(&self, caller: &Caller, selector: &SourceSelector) -> Result<Record> {
        let workspace = &caller.workspace;
        if !selector.source_name.is_empty() {
            return self.visible_record(caller, &selector.source_name).await;
        }
        if caller.local && !selector.project_root.is_empty() {
            return self.folder_source(workspace, &folder::checked_root(&selector.project_root)?).await;
        }
        if !matches!(selector.project_root.as_str(), "" | ".") {
            return self.visible_record(caller, &selector.project_root).await;
        }
        if caller.local && caller.source.starts_with('/') {
            return self.folder_source(workspace, &folder::checked_root(&caller.source)?).await;
        }
        if !caller.source.is_empty() {
            return self.visible_record(caller, &caller.source).await;
        }
        let mut records = self.team_records(workspace).await?;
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
        let tidied = self.remember_folder(&record.source).await.and(self.forget_removed_worktrees(&workspace).await);
        if let Err(error) = tidied {
            tracing::warn!(error = error.message(), "the workspace's folders are looked over at the next start");
        }
        if request.watch {
            if !record.source.watched {
                self.db.execute("UPDATE sources SET watch = 1 WHERE id = $1", params![&record.source.id]).await?;
                record.source.watched = true;
            }
            self.follow(&record.source);
        }
        Ok(record.shown_to(caller))
    }

    pub async fn add_source(&self, caller: &Caller, request: AddSourceRequest) -> Result<AddedSource> {
        check_name("source", &request.name)?;
        let id = new_id();
        let (kind, location, git) = match (request.url.as_str(), request.path.as_str()) {
            _ if request.url.is_empty() == request.path.is_empty() => {
                return Err(Status::invalid_argument("give either `url`, for git, or `path`, for a folder"));
            }
            ("", path) => {
                (FOLDER, folder::path_text(&folder::checked_root(&self.host_folder(caller, path)?)?)?.to_owned(), None)
            }
            _ => {
                let git = self.prepare_git(caller, &id, &request).await?;
                (GIT, git.url.clone(), Some(git))
            }
        };
        let insert =
            "INSERT INTO sources (id, workspace, name, kind, location, watch, trusted, git_ref, sealed_secrets)
                      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING";
        let (git_ref, sealed) = git.as_ref().map(|git| (&git.git_ref, git.sealed.clone())).unzip();
        let values = params![
            &id,
            &caller.workspace,
            &request.name,
            kind,
            location,
            kind == FOLDER,
            caller.local,
            git_ref,
            sealed
        ];
        if self.db.execute(insert, values).await? == 0 {
            return Err(Status::already_exists(format!("there is already a source `{}`", request.name)));
        }
        let record = self.record(&caller.workspace, &id).await?;
        if kind == FOLDER {
            self.follow(&record.source)
        } else {
            self.refresh_in_background(record.source.clone())
        }
        Ok(AddedSource {
            source: Some(record.shown_to(caller)),
            webhook_secret: git.and_then(|git| git.new_webhook_secret),
        })
    }

    /// A path of the host that `caller` may name. A refusal does not tell whether it exists.
    pub fn host_folder(&self, caller: &Caller, path: &str) -> Result<String> {
        let resolved = folder::resolved_as_far_as_it_exists(Path::new(path));
        let is_plain = resolved.components().all(|part| part != Component::ParentDir);
        if caller.local || is_plain && self.allowed_folders.iter().any(|allowed| resolved.starts_with(allowed)) {
            return Ok(folder::path_text(&resolved)?.to_owned());
        }
        Err(Status::permission_denied(
            "a remote caller cannot name a folder of the host that SIGHTLINE_ALLOWED_FOLDERS does not list",
        ))
    }

    pub async fn list_sources(&self, caller: &Caller, _: Empty) -> Result<Sources> {
        let records = self.visible_records(caller).await?;
        Ok(Sources { sources: records.into_iter().map(|record| record.shown_to(caller)).collect() })
    }

    pub async fn remove_source(&self, caller: &Caller, selector: SourceSelector) -> Result<Empty> {
        self.delete_source(self.visible_record(caller, &selector.source_name).await?.source).await?;
        Ok(Empty {})
    }

    pub async fn delete_source(&self, Source { id, workspace, .. }: Source) -> Result<()> {
        let mut tx = self.db.begin().await?;
        tx.execute("DELETE FROM sources WHERE id = $1", params![&id]).await?;
        self.commit_removals(tx, Removals { workspaces: Vec::new(), sources: vec![id] }).await?;
        self.collect_contents(&workspace, i64::MAX).await
    }
}
