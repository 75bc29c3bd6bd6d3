//! The backend that asks a Lineai host, over its 15 routes.

mod exchange;
mod memo;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use exchange::{Payload, Reply, Request, form};
use memo::{Fetched, Memo};
use serde_json::Value;
use sightline_net::{Client, Guard, Redirects, describe};
use sightline_proto::lineai::ViewSelector;

use crate::backend::{Backend, GraphQuery, Operation, Search, View};
use crate::config::{Config, Login};
use crate::failure::{Failure, Kind};
use crate::model::{Impact, Node, text_of};

/// A token is given up this long before it expires, or a quarter of its life before if that is less.
const TOKEN_MARGIN_SECONDS: f64 = 30.0;

/// One set for the process, so the bound holds however many workspaces there are. Keys start with a connection's id.
pub struct Caches {
    tokens: Memo<String>,
    views: Memo<String>,
    searches: Memo<Arc<[Node]>>,
    impacts: Memo<Arc<Impact>>,
    graph_replies: Memo<Arc<Value>>,
}

impl Default for Caches {
    fn default() -> Caches {
        Caches {
            tokens: Memo::new(1 << 20),
            views: Memo::new(1 << 20),
            searches: Memo::new(8 << 20),
            impacts: Memo::new(64 << 20),
            graph_replies: Memo::new(0),
        }
    }
}

/// A cheap handle.
#[derive(Clone)]
pub struct HostClient(Arc<Connection>);

struct Connection {
    id: u64,
    login: Login,
    config: Config,
    http: Client,
    caches: Arc<Caches>,
}

impl HostClient {
    pub fn new(login: Login, config: &Config, guard: &Guard, caches: Arc<Caches>) -> Result<HostClient, Failure> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let builder = reqwest::Client::builder()
            .user_agent(concat!("sightline/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(config.connect_timeout)
            .read_timeout(config.request_timeout);
        let http = match login.trusted {
            true => Client::unguarded(builder.redirect(reqwest::redirect::Policy::none())),
            false => guard.client(builder, Redirects::Never),
        };
        let http = http.map_err(|error| Failure::new(Kind::Configuration, describe(&error)))?;
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Ok(HostClient(Arc::new(Connection { id, login, config: config.clone(), http, caches })))
    }

    pub fn logs_in_as(&self, login: &Login) -> bool {
        self.0.login == *login
    }

    /// `read` turns the reply into a value and says how long to keep it.
    async fn fetch<V: Clone + Send + Sync + 'static>(
        &self,
        cache: &Memo<V>,
        request: Request,
        read: impl FnOnce(&Reply, &Config) -> Result<(V, Duration), Failure> + Send + 'static,
    ) -> Result<V, Failure> {
        let (key, client) = (format!("{} {}", self.0.id, request.key()), self.clone());
        let fetch = async move {
            let reply = client.send_with_token(&request).await?;
            let (value, life) = read(&reply, &client.0.config)?;
            Ok(Fetched { value, life, bytes: reply.body.len() })
        };
        cache.get(key, fetch).await
    }

    /// Hosts answer 403 as well as 401 to a token that has expired.
    async fn send_with_token(&self, request: &Request) -> Result<Reply, Failure> {
        let (tokens, key) = (&self.0.caches.tokens, self.0.id.to_string());
        let token = tokens.get(key.clone(), self.clone().log_in()).await?;
        let reply = self.0.send(request, Some(&token)).await?;
        if !matches!(reply.status, 401 | 403) {
            return Ok(reply);
        }
        tokens.forget(&key, &token);
        self.0.send(request, Some(&tokens.get(key, self.clone().log_in()).await?)).await
    }

    async fn log_in(self) -> Result<Fetched<String>, Failure> {
        let Connection { login, config, .. } = &*self.0;
        let body = form(&[("grant_type", "password"), ("username", &login.username), ("password", &login.password)]);
        let reply = self.0.send(&self.request(&["authenticate"], &[], Payload::Form(body)), None).await?;
        if matches!(reply.status, 400 | 401 | 403) {
            return Err(reply.failure(Kind::Credentials, "the host refuses the user name or the password"));
        }
        let granted = reply.success()?;
        let token = text_of(&granted["access_token"]).ok_or_else(|| Failure {
            // It may hold a token under another name.
            excerpt: None,
            ..reply.failure(Kind::InvalidResponse, "the reply to the login has no `access_token`")
        })?;
        let seconds = granted["expires_in"].as_f64().map(|life| life - TOKEN_MARGIN_SECONDS.min(life / 4.0));
        let life = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
        Ok(Fetched { life: life.unwrap_or(Duration::MAX).min(config.token_ttl), bytes: token.len(), value: token })
    }

    fn request(&self, path: &[&str], query: &[(&str, &str)], payload: Payload) -> Request {
        let mut url = self.0.login.url.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().push("api").extend(path);
        url.set_query(Some(form(query)).filter(|query| !query.is_empty()).as_deref());
        Request { url, payload }
    }

    /// One step of finding a view. `missing` is what a 404 means.
    async fn view_step(&self, request: Request, missing: (Kind, String)) -> Result<String, Failure> {
        let reply = self.send_with_token(&request).await?;
        if reply.status == 404 || reply.says_not_found() {
            return Err(reply.failure(missing.0, missing.1));
        }
        let data = &reply.success()?["data"];
        text_of(data)
            .or_else(|| text_of(&data["id"]))
            .ok_or_else(|| reply.failure(Kind::InvalidResponse, "the reply has no id"))
    }

