//! One note among the others.

use std::collections::HashSet;

use serde_json::{Value, json};
use sightline_documents::relative_path;
use sightline_proto::Status;
use sightline_proto::knowledge::{ProfileRequest, Question};
use sightline_proto::search::{self, Hit, Query};

use crate::desk::Desk;
use crate::map::Map;
use crate::review::paths_in;
use crate::vault::term_of;
use crate::{Result, bounded, merged, rounded};

impl Desk {
    /// Bridged pairs that no link joins, the nearest first.
    pub fn unlinked_bridges(&self, map: &Map) -> Vec<(usize, usize, f32)> {
        let pairs =
            map.bridges.iter().enumerate().flat_map(|(a, near)| near.iter().map(move |(b, score)| (a, *b, *score)));
        let mut pairs: Vec<_> = pairs.filter(|(a, b, _)| a < b && !self.vault.are_linked(*a, *b)).collect();
        pairs.sort_by(|a, b| b.2.total_cmp(&a.2));
        pairs
    }

    fn bridges_of(&self, map: &Map, note: usize) -> Value {
        let bridge = |(other, score): &(usize, f32)| {
            let quotes = [&self.vault.notes[note].opening, &self.vault.notes[*other].opening];
            json!({
                "source": self.vault.path(note), "target": self.vault.path(*other), "score": rounded(*score),
                "type": if map.by_meaning { "semantic" } else { "lexical" },
                "evidence": { "shared_terms": map.shared_words(note, *other), "quotes": quotes },
            })
        };
        map.bridges[note].iter().take(20).map(bridge).collect()
    }

    pub async fn bridges(&self, question: Question) -> Result<Value> {
        Ok(self.bridges_of(&*self.map().await?, self.vault.find(&question.path)?))
    }

    pub async fn suggest_links(&self, question: Question) -> Result<Value> {
        let (note, map) = (self.vault.find(&question.path)?, self.map().await?);
        let bias = self
            .service
            .bias(&self.caller, &ProfileRequest { name: question.profile, ..ProfileRequest::default() })
            .await?;
        let bias: Vec<_> = sightline_documents::words::terms(&bias.words).iter().map(|term| term_of(term)).collect();
        let favour = |other: usize| {
            1.0 + 0.3 * bias.iter().filter(|term| self.vault.notes[other].has_term(**term)).count() as f32
                / bias.len().max(1) as f32
        };
        // One note against all is linear, and exact.
        let others = (0..self.vault.notes.len())
            .filter(|other| *other != note)
            .map(|other| (other, map.space.compare(note, other).score * favour(other)));
        let mut near: Vec<(usize, f32)> = others.filter(|(_, score)| *score > 0.0).collect();
        near.sort_by(|a, b| b.1.total_cmp(&a.1));
        let suggestion = |(other, score): (usize, f32)| {
            let relationship = self.relationship(&map, note, other);
            json!({
                "path": self.vault.path(other),
                "score": rounded(score),
                "confidence": if score > 0.45 { "strong" } else if score > 0.2 { "medium" } else { "weak" },
                "mutual_neighbor": map.neighbours[other].iter().any(|near| near.note == note),
                "shared_tags": relationship["evidence"]["shared_tags"],
                "shared_terms": relationship["evidence"]["shared_tokens"],
                "suggested_relation": relationship["suggested_relation"],
                "snippet": self.vault.notes[other].opening,
            })
        };
        Ok(near.into_iter().take(bounded(question.limit, 5, 1000)).map(suggestion).collect())
    }

    pub async fn explain_note(&self, question: Question) -> Result<Value> {
        let (index, map, vault) = (self.vault.find(&question.path)?, self.map().await?, &self.vault);
        let note = &vault.notes[index];
        let pending = self.pending(&Desk::vault_kinds(true), &Default::default()).await?;
        let about = pending.iter().filter(|intent| paths_in(&intent.payload).contains(&note.path)).take(20);
        Ok(json!({
            "path": note.path, "title": note.title(), "role": note.role(), "tags": note.tags, "domains": note.domains(),
            "area": map.area_of[index].map(|area| &map.areas[area].name),
            "explicit_graph": {
                "outgoing": vault.paths(vault.outgoing[index].iter().map(|edge| edge.to)),
                "incoming": vault.paths(vault.incoming[index].iter().copied()),
                "broken": vault.broken_links.iter().filter(|link| link.source == note.path).collect::<Vec<_>>(),
            },
            "semantic_bridges": self.bridges_of(&map, index),
            "review_suggestions": about.map(|intent| json!({ "id": intent.id, "kind": intent.kind, "title": intent.title })).collect::<Value>(),
        }))
    }

