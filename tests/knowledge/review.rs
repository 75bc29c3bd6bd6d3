use sightline_testkit::{Nats, Postgres};

use super::*;

async fn whole_review(sandbox: &Sandbox, client: Client) {
    assert_eq!(act(&client, "doctor", json!({})).await["status"], "ready");
    assert_eq!(client.call("index_all", json!({})).await["files_indexed"], 7);
    let map = act(&client, "map", json!({})).await;
    assert_eq!(column(&map["workspace_map"]["domains"], "name"), ["Bakery", "Garden"]);
    assert_eq!(act(&client, "grow", json!({})).await["status"], "needs_seed_review");
    assert_eq!(client.call("guide_next_steps", json!({})).await["stage"]["id"], "review_domains");

    let (bakery, note) = (area(&client, "Bakery").await, "Bakery/2026-03-09 Repair.md");
    let before = read(sandbox, note);
    let preview = act(&client, "apply_review_items", json!({ "item_ids": [bakery] })).await;
    assert!(
        preview["items"][0]["approval_result"]["file_results"][0]["diff"].as_str().unwrap().contains("+  - Bakery\n")
    );
    assert_eq!((&preview["status"], read(sandbox, note)), (&json!("preview"), before.clone()));
    assert_eq!(list(&accept(&client, &bakery).await["written_paths"]).len(), 4);
    assert_eq!(read(sandbox, note), format!("---\ndomains:\n  - Bakery\n---\n{before}"));

    let teaching = act(&client, "teach", json!({})).await;
    assert_eq!(teaching["learning"]["domains"], json!({ "Bakery": 1 }));
    assert!(column(&teaching["teaching"]["cards"], "kind").contains(&"causal_link"));
    sandbox.write(&[("Bakery/Rye.md", "Rye bread needs the deck oven hot. See [[Bakery overview]].\n")]);
    let growth = &act(&client, "grow", json!({})).await["growth"];
    assert_eq!(list(&growth["selected_ids"]).len(), 1);
    assert!(growth["selected_rules"][0]["reasons"][0].as_str().unwrap().contains("accepted in approvals [1]"));
    assert_eq!(
        act(&client, "grow", json!({ "dry_run": false })).await["growth"]["written_paths"],
        json!(["Bakery/Rye.md"])
    );

    let cause = intents(&client, "causal_link").await[0]["id"].clone();
    let id = accept(&client, &cause).await["items"][0]["approval_result"]["approval_id"].clone();
    let ends = json!({ "source": "2026-03-02 Cold oven", "target": "2026-03-04 thermostat" });
    assert_eq!(column(&act(&client, "connect", ends).await["route"], "edge"), ["approved_causal"]);
    let history = act(&client, "history", json!({})).await;
    assert_eq!((&history["summary"]["active_approvals"], &history["entries"][0]["approval_id"]), (&json!(3), &id));
    assert_ne!(history["entries"][0]["decided_by"], "");
    for (dry_run, status) in [(true, "preview"), (false, "revoked"), (false, "already_revoked")] {
        let arguments = json!({ "approval_id": id, "reason": "not so", "dry_run": dry_run });
        assert_eq!(act(&client, "revoke_approval", arguments).await["status"], status);
    }
    assert_eq!(intents(&client, "causal_link").await[0]["id"], cause);
}

#[tokio::test]
async fn a_review_runs_from_doctor_to_revocation_on_sqlite() {
    let sandbox = Sandbox::new(VAULT);
    whole_review(&sandbox, sandbox.mcp().await).await;
}

#[tokio::test]
async fn a_review_runs_from_doctor_to_revocation_on_postgres_and_nats() {
    let (nats, postgres) = (Nats::start(), Postgres::start());
    let sandbox =
        Sandbox::new(VAULT).with("SIGHTLINE_NATS_URL", &nats.url()).with("SIGHTLINE_DATABASE_URL", &postgres.url());
    let server = sandbox.serve(&["."]).await;
    whole_review(&sandbox, server.mcp().await).await;

    let token = sandbox.run(&["token", "create", "agent", "--scopes", "read,write"]);
    let agent = Client::http(&format!("{}/mcp", server.url), &token).await;
    let arguments =
        json!({ "action": "apply_review_items", "item_ids": [area(&agent, "Garden").await], "dry_run": false });
    assert!(agent.error("agent_workspace", arguments).await.contains("`review` scope"));
}

#[tokio::test]
async fn racing_reviewers_give_one_approval_which_follows_a_rename() {
    let sandbox = Sandbox::new(VAULT);
    let (one, other) = (sandbox.mcp().await, sandbox.mcp().await);
    let id = intents(&one, "causal_link").await[0]["id"].clone();
    let (first, second) = tokio::join!(accept(&one, &id), accept(&other, &id));
    assert_eq!(first["summary"]["applied"].as_u64().unwrap() + second["summary"]["applied"].as_u64().unwrap(), 1);

    let open = intents(&one, "causal_link").await.len();
    std::fs::rename(sandbox.project().join(VAULT[1].0), sandbox.project().join("Bakery/2026-03-02 Pale loaves.md"))
        .unwrap();
    let history = act(&other, "history", json!({})).await;
    assert_eq!(list(&history["entries"]).len(), 1);
    assert_eq!(history["entries"][0]["payload"]["source_path"], "Bakery/2026-03-02 Pale loaves.md");
    assert_eq!(intents(&one, "causal_link").await.len(), open);
}

