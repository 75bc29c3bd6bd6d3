//! BM25 over weighted fields, for chunks and whole files in one pass over the postings.
//!
//! tantivy's own scorer counts deleted documents, so an edited index would rank otherwise than a fresh one.

use anyhow::Result;

use super::query::{Parsed, QueryTerm};
use super::*;

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// What a term in each field adds to its frequency in the body.
const BOOSTS: [(Field, f32); 4] = [(HEADING, 1.0), (CONTEXT, 0.4), (TITLE, 2.0), (FOLDERS, 0.7)];
const TITLE_BONUS: f32 = 0.5;

pub struct Scores {
    pub chunks: Vec<f32>,
    pub files: Vec<f32>,
    /// The share of the query's typed words that each file has, rare words counting for more.
    pub coverage: Vec<f32>,
}

/// One term's weighted frequency in the chunks or files that have it.
struct Frequencies {
    values: Vec<f32>,
    touched: Vec<usize>,
}

impl Frequencies {
    fn new(count: usize) -> Frequencies {
        Frequencies { values: vec![0.0; count], touched: Vec::new() }
    }

    fn add(&mut self, index: usize, amount: f32) {
        if self.values[index] == 0.0 {
            self.touched.push(index);
        }
        self.values[index] += amount;
    }

    fn idf(&self) -> f32 {
        let found = self.touched.len() as f32;
        (1.0 + (self.values.len() as f32 - found + 0.5) / (found + 0.5)).ln()
    }

    fn drain(&mut self, mut visit: impl FnMut(usize, f32)) {
        self.touched.drain(..).for_each(|index| visit(index, std::mem::take(&mut self.values[index])));
    }
}

fn saturated(frequency: f32) -> f32 {
    frequency * (K1 + 1.0) / (frequency + K1)
}

pub fn score(snapshot: &Snapshot, query: &Parsed) -> Result<Scores> {
    let (chunks, files) = (&snapshot.chunks, &snapshot.files);
    let mut scores =
        Scores { chunks: vec![0.0; chunks.len()], files: vec![0.0; files.len()], coverage: vec![0.0; files.len()] };
    let total_length = files.iter().map(|file| file.length).sum::<f32>().max(1.0);
    let chunk_norm = |chunk: usize| 1.0 - B + B * chunks[chunk].length * chunks.len() as f32 / total_length;
    let file_norm = |file: usize| 1.0 - B + B * files[file].length * files.len() as f32 / total_length;
    let (mut in_chunks, mut in_files) = (Frequencies::new(chunks.len()), Frequencies::new(files.len()));
    let (mut titled, mut typed_idf) = (Vec::new(), 0.0);

    let terms = query.terms.iter().map(|term| (term, false)).chain(query.bias.iter().map(|term| (term, true)));
    for (QueryTerm { term, weight, typed }, is_bias) in terms {
        snapshot.postings(BODY, term, |chunk, count| {
            let file = chunks[chunk].file as usize;
            in_chunks.add(chunk, count / chunk_norm(chunk));
            in_files.add(file, count / file_norm(file));
        })?;
        for (field, boost) in BOOSTS {
            snapshot.postings(field, term, |chunk, _| {
                let file = chunks[chunk].file as usize;
                in_chunks.add(chunk, boost);
                in_files.add(file, if field == HEADING { boost / file_norm(file).max(1.0) } else { boost });
                titled.extend((field == TITLE).then_some(file));
            })?;
        }
        let (chunk_idf, file_idf) = (in_chunks.idf(), in_files.idf());
        let counted_idf = if typed.is_empty() { 0.0 } else { file_idf * weight };
        typed_idf += counted_idf;
        in_chunks.drain(|chunk, frequency| {
            if !is_bias || scores.chunks[chunk] > 0.0 {
                scores.chunks[chunk] += weight * chunk_idf * saturated(frequency);
            }
        });
        in_files.drain(|file, frequency| {
            if !is_bias || scores.files[file] > 0.0 {
                scores.files[file] += weight * file_idf * saturated(frequency);
                scores.coverage[file] += counted_idf;
            }
        });
        // A long file saturates on any word it uses, so being named after the word counts apart.
        titled.drain(..).filter(|_| !is_bias).for_each(|file| scores.files[file] += TITLE_BONUS * weight * file_idf);
    }

    for (name, weight) in &query.names {
        snapshot.postings(DEFINES, name, |chunk, _| {
            in_chunks.add(chunk, 1.0);
            in_files.add(chunks[chunk].file as usize, 1.0);
        })?;
        let (chunk_idf, file_idf) = (in_chunks.idf(), in_files.idf());
        in_chunks.drain(|chunk, _| scores.chunks[chunk] += weight * chunk_idf);
        in_files.drain(|file, _| scores.files[file] += weight * file_idf);
    }
    scores.coverage.iter_mut().for_each(|covered| *covered /= f32::max(typed_idf, f32::MIN_POSITIVE));
    Ok(scores)
}
