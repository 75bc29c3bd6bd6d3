//! What a change will touch.

mod picture;
mod report;

use std::collections::HashSet;

use axum::response::Response;
use maud::{Markup, html};
use sightline_proto::catalog::{self, Paste, PasteId};
use sightline_proto::graph::{self, LookUpRequest};
use sightline_proto::insight::{self, Entry, ImpactReport, ImpactRequest};
use sightline_syntax::facts::ContractKind;

use super::submission::{NotDone, Submission};
use super::view::layout::{self, Section};
use super::view::{parts, uses};
use super::visit::Visit;
use super::{Result, candidates};

const HERE: &str = "/ui/impact";
const DEPTHS: [(&str, &str); 5] =
    [("1", "1 step"), ("2", "2 steps"), ("3", "3 steps"), ("5", "5 steps"), ("-1", "No limit")];

/// A report, with what is needed to link to its parts.
struct Answer<'a> {
    visit: &'a Visit,
    report: ImpactReport,
    /// The ids that the index does not hold, as the change removes them or is yet to add them.
    absent: HashSet<String>,
}

impl Answer<'_> {
    fn url(&self, source: &str, id: &str) -> Option<String> {
        (source != self.report.source_name || !self.absent.contains(id)).then(|| self.visit.symbol_url(source, id))
    }

    /// How `entry` was reached. A route's id does not hold its address, so that comes from the report.
    fn reason(&self, entry: &Entry) -> String {
        let route = self.report.endpoints.iter().find(|route| route.id == entry.from);
        match (route, entry.via.strip_suffix(&entry.from)) {
            (Some(route), Some(verb)) => format!("{verb}{}", route.name),
            _ => uses::reason(entry),
        }
    }
}

pub async fn show(visit: Visit) -> Response {
    let page = |diff: &str, body| layout::page(&visit, Section::Impact, "Impact", top(&visit, diff), body);
    let diff = match pasted(&visit).await {
        Ok(diff) => diff,
        Err(failure) => return page("", Err(failure)),
    };
    let targets = targets(visit.query.get("targets"));
    let failure = match body(&visit, &targets, &diff).await {
        Ok(body) => return page(&diff, Ok(body)),
        Err(failure) => failure,
    };
    let Some(name) = targets.iter().find(|target| candidates::is_about(&failure, target)) else {
        return page(&diff, Err(failure));
    };
    let with = |id: &str| {
        let chosen: Vec<&str> = targets.iter().map(|target| if target == name { id } else { target }).collect();
        visit.varied(HERE, &[("targets", &chosen.join(", "))])
    };
    layout::failed(&failure, page(&diff, candidates::offer(&visit, &failure, name, with).await))
}

/// A diff is too long for an address, so it is stored, and the answer's address names it.
pub async fn of_diff(submission: Submission) -> Response {
    let Submission { visit, form, .. } = &submission;
    match catalog::client(visit.channel()).save_paste(Paste { text: form.lines("diff") }).await {
        Ok(saved) => visit.redirect(HERE, &[("paste", &saved.get_ref().id), ("depth", form.get("depth"))]),
        Err(failure) => submission.show_again(
            &NotDone::Refused(failure),
            Section::Impact,
            top(visit, form.get("diff")),
            Ok(html! {}),
        ),
    }
}

async fn pasted(visit: &Visit) -> Result<String> {
    match visit.query.get("paste") {
        "" => Ok(visit.query.lines("diff")),
        id => Ok(catalog::client(visit.channel()).get_paste(PasteId { id: id.to_owned() }).await?.into_inner().text),
    }
}

fn top(visit: &Visit, diff: &str) -> Markup {
    let fields = &visit.query;
    let depth = Some(fields.get("depth")).filter(|depth| !depth.is_empty()).unwrap_or("3");
    let depths = html! {
        select name="depth" aria-label="Depth" { @for (value, label) in DEPTHS { option value=(value) selected[value == depth] { (label) } } }
    };
    html! {
        (parts::heading("Impact", "What a change will touch, whom to ask, and what the team has written about it."))
        form.query action=(HERE) {
            input type="search" name="targets" value=(fields.get("targets")) aria-label="What changes"
                placeholder="Names, paths, routes or columns, with commas between";
            input.narrow name="base" value=(fields.get("base")) aria-label="Git ref to compare with" placeholder="Or changes since a git ref";
            (depths) (visit.place_inputs())
            button.primary { "Show impact" }
        }
        details.more.paste open[!diff.is_empty()] {
            summary { "Paste a diff instead" }
            form.stack method="post" action=(visit.url(HERE, &[])) {
                textarea name="diff" rows="6" required aria-label="Unified diff" spellcheck="false" { (diff) }
                div.actions { (depths) button { "Show the diff's impact" } }
            }
        }
    }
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

/// The report, with as many of its pages as the address asks for.
pub async fn read_report(visit: &Visit, request: ImpactRequest) -> Result<ImpactReport> {
    let mut insight = insight::client(visit.channel());
    let mut report = insight.impact(request.clone()).await?.into_inner();
    for _ in 1..visit.pages()? {
        let Some(cursor) = report.next_cursor.take() else { break };
        let page = insight.impact(ImpactRequest { cursor, ..request.clone() }).await?.into_inner();
        report.affected.extend(page.affected);
        report.mentions.extend(page.mentions);
        report.next_cursor = page.next_cursor;
    }
    Ok(report)
}

async fn body(visit: &Visit, targets: &[String], diff: &str) -> Result {
    let Some(source) = visit.source()? else { return Ok(parts::no_sources()) };
    let request = ImpactRequest {
        targets: targets.to_vec(),
        base: visit.query.get("base").trim().to_owned(),
        diff: diff.to_owned(),
        depth: visit.query.number("depth")?.unwrap_or(3),
        source_name: source.name.clone(),
        ..ImpactRequest::default()
    };
    let is_of_changes = !request.base.is_empty() || !request.diff.is_empty();
    if request.targets.is_empty() && !is_of_changes {
        let advice = "Name a function, a field, a file, `PUT /items/{id}` or `column:orders.total`. For work in progress, compare with `HEAD` or `main`.";
        return Ok(parts::empty("What is about to change?", advice));
    }
    let report = read_report(visit, request).await?;
    let absent = if is_of_changes { absent_seeds(visit, &report).await? } else { HashSet::new() };
    Ok(report::draw(&Answer { visit, report, absent }, is_of_changes))
}

async fn absent_seeds(visit: &Visit, report: &ImpactReport) -> Result<HashSet<String>> {
    let is_kept_contract =
        |id: &str, via: &str| ContractKind::parse(id).is_some() && !matches!(via, "added" | "removed");
    let seeds = report.seeds.iter().filter(|seed| !is_kept_contract(&seed.id, &seed.via)).map(|seed| seed.id.clone());
    let mut absent: HashSet<String> =
        seeds.chain(report.tables.iter().map(|table| format!("table:{}", table.name))).collect();
    let request =
        LookUpRequest { graph: visit.graph(), names: absent.iter().cloned().collect(), ..LookUpRequest::default() };
    for referent in graph::client(visit.channel()).look_up(request).await?.into_inner().referents {
        absent.remove(&referent.id);
    }
    Ok(absent)
}
