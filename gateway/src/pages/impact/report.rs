//! An impact report, with what needs mending first.

use maud::{Markup, html};
use sightline_proto::catalog::Companion;
use sightline_proto::graph::{Finding, TableUse};
use sightline_proto::insight::{Entry, Note, Owner, TestCommand};

use super::{Answer, HERE, picture};
use crate::pages::view::parts::{self, count, figure, list_card, number, place, qualified};
use crate::pages::view::uses;

/// `is_of_changes` is true for a diff or a git ref, which alone can have findings.
pub fn draw(answer: &Answer, is_of_changes: bool) -> Markup {
    let report = &answer.report;
    html! {
        (parts::warnings(&report.warnings))
        @if !report.findings.is_empty() { (findings(answer)) }
        @if report.seeds.is_empty() && report.mentions.is_empty() {
            (parts::empty("No code changes", &format!("No definition differs. Changed files that hold no code we read: {}.", report.other_changed_files)))
        } @else {
            (summary(answer, is_of_changes))
            (lines(answer))
            (test_commands(answer))
            (lists(answer))
        }
    }
}

fn findings(answer: &Answer) -> Markup {
    let Answer { visit, report, .. } = answer;
    let row = |finding: &Finding| {
        let url =
            visit.file_url(finding.source_name.as_deref().unwrap_or(&report.source_name), &finding.file, finding.line);
        html! {
            span { (parts::sentence(&finding.message)) }
            @if let Some(source) = &finding.source_name { span.tag { (source) } }
            span.tag { (finding.rule) }
            a.path.below data-row href=(url) { (place(&finding.file, finding.line)) }
        }
    };
    html! {
        section.card.bad #findings {
            h2 { "Findings " span.count { (number(report.findings.len() as u64)) } small { "What this change breaks" } }
            (parts::rows(&report.findings.iter().map(row).collect::<Vec<_>>()))
        }
    }
}

/// The seeds, dependents and tests that name a seed on some line.
fn users<'a>(answer: &'a Answer) -> impl Iterator<Item = &'a Entry> {
    let report = &answer.report;
    report
        .seeds
        .iter()
        .chain(&report.affected)
        .chain(&report.tests)
        .filter(|entry| entry.depth <= 1 && !entry.uses.is_empty())
}

fn use_count(answer: &Answer) -> u64 {
    users(answer).map(|entry| entry.uses.len() as u64).sum()
}

fn summary(answer: &Answer, is_of_changes: bool) -> Markup {
    let Answer { visit, report, .. } = answer;
    let comments = report.counted.unwrap_or_default().comments;
    let deeper = visit.query.number::<u32>("depth").ok().flatten().unwrap_or(3).saturating_add(1).to_string();
    html! {
        section.card {
            div.figures {
                @if is_of_changes { (figure(report.findings.len() as u64, "finding", if report.findings.is_empty() { "" } else { "bad" })) }
                (figure(use_count(answer), "use", ""))
                (figure(report.mention_count, "mention", ""))
                (figure(report.total, "dependent", ""))
                (figure(report.endpoints.len() as u64, "route", "route"))
                (figure(report.tests.len() as u64, "test", "test"))
                (figure(report.tables.len() as u64, "table", "table"))
                span.hint { "Revision " (report.revision) " of " (report.source_name) }
            }
            @if report.seeds.is_empty() { p { "No declaration has this name, so only its mentions are listed." } } @else { (picture::draw(answer)) }
            p.hint.caveat[report.unresolved_sites > 0 || !report.unread.is_empty()] {
                @if report.unresolved_sites > 0 { "This is a lower bound: " (count(report.unresolved_sites, "unresolved site")) " might also reach it. " }
                @for file in &report.unread { "Not read: " (file.path) " (" (file.reason) "). " }
                @if report.beyond_depth > 0 {
                    "One step further there are " a href=(visit.varied(HERE, &[("depth", &deeper)])) { (number(report.beyond_depth)) " more" } ". "
                }
                @if report.other_changed_files > 0 { "Not read as code: " (count(report.other_changed_files, "changed file")) ". " }
                @if comments > 0 { "Not listed: " (count(comments, "mention")) " in comments. " }
                @if (report.affected.len() as u64) < report.total {
                    "Only the nearest " (number(report.affected.len() as u64)) " dependents are drawn and listed. " (visit.more_link(HERE, "affected")) ". "
                }
                "Callers outside this workspace are not seen."
            }
        }
    }
}

