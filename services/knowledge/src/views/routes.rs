//! How two notes are connected.

use std::collections::{HashMap, VecDeque};

use serde_json::{Value, json};
use sightline_documents::front_matter::strings;
use sightline_proto::knowledge::Question;

use crate::desk::Desk;
use crate::map::Map;
use crate::vault::name_key;
use crate::{Result, bounded, counts, merged, rounded, text};

#[derive(Clone, Copy)]
enum Way<'a> {
    Approved { payload: &'a Value, is_forward: bool },
    Link { is_forward: bool },
    Bridge(f32),
}

impl Desk {
    pub fn relationship(&self, map: &Map, a: usize, b: usize) -> Value {
        let (first, second) = (&self.vault.notes[a], &self.vault.notes[b]);
        let (direct, reverse) = (self.vault.link(a, b).is_some(), self.vault.link(b, a).is_some());
        let tags: Vec<&String> = first.tags.iter().filter(|tag| second.tags.contains(tag)).collect();
        let near = map.space.compare(a, b);
        let relation = match () {
            () if direct || reverse => "existing_link",
            () if name_key(first.title()) == name_key(second.title())
                || first.fingerprint.likeness(&second.fingerprint) > 0.9 =>
            {
                "duplicates"
            }
            () if !tags.is_empty() => "same_tag_cluster",
            () if near.meaning.unwrap_or(near.words) > map.bridge_threshold => "semantic_neighbor",
            () => "related_to",
        };
        json!({
            "source": first.path, "target": second.path, "suggested_relation": relation, "score": rounded(near.score),
            "evidence": { "direct_link": direct, "reverse_link": reverse, "shared_tags": tags, "shared_tokens": map.shared_words(a, b) },
        })
    }

    pub async fn explain_relationship(&self, question: Question) -> Result<Value> {
        Ok(self.relationship(
            &*self.map().await?,
            self.vault.find(&question.source)?,
            self.vault.find(&question.target)?,
        ))
    }

    /// Breadth first, trying approved relations before links and links before likeness.
    fn route<'a>(
        &'a self,
        map: &Map,
        source: usize,
        target: usize,
        max_depth: usize,
    ) -> Option<Vec<(usize, usize, Way<'a>)>> {
        let mut approved: HashMap<usize, Vec<(usize, Way)>> = HashMap::new();
        for payload in
            self.approvals("hierarchy_link").chain(self.approvals("causal_link")).map(|approval| &approval.payload)
        {
            let notes = |keys: [&str; 2]| -> Vec<usize> {
                keys.iter().flat_map(|key| strings(&payload[*key])).filter_map(|path| self.vault.at(&path)).collect()
            };
            for from in notes(["parent_path", "source_path"]) {
                for to in notes(["child_paths", "target_path"]) {
                    approved.entry(from).or_default().push((to, Way::Approved { payload, is_forward: true }));
                    approved.entry(to).or_default().push((from, Way::Approved { payload, is_forward: false }));
                }
            }
        }
        let (mut came_by, mut queue) = (HashMap::<usize, (usize, Way)>::new(), VecDeque::from([(source, 0)]));
        while let Some((note, depth)) =
            queue.pop_front().filter(|(_, depth)| *depth < max_depth && !came_by.contains_key(&target))
        {
            let ways = (approved.get(&note).into_iter().flatten().copied())
                .chain(self.vault.outgoing[note].iter().map(|edge| (edge.to, Way::Link { is_forward: true })))
                .chain(self.vault.incoming[note].iter().map(|from| (*from, Way::Link { is_forward: false })))
                .chain(map.bridges[note].iter().map(|(other, score)| (*other, Way::Bridge(*score))));
            for (next, way) in ways.filter(|(next, _)| *next != source) {
                came_by.entry(next).or_insert_with(|| {
                    queue.push_back((next, depth + 1));
                    (note, way)
                });
            }
        }
        let (mut steps, mut at) = (Vec::new(), target);
        while at != source {
            let (from, way) = *came_by.get(&at)?;
            steps.insert(0, (from, at, way));
            at = from;
        }
        Some(steps)
    }

    fn step(&self, map: &Map, (from, to, way): (usize, usize, Way)) -> Value {
        let direction = |is_forward| if is_forward { "forward" } else { "reverse" };
        let rest = match way {
            Way::Approved { payload, is_forward } => {
                let edge = if payload["parent_path"].is_null() { "approved_causal" } else { "approved_hierarchy" };
                json!({ "edge": edge, "relation": payload["relation"], "confidence": "APPROVED", "direction": direction(is_forward), "score": null, "evidence": payload["evidence"] })
            }
            Way::Link { is_forward } => {
                let (a, b) = if is_forward { (from, to) } else { (to, from) };
                let evidence = self
                    .vault
                    .link(a, b)
                    .map(|edge| format!("{}:{} [[{}]]", self.vault.path(a), edge.line, self.vault.notes[b].title()));
                let edge = if is_forward { "wikilink_out" } else { "wikilink_in" };
                json!({ "edge": edge, "relation": "links_to", "confidence": "EXTRACTED", "direction": direction(is_forward), "score": null, "evidence": evidence })
            }
            Way::Bridge(score) => {
                let evidence = map.shared_words(from, to).join(", ");
                json!({ "edge": "semantic_bridge", "relation": "similar_to", "confidence": "INFERRED", "direction": "both", "score": rounded(score), "evidence": evidence })
            }
        };
        merged(json!({ "from": self.vault.path(from), "to": self.vault.path(to) }), rest)
    }

    pub async fn connect_notes(&self, question: Question) -> Result<Value> {
        if question.source.trim().is_empty() || question.target.trim().is_empty() {
            return Ok(json!({ "status": "blocked", "error": "source_and_target_required" }));
        }
        if let Some(refusal) = self.gate()? {
            return Ok(refusal);
        }
        let (source, target) = match (self.vault.find(&question.source), self.vault.find(&question.target)) {
            (Ok(source), Ok(target)) => (source, target),
            (Err(missed), _) | (_, Err(missed)) => return Ok(missed.refusal()),
        };
        let (map, depth) = (self.map().await?, bounded(question.max_depth, 4, 6));
        let found = self.route(&map, source, target, depth);
        let route: Vec<Value> = found.iter().flatten().map(|step| self.step(&map, *step)).collect();
        let weakest = ["INFERRED", "EXTRACTED", "APPROVED"]
            .into_iter()
            .find(|label| route.iter().any(|step| step["confidence"] == *label));
        let summary = match found {
            Some(_) => say!(self.language, "Connected in {} steps.", "Связаны, шагов: {}.", route.len()),
            None => say!(self.language, "No route of up to {depth} steps.", "Пути не длиннее {depth} шагов нет."),
        };
        Ok(json!({
            "status": "ok", "source": self.vault.path(source), "target": self.vault.path(target), "found": found.is_some(),
            "summary": {
                "route_steps": route.len(),
                "confidence_labels": counts(route.iter().map(|step| text(step, "confidence"))),
                "overall_confidence": weakest.unwrap_or("AMBIGUOUS"),
            },
            "human_view": { "summary": summary },
            "route": route,
            "relationship": self.relationship(&map, source, target),
        }))
    }
}
