//! The same findings as Markdown. Text from notes is put on one line and escaped, so it cannot restructure a report.

use serde_json::{Value, json};
use sightline_documents::relative_path;
use sightline_proto::knowledge::{Question, ReportRequest, Window};
use sightline_proto::{Scope, Status};
use sightline_store::now_ms;

use crate::desk::Desk;
use crate::memory::recall::{Pack, one_line};
use crate::records::{Batch, Report};
use crate::{Result, bounded, merged, tally, text, writes};

const REPORTS: &str = ".linza/reports/";
const PACKS: &str = ".linza/context-packs/";

/// A JSON value as a phrase.
fn phrase(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => one_line(text).replace('<', "&lt;").replace("![", "!\\["),
        Value::Array(items) => items.iter().map(phrase).filter(|item| !item.is_empty()).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| format!("{key}: {}", phrase(value)))
            .collect::<Vec<_>>()
            .join("; "),
        other => other.to_string(),
    }
}

/// A section for each key of `sections`, with a bullet for each of its items.
fn document(title: String, sections: &Value, limit: usize) -> String {
    let mut markdown = format!("# {title}\n");
    for (name, section) in sections.as_object().into_iter().flatten() {
        let items: Vec<String> = match section {
            Value::Object(fields) => {
                fields.iter().map(|(key, value)| format!("{}: {}", phrase(&json!(key)), phrase(value))).collect()
            }
            other => other.as_array().into_iter().flatten().map(phrase).collect(),
        };
        if !items.is_empty() {
            markdown += &format!("\n## {}\n\n", name.replace('_', " "));
            markdown.extend(items.iter().take(limit).map(|item| format!("- {item}\n")));
            markdown.extend((items.len() > limit).then(|| format!("- … +{}\n", items.len() - limit)));
        }
    }
    markdown
}

impl Desk {
    async fn context_pack(&self, request: &ReportRequest) -> Result<(String, Value)> {
        let hits = self.search_notes(&request.query, "", bounded(request.limit, 8, 1000)).await?;
        let mut pack = Pack::new(&format!("Context Pack: {}", request.title), &request.query, request.budget);
        pack.add("\n## Main Notes\n");
        for hit in &hits {
            let citation = format!(
                "[[{}]] ({}:{}-{})",
                sightline_documents::file_stem(&hit.path),
                hit.path,
                hit.start_line,
                hit.end_line
            );
            pack.quote(&citation, &sightline_documents::shorten(&hit.text, 700));
        }
        pack.add(&say!(
            self.language,
            "\n## Open Questions\n\n- Which of this is out of date?\n- Where do these notes disagree?\n- What has nobody written down?\n",
            "\n## Open Questions\n\n- Что из этого устарело?\n- В чём эти заметки расходятся?\n- Чего никто не записал?\n"
        ));
        Ok((pack.finish(), json!({ "notes": hits.iter().map(|hit| &hit.path).collect::<Vec<_>>() })))
    }

    async fn apply_queue(&self, request: &ReportRequest) -> Result<(String, Value)> {
        let mut pending = self
            .pending(&Desk::stage_kinds(&request.analysis_stage, request.include_memory)?, &Window::default())
            .await?;
        let total = pending.len();
        pending.truncate(bounded(request.limit, 40, 1000));
        self.offer(&pending).await?;
        let bare = |intent: &crate::review::Intent| json!({ "id": intent.id, "kind": intent.kind, "priority": intent.confidence });
        let items: Value =
            pending.iter().map(|intent| if request.redact { bare(intent) } else { self.item(intent) }).collect();
        let lines: Value = items
            .as_array()
            .into_iter()
            .flatten()
            .map(|item| json!([item["id"], item["priority"], item["title"], item["evidence"]]))
            .collect();
        let markdown = document(
            say!(self.language, "Proposals to review", "Предложения на проверку"),
            &json!({ "items": lines }),
            usize::MAX,
        );
        Ok((
            markdown.clone(),
            json!({ "summary": { "items": pending.len(), "total": total }, "items": items, "markdown": markdown }),
        ))
    }