#[tokio::test]
async fn f1_f2_f3_a_write_keeps_every_other_byte_and_tells_the_truth() {
    let sandbox = Sandbox::new(VAULT).with("SIGHTLINE_TOOLSETS", "all");
    let front = "\u{feff}---\r\nzip: 01234 # keep\r\ntype: meeting\r\n";
    let body = "---\r\nThe tomato beds get compost and water.\r\n";
    sandbox.write(&[
        ("Garden/Tomato beds.md", &format!("{front}{body}")),
        ("Garden/Compost.md", &format!("---\na: [\n---\n{}", VAULT[6].1)),
    ]);
    let legacy = [VAULT[5].1.as_bytes(), b"\xcf\xee\xeb\xe8\xe2 \xf3\xf2\xf0\xee\xec\n"].concat();
    std::fs::write(sandbox.project().join(VAULT[5].0), &legacy).unwrap();
    let client = sandbox.mcp().await;

    let applied = accept(&client, &area(&client, "Garden").await).await;
    assert_eq!(applied["written_paths"], json!(["Garden/Tomato beds.md", "Garden/Watering.md"]));
    assert_eq!(applied["items"][0]["approval_result"]["file_results"][0]["skipped"][0]["reason"], "yaml_parse_failed");
    assert_eq!(read(&sandbox, "Garden/Tomato beds.md"), format!("{front}domains:\r\n  - Garden\r\n{body}"));
    assert_eq!(
        std::fs::read(sandbox.project().join(VAULT[5].0)).unwrap(),
        [b"---\ndomains:\n  - Garden\n---\n", &legacy[..]].concat()
    );
    let refused = json!({ "item_type": "role", "path": "Compost", "role": "guide", "dry_run": false });
    assert_eq!(client.call("approve_draft_item", refused).await["status"], "blocked");
    let partly_unknown = json!({ "item_ids": [area(&client, "Bakery").await, "rq-role-0"], "dry_run": false });
    assert_eq!(act(&client, "apply_review_items", partly_unknown).await["status"], "blocked_missing_items");
    assert_eq!(read(&sandbox, VAULT[0].0), VAULT[0].1);
}

#[tokio::test]
async fn a_note_that_changed_after_its_preview_is_not_written() {
    let sandbox = Sandbox::new(VAULT);
    let client = sandbox.mcp().await;
    let id = area(&client, "Garden").await;
    act(&client, "apply_review_items", json!({ "item_ids": [id] })).await;
    let edited = format!("{}Typed meanwhile.\n", VAULT[5].1);
    sandbox.write(&[(VAULT[5].0, &edited)]);
    let arguments = json!({ "action": "apply_review_items", "item_ids": [id], "dry_run": false });
    assert!(client.error("agent_workspace", arguments).await.contains("conflict"));
    assert_eq!([read(&sandbox, VAULT[5].0), read(&sandbox, VAULT[6].0)], [edited, VAULT[6].1.to_owned()]);
    act(&client, "apply_review_items", json!({ "item_ids": [id] })).await;
    assert_eq!(accept(&client, &id).await["status"], "applied");
}

#[tokio::test]
async fn a_pushed_source_gets_an_approval_and_a_patch_that_applies() {
    let sandbox = Sandbox::new(VAULT).with("SIGHTLINE_TOKEN", crate::support::ADMIN_TOKEN);
    let server = sandbox.serve(&[]).await;
    sandbox.run(&["push", ".", "--remote", &server.url]);
    let client = server.mcp().await;
    let applied = accept(&client, &area(&client, "Garden").await).await;
    assert_eq!((&applied["written_paths"], read(&sandbox, VAULT[4].0)), (&json!([]), VAULT[4].1.to_owned()));
    assert_eq!(column(&json!(intents(&client, "domain").await), "name"), ["Bakery"]);
    std::fs::write(sandbox.path("edit.patch"), applied["patch"].as_str().unwrap()).unwrap();
    let mut git = std::process::Command::new("git");
    assert!(git.args(["apply", "../edit.patch"]).current_dir(sandbox.project()).status().unwrap().success());
    assert_eq!(read(&sandbox, VAULT[4].0), format!("---\ndomains:\n  - Garden\n---\n{}", VAULT[4].1));
}

