//! A field, constant, table, column or contract: where it is declared, and each line that uses it.

use std::collections::{BTreeMap, HashMap, HashSet};

use maud::{Markup, html};
use sightline_proto::graph::Use;
use sightline_proto::insight::{Entry, ImpactReport, ImpactRequest};
use sightline_syntax::facts::{ContractKind, Datum};

use super::{Definition, HERE, heading};
use crate::pages::view::parts::{self, count};
use crate::pages::view::uses;
use crate::pages::visit::Visit;
use crate::pages::{Result, file, impact};

/// The lines shown around a declaration of which only the first line is known.
const MARGIN: u32 = 5;
/// How many files are read for the lines that the report gives without their text.
const QUOTED_FILES: usize = 200;
const QUOTED_CHARS: usize = 160;

/// How a line stands to the symbol, in the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Declarer,
    Provider,
    Consumer,
    Writer,
    Reader,
    Other,
}

impl Role {
    fn of(verb: &str, is_contract: bool) -> Role {
        match verb {
            "declares" | "maps to" => Role::Declarer,
            "provides" | "handles" => Role::Provider,
            _ if is_contract => Role::Consumer,
            "writes" => Role::Writer,
            "reads" => Role::Reader,
            _ => Role::Other,
        }
    }

    fn title(self) -> &'static str {
        match self {
            Role::Declarer => "Declared by",
            Role::Provider => "Providers",
            Role::Consumer => "Consumers",
            Role::Writer => "Written by",
            Role::Reader => "Read by",
            Role::Other => "Used by",
        }
    }
}

/// The entries that use the symbol itself, or a model or field that stands for it.
fn direct_users(report: &ImpactReport, id: &str) -> Vec<Entry> {
    let all = || report.seeds.iter().chain(&report.endpoints).chain(&report.affected).chain(&report.tests);
    let stand_ins: HashSet<&str> =
        all().filter(|entry| entry.via.starts_with("maps to")).map(|entry| &*entry.id).collect();
    let is_table = Datum::parse(id).is_some_and(|datum| datum.column.is_none());
    let mut seen = HashSet::new();
    let is_direct = |entry: &Entry| match entry.depth {
        0 => !entry.uses.is_empty() || entry.id != id && !entry.via.is_empty(),
        1 => !entry.uses.is_empty() || !entry.via.starts_with("is served by"),
        _ => is_table && stand_ins.contains(&*entry.from),
    };
    let direct = all().filter(|entry| is_direct(entry) && seen.insert((&entry.source_name, &entry.id)));
    let with_a_use = |mut entry: Entry| {
        // A model stands for its table as a whole, but the graph gives the line of its first field.
        if is_table && stand_ins.contains(&*entry.id) {
            entry.uses.clear();
            entry.sites.clear();
        }
        if entry.uses.is_empty() {
            let verb = entry.via.strip_suffix(&entry.from).unwrap_or_default().trim().to_owned();
            entry.uses.push(Use { line: entry.line, verb, text: String::new() });
        }
        entry
    };
    direct.cloned().map(with_a_use).collect()
}

async fn quote_lines(visit: &Visit, users: &mut [Entry]) {
    let mut texts = HashMap::new();
    for user in users.iter_mut().filter(|user| user.uses.iter().any(|it| it.text.is_empty())) {
        let key = (user.source_name.clone(), user.file.clone());
        if !texts.contains_key(&key) && texts.len() < QUOTED_FILES {
            // Without its text, a line still has its link.
            texts.insert(key.clone(), file::text_of(visit, &key.0, &key.1, 0).await.unwrap_or_default());
        }
        for it in user.uses.iter_mut().filter(|it| it.text.is_empty()) {
            let line = texts.get(&key).and_then(|text| text.lines().nth(it.line.checked_sub(1)? as usize));
            it.text = parts::clip_end(line.unwrap_or_default().trim(), QUOTED_CHARS);
        }
    }
}

