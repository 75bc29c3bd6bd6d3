//! Which definition of a file's old side is which of its new side.

use std::collections::BTreeMap;

use sightline_syntax::Facts;
use sightline_syntax::facts::{DefId, Role};
use sightline_syntax::layout::Word;

use super::side::Side;

#[derive(Default)]
pub struct Pairing {
    /// Old and new, under one name. A member of a renamed class is among these.
    pub kept: Vec<(DefId, DefId)>,
    /// Each with its successor, if it only has a new name.
    pub removed: Vec<(DefId, Option<DefId>)>,
    pub added: Vec<DefId>,
}

/// Its id without the marks that tell namesakes apart, as those shift when one comes or goes.
fn plain_id(facts: &Facts, def: DefId) -> String {
    let parts = facts.text(facts.def(def).id).trim_start_matches("class::").split("::");
    parts
        .map(|part| part.rsplit_once('#').filter(|(name, _)| !name.is_empty()).map_or(part, |(name, _)| name))
        .collect::<Vec<_>>()
        .join("::")
}

type Groups = BTreeMap<(usize, String, u8), Vec<DefId>>;

/// The definitions by how deep they lie, their id and their role.
fn groups(side: Option<&Side>) -> Groups {
    let mut groups = Groups::new();
    for (side, def) in side.into_iter().flat_map(|side| side.file.facts.def_ids().map(move |def| (side, def))) {
        if side.is_listed(def) {
            let id = plain_id(&side.file.facts, def);
            groups.entry((id.matches("::").count(), id, side.file.facts.def(def).role as u8)).or_default().push(def);
        }
    }
    groups
}

fn container(id: &str) -> &str {
    id.rsplit_once("::").map_or("", |(container, _)| container)
}

impl Pairing {
    pub fn new(sides: [Option<&Side>; 2], words: &[Vec<Vec<Word<'_>>>; 2]) -> Pairing {
        let ([old, mut new], mut pairing) = (sides.map(groups), Pairing::default());
        let [Some(before), Some(after)] = sides.map(|side| side.map(|side| &side.file.facts)) else {
            pairing.removed = old.into_values().flatten().map(|def| (def, None)).collect();
            pairing.added = new.into_values().flatten().collect();
            return pairing;
        };
        // The new ids of the containers that were renamed. Outer ones are paired first.
        let mut renamed = BTreeMap::<String, String>::new();
        let levels: Vec<_> = old.into_iter().collect();
        for level in levels.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let mut unpaired = Vec::new();
            for ((depth, id, role), olds) in level {
                let mut outwards = id.rmatch_indices("::").map(|(end, _)| id.split_at(end));
                let moved = outwards.find_map(|(outer, inner)| Some([renamed.get(outer)?, inner].concat()));
                let key = |id: &str| (*depth, id.to_owned(), *role);
                let id_now = moved.filter(|_| !new.contains_key(&key(id))).unwrap_or_else(|| id.clone());
                let left = pairing.pair_namesakes(olds, new.entry(key(&id_now)).or_default(), [before, after]);
                unpaired.extend(left.into_iter().map(|def| (def, id, id_now.clone(), key(&id_now))));
                renamed.extend((id_now != *id).then(|| (id.clone(), id_now)));
            }
            for (def, id, id_now, (depth, _, role)) in unpaired {
                let siblings = new.iter_mut().filter(|((level, other, kind), _)| {
                    (*level, *kind) == (depth, role) && container(other) == container(&id_now)
                });
                let mut siblings = siblings.take(MAX_SIBLINGS);
                let successor = siblings.find_map(|((_, other, _), candidates)| {
                    let is_successor = |it: &DefId| is_renaming([before, after], [def, *it], words);
                    let position = candidates.iter().position(is_successor)?;
                    renamed.insert(id.clone(), other.clone());
                    Some(candidates.remove(position))
                });
                pairing.removed.push((def, successor));
            }
            new.retain(|_, candidates| !candidates.is_empty());
        }
        pairing.added = new.into_values().flatten().collect();
        pairing
    }

    /// Pairs overloads by their signatures, and the rest in order. Gives the old ones that are left.
    fn pair_namesakes(&mut self, olds: &[DefId], news: &mut Vec<DefId>, [before, after]: [&Facts; 2]) -> Vec<DefId> {
        let mut left = Vec::new();
        for old in olds.iter().copied() {
            let signature = before.text(before.def(old).signature);
            match news.iter().position(|new| after.text(after.def(*new).signature) == signature) {
                Some(position) => self.kept.push((old, news.remove(position))),
                None => left.push(old),
            }
        }
        let paired = left.len().min(news.len());
        self.kept.extend(left.drain(..paired).zip(news.drain(..paired)));
        left
    }
}

/// A file that is rewritten whole is not searched through for each definition that it loses.
const MAX_SIBLINGS: usize = 200;

/// Whether two definitions differ in nothing but their names or, for classes, have most of their members in common.
fn is_renaming(facts: [&Facts; 2], defs: [DefId; 2], words: &[Vec<Vec<Word<'_>>>; 2]) -> bool {
    let names = [0, 1].map(|side| facts[side].name(defs[side]));
    let [old, new] = [0, 1].map(|side| {
        words[side][defs[side].0 as usize].iter().map(|(_, word)| *word).filter(|word| !names.contains(word))
    });
    if facts[0].def(defs[0]).role != Role::Class {
        return old.eq(new);
    }
    let members = |side: usize| {
        facts[side].bindings_in(facts[side].def(defs[side]).scope).iter().map(move |it| facts[side].text(it.name))
    };
    let shared = members(0).filter(|name| !facts[1].bindings(facts[1].def(defs[1]).scope, name).is_empty()).count();
    2 * shared > members(0).count().max(members(1).count()) || members(0).next().is_none() && old.eq(new)
}
