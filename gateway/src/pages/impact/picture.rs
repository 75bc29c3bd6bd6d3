//! An impact report as layers: the change, its dependents step by step, and last the routes, tests and tables.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use maud::Markup;
use sightline_proto::insight::Entry;

use super::Answer;
use crate::pages::view::diagram::{Diagram, Node, Place, tone_of};
use crate::pages::view::parts::{count, number, place, qualified};

const LAYER_NODES: usize = 8;
/// Of routes, of tests and of tables.
const OUTCOME_NODES: usize = 3;
/// More lines to one outcome would hide the picture.
const OUTCOME_LINES: usize = 2;
/// Deeper dependents share the last layer.
const MAX_STEPS: u32 = 4;

struct Picture<'a> {
    answer: &'a Answer<'a>,
    diagram: Diagram,
    /// The node through which each was reached.
    parents: HashMap<&'a str, &'a str>,
    /// The box of each seed and dependent. Those that did not fit share their layer's last.
    boxes: HashMap<&'a str, Place>,
    drawn: HashSet<&'a str>,
}

impl<'a> Picture<'a> {
    /// `id`, and then each node on the way back to a seed.
    fn way_back(&self, id: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(id), |id| self.parents.get(id).copied()).take(self.parents.len() + 1)
    }

    /// The first box on the way back from `id` that is left of `to`.
    fn nearest_box(&self, id: &'a str, to: Place) -> Option<Place> {
        self.way_back(id).filter_map(|id| self.boxes.get(id).copied()).find(|from| from.0 < to.0)
    }

    fn join(&mut self, id: &'a str, to: Place) {
        if let Some(from) = self.nearest_box(id, to) {
            self.diagram.join(from, to);
        }
    }

    fn node(&self, entry: &Entry, tone: &'static str) -> Node {
        let label = qualified(&entry.id, &entry.name, &entry.r#type);
        Node {
            detail: match self.answer.absent.contains(&entry.id) {
                true => format!("{} · {}", place(&entry.file, 0), entry.via),
                false => place(&entry.file, entry.line),
            },
            about: format!("{label} {}\n{}", self.answer.reason(entry), place(&entry.file, entry.line)),
            label,
            url: self.answer.url(&entry.source_name, &entry.id),
            tone,
        }
    }

    /// Prefers entries that continue a line already drawn, and among them those that `lead_on`.
    fn add_layer(&mut self, title: &str, mut entries: Vec<&'a Entry>, lead_on: &HashSet<&str>, list: &str) {
        let column = self.diagram.add_column(title);
        entries.sort_by_key(|entry| (!self.drawn.contains(&*entry.from), !lead_on.contains(&*entry.id)));
        let (shown, hidden) =
            entries.split_at(if entries.len() > LAYER_NODES { LAYER_NODES - 1 } else { entries.len() });
        for entry in shown {
            let place =
                self.diagram.add(column, self.node(entry, if column == 0 { "seed" } else { tone_of(&entry.r#type) }));
            self.join(&entry.from, place);
            self.boxes.insert(&entry.id, place);
            self.drawn.insert(&entry.id);
        }
        if !hidden.is_empty() {
            let place = self.diagram.add(column, Node::rest(format!("{} more", number(hidden.len() as u64)), list));
            for entry in hidden {
                self.join(&entry.from, place);
                self.boxes.insert(&entry.id, place);
            }
        }
    }

    /// Each outcome comes with the ids of the nodes that lead to it.
    fn add_outcomes(&mut self, column: usize, mut outcomes: Vec<(Node, Vec<&'a str>)>, noun: &str, list: &str) {
        outcomes.sort_by_key(|(_, ids)| !ids.iter().any(|id| self.drawn.contains(id)));
        let hidden =
            outcomes.split_off(if outcomes.len() > OUTCOME_NODES + 1 { OUTCOME_NODES } else { outcomes.len() });
        let label = count(hidden.len() as u64, &format!("more {noun}"));
        let more = (!hidden.is_empty())
            .then(|| (Node::rest(label, list), hidden.into_iter().flat_map(|(_, ids)| ids).collect()));
        for (node, ids) in outcomes.into_iter().chain(more) {
            let place = self.diagram.add(column, node);
            let boxes: BTreeSet<Place> = ids.into_iter().filter_map(|id| self.nearest_box(id, place)).collect();
            boxes.into_iter().rev().take(OUTCOME_LINES).for_each(|from| self.diagram.join(from, place));
        }
    }
}

pub fn draw(answer: &Answer) -> Markup {
    let report = &answer.report;
    let reached = report.affected.iter().chain(&report.endpoints).chain(&report.tests);
    let parents = reached.map(|entry| (&*entry.id, &*entry.from)).collect();
    let mut picture =
        Picture { answer, diagram: Diagram::default(), parents, boxes: HashMap::new(), drawn: HashSet::new() };
    let outcomes = report.endpoints.iter().chain(report.tests.iter().take(OUTCOME_NODES));
    let ends = outcomes.chain(report.affected.iter().rev().take(LAYER_NODES));
    let lead_on: HashSet<&str> = ends.flat_map(|entry| picture.way_back(&entry.id)).collect();

    picture.add_layer("The change", report.seeds.iter().collect(), &lead_on, "changed");
    let mut layers = BTreeMap::<u32, Vec<&Entry>>::new();
    for entry in &report.affected {
        layers.entry(entry.depth.min(MAX_STEPS)).or_default().push(entry);
    }
    for (depth, entries) in layers {
        let title = match depth {
            0 => "Part of it".to_owned(),
            _ if entries.iter().any(|entry| entry.depth > depth) => format!("{depth} or more steps away"),
            _ => format!("{} away", count(depth.into(), "step")),
        };
        picture.add_layer(&title, entries, &lead_on, "affected");
    }

    let column = picture.diagram.add_column("Routes, tests and tables");
    for (entries, tone, list) in [(&report.endpoints, "route", "routes"), (&report.tests, "test", "tests-to-run")] {
        let outcomes = entries.iter().map(|entry| {
            let node = picture.node(entry, tone);
            (
                Node { label: entry.name.clone(), ..node },
                vec![if entry.from.is_empty() { &*entry.id } else { &*entry.from }],
            )
        });
        picture.add_outcomes(column, outcomes.collect(), tone, list);
    }
    let tables = report.tables.iter().map(|table| {
        let (id, detail) = (
            format!("table:{}", table.name),
            format!("read by {}, written by {}", table.read_by.len(), table.written_by.len()),
        );
        let node = Node {
            label: table.name.clone(),
            detail,
            url: answer.url(&report.source_name, &id),
            about: table.name.clone(),
            tone: "table",
        };
        (node, table.read_by.iter().chain(&table.written_by).map(String::as_str).collect())
    });
    picture.add_outcomes(column, tables.collect(), "table", "tables");
    if report.endpoints.is_empty() && report.tests.is_empty() && report.tables.is_empty() {
        picture.diagram.add(column, Node::rest("none found".to_owned(), "tests-to-run"));
    }
    picture.diagram.draw("From the change to routes, tests and tables")
}
