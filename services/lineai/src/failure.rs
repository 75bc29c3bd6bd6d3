//! Why a call gave no report.

use sightline_proto::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Configuration,
    Network,
    Credentials,
    Permission,
    WorkspaceNotFound,
    NoDefaultView,
    InvalidResponse,
    Timeout,
    GatewayTimeout,
    RateLimited,
    Host,
    /// The host has the route, and says that it lacks what was named.
    NotFound,
    GraphNotDeployed,
    StaleCursor,
}

impl Kind {
    pub fn code(self) -> &'static str {
        match self {
            Kind::Configuration => "configuration",
            Kind::Network => "network",
            Kind::Credentials => "auth",
            Kind::Permission => "permission",
            Kind::WorkspaceNotFound => "mv_not_found",
            Kind::NoDefaultView => "mv_no_default",
            Kind::InvalidResponse => "invalid_response",
            Kind::Timeout => "timeout",
            Kind::GatewayTimeout => "gateway_timeout",
            Kind::RateLimited => "rate_limited",
            Kind::Host => "http_error",
            Kind::NotFound => "not_found",
            Kind::GraphNotDeployed => "not_deployed",
            Kind::StaleCursor => "stale_cursor",
        }
    }
}

/// Which step failed, where that decides the page's heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The search for a `Method`, `Table`, `View` or `Column`.
    Search(&'static str),
    Graph,
    Other,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
    pub step: Step,
    /// Such as `GET /api/materialized-view/default`.
    pub route: Option<String>,
    pub status: Option<u16>,
    /// The host's own words, with credentials taken out.
    pub excerpt: Option<String>,
}

impl Failure {
    pub fn new(kind: Kind, message: impl Into<String>) -> Failure {
        Failure { kind, message: message.into(), step: Step::Other, route: None, status: None, excerpt: None }
    }

    pub fn during(self, step: Step) -> Failure {
        Failure { step, ..self }
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Failure {
        Failure::new(Kind::Configuration, format!("the workspace's host cannot be read: {}", status.message()))
    }
}
