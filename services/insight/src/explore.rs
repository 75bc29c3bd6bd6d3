//! Answers a question with the code that matters most, how it connects, and what the team wrote about it.

use std::collections::HashMap;
use std::fmt::Write;

use sightline_documents::mentions::mentions;
use sightline_paging::Budget;
use sightline_paging::markdown::Section;
use sightline_proto::catalog::{self, ReadFileRequest, Source};
use sightline_proto::graph::{self, Chain, ConnectRequest, Connections, Selector};
use sightline_proto::insight::{Excerpt, Exploration, ExploreRequest, Note};
use sightline_proto::search::{self, Hit, Query};
use sightline_proto::{Caller, Status};
use sightline_syntax::{language_of, text::decode};

use crate::impact::distinct;
use crate::markdown::{clip, code, fence};
use crate::render::note_line;
use crate::{InsightService, Result};

const BUDGETS: std::ops::RangeInclusive<u32> = 500..=200_000;
const CODE_HITS: u32 = 24;
const NOTE_HITS: u32 = 3;
const LINE_BYTES: usize = 240;
/// An excerpt with less room than this is left out instead.
const MIN_EXCERPT_BYTES: usize = 200;

impl InsightService {
    pub async fn explore(&self, caller: &Caller, request: ExploreRequest) -> Result<Exploration> {
        if request.query.trim().is_empty() || !BUDGETS.contains(&request.budget) {
            return Err(Status::invalid_argument(format!(
                "`query` must not be blank, and `budget` must be {} to {} bytes",
                BUDGETS.start(),
                BUDGETS.end()
            )));
        }
        let source = self.source(caller, &request.source_name).await?;
        let caller = &caller.pinned_to(&source);
        let find = async |kind: &str, top_k| {
            let query = Query {
                query: request.query.clone(),
                top_k,
                source_name: source.id.clone(),
                kind: kind.to_owned(),
                per_file: 3,
                ..Query::default()
            };
            search::client(self.bus.channel(caller)).find(query).await.map(|hits| hits.into_inner())
        };
        let (found, written) = (find("code", CODE_HITS).await?, find("notes", NOTE_HITS).await?);
        let Connections { nodes, chains, .. } = self.connect(caller, &source, &request.query, &found.hits).await?;

        // What the question names comes before what merely matches it.
        let named = nodes.iter().filter(|node| node.from != node.id && node.line > 0);
        let named = named.map(|node| Excerpt {
            path: node.file.clone(),
            start_line: node.line,
            end_line: node.line_end,
            id: Some(node.id.clone()),
            text: None,
        });
        let excerpt = |hit: &Hit| Excerpt {
            path: hit.path.clone(),
            start_line: hit.start_line,
            end_line: hit.end_line,
            id: Some(hit.node_id.clone()).filter(|id| !id.is_empty()),
            text: None,
        };
        let wanted: Vec<Excerpt> = named.chain(found.hits.iter().map(excerpt)).collect();

        let mut answer = Exploration {
            revision: found.revision,
            warnings: found.warnings,
            call_paths: chains,
            ..Exploration::default()
        };
        answer.warnings.extend(source.stale.iter().map(|cause| format!("the index is stale: {cause}")));
        answer.notes = self
            .notes(
                caller,
                &source,
                &distinct(nodes.iter().take(10).flat_map(|node| &node.mentions)),
                &mut answer.warnings,
            )
            .await?;
        for hit in written.hits.into_iter().filter(|hit| hit.confidence != "weak") {
            if answer.notes.iter().all(|note| note.path != hit.path) {
                answer.notes.push(Note {
                    path: hit.path,
                    line: hit.snippet_line,
                    kind: "note".to_owned(),
                    mentions: Vec::new(),
                    excerpt: hit.snippet,
                });
            }
        }
        self.write(caller, &source, answer, wanted, request.budget as usize).await
    }

    async fn connect(&self, caller: &Caller, source: &Source, query: &str, hits: &[Hit]) -> Result<Connections> {
        let one_word = Some(query.trim()).filter(|word| !word.contains(' '));
        let names = mentions(query).into_iter().map(|(name, ..)| name).chain(one_word);
        let nodes = names
            .chain(hits.iter().take(12).map(|hit| hit.node_id.as_str()))
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect();
        let graph = Some(Selector { source_name: source.id.clone(), ..Selector::default() });
        Ok(graph::client(self.bus.channel(caller)).connect(ConnectRequest { graph, nodes }).await?.into_inner())
    }

