//! The code that notes and approved memories name, and what has become of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sightline_documents::mentions::mentions;
use sightline_proto::catalog::{self, Hashes};
use sightline_proto::graph::{self, LookUpRequest, Referent, Selector};
use sightline_store::now_ms;
use sightline_syntax::{language_of, text::decode};

use crate::desk::Desk;
use crate::memory::recall::{approval_item_id, is_recalled, statement_of};
use crate::records::{Batch, Decision, Sightings};
use crate::review::{Intent, Kind, paths_in};
use crate::vault::is_note_path;
use crate::{Result, blocking};

/// A first scan also looks this far back, which is within what the catalog keeps.
const REVISIONS_BACK: u64 = 30;
const BATCH_NOTES: usize = 500;

/// A piece of code as it was when a memory that names it was approved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Anchor {
    pub id: String,
    pub fingerprint: String,
}

/// By a note's hash, the names that it has, each with the first line that does.
pub type NamesInNotes = HashMap<String, Arc<BTreeMap<String, u32>>>;

type Referents = HashMap<String, Referent>;

fn names_in(text: &str) -> BTreeMap<String, u32> {
    mentions(text).into_iter().rev().map(|(name, line, _)| (name.to_owned(), line)).collect()
}

fn anchor(referent: &Referent) -> Option<Anchor> {
    Some(Anchor { id: referent.id.clone(), fingerprint: referent.fingerprint.clone()? })
}

/// What became of `name`, if nothing answers to it now.
fn fate<'a>(referents: &'a Referents, name: &str) -> Option<&'a str> {
    referents.get(name).map_or(Some("removed or renamed"), |referent| referent.fate.as_deref())
}

/// Code that has only moved is found again by its name, and a name that gained a second bearer by its id.
fn successor<'a>(referents: &'a Referents, name: &str, old: &Anchor) -> Option<&'a Referent> {
    [&old.id, name].into_iter().filter_map(|key| referents.get(key)).find(|referent| referent.fate.is_none())
}

impl Desk {
    async fn referents(&self, names: BTreeSet<&String>, fingerprints: bool, revision: u64) -> Result<Referents> {
        if names.is_empty() {
            return Ok(Referents::new());
        }
        // The graph has no node for a file that holds no code.
        let plain_file = |name: &&String| {
            let file = self.vault.files.get(*name).filter(|file| !is_note_path(&file.path))?;
            let (name, id) = (file.path.clone(), file.path.clone());
            Some(Referent { name, id, fingerprint: Some(file.hash.clone()), fate: None })
        };
        let mut found: Vec<Referent> = names.iter().filter_map(plain_file).collect();
        let graph = Some(Selector { source_name: self.source()?.id.clone(), ..Selector::default() });
        let request = LookUpRequest { graph, names: names.into_iter().cloned().collect(), fingerprints, revision };
        found.extend(graph::client(self.channel()).look_up(request).await?.into_inner().referents);
        Ok(found.into_iter().map(|referent| (referent.name.clone(), referent)).collect())
    }

    fn is_own_memory(&self, decision: &Decision) -> bool {
        self.source()
            .is_ok_and(|source| is_recalled(decision) && ["", &source.name].contains(&decision.source.as_str()))
    }

    /// Notes the present state of the code that new or imported memories name. The caller holds the workspace's lock.
    pub async fn anchor_memories(&self) -> Result<()> {
        let mut loose: Vec<Decision> = self.records.all().await?;
        loose.retain(|decision| decision.anchors.is_none() && self.is_own_memory(decision));
        let named: Vec<_> = loose.iter().map(|decision| names_in(&statement_of(decision))).collect();
        let referents = self.referents(named.iter().flat_map(BTreeMap::keys).collect(), true, 0).await?;
        let mut batch = Batch::default();
        for (mut decision, names) in loose.into_iter().zip(named) {
            let anchored = |name: String| Some((name.clone(), anchor(referents.get(&name)?)?));
            let anchors: BTreeMap<String, Anchor> = names.into_keys().filter_map(anchored).collect();
            if !anchors.is_empty() {
                self.source_name().clone_into(&mut decision.source);
            }
            batch.put(&Decision { anchors: Some(anchors), ..decision });
        }
        self.records.commit(batch).await
    }

    /// The approved memories that name code, and what that code is now.
    async fn anchored_memories(&self) -> Result<(Vec<(&Decision, &BTreeMap<String, Anchor>)>, Referents)> {
        let own = || self.decisions.iter().filter(|decision| self.is_own_memory(decision));
        if own().any(|decision| decision.anchors.is_none()) {
            let _turn = self.turn().await?;
            self.anchor_memories().await?;
        }
        let memories: Vec<_> = own().filter_map(|decision| Some((decision, decision.anchors.as_ref()?))).collect();
        let keys = memories.iter().flat_map(|(_, anchors)| *anchors).flat_map(|(name, old)| [name, &old.id]);
        let referents = self.referents(keys.collect(), true, 0).await?;
        Ok((memories, referents))
    }

