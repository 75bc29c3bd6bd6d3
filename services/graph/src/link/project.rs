//! A revision's files with their facts, and a view of them that notes what is asked.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use sightline_syntax::{Facts, FileId, Manifest};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::source_file::{SourceFile, is_prelude, prelude};

/// Something that a file's links can depend on or refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(#[serde(with = "postcard::fixint::le")] u64);

impl Key {
    pub fn content(path: &str) -> Key {
        Key(xxh3_64_with_seed(path.as_bytes(), 1))
    }

    pub fn existence(path: &str) -> Key {
        Key(xxh3_64_with_seed(path.as_bytes(), 2))
    }

    pub fn providers(name: &str) -> Key {
        Key(xxh3_64_with_seed(name.as_bytes(), 3))
    }

    pub fn router(identity: &str) -> Key {
        Key(xxh3_64_with_seed(identity.as_bytes(), 4))
    }
}

#[derive(Default)]
pub struct Project {
    /// The id of the first of `files`.
    first: u32,
    files: Vec<Option<Arc<SourceFile>>>,
    free: Vec<FileId>,
    /// Each list is in path order.
    offered: FxHashMap<Key, SmallVec<[FileId; 4]>>,
}

impl Project {
    pub fn find(&self, path: &str) -> Option<FileId> {
        self.offering(Key::existence(path)).first().copied()
    }

    fn offering(&self, key: Key) -> &[FileId] {
        self.offered.get(&key).map_or(&[], |files| files)
    }

    pub fn get(&self, file: FileId) -> &Arc<SourceFile> {
        self.files[(file.0 - self.first) as usize].as_ref().expect("only files that are present are offered")
    }

    pub fn files(&self) -> impl Iterator<Item = (FileId, &Arc<SourceFile>)> {
        (self.first..).zip(&self.files).filter_map(|(index, file)| Some((FileId(index), file.as_ref()?)))
    }

    /// The file's path must not be present.
    pub fn insert(&mut self, file: Arc<SourceFile>) -> FileId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.files.push(None);
            FileId(self.first + self.files.len() as u32 - 1)
        });
        let (files, first) = (&self.files, self.first);
        let is_before =
            |other: &FileId| files[(other.0 - first) as usize].as_ref().is_some_and(|it| it.path < file.path);
        for key in &file.offers {
            let providers = self.offered.entry(*key).or_default();
            providers.insert(providers.partition_point(is_before), id);
        }
        self.files[(id.0 - first) as usize] = Some(file);
        id
    }

    pub fn remove(&mut self, id: FileId) {
        let Some(file) = self.files[(id.0 - self.first) as usize].take() else { return };
        for key in &file.offers {
            let providers = self.offered.entry(*key).or_default();
            providers.retain(|provider| *provider != id);
            if providers.is_empty() {
                self.offered.remove(key);
            }
        }
        self.free.push(id);
    }
}

/// Other contents for some of a project's paths, as they were before a change or will be after it.
pub struct Overlay {
    pub files: Project,
    hidden: FxHashSet<FileId>,
}

impl Overlay {
    const FIRST: u32 = 1 << 30;

    /// Each of `paths` is gone, unless it is among `files`.
    pub fn new<'a>(
        project: &Project,
        paths: impl Iterator<Item = &'a str>,
        files: impl Iterator<Item = &'a Arc<SourceFile>>,
    ) -> Overlay {
        let hidden = paths.filter_map(|path| project.find(path)).collect();
        let mut overlay = Overlay { files: Project { first: Overlay::FIRST, ..Project::default() }, hidden };
        for file in files {
            if overlay.files.find(&file.path).is_none() {
                overlay.files.insert(file.clone());
            }
        }
        overlay
    }
}

/// The files that are linked together.
#[derive(Clone, Copy)]
pub struct Revision<'p> {
    pub project: &'p Project,
    pub overlay: Option<&'p Overlay>,
}

impl<'p> Revision<'p> {
    pub fn of(project: &'p Project) -> Revision<'p> {
        Revision { project, overlay: None }
    }

    pub fn get(self, file: FileId) -> &'p Arc<SourceFile> {
        match self.overlay {
            _ if is_prelude(file) => prelude(file),
            Some(overlay) if file.0 >= Overlay::FIRST => overlay.files.get(file),
            _ => self.project.get(file),
        }
    }

    pub fn find(self, path: &str) -> Option<FileId> {
        self.offering(Key::existence(path)).first().copied()
    }

    fn offering(self, key: Key) -> Cow<'p, [FileId]> {
        let own = self.project.offering(key);
        let Some(overlay) = self.overlay else { return own.into() };
        let kept = own.iter().filter(|file| !overlay.hidden.contains(file));
        let mut all: Vec<FileId> = kept.chain(overlay.files.offering(key)).copied().collect();
        all.sort_by_key(|file| &self.get(*file).path);
        all.into()
    }
}

pub struct Recorder<'p> {
    revision: Revision<'p>,
    asked: RefCell<FxHashSet<Key>>,
    read: RefCell<FxHashSet<FileId>>,
    last_read: Cell<Option<(FileId, &'p SourceFile)>>,
}

impl<'p> Recorder<'p> {
    pub fn new(revision: Revision<'p>) -> Recorder<'p> {
        Recorder { revision, asked: RefCell::default(), read: RefCell::default(), last_read: Cell::default() }
    }

    #[inline]
    pub fn read(&self, file: FileId) -> &'p SourceFile {
        match self.last_read.get() {
            Some((last, content)) if last == file => content,
            _ => self.read_another(file),
        }
    }

    fn read_another(&self, file: FileId) -> &'p SourceFile {
        let content: &SourceFile = self.revision.get(file);
        self.last_read.set(Some((file, content)));
        if !is_prelude(file) {
            self.read.borrow_mut().insert(file);
        }
        content
    }

    /// The files that provide `key`, in path order.
    pub fn offering(&self, key: &str) -> Cow<'p, [FileId]> {
        self.ask(Key::providers(key))
    }

    pub fn path_of(&self, file: FileId) -> &'p str {
        &self.revision.get(file).path
    }

    fn ask(&self, key: Key) -> Cow<'p, [FileId]> {
        self.asked.borrow_mut().insert(key);
        self.revision.offering(key)
    }

    pub fn into_dependencies(self) -> Vec<Key> {
        let contents = self.read.into_inner().into_iter().map(|file| Key::content(&self.revision.get(file).path));
        let mut keys: Vec<Key> = self.asked.into_inner().into_iter().chain(contents).collect();
        keys.sort_unstable();
        keys
    }
}

impl Manifest for Recorder<'_> {
    fn file(&self, path: &str) -> Option<FileId> {
        self.ask(Key::existence(path)).first().copied()
    }

    fn providers(&self, key: &str) -> Cow<'_, [FileId]> {
        self.offering(key)
    }

    fn is_provided(&self, key: &str) -> bool {
        !self.offering(key).is_empty()
    }

    fn path(&self, file: FileId) -> &str {
        self.path_of(file)
    }

    fn facts(&self, file: FileId) -> &Facts {
        &self.read(file).facts
    }
}
