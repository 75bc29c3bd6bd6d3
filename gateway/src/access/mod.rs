//! Who a bearer token stands for, in which workspace, and how much they may ask.

mod cache;
mod grants;
mod issuer;
mod limits;
mod oidc;

use cache::Cache;
pub use limits::Limits;
pub use oidc::Oidc;
use sightline_bus::Bus;
use sightline_proto::catalog::{self, Secret, Workspace, WorkspaceName};
use sightline_proto::{Caller, Code, Status};
use sightline_settings::{Setting, Settings};
use subtle::ConstantTimeEq;

use crate::Gateway;

pub const ADMIN_TOKEN: Setting =
    Setting::new("SIGHTLINE_ADMIN_TOKEN", "The operator's bearer token. `serve` makes and shows one if there is none.");

pub fn settings() -> Vec<Setting> {
    [&[ADMIN_TOKEN], oidc::SETTINGS, limits::SETTINGS].concat()
}

pub struct Access {
    pub oidc: Option<Oidc>,
    pub limits: Limits,
    tokens: Cache<Caller>,
    workspaces: Cache<Workspace>,
}

impl Access {
    pub fn new(bus: &Bus, settings: &Settings) -> anyhow::Result<Access> {
        // Without NATS, asking is cheap, and a revocation by another process would go unheard.
        let caches = bus.is_clustered();
        Ok(Access {
            oidc: Oidc::new(settings)?,
            limits: Limits::new(settings)?,
            tokens: Cache::new(caches),
            workspaces: Cache::new(caches),
        })
    }
}

/// The caller, inside `workspace` if one is named. Each call counts against the caller's rate limit.
pub(crate) async fn authenticate(gateway: &Gateway, token: &str, workspace: Option<&str>) -> Result<Caller, Status> {
    let is_admin =
        gateway.settings.get(ADMIN_TOKEN).is_some_and(|admin| admin.as_bytes().ct_eq(token.as_bytes()).into());
    if is_admin {
        let workspace = find_workspace(gateway, workspace.unwrap_or("default")).await?.id;
        return Ok(Caller { subject: "admin".to_owned(), local: false, ..Caller::machine_user(&workspace) });
    }
    match gateway.access.oidc.as_ref().filter(|_| token.contains('.')) {
        Some(oidc) => signed_in(gateway, oidc, token, workspace).await,
        None => token_holder(gateway, token, workspace).await,
    }
}

async fn token_holder(gateway: &Gateway, token: &str, workspace: Option<&str>) -> Result<Caller, Status> {
    let ask = async { Ok(catalog(gateway).authenticate(Secret { secret: token.to_owned() }).await?.into_inner()) };
    let caller = gateway.access.tokens.get(&gateway.bus, token, ask).await?;
    gateway.access.limits.count_request(&caller)?;
    let Some(name) = workspace else { return Ok(caller) };
    match find_workspace(gateway, name).await {
        Ok(found) if caller.operator || found.id == caller.workspace => Ok(Caller { workspace: found.id, ..caller }),
        Err(error) if caller.operator || error.code() != Code::NotFound => Err(error),
        // The same answer whether or not it exists.
        _ => {
            gateway.bus.audit(&caller, "enter workspace", name).finish("forbidden").await;
            Err(Status::permission_denied("the token belongs to another workspace"))
        }
    }
}

async fn signed_in(gateway: &Gateway, oidc: &Oidc, token: &str, workspace: Option<&str>) -> Result<Caller, Status> {
    let user = oidc.verify(token, workspace).await?;
    let name = workspace.map_or_else(|| user.home(), Ok)?;
    let caller = match find_workspace(gateway, name).await {
        Ok(found) => user.caller_in(&found),
        Err(error) if user.is_operator() || error.code() != Code::NotFound => return Err(error),
        Err(_) => None,
    };
    let refusal = || Status::permission_denied(format!("none of your groups may enter a workspace `{name}`"));
    let caller = caller.ok_or_else(refusal)?;
    gateway.access.limits.count_request(&caller)?;
    Ok(caller)
}

async fn find_workspace(gateway: &Gateway, name: &str) -> Result<Workspace, Status> {
    let ask =
        async { Ok(catalog(gateway).find_workspace(WorkspaceName { name: name.to_owned() }).await?.into_inner()) };
    gateway.access.workspaces.get(&gateway.bus, name, ask).await
}

fn catalog(gateway: &Gateway) -> catalog::Client {
    catalog::client(gateway.bus.channel(&Caller::service("")))
}
