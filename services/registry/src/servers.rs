//! Creates, edits and removes servers.

use serde_json::{Value, json};
use sightline_proto::common::Empty;
use sightline_proto::registry::{Server, ServerFields, ServerName, Servers, Successor, UpdateServerRequest};
use sightline_proto::{Caller, Scope, Status};
use sightline_store::{new_id, now_ms, params};

use crate::address::Address;
use crate::records::Record;
use crate::secrets::{AUTH_TYPES, Secrets, headers_for, sends_bearer};
use crate::{RegistryService, Result};

const MAX_SERVERS: usize = 1000;
const MAX_NAME_CHARACTERS: usize = 128;
const MAX_DESCRIPTION_BYTES: usize = 8000;

/// What a caller decides about a server.
struct Draft {
    name: String,
    description: Option<String>,
    address: Address,
    auth_type: String,
    secrets: Option<Vec<u8>>,
    status: String,
}

fn invalid<T>(why: impl Into<String>) -> Result<T> {
    Err(Status::invalid_argument(why))
}

fn name_taken(name: &str) -> impl FnOnce(sightline_store::Error) -> Status {
    move |error| match error.is_duplicate() {
        true => Status::already_exists(format!("this workspace already has a server `{name}`")),
        false => error.into(),
    }
}

impl RegistryService {
    pub(crate) async fn list_servers(&self, caller: &Caller, _: Empty) -> Result<Servers> {
        Ok(Servers { servers: self.servers_of(caller).await?.into_iter().map(Record::describe).collect() })
    }

    pub(crate) async fn get_server(&self, caller: &Caller, name: ServerName) -> Result<Server> {
        Ok(self.server(caller, &name.server).await?.describe())
    }

    pub(crate) async fn create_server(&self, caller: &Caller, fields: ServerFields) -> Result<Server> {
        let id = new_id();
        let Draft { name, description, address, auth_type, secrets, status } =
            self.draft(caller, &id, None, fields).await?;
        if self.servers_of(caller).await?.len() >= MAX_SERVERS {
            return Err(Status::resource_exhausted(format!(
                "a workspace has at most {MAX_SERVERS} servers; remove one"
            )));
        }
        let insert = "INSERT INTO mcp_servers (id, workspace, name, description, address, auth_type, secrets, status, \
                      edition, created_at, updated_at, next_sync_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 1, $9, $9, $10)";
        let (address, due) = (json!(address).to_string(), self.schedule.after_success());
        let values =
            params![&id, &caller.workspace, &name, description, address, auth_type, secrets, status, now_ms(), due];
        self.db.execute(insert, values).await.map_err(name_taken(&name))?;
        Ok(self.server(caller, &id).await?.describe())
    }

    pub(crate) async fn update_server(&self, caller: &Caller, request: UpdateServerRequest) -> Result<Server> {
        let old = self.server(caller, &request.server).await?;
        let Draft { name, description, address, auth_type, secrets, status } =
            self.draft(caller, &old.id, Some(&old), request.fields.unwrap_or_default()).await?;
        let may_differ = address != old.address || secrets != old.secrets || old.is_inactive();
        let due = if may_differ && old.last_checked_at.is_some() { self.schedule.soon() } else { old.next_sync_at };
        let update = "UPDATE mcp_servers SET name = $3, description = $4, address = $5, auth_type = $6, secrets = $7, \
                      status = $8, updated_at = $9, next_sync_at = $10, edition = edition + 1, unindexed = unindexed + 1 \
                      WHERE id = $1 AND edition = $2";
        let address = json!(address).to_string();
        let values =
            params![&old.id, old.edition, &name, description, address, auth_type, secrets, status, now_ms(), due];
        if self.db.execute(update, values).await.map_err(name_taken(&name))? == 0 {
            return Err(Status::aborted("someone else has just changed or removed this server; try again"));
        }
        self.pool.forget(&old.id);
        Ok(self.server(caller, &old.id).await?.describe())
    }

    pub(crate) async fn remove_server(&self, caller: &Caller, name: ServerName) -> Result<Empty> {
        let server = self.server(caller, &name.server).await?;
        let _lock = self.lock_index(&server.id).await?;
        // If the removal stops half-way, the next search puts the tools back.
        self.db.execute("UPDATE mcp_servers SET unindexed = unindexed + 1 WHERE id = $1", params![&server.id]).await?;
        self.replace_items(&server, Vec::new()).await?;
        self.db.execute("DELETE FROM mcp_servers WHERE id = $1", params![&server.id]).await?;
        self.pool.forget(&server.id);
        Ok(Empty {})
    }

    /// A server whose name is taken there gets the start of its id added.
    pub(crate) async fn hand_over(&self, caller: &Caller, Successor { workspace }: Successor) -> Result<Empty> {
        caller.require_local("merge workspaces")?;
        let present = self.servers_where("workspace = $1", params![&workspace]).await?;
        for server in self.servers_where("workspace = $1", params![&caller.workspace]).await? {
            let is_taken = present.iter().any(|other| other.name == server.name);
            let name = if is_taken { format!("{}-{:.8}", server.name, server.id) } else { server.name.clone() };
            let _lock = self.lock_index(&server.id).await?;
            self.replace_items(&server, Vec::new()).await?;
            let update =
                "UPDATE mcp_servers SET workspace = $2, name = $3, edition = edition + 1, unindexed = unindexed + 1
                          WHERE id = $1";
            self.db.execute(update, params![&server.id, &workspace, name]).await?;
        }
        Ok(Empty {})
    }

