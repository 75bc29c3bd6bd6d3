//! MCP itself: both protocol eras, progress, cancellation and the life of the process.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use sightline_store::Db;
use sightline_testkit::{Process, wait_until};

use crate::support::{ADMIN_TOKEN, Sandbox, fixture, modules};

/// A client that sees every line, which an SDK would hide.
struct Wire {
    process: Process,
    lines: BufReader<ChildStdout>,
}

impl Wire {
    fn start(command: &mut Command) -> Wire {
        let mut process = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()));
        Wire { lines: BufReader::new(process.0.stdout.take().unwrap()), process }
    }

    fn initialized(command: &mut Command, capabilities: Value) -> Wire {
        let mut wire = Wire::start(command);
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": { "name": "test", "version": "1" } });
        wire.send(json!({ "id": 0, "method": "initialize", "params": hello }));
        assert!(wire.receive()["result"]["instructions"].as_str().unwrap().contains("find_node"));
        wire.send(json!({ "method": "notifications/initialized" }));
        wire
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        writeln!(self.process.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn call(&mut self, id: u32, tool: &str, arguments: Value, meta: Value) {
        self.send(json!({ "id": id, "method": "tools/call", "params": { "name": tool, "arguments": arguments, "_meta": meta } }));
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.lines.read_line(&mut line).unwrap();
        let message: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("stdout is not JSON-RPC: {line:?}"));
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    fn answer(&mut self) -> Value {
        std::iter::repeat_with(|| self.receive()).find(|message| !message["id"].is_null()).unwrap()
    }
}

fn modern_meta() -> Value {
    json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} })
}

#[tokio::test]
async fn the_handshake_does_not_wait_for_the_index_and_a_tool_reports_progress_or_is_cancelled() {
    let sandbox = Sandbox::new(&[]).with("LOG_LEVEL", "debug");
    sandbox.run(&["index"]);
    modules(&sandbox.project(), 150);
    // Holding the writer's lock stands for an index that takes as long as this test likes.
    let source = sandbox.run_json(&["source", "list", "--dir", ".", "--json"])[0]["id"].as_str().unwrap().to_owned();
    let writer =
        Db::sqlite(&sandbox.path("data/sightline.db")).await.unwrap().lock(&format!("source/{source}")).await.unwrap();

    let mut wire = Wire::initialized(&mut sandbox.command(&["mcp", "."]), json!({}));
    wire.call(1, "find_node", json!({ "query": "f1" }), json!({}));
    wire.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } }));
    wire.call(2, "find_node", json!({ "query": "f149" }), json!({ "progressToken": "p" }));
    wire.send(json!({ "id": 3, "method": "ping" }));
    assert_eq!(wire.answer()["id"], 3);
    std::thread::sleep(std::time::Duration::from_millis(300));
    drop(writer);

    let mut progress = Vec::new();
    let answer = loop {
        match wire.receive() {
            message if message["method"] == "notifications/progress" => {
                progress.push(message["params"]["progress"].as_f64().unwrap())
            }
            message if !message["id"].is_null() => break message,
            _ => {}
        }
    };
    assert_eq!(
        (&answer["id"], &answer["result"]["structuredContent"]["result"][0]["name"]),
        (&json!(2), &json!("f149"))
    );
    assert!(!progress.is_empty() && progress.is_sorted_by(|a, b| a < b), "{progress:?}");
}

#[test]
fn a_request_with_half_an_emoji_is_answered() {
    let sandbox = Sandbox::new(&[("a.py", "def oven(): ...")]);
    let mut wire = Wire::initialized(&mut sandbox.command(&["mcp", "."]), json!({}));
    let params = r#"{"name": "search", "arguments": {"query": "oven \ud83d"}}"#;
    let request = format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}"#);
    writeln!(wire.process.0.stdin.as_mut().unwrap(), "{request}").unwrap();
    assert_eq!(wire.answer()["result"]["structuredContent"]["results"][0]["path"], "a.py");
}

#[test]
fn the_server_exits_when_its_client_leaves() {
    let sandbox = Sandbox::new(&[]);
    modules(&sandbox.project(), 50);
    let mut wire = Wire::initialized(&mut sandbox.command(&["mcp", "."]), json!({}));
    drop(wire.process.0.stdin.take());
    wait_until("the server exits", || wire.process.0.try_wait().unwrap().is_some());
    assert!(wire.process.0.wait().unwrap().success());
}

#[test]
fn with_no_folder_named_the_clients_root_is_used() {
    let sandbox = Sandbox::new(&[("outer.py", "def outer(): ..."), ("the root/a.py", "def inner(): ...")]);
    let mut wire = Wire::initialized(&mut sandbox.command(&["mcp"]), json!({ "roots": {} }));
    let question = wire.answer();
    assert_eq!(question["method"], "roots/list");
    wire.send(json!({ "id": question["id"], "result": { "roots": [{ "uri": format!("file://{}/the%20root", sandbox.project().display()) }] } }));
    wire.call(1, "find_node", json!({ "query": "FUNCTION" }), json!({}));
    assert_eq!(crate::support::strings(&wire.answer()["result"]["structuredContent"]["result"], "id"), ["a.py::inner"]);
}

