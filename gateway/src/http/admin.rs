//! REST for workspaces, tokens and the audit log.

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query};
use http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use sightline_proto::catalog::{
    AuditEntry, AuditQuery, CreateTokenRequest, NewToken, Token, TokenName, Workspace, WorkspaceName,
};
use sightline_proto::common::Empty;
use sightline_proto::{Scope, Status};

use super::route::{Needs, Route};
use super::sources::{Catalog, Named};
use super::{Api, ApiResult, Authenticated, Body, Created, created, data};

pub fn add_routes(api: &mut Api) {
    api.add::<(), Identity, _>(Route::new("GET /me", "getCaller", Needs::AnyToken, "Says whom a token stands for"), me);
    api.add::<(), Vec<Workspace>, _>(
        Route::new(
            "GET /workspaces",
            "listWorkspaces",
            Scope::Read,
            "Lists the token's workspace, or an operator's all",
        ),
        list_workspaces,
    );
    api.add::<WorkspaceName, Workspace, _>(
        Route::new("POST /workspaces", "createWorkspace", Needs::Operator, "Makes an empty workspace")
            .answering(StatusCode::CREATED),
        create_workspace,
    );
    api.add::<(), (), _>(
        Route::new("DELETE /workspaces/{name}", "deleteWorkspace", Needs::Operator, "Removes a workspace and its data"),
        remove_workspace,
    );
    api.add::<(), Vec<Token>, _>(
        Route::new("GET /tokens", "listTokens", Scope::Admin, "Lists tokens, without their secrets"),
        list_tokens,
    );
    api.add::<CreateTokenRequest, NewToken, _>(
        Route::new("POST /tokens", "createToken", Scope::Admin, "Makes a token with some of the caller's own scopes")
            .answering(StatusCode::CREATED),
        create_token,
    );
    api.add::<(), (), _>(
        Route::new("DELETE /tokens/{name}", "revokeToken", Scope::Admin, "Ends a token"),
        revoke_token,
    );
    api.add::<(), Vec<AuditEntry>, _>(
        Route::new("GET /audit", "listAudit", Scope::Admin, "Lists who did what, newest first")
            .with_query(&[("limit", "Default: 100."), ("before", "Only entries older than this RFC 3339 time.")]),
        list_audit,
    );
}

#[derive(Serialize, JsonSchema)]
struct Identity {
    subject: String,
    /// Its id.
    workspace: String,
    scopes: Vec<String>,
    operator: bool,
}

async fn me(Authenticated(caller): Authenticated) -> ApiResult {
    let scopes = caller.scopes().map(Scope::name).collect();
    Ok(data(Identity { scopes, subject: caller.subject, workspace: caller.workspace, operator: caller.operator }))
}

async fn list_workspaces(Catalog(mut catalog): Catalog) -> ApiResult {
    Ok(data(catalog.list_workspaces(Empty {}).await?.into_inner().workspaces))
}

async fn create_workspace(Catalog(mut catalog): Catalog, Body(name): Body<WorkspaceName>) -> ApiResult<Created> {
    Ok(created(catalog.create_workspace(name).await?.into_inner()))
}

async fn remove_workspace(Catalog(mut catalog): Catalog, Path(Named { name }): Path<Named>) -> ApiResult<StatusCode> {
    catalog.remove_workspace(WorkspaceName { name }).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn list_tokens(Catalog(mut catalog): Catalog) -> ApiResult {
    Ok(data(catalog.list_tokens(Empty {}).await?.into_inner().tokens))
}

async fn create_token(Catalog(mut catalog): Catalog, Body(request): Body<CreateTokenRequest>) -> ApiResult<Created> {
    Ok(created(catalog.create_token(request).await?.into_inner()))
}

async fn revoke_token(Catalog(mut catalog): Catalog, Path(Named { name }): Path<Named>) -> ApiResult<StatusCode> {
    catalog.revoke_token(TokenName { name }).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn list_audit(Catalog(mut catalog): Catalog, query: Result<Query<AuditQuery>, QueryRejection>) -> ApiResult {
    let Query(query) = query.map_err(|rejection| Status::invalid_argument(rejection.body_text()))?;
    Ok(data(catalog.list_audit(query).await?.into_inner().entries))
}
