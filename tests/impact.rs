//! `impact` and `explore`.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{ADMIN_TOKEN, Client, Sandbox, git, strings};

fn ids(report: &Value, list: &str) -> Vec<String> {
    strings(&report[list], "id")
}

async fn shop(sandbox: &Sandbox) -> Client {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/shop");
    Client::stdio(sandbox.command(&["mcp", example.to_str().unwrap()])).await
}

#[tokio::test]
async fn a_column_leads_to_its_query_route_caller_test_owner_and_note() {
    let sandbox = Sandbox::new(&[]);
    let client = shop(&sandbox).await;
    let report = client.call("impact", json!({ "targets": ["column:orders.total_cents"] })).await;
    assert_eq!(
        ids(&report, "affected"),
        ["api/orders.py::load_receipt", "api/routes.py::receipt", "web/receipt.ts::fetchReceipt"]
    );
    assert_eq!(strings(&report["endpoints"], "name"), ["GET /api/orders/<int:order_id>/receipt"]);
    assert_eq!(ids(&report, "tests"), ["tests/test_orders.py::test_a_receipt_is_in_cents"]);
    assert_eq!(strings(&report["owners"], "name"), ["@shop/backend", "@shop/data", "@shop/frontend"]);
    assert_eq!(strings(&report["notes"], "path"), ["docs/decisions/money-in-cents.md"]);
    assert_eq!(report["tables"][0]["columns"], json!(["customer_id", "id", "total_cents"]));

    let renamed = client.text("impact", json!({ "targets": ["column:orders.total"] })).await;
    assert!(renamed.contains("renamed to column:orders.total_cents at db/migrations/2_cents.sql:1"), "{renamed}");
    assert!(
        client.error("impact", json!({ "targets": ["table:ordres"] })).await.contains("near matches: table:orders")
    );
}

#[tokio::test]
async fn explore_gives_code_paths_and_notes_within_its_budget() {
    let sandbox = Sandbox::new(&[]);
    let client = shop(&sandbox).await;
    let text = client.text("explore", json!({ "query": "how is a receipt loaded in cents" })).await;
    assert!(text.contains("4 def load_receipt(") && text.contains("`receipt` → `load_receipt`"), "{text}");
    assert_eq!(text.matches("def load_receipt(").count(), 1);
    for budget in [500, 900, 1500] {
        let text = client.text("explore", json!({ "query": "receipt order", "budget": budget })).await;
        assert!(text.len() <= budget && text.contains("Left out"), "{} of {budget} bytes: {text}", text.len());
    }
}

#[tokio::test]
async fn lineais_tools_answer_from_this_graph_when_no_host_is_set() {
    let sandbox = Sandbox::new(&[]);
    let (client, node) = (shop(&sandbox).await, "api/orders.py::load_receipt");
    let calls = [
        ("method-impact", json!({ "method": "load_receipt", "class": "" }), "test_a_receipt_is_in_cents"),
        (
            "database-impact",
            json!({ "entity_type": "column", "name": "total_cents", "table_or_view": "orders" }),
            "load_receipt",
        ),
        ("graph-capabilities", json!({}), "path-explain"),
        ("graph-search", json!({ "query": "load_receipt" }), node),
        ("graph-impact", json!({ "seed_node_ids": [node] }), "api/routes.py::receipt"),
        ("graph-path-explain", json!({ "from_node_id": "api/routes.py::receipt", "to_node_id": node }), "CALLS"),
        (
            "graph-validate-change-scope",
            json!({ "seed_node_ids": [node], "proposed_change_summary": "x" }),
            "test_orders",
        ),
        ("graph-owners", json!({ "node_id": node }), "@shop/backend"),
    ];
    for (tool, arguments, expected) in calls {
        let text = client.text(&format!("lineai-{tool}"), arguments).await;
        assert!(text.contains("Sightline's own code graph") && text.contains(expected), "{tool}: {text}");
    }
}