#[tokio::test]
async fn f5_f6_formats_are_named_junk_is_rejected_and_names_stay_put() {
    let sandbox = Sandbox::new(VAULT);
    let client = sandbox.mcp().await;
    let format = intents(&client, "material_type").await[0]["id"].clone();
    act(&client, "apply_review_items", json!({ "item_ids": [format], "name": "shift log", "dry_run": false })).await;
    for number in 0..4 {
        sandbox.write(&[(&format!("Lists/List {number}.md"), "- [ ] one\n- [ ] two\n- [x] three\n")]);
    }
    let roles = intents(&client, "role").await;
    assert_eq!(column(&json!(roles), "name"), ["shift log"; 3]);
    assert!(roles.iter().all(|role| role["paths"][0].as_str().unwrap().starts_with("Bakery/2026")));
    assert_eq!(list(&act(&client, "grow", json!({})).await["growth"]["selected_ids"]).len(), 3);

    let rejected = json!({ "item_ids": [roles[0]["id"], area(&client, "Garden").await], "dry_run": false });
    assert_eq!(act(&client, "reject_review_items", rejected).await["summary"]["rejected"], 2);
    sandbox.write(&[("Garden/Mulch.md", "Mulch keeps water and compost in the [[Tomato beds]].\n")]);
    assert!(!column(&json!(intents(&client, "domain").await), "name").contains(&"Garden"));
    let growth = act(&client, "grow", json!({})).await;
    assert_eq!(growth["status"], "no_learned_matches");
    assert!(growth["growth"]["skipped_rules"].to_string().contains("was rejected"));

    act(
        &client,
        "apply_review_items",
        json!({ "item_ids": [area(&client, "Bakery").await], "name": "Ovens", "dry_run": false }),
    )
    .await;
    assert!(read(&sandbox, VAULT[0].0).starts_with("---\ndomains:\n  - Ovens\n"));
    assert!(column(&act(&client, "map", json!({})).await["workspace_map"]["domains"], "name").contains(&"Ovens"));
}

#[tokio::test]
async fn f7_pages_cover_every_intent_once_and_any_cards_arguments_work() {
    let sandbox = Sandbox::new(VAULT);
    let client = sandbox.mcp().await;
    let all = act(&client, "review_next", json!({ "limit": 100, "include_memory": true })).await;
    let (mut seen, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let page = act(&client, "review_next", json!({ "limit": 3, "include_memory": true, "cursor": cursor })).await;
        seen.extend(column(&page["items"], "id").into_iter().map(str::to_owned));
        for card in list(&page["review_cards"]).iter().filter(|card| card["kind"] == "memory_item") {
            assert_eq!(client.call("agent_workspace", card["apply_arguments"].clone()).await["status"], "applied");
        }
        cursor = page["next_cursor"].clone();
        if cursor.is_null() {
            break;
        }
    }
    let mut expected = column(&all["items"], "id");
    expected.sort();
    seen.sort();
    assert_eq!(seen, expected);
    assert_eq!(act(&client, "history", json!({ "kind": "memory_item" })).await["summary"]["entries"], 4);
}

#[tokio::test]
async fn f11_an_edit_blocks_nothing_but_an_unreadable_folder_does() {
    let nobody = format!("http://127.0.0.1:{}", sightline_testkit::free_port());
    let sandbox = Sandbox::new(VAULT).with("SIGHTLINE_EMBED_PROVIDER", "ollama").with("SIGHTLINE_EMBED_URL", &nobody);
    let server = sandbox.serve(&["Garden"]).await;
    let client = server.mcp().await;
    assert_eq!(act(&client, "doctor", json!({})).await["status"], "needs_attention");
    sandbox.write(&[("Garden/New.md", "See [[Compost]].")]);
    let ends = json!({ "source": "New", "target": "Compost" });
    assert_eq!(act(&client, "connect", ends.clone()).await["found"], true);
    std::fs::rename(sandbox.project().join("Garden"), sandbox.path("gone")).unwrap();
    for action in ["map", "teach", "grow", "connect"] {
        assert_eq!(act(&client, action, ends.clone()).await["error"], "source_index_stale", "{action}");
    }
}

#[tokio::test]
async fn f14_a_page_fits_the_budget_and_speaks_the_vaults_language() {
    let sandbox = Sandbox::new(&[]);
    for number in 0..30 {
        sandbox.write(&[(
            &format!("Журнал/2026-01-{:02}.md", number + 1),
            &format!("Решение: заменить датчик номер {number} в старой печи до пятницы.\n"),
        )]);
    }
    let client = sandbox.mcp().await;
    let text = client.text("agent_workspace", json!({ "action": "review_next", "include_memory": true })).await;
    assert_eq!(list(&serde_json::from_str::<Value>(&text).unwrap()["items"]).len(), 20);
    assert!(text.len() <= 24_000 && text.contains("Предложений: 20"));
    let english = sandbox.with("LINZA_LANGUAGE", "en");
    assert!(
        act(&english.mcp().await, "review_next", json!({})).await["human_message"]
            .as_str()
            .unwrap()
            .contains("proposals")
    );
}
