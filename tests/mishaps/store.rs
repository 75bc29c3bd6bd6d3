//! A store that is deleted, restored, damaged or full.

use std::fs;
use std::os::unix::process::CommandExt;

use super::*;
use crate::support::{Client, modules};

fn remove_database(sandbox: &Sandbox) {
    for ending in ["", "-wal", "-shm"] {
        let _ = fs::remove_file(sandbox.path(&format!("data/sightline.db{ending}")));
    }
}

#[tokio::test]
async fn an_approval_is_refused_once_the_database_is_deleted() {
    let sandbox = Sandbox::new(&[("Note.md", "A note.")]);
    let client = Client::stdio(sandbox.command(&["mcp", ".", "--toolsets", "all"])).await;
    client.call("approve_draft_item", memory("first")).await;
    remove_database(&sandbox);
    assert!(client.error("approve_draft_item", memory("second")).await.contains("deleted or replaced"));
}

#[tokio::test]
async fn search_follows_a_database_that_is_restored_alone() {
    let sandbox = Sandbox::new(&[("Note.md", "Apples.")]);
    sandbox.run(&["search", "apples"]);
    let db = sightline_store::Db::sqlite(&sandbox.path("data/sightline.db")).await.unwrap();
    db.execute("VACUUM INTO $1", sightline_store::params![sandbox.path("backup.db").to_str().unwrap()]).await.unwrap();
    drop(db);
    sandbox.write(&[("Note.md", "Bananas.")]);
    assert!(sandbox.run(&["search", "bananas"]).contains("Note.md"));

    remove_database(&sandbox);
    fs::copy(sandbox.path("backup.db"), sandbox.path("data/sightline.db")).unwrap();
    sandbox.write(&[("Note.md", "Cherries.")]);
    assert!(sandbox.run(&["search", "cherries"]).contains("Note.md"));
    assert!(!sandbox.run(&["search", "bananas"]).contains("Note.md"));
}

#[test]
fn a_damaged_database_gets_advice() {
    let sandbox = Sandbox::new(&[("a.py", "def f(): ...")]);
    sandbox.run(&["index"]);
    remove_database(&sandbox);
    fs::write(sandbox.path("data/sightline.db"), "not a database, ".repeat(2000)).unwrap();
    for command in ["index", "doctor"] {
        assert!(sandbox.fail(&[command]).contains("restore sightline.db from a backup"));
    }
}

#[test]
fn a_store_that_cannot_grow_is_an_error_and_costs_no_file() {
    let sandbox = Sandbox::new(&[]);
    sandbox.run(&["index"]);
    modules(&sandbox.project(), 300);
    let mut command = sandbox.command(&["index"]);
    // A limit on the size of files stands in for the disk. It has room for the contents, and not for their facts.
    let limit = libc::rlimit { rlim_cur: 900 << 10, rlim_max: 900 << 10 };
    // SAFETY: both calls may be made between fork and exec, and `limit` outlives them.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
            Ok(())
        })
    };
    let complaint = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(complaint.lines().last().is_some_and(|last| last.contains("disk is full")), "{complaint}");
    assert_eq!(sandbox.run_json(&["index", "--json"])["files"], 300);
}
