//! Notes and memories that name code.

use super::*;

const PRICING: &str = "def round_price(cents):\n    return cents // 5 * 5\n\ndef other(): ...\n";

async fn remember(client: &Client, statement: &str) {
    act(client, "ingest_artifacts", json!({ "artifacts": [{ "content": statement }] })).await;
    accept(client, &intents(client, "memory_candidate").await[0]["id"]).await;
}

/// The checks in the default queue.
async fn checks(client: &Client) -> Vec<Value> {
    intents(client, "all").await.into_iter().filter(|item| item["kind"] == "memory_check").collect()
}

async fn dead(client: &Client) -> Vec<String> {
    let scan = client.call("scan_vault", json!({})).await;
    let named = |dead: &Value| format!("{} {}", dead["source"].as_str().unwrap(), dead["target"].as_str().unwrap());
    list(&scan["dead_references"]).iter().map(named).collect()
}

#[tokio::test]
async fn an_approved_memory_shows_in_impact_and_explore_until_it_is_revoked() {
    let sandbox = Sandbox::new(&[("pricing.py", PRICING)]);
    let client = sandbox.mcp().await;
    remember(&client, "Decision: round_price rounds down, because the tills have no small coins.").await;
    let unreviewed = json!({ "artifacts": [{ "content": "Fact: round_price is said to round up." }] });
    act(&client, "ingest_artifacts", unreviewed).await;

    let calls = [("impact", json!({ "targets": ["round_price"] })), ("explore", json!({ "query": "round a price" }))];
    for (tool, arguments) in calls.clone() {
        let notes = &client.call(tool, arguments.clone()).await["notes"];
        assert_eq!((column(notes, "path"), column(notes, "kind")), (vec!["approval-1"], vec!["memory"]), "{tool}");
        assert!(client.text(tool, arguments).await.contains("no small coins"), "{tool}");
    }
    assert_eq!(client.call("impact", json!({ "targets": ["other"] })).await["notes"], json!([]));
    act(&client, "revoke_approval", json!({ "approval_id": 1, "dry_run": false })).await;
    for (tool, arguments) in calls {
        assert_eq!(client.call(tool, arguments).await["notes"], json!([]), "{tool}");
    }
}

#[tokio::test]
async fn a_memory_is_questioned_each_time_its_code_changes_and_a_rejection_revokes_it() {
    let sandbox = Sandbox::new(&[("pricing.py", PRICING)]);
    let client = sandbox.mcp().await;
    remember(&client, "Decision: round_price rounds down, because the tills have no small coins.").await;

    let moved = "# Coins.\ndef round_price(\n    cents,\n):\n  return cents//5*5  # down\n";
    sandbox.write(&[("pricing.py", "def other():\n    return 1\n"), ("coins.py", moved)]);
    assert_eq!(checks(&client).await, [Value::Null; 0]);

    sandbox.write(&[("coins.py", "def round_price(cents):\n    return round(cents / 5) * 5\n")]);
    let [check] = &checks(&client).await[..] else { panic!("one check") };
    assert_eq!((&check["why"], &check["payload"]["approval_id"]), (&json!("`round_price` has changed."), &json!(1)));
    assert_eq!(accept(&client, &check["id"]).await["status"], "applied");
    assert!(checks(&client).await.is_empty() && dead(&client).await.is_empty());

    sandbox.write(&[("coins.py", "")]);
    let client = sandbox.mcp().await;
    let [check] = &checks(&client).await[..] else { panic!("one check") };
    assert_eq!(check["payload"]["changes"][0]["change"], "gone");
    assert_eq!(dead(&client).await, ["approval-1 round_price"]);
    let recalled =
        async || act(&client, "search_memory", json!({ "query": "tills" })).await["summary"]["approved"].clone();
    assert_eq!(recalled().await, 1);
    act(&client, "reject_review_items", json!({ "item_ids": [check["id"]], "dry_run": false })).await;
    assert_eq!(recalled().await, 0);
    assert!(checks(&client).await.is_empty() && dead(&client).await.is_empty());
}

#[tokio::test]
async fn a_notes_memory_is_questioned_when_its_column_is_altered() {
    let sandbox = Sandbox::new(&[
        ("db/1.sql", "CREATE TABLE orders (id INT, cents INT);"),
        ("Money.md", "Decision: keep `orders.cents` an integer, as floats lose money.\n"),
    ]);
    let client = sandbox.mcp().await;
    accept(&client, &intents(&client, "memory_item").await[0]["id"]).await;
    sandbox.write(&[("db/2.sql", "ALTER TABLE orders ADD COLUMN note TEXT;")]);
    assert!(checks(&client).await.is_empty());
    sandbox.write(&[("db/3.sql", "ALTER TABLE orders ALTER COLUMN cents TYPE REAL;")]);
    assert_eq!(column(&json!(checks(&client).await), "why"), ["`orders.cents` has changed."]);
}

#[tokio::test]
async fn a_scan_lists_the_names_of_code_that_is_gone_and_no_other_words() {
    let note = "`round_price` and Cart.add use orders.total, shop/cart.py and shop/never.py.\n\
                See `os.getcwd()`, `some_option`, other/project.py and node.js.\n";
    let sandbox = Sandbox::new(&[
        ("shop/pricing.py", PRICING),
        ("shop/cart.py", "class Cart:\n    def add(self): ...\n"),
        ("db/1.sql", "CREATE TABLE orders (total INT);\nALTER TABLE orders RENAME COLUMN total TO cents;"),
        ("Design.md", note),
    ]);
    sandbox.run(&["index"]);
    sandbox.write(&[("shop/pricing.py", "")]);
    let client = sandbox.mcp().await;
    assert_eq!(dead(&client).await, ["Design.md orders.total", "Design.md round_price", "Design.md shop/never.py"]);

    sandbox.write(&[("shop/pricing.py", PRICING), ("shop/cart.py", "class Cart:\n    def put(self): ...\n")]);
    assert_eq!(dead(&client).await, ["Design.md Cart.add", "Design.md orders.total", "Design.md shop/never.py"]);
    sandbox.write(&[("Design.md", "Cart.put uses orders.cents.\n")]);
    assert!(dead(&client).await.is_empty());
}
