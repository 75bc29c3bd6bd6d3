//! An exploration as Markdown, within its budget.

use std::collections::HashMap;
use std::fmt::Write;

use sightline_paging::Budget;
use sightline_paging::markdown::Section;
use sightline_proto::Caller;
use sightline_proto::catalog::{self, ReadFileRequest, Source};
use sightline_proto::graph::{Chain, NodeSummary};
use sightline_proto::insight::{Excerpt, Exploration};
use sightline_syntax::{language_of, text::decode};

use crate::markdown::{clip, code, fence};
use crate::render::note_line;
use crate::{InsightService, Result};

const LINE_BYTES: usize = 240;
/// An excerpt with less room than this is left out instead.
const MIN_EXCERPT_BYTES: usize = 200;

impl InsightService {
    pub(super) async fn write(
        &self,
        caller: &Caller,
        source: &Source,
        mut answer: Exploration,
        wanted: Vec<Excerpt>,
        budget: usize,
    ) -> Result<Exploration> {
        let mut text = format!("Revision {} of {}.\n", answer.revision, code(&source.name));
        text += &list(
            "Warnings",
            answer.warnings.iter().map(|warning| code(warning)),
            (budget / 10).max(MIN_EXCERPT_BYTES),
        );
        text += &list("Flow", answer.flow.iter().map(step_line), budget / 8);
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

fn step_line(step: &NodeSummary) -> String {
    format!("{} {}", code(&step.name), code(&format!("{}:{}", step.file, step.line_start)))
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
