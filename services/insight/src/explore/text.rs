//! An exploration as Markdown, within its budget.

use std::collections::HashMap;
use std::fmt::Write;

use sightline_paging::Budget;
use sightline_paging::markdown::Section;
use sightline_proto::catalog::Source;
use sightline_proto::graph::{Chain, NodeSummary};
use sightline_proto::insight::{Excerpt, Exploration};
use sightline_syntax::{language_of, text::decode};

use crate::impact::distinct;
use crate::markdown::{clip, code, fence};
use crate::render::note_line;
use crate::{InsightService, Result};

/// Most answers are filled from fewer files.
const FILES_AT_ONCE: usize = 12;
const LINE_BYTES: usize = 240;
/// An excerpt with less room than this is left out instead.
const MIN_EXCERPT_BYTES: usize = 200;

impl InsightService {
    pub(super) async fn write(
        &self,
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

        let paths = distinct(wanted.iter().map(|excerpt| &excerpt.path));
        let mut contents = HashMap::new();
        for mut excerpt in wanted.iter().cloned() {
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
            if !contents.contains_key(&*excerpt.path) {
                let unread = paths.iter().copied().skip_while(|path| *path != excerpt.path);
                let next: Vec<&str> = unread.filter(|path| !contents.contains_key(path)).take(FILES_AT_ONCE).collect();
                contents.extend(next.iter().copied().zip(self.bus.read_files(source, answer.revision, &next).await?));
            }
            let data = &contents[&*excerpt.path].data;
            let file = language_of(&excerpt.path).map_or_else(|| decode(data), |it| it.text(data));
            let lines = lines_of(&file, &excerpt);
            match block(&lines, &excerpt, room) {
                Some((block, count)) => {
                    text += &block;
                    let shown: Vec<String> = lines[..count].iter().map(|line| clip(line, LINE_BYTES)).collect();
                    let end_line = excerpt.start_line.max(1) + count as u32 - 1;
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

fn lines_of<'a>(file: &'a str, excerpt: &Excerpt) -> Vec<&'a str> {
    let before = excerpt.start_line.saturating_sub(1) as usize;
    let mut starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', file.as_bytes()).map(|end| end + 1));
    let rest = &file[starts.nth(before).unwrap_or(file.len())..];
    rest.lines().take((excerpt.end_line as usize).saturating_sub(before)).collect()
}

/// The excerpt's numbered lines, as many as fit in `room`, and their count.
fn block(lines: &[&str], excerpt: &Excerpt, room: usize) -> Option<(String, usize)> {
    let name = excerpt
        .id
        .as_deref()
        .and_then(|id| id.split_once("::"))
        .map(|(_, name)| format!(" {}", code(name.trim_start_matches("class::"))));
    let heading = format!("\n### {}{}\n", code(&excerpt.path), name.unwrap_or_default());
    let fence = fence(&lines.join("\n"));
    let (mut body, mut count) = (String::new(), 0);
    for (number, line) in (excerpt.start_line.max(1)..).zip(lines) {
        let line = format!("{number} {}\n", clip(line, LINE_BYTES));
        if heading.len() + body.len() + line.len() + 2 * fence.len() + 32 > room {
            let _ = writeln!(body, "… to line {}", excerpt.end_line);
            break;
        }
        body += &line;
        count += 1;
    }
    (count > 0).then(|| (format!("{heading}{fence}\n{body}{fence}\n"), count))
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
