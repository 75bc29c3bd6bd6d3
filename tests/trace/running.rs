//! What a run records, and how it ends.

use super::*;

#[tokio::test]
async fn the_path_is_in_call_order_with_loops_folded_and_every_step_mapped() {
    let sandbox = sandbox_of("trace");
    let client = sandbox.mcp().await;
    for version in VERSIONS {
        let report = trace(&client, version, json!({ "target": "ordered.py", "entry": "main" })).await;
        let expected = [
            "main > helper",
            "main > logged.<locals>.wrapper x2",
            "logged.<locals>.wrapper > Box.fill x2",
            "Box.fill > inner x5",
            "main > Box.size",
            "main > numbers",
            "main > key x2",
            "main > main.<locals>.<lambda>",
            "main > helper",
        ];
        assert_eq!(steps(&report), expected, "{version}");
        assert_eq!(report["execution_path_note"]["import_setup_calls_collapsed"], 2);
        assert_eq!(report["summary"]["unresolved_runtime"], json!([]));
        let path = report["execution_path"].as_array().unwrap();
        assert!(path.iter().all(|step| step["to_id"].is_string() && step["code"] != ""), "{report}");
        assert_eq!((&path[1]["loop_steps"], &path[2]["to_id"]), (&json!(3), &json!("ordered.py::Box::fill")));
        assert!(path[4]["code"].as_str().unwrap().contains("def size(self, value)"));
    }
    assert!(!sandbox.project().join("__pycache__").exists());
}

#[tokio::test]
async fn threads_pools_tasks_and_processes_link_to_the_code_that_started_them() {
    let sandbox = sandbox_of("trace");
    let client = sandbox.mcp().await;
    let threads = [
        "threads > in_thread (thread)",
        "in_thread > leaf",
        "threads > submit_first",
        "submit_first > first_job (pool)",
        "threads > submit_second",
        "submit_second > second_job (pool)",
    ];
    let tasks = [
        "Worker.begin > gathered (gather)",
        "Worker.begin > later (callback)",
        "Worker.begin > leaf (pool)",
        "Worker.begin > tick (create_task)",
        "gathered > tick",
        "tasks > Worker.begin",
    ];
    let processes = ["processes > in_process (process)", "processes > in_process_pool (pool) x3"];
    for version in VERSIONS {
        let run = async |entry| {
            steps(&trace(&client, version, json!({ "target": "concurrent_work.py", "entry": entry })).await)
        };
        assert_eq!(run("threads").await, threads, "{version}");
        assert_eq!(run("processes").await, processes, "{version}");
        // The callback and the pool's job race.
        let mut seen = run("tasks").await;
        seen.sort();
        assert_eq!(seen, tasks, "{version}");
    }
}

#[tokio::test]
async fn however_the_target_ends_the_path_is_kept() {
    let sandbox = sandbox_of("trace");
    let client = sandbox.mcp().await;
    for version in VERSIONS {
        let run = async |entry| trace(&client, version, json!({ "target": "endings.py", "entry": entry })).await;
        let crash = run("crash").await;
        assert_eq!(steps(&crash), ["crash > step", "crash > divide"]);
        assert_eq!(crash["error"], "ZeroDivisionError: division by zero");
        let traceback = crash["traceback"].as_str().unwrap();
        assert!(traceback.contains("return 1 / by") && !traceback.contains("_sightline_tracer"), "{traceback}");

        for (entry, code, exit_code) in [
            ("exit_well", Value::Null, json!(0)),
            ("exit_abruptly", json!("target_failed"), json!(3)),
            ("killed", json!("target_killed"), Value::Null),
        ] {
            let report = run(entry).await;
            assert_eq!(steps(&report), [format!("{entry} > step")]);
            assert_eq!(
                json!([report["code"], report["exit_code"], report["target_stdout"]]),
                json!([code, exit_code, "reached\n"])
            );
        }
    }
}

#[tokio::test]
async fn a_time_out_keeps_the_path_shows_the_place_and_ends_the_targets_children() {
    let sandbox = sandbox_of("trace");
    let client = sandbox.mcp().await;
    let hang =
        |version| trace(&client, version, json!({ "target": "endings.py", "entry": "hang", "timeout_seconds": 8 }));
    for report in futures::future::join_all(VERSIONS.map(hang)).await {
        assert_eq!((&report["code"], steps(&report)), (&json!("timeout"), vec!["hang > step".to_owned()]));
        assert!(report["target_stderr"].as_str().unwrap().contains("line 24 in hang"), "{report}");
        let child = report["target_stdout"].as_str().unwrap().lines().last().unwrap();
        sightline_testkit::wait_until("the target's child has ended", || {
            let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", child]).output().unwrap().stdout;
            state.trim_ascii().first().is_none_or(|state| *state == b'Z')
        });
    }
}

