//! The contracts between services. Each package under `sightline/` becomes a module with its messages, its service
//! trait, `client(transport)` and `server(implementation)`. Messages also serialise to JSON under their field names.

mod caller;
mod errors;
mod wire;

pub use caller::Caller;
pub use common::Scope;
pub use errors::{OrInternal, error_code, http_status, try_again};
pub use tonic::{Code, Request, Response, Status, async_trait};
pub use wire::Pending;

include!(concat!(env!("OUT_DIR"), "/packages.rs"));

/// The encoded descriptors of all packages, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The largest message that a client or a server decodes.
pub const MAX_MESSAGE_BYTES: usize = 1 << 30;

/// Whatever carries a client's requests.
pub type Transport =
    tower::util::BoxCloneSyncService<http::Request<tonic::body::Body>, http::Response<tonic::body::Body>, Status>;

/// What an RPC handler returns.
pub type Answer<T> = Result<Response<T>, Status>;

/// The scope demanded by the RPC at `path`, such as `/sightline.graph.Graph/FindNode`.
pub fn scope_of(path: &str) -> Option<Scope> {
    RPCS.iter().find(|(rpc, _)| *rpc == path).and_then(|(_, scope)| Scope::try_from(*scope).ok())
}

/// The catalog's event topics and work queue.
pub mod topics {
    /// Carries the [`Source`](crate::catalog::Source) that has a new revision.
    pub const REVISION: &str = "revision";
    /// Carries the [`Removals`](crate::catalog::Removals) just made.
    pub const REMOVED: &str = "removed";
    /// Says that some token has been revoked.
    pub const REVOKED: &str = "revoked";
    /// The work queue of [`IndexJob`](crate::catalog::IndexJob)s.
    pub const INDEX_QUEUE: &str = "index";
}

/// Implements a service's unary RPCs by its own methods of the same names, each of the form
/// `async fn name(&self, caller: &Caller, request: Request) -> Result<Reply, Status>`.
#[macro_export]
macro_rules! rpcs {
    (impl $service:ident for $owner:ty { $($name:ident($request:ty) -> $reply:ty;)* }) => {
        #[$crate::async_trait]
        impl $service for $owner {$(
            async fn $name(&self, request: $crate::Request<$request>) -> $crate::Answer<$reply> {
                let (caller, message) = $crate::Caller::split(request)?;
                <$owner>::$name(self, &caller, message).await.map($crate::Response::new)
            }
        )*}
    };
}
