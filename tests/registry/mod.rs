//! The registry, against the protocol's reference server, a second Sightline and a fake.

mod calls;
pub mod fake_upstream;
mod real_servers;
mod routes;
mod syncing;

use fake_upstream::{FakeUpstream, Fault, tool};
use reqwest::Method;
use serde_json::{Value, json};
use sightline_store::{Db, Row};
use sightline_testkit::PATIENCE;

use crate::support::{ADMIN_TOKEN, Sandbox, Server, until};

/// A server, and the registry of its workspace `default`.
struct Registry {
    server: Server,
    sandbox: Sandbox,
}

impl Registry {
    async fn start(variables: &[(&str, &str)]) -> Registry {
        let sandbox = variables.iter().fold(Sandbox::new(&[]), |sandbox, (name, value)| sandbox.with(name, value));
        Registry { server: sandbox.serve(&[]).await, sandbox }
    }

    async fn send(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        self.server.rest(method, &format!("/workspaces/default/mcp-servers{path}"), ADMIN_TOKEN, body).await
    }

    /// The `data` of a request that must succeed.
    async fn data(&self, method: Method, path: &str, body: Value) -> Value {
        let (status, mut answer) = self.send(method, path, body).await;
        assert!(status < 300, "{path}: {answer}");
        answer["data"].take()
    }

    async fn get(&self, path: &str) -> Value {
        self.data(Method::GET, path, Value::Null).await
    }

    async fn sync(&self, name: &str) -> Value {
        self.data(Method::POST, &format!("/{name}/sync"), Value::Null).await
    }

    /// The status and `details.kind` of a sync that must fail.
    async fn failed_sync(&self, name: &str) -> Value {
        let (status, answer) = self.send(Method::POST, &format!("/{name}/sync"), Value::Null).await;
        json!([status, answer["error"]["details"]["kind"]])
    }

    /// Registers a server and syncs it.
    async fn add(&self, fields: Value) -> Value {
        let server = self.data(Method::POST, "", fields).await;
        self.sync(server["id"].as_str().unwrap()).await
    }

    async fn rows(&self, query: &str) -> Vec<Row> {
        Db::sqlite(&self.sandbox.path("data/sightline.db")).await.unwrap().all(query, Vec::new()).await.unwrap()
    }

    /// Each hit as `server/tool`.
    async fn search(&self, body: Value) -> Vec<String> {
        let hits = self.data(Method::POST, "/search", body).await;
        let name = |hit: &Value| format!("{}/{}", hit["serverName"].as_str().unwrap(), hit["name"].as_str().unwrap());
        hits.as_array().unwrap().iter().map(name).collect()
    }
}

fn mail_tools() -> Vec<Value> {
    vec![
        tool("send", "Send an email message"),
        tool("fax", "Transmit a page by telephone"),
        tool("list", "List folders"),
    ]
}
