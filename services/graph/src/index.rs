//! One revision's graph, kept equal to a fresh one as files change.

use std::sync::{Arc, LazyLock, OnceLock};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use sightline_syntax::FileId;

use crate::data;
use crate::impact::Overview;
use crate::link::{Key, Links, Project, SourceFile, link};
use crate::model::{Graph, Node};

/// The linker recurses, and its limits assume a stack of this size.
static WORKERS: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    let builder = rayon::ThreadPoolBuilder::new().stack_size(16 << 20).thread_name(|index| format!("linker-{index}"));
    builder.build().expect("threads can be started")
});

pub fn in_parallel<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync + Send) -> Vec<U> {
    WORKERS.install(|| items.into_par_iter().map(work).collect())
}

/// A file's links, with enough about the file to tell whose links its next change upsets.
#[derive(Clone, Serialize, Deserialize)]
pub struct Linked {
    pub version: String,
    pub offers: Vec<Key>,
    pub links: Links,
}

#[derive(Default)]
pub struct Index {
    pub project: Project,
    pub graph: Graph,
    /// By path.
    pub linked: FxHashMap<String, Linked>,
    overview: OnceLock<Overview>,
}

/// What an update did to the links, by path.
#[derive(Default)]
pub struct Relinked {
    pub written: Vec<String>,
    pub removed: Vec<String>,
}

impl Index {
    /// Starts from links that were stored for some revision, and relinks only what `files` has changed since.
    pub fn restore(files: Vec<SourceFile>, linked: FxHashMap<String, Linked>) -> (Index, Relinked) {
        let mut index = Index { linked, ..Index::default() };
        let present: FxHashSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
        let removed = index.linked.keys().filter(|path| !present.contains(path.as_str())).cloned().collect();
        let relinked = index.update(files, removed);
        (index, relinked)
    }

    pub fn update(&mut self, written: Vec<SourceFile>, mut removed: Vec<String>) -> Relinked {
        self.overview.take();
        removed.retain(|path| self.linked.contains_key(path));
        let upset = self.upset_keys(&written, &removed);
        let is_upset = |linked: &Linked| {
            let dependencies = &linked.links.dependencies;
            match upset.len() < dependencies.len() {
                true => upset.iter().any(|key| dependencies.binary_search(key).is_ok()),
                false => dependencies.iter().any(|key| upset.contains(key)),
            }
        };
        // A file depends on its own content, so this includes those that changed or went.
        let outdated: Vec<(String, Linked)> = self.linked.extract_if(|_, linked| is_upset(linked)).collect();
        let in_graph = outdated.iter().filter_map(|(path, linked)| Some((self.project.find(path)?, &linked.links)));
        self.graph.remove_links(&in_graph.collect::<Vec<_>>());

        removed.iter().for_each(|path| self.remove_file(path));
        let mut unlinked: FxHashSet<String> = outdated.into_iter().map(|(path, _)| path).collect();
        for file in written {
            let id = self.put_file(file);
            let path = &self.project.get(id).path;
            match self.linked.get(path) {
                Some(restored) => self.graph.add_links(id, &restored.links),
                None => _ = unlinked.insert(path.clone()),
            }
        }

        let ids: Vec<FileId> = unlinked.iter().filter_map(|path| self.project.find(path)).collect();
        let mut written = Vec::new();
        for (id, links) in in_parallel(ids, |id| (id, data::with_tables(self.project.get(id), link(&self.project, id))))
        {
            let file = self.project.get(id);
            self.graph.add_links(id, &links);
            self.linked
                .insert(file.path.clone(), Linked { version: file.version(), offers: file.offers.clone(), links });
            written.push(file.path.clone());
        }
        Relinked { written, removed }
    }

    /// Worked out when first asked for, and again after each update.
    pub fn overview(&self) -> &Overview {
        self.overview.get_or_init(|| Overview::new(self))
    }

    fn upset_keys(&self, written: &[SourceFile], removed: &[String]) -> FxHashSet<Key> {
        let mut keys = FxHashSet::default();
        for path in removed {
            keys.extend(self.linked[path].offers.iter().copied().chain([Key::content(path)]));
        }
        for file in written {
            let before = self.linked.get(&file.path);
            if before.is_none_or(|before| before.version != file.version()) || self.project.find(&file.path).is_some() {
                let offered = before.map_or(&[][..], |before| &before.offers);
                keys.extend(offered.iter().filter(|key| file.offers.binary_search(key).is_err()));
                keys.extend(file.offers.iter().filter(|key| offered.binary_search(key).is_err()));
                keys.insert(Key::content(&file.path));
            }
        }
        keys
    }

    fn remove_file(&mut self, path: &str) {
        if let Some(id) = self.project.find(path) {
            self.project.get(id).nodes.iter().for_each(|node| self.graph.remove_node(*node));
            self.project.remove(id);
        }
    }

    fn put_file(&mut self, file: SourceFile) -> FileId {
        self.remove_file(&file.path);
        let file = Arc::new(file);
        file.facts.def_ids().for_each(|def| self.graph.add_node(Node::defined(&file, def)));
        self.project.insert(file)
    }
}
