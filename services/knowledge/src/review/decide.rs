//! Accepting and rejecting intents. The caller holds the workspace's lock, so one intent gets one decision.

use serde_json::{Value, json};
use sightline_documents::front_matter::strings;
use sightline_proto::Status;
use sightline_proto::knowledge::{Verdict, Window};
use sightline_store::{new_id, now_ms};

use super::queue::settled_ids;
use super::{Intent, Kind, PATH_KEYS, paths_in};
use crate::desk::Desk;
use crate::memory::recall::approval_item_id;
use crate::records::{Batch, Decision, Offer};
use crate::writes::Edits;
use crate::{Result, merged, parse_json, text};

const MAX_NAME_CHARS: usize = 120;

/// What an id stands for now.
enum Found {
    Open(Intent),
    Decided(Decision),
    Missing,
}

fn checked_name(name: &str) -> Result<&str> {
    let name = name.trim();
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) {
        return Err(Status::invalid_argument(format!("a name is one line of 1 to {MAX_NAME_CHARS} characters")));
    }
    Ok(name)
}

impl Desk {
    pub(super) fn decision_on(&self, id: &str) -> Option<&Decision> {
        self.decisions_here().find(|decision| settled_ids(decision).any(|settled| settled == id))
    }

    async fn look_up(&self, ids: &[String]) -> Result<Vec<(String, Found)>> {
        let mut ids: Vec<String> = ids.iter().map(|id| id.trim().to_lowercase()).collect();
        let mut seen = std::collections::HashSet::new();
        ids.retain(|id| seen.insert(id.clone()));
        let of_inbox = ids.iter().filter(|id| id.starts_with("aw-")).count();
        if ids.is_empty() || of_inbox > 0 && ids.iter().any(|id| id.starts_with("rq-") && !Kind::MemoryCheck.has_id(id))
        {
            return Err(Status::invalid_argument(
                "`item_ids` needs ids from review_next, either all `rq-` or all `aw-`",
            ));
        }
        let mut kinds = if of_inbox > 0 { Kind::OF_INBOX.to_vec() } else { Kind::OF_VAULT.to_vec() };
        kinds.extend(ids.iter().any(|id| Kind::MemoryCheck.has_id(id)).then_some(Kind::MemoryCheck));
        let pending = self.pending(&kinds, &Window::default()).await?;
        let mut found = Vec::new();
        for id in ids {
            let outcome = match (self.decision_on(&id), pending.iter().find(|intent| intent.id == id)) {
                (Some(decision), _) => Found::Decided(decision.clone()),
                (None, Some(intent)) => Found::Open(intent.clone()),
                (None, None) => self.offered(&id).await?.map_or(Found::Missing, Found::Open),
            };
            found.push((id, outcome));
        }
        Ok(found)
    }

    /// A grouping shifts as other notes come and go, but stays acceptable as shown while its notes exist. A quoted
    /// statement that is no longer proposed has been changed or deleted.
    async fn offered(&self, id: &str) -> Result<Option<Intent>> {
        let offer = self.records.get::<Offer>(id).await?.filter(|offer| offer.source == self.filed_under());
        let intent: Option<Intent> = offer.and_then(|offer| serde_json::from_value(offer.intent).ok());
        Ok(intent.filter(|intent| {
            matches!(intent.kind, Kind::Domain | Kind::MaterialType | Kind::HierarchyLink)
                && paths_in(&intent.payload).iter().all(|path| self.vault.at(path).is_some())
        }))
    }

    fn record(&self, batch: &mut Batch, intent: &Intent, payload: Value, reason: &str, is_rejection: bool) -> i64 {
        batch.last_decision += 1;
        let fingerprint =
            |path: String| Some((path.clone(), self.vault.notes[self.vault.at(&path)?].fingerprint.clone()));
        let decision = Decision {
            id: batch.last_decision,
            uid: new_id(),
            item_type: intent.item_type().to_owned(),
            fingerprints: paths_in(&payload).into_iter().filter_map(fingerprint).collect(),
            payload,
            is_rejection,
            review_id: intent.id.clone(),
            source: self.filed_under().to_owned(),
            created_at: now_ms(),
            created_by: self.caller.subject.clone(),
            reason: reason.to_owned(),
            revocation: None,
            anchors: None,
        };
        batch.put(&decision);
        batch.reindex(approval_item_id(decision.id));
        decision.id
    }

