//! The six graph tools. How calls resolve is in `services/graph/cases`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Sandbox, fixture, strings};

fn read_json(path: std::path::PathBuf) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Every path of keys in `value`.
fn keys(value: &Value, prefix: &str) -> BTreeSet<String> {
    let below = |(key, inner): (&String, &Value)| {
        keys(inner, &format!("{prefix}.{key}")).into_iter().chain([format!("{prefix}.{key}")])
    };
    value.as_object().into_iter().flatten().flat_map(below).collect()
}

#[tokio::test]
async fn contextais_graph_loads_and_answers() {
    let (sandbox, graph_path) = (Sandbox::new(&[]), fixture("contextai-graph/graph.json"));
    let client = sandbox.mcp().await;
    let loaded = client.call("load_graph", json!({ "graph_path": graph_path })).await;
    assert_eq!((&loaded["nodes"], &loaded["edges"], &loaded["path"]), (&json!(20), &json!(20), &json!(graph_path)));
    let found = client.call("find_node", json!({ "graph_path": graph_path, "query": "Basket.put" })).await;
    assert_eq!(strings(&found["result"], "id"), ["store.py::Basket::put"]);
    let context = client.call("get_context", json!({ "graph_path": graph_path, "node_id": "pricing.py::apply" })).await;
    assert_eq!(strings(&context["neighbors"], "name")[..2], ["quote", "checkout"]);
    assert!(context["neighbors"][0]["code"].as_str().unwrap().starts_with("def quote"));
    let path = client
        .call(
            "get_edge_path",
            json!({ "graph_path": graph_path, "from_id": "main.py::checkout", "to_id": "pricing.py::apply" }),
        )
        .await;
    assert_eq!(strings(&path["result"], "to"), ["pricing.py::quote", "pricing.py::apply"]);
    let gaps = client.call("list_gaps", json!({ "graph_path": graph_path, "node_id": "pricing.py::quote" })).await;
    assert_eq!(gaps["dynamic_gaps"], json!([{ "type": "registry_dispatch", "key": "<dynamic>", "line": 25 }]));
}

#[tokio::test]
async fn our_export_keeps_contextais_ids_and_keys() {
    let sandbox = Sandbox::new(&[]);
    let client = sandbox.mcp().await;
    let built = client.call("build_graph", json!({ "project_root": fixture("contextai-graph/project") })).await;
    assert_eq!(built["output"], json!(sandbox.project().join("graph.json")));
    let (theirs, ours) =
        (read_json(fixture("contextai-graph/graph.json")), read_json(sandbox.project().join("graph.json")));
    for (list, equal) in [("nodes", ["type", "name", "location"]), ("edges", ["from", "to", "criticality"])] {
        assert_eq!(built[list], ours[list].as_array().unwrap().len());
        for their in theirs[list].as_array().unwrap() {
            let our = ours[list]
                .as_array()
                .unwrap()
                .iter()
                .find(|our| our["id"] == their["id"])
                .unwrap_or_else(|| panic!("{their} is lost"));
            assert_eq!(keys(their, "").difference(&keys(our, "")).collect::<Vec<_>>(), [""; 0]);
            assert_eq!(equal.map(|key| &our[key]), equal.map(|key| &their[key]));
            if their["type"] == "FUNCTION" {
                assert_eq!((&our["code"], &our["signature"]), (&their["code"], &their["signature"]));
                assert_eq!(our["metadata"]["test_coverage"], Value::Null, "what is not measured is null");
            }
        }
    }
}

#[tokio::test]
async fn a_replaced_graph_file_is_read_again_and_a_bad_one_is_explained() {
    let sandbox = Sandbox::new(&[("a.py", "def f(): ..."), ("bad.json", "{\"nodes\": [")]);
    let client = sandbox.mcp().await;
    for (text, nodes) in [("def f(): ...", 2), ("def f(): ...\ndef g(): ...", 3)] {
        sandbox.write(&[("a.py", text)]);
        client.call("build_graph", json!({ "project_root": ".", "output": "g.json" })).await;
        assert_eq!(client.call("load_graph", json!({ "graph_path": "g.json" })).await["nodes"], nodes);
    }
    assert!(client.error("load_graph", json!({ "graph_path": "bad.json" })).await.contains("line 1"));
    assert!(client.error("load_graph", json!({ "graph_path": "none.json" })).await.contains("there is no graph"));
    assert!(client.error("build_graph", json!({ "project_root": "nowhere" })).await.contains("cannot be opened"));
    assert!(client.error("build_graph", json!({ "output": "a.py/g.json" })).await.contains("cannot write"));
    assert!(
        client
            .error("get_context", json!({ "node_id": "a.py::f", "direction": "up" }))
            .await
            .contains("in, out or both")
    );
    assert!(
        client
            .error("get_edge_path", json!({ "from_id": "a.py::f", "to_id": "b.py::g" }))
            .await
            .contains("near matches: a.py::g")
    );
}

