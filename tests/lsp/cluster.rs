//! Remote callers, with two gateways and two lsp replicas.
#![expect(deprecated, reason = "clients with the handshake still subscribe this way")]

use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::model::{ProtocolVersion, SubscribeRequestParams, SubscriptionFilter};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::{Value, json};
use sightline_testkit::{Nats, PATIENCE};

use super::{Listener, at, errors, hear, read, with_fake};
use crate::support::{ADMIN_TOKEN, Client, Sandbox, Server};

struct Cluster {
    gateways: [Server; 2],
    replicas: [Server; 2],
    sandbox: Sandbox,
    _catalog: Server,
    _nats: Nats,
}

impl Cluster {
    async fn start(files: &[(&str, &str)]) -> Cluster {
        let nats = Nats::start();
        let sandbox =
            with_fake("utf-16", files).with("SIGHTLINE_NATS_URL", &nats.url()).with("SIGHTLINE_LSP_REMOTE", "true");
        // A killed replica leaves its checkout behind.
        let scratch = sandbox.path("tmp");
        std::fs::create_dir(&scratch).unwrap();
        let sandbox = sandbox.with("TMPDIR", scratch.to_str().unwrap()).with("SIGHTLINE_LSP_TIMEOUT_SECONDS", "600");
        let catalog = sandbox.serve(&[".", "--role", "catalog,indexer"]).await;
        let pair = async |role| [sandbox.serve(&["--role", role]).await, sandbox.serve(&["--role", role]).await];
        Cluster {
            replicas: pair("lsp").await,
            gateways: pair("gateway").await,
            sandbox,
            _catalog: catalog,
            _nats: nats,
        }
    }

    fn transport(&self, gateway: usize) -> StreamableHttpClientTransport<reqwest::Client> {
        let config = StreamableHttpClientTransportConfig::with_uri(format!("{}/mcp", self.gateways[gateway].url));
        StreamableHttpClientTransport::with_client(reqwest::Client::new(), config.auth_header(ADMIN_TOKEN))
    }

    fn token(&self, name: &str, scopes: &str) -> String {
        self.sandbox.run(&["token", "create", name, "--scopes", scopes])
    }
}

#[tokio::test]
async fn subscribers_on_one_gateway_hear_of_an_error_made_through_the_other() {
    let mut cluster = Cluster::start(&[("src/a.py", "count: int = 1\n")]).await;
    let uri = "lsp-diagnostics:///src/a.py";
    let writer = cluster.gateways[1].mcp().await;
    assert!(errors(&writer, "src/a.py").await.is_empty());

    let (listener, mut heard) = Listener::new();
    let old = listener.serve(cluster.transport(0)).await.unwrap();
    old.subscribe(SubscribeRequestParams::new(uri)).await.unwrap();
    hear(&mut heard, uri).await;
    let lifecycle = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    let new = ().serve_with_lifecycle(cluster.transport(0), lifecycle).await.unwrap();
    let mut filter = SubscriptionFilter::new();
    filter.resource_subscriptions = Some(vec![uri.to_owned()]);
    let mut subscription = new.listen(filter).await.unwrap();
    let mut next = async || json!(tokio::time::timeout(PATIENCE, subscription.next()).await.unwrap().unwrap());
    assert_eq!(next().await["params"]["uri"], uri);

    writer.call("open_document", json!({ "file_path": "src/a.py", "text": "count: int = 'one'\n" })).await;
    hear(&mut heard, uri).await;
    assert_eq!(next().await["params"]["uri"], uri);
    for _ in 0..6 {
        let text = read(&old, uri).await;
        assert!(text.contains("\"file:///src/a.py\"") && text.contains("not assignable"), "{text}");
    }

    let url = format!("{}/mcp", cluster.gateways[0].url);
    let other = Client::http(&url, &cluster.token("other", "execute")).await;
    assert!(errors(&other, "src/a.py").await.is_empty(), "unsaved text is its caller's alone");
    assert!(other.error("get_diagnostics", json!({ "file_path": "../a.py" })).await.contains("inside the source"));
    let patch = other.call("rename_symbol", json!({ "symbol": "count", "new_name": "n", "apply": true })).await;
    assert_eq!(patch["diff"], "--- a/src/a.py\n+++ b/src/a.py\n@@ -1 +1 @@\n-count: int = 1\n+n: int = 1\n");
    assert_eq!(patch["applied"], false);
    let reader = Client::http(&url, &cluster.token("reader", "read")).await;
    assert!(reader.error("get_diagnostics", json!({})).await.contains("`execute` scope"));

    // Whichever replica held the session, it dies in one of the two rounds.
    for index in 0..2 {
        let replacement = cluster.sandbox.serve(&["--role", "lsp"]).await;
        cluster.replicas[index] = replacement;
        writer.text("get_info_on_location", at("src/a.py", 1, 1)).await;
    }
    assert!(errors(&writer, "src/a.py").await.is_empty(), "the new session starts from the revision");
}

#[tokio::test]
async fn a_session_id_works_on_any_gateway_for_its_own_caller() {
    let cluster = Cluster::start(&[("a.fake", "hang bad\n")]).await;
    let http = reqwest::Client::new();
    let post = |gateway: &Server, token: &str, mut message: Value| {
        message["jsonrpc"] = json!("2.0");
        let request = http.post(format!("{}/mcp", gateway.url)).bearer_auth(token).json(&message);
        request.header("accept", "application/json, text/event-stream").timeout(PATIENCE)
    };
    let [first, second] = &cluster.gateways;
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let greeted = post(first, ADMIN_TOKEN, json!({ "id": 1, "method": "initialize", "params": hello })).send().await;
    let session = greeted.unwrap().headers()["mcp-session-id"].clone();
    let send = async |gateway, token, message| {
        post(gateway, token, message).header("mcp-session-id", &session).send().await.unwrap()
    };
    let other = cluster.token("other", "execute");
    assert_eq!(send(second, &other, json!({ "id": 2, "method": "ping" })).await.status(), 404);

    let subscribe =
        json!({ "id": 3, "method": "resources/subscribe", "params": { "uri": "lsp-diagnostics:///a.fake" } });
    assert!(send(second, ADMIN_TOKEN, subscribe).await.text().await.unwrap().contains("\"result\""));
    let latecomer = cluster.sandbox.serve(&["--role", "gateway"]).await;
    let request =
        http.get(format!("{}/mcp", latecomer.url)).bearer_auth(ADMIN_TOKEN).header("mcp-session-id", &session);
    let mut stream = request.timeout(PATIENCE).send().await.unwrap();
    while !String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap()).contains("resources/updated") {}

    let hang = json!({ "name": "get_info_on_location", "arguments": at("a.fake", 1, 1) });
    let call = async {
        send(first, ADMIN_TOKEN, json!({ "id": 4, "method": "tools/call", "params": hang })).await.text().await
    };
    let cancel = async {
        loop {
            tokio::time::sleep(Duration::from_millis(200)).await;
            send(second, ADMIN_TOKEN, json!({ "method": "notifications/cancelled", "params": { "requestId": 4 } }))
                .await;
        }
    };
    tokio::select! {
        answer = call => assert!(answer.unwrap().contains("cancelled")),
        () = cancel => {}
    }
}

#[tokio::test]
async fn remote_callers_need_the_operators_switch() {
    let sandbox = with_fake("utf-16", &[("a.fake", "")]);
    let server = sandbox.serve(&["."]).await;
    let refusal = server.mcp().await.error("get_diagnostics", json!({ "file_path": "a.fake" })).await;
    assert!(refusal.contains("SIGHTLINE_LSP_REMOTE"), "{refusal}");
}
