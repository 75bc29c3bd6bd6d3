//! Watched folders: the index follows the disk.

use std::fs;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Client, Sandbox, git, modules, strings};

fn commit(folder: &std::path::Path) {
    git(folder, &["add", "-A"]);
    git(folder, &["commit", "-m", "A change"]);
}

async fn live_export(sandbox: &Sandbox, client: &Client) -> String {
    // A query first, so that the export's own look at every file can have nothing to add.
    let revision = client.call("load_graph", json!({})).await["revision"].clone();
    assert_eq!(client.call("build_graph", json!({ "output": sandbox.path("live.json") })).await["revision"], revision);
    fs::read_to_string(sandbox.path("live.json")).unwrap()
}

#[tokio::test]
async fn saves_renames_moves_and_deletions_show_in_the_next_query() {
    for polling in ["false", "true"] {
        let sandbox = Sandbox::new(&[("old/a.py", "def first(): ...")]).with("SIGHTLINE_POLL_FOLDERS", polling);
        let (client, at) = (sandbox.mcp().await, |path: &str| sandbox.project().join(path));
        assert_eq!(client.find("FUNCTION").await, ["old/a.py::first"]);
        sandbox.write(&[("old/a.py", "def again(): ...")]);
        assert_eq!(client.find("FUNCTION").await, ["old/a.py::again"]);
        sandbox.write(&[("old/.a.py.swp", "def third(): ...")]);
        fs::rename(at("old/.a.py.swp"), at("old/a.py")).unwrap();
        assert_eq!(client.find("FUNCTION").await, ["old/a.py::third"]);
        fs::rename(at("old"), at("new")).unwrap();
        assert_eq!(client.find("FUNCTION").await, ["new/a.py::third"]);
        sandbox.write(&[("new/a.py", "def moved(): ..."), ("old/deep/b.py", "def reborn(): ...")]);
        assert_eq!(client.find("FUNCTION").await, ["new/a.py::moved", "old/deep/b.py::reborn"]);
        sandbox.write(&[(".sightlineignore", "old/")]);
        fs::remove_dir_all(at("new")).unwrap();
        assert_eq!(client.find("FUNCTION").await, [""; 0]);
    }
}

#[tokio::test]
async fn after_random_edits_the_watched_graph_equals_a_fresh_one() {
    let sandbox = Sandbox::new(&[]);
    modules(&sandbox.project(), 12);
    let (client, mut random) = (sandbox.mcp().await, StdRng::seed_from_u64(7));
    for step in 1..=60 {
        let mut path = || {
            sandbox.project().join(format!(
                "{}/m{}.py",
                ["pkg", "pkg", "lib"][random.random_range(0..3)],
                random.random_range(0..12)
            ))
        };
        let (one, other) = (path(), path());
        // Most of these may find their file gone, which is as good a step as any.
        let _ = match random.random_range(0..7) {
            0 => fs::remove_file(one),
            1 => fs::rename(one, other),
            2 => fs::copy(one, other).map(drop),
            3 => fs::read_to_string(&one).and_then(|text| fs::write(one, format!("'''Step {step}.'''\n{text}"))),
            4 => fs::read_to_string(&one).and_then(|text| fs::write(one, text.replacen("def m", "def x", 2))),
            5 => fs::rename(one.parent().unwrap(), other.parent().unwrap()),
            _ => fs::create_dir_all(one.parent().unwrap()).map(|()| modules(&sandbox.project(), 5)),
        };
        if random.random_bool(0.5) {
            client.find("C1").await;
        }
        if step % 15 == 0 {
            assert!(live_export(&sandbox, &client).await == sandbox.fresh_export(), "step {step}");
        }
    }
}

#[tokio::test]
async fn a_docstring_edit_keeps_incoming_edges() {
    let sandbox = Sandbox::new(&[("callee.py", "def f(): ..."), ("caller.py", "from callee import f\ndef g(): f()")]);
    let client = sandbox.mcp().await;
    client.find("f").await;
    sandbox.write(&[("callee.py", "'''New.'''\ndef f():\n    '''Words.'''")]);
    assert_eq!(
        client.call("get_context", json!({ "node_id": "callee.py::f" })).await["neighbors"][0]["id"],
        "caller.py::g"
    );
    assert_eq!(live_export(&sandbox, &client).await, sandbox.fresh_export());
}

