//! Sightline and lineai-mcp-server, given the same calls, send the same requests.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use super::fake_host::{status, success};
use super::*;

fn calls() -> Vec<(&'static str, Value)> {
    let seeds = json!(["m1", "é \"2\""]);
    vec![
        (CAPABILITIES, json!({})),
        (CAPABILITIES, json!({ "materializedViewId": "-7" })),
        (METHOD, json!({ "method": "total", "class": "shop.Cart", "workspace": "My Shop/é ~*&" })),
        (METHOD, json!({ "method": "total", "workspace": "My Shop/é ~*&" })),
        (METHOD, json!({ "method": "<init> +", "materialized_view_id": "v 1", "workspace": "unused" })),
        (DATABASE, json!({ "entity_type": "table", "name": "orders", "table_or_view": "unsent" })),
        (DATABASE, json!({ "entity_type": "view", "name": "open orders" })),
        (DATABASE, json!({ "entity_type": "column", "name": "id", "table_or_view": "orders" })),
        ("lineai-graph-search", json!({ "q": " total ", "limit": 0, "prefer_latest_scan": false, "scan_space": "" })),
        ("lineai-graph-search", json!({ "query": "a", "q": "b", "identity_prefix": " shop| " })),
        ("lineai-graph-impact", json!({ "seed_node_ids": seeds })),
        ("lineai-graph-impact", json!({ "seed_node_ids": seeds, "direction": "both", "depth": 2, "scan_space": "s" })),
        (
            "lineai-graph-path-explain",
            json!({ "from_node_id": "a", "to_node_id": "b", "max_depth": 3, "scan_space": "s" }),
        ),
        ("lineai-graph-validate-change-scope", json!({ "seed_node_ids": seeds, "proposed_change_summary": " x\ny " })),
        ("lineai-graph-owners", json!({ "nodeId": " m1", "identity_prefix": "shop ", "scan_space": "s" })),
    ]
}

/// The requests that a server makes, and the text of its graph tools.
async fn observe(command: impl Fn(&str) -> Command) -> (Vec<fake_host::Seen>, Vec<String>) {
    let host = FakeHost::start().await;
    host.hits(
        "shortname",
        json!([{ "id": "hit", "name": "total", "identity": "shop|Cart|total()", "properties": { "id": "m1" } }]),
    );
    host.graph("m1", json!([total()]), &[]);
    host.graph("t1", json!([node("t1", "db|sales|orders", "Table", json!({}))]), &[]);
    for route in ["table", "view", "column"] {
        host.hits(route, json!([{ "id": "t1", "name": "orders", "properties": { "id": "other" } }]));
    }
    let reply = || success(json!({ "z": [1, { "b": null, "a": "é" }], "id": 9007199254740993_i64, "empty": {} }));
    for route in ["capabilities", "search", "path", "validate-change-scope", "owners"] {
        host.on(&format!("/graph/{route}"), [reply()]);
    }
    host.on("/graph/impact", [status(403, "expired"), reply()]);
    let (client, mut texts) = (Client::stdio(command(&host.url)).await, Vec::new());
    for (tool, arguments) in calls() {
        let text = client.text(tool, arguments).await;
        texts.extend(tool.contains("graph").then(|| text.trim_end().to_owned()));
    }
    (host.take_seen(), texts)
}

#[tokio::test]
async fn all_fifteen_routes_get_the_requests_that_lineai_mcp_server_sends() {
    let sandbox = sandbox_for("");
    let ours = observe(|url| {
        let mut command = sandbox.command(&["mcp", "."]);
        command.env("LINEAI_SERVER_HOST", url);
        command
    });
    let theirs = observe(|url| {
        let pythons = std::env::var("SIGHTLINE_PYTHONS").expect("scripts/test installs lineai-mcp-server");
        let mut command = Command::new(format!("{pythons}/lineai-mcp-server/bin/lineai-mcp-server"));
        command.env_clear().stderr(Stdio::null()).env("LINEAI_TEST_MODE", "1");
        command.envs([("LINEAI_SERVER_HOST", url), ("LINEAI_USERNAME", "reader"), ("LINEAI_PASSWORD", PASSWORD)]);
        command
    });
    let ((our_requests, our_texts), (their_requests, their_texts)) = tokio::join!(ours, theirs);

    for (ours, theirs) in our_requests.iter().zip(&their_requests) {
        assert_eq!(ours, theirs);
    }
    assert_eq!(our_requests.len(), their_requests.len());
    assert_eq!(our_texts, their_texts);
    let routes = our_requests.iter().map(|seen| seen.line.split('?').next().unwrap().replace("/t1/", "/m1/"));
    assert_eq!(routes.collect::<BTreeSet<_>>().len(), 15);
}
