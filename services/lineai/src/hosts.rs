//! Which host each workspace uses: its own from SQL, else the one in the settings.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use sightline_net::Guard;
use sightline_proto::lineai::{Host, HostLogin};
use sightline_proto::{OrInternal, Status};
use sightline_settings::Settings;
use sightline_store::{Db, LazySealer, Row, format_time, now_ms, params};

use crate::config::{Config, Login, base_url};
use crate::failure::Failure;
use crate::host::{Caches, HostClient};

const MAX_CLIENTS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

pub struct Hosts {
    db: Db,
    sealer: LazySealer,
    guard: Guard,
    caches: Arc<Caches>,
    /// By workspace. Two workspaces never share a client, even of the same host, so they share no token or entry.
    clients: Mutex<LruCache<String, HostClient>>,
}

fn seal_context(workspace: &str, url: &str) -> String {
    format!("lineai {workspace} {url}")
}

impl Hosts {
    pub fn new(db: &Db, settings: &Settings, clustered: bool) -> anyhow::Result<Hosts> {
        Ok(Hosts {
            db: db.clone(),
            sealer: LazySealer::new(settings, clustered),
            guard: Guard::new(settings)?,
            caches: Arc::default(),
            clients: Mutex::new(LruCache::new(MAX_CLIENTS)),
        })
    }

    /// The row is read on each call, so that a change made through another replica holds at once.
    pub async fn client(&self, workspace: &str, config: &Config) -> Result<Option<HostClient>, Failure> {
        let login = match self.stored_login(workspace).await? {
            Some(login) => Some(login),
            None => config.login.clone()?,
        };
        let Some(login) = login else { return Ok(None) };
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(workspace).filter(|client| client.logs_in_as(&login)) {
            return Ok(Some(client.clone()));
        }
        let client = HostClient::new(login, config, &self.guard, self.caches.clone())?;
        clients.put(workspace.to_owned(), client.clone());
        Ok(Some(client))
    }

    pub async fn set(&self, workspace: &str, login: HostLogin) -> Result<Host, Status> {
        let url = base_url(&login.url).map_err(|why| Status::invalid_argument(format!("`url` {why}")))?;
        self.guard.check_url(&url)?;
        if login.username.is_empty() || login.password.is_empty() {
            return Err(Status::invalid_argument(
                "`username` and `password` are required, also when only `url` changes",
            ));
        }
        let url = url.as_str().trim_end_matches('/');
        let credentials = serde_json::json!([login.username, login.password]).to_string();
        let sealed = self.sealer.get()?.seal(&seal_context(workspace, url), credentials.as_bytes());
        let upsert = "INSERT INTO lineai_hosts VALUES ($1, $2, $3, $4, $5) ON CONFLICT (workspace) \
                      DO UPDATE SET url = $2, workspace_name = $3, credentials = $4, updated_at = $5";
        let name = login.workspace_name.filter(|name| !name.is_empty());
        self.db.execute(upsert, params![workspace, url, name, sealed, now_ms()]).await?;
        self.describe(workspace).await
    }

    pub async fn describe(&self, workspace: &str) -> Result<Host, Status> {
        let row = self.row(workspace).await?;
        let row = row.ok_or_else(|| Status::not_found("this workspace has no Lineai host of its own; PUT sets one"))?;
        Ok(Host { url: row.get(0)?, workspace_name: row.get(1)?, updated_at: format_time(row.get(3)?) })
    }

    pub async fn remove(&self, workspaces: Vec<String>) -> Result<(), Status> {
        for workspace in workspaces {
            self.clients.lock().pop(&workspace);
            self.db.execute("DELETE FROM lineai_hosts WHERE workspace = $1", params![workspace]).await?;
        }
        Ok(())
    }

    async fn row(&self, workspace: &str) -> Result<Option<Row>, Status> {
        let select = "SELECT url, workspace_name, credentials, updated_at FROM lineai_hosts WHERE workspace = $1";
        Ok(self.db.first(select, params![workspace]).await?)
    }

    async fn stored_login(&self, workspace: &str) -> Result<Option<Login>, Status> {
        let Some(row) = self.row(workspace).await? else { return Ok(None) };
        let (url, sealed): (String, Vec<u8>) = (row.get(0)?, row.get(2)?);
        let (sealer, context) = (self.sealer.get()?, seal_context(workspace, &url));
        let (username, password) =
            serde_json::from_slice(&sealer.open(&context, &sealed)?).or_internal("read a login")?;
        if let Some(resealed) = sealer.reseal(&context, &sealed)? {
            let update = "UPDATE lineai_hosts SET credentials = $1 WHERE workspace = $2 AND credentials = $3";
            self.db.execute(update, params![resealed, workspace, sealed]).await?;
        }
        let url = base_url(&url).or_internal("read the stored URL")?;
        Ok(Some(Login { url, username, password, workspace_name: row.get(1)?, trusted: false }))
    }
}