    /// One question for each memory whose code is not as it was. Its id changes when the code changes again.
    pub async fn memory_checks(&self) -> Result<Vec<Intent>> {
        let (memories, referents) = self.anchored_memories().await?;
        let check = |(decision, anchors): (&Decision, &BTreeMap<String, Anchor>)| {
            let (mut changes, mut states, mut sentences) = (Vec::new(), Vec::new(), Vec::new());
            for (name, old) in anchors {
                let now = successor(&referents, name, old).map(|now| now.fingerprint.as_deref().unwrap_or_default());
                let (change, sentence) = match now {
                    Some(now) if now == old.fingerprint => continue,
                    Some(_) => ("changed", say!(self.language, "`{name}` has changed.", "`{name}` изменился.")),
                    None => ("gone", say!(self.language, "`{name}` is gone.", "`{name}` больше нет.")),
                };
                changes.push(json!({ "name": name, "id": old.id, "change": change }));
                states.push(format!("{name} {}", now.unwrap_or_default()));
                sentences.push(sentence);
            }
            let (summary, why) = (statement_of(decision), sentences.join(" "));
            let title = sightline_documents::shorten(&summary, 100);
            let payload = json!({
                "approval_id": decision.id, "approval_uid": decision.uid, "summary": summary,
                "evidence": why, "changes": changes, "code_states": states,
            });
            let title = say!(self.language, "Still true? {title}", "Всё ещё верно? {title}");
            (!changes.is_empty()).then(|| Intent::new(Kind::MemoryCheck, payload, "high", title, why))
        };
        Ok(memories.into_iter().filter_map(check).collect())
    }

    /// Reads only the notes that have changed since it was last asked.
    async fn names_in_notes(&self) -> Result<NamesInNotes> {
        let mut known = self.cache.names.lock().await;
        let hashes: BTreeSet<&String> = self.vault.notes.iter().map(|note| &note.hash).collect();
        known.retain(|hash, _| hashes.contains(hash));
        let unread: Vec<String> = hashes.into_iter().filter(|hash| !known.contains_key(*hash)).cloned().collect();
        for hashes in unread.chunks(BATCH_NOTES).map(<[String]>::to_vec) {
            let contents = catalog::client(self.channel()).get_contents(Hashes { hashes: hashes.clone() }).await?;
            let read = move || -> Vec<_> {
                contents.into_inner().blobs.iter().map(|blob| Arc::new(names_in(&decode(&blob.data)))).collect()
            };
            known.extend(hashes.into_iter().zip(blocking(read).await?));
        }
        Ok(known.clone())
    }

    /// Of `names`, those that have been seen to mean code, now or before, with that code's id.
    async fn sightings(&self, old: Option<Sightings>, names: &BTreeSet<&String>, now: &Referents) -> Result<Sightings> {
        let source = self.source()?;
        let mut earlier = Referents::new();
        if old.is_none() && source.revision > 1 {
            let unknown = names.iter().copied().filter(|name| !now.contains_key(*name)).collect();
            // That revision may have been dropped meanwhile.
            let revision = source.revision.saturating_sub(REVISIONS_BACK).max(1);
            earlier = self.referents(unknown, false, revision).await.unwrap_or_default();
        }
        let mut new = old.clone().unwrap_or_else(|| Sightings {
            source: source.id.clone(),
            created_at: now_ms(),
            ..Sightings::default()
        });
        new.ids.retain(|name, _| names.contains(name));
        let bound = earlier.values().chain(now.values()).filter(|referent| !referent.id.is_empty());
        new.ids.extend(bound.map(|referent| (referent.name.clone(), referent.id.clone())));
        if old.as_ref() != Some(&new) {
            let mut batch = Batch::default();
            batch.put(&new);
            self.records.commit(batch).await?;
        }
        Ok(new)
    }

    /// A code file that is not there, in a folder that is.
    fn is_missing_file(&self, name: &str) -> bool {
        let (files, Some((folder, _))) = (&self.vault.files, name.rsplit_once('/')) else { return false };
        let (folder, ending) = (format!("{folder}/"), format!("/{name}"));
        language_of(name).is_some()
            && files.range(folder.clone()..).next().is_some_and(|(path, _)| path.starts_with(&folder))
            && !files.keys().any(|path| path.ends_with(&ending))
    }

    async fn dead_in_notes(&self) -> Result<Vec<Value>> {
        let Ok(source) = self.source() else { return Ok(Vec::new()) };
        let old = self.records.get::<Sightings>(&source.id).await?;
        if old.is_none() && self.vault.files.keys().all(|path| language_of(path).is_none()) {
            return Ok(Vec::new());
        }
        let in_notes = self.names_in_notes().await?;
        let names: BTreeSet<&String> = in_notes.values().flat_map(|names| names.keys()).collect();
        let now = self.referents(names.clone(), false, 0).await?;
        let seen = self.sightings(old, &names, &now).await?.ids;
        let mut dead = Vec::new();
        for note in &self.vault.notes {
            for (name, line) in in_notes[&note.hash].iter() {
                let was_code = || seen.contains_key(name) || now.contains_key(name) || self.is_missing_file(name);
                dead.extend(fate(&now, name).filter(|_| was_code()).map(|fate| {
                    json!({ "source": note.path, "line": line, "target": name, "id": seen.get(name), "fate": fate })
                }));
            }
        }
        Ok(dead)
    }

    /// The names of code that is no more, in notes and then in approved memories.
    pub async fn dead_references(&self) -> Result<Vec<Value>> {
        let mut dead = self.dead_in_notes().await?;
        let (memories, now) = self.anchored_memories().await?;
        for (decision, anchors) in memories {
            let note = paths_in(&decision.payload).into_iter().next();
            for (name, old) in anchors.iter().filter(|(name, old)| successor(&now, name, old).is_none()) {
                match dead
                    .iter_mut()
                    .find(|known| known["source"].as_str() == note.as_deref() && known["target"] == *name)
                {
                    Some(known) => known["approval_id"] = json!(decision.id),
                    None => dead.push(json!({
                        "source": approval_item_id(decision.id), "line": null, "target": name,
                        "id": old.id, "fate": fate(&now, name), "approval_id": decision.id,
                    })),
                }
            }
        }
        Ok(dead)
    }
}
