//! `sightline trace`, and traces on a team endpoint.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use reqwest::Method;
use sightline_testkit::Process;

use super::*;
use crate::support::ADMIN_TOKEN;

const SAMPLE: &str = "contextai-graph/project";

#[tokio::test]
async fn a_server_runs_code_only_when_switched_on_and_only_in_a_copy() {
    let sandbox = sandbox_of(SAMPLE);
    sandbox.write(&[("litter.py", "import main\nopen('litter.txt', 'w')\nmain.checkout()\n")]);
    let reader = sandbox.run(&["token", "create", "reader"]);
    let server = sandbox.serve(&["."]).await;
    let refused = trace(&server.mcp().await, "3.13", json!({ "target": "main.py" })).await;
    assert!(refused["error"].as_str().unwrap().contains("SIGHTLINE_TRACE_REMOTE"), "{refused}");
    drop(server);

    let sandbox = sandbox.with("SIGHTLINE_TRACE_REMOTE", "true");
    let server = sandbox.serve(&["."]).await;
    let reader = Client::http(&format!("{}/mcp", server.url), &reader).await;
    assert!(reader.error("run_trace", json!({ "target": "main.py" })).await.contains("`execute` scope"));
    let client = server.mcp().await;
    assert_eq!(steps(&trace(&client, "3.13", json!({ "target": "litter.py" })).await)[1], "<module> > checkout");
    assert!(!sandbox.project().join("litter.txt").exists());
    let by_host_path = trace(&client, "3.13", json!({ "target": sandbox.project().join("main.py") })).await;
    assert_eq!(by_host_path["code"], "bad_request");
    assert!(
        client
            .error("merge_trace", json!({ "call_log": fixture("contextai-graph/call_log.json") }))
            .await
            .contains("not_found")
    );
}

#[tokio::test]
async fn a_log_recorded_elsewhere_is_sent_to_a_server_that_runs_nothing() {
    let team = sandbox_of(SAMPLE);
    let server = team.serve(&["."]).await;
    let laptop = sandbox_of(SAMPLE).with("SIGHTLINE_TOKEN", ADMIN_TOKEN);
    laptop
        .write(&[("store.py", &(std::fs::read_to_string(laptop.project().join("store.py")).unwrap() + "# edited\n"))]);
    let url = format!("{}/workspaces/default/mcp", server.url);
    let mut command = laptop.command(&["trace", "--remote", &url, "--name", "ci", "--", &python("3.11"), "main.py"]);
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && output.stdout == b"7\n" && said.contains("since the trace"), "{said}");

    let (client, overlay) = (server.mcp().await, json!({ "trace": "ci" }));
    assert!(edge_source(&client, overlay.clone(), "pricing.py::quote", "pricing.py::member").await.is_some());
    assert!(edge_source(&client, overlay, "main.py::checkout", "store.py::Basket::put").await.is_none());
    assert_eq!(server.rest(Method::GET, "/traces", ADMIN_TOKEN, Value::Null).await.1["data"][0]["name"], "ci");
    assert_eq!(server.rest(Method::DELETE, "/workspaces/default/traces/ci", ADMIN_TOKEN, Value::Null).await.0, 204);

    let laptop = laptop.with("SIGHTLINE_TOKEN", "wrong");
    assert!(laptop.fail(&["trace", "--remote", &url, "--", &python("3.11"), "main.py"]).contains("401"));
    laptop.with("SIGHTLINE_TOKEN", ADMIN_TOKEN).run(&["trace", "--remote", &server.url, "--log", "call_log.json"]);
}

#[test]
fn a_long_running_app_is_recorded_until_it_is_stopped() {
    let app = "import time\ndef handle():\n    print('up', flush=True)\nhandle()\ntime.sleep(600)\n";
    let sandbox = Sandbox::new(&[("app.py", app)]);
    let mut command = sandbox.command(&["trace", "--name", "app", "-o", "log.json", "--", &python("3.13"), "app.py"]);
    let mut process = Process::spawn(command.stdout(Stdio::piped()));
    BufReader::new(process.0.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    process.end_with(libc::SIGTERM);
    assert_eq!(process.0.wait().unwrap().code(), Some(128 + libc::SIGTERM));
    let log: Value = serde_json::from_slice(&std::fs::read(sandbox.project().join("log.json")).unwrap()).unwrap();
    assert_eq!(
        json!([log[0]["from_qualname"], log[0]["to_qualname"], log[0]["count"]]),
        json!(["<module>", "handle", 1])
    );
    let context = sandbox.run_json(&["call", "get_context", r#"{"node_id": "app.py::handle", "trace": "app"}"#]);
    assert_eq!(context["edges"][0]["runtime_confirmed"], true);
    assert!(sandbox.fail(&["trace", "--", "true"]).contains("started no Python"));
}
