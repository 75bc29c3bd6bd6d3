//! BM25 over weighted fields, for chunks and whole files in one pass over the postings.
//!
//! tantivy's own scorer counts deleted documents, so an edited index would rank otherwise than a fresh one.

use anyhow::Result;
use sightline_syntax::paths::stem;

use super::query::{Neighbours, Parsed, QueryTerm};
use super::wording::{is_chore, is_common_verb};
use super::*;

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// The code that a query describes is often a small part of a long file.
const B_OF_CODE_FILES: f32 = 0.4;
/// Nor is a task more likely to be about a short function.
const B_OF_A_TASKS_CHUNKS: f32 = 0.3;
const CHORE_WEIGHT: f32 = 0.35;
/// A task's word in a file's path counts as if each of its chunks had it so often.
const FREQUENCY_IN_PATH: f32 = 3.0;
/// What a term in each field adds to its frequency in the body.
const BOOSTS: [(Field, f32); 4] = [(HEADING, 1.0), (CONTEXT, 0.4), (TITLE, 2.0), (FOLDERS, 0.7)];
const MIN_PREFIX_BYTES: usize = 4;
const TITLE_BONUS: f32 = 0.5;
/// For each chunk of a file whose path has a question's word.
const PLACE_BONUS: f32 = 0.5;
const VERB_PLACE_BONUS: f32 = 0.2;
/// What a question's verb counts for in coverage, as the code may well use another.
const VERB_COVERAGE: f32 = 0.1;
/// A text seldom has a description's words in their order, so that counts for less.
const ORDER_OF_A_DESCRIPTION: f32 = 0.5;
/// For being the file that the query names. It must outweigh those that only speak of it.
const PATH_WEIGHT: f32 = 8.0;

pub struct Scores {
    pub chunks: Vec<f32>,
    pub files: Vec<f32>,
    /// The share of the query's typed words that each file has, rare words counting for more.
    pub coverage: Vec<f32>,
    /// The share of each file's name that a task spells out.
    pub named: Vec<f32>,
    /// The typed words that no file has.
    pub absent: Vec<String>,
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
        idf(self.touched.len(), self.values.len())
    }

    fn drain(&mut self, mut visit: impl FnMut(usize, f32)) {
        self.touched.drain(..).for_each(|index| visit(index, std::mem::take(&mut self.values[index])));
    }
}

pub fn idf(found: usize, total: usize) -> f32 {
    (1.0 + ((total - found) as f32 + 0.5) / (found as f32 + 0.5)).ln()
}

fn saturated(frequency: f32) -> f32 {
    frequency * (K1 + 1.0) / (frequency + K1)
}

