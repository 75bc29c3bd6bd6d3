//! An impact report as compact Markdown: totals first, then each list as far as it fits.

use std::collections::HashMap;
use std::fmt::Write;

use sightline_paging::markdown::{self, Section};
use sightline_paging::{Budget, Cursor};
use sightline_proto::insight::{Entry, ImpactReport, Note};

use crate::markdown::{clip, code, count, label};

/// The affected get this many times the room of another list.
const AFFECTED_WEIGHT: usize = 6;

/// Writes the text of the page at `cursor`, and cuts `affected` to that page.
pub fn page(mut report: ImpactReport, cursor: Cursor, as_comment: bool) -> ImpactReport {
    report.total = report.affected.len() as u64;
    let mut head = summary(&report, as_comment);
    if as_comment && cursor.offset == 0 {
        head += &diagram(&report);
    }
    let by_depth = |entry: &Entry| {
        (format!("\n### Affected at depth {}", entry.depth), format!("- {}", line(entry, &report.source_name)))
    };
    let mut sections = vec![
        Section::bullets("Warnings", report.warnings.iter().map(|warning| code(warning))),
        Section::bullets("Seeds", report.seeds.iter().map(|seed| line(seed, &report.source_name))),
    ];
    let affected_at = sections.len();
    sections.push(Section::grouped("", report.affected.iter().map(by_depth)).weighted(AFFECTED_WEIGHT));
    sections.extend(attachments(&report));

    let (text, page) = markdown::page(&head, &sections, cursor.at(report.revision), Budget::default());
    let affected = report.affected.drain(page.spans[affected_at].clone()).collect();
    ImpactReport { text, affected, next_cursor: page.next.map(|next| next.to_string()), ..report }
}

fn summary(report: &ImpactReport, as_comment: bool) -> String {
    let counts = [
        (report.tests.len(), "test"),
        (report.endpoints.len(), "endpoint"),
        (report.tables.len(), "table"),
        (report.notes.len(), "note"),
    ];
    let counts: Vec<String> = counts.into_iter().map(|(number, noun)| count(number as u64, noun)).collect();
    let mut text = if as_comment { "## Impact of this change\n\n" } else { "" }.to_owned();
    let (seeds, source) = (count(report.seeds.len() as u64, "seed"), code(&report.source_name));
    let _ = writeln!(
        text,
        "**{} affected** by {seeds}; {}. Revision {} of {source}.\n",
        report.total,
        counts.join(", "),
        report.revision
    );
    let _ = match report.unresolved_sites {
        0 => writeln!(
            text,
            "- 0 unresolved call sites bear these names. Calls by reflection or from outside this source are not seen."
        ),
        sites => {
            writeln!(text, "- This is a lower bound: {} might also reach it.", count(sites, "unresolved call site"))
        }
    };
    if report.beyond_depth > 0 {
        let _ = writeln!(text, "- {} more at the next depth; raise `depth` to see them.", report.beyond_depth);
    }
    if report.other_changed_files > 0 {
        let _ =
            writeln!(text, "- {} only counted, not analysed.", count(report.other_changed_files, "other changed file"));
    }
    text
}

fn line(entry: &Entry, own_source: &str) -> String {
    let source =
        if entry.source_name == own_source { String::new() } else { format!(" in {}", code(&entry.source_name)) };
    let place = match entry.id.starts_with(&entry.file) {
        true => format!(" L{}", entry.line),
        false if entry.line > 0 => format!(" {}", code(&format!("{}:{}", entry.file, entry.line))),
        false => String::new(),
    };
    let short = entry.from.split_once("::").map_or(entry.from.as_str(), |(path, rest)| {
        if rest.starts_with("__") || rest == "module" { path } else { rest }
    });
    let reason = match entry.via.strip_suffix(&entry.from).filter(|_| !entry.from.is_empty()) {
        Some(verb) => format!(": {verb}{}", code(short.trim_start_matches("class::"))),
        None if entry.via.is_empty() => String::new(),
        None => format!(": {}", entry.via),
    };
    format!("{}{place}{source}{reason}", code(&entry.id))
}

pub fn note_line(note: &Note) -> String {
    let place = if note.kind == "memory" {
        format!("approved memory {}", code(&note.path))
    } else {
        code(&format!("{}:{}", note.path, note.line))
    };
    format!("{place}: {}", code(&note.excerpt))
}

fn attachments(report: &ImpactReport) -> [Section; 6] {
    let users =
        |verb: &str, ids: &[String]| if ids.is_empty() { String::new() } else { format!(", {verb} by {}", ids.len()) };
    let owners = report.owners.iter().map(|owner| {
        let section = owner.section.as_ref().map(|section| format!(", {}", code(section))).unwrap_or_default();
        format!("{} ({}{section}): {}", code(&owner.name), owner.basis, count(owner.files.len() as u64, "file"))
    });
    [
        Section::bullets("Tests to run", report.tests.iter().map(|test| code(&test.id))),
        Section::bullets(
            "Endpoints",
            report.endpoints.iter().map(|endpoint| {
                format!("{} {}", code(&endpoint.name), code(&format!("{}:{}", endpoint.file, endpoint.line)))
            }),
        ),
        Section::bullets(
            "Tables",
            report.tables.iter().map(|table| {
                format!("{}{}{}", code(&table.name), users("read", &table.read_by), users("written", &table.written_by))
            }),
        ),
        Section::bullets("Owners", owners),
        Section::bullets("Notes", report.notes.iter().map(note_line)),
        Section::bullets(
            "Unresolved calls with a seed's name",
            report
                .candidates
                .iter()
                .map(|site| format!("{} {}", code(&format!("{}:{}", site.file, site.line)), code(&site.name))),
        ),
    ]
}

/// The nearest nodes, each with an arrow from the one through which it was reached.
fn diagram(report: &ImpactReport) -> String {
    let groups = [
        (&report.seeds, "[[", "]]", 6),
        (&report.affected, "[", "]", 10),
        (&report.endpoints, "([", "])", 4),
        (&report.tests, "{{", "}}", 4),
    ];
    let (mut numbers, mut text, mut drawn) = (HashMap::new(), "\n```mermaid\nflowchart LR\n".to_owned(), Vec::new());
    for (entries, open, close, limit) in groups {
        for entry in entries.iter().take(limit) {
            let number = numbers.len();
            numbers.entry(&entry.id).or_insert_with(|| {
                let _ = writeln!(text, "  n{number}{open}\"{}\"{close}", label(&clip(&entry.name, 40)));
                drawn.push(entry);
                number
            });
        }
    }
    for entry in &drawn {
        numbers
            .get(&entry.from)
            .into_iter()
            .for_each(|from| _ = writeln!(text, "  n{from} --> n{}", numbers[&entry.id]));
    }
    if drawn.is_empty() { String::new() } else { text + "```\n" }
}
