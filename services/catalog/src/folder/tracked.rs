//! The files in git's index. Ignore rules do not apply to them.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::SystemTime;

use super::identity::{git_folder_of, repository_of};

#[derive(Clone, Default)]
pub struct Tracked {
    /// When the index was written, and its size.
    stamp: Option<(SystemTime, u64)>,
    /// Relative to the source's root.
    pub paths: Arc<BTreeSet<String>>,
}

impl Tracked {
    /// Asks git only if its index has changed. Without git, or outside a repository, nothing is tracked.
    pub fn refreshed(self, root: &Path) -> Tracked {
        let index = repository_of(root).and_then(|tree| git_folder_of(tree).join("index").metadata().ok());
        let Some(stamp) = index.and_then(|index| Some((index.modified().ok()?, index.len()))) else {
            return Tracked::default();
        };
        if self.stamp == Some(stamp) {
            return self;
        }
        let mut git = Command::new("git");
        // A repository's own settings may name a monitor to run, and a hook's variables another repository.
        git.args(["-c", "core.fsmonitor=false", "ls-files", "-z"]).current_dir(root).stdin(Stdio::null());
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().for_each(|name| _ = git.env_remove(name));
        let listing = git.output().map(|output| output.stdout).unwrap_or_default();
        let paths = String::from_utf8_lossy(&listing).split_terminator('\0').map(str::to_owned).collect();
        Tracked { stamp: Some(stamp), paths: Arc::new(paths) }
    }
}
