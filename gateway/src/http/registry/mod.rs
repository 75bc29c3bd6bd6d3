//! The registry's eight routes.

mod bodies;

use axum::Json;
use axum::extract::{FromRequestParts, RawPathParams};
use bodies::{Search, Server, ServerFields, SyncResult, Tool};
use http::StatusCode;
use http::request::Parts;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sightline_proto::common::Empty;
use sightline_proto::registry::{self, ServerName, UpdateServerRequest};
use sightline_proto::{OrInternal, Scope, Status};

use super::route::Route;
use super::{Api, ApiError, ApiResult, Authenticated, Body, Created, created, data};
use crate::Gateway;

pub fn add_routes(api: &mut Api) {
    macro_rules! route {
        ($method:literal $path:literal, $id:literal, $scope:ident, $summary:literal) => {
            Route::new(concat!($method, " /workspaces/{workspace}/mcp-servers", $path), $id, Scope::$scope, $summary)
        };
    }
    let creation = route!("POST" "", "createServer", Write, "Registers a server, without contacting it");
    api.add::<(), Vec<Server>, _>(route!("GET" "", "listServers", Read, "Lists the servers by name"), list);
    api.add::<ServerFields, Server, _>(creation.answering(StatusCode::CREATED), create);
    api.add::<(), Server, _>(route!("GET" "/{server}", "getServer", Read, "Shows a server"), show);
    api.add::<ServerFields, Server, _>(route!("PATCH" "/{server}", "updateServer", Write, "Edits a server"), update);
    api.add::<(), (), _>(route!("DELETE" "/{server}", "deleteServer", Write, "Removes it and its tools"), remove);
    api.add::<(), SyncResult, _>(route!("POST" "/{server}/sync", "syncServer", Write, "Fetches its tools"), sync);
    api.add::<(), Vec<Tool>, _>(route!("GET" "/{server}/tools", "listTools", Read, "Lists its stored tools"), tools);
    api.add::<Search, Vec<Tool>, _>(route!("POST" "/search", "searchTools", Read, "Finds tools, best first"), search);
}

/// An error in Linea's conventions: a list of messages for a bad request, and no detail of an internal failure.
struct Failure(ApiError);

impl From<ApiError> for Failure {
    fn from(mut error: ApiError) -> Failure {
        let message = &mut error.body["message"];
        if error.status == StatusCode::BAD_REQUEST {
            *message = json!([message.take()]);
        } else if error.status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!(error = message.as_str(), "a registry request failed");
            *message = json!("an internal error occurred; the server's log has the cause");
        }
        Failure(error)
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Failure {
        ApiError::from(status).into()
    }
}

impl axum::response::IntoResponse for Failure {
    fn into_response(self) -> axum::response::Response {
        self.0.into_response()
    }
}

type Answer<T = Json<Value>> = Result<T, Failure>;

/// The caller's registry, and the server that the path names, if any.
struct Addressed(registry::Client, ServerName);

impl FromRequestParts<Gateway> for Addressed {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, gateway: &Gateway) -> Answer<Addressed> {
        let Authenticated(caller) = Authenticated::from_request_parts(parts, gateway).await?;
        if parts.uri.query().is_some_and(|query| !query.is_empty()) {
            return Err(
                Status::invalid_argument("this route takes no query parameters; to search, POST to …/search").into()
            );
        }
        let path = RawPathParams::from_request_parts(parts, gateway).await.ok();
        let server = path.iter().flatten().find(|(name, _)| *name == "server").map_or("", |(_, value)| value);
        Ok(Addressed(registry::client(gateway.bus.channel(&caller)), ServerName { server: server.to_owned() }))
    }
}

/// A message as the body that has the same fields.
fn body_of<T: DeserializeOwned>(message: impl Serialize) -> Answer<T> {
    Ok(serde_json::from_value(json!(message)).or_internal("write the answer")?)
}

async fn list(Addressed(mut registry, _): Addressed) -> Answer {
    Ok(data(body_of::<Vec<Server>>(registry.list_servers(Empty {}).await?.into_inner().servers)?))
}

async fn create(Addressed(mut registry, _): Addressed, body: ApiResult<Body<ServerFields>>) -> Answer<Created> {
    let server = registry.create_server(registry::ServerFields::from(body?.0)).await?.into_inner();
    Ok(created(body_of::<Server>(server)?))
}

async fn show(Addressed(mut registry, name): Addressed) -> Answer {
    Ok(data(body_of::<Server>(registry.get_server(name).await?.into_inner())?))
}

async fn update(Addressed(mut registry, name): Addressed, body: ApiResult<Body<ServerFields>>) -> Answer {
    let request = UpdateServerRequest { server: name.server, fields: Some(body?.0.into()) };
    Ok(data(body_of::<Server>(registry.update_server(request).await?.into_inner())?))
}

async fn remove(Addressed(mut registry, name): Addressed) -> Answer<StatusCode> {
    registry.remove_server(name).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn sync(Addressed(mut registry, name): Addressed) -> Answer {
    let report = registry.sync_server(name).await?.into_inner();
    if let Some(failure) = report.failure {
        let (status, code) = match failure.kind.as_str() {
            "timeout" => (StatusCode::GATEWAY_TIMEOUT, "upstream_timeout"),
            _ => (StatusCode::BAD_GATEWAY, "upstream_error"),
        };
        let body = json!({ "code": code, "message": failure.message, "details": { "kind": failure.kind } });
        return Err(Failure(ApiError { status, body }));
    }
    let mut result: SyncResult = body_of(report)?;
    result.status = "active".to_owned();
    Ok(data(result))
}

async fn tools(Addressed(mut registry, name): Addressed) -> Answer {
    Ok(data(registry.list_tools(name).await?.into_inner().tools.into_iter().map(Tool::from).collect::<Vec<_>>()))
}

async fn search(Addressed(mut registry, _): Addressed, body: ApiResult<Body<Search>>) -> Answer {
    let found = registry.find_tools(registry::ToolQuery::from(body?.0)).await?.into_inner();
    let mut answer = data(found.tools.into_iter().map(Tool::from).collect::<Vec<_>>());
    if !found.warnings.is_empty() {
        answer.0["warnings"] = json!(found.warnings);
    }
    Ok(answer)
}
