//! An impact report as compact Markdown: totals first, then each list as far as it fits.

mod diagram;
mod summary;

use sightline_paging::markdown::{self, Section};
use sightline_paging::{Budget, Cursor};
use sightline_proto::graph::{Finding, Mention, Use};
use sightline_proto::insight::{Entry, ImpactReport, ImpactRequest, Note, TestCommand};

use crate::markdown::{code, count, fence};

/// How many times the room of another list these get.
const AFFECTED_WEIGHT: usize = 6;
const FINDINGS_WEIGHT: usize = 6;
const MENTIONS_WEIGHT: usize = 3;
/// Of one node's further uses, only the lines are given.
const MAX_USES_SHOWN: usize = 8;

/// Writes the text of the page at `cursor`, and cuts `affected` and `mentions` to that page.
pub fn page(mut report: ImpactReport, cursor: Cursor, request: &ImpactRequest) -> ImpactReport {
    report.total = report.affected.len() as u64;
    let mut head = if request.comment { "## Impact of this change\n\n" } else { "" }.to_owned();
    if !request.base.is_empty() || !request.diff.is_empty() {
        head += &format!("**{}.** ", count(report.findings.len() as u64, "finding"));
    }
    head += &summary::totals(&report);
    head.extend(summary::assurance(&report).iter().map(|line| format!("\n- {line}")));
    head += "\n";

    let own = report.source_name.as_str();
    let picture = (request.comment && cursor.offset == 0).then(|| (String::new(), diagram::diagram(&report)));
    let mut sections = vec![
        Section::bullets("Findings", report.findings.iter().map(finding)).weighted(FINDINGS_WEIGHT),
        Section::bullets("Warnings", report.warnings.iter().map(|warning| code(warning))),
        Section::bullets(
            "Not read",
            report.unread.iter().map(|file| format!("{}: {}", code(&file.path), code(&file.reason))),
        ),
        // It takes a row on every page, so that a cursor counts the same rows.
        Section::grouped("", request.comment.then(|| picture.unwrap_or_default())),
        Section::bullets("Seeds", report.seeds.iter().map(seed)),
    ];
    let paged_at = sections.len();
    sections
        .push(Section::grouped("", report.affected.iter().map(|entry| affected(entry, own))).weighted(AFFECTED_WEIGHT));
    sections.push(
        Section::grouped("Mentions that the graph could not place", report.mentions.iter().map(mention))
            .out_of(report.mention_count as usize)
            .weighted(MENTIONS_WEIGHT),
    );
    sections.extend(attachments(&report));

    let (text, page) = markdown::page(&head, &sections, cursor.at(report.revision), Budget::default());
    let affected = report.affected.drain(page.spans[paged_at].clone()).collect();
    let mentions = report.mentions.drain(page.spans[paged_at + 1].clone()).collect();
    ImpactReport { text, affected, mentions, next_cursor: page.next.map(|next| next.to_string()), ..report }
}

fn place(file: &str, line: u32) -> String {
    if line == 0 { code(file) } else { code(&format!("{file}:{line}")) }
}

fn in_source(name: &str, own: &str) -> String {
    if name == own { String::new() } else { format!(" in {}", code(name)) }
}

fn finding(finding: &Finding) -> String {
    let source = finding.source_name.as_ref().map(|name| in_source(name, "")).unwrap_or_default();
    format!("{}{source} ({}): {}", place(&finding.file, finding.line), finding.rule, code(&finding.message))
}

fn mention(mention: &Mention) -> (String, String) {
    (format!("\n{}", code(&mention.file)), format!("- L{} {}: {}", mention.line, mention.kind, code(&mention.text)))
}

/// An id with the place of its definition.
fn located(entry: &Entry) -> String {
    match entry.line {
        0 => code(&entry.id),
        line if entry.id.starts_with(&entry.file) => format!("{} L{line}", code(&entry.id)),
        line => format!("{} {}", code(&entry.id), place(&entry.file, line)),
    }
}

/// How it was reached, such as "calls `total`".
fn reason(entry: &Entry) -> String {
    let short = entry.from.split_once("::").map_or(entry.from.as_str(), |(path, rest)| {
        if rest.starts_with("__") || rest == "module" { path } else { rest }
    });
    match entry.via.strip_suffix(&entry.from).filter(|_| !entry.from.is_empty()) {
        Some(verb) => format!(": {verb}{}", code(short.trim_start_matches("class::"))),
        None if entry.via.is_empty() => String::new(),
        None => format!(": {}", entry.via),
    }
}

