//! Derives the vault's intents from its map, leaving out what has been decided or is already so.

use std::collections::HashSet;

use serde_json::{Value, json};
use sightline_documents::front_matter::strings;

use super::{Intent, Kind, paths_in};
use crate::desk::Desk;
use crate::map::formats::Format;
use crate::map::{Area, Map, patterns};
use crate::records::Decision;
use crate::vault::statements::{Mark, Statement};
use crate::{tally, text};

/// An area with fewer clear members is shown on the map but not proposed, unless the vault is small.
const LEAST_AREA: usize = 3;
const SMALL_VAULT: usize = 30;

/// The share of the larger set that both have.
fn overlap(own: &HashSet<&str>, others: &[String]) -> f32 {
    others.iter().filter(|path| own.contains(path.as_str())).count() as f32 / own.len().max(others.len()).max(1) as f32
}

impl Desk {
    fn active(&self, kind: Kind) -> impl Iterator<Item = &Decision> {
        self.decisions_here().filter(move |decision| decision.item_type == kind.name())
    }

    /// The name that people gave to most of an area's notes, by approval or in front matter, if they did.
    pub fn given_name(&self, area: &Area) -> Option<String> {
        let members: HashSet<&str> = area.members.iter().map(|note| self.vault.path(*note)).collect();
        let approved = self.approvals("domain").flat_map(|approval| {
            let name = text(&approval.payload, "domain_name");
            paths_in(&approval.payload)
                .into_iter()
                .filter(|path| members.contains(path.as_str()))
                .map(move |path| (name.to_owned(), path))
        });
        let written = area.members.iter().flat_map(|note| {
            self.vault.notes[*note].domains().into_iter().map(|name| (name, self.vault.path(*note).to_owned()))
        });
        let named: HashSet<(String, String)> = approved.chain(written).collect();
        let (name, count) = tally(named.into_iter().map(|(name, _)| name)).into_iter().next()?;
        (count * 2 >= area.core.len().max(2)).then_some(name)
    }

    fn area_intent(&self, area: &Area) -> Option<Intent> {
        let given = self.given_name(area);
        let name = given.clone().unwrap_or_else(|| area.name.clone());
        let same_name = self.active(Kind::Domain).filter(|decision| text(&decision.payload, "domain_name") == name);
        let decided: HashSet<String> = same_name.flat_map(|decision| paths_in(&decision.payload)).collect();
        let is_open = |note: &&usize| {
            !decided.contains(self.vault.path(**note)) && !self.vault.notes[**note].domains().contains(&name)
        };
        let paths = self.vault.paths(area.core.iter().filter(is_open).copied());
        let least = if given.is_some() {
            1
        } else if self.vault.notes.len() < SMALL_VAULT {
            2
        } else {
            LEAST_AREA
        };
        let own: HashSet<&str> = paths.iter().copied().collect();
        let was_rejected = self
            .active(Kind::Domain)
            .any(|decision| decision.is_rejection && overlap(&own, &paths_in(&decision.payload)) >= 0.6);
        if paths.len() < least || was_rejected || given.is_none() && area.confidence() == "low" {
            return None;
        }
        let (count, terms, share) = (paths.len(), area.terms.join(", "), (area.cohesion * 100.0).round());
        let title = match given {
            Some(_) => {
                say!(self.language, "Add to the area “{name}” ({count})", "Добавить в область «{name}» ({count})")
            }
            None => say!(self.language, "Area “{name}” ({count} notes)", "Область «{name}» (заметок: {count})"),
        };
        let why = say!(
            self.language,
            "{share}% of these notes' links and likenesses stay among them.",
            "{share}% ссылок и сходств этих заметок остаются внутри группы."
        );
        let evidence = say!(self.language, "Shared words: {terms}", "Общие слова: {terms}");
        Some(Intent::new(
            Kind::Domain,
            json!({ "domain_name": name, "paths": paths, "evidence": evidence }),
            area.confidence(),
            title,
            why,
        ))
    }

