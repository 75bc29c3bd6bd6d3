//! An intent as a reviewer sees it.

use serde_json::{Value, json};

use super::{Intent, Kind, paths_in};
use crate::desk::Desk;
use crate::{merged, text};

pub fn apply_arguments(id: &str, dry_run: bool) -> Value {
    json!({ "action": "apply_review_items", "item_ids": [id], "dry_run": dry_run })
}

impl Desk {
    fn question(&self, intent: &Intent) -> String {
        match intent.kind {
            Kind::Domain => say!(
                self.language,
                "Do these notes belong together under this name?",
                "Объединить эти заметки под таким названием?"
            ),
            Kind::MaterialType => {
                say!(self.language, "Is this a kind of note worth naming?", "Стоит ли назвать такой вид заметок?")
            }
            Kind::Role => say!(self.language, "Is the note of this kind?", "Заметка относится к этому виду?"),
            Kind::HierarchyLink | Kind::CausalLink => {
                say!(self.language, "Is this relation real?", "Эта связь действительно есть?")
            }
            Kind::MemoryCheck => {
                say!(self.language, "Does this memory still hold?", "Это воспоминание всё ещё верно?")
            }
            _ => say!(self.language, "Should agents recall this?", "Должны ли агенты это помнить?"),
        }
    }

    fn effect(&self, intent: &Intent) -> String {
        match intent.property() {
            Some(((key, _), _)) => {
                say!(self.language, "Sets `{key}` in front matter.", "Записывает `{key}` в свойства заметок.")
            }
            None if intent.kind == Kind::MemoryCheck => say!(
                self.language,
                "Accepting keeps the memory; rejecting revokes it.",
                "Если принять, воспоминание останется; если отклонить — будет отозвано."
            ),
            None => {
                say!(self.language, "Stores an approval; no note changes.", "Сохраняет одобрение; заметки не меняются.")
            }
        }
    }

    pub fn item(&self, intent: &Intent) -> Value {
        let sets = intent.property().map(|(property, _)| Value::from_iter([property]));
        let item = json!({
            "id": intent.id,
            "kind": intent.kind,
            "priority": intent.confidence,
            "confidence": intent.confidence,
            "title": intent.title,
            "why": intent.why,
            "evidence": intent.payload["evidence"],
            "name": intent.kind.name_key().map(|key| &intent.payload[key]),
            "preview": { "stores": intent.item_type(), "sets_in_each_path": sets },
            "approval": { "tool": "agent_workspace", "arguments": apply_arguments(&intent.id, true) },
            "human": self.question(intent),
            "display": self.effect(intent),
        });
        let paths = paths_in(&intent.payload);
        let own = match intent.kind {
            Kind::MemoryItem => {
                json!({ "paths": paths, "evidence_trace": [], "summary": intent.payload["summary"], "payload": intent.payload })
            }
            _ if intent.kind.is_of_vault() => {
                json!({ "evidence_trace": [{ "label": "notes", "value": paths.len(), "weight": intent.confidence }], "paths": paths })
            }
            _ => json!({ "summary": intent.payload["summary"], "payload": intent.payload }),
        };
        merged(item, own)
    }

    pub fn card(&self, number: usize, intent: &Intent) -> Value {
        let mut related = paths_in(&intent.payload);
        related.truncate(3);
        json!({
            "number": number,
            "review_id": intent.id,
            "kind": intent.kind,
            "priority": intent.confidence,
            "decision": intent.title,
            "question": self.question(intent),
            "why": intent.why,
            "evidence": sightline_documents::shorten(text(&intent.payload, "evidence"), 200),
            "related_notes": related,
            "effect": self.effect(intent),
            "dry_run_arguments": apply_arguments(&intent.id, true),
            "apply_arguments": apply_arguments(&intent.id, false),
            "text": format!("{number}. {}", intent.title),
        })
    }

    pub fn cards(&self, intents: &[Intent]) -> Vec<Value> {
        intents.iter().zip(1..).map(|(intent, number)| self.card(number, intent)).collect()
    }
}
