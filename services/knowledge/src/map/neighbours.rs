//! Each note's nearest notes, without comparing all pairs.
//!
//! Candidates come from links, from shared distinctive terms and from random-projection trees. One round of trying the
//! neighbours' neighbours then finds most of what those missed.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sightline_proto::search::NoteVectors;

use crate::vault::{Term, Vault};

const NEIGHBOURS: usize = 10;
const TERMS_PER_NOTE: usize = 64;
const PROBED_TERMS: usize = 16;
const NOTES_PER_TERM: usize = 48;
const CANDIDATES_BY_WORDS: usize = 30;
const TREES: usize = 3;
const LEAF_NOTES: usize = 24;
/// With fewer notes, their mean is their topic rather than the model's bias.
const CENTRE_FROM: usize = 20;

#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub note: usize,
    pub score: f32,
    pub words: f32,
    pub meaning: Option<f32>,
}

pub struct Space {
    /// TF-IDF of each note's strongest terms, of unit length and sorted by term.
    pub words: Vec<Vec<(Term, f32)>>,
    /// Empty for a note that is not embedded.
    meanings: Vec<Vec<f32>>,
    pub notes_with: FxHashMap<Term, u32>,
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Separate sums let the compiler use SIMD.
    let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

fn normalized(mut values: Vec<f32>) -> Vec<f32> {
    let length = dot(&values, &values).sqrt().max(f32::MIN_POSITIVE);
    values.iter_mut().for_each(|value| *value /= length);
    values
}

pub fn unit(bytes: &[u8]) -> Vec<f32> {
    normalized(bytes.iter().map(|byte| f32::from(byte.cast_signed())).collect())
}

/// With the mean taken away, a cosine measures what sets two notes apart from the rest of the vault.
pub fn centred(vectors: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
    let count = vectors.iter().filter(|vector| !vector.is_empty()).count() as f32;
    let mut mean = vec![0.0; vectors.iter().map(Vec::len).max().unwrap_or(0)];
    vectors.iter().for_each(|vector| mean.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value / count));
    vectors
        .into_iter()
        .map(|vector| normalized(vector.iter().zip(&mean).map(|(value, mean)| value - mean).collect()))
        .collect()
}

fn strongest<K: Ord + Copy>(mut items: Vec<(K, f32)>, count: usize) -> Vec<(K, f32)> {
    items.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    items.truncate(count);
    items
}

impl Space {
    pub fn new(vault: &Vault, vectors: Option<&NoteVectors>) -> Space {
        let mut notes_with: FxHashMap<Term, u32> = FxHashMap::default();
        vault
            .notes
            .iter()
            .flat_map(|note| &note.terms)
            .for_each(|(term, _)| *notes_with.entry(*term).or_default() += 1);
        let mut meanings = vec![Vec::new(); vault.notes.len()];
        for (path, bytes) in vectors.iter().flat_map(|vectors| vectors.paths.iter().zip(&vectors.vectors)) {
            vault.at(path).into_iter().for_each(|note| meanings[note] = unit(bytes));
        }
        if meanings.len() >= CENTRE_FROM {
            meanings = centred(meanings);
        }
        let mut space = Space { words: Vec::new(), meanings, notes_with };
        let weigh = |note: &std::sync::Arc<crate::vault::Note>| {
            let shared = note.terms.iter().filter(|(term, _)| space.notes_with[term] > 1);
            let mut terms = strongest(
                shared.map(|(term, count)| (*term, count.ln_1p() * space.idf(*term))).collect(),
                TERMS_PER_NOTE,
            );
            // Words that no other note has still dilute the likeness, or one shared word would make two notes equal.
            let unshared = (note.terms.len().min(TERMS_PER_NOTE) - terms.len()) as f32;
            let length = (terms.iter().map(|(_, weight)| weight * weight).sum::<f32>() + unshared).sqrt();
            terms.iter_mut().for_each(|(_, weight)| *weight /= length);
            terms.sort_unstable_by_key(|(term, _)| *term);
            terms
        };
        space.words = vault.notes.par_iter().map(weigh).collect();
        space
    }

    pub fn idf(&self, term: Term) -> f32 {
        ((self.meanings.len() as f32 + 1.0) / self.notes_with.get(&term).map_or(1.0, |count| *count as f32)).ln()
    }