    fn format_intent(&self, format: &Format) -> Option<Intent> {
        let paths = self.vault.paths(format.members.iter().copied());
        let own: HashSet<&str> = paths.iter().copied().collect();
        let is_decided =
            self.active(Kind::MaterialType).any(|decision| overlap(&own, &paths_in(&decision.payload)) >= 0.6);
        if is_decided || format.members.iter().all(|note| self.vault.notes[*note].role().is_some()) {
            return None;
        }
        let ((suggested, shape), count) = (format.kind.describe(self.language), paths.len());
        let usual = tally(format.members.iter().filter_map(|note| self.vault.notes[*note].role())).into_iter().next();
        let name = usual.filter(|(_, having)| having * 3 >= count).map_or(suggested, |(role, _)| role);
        let title = say!(self.language, "Format “{name}” ({count} notes)", "Формат «{name}» (заметок: {count})");
        let why =
            say!(self.language, "These notes are built alike: {shape}.", "Эти заметки устроены одинаково: {shape}.");
        let payload = json!({ "type_id": format.kind.id(), "type_name": name, "paths": paths, "evidence": shape });
        Some(Intent::new(Kind::MaterialType, payload, "medium", title, why))
    }

    /// A format's name reaches the notes it was given to, and later notes of the very same structure.
    fn role_intents(&self, map: &Map) -> Vec<Intent> {
        let (mut intents, mut seen) = (Vec::new(), HashSet::new());
        for approval in self.approvals("material_type") {
            let role = text(&approval.payload, "type_name");
            let alike = map.formats.iter().filter(|format| format.kind.id() == text(&approval.payload, "type_id"));
            let named = paths_in(&approval.payload).into_iter().filter_map(|path| self.vault.at(&path));
            for note in named.chain(alike.flat_map(|format| format.members.iter().copied())) {
                let (path, title) = (self.vault.path(note), self.vault.notes[note].title());
                if self.vault.notes[note].role().is_none()
                    && self.vault.notes[note].front.problem.is_none()
                    && seen.insert(note)
                {
                    let title = say!(self.language, "“{title}” is a {role}", "«{title}» — {role}");
                    let why = say!(
                        self.language,
                        "It has the format accepted in approval {}.",
                        "У неё формат, принятый в одобрении {}.",
                        approval.id
                    );
                    let payload = json!({ "path": path, "role": role, "evidence": approval.payload["evidence"] });
                    intents.push(Intent::new(Kind::Role, payload, "high", title, why));
                }
            }
        }
        intents
    }

    fn hierarchy_intents(&self, map: &Map) -> Vec<Intent> {
        let intent = |found: &crate::map::relations::Hierarchy| {
            let (parent, area) = (&self.vault.notes[found.parent], &map.areas[found.area]);
            let same_parent = self
                .active(Kind::HierarchyLink)
                .filter(|decision| text(&decision.payload, "parent_path") == parent.path);
            let decided: HashSet<String> =
                same_parent.flat_map(|decision| strings(&decision.payload["child_paths"])).collect();
            let children: Vec<_> =
                found.children.iter().filter(|edge| !decided.contains(self.vault.path(edge.to))).collect();
            let quoted = children
                .iter()
                .take(3)
                .map(|edge| format!("{}:{} [[{}]]", parent.path, edge.line, self.vault.notes[edge.to].title()));
            let (name, count) = (parent.title(), children.len());
            let payload = json!({
                "parent_path": parent.path,
                "child_paths": self.vault.paths(children.iter().map(|edge| edge.to)),
                "domain_name": self.given_name(area).unwrap_or_else(|| area.name.clone()),
                "relation": "parent_of",
                "evidence": format!("“{}” {}", parent.opening, quoted.collect::<Vec<_>>().join("; ")),
            });
            let title = say!(
                self.language,
                "“{name}” is the parent of {count} notes",
                "«{name}» — родитель для заметок: {count}"
            );
            let why = say!(
                self.language,
                "It introduces its area, and links to each of them.",
                "Она вводит в свою область и ссылается на каждую из них."
            );
            (count > 0).then(|| {
                Intent::new(Kind::HierarchyLink, payload, if found.is_titled { "high" } else { "medium" }, title, why)
            })
        };
        map.hierarchies.iter().filter_map(intent).collect()
    }

