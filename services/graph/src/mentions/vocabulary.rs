//! Which text files have which words, and their compressed texts. It is filled when first needed, and then follows each revision.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_proto::Caller;
use sightline_proto::catalog::{self, File, Hashes};
use smallvec::SmallVec;
use tokio::sync::{RwLock, RwLockReadGuard};
use xxhash_rust::xxh3::xxh3_64;

use super::words::{is_word, parts};
use crate::code::text_of;
use crate::index::in_parallel;
use crate::{GraphService, Result};

/// Contents are fetched about this much at a time.
const BATCH_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub struct Vocabulary {
    /// By path: the hash and size of each text file.
    texts: FxHashMap<String, (String, u64)>,
    /// By path: why a file that may be text is not kept.
    pub skipped: BTreeMap<String, String>,
    postings: RwLock<Postings>,
}

#[derive(Default)]
pub struct Postings {
    /// The paths whose words are not in yet.
    pending: FxHashSet<String>,
    /// A file takes a new slot when it changes, so that no posting is ever removed.
    slots: Vec<Option<Slot>>,
    slot_of: FxHashMap<String, u32>,
    /// By a word's hash. A collision only costs a file read in vain.
    by_word: FxHashMap<u32, SmallVec<[u32; 4]>>,
}

struct Slot {
    path: String,
    /// A common name is in thousands of files, which would take far longer to fetch than to unpack.
    packed: Box<[u8]>,
}

fn key(word: &str) -> u32 {
    xxh3_64(word.as_bytes()) as u32
}

fn keys_in(text: &str) -> Vec<u32> {
    let mut keys = FxHashSet::default();
    for word in text.split(|letter| !is_word(letter)).filter(|word| !word.is_empty()) {
        if keys.insert(key(word)) {
            keys.extend(parts(word).map(key));
        }
    }
    keys.into_iter().collect()
}

impl Vocabulary {
    /// With `complete`, `files` are all that there are.
    pub fn update(&mut self, files: Vec<File>, removed: &[String], complete: bool) {
        if complete {
            *self = Vocabulary::default();
        }
        let postings = self.postings.get_mut();
        for path in removed.iter().chain(files.iter().map(|file| &file.path)) {
            self.texts.remove(path);
            self.skipped.remove(path);
            postings.pending.remove(path);
            postings.slot_of.remove(path).into_iter().for_each(|slot| postings.slots[slot as usize] = None);
        }
        for File { path, hash, size, skipped, .. } in files {
            match skipped {
                Some(reason) => self.skipped.extend((reason != "binary").then_some((path, reason))),
                None if [".pdf", ".docx", ".xlsx"].iter().any(|end| path.to_lowercase().ends_with(end)) => {}
                None => {
                    postings.pending.insert(path.clone());
                    self.texts.insert(path, (hash, size));
                }
            }
        }
        // Start again once most slots are of files that have changed since.
        if postings.slots.len() > 2 * self.texts.len() + 1000 {
            *postings = Postings { pending: self.texts.keys().cloned().collect(), ..Postings::default() };
        }
    }

    /// The path as it is kept, with the file's hash.
    pub fn file(&self, path: &str) -> Option<(&str, &str)> {
        self.texts.get_key_value(path).map(|(path, (hash, _))| (path.as_str(), hash.as_str()))
    }
}

impl Postings {
    /// The files that may have all the words of `phrase`.
    pub fn files_with(&self, phrase: &str) -> impl Iterator<Item = &str> {
        let words = phrase.split(|letter| !is_word(letter)).filter(|word| !word.is_empty());
        let rarest =
            words.map(|word| self.by_word.get(&key(word)).map_or(&[][..], |slots| slots)).min_by_key(|it| it.len());
        rarest.into_iter().flatten().filter_map(|slot| Some(self.slots[*slot as usize].as_ref()?.path.as_str()))
    }

    pub fn text(&self, path: &str) -> Option<String> {
        let slot = self.slots[*self.slot_of.get(path)? as usize].as_ref()?;
        String::from_utf8(lz4_flex::decompress_size_prepended(&slot.packed).ok()?).ok()
    }

    fn add(&mut self, file: Slot, keys: Vec<u32>) {
        let slot = self.slots.len() as u32;
        keys.into_iter().for_each(|key| self.by_word.entry(key).or_default().push(slot));
        self.pending.remove(&file.path);
        self.slot_of.insert(file.path.clone(), slot);
        self.slots.push(Some(file));
    }
}

impl GraphService {
    pub async fn postings<'a>(
        &self,
        workspace: &str,
        vocabulary: &'a Vocabulary,
    ) -> Result<RwLockReadGuard<'a, Postings>> {
        let postings = vocabulary.postings.read().await;
        if postings.pending.is_empty() {
            return Ok(postings);
        }
        drop(postings);
        let mut postings = vocabulary.postings.write().await;
        let mut pending: Vec<String> = postings.pending.iter().cloned().collect();
        let mut catalog = catalog::client(self.bus.channel(&Caller::service(workspace)));
        while !pending.is_empty() {
            let mut bytes = 0;
            let fits = |path: &&String| {
                let has_room = bytes < BATCH_BYTES;
                bytes += vocabulary.texts[*path].1;
                has_room
            };
            let count = pending.iter().rev().take(1000).take_while(fits).count();
            let batch = pending.split_off(pending.len() - count);
            let hashes = batch.iter().map(|path| vocabulary.texts[path].0.clone()).collect();
            let blobs = catalog.get_contents(Hashes { hashes }).await?.into_inner().blobs;
            let read = |(path, blob): (String, catalog::Blob)| {
                let text = text_of(&path, &blob.data);
                // A copy, as the packer's own buffer has room for the whole text.
                let packed = lz4_flex::compress_prepend_size(text.as_bytes()).as_slice().into();
                (keys_in(&text), Slot { path, packed })
            };
            for (keys, file) in in_parallel(batch.into_iter().zip(blobs).collect(), read) {
                postings.add(file, keys);
            }
        }
        Ok(postings.downgrade())
    }
}
