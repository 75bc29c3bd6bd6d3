//! Tokens and the audit log, in this machine's store or at a team endpoint.

use anyhow::Result;
use reqwest::Method;
use sightline_proto::catalog::{self, AuditEntry, AuditQuery, CreateTokenRequest, NewToken, Token, TokenName};
use sightline_proto::common::Empty;

use crate::remote::Remote;

pub enum Admin {
    Local(catalog::Client),
    Remote(Remote),
}

impl Admin {
    pub async fn create_token(self, request: CreateTokenRequest) -> Result<NewToken> {
        match self {
            Admin::Local(mut catalog) => Ok(catalog.create_token(request).await?.into_inner()),
            Admin::Remote(remote) => remote.send(Method::POST, "/tokens", &request).await,
        }
    }

    pub async fn list_tokens(self) -> Result<Vec<Token>> {
        match self {
            Admin::Local(mut catalog) => Ok(catalog.list_tokens(Empty {}).await?.into_inner().tokens),
            Admin::Remote(remote) => remote.send(Method::GET, "/tokens", &()).await,
        }
    }

    pub async fn revoke_token(self, name: String) -> Result<()> {
        match self {
            Admin::Local(mut catalog) => Ok(catalog.revoke_token(TokenName { name }).await.map(drop)?),
            Admin::Remote(remote) => remote.send(Method::DELETE, &format!("/tokens/{name}"), &()).await,
        }
    }

    pub async fn list_audit(self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        match self {
            Admin::Local(mut catalog) => Ok(catalog.list_audit(query).await?.into_inner().entries),
            Admin::Remote(remote) => {
                let path = format!("/audit?limit={}&before={}", query.limit, query.before.replace('+', "%2B"));
                remote.send(Method::GET, &path, &()).await
            }
        }
    }
}