    async fn resolve_view(self, workspace: Option<String>) -> Result<Fetched<String>, Failure> {
        let get = |path: &[&str], query: &[(&str, &str)]| self.request(path, query, Payload::Get);
        let (request, missing) = match workspace {
            None => (
                get(&["materialized-view", "default"], &[]),
                (Kind::NoDefaultView, "the host has no default view".to_owned()),
            ),
            Some(name) => {
                let by_name = get(&["materialized-view-definition", "name"], &[("name", &name)]);
                let unknown = (Kind::WorkspaceNotFound, format!("the host has no workspace `{name}`"));
                let definition = self.view_step(by_name, unknown).await?;
                let unbuilt = (Kind::WorkspaceNotFound, format!("the workspace `{name}` has no view yet"));
                (get(&["materialized-view", "latest"], &[("definitionId", &definition)]), unbuilt)
            }
        };
        let id = self.view_step(request, missing).await?;
        Ok(Fetched { life: self.0.config.view_ttl, bytes: id.len(), value: id })
    }
}

#[async_trait::async_trait]
impl Backend for HostClient {
    async fn view(&self, selector: &ViewSelector) -> Result<View, Failure> {
        if !selector.materialized_view_id.is_empty() {
            return Ok(View { id: selector.materialized_view_id.clone(), verified: false });
        }
        let named = Some(selector.workspace.clone()).filter(|name| !name.is_empty());
        let workspace = named.or_else(|| self.0.login.workspace_name.clone());
        let key = format!("{} {workspace:?}", self.0.id);
        Ok(View { id: self.0.caches.views.get(key, self.clone().resolve_view(workspace)).await?, verified: true })
    }

    async fn search(&self, view: &View, search: &Search) -> Result<Arc<[Node]>, Failure> {
        let (route, names): (_, &[(&str, &str)]) = match search {
            Search::Method(name) => ("shortname", &[("shortname", name)]),
            Search::Table(name) => ("table", &[("tableName", name)]),
            Search::View(name) => ("view", &[("viewName", name)]),
            Search::Column { name, table } => ("column", &[("columnName", name), ("tableOrViewName", table)]),
        };
        let is_method = matches!(search, Search::Method(_));
        let payload = if is_method { Payload::Bodiless } else { Payload::Json("{}".to_owned()) };
        let query = [&[("materializedViewId", view.id.as_str())], names].concat();
        let request = self.request(&["ai-retrieval", "search", route], &query, payload);
        self.fetch(&self.0.caches.searches, request, move |reply, config| {
            let hits = read_hits(reply)?;
            let life = if is_method && !hits.is_empty() { config.method_ttl } else { Duration::ZERO };
            Ok((hits, life))
        })
        .await
    }

    async fn impact(&self, view: &View, node_id: &str) -> Result<Arc<Impact>, Failure> {
        if matches!(node_id, "." | "..") {
            return Err(Failure::new(Kind::InvalidResponse, format!("the node id `{node_id}` cannot be put in a URL")));
        }
        let path = ["dependency", "impact", "full", node_id, "list"];
        let request = self.request(&path, &[("viewId", &view.id)], Payload::Get);
        self.fetch(&self.0.caches.impacts, request, |reply, config| {
            let body = reply.success()?;
            let lacking = |key| reply.failure(Kind::InvalidResponse, format!("the reply has no list `data.{key}`"));
            let mut impact = Impact::read(&body["data"]).map_err(lacking)?;
            impact.body = config.debug.then(|| body.clone());
            Ok((Arc::new(impact), config.impact_ttl))
        })
        .await
    }

    async fn graph(&self, view: &View, query: &GraphQuery) -> Result<Arc<Value>, Failure> {
        let route = match query.operation {
            Operation::Capabilities => "capabilities",
            Operation::Search => "search",
            Operation::Impact => "impact",
            Operation::Path => "path",
            Operation::ValidateChangeScope => "validate-change-scope",
            Operation::Owners => "owners",
        };
        let path = ["ai-retrieval", "graph", route];
        let request = if query.operation == Operation::Capabilities {
            self.request(&path, &[("materializedViewId", &view.id)], Payload::Get)
        } else {
            let mut body = query.arguments.clone();
            body.insert("materializedViewId".to_owned(), view.id.as_str().into());
            self.request(&path, &[], Payload::Json(Value::Object(body).to_string()))
        };
        self.fetch(&self.0.caches.graph_replies, request, |reply, _| match reply.status {
            404 if reply.says_not_found() => {
                Err(reply.failure(Kind::NotFound, "the host does not have what was named"))
            }
            404 => Err(reply.failure(Kind::GraphNotDeployed, "this host does not serve the graph routes")),
            _ => Ok((Arc::new(reply.success()?.clone()), Duration::ZERO)),
        })
        .await
    }
}

fn read_hits(reply: &Reply) -> Result<Arc<[Node]>, Failure> {
    match reply.status {
        404 if reply.says_not_found() || reply.body.is_empty() => return Ok(Arc::default()),
        404 => {
            return Err(
                reply.failure(Kind::Host, "the 404 is not the API's own, so it does not mean that nothing matches")
            );
        }
        _ => {}
    }
    let hits = match reply.success()? {
        body if body["status"] == "success" && body["data"].is_null() => Some(Arc::default()),
        body => body["data"].as_array().and_then(|hits| hits.iter().map(Node::read).collect()),
    };
    hits.ok_or_else(|| reply.failure(Kind::InvalidResponse, "`data` is not a list of nodes with ids"))
}
