//! Suggesting and writing a note's properties, and writing whole notes.

use serde_json::{Map as Object, Value, json};
use sightline_documents::relative_path;
use sightline_proto::Status;
use sightline_proto::knowledge::{Edit, Question};

use crate::desk::Desk;
use crate::map::Map;
use crate::vault::is_note_path;
use crate::writes::{Edits, inside};
use crate::{Result, merged, parse_json, text};

const OWN_KEYS: [&str; 3] = ["domains", "role", "confidence"];
/// Another tool's graph metadata, and the keys that it also owns in the notes that have some.
const PROTECTED: [&str; 5] = ["sign", "level", "parents_meta", "artifact_sign", "parents"];
const PROTECTED_BESIDE: [&str; 3] = ["type", "status", "tags"];
const MAX_NOTE_BYTES: usize = 4 << 20;

impl Desk {
    /// The area and format that the map finds for a note, where its front matter lacks them.
    pub fn suggested_properties(&self, map: &Map, index: usize) -> Vec<(String, Value)> {
        let (note, mut properties) = (&self.vault.notes[index], Vec::new());
        let area =
            map.area_of[index].map(|area| &map.areas[area]).filter(|area| area.core.binary_search(&index).is_ok());
        let name = area.map(|area| self.given_name(area).unwrap_or_else(|| area.name.clone()));
        properties.extend(
            name.filter(|name| !note.domains().contains(name)).map(|name| ("domains".to_owned(), json!([name]))),
        );
        if let Some(format) = map
            .formats
            .iter()
            .find(|format| format.members.binary_search(&index).is_ok())
            .filter(|_| note.role().is_none())
        {
            let named =
                self.approvals("material_type").find(|approval| text(&approval.payload, "type_id") == format.kind.id());
            properties.push((
                "role".to_owned(),
                named.map_or_else(
                    || json!(format.kind.describe(self.language).0),
                    |approval| approval.payload["type_name"].clone(),
                ),
            ));
        }
        properties
    }

    pub async fn suggest_properties(&self, question: Question) -> Result<Value> {
        let index = self.vault.find(&question.path)?;
        let (properties, path) = (self.suggested_properties(&*self.map().await?, index), self.vault.path(index));
        let staged = self.stage_properties(&mut Edits::default(), "", path, &properties, false).await?;
        let suggestions: Value =
            properties.iter().map(|(key, value)| json!({ "property": key, "value": value })).collect();
        let preview: String = properties.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
        Ok(
            json!({ "path": path, "suggestions": suggestions, "yaml_patch": Value::from_iter(properties), "yaml_preview": preview, "diff": staged["diff"] }),
        )
    }

    pub async fn patch_properties(&self, request: Edit) -> Result<Value> {
        let (note, dry_run) = (&self.vault.notes[self.vault.find(&request.path)?], request.dry_run != Some(false));
        let given: Object<String, Value> =
            parse_json("properties", &request.properties_json)?.as_object().cloned().unwrap_or_default();
        let has_graph_keys = PROTECTED[..4].iter().any(|key| note.front.get(key).is_some());
        let (mut properties, mut refused) = (Vec::new(), Vec::new());
        for (key, value) in given {
            let (key, is_allowed) = match request.namespace.as_str() {
                "" | "linza" => (key.clone(), OWN_KEYS.contains(&key.as_str())),
                "plain" => (key, true),
                namespace => (format!("{namespace}_{key}"), true),
            };
            let is_protected =
                PROTECTED.contains(&key.as_str()) || has_graph_keys && PROTECTED_BESIDE.contains(&key.as_str());
            match () {
                () if is_protected => refused.push(json!({ "property": key, "reason": "protected" })),
                () if !is_allowed => refused.push(json!({ "property": key, "reason": "not_in_namespace" })),
                () => properties.push((key, value)),
            }
        }
        let mut edits = Edits::default();
        let mut result = self
            .stage_properties(&mut edits, "patch_properties", &note.path, &properties, request.allow_overwrite)
            .await?;
        result["skipped"].as_array_mut().into_iter().for_each(|skipped| skipped.append(&mut refused));
        if dry_run && result["status"] == "unchanged" {
            result["status"] = json!("preview");
        }
        let mut batch = self.records.batch().await?;
        if !edits.paths().is_empty() {
            batch.log(
                &self.caller.subject,
                "properties_patched",
                json!({ "title": note.path, "changes": result["changes"] }),
            );
        }
        let outcome = self.finish(edits, dry_run, batch).await?;
        Ok(merged(merged(self.settled(result, dry_run), json!({ "dry_run": dry_run })), outcome))
    }

    pub async fn write_note(&self, request: Edit) -> Result<Value> {
        self.source()?;
        let (path, dry_run) =
            (relative_path(&request.path).map_err(Status::invalid_argument)?, request.dry_run != Some(false));
        let exists = self.vault.files.contains_key(&path);
        let answer = json!({ "path": path, "dry_run": dry_run, "will_overwrite": exists });
        let on_disk = self.folder().map(|folder| inside(&folder, &path)).transpose()?;
        let reason = match () {
            () if !is_note_path(&path) => Some("only `.md` files outside hidden folders are written"),
            () if request.content.len() > MAX_NOTE_BYTES => Some("the content is larger than 4 MiB"),
            () if exists && !request.allow_overwrite => Some("the note exists; set `allow_overwrite` to replace it"),
            () if !exists && on_disk.is_some_and(|file| file.exists()) => {
                Some("a file that is not indexed has this path")
            }
            () => None,
        };
        if let Some(reason) = reason {
            return Ok(merged(json!({ "status": "blocked", "reason": reason }), answer));
        }
        let (mut edits, mut batch) = (Edits::default(), self.records.batch().await?);
        let diff = self.stage_file(&mut edits, "write_file", &path, request.content.into_bytes()).await?;
        batch.log(&self.caller.subject, "note_written", json!({ "title": path }));
        let outcome = self.finish(edits, dry_run, batch).await?;
        let result = self.settled(
            json!({ "status": "preview", "reindexed": !dry_run && self.folder().is_some(), "diff": diff }),
            dry_run,
        );
        Ok(merged(merged(result, answer), outcome))
    }
}
