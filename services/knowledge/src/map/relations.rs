//! Relations between notes that their own text gives grounds for.

use std::collections::{BTreeSet, HashSet};

use sightline_documents::file_name;
use sightline_documents::markdown::plain;
use sightline_documents::words::{is_stop_term, terms};

use super::{Area, Neighbour, Space};
use crate::vault::statements::{Mark, Statement, date_in, named_cause};
use crate::vault::{Edge, Term, Vault, term_of};

pub const OVERVIEW_WORDS: &str = "index overview introduction readme moc home contents обзор введение оглавление";
const LEAST_SHARED_TERMS: usize = 2;

pub struct Hierarchy {
    pub area: usize,
    pub parent: usize,
    /// The parent's links to its children.
    pub children: Vec<Edge>,
    /// Whether its title says that it is an overview.
    pub is_titled: bool,
}

pub struct Cause {
    pub from: usize,
    pub to: usize,
    pub relation: &'static str,
    /// Each with the note that says it.
    pub quotes: Vec<(usize, Statement)>,
    pub is_linked: bool,
}

/// A parent links to much of its area, and either is titled as an overview or is little but those links.
pub fn hierarchies(vault: &Vault, areas: &[Area]) -> Vec<Hierarchy> {
    let overview = terms(OVERVIEW_WORDS);
    let of_area = |(index, area): (usize, &Area)| {
        let (members, name): (HashSet<&usize>, _) = (area.members.iter().collect(), terms(&area.name));
        let candidate = |parent: &usize| {
            let note = &vault.notes[*parent];
            let children: Vec<Edge> = vault.outgoing[*parent]
                .iter()
                .filter(|edge| members.contains(&edge.to) && area.core.binary_search(&edge.to).is_ok())
                .copied()
                .collect();
            let title = terms(note.title());
            let is_titled = title.iter().any(|word| overview.contains(word))
                || title == name && children.len() * 3 >= area.core.len() * 2
                || title == terms(file_name(note.folder()));
            let is_link_list = note.words < children.len() * 20;
            let reaches = children.len() >= 2 + usize::from(!is_titled) && children.len() * 3 >= area.core.len();
            (reaches && (is_titled || is_link_list)).then_some(Hierarchy {
                area: index,
                parent: *parent,
                children,
                is_titled,
            })
        };
        area.members.iter().rev().filter_map(candidate).max_by_key(|found| (found.is_titled, found.children.len()))
    };
    areas.iter().enumerate().filter_map(of_area).collect()
}

/// A statement's content words, its label left out.
pub fn content(text: &str) -> BTreeSet<Term> {
    let body = text.split_once(": ").filter(|(label, _)| label.len() < 32).map_or(text, |(_, body)| body);
    terms(body).iter().filter(|term| term.len() > 2 && !is_stop_term(term)).map(|term| term_of(term)).collect()
}

/// Each marked statement gets at most one cause: an earlier statement about the same things, in a near or linked note.
/// Being next in time is never enough.
pub fn causes(vault: &Vault, space: &Space, neighbours: &[Vec<Neighbour>]) -> Vec<Cause> {
    let mut causes: Vec<Cause> = Vec::new();
    let date = |note: usize, statement: &Statement| date_in(&statement.text).or_else(|| vault.notes[note].date());
    for (to, note) in vault.notes.iter().enumerate() {
        let first_of_note = causes.len();
        for effect in &note.statements {
            let linked = || vault.outgoing[to].iter().map(|edge| edge.to);
            let found = if effect.mark == Mark::Cause {
                let named = named_cause(&effect.text).and_then(|name| {
                    linked().find(|other| vault.notes[*other].title().to_lowercase() == file_name(&name))
                });
                let quote = Statement { text: plain(&effect.text), ..effect.clone() };
                named.map(|from| Cause { from, to, relation: "caused", quotes: vec![(to, quote)], is_linked: true })
            } else if effect.mark.is_event() {
                let (words, when) = (content(&effect.text), date(to, effect));
                let around = neighbours[to]
                    .iter()
                    .map(|near| near.note)
                    .chain(linked())
                    .chain(vault.incoming[to].iter().copied())
                    .take(60);
                let earlier =
                    around.flat_map(|from| vault.notes[from].statements.iter().map(move |cause| (from, cause)));
                let scored = earlier.filter_map(|(from, cause)| {
                    let (relation, is_linked) = (cause.mark.leads_to(effect.mark)?, vault.are_linked(from, to));
                    let shared: Vec<Term> = content(&cause.text).intersection(&words).copied().collect();
                    let is_in_order = date(from, cause).zip(when.as_ref()).map(|(before, after)| before <= *after);
                    let is_grounded = is_in_order.unwrap_or(is_linked || shared.len() > LEAST_SHARED_TERMS)
                        && shared.len() + usize::from(is_linked) >= LEAST_SHARED_TERMS;
                    // The decision behind an action is its cause, more than the facts behind that decision.
                    let score = (
                        cause.mark == Mark::Decision,
                        shared.iter().map(|term| space.idf(*term)).sum::<f32>() as u32,
                        date(from, cause),
                    );
                    let quotes = vec![(from, cause.clone()), (to, effect.clone())];
                    is_grounded.then_some((score, Cause { from, to, relation, quotes, is_linked }))
                });
                scored.max_by(|a, b| a.0.cmp(&b.0)).map(|(_, cause)| cause)
            } else {
                None
            };
            let is_new = |new: &Cause| causes[first_of_note..].iter().all(|known| known.from != new.from);
            causes.extend(found.filter(is_new));
        }
    }
    causes
}