#[tokio::test]
async fn an_unresolved_call_makes_the_answer_a_lower_bound() {
    let text = "class A:\n    def save(self): ...\nclass B:\n    def save(self): ...\ndef f(o):\n    o.save()\n";
    let sandbox = Sandbox::new(&[("m.py", text)]);
    let client = sandbox.mcp().await;
    let report = client.call("impact", json!({ "targets": ["A.save"] })).await;
    assert_eq!(
        (&report["total"], &report["unresolved_sites"], &report["candidates"][0]["line"]),
        (&json!(0), &json!(1), &json!(6))
    );
    assert!(client.text("impact", json!({ "targets": ["A.save"] })).await.contains("lower bound"));
    assert!(client.error("impact", json!({ "targets": ["save"] })).await.contains("m.py::A::save, m.py::B::save"));
}

#[tokio::test]
async fn a_language_server_settles_unresolved_calls() {
    let classes = "class A:\n    def save(self): ...\nclass B:\n    def save(self): ...\n";
    let callers = "import weakref\ndef f():\n    weakref.ref(A())().save()\ndef g():\n    weakref.ref(B())().save()\n";
    let sandbox = Sandbox::new(&[("m.py", &[classes, callers].concat())]);
    let client = sandbox.mcp().await;
    assert_eq!(client.call("impact", json!({ "targets": ["A.save"] })).await["unresolved_sites"], 2);
    let verified = client.call("impact", json!({ "targets": ["A.save"], "verify": true })).await;
    assert_eq!(
        (ids(&verified, "affected"), &verified["unresolved_sites"]),
        (vec!["m.py::f".to_owned()], &json!(0)),
        "{verified}"
    );
}

#[tokio::test]
async fn overrides_constructors_values_and_fixtures_are_followed() {
    let sandbox = Sandbox::new(&[
        (
            "m.py",
            "class Base:\n    def __init__(self): ...\n    def run(self): ...\nclass Sub(Base):\n    def run(self): ...\ndef go(job: Base):\n    job.run()\ndef make():\n    return Sub()\ndef hooks(xs):\n    return sorted(xs, key=lambda x: make())\n",
        ),
        ("tests/conftest.py", "import m, pytest\n@pytest.fixture\ndef job():\n    return m.hooks([])\n"),
        ("tests/test_m.py", "def test_uses(job): ...\ndef test_other(): ...\n"),
    ]);
    let client = sandbox.mcp().await;
    assert_eq!(ids(&client.call("impact", json!({ "targets": ["Sub.run"] })).await, "affected"), ["m.py::go"]);
    let report = client.call("impact", json!({ "targets": ["Base.__init__"], "depth": 2 })).await;
    assert_eq!(ids(&report, "affected"), ["m.py::make", "m.py::hooks"]);
    assert_eq!(ids(&report, "tests"), ["tests/test_m.py::test_uses"]);
}

#[tokio::test]
async fn a_call_of_super_reaches_a_sibling_only_through_a_shared_subclass() {
    let class = |name: &str| format!("class {name}(Base):\n    def run(self):\n        super().run()\n");
    let classes = ["Changed", "Apart", "Mixin"].map(class).concat();
    let code = format!("class Base:\n    def run(self): ...\n{classes}class Both(Mixin, Changed): ...\n");
    let sandbox = Sandbox::new(&[("m.py", &code)]);
    let report = sandbox.mcp().await.call("impact", json!({ "targets": ["Changed.run"] })).await;
    assert_eq!(ids(&report, "affected"), ["m.py::Mixin::run"]);
}

