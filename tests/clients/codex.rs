//! The real Codex client, with a fake model.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use sightline_testkit::PATIENCE;

use super::*;

/// Asks for `explore`, and then keeps what it is handed. It gives its address.
async fn fake_model(handed: Arc<Mutex<Option<Value>>>) -> String {
    let answer = async move |body: Bytes| {
        let request: Value = serde_json::from_slice(&body).unwrap_or_default();
        let output =
            request["input"].as_array().into_iter().flatten().find(|item| item["type"] == "function_call_output");
        let item = match output {
            None => json!({
                "type": "function_call", "call_id": "1", "namespace": "mcp__sightline", "name": "explore",
                "arguments": json!({ "query": "Hub" }).to_string(),
            }),
            Some(output) => {
                *handed.lock().unwrap() = Some(output["output"].clone());
                json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "Done." }] })
            }
        };
        let events = [
            json!({ "type": "response.output_item.done", "item": item }),
            json!({ "type": "response.completed", "response": { "id": "1" } }),
        ];
        ([("content-type", "text/event-stream")], events.map(|event| format!("data: {event}\n\n")).concat())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    url
}

#[tokio::test]
async fn codex_as_set_up_hands_its_model_the_code() {
    let handed = Arc::default();
    let model = fake_model(Arc::clone(&handed)).await;
    let sandbox = hub();
    let home = sandbox.path("home");
    let sandbox = sandbox.with("HOME", home.to_str().unwrap()).with("CODEX_HOME", home.to_str().unwrap());
    let settings = format!(
        "model = 'fake'\nmodel_provider = 'fake'\nchatgpt_base_url = '{model}'\ncheck_for_update_on_startup = false\n\
         analytics.enabled = false\nfeatures = {{ apps = false, plugins = false }}\n\
         model_providers.fake = {{ name = 'fake', base_url = '{model}', wire_api = 'responses' }}\n\
         [mcp_servers.sightline]\nrequired = true\nstartup_timeout_sec = 60\n"
    );
    sightline_testkit::write_files(&home, &[("config.toml", &settings)]);
    sandbox.run(&["setup", "codex", "--user", "--yes"]);

    let mut codex = tokio::process::Command::new("codex");
    codex.args(["exec", "--skip-git-repo-check", "What is Hub?"]).current_dir(sandbox.project()).stdin(Stdio::null());
    codex.env_clear().env("PATH", std::env::var("PATH").unwrap()).kill_on_drop(true);
    codex.envs(sandbox.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
    // Whatever else Codex might ask of the network stays on this machine.
    codex.env("ALL_PROXY", &model).env("HTTPS_PROXY", &model).env("NO_PROXY", "127.0.0.1");
    let output = tokio::time::timeout(2 * PATIENCE, codex.output()).await.unwrap().unwrap();
    let handed = handed.lock().unwrap().take().unwrap_or_default().to_string();
    assert!(handed.contains("2     spokes = 'thirty-two'"), "{handed} {}", String::from_utf8_lossy(&output.stderr));
    assert!(sandbox.path("data/sightline.db").exists(), "SIGHTLINE_DATA did not reach the server");
}