/// Each role's rows, and how many lines they have.
fn by_role(visit: &Visit, users: &[Entry], is_contract: bool) -> BTreeMap<Role, (Vec<Markup>, u64)> {
    let mut roles = BTreeMap::<Role, (Vec<Markup>, u64)>::new();
    for entry in users {
        let mut own = BTreeMap::<Role, Vec<&Use>>::new();
        for it in &entry.uses {
            own.entry(Role::of(&it.verb, is_contract)).or_default().push(it);
        }
        for (role, lines) in own {
            let (rows, total) = roles.entry(role).or_default();
            *total += lines.len() as u64;
            rows.push(uses::user(visit, entry, lines));
        }
    }
    roles
}

/// `definition` is None for a shared node, which the schema or its provider defines.
pub async fn body(visit: &Visit, id: &str, definition: Option<Definition>) -> Result {
    let is_contract = ContractKind::parse(id).is_some();
    let is_table = Datum::parse(id).is_some_and(|datum| datum.column.is_none());
    // A table's users may be one step beyond its model.
    let depth = if is_table { 2 } else { 1 };
    let source_name = visit.source_name().to_owned();
    let request = ImpactRequest { targets: vec![id.to_owned()], depth, source_name, ..ImpactRequest::default() };
    let report = impact::read_report(visit, request).await?;
    let seed = report.seeds.iter().find(|seed| seed.id == id).or(report.seeds.first()).cloned().unwrap_or_default();
    let mut users = direct_users(&report, &seed.id);
    quote_lines(visit, &mut users).await;
    let definition = definition.or_else(|| {
        let defining = |verb: &str| users.iter().find(|user| user.via.starts_with(verb));
        let model = defining("maps to").filter(|model| is_table && model.file == seed.file);
        let mut places =
            [model, Some(&seed), defining("declares"), defining("maps to"), defining("provides")].into_iter().flatten();
        let entry = places.find(|entry| entry.line > 0)?;
        let line = entry.sites.first().copied().filter(|_| entry.id != seed.id).unwrap_or(entry.line);
        let source = Some(entry.source_name.clone());
        Some(Definition { source, path: entry.file.clone(), first: line, last: line, revision: 0, margin: MARGIN })
    });
    let mut roles = by_role(visit, &users, is_contract);
    let expected: &[Role] = match (ContractKind::parse(id), Datum::parse(id)) {
        // What sets a variable is no code.
        (Some((ContractKind::Env, _)), _) => &[Role::Consumer],
        (Some(_), _) => &[Role::Provider, Role::Consumer],
        (_, Some(_)) => &[Role::Writer, Role::Reader],
        _ => &[],
    };
    for role in expected {
        roles.entry(*role).or_insert_with(|| (vec![html! { span.hint { "None was found." } }], 0));
    }
    let columns =
        report.tables.iter().filter(|table| is_table && table.name == seed.name).flat_map(|table| &table.columns);
    let column_url = |column: &str| visit.symbol_url(visit.source_name(), &format!("column:{}.{column}", seed.name));
    let is_cut = (report.affected.len() as u64) < report.total || (report.mentions.len() as u64) < report.mention_count;
    Ok(html! {
        (heading(visit, &seed.id, &seed.name, &seed.r#type, definition.as_ref(), html! {}))
        (parts::warnings(&report.warnings))
        @if let Some(definition) = &definition { (definition.listing(visit).await?) }
        @if is_table { p.chips #columns { @for column in columns { a.chip href=(column_url(column)) { (column) } } } }
        @if roles.is_empty() { (parts::empty("No use was found", "Mentions of its name, if there are any, are below.")) }
        @for (role, (rows, total)) in &roles { (uses::card(role.title(), "", *total, rows, None)) }
        @if report.mention_count > 0 {
            (uses::card("Mentions", "The same word where the graph cannot tell what it means", report.mention_count, &uses::mention_rows(visit, &report.mentions), None))
        }
        @if !report.unread.is_empty() { p.hint.caveat { "There may be more in " (count(report.unread.len() as u64, "unread file")) ", which its impact lists." } }
        @if is_cut { p.hint.caveat { "These lists are cut. " (visit.more_link(HERE, "main")) } }
    })
}