    async fn stage(&self, intent: &Intent, verdict: &Verdict, edits: &mut Edits, batch: &mut Batch) -> Result<Value> {
        let dry_run = verdict.dry_run != Some(false);
        let (mut payload, mut results) = (intent.payload.clone(), Vec::new());
        if let Some((property, paths)) = intent.property() {
            for path in &paths {
                let staged = self
                    .stage_properties(edits, &intent.id, path, std::slice::from_ref(&property), verdict.allow_overwrite)
                    .await?;
                results.push(self.settled(staged, dry_run));
            }
        }
        let all_are =
            |status: &str| !results.is_empty() && results.iter().all(|result| text(result, "status") == status);
        let is_kept =
            intent.kind == Kind::Role && all_are("unchanged") && results[0]["skipped"][0]["old"] != payload["role"];
        let status = match () {
            () if all_are("blocked") => "blocked",
            () if is_kept => "unchanged",
            () if dry_run => "preview",
            () if results.iter().any(|result| text(result, "status") == "written") => "written",
            () => "recorded",
        };
        let brief = |result: &Value| json!({ "path": result["path"], "status": result["status"], "changes": result["changes"], "skipped": result["skipped"] });
        match intent.kind {
            Kind::Domain => payload["file_results"] = results.iter().map(brief).collect(),
            Kind::Role => payload["changes"] = results[0]["changes"].clone(),
            Kind::MemoryCandidate | Kind::KnowledgeCandidate | Kind::CalibrCard => {
                payload["review_id"] = json!(intent.id)
            }
            _ => payload["confidence"] = json!("accepted_by_human"),
        }
        let id = matches!(status, "written" | "recorded")
            .then(|| self.record(batch, intent, payload, &verdict.reason, false));
        if id.is_some() && !intent.kind.is_of_vault() {
            let event = json!({ "review_id": intent.id, "item_type": intent.item_type(), "approved_item_id": id, "artifact_id": intent.payload["artifact_id"] });
            batch.log(&self.caller.subject, "agent_workspace_review_applied", event);
        }
        Ok(
            json!({ "status": status, "item_type": intent.item_type(), "approval_id": id, "dry_run": dry_run, "file_results": results }),
        )
    }

    /// Previews or applies intents, all or none. Gives each one's result, and what became of the notes.
    async fn carry_out(&self, intents: &[Intent], verdict: &Verdict) -> Result<(Vec<Value>, Option<Value>)> {
        let (mut edits, mut batch, mut results) = (Edits::default(), self.records.batch().await?, Vec::new());
        for intent in intents {
            results.push(self.stage(intent, verdict, &mut edits, &mut batch).await?);
        }
        let is_blocked = |result: &Value| text(result, "status") == "blocked";
        if results.iter().any(is_blocked) {
            let held_back =
                |result: Value| if is_blocked(&result) { result } else { json!({ "status": "not_applied" }) };
            return Ok((results.into_iter().map(held_back).collect(), None));
        }
        let outcome = self.finish(edits, verdict.dry_run != Some(false), batch).await?;
        self.index_memory_or_warn().await;
        if let Err(error) = self.anchor_memories().await {
            tracing::warn!(error = error.message(), "the code that a memory names is noted at the next review");
        }
        Ok((results, Some(outcome)))
    }

