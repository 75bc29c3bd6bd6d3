//! What the model is shown, in each client.

mod codex;
mod every_tool;

use std::collections::HashSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{ADMIN_TOKEN, Client, Sandbox, fixture};

const MAX_BYTES: usize = 24_000;
const HUB_USERS: usize = 700;

/// A class that many functions use, and as many tests.
fn hub() -> Sandbox {
    let users = |kind: &str| -> String {
        (0..HUB_USERS).map(|number| format!("def {kind}_with_a_long_name_{number}():\n    Hub()\n")).collect()
    };
    Sandbox::new(&[
        ("hub.py", "class Hub:\n    spokes = 'thirty-two'\n"),
        ("users.py", &format!("from hub import Hub\n{}", users("user"))),
        ("test_hub.py", &format!("from hub import Hub\n{}", users("test"))),
    ])
}

async fn is_text_only(client: Client) -> bool {
    let result = client.result("explore", json!({ "query": "Hub" })).await;
    assert!(result.content[0].as_text().unwrap().text.contains("thirty-two"));
    result.structured_content.is_none()
}

#[tokio::test]
async fn the_typescript_client_under_each_name_sees_source_and_reads_a_hub_to_its_end() {
    let sandbox = hub().with("SIGHTLINE_TOKEN", ADMIN_TOKEN);
    let server = sandbox.serve(&["."]).await;
    let (url, ours) = (format!("{}/mcp", server.url), sandbox.command(&[]));
    let binary = env!("CARGO_BIN_EXE_sightline");
    let ways: [&[&str]; 3] = [&[binary, "mcp", "."], &[&url], &[binary, "mcp", "--remote", &url, "--no-push"]];
    for name in ["claude-code", "codex-mcp-client", "Visual Studio Code"] {
        for way in ways {
            let mut command = Command::new("node");
            command.arg(fixture("clients/pages.cjs")).args([name, "Hub", "Hub"]).args(way);
            command.current_dir(sandbox.project());
            let output =
                command.envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?)))).output().unwrap();
            assert!(output.status.success(), "{name} {way:?}: {}", String::from_utf8_lossy(&output.stderr));
            let texts: Vec<String> = serde_json::from_slice(&output.stdout).unwrap();
            assert!(texts[0].contains("spokes = 'thirty-two'") && texts.iter().all(|text| text.len() <= MAX_BYTES));
            let spans = texts[1..].iter().flat_map(|text| text.split('`'));
            let ids: Vec<&str> = spans.filter(|span| span.contains("_with_a_long_name_")).collect();
            assert_eq!(ids.iter().collect::<HashSet<_>>().len(), 2 * HUB_USERS, "{name} {way:?}");
        }
    }
}

#[tokio::test]
async fn a_flag_or_the_url_chooses_the_results_whatever_the_clients_name() {
    let sandbox = hub().with("SIGHTLINE_TOKEN", ADMIN_TOKEN);
    let server = sandbox.serve(&["."]).await;
    for (results, name) in [("text", "other"), ("structured", "claude-code")] {
        let (plain, url) = (format!("{}/mcp", server.url), format!("{}/mcp?results={results}", server.url));
        for arguments in [
            &["mcp", ".", "--results", results][..],
            &["mcp", "--remote", &url, "--no-push"],
            &["mcp", "--remote", &plain, "--no-push", "--results", results],
        ] {
            let client = Client::stdio_named(name, sandbox.command(arguments)).await;
            assert_eq!(is_text_only(client).await, results == "text", "{arguments:?}");
        }
        assert_eq!(is_text_only(Client::without_handshake(&url, ADMIN_TOKEN).await).await, results == "text");
    }
    assert!(sandbox.fail(&["mcp", "--results", "json"]).contains("expected `structured` or `text`"));
}

#[tokio::test]
async fn a_structured_result_stands_alone_and_stays_whole() {
    let sandbox = hub();
    let client = sandbox.mcp().await;
    let explored = client.call("explore", json!({ "query": "Hub" })).await;
    assert_eq!(explored["code"][0]["text"], "class Hub:\n    spokes = 'thirty-two'");
    for (tool, arguments) in [("impact", json!({ "targets": ["Hub"] })), ("lineai-graph-search", json!({ "q": "Hub" }))]
    {
        assert_eq!(client.call(tool, arguments.clone()).await["markdown"], client.text(tool, arguments).await);
    }
    let tests: Value = client.call("impact", json!({ "targets": ["Hub"] })).await["tests"].take();
    assert_eq!(tests.as_array().unwrap().len(), HUB_USERS);
    let file = client.text("read_file", json!({ "path": "users.py" })).await;
    assert_eq!(file, std::fs::read_to_string(sandbox.project().join("users.py")).unwrap());
}
