//! Intents are proposals that await review; decisions are what people made of them.

mod decide;
mod history;
mod learn;
mod present;
mod propose;
mod queue;
mod renames;

pub use queue::kinds_named;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sightline_documents::front_matter::strings;

use crate::{digest, text};

/// The payload keys that hold note paths.
const PATH_KEYS: [&str; 6] = ["path", "paths", "parent_path", "child_paths", "source_path", "target_path"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Whether an approved memory still holds, now that the code it names has changed.
    MemoryCheck,
    Domain,
    MaterialType,
    Role,
    HierarchyLink,
    CausalLink,
    MemoryItem,
    MemoryCandidate,
    KnowledgeCandidate,
    CalibrCard,
}

impl Kind {
    pub const OF_VAULT: [Kind; 6] =
        [Kind::Domain, Kind::MaterialType, Kind::Role, Kind::HierarchyLink, Kind::CausalLink, Kind::MemoryItem];
    pub const OF_INBOX: [Kind; 3] = [Kind::MemoryCandidate, Kind::KnowledgeCandidate, Kind::CalibrCard];

    pub fn all() -> impl Iterator<Item = Kind> {
        Kind::OF_VAULT.into_iter().chain(Kind::OF_INBOX).chain([Kind::MemoryCheck])
    }

    /// Its name, and how its ids start.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Kind::MemoryCheck => ("memory_check", "rq-check-"),
            Kind::Domain => ("domain", "rq-domain-"),
            Kind::MaterialType => ("material_type", "rq-material-type-"),
            Kind::Role => ("role", "rq-role-"),
            Kind::HierarchyLink => ("hierarchy_link", "rq-hierarchy-"),
            Kind::CausalLink => ("causal_link", "rq-causal-"),
            Kind::MemoryItem => ("memory_item", "rq-memory-item-"),
            Kind::MemoryCandidate => ("memory_candidate", "aw-memory-"),
            Kind::KnowledgeCandidate => ("knowledge_candidate", "aw-knowledge-"),
            Kind::CalibrCard => ("calibr_card", "aw-calibr-"),
        }
    }

    pub fn name(self) -> &'static str {
        self.names().0
    }

    pub fn is_of_vault(self) -> bool {
        Kind::OF_VAULT.contains(&self)
    }

    pub fn has_id(self, id: &str) -> bool {
        id.starts_with(self.names().1)
    }

    /// The kind of intent that a stored `item_type` came from.
    pub fn of_item_type(item_type: &str) -> Option<Kind> {
        match item_type {
            "memory_check" => Some(Kind::MemoryCheck),
            "agent_memory" => Some(Kind::MemoryCandidate),
            "agent_knowledge" => Some(Kind::KnowledgeCandidate),
            _ if item_type.starts_with("calibr") => Some(Kind::CalibrCard),
            _ => Kind::OF_VAULT.into_iter().find(|kind| kind.name() == item_type),
        }
    }

    /// The payload keys that make two items the same item.
    fn identifying_keys(self) -> &'static [&'static str] {
        match self {
            Kind::MemoryCheck => &["approval_uid", "code_states"],
            Kind::Domain => &["domain_name", "paths"],
            Kind::MaterialType => &["type_id"],
            Kind::Role => &["path", "role"],
            Kind::HierarchyLink => &["parent_path", "relation", "child_paths"],
            Kind::CausalLink => &["source_path", "target_path", "relation"],
            Kind::MemoryItem => &["source_path", "memory_type", "summary"],
            Kind::MemoryCandidate | Kind::KnowledgeCandidate => &["artifact_id", "summary"],
            Kind::CalibrCard => &["trace_id", "metric_type", "evidence"],
        }
    }

    /// The payload key that a reviewer may give another value.
    fn name_key(self) -> Option<&'static str> {
        match self {
            Kind::Domain => Some("domain_name"),
            Kind::MaterialType => Some("type_name"),
            Kind::Role => Some("role"),
            _ => None,
        }
    }

    /// The same for the same proposal, in any window, process or language.
    pub fn id_of(self, payload: &Value) -> String {
        let part = |key: &&str| {
            let mut values = strings(&payload[*key]);
            values.sort();
            values.join("\n")
        };
        let identity: Vec<String> = self.identifying_keys().iter().map(part).collect();
        self.names().1.to_owned() + &digest(&identity.join("\0"), if self.is_of_vault() { 10 } else { 14 })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intent {
    pub id: String,
    pub kind: Kind,
    /// What an approval stores.
    pub payload: Value,
    pub title: String,
    pub why: String,
    /// `high`, `medium` or `low`.
    pub confidence: String,
}

impl Intent {
    pub fn new(kind: Kind, payload: Value, confidence: &str, title: String, why: String) -> Intent {
        Intent { id: kind.id_of(&payload), kind, payload, title, why, confidence: confidence.to_owned() }
    }

    pub fn item_type(&self) -> &str {
        match self.kind {
            Kind::MemoryCandidate => "agent_memory",
            Kind::KnowledgeCandidate => "agent_knowledge",
            Kind::CalibrCard => text(&self.payload, "target_item_type"),
            kind => kind.name(),
        }
    }

    /// Lower is surer.
    fn doubt(&self) -> usize {
        ["high", "medium"].iter().position(|level| *level == self.confidence).unwrap_or(2)
    }

    /// The property that accepting it writes, with the notes that get it.
    fn property(&self) -> Option<((String, Value), Vec<String>)> {
        let property = match self.kind {
            Kind::Domain => ("domains".to_owned(), Value::from([self.payload["domain_name"].clone()])),
            Kind::Role => ("role".to_owned(), self.payload["role"].clone()),
            _ => return None,
        };
        Some((property, paths_in(&self.payload)))
    }
}

pub fn paths_in(payload: &Value) -> Vec<String> {
    PATH_KEYS.iter().flat_map(|key| strings(&payload[*key])).collect()
}

/// One line that says what a stored item is.
pub fn summary_of(item_type: &str, payload: &Value) -> String {
    let (field, count) = (|key| text(payload, key), |key: &str| payload[key].as_array().map_or(0, Vec::len));
    match Kind::of_item_type(item_type) {
        Some(Kind::Domain) => format!("{} ({})", field("domain_name"), count("paths")),
        Some(Kind::MaterialType) => format!("{} ({})", field("type_name"), count("paths")),
        Some(Kind::Role) => format!("{}: {}", field("path"), field("role")),
        Some(Kind::HierarchyLink) => format!("{} parent_of {}", field("parent_path"), count("child_paths")),
        Some(Kind::CausalLink) => format!("{} {} {}", field("source_path"), field("relation"), field("target_path")),
        _ => [field("summary"), field("proposed_change")].join(" ").trim().to_owned(),
    }
}
