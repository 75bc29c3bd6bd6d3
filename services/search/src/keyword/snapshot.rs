//! One revision of a corpus's index, with what ranking needs about every file and chunk held in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use tantivy::query::{EnableScoring, PhraseQuery, Query, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::{DocAddress, Index, ReloadPolicy, Searcher, TantivyDocument, Term};

use super::bm25::idf;
use super::{BODY, CHUNK};
use crate::chunking::{Chunk, Key, Kind, Record};
use crate::filter::Admitted;

const DELETED: u32 = u32::MAX;
/// For each segment. A block holds 16 KiB of chunks.
const CACHED_BLOCKS: usize = 1024;

pub struct Slot {
    pub file: u32,
    /// Its number in the file.
    pub index: u32,
    /// In terms.
    pub length: f32,
    pub key: Key,
    worth: u8,
    address: DocAddress,
}

pub struct File {
    pub record: Record,
    pub chunks: std::ops::Range<usize>,
    pub length: f32,
}

/// Files are in path order and chunks in file order, however the index came to be, so ties always break alike.
pub struct Snapshot {
    pub revision: u64,
    pub files: Vec<File>,
    pub chunks: Vec<Slot>,
    /// The chunks that each embedded text stands for, sorted.
    pub by_key: Vec<(Key, u32)>,
    pub is_mostly_code: bool,
    /// Of all files, in terms.
    pub length: f32,
    /// What a filter for one kind admits, and last what no filter does.
    pub of_kind: [OnceLock<Arc<Admitted>>; 4],
    subjects: OnceLock<Vec<(usize, usize)>>,
    searcher: Searcher,
    /// For each segment, each document's chunk.
    numbers: Vec<Vec<u32>>,
}

impl Snapshot {
    /// The caller holds the corpus's lock, so the revision and the segments agree.
    pub fn open(folder: &Path) -> Result<Snapshot> {
        let index = Index::open_in_dir(folder)?;
        let revision = index.load_metas()?.payload.context("nothing was committed")?.parse()?;
        let reader =
            index.reader_builder().reload_policy(ReloadPolicy::Manual).doc_store_cache_num_blocks(CACHED_BLOCKS);
        let searcher = reader.try_into()?.searcher();
        let mut found: BTreeMap<String, (Record, Vec<Slot>)> = BTreeMap::new();
        for (number, segment) in searcher.segment_readers().iter().enumerate() {
            let columns = segment.fast_fields();
            let records = columns.bytes("record")?.context("a column is missing")?;
            let (keys, orders, lengths) =
                (columns.u64("key")?, columns.u64("order")?, segment.get_fieldnorms_reader(BODY)?);
            let mut slots: FxHashMap<u64, Vec<Slot>> = FxHashMap::default();
            for document in segment.doc_ids_alive() {
                let order = orders.first(document).unwrap_or(0);
                slots.entry(records.ords().first(document).unwrap_or(0)).or_default().push(Slot {
                    file: 0,
                    index: (order >> 8) as u32,
                    length: lengths.fieldnorm(document) as f32,
                    key: keys.first(document).unwrap_or(0),
                    worth: order as u8,
                    address: DocAddress::new(number as u32, document),
                });
            }
            let mut packed = records.dictionary().stream()?;
            while packed.advance() {
                if let Some(slots) = slots.remove(&packed.term_ord()) {
                    let record: Record = postcard::from_bytes(packed.key())?;
                    found.entry(record.path.clone()).or_insert((record, Vec::new())).1.extend(slots);
                }
            }
        }

        let segments = searcher.segment_readers().iter();
        let mut numbers: Vec<Vec<u32>> = segments.map(|segment| vec![DELETED; segment.max_doc() as usize]).collect();
        let (mut files, mut chunks) = (Vec::new(), Vec::new());
        for (record, mut slots) in found.into_values() {
            slots.sort_by_key(|slot| slot.index);
            let (start, length) = (chunks.len(), slots.iter().map(|slot| slot.length).sum());
            for slot in slots {
                numbers[slot.address.segment_ord as usize][slot.address.doc_id as usize] = chunks.len() as u32;
                chunks.push(Slot { file: files.len() as u32, ..slot });
            }
            files.push(File { record, chunks: start..chunks.len(), length });
        }
        let mut by_key: Vec<(Key, u32)> =
            chunks.iter().map(|slot| slot.key).zip(0..).filter(|(key, _)| *key != 0).collect();
        by_key.sort_unstable();
        let is_code = |file: &&File| file.record.kind == Kind::Code && file.record.standing == Default::default();
        let notes = files.iter().filter(|file| file.record.kind == Kind::Notes).count();
        let is_mostly_code = files.iter().filter(is_code).count() > notes;
        let (length, (of_kind, subjects)) = (files.iter().map(|file| file.length).sum(), Default::default());
        Ok(Snapshot { revision, files, chunks, by_key, is_mostly_code, length, of_kind, subjects, searcher, numbers })
    }

