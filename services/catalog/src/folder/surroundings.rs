//! What decides a folder's files from outside it, where no watch reaches: which folder its path leads to, and the ignore
//! rules of git's own files and of the folders above.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::identity::{home_of, repository_of};
use super::scan::IGNORE_FILE;

static GLOBAL_RULES: LazyLock<Option<PathBuf>> = LazyLock::new(ignore::gitignore::gitconfig_excludes_path);

#[derive(PartialEq)]
pub struct Surroundings {
    /// The root's device and inode.
    pub folder: Option<(u64, u64)>,
    /// The size and time of change of each file of rules.
    rules: Vec<Option<(u64, i64, i64)>>,
}

impl Surroundings {
    pub fn of(root: &Path) -> Surroundings {
        let mut files = Vec::new();
        if let Some(tree) = repository_of(root) {
            let above = root.ancestors().skip(1).take_while(|folder| folder.starts_with(tree));
            files.extend(above.flat_map(|folder| [folder.join(".gitignore"), folder.join(IGNORE_FILE)]));
            files.push(home_of(root).join("info/exclude"));
            files.extend(GLOBAL_RULES.clone());
        }
        let stamp = |path: &PathBuf| path.metadata().ok().map(|file| (file.len(), file.ctime(), file.ctime_nsec()));
        let folder = root.metadata().ok().map(|folder| (folder.dev(), folder.ino()));
        Surroundings { folder, rules: files.iter().map(stamp).collect() }
    }
}
