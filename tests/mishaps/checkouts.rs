//! `impact` names the files that git names, in each kind of checkout and for each style of diff.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use sightline_testkit::write_files;

use super::*;
use crate::support::strings;

fn module(value: u32) -> String {
    format!("def kept():\n    return 0\n\n\ndef edited():\n    one = 1\n    return {value}\n")
}

fn git_output(folder: &Path, arguments: &[&str]) -> String {
    let output =
        Command::new("git").args(arguments).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The branch `work` is checked out and changes two files. Since it began, `main` has changed a third.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    let project = sandbox.project();
    for path in ["app/a.py", "app/b.py", "app/moved_on.py", "lib/c.py", "lib/d.py"] {
        sandbox.write(&[(path, &format!("# {path}\n{}", module(1)))]);
    }
    git(&project, &["init"]);
    git(&project, &["config", "uploadpack.allowFilter", "true"]);
    commit(&project);
    git(&project, &["branch", "work"]);
    sandbox.write(&[("app/moved_on.py", &module(3))]);
    commit(&project);
    git(&project, &["switch", "work"]);
    sandbox.write(&[("app/a.py", &module(2)), ("lib/c.py", &module(2))]);
    commit(&project);
    sandbox
}

fn clone(sandbox: &Sandbox, options: &[&str]) -> std::path::PathBuf {
    let url = format!("file://{}", sandbox.project().display());
    git(&sandbox.path(""), &[&["clone"], options, &[&url, "clone"]].concat());
    sandbox.path("clone")
}

fn impact(sandbox: &Sandbox, folder: &Path, option: &str, value: &str) -> Value {
    sandbox.run_json(&["impact", option, value, "--json", "--dir", folder.to_str().unwrap()])
}

/// The seeds must be the one edited function of each file that `git diff` names, and there must be `count` of those.
fn check_base(sandbox: &Sandbox, folder: &Path, base: &str, count: usize) -> Value {
    let report = impact(sandbox, folder, "--base", base);
    let diff = git_output(folder, &["diff", "--merge-base", base, "--relative", "--submodule=diff"]);
    let expected: BTreeSet<String> =
        diff.lines().filter_map(|line| Some(format!("{}::edited", line.strip_prefix("+++ b/")?))).collect();
    assert_eq!(BTreeSet::from_iter(strings(&report["seeds"], "id")), expected, "{report}");
    assert_eq!((expected.len(), &report["other_changed_files"]), (count, &json!(0)), "{report}");
    report
}

#[test]
fn a_plain_checkout_a_subfolder_and_a_worktree() {
    let sandbox = repository();
    sandbox.write(&[("app/b.py", &module(2))]);
    let index = fs::read(sandbox.project().join(".git/index")).unwrap();
    impact(&sandbox, &sandbox.project(), "--base", "main");
    assert!(index == fs::read(sandbox.project().join(".git/index")).unwrap(), "git's index is left alone");
    check_base(&sandbox, &sandbox.project(), "main", 3);
    check_base(&sandbox, &sandbox.project().join("app"), "main", 2);
    git(&sandbox.project(), &["worktree", "add", "../second"]);
    check_base(&sandbox, &sandbox.path("second"), "main", 2);
}

#[test]
fn a_checkout_whose_line_ends_git_converts() {
    let sandbox = repository();
    sandbox.write(&[("README.txt", "One line.\n")]);
    commit(&sandbox.project());
    check_base(&sandbox, &clone(&sandbox, &["--config", "core.autocrlf=true"]), "HEAD", 0);
}

#[test]
fn a_submodule() {
    let sandbox = repository();
    let (project, library) = (sandbox.project(), sandbox.path("library"));
    write_files(&library, &[("x.py", &module(1)), ("y.py", &module(1))]);
    git(&library, &["init"]);
    commit(&library);
    git(&project, &["-c", "protocol.file.allow=always", "submodule", "add", "../library", "vendor"]);
    commit(&project);
    check_base(&sandbox, &project, "HEAD", 0);
    sandbox.write(&[("vendor/x.py", &module(2))]);
    check_base(&sandbox, &project, "HEAD", 1);
    commit(&project.join("vendor"));
    commit(&project);
    check_base(&sandbox, &project, "HEAD~", 1);
}