#[tokio::test]
async fn commits_made_while_down_and_branch_switches_are_found() {
    let sandbox = Sandbox::new(&[("a.py", "def first(): ...")]);
    git(&sandbox.project(), &["init"]);
    commit(&sandbox.project());
    sandbox.run(&["index"]);
    git(&sandbox.project(), &["switch", "-c", "feature"]);
    sandbox.write(&[("sub/b.py", "def pulled(): ...")]);
    commit(&sandbox.project());
    let client = sandbox.mcp().await;
    assert_eq!(client.find("pulled").await, ["sub/b.py::pulled"]);
    git(&sandbox.project(), &["switch", "main"]);
    assert_eq!(client.find("FUNCTION").await, ["a.py::first"]);
}

#[tokio::test]
async fn one_edit_makes_one_revision_even_with_the_store_inside_the_folder() {
    let sandbox = Sandbox::new(&[("a.py", "def f(): ...")]);
    let store = sandbox.project().join("store");
    let sandbox = sandbox.with("SIGHTLINE_DATA", store.to_str().unwrap());
    let client = sandbox.mcp().await;
    client.find("f").await;
    fs::write(sandbox.path("b.py"), "def g(): ...").unwrap();
    fs::rename(sandbox.path("b.py"), sandbox.project().join("b.py")).unwrap();
    let state = async || {
        tokio::time::sleep(std::time::Duration::from_millis(600)).await;
        let revision = client.call("load_graph", json!({})).await["revision"].clone();
        (revision, fs::read(store.join("sightline.db-wal")).unwrap())
    };
    let settled = state().await;
    assert_eq!(settled.0, 2);
    assert!(state().await == settled, "an idle server wrote to its store");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_ignored_folder_takes_no_watches() {
    let sandbox = Sandbox::new(&[(".gitignore", "build/"), ("src/a.py", "def f(): ...")]);
    (0..5000).for_each(|number| fs::create_dir_all(sandbox.project().join(format!("build/{number}"))).unwrap());
    let server = sandbox.serve(&["."]).await;
    assert_eq!(server.mcp().await.find("FUNCTION").await, ["src/a.py::f"]);
    let descriptors = fs::read_dir(format!("/proc/{}/fdinfo", server.process.0.id())).unwrap();
    let watches: usize = descriptors
        .flat_map(|entry| fs::read_to_string(entry.unwrap().path()))
        .map(|info| info.matches("inotify wd:").count())
        .sum();
    assert_eq!(watches, 3, "the root, src and the marker folder");
}

#[tokio::test]
async fn a_worktree_is_its_own_source_and_shares_what_is_unchanged() {
    let sandbox = Sandbox::new(&[]);
    modules(&sandbox.project(), 10);
    git(&sandbox.project(), &["init"]);
    commit(&sandbox.project());
    git(&sandbox.project(), &["worktree", "add", "../second"]);
    sightline_testkit::write_files(&sandbox.path("second"), &[("extra.py", "def only_there(): ...")]);
    assert_eq!(sandbox.run_json(&["index", "--json"])["parsed"], 10);
    assert_eq!(sandbox.run_json(&["index", "../second", "--json"])["parsed"], 1);
    assert_eq!(sandbox.run_json(&["workspace", "list", "--json"]).as_array().unwrap().len(), 1);
    let client = sandbox.mcp().await;
    assert_eq!(client.find("only_there").await, [""; 0]);
    assert_eq!(client.call("find_node", json!({ "query": "only_there", "source_name": "second" })).await["total"], 1);
}

#[test]
fn ignore_rules_are_gits_and_links_out_are_not_followed() {
    let sandbox = Sandbox::new(&[
        ("one/.gitignore", "*.gen.py\n/top.py"),
        ("one/top.py", ""),
        ("one/sub/.gitignore", "!kept.gen.py\nlocal/"),
        ("one/sub/top.py", ""),
        ("one/sub/kept.gen.py", ""),
        ("one/sub/lost.gen.py", ""),
        ("one/sub/local/x.py", ""),
        ("two/build/b.py", ""),
        ("two/node_modules/c.js", ""),
    ]);
    for repository in ["one", "two"] {
        git(&sandbox.project().join(repository), &["init"]);
    }
    sightline_testkit::write_files(&sandbox.path("outside"), &[("secret.py", "")]);
    std::os::unix::fs::symlink(sandbox.path("outside"), sandbox.project().join("link")).unwrap();
    let all = sandbox.run_json(&["index", "--dry-run", "--json"]);
    assert_eq!(
        all["files"],
        json!(["one/.gitignore", "one/sub/.gitignore", "one/sub/kept.gen.py", "one/sub/top.py", "two/build/b.py"])
    );
    assert_eq!(strings(&all["skipped"], "path"), ["link", "two/node_modules"]);
    assert_eq!(
        sandbox.run_json(&["index", "one/sub", "--dry-run", "--json"])["files"],
        json!([".gitignore", "kept.gen.py", "top.py"])
    );
    assert_eq!(sandbox.run_json(&["index", "--json"])["files"], 5);
}

#[tokio::test]
async fn five_processes_share_a_store_and_the_work_is_done_once() {
    let sandbox = Sandbox::new(&[]);
    modules(&sandbox.project(), 40);
    let indexing =
        [(); 2].map(|()| sandbox.command(&["index", "--json"]).stdout(std::process::Stdio::piped()).spawn().unwrap());
    let clients = futures::future::join_all([(); 3].map(|()| sandbox.mcp())).await;
    for found in futures::future::join_all(clients.iter().map(|client| client.find("f39"))).await {
        assert_eq!(found[0], "pkg/m39.py::f39");
    }
    let reports =
        indexing.map(|child| serde_json::from_slice::<Value>(&child.wait_with_output().unwrap().stdout).unwrap());
    assert!(reports.iter().all(|report| report["revision"] == 1));
    assert!(reports.iter().map(|report| report["parsed"].as_u64().unwrap()).sum::<u64>() <= 40);

    fs::write(sandbox.path("new.py"), "def brand_new(): ...").unwrap();
    fs::rename(sandbox.path("new.py"), sandbox.project().join("new.py")).unwrap();
    for found in futures::future::join_all(
        clients.iter().map(|client| client.call("find_node", json!({ "query": "brand_new" }))),
    )
    .await
    {
        assert_eq!((&found["total"], &found["revision"]), (&json!(1), &json!(2)));
    }
    assert_eq!(sandbox.export(), sandbox.fresh_export());
}

#[tokio::test]
async fn a_moved_folder_answers_as_stale_until_the_workspace_follows_it() {
    let sandbox = Sandbox::new(&[("app/a.py", "def f(): ...")]);
    let client = Client::stdio(sandbox.command(&["mcp", "app"])).await;
    client.find("f").await;
    assert!(sandbox.run(&["doctor"]).contains("ok   app/app: folder source, revision 1"));
    fs::rename(sandbox.project().join("app"), sandbox.project().join("moved")).unwrap();
    let found = client.call("find_node", json!({ "query": "a.py::f" })).await;
    assert!(found["total"] == 1 && found["warnings"][0].as_str().unwrap().contains("stale"), "{found}");
    assert!(sandbox.fail(&["doctor"]).contains("sightline workspace move"));
    sandbox.run(&["workspace", "move", "app", "moved"]);
    let report = sandbox.run_json(&["index", "moved", "--json"]);
    assert_eq!((&report["source"], &report["parsed"]), (&json!("app"), &json!(0)));
}

#[tokio::test]
async fn a_file_that_git_tracks_is_read_and_watched_despite_gits_ignore_rules() {
    let sandbox = Sandbox::new(&[
        (".gitignore", "build/\n*.gen.py"),
        (".sightlineignore", "hidden.gen.py"),
        ("a.gen.py", "def a(): ..."),
        ("hidden.gen.py", "def hidden(): ..."),
        ("build/deep/kept.py", "def kept(): ..."),
        ("build/deep/output.py", "def output(): ..."),
    ]);
    git(&sandbox.project(), &["init"]);
    git(&sandbox.project(), &["add", "--force", "a.gen.py", "hidden.gen.py", "build/deep/kept.py"]);
    let client = sandbox.mcp().await;
    assert_eq!(client.find("FUNCTION").await, ["a.gen.py::a", "build/deep/kept.py::kept"]);
    sandbox.write(&[("build/deep/kept.py", "def edited(): ..."), ("build/deep/more.py", "def more(): ...")]);
    assert_eq!(client.find("FUNCTION").await, ["a.gen.py::a", "build/deep/kept.py::edited"]);
    git(&sandbox.project(), &["rm", "--cached", "a.gen.py"]);
    assert!(!sandbox.run(&["index", "--dry-run", "--json"]).contains("a.gen.py"));
}
