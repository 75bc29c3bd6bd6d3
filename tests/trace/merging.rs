//! What calls add to a graph.

use super::*;

const SAMPLE: &str = "contextai-graph/project";

fn counts(summary: &Value) -> Value {
    json!([summary["confirmed"], summary["gap_filled"], summary["runtime_only"], summary["unresolved_runtime"]])
}

#[tokio::test]
async fn contextais_log_merges_into_its_graph_and_into_the_live_one() {
    let sandbox = sandbox_of(SAMPLE);
    let client = sandbox.mcp().await;
    let (graph, log) = (fixture("contextai-graph/graph.json"), fixture("contextai-graph/call_log.json"));
    let output = sandbox.path("merged.json");
    let arguments = json!({ "base_graph": graph, "call_log": log, "project_root": "/project", "output": output });
    let summary = client.call("merge_trace", arguments).await;
    // ContextAI has 6, 1, 4 and 3 unmapped: it maps no module-level call, and leaves the gap in `apply` open.
    assert_eq!(counts(&summary), json!([6, 2, 4, []]));
    assert_eq!(
        json!([summary["definitions_skipped"], summary["total_entries"], summary["runtime_edges_added"]]),
        json!([2, 14, 6])
    );
    let merged = json!({ "graph_path": output });
    assert_eq!(
        edge_source(&client, merged.clone(), "pricing.py::quote", "pricing.py::member").await.unwrap(),
        "runtime"
    );
    assert_eq!(
        edge_source(&client, merged, "main.py::checkout", "store.py::Basket::put").await.unwrap(),
        "runtime_only"
    );

    let again = client.error("merge_trace", json!({ "base_graph": output, "call_log": log })).await;
    assert!(again.contains("already has runtime data"), "{again}");

    let live = client.call("merge_trace", json!({ "call_log": log, "trace": "old" })).await;
    assert_eq!((&live["trace"], &live["unresolved_runtime"]), (&json!("old"), &json!([])));
    assert_eq!(
        edge_source(&client, json!({ "trace": "old" }), "main.py::checkout", "store.py::Basket::put").await.unwrap(),
        "static"
    );
}

#[tokio::test]
async fn a_log_from_another_root_maps_and_a_foreign_or_broken_one_is_an_error() {
    let sandbox = sandbox_of(SAMPLE);
    let client = sandbox.mcp().await;
    let log = std::fs::read_to_string(fixture("contextai-graph/call_log.json")).unwrap();
    let windows = log.replace("/project/", r"D:\\ci\\shop\\");
    let summary = client.call("merge_trace", json!({ "call_log": windows, "project_root": "/elsewhere" })).await;
    assert_eq!(summary["unresolved_runtime"], json!([]));
    assert!(summary["warnings"][0].as_str().unwrap().contains("D:/ci/shop/"), "{summary}");

    for (log, complaint) in [
        (log.replace(".py", "_other.py"), "none of the log's 14 calls maps"),
        ("[{}]".to_owned(), "entry 1 lacks"),
        ("[]".to_owned(), "no calls"),
        ("[1".to_owned(), "line 1"),
        ("absent.json".to_owned(), "cannot read"),
    ] {
        let error = client.error("merge_trace", json!({ "call_log": log })).await;
        assert!(error.contains(complaint), "{error}");
    }
}

#[tokio::test]
async fn only_the_gap_at_the_call_site_is_filled_and_only_until_the_file_changes() {
    let dispatch =
        "import work\ndef run(name):\n    if not name:\n        getattr(work, name)()\n    getattr(work, name)()\n";
    let sandbox = Sandbox::new(&[
        ("work.py", "def one():\n    pass\ndef two():\n    pass\n"),
        ("dispatch.py", dispatch),
        ("main.py", "import sys, dispatch\ndispatch.run(sys.argv[1])\n"),
    ]);
    let client = sandbox.mcp().await;
    let report = trace(&client, "3.13", json!({ "target": "main.py", "args": ["one"], "trace": "first" })).await;
    assert_eq!(counts(&report["summary"]), json!([1, 1, 0, []]));
    trace(&client, "3.13", json!({ "target": "main.py", "args": ["two"], "trace": "second" })).await;

    let gaps =
        async |trace: &str| client.call("list_gaps", json!({ "node_id": "dispatch.py::run", "trace": trace })).await;
    let open = gaps("first").await;
    assert_eq!(
        json!([gaps("").await["total_gaps"], open["total_gaps"], open["dynamic_gaps"][0]["line"]]),
        json!([2, 1, 4])
    );
    let to_one =
        async |trace: &str| edge_source(&client, json!({ "trace": trace }), "dispatch.py::run", "work.py::one").await;
    assert_eq!([to_one("first").await, to_one("second").await, to_one("").await], [Some(json!("runtime")), None, None]);

    sandbox.write(&[("work.py", "def one():\n    return 1\n")]);
    let context = client.call("get_context", json!({ "node_id": "dispatch.py::run", "trace": "first" })).await;
    assert!(context["warnings"][0].as_str().unwrap().ends_with("changed since the trace: work.py"), "{context}");
    assert_eq!((to_one("first").await, &gaps("first").await["total_gaps"]), (None, &json!(2)));
    assert!(edge_source(&client, json!({ "trace": "first" }), "main.py::__main__", "dispatch.py::run").await.is_some());
    let unknown = client.error("list_gaps", json!({ "node_id": "dispatch.py::run", "trace": "third" })).await;
    assert!(unknown.contains("the newest are second, first"), "{unknown}");
}

#[tokio::test]
async fn a_run_on_a_graph_file_writes_contextais_files_and_leaves_the_base_alone() {
    let sandbox = sandbox_of(SAMPLE);
    let (client, graph) = (sandbox.mcp().await, sandbox.path("graph.json"));
    client.call("build_graph", json!({ "project_root": sandbox.project(), "output": graph })).await;
    let before = std::fs::read(&graph).unwrap();
    let mut arguments =
        json!({ "project_root": sandbox.project(), "target": "main.py", "static_graph": graph, "entry": "checkout" });
    let report = trace(&client, "3.11", arguments.clone()).await;
    assert_eq!(
        (&report["output"], &report["target_stdout"]),
        (&json!(sandbox.path("graph_runtime.json")), &json!("7\n"))
    );
    let status: Value =
        serde_json::from_slice(&std::fs::read(sandbox.path("graph_runtime.json.status.json")).unwrap()).unwrap();
    assert_eq!(json!([status["exit_code"], status["execution_start_index"]]), json!([0, 1]));
    let again =
        client.call("merge_trace", json!({ "base_graph": graph, "call_log": sandbox.path("call_log.json") })).await;
    assert_eq!(counts(&again), counts(&report["summary"]));
    assert_eq!(again["unresolved_runtime"], json!([]));

    arguments["output"] = json!(graph);
    assert!(client.error("run_trace", arguments.clone()).await.contains("would overwrite"));
    arguments["static_graph"] = report["output"].clone();
    assert!(client.error("run_trace", arguments).await.contains("already has runtime data"));
    assert_eq!(std::fs::read(&graph).unwrap(), before);
}
