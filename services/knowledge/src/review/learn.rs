//! `teach` picks the intents whose review would teach most; `grow` accepts those like what was accepted before.

use serde_json::{Value, json};
use sightline_proto::knowledge::{Verdict, Window};

use super::{Intent, Kind, paths_in};
use crate::desk::Desk;
use crate::records::Decision;
use crate::{Result, bounded, counts, merged, text};

/// What makes two items examples of one lesson.
fn lesson(kind: Kind, payload: &Value) -> (Kind, &str) {
    match kind {
        Kind::Domain | Kind::HierarchyLink => (kind, text(payload, "domain_name")),
        Kind::MaterialType => (Kind::Role, text(payload, "type_name")),
        Kind::Role => (kind, text(payload, "role")),
        Kind::CausalLink => (kind, text(payload, "relation")),
        _ => (kind, text(payload, "memory_type")),
    }
}

fn top_folder(payload: &Value) -> Option<String> {
    paths_in(payload).first().map(|path| path.split_once('/').map_or("", |(top, _)| top).to_owned())
}

impl Desk {
    fn examples(&self) -> impl Iterator<Item = (Kind, &Decision)> {
        let active = self.decisions.iter().filter(|decision| decision.is_active());
        active.filter_map(|decision| Some((Kind::of_item_type(&decision.item_type)?, decision)))
    }

    /// The ids of the approvals, and of the rejections, that are examples of a lesson.
    fn precedents(&self, wanted: (Kind, &str)) -> (Vec<i64>, Vec<i64>) {
        let alike = || self.examples().filter(|(kind, decision)| lesson(*kind, &decision.payload) == wanted);
        let ids = |is_rejection: bool| {
            alike()
                .filter(|(_, decision)| decision.is_rejection == is_rejection)
                .map(|(_, decision)| decision.id)
                .collect()
        };
        (ids(false), ids(true))
    }

    fn learning(&self) -> Value {
        let approved = || self.examples().filter(|(_, decision)| !decision.is_rejection);
        let values = |wanted: Kind| {
            counts(
                approved()
                    .filter(|(kind, _)| *kind == wanted)
                    .map(|(kind, decision)| lesson(kind, &decision.payload).1),
            )
        };
        let rules = crate::tally(
            self.examples()
                .filter(|(kind, _)| kind.is_of_vault())
                .map(|(kind, decision)| lesson(kind, &decision.payload)),
        );
        let rule = |((kind, value), _): ((Kind, &str), usize)| {
            let (accepted, rejected) = self.precedents((kind, value));
            json!({ "kind": kind, "value": value, "accepted": accepted.len(), "rejected": rejected.len() })
        };
        json!({
            "counts": counts(approved().map(|(_, decision)| decision.item_type.as_str())),
            "total_examples": approved().count(),
            "rejections": self.examples().count() - approved().count(),
            "roles": values(Kind::Role),
            "domains": values(Kind::Domain),
            "relations": values(Kind::CausalLink),
            "memory_types": values(Kind::MemoryItem),
            "material_types": values(Kind::MaterialType),
            "rules": rules.into_iter().map(rule).collect::<Value>(),
            "approved_signatures": approved().map(|(kind, decision)| kind.id_of(&decision.payload)).collect::<Value>(),
        })
    }

    /// Whether `grow` takes an intent, and why or why not.
    fn judge(&self, intent: &Intent, is_autopilot: bool) -> (bool, String) {
        let (language, (kind, value)) = (self.language, lesson(intent.kind, &intent.payload));
        let (accepted, rejected) = self.precedents((kind, value));
        let of_kind = |is_rejection: bool| {
            self.examples()
                .filter(|(own, decision)| *own == intent.kind && decision.is_rejection == is_rejection)
                .count()
        };
        let (approvals, is_trusted) = (of_kind(false), of_kind(false) > of_kind(true));
        let folder = top_folder(&intent.payload);
        let in_reviewed_folder =
            self.examples().any(|(_, decision)| !decision.is_rejection && top_folder(&decision.payload) == folder);
        let summary = text(&intent.payload, "summary");
        let is_durable = summary.split(' ').count() >= 8 && summary.chars().count() >= 50 && value != "prospective";
        let has_accepted_area = !self.precedents((Kind::Domain, value)).0.is_empty();
        let is_picked = match intent.kind {
            _ if !rejected.is_empty() && rejected.len() >= accepted.len() => {
                return (
                    false,
                    say!(
                        language,
                        "“{value}” was rejected in decisions {rejected:?}",
                        "«{value}» отклонено в решениях {rejected:?}"
                    ),
                );
            }
            Kind::MaterialType => {
                return (false, say!(language, "a format needs a person to name it", "формат должен назвать человек"));
            }
            Kind::MemoryItem if !is_durable => {
                return (
                    false,
                    say!(
                        language,
                        "too short or too fleeting to keep unreviewed",
                        "слишком коротко или недолговечно, чтобы принять без проверки"
                    ),
                );
            }
            Kind::MemoryItem => !accepted.is_empty() && (is_autopilot || approvals >= 2 && in_reviewed_folder),
            Kind::Domain => !accepted.is_empty() || is_autopilot && is_trusted && intent.doubt() == 0,
            Kind::HierarchyLink => {
                is_trusted && (is_autopilot || has_accepted_area || approvals >= 2 && in_reviewed_folder)
            }
            _ => !accepted.is_empty(),
        };
        let name = intent.kind.name();
        (
            is_picked,
            match (is_picked, accepted.is_empty()) {
                (true, false) => say!(
                    language,
                    "“{value}” was accepted in approvals {accepted:?}",
                    "«{value}» принято в одобрениях {accepted:?}"
                ),
                (true, true) => say!(
                    language,
                    "{approvals} other {name} proposals were accepted",
                    "принято других предложений {name}: {approvals}"
                ),
                (false, _) => say!(
                    language,
                    "too few accepted examples of {name} “{value}”",
                    "мало принятых примеров {name} «{value}»"
                ),
            },
        )
    }