#[tokio::test]
async fn find_node_ranks_and_forgives_a_typo() {
    let sandbox = Sandbox::new(&[
        ("shop.py", "class Cart:\n    def total(self): ...\n    def subtotal(self): ...\ndef total_tax(): ..."),
        ("tests/test_shop.py", "def total(): ..."),
    ]);
    let client = sandbox.mcp().await;
    let expected =
        ["shop.py::Cart::total", "tests/test_shop.py::total", "shop.py::total_tax", "shop.py::Cart::subtotal"];
    assert_eq!(client.find("total").await, expected);
    assert_eq!(client.find("subtoatl").await, ["shop.py::Cart::subtotal"]);
    assert_eq!(client.find("class").await, ["shop.py::class::Cart"]);
    assert!(client.error("list_gaps", json!({ "node_id": "total" })).await.contains("names 2 nodes"));
}

#[tokio::test]
async fn a_hub_comes_in_pages_that_stay_on_one_revision() {
    let callers: String = (0..300).map(|number| format!("def caller{number}():\n    hub()\n")).collect();
    let sandbox = Sandbox::new(&[("m.py", &format!("def hub(): ...\n{callers}"))]);
    let client = sandbox.mcp().await;
    let (mut seen, mut cursor) = (BTreeSet::new(), Value::Null);
    loop {
        let text = client.text("get_context", json!({ "node_id": "m.py::hub", "cursor": cursor })).await;
        assert!(text.len() <= 24_000, "{} bytes", text.len());
        let page: Value = serde_json::from_str(&text).unwrap();
        assert_eq!((&page["total_neighbors"], &page["revision"]), (&json!(300), &json!(1)));
        assert_eq!(strings(&page["edges"], "from"), strings(&page["neighbors"], "id"));
        seen.extend(strings(&page["neighbors"], "id"));
        sandbox.write(&[("m.py", "def hub(): ...")]);
        cursor = page["next_cursor"].clone();
        if cursor.is_null() {
            break;
        }
    }
    assert_eq!(seen.len(), 300);
}

#[test]
fn odd_files_are_read_or_reported() {
    let definitions: String = (0..5000).map(|number| format!("def f{number}(): ...\n")).collect();
    let nested = format!("def deep(): ...\nx = {}{}\n", "{".repeat(16_000), "}".repeat(16_000));
    let chain = format!("def chained(a):\n    return a{}\n", ".b()".repeat(5000));
    let sandbox = Sandbox::new(&[
        ("many.py", &definitions),
        ("nested.py", &nested),
        ("chain.py", &chain),
        ("crlf.py", "\u{feff}def crlf():\r\n    pass\r\n"),
        ("bundle.js", &"var a=1;".repeat(2000)),
        ("huge.txt", &"words ".repeat(100_000)),
        ("blob.dat", "\0\0\u{1}\u{2}"),
        ("broken.ipynb", "{"),
        (".env", "KEY=1"),
    ])
    .with("SIGHTLINE_MAX_FILE_BYTES", "500000");
    std::fs::write(sandbox.project().join("latin.py"), b"# coding: latin-1\ndef caf\xe9(): ...\n").unwrap();
    let report = sandbox.run_json(&["index", "--json"]);
    let reasons: Vec<String> = strings(&report["skipped"], "path")
        .iter()
        .zip(strings(&report["skipped"], "reason"))
        .map(|(path, reason)| format!("{path}: {reason}"))
        .collect();
    let expected = [
        ".env: may hold",
        "broken.ipynb: not a notebook",
        "bundle.js: minified",
        "chain.py: the code at line 2 is nested too deeply",
        "huge.txt: larger than 500000",
        "nested.py: the code at line 2 is nested too deeply",
        "blob.dat: binary",
    ];
    assert!(
        reasons.len() == expected.len()
            && reasons.iter().zip(expected).all(|(reason, start)| reason.starts_with(start)),
        "{reasons:#?}"
    );

    let find = |query: &str| sandbox.run_json(&["call", "find_node", &json!({ "query": query }).to_string(), "--json"]);
    assert_eq!(find("many.py::f")["total"], 5000);
    for name in ["café", "crlf", "deep", "chained"] {
        assert_eq!(find(name)["result"][0]["name"], name);
    }
}

#[test]
fn side_effects_are_guessed_in_the_typed_languages() {
    let sandbox = Sandbox::new(&[
        (
            "a.ts",
            "function pull() { fetch('/items'); bus.emit('x'); }\nfunction pure(map) { map.set(1, 2); map.get(1); }",
        ),
        ("B.java", "class B { void store() { orderRepository.save(1); this.cache.put(1, 2); } }"),
        ("c.go", "package c\nfunc load() { conn.Query(\"SELECT id FROM orders\") }"),
    ]);
    let graph: Value = serde_json::from_str(&sandbox.export()).unwrap();
    let nodes = graph["nodes"].as_array().unwrap();
    let effects = |name: &str| &nodes.iter().find(|node| node["name"] == name).unwrap()["side_effects"];
    assert_eq!(
        json!(["pull", "pure", "store", "load"].map(effects)),
        json!([["CALLS_EXTERNAL", "EMITS_EVENT"], ["NONE"], ["MUTATES_CACHE", "WRITES_DB"], ["READS_DB"]])
    );
}