    pub(super) async fn apply_intents(
        &self,
        intents: &[Intent],
        decided: Vec<Value>,
        verdict: &Verdict,
    ) -> Result<Value> {
        let dry_run = verdict.dry_run != Some(false);
        let (results, outcome) = self.carry_out(intents, verdict).await?;
        let having = |test: fn(&Value) -> bool| results.iter().filter(|result| test(result)).count();
        let (applied, previewed) =
            (having(|result| result["approval_id"].is_i64()), having(|result| result["status"] == "preview"));
        let status = match &outcome {
            None => "blocked_preview_failed",
            Some(_) if dry_run => "preview",
            Some(_) if applied > 0 => "applied",
            Some(_) => "unchanged",
        };
        let matched = intents.len() + decided.len();
        let item = |(intent, result): (&Intent, Value)| json!({ "id": intent.id, "kind": intent.kind, "title": intent.title, "approval_result": result });
        let answer = json!({
            "status": status,
            "review_surface": "vault",
            "dry_run": dry_run,
            "summary": { "requested": matched, "matched": matched, "applied": applied, "previewed": previewed },
            "written_paths": [],
            "approval_result": { "status": status, "missing_ids": [] },
            "items": intents.iter().zip(results).map(item).chain(decided).collect::<Value>(),
        });
        Ok(merged(answer, outcome.unwrap_or_default()))
    }

