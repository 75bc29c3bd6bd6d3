//! Contracts: the names that code agrees on without importing each other. Each is one node, made from the claims of
//! all files, with edges from those who declare, provide and consume it.

mod guards;
mod mounts;
mod paths;

use std::collections::{BTreeMap, BTreeSet};

pub use paths::{has_known_start, route_name};
use rustc_hash::FxHashMap;
use sightline_syntax::FileId;
use sightline_syntax::facts::{ContractKind, EdgeKind, HOLE, Party};

use crate::link::{Claim, Link, Links};
use crate::mentions::is_word;
use crate::model::{NodeKey, Resolution, Tie};

/// Holds the edges to contracts, as no one file does.
pub const OWNER: FileId = FileId(u32::MAX);

/// The id under which a consumer or a provider that is no route knows the contract. None if too little is known.
pub fn id_of(kind: ContractKind, name: &str) -> Option<String> {
    let is_plain = |name: &&str| !name.is_empty() && !name.contains(['/', ' ']) && !name.contains(HOLE);
    let name = match kind {
        ContractKind::Route => return paths::request_name(name).map(|name| kind.id(&name)),
        ContractKind::Env => Some(name).filter(|name| is_plain(name) && name.chars().all(is_word)),
        ContractKind::Topic => Some(name)
            .filter(|name| name.contains(char::is_alphabetic) && !name.contains(' ') && !name.starts_with('/')),
        // An application's or a module's name may stand before it.
        ContractKind::Url | ContractKind::Task => {
            name.rsplit([':', '.']).next().filter(|last| is_plain(last) && !name.contains('/'))
        }
        _ => Some(name).filter(is_plain),
    };
    name.map(|name| kind.id(name))
}

