use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use tempfile::TempDir;

use super::*;

fn edit(path: &str, before: Option<&str>, after: Option<&str>) -> FileEdit {
    FileEdit {
        path: SourcePath::new(path).unwrap(),
        before: before.map(Vec::from),
        after: after.map(Vec::from),
        mode: None,
    }
}

/// Each entry of the folder, with a file's text.
fn listing(folder: &Path) -> Vec<String> {
    let shown = |entry: fs::DirEntry| {
        format!("{}={}", entry.file_name().display(), fs::read_to_string(entry.path()).unwrap_or_default())
    };
    let mut entries: Vec<String> = fs::read_dir(folder).unwrap().flatten().map(shown).collect();
    entries.sort();
    entries
}

fn project() -> (TempDir, TempDir, Journal) {
    let (root, data) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    for name in ["a", "b", "c"] {
        fs::write(root.path().join(name), "old").unwrap();
    }
    let journal = Journal::new(data.path(), "test");
    (root, data, journal)
}

#[test]
fn paths_stay_inside_the_source() {
    assert_eq!(SourcePath::from_argument("\\a\\./b.md/").unwrap().as_str(), "a/b.md");
    for path in ["", "../a", "a/../../b", "C:\\a", ".git/config", "a\0"] {
        assert!(SourcePath::from_argument(path).is_err(), "{path}");
    }
    assert!(["/a", "a//b", "./a"].iter().all(|path| SourcePath::new(path).is_err()));
}

#[test]
fn an_abandoned_edit_is_undone_but_for_what_was_changed_since() {
    let (root, _data, journal) = project();
    fs::set_permissions(root.path().join("c"), Permissions::from_mode(0o751)).unwrap();
    let changed = |name| edit(name, Some("old"), Some("new"));
    let files = vec![changed("a"), changed("b"), edit("c", Some("old"), None), edit("d/e", None, Some("new"))];
    let transaction = journal.apply(root.path(), files).unwrap();
    assert_eq!(listing(root.path()), ["a=new", "b=new", "d="]);
    assert!(journal.abandoned().unwrap().is_empty(), "its writer still lives");

    drop(transaction);
    fs::write(root.path().join("b"), "theirs").unwrap();
    journal.abandoned().unwrap().pop().unwrap().roll_back().unwrap();
    assert_eq!(listing(root.path()), ["a=old", "b=theirs", "c=old"]);
    assert_eq!(root.path().join("c").metadata().unwrap().mode() & 0o777, 0o751);
    assert!(journal.is_empty());
}

#[test]
fn one_file_that_cannot_be_written_keeps_all_as_they_were() {
    let (root, elsewhere, journal) = project();
    fs::set_permissions(root.path().join("c"), Permissions::from_mode(0o444)).unwrap();
    std::os::unix::fs::symlink(elsewhere.path(), root.path().join("link")).unwrap();
    let obstacles = [
        (edit("b", Some("stale"), Some("new")), "changed since"),
        (edit("b", None, Some("old")), "changed since"),
        (edit("c", Some("old"), Some("new")), "read-only"),
        (edit("link/x", None, Some("new")), "symbolic link"),
    ];
    for (obstacle, cause) in obstacles {
        let error = journal.apply(root.path(), vec![edit("a", Some("old"), Some("new")), obstacle]).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(listing(root.path()), ["a=old", "b=old", "c=old", "link="]);
        assert!(journal.is_empty());
    }
}

#[test]
fn an_export_replaces_only_an_earlier_one() {
    let (root, ..) = project();
    let write = |name| export(&root.path().join(name), |old| old == b"ours", |file| file.write_all(b"ours"));
    assert!(write("a").unwrap_err().to_string().contains("not an earlier export"));
    write("d").and_then(|()| write("d")).unwrap();
    assert_eq!(listing(root.path()), ["a=old", "b=old", "c=old", "d=ours"]);
}
