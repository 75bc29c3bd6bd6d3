//! How an upstream fails.

use sightline_net::{Refusal, describe, refusal_in};
use sightline_proto::registry::UpstreamFailure;

use super::MAX_MESSAGE_BYTES;
use crate::secrets::Secrets;

const MAX_TEXT_CHARACTERS: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Connect,
    Auth,
    Protocol,
    Limit,
    Timeout,
    /// The server no longer knows the session, and did not act on the request.
    SessionGone,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
    /// The HTTP status, if that is what failed.
    pub status: Option<u16>,
}

impl Failure {
    pub fn new(kind: Kind, message: impl Into<String>) -> Failure {
        Failure { kind, message: message.into(), status: None }
    }

    pub(super) fn too_large() -> Failure {
        Failure::new(Kind::Limit, format!("the server sent a message of over {} MiB", MAX_MESSAGE_BYTES >> 20))
    }

    /// Cut only after the secrets are out, so that no part of one is left.
    pub(super) fn redacted(self, secrets: &Secrets) -> Failure {
        let message = secrets.redact(&self.message).replace(char::is_control, " ");
        Failure { message: format!("{:.MAX_TEXT_CHARACTERS$}", message.trim()), ..self }
    }

    pub fn describe(&self, server: &str) -> UpstreamFailure {
        let (kind, advice) = match self.kind {
            Kind::Connect => ("connect", ""),
            Kind::Auth => ("auth", "; give it new credentials, then sync it"),
            Kind::Protocol | Kind::SessionGone => ("protocol", ""),
            Kind::Limit => ("limit", ""),
            Kind::Timeout => ("timeout", ""),
        };
        UpstreamFailure {
            kind: kind.to_owned(),
            message: format!("the server `{server}` failed: {}{advice}", self.message),
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Failure {
        Failure::new(Kind::Connect, refusal.to_string())
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Failure {
        let broken = || Failure::new(Kind::Connect, format!("the connection failed: {}", describe(&error)));
        refusal_in(&error).cloned().map_or_else(broken, Failure::from)
    }
}