#[tokio::test]
async fn a_deletion_and_a_rename_count_and_layout_does_not() {
    let sandbox = Sandbox::new(&[
        ("gone.py", "def f(): ...\n"),
        ("user.py", "from gone import f\nfrom kept import old\ndef g():\n    f()\ndef h():\n    old()\n"),
        ("kept.py", "LIMIT = 1\ndef old(): ...\ndef tidy():\n  return ('a',1)\ndef limited():\n    return LIMIT\n"),
    ]);
    for arguments in [&["init"][..], &["add", "-A"], &["commit", "-m", "A change"]] {
        git(&sandbox.project(), arguments);
    }
    let client = sandbox.mcp().await;
    let check = |report: Value| {
        let mut seeds: Vec<String> = ids(&report, "seeds").into_iter().filter(|id| !id.ends_with("__file__")).collect();
        seeds.sort();
        assert_eq!(seeds, ["gone.py::f", "kept.py::LIMIT", "kept.py::new", "kept.py::old"], "{report}");
        let affected = ids(&report, "affected");
        assert!(["user.py::g", "user.py::h", "kept.py::limited"].iter().all(|id| affected.contains(&id.to_string())));
        assert_eq!(report["owners"][0]["basis"], "recent author");
    };
    std::fs::remove_file(sandbox.project().join("gone.py")).unwrap();
    sandbox.write(&[("kept.py", "LIMIT = 2\ndef new(): ...\n\n# Why.\ndef tidy():\n    return (\n        \"a\",\n        1,\n    )\ndef limited():\n    return LIMIT\n")]);
    check(client.call("impact", json!({ "base": "main" })).await);
    assert!(sandbox.run(&["impact", "--base", "main", "--format", "markdown"]).contains("```mermaid"));

    let diff = std::process::Command::new("git").arg("diff").current_dir(sandbox.project()).output().unwrap().stdout;
    let diff = json!({ "diff": String::from_utf8(diff).unwrap() });
    check(client.call("impact", diff.clone()).await);
    git(&sandbox.project(), &["checkout", "."]);
    check(client.call("impact", diff).await);
    assert!(client.error("impact", json!({ "base": "nowhere" })).await.contains("`nowhere` is not a commit"));
    assert!(client.error("impact", json!({ "diff": "--- a/x\n+++ b/x\n@@ ? @@" })).await.contains("line 3"));
}

#[tokio::test]
async fn a_hub_comes_in_pages_and_a_huge_diff_is_counted() {
    let users: String =
        (0..700).map(|number| format!("def a_user_with_a_long_name_{number}():\n    Hub()\n")).collect();
    let sandbox = Sandbox::new(&[("m.py", &format!("class Hub: ...\n{users}"))]);
    let client = sandbox.mcp().await;
    let (mut seen, mut arguments) = (std::collections::HashSet::new(), json!({ "targets": ["Hub"], "cursor": "" }));
    while !arguments["cursor"].is_null() {
        let text = client.text("impact", arguments.clone()).await;
        assert!(text.len() <= 24_000 && text.starts_with("**700 affected**"), "{} bytes", text.len());
        let page = client.call("impact", arguments.clone()).await;
        assert!(
            ids(&page, "affected").into_iter().all(|id| seen.insert(id))
                && page["affected"].as_array().unwrap().len() < 700
        );
        arguments["cursor"] = page["next_cursor"].clone();
    }
    assert_eq!(seen.len(), 700);

    let created = |path: String, lines: usize| {
        format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{lines} @@\n{}", "+x\n".repeat(lines))
    };
    let generated = (0..3000).map(|number| created(format!("gen/{number}.txt"), 1));
    let diff: String = generated.chain([created("yarn.lock".to_owned(), 100_000)]).collect();
    let report = client.call("impact", json!({ "diff": diff })).await;
    assert_eq!((&report["other_changed_files"], &report["seeds"]), (&json!(3001), &json!([])));
}