#[test]
fn a_sparse_checkout() {
    let sandbox = repository();
    git(&sandbox.project(), &["sparse-checkout", "set", "app"]);
    let report = check_base(&sandbox, &sandbox.project(), "main", 2);
    assert_eq!(strings(&report["seeds"], "via"), ["changed", "changed"]);
    assert!(report["warnings"].to_string().contains("sparse"));
}

#[test]
fn a_shallow_clone_says_what_to_run() {
    let sandbox = repository();
    let clone = clone(&sandbox, &["--depth=1", "--no-single-branch"]);
    let complaint = |base| sandbox.fail(&["impact", "--base", base, "--dir", "../clone"]);
    assert!(complaint("main").contains("use `origin/main`"));
    assert!(complaint("origin/main").contains("git fetch --unshallow"));
    git(&clone, &["fetch", "--unshallow"]);
    check_base(&sandbox, &clone, "origin/main", 2);
}

#[test]
fn a_blobless_clone() {
    let sandbox = repository();
    let clone = clone(&sandbox, &["--filter=blob:none"]);
    fs::rename(sandbox.project().join(".git"), sandbox.path("away")).unwrap();
    assert!(sandbox.fail(&["impact", "--base", "origin/main", "--dir", "../clone"]).contains("diff --stat"));
    fs::rename(sandbox.path("away"), sandbox.project().join(".git")).unwrap();
    write_files(&clone, &[("app/a.py", &module(4))]);
    check_base(&sandbox, &clone, "origin/main", 2);
}

#[test]
fn a_git_source_compares_with_where_its_ref_began() {
    let sandbox = repository();
    sandbox.run(&["source", "add", &format!("file://{}", sandbox.project().display()), "--ref", "work"]);
    let report = sandbox.run_json(&["impact", "--base", "main", "--json", "--workspace", "default"]);
    assert_eq!(strings(&report["seeds"], "id"), ["app/a.py::edited", "lib/c.py::edited"]);
}

/// Each seed's id, with how it changed.
fn seeds_of_diff(sandbox: &Sandbox, folder: &Path, diff: &str) -> Vec<String> {
    fs::write(sandbox.path("change.diff"), diff).unwrap();
    let seeds = &impact(sandbox, folder, "--diff", "../change.diff")["seeds"];
    strings(seeds, "id").into_iter().zip(strings(seeds, "via")).map(|(id, via)| format!("{id} {via}")).collect()
}

#[test]
fn a_diff_is_placed_whatever_its_prefixes_and_wherever_git_ran() {
    let sandbox = repository();
    let (top, app) = (sandbox.project(), sandbox.project().join("app"));
    sandbox.write(&[("app/a.py", &module(5))]);
    let ways: [(&Path, &[&str]); 5] = [
        (&top, &["-c", "diff.mnemonicPrefix=true", "diff"]),
        (&top, &["diff", "--no-prefix"]),
        (&top, &["diff", "--src-prefix=old/", "--dst-prefix=new/"]),
        (&app, &["diff"]),
        (&app, &["diff", "--relative"]),
    ];
    for (folder, arguments) in ways {
        let diff = git_output(folder, arguments);
        assert_eq!(seeds_of_diff(&sandbox, &top, &diff), ["app/a.py::edited changed"], "{arguments:?}");
        assert_eq!(seeds_of_diff(&sandbox, &app, &diff), ["a.py::edited changed"], "{arguments:?}");
    }
}

#[test]
fn a_stale_diff_adds_nothing_and_one_for_another_project_is_refused() {
    let sandbox = repository();
    sandbox.write(&[("app/a.py", &module(5))]);
    let diff = git_output(&sandbox.project(), &["diff"]);
    assert_eq!(
        seeds_of_diff(&sandbox, &sandbox.project(), &diff.replace("one = 1", "two = 2")),
        ["app/a.py::edited changed"]
    );
    let misfit = seeds_of_diff(&sandbox, &sandbox.project(), &diff.replace("return", "yield"));
    assert!(!misfit.is_empty() && !misfit.concat().contains("added"), "{misfit:?}");

    fs::write(sandbox.path("change.diff"), diff.replace("app/a.py", "elsewhere/z.py")).unwrap();
    assert!(sandbox.fail(&["impact", "--diff", "../change.diff"]).contains("lacks 1 of the files"));
}
