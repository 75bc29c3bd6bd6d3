//! What in the stored artifacts is worth a review.

use serde_json::{Value, json};
use sightline_documents::markdown::Note;
use sightline_documents::{Lines, shorten};
use sightline_proto::knowledge::Window;

use crate::desk::Desk;
use crate::map::relations::content;
use crate::records::Artifact;
use crate::review::{Intent, Kind};
use crate::vault::statements::{DEFINING, Mark, sentences, units};
use crate::{Result, blocking, bounded, counts, merged};

const NEWEST_ARTIFACTS: usize = 100;
const UNITS_PER_ARTIFACT: usize = 2000;
const KNOWLEDGE_PER_ARTIFACT: usize = 3;
const REVIEWABLE: usize = 2;
const CAUSAL: [&str; 9] = [
    " because ",
    " therefore ",
    " due to ",
    " caused ",
    " causes ",
    " so that ",
    " потому что ",
    " поэтому ",
    " из-за ",
];
const NORMATIVE: [&str; 9] =
    [" must ", " should ", " never ", " always ", " должен ", " должны ", " нельзя ", " всегда ", " никогда "];
/// An agent thinking aloud.
const PLANNING: [&str; 7] = ["i will ", "i'll ", "let me ", "let's ", "i need to ", "сейчас я ", "давай"];

struct Candidate {
    text: String,
    line: u32,
    heading: String,
    mark: Option<Mark>,
    reasons: Vec<&'static str>,
}

impl Candidate {
    fn score(&self) -> usize {
        self.reasons.len() + usize::from(self.mark.is_some())
    }
}

fn artifact_type(artifact: &Artifact) -> &'static str {
    let (kind, content) = (artifact.source_kind.to_lowercase(), &artifact.content);
    let has = |words: &[&str]| words.iter().any(|word| kind.contains(word));
    match () {
        () if has(&["calibr", "trace"]) => "agent_trace",
        () if has(&["chat", "conversation", "dialog"]) => "chat_log",
        () if has(&["log"]) => "activity_log",
        () if has(&["research"]) || content.matches("://").count() >= 3 => "research_log",
        () if content.matches("\n#").count() >= 2 && content.split_whitespace().count() > 700 => "draft_or_longform",
        () if content.contains("- [ ] ") || content.contains("TODO") => "task_note",
        () => "artifact",
    }
}

/// A sentence counts if it is labelled, or gives two signs of being a lasting claim.
fn candidates(artifact: &Artifact) -> Vec<Candidate> {
    let text = artifact.content.replace("\r\n", "\n");
    let mut found = Vec::new();
    // A trace's lessons come from its checks.
    let most = if artifact_type(artifact) == "agent_trace" { 0 } else { UNITS_PER_ARTIFACT };
    for unit in units(&text, &Note::parse(&text), &Lines::new(&text)).into_iter().take(most) {
        let whole = unit.text();
        for (place, sentence) in sentences(&whole).into_iter().enumerate() {
            let (lower, mark) = (sentence.to_lowercase(), if place == 0 { unit.mark } else { Mark::of(sentence) });
            let has = |cues: &[&str]| cues.iter().any(|cue| lower.contains(cue));
            let signs = [
                (mark.is_some(), "explicit_marker"),
                (has(&CAUSAL), "causal_or_explanatory"),
                (has(&DEFINING), "definition"),
                (has(&NORMATIVE), "normative_boundary"),
                (sentence.chars().count() >= 80, "substantive_length"),
            ];
            let reasons = signs.into_iter().filter_map(|(holds, reason)| holds.then_some(reason)).collect();
            let candidate = Candidate {
                text: shorten(sentence, 400),
                line: unit.line,
                heading: unit.heading.to_owned(),
                mark,
                reasons,
            };
            let is_noise =
                sentence.split(' ').count() < 4 || sentence.ends_with(['?', ':']) || mark.is_none() && has(&PLANNING);
            found.extend((candidate.score() >= REVIEWABLE && !is_noise).then_some(candidate));
        }
    }
    found
}

fn quality(artifact: &Artifact, candidate: &Candidate) -> Value {
    json!({ "status": "reviewable", "score": candidate.score(), "reasons": candidate.reasons, "artifact_type": artifact_type(artifact) })
}

impl Desk {
    async fn inbox(&self, window: &Window) -> Result<Vec<(Artifact, Vec<Candidate>)>> {
        let (mut artifacts, mut skip) = (Vec::new(), 0);
        while artifacts.len() < NEWEST_ARTIFACTS {
            let page: Vec<Artifact> = self.records.newest(skip, NEWEST_ARTIFACTS).await?;
            if page.is_empty() {
                break;
            }
            skip += page.len();
            let passes = |filter: &str, own: &str| filter.is_empty() || filter == own;
            artifacts.extend(page.into_iter().filter(|artifact| {
                passes(&window.source_kind, &artifact.source_kind) && passes(&window.batch_id, &artifact.batch_id)
            }));
        }
        blocking(move || {
            artifacts
                .into_iter()
                .map(|artifact| (candidates(&artifact), artifact))
                .map(|(found, artifact)| (artifact, found))
                .collect()
        })
        .await
    }

