//! Workspaces: the walls between teams and projects.

use std::path::Path;

use sightline_proto::catalog::{MoveWorkspaceRequest, Removals, Workspace, WorkspaceName, Workspaces};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Status, topics};
use sightline_store::{Row, format_time, new_id, now_ms, params};

use crate::{Catalog, Result, check_name, folder, name_variants};

const DEFAULT: &str = "default";
const SELECT: &str = "SELECT id, name, home, created_at FROM workspaces";

fn workspace(row: Row) -> Result<Workspace> {
    Ok(Workspace { id: row.get(0)?, name: row.get(1)?, home: row.get(2)?, created_at: format_time(row.get(3)?) })
}

impl Catalog {
    pub async fn create_workspace(&self, caller: &Caller, request: WorkspaceName) -> Result<Workspace> {
        caller.require_operator()?;
        check_name("workspace", &request.name)?;
        if !self.insert_workspace(&request.name, None).await? {
            return Err(Status::already_exists(format!("there is already a workspace `{}`", request.name)));
        }
        self.find_workspace(caller, request).await
    }

    pub async fn list_workspaces(&self, caller: &Caller, _: Empty) -> Result<Workspaces> {
        let visible = format!("{SELECT} WHERE id = $1 OR $2 = 1 ORDER BY name");
        let rows = self.db.all(&visible, params![&caller.workspace, caller.operator]).await?;
        let mut workspaces: Vec<Workspace> = rows.into_iter().map(workspace).collect::<Result<_>>()?;
        for workspace in &mut workspaces {
            workspace.home.take_if(|_| !caller.local);
        }
        Ok(Workspaces { workspaces })
    }

    pub async fn find_workspace(&self, _: &Caller, WorkspaceName { name }: WorkspaceName) -> Result<Workspace> {
        let by_id_first = format!("{SELECT} WHERE id = $1 OR name = $1 ORDER BY id <> $1");
        let mut row = self.db.first(&by_id_first, params![&name]).await?;
        if row.is_none() && name == DEFAULT {
            self.insert_workspace(DEFAULT, None).await?;
            row = self.db.first(&by_id_first, params![&name]).await?;
        }
        workspace(row.ok_or_else(|| Status::not_found(format!("there is no workspace `{name}`")))?)
    }

    /// The workspace of a local folder, made on first use.
    pub async fn workspace_of_folder(&self, root: &Path) -> Result<Workspace> {
        let home = folder::home_of(root);
        let names = name_variants(&folder::short_name(&home)).filter(|name| name != DEFAULT);
        let home = folder::path_text(&home)?;
        for name in names {
            if let Some(row) = self.db.first(&format!("{SELECT} WHERE home = $1"), params![home]).await? {
                return workspace(row);
            }
            self.insert_workspace(&name, Some(home)).await?;
        }
        unreachable!("the names never run out")
    }

    async fn insert_workspace(&self, name: &str, home: Option<&str>) -> Result<bool> {
        let insert = "INSERT INTO workspaces VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        Ok(self.db.execute(insert, params![new_id(), name, home, now_ms()]).await? == 1)
    }

    pub async fn remove_workspace(&self, caller: &Caller, request: WorkspaceName) -> Result<Empty> {
        caller.require_operator()?;
        let id = self.find_workspace(caller, request).await?.id;
        let mut tx = self.db.begin().await?;
        let sources = tx.all("SELECT id FROM sources WHERE workspace = $1", params![&id]).await?;
        let sources = sources.iter().map(|row| row.get(0)).collect::<Result<_, _>>()?;
        tx.execute("DELETE FROM workspaces WHERE id = $1", params![&id]).await?;
        self.commit_removals(tx, Removals { workspaces: vec![id], sources }).await
    }

    /// Commits `tx` with a record of what it removed, and tells the other services.
    pub async fn commit_removals(&self, mut tx: sightline_store::Tx, removals: Removals) -> Result<Empty> {
        let workspaces = removals.workspaces.iter().map(|id| params![id, "workspace", now_ms()]);
        let sources = removals.sources.iter().map(|id| params![id, "source", now_ms()]);
        tx.insert_all("INSERT INTO removals VALUES {} ON CONFLICT DO NOTHING", workspaces.chain(sources).collect())
            .await?;
        tx.commit().await?;
        self.bus.publish(topics::REMOVED, &removals).await;
        Ok(Empty {})
    }

    pub async fn list_removals(&self, _: &Caller, _: Empty) -> Result<Removals> {
        let mut removals = Removals::default();
        for row in self.db.all("SELECT id, kind FROM removals", params![]).await? {
            let list = if row.get::<String>(1)? == "source" { &mut removals.sources } else { &mut removals.workspaces };
            list.push(row.get(0)?);
        }
        Ok(removals)
    }

    pub async fn move_workspace(&self, caller: &Caller, request: MoveWorkspaceRequest) -> Result<Workspace> {
        caller.require_local("move a workspace")?;
        let to = folder::checked_root(&request.to)?;
        let from = folder::resolved_as_far_as_it_exists(Path::new(&request.from));
        let moved = |path: &str| {
            Path::new(path)
                .strip_prefix(&from)
                .ok()
                .map(|rest| to.components().chain(rest.components()).collect::<std::path::PathBuf>())
        };

        let mut tx = self.db.begin().await?;
        let mut owner: Option<String> = None;
        for row in tx.all("SELECT id, location, workspace FROM sources WHERE kind = 'folder'", params![]).await? {
            let Some(location) = moved(&row.get::<String>(1)?) else { continue };
            let update = "UPDATE sources SET location = $2 WHERE id = $1";
            tx.execute(update, params![row.get::<String>(0)?, folder::path_text(&location)?]).await?;
            owner.get_or_insert(row.get(2)?);
        }
        for row in tx.all("SELECT id, home FROM workspaces WHERE home IS NOT NULL", params![]).await? {
            let Some(home) = moved(&row.get::<String>(1)?) else { continue };
            let id: String = row.get(0)?;
            match tx
                .execute("UPDATE workspaces SET home = $2 WHERE id = $1", params![&id, folder::path_text(&home)?])
                .await
            {
                Err(error) if error.is_duplicate() => {
                    return Err(Status::already_exists(format!(
                        "{} already has a workspace; remove that one first with `sightline workspace remove`",
                        to.display()
                    )));
                }
                other => other?,
            };
            owner = Some(id);
        }
        let name = owner.ok_or_else(|| Status::not_found(format!("no workspace was indexed at {}", from.display())))?;
        tx.commit().await?;
        self.find_workspace(caller, WorkspaceName { name }).await
    }
}
