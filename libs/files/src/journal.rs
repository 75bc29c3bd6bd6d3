//! Edits to several files, all or none, even if the process is killed.
//!
//! Both sides of every file go to a journal before any is touched. Its writer keeps it locked, so a journal that can be
//! locked was abandoned, and whoever finds it commits it or rolls it back.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::SourcePath;
use crate::write::{create_folder_of, new_id, replace_through, stage, staged_path};

/// One file before and after. `None` means that it does not exist.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileEdit {
    pub path: SourcePath,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// The permissions to create it with, if not the usual ones.
    pub mode: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error("`{0}` changed since it was read, so nothing was written; preview the change again")]
    Changed(SourcePath),
    #[error("`{0}` cannot be written, so nothing was changed: {1}")]
    Unwritable(SourcePath, io::Error),
    #[error("an unfinished edit of `{0}` cannot be undone yet: {1}")]
    NotUndone(SourcePath, io::Error),
    #[error("the journal of edits in the data folder cannot be used: {0}")]
    Journal(#[from] io::Error),
}

/// A folder with one file for each edit in progress.
#[derive(Clone)]
pub struct Journal(PathBuf);

/// An edit that can still be rolled back. If it is only dropped, it counts as abandoned.
pub struct Transaction {
    id: String,
    root: PathBuf,
    files: Vec<FileEdit>,
    journal: PathBuf,
    _locked: File,
}

impl Journal {
    /// `owner` names the service, which alone can tell what became of its edits.
    pub fn new(data_folder: &Path, owner: &str) -> Journal {
        Journal(data_folder.join("journal").join(owner))
    }

    /// Writes every file or none.
    pub fn apply(&self, root: &Path, mut files: Vec<FileEdit>) -> Result<Transaction, EditError> {
        check_unchanged(root, &files)?;
        for file in &mut files {
            file.mode = root.join(file.path.as_str()).metadata().map(|old| old.mode()).ok().or(file.mode);
        }
        let id = new_id();
        let journal = self.0.join(&id);
        fs::create_dir_all(&self.0)?;
        let mut locked = File::create_new(&journal)?;
        let mut record = || {
            locked.lock()?;
            locked.write_all(&postcard::to_stdvec(&(root, &files)).map_err(io::Error::other)?)?;
            locked.sync_data()
        };
        record().inspect_err(|_| _ = fs::remove_file(&journal))?;
        let transaction = Transaction { id, root: root.to_owned(), files, journal, _locked: locked };
        match transaction.write() {
            Ok(()) => Ok(transaction),
            Err(error) => transaction.roll_back().and(Err(error)),
        }
    }

    /// Whether no edit is in progress or abandoned.
    pub fn is_empty(&self) -> bool {
        self.entries().next().is_none()
    }

    /// An empty one may be so new that its writer has yet to lock it.
    fn entries(&self) -> impl Iterator<Item = fs::DirEntry> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries.filter(|entry| entry.metadata().is_ok_and(|about| about.len() > 0))
    }

    pub fn abandoned(&self) -> Result<Vec<Transaction>, EditError> {
        let mut abandoned = Vec::new();
        for entry in self.entries() {
            let journal = entry.path();
            let mut locked = match File::open(&journal) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => opened?,
            };
            match locked.try_lock() {
                Err(TryLockError::WouldBlock) => continue,
                outcome => outcome.map_err(io::Error::from)?,
            }
            // Its writer finished between the listing and the lock.
            if !journal.exists() {
                continue;
            }
            let mut bytes = Vec::new();
            locked.read_to_end(&mut bytes)?;
            let id = entry.file_name().to_string_lossy().into_owned();
            match postcard::from_bytes(&bytes) {
                Ok((root, files)) => abandoned.push(Transaction { id, root, files, journal, _locked: locked }),
                // It was cut off, so no file had been touched.
                Err(_) => fs::remove_file(journal)?,
            }
        }
        Ok(abandoned)
    }
}

fn contents(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        read => read.map(Some),
    }
}

fn check_unchanged(root: &Path, files: &[FileEdit]) -> Result<(), EditError> {
    for file in files {
        match file.path.below(root).and_then(|place| contents(&place)) {
            Ok(now) if now == file.before => {}
            Ok(_) => return Err(EditError::Changed(file.path.clone())),
            Err(error) => return Err(EditError::Unwritable(file.path.clone(), error)),
        }
    }
    Ok(())
}

impl Transaction {
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Calls `step` with each file, its place, and the place of its staged copy.
    fn for_each(
        &self,
        failed: fn(SourcePath, io::Error) -> EditError,
        mut step: impl FnMut(&FileEdit, &Path, &Path) -> io::Result<()>,
    ) -> impl Iterator<Item = Result<(), EditError>> {
        self.files.iter().enumerate().map(move |(number, file)| {
            let place = file.path.below(&self.root);
            let outcome =
                place.and_then(|place| step(file, &place, &staged_path(&place, &format!("{}-{number}", self.id))));
            outcome.map_err(|error| failed(file.path.clone(), error))
        })
    }

    /// All that is slow or likely to fail comes before the first rename.
    fn write(&self) -> Result<(), EditError> {
        let staging = self.for_each(EditError::Unwritable, |file, place, copy| match &file.after {
            Some(bytes) => {
                create_folder_of(place).and_then(|()| stage(place, copy, file.mode, |to| to.write_all(bytes)))
            }
            None => Ok(()),
        });
        staging.collect::<Result<(), _>>()?;
        check_unchanged(&self.root, &self.files)?;
        let renaming = self.for_each(EditError::Unwritable, |file, place, copy| match file.after {
            Some(_) => fs::rename(copy, place),
            None => fs::remove_file(place),
        });
        renaming.collect()
    }

    pub fn commit(self) {
        self.remove_emptied_folders(|file| file.after.is_none());
        if let Err(error) = fs::remove_file(&self.journal) {
            tracing::warn!(%error, "the journal of a finished edit was not removed");
        }
    }

    /// Restores each file that is as this edit left it. One that somebody has changed since is theirs, and stays.
    /// After a failure the journal is kept, for another try.
    pub fn roll_back(self) -> Result<(), EditError> {
        let reachable = |file: &FileEdit| file.path.below(&self.root).is_ok();
        let undoing = self.for_each(EditError::NotUndone, |file, place, copy| {
            let _ = fs::remove_file(copy);
            if !self.root.is_dir() || !contents(place).is_ok_and(|now| now == file.after) {
                return Ok(());
            }
            let Some(bytes) = &file.before else { return fs::remove_file(place) };
            create_folder_of(place)?;
            replace_through(place, copy, file.mode, |to| to.write_all(bytes))
        });
        let failures = undoing.zip(&self.files).filter(|(_, file)| reachable(file));
        if let Some(failure) = failures.filter_map(|(outcome, _)| outcome.err()).reduce(|first, _| first) {
            return Err(failure);
        }
        self.remove_emptied_folders(|file| file.before.is_none());
        Ok(fs::remove_file(&self.journal)?)
    }

    fn remove_emptied_folders(&self, is_gone: impl Fn(&FileEdit) -> bool) {
        for place in self.files.iter().filter(|file| is_gone(file)).flat_map(|file| file.path.below(&self.root)) {
            for folder in place.ancestors().skip(1).take_while(|folder| *folder != self.root) {
                if fs::remove_dir(folder).is_err() {
                    break;
                }
            }
        }
    }
}