    /// The Markdown, and whatever else the answer holds.
    async fn report(&self, request: &ReportRequest) -> Result<(String, Value)> {
        let (language, vault, limit) = (self.language, &self.vault, bounded(request.limit, 25, 1000));
        let (title, sections) = match request.report.as_str() {
            "context_pack" => return self.context_pack(request).await,
            "apply_queue" => return self.apply_queue(request).await,
            "diagnostic" => {
                (say!(language, "Vault diagnostic", "Диагностика хранилища"), self.scan(Window::default()).await?)
            }
            "tag_vocabulary" => {
                (say!(language, "Tag vocabulary", "Словарь тегов"), self.audit_tags(Window::default()).await?)
            }
            "review_queue" => (
                say!(language, "Review queue", "Очередь проверки"),
                json!({ "suggestions": self.suggestions(&self.findings().await?).await? }),
            ),
            "semantic_links" => {
                let map = self.map().await?;
                let pair = |(a, b, score)| {
                    json!([
                        format!("[[{}]] ↔ [[{}]]", vault.path(a), vault.path(b)),
                        crate::rounded(score),
                        map.shared_words(a, b)
                    ])
                };
                let pairs: Value = self.unlinked_bridges(&map).into_iter().take(limit).map(pair).collect();
                (say!(language, "Notes alike but not linked", "Похожие заметки без ссылок"), json!({ "pairs": pairs }))
            }
            "yaml_suggestions" => {
                let map = self.map().await?;
                let suggested = (0..vault.notes.len())
                    .map(|note| (vault.path(note), Value::from_iter(self.suggested_properties(&map, note))));
                let notes: Value = suggested.filter(|(_, properties)| *properties != json!({})).take(limit).collect();
                (say!(language, "Suggested properties", "Предлагаемые свойства"), json!({ "notes": notes }))
            }
            "bases_plan" => {
                let view = |filter: String, count: usize| json!({ "filter": filter, "notes": count });
                let domains = tally(vault.notes.iter().flat_map(|note| note.domains()))
                    .into_iter()
                    .map(|(name, count)| view(format!("domains.contains({name:?})"), count));
                let roles = tally(vault.notes.iter().filter_map(|note| note.role()))
                    .into_iter()
                    .map(|(name, count)| view(format!("role == {name:?}"), count));
                let tags = tally(vault.notes.iter().flat_map(|note| &note.tags))
                    .into_iter()
                    .map(|(name, count)| view(format!("file.hasTag({name:?})"), count));
                let columns: Value = tally(
                    vault.notes.iter().flat_map(|note| &note.front.properties).map(|property| property.key.clone()),
                )
                .into_iter()
                .collect();
                let views = json!({ "by_area": domains.collect::<Value>(), "by_role": roles.collect::<Value>(), "by_tag": tags.collect::<Value>(), "columns": columns });
                (say!(language, "Views for Obsidian Bases", "Представления для Obsidian Bases"), views)
            }
            other => return Err(Status::invalid_argument(format!("there is no report `{other}`"))),
        };
        Ok((document(title, &sections, limit), json!({})))
    }

    /// A saved report is kept in the workspace. It also becomes a file only for the user of the machine.
    pub async fn build_report(&self, request: ReportRequest) -> Result<Value> {
        let (markdown, rest) = self.report(&request).await?;
        if !request.write {
            return Ok(if text(&rest, "markdown").is_empty() { json!(markdown) } else { rest });
        }
        self.caller.require(Scope::Write)?;
        let folder = if request.report == "context_pack" { PACKS } else { REPORTS };
        let name = sightline_documents::shorten(&request.title, 80)
            .replace(|letter: char| !letter.is_alphanumeric() && !" -_".contains(letter), "-");
        let wanted = if request.path.is_empty() {
            format!("{folder}{}.md", if name.trim().is_empty() { &request.report } else { name.trim() })
        } else {
            request.path
        };
        let Some(path) = relative_path(&wanted).ok().filter(|path| path.starts_with(folder) && path.ends_with(".md"))
        else {
            return Ok(
                json!({ "status": "blocked", "path": wanted, "reason": format!("it can only be saved as a `.md` file under {folder}") }),
            );
        };
        if let Some(root) = self.folder().filter(|_| self.caller.local) {
            sightline_files::replace(&writes::inside(&root, &path)?, markdown.as_bytes())
                .map_err(|error| Status::failed_precondition(format!("`{path}` cannot be written: {error}")))?;
        }
        let mut batch = Batch::default();
        batch.put(&Report { path: path.clone(), markdown, created_at: now_ms() });
        self.records.commit(batch).await?;
        Ok(merged(json!({ "status": "written", "path": path }), rest))
    }

    pub async fn read_report(&self, question: Question) -> Result<Value> {
        let path = relative_path(&question.path).map_err(Status::invalid_argument)?;
        let report = self.records.get::<Report>(&path).await?;
        Ok(json!(report.ok_or_else(|| Status::not_found(format!("no report was saved as `{path}`")))?.markdown))
    }
}