    async fn write(
        &self,
        caller: &Caller,
        source: &Source,
        mut answer: Exploration,
        wanted: Vec<Excerpt>,
        budget: usize,
    ) -> Result<Exploration> {
        let mut text = format!("Revision {} of {}.\n", answer.revision, code(&source.name));
        text += &list("Warnings", answer.warnings.iter().map(|warning| code(warning)), budget / 10);
        let mut tail = list("Call paths", answer.call_paths.iter().map(chain_line), budget / 8);
        tail += &list("Notes", answer.notes.iter().map(note_line), budget / 6);
        let code_budget = budget.saturating_sub(tail.len() + (budget / 12).max(80));

        let (mut catalog, mut files) = (catalog::client(self.bus.channel(caller)), HashMap::new());
        for mut excerpt in wanted {
            for shown in answer.code.iter().filter(|shown| shown.path == excerpt.path) {
                if shown.start_line <= excerpt.start_line && excerpt.start_line <= shown.end_line {
                    excerpt.start_line = shown.end_line + 1;
                } else if excerpt.start_line < shown.start_line {
                    excerpt.end_line = excerpt.end_line.min(shown.start_line - 1);
                }
            }
            // No one excerpt may crowd out the rest.
            let room = code_budget.saturating_sub(text.len()).min((code_budget / 5).max(MIN_EXCERPT_BYTES * 2));
            if excerpt.start_line > excerpt.end_line || room < MIN_EXCERPT_BYTES {
                answer.left_out.extend((excerpt.start_line <= excerpt.end_line).then_some(excerpt));
                continue;
            }
            if !files.contains_key(&excerpt.path) {
                let request = ReadFileRequest {
                    source: source.id.clone(),
                    path: excerpt.path.clone(),
                    revision: answer.revision,
                };
                let data = catalog.read_file(request).await?.into_inner().data;
                files.insert(
                    excerpt.path.clone(),
                    language_of(&excerpt.path)
                        .map_or_else(|| decode(&data), |language| language.text(&data))
                        .into_owned(),
                );
            }
            match block(&files[&excerpt.path], &excerpt, room) {
                Some((block, end_line)) => {
                    text += &block;
                    let lines = files[&excerpt.path].lines().take(end_line as usize);
                    let lines = lines.skip(excerpt.start_line.saturating_sub(1) as usize);
                    let shown: Vec<String> = lines.map(|line| clip(line, LINE_BYTES)).collect();
                    answer.code.push(Excerpt { end_line, text: Some(shown.join("\n")), ..excerpt });
                }
                None => answer.left_out.push(excerpt),
            }
        }
        if answer.code.is_empty() && answer.left_out.is_empty() {
            text += "\nNo code matches. Try other words, or a symbol's name.\n";
        }
        text += &tail;
        let place = |excerpt: &Excerpt| {
            code(&excerpt.id.clone().unwrap_or_else(|| format!("{}:{}", excerpt.path, excerpt.start_line)))
        };
        text += &list(
            &format!("Left out ({})", answer.left_out.len()),
            answer.left_out.iter().map(place),
            budget.saturating_sub(text.len()),
        );
        Ok(Exploration { text, ..answer })
    }
}

/// The excerpt's numbered lines, as many as fit in `room`, and the last of them.
fn block(file: &str, excerpt: &Excerpt, room: usize) -> Option<(String, u32)> {
    let name = excerpt
        .id
        .as_deref()
        .and_then(|id| id.split_once("::"))
        .map(|(_, name)| format!(" {}", code(name.trim_start_matches("class::"))));
    let heading = format!("\n### {}{}\n", code(&excerpt.path), name.unwrap_or_default());
    let lines =
        || (1..).zip(file.lines()).filter(|(number, _)| (excerpt.start_line..=excerpt.end_line).contains(number));
    let fence = fence(&lines().map(|(_, line)| line).collect::<Vec<_>>().join("\n"));
    let (mut body, mut last) = (String::new(), None);
    for (number, line) in lines() {
        let line = format!("{number} {}\n", clip(line, LINE_BYTES));
        if heading.len() + body.len() + line.len() + 2 * fence.len() + 32 > room {
            let _ = writeln!(body, "… to line {}", excerpt.end_line);
            break;
        }
        body += &line;
        last = Some(number);
    }
    Some((format!("{heading}{fence}\n{body}{fence}\n"), last?))
}

fn chain_line(chain: &Chain) -> String {
    let names: Vec<String> = chain
        .ids
        .iter()
        .map(|id| code(id.split_once("::").map_or(id, |(_, name)| name.trim_start_matches("class::"))))
        .collect();
    names.join(" → ")
}

fn list(title: &str, lines: impl Iterator<Item = String>, room: usize) -> String {
    Section::bullets(title, lines).within(Budget::new(room))
}
