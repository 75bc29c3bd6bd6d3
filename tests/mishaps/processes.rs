//! Processes that are stopped or sent away in the middle of indexing.

use std::fs;
use std::process::Stdio;

use sightline_store::{Db, params};
use sightline_testkit::{Process, wait_until};

use super::*;
use crate::support::{modules, until};

/// Starts an index and stops it, as Ctrl-Z does, while it holds these locks and no other.
fn stop_holding(sandbox: &Sandbox, locks: &[&str]) -> Process {
    let process = Process::spawn(sandbox.command(&["index"]).stdout(Stdio::null()));
    let file_name = |name: &&str| blake3::hash(name.as_bytes()).to_hex()[..32].to_owned();
    let mut wanted: Vec<String> = locks.iter().map(file_name).collect();
    wanted.sort();
    let held = || {
        let files = fs::read_dir(sandbox.path("data/sightline.locks")).unwrap().flatten();
        let ours = files.filter(|file| fs::read_to_string(file.path()).unwrap().trim() == process.0.id().to_string());
        let mut names: Vec<String> = ours.map(|file| file.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    };
    let started = std::time::Instant::now();
    loop {
        assert!(started.elapsed() < sightline_testkit::PATIENCE, "it never held {locks:?}");
        if held() == wanted {
            process.signal(libc::SIGSTOP);
            std::thread::sleep(std::time::Duration::from_millis(100));
            if held() == wanted {
                return process;
            }
            process.signal(libc::SIGCONT);
        }
    }
}

/// An indexed project with much that is new, and the name of its source's lock.
fn busy_project() -> (Sandbox, String) {
    let sandbox = Sandbox::new(&[("a.py", "def first(): ...")]);
    sandbox.run(&["index"]);
    let source = sandbox.run_json(&["source", "list", "--dir", ".", "--json"])[0]["id"].take();
    modules(&sandbox.project(), 300);
    (sandbox, format!("source/{}", source.as_str().unwrap()))
}

#[tokio::test]
async fn beside_a_stopped_index_the_last_revision_answers_and_names_it() {
    let (sandbox, lock) = busy_project();
    let stopped = stop_holding(&sandbox, &[&lock]);
    let client = sandbox.mcp().await;
    let found = client.call("find_node", json!({ "query": "a.py::first" })).await;
    assert_eq!(found["total"], 1);
    assert!(found["warnings"].to_string().contains(&format!("kill -CONT {}", stopped.0.id())), "{found}");
    drop(stopped);
    assert_eq!(client.find("pkg/m299.py::f299").await.len(), 1);
}

#[test]
fn an_index_stopped_inside_a_write_is_named_to_other_projects() {
    let (sandbox, lock) = busy_project();
    let stopped = stop_holding(&sandbox, &[&lock, "write"]);
    sightline_testkit::write_files(&sandbox.path("other"), &[("b.py", "")]);
    assert!(sandbox.fail(&["index", "../other"]).contains(&format!("kill -CONT {}", stopped.0.id())));
}

#[tokio::test]
async fn leaving_in_the_middle_of_a_parse_does_not_count_against_the_file() {
    let sandbox = Sandbox::new(&[]);
    sandbox.run(&["index"]);
    let large: String = (0..4000).map(|number| format!("def f{number}(a):\n    return a.b(f0(a), [1, 2])\n")).collect();
    sandbox.write(&[("large.py", &large)]);
    let db = Db::sqlite(&sandbox.path("data/sightline.db")).await.unwrap();
    let attempts =
        async || db.first("SELECT attempts FROM jobs", params![]).await.unwrap().map(|row| row.unsigned(0).unwrap());
    let mut process = Process::spawn(sandbox.command(&["index"]).stdout(Stdio::null()).stderr(Stdio::null()));
    until("the parse begins", async || attempts().await == Some(1)).await;
    process.signal(libc::SIGINT);
    wait_until("it has left", || process.0.try_wait().unwrap().is_some());
    assert_ne!(attempts().await, Some(1));
}
