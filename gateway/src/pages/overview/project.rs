//! The project as the `overview` tool describes it.

use std::cmp::Reverse;

use maud::{Markup, html};
use sightline_proto::graph::{self, Landmark, Part};
use sightline_proto::insight::{self, Note, OverviewReport, OverviewRequest, Owner, SourceSummary};

use super::layers::{self, Dependency};
use crate::pages::Result;
use crate::pages::view::diagram::Node;
use crate::pages::view::parts::{self, count, list_card, place};
use crate::pages::visit::Visit;

const HERE: &str = "/ui";
const DRAWN_PARTS: usize = 14;
/// Of each part's dependencies, the heaviest.
const DRAWN_USES: usize = 3;

async fn read_report(visit: &Visit, request: OverviewRequest) -> Result<OverviewReport> {
    let mut insight = insight::client(visit.channel());
    let mut report = insight.overview(request.clone()).await?.into_inner();
    for _ in 1..visit.pages()? {
        let Some(cursor) = report.next_cursor.take() else { break };
        let page = insight.overview(OverviewRequest { cursor, ..request.clone() }).await?.into_inner();
        macro_rules! extend {
            ($($list:ident),*) => { $(report.$list.extend(page.$list);)* };
        }
        extend!(sources, parts, entry_points, routes, rpcs, topics, tables, central, test_commands, owners, notes);
        report.next_cursor = page.next_cursor;
    }
    Ok(report)
}

pub async fn cards(visit: &Visit) -> Result {
    let (source, folder) = (visit.source_name(), visit.query.get("path"));
    let request =
        OverviewRequest { source_name: source.to_owned(), path: folder.to_owned(), ..OverviewRequest::default() };
    let workspace = async {
        match visit.sources().len() > 1 && folder.is_empty() {
            true => read_report(visit, OverviewRequest::default()).await,
            false => Ok(OverviewReport::default()),
        }
    };
    let (report, workspace) = tokio::try_join!(read_report(visit, request), workspace)?;
    let landmarks = [
        ("Entry points", &report.entry_points),
        ("Routes", &report.routes),
        ("RPCs", &report.rpcs),
        ("Topics", &report.topics),
        ("Tables", &report.tables),
        ("Most used", &report.central),
    ];
    let folder_of =
        |folder: &str| if matches!(folder, "" | ".") { source.to_owned() } else { format!("{source}/{folder}") };
    Ok(html! {
        (parts::warnings(report.warnings.iter().chain(&workspace.warnings)))
        (parts_card(visit, &report))
        @if workspace.sources.iter().any(|source| !source.calls.is_empty()) { (sources_card(visit, &workspace.sources)) }
        div.cards {
            @for (title, all) in landmarks.into_iter().filter(|(_, all)| !all.is_empty()) {
                (list_card(title, "", all.iter().map(|it| landmark(visit, it)).collect()))
            }
            @if !report.test_commands.is_empty() {
                section.card #test-commands {
                    h2 { "To run the tests" }
                    (parts::commands(report.test_commands.iter().map(|it| (&*it.command, folder_of(&it.folder)))))
                }
            }
            @if !report.owners.is_empty() { (list_card("Owners", "", report.owners.iter().map(owner).collect())) }
            @if !report.notes.is_empty() { (list_card("Key notes", "", report.notes.iter().map(|it| note(visit, it)).collect())) }
        }
        @if report.next_cursor.is_some() { p.hint.actions { "The longest of these lists are cut. " (visit.more_link(HERE, "project")) } }
    })
}

/// The dependencies among the things with these `names`, given what each uses.
fn dependencies<'a>(names: &[&str], uses: impl Iterator<Item = &'a [graph::Dependency]>) -> Vec<Dependency> {
    let all = uses.enumerate().flat_map(|(user, uses)| uses.iter().map(move |it| (user, it)));
    all.filter_map(|(user, it)| {
        Some(Dependency { user, used: names.iter().position(|name| *name == it.on)?, weight: it.count })
    })
    .collect()
}

