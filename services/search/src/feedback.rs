//! Feedback from the top hits: a search of notes runs again, moved towards what its first run found. Writers word one
//! subject in many ways, and the best hits supply the words that the query lacks.

use rustc_hash::FxHashMap;
use sightline_documents::words::{is_stop_term, terms};

use crate::keyword::Snapshot;
use crate::keyword::query::{Parsed, QueryTerm};
use crate::rank::Ranked;
use crate::vectors::Vector;
use crate::vectors::stored::Vectors;

/// How many hits are taken to be right.
pub const HITS: usize = 3;
const TERMS: usize = 20;
/// What the hits' terms and vectors weigh beside the query's own.
const TERMS_SHARE: f32 = 0.5;
const VECTORS_SHARE: f32 = 0.75;

pub fn suits(snapshot: &Snapshot, query: &Parsed) -> bool {
    !snapshot.is_mostly_code && !snapshot.is_of_items() && query.is_descriptive()
}

fn weighted(hits: &[Ranked]) -> impl Iterator<Item = (usize, f32)> {
    hits.iter().enumerate().map(|(place, hit)| (hit.chunk, 1.0 / (place as f32 + 1.0).sqrt()))
}

/// The terms that set `hits` apart from the other files.
pub fn telling_terms(snapshot: &Snapshot, query: &Parsed, hits: &[Ranked]) -> anyhow::Result<Vec<QueryTerm>> {
    let mut shares = FxHashMap::<String, f32>::default();
    for (chunk, weight) in weighted(hits) {
        let all = terms(&snapshot.chunk(chunk)?.text);
        let share = weight / all.len() as f32;
        for term in all.into_iter().filter(|term| !is_stop_term(term)) {
            *shares.entry(term).or_default() += share;
        }
    }
    let mut telling = Vec::new();
    for (term, share) in shares {
        telling.push(QueryTerm { weight: share * snapshot.rarity(&term)?, term, typed: String::new() });
    }
    telling.sort_by(|a, b| b.weight.total_cmp(&a.weight).then_with(|| a.term.cmp(&b.term)));
    telling.truncate(TERMS);
    let own: f32 = query.terms.iter().filter(|term| !term.typed.is_empty()).map(|term| term.weight).sum();
    let scale = TERMS_SHARE * own / telling.iter().map(|term| term.weight).sum::<f32>().max(f32::MIN_POSITIVE);
    Ok(telling.into_iter().map(|term| QueryTerm { weight: term.weight * scale, ..term }).collect())
}

/// The query's vector, moved towards those of `hits`.
pub fn moved_vector(snapshot: &Snapshot, query: &Vector, hits: &[Ranked], vectors: &Vectors) -> Option<Vector> {
    let known = weighted(hits).filter_map(|(chunk, weight)| Some((vectors.get(&snapshot.chunks[chunk].key)?, weight)));
    Vector::blend([(query, 1.0), (&Vector::blend(known)?, VECTORS_SHARE)].into_iter())
}