/// `feedback` holds more terms that favour what already matches.
pub fn score(snapshot: &Snapshot, query: &Parsed, feedback: &[QueryTerm]) -> Result<Scores> {
    let (chunks, files) = (&snapshot.chunks, &snapshot.files);
    let mut scores = Scores {
        chunks: vec![0.0; chunks.len()],
        files: vec![0.0; files.len()],
        coverage: vec![0.0; files.len()],
        named: vec![0.0; files.len()],
        absent: Vec::new(),
    };
    let total_length = snapshot.length.max(1.0);
    let is_task = query.is_task_in(snapshot);
    let b = if is_task { B_OF_A_TASKS_CHUNKS } else { B };
    let chunk_norm = |chunk: usize| 1.0 - b + b * chunks[chunk].length * chunks.len() as f32 / total_length;
    let asks_about_code = query.is_question && snapshot.is_mostly_code;
    let b = if snapshot.is_mostly_code && query.is_descriptive() { B_OF_CODE_FILES } else { B };
    let file_norm = |file: usize| 1.0 - b + b * files[file].length * files.len() as f32 / total_length;
    let (mut in_chunks, mut in_files) = (Frequencies::new(chunks.len()), Frequencies::new(files.len()));
    let (mut titled, mut in_path, mut typed_idf) = (Vec::new(), Vec::new(), 0.0);

    let synonyms = if snapshot.is_mostly_code { query.synonyms.as_slice() } else { &[] };
    let biases = query.bias.iter().chain(synonyms).chain(feedback);
    let terms = query.terms.iter().map(|term| (term, false)).chain(biases.map(|term| (term, true)));
    for (QueryTerm { term, weight, typed }, is_bias) in terms {
        let is_chore = is_task && !typed.is_empty() && is_chore(term, query.text.starts_with(typed));
        let weight = if is_chore { weight * CHORE_WEIGHT } else { *weight };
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
                in_path.extend((is_task && [TITLE, FOLDERS].contains(&field)).then_some(file));
                titled.extend((field == TITLE).then_some(file));
            })?;
        }
        let placed = if asks_about_code && !typed.is_empty() { placed_by(snapshot, term)? } else { Vec::new() };
        let is_verb = asks_about_code && is_common_verb(term);
        let place_bonus =
            if is_verb { VERB_PLACE_BONUS } else { PLACE_BONUS } * weight * idf(placed.len(), files.len());
        for file in placed {
            in_files.add(file, f32::MIN_POSITIVE);
            scores.files[file] += place_bonus;
            scores.chunks[files[file].chunks.clone()].iter_mut().for_each(|score| *score += place_bonus);
        }
        let (chunk_idf, file_idf) = (in_chunks.idf(), in_files.idf());
        for chunk in in_path.drain(..).flat_map(|file| files[file].chunks.clone()) {
            in_chunks.add(chunk, (FREQUENCY_IN_PATH - in_chunks.values[chunk]).max(0.0));
        }
        let counted_idf = if typed.is_empty() { 0.0 } else { file_idf * if is_verb { VERB_COVERAGE } else { weight } };
        typed_idf += counted_idf;
        scores.absent.extend((!typed.is_empty() && !is_verb && in_files.touched.is_empty()).then(|| typed.clone()));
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
        for file in titled.drain(..).filter(|_| !is_bias) {
            scores.files[file] += TITLE_BONUS * weight * file_idf;
            if is_task {
                let words = sightline_documents::words::terms(stem(&files[file].record.path)).len().max(1);
                scores.named[file] = (scores.named[file] + weight.min(1.0) / words as f32).min(1.0);
            }
        }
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
    let order_share = if query.is_descriptive() { ORDER_OF_A_DESCRIPTION } else { 1.0 };
    for Neighbours { terms, gap, weight } in &query.neighbours {
        let weight = weight * order_share;
        snapshot.with_phrase(terms, *gap, |chunk| {
            in_chunks.add(chunk, 1.0);
            in_files.add(chunks[chunk].file as usize, 1.0);
        })?;
        let (chunk_idf, file_idf) = (in_chunks.idf(), in_files.idf());
        in_chunks.drain(|chunk, _| scores.chunks[chunk] += weight * chunk_idf);
        in_files.drain(|file, _| scores.files[file] += weight * file_idf);
    }
    for path in &query.paths {
        let named: Vec<usize> =
            (0..files.len()).filter(|file| ends_with_path(&files[*file].record.path, path)).collect();
        for file in &named {
            scores.files[*file] += PATH_WEIGHT * idf(named.len(), files.len());
            scores.chunks[files[*file].chunks.start] += PATH_WEIGHT * idf(named.len(), chunks.len());
        }
    }
    scores.coverage.iter_mut().for_each(|covered| *covered /= f32::max(typed_idf, f32::MIN_POSITIVE));
    Ok(scores)
}

/// The files whose paths have `term`, a word that starts with it, or its start: a folder's name often runs words
/// together, as `cartservice` does, or cuts one short, as `config` does.
fn placed_by(snapshot: &Snapshot, term: &str) -> Result<Vec<usize>> {
    let mut files = Vec::new();
    for field in [FOLDERS, TITLE] {
        let longer = snapshot.terms_from(field, term, term.len() >= MIN_PREFIX_BYTES && !is_common_verb(term))?;
        let shorter = (MIN_PREFIX_BYTES..term.len().saturating_sub(1)).filter_map(|end| term.get(..end));
        for word in longer.iter().map(String::as_str).chain(shorter) {
            snapshot.postings(field, word, |chunk, _| files.push(snapshot.chunks[chunk].file as usize))?;
        }
    }
    files.sort_unstable();
    files.dedup();
    Ok(files)
}

/// Whether one is the end of the other, as a path in a stack trace may be longer or shorter than the source's.
fn ends_with_path(file: &str, typed: &str) -> bool {
    let ends = |long: &str, short| long.strip_suffix(short).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
    ends(file, typed) || file.contains('/') && ends(typed, file)
}
