//! Call logs sent from elsewhere, and the overlays that they become. Nothing here runs code.

use std::collections::BTreeMap;

use axum::extract::{Path, Query, State};
use http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use sightline_proto::graph::Selector;
use sightline_proto::overlay::{self, Call, Coverage, MergeRequest, Trace};
use sightline_proto::{Scope, Status};

use super::route::Route;
use super::{Api, ApiResult, Authenticated, Body, Created, created, data};
use crate::Gateway;

const MAX_BODY_BYTES: usize = 64 << 20;

pub fn add_routes(api: &mut Api) {
    const SOURCE: &[(&str, &str)] = &[("source_name", "Which source, if the workspace has several.")];
    api.add::<(), Vec<Trace>, _>(
        Route::new("GET /traces", "listTraces", Scope::Read, "Lists a source's stored traces").with_query(SOURCE),
        list,
    );
    api.add::<CallLog, Value, _>(
        Route::new("POST /traces", "addTrace", Scope::Write, "Stores a call log as a trace")
            .answering(StatusCode::CREATED)
            .with_body_up_to(MAX_BODY_BYTES),
        upload,
    );
    api.add::<(), (), _>(
        Route::new("DELETE /traces/{name}", "deleteTrace", Scope::Write, "Removes a trace").with_query(SOURCE),
        remove,
    );
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct CallLog {
    calls: Vec<Call>,
    name: String,
    source_name: String,
    project_root: String,
    hashes: BTreeMap<String, String>,
    coverage: Option<Coverage>,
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
    Body(CallLog { calls, name, source_name, project_root, hashes, coverage }): Body<CallLog>,
) -> ApiResult<Created> {
    if calls.is_empty() && coverage.is_none() {
        return Err(Status::invalid_argument("`calls` must hold the entries of a call log").into());
    }
    let base = Some(Selector { source_name, trace: name, ..Selector::default() });
    let request = MergeRequest { base, calls, log_root: project_root, hashes, coverage, ..MergeRequest::default() };
    let report = overlay::client(gateway.bus.channel(&caller)).merge(request).await?.into_inner();
    let basis = report.basis.unwrap_or_default();
    let stored = json!({
        "trace": report.trace, "source_name": basis.source, "revision": basis.revision, "warnings": basis.warnings,
        "summary": report.summary,
    });
    Ok(created(stored))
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
