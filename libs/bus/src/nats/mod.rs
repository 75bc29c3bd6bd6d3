//! The bus over NATS. It uses nothing that nats-server 2.9 lacks.

pub mod client;
mod frame;
pub mod queue;
pub mod server;

use std::fmt::Display;

use anyhow::{Context, Result};
use sightline_proto::Status;

/// Keeps trying in the background, so processes may start in any order.
pub async fn connect(address: &str) -> Result<async_nats::Client> {
    let servers: Vec<async_nats::ServerAddr> =
        address.split(',').map(str::parse).collect::<Result<_, _>>().context("SIGHTLINE_NATS_URL is invalid")?;
    let mut options = async_nats::ConnectOptions::new().name("sightline").retry_on_initial_connect();
    if let Some(server) = servers.first() {
        options = match (server.username(), server.password()) {
            (Some(user), Some(password)) => options.user_and_password(user.to_owned(), password.to_owned()),
            (Some(token), None) => options.token(token.to_owned()),
            _ => options,
        };
    }
    options.connect(servers).await.context("cannot connect to NATS; check SIGHTLINE_NATS_URL")
}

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
