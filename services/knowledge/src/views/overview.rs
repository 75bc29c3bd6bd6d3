//! The map, in brief and in full.

use serde_json::{Value, json};
use sightline_proto::Status;
use sightline_proto::knowledge::Window;

use crate::desk::Desk;
use crate::map::{Map, patterns};
use crate::review::{Intent, Kind, kinds_named, summary_of};
use crate::{Result, bounded, counts, merged, rounded};

impl Desk {
    fn areas(&self, map: &Map, count: usize) -> Vec<Value> {
        let area = |(area, number): (&crate::map::Area, usize)| {
            let lead =
                |note: &usize| json!({ "path": self.vault.path(*note), "title": self.vault.notes[*note].title() });
            json!({
                "id": format!("domain-{number:03}"),
                "name": self.given_name(area).unwrap_or_else(|| area.name.clone()),
                "confidence": area.confidence(),
                "score": rounded(area.cohesion),
                "member_count": area.members.len(),
                "representative_terms": area.terms,
                "representative_notes": area.members.iter().take(5).map(lead).collect::<Value>(),
                "paths": self.vault.paths(area.members.iter().copied()),
            })
        };
        map.areas.iter().zip(1..).take(count).map(area).collect()
    }

    fn formats(&self, map: &Map) -> Vec<Value> {
        let format = |format: &crate::map::formats::Format| {
            let (name, shape) = format.kind.describe(self.language);
            let examples = self.vault.paths(format.members.iter().copied().take(3));
            json!({ "id": format.kind.id(), "member_count": format.members.len(), "terms": [name], "shape": shape, "examples": examples })
        };
        map.formats.iter().take(20).map(format).collect()
    }

    fn map_summary(&self, map: &Map) -> Value {
        let notes = self.vault.notes.len();
        json!({
            "notes": notes, "vault_notes_seen": notes, "sampling": "none", "domains": map.areas.len(),
            "notes_in_no_domain": map.area_of.iter().filter(|area| area.is_none()).count(),
            "signals": if map.by_meaning { "meaning, words and links" } else { "words and links" },
        })
    }

    pub async fn map_vault(&self, window: Window) -> Result<Value> {
        if let Some(refusal) = self.source().map_or(Ok(None), |_| self.gate())? {
            return Ok(refusal);
        }
        let (map, vault, limit) = (self.map().await?, &self.vault, bounded(window.limit, 20, 100));
        let kinds: Vec<Kind> = Kind::all().filter(|kind| window.every_kind || kind.is_of_vault()).collect();
        let pending = self.pending(&kinds, &window).await?;
        let shown = bounded(window.max_domains, 8, 50);
        let mut hubs: Vec<usize> = (0..vault.notes.len())
            .filter(|note| !vault.incoming[*note].is_empty() || !vault.outgoing[*note].is_empty())
            .collect();
        hubs.sort_by_key(|note| std::cmp::Reverse(2 * vault.incoming[*note].len() + vault.outgoing[*note].len()));
        let hub = |note: &usize| {
            let (inward, outward, note) =
                (vault.incoming[*note].len(), vault.outgoing[*note].len(), &vault.notes[*note]);
            let why =
                say!(self.language, "{inward} links in, {outward} out", "ссылок на неё: {inward}, из неё: {outward}");
            json!({ "path": note.path, "title": note.title(), "role": note.role(), "why": why })
        };
        let memories: Vec<String> = (self.approvals("memory_item").chain(self.approvals("agent_memory")))
            .map(|memory| summary_of(&memory.item_type, &memory.payload))
            .collect();
        let other = |area: &crate::map::Area| json!({ "name": self.given_name(area).unwrap_or_else(|| area.name.clone()), "member_count": area.members.len() });
        let (notes, areas) = (vault.notes.len(), map.areas.len());
        Ok(json!({
            "status": if notes == 0 { "needs_material" } else { "ok" },
            "human_view": { "summary": say!(self.language, "{notes} notes in {areas} areas.", "Заметок: {notes}, областей: {areas}.") },
            "agent_view": { "suggested_actions": if notes == 0 { json!(["ingest_artifacts"]) } else { json!(["review_next", "teach", "connect"]) } },
            "workspace_map": {
                "summary": self.map_summary(&map),
                "domains": self.areas(&map, shown),
                "more_domains": map.areas.iter().skip(shown).take(40).map(other).collect::<Value>(),
                "material_types": self.formats(&map),
                "key_nodes": hubs.iter().take(limit.min(10)).map(hub).collect::<Value>(),
                "relations": {
                    "explicit": vault.outgoing.iter().map(Vec::len).sum::<usize>(),
                    "inferred": map.bridge_count(),
                    "approved": self.approvals("hierarchy_link").chain(self.approvals("causal_link")).count(),
                },
                "pending_review": counts(pending.iter().map(|intent| intent.kind.name())),
                "memory": {
                    "candidates": pending.iter().filter(|intent| intent.kind == Kind::MemoryItem).count(),
                    "approved": memories.len(),
                    "items": memories.iter().rev().take(limit).collect::<Vec<_>>(),
                },
                "patterns": patterns::find(&map, self.language).into_iter().take(limit).collect::<Value>(),
            },
        }))
    }