/// Whether the consumer that asks for `wanted` gets what is provided as `offered`.
pub fn meets(offered: &str, wanted: &str) -> bool {
    match (ContractKind::parse(offered), ContractKind::parse(wanted)) {
        (Some((ContractKind::Route, route)), Some((ContractKind::Route, request))) => {
            paths::fit(route, request).is_some()
        }
        (Some((ContractKind::Topic, topic)), Some((ContractKind::Topic, pattern))) => {
            let (mut topic, mut pattern) = (topic.split(['.', ':']), pattern.split(['.', ':']));
            loop {
                match (topic.next(), pattern.next()) {
                    (None, None) | (Some(_), Some(">" | "#")) => return true,
                    (Some(given), Some(word)) if given == word || matches!(word, "*" | HOLE) || given == HOLE => {}
                    _ => return false,
                }
            }
        }
        _ => offered == wanted,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Consumer {
    pub id: String,
    pub from: NodeKey,
    pub line: u32,
}

#[derive(Default)]
pub struct Contracts {
    pub links: Links,
    /// Each endpoint as `METHOD /whole/path`, once for every place where it is mounted.
    pub endpoints: FxHashMap<NodeKey, Vec<String>>,
    /// Who declares or provides each contract.
    pub offered: BTreeMap<String, BTreeSet<(Party, NodeKey)>>,
    /// Those who ask for what this source does not offer. Another source may. Sorted.
    loose: Vec<Consumer>,
}

impl Contracts {
    /// `files` has the claims of each path.
    pub fn new<'a>(files: impl Iterator<Item = (&'a str, &'a [Claim])>) -> Contracts {
        let files: BTreeMap<&str, &[Claim]> = files.filter(|(_, claims)| !claims.is_empty()).collect();
        let claims: Vec<&Claim> = files.into_values().flatten().collect();
        let (mut contracts, mut mounts, mut consumers, mut offers) =
            (Contracts::default(), mounts::Mounts::new(&claims), Vec::new(), Vec::new());
        contracts.links.edges = guards::links(&claims, &mut mounts);
        for claim in claims {
            match claim {
                Claim::Route { endpoint, line, method, place, name } if !mounts.gateways.contains(endpoint) => {
                    let routes: Vec<String> =
                        mounts.paths(place).iter().map(|path| format!("{method} {path}")).collect();
                    let ids =
                        routes.iter().filter_map(|route| route_name(route)).map(|name| ContractKind::Route.id(&name));
                    offers.extend(
                        ids.chain(id_of(ContractKind::Url, name)).map(|id| (id, Party::Provides, *endpoint, *line)),
                    );
                    let known = contracts.endpoints.entry(*endpoint).or_default();
                    known.extend(routes.into_iter().filter(|route| !known.contains(route)).collect::<Vec<_>>());
                }
                Claim::Party { from, line, party: Party::Consumes, id } => {
                    consumers.push(Consumer { id: id.clone(), from: *from, line: *line })
                }
                Claim::Party { from, line, party, id } => offers.push((id.clone(), *party, *from, *line)),
                _ => {}
            }
        }
        offers.iter().for_each(|(id, party, from, _)| {
            _ = contracts.offered.entry(id.clone()).or_default().insert((*party, *from))
        });
        contracts.join(consumers);
        // Most routes have a name that nothing asks for.
        let asked: BTreeSet<String> = contracts.links.externals.iter().cloned().collect();
        offers
            .retain(|(id, ..)| asked.contains(id) || !matches!(ContractKind::parse(id), Some((ContractKind::Url, _))));
        for (id, party, from, line) in offers {
            link(
                &mut contracts.links,
                from,
                if party == Party::Declares { EdgeKind::Declares } else { EdgeKind::Provides },
                &id,
                line,
            );
        }
        contracts.links.edges.sort_unstable();
        contracts.links.edges.dedup();
        contracts.links.externals.sort_unstable();
        contracts.links.externals.dedup();
        contracts
    }

    fn join(&mut self, consumers: Vec<Consumer>) {
        let Contracts { offered, links, loose, .. } = self;
        let (mut routes, mut topics) = (FxHashMap::<&str, Vec<(&str, &str)>>::default(), Vec::new());
        for id in offered.keys() {
            match ContractKind::parse(id) {
                Some((ContractKind::Route, route)) => {
                    routes.entry(paths::last_word(route)).or_default().push((id, route))
                }
                Some((ContractKind::Topic, _)) => topics.push(id.as_str()),
                _ => {}
            }
        }
        for consumer in consumers {
            let (kind, name) = ContractKind::parse(&consumer.id).unwrap_or((ContractKind::Env, ""));
            let met: Vec<&str> = match kind {
                ContractKind::Route => {
                    let near = paths::segments(name).chain([""]).filter_map(|word| routes.get(word)).flatten();
                    let fitting: Vec<_> =
                        near.filter_map(|(id, route)| Some((paths::fit(route, name)?, *id))).collect();
                    let best = fitting.iter().map(|(fit, _)| *fit).max();
                    fitting.into_iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, id)| id).collect()
                }
                ContractKind::Topic => topics.iter().copied().filter(|topic| meets(topic, &consumer.id)).collect(),
                _ => offered.get_key_value(&consumer.id).map(|(id, _)| id.as_str()).into_iter().collect(),
            };
            // These are provided from outside the code as often as not.
            let own = Some(consumer.id.as_str())
                .filter(|_| matches!(kind, ContractKind::Env | ContractKind::Topic) && met.is_empty());
            met.iter()
                .copied()
                .chain(own)
                .for_each(|id| link(links, consumer.from, EdgeKind::Consumes, id, consumer.line));
            if met.is_empty() || kind == ContractKind::Topic {
                loose.push(consumer);
            }
        }
        loose.sort_unstable();
    }

    /// All who consume `id`, or would if it were offered here.
    pub fn consumers<'a>(&'a self, id: &'a str) -> impl Iterator<Item = (NodeKey, u32)> + 'a {
        let key = NodeKey::of(id);
        let joined = self.links.edges.iter().filter(move |edge| edge.to == key && edge.kind == EdgeKind::Consumes);
        joined.map(|edge| (edge.from, edge.line)).chain(self.loose_consumers(id).map(|it| (it.from, it.line)))
    }

    pub fn loose_consumers<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Consumer> + 'a {
        let word = ContractKind::parse(id)
            .filter(|(kind, _)| *kind == ContractKind::Route)
            .map(|(_, route)| paths::last_word(route));
        // A route with no fixed word would take every stray request.
        let is_specific = word != Some("") || id.ends_with(" /");
        let start = match ContractKind::parse(id) {
            Some((ContractKind::Route | ContractKind::Topic, name)) => &id[..id.len() - name.len()],
            _ => id,
        };
        let near = self.loose[self.loose.partition_point(|it| *it.id < *start)..].iter();
        near.take_while(move |it| it.id.starts_with(start))
            .filter(move |it| is_specific && it.id.contains(word.unwrap_or_default()) && meets(id, &it.id))
    }

    pub fn is_offered_by(&self, id: &str, party: Party) -> bool {
        self.offered.get(id).is_some_and(|all| all.iter().any(|(own, _)| *own == party))
    }
}

fn link(links: &mut Links, from: NodeKey, kind: EdgeKind, id: &str, line: u32) {
    links.edges.push(Link {
        from,
        to: NodeKey::of(id),
        kind,
        resolution: Resolution::Declaration,
        tie: Tie::Named,
        line,
    });
    links.externals.push(id.to_owned());
}