    pub fn compare(&self, from: usize, note: usize) -> Neighbour {
        let (a, b) = (&self.words[from], &self.words[note]);
        let (mut i, mut j, mut words) = (0, 0, 0.0);
        while let (Some(x), Some(y)) = (a.get(i), b.get(j)) {
            words += if x.0 == y.0 { x.1 * y.1 } else { 0.0 };
            (i, j) = (i + usize::from(x.0 <= y.0), j + usize::from(x.0 >= y.0));
        }
        let (a, b) = (&self.meanings[from], &self.meanings[note]);
        let meaning = (!a.is_empty() && !b.is_empty()).then(|| dot(a, b));
        Neighbour { note, score: meaning.map_or(words, |meaning| 0.6 * words + 0.4 * meaning.max(0.0)), words, meaning }
    }

    pub fn neighbours(&self, vault: &Vault) -> Vec<Vec<Neighbour>> {
        let mut postings: FxHashMap<Term, Vec<(usize, f32)>> = FxHashMap::default();
        for (note, terms) in self.words.iter().enumerate() {
            terms.iter().for_each(|(term, weight)| postings.entry(*term).or_default().push((note, *weight)));
        }
        postings
            .values_mut()
            .filter(|notes| notes.len() > NOTES_PER_TERM)
            .for_each(|notes| *notes = strongest(std::mem::take(notes), NOTES_PER_TERM));
        let leaf_mates = self.leaf_mates();
        let first_round = |note: usize| {
            let mut overlap: FxHashMap<usize, f32> = FxHashMap::default();
            for (term, weight) in strongest(self.words[note].clone(), PROBED_TERMS) {
                postings[&term]
                    .iter()
                    .for_each(|(other, theirs)| *overlap.entry(*other).or_default() += weight * theirs);
            }
            let by_words =
                strongest(overlap.into_iter().collect(), CANDIDATES_BY_WORDS).into_iter().map(|(other, _)| other);
            let linked = vault.outgoing[note].iter().take(CANDIDATES_BY_WORDS).map(|edge| edge.to);
            self.nearest_among(note, by_words.chain(linked).chain(leaf_mates[note].iter().copied()).collect())
        };
        let rough: Vec<Vec<Neighbour>> = (0..self.words.len()).into_par_iter().map(first_round).collect();
        let second_round = |note: usize| {
            let around = rough[note].iter().flat_map(|near| rough[near.note].iter().chain([near]));
            self.nearest_among(note, around.map(|near| near.note).collect())
        };
        (0..self.words.len()).into_par_iter().map(second_round).collect()
    }

    fn nearest_among(&self, note: usize, mut candidates: Vec<usize>) -> Vec<Neighbour> {
        candidates.sort_unstable();
        candidates.dedup();
        let others = candidates.into_iter().filter(|other| *other != note);
        let mut near: Vec<Neighbour> =
            others.map(|other| self.compare(note, other)).filter(|near| near.score > 0.0).collect();
        near.sort_by(|a, b| b.score.total_cmp(&a.score));
        near.truncate(NEIGHBOURS);
        near
    }

    /// Each tree halves the notes along the line between two of them, until few are left together.
    fn leaf_mates(&self) -> Vec<Vec<usize>> {
        let mut mates = vec![Vec::new(); self.meanings.len()];
        let embedded: Vec<usize> = (0..self.meanings.len()).filter(|note| !self.meanings[*note].is_empty()).collect();
        let mut pending: Vec<(usize, Vec<usize>)> = (1..=TREES).map(|tree| (tree, embedded.clone())).collect();
        while let Some((tree, notes)) = pending.pop() {
            if notes.len() <= LEAF_NOTES {
                notes.iter().for_each(|note| mates[*note].extend(&notes));
                continue;
            }
            // Fixed picks, so that the same vault always gives the same map.
            let pick = |offset: usize| &self.meanings[notes[(notes.len() * tree / (TREES + 1) + offset) % notes.len()]];
            let line: Vec<f32> = pick(0).iter().zip(pick(notes.len() / 2)).map(|(a, b)| a - b).collect();
            let along =
                strongest(notes.iter().map(|note| (*note, dot(&line, &self.meanings[*note]))).collect(), usize::MAX);
            pending.extend(
                along.chunks(along.len().div_ceil(2)).map(|half| (tree, half.iter().map(|(note, _)| *note).collect())),
            );
        }
        mates
    }
}
