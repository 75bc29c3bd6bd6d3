//! A workspace follows its folder.

use std::fs;

use sightline_store::{Db, params};

use super::*;
use crate::support::strings;

fn with_a_memory() -> Sandbox {
    let sandbox = Sandbox::new(&[("app/a.py", "def f(): ..."), ("app/docs/Guide.md", "A guide.")]);
    remember(&sandbox, "app", "first");
    sandbox
}

fn workspaces(sandbox: &Sandbox) -> Vec<String> {
    strings(&sandbox.run_json(&["workspace", "list", "--json"]), "name")
}

async fn alter_store(sandbox: &Sandbox, statement: &str) {
    Db::sqlite(&sandbox.path("data/sightline.db")).await.unwrap().execute(statement, params![]).await.unwrap();
}

#[test]
fn knowledge_stays_when_a_repository_is_made_and_deleted() {
    let sandbox = with_a_memory();
    let app = sandbox.project().join("app");
    git(&app, &["init"]);
    commit(&app);
    assert_eq!(remembered(&sandbox, "app"), ["first"]);
    git(&app, &["worktree", "add", "../second"]);
    assert_eq!(remembered(&sandbox, "second"), ["first"]);
    assert_eq!(remembered(&sandbox, "app/docs"), ["first"]);

    fs::remove_dir_all(app.join(".git")).unwrap();
    assert_eq!(remembered(&sandbox, "app/docs"), ["first"]);
    assert_eq!(remembered(&sandbox, "app"), ["first"]);
    assert_eq!(workspaces(&sandbox), ["app"]);
}

#[test]
fn knowledge_follows_a_moved_folder_and_stays_with_a_replaced_one() {
    let sandbox = with_a_memory();
    fs::rename(sandbox.project().join("app"), sandbox.project().join("moved")).unwrap();
    assert!(sandbox.fail(&["doctor"]).contains("knowledge is stranded (decisions: 1)"));
    assert_eq!(remembered(&sandbox, "moved"), ["first"]);
    sandbox.run(&["workspace", "move", "app", "moved"]);

    fs::rename(sandbox.project().join("moved"), sandbox.project().join("backup")).unwrap();
    sandbox.write(&[("moved/a.py", "def g(): ...")]);
    assert_eq!(remembered(&sandbox, "backup"), [""; 0]);
    assert_eq!(remembered(&sandbox, "moved"), ["first"]);
}

#[test]
fn a_move_to_a_place_that_was_opened_first_keeps_the_knowledge_of_both() {
    let sandbox = with_a_memory();
    fs::remove_dir_all(sandbox.project().join("app")).unwrap();
    sandbox.write(&[("copy/a.py", "def f(): ...")]);
    remember(&sandbox, "copy", "second");
    sandbox.run(&["workspace", "move", "app", "copy"]);
    assert_eq!(remembered(&sandbox, "copy"), ["first", "second"]);
    assert_eq!(workspaces(&sandbox), ["copy"]);
    sandbox.run(&["doctor"]);
}

#[tokio::test]
async fn a_store_that_git_init_has_split_is_found_and_mended() {
    let sandbox = with_a_memory();
    // As release 0.1.0 did, the repository gets a workspace of its own while the first is out of sight.
    alter_store(&sandbox, "UPDATE workspaces SET home = home || '-hidden'").await;
    alter_store(&sandbox, "UPDATE sources SET folder_id = NULL").await;
    git(&sandbox.project().join("app"), &["init"]);
    remember(&sandbox, "app", "second");
    alter_store(&sandbox, "UPDATE workspaces SET home = replace(home, '-hidden', '')").await;

    assert!(sandbox.fail(&["doctor"]).contains("sightline workspace merge app app-2"));
    assert_eq!(remembered(&sandbox, "app"), ["first", "second"]);
    assert_eq!(workspaces(&sandbox), ["app-2"]);
    sandbox.run(&["doctor"]);
}

fn merges(sandbox: Sandbox) {
    sandbox.write(&[("app/a.py", "def f(): ..."), ("other/b.py", "def only_there(): ...")]);
    remember(&sandbox, "app", "first");
    remember(&sandbox, "other", "second");
    sandbox.run(&["token", "create", "reader", "--workspace", "other"]);
    sandbox.run(&["workspace", "merge", "other", "app"]);
    for folder in ["app", "other"] {
        assert_eq!(remembered(&sandbox, folder), ["first", "second"]);
    }
    assert!(sandbox.run(&["call", "find_node", r#"{"query": "only_there"}"#, "--dir", "other"]).contains("b.py"));
    assert!(
        !sandbox.run(&["token", "list", "--workspace", "app"]).contains("reader"),
        "a token opens no more than it did"
    );
    assert_eq!(workspaces(&sandbox), ["app", "other"]);
    assert!(sandbox.fail(&["workspace", "merge", "app", "app"]).contains("into itself"));
}

#[test]
fn two_workspaces_merge_on_sqlite() {
    merges(Sandbox::new(&[]));
}

#[test]
fn two_workspaces_merge_on_postgres() {
    let postgres = sightline_testkit::Postgres::start();
    merges(Sandbox::new(&[]).with("SIGHTLINE_DATABASE_URL", &postgres.url()));
}

#[test]
fn a_removed_worktree_is_forgotten_and_a_locked_one_is_not() {
    let sandbox = Sandbox::new(&[("a.py", "def f(): ...")]);
    git(&sandbox.project(), &["init"]);
    commit(&sandbox.project());
    for worktree in ["../gone", "../away"] {
        git(&sandbox.project(), &["worktree", "add", worktree]);
        sandbox.run(&["index", worktree]);
    }
    git(&sandbox.project(), &["worktree", "remove", "../gone"]);
    assert!(!sandbox.run(&["doctor"]).contains("/gone"));
    git(&sandbox.project(), &["worktree", "lock", "../away"]);
    fs::remove_dir_all(sandbox.path("away")).unwrap();
    assert_eq!(strings(&sandbox.run_json(&["source", "list", "--dir", ".", "--json"]), "name"), ["away", "project"]);
}

#[tokio::test]
async fn a_watched_folder_whose_parent_is_replaced_is_still_followed() {
    let sandbox = Sandbox::new(&[("src/app/deep/a.py", "def old(): ...")]);
    let client = crate::support::Client::stdio(sandbox.command(&["mcp", "src/app"])).await;
    assert_eq!(client.find("FUNCTION").await, ["deep/a.py::old"]);
    // Long enough for the watcher to have nothing left to look at.
    tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    fs::rename(sandbox.project().join("src"), sandbox.project().join("src.bak")).unwrap();
    for name in ["copied", "edited"] {
        sandbox.write(&[("src/app/deep/a.py", &format!("def {name}(): ..."))]);
        assert_eq!(client.find("FUNCTION").await, [format!("deep/a.py::{name}")]);
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    }
}

#[tokio::test]
async fn ignore_rules_outside_the_folder_are_followed() {
    let sandbox =
        Sandbox::new(&[("app/a.py", "def a(): ..."), ("app/b.py", "def b(): ..."), ("app/c.py", "def c(): ...")]);
    git(&sandbox.project(), &["init"]);
    let client = crate::support::Client::stdio(sandbox.command(&["mcp", "app"])).await;
    assert_eq!(client.find("FUNCTION").await.len(), 3);
    tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    sandbox.write(&[(".git/info/exclude", "a.py")]);
    assert_eq!(client.find("FUNCTION").await, ["b.py::b", "c.py::c"]);
    sandbox.write(&[(".gitignore", "b.py")]);
    assert_eq!(client.find("FUNCTION").await, ["c.py::c"]);
}