    pub async fn resolve_links(&self, question: Question) -> Result<Value> {
        Ok(self.vault.linked_files(self.vault.find(&question.path)?).collect())
    }

    pub async fn dependents(&self, question: Question) -> Result<Value> {
        let (note, map, vault) = (self.vault.find(&question.path)?, self.map().await?, &self.vault);
        let (mut seen, mut frontier, mut layers) = (HashSet::from([note]), vec![note], Vec::new());
        for depth in 1..=bounded(question.max_depth, 1, 4) {
            frontier = frontier
                .iter()
                .flat_map(|note| &vault.incoming[*note])
                .copied()
                .filter(|from| seen.insert(*from))
                .collect();
            layers.extend(
                (!frontier.is_empty())
                    .then(|| json!({ "depth": depth, "nodes": vault.paths(frontier.iter().copied()) })),
            );
        }
        Ok(json!({
            "path": vault.path(note),
            "explicit_dependents": vault.paths(vault.incoming[note].iter().copied()),
            "this_depends_on": vault.paths(vault.outgoing[note].iter().map(|edge| edge.to)),
            "dependent_layers": layers,
            "semantic_neighbors": self.bridges_of(&map, note),
        }))
    }

    /// The best passage of each of the best notes.
    pub async fn search_notes(&self, query: &str, profile: &str, count: usize) -> Result<Vec<Hit>> {
        let bias = self
            .service
            .bias(&self.caller, &ProfileRequest { name: profile.to_owned(), ..ProfileRequest::default() })
            .await?
            .words;
        let (query, source_name, kind) = (query.to_owned(), self.source_name().to_owned(), "notes".to_owned());
        let query = Query {
            query,
            source_name,
            kind,
            bias,
            top_k: count as u32,
            per_file: 1,
            with_text: true,
            ..Query::default()
        };
        Ok(search::client(self.channel()).find(query).await?.into_inner().hits)
    }

    pub async fn flow(&self, question: Question) -> Result<Value> {
        match (question.source.is_empty(), question.target.is_empty(), question.query.is_empty()) {
            (false, false, _) => self.connect_notes(question).await,
            (_, _, false) => {
                let hits =
                    self.search_notes(&question.query, &question.profile, bounded(question.limit, 8, 1000)).await?;
                let node = |hit: &Hit| {
                    let links = self
                        .vault
                        .at(&hit.path)
                        .map(|note| self.vault.paths(self.vault.outgoing[note].iter().map(|edge| edge.to)));
                    json!({ "path": hit.path, "score": rounded(hit.score), "snippet": hit.snippet, "links_to": links })
                };
                Ok(json!({ "query": question.query, "nodes": hits.iter().map(node).collect::<Value>() }))
            }
            (false, true, true) => self.dependents(Question { path: question.source.clone(), ..question }).await,
            _ => Err(Status::invalid_argument("give `source`, `source` and `target`, or `query`")),
        }
    }

    /// The index follows the files, so there is nothing to do but say whether this one is in it.
    pub async fn check_indexed(&self, question: Question) -> Result<Value> {
        let path = relative_path(&question.path).map_err(Status::invalid_argument)?;
        let file = self.vault.files.get(&path);
        if let Some(reason) = file.and_then(|file| file.skipped.as_ref()) {
            return Err(Status::failed_precondition(format!("`{path}` is not indexed: {reason}")));
        }
        let differs = question
            .content
            .is_some_and(|content| file.is_none_or(|file| file.hash != blake3::hash(content.as_bytes()).to_string()));
        let message =
            differs.then_some("the file was indexed as it is stored, not from `content`; save that with write_file");
        Ok(merged(
            json!({ "status": if file.is_some() { "indexed" } else { "removed" }, "path": path }),
            json!({ "message": message }),
        ))
    }
}
