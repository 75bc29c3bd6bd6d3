//! The JSON of the registry's routes. The OpenAPI document is made from these types and their comments.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use sightline_proto::registry::{self as wire, Arguments, Variables};

/// Tells a field that is null, which clears it, from one that is left out.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(value: D) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

/// Creating needs `name`, and `url` or `command`. In an edit, a field that is left out stays as it is.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ServerFields {
    /// Unique in the workspace; 1 to 128 characters.
    name: Option<String>,
    /// A signal for search.
    #[serde(deserialize_with = "given")]
    description: Option<Option<String>>,
    /// `http` or `https`, without credentials.
    url: Option<String>,
    #[schemars(extend("enum" = ["streamable-http", "sse", "stdio", null]))]
    transport: Option<String>,
    /// `api_key` and `oauth` send a fixed bearer token.
    #[schemars(extend("enum" = ["none", "bearer", "basic", "custom", "api_key", "oauth", null]))]
    auth_type: Option<String>,
    /// `{"token"}`, `{"username", "password"}` or `{"headers": {…}}`. Null clears it. Never returned.
    #[serde(deserialize_with = "given")]
    auth_config: Option<Value>,
    /// Short for `authConfig: {"token"}`. An empty one clears it.
    access_token: Option<String>,
    /// For stdio: the program, which is run without a shell.
    command: Option<String>,
    args: Option<Vec<String>>,
    /// Kept as secrets, and never returned.
    env: Option<BTreeMap<String, String>>,
    cwd: Option<String>,
    /// An inactive server is not contacted or searched.
    #[schemars(extend("enum" = ["active", "inactive", null]))]
    status: Option<String>,
}

impl From<ServerFields> for wire::ServerFields {
    fn from(fields: ServerFields) -> wire::ServerFields {
        wire::ServerFields {
            name: fields.name,
            description: fields.description.map(Option::unwrap_or_default),
            url: fields.url,
            transport: fields.transport,
            auth_type: fields.auth_type,
            auth_config: fields.auth_config.map(|config| config.to_string()),
            access_token: fields.access_token,
            command: fields.command,
            args: fields.args.map(|values| Arguments { values }),
            env: fields.env.map(|values| Variables { values }),
            cwd: fields.cwd,
            status: fields.status,
        }
    }
}

/// Times are RFC 3339, in UTC.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct Server {
    id: String,
    workspace_id: String,
    name: String,
    description: Option<String>,
    url: Option<String>,
    transport: String,
    auth_type: String,
    /// Whether any secret is stored.
    has_token: bool,
    #[schemars(extend("enum" = ["active", "inactive", "error"]))]
    status: String,
    tool_count: u64,
    /// Null until the first attempt to sync.
    last_checked_at: Option<String>,
    last_synced_at: Option<String>,
    last_error: Option<String>,
    created_at: String,
    updated_at: String,
    command: Option<String>,
    args: Vec<String>,
    cwd: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct SyncResult {
    #[serde(default)]
    pub status: String,
    tool_count: u64,
    added: Vec<String>,
    updated: Vec<String>,
    removed: Vec<String>,
    unchanged: u64,
    skipped: Vec<Skipped>,
}

/// A listed tool that was not stored.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    name: Option<String>,
    reason: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    /// The same after every sync.
    id: String,
    server_id: String,
    server_name: String,
    name: String,
    title: Option<String>,
    description: Option<String>,
    input_schema: Value,
    output_schema: Value,
    annotations: Value,
    created_at: String,
    updated_at: String,
    /// From 0 to 1, in a search.
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
}

impl From<wire::Tool> for Tool {
    fn from(tool: wire::Tool) -> Tool {
        let definition: Value = serde_json::from_str(&tool.definition).unwrap_or_default();
        let text = |key| definition[key].as_str().map(str::to_owned);
        Tool {
            id: tool.id,
            server_id: tool.server_id,
            server_name: tool.server_name,
            name: tool.name,
            title: text("title"),
            description: text("description"),
            input_schema: definition["inputSchema"].clone(),
            output_schema: definition["outputSchema"].clone(),
            annotations: definition["annotations"].clone(),
            created_at: tool.created_at,
            updated_at: tool.updated_at,
            score: tool.score,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Search {
    query: String,
    /// Also called `topK`. Default: 10.
    #[serde(alias = "topK")]
    #[schemars(range(min = 1, max = 100))]
    limit: Option<i64>,
    /// Ids or names.
    #[serde(default)]
    server_ids: Vec<String>,
    /// Waits until every tool can be ranked by meaning.
    #[serde(default)]
    wait_for_embeddings: bool,
}

impl From<Search> for wire::ToolQuery {
    fn from(Search { query, limit, server_ids, wait_for_embeddings }: Search) -> wire::ToolQuery {
        wire::ToolQuery { query, limit: limit.unwrap_or(10), servers: server_ids, wait_for_embeddings }
    }
}
