//! Who is asking, and what they may do.

use prost::Message;
use tonic::{Request, Status};

use crate::catalog::Source;
pub use crate::common::Caller;
use crate::common::Scope;

impl Scope {
    /// The scopes that a token can hold.
    pub const GRANTABLE: [Scope; 6] =
        [Scope::Read, Scope::Write, Scope::Review, Scope::Call, Scope::Execute, Scope::Admin];

    pub fn name(self) -> String {
        self.as_str_name().to_lowercase()
    }

    pub fn parse(name: &str) -> Result<Scope, Status> {
        Self::GRANTABLE.into_iter().find(|scope| scope.name() == name).ok_or_else(|| {
            let known = Self::GRANTABLE.map(Scope::name).join(", ");
            Status::invalid_argument(format!("unknown scope `{name}`; choose from {known}"))
        })
    }
}

impl Caller {
    /// The user of this machine, who may do anything and name any folder.
    pub fn machine_user(workspace: &str) -> Caller {
        Caller {
            workspace: workspace.to_owned(),
            subject: "local".to_owned(),
            scopes: Scope::GRANTABLE.map(i32::from).to_vec(),
            local: true,
            operator: true,
            ..Caller::default()
        }
    }

    /// A service doing background work for a workspace.
    pub fn service(workspace: &str) -> Caller {
        Caller { workspace: workspace.to_owned(), subject: "service".to_owned(), ..Caller::default() }.elevated()
    }

    /// This caller, as a service acting on its behalf: same workspace and identity, every scope.
    pub fn elevated(&self) -> Caller {
        Caller { scopes: vec![Scope::Internal.into()], ..self.clone() }
    }

    /// This caller, for whom `source` is resolved: services that are given its id or name do not ask the catalog again.
    pub fn pinned_to(&self, source: &Source) -> Caller {
        Caller { pinned_source: source.encode_to_vec(), ..self.clone() }
    }

    pub fn pinned(&self) -> Option<Source> {
        Source::decode(self.pinned_source.as_slice()).ok().filter(|source| source.revision > 0)
    }

    /// Splits a request that came over the bus into its caller and its message.
    pub fn split<T>(request: Request<T>) -> Result<(Caller, T), Status> {
        let (_, mut extensions, message) = request.into_parts();
        let caller = extensions.remove().ok_or_else(|| Status::unauthenticated("the request names no caller"))?;
        Ok((caller, message))
    }

    pub fn may(&self, scope: Scope) -> bool {
        self.scopes().any(|held| held == scope || held == Scope::Internal)
    }

    pub fn require(&self, scope: Scope) -> Result<(), Status> {
        if self.may(scope) {
            return Ok(());
        }
        Err(Status::permission_denied(format!("this needs the `{}` scope; ask for a token that has it", scope.name())))
    }

    pub fn require_operator(&self) -> Result<(), Status> {
        if self.operator { Ok(()) } else { Err(Status::permission_denied("this needs an operator's token")) }
    }

    /// Refuses `what` to anyone but the user of this machine.
    pub fn require_local(&self, what: &str) -> Result<(), Status> {
        if self.local {
            return Ok(());
        }
        Err(Status::permission_denied(format!("a remote caller cannot {what}")))
    }
}
