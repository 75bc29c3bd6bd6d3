//! The contracts that a diff takes away, or gives to another provider.

use rustc_hash::FxHashMap;
use sightline_proto::graph::Crossing;
use sightline_syntax::facts::{Party, Role};

use super::{AFTER, BEFORE, Revisions};
use crate::contracts::Contracts;
use crate::impact::findings::contracts::{is_lost, still_consumed};
use crate::impact::walk::{Concern, Walk};
use crate::link::{Claim, Links};
use crate::model::{Node, NodeKey};

/// What a file offers, wherever in the file it does.
fn offers(links: &Links) -> Vec<Claim> {
    let unplaced = links.claims.iter().filter_map(|claim| match claim.clone() {
        Claim::Party { party: Party::Consumes, .. } => None,
        Claim::Party { from, party, id, .. } => Some(Claim::Party { from, line: 0, party, id }),
        Claim::Route { endpoint, method, place, name, .. } => {
            Some(Claim::Route { endpoint, line: 0, method, place, name })
        }
        mount => Some(mount),
    });
    unplaced.collect()
}

impl Walk<'_> {
    pub(super) fn seed_contracts(&mut self, revisions: &Revisions<'_>) {
        let changed: Vec<&str> = revisions.changes.iter().map(|change| change.path.as_str()).collect();
        let [old, new] = [BEFORE, AFTER]
            .map(|side| revisions.links(side, &changed).into_iter().flat_map(offers).collect::<Vec<_>>());
        // A constant in one file may be a prefix or a topic in another.
        let changes_variable = self
            .seeded_from_diff
            .iter()
            .any(|node| self.view.graph.node(*node).is_some_and(|it| it.role() == Role::Variable));
        if old == new && !changes_variable {
            return;
        }
        let index = self.index;
        let mut paths = revisions.dependents(&[""]);
        paths.retain(|path| {
            revisions.is_changed(path) || index.linked.get(*path).is_some_and(|it| !offers(&it.links).is_empty())
        });
        let [before, after] = [BEFORE, AFTER].map(|side| {
            let links = revisions.links(side, &paths);
            let others = index
                .linked
                .iter()
                .map(|(path, it)| (path.as_str(), &it.links))
                .filter(|(path, _)| paths.binary_search(path).is_err());
            let all = others.chain(paths.iter().copied().zip(links));
            Contracts::new(all.map(|(path, links)| (path, &links.claims[..])))
        });
        let files = changed.iter().filter_map(|path| revisions.file(AFTER, path));
        let new_nodes: FxHashMap<NodeKey, &str> =
            files.flat_map(|file| file.nodes.iter().map(|node| (*node, file.path.as_str()))).collect();
        let is_whole = revisions
            .changes
            .iter()
            .filter_map(|change| change.sides[AFTER].as_ref())
            .all(|after| after.file.problem.is_none());
        for (id, _) in
            before.offered.iter().filter(|(id, all)| after.offered.get(*id).is_none_or(|now| !all.is_subset(now)))
        {
            let is_lost = is_whole && is_lost([&before, &after], id);
            if is_lost {
                let path_of = |node| new_nodes.get(&node).copied().or(index.graph.node(node).map(Node::path));
                self.findings.extend(still_consumed(&after, id, path_of));
            }
            self.cross(Crossing { id: id.clone(), changes: is_lost, is_lost, ..Crossing::default() }, Concern::Removed);
        }
    }
}
