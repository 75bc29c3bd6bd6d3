//! Turns a bearer token into a caller, inside the workspace that the route names.

use axum::extract::{FromRequestParts, RawPathParams};
use http::header::AUTHORIZATION;
use http::request::Parts;
use sightline_proto::catalog::{self, Secret, WorkspaceName};
use sightline_proto::{Caller, Status};
use sightline_settings::Setting;
use subtle::ConstantTimeEq;

use super::ApiError;
use crate::Gateway;

pub const ADMIN_TOKEN: Setting =
    Setting::new("SIGHTLINE_ADMIN_TOKEN", "The operator's bearer token. `serve` makes and shows one if there is none.");

/// The caller of a route. A `{workspace}` in the path must be one that the token may enter.
pub struct Authenticated(pub Caller);

impl FromRequestParts<Gateway> for Authenticated {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Gateway) -> Result<Authenticated, ApiError> {
        let path = RawPathParams::from_request_parts(parts, gateway).await.ok();
        let workspace = path.iter().flatten().find(|(name, _)| *name == "workspace").map(|(_, value)| value);
        let token =
            bearer(parts).ok_or_else(|| Status::unauthenticated("send a token as `Authorization: Bearer …`"))?;
        Ok(Authenticated(authenticate(gateway, token, workspace).await?))
    }
}

fn bearer(parts: &Parts) -> Option<&str> {
    let (scheme, token) = parts.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

async fn authenticate(gateway: &Gateway, token: &str, workspace: Option<&str>) -> Result<Caller, Status> {
    let mut catalog = catalog::client(gateway.bus.channel(&Caller::service("")));
    let is_admin =
        gateway.settings.get(ADMIN_TOKEN).is_some_and(|admin| admin.as_bytes().ct_eq(token.as_bytes()).into());
    let caller = match is_admin {
        true => Caller { subject: "admin".to_owned(), local: false, ..Caller::machine_user("") },
        false => catalog.authenticate(Secret { secret: token.to_owned() }).await?.into_inner(),
    };
    let Some(name) = workspace.or(is_admin.then_some("default")) else { return Ok(caller) };
    let workspace = catalog.find_workspace(WorkspaceName { name: name.to_owned() }).await?.into_inner().id;
    if workspace != caller.workspace && !caller.operator {
        return Err(Status::permission_denied("the token belongs to another workspace"));
    }
    Ok(Caller { workspace, ..caller })
}
