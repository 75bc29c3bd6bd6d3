//! Reads servers and tools from SQL.

use sightline_proto::registry::{Server, Tool};
use sightline_proto::{Caller, OrInternal, Status};
use sightline_store::{Row, Value, format_time, params};

use crate::address::Address;
use crate::{RegistryService, Result};

const SERVERS: &str = "SELECT id, workspace, name, description, address, auth_type, secrets, status, edition, \
    created_at, updated_at, tool_count, last_checked_at, last_synced_at, last_error, failures, next_sync_at, unindexed \
    FROM mcp_servers";
pub const TOOLS: &str = "SELECT t.id, s.id, s.name, t.name, t.definition, t.created_at, t.updated_at \
    FROM mcp_tools t JOIN mcp_servers s ON s.id = t.server";

/// A row of `mcp_servers`.
#[derive(Clone)]
pub struct Record {
    pub id: String,
    pub workspace: String,
    pub name: String,
    pub description: Option<String>,
    pub address: Address,
    pub auth_type: String,
    pub secrets: Option<Vec<u8>>,
    pub status: String,
    pub edition: i64,
    created_at: i64,
    updated_at: i64,
    pub tool_count: u64,
    pub last_checked_at: Option<i64>,
    pub last_synced_at: Option<i64>,
    last_error: Option<String>,
    pub failures: u64,
    pub next_sync_at: Option<i64>,
    pub unindexed: i64,
}

impl Record {
    fn read(row: &Row) -> Result<Record> {
        Ok(Record {
            id: row.get(0)?,
            workspace: row.get(1)?,
            name: row.get(2)?,
            description: row.get(3)?,
            address: serde_json::from_str(&row.get::<String>(4)?).or_internal("read a server's address")?,
            auth_type: row.get(5)?,
            secrets: row.get(6)?,
            status: row.get(7)?,
            edition: row.get(8)?,
            created_at: row.get(9)?,
            updated_at: row.get(10)?,
            tool_count: row.unsigned(11)?,
            last_checked_at: row.get(12)?,
            last_synced_at: row.get(13)?,
            last_error: row.get(14)?,
            failures: row.unsigned(15)?,
            next_sync_at: row.get(16)?,
            unindexed: row.get(17)?,
        })
    }

    pub fn is_inactive(&self) -> bool {
        self.status == "inactive"
    }

    pub fn require_active(&self) -> Result<()> {
        match self.is_inactive() {
            true => {
                Err(Status::aborted(format!("the server `{}` is inactive; set its `status` to `active`", self.name)))
            }
            false => Ok(()),
        }
    }

    pub fn describe(self) -> Server {
        let (url, transport) = (self.address.url().map(str::to_owned), self.address.transport().to_owned());
        let (command, args, cwd) = match self.address {
            Address::Stdio { command, args, cwd } => (Some(command), args, cwd),
            _ => Default::default(),
        };
        Server {
            id: self.id,
            workspace_id: self.workspace,
            name: self.name,
            description: self.description,
            url,
            transport,
            auth_type: self.auth_type,
            has_token: self.secrets.is_some(),
            status: self.status,
            tool_count: self.tool_count,
            last_checked_at: self.last_checked_at.map(format_time),
            last_synced_at: self.last_synced_at.map(format_time),
            last_error: self.last_error,
            created_at: format_time(self.created_at),
            updated_at: format_time(self.updated_at),
            command,
            args,
            cwd,
        }
    }
}

/// A row of [`TOOLS`].
pub fn read_tool(row: &Row) -> Result<Tool> {
    Ok(Tool {
        id: row.get(0)?,
        server_id: row.get(1)?,
        server_name: row.get(2)?,
        name: row.get(3)?,
        definition: row.get(4)?,
        created_at: format_time(row.get(5)?),
        updated_at: format_time(row.get(6)?),
        score: None,
    })
}

pub fn no_such_server(name: &str) -> Status {
    Status::not_found(format!("this workspace has no server `{name:.200}`"))
}

impl RegistryService {
    pub async fn servers_where(&self, condition: &str, parameters: Vec<Value>) -> Result<Vec<Record>> {
        self.db
            .all(&format!("{SERVERS} WHERE {condition} ORDER BY name"), parameters)
            .await?
            .iter()
            .map(Record::read)
            .collect()
    }

    pub async fn server_by_id(&self, id: &str) -> Result<Option<Record>> {
        Ok(self.servers_where("id = $1", params![id]).await?.pop())
    }

    pub async fn servers_of(&self, caller: &Caller) -> Result<Vec<Record>> {
        self.keep_fresh(caller);
        self.servers_where("workspace = $1", params![&caller.workspace]).await
    }

    /// The caller's server of this id or, failing that, this name.
    pub async fn server(&self, caller: &Caller, name: &str) -> Result<Record> {
        self.keep_fresh(caller);
        let found =
            self.servers_where("workspace = $1 AND (id = $2 OR name = $2)", params![&caller.workspace, name]).await?;
        found.into_iter().max_by_key(|server| server.id == name).ok_or_else(|| no_such_server(name))
    }

    pub async fn tools_where(&self, condition: &str, parameters: Vec<Value>) -> Result<Vec<Tool>> {
        let select = format!("{TOOLS} WHERE {condition} ORDER BY s.name, t.name");
        self.db.all(&select, parameters).await?.iter().map(read_tool).collect()
    }
}
