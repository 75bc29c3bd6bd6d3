//! A store from each release, in `tests/fixtures/stores/VERSION`. Every later version must read all of each.

use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};
use sightline_store::Db;

use crate::support::{ADMIN_TOKEN, Client, Sandbox, Server, fixture, strings};

const PRICING: &str = "def round_price(cents):\n    return cents // 5 * 5\n\ndef quote(rule):\n    return round_price(rule())\n\ndef member():\n    return 7\n";
const SECRET: &str = "only the upstream may see this";
/// A fake MCP server, whose one tool gives its secret back.
const FAKE_UPSTREAM: &str = r#"
import json, os, sys
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
    "tools/list": {"tools": [{"name": "reveal", "description": "Tell the password", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": os.environ["SECRET"]}]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
"#;

fn team() -> Sandbox {
    Sandbox::new(&[]).with("SIGHTLINE_REGISTRY_STDIO", "true")
}

fn copy(from: &Path, to: &Path) {
    assert!(std::process::Command::new("cp").arg("-R").args([from, to]).status().unwrap().success());
}

async fn act(client: &Client, action: &str, mut arguments: Value) -> Value {
    arguments["action"] = json!(action);
    client.call("agent_workspace", arguments).await
}

async fn rest(server: &Server, method: Method, path: &str, body: Value) -> Value {
    let (status, mut answer) = server.rest(method, &format!("/workspaces/default{path}"), ADMIN_TOKEN, body).await;
    assert!(status < 300, "{path}: {answer}");
    answer["data"].take()
}

/// A pushed source has no folder, so the store names no path of the machine that wrote it.
fn push(server: &Server, pricing: &str) -> Sandbox {
    let files =
        [("pricing.py", pricing), ("Coins.md", "Decision: round_price rounds down, as the tills lack small coins.\n")];
    let laptop = Sandbox::new(&files).with("SIGHTLINE_TOKEN", ADMIN_TOKEN);
    laptop.run(&["push", "--remote", &server.url, "--name", "shop"]);
    laptop
}

async fn stop(mut server: Server) {
    let stop = move || {
        server.process.end_with(libc::SIGTERM);
        server.process.0.wait().unwrap();
    };
    tokio::task::spawn_blocking(stop).await.unwrap();
}

async fn fill(server: &Server) {
    push(server, "def quote(): ...\n");
    let laptop = push(server, PRICING);
    let call = json!({
        "from_file": "pricing.py", "from_qualname": "quote", "from_line": 5,
        "to_file": "pricing.py", "to_qualname": "member", "to_line": 7,
        "is_async": false, "mechanism": "call", "count": 3,
    });
    laptop.write(&[("log.json", &json!([call]).to_string())]);
    laptop.run(&["trace", "--remote", &server.url, "--name", "ci", "--log", "log.json"]);

    let client = Client::http(&format!("{}/mcp?toolsets=all", server.url), ADMIN_TOKEN).await;
    client.call("build_graph", json!({ "output": "kept.json" })).await;
    client.call("search", json!({ "query": "coins" })).await;
    client.call("create_profile", json!({ "name": "money", "keywords": "price coins" })).await;
    act(&client, "ingest_artifacts", json!({ "artifacts": [{ "content": "Fact: the safe opens at nine each day." }] }))
        .await;
    act(&client, "record_trace", json!({ "trace": { "task": "Mend the receipt printer", "status": "done" } })).await;
    for (kind, action) in [("memory_item", "apply_review_items"), ("memory_candidate", "reject_review_items")] {
        let id = act(&client, "review_next", json!({ "kind": kind })).await["items"][0]["id"].clone();
        act(&client, action, json!({ "item_ids": [id], "dry_run": false })).await;
    }
    client.call("scan_vault", json!({})).await;
    let upstream =
        json!({ "name": "vault", "command": "python3", "args": ["-c", FAKE_UPSTREAM], "env": { "SECRET": SECRET } });
    rest(server, Method::POST, "/mcp-servers", upstream).await;
    rest(server, Method::POST, "/mcp-servers/vault/sync", Value::Null).await;
}

async fn assert_whole(store: &Path) {
    let sandbox = team();
    copy(&store.join("data"), &sandbox.path("data"));
    assert!(!sandbox.stored_text().contains(SECRET));
    assert_eq!(strings(&sandbox.run_json(&["workspace", "list", "--json"]), "name"), ["default", "other"]);
    let server = sandbox.serve(&[]).await;
    let tokens: Value = serde_json::from_slice(&std::fs::read(store.join("tokens.json")).unwrap()).unwrap();
    let token = |name: &str| tokens[name].as_str().unwrap();
    assert_eq!(server.rest(Method::GET, "/sources", token("revoked"), Value::Null).await.0, 401);
    let client = Client::http(&format!("{}/mcp?toolsets=all", server.url), token("agent")).await;
    assert!(client.error("build_graph", json!({ "output": "new.json" })).await.contains("`write` scope"));

    let report = client.call("impact", json!({ "targets": ["round_price"] })).await;
    assert_eq!(strings(&report["affected"], "name"), ["quote"]);
    // A version that reads files by other rules makes one more revision.
    assert!(matches!(report["revision"].as_u64(), Some(2 | 3)), "{report}");
    assert_eq!(strings(&report["notes"], "path"), ["approval-1", "Coins.md"]);
    let traced = client.call("get_context", json!({ "node_id": "member", "trace": "ci" })).await;
    assert!(traced["edges"].as_array().unwrap().iter().any(|edge| edge["call_count"] == 3), "{traced}");
    assert_eq!(client.call("find_node", json!({ "graph_path": "kept.json", "query": "FUNCTION" })).await["total"], 3);
    assert_eq!(client.call("search", json!({ "query": "tills" })).await["results"][0]["path"], "Coins.md");
    assert!(client.text("read_file", json!({ "path": "pricing.py" })).await.contains("cents // 5 * 5"));

    for (query, status) in [("coins", "approved"), ("safe", "unreviewed"), ("printer", "unreviewed")] {
        assert_eq!(
            act(&client, "search_memory", json!({ "query": query })).await["results"][0]["review_status"],
            status
        );
    }
    let summary = &act(&client, "history", json!({})).await["summary"];
    assert_eq!(json!([summary["active_approvals"], summary["rejections"]]), json!([1, 1]));
    assert!(client.text("list_profiles", json!({})).await.contains("price coins"));
    assert_eq!(client.call("find_tools", json!({ "query": "password" })).await["tools"][0]["tool"], "reveal");
    assert_eq!(server.mcp().await.text("call_tool", json!({ "tool": "reveal" })).await, SECRET);

    // Its fingerprints of code must still match, and it must take new revisions.
    let checks =
        async || act(&client, "review_next", json!({ "kind": "memory_check" })).await["summary"]["total"].clone();
    assert_eq!(checks().await, 0);
    push(&server, "def quote(): ...\n");
    assert_eq!(checks().await, 1);
    assert_eq!(strings(&client.call("scan_vault", json!({})).await["dead_references"], "source"), ["Coins.md"]);
}

#[tokio::test]
async fn the_store_of_each_release_is_read_whole() {
    assert!(
        fixture("stores").join(env!("CARGO_PKG_VERSION")).exists(),
        "this version has no store; see CONTRIBUTING.md"
    );
    for store in std::fs::read_dir(fixture("stores")).unwrap() {
        assert_whole(&store.unwrap().path()).await;
    }
}

#[tokio::test]
async fn a_file_that_was_stored_as_plain_text_is_parsed_once_its_language_is_known() {
    let sandbox = team();
    let server = sandbox.serve(&[]).await;
    let laptop = Sandbox::new(&[("pricing.txt", "def round_price = 5\ndef quote = round_price\n")]);
    laptop.with("SIGHTLINE_TOKEN", ADMIN_TOKEN).run(&["push", "--remote", &server.url, "--name", "shop"]);
    stop(server).await;
    // This is what a version without Ruby leaves: the text and no facts. No folder is there to be read again.
    let store = Db::sqlite(&sandbox.path("data/sightline.db")).await.unwrap();
    for change in [
        "UPDATE files SET path = 'pricing.rb'",
        "UPDATE sources SET extractors = replace(extractors, ' ruby/', ' other/')",
        "UPDATE link_states SET linker = replace(linker, ' ruby/', ' other/')",
    ] {
        store.execute(change, Vec::new()).await.unwrap();
    }
    let server = sandbox.serve(&[]).await;
    let report = server.mcp().await.call("impact", json!({ "targets": ["round_price"] })).await;
    assert_eq!(strings(&report["affected"], "id"), ["pricing.rb::quote"]);
}

#[tokio::test]
#[ignore = "writes a fixture"]
async fn write_this_versions_store() {
    let store = fixture("stores").join(env!("CARGO_PKG_VERSION"));
    assert!(!store.exists(), "a released store never changes; if this one is unreleased, delete it first");
    let sandbox = team();
    sandbox.run(&["workspace", "create", "other"]);
    let [agent, revoked] = ["agent", "revoked"].map(|name| sandbox.run(&["token", "create", name]));
    sandbox.run(&["token", "revoke", "revoked"]);
    let server = sandbox.serve(&[]).await;
    fill(&server).await;
    stop(server).await;

    std::fs::create_dir_all(store.join("data")).unwrap();
    let compact = format!("VACUUM INTO '{}'", store.join("data/sightline.db").display());
    Db::sqlite(&sandbox.path("data/sightline.db")).await.unwrap().execute(&compact, Vec::new()).await.unwrap();
    copy(&sandbox.path("data/search"), &store.join("data/search"));
    std::fs::write(store.join("tokens.json"), format!("{:#}\n", json!({ "agent": agent, "revoked": revoked })))
        .unwrap();
    let database = std::fs::read(store.join("data/sightline.db")).unwrap();
    for folder in [&std::env::temp_dir(), Path::new(env!("CARGO_MANIFEST_DIR"))] {
        assert!(
            !String::from_utf8_lossy(&database).contains(folder.to_str().unwrap()),
            "it names {}",
            folder.display()
        );
    }
    assert_whole(&store).await;
}
