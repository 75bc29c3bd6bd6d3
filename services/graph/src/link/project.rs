//! A revision's files with their facts, and a view of them that notes what is asked.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, LazyLock, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use sightline_syntax::facts::{Builder, DefId, asset_keys};
use sightline_syntax::typing::Typing;
use sightline_syntax::{Facts, FileId, LANGUAGES, Language, Manifest, NoRules, Rules, language_of};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::NodeKey;

/// Something that a file's links can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(#[serde(with = "postcard::fixint::le")] u64);

impl Key {
    pub fn content(path: &str) -> Key {
        Key(xxh3_64_with_seed(path.as_bytes(), 1))
    }

    fn existence(path: &str) -> Key {
        Key(xxh3_64_with_seed(path.as_bytes(), 2))
    }

    fn providers(name: &str) -> Key {
        Key(xxh3_64_with_seed(name.as_bytes(), 3))
    }
}

pub struct SourceFile {
    pub path: String,
    /// Empty if the content is not kept.
    pub hash: String,
    pub language: Option<&'static dyn Language>,
    pub typing: Option<&'static Typing>,
    pub facts: Facts,
    /// Why the facts say less than the file does.
    pub problem: Option<String>,
    /// The node of each definition.
    pub nodes: Vec<NodeKey>,
    /// Its existence and what it provides, sorted.
    pub offers: Vec<Key>,
}

impl SourceFile {
    /// A file without facts is still a node, and can still be imported.
    pub fn new(path: String, hash: String, facts: Result<Facts, Option<String>>) -> SourceFile {
        let (facts, problem) = match facts {
            Ok(facts) => {
                let problem =
                    facts.syntax_error.map(|line| format!("syntax error at line {line}; the rest is indexed"));
                (facts, problem)
            }
            Err(problem) => (Builder::new("").finish(), problem),
        };
        let nodes = facts.def_ids().map(|def| NodeKey::of(&facts.node_id(&path, def))).collect();
        let language = language_of(&path);
        let typing = language.and_then(|language| language.rules().typing());
        let mut file = SourceFile { language, typing, path, hash, facts, problem, nodes, offers: Vec::new() };
        let names = file.rules().provides(&file.path, &file.facts).into_iter().chain(asset_keys(&file.path));
        let names = names.chain(typing.into_iter().flat_map(|typing| typing.provides(&file.path, &file.facts)));
        file.offers = names.map(|name| Key::providers(&name)).chain([Key::existence(&file.path)]).collect();
        file.offers.sort_unstable();
        file.offers.dedup();
        file
    }

    /// Differs whenever the facts may: a file that was set aside can get its facts later.
    pub fn version(&self) -> String {
        [&self.hash, self.problem.as_deref().unwrap_or_default()].concat()
    }

    pub fn rules(&self) -> &'static dyn Rules {
        self.language.map_or(&NoRules, Language::rules)
    }

    pub fn node(&self, def: DefId) -> NodeKey {
        self.nodes[def.0 as usize]
    }
}

/// Preludes are files of every revision. Their ids follow this one, in the order of their languages.
const FIRST_PRELUDE: u32 = u32::MAX - 255;
static PRELUDES: LazyLock<Vec<OnceLock<Arc<SourceFile>>>> = LazyLock::new(|| vec![OnceLock::new(); LANGUAGES.len()]);

pub fn prelude_of(typing: &Typing) -> FileId {
    let index = LANGUAGES.iter().position(|language| language.reads(typing.prelude.0));
    FileId(FIRST_PRELUDE + index.unwrap_or_default() as u32)
}

pub fn is_prelude(file: FileId) -> bool {
    file.0 >= FIRST_PRELUDE
}

fn prelude(index: usize) -> &'static Arc<SourceFile> {
    PRELUDES[index].get_or_init(|| {
        let (path, text) = LANGUAGES[index].rules().typing().map(|typing| typing.prelude).unwrap_or_default();
        let facts = LANGUAGES[index].extract(text.as_bytes()).map_err(|error| Some(error.to_string()));
        Arc::new(SourceFile::new(path.to_owned(), String::new(), facts))
    })
}

#[derive(Default)]
pub struct Project {
    files: Vec<Option<Arc<SourceFile>>>,
    free: Vec<FileId>,
    offered: FxHashMap<Key, Vec<FileId>>,
}

impl Project {
    pub fn find(&self, path: &str) -> Option<FileId> {
        self.offered.get(&Key::existence(path))?.first().copied()
    }

    pub fn get(&self, file: FileId) -> &Arc<SourceFile> {
        if is_prelude(file) {
            return prelude((file.0 - FIRST_PRELUDE) as usize);
        }
        self.files[file.0 as usize].as_ref().expect("only files that are present are offered")
    }

    pub fn files(&self) -> impl Iterator<Item = (FileId, &Arc<SourceFile>)> {
        (0..).zip(&self.files).filter_map(|(index, file)| Some((FileId(index), file.as_ref()?)))
    }

    /// The file's path must not be present.
    pub fn insert(&mut self, file: Arc<SourceFile>) -> FileId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.files.push(None);
            FileId(self.files.len() as u32 - 1)
        });
        file.offers.iter().for_each(|key| self.offered.entry(*key).or_default().push(id));
        self.files[id.0 as usize] = Some(file);
        id
    }

    pub fn remove(&mut self, id: FileId) {
        let Some(file) = self.files[id.0 as usize].take() else { return };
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

pub struct Recorder<'p> {
    project: &'p Project,
    asked: RefCell<FxHashSet<Key>>,
    read: RefCell<FxHashSet<FileId>>,
    last_read: Cell<Option<FileId>>,
}

impl<'p> Recorder<'p> {
    pub fn new(project: &'p Project) -> Recorder<'p> {
        Recorder { project, asked: RefCell::default(), read: RefCell::default(), last_read: Cell::default() }
    }

    pub fn read(&self, file: FileId) -> &'p SourceFile {
        if self.last_read.replace(Some(file)) != Some(file) {
            self.read.borrow_mut().insert(file);
        }
        self.project.get(file)
    }

    fn ask(&self, key: Key) -> &'p [FileId] {
        self.asked.borrow_mut().insert(key);
        self.project.offered.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn into_dependencies(self) -> Vec<Key> {
        let contents = self.read.into_inner().into_iter().map(|file| Key::content(&self.project.get(file).path));
        let mut keys: Vec<Key> = self.asked.into_inner().into_iter().chain(contents).collect();
        keys.sort_unstable();
        keys
    }
}

impl Manifest for Recorder<'_> {
    fn file(&self, path: &str) -> Option<FileId> {
        self.ask(Key::existence(path)).first().copied()
    }

    fn providers(&self, key: &str) -> Vec<FileId> {
        let mut files = self.ask(Key::providers(key)).to_vec();
        files.sort_by_key(|file| self.path(*file));
        files
    }

    fn is_provided(&self, key: &str) -> bool {
        !self.ask(Key::providers(key)).is_empty()
    }

    fn path(&self, file: FileId) -> &str {
        &self.project.get(file).path
    }

    fn facts(&self, file: FileId) -> &Facts {
        &self.read(file).facts
    }
}
