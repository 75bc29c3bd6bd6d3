//! server-everything over each transport, and a second Sightline.

use std::process::{Command, Stdio};

use sightline_testkit::{Nats, Postgres, Process, free_port};

use super::*;

const EVERYTHING: &str = "mcp-server-everything";

async fn everything(transport: &str, path: &str) -> (Process, String) {
    let port = free_port();
    let preload = format!("--require \"{}/tests/fixtures/registry/loopback.cjs\"", env!("CARGO_MANIFEST_DIR"));
    let mut command = Command::new(EVERYTHING);
    command.arg(transport).env("PORT", port.to_string()).env("NODE_OPTIONS", preload);
    let process = Process::spawn(command.stdout(Stdio::null()).stderr(Stdio::null()));
    until("server-everything listens", async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok())
        .await;
    (process, format!("http://127.0.0.1:{port}{path}"))
}

async fn register_sync_find_and_call(variables: &[(&str, &str)]) {
    let second = Sandbox::new(&[("tax.py", "def rate():\n    return 2\n")]);
    let variables = [variables, &[("SIGHTLINE_REGISTRY_STDIO", "true")]].concat();
    let (registry, second_server, (_http, http_url), (_sse, sse_url)) = tokio::join!(
        Registry::start(&variables),
        second.serve(&["."]),
        everything("streamableHttp", "/mcp"),
        everything("sse", "/sse"),
    );
    let client = registry.server.mcp().await;
    for fields in [
        json!({ "name": "piped", "command": EVERYTHING, "args": ["stdio"], "env": { "GIVEN": "to the child" } }),
        json!({ "name": "http", "url": http_url }),
        json!({ "name": "sse", "url": sse_url, "transport": "sse" }),
        json!({ "name": "detected", "url": sse_url }),
    ] {
        let name = fields["name"].clone();
        assert!(registry.add(fields).await["toolCount"].as_u64().unwrap() >= 10);
        let found = client.call("find_tools", json!({ "query": "the sum of two numbers", "servers": [name] })).await;
        let best = &found["tools"][0];
        assert_eq!(
            json!([best["server"], best["tool"], best["inputSchema"]["required"]]),
            json!([name, "get-sum", ["a", "b"]])
        );
        let sum = json!({ "server": name, "tool": "get-sum", "arguments": { "a": 2, "b": 40 } });
        assert!(client.text("call_tool", sum).await.contains("42"));
        let image = client.result("call_tool", json!({ "server": name, "tool": "get-tiny-image" })).await;
        assert!(image.content[1].as_image().is_some_and(|image| image.mime_type == "image/png"), "{image:?}");
    }
    let environment = client.text("call_tool", json!({ "server": "piped", "tool": "get-env" })).await;
    assert!(environment.contains("to the child") && !environment.contains("SIGHTLINE_ADMIN"), "{environment}");

    registry
        .add(json!({ "name": "second", "url": format!("{}/mcp", second_server.url), "accessToken": ADMIN_TOKEN }))
        .await;
    assert_eq!(registry.search(json!({ "query": "find_node", "limit": 1 })).await, ["second/find_node"]);
    let nodes = client.call("call_tool", json!({ "tool": "find_node", "arguments": { "query": "rate" } })).await;
    assert_eq!(nodes["result"][0]["id"], "tax.py::rate");

    registry.data(Method::DELETE, "/second", Value::Null).await;
    assert!(!registry.search(json!({ "query": "find_node" })).await.iter().any(|hit| hit.starts_with("second")));
}

#[tokio::test]
async fn real_servers_work_on_sqlite() {
    register_sync_find_and_call(&[]).await;
}

#[tokio::test]
async fn real_servers_work_on_postgres_and_nats() {
    let (postgres, nats) = (Postgres::start(), Nats::start());
    register_sync_find_and_call(&[("SIGHTLINE_DATABASE_URL", &postgres.url()), ("SIGHTLINE_NATS_URL", &nats.url())])
        .await;
}

#[tokio::test]
async fn a_clients_configuration_is_imported_and_used_over_stdio() {
    let config = json!({ "mcpServers": {
        "everything": { "command": EVERYTHING },
        "broken": { "command": "sh", "args": ["-c", "echo no key like $KEY >&2"], "env": { "KEY": "hunter2" } },
        "resting": { "command": "absent", "disabled": true },
    } });
    let sandbox = Sandbox::new(&[("mcp.json", &config.to_string())]);
    let said = sandbox.fail(&["registry", "import", "mcp.json"]);
    assert!(said.contains("everything: registered") && said.contains("no key like [redacted]"), "{said}");
    let servers = sandbox.run_json(&["registry", "list", "--json"]);
    assert_eq!(
        servers.as_array().unwrap().iter().map(|server| &server["status"]).collect::<Vec<_>>(),
        ["error", "active", "inactive"]
    );
    sandbox.run(&["registry", "import", "mcp.json", "--no-sync"]);
    sandbox.run(&["registry", "remove", "broken"]);
    assert!(sandbox.run(&["registry", "sync"]).contains("(0 added, 0 updated, 0 removed)"));
    assert!(sandbox.run(&["registry", "search", "sum of numbers", "--limit", "1"]).contains("get-sum"));
    let echo = json!({ "tool": "echo", "arguments": { "message": "hello" } });
    assert_eq!(sandbox.mcp().await.text("call_tool", echo).await, "Echo: hello");
}