#[test]
fn the_home_folder_is_never_crawled() {
    let sandbox = Sandbox::new(&[("app/a.py", "def f(): ...")]);
    let home = sandbox.project().display().to_string();
    let sandbox = sandbox.with("HOME", &home);
    assert!(sandbox.fail(&["index", "/"]).contains("too wide to index"));
    let mut wire = Wire::initialized(&mut sandbox.command(&["mcp"]), json!({}));
    wire.call(1, "find_node", json!({ "query": "f" }), json!({}));
    let refusal = wire.answer()["result"]["content"][0]["text"].to_string();
    assert!(refusal.contains(&home) && refusal.contains("sightline mcp DIR"), "{refusal}");
    wire.call(2, "build_graph", json!({ "project_root": "app", "output": sandbox.path("g.json") }), json!({}));
    assert_eq!(wire.answer()["result"]["structuredContent"]["nodes"], 2);
}

#[tokio::test]
async fn a_client_without_the_handshake_is_served_over_stdio_and_http() {
    let sandbox = Sandbox::new(&[("a.py", "def f(): ...")]);
    let mut wire = Wire::start(&mut sandbox.command(&["mcp", "."]));
    wire.send(json!({ "id": 1, "method": "server/discover", "params": { "_meta": modern_meta() } }));
    assert!(wire.answer()["result"]["supportedVersions"].to_string().contains("2026-07-28"));
    wire.call(2, "find_node", json!({ "query": "FUNCTION" }), modern_meta());
    assert_eq!(wire.answer()["result"]["structuredContent"]["total"], 1);
    let mut as_codex = modern_meta();
    as_codex["io.modelcontextprotocol/clientInfo"] = json!({ "name": "codex-mcp-client", "version": "1" });
    wire.call(4, "find_node", json!({ "query": "FUNCTION" }), as_codex);
    let result = wire.answer()["result"].take();
    assert!(result["structuredContent"].is_null() && result["content"].to_string().contains("a.py::f"), "{result}");
    wire.call(3, "no_such_tool", json!({}), modern_meta());
    assert_eq!(wire.answer()["error"]["code"], -32602);

    let server = sandbox.serve(&["."]).await;
    let params = json!({ "name": "find_node", "arguments": { "query": "FUNCTION" }, "_meta": modern_meta() });
    let request = reqwest::Client::new().post(format!("{}/mcp", server.url)).bearer_auth(ADMIN_TOKEN);
    let request =
        request.header("Accept", "application/json, text/event-stream").header("MCP-Protocol-Version", "2026-07-28");
    let request = request.header("Mcp-Method", "tools/call").header("Mcp-Name", "find_node");
    let response = request
        .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }))
        .send()
        .await
        .unwrap();
    assert!(response.text().await.unwrap().contains("a.py::f"));
}

#[tokio::test]
async fn every_tool_has_annotations_and_a_plain_schema() {
    let sandbox = Sandbox::new(&[]).with("SIGHTLINE_TOOLSETS", "all");
    for tool in sandbox.mcp().await.0.list_all_tools().await.unwrap() {
        assert!(tool.annotations.is_some_and(|annotations| annotations.read_only_hint.is_some()), "{}", tool.name);
        for (name, property) in tool.input_schema["properties"].as_object().unwrap() {
            let is_plain =
                property["type"].is_string() && (property["type"] != "array" || property["items"]["type"].is_string());
            assert!(is_plain && property["anyOf"].is_null() && property["$ref"].is_null(), "{}.{name}", tool.name);
        }
    }
    assert!(sandbox.fail(&["mcp", "--toolsets", "grpah"]).contains("no toolset `grpah`"));
}

#[tokio::test]
async fn the_official_python_and_typescript_clients_find_a_caller() {
    let sandbox = Sandbox::new(&[("a.py", "def callee(): ..."), ("b.py", "import a\ndef caller(): a.callee()")]);
    let server = sandbox.serve(&["."]).await;
    let ours = sandbox.command(&[]);
    for (interpreter, script) in [("python3", "clients/callers.py"), ("node", "clients/callers.cjs")] {
        for target in [env!("CARGO_BIN_EXE_sightline"), &format!("{}/mcp", server.url)] {
            let mut command = Command::new(interpreter);
            command
                .arg(fixture(script))
                .args([target, "a.py::callee"])
                .current_dir(sandbox.project())
                .env("SIGHTLINE_TOKEN", ADMIN_TOKEN);
            let output =
                command.envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?)))).output().unwrap();
            assert_eq!(
                String::from_utf8_lossy(&output.stdout),
                "b.py::caller\n",
                "{script}: {}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
    }
}

#[test]
fn the_reference_pages_are_current() {
    for page in ["tools", "settings"] {
        let written = std::fs::read_to_string(format!("{}/docs/{page}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(
            written.trim_end() == Sandbox::new(&[]).run(&["reference", page]),
            "run `sightline reference {page} > docs/{page}.md`"
        );
    }
}
