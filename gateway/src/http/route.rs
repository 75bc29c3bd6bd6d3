//! How a route is declared: what it is, who may use it, and what is noted of it.

use http::{Method, StatusCode};
use sightline_proto::{Caller, Scope, Status};

const DEFAULT_MAX_BODY_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    /// No token: the handler checks a signature instead.
    Signature,
    AnyToken,
    Scope(Scope),
    Operator,
}

impl From<Scope> for Needs {
    fn from(scope: Scope) -> Needs {
        Needs::Scope(scope)
    }
}

impl Needs {
    pub fn check(self, caller: &Caller) -> Result<(), Status> {
        match self {
            Needs::Signature | Needs::AnyToken => Ok(()),
            Needs::Scope(scope) => caller.require(scope),
            Needs::Operator => caller.require_operator(),
        }
    }

    pub fn describe(self) -> String {
        match self {
            Needs::Signature => "Needs a signature instead of a token.".to_owned(),
            Needs::AnyToken => "Needs any token.".to_owned(),
            Needs::Scope(scope) => format!("Needs the `{}` scope.", scope.name()),
            Needs::Operator => "Needs an operator's token.".to_owned(),
        }
    }
}

#[derive(Clone)]
pub struct Route {
    pub method: Method,
    path: &'static str,
    /// Names it in the OpenAPI document, the audit log and the metrics.
    pub id: &'static str,
    pub needs: Needs,
    pub summary: &'static str,
    pub status: StatusCode,
    /// Names and meanings.
    pub query: &'static [(&'static str, &'static str)],
    pub max_body_bytes: usize,
    pub is_audited: bool,
}

impl Route {
    /// `line` is a method and a path. A path that does not start with `/workspaces` means the token's workspace, and
    /// is also served below `/workspaces/{workspace}`.
    pub fn new(line: &'static str, id: &'static str, needs: impl Into<Needs>, summary: &'static str) -> Route {
        let (method, path) = line.split_once(' ').expect("a method and a path");
        let (method, needs): (Method, Needs) = (method.parse().expect("a method"), needs.into());
        Route {
            status: if method == Method::DELETE { StatusCode::NO_CONTENT } else { StatusCode::OK },
            is_audited: method != Method::GET && ![Scope::Read.into(), Needs::AnyToken].contains(&needs),
            query: &[],
            max_body_bytes: DEFAULT_MAX_BODY_BYTES,
            method,
            path,
            id,
            needs,
            summary,
        }
    }

    pub fn answering(self, status: StatusCode) -> Route {
        Route { status, ..self }
    }

    pub fn with_query(self, query: &'static [(&'static str, &'static str)]) -> Route {
        Route { query, ..self }
    }

    pub fn with_body_up_to(self, max_body_bytes: usize) -> Route {
        Route { max_body_bytes, ..self }
    }

    /// For a step that changes nothing that anyone can see.
    pub fn unaudited(self) -> Route {
        Route { is_audited: false, ..self }
    }

    /// Each with its operation id.
    pub fn paths(&self) -> Vec<(String, String)> {
        let mut paths = vec![(self.path.to_owned(), self.id.to_owned())];
        if !self.path.starts_with("/workspaces") {
            paths.push((format!("/workspaces/{{workspace}}{}", self.path), format!("{}InWorkspace", self.id)));
        }
        paths
    }
}
