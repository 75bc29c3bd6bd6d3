//! The vault's hygiene: orphans, broken links, duplicates and the like.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sightline_documents::front_matter::strings;
use sightline_proto::Status;
use sightline_proto::knowledge::{Question, Window};
use sightline_store::now_ms;

use crate::desk::Desk;
use crate::vault::{Vault, name_key};
use crate::{Result, rounded, tally};

const LISTED: usize = 100;
const THIN_WORDS: usize = 40;
const LONG_WORDS: usize = 1800;
const STALE_MS: i64 = 180 * 86_400_000;
const NEAR_DUPLICATE: f64 = 0.88;

/// Titles are compared with their neighbours in forward and in backward order, not with all others.
fn near_duplicates(vault: &Vault, by_title: &BTreeMap<String, Vec<usize>>) -> Vec<Value> {
    let forward: Vec<&String> = by_title.keys().collect();
    let mut backward = forward.clone();
    backward.sort_by(|a, b| a.chars().rev().cmp(b.chars().rev()));
    let digits = |title: &str| title.replace(|letter: char| !letter.is_ascii_digit(), "");
    let mut found = BTreeMap::new();
    for order in [forward, backward] {
        for (place, a) in order.iter().enumerate() {
            // Numbered and dated titles differ on purpose.
            for b in order.iter().skip(place + 1).take(3).filter(|b| digits(a) == digits(b)) {
                let score = strsim::normalized_damerau_levenshtein(a, b);
                found.extend(
                    (score >= NEAR_DUPLICATE).then(|| ((by_title[*a.min(b)][0], by_title[*a.max(b)][0]), score)),
                );
            }
        }
    }
    let pair = |((a, b), score): ((usize, usize), f64)| json!({ "a": vault.path(a), "b": vault.path(b), "score": rounded(score as f32), "reason": "similar_title" });
    found.into_iter().map(pair).collect()
}

/// Every finding, uncut, by the name of its rule.
fn findings(vault: &Vault) -> BTreeMap<&'static str, Vec<Value>> {
    let notes = |test: &dyn Fn(usize) -> bool| {
        (0..vault.notes.len()).filter(|note| test(*note)).map(|note| json!(vault.path(note))).collect()
    };
    let links = |note: usize| (!vault.incoming[note].is_empty(), !vault.outgoing[note].is_empty());
    let mut by_title: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    vault
        .notes
        .iter()
        .enumerate()
        .for_each(|(index, note)| by_title.entry(name_key(note.title())).or_default().push(index));
    let namesakes = by_title.iter().filter(|(_, notes)| notes.len() > 1);
    BTreeMap::from([
        ("orphan_notes", notes(&|note| links(note) == (false, false))),
        ("dead_ends", notes(&|note| links(note) == (true, false))),
        ("source_only", notes(&|note| links(note) == (false, true))),
        ("thin_notes", notes(&|note| vault.notes[note].words < THIN_WORDS)),
        ("long_notes", notes(&|note| vault.notes[note].words > LONG_WORDS)),
        ("stale_notes", notes(&|note| (1..now_ms() - STALE_MS).contains(&vault.files[vault.path(note)].modified_ms))),
        ("broken_links", vault.broken_links.iter().map(|link| json!(link)).collect()),
        ("broken_anchors", vault.broken_anchors.iter().map(|link| json!(link)).collect()),
        (
            "exact_duplicate_titles",
            namesakes.map(|(key, notes)| json!([key, vault.paths(notes.iter().copied())])).collect(),
        ),
        ("near_duplicate_titles", near_duplicates(vault, &by_title)),
    ])
}

