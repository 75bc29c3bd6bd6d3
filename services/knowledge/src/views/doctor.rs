//! Counts and health checks.

use std::time::Duration;

use serde_json::{Value, json};
use sightline_documents::chunks::by_paragraph;
use sightline_proto::embedder::{self, EmbedRequest};
use sightline_proto::knowledge::Window;
use sightline_proto::search::{self, IndexRequest};

use crate::desk::Desk;
use crate::map::{centred, dot, unit};
use crate::records::{Artifact, Event, Profile, Trace, Unindexed};
use crate::{Result, rounded};

const PROBE_DEADLINE: Duration = Duration::from_secs(60);
const CALIBRATION_NOTES: usize = 200;

impl Desk {
    pub async fn count(&self, _: Window) -> Result<Value> {
        let map = self.map().await?;
        let profiles: Vec<Profile> = self.records.all().await?;
        let active = profiles.iter().find(|profile| profile.is_active).map(|profile| &profile.name);
        Ok(json!({ "bridges": map.bridge_count(), "profiles": profiles.len(), "active_profile": active }))
    }

    /// Why nothing can be embedded, found by trying.
    async fn embedding_problem(&self) -> Option<String> {
        let probe = EmbedRequest { texts: vec!["probe".to_owned()], query: true };
        embedder::client(self.channel().within(PROBE_DEADLINE))
            .embed(probe)
            .await
            .err()
            .map(|error| error.message().to_owned())
    }

