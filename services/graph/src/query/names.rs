//! Narrows a search by name to the nodes that can match, so that its cost follows the answer and not the graph.
//!
//! A node's text is cut into words. Each word of a query must be part of one of them, and a source has few enough
//! distinct words to scan. The index only proposes: the caller tests each candidate, so stale entries do no harm.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering};

use memchr::memmem::Finder;
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use sightline_bus::checkpoint;
use sightline_syntax::facts::Role;
use smallvec::SmallVec;

use crate::model::{Graph, Node, NodeKey};

/// Follows a graph from revision to revision, catching up when it is asked.
#[derive(Default)]
pub struct NameIndex {
    words: RwLock<Words>,
    was_asked: AtomicBool,
}

#[derive(Default)]
struct Words {
    revision: u64,
    /// Every node that was added, by its number.
    nodes: Vec<NodeKey>,
    /// The hashes of their texts.
    known: FxHashSet<u64>,
    /// The distinct words, each followed by a space.
    dictionary: String,
    /// For each of those, where it starts and the numbers of the nodes that have it.
    postings: Vec<(usize, Vec<u32>)>,
    places: FxHashMap<Box<str>, usize>,
    /// By the hash of a name, or of a file's path.
    bearers: FxHashMap<NodeKey, SmallVec<[u32; 4]>>,
}

/// Writes what a query is matched against, in lower case.
pub fn searched_text(node: &Node, text: &mut String) {
    text.clear();
    text.extend([&node.id, " ", &node.name, " ", node.kind.name(), " ", node.path()]);
    lower_case(text);
}

pub fn lower_case(text: &mut String) {
    if text.is_ascii() { text.make_ascii_lowercase() } else { *text = text.to_lowercase() }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

impl NameIndex {
    fn at(&self, graph: &Graph, revision: u64) -> Option<RwLockReadGuard<'_, Words>> {
        // Making the index costs several scans, and a command asks only once.
        if !self.was_asked.swap(true, Ordering::Relaxed) {
            return None;
        }
        let index = self.words.read();
        if index.revision == revision {
            return Some(index);
        }
        drop(index);
        let mut outdated = self.words.write();
        outdated.catch_up(graph, revision);
        Some(RwLockWriteGuard::downgrade(outdated))
    }

    /// At least the nodes of `graph` that have one of `names` as their name or path, each once.
    pub fn bearers<'a>(&self, graph: &'a Graph, revision: u64, names: [&str; 2]) -> Vec<&'a Node> {
        let Some(index) = self.at(graph, revision) else { return graph.nodes().collect() };
        let numbers = names.into_iter().filter_map(|name| index.bearers.get(&NodeKey::of(name))).flatten();
        index.present(graph, numbers.map(|number| *number as usize))
    }

    /// At least the nodes of `graph` whose text has every word of `query`, each once.
    pub fn candidates<'a>(&self, graph: &'a Graph, revision: u64, query: &str) -> Vec<&'a Node> {
        let Some(index) = self.at(graph, revision) else { return graph.nodes().collect() };
        let query = query.to_lowercase();
        let sets = words(&query).map(|word| index.nodes_with(word));
        let both = |a: Vec<u64>, b: Vec<u64>| a.iter().zip(b).map(|(a, b)| a & b).collect();
        let Some(found) = sets.reduce(both) else { return graph.nodes().collect() };
        let blocks = found.into_iter().enumerate().filter(|(_, bits)| *bits != 0);
        let numbers = blocks
            .flat_map(|(block, bits)| (0..64).filter(move |bit| bits >> bit & 1 == 1).map(move |bit| block * 64 + bit));
        index.present(graph, numbers)
    }
}

impl Words {
    fn present<'a>(&self, graph: &'a Graph, numbers: impl Iterator<Item = usize>) -> Vec<&'a Node> {
        let mut keys: Vec<NodeKey> = numbers.map(|number| self.nodes[number]).collect();
        keys.sort_unstable();
        keys.dedup();
        keys.into_iter().filter_map(|key| graph.node(key)).collect()
    }

    fn catch_up(&mut self, graph: &Graph, revision: u64) {
        if self.revision == revision {
            return;
        }
        if self.nodes.len() > 2 * graph.nodes().len() {
            *self = Words::default();
        }
        let mut text = String::new();
        for node in graph.nodes() {
            // Safe between nodes: the next call goes on from here.
            checkpoint();
            if self.known.insert(FxBuildHasher.hash_one((node.key, &node.name, node.kind.name(), node.path()))) {
                searched_text(node, &mut text);
                self.add(node, &text);
            }
        }
        self.revision = revision;
    }

    fn add(&mut self, node: &Node, text: &str) {
        let number = self.nodes.len() as u32;
        self.nodes.push(node.key);
        for name in [&*node.name].into_iter().chain((node.role() == Role::File).then(|| node.path())) {
            self.bearers.entry(NodeKey::of(name)).or_default().push(number);
        }
        for word in words(text) {
            let place = self.places.get(word).copied().unwrap_or_else(|| self.add_word(word));
            let (_, numbers) = &mut self.postings[place];
            if numbers.last() != Some(&number) {
                numbers.push(number);
            }
        }
    }

    fn add_word(&mut self, word: &str) -> usize {
        let place = self.postings.len();
        self.postings.push((self.dictionary.len(), Vec::new()));
        self.dictionary.extend([word, " "]);
        self.places.insert(word.into(), place);
        place
    }

    /// A bit for each node, set if `part` is in one of its words.
    fn nodes_with(&self, part: &str) -> Vec<u64> {
        checkpoint();
        let mut bits = vec![0; self.nodes.len().div_ceil(64)];
        for offset in Finder::new(part).find_iter(self.dictionary.as_bytes()) {
            let place = self.postings.partition_point(|(start, _)| *start <= offset) - 1;
            for number in &self.postings[place].1 {
                bits[*number as usize / 64] |= 1 << (number % 64);
            }
        }
        bits
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn no_match_is_missed_as_nodes_come_and_go() {
        let mut random = StdRng::seed_from_u64(1);
        let pieces = ["get", "Get_", "user", "Ünit", "/", "::", ".", "a", "1", " ", "\u{212a}"];
        let made_up =
            |random: &mut StdRng, count| (0..count).map(|_| *pieces.choose(random).unwrap()).collect::<String>();
        let (mut graph, index, mut text) = (Graph::default(), NameIndex::default(), String::new());
        let mut proposed = 0;
        for revision in 1..=200 {
            let gone: Vec<NodeKey> = graph.nodes().map(|node| node.key).filter(|_| random.random_bool(0.2)).collect();
            gone.into_iter().for_each(|key| graph.remove_node(key));
            (0..20).for_each(|_| graph.add_node(Node::shared(&made_up(&mut random, 5))));
            let query = made_up(&mut random, 2);
            let mut matching = |nodes: Vec<&Node>| {
                let has_query = |node: &&Node| {
                    searched_text(node, &mut text);
                    text.contains(&query.to_lowercase())
                };
                let mut keys: Vec<NodeKey> = nodes.into_iter().filter(has_query).map(|node| node.key).collect();
                keys.sort();
                keys
            };
            let candidates = index.candidates(&graph, revision, &query);
            proposed += candidates.len();
            assert_eq!(matching(candidates), matching(graph.nodes().collect()), "{query:?}");
        }
        assert!(proposed < 200 * graph.nodes().len() / 2, "the index narrows nothing");
    }
}