    pub fn file(&self, path: &str) -> Option<&File> {
        self.files.binary_search_by(|file| file.record.path.as_str().cmp(path)).ok().map(|index| &self.files[index])
    }

    /// Each test with a file that it is named after.
    pub fn subjects(&self) -> &[(usize, usize)] {
        self.subjects.get_or_init(|| crate::subjects::of_tests(&self.files))
    }

    pub fn is_of_items(&self) -> bool {
        self.files.first().is_some_and(|file| file.record.kind == Kind::Item)
    }

    pub fn record_of(&self, chunk: usize) -> &Record {
        &self.files[self.chunks[chunk].file as usize].record
    }

    pub fn chunk(&self, chunk: usize) -> Result<Chunk> {
        let document: TantivyDocument = self.searcher.doc(self.chunks[chunk].address)?;
        let packed = document.get_first(CHUNK).and_then(|value| value.as_bytes()).context("a chunk is missing")?;
        Ok(postcard::from_bytes(packed)?)
    }

    pub fn chunks_with(&self, key: Key) -> impl Iterator<Item = usize> {
        let rest = &self.by_key[self.by_key.partition_point(|(other, _)| *other < key)..];
        rest.iter().take_while(move |(other, _)| *other == key).map(|(_, chunk)| *chunk as usize)
    }

    /// Each text to embed with a chunk that has it, the most useful first.
    pub fn embedding_queue(&self) -> Vec<(Key, usize)> {
        let same_text = self.by_key.chunk_by(|a, b| a.0 == b.0);
        let mut queue: Vec<(Key, usize)> = same_text.map(|same| (same[0].0, same[0].1 as usize)).collect();
        queue.sort_unstable_by_key(|(_, chunk)| (self.chunks[*chunk].worth, *chunk));
        queue
    }

    /// Visits each live chunk that has `term` in `field`, with how often.
    pub(super) fn postings(&self, field: Field, term: &str, mut visit: impl FnMut(usize, f32)) -> Result<()> {
        let term = Term::from_field_text(field, term);
        for (segment, numbers) in self.searcher.segment_readers().iter().zip(&self.numbers) {
            let postings = segment.inverted_index(field)?.read_block_postings(&term, IndexRecordOption::WithFreqs)?;
            let Some(mut block) = postings else { continue };
            while !block.docs().is_empty() {
                for (place, document) in block.docs().iter().enumerate() {
                    let chunk = numbers[*document as usize];
                    if chunk != DELETED {
                        visit(chunk as usize, block.freq(place) as f32);
                    }
                }
                block.advance();
            }
        }
        Ok(())
    }

    /// `term` itself and, if `longer`, the terms of `field` that begin with it.
    pub(super) fn terms_from(&self, field: Field, term: &str, longer: bool) -> Result<BTreeSet<String>> {
        let mut terms = BTreeSet::from([term.to_owned()]);
        for segment in self.searcher.segment_readers().iter().filter(|_| longer) {
            let index = segment.inverted_index(field)?;
            let mut known = index.terms().range().ge(term).into_stream()?;
            while known.advance() && known.key().starts_with(term.as_bytes()) {
                terms.insert(String::from_utf8_lossy(known.key()).into_owned());
            }
        }
        Ok(terms)
    }

    /// The inverse document frequency of `term` among chunks.
    pub fn rarity(&self, term: &str) -> Result<f32> {
        let mut found = 0;
        self.postings(BODY, term, |_, _| found += 1)?;
        Ok(idf(found, self.chunks.len()))
    }

    /// Visits the chunks in which `terms` stand in order, with at most `gap` other words among them.
    pub fn with_phrase(&self, terms: &[String], gap: u32, mut visit: impl FnMut(usize)) -> Result<()> {
        let terms: Vec<(usize, Term)> =
            terms.iter().map(|term| Term::from_field_text(BODY, term)).enumerate().collect();
        let query: Box<dyn Query> = match terms.as_slice() {
            [] => return Ok(()),
            [(_, only)] => Box::new(TermQuery::new(only.clone(), IndexRecordOption::Basic)),
            _ => Box::new(PhraseQuery::new_with_offset_and_slop(terms, gap)),
        };
        let weight = query.weight(EnableScoring::disabled_from_searcher(&self.searcher))?;
        for (segment, numbers) in self.searcher.segment_readers().iter().zip(&self.numbers) {
            weight.for_each_no_score(segment, &mut |documents| {
                let chunks = documents.iter().map(|document| numbers[*document as usize]);
                chunks.filter(|chunk| *chunk != DELETED).for_each(|chunk| visit(chunk as usize));
            })?;
        }
        Ok(())
    }
}