    pub async fn doctor(&self, _: Window) -> Result<Value> {
        let (language, notes) = (self.language, self.vault.notes.len());
        let (problem, map) = (self.embedding_problem().await, self.map().await?);
        let request =
            IndexRequest { source_name: self.source_name().to_owned(), keywords_only: true, ..IndexRequest::default() };
        let index = search::client(self.channel()).index(request).await.map(|report| report.into_inner());
        let (artifacts, traces): (Vec<Artifact>, Vec<Trace>) = (self.records.all().await?, self.records.all().await?);
        let (unindexed, state) = (self.records.count::<Unindexed>().await?, self.state());
        let (approvals, bridges) =
            (self.decisions.iter().filter(|decision| decision.is_approval()).count(), map.bridge_count());
        let unread: Vec<String> =
            self.vault.unread.iter().take(5).map(|(path, why)| format!("{path}: {why}")).collect();
        let sync_failure = match (self.source(), &index) {
            (Ok(source), _) if source.stale.is_some() => source.stale.clone(),
            (Ok(_), Err(error)) => Some(error.message().to_owned()),
            _ => None,
        };
        let import_failure = self.warnings.iter().find(|warning| warning.contains("linza.db")).cloned();
        let pending =
            (unindexed > 0).then(|| say!(language, "{unindexed} items await indexing", "ждут индексации: {unindexed}"));
        let writes = match self.folder() {
            Some(_) => say!(
                language,
                "edits are previewed, and change only their own lines",
                "правки показываются заранее и меняют только свои строки"
            ),
            None => say!(language, "edits come back as patches", "правки возвращаются в виде патчей"),
        };
        let severity = if self.model.provider == "none" { "warn" } else { "fail" };
        let check = |id: &str, label: String, trouble: Option<String>, severity: &str, fine: String| json!({ "id": id, "label": label, "status": if trouble.is_some() { severity } else { "ok" }, "detail": trouble.unwrap_or(fine) });
        let checks = [
            check(
                "sqlite_sidecar",
                say!(language, "Store", "Хранилище"),
                import_failure,
                "fail",
                say!(language, "decisions: {}", "решений: {}", self.decisions.len()),
            ),
            check(
                "source_note_safety",
                say!(language, "Notes", "Заметки"),
                (!unread.is_empty()).then(|| unread.join("; ")),
                "warn",
                writes,
            ),
            check(
                "agent_facade",
                say!(language, "Source", "Источник"),
                self.source().err().map(|error| error.message().to_owned()),
                "warn",
                self.source_name().to_owned(),
            ),
            check("embeddings", say!(language, "Model", "Модель"), problem, severity, self.model.id.clone()),
            check(
                "embedding_signature",
                say!(language, "Vectors", "Векторы"),
                index
                    .as_ref()
                    .ok()
                    .and_then(|index| index.embedding.clone())
                    .filter(|done| done.embedded < done.total)
                    .map(|done| format!("{}/{}", done.embedded, done.total)),
                "warn",
                self.model.id.clone(),
            ),
            check(
                "source_sync",
                say!(language, "Index", "Индекс"),
                sync_failure,
                "fail",
                say!(language, "revision {}", "ревизия {}", self.vault.revision),
            ),
            check(
                "bridge_scale",
                say!(language, "Bridges", "Мосты"),
                None,
                "warn",
                say!(language, "{bridges} among {notes} notes", "мостов: {bridges}, заметок: {notes}"),
            ),
            check(
                "artifact_inbox",
                say!(language, "Artifacts", "Материалы"),
                pending,
                "warn",
                artifacts.len().to_string(),
            ),
            check(
                "review_gate",
                say!(language, "Approvals", "Одобрения"),
                self.caller.require(sightline_proto::Scope::Review).err().map(|error| error.message().to_owned()),
                "warn",
                approvals.to_string(),
            ),
            check(
                "calibr_lens",
                say!(language, "Agent traces", "Трассы агентов"),
                None,
                "warn",
                traces.len().to_string(),
            ),
        ];
        let is_ready = notes + artifacts.len() > 0 && checks.iter().all(|check| check["status"] != "fail");
        let summary = match is_ready {
            true => say!(language, "Ready. Start with `map`.", "Готово. Начните с `map`."),
            false => say!(
                language,
                "Add notes or artifacts, and see the failed checks.",
                "Добавьте заметки или материалы и посмотрите проваленные проверки."
            ),
        };
        Ok(json!({
            "status": if is_ready { "ready" } else { "needs_attention" },
            "human_view": { "summary": summary },
            "counts": {
                "source_markdown_files": notes + self.vault.unread.len(),
                "indexed_files": notes,
                "note_chunks": index.ok().map(|index| index.note_chunks),
                "semantic_bridges": bridges,
                "profiles": self.records.count::<Profile>().await?,
                "artifacts": artifacts.len(),
                "artifact_chunks": artifacts.iter().map(|artifact| by_paragraph(&artifact.content).len()).sum::<usize>(),
                "approved_items": approvals,
                "agent_traces": traces.len(),
                "calibr_metrics": traces.iter().map(|trace| trace.metrics.len()).sum::<usize>(),
                "audit_events": self.records.count::<Event>().await?,
            },
            "checks": checks,
            "workflow": ["map", "review_next", "apply_review_items", "teach", "grow", "history"],
            "sidecar": { "store": if self.records.db.is_postgres() { "postgres" } else { "sqlite" } },
            "embeddings": state["embeddings"],
            "sync": state["sync"],
            "limits": { "bridge_threshold": rounded(map.bridge_threshold) },
        }))
    }

    pub async fn calibrate(&self, _: Window) -> Result<Value> {
        let all = self.note_vectors("").await.vectors;
        let sample: Vec<Vec<f32>> =
            all.iter().step_by(all.len().div_ceil(CALIBRATION_NOTES).max(1)).map(|bytes| unit(bytes)).collect();
        if sample.len() < 3 {
            return Ok(json!({ "status": "not_enough_data", "embedded_notes": all.len() }));
        }
        let statistics = |vectors: &[Vec<f32>]| {
            let mut cosines: Vec<f32> =
                (0..vectors.len()).flat_map(|a| (0..a).map(move |b| dot(&vectors[a], &vectors[b]))).collect();
            cosines.sort_by(f32::total_cmp);
            let at = |percent: usize| rounded(cosines[(cosines.len() - 1) * percent / 100]);
            let mean = rounded(cosines.iter().sum::<f32>() / cosines.len() as f32);
            json!({ "pairs": cosines.len(), "mean": mean, "min": at(0), "median": at(50), "p90": at(90), "p95": at(95), "p99": at(99), "max": at(100) })
        };
        let (before, after) = (statistics(&sample), statistics(&centred(sample)));
        let thresholds = json!({ "related": after["p95"], "bridge": after["p99"] });
        Ok(
            json!({ "status": "ok", "anisotropy_score": before["mean"], "before": before, "after": after, "recommended_thresholds": thresholds }),
        )
    }
}