impl Desk {
    /// [`findings`], with those that need the code graph.
    pub async fn findings(&self) -> Result<BTreeMap<&'static str, Vec<Value>>> {
        let mut found = findings(&self.vault);
        found.insert("dead_references", self.dead_references().await?);
        Ok(found)
    }

    pub async fn suggestions(&self, found: &BTreeMap<&str, Vec<Value>>) -> Result<Vec<Value>> {
        let (map, language) = (self.map().await?, self.language);
        let suggest = |action: &str, source: &Value, target: &Value, priority: &str, why: String| json!({ "action": action, "source": source, "target": target, "priority": priority, "why": why });
        let (mut all, first) = (Vec::new(), |rule: &str| found[rule].iter().take(20));
        let nearest = |path: &Value| {
            let note = self.vault.at(path.as_str()?)?;
            map.neighbours[note]
                .iter()
                .find(|near| near.words > 0.1 && !self.vault.are_linked(note, near.note))
                .map(|near| json!(self.vault.path(near.note)))
        };
        all.extend(first("broken_links").map(|link| {
            suggest(
                "fix_link",
                &link["source"],
                &link["target"],
                "high",
                say!(language, "No file has this name.", "Файла с таким именем нет."),
            )
        }));
        all.extend(first("dead_references").map(|dead| {
            let why = say!(language, "The code that it names is gone.", "Названного кода больше нет.");
            suggest("fix_reference", &dead["source"], &dead["target"], "high", why)
        }));
        all.extend(first("near_duplicate_titles").map(|pair| {
            suggest(
                "review_duplicate",
                &pair["a"],
                &pair["b"],
                "medium",
                say!(language, "The titles are nearly the same.", "Названия почти совпадают."),
            )
        }));
        all.extend(first("orphan_notes").map(|path| match nearest(path) {
            Some(near) if found["thin_notes"].contains(path) => suggest(
                "attach_context",
                path,
                &near,
                "medium",
                say!(
                    language,
                    "It is short and unlinked, and this note is on its subject.",
                    "Заметка короткая и без ссылок, а эта — на ту же тему."
                ),
            ),
            Some(near) => suggest(
                "suggest_link",
                path,
                &near,
                "medium",
                say!(
                    language,
                    "It has no links, and this note is the nearest.",
                    "У заметки нет ссылок, а эта — самая близкая."
                ),
            ),
            None => suggest(
                "connect_or_archive",
                path,
                &Value::Null,
                "low",
                say!(
                    language,
                    "It has no links, and nothing is near it.",
                    "У заметки нет ни ссылок, ни близких заметок."
                ),
            ),
        }));
        all.extend(self.unlinked_bridges(&map).into_iter().take(20).map(|(a, b, _)| {
            let words = map.shared_words(a, b).join(", ");
            suggest(
                "add_semantic_link",
                &json!(self.vault.path(a)),
                &json!(self.vault.path(b)),
                "low",
                say!(language, "Alike but not linked: {words}.", "Похожи, но не связаны: {words}."),
            )
        }));
        all.extend(first("long_notes").map(|path| {
            suggest(
                "split",
                path,
                &Value::Null,
                "low",
                say!(language, "Over {LONG_WORDS} words.", "Больше {LONG_WORDS} слов."),
            )
        }));
        all.truncate(LISTED);
        Ok(all)
    }

    pub async fn scan(&self, _: Window) -> Result<Value> {
        self.source()?;
        let (vault, found) = (&self.vault, self.findings().await?);
        let tags = tally(vault.notes.iter().flat_map(|note| &note.tags));
        let properties =
            tally(vault.notes.iter().flat_map(|note| &note.front.properties).map(|property| &property.key));
        let count = |rule: &str| found[rule].len();
        let mut answer = json!({
            "summary": {
                "notes": vault.notes.len(), "links": vault.outgoing.iter().map(Vec::len).sum::<usize>(),
                "broken_links": count("broken_links"), "broken_anchors": count("broken_anchors"), "orphans": count("orphan_notes"),
                "dead_references": count("dead_references"), "dead_ends": count("dead_ends"), "source_only": count("source_only"), "thin_notes": count("thin_notes"),
                "long_notes": count("long_notes"), "stale_notes": count("stale_notes"), "tags": tags.len(), "properties": properties.len(),
            },
            "top_tags": tags[..tags.len().min(LISTED)],
            "top_properties": properties[..properties.len().min(LISTED)],
            "folders": tally(vault.notes.iter().map(|note| note.folder())).iter().take(LISTED).collect::<Vec<_>>(),
            "roles": tally(vault.notes.iter().map(|note| note.role().unwrap_or_else(|| "untyped".to_owned()))),
            "suggestions": self.suggestions(&found).await?,
        });
        for (rule, items) in &found {
            let items = items.iter().take(LISTED);
            answer[rule] = match *rule {
                "exact_duplicate_titles" => {
                    items.map(|pair| (pair[0].as_str().unwrap_or_default(), pair[1].clone())).collect()
                }
                _ => items.cloned().collect(),
            };
        }
        Ok(answer)
    }

    pub async fn check_rule(&self, question: Question) -> Result<Value> {
        let mut found = self.findings().await?;
        let known = found.keys().copied().collect::<Vec<_>>().join(", ");
        found.retain(|rule, _| match question.rule.as_str() {
            "" | "all" => true,
            "orphans" => *rule == "orphan_notes",
            "duplicates" => rule.ends_with("duplicate_titles"),
            named => named == *rule,
        });
        if found.is_empty() {
            return Err(Status::invalid_argument(format!("`rule` must be all, orphans, duplicates or one of {known}")));
        }
        let path = if question.path.is_empty() {
            None
        } else {
            Some(self.vault.path(self.vault.find(&question.path)?).to_owned())
        };
        found
            .values_mut()
            .for_each(|items| items.retain(|item| path.as_ref().is_none_or(|path| strings(item).contains(path))));
        let issues: usize = found.values().map(Vec::len).sum();
        found.values_mut().for_each(|items| items.truncate(LISTED));
        Ok(
            json!({ "status": if issues == 0 { "ok" } else { "warning" }, "rule": question.rule, "path": path, "issue_count": issues, "results": found }),
        )
    }
}
