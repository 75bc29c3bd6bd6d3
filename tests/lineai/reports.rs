//! What the two reports say.

use std::collections::HashSet;
use std::sync::Arc;

use super::fake_host::{Canned, not_found, status, success};
use super::*;

fn plain(id: &str, identity: &str, label: &str) -> Value {
    node(id, identity, label, json!({}))
}

fn unresolved(id: &str) -> Value {
    let properties = json!({
        "labels": ["MethodEntity", "v-42", "UnresolvedReference"],
        "endpoint": { "httpMethod": "PUT", "path": "/rate" }, "endpoint.httpMethod": "GET",
    });
    json!({ "id": id, "name": "total", "primaryLabel": "SearchNode", "properties": properties })
}

fn assert_in_order(text: &str, parts: &[&str]) {
    parts
        .iter()
        .fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no {part} in order: {text}")).1);
}

#[tokio::test]
async fn faults_14_15_16_25_a_method_report_has_every_section() {
    let (host, client, _sandbox) = connected(&[]).await;
    let nodes = json!([
        total(),
        node("c1", "shop|Cart", "JavaClassEntity", json!({ "lineai.owners": ["pricing"], "lineai.reviewers": ["audit"] })),
        node("k1", "shop|Api|amend()", "KotlinMethodEntity", json!({ "annotations": ["@PatchMapping", "@Timed"] })),
        plain("c2", "shop|CartController", "KotlinClassEntity"),
        { "id": "odd", "name": "a|b\n# Injected", "primaryLabel": "JavaMethodEntity" },
        node("e1", "cart", "Endpoint", json!({ "httpVerb": "PATCH", "path": "/cart" })),
        plain("A", "A", "Application"), plain("B", "B", "Application"), plain("C", "C", "Application"),
        unresolved("u1"),
    ]);
    let edges = [
        ("c1", "CONTAINS_METHOD", "m1"),
        ("k1", "INVOKES_METHOD", "m1"),
        ("k1", "REFERENCES", "m1"),
        ("odd", "INVOKES_ENDPOINT", "e1"),
        ("m1", "INVOKES_METHOD", "u1"),
        ("A", "REFERENCES_GROUP", "B"),
        ("A", "REFERENCES_GROUP", "C"),
    ];
    host.graph("m1", nodes, &edges);

    let text = client.text(METHOD, of_total()).await;
    assert_in_order(
        &text,
        &[
            "# Impact Analysis for Method: `total`",
            "\n## Guidelines for AI",
            "\n## Summary",
            "**Complexity**: 12",
            "\n### Affected REST Endpoints",
            "`PATCH /cart`",
            "\n## Risk Assessment",
            "complexity 12 is above",
            "3 applications",
            "\n### REST API Risk Assessment",
            "\n#### REST Methods with Annotations",
            "`amend`: @PatchMapping\n",
            "\n#### Affected API Controllers",
            "`CartController`",
            "\n### REST API Dependencies",
            "\n### API Change Risk Factors",
            "\n### Code Ownership",
            "pricing",
            "audit",
            "\n## Method Impact",
            "Direct dependents: 1.",
            "\n## Unresolved References (dependency indicators)",
            "| total | MethodEntity | GET /rate | total (JavaMethodEntity, INVOKES_METHOD) |",
            "\n## Detailed Node Metrics",
            "\n## Relationship Map",
            "| INVOKES_ENDPOINT | a\\|b # Injected | JavaMethodEntity |",
            "\n## Application Dependency Graph",
            "- `A` → `B`\n- `A` → `C`",
        ],
    );
    assert!(!text.contains("\n# Injected"));
    let report = client.call(METHOD, of_total()).await;
    assert_eq!(report["dependents"][0]["relationships"], json!(["INVOKES_METHOD", "REFERENCES"]));
    assert_eq!(report["risks"], json!({ "high_complexity": true, "cross_application": true, "rest_api": true }));
}

#[tokio::test]
async fn fault_1_metrics_and_owners_are_those_of_the_node_with_the_hits_id() {
    let (host, client, _sandbox) = connected(&[]).await;
    let properties = json!({ "statistics.cyclomaticComplexity": 1, "lineai.owners": ["others"] });
    host.graph("m1", json!([node("m0", "shop|Cart|subtotal()", "JavaMethodEntity", properties), total()]), &[]);
    let report = client.call(METHOD, json!({ "method": "total", "class": "Cart" })).await;
    assert_eq!((&report["complexity"], &report["owners"]), (&json!(12), &json!([])));
}

