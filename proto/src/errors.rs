//! Errors travel as gRPC statuses. This is how each kind reads to MCP and REST callers.

use std::fmt::Display;

use tonic::{Code, Status};

/// The stable name of an error kind.
pub fn error_code(code: Code) -> &'static str {
    kind(code).0
}

pub fn http_status(code: Code) -> u16 {
    kind(code).1
}

fn kind(code: Code) -> (&'static str, u16) {
    match code {
        Code::InvalidArgument | Code::OutOfRange => ("bad_request", 400),
        Code::Unauthenticated => ("unauthorized", 401),
        Code::PermissionDenied => ("forbidden", 403),
        Code::NotFound => ("not_found", 404),
        Code::AlreadyExists | Code::Aborted => ("conflict", 409),
        Code::FailedPrecondition => ("failed_precondition", 412),
        Code::ResourceExhausted => ("rate_limited", 429),
        Code::Cancelled => ("cancelled", 499),
        Code::Unimplemented => ("unsupported", 501),
        Code::Unavailable => ("unavailable", 503),
        Code::DeadlineExceeded => ("timeout", 504),
        Code::Ok | Code::Unknown | Code::Internal | Code::DataLoss => ("internal_error", 500),
    }
}

/// A refusal for now, which tells people in words, and programs in `retry-after`, how long to wait.
pub fn try_again(cause: impl Display, seconds: u64) -> Status {
    let mut status = Status::resource_exhausted(format!("{cause}; try again in {seconds} s"));
    status.metadata_mut().insert("retry-after", seconds.into());
    status
}

/// Turns a failure that the caller did not cause into a status that says what was being done.
pub trait OrInternal<T> {
    fn or_internal(self, doing: &str) -> Result<T, Status>;
}

impl<T, E: Display> OrInternal<T> for Result<T, E> {
    fn or_internal(self, doing: &str) -> Result<T, Status> {
        self.map_err(|error| Status::internal(format!("failed to {doing}: {error}")))
    }
}
