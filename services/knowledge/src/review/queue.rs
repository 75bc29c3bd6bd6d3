//! The pending intents, in order and in pages.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use sightline_paging::Cursor;
use sightline_proto::knowledge::Window;
use sightline_proto::{OrInternal, Status};
use sightline_store::now_ms;

use super::present::apply_arguments;
use super::{Intent, Kind, history};
use crate::desk::Desk;
use crate::records::{Batch, Decision, Offer};
use crate::{Result, bounded, counts};

const OFFER_MS: i64 = 30 * 86_400_000;
const STAGES: [(&str, &[Kind]); 5] = [
    ("review_domains", &[Kind::Domain]),
    ("review_roles", &[Kind::MaterialType, Kind::Role]),
    ("review_hierarchy", &[Kind::HierarchyLink]),
    ("review_causal_links", &[Kind::CausalLink]),
    ("review_memory", &[Kind::MemoryItem]),
];

/// None for `all`.
pub fn kinds_named(name: &str) -> Result<Option<Vec<Kind>>> {
    Ok(Some(match name.trim().to_lowercase().as_str() {
        "" | "all" => return Ok(None),
        "material_type" | "material_types" => vec![Kind::MaterialType, Kind::Role],
        "domains" => vec![Kind::Domain],
        "hierarchy" => vec![Kind::HierarchyLink],
        "event_flow" => vec![Kind::CausalLink],
        "memory" | "memories" => vec![Kind::MemoryCandidate, Kind::MemoryCheck],
        "knowledge" | "knowledge_item" | "knowledge_items" | "claim" | "claims" | "quant" | "quanta"
        | "quant_candidate" => vec![Kind::KnowledgeCandidate],
        "calibr" | "self_check" | "self-check" => vec![Kind::CalibrCard],
        name => vec![Kind::all().find(|kind| kind.name() == name).ok_or_else(|| {
            Status::invalid_argument(format!(
                "`kind` must be all or one of {}",
                Kind::all().map(Kind::name).collect::<Vec<_>>().join(", ")
            ))
        })?],
    }))
}

/// The ids of the intents that a decision settles: the one shown, and the one that its payload amounts to.
pub fn settled_ids(decision: &Decision) -> impl Iterator<Item = String> {
    Kind::of_item_type(&decision.item_type)
        .map(|kind| kind.id_of(&decision.payload))
        .into_iter()
        .chain([decision.review_id.clone()])
}

impl Desk {
    pub fn vault_kinds(include_memory: bool) -> Vec<Kind> {
        Kind::OF_VAULT.into_iter().filter(|kind| include_memory || *kind != Kind::MemoryItem).collect()
    }

    /// The undecided intents of these kinds: the surest of each kind first, and the kinds taking turns.
    pub async fn pending(&self, kinds: &[Kind], window: &Window) -> Result<Vec<Intent>> {
        let mut intents = self.inbox_intents(kinds, window).await?;
        if kinds.iter().any(|kind| kind.is_of_vault()) {
            intents.extend(self.vault_intents(&*self.map().await?, kinds));
        }
        if kinds.contains(&Kind::MemoryCheck) {
            intents.extend(self.memory_checks().await?);
        }
        let mut seen: HashSet<String> = self.decisions_here().flat_map(settled_ids).collect();
        intents.retain(|intent| seen.insert(intent.id.clone()));
        intents.sort_by_key(Intent::doubt);
        let mut turns: HashMap<&str, usize> = HashMap::new();
        let with_turn = |intent: Intent| {
            ((*turns.entry(intent.kind.name()).and_modify(|turn| *turn += 1).or_default(), intent.kind), intent)
        };
        let mut ordered: Vec<_> = intents.into_iter().map(with_turn).collect();
        ordered.sort_by_key(|(turn, _)| *turn);
        Ok(ordered.into_iter().map(|(_, intent)| intent).collect())
    }

    /// Keeps intents as they are about to be shown.
    pub async fn offer(&self, intents: &[Intent]) -> Result<()> {
        let mut batch = Batch::default();
        for intent in intents {
            let (id, source) = (intent.id.clone(), self.filed_under().to_owned());
            batch.put(&Offer {
                id,
                source,
                intent: serde_json::to_value(intent).or_internal("store an intent")?,
                created_at: now_ms(),
            });
        }
        batch.expire::<Offer>(OFFER_MS);
        self.records.commit(batch).await
    }

    /// A cursor names the intents that earlier pages showed, so deciding some of them makes the next page skip nothing.
    async fn page(&self, mut pending: Vec<Intent>, window: &Window) -> Result<(Vec<Intent>, Option<String>)> {
        let mut shown: Vec<String> = Vec::new();
        let key = |cursor: Cursor| format!("page-{cursor}");
        let cursor = Cursor::parse(&window.cursor)?;
        if cursor.offset > 0 {
            let unknown = || Status::invalid_argument("`cursor` is unknown or has expired; start again without it");
            let stored = self.records.get::<Offer>(&key(cursor)).await?.ok_or_else(unknown)?;
            shown = serde_json::from_value(stored.intent).map_err(|_| unknown())?;
        }
        let skipped: HashSet<&String> = shown.iter().collect();
        pending.retain(|intent| !skipped.contains(&intent.id));
        let limit = bounded(window.limit, 20, 100);
        let has_more = pending.len() > limit;
        pending.truncate(limit);
        self.offer(&pending).await?;
        if !has_more {
            return Ok((pending, None));
        }
        shown.extend(pending.iter().map(|intent| intent.id.clone()));
        let next = Cursor { offset: shown.len(), ..Cursor::default().among(&shown)? };
        let mut batch = Batch::default();
        batch.put(&Offer { id: key(next), intent: json!(shown), created_at: now_ms(), ..Offer::default() });
        self.records.commit(batch).await?;
        Ok((pending, Some(next.to_string())))
    }

