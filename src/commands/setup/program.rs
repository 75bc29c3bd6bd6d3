//! The command by which a client can start this program later, however it was started now.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sightline_settings::Settings;

const NAME: &str = "sightline";

/// How the folders begin in which npx, uvx, pnpm and bunx keep a package for now.
const RUNNER_FOLDERS: [&str; 6] = ["_npx", "archive-v", "environments-v", "builds-v", "dlx", "bunx-"];

pub struct Program {
    running: PathBuf,
    /// Where it is to be copied, if it runs from a cache that may be emptied.
    copy: Option<PathBuf>,
}

impl Program {
    pub fn find(settings: &Settings) -> Result<Program> {
        let running = std::env::current_exe().and_then(|path| path.canonicalize());
        let running = running.context("cannot tell where this program is")?;
        let copy = is_cached(&running).then(|| kept_copy(settings)).transpose()?;
        Ok(Program { running, copy })
    }

    /// A file that a team shares names no path of this machine if it can help it. A user's own file does, as desktop
    /// programs seldom get the shell's `PATH`.
    pub fn command(&self, is_shared: bool) -> &Path {
        if is_shared && lasting_path().iter().any(|folder| folder.join(NAME).is_file()) {
            return Path::new(NAME);
        }
        self.copy.as_ref().unwrap_or(&self.running)
    }

    /// The copy that is missing or differs from this program.
    pub fn outdated_copy(&self) -> Option<&Path> {
        self.copy.as_deref().filter(|copy| std::fs::read(copy).ok() != std::fs::read(&self.running).ok())
    }

    /// Renames the copy into place, as a client may be running the one before.
    pub fn copy_to(&self, copy: &Path) -> Result<()> {
        let write = || {
            let folder = copy.parent().context("it has no folder")?;
            std::fs::create_dir_all(folder)?;
            let (mut original, mut draft) = (File::open(&self.running)?, tempfile::NamedTempFile::new_in(folder)?);
            std::io::copy(&mut original, draft.as_file_mut())?;
            draft.as_file().set_permissions(original.metadata()?.permissions())?;
            anyhow::Ok(draft.persist(copy).map(drop)?)
        };
        write().with_context(|| format!("cannot copy this program to {}", copy.display()))
    }
}

/// Whether `command` is one that `setup` writes on this machine.
pub fn is_ours(command: &Path, settings: &Settings) -> bool {
    let own_files = [std::env::current_exe().ok(), kept_copy(settings).ok()];
    let is_same = |own: &PathBuf| own.canonicalize().is_ok_and(|own| command.canonicalize().is_ok_and(|it| it == own));
    command == Path::new(NAME) || command.is_absolute() && own_files.iter().flatten().any(is_same)
}

/// `PATH` without what a package runner or a virtual environment put on it, which a client will not have.
pub fn lasting_path() -> Vec<PathBuf> {
    let is_temporary = |folder: &Path| {
        is_cached(folder) || folder.ends_with("node_modules/.bin") || folder.with_file_name("pyvenv.cfg").exists()
    };
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).filter(|folder| folder.is_absolute() && !is_temporary(folder)).collect()
}

fn kept_copy(settings: &Settings) -> Result<PathBuf> {
    Ok(std::path::absolute(settings.data_folder()?)?.join("bin").join(NAME))
}

fn is_cached(path: &Path) -> bool {
    let mut names = path.iter().filter_map(|name| name.to_str());
    names.any(|name| RUNNER_FOLDERS.iter().any(|start| name.starts_with(start)))
        || directories::BaseDirs::new().is_some_and(|folders| path.starts_with(folders.cache_dir().join("pipx")))
}
