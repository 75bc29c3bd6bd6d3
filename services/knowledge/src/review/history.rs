//! Looking back at decisions, and taking them back.

use serde_json::{Value, json};
use sightline_paging::Cursor;
use sightline_proto::knowledge::{Verdict, Window};
use sightline_store::{format_time, now_ms};

use super::{Kind, kinds_named, summary_of};
use crate::desk::Desk;
use crate::memory::recall::approval_item_id;
use crate::records::{Batch, Decision, Event, Revocation};
use crate::{Result, bounded, merged, text};

/// Each of these is logged with a decision, or with its revocation.
const REPEATING_EVENTS: [&str; 2] = ["approval_revoked", "agent_workspace_review_applied"];

fn status_of(decision: &Decision) -> &'static str {
    match () {
        () if !decision.is_active() => "revoked",
        () if decision.is_rejection => "rejected",
        () if Kind::of_item_type(&decision.item_type).is_some_and(Kind::is_of_vault) => "accepted",
        () => "approved",
    }
}

fn seconds(milliseconds: i64) -> f64 {
    milliseconds as f64 / 1000.0
}

pub(super) fn row(decision: &Decision) -> Value {
    let revocation = decision
        .revocation
        .as_ref()
        .map(|undone| json!({ "at": format_time(undone.at), "by": undone.by, "reason": undone.reason }));
    json!({
        "id": decision.id,
        "item_type": decision.item_type,
        "status": status_of(decision),
        "summary": summary_of(&decision.item_type, &decision.payload),
        "created_at": seconds(decision.created_at),
        "decided_at": format_time(decision.created_at),
        "decided_by": decision.created_by,
        "source": decision.source,
        "reason": decision.reason,
        "revocation": revocation,
        "payload": decision.payload,
    })
}

impl Desk {
    pub async fn history(&self, window: Window) -> Result<Value> {
        let (wanted, events) = (window.kind.trim(), self.records.all::<Event>().await?);
        let kinds = kinds_named(wanted);
        let is_wanted = |entry: &str, own_type: &str, item_type: &str| match &kinds {
            Ok(None) => true,
            Ok(Some(kinds)) => Kind::of_item_type(item_type).is_some_and(|kind| kinds.contains(&kind)),
            Err(_) => [entry, own_type].contains(&wanted),
        };
        let mut entries: Vec<(i64, Value)> = Vec::new();
        for decision in self.decisions.iter().filter(|decision| window.include_revoked || decision.is_active()) {
            let kind = if decision.is_rejection { "rejection" } else { "approval" };
            if is_wanted(kind, &decision.item_type, &decision.item_type) {
                entries.push((
                    decision.created_at,
                    merged(json!({ "kind": kind, "approval_id": decision.id }), row(decision)),
                ));
            }
        }
        let is_left_out = |event: &Event| window.without_repeats && REPEATING_EVENTS.contains(&&*event.event_type);
        for event in events.iter().filter(|event| is_wanted("event", &event.event_type, "") && !is_left_out(event)) {
            let subject = ["title", "task", "reason", "review_id"].map(|key| text(&event.payload, key)).concat();
            entries.push((event.created_at, json!({
                "kind": "event", "event_id": event.id, "event_type": event.event_type, "created_at": seconds(event.created_at),
                "by": event.created_by, "summary": format!("{}: {subject}", event.event_type), "payload": event.payload,
            })));
        }
        entries.sort_by_key(|(time, _)| *time);
        // The cursor counts from the oldest entry, so new entries do not shift it.
        let end = match Cursor::parse(&window.cursor)?.offset {
            0 => entries.len(),
            offset => offset.min(entries.len()),
        };
        let start = end.saturating_sub(bounded(window.limit, 20, 100));
        let approvals = || self.decisions.iter().filter(|decision| !decision.is_rejection);
        let active = approvals().filter(|decision| decision.is_active()).count();
        Ok(json!({
            "status": if entries.is_empty() { "empty" } else { "ok" },
            "summary": {
                "entries": end - start,
                "active_approvals": active,
                "total_approvals": approvals().count(),
                "revoked_approvals": approvals().count() - active,
                "rejections": self.decisions.len() - approvals().count(),
            },
            "next_cursor": (start > 0).then(|| Cursor { revision: 0, offset: start }.to_string()),
            "entries": entries.drain(start..end).rev().map(|(_, entry)| entry).collect::<Value>(),
        }))
    }

    pub async fn list_approvals(&self, window: Window) -> Result<Value> {
        let is_wanted = |decision: &&Decision| {
            !decision.is_rejection
                && (window.include_revoked || decision.is_active())
                && ["", &decision.item_type].contains(&window.item_type.as_str())
        };
        Ok(self.decisions.iter().rev().filter(is_wanted).take(bounded(window.limit, 100, 10_000)).map(row).collect())
    }

    /// Gives the id of the event that records it.
    pub(super) fn take_back(&self, batch: &mut Batch, decision: &mut Decision, reason: &str) -> i64 {
        let by = &self.caller.subject;
        decision.revocation = Some(Revocation { at: now_ms(), by: by.clone(), reason: reason.to_owned() });
        batch.put(decision);
        batch.reindex(approval_item_id(decision.id));
        let event = json!({ "approval_id": decision.id, "item_type": decision.item_type, "reason": reason });
        batch.log(by, "approval_revoked", event)
    }

    /// Also takes back a rejection. What an approval wrote into notes stays.
    pub async fn revoke(&self, verdict: Verdict) -> Result<Value> {
        let dry_run = verdict.dry_run != Some(false);
        let Some(id) = verdict.approval_id else {
            return Ok(json!({ "status": "blocked", "error": "approval_id_required" }));
        };
        let (mut decision, mut event) = (self.decisions.iter().find(|decision| decision.id == id).cloned(), None);
        let status = match &mut decision {
            None => "not_found",
            Some(decision) if !decision.is_active() => "already_revoked",
            Some(_) if dry_run => "preview",
            Some(decision) => {
                let mut batch = self.records.batch().await?;
                event = Some(self.take_back(&mut batch, decision, &verdict.reason));
                self.records.commit(batch).await?;
                self.index_memory_or_warn().await;
                "revoked"
            }
        };
        Ok(
            json!({ "status": status, "approval_id": id, "dry_run": dry_run, "audit_event_id": event, "approval": decision.as_ref().map(row) }),
        )
    }
}
