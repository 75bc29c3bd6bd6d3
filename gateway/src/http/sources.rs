//! REST for sources: git repositories, pushes and webhooks.

use axum::body::Bytes;
use axum::extract::{FromRequestParts, Path, State};
use base64::Engine;
use http::request::Parts;
use http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sightline_proto::catalog::{
    self, AddSourceRequest, Content, Contents, Hashes, Manifest, Source, SourceSelector, SyncReport, WebhookDelivery,
};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Scope, Status};

use super::route::{Needs, Route};
use super::{Api, ApiError, ApiResult, Authenticated, Body, Created, created, data};
use crate::Gateway;

/// Room for the manifest of half a million files, or for the largest document as base64.
const MAX_PUSH_BYTES: usize = 96 << 20;
/// GitHub's own limit.
const MAX_WEBHOOK_BYTES: usize = 25 << 20;

pub fn add_routes(api: &mut Api) {
    api.add::<(), Vec<Source>, _>(Route::new("GET /sources", "listSources", Scope::Read, "Lists the sources"), list);
    api.add::<AddSourceRequest, Added, _>(
        Route::new("POST /sources", "addSource", Scope::Write, "Adds a git repository, and starts to index it")
            .answering(StatusCode::CREATED),
        add,
    );
    api.add::<(), Source, _>(Route::new("GET /sources/{name}", "getSource", Scope::Read, "Shows a source"), show);
    api.add::<(), (), _>(
        Route::new("DELETE /sources/{name}", "deleteSource", Scope::Write, "Removes a source"),
        remove,
    );
    api.add::<(), SyncReport, _>(
        Route::new("POST /sources/{name}/sync", "syncSource", Scope::Read, "Fetches or reads a source now"),
        sync,
    );
    let push = |line, id, summary| Route::new(line, id, Scope::Write, summary).with_body_up_to(MAX_PUSH_BYTES);
    api.add::<Manifest, Hashes, _>(
        push("POST /sources/{name}/manifest", "beginPush", "Says which contents of a tree are lacking").unaudited(),
        begin_push,
    );
    api.add::<Vec<Upload>, (), _>(
        push("POST /contents", "pushContents", "Stores contents").answering(StatusCode::NO_CONTENT).unaudited(),
        push_contents,
    );
    api.add::<Manifest, SyncReport, _>(
        push("PUT /sources/{name}/manifest", "commitPush", "Publishes a tree whose contents have been sent"),
        commit_push,
    );
    api.add::<Value, (), _>(
        Route::new(
            "POST /workspaces/{workspace}/sources/{name}/webhook",
            "webhook",
            Needs::Signature,
            "Takes a push event",
        )
        .answering(StatusCode::ACCEPTED)
        .with_body_up_to(MAX_WEBHOOK_BYTES),
        webhook,
    );
}

/// The catalog, spoken to as the route's caller.
pub struct Catalog(pub catalog::Client);

impl FromRequestParts<Gateway> for Catalog {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Gateway) -> ApiResult<Catalog> {
        let Authenticated(caller) = Authenticated::from_request_parts(parts, gateway).await?;
        Ok(Catalog(catalog::client(gateway.bus.channel(&caller))))
    }
}

#[derive(Serialize, JsonSchema)]
struct Added {
    #[serde(flatten)]
    source: Source,
    /// Shown once, if it was made up.
    webhook_secret: Option<String>,
}

#[derive(Deserialize)]
pub struct Named {
    pub name: String,
}

impl Named {
    fn selector(self) -> SourceSelector {
        SourceSelector { source_name: self.name, ..SourceSelector::default() }
    }
}

async fn list(Catalog(mut catalog): Catalog) -> ApiResult {
    Ok(data(catalog.list_sources(Empty {}).await?.into_inner().sources))
}

async fn add(Catalog(mut catalog): Catalog, Body(request): Body<AddSourceRequest>) -> ApiResult<Created> {
    let added = catalog.add_source(request).await?.into_inner();
    Ok(created(Added { source: added.source.unwrap_or_default(), webhook_secret: added.webhook_secret }))
}

async fn show(Catalog(mut catalog): Catalog, Path(Named { name }): Path<Named>) -> ApiResult {
    let sources = catalog.list_sources(Empty {}).await?.into_inner().sources;
    let source = sources.into_iter().find(|source| source.name == name || source.id == name);
    Ok(data(source.ok_or_else(|| Status::not_found(format!("there is no source `{name}`")))?))
}

async fn remove(Catalog(mut catalog): Catalog, Path(named): Path<Named>) -> ApiResult<StatusCode> {
    catalog.remove_source(named.selector()).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn sync(Catalog(mut catalog): Catalog, Path(named): Path<Named>) -> ApiResult {
    Ok(data(catalog.sync(named.selector()).await?.into_inner()))
}

async fn begin_push(
    Catalog(mut catalog): Catalog,
    Path(Named { name }): Path<Named>,
    Body(manifest): Body<Manifest>,
) -> ApiResult {
    Ok(data(catalog.begin_push(Manifest { name, ..manifest }).await?.into_inner()))
}

async fn commit_push(
    Catalog(mut catalog): Catalog,
    Path(Named { name }): Path<Named>,
    Body(manifest): Body<Manifest>,
) -> ApiResult {
    Ok(data(catalog.commit_push(Manifest { name, ..manifest }).await?.into_inner()))
}

#[derive(Deserialize, JsonSchema)]
struct Upload {
    hash: String,
    base64: String,
}

async fn push_contents(Catalog(mut catalog): Catalog, Body(uploads): Body<Vec<Upload>>) -> ApiResult<StatusCode> {
    let decode = |Upload { hash, base64 }| match base64::engine::general_purpose::STANDARD.decode(base64) {
        Ok(data) => Ok(Content { hash, data }),
        Err(error) => Err(Status::invalid_argument(format!("the content of {hash} is not base64: {error}"))),
    };
    let contents = uploads.into_iter().map(decode).collect::<Result<_, _>>()?;
    catalog.push_contents(Contents { contents }).await?;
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_charts_ingress_lets_the_largest_push_through() {
        let values =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/helm/values.yaml")).unwrap();
        let limit = format!("nginx.ingress.kubernetes.io/proxy-body-size: {}m\n", super::MAX_PUSH_BYTES >> 20);
        assert!(values.contains(&limit), "{limit}");
    }
}