#[tokio::test]
async fn a_common_name_leads_with_its_likeliest_mentions_and_pages_hold_each_once() {
    let calls = "def poke(thing):\n    thing.flush()\n".repeat(10);
    let (related, notes) = (format!("# Any Buffer will do.\n{calls}"), "Then flush it.\n".repeat(2000));
    let sandbox = Sandbox::new(&[
        ("buffer.py", "class Buffer:\n    def flush(self): ...\n\ndef close():\n    Buffer().flush()\n"),
        ("a_stranger.py", &calls),
        ("related.py", &related),
        ("a.md", &notes),
    ]);
    let client = sandbox.mcp().await;
    let (mut pages, mut arguments) = (Vec::new(), json!({ "targets": ["Buffer.flush"], "cursor": "" }));
    while !arguments["cursor"].is_null() {
        let page = client.call("impact", arguments.clone()).await;
        assert_eq!(page["mention_count"], 2020);
        arguments["cursor"] = page["next_cursor"].clone();
        pages.push(page);
    }
    assert_eq!(ids(&pages[0], "affected"), ["buffer.py::close"]);
    assert_eq!(
        strings(&pages[0]["mentions"], "file"),
        [["related.py"; 10], ["a_stranger.py"; 10], ["a.md"; 10]].concat()
    );
    let mentions = pages.iter().flat_map(|page| page["mentions"].as_array().unwrap());
    assert!(mentions.skip(20).map(|mention| mention["line"].as_u64().unwrap()).eq(1..=2000));
}

#[tokio::test]
async fn a_request_in_another_source_is_found() {
    let sandbox = Sandbox::new(&[
        ("back/app.py", "from fastapi import FastAPI\napp = FastAPI()\n@app.get('/items/{id}')\ndef item(id): ...\n"),
        (
            "front/sync.py",
            "import requests\ndef pull(id):\n    requests.get(f'{BASE}/items/{id}?full=1')\ndef other():\n    requests.post('/items/1')\n",
        ),
    ]);
    let server = sandbox.serve(&["back", "front"]).await;
    let client = Client::http(&format!("{}/mcp", server.url), ADMIN_TOKEN).await;
    let report = client.call("impact", json!({ "targets": ["item"], "source_name": "back" })).await;
    assert_eq!(
        (ids(&report, "affected"), &report["affected"][0]["source_name"]),
        (vec!["sync.py::pull".to_owned()], &json!("front"))
    );
    assert!(report["affected"][0]["via"].as_str().unwrap().contains("inferred"));
}

#[tokio::test]
async fn endpoints_are_named_under_their_prefixes() {
    let sandbox = Sandbox::new(&[
        ("routes.ts", "export const router = Router();\nfunction mounted() {}\nrouter.get('/a', mounted);"),
        ("server.ts", "import { router } from './routes';\napp.use('/api', router);"),
        (
            "web.go",
            "package web\nfunc grouped() {}\nfunc routes(e *gin.Engine) {\n\tv1 := e.Group(\"/v1\")\n\tv1.GET(\"/b\", grouped)\n}",
        ),
        (
            "src/lib.rs",
            "fn nested() {}\nfn api() -> Router { Router::new().route(\"/c\", get(nested)) }\nfn all() -> Router { Router::new().nest(\"/v2\", api()) }",
        ),
        ("Shop.java", "@RequestMapping(\"/shop\") class Shop { @GetMapping(\"/d\") void annotated() {} }"),
        ("site/urls.py", "from django.urls import path, include\nurlpatterns = [path('blog/', include('blog.urls'))]"),
        ("blog/urls.py", "from django.urls import path\ndef included(): ...\nurlpatterns = [path('e/', included)]"),
    ]);
    let client = sandbox.mcp().await;
    let routes = [
        ("mounted", "GET /api/a"),
        ("grouped", "GET /v1/b"),
        ("nested", "GET /v2/c"),
        ("annotated", "GET /shop/d"),
        ("included", "ANY /blog/e/"),
    ];
    for (handler, route) in routes {
        assert_eq!(
            strings(&client.call("impact", json!({ "targets": [handler], "depth": 0 })).await["endpoints"], "name"),
            [route]
        );
    }
}
