use reqwest::Method;
use serde_json::{Value, json};
use sightline_settings::Settings;
use sightline_store::{DATABASE_URL, Db};
use sightline_testkit::{Nats, Postgres, free_port};

use crate::support::{ADMIN_TOKEN, Client, Sandbox, until};

const PROJECT: &[(&str, &str)] = &[
    (
        "shop/cart.py",
        "import math\n\n\ndef add_item(cart, item):\n    cart.append(item)\n\n\ndef compute_total(cart):\n    \"\"\"Sum of prices.\"\"\"\n    return math.fsum(cart)\n",
    ),
    (
        "shop/views.py",
        "from .cart import compute_total\n\n\ndef show(cart):\n    return compute_total(cart), compute_total([])\n",
    ),
    (
        "tests/test_cart.py",
        "def test_total():\n    assert compute_total([]) == 0\n    assert compute_total([1]) == 1\n",
    ),
    ("lib/queue.rb", "# Drains waiting jobs.\ndef drain_queue(jobs)\n  jobs.each(&:run)\nend\n"),
    (
        "notes/Oven.md",
        "---\ntags: [bakery/kit]\naliases: [Furnace]\n---\n# Oven\n\nIt is old.\n\n## Repair\n\nThe rear thermostat was replaced.\n",
    ),
    ("notes/Rear door.md", "The thermostat hangs by the door at the rear. Our puppy sleeps there.\n"),
    ("notes/Хлеб.md", "Ржаной хлеб пекут в горячих печах.\n"),
    ("notes/東京.md", "明日は東京都で会議があります。\n"),
    ("notes/Empty.md", ""),
];

