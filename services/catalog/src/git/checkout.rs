//! A user's own checkout, which git is asked about. Nothing in it is changed, and nothing that it names is run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use sightline_proto::{OrInternal, Status};

use super::mirror::{Blobs, Mirror, configure, run};
use crate::{Result, folder};

const SUBMODULE_MODE: &str = "160000";

pub struct Checkout {
    repository: Mirror,
    top: PathBuf,
    /// The folder that paths are relative to.
    pub root: PathBuf,
}

/// A path that differs, with the ids of its objects in the base and in git's index.
#[derive(Default)]
pub struct Difference {
    pub base: Option<String>,
    pub staged: Option<String>,
    pub is_untracked: bool,
    /// The index differs from the base.
    pub is_staged: bool,
    /// The working tree differs from the index.
    pub is_unstaged: bool,
}

#[derive(Default)]
pub struct Differences {
    pub files: BTreeMap<String, Difference>,
    /// All of them, as one that points at the same commit may still hold edits.
    pub submodules: BTreeMap<String, Difference>,
}

/// The worktrees that `git worktree lock` protects, as on a disk that is not always there.
pub async fn locked_worktrees(git_folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = run(Mirror::at(git_folder).git(false).args(["worktree", "list", "--porcelain"])).await?;
    let listing = String::from_utf8_lossy(&listing);
    let locked = listing.split("\n\n").filter(|entry| entry.lines().any(|line| line.starts_with("locked")));
    Ok(locked.filter_map(|entry| entry.lines().next()?.strip_prefix("worktree ").map(PathBuf::from)).collect())
}

impl Checkout {
    pub fn around(root: &Path) -> Option<Checkout> {
        let top = folder::repository_of(root)?;
        Some(Checkout { repository: Mirror::at(&top.join(".git")), top: top.to_owned(), root: root.to_owned() })
    }

    /// The root's path in its repository.
    pub fn prefix(&self) -> String {
        self.root.strip_prefix(&self.top).unwrap_or(&self.root).to_string_lossy().into_owned()
    }

    fn git(&self, mut config: Vec<(String, String)>) -> Command {
        let mut command = self.repository.git(true);
        let inert = [("core.fsmonitor", "false"), ("core.hooksPath", "/dev/null")];
        config.extend(inert.map(|(key, value)| (key.to_owned(), value.to_owned())));
        configure(&mut command, &config);
        command.current_dir(&self.root).env("GIT_WORK_TREE", &self.top).env("GIT_LITERAL_PATHSPECS", "1");
        command
    }

    /// Runs a git command that only reads, and gives what it printed.
    pub async fn ask(&self, arguments: &[&str]) -> Result<String> {
        let output = run(self.git(Vec::new()).args(arguments)).await?;
        Ok(String::from_utf8_lossy(&output).trim_end_matches('\n').to_owned())
    }

    pub fn blobs(&self) -> Result<Blobs> {
        self.repository.blobs()
    }

