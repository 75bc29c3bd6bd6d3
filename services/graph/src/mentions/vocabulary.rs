//! Which text files have which words, and their compressed texts. It is filled when first needed, and then follows each revision.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_proto::Caller;
use sightline_proto::catalog::{self, File, Hashes};
use sightline_syntax::nature;
use smallvec::SmallVec;
use tokio::sync::{RwLock, RwLockReadGuard};
use xxhash_rust::xxh3::xxh3_64;

use super::words::{Eighths, is_word, parts};
use crate::code::{text_key, text_of};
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
    by_word: FxHashMap<u32, SmallVec<[Posting; 4]>>,
}

/// A slot's number, above a byte for the eighths of its text that have the word.
#[derive(Clone, Copy)]
struct Posting(u32);

pub struct Slot {
    pub path: String,
    pub text_key: String,
    pub is_generated: bool,
    /// A common name is in thousands of files, which would take far longer to fetch than to unpack.
    packed: Box<[u8]>,
}

impl Slot {
    pub fn text(&self) -> Option<String> {
        let bytes = lz4_flex::decompress_size_prepended(&self.packed).ok()?;
        // The standard library's check is slow on translations, which a common word makes us read by the thousand.
        simdutf8::basic::from_utf8(&bytes).ok().map(str::to_owned)
    }
}

fn key(word: &str) -> u32 {
    xxh3_64(word.as_bytes()) as u32
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_word(letter)).filter(|word| !word.is_empty())
}

fn keys_in(text: &str) -> Vec<(u32, Eighths)> {
    let mut keys = FxHashMap::<u32, Eighths>::default();
    for (number, _, part) in Eighths::ALL.of(text) {
        // Whether this eighth had not shown the word yet.
        let mut note = |word: &str| {
            let known = keys.entry(key(word)).or_default();
            let is_new = known.0 >> number & 1 == 0;
            known.0 |= 1 << number;
            is_new
        };
        for word in words(part) {
            if note(word) {
                parts(word).for_each(|step| _ = note(step));
            }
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
}

impl Postings {
    /// The files that may have all the words of `phrase` on one line, each with its number and where to look.
    pub fn files_with(&self, phrase: &str) -> impl Iterator<Item = (u32, &Slot, Eighths)> {
        let lists = words(phrase).map(|word| self.by_word.get(&key(word)).map_or(&[][..], |postings| postings));
        lists.min_by_key(|it| it.len()).into_iter().flatten().filter_map(|Posting(posting)| {
            Some((posting >> 8, self.slots[*posting as usize >> 8].as_ref()?, Eighths(*posting as u8)))
        })
    }

    pub fn file(&self, path: &str) -> Option<&Slot> {
        self.slots[*self.slot_of.get(path)? as usize].as_ref()
    }

    fn add(&mut self, file: Slot, keys: Vec<(u32, Eighths)>) {
        let slot = self.slots.len() as u32;
        for (key, eighths) in keys {
            self.by_word.entry(key).or_default().push(Posting(slot << 8 | u32::from(eighths.0)));
        }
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
                let text_key = text_key(workspace, &path, &vocabulary.texts[&path].0);
                (keys_in(&text), Slot { is_generated: nature::is_generated(&path, &text), path, text_key, packed })
            };
            for (keys, file) in in_parallel(batch.into_iter().zip(blobs).collect(), read) {
                postings.add(file, keys);
            }
        }
        Ok(postings.downgrade())
    }
}
