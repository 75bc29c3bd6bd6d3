//! Storing, reading and deleting artifacts.

use base64::Engine;
use serde_json::{Value, json};
use sightline_documents::chunks::by_paragraph;
use sightline_documents::{Format, extension, extract, file_stem, relative_path, shorten};
use sightline_proto::Status;
use sightline_proto::catalog::{self, ReadFileRequest};
use sightline_proto::knowledge::{Material, Recall};
use sightline_store::{format_time, now_ms};

use crate::desk::Desk;
use crate::records::{Artifact, Batch, Trace};
use crate::{Result, blocking, digest, merged, parse_json, text};

const MAX_CHARS: usize = 500_000;
const MAX_BATCH: usize = 200;
const MAX_TITLE_CHARS: usize = 180;
const EXTENSIONS: [&str; 7] = ["md", "txt", "log", "json", "docx", "xlsx", "pdf"];

/// The first of `keys` that holds some text.
pub fn first_text<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().map(|key| text(value, key)).find(|found| !found.trim().is_empty())
}

impl Artifact {
    /// Equal text is the same artifact.
    pub fn of_text(content: String) -> Artifact {
        let content_hash = digest(&content, 64);
        Artifact {
            id: format!("art-{}", &content_hash[..16]),
            content,
            content_hash,
            created_at: now_ms(),
            metadata: json!({}),
            ..Artifact::default()
        }
    }

    pub fn summary(&self) -> Value {
        json!({
            "id": self.id, "title": self.title, "source_kind": self.source_kind, "source_uri": self.source_uri,
            "privacy": self.privacy, "batch_id": self.batch_id, "content_hash": self.content_hash,
            "chunks": by_paragraph(&self.content).len(),
        })
    }
}

impl Batch {
    pub fn add_artifact(&mut self, artifact: &Artifact) {
        self.put(artifact);
        self.reindex(artifact.id.clone());
    }
}

impl Desk {
    /// A file's text and what is known of it: from bytes that were sent, or from the source.
    async fn extracted(&self, item: &Value) -> Result<(String, String, Value)> {
        let invalid = Status::invalid_argument;
        let (name, bytes) = match (first_text(item, &["content_base64"]), first_text(item, &["filename", "path"])) {
            (Some(encoded), name) => {
                let bytes = base64::engine::general_purpose::STANDARD.decode(encoded.replace(char::is_whitespace, ""));
                let name = name
                    .ok_or_else(|| invalid("`content_base64` needs a `filename`, which tells its format".to_owned()))?;
                (name.to_owned(), bytes.map_err(|error| invalid(format!("`content_base64` is not base64: {error}")))?)
            }
            (None, Some(path)) => {
                let (source, path) = (self.source()?.id.clone(), relative_path(path).map_err(invalid)?);
                let file = catalog::client(self.channel())
                    .read_file(ReadFileRequest { source, path: path.clone(), revision: 0 })
                    .await?;
                (path, file.into_inner().data)
            }
            (None, None) => {
                return Err(invalid("it needs `content`, `path` or `content_base64` that is not blank".to_owned()));
            }
        };
        let suffix = extension(&name);
        if !EXTENSIONS.contains(&suffix.as_str()) {
            return Err(invalid(format!("`{name}` is none of {}", EXTENSIONS.join(", "))));
        }
        let (format, hash) = (Format::of(&name), hex::encode(<sha2::Sha256 as sha2::Digest>::digest(&bytes)));
        let found = blocking(move || extract(format, &bytes))
            .await?
            .map_err(|cause| invalid(format!("`{name}` cannot be read: {cause}")))?;
        let extractor = if format.is_packed() { &suffix } else { "text" };
        let known = json!({ "extractor": extractor, "source_suffix": format!(".{suffix}"), "source_sha256": hash, "extracted_chars": found.text.chars().count() });
        Ok((name, found.text, merged(known, found.counts.into_iter().collect())))
    }

