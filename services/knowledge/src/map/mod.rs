//! The map of a whole vault: which notes are near each other, and the areas, formats and relations that follow.
//! It depends on the notes' bodies and names alone, so recording a decision in front matter does not move it.

mod areas;
mod clusters;
pub mod formats;
mod naming;
mod neighbours;
pub mod patterns;
pub mod relations;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use areas::Area;
pub use neighbours::{Neighbour, Space, centred, dot, unit};
use sightline_proto::search::NoteVectors;

use crate::vault::Vault;

/// Word overlap runs lower than a model's cosine for the same likeness.
const WORD_BRIDGE_SCALE: f32 = 0.6;

pub struct Map {
    pub vault: Arc<Vault>,
    pub space: Space,
    pub by_meaning: bool,
    /// For each note, nearest first.
    pub neighbours: Vec<Vec<Neighbour>>,
    /// The most substantial first.
    pub areas: Vec<Area>,
    pub area_of: Vec<Option<usize>>,
    pub formats: Vec<formats::Format>,
    pub hierarchies: Vec<relations::Hierarchy>,
    pub causes: Vec<relations::Cause>,
    /// For each note, the notes near enough to stand in for a link, nearest first.
    pub bridges: Vec<Vec<(usize, f32)>>,
    pub bridge_threshold: f32,
}

impl Map {
    /// Vectors are used once nearly all notes have them, so the map does not shift while embedding runs.
    pub fn has_enough(vault: &Vault, vectors: &NoteVectors) -> bool {
        let embedded = vectors.paths.iter().filter(|path| vault.at(path).is_some()).count();
        embedded > 0 && embedded * 10 >= vault.notes.iter().filter(|note| note.words > 0).count() * 9
    }

    pub fn new(vault: Arc<Vault>, vectors: &NoteVectors, threshold: f32) -> Map {
        let by_meaning = Map::has_enough(&vault, vectors);
        let space = Space::new(&vault, by_meaning.then_some(vectors));
        let neighbours = space.neighbours(&vault);
        let areas = areas::find(&vault, &space, &neighbours);
        let mut area_of = vec![None; vault.notes.len()];
        for (index, area) in areas.iter().enumerate() {
            area.members.iter().for_each(|member| area_of[*member] = Some(index));
        }
        let bridge_threshold = if by_meaning { threshold } else { threshold * WORD_BRIDGE_SCALE };
        let mut bridges = vec![Vec::new(); vault.notes.len()];
        for (note, near) in neighbours.iter().enumerate() {
            for other in near {
                let score = other.meaning.unwrap_or(other.words);
                if score > bridge_threshold && other.words > 0.0 {
                    bridges[note].push((other.note, score));
                    bridges[other.note].push((note, score));
                }
            }
        }
        for near in &mut bridges {
            near.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            near.dedup_by_key(|(note, _)| *note);
        }
        let (hierarchies, causes) =
            (relations::hierarchies(&vault, &areas), relations::causes(&vault, &space, &neighbours));
        let formats = formats::find(&vault);
        Map {
            vault,
            space,
            by_meaning,
            neighbours,
            areas,
            area_of,
            formats,
            hierarchies,
            causes,
            bridges,
            bridge_threshold,
        }
    }

    pub fn bridge_count(&self) -> usize {
        self.bridges.iter().map(Vec::len).sum::<usize>() / 2
    }

    /// The distinctive words that both notes use, as one of them writes them.
    pub fn shared_words(&self, a: usize, b: usize) -> Vec<String> {
        let (first, second) = (&self.vault.notes[a], &self.vault.notes[b]);
        let spellings = naming::spellings([&**first, &**second].into_iter());
        let mut shared: Vec<_> =
            spellings.into_iter().filter(|(term, _)| first.has_term(*term) && second.has_term(*term)).collect();
        shared.sort_by(|a, b| self.space.idf(b.0).total_cmp(&self.space.idf(a.0)).then(a.1.cmp(b.1)));
        shared.into_iter().take(6).map(|(_, word)| word.to_lowercase()).collect()
    }
}