#[tokio::test]
async fn faults_2_14_26_a_database_report_follows_the_hits_id_and_counts_each_dependent_once() {
    let (host, client, _sandbox) = connected(&[]).await;
    host.hits("column", json!([{ "id": "c1", "name": "id" }]));
    let nodes = json!([
        plain("c0", "db|sales|users|id", "Column"),
        plain("c1", "db|sales|orders|id", "Column"),
        plain("c2", "db|sales|lines|order_id", "Column"),
        plain("t1", "db|sales|orders", "Table"),
        plain("s1", "db|sales", "Schema"),
        plain("m2", "shop|Dao|all()", "GoMethodEntity"),
        node("m1", "shop|Dao|save()", "JavaMethodEntity", json!({ "lineai.owners": ["storage", "billing"] })),
        node("k1", "shop|Dao", "JavaClassEntity", json!({ "lineai.owners": ["platform", "billing"] })),
        plain("A", "shop", "Application"),
        plain("B", "reports", "Application"),
        plain("C", "apart", "Application"),
        unresolved("u1"),
    ]);
    let edges = [
        ("t1", "CONTAINS_COLUMN", "c1"),
        ("m1", "SELECTS", "c1"),
        ("m1", "UPDATES", "c1"),
        ("m1", "REFERENCES_TABLE", "t1"),
        ("m2", "REFERENCES_TABLE", "t1"),
        ("c2", "FOREIGN_KEY", "c1"),
        ("k1", "CONTAINS_METHOD", "m1"),
        ("A", "GROUPS", "k1"),
        ("B", "GROUPS", "m2"),
        ("C", "GROUPS", "c0"),
    ];
    host.graph("c1", nodes, &edges);

    let text = client.text(DATABASE, json!({ "entity_type": "column", "name": "id", "table_or_view": "orders" })).await;
    assert_in_order(
        &text,
        &[
            "# Database Impact Analysis:",
            "\n## Overview",
            "\n## Application Impact",
            "- `reports`\n- `shop`\n\n",
            "## Detailed Analysis",
            "\n### 1. `sales.orders.id`",
            "\n#### Code Ownership",
            "billing, platform, storage",
            "\n#### Code Dependencies",
            "| save | JavaMethodEntity | SELECTS, UPDATES | direct |",
            "indirect (via table)",
            "\n#### Related Database Objects",
            "| order_id | Column | sales |",
            "\n#### Risk Assessment",
            "**Low risk**. Dependents: 3.",
            "2 applications",
            "\n## Best Practices for Database Changes",
            "\n## Unresolved References",
        ],
    );
}

#[tokio::test]
async fn fault_3_missing_data_reads_unknown() {
    let (host, client, _sandbox) = connected(&[]).await;
    host.hits("shortname", json!([plain("m1", "shop|Cart|total()", "JavaMethodEntity")]));
    host.graph("m1", json!([]), &[]);
    let risks = json!({ "high_complexity": null, "cross_application": null, "rest_api": null });
    assert_eq!(client.call(METHOD, of_total()).await["risks"], risks);
    assert!(client.text(METHOD, of_total()).await.contains("What depends on this method is unknown"));

    host.hits("table", json!([{ "id": "t1", "name": "orders" }, { "id": "t2", "name": "orders" }]));
    host.graph("t1", json!([plain("t0", "db|old|orders", "Table")]), &[]);
    host.graph("t2", json!([plain("t2", "db|new|orders", "Table")]), &[("missing", "SELECTS", "t2")]);
    let text = client.text(DATABASE, of_orders()).await;
    assert!(text.matches("**Unknown risk**").count() == 2 && !text.contains("Low risk"), "{text}");
}

