//! Users' files survive slips and kills.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use sightline_testkit::{PATIENCE, Process};

use super::*;

#[test]
fn an_export_replaces_only_an_earlier_export() {
    let files = [("a.py", "def f(): ..."), ("Note.md", "Mine."), ("data.json", r#"{"nodes": 1}"#)];
    let sandbox = Sandbox::new(&files);
    for (name, text) in files {
        let output = json!({ "output": name }).to_string();
        for command in [["call", "build_graph", &output], ["workspace", "export", name]] {
            assert!(sandbox.fail(&command).contains("not an earlier export"));
            assert_eq!(fs::read_to_string(sandbox.project().join(name)).unwrap(), text);
        }
    }
    for _ in 0..2 {
        sandbox.run(&["call", "build_graph", r#"{"output": "graph.json"}"#]);
        sandbox.run(&["workspace", "export", "knowledge.json"]);
    }
}

#[test]
fn text_that_is_not_read_is_listed_with_its_reason() {
    let sandbox = Sandbox::new(&[("wide.py", "x\0=\0y\0")]);
    fs::write(sandbox.project().join("wider.md"), b"\xff\xfe\0\0a\0\0\0").unwrap();
    let listing = sandbox.run(&["index", "--dry-run"]);
    assert!(listing.contains("without a byte order mark") && listing.contains("in UTF-32"), "{listing}");
}

const NOTES: usize = 79;

/// Kills approvals at moments from their first write to past their last. Gives how many ended applied.
fn kill_approvals(kills: usize) -> usize {
    let names: Vec<String> = (0..NOTES).map(|number| format!("Note {number}.md")).collect();
    let sandbox = Sandbox::new(&names.iter().map(|name| (name.as_str(), "Rye bread.\n")).collect::<Vec<_>>());
    let entries = || fs::read_dir(sandbox.project()).unwrap().count();
    // Gives the process once it has begun to write.
    let approve = |area: &str| {
        let item = json!({ "item_type": "domain", "domain_name": area, "paths": names, "dry_run": false });
        let mut process =
            Process::spawn(sandbox.command(&["call", "approve_draft_item", &item.to_string()]).stdout(Stdio::null()));
        let started = Instant::now();
        while entries() == NOTES && process.0.try_wait().unwrap().is_none() {
            assert!(started.elapsed() < PATIENCE);
            std::thread::sleep(Duration::from_micros(200));
        }
        process
    };
    let mut random = StdRng::seed_from_u64(23);
    let mut applied = 0;
    for round in 0..kills {
        let area = format!("Area {round}");
        let process = approve(&area);
        // Half are aimed at the renames and the commit, which are over soon after the first note changes.
        let started = Instant::now();
        let has_area =
            |name: &String| fs::read_to_string(sandbox.project().join(name)).unwrap().contains(&format!("{area}\n"));
        while round % 2 == 1 && !has_area(&names[0]) && started.elapsed() < PATIENCE {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_micros(1 << random.random_range(0..16)));
        drop(process);

        let export = sandbox.run_json(&["workspace", "export"]);
        let is_recorded =
            export["decisions"].as_array().unwrap().iter().any(|one| one["payload"]["domain_name"] == area);
        assert_eq!(
            names.iter().filter(|name| has_area(name)).count(),
            if is_recorded { NOTES } else { 0 },
            "round {round}"
        );
        assert_eq!(entries(), NOTES, "a stray file in round {round}");
        applied += usize::from(is_recorded);
        names.iter().filter(|_| is_recorded).for_each(|name| sandbox.write(&[(name, "Rye bread.\n")]));
    }
    applied
}

#[test]
fn a_killed_approval_ends_whole_or_undone() {
    assert!(kill_approvals(12) < 12, "no kill came in time");
}

#[test]
#[ignore = "takes minutes"]
fn two_hundred_killed_approvals_end_whole_or_undone() {
    let applied = kill_approvals(200);
    println!("{applied} applied, {} undone", 200 - applied);
    assert!((1..200).contains(&applied), "the kills missed one of the outcomes");
}
