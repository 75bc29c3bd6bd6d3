//! The whole paths of routes, through the routers that they are mounted on.

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_syntax::facts::{HOLE, join_route};

use crate::link::{Claim, Key, Place};
use crate::model::NodeKey;

/// How many routers may be mounted one inside another, and in how many places one may end up.
const MAX_NESTING: usize = 16;
const MAX_PREFIXES: usize = 16;

#[derive(Default)]
pub struct Mounts<'a> {
    /// Where each router is mounted, and whether that replaces its own prefix.
    holders: FxHashMap<Key, Vec<(&'a Place, bool)>>,
    prefixes: FxHashMap<(Key, &'a str), Vec<String>>,
    /// The routers that have routes or mounts.
    pub used: FxHashSet<Key>,
    /// What looked like endpoints, and only hand requests on to another router.
    pub gateways: FxHashSet<NodeKey>,
}

impl<'a> Mounts<'a> {
    pub fn new(claims: &[&'a Claim]) -> Mounts<'a> {
        let router = |claim: &&Claim| {
            if let Claim::Route { place, .. } | Claim::Mount { place, .. } = claim { place.router } else { None }
        };
        let (used, mut mounts) = (claims.iter().filter_map(router).collect::<FxHashSet<Key>>(), Mounts::default());
        for claim in claims {
            if let Claim::Mount { place, child, replaces, endpoint } = claim
                && used.contains(child)
                && place.router != Some(*child)
            {
                mounts.holders.entry(*child).or_default().push((place, *replaces));
                mounts.gateways.extend(endpoint);
            }
        }
        Mounts { used, ..mounts }
    }

    /// Those that are wholly known, if any are.
    pub fn paths(&mut self, place: &'a Place) -> Vec<String> {
        self.below(place, 0)
    }

    /// `router`, and those that it is mounted on, directly or not.
    pub fn outwards(&self, router: Option<Key>) -> FxHashSet<Key> {
        let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(router));
        while let Some(router) = pending.pop() {
            let holders = self.holders.get(&router).filter(|_| found.insert(router));
            pending.extend(holders.into_iter().flatten().filter_map(|(place, _)| place.router));
            found.insert(router);
        }
        found
    }

    fn below(&mut self, place: &'a Place, nesting: usize) -> Vec<String> {
        let prefixes = place.router.map_or(vec![String::new()], |router| self.prefixes(router, &place.own, nesting));
        let whole = |prefix: &String| {
            join_route(&[prefix].into_iter().chain(&place.below).map(String::as_str).collect::<Vec<_>>())
        };
        prefixes.iter().map(whole).collect()
    }

    fn prefixes(&mut self, router: Key, own: &'a str, nesting: usize) -> Vec<String> {
        if let Some(known) = self.prefixes.get(&(router, own)) {
            return known.clone();
        }
        // A router that is mounted on itself, by way of others, gains nothing by it.
        self.prefixes.insert((router, own), Vec::new());
        let mut all = Vec::new();
        for (holder, replaces) in
            self.holders.get(&router).filter(|_| nesting < MAX_NESTING).cloned().unwrap_or_default()
        {
            all.extend(
                self.below(holder, nesting + 1)
                    .iter()
                    .map(|outer| join_route(&[outer, if replaces { "" } else { own }])),
            );
        }
        all.sort_by_key(|prefix| (prefix.contains(HOLE), prefix.clone()));
        all.dedup();
        let is_known = all.first().is_some_and(|first| !first.contains(HOLE));
        all.retain(|prefix| !is_known || !prefix.contains(HOLE));
        all.truncate(MAX_PREFIXES);
        all.extend(all.is_empty().then(|| own.to_owned()));
        self.prefixes.insert((router, own), all.clone());
        all
    }
}
