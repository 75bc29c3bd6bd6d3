//! A workspace's own Lineai host.

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use http::StatusCode;
use serde::Deserialize;
use sightline_proto::common::Empty;
use sightline_proto::lineai::{self, HostLogin};

use super::{ApiResult, Authenticated, Body, data};
use crate::Gateway;

pub fn routes() -> Router<Gateway> {
    Router::new().route("/workspaces/{workspace}/lineai", get(show).put(set).delete(remove))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewHost {
    url: String,
    username: String,
    password: String,
    workspace_name: Option<String>,
}

async fn show(State(gateway): State<Gateway>, Authenticated(caller): Authenticated) -> ApiResult {
    Ok(data(lineai::client(gateway.bus.channel(&caller)).get_host(Empty {}).await?.into_inner()))
}

async fn set(
    State(gateway): State<Gateway>,
    Authenticated(caller): Authenticated,
    Body(host): Body<NewHost>,
) -> ApiResult {
    let NewHost { url, username, password, workspace_name } = host;
    let login = HostLogin { url, username, password, workspace_name };
    Ok(data(lineai::client(gateway.bus.channel(&caller)).set_host(login).await?.into_inner()))
}

async fn remove(State(gateway): State<Gateway>, Authenticated(caller): Authenticated) -> ApiResult<StatusCode> {
    lineai::client(gateway.bus.channel(&caller)).remove_host(Empty {}).await?;
    Ok(StatusCode::NO_CONTENT)
}
