//! Call logs sent from elsewhere, and the overlays that they become. Nothing here runs code.

use std::collections::BTreeMap;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::routing::{delete, get};
use http::StatusCode;
use serde::Deserialize;
use serde_json::json;
use sightline_proto::Status;
use sightline_proto::graph::Selector;
use sightline_proto::overlay::{self, Call, MergeRequest};

use super::{ApiResult, Authenticated, Body, data};
use crate::Gateway;

const MAX_BODY_BYTES: usize = 64 << 20;

/// Without a workspace in the path, they mean the token's.
pub fn routes() -> Router<Gateway> {
    let traces = Router::new()
        .route("/traces", get(list).post(upload).layer(DefaultBodyLimit::max(MAX_BODY_BYTES)))
        .route("/traces/{name}", delete(remove));
    Router::new().nest("/workspaces/{workspace}", traces.clone()).merge(traces)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Upload {
    calls: Vec<Call>,
    name: String,
    source_name: String,
    project_root: String,
    hashes: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Which {
    name: String,
    source_name: String,
}

async fn upload(
    State(gateway): State<Gateway>,
    Authenticated(caller): Authenticated,
    Body(Upload { calls, name, source_name, project_root, hashes }): Body<Upload>,
) -> ApiResult<(StatusCode, axum::Json<serde_json::Value>)> {
    if calls.is_empty() {
        return Err(Status::invalid_argument("`calls` must hold the entries of a call log").into());
    }
    let base = Some(Selector { source_name, trace: name, ..Selector::default() });
    let request = MergeRequest { base, calls, log_root: project_root, hashes, ..MergeRequest::default() };
    let report = overlay::client(gateway.bus.channel(&caller)).merge(request).await?.into_inner();
    let basis = report.basis.unwrap_or_default();
    let stored = json!({
        "trace": report.trace, "source_name": basis.source, "revision": basis.revision, "warnings": basis.warnings,
        "summary": report.summary,
    });
    Ok((StatusCode::CREATED, data(stored)))
}

async fn list(
    State(gateway): State<Gateway>,
    Authenticated(caller): Authenticated,
    Query(which): Query<Which>,
) -> ApiResult {
    let selector = Selector { source_name: which.source_name, ..Selector::default() };
    Ok(data(overlay::client(gateway.bus.channel(&caller)).list_traces(selector).await?.into_inner().traces))
}

async fn remove(
    State(gateway): State<Gateway>,
    Authenticated(caller): Authenticated,
    Path(Which { name, .. }): Path<Which>,
    Query(Which { source_name, .. }): Query<Which>,
) -> ApiResult<StatusCode> {
    let selector = Selector { source_name, trace: name, ..Selector::default() };
    overlay::client(gateway.bus.channel(&caller)).remove_trace(selector).await?;
    Ok(StatusCode::NO_CONTENT)
}