    async fn artifact_of(&self, item: &Value, defaults: &Material) -> Result<Artifact> {
        let (name, content, metadata) = match first_text(item, &["content", "text"]) {
            Some(content) => (String::new(), content.to_owned(), json!({})),
            None => self.extracted(item).await?,
        };
        let first_line =
            content.lines().map(|line| line.trim_start_matches(['#', ' ']).trim()).find(|line| !line.is_empty());
        let Some(first_line) = first_line.filter(|_| content.chars().count() <= MAX_CHARS) else {
            return Err(Status::invalid_argument(format!(
                "its text must be 1 to {MAX_CHARS} characters, and not blank"
            )));
        };
        let title = first_text(item, &["title"]).unwrap_or(if name.is_empty() { first_line } else { file_stem(&name) });
        let field = |key: &str, given: &str, otherwise: &str| {
            shorten(first_text(item, &[key]).unwrap_or(if given.is_empty() { otherwise } else { given }), 200)
        };
        Ok(Artifact {
            title: shorten(title.trim(), MAX_TITLE_CHARS),
            source_kind: field("source_kind", &defaults.source_kind, "artifact"),
            privacy: field("privacy", &defaults.privacy, "private"),
            batch_id: field("batch_id", &defaults.batch_id, ""),
            source_uri: first_text(item, &["source_uri", "uri"]).unwrap_or(&name).to_owned(),
            metadata: merged(metadata, item["metadata"].clone()),
            ..Artifact::of_text(content.clone())
        })
    }

    pub async fn ingest_artifacts(&self, material: Material) -> Result<Value> {
        let items = parse_json("artifacts", &material.artifacts_json)?;
        let items = items.as_array().filter(|items| (1..=MAX_BATCH).contains(&items.len()));
        let items =
            items.ok_or_else(|| Status::invalid_argument(format!("`artifacts` must list 1 to {MAX_BATCH} objects")))?;
        let (mut batch, mut results) = (self.records.batch().await?, Vec::<Value>::new());
        for (item, number) in items.iter().zip(1..) {
            let refused = |error: Status| {
                Status::new(error.code(), format!("artifact {number}: {}. Nothing was stored", error.message()))
            };
            let artifact = self.artifact_of(item, &material).await.map_err(refused)?;
            let known = self.records.get::<Artifact>(&artifact.id).await?;
            let is_new = known.is_none() && results.iter().all(|result| result["id"] != artifact.id);
            let summary = known.as_ref().unwrap_or(&artifact).summary();
            if is_new {
                batch.add_artifact(&artifact);
                batch.log(
                    &self.caller.subject,
                    "artifact_ingested",
                    merged(json!({ "artifact_id": artifact.id }), summary.clone()),
                );
            }
            results.push(merged(summary, json!({ "status": if is_new { "stored" } else { "duplicate" } })));
        }
        self.records.commit(batch).await?;
        self.index_memory_or_warn().await;
        let stored: Vec<&Value> = results.iter().filter(|result| result["status"] == "stored").collect();
        let chunks: u64 = stored.iter().filter_map(|result| result["chunks"].as_u64()).sum();
        let summary = json!({ "received": results.len(), "stored": stored.len(), "duplicate": results.len() - stored.len(), "chunks": chunks });
        Ok(json!({ "status": "complete", "summary": summary, "artifacts": results }))
    }

    async fn artifact(&self, id: &str) -> Result<Artifact> {
        let missing = || {
            Status::not_found(format!(
                "there is no artifact `{id}`; search_memory and analyze_inbox give an `artifact_id`"
            ))
        };
        self.records.get(id).await?.ok_or_else(missing)
    }

    pub async fn read_artifact(&self, request: Recall) -> Result<Value> {
        let artifact = self.artifact(&request.artifact_id).await?;
        let rest = json!({ "metadata": artifact.metadata, "stored_at": format_time(artifact.created_at), "content": artifact.content });
        Ok(json!({ "status": "ok", "artifact": merged(artifact.summary(), rest) }))
    }

    /// Memories approved from it are people's decisions, so they stay until revoked.
    pub async fn delete_artifact(&self, request: Recall) -> Result<Value> {
        let (artifact, dry_run) = (self.artifact(&request.artifact_id).await?, request.dry_run != Some(false));
        if !dry_run {
            let mut batch = self.records.batch().await?;
            batch.delete::<Artifact>(&artifact.id);
            artifact
                .source_uri
                .strip_prefix("calibr:")
                .filter(|_| artifact.source_kind == "calibr_trace")
                .into_iter()
                .for_each(|id| batch.delete::<Trace>(id));
            batch.reindex(artifact.id.clone());
            batch.log(&self.caller.subject, "artifact_deleted", json!({ "artifact_id": artifact.id }));
            self.records.commit(batch).await?;
            self.index_memory_or_warn().await;
        }
        let citing = self
            .decisions
            .iter()
            .filter(|decision| decision.is_approval() && decision.payload["artifact_id"] == artifact.id);
        let citing: Vec<i64> = citing.map(|decision| decision.id).collect();
        Ok(
            json!({ "status": if dry_run { "preview" } else { "deleted" }, "dry_run": dry_run, "artifact": artifact.summary(), "approvals_that_quote_it": citing }),
        )
    }
}
