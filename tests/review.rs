//! `impact` as the reviewer of a change: in CI, with history, and between sources.

use serde_json::{Value, json};

use crate::support::{ADMIN_TOKEN, Client, Sandbox, git, strings};

fn commit(sandbox: &Sandbox, files: &[(&str, &str)]) {
    sandbox.write(files);
    [&["init"][..], &["add", "-A"], &["commit", "-m", "A change"]]
        .iter()
        .for_each(|step| git(&sandbox.project(), step));
}

#[test]
fn check_fails_on_findings_which_sarif_and_a_comment_lead_with() {
    let sandbox = Sandbox::new(&[]);
    commit(&sandbox, &[("fee.py", "def fee(days): ...\n"), ("front desk.py", "from fee import fee\nfee(1)\n")]);
    sandbox.write(&[("fee.py", "def fee(days, rate=1): ...\n")]);
    assert!(sandbox.run(&["impact", "--base", "main", "--check"]).starts_with("**0 findings.**"));

    sandbox.write(&[("fee.py", "def fee(days, rate): ...\n")]);
    let checked = sandbox.command(&["impact", "--base", "main", "--check", "--format", "sarif"]).output().unwrap();
    assert_eq!(checked.status.code(), Some(1));
    let log: Value = serde_json::from_slice(&checked.stdout).unwrap();
    let place = json!({ "artifactLocation": { "uri": "front%20desk.py" }, "region": { "startLine": 2 } });
    assert_eq!(log["runs"][0]["results"][0]["locations"][0]["physicalLocation"], place);
    let comment = sandbox.run(&["impact", "--base", "main", "--format", "markdown"]);
    assert!(comment.find("### Findings").unwrap() < comment.find("```mermaid").unwrap(), "{comment}");
}

#[tokio::test]
async fn a_file_that_nearly_always_changes_too_is_named() {
    let sandbox = Sandbox::new(&[]);
    for round in 0..6 {
        let text = format!("LIMIT = {round}\n");
        commit(&sandbox, &[("api.py", &text), ("api.md", &text), ("rare.py", if round < 3 { "" } else { "A = 1" })]);
    }
    sandbox.write(&[("api.py", "LIMIT = 9\n")]);
    let client = sandbox.mcp().await;
    let companions = crate::support::eventually("history is read", async || {
        let report = client.call("impact", json!({ "base": "main" })).await;
        Some(report["often_changed_with"].clone()).filter(|companions| companions != &json!([]))
    });
    assert_eq!(companions.await, json!([{ "file": "api.md", "changes_with": "api.py", "together": 6, "commits": 6 }]));
}

#[tokio::test]
async fn a_change_is_followed_through_several_sources_and_back() {
    let api = "from fastapi import FastAPI\napp = FastAPI()\n@app.get('/items')\ndef items(): ...\nasync def audit(nats):\n    await nats.subscribe('items.seen')\n";
    let relay = "import requests\nasync def relay(nats):\n    await nats.publish('items.seen', requests.get('http://api/items'))\n";
    let sandbox = Sandbox::new(&[
        ("api/app.py", api),
        ("relay/relay.py", relay),
        ("web/feed.js", "export function feed(nats) { nats.subscribe('items.seen'); }\n"),
    ]);
    let server = sandbox.serve(&["api", "relay", "web"]).await;
    let client = Client::http(&format!("{}/mcp", server.url), ADMIN_TOKEN).await;
    let report = client.call("impact", json!({ "targets": ["items"], "source_name": "api" })).await;
    assert_eq!(strings(&report["affected"], "name"), ["relay", "audit", "feed"]);

    let diff = "--- a/app.py\n+++ b/app.py\n@@ -3 +3 @@\n-@app.get('/items')\n+@app.get('/goods')\n";
    let report = client.call("impact", json!({ "diff": diff, "source_name": "api" })).await;
    assert_eq!(["source_name", "file"].map(|key| strings(&report["findings"], key)), [["relay"], ["relay.py"]]);
}

#[test]
fn a_printed_command_runs_the_tests_that_it_is_for() {
    let pythons = std::env::var("SIGHTLINE_PYTHONS").expect("scripts/test installs the interpreters");
    let path = format!("{pythons}/3.13/bin:{}", std::env::var("PATH").unwrap());
    let fee = ("fee.py", "def fee(): ...\n");
    let cases = "import unittest\nfrom fee import fee\nclass FeeTests(unittest.TestCase):\n    def test_fee(self):\n        fee()\n    def test_other(self):\n        self.fail()\n";
    let node = "const { fee } = require('./fee');\nconst test = require('node:test');\ntest('is due', () => fee());\n";
    let projects: [(&[(&str, &str)], &str); 3] = [
        (&[fee, ("test_fee.py", cases)], "Ran 1 test"),
        (&[fee, ("it's here/test_fee.py", cases), ("pytest.ini", "")], "1 passed"),
        (
            &[
                ("fee.js", "exports.fee = () => 1;"),
                ("fee.test.js", node),
                ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
            ],
            "pass 1",
        ),
    ];
    for (files, outcome) in projects {
        let sandbox = Sandbox::new(files);
        let report = sandbox.run_json(&["impact", &format!("{}::fee", files[0].0), "--json"]);
        let [command, folder] = ["command", "folder"].map(|key| strings(&report["test_commands"], key).concat());
        let mut shell = std::process::Command::new("sh");
        let ran = shell
            .args(["-c", &command])
            .current_dir(sandbox.project().join(folder))
            .env("PATH", &path)
            .output()
            .unwrap();
        let printed = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
        assert!(ran.status.success() && printed.contains(outcome), "{command}: {printed}");
    }
}
