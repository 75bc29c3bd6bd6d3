//! A workspace's own Lineai host.

use axum::extract::State;
use http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use sightline_proto::Scope;
use sightline_proto::common::Empty;
use sightline_proto::lineai::{self, Host, HostLogin};

use super::route::Route;
use super::{Api, ApiResult, Authenticated, Body, data};
use crate::Gateway;

pub fn add_routes(api: &mut Api) {
    api.add::<(), Host, _>(
        Route::new("GET /workspaces/{workspace}/lineai", "getLineaiHost", Scope::Read, "Shows the Lineai host"),
        show,
    );
    api.add::<NewHost, Host, _>(
        Route::new("PUT /workspaces/{workspace}/lineai", "setLineaiHost", Scope::Admin, "Sets the host and its login"),
        set,
    );
    api.add::<(), (), _>(
        Route::new("DELETE /workspaces/{workspace}/lineai", "deleteLineaiHost", Scope::Admin, "Forgets the host"),
        remove,
    );
}

#[derive(Deserialize, JsonSchema)]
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
