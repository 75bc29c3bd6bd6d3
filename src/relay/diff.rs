//! A pushed tree has no history, so `impact`'s `base` is turned into a `diff` here, where git is.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tokio::process::Command;

/// Nothing old depends on a new file, so leaving some out hides no dependent.
const MAX_NEW_FILES: usize = 200;
const DIFF: [&str; 6] = ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/"];

pub async fn replace_base(arguments: &mut Value, root: &Path) -> Result<()> {
    let Some(base) = arguments["base"].as_str().filter(|base| !base.is_empty()) else { return Ok(()) };
    if [&arguments["source_name"], &arguments["diff"]]
        .iter()
        .any(|given| given.as_str().is_some_and(|text| !text.is_empty()))
    {
        return Ok(());
    }
    ensure!(!base.starts_with('-'), "`{base}` is not a commit, branch or tag of this repository");
    let changes = git(root, &[&DIFF[..], &["--relative", "--merge-base", base, "--"]].concat()).await;
    let mut diff = changes.with_context(|| format!("cannot compare with `{base}`"))?;
    let untracked = git(root, &["ls-files", "--others", "--exclude-standard", "-z"]).await?;
    for path in untracked
        .split_terminator('\0')
        .filter(|path| sightline_syntax::language_of(path).is_some())
        .take(MAX_NEW_FILES)
    {
        diff += &git(root, &[&DIFF[..], &["--no-index", "--", "/dev/null", path]].concat()).await?;
    }
    ensure!(!diff.is_empty(), "the working tree does not differ from `{base}`, so nothing is affected");
    (arguments["base"], arguments["diff"]) = (Value::Null, diff.into());
    Ok(())
}

pub async fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("git");
    // A repository's own settings must not make git run a program.
    command.args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(folder).stdin(std::process::Stdio::null());
    let output = command.kill_on_drop(true).output().await.context("cannot run git")?;
    // 1 means that two files differ.
    if !matches!(output.status.code(), Some(0 | 1)) {
        bail!("{}", String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("git failed"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