    pub async fn commit(&self, name: &str) -> Option<String> {
        self.ask(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await.ok()
    }

    pub async fn is_sparse(&self) -> bool {
        self.ask(&["config", "--type=bool", "core.sparseCheckout"]).await.is_ok_and(|answer| answer == "true")
    }

    /// Where a partial clone gets the objects that it lacks.
    pub async fn promisor_url(&self) -> Option<String> {
        let listed = self.ask(&["config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$"]).await.ok()?;
        self.ask(&["config", &format!("{}url", listed.lines().next()?.strip_suffix("promisor")?)]).await.ok()
    }

    /// What a partial clone lacks of `HEAD` and `commit`.
    pub async fn missing_objects(&self, commit: Option<&str>) -> Result<BTreeSet<String>> {
        let listing = self
            .ask(&["rev-list", "--objects", "--missing=print", "--no-walk", "HEAD", commit.unwrap_or("HEAD"), "--"])
            .await?;
        Ok(listing.lines().filter_map(|line| line.strip_prefix('?')).map(str::to_owned).collect())
    }

    /// The commit where `HEAD` left `base`. What others have added to the base since is no part of a change.
    pub async fn merge_base(&self, base: &str) -> Result<String> {
        let Some(commit) = self.commit(base).await else {
            let advice = match self.commit(&format!("origin/{base}")).await {
                Some(_) => format!("use `origin/{base}`"),
                None => {
                    let branch = base.strip_prefix("origin/").unwrap_or(base);
                    format!(
                        "if it is a branch of the remote, run `git fetch origin {branch}:refs/remotes/origin/{branch}`"
                    )
                }
            };
            let unknown = format!("`{base}` is not a commit, branch or tag of this repository");
            return Err(Status::invalid_argument(format!("{unknown}; {advice}")));
        };
        if let Ok(common) = self.ask(&["merge-base", &commit, "HEAD"]).await {
            return Ok(common);
        }
        let cause = match self.ask(&["rev-parse", "--is-shallow-repository"]).await?.as_str() {
            "true" => {
                "this clone is too shallow. Run `git fetch --unshallow`, or check out with `fetch-depth: 0` in CI"
            }
            _ => "they share no history",
        };
        Err(Status::failed_precondition(format!(
            "git cannot tell where HEAD left `{base}`: {cause}. To compare with `{base}` as it is now, pass the output \
             of `git diff {base}` as `diff`"
        )))
    }

    /// How the working tree differs from `commit`, or from nothing. This needs none of the commit's blobs.
    pub async fn differences(&self, commit: Option<&str>) -> Result<Differences> {
        let mut all = BTreeMap::<&str, Difference>::new();
        let mut submodules = BTreeSet::new();
        let tree = match commit {
            Some(commit) => self.ask(&["ls-tree", "-r", "-z", commit]).await?,
            None => String::new(),
        };
        let index = self.ask(&["ls-files", "--stage", "-z"]).await?;
        // `MODE TYPE ID<tab>PATH` in a tree, and `MODE ID STAGE<tab>PATH` in the index.
        for (listing, is_base) in [(&tree, true), (&index, false)] {
            for (about, path) in listing.split('\0').filter_map(|line| line.split_once('\t')) {
                let difference = all.entry(path).or_default();
                let side = if is_base { &mut difference.base } else { &mut difference.staged };
                *side = about.split(' ').nth(if is_base { 2 } else { 1 }).map(str::to_owned);
                if about.starts_with(SUBMODULE_MODE) {
                    submodules.insert(path);
                }
            }
        }
        let unstaged = self.unstaged().await?;
        let untracked = self.ask(&["ls-files", "--others", "--exclude-standard", "-z"]).await?;
        for path in untracked.split_terminator('\0') {
            let difference = all.entry(path).or_default();
            difference.is_untracked = difference.base.is_none();
        }

        let mut differences = Differences::default();
        for (path, mut difference) in all {
            difference.is_staged = difference.base != difference.staged;
            difference.is_unstaged = unstaged.contains(path);
            if submodules.contains(path) {
                differences.submodules.insert(path.to_owned(), difference);
            } else if difference.is_staged || difference.is_unstaged || difference.is_untracked {
                differences.files.insert(path.to_owned(), difference);
            }
        }
        Ok(differences)
    }

    /// What `git diff` names. It would refresh the index and run filters, so it gets a copy of one and none of the other.
    async fn unstaged(&self) -> Result<BTreeSet<String>> {
        let filters = self.ask(&["config", "--name-only", "--get-regexp", r"^filter\."]).await.unwrap_or_default();
        let mut config: Vec<_> = filters.lines().map(|key| (key.to_owned(), String::new())).collect();
        config.extend(
            [("core.splitIndex", "false"), ("diff.autoRefreshIndex", "true")]
                .map(|(key, value)| (key.into(), value.into())),
        );
        let scratch = tempfile::tempdir().or_internal("make a scratch folder")?;
        let (index, copy) = (folder::git_folder_of(&self.top).join("index"), scratch.path().join("index"));
        if let Ok(written) = index.metadata().and_then(|index| index.modified()) {
            // Git doubts the entries that are as new as the index itself, so the copy keeps its time.
            (std::fs::copy(&index, &copy).and_then(|_| std::fs::File::open(&copy)?.set_modified(written)))
                .or_internal("copy git's index")?;
        }
        let options =
            ["diff", "--name-only", "-z", "--relative", "--no-renames", "--ignore-submodules", "--no-ext-diff"];
        let names = run(self.git(config).env("GIT_INDEX_FILE", &copy).args(options)).await?;
        Ok(String::from_utf8_lossy(&names).split_terminator('\0').map(str::to_owned).collect())
    }
}
