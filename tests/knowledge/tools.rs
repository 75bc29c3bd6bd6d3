use super::*;

#[tokio::test]
async fn every_advanced_tool_answers_from_the_vault() {
    let sandbox = Sandbox::new(VAULT).with("LINZA_TOOL_SURFACE", "advanced");
    sandbox.write(&[(
        "Garden/Soil.md",
        "---\ntags: [Raised_Bed, raised-bed, compost]\n---\nSoil and compost hold water. [[Nowhere]]\n",
    )]);
    let client = sandbox.mcp().await;
    let (compost, cause) = (json!({ "path": "Compost" }), intents(&client, "causal_link").await[0]["id"].clone());
    let calls = [
        ("index_file", json!({ "path": "Garden/Soil.md" }), "\"indexed\""),
        ("suggest_links", compost.clone(), "Garden/Watering.md"),
        ("get_bridges", compost.clone(), "shared_terms"),
        ("calibrate_embeddings", json!({}), "not_enough_data"),
        ("draft_vault_map", json!({}), "basis_for"),
        ("audit_tags", json!({}), "Raised_Bed"),
        ("suggest_tag_candidates", compost.clone(), "\"tag\":\"compost\""),
        ("suggest_properties", compost.clone(), "+  - Garden"),
        ("explain_relationship", json!({ "source": "Compost", "target": "Tomato beds" }), "existing_link"),
        ("explain_node", compost.clone(), "\"outgoing\":[\"Garden/Tomato beds.md\"]"),
        (
            "who_depends",
            json!({ "path": "Tomato beds" }),
            "\"explicit_dependents\":[\"Garden/Compost.md\",\"Garden/Watering.md\"]",
        ),
        ("show_flow", json!({ "query": "trellis" }), "Garden/Tomato beds.md"),
        ("check_rule", json!({ "rule": "broken_links" }), "Nowhere"),
        ("write_file", json!({ "path": "New/Idea.md", "content": "An idea.\n", "dry_run": false }), "\"written\""),
        (
            "patch_properties",
            json!({ "path": "Idea", "properties": { "role": "idea", "x": 1 }, "dry_run": false }),
            "not_in_namespace",
        ),
        (
            "approve_draft_item",
            json!({ "item_type": "role", "path": "Compost", "role": "guide", "dry_run": false }),
            "\"approval_id\":1",
        ),
        ("approve_review_queue_items", json!({ "item_ids": [cause], "dry_run": false }), "\"applied\":1"),
        ("apply_learned_review_queue", json!({}), "\"status\":\"review\""),
        ("list_approved_items", json!({ "item_type": "role" }), "guide"),
        ("create_profile", json!({ "name": "soil", "keywords": "soil" }), "created"),
        ("switch_profile", json!({ "name": "soil" }), "Active profile: soil"),
        ("list_profiles", json!({}), "\"is_active\":true"),
        ("get_profile", json!({ "name": "soil" }), "\"inheritance_chain\":[\"soil\"]"),
        ("build_diagnostic_report", json!({}), "target: Nowhere"),
        ("build_review_queue", json!({}), "fix_link"),
        ("build_bases_plan", json!({}), "role == \"idea\""),
        ("build_semantic_links", json!({}), "↔"),
        ("build_yaml_suggestions", json!({}), "domains: Bakery"),
        ("build_tag_vocabulary_report", json!({ "write": true }), "\"written\""),
        ("build_review_apply_queue", json!({}), "rq-domain-"),
        ("create_context_pack", json!({ "title": "Oven", "query": "thermostat" }), "(Bakery/2026-03-09 Repair.md:1-1)"),
    ];
    let listed = client.0.list_all_tools().await.unwrap();
    for (tool, arguments, expected) in calls {
        assert!(listed.iter().any(|listed| listed.name == tool), "{tool} is not listed");
        let text = client.text(tool, arguments).await;
        assert!(text.contains(expected), "{tool}: {text}");
    }
    assert_eq!(read(&sandbox, "New/Idea.md"), "---\nrole: idea\n---\nAn idea.\n");
    let rank = async || {
        let found = client.call("search", json!({ "query": "compost" })).await;
        column(&found["results"], "path").iter().position(|path| *path == "Garden/Tomato beds.md").unwrap()
    };
    let unfavoured = rank().await;
    client.call("create_profile", json!({ "name": "soil", "keywords": "trellis" })).await;
    assert!(rank().await < unfavoured);
    let report = ".linza/reports/05 Tag Vocabulary Audit.md";
    assert_eq!(client.text("read_file", json!({ "path": report })).await, read(&sandbox, report));
    assert!(!client.text("build_review_apply_queue", json!({ "redact": true })).await.contains("Bakery"));
}

#[tokio::test]
async fn f4_f12_nothing_leaves_the_vault_and_failures_are_errors() {
    let sandbox = Sandbox::new(VAULT).with("SIGHTLINE_TOOLSETS", "all");
    sightline_testkit::write_files(&sandbox.path("outside"), &[("Secret.md", "secret")]);
    for (link, target) in [("Door", "outside"), (".linza", "outside"), ("Secret.md", "outside/Secret.md")] {
        std::os::unix::fs::symlink(sandbox.path(target), sandbox.project().join(link)).unwrap();
    }
    let client = sandbox.mcp().await;
    let write = |path: &str| json!({ "path": path, "content": "x", "dry_run": false, "allow_overwrite": true });
    let calls = [
        ("write_file", write("Door/New.md")),
        ("write_file", write("Secret.md")),
        ("write_file", write("../outside/Secret.md")),
        ("patch_properties", json!({ "path": "Secret.md", "properties": { "role": "x" }, "dry_run": false })),
        ("explain_relationship", json!({ "source": "../outside/Secret.md", "target": "Compost" })),
        ("agent_workspace", json!({ "action": "ingest_artifacts", "artifacts": [{ "path": "Secret.md" }] })),
        ("agent_workspace", json!({ "action": "review_next", "kind": "nonsense" })),
        ("build_review_queue", json!({ "write": true })),
    ];
    for (tool, arguments) in calls {
        let error = client.error(tool, arguments).await;
        assert!(error.contains("\"code\"") && !error.contains(sandbox.path("").to_str().unwrap()), "{error}");
    }
    assert_eq!(
        client.call("build_review_queue", json!({ "write": true, "path": "Garden/Compost.md" })).await["status"],
        "blocked"
    );
    assert_eq!(std::fs::read_dir(sandbox.path("outside")).unwrap().count(), 1);
    assert_eq!(read(&sandbox, "Secret.md"), "secret");
}
