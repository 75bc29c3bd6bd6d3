//! Which folder a path means, and which workspace it belongs to.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use sightline_proto::Status;

use crate::Result;

/// The canonical path of a folder that makes sense to index.
pub fn checked_root(path: &str) -> Result<PathBuf> {
    let root = Path::new(path).canonicalize();
    let root =
        root.map_err(|error| Status::not_found(format!("the folder {path} cannot be opened: {}", error.kind())))?;
    if !root.is_dir() {
        return Err(Status::invalid_argument(format!("{path} is a file; name the folder that holds the project")));
    }
    let home = directories::BaseDirs::new().and_then(|folders| folders.home_dir().canonicalize().ok());
    if root.parent().is_none() || home.is_some_and(|home| home.starts_with(&root)) {
        return Err(Status::failed_precondition(format!(
            "{} is too wide to index. Start Sightline in a project, or name one: `sightline mcp DIR`",
            root.display()
        )));
    }
    Ok(root)
}

/// The working tree that holds `folder`.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|ancestor| ancestor.join(".git").exists())
}

/// A working tree's own git folder, which a worktree's `.git` file points to.
pub fn git_folder_of(tree: &Path) -> PathBuf {
    let pointer = std::fs::read_to_string(tree.join(".git")).unwrap_or_default();
    tree.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim))
}

/// Git's common directory, which all worktrees share, or else the folder itself.
pub fn home_of(root: &Path) -> PathBuf {
    let Some(tree) = repository_of(root) else { return root.to_owned() };
    let git = git_folder_of(tree);
    let common =
        std::fs::read_to_string(git.join("commondir")).map_or_else(|_| git.clone(), |text| git.join(text.trim()));
    common.canonicalize().unwrap_or(common)
}

/// The folder's home, then those that it may have had before a repository was made or deleted.
pub fn homes_of(root: &Path) -> Vec<PathBuf> {
    let mut homes = vec![home_of(root)];
    for folder in [Some(root), repository_of(root)].into_iter().flatten() {
        for home in [folder.to_owned(), folder.join(".git")] {
            if !homes.contains(&home) {
                homes.push(home);
            }
        }
    }
    homes
}

/// The folder that a home stands for.
pub fn tree_of(home: &Path) -> &Path {
    home.parent().filter(|_| home.ends_with(".git")).unwrap_or(home)
}

pub fn is_git_folder(path: &Path) -> bool {
    path.join("HEAD").is_file() && path.join("objects").is_dir()
}

/// The top of the working tree that holds `root`, if `git worktree add` made it.
pub fn linked_worktree_of(root: &Path) -> Option<&Path> {
    repository_of(root).filter(|tree| git_folder_of(tree).join("commondir").exists())
}

/// What a folder keeps when it is renamed. Inodes are reused, so there is none without a time of birth.
pub fn folder_id(folder: &Path) -> Option<String> {
    let about = folder.metadata().ok()?;
    let born = about.created().ok()?.duration_since(UNIX_EPOCH).ok().filter(|born| !born.is_zero())?;
    Some(format!("{:x}.{:x}", about.ino(), born.as_nanos()))
}

/// A name for a workspace or source, from its folder's.
pub fn short_name(folder: &Path) -> String {
    let name = folder.iter().rfind(|part| *part != ".git").unwrap_or_default().to_string_lossy();
    let name: String = name
        .chars()
        .take(30)
        .map(|letter| if letter.is_alphanumeric() || "_.".contains(letter) { letter } else { '-' })
        .collect();
    Some(name.trim_start_matches(['-', '.'])).filter(|name| !name.is_empty()).unwrap_or("project").to_owned()
}

pub fn path_text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| Status::invalid_argument(format!("the path {} is not valid UTF-8", path.display())))
}

/// The canonical form of a path whose last parts may be gone.
pub fn resolved_as_far_as_it_exists(path: &Path) -> PathBuf {
    let resolve = |base: &Path| {
        Some(base.canonicalize().ok()?.components().chain(path.strip_prefix(base).ok()?.components()).collect())
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}