#[tokio::test]
async fn fault_4_the_exact_concrete_hit_is_chosen_and_the_others_are_listed() {
    let (host, client, _sandbox) = connected(&[]).await;
    let test = plain("m2", "shop|CartTest|total()", "JavaMethodEntity");
    host.hits("shortname", json!([unresolved("u1"), test, total()]));
    host.graph("m2", json!([test]), &[]);
    let report = client.call(METHOD, json!({ "method": "total", "class": "com.Cart" })).await;
    assert_eq!((&report["node_id"], &report["other_matches"][0]["id"]), (&json!("m1"), &json!("m2")));
    let report = client.call(METHOD, of_total()).await;
    assert_eq!((&report["node_id"], &report["totals"]["other_matches"]), (&json!("m2"), &json!(2)));
    assert_eq!(client.call(METHOD, json!({ "method": "total", "node_id": "m1" })).await["complexity"], 12);
    let text = client.error(METHOD, json!({ "method": "total", "class": "Till" })).await;
    assert_in_order(
        &text,
        &["# Unable to Analyze Method:", "## Result", "## Candidate identities", "shop|Cart|total()"],
    );
}

#[tokio::test]
async fn faults_5_6_database_hits_are_fetched_together_and_each_cut_or_failure_is_stated() {
    let (host, client, _sandbox) = connected(&[("LINEAI_IMPACT_CACHE_TTL", "0")]).await;
    host.hits("table", (1..=7).map(|number| json!({ "id": format!("t{number}"), "name": "orders" })).collect());
    let text = client.error(DATABASE, of_orders()).await;
    assert_in_order(&text, &["**Analysed**: 0 of 7", "## Impact retrieval failures", "`http_error`, HTTP 404"]);

    let barrier = Some(Arc::new(tokio::sync::Barrier::new(4)));
    for number in 1..=4 {
        let empty = success(json!({ "nodes": [], "relationships": [] }));
        host.on(&format!("/t{number}/list"), [Canned { barrier: barrier.clone(), ..empty }]);
    }
    let text = client.text(DATABASE, of_orders()).await;
    assert_in_order(
        &text,
        &["**Analysed**: 4 of 7", "Matches not analysed", "`t6`", "`t7`", "Impact retrieval failures"],
    );
}

#[tokio::test]
async fn fault_8_no_match_claims_only_what_was_checked() {
    let (host, client, _sandbox) = connected(&[]).await;
    host.on("/search/shortname", [not_found()]);
    assert!(!client.error(METHOD, of_total()).await.contains("not checked"));
    assert!(
        client.error(METHOD, json!({ "method": "total", "materialized_view_id": "9" })).await.contains("not checked")
    );
    host.hits("table", json!([]));
    assert!(client.error(DATABASE, of_orders()).await.starts_with("# No tables found matching"));
}

#[tokio::test]
async fn fault_13_a_huge_graph_comes_in_pages_with_the_nearest_nodes_first() {
    let (host, client, _sandbox) = connected(&[]).await;
    let ids: Vec<String> = (0..600).map(|number| format!("n{number}")).collect();
    let nodes = ids.iter().rev().map(|id| plain(id, &format!("shop|Big|{}{id}()", "é".repeat(20)), "JavaMethodEntity"));
    let mut edges: Vec<_> = ids.windows(2).map(|pair| (&*pair[1], "INVOKES_METHOD", &*pair[0])).collect();
    edges.push(("n0", "INVOKES_METHOD", "m1"));
    host.graph("m1", nodes.chain([total()]).collect(), &edges);

    let (mut cursor, mut seen) = (json!(""), Vec::new());
    while !cursor.is_null() {
        let arguments = json!({ "method": "total", "cursor": cursor });
        assert!(client.text(METHOD, arguments.clone()).await.len() <= 24_000);
        let page = client.call(METHOD, arguments).await;
        assert_eq!(page["totals"]["nodes"], 601);
        seen.extend(page["nodes"].as_array().unwrap().iter().map(|node| node["id"].as_str().unwrap().to_owned()));
        cursor = page["next_cursor"].clone();
    }
    assert_eq!(seen[..3], ["m1", "n0", "n1"]);
    assert_eq!((seen.len(), seen.iter().collect::<HashSet<_>>().len()), (601, 601));
    assert_eq!(failure(&client, METHOD, json!({ "method": "total", "cursor": "1.0" })).await["code"], "stale_cursor");

    let reply = json!(["`".repeat(60_000), ids]);
    host.on("/graph/capabilities", [status(200, &reply)]);
    let text = client.text(CAPABILITIES, json!({})).await;
    assert!(text.len() <= 24_000 && text.contains("`cursor`"));
    assert_eq!(client.call(CAPABILITIES, json!({})).await["response"], reply);
}