fn lines(answer: &Answer) -> Markup {
    let Answer { visit, report, .. } = answer;
    let mut rows: Vec<Markup> = users(answer).map(|entry| uses::user(visit, entry, &entry.uses)).collect();
    let are_uses_cut =
        (report.affected.len() as u64) < report.total && report.affected.iter().all(|entry| entry.depth <= 1);
    let are_mentions_cut = (report.mentions.len() as u64) < report.mention_count;
    if rows.is_empty() {
        rows.push(html! { span.hint { "No line was found to use this." } });
    }
    html! {
        (uses::card("Uses", "Lines that name what changes", use_count(answer), &rows, are_uses_cut.then(|| visit.more_link(HERE, "uses"))))
        @if report.mention_count > 0 {
            @let rows = uses::mention_rows(visit, &report.mentions);
            (uses::card("Mentions", "The same word where the graph cannot tell what it means", report.mention_count, &rows, are_mentions_cut.then(|| visit.more_link(HERE, "mentions"))))
        }
    }
}

fn test_commands(answer: &Answer) -> Markup {
    let commands = &answer.report.test_commands;
    let folder = |command: &TestCommand| match command.folder.as_str() {
        "" | "." => command.source_name.clone(),
        folder => format!("{}/{folder}", command.source_name),
    };
    html! {
        @if !commands.is_empty() {
            section.card #test-commands {
                h2 { "Test commands" }
                (parts::commands(commands.iter().map(|command| (&*command.command, folder(command)))))
            }
        }
    }
}

fn lists(answer: &Answer) -> Markup {
    let Answer { visit, report, .. } = answer;
    let source = report.source_name.as_str();
    let entry = |entry: &Entry| {
        let reason = [Some(answer.reason(entry)), entry.change.clone(), entry.called_by.clone()];
        let about: Vec<String> = [place(&entry.file, entry.line)]
            .into_iter()
            .chain(reason.into_iter().flatten())
            .filter(|part| !part.is_empty())
            .collect();
        html! {
            @let url = answer.url(&entry.source_name, &entry.id);
            a.name data-row[url.is_some()] href=[&url] { (qualified(&entry.id, &entry.name, &entry.r#type)) }
            @if entry.source_name != source { span.tag { (entry.source_name) } }
            @if entry.depth > 0 { span.tag { (count(entry.depth.into(), "step")) } }
            @if report.untested.contains(&entry.id) { span.tag.medium { "no known test" } }
            span.path.below { (about.join(" · ")) }
        }
    };
    let table = |table: &TableUse| {
        html! {
            a.name href=[answer.url(source, &format!("table:{}", table.name))] { (table.name) }
            span.tag { "read by " (table.read_by.len()) ", written by " (table.written_by.len()) }
            span.path.below { (table.columns.join(", ")) }
        }
    };
    let owner = |owner: &Owner| {
        html! {
            strong { (owner.name) }
            span.hint title=(owner.files.join("\n")) { (count(owner.files.len() as u64, "file")) }
            span.tag { (owner.basis) @if let Some(section) = &owner.section { " · " (section) } }
        }
    };
    let note = |note: &Note| {
        html! {
            @if note.kind == "note" {
                a.path data-row href=(visit.file_url(source, &note.path, note.line)) { (place(&note.path, note.line)) }
            } @else {
                span.tag.strong { "approved memory" }
            }
            blockquote.below { (parts::prose(&note.excerpt)) }
        }
    };
    let companion = |it: &Companion| {
        html! {
            a.name data-row href=(visit.file_url(source, &it.file, 0)) { (it.file) }
            span.hint.below { "In " (it.together) " of the " (it.commits) " recent commits to " (it.changes_with) }
        }
    };
    let entries = |entries: &[Entry]| entries.iter().map(entry).collect();
    html! {
        div.cards {
            (list_card("Owners", "No `CODEOWNERS` line or git history names anyone.", report.owners.iter().map(owner).collect()))
            (list_card("Notes", "No note names what is touched.", report.notes.iter().map(note).collect()))
            (list_card("Tests to run", "No test was found to reach this.", entries(&report.tests)))
            (list_card("Affected", "Nothing else was found to depend on this.", entries(&report.affected)))
            (list_card("Routes", "No route was found to reach this.", entries(&report.endpoints)))
            (list_card("Tables", "No use of a table was found.", report.tables.iter().map(table).collect()))
            @if !report.seeds.is_empty() { (list_card("Changed", "", entries(&report.seeds))) }
            @if !report.imports.is_empty() { (uses::card("Imports", "", report.imports.len() as u64, &uses::mention_rows(visit, &report.imports), None)) }
            @if !report.often_changed_with.is_empty() { (list_card("Usually changed too", "", report.often_changed_with.iter().map(companion).collect())) }
        }
    }
}
