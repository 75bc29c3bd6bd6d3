//! The head of an answer: its totals, and how far it can be trusted.

use std::collections::BTreeSet;

use sightline_proto::insight::{Entry, ImpactReport};

use super::place;
use crate::markdown::{code, count};

fn subject(seeds: &[Entry]) -> String {
    // A column's field is a seed only by way of the column.
    let named: Vec<&Entry> = seeds.iter().filter(|seed| seed.from.is_empty()).collect();
    let [seed] = named[..] else { return count(seeds.len() as u64, "seed") };
    let kind = seed.r#type.to_lowercase().replace('_', " ");
    if seed.line == 0 {
        format!("{} ({kind})", code(&seed.name))
    } else {
        format!("{} ({kind}, {})", code(&seed.name), place(&seed.file, seed.line))
    }
}

pub fn totals(report: &ImpactReport) -> String {
    let users = || {
        report
            .seeds
            .iter()
            .chain(&report.affected)
            .chain(&report.tests)
            .filter(|entry| entry.depth <= 1 && !entry.uses.is_empty())
    };
    let files: BTreeSet<_> = users().map(|entry| (&entry.source_name, &entry.file)).collect();
    let uses = count(users().map(|entry| entry.uses.len() as u64).sum(), "use");
    let attached = [
        (report.tests.len(), "test"),
        (report.endpoints.len(), "endpoint"),
        (report.tables.len(), "table"),
        (report.notes.len(), "note"),
    ];
    format!(
        "**{} affected** by {}: {uses} in {}, {} to check; {}. Revision {} of {}.\n",
        report.total,
        subject(&report.seeds),
        count(files.len() as u64, "file"),
        count(report.mention_count, "mention"),
        attached.map(|(number, noun)| count(number as u64, noun)).join(", "),
        report.revision,
        code(&report.source_name)
    )
}

/// What is still open, each with what to do about it. With nothing open, one line says so.
pub fn assurance(report: &ImpactReport) -> Vec<String> {
    let mut lines = Vec::new();
    if report.unresolved_sites > 0 {
        let advice = if report.candidates.is_empty() {
            "A `trace` shows what really runs"
        } else {
            "`verify` asks a language server, and a `trace` shows what really runs"
        };
        lines.push(format!(
            "This is a lower bound: {} might also reach it. {advice}.",
            count(report.unresolved_sites, "unresolved site")
        ));
    }
    if report.mention_count > 0 {
        lines.push("Check the mentions below. Every other occurrence of the name is accounted for.".to_owned());
    }
    if !report.unread.is_empty() {
        lines.push(format!(
            "{} could change this answer. Search there yourself.",
            count(report.unread.len() as u64, "unread file")
        ));
    }
    if lines.is_empty() && report.warnings.is_empty() && !report.seeds.is_empty() {
        lines.push("Complete: every occurrence of the name in this source is accounted for.".to_owned());
    }
    let counted = report.counted.unwrap_or_default();
    let counted = [
        (counted.comments, "comments"),
        (counted.generated, "generated files"),
        (counted.logs, "logs"),
        (counted.phrases, "unrelated strings"),
    ];
    let counted: Vec<String> = counted
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, place)| format!("{number} in {place}"))
        .collect();
    if !counted.is_empty() {
        lines.push(format!("Occurrences that are only counted: {}.", counted.join(", ")));
    }
    if report.beyond_depth > 0 {
        lines.push(format!("{} more at the next depth; raise `depth` to see them.", report.beyond_depth));
    }
    if report.other_changed_files > 0 {
        lines.push(format!("{} only counted, not analysed.", count(report.other_changed_files, "other changed file")));
    }
    lines
}
