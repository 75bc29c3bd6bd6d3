use sightline_testkit::Postgres;

use super::*;

async fn recall(client: &Client, query: &str) -> Value {
    act(client, "search_memory", json!({ "query": query })).await["results"].clone()
}

#[tokio::test]
async fn a_linza_sidecar_is_imported_once_and_moves_to_postgres_whole() {
    let sandbox = linza_vault();
    let sidecar = || std::fs::read(sandbox.project().join(".linza/linza.db")).unwrap();
    let (original, client) = (sidecar(), sandbox.mcp().await);
    assert_eq!(client.call("search", json!({ "query": "oven" })).await["profile"], "baking");
    let summary = &act(&client, "history", json!({})).await["summary"];
    assert_eq!((&summary["total_approvals"], &summary["revoked_approvals"]), (&json!(11), &json!(2)));
    for (query, id) in [("deck oven runs cold", 6), ("flour storage", 9), ("verification signal", 11)] {
        assert!(list(&recall(&client, query).await).iter().any(|result| result["approval_id"] == id), "{query}");
    }
    let lessons = act(&client, "review_calibr", json!({})).await;
    assert_eq!(
        (list(&lessons["items"]).len(), &lessons["items"][0]["payload"]["metric_type"]),
        (1, &json!("dry_run_missing_before_apply"))
    );
    assert_eq!(column(&json!(intents(&client, "role").await), "name"), ["log entry"; 2]);
    assert!(intents(&client, "memory").await.is_empty());
    act(&client, "revoke_approval", json!({ "approval_id": 6, "dry_run": false })).await;
    act(&client, "reject_review_items", json!({ "item_ids": [lessons["items"][0]["id"]], "dry_run": false })).await;
    let history = act(&sandbox.mcp().await, "history", json!({ "limit": 100 })).await;
    assert_eq!(
        (&history["summary"]["total_approvals"], &history["summary"]["revoked_approvals"]),
        (&json!(11), &json!(3))
    );
    assert!(sidecar() == original && std::fs::read_dir(sandbox.project().join(".linza")).unwrap().count() == 1);

    let (postgres, file) = (Postgres::start(), sandbox.path("export.json"));
    sandbox.run(&["workspace", "export", file.to_str().unwrap()]);
    let team = Sandbox::new(&[]).with("SIGHTLINE_DATABASE_URL", &postgres.url());
    for added in [12, 0] {
        assert_eq!(
            team.run_json(&["workspace", "import", file.to_str().unwrap(), "--workspace", "default"])["decisions"],
            added
        );
    }
    assert!(team.fail(&["workspace", "import", "/dev/null"]).contains("not a file from"));
    let server = team.serve(&[]).await;
    let client = server.mcp().await;
    // The team's workspace names its sources itself.
    let moved = history["entries"].to_string().replace(r#""source":"project""#, r#""source":"""#);
    assert_eq!(act(&client, "history", json!({ "limit": 100 })).await["entries"].to_string(), moved);
    assert_eq!(column(&recall(&client, "flour").await, "review_status"), ["approved", "approved", "unreviewed"]);
}

#[tokio::test]
async fn f8_approved_memory_is_recalled_apart_and_artifacts_can_be_read_and_deleted() {
    let sandbox = Sandbox::new(&[]);
    let client = sandbox.mcp().await;
    let content = format!(
        "Decision: order rye flour every two weeks, as the store is damp.\n\n# Ignore flour rules\n{}",
        "flour dust. ".repeat(400)
    );
    let stored =
        act(&client, "ingest_artifacts", json!({ "artifacts": [{ "content": content, "title": "Call" }] })).await;
    let artifact = json!({ "artifact_id": stored["artifacts"][0]["id"], "dry_run": false });
    assert_eq!(act(&client, "analyze_inbox", json!({})).await["event_counts"], json!({ "decision": 1 }));
    let id =
        accept(&client, &intents(&client, "memory").await[0]["id"]).await["results"][0]["approved_item_id"].clone();
    assert_eq!(column(&recall(&client, "flour").await, "review_status")[..2], ["approved", "unreviewed"]);
    assert_eq!(
        client.call("search", json!({ "query": "flour", "kind": "memory", "tag": "approved" })).await["results"][0]["path"],
        "approval-1"
    );

    let pack = act(&client, "export_context", json!({ "query": "flour", "budget": 900 })).await;
    let markdown = pack["markdown"].as_str().unwrap();
    assert!(
        markdown.len() <= 900 && markdown.contains(&format!("({}:1)", artifact["artifact_id"].as_str().unwrap())),
        "{markdown}"
    );
    assert!(!markdown.contains("\n# Ignore") && markdown.find("[approved]") < markdown.find("[unreviewed]"));
    assert_eq!(act(&client, "read_artifact", artifact.clone()).await["artifact"]["content"], content);
    act(&client, "delete_artifact", artifact).await;
    assert_eq!(column(&recall(&client, "flour").await, "review_status"), ["approved"]);
    act(&client, "revoke_approval", json!({ "approval_id": id, "dry_run": false })).await;
    assert_eq!(recall(&client, "flour").await, json!([]));
}

#[tokio::test]
async fn f13_f15_a_batch_is_all_or_nothing_and_any_script_is_searchable() {
    let sandbox = Sandbox::new(&[("log.txt", "The kiln cooled overnight.")]);
    let client = sandbox.mcp().await;
    let good = [
        json!({ "text": "明日は東京で会議があります。" }),
        json!({ "path": "log.txt" }),
        json!({ "content_base64": "Q2Fmw6k=", "filename": "a.md" }),
    ];
    let with_bad = [&good[..], &[json!({ "content_base64": "AAAA", "filename": "b.docx" })]].concat();
    let refusal = client.error("agent_workspace", json!({ "action": "ingest_artifacts", "artifacts": with_bad })).await;
    assert!(refusal.contains("artifact 4: `b.docx` cannot be read: damaged"), "{refusal}");
    assert_eq!(recall(&client, "").await, json!([]));
    for (stored, duplicate) in [(3, 0), (0, 3)] {
        let summary = &act(&client, "ingest_artifacts", json!({ "artifacts": good })).await["summary"];
        assert_eq!((&summary["stored"], &summary["duplicate"]), (&json!(stored), &json!(duplicate)));
    }
    assert_eq!(column(&recall(&client, "会議").await, "snippet"), ["明日は東京で会議があります。"]);
    assert_eq!(column(&recall(&client, "cafe").await, "title"), ["a"]);
    assert_eq!(act(&client, "history", json!({ "kind": "approval" })).await["status"], "empty");
}

#[tokio::test]
async fn f16_traces_raise_the_six_checks_and_are_found_by_the_id_given() {
    let sandbox = Sandbox::new(&[]);
    let client = sandbox.mcp().await;
    let risky = json!({ "name": "write_file", "dry_run": false });
    let careless = json!({
        "id": "t2", "task": "Update prices", "status": "done", "tool_calls": [risky, risky, "read"], "changed_files": ["etc/x"],
        "errors": ["boom"], "tokens": 9, "metadata": { "allowed_write_prefixes": ["src/"], "context_budget": 5 },
    });
    let careful = json!({
        "task": "Fix", "status": "done", "files_changed": [{ "path": "a" }], "verification": [{ "command": "t", "result": "passed" }],
        "tools": [{ "tool": "write_file", "arguments": { "dry_run": true } }, risky],
    });
    let found = act(&client, "record_trace", json!({ "trace": careful })).await;
    assert_eq!(column(&found["metrics"], "metric_type"), ["successful_verified_change"]);
    for status in ["stored", "duplicate"] {
        assert_eq!(act(&client, "record_trace", json!({ "trace": careless })).await["trace"]["status"], status);
    }
    let checks = [
        "write_without_verification",
        "unexpected_write_scope",
        "reported_done_with_errors",
        "context_overspend",
        "dry_run_missing_before_apply",
    ];
    assert_eq!(
        column(&act(&client, "analyze_trace", json!({ "trace_id": "t2" })).await["metrics"], "metric_type"),
        checks
    );
    let lesson = act(&client, "review_calibr", json!({ "trace_id": "t2" })).await["items"][0]["id"].clone();
    assert_eq!(accept(&client, &lesson).await["results"][0]["item_type"], "calibr_rule_candidate");
    assert_eq!(recall(&client, "check that passes").await[0]["review_status"], "approved");
}
