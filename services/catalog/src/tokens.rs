//! Bearer tokens. A secret is 256 random bits, so one fast hash is all that needs storing.

use sightline_proto::catalog::{CreateTokenRequest, NewToken, Secret, Token, TokenName, Tokens};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Scope, Status, topics};
use sightline_store::{Row, format_time, new_id, now_ms, params};

use crate::{Catalog, Result, check_name};

const COLUMNS: &str = "id, name, scopes, created_at, expires_at, revoked_at, operator";

fn token(row: &Row) -> Result<Token> {
    Ok(Token {
        id: row.get(0)?,
        name: row.get(1)?,
        scopes: row.get::<String>(2)?.split(',').map(str::to_owned).collect(),
        created_at: format_time(row.get(3)?),
        expires_at: row.get::<Option<i64>>(4)?.map(format_time),
        revoked_at: row.get::<Option<i64>>(5)?.map(format_time),
        operator: row.flag(6)?,
    })
}

fn hash(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_string()
}

impl Catalog {
    pub async fn create_token(&self, caller: &Caller, request: CreateTokenRequest) -> Result<NewToken> {
        check_name("token", &request.name)?;
        if request.operator {
            caller.require_operator()?;
        }
        if request.scopes.is_empty() {
            return Err(Status::invalid_argument("a token needs at least one scope"));
        }
        for scope in &request.scopes {
            // Nobody hands out more than they hold.
            caller.require(Scope::parse(scope)?)?;
        }
        let secret = format!("sl_{}", hex::encode(rand::random::<[u8; 32]>()));
        let now = now_ms();
        let expiry = request
            .expires_in_seconds
            .map(|seconds| now + i64::from(u32::try_from(seconds).unwrap_or(u32::MAX)) * 1000);
        let insert = format!(
            "INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6, $7, $8, NULL) ON CONFLICT DO NOTHING RETURNING {COLUMNS}"
        );
        let scopes = request.scopes.join(",");
        let values =
            params![new_id(), &caller.workspace, &request.name, hash(&secret), scopes, request.operator, now, expiry];
        let mut tx = self.db.begin().await?;
        let taken = || Status::already_exists(format!("there is already a token `{}`; revoke it first", request.name));
        let row = tx.first(&insert, values).await?.ok_or_else(taken)?;
        tx.commit().await?;
        Ok(NewToken { token: Some(token(&row)?), secret })
    }

    pub async fn list_tokens(&self, caller: &Caller, _: Empty) -> Result<Tokens> {
        let query = format!("SELECT {COLUMNS} FROM tokens WHERE workspace = $1 ORDER BY created_at");
        let rows = self.db.all(&query, params![&caller.workspace]).await?;
        Ok(Tokens { tokens: rows.iter().map(token).collect::<Result<_>>()? })
    }

    pub async fn revoke_token(&self, caller: &Caller, TokenName { name }: TokenName) -> Result<Empty> {
        let revoke = "UPDATE tokens SET revoked_at = $3
                      WHERE workspace = $1 AND (name = $2 OR id = $2) AND revoked_at IS NULL AND operator <= $4";
        match self.db.execute(revoke, params![&caller.workspace, &name, now_ms(), caller.operator]).await? {
            0 => Err(Status::not_found(format!("there is no live token `{name}` that you may revoke"))),
            _ => {
                self.bus.publish(topics::REVOKED, &Empty {}).await;
                Ok(Empty {})
            }
        }
    }

    pub async fn authenticate(&self, _: &Caller, Secret { secret }: Secret) -> Result<Caller> {
        let query = format!(
            "SELECT {COLUMNS}, workspace FROM tokens
             WHERE hash = $1 AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > $2)"
        );
        let row = self.db.first(&query, params![hash(&secret), now_ms()]).await?;
        let row = row.ok_or_else(|| Status::unauthenticated("the token is unknown, expired or revoked"))?;
        let Token { name, scopes, operator, .. } = token(&row)?;
        let scopes = scopes.iter().filter_map(|scope| Scope::parse(scope).ok()).map(i32::from).collect();
        Ok(Caller { workspace: row.get(7)?, subject: name, scopes, operator, ..Caller::default() })
    }
}
