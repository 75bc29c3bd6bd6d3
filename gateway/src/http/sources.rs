//! REST for sources: git repositories, pushes and webhooks. Without a workspace in the path, the token's is meant.

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use base64::Engine;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::json;
use sightline_proto::catalog::{self, AddSourceRequest, Content, Contents, Manifest, SourceSelector, WebhookDelivery};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Status};

use super::{ApiResult, Authenticated, Body, data};
use crate::Gateway;

/// Room for the manifest of half a million files, or for the largest document as base64.
const MAX_PUSH_BYTES: usize = 96 << 20;
/// GitHub's own limit.
const MAX_WEBHOOK_BYTES: usize = 25 << 20;

pub fn routes() -> Router<Gateway> {
    let pushes = Router::new()
        .route("/sources/{name}/manifest", post(begin_push).put(commit_push))
        .route("/contents", post(push_contents))
        .layer(DefaultBodyLimit::max(MAX_PUSH_BYTES));
    let sources = Router::new()
        .route("/sources", get(list).post(add))
        .route("/sources/{name}", get(show).delete(remove))
        .route("/sources/{name}/sync", post(sync))
        .merge(pushes);
    let webhook = post(webhook).layer(DefaultBodyLimit::max(MAX_WEBHOOK_BYTES));
    sources
        .clone()
        .nest("/workspaces/{workspace}", sources)
        .route("/workspaces/{workspace}/sources/{name}/webhook", webhook)
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Named {
    fn selector(self) -> SourceSelector {
        SourceSelector { source_name: self.name, ..SourceSelector::default() }
    }
}

fn catalog(gateway: &Gateway, Authenticated(caller): &Authenticated) -> catalog::Client {
    catalog::client(gateway.bus.channel(caller))
}

async fn list(State(gateway): State<Gateway>, caller: Authenticated) -> ApiResult {
    Ok(data(catalog(&gateway, &caller).list_sources(Empty {}).await?.into_inner().sources))
}

async fn add(
    State(gateway): State<Gateway>,
    caller: Authenticated,
    Body(request): Body<AddSourceRequest>,
) -> ApiResult<impl IntoResponse> {
    let added = catalog(&gateway, &caller).add_source(request).await?.into_inner();
    let mut source = json!(added.source);
    source["webhook_secret"] = json!(added.webhook_secret);
    Ok((StatusCode::CREATED, data(source)))
}

async fn show(State(gateway): State<Gateway>, caller: Authenticated, Path(Named { name }): Path<Named>) -> ApiResult {
    let sources = catalog(&gateway, &caller).list_sources(Empty {}).await?.into_inner().sources;
    let source = sources.into_iter().find(|source| source.name == name || source.id == name);
    Ok(data(source.ok_or_else(|| Status::not_found(format!("there is no source `{name}`")))?))
}

async fn remove(
    State(gateway): State<Gateway>,
    caller: Authenticated,
    Path(named): Path<Named>,
) -> ApiResult<StatusCode> {
    catalog(&gateway, &caller).remove_source(named.selector()).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn sync(State(gateway): State<Gateway>, caller: Authenticated, Path(named): Path<Named>) -> ApiResult {
    Ok(data(catalog(&gateway, &caller).sync(named.selector()).await?.into_inner()))
}

async fn begin_push(
    State(gateway): State<Gateway>,
    caller: Authenticated,
    Path(Named { name }): Path<Named>,
    Body(manifest): Body<Manifest>,
) -> ApiResult {
    Ok(data(catalog(&gateway, &caller).begin_push(Manifest { name, ..manifest }).await?.into_inner()))
}

async fn commit_push(
    State(gateway): State<Gateway>,
    caller: Authenticated,
    Path(Named { name }): Path<Named>,
    Body(manifest): Body<Manifest>,
) -> ApiResult {
    Ok(data(catalog(&gateway, &caller).commit_push(Manifest { name, ..manifest }).await?.into_inner()))
}

#[derive(Deserialize)]
struct Upload {
    hash: String,
    base64: String,
}

async fn push_contents(
    State(gateway): State<Gateway>,
    caller: Authenticated,
    Body(uploads): Body<Vec<Upload>>,
) -> ApiResult<StatusCode> {
    let decode = |Upload { hash, base64 }| match base64::engine::general_purpose::STANDARD.decode(base64) {
        Ok(data) => Ok(Content { hash, data }),
        Err(error) => Err(Status::invalid_argument(format!("the content of {hash} is not base64: {error}"))),
    };
    let contents = uploads.into_iter().map(decode).collect::<Result<_, _>>()?;
    catalog(&gateway, &caller).push_contents(Contents { contents }).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Its signature stands in for a token.
async fn webhook(
    State(gateway): State<Gateway>,
    Path((workspace, source)): Path<(String, String)>,
    headers: HeaderMap,
    body: Bytes,
) -> ApiResult<StatusCode> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
    let delivery = WebhookDelivery {
        workspace,
        source,
        body: body.into(),
        signature: header("x-hub-signature-256"),
        token: header("x-gitlab-token"),
    };
    catalog::client(gateway.bus.channel(&Caller::service(""))).webhook(delivery).await?;
    Ok(StatusCode::ACCEPTED)
}