#[tokio::test]
async fn the_target_gets_no_input_or_secrets_and_its_output_and_path_are_bounded() {
    let sandbox = sandbox_of("trace");
    let client = sandbox.mcp().await;
    let report = trace(&client, "3.11", json!({ "target": "endings.py", "entry": "surroundings" })).await;
    let stdout = report["target_stdout"].as_str().unwrap();
    assert!(stdout.starts_with("'' []\nxxx") && stdout.contains("bytes left out") && stdout.len() < 4100);
    assert_eq!(report["target_stderr"], "the end\n");

    let report = trace(&client, "3.11", json!({ "target": "endings.py", "entry": "long_loop" })).await;
    let path = &report["execution_path"];
    let counts = [&path[0]["count"], &path[1]["calls_omitted_before"], &path[1]["count"]];
    assert_eq!(counts.iter().map(|count| count.as_u64().unwrap()).sum::<u64>(), 1_400_000);
    assert_eq!(path[2]["to"], "step");

    let functions: String =
        (0..400).map(|number| format!("def f{number}():\n{}f{number}()\n", "    x = 'padding'\n".repeat(40))).collect();
    sandbox.write(&[("wide.py", &functions)]);
    let report = trace(&client, "3.11", json!({ "target": "wide.py" })).await;
    assert_eq!((&report["execution_path_note"]["total_steps"], steps(&report).len()), (&json!(400), 200));
    assert_eq!(report["execution_path"][150]["calls_omitted_before"], 200);
}

#[tokio::test]
async fn modules_and_tests_run_with_arguments_and_variables() {
    let sandbox = Sandbox::new(&[
        ("shop/__init__.py", ""),
        ("shop/tax.py", "def rate():\n    return 2\n"),
        (
            "shop/cli.py",
            "import os, sys\nfrom .tax import rate\ndef main():\n    print(rate(), sys.argv[1:], os.environ['N'])\nif __name__ == '__main__':\n    main()\n",
        ),
        (
            "tests/test_tax.py",
            "import pytest\nfrom shop.tax import rate\n@pytest.fixture\ndef base():\n    return 3\ndef test_rate(base):\n    assert rate() == base\ndef test_other():\n    pass\n",
        ),
    ]);
    let client = sandbox.mcp().await;
    for (target, entry) in [("shop.cli", ""), ("shop.cli", "main"), ("shop/cli.py", "main")] {
        let report =
            trace(&client, "3.13", json!({ "target": target, "entry": entry, "args": ["-v"], "env": { "N": 7 } }))
                .await;
        assert_eq!(report["target_stdout"], "2 ['-v'] 7\n", "{report}");
        assert_eq!(steps(&report).last().unwrap(), "main > rate");
    }
    let report = trace(&client, "3.13", json!({ "target": "tests/test_tax.py::test_rate" })).await;
    assert_eq!(
        steps(&report),
        ["<external> > base (callback)", "<external> > test_rate (callback)", "test_rate > rate"]
    );
    assert!(report["error"].as_str().unwrap().starts_with("AssertionError: assert 2 == 3"), "{report}");
    let overlay = json!({ "trace": report["trace"] });
    assert!(edge_source(&client, overlay, "tests/test_tax.py::test_rate", "tests/test_tax.py::base").await.is_some());

    for (arguments, complaint) in [
        (json!({ "target": "shop/cli.py", "entry": "mane" }), "no function `mane`; it defines: main"),
        (json!({ "target": "absent.py" }), "no file `absent.py`"),
        (json!({ "target": "absent" }), "no file or module `absent`"),
        (json!({ "target": "shop.cli", "timeout_seconds": 0 }), "`timeout_seconds`"),
    ] {
        let report = trace(&client, "3.13", arguments).await;
        assert!(
            report["error"].as_str().unwrap().contains(complaint) && report["execution_path"].is_null(),
            "{report}"
        );
    }
    assert!(
        client.error("run_trace", json!({ "target": "shop.cli", "python": "./absent" })).await.contains("set `python`")
    );
}

#[tokio::test]
async fn the_steps_of_a_flask_request_map_to_nodes_and_carry_code() {
    let app = "from flask import Flask\napp = Flask(__name__)\n@app.route('/')\ndef index():\n    return {'ok': True}\n\
               def request():\n    assert app.test_client().get('/').json == {'ok': True}\n";
    let sandbox = Sandbox::new(&[("app.py", app)]);
    let installed = python("3.13").replace("bin/python", "lib/python3.13/site-packages/flask");
    copy_python(installed.as_ref(), &sandbox.project().join("flask"));
    let client = sandbox.mcp().await;
    for version in ["3.11", "3.13"] {
        let result = client
            .result("run_trace", json!({ "target": "app.py", "entry": "request", "python": python(version) }))
            .await;
        let text = &result.content[0].as_text().unwrap().text;
        assert!(text.len() <= 24_000);
        for report in [serde_json::from_str(text).unwrap(), result.structured_content.clone().unwrap()] {
            let path: &Vec<Value> = report["execution_path"].as_array().unwrap();
            let has_code =
                |step: &&Value| step["to_id"].is_string() && step["code"].as_str().is_some_and(|code| !code.is_empty());
            let mapped = path.iter().filter(has_code).count();
            println!("Python {version}: {mapped} of {} steps have a node and code", path.len());
            assert!(path.len() > 40 && mapped * 100 >= path.len() * 95, "{report}");
        }
        let path = result.structured_content.unwrap()["execution_path"].take();
        let is_view = |step: &Value| step["from"] == "Flask.dispatch_request" && step["to_id"] == "app.py::index";
        assert!(path.as_array().unwrap().iter().any(is_view), "{path}");
    }
}
