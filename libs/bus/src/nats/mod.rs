//! The bus over NATS. It uses nothing that nats-server 2.9 lacks.

pub mod client;
mod connect;
mod frame;
mod inbox;
pub mod queue;
pub mod server;

use std::fmt::Display;

pub use connect::{CA, CERTIFICATE, CREDENTIALS, KEY, connect};
pub use inbox::Inbox;
use sightline_proto::Status;

pub fn unreachable(error: impl Display) -> Status {
    Status::unavailable(format!("NATS cannot be reached: {error}"))
}

fn shared_subject(service: &str, method: &str) -> String {
    format!("sightline.rpc.{service}.{method}")
}

fn instance_subject(instance: &str, service: &str, method: &str) -> String {
    format!("sightline.at.{instance}.{service}.{method}")
}

/// Where the client sends everything after its first frame. The server answers on `inbox` itself.
fn upstream_subject(inbox: &str) -> String {
    format!("{inbox}.up")
}