    pub async fn apply(&self, verdict: Verdict) -> Result<Value> {
        let found = self.look_up(&verdict.item_ids).await?;
        let (requested, is_of_inbox) = (found.len(), found.iter().any(|(id, _)| id.starts_with("aw-")));
        let (mut intents, mut decided, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        for (id, found) in found {
            match found {
                Found::Open(intent) => intents.push(intent),
                Found::Missing => missing.push(id),
                Found::Decided(decision) => {
                    let (reason, kind) = (
                        if decision.is_rejection { "already_rejected" } else { "already_approved" },
                        Kind::of_item_type(&decision.item_type),
                    );
                    let result = json!({ "status": "unchanged", "reason": reason, "decision_id": decision.id, "decided_by": decision.created_by });
                    decided.push(json!({ "id": id, "kind": kind, "title": super::summary_of(&decision.item_type, &decision.payload), "approval_result": result }));
                }
            }
        }
        if !verdict.name.is_empty() && !intents.is_empty() {
            let key = intents[0].kind.name_key().filter(|_| requested == 1);
            let key =
                key.ok_or_else(|| Status::invalid_argument("`name` goes with exactly one area, format or role"))?;
            let (old, new) = (text(&intents[0].payload, key).to_owned(), checked_name(&verdict.name)?);
            (intents[0].title, intents[0].payload[key]) = (intents[0].title.replacen(&old, new, 1), json!(new));
        }
        let dry_run = verdict.dry_run != Some(false);
        if is_of_inbox {
            let outcomes = self.carry_out(&intents, &verdict).await?.0;
            let status = if dry_run { "preview" } else { "applied" };
            let done = intents.iter().zip(&outcomes).map(|(intent, outcome)| {
                json!({ "id": intent.id, "status": status, "item_type": intent.item_type(), "approved_item_id": outcome["approval_id"], "payload": intent.payload })
            });
            let known = decided.iter().map(|item| merged(json!({ "id": item["id"] }), item["approval_result"].clone()));
            let results: Value =
                done.chain(known).chain(missing.iter().map(|id| json!({ "id": id, "status": "not_found" }))).collect();
            let summary = json!({ "requested": requested, "matched": requested - missing.len(), "applied": if dry_run { 0 } else { intents.len() } });
            let status = if intents.is_empty() && !dry_run { "unchanged" } else { status };
            return Ok(json!({ "status": status, "dry_run": dry_run, "summary": summary, "results": results }));
        }
        if !missing.is_empty() {
            return Ok(json!({
                "status": "blocked_missing_items",
                "message": say!(self.language, "Some ids are not proposed now; call review_next again.", "Некоторых предложений больше нет; вызовите review_next снова."),
                "review_surface": "vault", "dry_run": dry_run, "items": [], "written_paths": [],
                "summary": { "requested": requested, "matched": requested - missing.len(), "applied": 0, "previewed": 0 },
                "approval_result": { "status": "blocked_missing_items", "missing_ids": missing },
            }));
        }
        self.apply_intents(&intents, decided, &verdict).await
    }

    pub async fn reject(&self, verdict: Verdict) -> Result<Value> {
        let (dry_run, mut batch, mut results) =
            (verdict.dry_run != Some(false), self.records.batch().await?, Vec::new());
        for (id, found) in self.look_up(&verdict.item_ids).await? {
            let (status, decision) = match found {
                Found::Missing => ("not_found", None),
                Found::Decided(decision) => {
                    (if decision.is_rejection { "already_rejected" } else { "already_approved" }, Some(decision.id))
                }
                Found::Open(_) if dry_run => ("preview", None),
                Found::Open(intent) => {
                    let doubted = self.decisions.iter().find(|memory| intent.payload["approval_uid"] == memory.uid);
                    if let Some(memory) = doubted {
                        self.take_back(&mut batch, &mut memory.clone(), &verdict.reason);
                    }
                    ("rejected", Some(self.record(&mut batch, &intent, intent.payload.clone(), &verdict.reason, true)))
                }
            };
            results.push(json!({ "id": id, "status": status, "approval_id": decision }));
        }
        self.records.commit(batch).await?;
        self.index_memory_or_warn().await;
        let rejected = results.iter().filter(|result| result["status"] == "rejected").count();
        let status = if dry_run {
            "preview"
        } else if rejected > 0 {
            "rejected"
        } else {
            "unchanged"
        };
        Ok(
            json!({ "status": status, "dry_run": dry_run, "summary": { "requested": results.len(), "rejected": rejected }, "results": results }),
        )
    }

    pub async fn approve_draft(&self, verdict: Verdict) -> Result<Value> {
        let kind = Kind::of_item_type(&verdict.item_type).filter(|kind| kind.is_of_vault());
        let names = Kind::OF_VAULT.map(Kind::name).join(", ");
        let kind = kind.ok_or_else(|| Status::invalid_argument(format!("`item_type` must be one of {names}")))?;
        let defaults = match kind {
            Kind::HierarchyLink => json!({ "relation": "parent_of" }),
            Kind::MemoryItem => json!({ "memory_type": "semantic" }),
            _ => json!({}),
        };
        let mut payload = merged(defaults, parse_json("item_json", &verdict.item_json)?);
        if kind == Kind::MaterialType && text(&payload, "type_name").trim().is_empty() {
            return Ok(
                json!({ "status": "blocked_missing_type_name", "message": "give the format a name in `type_name`" }),
            );
        }
        if kind == Kind::MaterialType && payload["paths"].is_null() {
            let map = self.map().await?;
            let format = map.formats.iter().find(|format| format.kind.id() == text(&payload, "type_id"));
            payload["paths"] = json!(format.map(|format| self.vault.paths(format.members.iter().copied())));
        }
        let needed = kind.identifying_keys().iter().chain((kind == Kind::MaterialType).then_some(&"paths"));
        if let Some(key) = needed.into_iter().find(|key| strings(&payload[**key]).is_empty()) {
            return Err(Status::invalid_argument(format!("a {} needs `{key}`", kind.name())));
        }
        for key in PATH_KEYS.into_iter().filter(|key| !payload[*key].is_null()).collect::<Vec<_>>() {
            let notes: Vec<usize> =
                strings(&payload[key]).iter().map(|name| self.vault.find(name)).collect::<Result<_, _>>()?;
            let paths = self.vault.paths(notes);
            payload[key] = if key.ends_with('s') { json!(paths) } else { json!(paths.first()) };
        }
        if let Some(key) = kind.name_key() {
            payload[key] = json!(checked_name(text(&payload, key))?);
        }
        let intent = Intent::new(kind, payload, "high", String::new(), String::new());
        if let Some(decision) = self.decision_on(&intent.id).filter(|decision| !decision.is_rejection) {
            return Ok(json!({ "status": "unchanged", "reason": "already_approved", "decision_id": decision.id }));
        }
        let (mut results, outcome) = self.carry_out(std::slice::from_ref(&intent), &verdict).await?;
        Ok(merged(merged(results.remove(0), json!({ "payload": intent.payload })), outcome.unwrap_or_default()))
    }
}
