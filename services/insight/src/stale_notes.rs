//! Notes and approved memories that name what a diff removes.

use sightline_proto::Caller;
use sightline_proto::catalog::Source;
use sightline_proto::graph::{self, Finding, LookUpRequest, Reached, Selector, Symbol};
use sightline_proto::insight::Note;

use crate::{InsightService, Result};

/// A plain word in a note may as well be a command or a key.
fn is_compound(name: &str) -> bool {
    name.chars().skip(1).any(|letter| matches!(letter, '_' | '.' | ':') || letter.is_uppercase())
}

/// Whether the name lives on: the diff declares it again, or code or configuration spells it.
fn survives(seed: &Symbol, reached: &Reached) -> bool {
    reached.seeds.iter().any(|other| other.via == "added" && other.name == seed.name)
        || reached.mentions.iter().any(|it| it.name == seed.name && it.kind != "document")
}

impl InsightService {
    /// Notes among `changed_files` are the author's own concern.
    pub async fn stale_notes(
        &self,
        caller: &Caller,
        source: &Source,
        reached: &Reached,
        notes: &[Note],
        changed_files: &[String],
    ) -> Result<Vec<Finding>> {
        let mut suspects = Vec::new();
        for seed in reached.seeds.iter().filter(|seed| seed.via == "removed") {
            for note in notes.iter().filter(|note| !changed_files.contains(&note.path)) {
                let name = note.mentions.iter().find(|name| seed.mentions.contains(name) && is_compound(name));
                suspects.extend(name.filter(|_| !survives(seed, reached)).map(|name| (note, name, seed)));
            }
        }
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let graph = Some(Selector { source_name: source.id.clone(), ..Selector::default() });
        let names = suspects.iter().map(|(_, name, _)| (*name).clone()).collect();
        let request = LookUpRequest { graph, names, ..LookUpRequest::default() };
        let bearers = graph::client(self.bus.channel(caller)).look_up(request).await?.into_inner().referents;
        suspects.retain(|(_, name, seed)| bearers.iter().all(|bearer| bearer.name != **name || bearer.id == seed.id));
        let finding = |(note, name, seed): (&Note, &String, &Symbol)| Finding {
            rule: "stale-note".to_owned(),
            file: note.path.clone(),
            line: note.line,
            message: format!(
                "this {} names {name}, which was {}",
                note.kind,
                seed.change.as_deref().unwrap_or("removed")
            ),
            ..Finding::default()
        };
        Ok(suspects.into_iter().map(finding).collect())
    }
}