async fn paths(client: &Client, arguments: Value) -> Vec<String> {
    let answer = client.call("search", arguments).await;
    answer["results"].as_array().unwrap().iter().map(|hit| hit["path"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn hits_say_where_and_why_and_definitions_come_first() {
    let sandbox = Sandbox::new(PROJECT);
    let client = sandbox.mcp().await;
    let answer = client.call("search", json!({ "query": "computeTotal", "top_k": 10 })).await;
    let (first, last) = (&answer["results"][0], answer["results"].as_array().unwrap().last().unwrap());
    assert_eq!(first["node_id"], "shop/cart.py::compute_total");
    assert_eq!((&first["start_line"], &first["end_line"]), (&json!(8), &json!(10)));
    assert_eq!((&first["why"][0], &last["path"]), (&json!("defines compute_total"), &json!("tests/test_cart.py")));
    assert!(answer["message"].as_str().unwrap().contains("keyword only"));
    assert_eq!(paths(&client, json!({ "query": "tests of compute total" })).await[0], "tests/test_cart.py");

    let note = &client.call("search", json!({ "query": "replacing thermostats" })).await["results"][0];
    assert_eq!((&note["heading"], &note["snippet_line"]), (&json!("Oven > Repair"), &json!(11)));
    assert_eq!(note["snippet"], "The rear thermostat was replaced.");
    assert!(sandbox.run(&["search", "drain", "queue"]).starts_with("lib/queue.rb:1  drain_queue"));
}

#[tokio::test]
async fn any_text_is_a_query_and_filters_narrow_it() {
    let sandbox = Sandbox::new(PROJECT);
    let client = sandbox.mcp().await;
    let cases = [
        (json!({ "query": "горячая печь" }), vec!["notes/Хлеб.md"]),
        (json!({ "query": "会議" }), vec!["notes/東京.md"]),
        (json!({ "query": "furnace" }), vec!["notes/Oven.md"]),
        (json!({ "query": "\"rear thermostat\"" }), vec!["notes/Oven.md"]),
        (json!({ "query": "thermostat", "tag": "#Bakery" }), vec!["notes/Oven.md"]),
        (json!({ "query": "thermostat", "path": "R*.md" }), vec!["notes/Rear door.md"]),
        (json!({ "query": "jobs thermostat", "kind": "code" }), vec!["lib/queue.rb"]),
        (json!({ "query": "jobs thermostat cart", "language": "rb" }), vec!["lib/queue.rb"]),
        (json!({ "query": "assert", "path": "shop/" }), vec![]),
        (json!({ "query": "zzyzx" }), vec![]),
        (json!({ "query": "" }), vec![]),
        (json!({ "query": "(*:\" AND [\u{0}\\" }), vec![]),
    ];
    for (arguments, expected) in cases {
        assert_eq!(paths(&client, arguments.clone()).await, expected, "{arguments}");
    }
    assert!(client.error("search", json!({ "query": "a", "path": "[" })).await.contains("glob"));
    assert!(client.error("search", json!({ "query": "a", "top_k": 1001 })).await.contains("top_k"));
}

#[tokio::test]
async fn versions_codes_and_paths_stay_whole() {
    let sandbox = Sandbox::new(&[
        (
            "kiosk.md",
            "# Kiosk\nAfter a long week of trials in the east wing, the kiosk now runs v3.12.7 and stays up.\n",
        ),
        ("gate.md", "# Gate\nThe gate runs 3.7.12. Error 42 of ORA, or E 1001, is in the app's main file.\n"),
        ("rooms.md", "# Rooms\nRooms 3, 12, 7 are shut. Room 12 opens on the 3rd, room 7 later.\n"),
        ("faults.md", "# Faults\nFor a long while last winter, the till said ORA-42 whenever it was cold outside.\n"),
        ("src/app/main.py", "print(1)\n"),
        ("src/main/app.py", "import src.app.main as main\nmain.app = main\n"),
    ]);
    let client = sandbox.mcp().await;
    for (query, first) in [("3.12.7", "kiosk.md"), ("ora-42", "faults.md"), ("app/main.py:1", "src/app/main.py")] {
        assert_eq!(paths(&client, json!({ "query": query })).await[0], first, "{query}");
    }
}

#[tokio::test]
async fn words_that_stand_together_count_for_more() {
    let sandbox =
        Sandbox::new(&[("a.md", "Heat rises slowly past each pump."), ("b.md", "Each heat pump rises slowly past.")]);
    assert_eq!(paths(&sandbox.mcp().await, json!({ "query": "heat pump" })).await, ["b.md", "a.md"]);
}

#[tokio::test]
async fn a_task_finds_its_code_by_subject_test_and_name() {
    let sandbox = Sandbox::new(&[
        ("lint.py", "def report(style):\n    return style.fix() or style.missing()\n"),
        ("basket.py", "def total(items):\n    return items.discount\n"),
        ("pager.py", "def page(rows):\n    return rows.cursor\n"),
        ("walker.py", "def walk(rows):\n    return rows.cursor\n"),
        ("tests/test_walker.py", "def test_an_expired_cursor_is_refused():\n    pass\n"),
        ("funnel.py", "def draw(steps):\n    return steps.label, steps.width\n"),
        ("edit_funnel_form.py", "def edit(steps):\n    return steps.label\n"),
    ]);
    let client = sandbox.mcp().await;
    let code = async |query| {
        paths(&client, json!({ "query": query })).await.into_iter().find(|path| !path.starts_with("tests/")).unwrap()
    };
    assert_eq!(code("fix the missing discount").await, "basket.py");
    assert_eq!(code("refuse an expired cursor").await, "walker.py");
    assert_eq!(code("label each funnel step").await, "funnel.py");
}

#[tokio::test]
async fn a_large_top_k_is_honoured_with_shorter_text() {
    let sandbox = Sandbox::new(&[]);
    for number in 0..300 {
        sandbox.write(&[(&format!("{number}.md"), &format!("common {}", "filler ".repeat(number)))]);
    }
    let (client, arguments) = (sandbox.mcp().await, json!({ "query": "common", "top_k": 250 }));
    assert_eq!(paths(&client, arguments.clone()).await.len(), 250);
    let text = client.text("search", arguments).await;
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["results"].as_array().unwrap().len(), 250);
    assert!(text.len() <= 24_000);
}

#[tokio::test]
async fn an_edited_index_ranks_as_a_fresh_one_in_every_process() {
    let sandbox = Sandbox::new(PROJECT);
    let clients = [sandbox.mcp().await, sandbox.mcp().await, sandbox.mcp().await];
    let query = json!({ "query": "thermostat cart gasket", "top_k": 20 });
    let mut answers = Vec::new();
    for (round, (path, _)) in PROJECT[..3].iter().enumerate() {
        sandbox.write(&[("notes/Oven.md", &format!("A gasket for the thermostat, try {round}."))]);
        std::fs::remove_file(sandbox.project().join(path)).unwrap();
        answers = futures::future::join_all(clients.iter().map(|client| client.call("search", query.clone()))).await;
        assert!(
            answers
                .iter()
                .all(|answer| answer["results"][0]["snippet"].as_str().unwrap().ends_with(&format!("{round}.")))
        );
    }
    let store = sandbox.path("fresh");
    let sandbox = sandbox.with("SIGHTLINE_DATA", store.to_str().unwrap());
    let fresh = sandbox.mcp().await.call("search", query).await;
    assert!(answers.iter().all(|answer| answer["results"] == fresh["results"]));
}

#[tokio::test]
async fn files_are_read_in_any_encoding_and_bad_ones_are_named() {
    let sandbox = Sandbox::new(&[("broken.pdf", "%PDF-1.4 and no more"), ("x.md/inner.md", "one\r\ntwo\r\n")]);
    let wide: Vec<u8> = "\u{feff}Ржаной хлеб\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(sandbox.project().join("wide.md"), wide).unwrap();
    std::fs::write(sandbox.path("secret.md"), "outside").unwrap();
    std::os::unix::fs::symlink(sandbox.path("secret.md"), sandbox.project().join("out.md")).unwrap();
    std::os::unix::fs::symlink("nowhere", sandbox.project().join("dangling.md")).unwrap();
    let client = sandbox.mcp().await;

    let report = client.call("index_all", json!({})).await;
    assert_eq!((&report["files_indexed"], &report["skipped_count"]), (&json!(2), &json!(3)));
    assert_eq!(report["skipped"][0]["path"], "broken.pdf");
    assert!(report["skipped"][0]["reason"].as_str().unwrap().starts_with("damaged"));
    assert_eq!(paths(&client, json!({ "query": "хлеба outside" })).await, ["wide.md"]);
    assert_eq!(client.text("read_file", json!({ "path": "wide.md" })).await, "Ржаной хлеб\r\n");
    assert_eq!(client.text("read_file", json!({ "path": "x.md\\inner.md", "start_line": 2 })).await, "two\r\n");
    for (path, cause) in [("../secret.md", "inside the source"), ("out.md", "symbolic link"), ("none.md", "no file")] {
        assert!(client.error("read_file", json!({ "path": path })).await.contains(cause), "{path}");
    }
}

#[tokio::test]
async fn a_damaged_index_is_built_again() {
    let sandbox = Sandbox::new(PROJECT);
    let before = sandbox.run(&["search", "thermostat"]);
    let only = |folder: std::path::PathBuf| std::fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    let inside = std::fs::read_dir(only(only(sandbox.path("data/search")))).unwrap();
    let description = inside.map(|entry| entry.unwrap().path().join("meta.json")).find(|path| path.exists());
    std::fs::write(description.unwrap(), "{").unwrap();
    assert_eq!(sandbox.run(&["search", "thermostat"]), before);
}

#[tokio::test]
async fn meaning_finds_what_words_miss_and_words_work_without_it() {
    let sandbox = Sandbox::new(PROJECT).with("SIGHTLINE_EMBED_PROVIDER", "builtin");
    let client = sandbox.mcp().await;
    let embedding = &client.call("index_all", json!({ "wait_for_embeddings": true })).await["embedding"];
    assert!(embedding["problem"].is_null() && embedding["embedded"] == embedding["total"], "{embedding}");
    let answer = client.call("search", json!({ "query": "napping dog" })).await;
    assert_eq!((&answer["retrieval"], &answer["results"][0]["path"]), (&json!("hybrid"), &json!("notes/Rear door.md")));
    assert!(!paths(&client, json!({ "query": "zzyzx" })).await.contains(&"notes/Empty.md".to_owned()));

    let nobody = format!("http://127.0.0.1:{}/v1", free_port());
    let sandbox = sandbox.with("SIGHTLINE_EMBED_PROVIDER", "openai").with("SIGHTLINE_EMBED_URL", &nobody);
    let answer = sandbox.mcp().await.call("search", json!({ "query": "puppy" })).await;
    assert_eq!(
        (&answer["retrieval"], &answer["results"][0]["path"]),
        (&json!("keyword"), &json!("notes/Rear door.md"))
    );
    assert!(answer["message"].as_str().unwrap().contains("openai provider failed"));
}

#[tokio::test]
async fn a_cluster_searches_all_of_a_workspaces_sources() {
    let (nats, postgres) = (Nats::start(), Postgres::start());
    let sandbox =
        Sandbox::new(PROJECT).with("SIGHTLINE_NATS_URL", &nats.url()).with("SIGHTLINE_DATABASE_URL", &postgres.url());
    let server = sandbox.serve(&["notes", "lib"]).await;
    let client = server.mcp().await;
    let mut found = paths(&client, json!({ "query": "puppy jobs" })).await;
    found.sort();
    assert_eq!(found, ["Rear door.md", "queue.rb"]);
    assert_eq!(paths(&client, json!({ "query": "puppy jobs", "source_name": "lib" })).await, ["queue.rb"]);
}

async fn removed_sources_and_tools_take_their_vectors(database: Option<&str>) {
    let files = [("one/own.md", "Rye"), ("one/shared.md", "Oven"), ("two/shared.md", "Oven"), ("two/other.md", "Salt")];
    let mut sandbox =
        Sandbox::new(&files).with("SIGHTLINE_EMBED_PROVIDER", "builtin").with("SIGHTLINE_REGISTRY_STDIO", "true");
    let mut settings = Settings::default().with(sightline_settings::DATA, sandbox.path("data").to_string_lossy());
    if let Some(url) = database {
        (sandbox, settings) = (sandbox.with(DATABASE_URL.name, url), settings.with(DATABASE_URL, url));
    }
    let server = sandbox.serve(&["one", "two"]).await;
    let (client, db) = (server.mcp().await, Db::connect(&settings).await.unwrap());
    let vectors = async || db.all("SELECT text_key FROM search_vectors", Vec::new()).await.unwrap().len();
    let rest = async |method, path: &str, body| {
        let (status, answer) = server.rest(method, &format!("/workspaces/default/{path}"), ADMIN_TOKEN, body).await;
        assert!(status < 300, "{answer}");
    };
    for source in ["one", "two"] {
        client.call("index_all", json!({ "source_name": source, "wait_for_embeddings": true })).await;
    }
    rest(Method::POST, "mcp-servers", json!({ "name": "tools", "command": "mcp-server-everything" })).await;
    rest(Method::POST, "mcp-servers/tools/sync", Value::Null).await;
    client.call("find_tools", json!({ "query": "sum", "wait_for_embeddings": true })).await;
    assert!(vectors().await > 10);

    rest(Method::DELETE, "mcp-servers/tools", Value::Null).await;
    assert_eq!(vectors().await, 3);
    rest(Method::DELETE, "sources/one", Value::Null).await;
    until("only the other source's vectors are left", async || vectors().await == 2).await;
    rest(Method::DELETE, "sources/two", Value::Null).await;
    until("no vector is left", async || vectors().await == 0).await;
}

#[tokio::test]
async fn removal_reaches_vectors_on_sqlite() {
    removed_sources_and_tools_take_their_vectors(None).await;
}

#[tokio::test]
async fn removal_reaches_vectors_on_postgres() {
    let postgres = Postgres::start();
    removed_sources_and_tools_take_their_vectors(Some(&postgres.url())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_provider_on_loopback_is_not_reached_through_the_proxy() {
    let answer = async |axum::Json(body): axum::Json<serde_json::Value>| {
        axum::Json(json!({ "embeddings": vec![[1, 0]; body["input"].as_array().unwrap().len()] }))
    };
    let [fake_ollama, fake_proxy] =
        [axum::Router::new().route("/api/embed", axum::routing::post(answer)), axum::Router::new()].map(|routes| {
            let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            listener.set_nonblocking(true).unwrap();
            tokio::spawn(axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).into_future());
            url
        });
    let sandbox = (Sandbox::new(&[("Note.md", "Rye bread.")]).with("SIGHTLINE_EMBED_PROVIDER", "ollama"))
        .with("SIGHTLINE_EMBED_URL", &fake_ollama)
        .with("HTTP_PROXY", &fake_proxy)
        .with("NO_PROXY", "")
        .with("no_proxy", "");
    let report = sandbox.mcp().await.call("index_all", json!({})).await;
    assert!(report.to_string().contains("ollama/nomic-embed-text"), "{report}");
}