    /// The search service drops a removed workspace's items itself.
    pub(crate) async fn forget(self, workspaces: Vec<String>) -> Result<()> {
        for workspace in workspaces {
            self.schedule.forget(&workspace);
            self.servers_where("workspace = $1", params![&workspace])
                .await?
                .iter()
                .for_each(|server| self.pool.forget(&server.id));
            self.db.execute("DELETE FROM mcp_servers WHERE workspace = $1", params![workspace]).await?;
        }
        Ok(())
    }

    /// Refuses a stdio server unless this machine's user is asking, or the operator allows it.
    pub fn check_may_run(&self, is_local: bool, address: &Address) -> Result<()> {
        if address.is_stdio() && !is_local && !self.remote_stdio {
            return Err(Status::permission_denied(
                "a stdio server would run on this host; the operator can allow that with SIGHTLINE_REGISTRY_STDIO",
            ));
        }
        Ok(())
    }

    async fn draft(&self, caller: &Caller, id: &str, old: Option<&Record>, fields: ServerFields) -> Result<Draft> {
        let name = fields.name.as_ref().or(old.map(|old| &old.name)).map_or("", |name| name.trim()).to_owned();
        if !(1..=MAX_NAME_CHARACTERS).contains(&name.chars().count()) || name.contains(char::is_control) {
            return invalid(format!("`name` must be one line of 1 to {MAX_NAME_CHARACTERS} characters"));
        }
        let description =
            fields.description.clone().or(old.and_then(|old| old.description.clone())).filter(|text| !text.is_empty());
        if description.as_ref().is_some_and(|text| text.len() > MAX_DESCRIPTION_BYTES) {
            return invalid(format!("`description` must be at most {MAX_DESCRIPTION_BYTES} bytes"));
        }
        let status = match (fields.status.as_deref(), old) {
            (None, Some(old)) => old.status.as_str(),
            (None | Some("active"), _) => "active",
            (Some("inactive"), _) => "inactive",
            _ => return invalid("`status` must be `active` or `inactive`"),
        };
        let address = Address::edited(old.map(|old| &old.address), &fields)?;
        if old.is_none_or(|old| old.address != address) || fields.env.is_some() {
            self.check_may_run(caller.local, &address)?;
            match address.parsed_url() {
                Some(url) => self.guard.check_url(&url)?,
                None => caller.require(Scope::Execute)?,
            }
        }
        let (auth_type, secrets) = self.credentials(id, old, &address, &fields).await?;
        Ok(Draft { name, description, address, auth_type, secrets, status: status.to_owned() })
    }

    /// The auth type and the sealed secrets. Those that are not given again stay, but only at the same origin.
    async fn credentials(
        &self,
        id: &str,
        old: Option<&Record>,
        address: &Address,
        fields: &ServerFields,
    ) -> Result<(String, Option<Vec<u8>>)> {
        let config = match (fields.access_token.as_deref(), &fields.auth_config) {
            (Some(_), Some(_)) => return invalid("give `accessToken` or `authConfig`, not both"),
            (Some(""), None) => Some(Value::Null),
            (Some(token), None) => Some(json!({ "token": token })),
            (None, Some(config)) => {
                Some(serde_json::from_str(config).or_else(|_| invalid("`authConfig` must be JSON"))?)
            }
            (None, None) => None,
        };
        let old_type = old.map_or("none", |old| &old.auth_type);
        let gives_token = config.as_ref().is_some_and(|config| config.get("token").is_some());
        let auth_type =
            fields.auth_type.as_deref().unwrap_or(if old_type == "none" && gives_token { "bearer" } else { old_type });
        if !AUTH_TYPES.contains(&auth_type) {
            return invalid(format!("`authType` must be one of {}", AUTH_TYPES.join(", ")));
        }
        let given = Secrets {
            headers: headers_for(auth_type, config.as_ref().unwrap_or(&Value::Null))?,
            env: fields.env.clone().unwrap_or_default().values,
        };
        if given.env.keys().any(|name| name.is_empty() || name.contains('=')) {
            return invalid("`env` has a key that is not the name of a variable");
        }
        let (misplaced, what) =
            if address.is_stdio() { (&given.headers, "`authConfig`") } else { (&given.env, "`env`") };
        if !misplaced.is_empty() {
            return invalid(format!("{what} does not go with the transport `{}`", address.transport()));
        }
        let Some(old) = old.filter(|old| old.secrets.is_some()) else {
            return Ok((auth_type.into(), self.seal(id, address, &given)?));
        };
        let (is_replaced, again) = match old.address.is_stdio() {
            true => (fields.env.is_some(), "`env` again, or an empty one"),
            false => (config.is_some() || auth_type == "none", "`authConfig` again, or null"),
        };
        if is_replaced {
            Ok((auth_type.into(), self.seal(id, address, &given)?))
        } else if old.address.origin() != address.origin() {
            invalid(format!("the stored secrets are bound to the old address; give {again}"))
        } else if auth_type != old_type && !(sends_bearer(auth_type) && sends_bearer(old_type)) {
            invalid(format!("the stored secrets are for the old `authType`; give {again}"))
        } else {
            Ok((auth_type.into(), old.secrets.clone()))
        }
    }
}
