//! Keeps the search service's copy of the tools, and ranks them through it.

use std::collections::HashMap;

use serde_json::Value;
use sightline_proto::registry::{ServerName, Tool, ToolQuery, Tools};
use sightline_proto::search::{self, Embedding, Item, ItemQuery, PutItemsRequest};
use sightline_proto::{Caller, Status};
use sightline_store::{Lock, params};

use crate::records::{Record, TOOLS, no_such_server, read_tool};
use crate::{RegistryService, Result};

const COLLECTION: &str = "tools";
const MAX_LIMIT: u32 = 100;
const MAX_TEXT_BYTES: usize = 8000;
const SERVERS_NAMED: usize = 5;

fn item(server: &Record, tool: Tool) -> Item {
    let definition: Value = serde_json::from_str(&tool.definition).unwrap_or_default();
    let text =
        ["title", "description"].iter().filter_map(|key| definition[key].as_str()).collect::<Vec<_>>().join(". ");
    Item {
        id: tool.id,
        group: tool.server_id,
        title: tool.name,
        text: text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned(),
        context: format!("{} {}", server.name, server.description.as_deref().unwrap_or_default()),
        tags: Vec::new(),
    }
}

impl RegistryService {
    fn search(&self, workspace: &str) -> search::Client {
        search::client(self.bus.channel(&Caller::service(workspace)))
    }

    pub async fn lock_index(&self, id: &str) -> Result<Lock> {
        Ok(self.db.lock(&format!("registry {id}")).await?)
    }

    pub async fn replace_items(&self, server: &Record, items: Vec<Item>) -> Result<()> {
        let clear_groups = vec![server.id.clone()];
        let request = PutItemsRequest { collection: COLLECTION.to_owned(), items, clear_groups, ..Default::default() };
        self.search(&server.workspace).put_items(request).await.map(drop)
    }

    /// Tells the search service of a server's changes, if it has any. Unchanged text is not embedded again.
    pub async fn index(&self, id: &str) -> Result<()> {
        let _lock = self.lock_index(id).await?;
        let Some(server) = self.server_by_id(id).await?.filter(|server| server.unindexed > 0) else { return Ok(()) };
        let tools = self.tools_where("s.id = $1", params![id]).await?;
        self.replace_items(&server, tools.into_iter().map(|tool| item(&server, tool)).collect()).await?;
        self.db
            .execute("UPDATE mcp_servers SET unindexed = unindexed - $2 WHERE id = $1", params![id, server.unindexed])
            .await?;
        Ok(())
    }

    pub async fn await_embeddings(&self, workspace: &str) -> Result<()> {
        let request =
            PutItemsRequest { collection: COLLECTION.to_owned(), wait_for_embeddings: true, ..Default::default() };
        self.search(workspace).put_items(request).await.map(drop)
    }

    pub(crate) async fn list_tools(&self, caller: &Caller, name: ServerName) -> Result<Tools> {
        let tools = self.tools_where("s.id = $1", params![self.server(caller, &name.server).await?.id]).await?;
        Ok(Tools { total: tools.len() as u64, tools, warnings: Vec::new() })
    }

