//! What a change will touch.

mod picture;

use axum::response::Response;
use maud::{Markup, html};
use sightline_proto::graph::{Finding, Mention, TableUse};
use sightline_proto::insight::{self, Entry, ImpactReport, ImpactRequest, Note, Owner, TestCommand};

use super::Result;
use super::fields::Fields;
use super::view::layout::{self, Section};
use super::view::parts::{self, count, figure, list_card, number, place, qualified};
use super::visit::Visit;

const DEPTHS: [(&str, &str); 5] =
    [("1", "1 step"), ("2", "2 steps"), ("3", "3 steps"), ("5", "5 steps"), ("-1", "No limit")];
const MAX_PAGES: usize = 5;

pub async fn show(visit: Visit) -> Response {
    answer(&visit, &visit.query).await
}

/// A diff is too long for an address, so it is posted. Nothing is changed.
pub async fn of_diff(visit: Visit, form: Fields) -> Response {
    answer(&visit, &form).await
}

async fn answer(visit: &Visit, fields: &Fields) -> Response {
    let depth = Some(fields.get("depth")).filter(|depth| !depth.is_empty()).unwrap_or("3");
    let depths = html! {
        select name="depth" aria-label="Depth" { @for (value, label) in DEPTHS { option value=(value) selected[value == depth] { (label) } } }
    };
    let top = html! {
        (parts::heading("Impact", "What a change will touch, whom to ask, and what the team has written about it."))
        form.query action="/ui/impact" {
            input type="search" name="targets" value=(fields.get("targets")) aria-label="What changes"
                placeholder="Names, paths, table:NAME or column:TABLE.NAME, with commas between";
            input.narrow name="base" value=(fields.get("base")) aria-label="Git ref to compare with" placeholder="Or changes since a git ref";
            (depths) (visit.place_inputs())
            button.primary { "Show impact" }
        }
        details.more.paste open[!fields.get("diff").is_empty()] {
            summary { "Paste a diff instead" }
            form.stack method="post" action=(visit.url("/ui/impact", &[])) {
                textarea name="diff" rows="8" required aria-label="Unified diff" spellcheck="false" { (fields.get("diff")) }
                div.actions { (depths) button { "Show the diff's impact" } }
            }
        }
    };
    layout::page(visit, Section::Impact, "Impact", top, body(visit, fields).await)
}

