use std::process::Command;
use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::Value;
use sightline_testkit::{PATIENCE, Process, free_port};

use super::Client;

pub const ADMIN_TOKEN: &str = "the-admin-token-of-the-tests";

/// A running `sightline serve`, killed when dropped.
pub struct Server {
    pub process: Process,
    pub url: String,
}

impl Server {
    pub async fn start(mut command: Command) -> Server {
        let address = format!("127.0.0.1:{}", free_port());
        let mut server =
            Server { process: Process::spawn(command.args(["--listen", &address])), url: format!("http://{address}") };
        let started = Instant::now();
        while !reqwest::get(format!("{}/readyz", server.url)).await.is_ok_and(|response| response.status().is_success())
        {
            assert!(server.process.0.try_wait().unwrap().is_none(), "the server exited");
            assert!(started.elapsed() < PATIENCE, "the server never became ready");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        server
    }

    /// A client with the admin token.
    pub async fn mcp(&self) -> Client {
        Client::http(&format!("{}/mcp", self.url), ADMIN_TOKEN).await
    }

    /// One REST request, giving the status and the JSON body. A null `body` is not sent.
    pub async fn rest(&self, method: Method, path: &str, token: &str, body: Value) -> (u16, Value) {
        let request = reqwest::Client::new().request(method, format!("{}{path}", self.url)).bearer_auth(token);
        let response = if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }
}
