//! The pages in headless Chromium, with its back/forward cache on. The flows are in the scripts beside this file.

use serde_json::{Value, json};
use sightline_testkit::{Nats, PATIENCE, write_files};

use super::sessions::serve_with_link;
use super::{NOTES, shop};
use crate::support::{ADMIN_TOKEN, Client, Sandbox, Server, git};

const DIFF: &str = "--- a/api/orders.py\n+++ b/api/orders.py\n@@ -14 +14,2 @@\n     \
    db.execute(\"DELETE FROM orders WHERE id = ?\", (order_id,))\n+    db.commit()\n";

const ALARM: &str = "RETRIES = 3

class Alarm:
    muted: bool = False

    class Meta: ...

    def mute(self):
        self.muted = True

    def ping(self):
        for _ in range(RETRIES):
            return not self.muted

def ping(): ...
";

const TILL: &str = "from django.db import models

class Till(models.Model):
    number = models.IntegerField()

    class Meta:
        db_table = 'tills'
";

const GUIDE: &str = "# Guide

`load_receipt()` prints it. See [[Cold oven|the oven]] and [the retries](../alarm.py#L1).

| Left | Right |
|:--|--:|
| <b onclick=x> | ![chart](https://example.com/chart.png) |
";

/// The shop beside a second source with the same notes, a git repository, and another MCP server.
struct World {
    sandbox: Sandbox,
    gateways: Vec<Server>,
    link: Option<String>,
    upstream: Server,
    _elsewhere: Sandbox,
}

impl World {
    /// With `nats`, a second process is only a gateway, and requests alternate between the two.
    async fn start(nats: Option<&Nats>) -> World {
        let elsewhere = Sandbox::new(&[]);
        let upstream = elsewhere.serve(&[]).await;
        let sandbox = shop();
        let repository = sandbox.path("library");
        let sandbox = (sandbox.with("SIGHTLINE_ALLOWED_ADDRESSES", "127.0.0.1"))
            .with("SIGHTLINE_ALLOWED_FOLDERS", repository.to_str().unwrap())
            .with("SIGHTLINE_NATS_URL", &nats.map(Nats::url).unwrap_or_default());
        write_files(&sandbox.path("twin"), &NOTES);
        write_files(&sandbox.path("twin"), &[("lint.py", "def lint_everything(): ...\n")]);
        write_files(&repository, &[("lend.py", "def lend(): ...\n")]);
        for arguments in [&["init"][..], &["add", "-A"], &["commit", "-m", "Start"]] {
            git(&repository, arguments);
        }
        let (first, link) = serve_with_link(&sandbox, &[".", "../twin"]).await;
        let mut gateways = vec![first];
        if nats.is_some() {
            gateways.push(sandbox.serve(&["--role", "gateway"]).await);
        }
        World { sandbox, gateways, link, upstream, _elsewhere: elsewhere }
    }

    async fn run(&self, script: &str) {
        let world = json!({
            "gateways": self.gateways.iter().map(|gateway| &gateway.url).collect::<Vec<_>>(),
            "link": self.link,
            "token": ADMIN_TOKEN,
            "upstream": self.upstream.url,
            "repository": self.sandbox.path("library"),
            "diff": DIFF,
            "patience": PATIENCE.as_millis() as u64 / 3,
        });
        // Its output is the test's own, so a run that is cut off still says how far it came.
        let status = tokio::process::Command::new("node")
            .arg(format!("{}/tests/pages/browser/{script}", env!("CARGO_MANIFEST_DIR")))
            .env("WORLD", world.to_string())
            .current_dir(self.sandbox.project())
            .status()
            .await
            .expect("node is installed");
        assert!(status.success(), "a flow of {script} failed");
    }
}

async fn act(client: &Client, action: &str, mut arguments: Value) -> Value {
    (arguments["action"], arguments["source_name"]) = (json!(action), json!("project"));
    client.call("agent_workspace", arguments).await
}

/// Has an agent store `statements`, and approves the first `approved` of them in one call.
async fn remember(server: &Server, statements: impl Iterator<Item = String>, approved: usize) {
    let client = server.mcp().await;
    let artifacts: Vec<Value> = statements.map(|content| json!({ "content": content })).collect();
    for batch in artifacts.chunks(20) {
        act(&client, "ingest_artifacts", json!({ "artifacts": batch })).await;
    }
    let (mut ids, mut cursor) = (Vec::new(), json!(""));
    while ids.len() < approved {
        let page =
            act(&client, "review_next", json!({ "kind": "memory_candidate", "limit": 5, "cursor": cursor })).await;
        ids.extend(crate::support::strings(&page["items"], "id"));
        cursor = page["next_cursor"].clone();
    }
    act(&client, "apply_review_items", json!({ "item_ids": ids[..approved], "dry_run": false })).await;
}

async fn try_forms(nats: Option<&Nats>) {
    let world = World::start(nats).await;
    let decision = |till| format!("Decision: till number {till} is counted every evening at closing.");
    let statements = (0..60).map(|pair| format!("{}\n\n{}", decision(2 * pair), decision(2 * pair + 1)));
    remember(&world.gateways[0], statements, 70).await;
    world.run("forms.cjs").await;
}

async fn try_links(nats: Option<&Nats>) {
    let world = World::start(nats).await;
    let notifiers = |count: usize, to: &str| {
        (0..count).map(|number| format!("def notify_{to}_{number}(): ...\n")).collect::<String>()
    };
    let steps = "    total += 1\n".repeat(120);
    let long = format!(
        "import functools\n\n@functools.lru_cache(\n    1,\n)\ndef long_one(total):\n{steps}    needle_in_the_haystack = 1\n{steps}"
    );
    world.sandbox.write(&[
        ("alarm.py", ALARM),
        ("alarm.yaml", "muted: true\nhandler: load_receipt\n"),
        ("docs/guide.md", GUIDE),
        ("docs/damaged.pdf", "%PDF-1.4\nand then nothing"),
        ("long.py", &long),
        ("tills/models.py", TILL),
        ("mail/send.py", &notifiers(480, "mail")),
        ("sms/send.py", &notifiers(11, "sms")),
        ("coins.py", "def round_price(cents):\n    return cents\n"),
    ]);
    let kiosk = "export const show = (id: number) => fetch(`/api/orders/${id}/receipt`);\n";
    write_files(&world.sandbox.path("twin"), &[("kiosk.ts", kiosk)]);
    let statement = "Decision: round_price keeps every cent, as cards need no coins.".to_owned();
    remember(&world.gateways[0], [statement].into_iter(), 1).await;
    world.sandbox.write(&[("coins.py", "def round_price(cents):\n    return cents // 5 * 5\n")]);
    world.run("links.cjs").await;
}

#[tokio::test]
async fn the_main_flows_work() {
    let world = World::start(None).await;
    world.sandbox.run(&["workspace", "create", "empty"]);
    world.run("main.cjs").await;
}

#[tokio::test]
async fn forms_act_once_on_what_was_shown() {
    try_forms(None).await;
}

#[tokio::test]
async fn links_lead_to_what_they_name() {
    try_links(None).await;
}

#[tokio::test]
async fn forms_work_through_two_gateways() {
    try_forms(Some(&Nats::start())).await;
}

#[tokio::test]
async fn links_work_through_two_gateways() {
    try_links(Some(&Nats::start())).await;
}