/// Splits at commas, but not at those in an overload's brackets.
fn targets(text: &str) -> Vec<String> {
    let mut open = 0;
    let parts = text.split(|letter| {
        open += i32::from("([<".contains(letter)) - i32::from(")]>".contains(letter));
        letter == ',' && open <= 0
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

async fn body(visit: &Visit, fields: &Fields) -> Result {
    let Some(source) = visit.source()? else { return Ok(parts::no_sources()) };
    let request = ImpactRequest {
        targets: targets(fields.get("targets")),
        base: fields.get("base").trim().to_owned(),
        // Browsers send every line end of a text area as CRLF.
        diff: fields.get("diff").replace("\r\n", "\n"),
        depth: fields.number("depth")?.unwrap_or(3),
        source_name: source.name.clone(),
        ..ImpactRequest::default()
    };
    if request.targets.is_empty() && request.base.is_empty() && request.diff.is_empty() {
        let advice = "Name a function, a file, `table:orders` or `column:orders.total`. For work in progress, compare with `HEAD` or `main`.";
        return Ok(parts::empty("What is about to change?", advice));
    }
    let mut insight = insight::client(visit.channel());
    let mut report = insight.impact(request.clone()).await?.into_inner();
    for _ in 1..MAX_PAGES {
        let Some(cursor) = report.next_cursor.take() else { break };
        let page = insight.impact(ImpactRequest { cursor, ..request.clone() }).await?.into_inner();
        report.affected.extend(page.affected);
        report.mentions.extend(page.mentions);
        report.next_cursor = page.next_cursor;
    }
    Ok(html! {
        (parts::warnings(&report.warnings))
        @if report.seeds.is_empty() && report.mentions.is_empty() {
            (parts::empty("No code changes", &format!("No definition differs. Changed files that hold no code we read: {}.", report.other_changed_files)))
        } @else {
            (summary(visit, &report))
            (lists(visit, &report))
        }
    })
}

fn summary(visit: &Visit, report: &ImpactReport) -> Markup {
    html! {
        section.card {
            div.figures {
                (figure(report.total, "dependent", ""))
                (figure(report.endpoints.len() as u64, "route", "route"))
                (figure(report.tests.len() as u64, "test", "test"))
                (figure(report.tables.len() as u64, "table", "table"))
                span.hint { "Revision " (report.revision) " of " (report.source_name) }
            }
            (picture::draw(visit, report))
            p.hint.caveat[report.unresolved_sites > 0] {
                @if report.unresolved_sites > 0 { "This is a lower bound: these names are on " (count(report.unresolved_sites, "unresolved site")) ". " }
                @for file in &report.unread { "Not read: " (file.path) " (" (file.reason) "). " }
                @if report.beyond_depth > 0 { "One step further there are " (number(report.beyond_depth)) " more. " }
                @if report.other_changed_files > 0 { "Not read as code: " (count(report.other_changed_files, "changed file")) ". " }
                @if report.next_cursor.is_some() { "Only the nearest " (number(report.affected.len() as u64)) " are drawn and listed. " }
                "Calls by reflection or from outside this source are not seen."
            }
        }
    }
}

fn lists(visit: &Visit, report: &ImpactReport) -> Markup {
    let source = report.source_name.as_str();
    let entry = |entry: &Entry| {
        html! {
            a.name data-row href=(visit.symbol_url(&entry.source_name, &entry.id)) { (qualified(&entry.id, &entry.name, &entry.r#type)) }
            @if entry.source_name != source { span.tag { (entry.source_name) } }
            @if entry.depth > 0 { span.tag { (count(entry.depth.into(), "step")) } }
            span.path.below { (place(&entry.file, entry.line)) @if !entry.via.is_empty() { " · " (entry.via) } }
        }
    };
    let table = |table: &TableUse| {
        html! {
            a.name href=(visit.symbol_url(source, &format!("table:{}", table.name))) { (table.name) }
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
                a.path href=(visit.file_url(source, &note.path, note.line)) { (place(&note.path, note.line)) }
            } @else {
                span.tag.strong title=(note.path) { "approved memory" }
            }
            blockquote.below { (parts::prose(&note.excerpt)) }
        }
    };
    let mention = |mention: &Mention| {
        html! { code { (mention.text) } span.tag { (mention.kind) } a.path.below href=(visit.file_url(source, &mention.file, mention.line)) { (place(&mention.file, mention.line)) } }
    };
    let finding = |finding: &Finding| {
        let url = visit.file_url(finding.source_name.as_deref().unwrap_or(source), &finding.file, finding.line);
        html! { span { (finding.message) } span.tag.strong { (finding.rule) } a.path.below href=(url) { (place(&finding.file, finding.line)) } }
    };
    let command =
        |command: &TestCommand| html! { code { (command.command) } span.path.below { "in " (command.folder) } };
    let entries = |entries: &[Entry]| entries.iter().map(entry).collect();
    html! {
        div.cards {
            @if !report.findings.is_empty() { (list_card("Findings", "", report.findings.iter().map(finding).collect())) }
            (list_card("Owners", "No `CODEOWNERS` line or git history names anyone.", report.owners.iter().map(owner).collect()))
            (list_card("Notes", "No note names what is touched.", report.notes.iter().map(note).collect()))
            (list_card("Tests to run", "No test was found to reach this.", entries(&report.tests)))
            (list_card("Affected", "Nothing else was found to depend on this.", entries(&report.affected)))
            (list_card("Routes", "No route was found to reach this.", entries(&report.endpoints)))
            (list_card("Tables", "No use of a table was found.", report.tables.iter().map(table).collect()))
            (list_card("Changed", "", entries(&report.seeds)))
            @if !report.mentions.is_empty() { (list_card("Mentions to check", "", report.mentions.iter().map(mention).collect())) }
            @if !report.test_commands.is_empty() { (list_card("Test commands", "", report.test_commands.iter().map(command).collect())) }
        }
    }
}
