//! What the identity provider's groups may do, and where.

use std::collections::BTreeSet;
use std::str::FromStr;

use anyhow::{Context, anyhow};
use sightline_proto::catalog::Workspace;
use sightline_proto::{Caller, Scope, Status};

/// `GROUP=WORKSPACE:SCOPE+SCOPE` or `GROUP=operator`. The group `*` is everyone who can sign in.
#[derive(Clone)]
pub struct Grant {
    group: String,
    /// None for an operator, who may enter any.
    workspace: Option<String>,
    scopes: Vec<Scope>,
}

impl FromStr for Grant {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Grant> {
        let form = || format!("`{text}` must read GROUP=WORKSPACE:SCOPE+SCOPE or GROUP=operator");
        let (group, rights) = text.rsplit_once('=').filter(|(group, _)| !group.is_empty()).with_context(form)?;
        let group = group.trim().to_owned();
        if rights.trim() == "operator" {
            return Ok(Grant { group, workspace: None, scopes: Scope::GRANTABLE.to_vec() });
        }
        let (workspace, scopes) = rights.split_once(':').with_context(form)?;
        let scope = |name: &str| Scope::parse(name.trim()).map_err(|error| anyhow!("{}", error.message()));
        let scopes = scopes.split('+').map(scope).collect::<Result<_, _>>()?;
        Ok(Grant { group, workspace: Some(workspace.trim().to_owned()), scopes })
    }
}

/// Someone whom the issuer vouches for.
pub struct User {
    subject: String,
    grants: Vec<Grant>,
}

impl User {
    /// `asked` narrows the grants to these scopes, unless it is empty.
    pub fn new(subject: String, groups: &[&str], asked: &[Scope], all: &[Grant]) -> User {
        let is_member = |grant: &&Grant| grant.group == "*" || groups.contains(&grant.group.as_str());
        let mut grants: Vec<Grant> = all.iter().filter(is_member).cloned().collect();
        for grant in grants.iter_mut().filter(|_| !asked.is_empty()) {
            grant.scopes.retain(|scope| asked.contains(scope));
        }
        User { subject, grants }
    }

    pub fn is_operator(&self) -> bool {
        self.grants.iter().any(|grant| grant.workspace.is_none() && grant.scopes.contains(&Scope::Admin))
    }

    /// The workspace meant by a route that names none.
    pub fn home(&self) -> Result<&str, Status> {
        let names: BTreeSet<&str> =
            self.grants.iter().map(|grant| grant.workspace.as_deref().unwrap_or("default")).collect();
        match Vec::from_iter(names).as_slice() {
            [] => Err(Status::permission_denied("none of your groups has a grant here; ask the operator")),
            [only] => Ok(only),
            several if several.contains(&"default") => Ok("default"),
            several => Err(Status::invalid_argument(format!(
                "name a workspace, as in /workspaces/NAME/mcp; yours are {}",
                several.join(", ")
            ))),
        }
    }

    pub fn caller_in(&self, workspace: &Workspace) -> Option<Caller> {
        let applies = |grant: &&Grant| {
            grant.workspace.as_ref().is_none_or(|name| [&workspace.name, &workspace.id].contains(&name))
        };
        let scopes: BTreeSet<i32> =
            self.grants.iter().filter(applies).flat_map(|grant| &grant.scopes).map(|scope| *scope as i32).collect();
        (!scopes.is_empty()).then(|| Caller {
            workspace: workspace.id.clone(),
            subject: self.subject.clone(),
            scopes: scopes.into_iter().collect(),
            operator: self.is_operator(),
            ..Caller::default()
        })
    }
}
