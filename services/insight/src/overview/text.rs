//! An overview as Markdown.

use std::ops::Range;

use sightline_paging::markdown::{self, Section};
use sightline_paging::{Budget, Cursor};
use sightline_proto::graph::{Dependency, Landmark, NodeSummary, Part};
use sightline_proto::insight::{Note, OverviewReport, Owner, SourceSummary, TestCommand};

use crate::markdown::{clip, code, count, fence};

/// Parts get this many times the room of another list.
const PARTS_WEIGHT: usize = 2;
const DEPENDENCIES: usize = 6;
const NOTE_BYTES: usize = 120;
/// For the line that gives the cursor.
const ADVICE_BYTES: usize = 100;

/// Writes the text of the page at `cursor`, and cuts the lists to that page.
pub fn page(mut report: OverviewReport, cursor: Cursor, budget: Budget) -> OverviewReport {
    let counted = |title: &str, length: usize| format!("{title} ({length})");
    let places = |title: &str, all: &[Landmark]| Section::bullets(counted(title, all.len()), all.iter().map(landmark));
    let sections = [
        Section::bullets("Warnings", report.warnings.iter().map(|warning| code(warning))),
        Section::bullets("Sources", report.sources.iter().map(source)).weighted(PARTS_WEIGHT),
        Section::bullets("Parts, and how many of their files use another", report.parts.iter().map(part))
            .weighted(PARTS_WEIGHT),
        places("Entry points", &report.entry_points),
        places("Routes", &report.routes),
        places("RPCs", &report.rpcs),
        places("Topics", &report.topics),
        places("Tables", &report.tables),
        Section::bullets("Most used symbols", report.central.iter().map(landmark)),
        Section::bullets("To run the tests", report.test_commands.iter().map(command)),
        Section::bullets("Owners", report.owners.iter().map(owner)),
        Section::bullets("Key notes", report.notes.iter().map(note)),
        Section::grouped("Unused", report.unused.iter().map(unused)).weighted(PARTS_WEIGHT),
    ];
    let head = head(&report, cursor, budget);
    let (text, page) = markdown::page(&head, &sections, cursor.at(report.revision), budget.less(ADVICE_BYTES));

    let mut spans = page.spans.into_iter().skip(1);
    keep(&mut report.sources, spans.next());
    keep(&mut report.parts, spans.next());
    for list in [
        &mut report.entry_points,
        &mut report.routes,
        &mut report.rpcs,
        &mut report.topics,
        &mut report.tables,
        &mut report.central,
    ] {
        keep(list, spans.next());
    }
    keep(&mut report.test_commands, spans.next());
    keep(&mut report.owners, spans.next());
    keep(&mut report.notes, spans.next());
    keep(&mut report.unused, spans.next());
    OverviewReport { text, next_cursor: page.next.map(|next| next.to_string()), ..report }
}

fn keep<T>(list: &mut Vec<T>, span: Option<Range<usize>>) {
    *list = list.drain(span.unwrap_or_default()).collect();
}

fn head(report: &OverviewReport, cursor: Cursor, budget: Budget) -> String {
    if report.source_name.is_empty() {
        return format!(
            "A workspace of {}. Give `source_name` to see one.\n",
            count(report.sources.len() as u64, "source")
        );
    }
    let folder = if report.path.is_empty() { String::new() } else { format!("{} in ", code(&report.path)) };
    let files = count(report.files, "file");
    let head = format!("{folder}{} has {files}. Revision {}.\n", code(&report.source_name), report.revision);
    if let Some(unused) = report.unused_count {
        return format!(
            "{head}{} with no use, no mention and no known framework that calls them. A name that is built at run time is not seen.\n",
            count(unused, "declaration")
        );
    }
    match &report.readme {
        _ if cursor.offset > 0 => head,
        None => head + "It has no README.\n",
        Some(readme) => {
            let (said, fence) = (clip(&readme.excerpt, budget.room() / 5), fence(&readme.excerpt));
            format!("{head}\n### From {}\n{fence}\n{said}\n{fence}\n", code(&readme.path))
        }
    }
}

fn dependencies(verb: &str, all: &[Dependency], amount: impl Fn(u32) -> String) -> String {
    let mut named: Vec<String> =
        all.iter().take(DEPENDENCIES).map(|used| format!("{} ({})", code(&used.on), amount(used.count))).collect();
    named.extend((all.len() > DEPENDENCIES).then(|| format!("and {} more", all.len() - DEPENDENCIES)));
    if named.is_empty() { String::new() } else { format!("; {verb} {}", named.join(", ")) }
}

fn source(source: &SourceSummary) -> String {
    let about = source.about.as_ref().map(|about| format!(". {}", code(about))).unwrap_or_default();
    let calls = dependencies("calls", &source.calls, |used| count(used.into(), "contract"));
    format!("{}: {} at revision {}{calls}{about}", code(&source.name), count(source.files, "file"), source.revision)
}

fn part(part: &Part) -> String {
    let uses = dependencies("uses", &part.uses, |files| files.to_string());
    format!("{}: {} of {}{uses}", code(&part.path), count(part.files.into(), "file"), part.languages.join(", "))
}

fn landmark(landmark: &Landmark) -> String {
    let place = match (landmark.file.as_str(), landmark.line) {
        ("", _) => String::new(),
        (file, 0) => format!(" {}", code(file)),
        (file, line) => format!(" {}", code(&format!("{file}:{line}"))),
    };
    let users = landmark.users.filter(|users| *users > 0).map(|users| format!(", in {}", count(users.into(), "file")));
    format!("{}{place}{}", code(&landmark.name), users.unwrap_or_default())
}

/// Under its file.
fn unused(node: &NodeSummary) -> (String, String) {
    (code(&node.file), format!("  {} {} {}", node.line_start, code(&node.name), node.r#type.to_lowercase()))
}

fn command(suite: &TestCommand) -> String {
    format!("{} in {}", code(&suite.command), code(&suite.folder))
}

fn owner(owner: &Owner) -> String {
    let parts: Vec<String> = owner.files.iter().take(DEPENDENCIES).map(|part| code(part)).collect();
    let of = if owner.basis == "CODEOWNERS" && !parts.is_empty() {
        format!(": {}", parts.join(", "))
    } else {
        String::new()
    };
    format!("{} ({}){of}", code(&owner.name), owner.basis)
}

fn note(note: &Note) -> String {
    let kind = if note.kind == "memory" { "approved memory " } else { "" };
    format!("{kind}{}: {}", code(&note.path), code(&clip(&note.excerpt.replacen('\n', ": ", 1), NOTE_BYTES)))
}