/// The lines of an entry's uses, as a list below it.
fn uses(entry: &Entry) -> String {
    let (shown, others) =
        entry.uses.split_at(entry.uses.iter().take(MAX_USES_SHOWN).take_while(|it| !it.text.is_empty()).count());
    let mut text: String =
        shown.iter().map(|Use { line, verb, text }| format!("\n  - L{line} {verb}: {}", code(text))).collect();
    let lines: Vec<String> = others.iter().take(MAX_USES_SHOWN * 4).map(|it| format!("L{}", it.line)).collect();
    if !lines.is_empty() {
        let lead = if shown.is_empty() { " at" } else { "\n  - also" };
        text += &format!("{lead} {}{}", lines.join(", "), if others.len() > lines.len() { " and more" } else { "" });
    }
    text
}

fn seed(entry: &Entry) -> String {
    let remarks = [&entry.change, &entry.called_by].into_iter().flatten().map(|remark| format!("; {}", code(remark)));
    [located(entry), reason(entry), remarks.collect(), uses(entry)].concat()
}

/// Direct users are grouped by file, and the others by depth.
fn affected(entry: &Entry, own_source: &str) -> (String, String) {
    let source = in_source(&entry.source_name, own_source);
    let (group, source) = match entry.depth {
        0 | 1 => (format!("\n### Uses in {}{source}", code(&entry.file)), String::new()),
        depth => (format!("\n### Affected at depth {depth}"), source),
    };
    (group, format!("- {}{source}{}{}", located(entry), reason(entry), uses(entry)))
}

pub fn note_line(note: &Note) -> String {
    let place = if note.kind == "memory" {
        format!("approved memory {}", code(&note.path))
    } else {
        place(&note.path, note.line)
    };
    format!("{place}: {}", code(&note.excerpt))
}

fn test_command(TestCommand { command, folder, source_name }: &TestCommand, own_source: &str) -> (String, String) {
    let fence = fence(command);
    (
        String::new(),
        format!("In {}{}:\n{fence}sh\n{command}\n{fence}", code(folder), in_source(source_name, own_source)),
    )
}

fn attachments(report: &ImpactReport) -> [Section; 9] {
    let own = report.source_name.as_str();
    let users =
        |verb: &str, ids: &[String]| if ids.is_empty() { String::new() } else { format!(", {verb} by {}", ids.len()) };
    let test = |test: &Entry| {
        format!(
            "{}{}{}",
            code(&test.id),
            in_source(&test.source_name, own),
            if test.depth <= 1 { uses(test) } else { String::new() }
        )
    };
    let endpoints = report
        .endpoints
        .iter()
        .map(|it| format!("{} {}{}", code(&it.name), place(&it.file, it.line), in_source(&it.source_name, own)));
    let tables = report
        .tables
        .iter()
        .map(|it| format!("{}{}{}", code(&it.name), users("read", &it.read_by), users("written", &it.written_by)));
    let history = report.often_changed_with.iter().map(|it| {
        format!(
            "{} changed in {} of the {} recent commits to {}",
            code(&it.file),
            it.together,
            it.commits,
            code(&it.changes_with)
        )
    });
    let owners = report.owners.iter().map(|owner| {
        let section = owner.section.as_ref().map(|section| format!(", {}", code(section))).unwrap_or_default();
        format!("{} ({}{section}): {}", code(&owner.name), owner.basis, count(owner.files.len() as u64, "file"))
    });
    [
        Section::bullets(
            "Imports",
            report.imports.iter().map(|it| format!("{}: {}", place(&it.file, it.line), code(&it.text))),
        ),
        Section::grouped("Test commands", report.test_commands.iter().map(|it| test_command(it, own))),
        Section::bullets("Tests to run", report.tests.iter().map(test)),
        Section::bullets("Changed, and reached by no known test", report.untested.iter().map(|id| code(id))),
        Section::bullets("Endpoints", endpoints),
        Section::bullets("Tables", tables),
        Section::bullets("From history: usually changed too, but not in this diff", history),
        Section::bullets("Owners", owners),
        Section::bullets("Notes", report.notes.iter().map(note_line)),
    ]
}
