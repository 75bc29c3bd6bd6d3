//! One revision's graph, kept equal to a fresh one as files change.

use std::sync::{Arc, LazyLock, OnceLock};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use sightline_syntax::FileId;

use crate::contracts::{self, Contracts};
use crate::impact::Overview;
use crate::link::{Key, Links, Project, Revision, SourceFile, link};
use crate::model::{Graph, Node};

/// The linker recurses, and its limits assume a stack of this size.
static WORKERS: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    let builder = rayon::ThreadPoolBuilder::new().stack_size(16 << 20).thread_name(|index| format!("linker-{index}"));
    builder.build().expect("threads can be started")
});

pub fn in_parallel<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync + Send) -> Vec<U> {
    WORKERS.install(|| items.into_par_iter().map(work).collect())
}

/// A file's links, with enough about the file to tell whose links its next change invalidates.
#[derive(Clone, Serialize, Deserialize)]
pub struct Linked {
    pub version: String,
    pub offers: Vec<Key>,
    pub links: Links,
}

impl Linked {
    pub fn depends_on(&self, keys: &FxHashSet<Key>) -> bool {
        let dependencies = &self.links.dependencies;
        match keys.len() < dependencies.len() {
            true => keys.iter().any(|key| dependencies.binary_search(key).is_ok()),
            false => dependencies.iter().any(|key| keys.contains(key)),
        }
    }
}

#[derive(Default)]
pub struct Index {
    pub project: Project,
    pub graph: Graph,
    /// By path.
    pub linked: FxHashMap<String, Linked>,
    pub contracts: Contracts,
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
        let is_first = self.graph.nodes().len() == 0;
        removed.retain(|path| self.linked.contains_key(path));
        let invalidated = self.invalidated_keys(&written, &removed);
        // A file depends on its own content, so this includes those that changed or went.
        let outdated: Vec<(String, Linked)> =
            self.linked.extract_if(|_, linked| linked.depends_on(&invalidated)).collect();
        let in_graph = outdated.iter().filter_map(|(path, linked)| Some((self.project.find(path)?, &linked.links)));
        self.graph.remove_links(&in_graph.collect::<Vec<_>>());

        removed.iter().for_each(|path| self.remove_file(path));
        let mut unlinked: FxHashSet<String> = outdated.iter().map(|(path, _)| path.clone()).collect();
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
        for (id, links) in in_parallel(ids, |id| (id, link(Revision::of(&self.project), id))) {
            let file = self.project.get(id);
            self.graph.add_links(id, &links);
            self.linked
                .insert(file.path.clone(), Linked { version: file.version(), offers: file.offers.clone(), links });
            written.push(file.path.clone());
        }
        let claims_of = |path: &String| self.linked.get(path).map_or(&[][..], |linked| &linked.links.claims);
        let count = |claims: &[_]| usize::from(!claims.is_empty());
        let before: usize = outdated.iter().map(|(_, linked)| count(&linked.links.claims)).sum();
        let is_same = outdated.iter().all(|(path, linked)| linked.links.claims == claims_of(path));
        if is_first || !is_same || before != written.iter().map(|path| count(claims_of(path))).sum::<usize>() {
            self.join_claims();
        }
        Relinked { written, removed }
    }

    fn join_claims(&mut self) {
        self.graph.remove_links(&[(contracts::OWNER, &self.contracts.links)]);
        self.contracts =
            Contracts::new(self.linked.iter().map(|(path, linked)| (path.as_str(), &linked.links.claims[..])));
        self.graph.add_links(contracts::OWNER, &self.contracts.links);
    }

    /// Whether `class` inherits from a class outside the source.
    pub fn extends_library(&self, class: &Node) -> bool {
        self.linked.get(class.path()).is_some_and(|linked| linked.links.extend_libraries.contains(&class.key))
    }

    /// Worked out when first asked for, and again after each update.
    pub fn overview(&self) -> &Overview {
        self.overview.get_or_init(|| Overview::new(self))
    }

    fn invalidated_keys(&self, written: &[SourceFile], removed: &[String]) -> FxHashSet<Key> {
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
