//! Decisions follow their notes. A note that has gone is looked for by the fingerprint of its body.

use serde_json::Value;
use sightline_documents::file_name;

use super::{PATH_KEYS, paths_in};
use crate::Result;
use crate::desk::Desk;
use crate::memory::recall::approval_item_id;
use crate::records::{Batch, Decision};
use crate::vault::Fingerprint;

/// How alike a body must be to count as the same note under a new name, or under its old name in a new folder.
const RENAMED: f32 = 0.75;
const MOVED: f32 = 0.4;

fn rename(value: &mut Value, from: &str, to: &str) {
    match value {
        Value::String(path) if path == from => to.clone_into(path),
        Value::Array(items) => items.iter_mut().for_each(|item| rename(item, from, to)),
        _ => {}
    }
}

impl Desk {
    /// The one note that is clearly the best match, among those that the decision does not already name.
    fn successor(&self, path: &str, old: &Fingerprint, taken: &[String]) -> Option<&str> {
        let score = |note: &crate::vault::Note| {
            let (likeness, keeps_name) = (note.fingerprint.likeness(old), file_name(&note.path) == file_name(path));
            let is_alike =
                likeness >= if keeps_name { MOVED } else { RENAMED } || keeps_name && *old == Fingerprint::default();
            (is_alike && !taken.contains(&note.path)).then_some((likeness * 100.0) as u32 + u32::from(keeps_name))
        };
        let mut found: Vec<(u32, &str)> =
            self.vault.notes.iter().filter_map(|note| Some((score(note)?, note.path.as_str()))).collect();
        found.sort_unstable();
        let (best, path) = found.pop()?;
        found.last().is_none_or(|(second, _)| *second < best).then_some(path)
    }

    /// The decision as it should now be, if that differs.
    fn followed(&self, decision: &Decision) -> Option<Decision> {
        if !decision.is_active() || !["", self.filed_under()].contains(&decision.source.as_str()) {
            return None;
        }
        let (paths, mut updated) = (paths_in(&decision.payload), None::<Decision>);
        for path in &paths {
            let old = decision.fingerprints.get(path);
            let now = self.vault.at(path).or_else(|| self.vault.at(self.successor(path, old?, &paths)?));
            let Some(note) = now.map(|note| &self.vault.notes[note]) else { continue };
            if note.path != *path || old != Some(&note.fingerprint) {
                let updated = updated.get_or_insert_with(|| decision.clone());
                for key in PATH_KEYS {
                    updated.payload.get_mut(key).into_iter().for_each(|value| rename(value, path, &note.path));
                }
                updated.fingerprints.remove(path);
                updated.fingerprints.insert(note.path.clone(), note.fingerprint.clone());
            }
        }
        updated
    }

    pub async fn follow_renames(&mut self) -> Result<()> {
        // One person's unmerged rename must not move the team's decisions.
        let is_personal = self.source().is_ok_and(|source| source.owner.is_some());
        if is_personal || self.decisions.iter().all(|decision| self.followed(decision).is_none()) {
            return Ok(());
        }
        let (_turn, mut batch) = (self.turn().await?, Batch::default());
        let mut decisions: Vec<Decision> = self.records.all().await?;
        for decision in &mut decisions {
            if let Some(updated) = self.followed(decision) {
                if updated.payload != decision.payload {
                    batch.reindex(approval_item_id(updated.id));
                }
                batch.put(&updated);
                *decision = updated;
            }
        }
        self.decisions = decisions;
        self.records.commit(batch).await
    }
}
