//! Workspaces: the walls between teams and projects.

use sightline_proto::catalog::{Removals, Workspace, WorkspaceName, Workspaces};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Status, topics};
use sightline_store::{Row, Tx, Value, format_time, new_id, now_ms, params};

use crate::{Catalog, Result, check_name};

pub const DEFAULT: &str = "default";
const SELECT: &str = "SELECT id, name, home, created_at, successor FROM workspaces";

fn workspace(row: Row) -> Result<Workspace> {
    Ok(Workspace {
        id: row.get(0)?,
        name: row.get(1)?,
        home: row.get(2)?,
        created_at: format_time(row.get(3)?),
        successor: row.get(4)?,
    })
}

impl Catalog {
    pub async fn workspaces(&self, condition: &str, parameters: Vec<Value>) -> Result<Vec<Workspace>> {
        self.db
            .all(&format!("{SELECT} WHERE {condition} ORDER BY name"), parameters)
            .await?
            .into_iter()
            .map(workspace)
            .collect()
    }

    pub async fn create_workspace(&self, caller: &Caller, request: WorkspaceName) -> Result<Workspace> {
        caller.require_operator()?;
        check_name("workspace", &request.name)?;
        if !self.insert_workspace(&request.name, None).await? {
            return Err(Status::already_exists(format!("there is already a workspace `{}`", request.name)));
        }
        self.find_workspace(caller, request).await
    }

    pub async fn list_workspaces(&self, caller: &Caller, _: Empty) -> Result<Workspaces> {
        let mut workspaces = self.workspaces("id = $1 OR $2 = 1", params![&caller.workspace, caller.operator]).await?;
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

    pub async fn insert_workspace(&self, name: &str, home: Option<&str>) -> Result<bool> {
        let insert =
            "INSERT INTO workspaces (id, name, home, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        Ok(self.db.execute(insert, params![new_id(), name, home, now_ms()]).await? == 1)
    }

    pub async fn remove_workspace(&self, caller: &Caller, request: WorkspaceName) -> Result<Empty> {
        caller.require_operator()?;
        let id = self.find_workspace(caller, request).await?.id;
        self.delete_workspace(self.db.begin().await?, id).await
    }

    pub async fn delete_workspace(&self, mut tx: Tx, id: String) -> Result<Empty> {
        tx.execute("UPDATE workspaces SET successor = NULL WHERE successor = $1", params![&id]).await?;
        let sources = tx.all("SELECT id FROM sources WHERE workspace = $1", params![&id]).await?;
        let sources = sources.iter().map(|row| row.get(0)).collect::<Result<_, _>>()?;
        tx.execute("DELETE FROM workspaces WHERE id = $1", params![&id]).await?;
        self.commit_removals(tx, Removals { workspaces: vec![id], sources }).await
    }

    /// Commits `tx` with a record of what it removed, and tells the other services.
    pub async fn commit_removals(&self, mut tx: Tx, removals: Removals) -> Result<Empty> {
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
}
