//! The picture in a pull-request comment.

use std::collections::HashMap;
use std::fmt::Write;

use sightline_proto::insight::ImpactReport;

use crate::markdown::{clip, label};

/// The nearest nodes, each with an arrow from the one through which it was reached.
pub fn diagram(report: &ImpactReport) -> String {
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
