//! Projects to index, and ways to read the answers.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

/// The `key` of each object in a list.
pub fn strings(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

/// Writes `count` modules, each inheriting from and calling an earlier one.
pub fn modules(root: &Path, count: usize) {
    for number in 0..count {
        let earlier = number / 2;
        let mut text = format!("from pkg.m{earlier} import C{earlier}, f{earlier}\n\nclass C{number}(C{earlier}):\n");
        text.extend((0..12).map(|method| {
            format!("    def m{method}(self, other):\n        other.unknown(f{earlier}().m{method}(self))\n")
        }));
        text += &format!("\ndef f{number}():\n    return C{number}()\n");
        sightline_testkit::write_files(root, &[(&format!("pkg/m{number}.py"), &text)]);
    }
}

pub fn git(folder: &Path, arguments: &[&str]) {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]);
    let output = command.args(arguments).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
}
