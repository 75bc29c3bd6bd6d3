//! Moves decisions, artifacts, traces and profiles between stores.

mod linza;

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sightline_proto::common::Empty;
use sightline_proto::knowledge::Bundle;
use sightline_proto::{Caller, OrInternal, Status, catalog};

use crate::memory::recall::approval_item_id;
use crate::records::{Artifact, Batch, Decision, Event, Imported, Profile, Record, Records, Report, Trace};
use crate::{Result, Service};

const FORMAT: &str = "sightline-knowledge";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Contents {
    format: String,
    version: u32,
    decisions: Vec<Decision>,
    events: Vec<Event>,
    artifacts: Vec<Artifact>,
    traces: Vec<Trace>,
    profiles: Vec<Profile>,
    reports: Vec<Report>,
    imported_sidecars: Vec<Imported>,
}

impl Contents {
    fn parse(json: &[u8]) -> anyhow::Result<Contents> {
        Ok(serde_json::from_str(&sightline_syntax::text::decode_unicode(json)?)?)
    }
}

/// Whether `sightline workspace export` wrote this.
pub fn is_export(json: &[u8]) -> bool {
    Contents::parse(json).is_ok_and(|contents| contents.format == FORMAT)
}

/// Puts those of `given` that the workspace lacks, and gives their keys.
async fn add_missing<R: Record>(records: &Records, batch: &mut Batch, given: &[R]) -> Result<Vec<String>> {
    let mut added = Vec::new();
    for record in given {
        if records.get::<R>(&record.key()).await?.is_none() {
            batch.put(record);
            added.push(record.key());
        }
    }
    Ok(added)
}

/// A number stays if it is still free, so that ids in people's scripts and notes keep their meaning.
fn number(wanted: i64, last: &mut i64) -> i64 {
    *last = if (*last + 1..1 << 40).contains(&wanted) { wanted } else { *last + 1 };
    *last
}

impl Service {
    pub async fn export(&self, caller: &Caller) -> Result<Bundle> {
        self.greet(caller).await;
        let records = self.records(caller);
        let _turn = records.lock().await?;
        let contents = Contents {
            format: FORMAT.to_owned(),
            version: VERSION,
            decisions: records.all().await?,
            events: records.all().await?,
            artifacts: records.all().await?,
            traces: records.all().await?,
            profiles: records.all().await?,
            reports: records.all().await?,
            imported_sidecars: records.all().await?,
        };
        Ok(Bundle { json: serde_json::to_vec_pretty(&contents).or_internal("write the export")? })
    }

    pub async fn import(&self, caller: &Caller, json: &[u8]) -> Result<Value> {
        let refuse = |why: String| {
            Status::invalid_argument(format!("this is not a file from `sightline workspace export`: {why}"))
        };
        let contents = Contents::parse(json).map_err(|error| refuse(error.to_string()))?;
        if contents.format != FORMAT
            || contents.decisions.iter().any(|decision| decision.uid.is_empty() || !decision.payload.is_object())
        {
            return Err(refuse("its `format`, or a decision's `uid` or `payload`, is missing".to_owned()));
        }
        if contents.version > VERSION {
            return Err(Status::failed_precondition("a newer Sightline wrote this file; upgrade to import it"));
        }
        let _turn = self.records(caller).lock().await?;
        self.take_in(caller, contents).await
    }

    /// The caller holds the workspace's lock.
    async fn take_in(&self, caller: &Caller, mut contents: Contents) -> Result<Value> {
        let records = self.records(caller);
        let mut batch = records.batch().await?;
        let sources =
            catalog::client(self.bus.channel(&caller.elevated())).list_sources(Empty {}).await?.into_inner().sources;
        let mut known: HashMap<String, Decision> =
            records.all::<Decision>().await?.into_iter().map(|known| (known.uid.clone(), known)).collect();
        let (mut numbers, mut decisions, mut revoked) = (HashMap::new(), 0, 0);
        contents.decisions.sort_by_key(|decision| decision.id);
        for mut decision in contents.decisions {
            let old_number = decision.id;
            match known.get(&decision.uid) {
                Some(own) if own.is_active() && !decision.is_active() => {
                    decision = Decision { revocation: decision.revocation, ..own.clone() };
                    revoked += 1;
                }
                Some(own) => {
                    numbers.insert(old_number, own.id);
                    continue;
                }
                None => {
                    decision.id = number(old_number, &mut batch.last_decision);
                    if sources.iter().all(|source| source.name != decision.source) {
                        decision.source.clear();
                    }
                    decisions += 1;
                }
            }
            numbers.insert(old_number, decision.id);
            batch.put(&decision);
            batch.reindex(approval_item_id(decision.id));
            known.insert(decision.uid.clone(), decision);
        }

        let mut seen: HashSet<String> = records.all::<Event>().await?.into_iter().map(|event| event.uid).collect();
        contents.events.retain(|event| seen.insert(event.uid.clone()));
        for event in &mut contents.events {
            event.id = number(event.id, &mut batch.last_event);
            for key in ["approval_id", "approved_item_id"] {
                if let Some(new) = event.payload[key].as_i64().and_then(|old| numbers.get(&old)) {
                    event.payload[key] = json!(new);
                }
            }
            batch.put(event);
        }
        let has_active = records.all::<Profile>().await?.iter().any(|profile| profile.is_active);
        contents.profiles.iter_mut().for_each(|profile| profile.is_active &= !has_active);
        let artifacts = add_missing(&records, &mut batch, &contents.artifacts).await?;
        artifacts.iter().for_each(|id| batch.reindex(id.clone()));
        add_missing(&records, &mut batch, &contents.imported_sidecars).await?;
        let added = json!({
            "decisions": decisions,
            "revocations": revoked,
            "events": contents.events.len(),
            "artifacts": artifacts.len(),
            "traces": add_missing(&records, &mut batch, &contents.traces).await?.len(),
            "profiles": add_missing(&records, &mut batch, &contents.profiles).await?.len(),
            "reports": add_missing(&records, &mut batch, &contents.reports).await?.len(),
        });
        records.commit(batch).await?;
        // If search is down, the next recall does this.
        let _ = self.index_memory(caller).await;
        Ok(added)
    }
}
