//! One process per role, and two gateways behind a balancer that alternates between them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use reqwest::Method;
use serde_json::json;
use sightline_testkit::{Nats, Postgres};

use super::*;
use crate::support::{fixture, strings};

pub const SERVICES: [&str; 11] = [
    "catalog",
    "indexer",
    "embedder",
    "graph",
    "search",
    "lsp",
    "knowledge",
    "registry",
    "tracer",
    "insight",
    "lineai",
];

pub struct Cluster {
    pub roles: BTreeMap<&'static str, Server>,
    pub sandbox: Sandbox,
    pub nats: Nats,
    pub postgres: Postgres,
}

impl Cluster {
    /// A gateway, and these services.
    pub async fn start(services: &[&'static str], variables: &[(&str, &str)]) -> Cluster {
        let (nats, postgres) = (Nats::start(), Postgres::start());
        let sandbox =
            Sandbox::new(&[]).with("SIGHTLINE_NATS_URL", &nats.url()).with("SIGHTLINE_DATABASE_URL", &postgres.url());
        let sandbox = variables.iter().fold(sandbox, |sandbox, (name, value)| sandbox.with(name, value));
        let mut cluster = Cluster { roles: BTreeMap::new(), sandbox, nats, postgres };
        let start = async |role: &&'static str| (*role, cluster.process(role).await);
        cluster.roles =
            futures::future::join_all(services.iter().chain(&["gateway"]).map(start)).await.into_iter().collect();
        cluster
    }

    /// As a pod would be: with a disk of its own, and a log in `ROLE.log`.
    pub async fn process(&self, role: &str) -> Server {
        let mut command = self.sandbox.command(&["serve", "--role", role]);
        let log = std::fs::File::options().create(true).append(true).open(self.sandbox.path(&format!("{role}.log")));
        command.env("SIGHTLINE_DATA", self.sandbox.path(role)).env("OTEL_SERVICE_NAME", role).stderr(log.unwrap());
        Server::start(command).await
    }

    pub fn gateway(&self) -> &Server {
        &self.roles["gateway"]
    }

    pub fn log(&self, role: &str) -> String {
        std::fs::read_to_string(self.sandbox.path(&format!("{role}.log"))).unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for role in self.roles.keys().filter(|_| std::thread::panicking()) {
            eprintln!("--- {role}\n{}", self.log(role));
        }
    }
}

async fn balancer(gateways: [&Server; 2]) -> String {
    let (urls, turn) = (gateways.map(|gateway| gateway.url.clone()), Arc::new(AtomicUsize::new(0)));
    let pass_on = async move |request: Request| {
        let (head, body) = request.into_parts();
        let url = format!("{}{}", urls[turn.fetch_add(1, Ordering::Relaxed) % 2], head.uri);
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let response = reqwest::Client::new().request(head.method, url).headers(head.headers).body(body).send().await;
        axum::http::Response::from(response.unwrap()).map(Body::new)
    };
    listen(Router::new().fallback(pass_on)).await
}

#[tokio::test]
async fn every_toolset_works_through_either_gateway_and_a_dead_service_fails_alone() {
    let switches = [("SIGHTLINE_LSP_REMOTE", "true"), ("SIGHTLINE_TRACE_REMOTE", "true")];
    let mut cluster = Cluster::start(&SERVICES, &switches).await;
    let second = cluster.process("gateway").await;
    let url = balancer([cluster.gateway(), &second]).await;
    let tree = laptop(&[("Pricing.md", "# Pricing\n\n`checkout` rounds half up.\n")]);
    for file in ["main.py", "pricing.py", "store.py"] {
        std::fs::copy(fixture("contextai-graph/project").join(file), tree.project().join(file)).unwrap();
    }
    tree.run_apart(&["push", "--remote", &url]).await;

    let elsewhere = Sandbox::new(&[("far.py", "def far_away(): ...")]);
    let upstream = elsewhere.serve(&["."]).await;
    let fields = json!({ "name": "far", "url": format!("{}/mcp", upstream.url), "accessToken": ADMIN_TOKEN });
    for (path, body) in [("", fields), ("/far/sync", json!(null))] {
        let (status, answer) =
            second.rest(Method::POST, &format!("/workspaces/default/mcp-servers{path}"), ADMIN_TOKEN, body).await;
        assert!(status < 300, "{answer}");
    }

    // A tool, its arguments, a part of its answer, and the service that it cannot do without.
    let calls = [
        ("run_trace", json!({ "target": "main.py" }), "checkout", "tracer"),
        ("navigate", json!({ "kind": "definition", "symbol": "checkout" }), "main.py", "lsp"),
        ("lineai-method-impact", json!({ "method": "checkout" }), "main.py", "lineai"),
        ("find_tools", json!({ "query": "find_node" }), "find_node", "registry"),
        ("call_tool", json!({ "tool": "find_node", "arguments": { "query": "far" } }), "far_away", "registry"),
        ("impact", json!({ "targets": ["checkout"] }), "Pricing.md", "insight"),
        ("explore", json!({ "query": "checkout" }), "def checkout", "insight"),
        ("scan_vault", json!({}), "Pricing.md", "knowledge"),
        ("explain_node", json!({ "path": "Pricing.md" }), "Pricing", "knowledge"),
        ("search", json!({ "query": "rounds" }), "Pricing.md", "search"),
        ("get_context", json!({ "node_id": "main.py::checkout" }), "pricing.py", "graph"),
    ];
    let endpoint = format!("{url}/mcp?toolsets=all");
    let eras = [Client::http(&endpoint, ADMIN_TOKEN).await, Client::without_handshake(&endpoint, ADMIN_TOKEN).await];
    for client in &eras {
        for (tool, arguments, part, _) in calls.iter().flat_map(|call| [call, call]) {
            let text = client.text(tool, arguments.clone()).await;
            assert!(text.contains(part), "{tool}: {text}");
        }
        assert!(strings(&json!(client.0.list_all_tools().await.unwrap()), "name").contains(&"impact".to_owned()));
    }

    // From the top down, so that the last call depends on none of the dead until its own turn.
    for (tool, arguments, _, service) in &calls {
        eras[1].call("get_context", calls[calls.len() - 1].1.clone()).await;
        cluster.roles.remove(service);
        let error = eras[0].error(tool, arguments.clone()).await;
        assert!(error.contains(&format!("the {service} service")), "{tool}: {error}");
    }
}