    pub async fn teach(&self, window: Window) -> Result<Value> {
        if let Some(refusal) = self.gate()? {
            return Ok(refusal);
        }
        let pending = self.pending(&Desk::vault_kinds(window.include_memory), &window).await?;
        let lessons = crate::tally(pending.iter().map(|intent| lesson(intent.kind, &intent.payload)));
        // One example of each lesson, those never reviewed first, and those mostly rejected last.
        let mut seen = std::collections::BTreeSet::new();
        let firsts = pending.iter().filter(|intent| seen.insert(lesson(intent.kind, &intent.payload)));
        let mut chosen: Vec<Intent> = firsts.cloned().collect();
        chosen.sort_by_cached_key(|intent| {
            let (accepted, rejected) = self.precedents(lesson(intent.kind, &intent.payload));
            (rejected.len() > accepted.len(), !accepted.is_empty(), intent.doubt())
        });
        chosen.truncate(bounded(window.limit, 20, 100));
        self.offer(&chosen).await?;
        let card = |intent: &Intent| {
            let own = lesson(intent.kind, &intent.payload);
            let (value, alike) =
                (own.1, lessons.iter().find(|(known, _)| *known == own).map_or(0, |(_, count)| count - 1));
            let (accepted, rejected) = self.precedents(own);
            let teaches = say!(
                self.language,
                "Whether “{value}” is right: {} accepted and {} rejected so far, {alike} more waiting.",
                "Верно ли «{value}»: принято {}, отклонено {}, ещё ожидает {alike}.",
                accepted.len(),
                rejected.len()
            );
            merged(self.item(intent), json!({ "teaches": teaches }))
        };
        Ok(json!({
            "status": if self.vault.notes.is_empty() { "needs_material" } else { "ready" },
            "human_view": { "summary": say!(self.language, "Accept or reject these examples; `grow` follows them.", "Примите или отклоните эти примеры; `grow` последует им.") },
            "queue_summary": counts(pending.iter().map(|intent| intent.kind.name())),
            "learning": self.learning(),
            "teaching": { "candidate_count": pending.len(), "cards": chosen.iter().map(card).collect::<Value>() },
        }))
    }

    pub async fn grow(&self, verdict: Verdict) -> Result<Value> {
        let (mode, dry_run) =
            (if verdict.mode.is_empty() { "assisted" } else { &verdict.mode }, verdict.dry_run != Some(false));
        if !["review", "assisted", "autopilot"].contains(&mode) {
            return Ok(
                json!({ "status": "blocked_invalid_mode", "mode": mode, "message": "`mode` must be review, assisted or autopilot" }),
            );
        }
        if let Some(refusal) = self.gate()? {
            return Ok(refusal);
        }
        let (limit, mut selected, mut rules) = (bounded(verdict.limit, 20, 100), Vec::new(), [Vec::new(), Vec::new()]);
        for intent in self.pending(&Desk::vault_kinds(verdict.include_memory), &Window::default()).await? {
            let (is_picked, reason) = self.judge(&intent, mode == "autopilot");
            let is_picked = is_picked && mode != "review";
            if rules[usize::from(is_picked)].len() < limit {
                rules[usize::from(is_picked)]
                    .push(json!({ "id": intent.id, "title": intent.title, "reasons": [reason] }));
                selected.extend(is_picked.then_some(intent));
            }
        }
        let verdict = Verdict { reason: format!("grow ({mode})"), ..verdict.clone() };
        let result =
            if selected.is_empty() { Value::Null } else { self.apply_intents(&selected, Vec::new(), &verdict).await? };
        let status = match () {
            () if !self.decisions.iter().any(Decision::is_approval) => "needs_seed_review",
            () if mode == "review" => "review",
            () if selected.is_empty() => "no_learned_matches",
            () => text(&result, "status"),
        };
        let (count, [skipped, picked]) = (selected.len(), rules);
        Ok(json!({
            "status": status,
            "mode": mode,
            "dry_run": dry_run,
            "human_view": { "summary": say!(self.language, "{count} proposals follow earlier decisions.", "Предложений по образцу прежних решений: {count}.") },
            "growth": {
                "status": status,
                "selected_ids": selected.iter().map(|intent| intent.id.as_str()).collect::<Value>(),
                "selected_rules": picked,
                "skipped_rules": skipped,
                "written_paths": result["written_paths"].as_array().cloned().unwrap_or_default(),
                "learning": self.learning(),
                "apply_result": result,
            },
        }))
    }
}