fn parts_card(visit: &Visit, report: &OverviewReport) -> Markup {
    let url = |part: &Part| {
        Some(visit.url(HERE, &[("path", &part.path)]) + "#parts")
            .filter(|_| part.path.trim_start_matches("./") != report.path)
    };
    let label = |part: &Part| if matches!(&*part.path, "" | "./") { "top level".to_owned() } else { part.path.clone() };
    let size = |part: &Part| format!("{} · {}", count(part.files.into(), "file"), part.languages.join(", "));
    let mut drawn: Vec<&Part> = report.parts.iter().collect();
    drawn.sort_by_key(|part| Reverse(part.files));
    drawn.truncate(DRAWN_PARTS);
    let node = |part: &&Part| Node {
        label: label(part),
        detail: count(part.files.into(), "file"),
        about: format!("{}\n{}", label(part), size(part)),
        url: url(part),
        tone: "plain",
    };
    let names: Vec<&str> = drawn.iter().map(|part| &*part.path).collect();
    let uses = drawn.iter().map(|part| &part.uses[..part.uses.len().min(DRAWN_USES)]);
    let row = |part: &Part| {
        let uses: Vec<String> = part.uses.iter().map(|it| format!("{} ({})", it.on, it.count)).collect();
        html! {
            a.name href=[url(part)] { (label(part)) } span.tag { (size(part)) }
            @if !uses.is_empty() { span.path.below { "uses " (uses.join(", ")) } }
        }
    };
    html! {
        @if let Some(readme) = &report.readme {
            section.card #about {
                h2 { "What it is" small { a href=(visit.file_url(&report.source_name, &readme.path, 0)) { (readme.path) } } }
                blockquote { (readme.excerpt) }
            }
        }
        @if !report.parts.is_empty() || !report.path.is_empty() {
            section.card #parts {
                h2 {
                    @if report.path.is_empty() { "Parts" } @else { "Parts of " (report.path) }
                    @if !report.path.is_empty() { small { a href={ (visit.url(HERE, &[])) "#parts" } { "The whole source" } } }
                }
                @if drawn.len() > 1 {
                    (layers::draw(drawn.iter().map(node).collect(), dependencies(&names, uses), "Parts, each left of those that it uses"))
                    p.hint { "An arrow leads to a part that this one uses. The largest parts and their main uses are drawn." }
                }
                details.more open[drawn.len() <= 1] {
                    summary { (count(report.parts.len() as u64, "part")) ", and how many of their files use another" }
                    ul.rows { @for part in &report.parts { li { (row(part)) } } }
                }
            }
        }
    }
}

fn sources_card(visit: &Visit, sources: &[SourceSummary]) -> Markup {
    let node = |source: &SourceSummary| {
        let detail = match &source.calls[..] {
            [] => String::new(),
            [only] => format!("calls {}", only.on),
            calls => format!("calls {}", count(calls.len() as u64, "source")),
        };
        Node {
            label: source.name.clone(),
            detail,
            about: source.about.clone().unwrap_or_else(|| source.name.clone()),
            url: Some(visit.url(HERE, &[("source", &source.name)])),
            tone: if source.name == visit.source_name() { "seed" } else { "route" },
        }
    };
    let names: Vec<&str> = sources.iter().map(|source| &*source.name).collect();
    let calls = dependencies(&names, sources.iter().map(|source| &source.calls[..]));
    html! {
        section.card #calls {
            h2 { "Sources that call each other" small { "Through routes, RPCs and topics" } }
            (layers::draw(sources.iter().map(node).collect(), calls, "Sources, each left of those that it calls"))
        }
    }
}

fn landmark(visit: &Visit, it: &Landmark) -> Markup {
    let source = visit.source_name();
    let url = match (it.id.as_str(), it.file.as_str()) {
        ("", "") => None,
        ("", file) => Some(visit.file_url(source, file, it.line)),
        (id, _) => Some(visit.symbol_url(source, id)),
    };
    html! {
        a.name data-row[url.is_some()] href=[&url] { (it.name) }
        @if let Some(users @ 1..) = it.users { span.tag { "in " (count(users.into(), "file")) } }
        span.path.below { (place(&it.file, it.line)) }
    }
}

fn owner(owner: &Owner) -> Markup {
    html! { strong { (owner.name) } span.tag { (owner.basis) } span.path.below { (owner.files.join(", ")) } }
}

fn note(visit: &Visit, note: &Note) -> Markup {
    html! {
        @if note.kind == "memory" {
            span.tag.strong { "approved memory" }
        } @else {
            a.path data-row href=(visit.file_url(visit.source_name(), &note.path, 0)) { (note.path) }
        }
        span.hint.below { (parts::prose(&parts::clip_end(&note.excerpt.replacen('\n', ": ", 1), 160))) }
    }
}
