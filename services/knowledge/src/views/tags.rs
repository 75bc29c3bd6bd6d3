//! The tag vocabulary, and tags that a note might take.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sightline_documents::markdown::tag_key;
use sightline_documents::words::terms;
use sightline_proto::knowledge::{Question, Window};

use crate::desk::Desk;
use crate::map::Map;
use crate::vault::term_of;
use crate::{Result, bounded, rounded, tally};

const LISTED: usize = 100;

/// The groups of more than one tag that have the same key.
fn groups<'a>(tags: impl Iterator<Item = &'a String>, key: impl Fn(&str) -> String) -> Vec<Value> {
    let mut by_key: BTreeMap<String, Vec<(&String, usize)>> = BTreeMap::new();
    tally(tags).into_iter().for_each(|(tag, count)| by_key.entry(key(tag)).or_default().push((tag, count)));
    by_key
        .into_values()
        .filter(|tags| tags.len() > 1)
        .take(LISTED)
        .map(|tags| json!({ "canonical": tag_key(tags[0].0), "variants": tags }))
        .collect()
}

impl Desk {
    pub async fn audit_tags(&self, _: Window) -> Result<Value> {
        let notes = &self.vault.notes;
        let tags = tally(notes.iter().flat_map(|note| &note.tags));
        let variants = groups(notes.iter().flat_map(|note| &note.written_tags), tag_key);
        let aliases = groups(notes.iter().flat_map(|note| &note.tags), |tag| terms(tag).concat());
        let errors: Vec<Value> = notes
            .iter()
            .filter_map(|note| Some(json!({ "path": note.path, "error": note.front.problem.as_ref()? })))
            .collect();
        Ok(json!({
            "summary": {
                "notes": notes.len(), "tagged_notes": notes.iter().filter(|note| !note.tags.is_empty()).count(), "tags": tags.len(),
                "variant_groups": variants.len(), "alias_candidates": aliases.len(), "parse_errors": errors.len(),
            },
            "top_tags": tags[..tags.len().min(LISTED)],
            "singleton_tags": tags.iter().filter(|(_, count)| *count == 1).take(LISTED).map(|(tag, _)| tag).collect::<Vec<_>>(),
            "variant_groups": variants,
            "alias_candidates": aliases,
            "ignored_inline_tags": tally(notes.iter().flat_map(|note| &note.ignored_tags)).iter().take(LISTED).collect::<Vec<_>>(),
            "parse_errors": errors[..errors.len().min(LISTED)],
        }))
    }

    /// Tags of its neighbours, and known tags whose words it uses; the best first.
    fn known_tags_for(&self, map: &Map, index: usize) -> Vec<(&String, f32)> {
        let (note, mut scores) = (&self.vault.notes[index], BTreeMap::<&String, f32>::new());
        for near in &map.neighbours[index] {
            self.vault.notes[near.note].tags.iter().for_each(|tag| *scores.entry(tag).or_default() += near.score);
        }
        for (tag, _) in tally(self.vault.notes.iter().flat_map(|other| &other.tags)) {
            let words = terms(tag);
            if !words.is_empty() && words.iter().all(|word| note.has_term(term_of(word))) {
                *scores.entry(tag).or_default() += 0.5;
            }
        }
        let mut ranked: Vec<_> =
            scores.into_iter().filter(|(tag, score)| !note.tags.contains(tag) && *score >= 0.2).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    pub async fn suggest_tags(&self, question: Question) -> Result<Value> {
        let (index, map) = (self.vault.find(&question.path)?, self.map().await?);
        let (note, known) = (&self.vault.notes[index], self.known_tags_for(&map, index));
        let is_new = |word: &String| {
            question.include_new && !note.tags.contains(word) && known.iter().all(|(tag, _)| *tag != word)
        };
        let new = map
            .shared_words(index, index)
            .into_iter()
            .filter(is_new)
            .map(|word| json!({ "tag": word, "status": "new" }));
        let existing =
            known.iter().map(|(tag, score)| json!({ "tag": tag, "status": "existing", "score": rounded(*score) }));
        let candidates: Value = existing.chain(new).take(bounded(question.limit, 20, 100)).collect();
        Ok(json!({ "path": note.path, "existing_tags": note.tags, "candidate_tags": candidates }))
    }
}