    pub async fn review_next(&self, window: Window) -> Result<Value> {
        let is_filtered =
            [&window.source_kind, &window.batch_id, &window.trace_id].iter().any(|filter| !filter.is_empty());
        let kinds = match kinds_named(&window.kind)? {
            Some(kinds) => kinds,
            None if window.every_kind => Kind::all().collect(),
            None if is_filtered => Kind::OF_INBOX.to_vec(),
            None if self.vault.notes.is_empty() => [&Kind::OF_INBOX[..], &[Kind::MemoryCheck]].concat(),
            None => [Desk::vault_kinds(window.include_memory), vec![Kind::MemoryCheck]].concat(),
        };
        let pending = self.pending(&kinds, &window).await?;
        let (total, by_kind) = (pending.len(), counts(pending.iter().map(|intent| intent.kind.name())));
        let (page, next_cursor) = self.page(pending, &window).await?;
        let message = match page.len() {
            0 => say!(self.language, "Nothing awaits review.", "Нечего проверять."),
            shown => say!(
                self.language,
                "{shown} of {total} proposals. Accept with apply_review_items (`name` renames), or decline with reject_review_items.",
                "Предложений: {shown} из {total}. Принять — apply_review_items (`name` переименует), отклонить — reject_review_items."
            ),
        };
        Ok(json!({
            "summary": { "items": page.len(), "total": total, "by_kind": by_kind },
            "next_cursor": next_cursor,
            "review_surface": if kinds[0].is_of_vault() { "vault" } else { "workspace" },
            "requires_review": !page.is_empty(),
            "human_message": message,
            "human_view": { "summary": message },
            "items": page.iter().map(|intent| self.item(intent)).collect::<Value>(),
            "review_cards": self.cards(&page),
        }))
    }

    pub async fn get_intent(&self, window: Window) -> Result<Value> {
        let id = window.item_id.as_str();
        if let Some(decision) = self.decision_on(id) {
            return Ok(json!({ "decision": history::row(decision) }));
        }
        let kinds: Vec<Kind> = Kind::all().filter(|kind| kind.has_id(id)).collect();
        let mut found = self.pending(&kinds, &window).await?;
        found.retain(|intent| intent.id == id);
        self.offer(&found).await?;
        Ok(json!({ "item": found.first().map(|intent| self.item(intent)) }))
    }

    pub async fn guide(&self, window: Window) -> Result<Value> {
        let pending = self.pending(&Desk::vault_kinds(window.include_memory), &window).await?;
        let of_stage =
            |kinds: &[Kind]| pending.iter().filter(|intent| kinds.contains(&intent.kind)).cloned().collect::<Vec<_>>();
        let first = usize::from(self.approvals("domain").next().is_some());
        let current = (first..STAGES.len()).find(|stage| !of_stage(STAGES[*stage].1).is_empty());
        let (stage, mut cards) =
            current.map_or(("maintenance", Vec::new()), |stage| (STAGES[stage].0, of_stage(STAGES[stage].1)));
        cards.truncate(bounded(window.limit, 40, 100).min(5));
        self.offer(&cards).await?;
        let title = match current {
            Some(0) => say!(self.language, "Name the main areas.", "Назовите главные области."),
            Some(1) => say!(self.language, "Name the kinds of note.", "Назовите виды заметок."),
            Some(2) => say!(
                self.language,
                "Confirm which notes introduce others.",
                "Подтвердите, какие заметки служат обзором других."
            ),
            Some(3) => say!(self.language, "Confirm causes and effects.", "Подтвердите причины и следствия."),
            Some(_) => say!(self.language, "Choose what agents should recall.", "Выберите, что агентам стоит помнить."),
            None => say!(
                self.language,
                "The basics are reviewed; `grow` extends them.",
                "Основное проверено; `grow` продолжит по образцу."
            ),
        };
        let primary = current.map_or(json!({ "action": "grow" }), |stage| {
            json!({ "action": "review_next", "kind": STAGES[stage].1[0], "include_memory": window.include_memory })
        });
        let approved = self.decisions.iter().filter(|decision| decision.is_approval());
        Ok(json!({
            "language": self.language.code(),
            "stage": { "id": stage, "title": title },
            "next_step": {
                "primary_tool": "agent_workspace",
                "primary_arguments": primary,
                "approval_arguments": cards.first().map(|intent| apply_arguments(&intent.id, true)),
            },
            "user_view": { "summary": title },
            "stage_sequence": STAGES.iter().map(|(id, _)| *id).chain(["maintenance"]).collect::<Value>(),
            "approved": counts(approved.clone().map(|decision| decision.item_type.as_str())),
            "pending": counts(pending.iter().map(|intent| intent.kind.name())),
            "progress": { "approved": approved.count(), "pending": pending.len() },
            "review_window": { "notes": self.vault.notes.len(), "include_memory": window.include_memory },
            "recommended_cards": self.cards(&cards),
        }))
    }
}