    fn intents_of(&self, artifact: &Artifact, found: &[Candidate], kind: Kind) -> Vec<Intent> {
        let mut chosen: Vec<&Candidate> =
            found.iter().filter(|candidate| kind == Kind::KnowledgeCandidate || candidate.mark.is_some()).collect();
        if kind == Kind::KnowledgeCandidate {
            chosen.sort_by_key(|candidate| std::cmp::Reverse(candidate.score()));
            chosen.truncate(KNOWLEDGE_PER_ARTIFACT);
        }
        let intent = |candidate: &Candidate| {
            let shared = json!({
                "artifact_id": artifact.id, "line": candidate.line, "summary": candidate.text, "evidence": candidate.text,
                "review_quality": quality(artifact, candidate), "source": "agent_workspace",
            });
            let own = match candidate.mark.filter(|_| kind == Kind::MemoryCandidate) {
                Some(mark) => {
                    json!({ "memory_type": mark.memory_type(), "event_type": mark.name(), "signals": candidate.reasons })
                }
                None => json!({
                    "title": artifact.title, "source_kind": artifact.source_kind, "artifact_type": artifact_type(artifact),
                    "chunk_id": format!("{}:{}", artifact.id, candidate.line), "heading": candidate.heading,
                }),
            };
            let why = say!(
                self.language,
                "Stated in “{}”, line {}.",
                "Сказано в «{}», строка {}.",
                artifact.title,
                candidate.line
            );
            Intent::new(
                kind,
                merged(shared, own),
                if candidate.score() > REVIEWABLE { "high" } else { "medium" },
                shorten(&candidate.text, 100),
                why,
            )
        };
        chosen.into_iter().map(intent).collect()
    }

    pub async fn inbox_intents(&self, kinds: &[Kind], window: &Window) -> Result<Vec<Intent>> {
        let mut intents = Vec::new();
        let of_artifacts: Vec<Kind> = kinds
            .iter()
            .copied()
            .filter(|kind| matches!(kind, Kind::MemoryCandidate | Kind::KnowledgeCandidate))
            .collect();
        if !of_artifacts.is_empty() && window.trace_id.is_empty() {
            for (artifact, found) in self.inbox(window).await? {
                intents.extend(of_artifacts.iter().flat_map(|kind| self.intents_of(&artifact, &found, *kind)));
            }
        }
        if kinds.contains(&Kind::CalibrCard) && ["", "calibr_trace"].contains(&window.source_kind.as_str()) {
            intents.extend(self.lesson_intents(window).await?);
        }
        Ok(intents)
    }

    pub async fn analyze_inbox(&self, window: Window) -> Result<Value> {
        let (inbox, limit) = (self.inbox(&window).await?, bounded(window.limit, 20, 100));
        let (mut events, mut relations, mut knowledge, mut summaries) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (artifact, found) in &inbox {
            let marked: Vec<(Mark, &Candidate)> =
                found.iter().filter_map(|candidate| Some((candidate.mark?, candidate))).collect();
            events.extend(marked.iter().map(|(mark, candidate)| {
                json!({ "artifact_id": artifact.id, "event_type": mark.name(), "evidence": candidate.text, "line": candidate.line, "review_quality": quality(artifact, candidate) })
            }));
            for [(cause, before), (effect, after)] in marked.array_windows() {
                let relation =
                    cause.leads_to(*effect).filter(|_| !content(&before.text).is_disjoint(&content(&after.text)));
                relations.extend(relation.map(|relation| json!({ "artifact_id": artifact.id, "relation": relation, "evidence": format!("{} -> {}", before.text, after.text) })));
            }
            knowledge.extend(
                self.intents_of(artifact, found, Kind::KnowledgeCandidate)
                    .into_iter()
                    .map(|intent| merged(json!({ "id": intent.id }), intent.payload)),
            );
            summaries.push(merged(
                artifact.summary(),
                json!({ "artifact_id": artifact.id, "artifact_type": artifact_type(artifact), "events": marked.len() }),
            ));
        }
        let first = |items: &[Value]| items[..items.len().min(limit)].to_vec();
        Ok(json!({
            "summary": { "artifacts": inbox.len(), "events": events.len(), "reviewable_events": events.len(), "knowledge_candidates": knowledge.len(), "relation_candidates": relations.len() },
            "event_counts": counts(events.iter().map(|event| crate::text(event, "event_type"))),
            "summaries": first(&summaries),
            "events": first(&events),
            "reviewable_events": first(&events),
            "knowledge_candidates": first(&knowledge),
            "relation_candidates": first(&relations),
            "causal_candidates": first(&relations),
        }))
    }
}