    pub(crate) async fn find_tools(&self, caller: &Caller, query: ToolQuery) -> Result<Tools> {
        let limit = u32::try_from(query.limit).ok().filter(|limit| (1..=MAX_LIMIT).contains(limit));
        let limit = limit.ok_or_else(|| Status::invalid_argument(format!("`limit` must be from 1 to {MAX_LIMIT}")))?;
        let text = Some(query.query.trim()).filter(|text| !text.is_empty());
        let text = text.ok_or_else(|| Status::invalid_argument("`query` must not be blank"))?;
        let mut servers = self.servers_of(caller).await?;
        let is_named = |server: &Record, name: &String| server.id == *name || server.name == *name;
        if let Some(unknown) = query.servers.iter().find(|name| !servers.iter().any(|server| is_named(server, name))) {
            return Err(no_such_server(unknown));
        }
        let all = servers.len();
        servers.retain(|server| {
            !server.is_inactive()
                && (query.servers.is_empty() || query.servers.iter().any(|name| is_named(server, name)))
        });
        let mut found = Tools { total: servers.iter().map(|server| server.tool_count).sum(), ..Tools::default() };
        found.warnings = server_warnings(&servers);
        if found.total == 0 {
            return Ok(found);
        }
        for server in servers.iter().filter(|server| server.unindexed > 0) {
            self.index(&server.id).await?;
        }
        let ranking = ItemQuery {
            collection: COLLECTION.to_owned(),
            query: text.to_owned(),
            // More than is needed, so that a tie at the cut is broken by name.
            top_k: limit + 10,
            groups: servers.iter().filter(|_| servers.len() < all).map(|server| server.id.clone()).collect(),
            wait_for_embeddings: query.wait_for_embeddings,
            ..ItemQuery::default()
        };
        let hits = self.search(&caller.workspace).find_items(ranking).await?.into_inner();
        found.warnings.extend(hits.embedding.and_then(embedding_warning));
        let scores: HashMap<String, f32> = hits.hits.into_iter().map(|hit| (hit.path, hit.score)).collect();
        found.tools = self.scored(&servers, text, &scores).await?;
        found.tools.truncate(limit as usize);
        Ok(found)
    }

    /// Best first. A tool whose name is the whole query comes before any other.
    async fn scored(&self, servers: &[Record], query: &str, scores: &HashMap<String, f32>) -> Result<Vec<Tool>> {
        let ids = scores.keys().map(Into::into).collect();
        let rows = self.db.all_in(&format!("{TOOLS} WHERE t.id IN ({{}})"), params![], ids).await?;
        let mut tools = rows.iter().map(read_tool).collect::<Result<Vec<Tool>>>()?;
        if let Some(server) = servers.first().filter(|_| !query.contains(' ')) {
            let named = self.tools_where("s.workspace = $1 AND t.name = $2", params![&server.workspace, query]).await?;
            tools.extend(named.into_iter().filter(|tool| !scores.contains_key(&tool.id)));
        }
        tools.retain(|tool| servers.iter().any(|server| server.id == tool.server_id));
        tools.iter_mut().for_each(|tool| tool.score = Some(if tool.name == query { 1.0 } else { scores[&tool.id] }));
        let key =
            |tool: &Tool| (tool.name != query, -tool.score.unwrap_or(0.0), tool.server_name.clone(), tool.name.clone());
        tools.sort_by(|one, other| key(one).partial_cmp(&key(other)).unwrap_or(std::cmp::Ordering::Equal));
        Ok(tools)
    }
}

fn server_warnings(servers: &[Record]) -> Vec<String> {
    if servers.is_empty() {
        return vec!["no server is active; `sightline registry import FILE` registers some".to_owned()];
    }
    let warn = |what: &str, applies: fn(&Record) -> bool| {
        let names: Vec<&str> = servers.iter().filter(|server| applies(server)).map(|server| &*server.name).collect();
        let more = if names.len() > SERVERS_NAMED {
            format!(" and {} more", names.len() - SERVERS_NAMED)
        } else {
            String::new()
        };
        (!names.is_empty()).then(|| format!("{what}: {}{more}", names[..names.len().min(SERVERS_NAMED)].join(", ")))
    };
    let unknown = warn("never synced, so their tools are unknown", |server| server.last_synced_at.is_none());
    let stale = warn("failing, so their tools may be out of date", |server| {
        server.last_synced_at.is_some() && server.status == "error"
    });
    unknown.into_iter().chain(stale).collect()
}

fn embedding_warning(Embedding { model, embedded, total, problem }: Embedding) -> Option<String> {
    let cause = problem.map(|problem| format!(": {problem}")).unwrap_or_default();
    (!model.is_empty() && embedded < total)
        .then(|| format!("only {embedded} of {total} texts are ranked by meaning so far{cause}"))
}