    /// The kinds of intent that an `analysis_stage` covers.
    pub fn stage_kinds(stage: &str, include_memory: bool) -> Result<Vec<Kind>> {
        match stage {
            "" | "all" => Ok(Desk::vault_kinds(include_memory)),
            "memory" => Ok(vec![Kind::MemoryItem]),
            "patterns" => Ok(Vec::new()),
            "domains" | "material_types" | "hierarchy" | "event_flow" => Ok(kinds_named(stage)?.unwrap_or_default()),
            _ => Err(Status::invalid_argument(
                "`analysis_stage` must be all, domains, material_types, hierarchy, event_flow, memory or patterns",
            )),
        }
    }

    pub async fn draft_map(&self, window: Window) -> Result<Value> {
        let map = if window.use_embedding_second_pass == Some(false) {
            self.map_from(Default::default()).await?
        } else {
            self.map().await?
        };
        let (kinds, intents) =
            (Desk::stage_kinds(&window.analysis_stage, true)?, self.vault_intents(&map, &Kind::OF_VAULT));
        let draft = |kind: Kind| -> Value {
            let entry = |intent: &Intent| {
                merged(json!({ "id": intent.id, "confidence": intent.confidence }), intent.payload.clone())
            };
            intents.iter().filter(|intent| intent.kind == kind && kinds.contains(&kind)).take(100).map(entry).collect()
        };
        let queue: Vec<Intent> = self.pending(&kinds, &window).await?.into_iter().take(40).collect();
        self.offer(&queue).await?;
        let areas = self.areas(&map, bounded(window.max_domains, 8, 1000));
        let lens = |area: &Value| json!({ "name": area["name"], "keywords": area["representative_terms"] });
        Ok(json!({
            "summary": self.map_summary(&map),
            "thresholds": { "bridge": rounded(map.bridge_threshold) },
            "stage_view": { "stage": window.analysis_stage, "kinds": kinds },
            "lens_suggestions": areas.iter().take(8).map(lens).collect::<Value>(),
            "candidate_domains": areas,
            "role_draft": { "material_types": self.formats(&map), "roles": draft(Kind::Role) },
            "hierarchy_draft": draft(Kind::HierarchyLink),
            "event_flow_draft": { "causal_candidates": draft(Kind::CausalLink) },
            "memory_draft": { "candidates": draft(Kind::MemoryItem) },
            "pattern_draft": patterns::find(&map, self.language),
            "review_queue": queue.iter().map(|intent| json!({ "id": intent.id, "kind": intent.kind, "title": intent.title })).collect::<Value>(),
        }))
    }
}