    fn quote(&self, note: usize, statement: &Statement) -> String {
        format!("“{}” ({}:{})", statement.text, self.vault.path(note), statement.line)
    }

    fn causal_intents(&self, map: &Map) -> Vec<Intent> {
        let intent = |cause: &crate::map::relations::Cause| {
            let quotes: Vec<String> =
                cause.quotes.iter().map(|(note, statement)| self.quote(*note, statement)).collect();
            let (from, to, relation) = (&self.vault.notes[cause.from], &self.vault.notes[cause.to], cause.relation);
            let payload = json!({ "source_path": from.path, "target_path": to.path, "relation": relation, "evidence": quotes.join(" -> ") });
            let why = match cause.quotes.len() {
                1 => say!(self.language, "The note itself names the cause.", "Заметка сама называет причину."),
                _ => say!(
                    self.language,
                    "Both statements are marked by their author, and speak of the same things.",
                    "Оба утверждения помечены автором и говорят об одном и том же."
                ),
            };
            let title = format!("{} → {} ({relation})", from.title(), to.title());
            Intent::new(Kind::CausalLink, payload, if cause.is_linked { "high" } else { "medium" }, title, why)
        };
        map.causes.iter().map(intent).collect()
    }

    fn memory_intents(&self, map: &Map) -> Vec<Intent> {
        let intent = |(index, statement): (usize, &Statement)| {
            let (memory_type, mark) = (statement.mark.memory_type(), statement.mark.name());
            let (days, risk) = match memory_type {
                "prospective" => (14, "high"),
                "semantic" => (180, "low"),
                _ => (if statement.mark == Mark::Problem { 30 } else { 90 }, "medium"),
            };
            let conflict =
                |(other, said): (usize, &Statement)| json!({ "path": self.vault.path(other), "evidence": said.text });
            let payload = json!({
                "source_path": self.vault.path(index),
                "line": statement.line,
                "memory_type": memory_type,
                "summary": statement.text,
                "evidence": self.quote(index, statement),
                "signals": [mark],
                "recall_context": [self.vault.notes[index].title()],
                "review_after": say!(self.language, "{days} days", "{days} дней"),
                "staleness_risk": risk,
                "conflict_candidates": patterns::conflicts(map, index, statement).take(3).map(conflict).collect::<Value>(),
                "evolution": {},
                "review_questions": [say!(self.language, "Is this still true?", "Это всё ещё верно?")],
            });
            let confidence = if matches!(statement.mark, Mark::Decision | Mark::Result) { "high" } else { "medium" };
            let why = say!(self.language, "The note states it as a {mark}.", "В заметке это оформлено как {mark}.");
            Intent::new(Kind::MemoryItem, payload, confidence, sightline_documents::shorten(&statement.text, 100), why)
        };
        let all = self
            .vault
            .notes
            .iter()
            .enumerate()
            .flat_map(|(index, note)| note.statements.iter().map(move |statement| (index, statement)));
        all.filter(|(_, statement)| statement.mark != Mark::Cause).map(intent).collect()
    }

    pub fn vault_intents(&self, map: &Map, kinds: &[Kind]) -> Vec<Intent> {
        let of_kind = |kind: &Kind| match kind {
            Kind::Domain => map.areas.iter().filter_map(|area| self.area_intent(area)).collect(),
            Kind::MaterialType => map.formats.iter().filter_map(|format| self.format_intent(format)).collect(),
            Kind::Role => self.role_intents(map),
            Kind::HierarchyLink => self.hierarchy_intents(map),
            Kind::CausalLink => self.causal_intents(map),
            Kind::MemoryItem => self.memory_intents(map),
            _ => Vec::new(),
        };
        kinds.iter().flat_map(of_kind).collect()
    }
}
