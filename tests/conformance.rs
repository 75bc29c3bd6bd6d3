//! MCP's own conformance suite. docs/clients.md says which of its scenarios do not apply.

use std::process::Command;

use serde_json::Value;

use crate::support::{ADMIN_TOKEN, Sandbox, fixture};

const SCENARIOS: [&str; 13] = [
    "server-initialize",
    "server-session-lifecycle",
    "server-stateless",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
    "http-header-validation",
    "caching",
    "ping",
    "logging-set-level",
    "tools-list",
    "prompts-list",
    "resources-list",
    "sep-2164-resource-not-found",
];

#[tokio::test]
async fn the_scenarios_that_apply_to_any_server_pass() {
    let sandbox = Sandbox::new(&[("a.py", "def f(): ...")]).with("SIGHTLINE_LSP_REMOTE", "true");
    let server = sandbox.serve(&["."]).await;
    let variable = |name| std::env::var(name).expect("scripts/test installs the suite");
    for scenario in SCENARIOS {
        let results = sandbox.path(scenario);
        let output = Command::new(variable("SIGHTLINE_NODE_22"))
            .arg(fixture("clients/with_token.cjs"))
            .arg(format!("{}/mcp", server.url))
            .arg(variable("SIGHTLINE_TOOLS") + "/node/node_modules/.bin/conformance")
            .args(["server", "--scenario", scenario, "--output-dir"])
            .arg(&results)
            .env("SIGHTLINE_TOKEN", ADMIN_TOKEN)
            .output()
            .unwrap();
        let run = std::fs::read_dir(&results).unwrap_or_else(|_| panic!("{output:?}")).next().unwrap().unwrap();
        let checks: Vec<Value> =
            serde_json::from_slice(&std::fs::read(run.path().join("checks.json")).unwrap()).unwrap();
        assert!(checks.iter().any(|check| check["status"] == "SUCCESS"), "{scenario}: {checks:?}");
        for check in checks.iter().filter(|check| check["status"] == "FAILURE" || check["status"] == "WARNING") {
            let needs_a_test_tool = check["errorMessage"].to_string().contains("does not list the diagnostic tool");
            assert!(needs_a_test_tool, "{scenario}: {check}");
        }
    }
}
