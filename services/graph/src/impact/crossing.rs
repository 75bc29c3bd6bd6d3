//! Crosses contracts, from those who provide them to those who consume them.

use sightline_proto::Status;
use sightline_proto::graph::{Crossing, Symbol};
use sightline_syntax::facts::{ContractKind, EdgeKind, NodeKind, Party};
use sightline_syntax::frameworks::http_method;
use sightline_syntax::protobuf::output_key;

use super::findings::contracts::still_consumed;
use super::report::symbol;
use super::seeds::{near_matches, seed};
use super::walk::{Concern, Standing, Step, Walk};
use crate::Result;
use crate::contracts::{id_of, meets, route_name};
use crate::mentions::Sought;
use crate::model::{Node, NodeKey, Side};

fn verb(kind: ContractKind) -> &'static str {
    match kind {
        ContractKind::Route => "requests (inferred)",
        ContractKind::Rpc | ContractKind::Task => "calls",
        ContractKind::Topic | ContractKind::Event => "subscribes to",
        ContractKind::Env => "reads",
        ContractKind::Url => "links to",
        ContractKind::Field | ContractKind::Filter | ContractKind::Tag => "uses",
    }
}

impl<'a> Walk<'a> {
    /// Crosses the contracts that `node` provides or declares.
    pub fn visit_contracts(&mut self, node: &'a Node, step: &Step<'a>) {
        let view = self.view;
        for site in
            view.sites(node.key, Side::Out).filter(|site| matches!(site.kind, EdgeKind::Provides | EdgeKind::Declares))
        {
            if step.concern != Concern::Added {
                let (id, from) = (view.id(site.other).to_owned(), node.id.to_string());
                self.cross(
                    Crossing { id, from, depth: step.depth, changes: site.kind == EdgeKind::Declares, is_lost: false },
                    step.concern,
                );
            }
        }
    }

    pub fn cross(&mut self, crossing: Crossing, concern: Concern) {
        let (view, index, Some((kind, _))) = (self.view, self.index, ContractKind::parse(&crossing.id)) else { return };
        if self.crossed.get(&crossing.id).is_some_and(|known| known.changes || !crossing.changes) {
            return;
        }
        let from = if kind == ContractKind::Route && !crossing.from.is_empty() { &crossing.from } else { &crossing.id };
        let onward =
            |hops, verb| Step { depth: crossing.depth, ..Step::seed("", concern) }.onward(from.clone(), hops, verb);
        let parties = |kind| {
            view.sites(NodeKey::of(&crossing.id), Side::In)
                .filter(move |site| site.kind == kind)
                .map(|site| (site.other, site.line))
        };
        let loose = index.contracts.loose_consumers(&crossing.id).map(|it| (it.from, it.line));
        for (consumer, line) in parties(EdgeKind::Consumes).chain(loose) {
            let (Some(node), step) = (view.graph.node(consumer), onward(1, verb(kind))) else { continue };
            self.note_use(consumer, line, &step);
            // A page that links to a view does not depend on what the view does.
            let is_link = kind == ContractKind::Url || kind == ContractKind::Route && node.kind == NodeKind::Template;
            if is_link && !node.is_in_tests() && !crossing.is_lost {
                self.list(node, step)
            } else {
                self.push(consumer, step)
            }
        }
        for (party, verb) in [(EdgeKind::Provides, "provides"), (EdgeKind::Declares, "declares")]
            .into_iter()
            .filter(|_| crossing.changes)
        {
            for (node, line) in parties(party).filter_map(|(key, line)| Some((view.graph.node(key)?, line))) {
                let handlers = view.sites(node.key, Side::In).filter(|site| site.kind == EdgeKind::Handles);
                handlers
                    .filter_map(|site| view.graph.node(site.other))
                    .for_each(|handler| self.list(handler, onward(1, "handles")));
                self.note_use(node.key, line, &onward(1, verb));
                self.list(node, onward(u32::from(node.kind != NodeKind::ApiEndpoint), verb));
            }
        }
        self.crossed.insert(crossing.id.clone(), crossing);
    }

    /// A contract that the walk through another source has reached.
    pub fn seed_crossing(&mut self, crossing: Crossing) {
        let contracts = &self.index.contracts;
        if crossing.is_lost && contracts.is_offered_by(&crossing.id, Party::Provides) {
            self.still_provided.push(crossing.id.clone());
        } else if crossing.is_lost {
            let path_of = |node| self.view.graph.node(node).map(Node::path);
            self.findings.extend(still_consumed(contracts, &crossing.id, path_of));
        }
        self.cross(crossing, Concern::Signature);
    }

    pub fn seed_foreign_endpoint(&mut self, endpoint: &Symbol) {
        let id = ContractKind::Route.id(&route_name(&endpoint.name).unwrap_or_default());
        self.cross(
            Crossing { id, from: endpoint.id.clone(), depth: endpoint.depth, ..Crossing::default() },
            Concern::Signature,
        );
    }

    /// False if `target` is not written as a contract is, or as a route that there is.
    pub fn seed_contract(&mut self, target: &str) -> Result<bool> {
        let as_route = target
            .split_once(' ')
            .filter(|(method, path)| (*method == "ANY" || http_method(method).is_some()) && path.starts_with('/'));
        let Some((kind, name)) = ContractKind::parse(target).or(as_route.map(|_| (ContractKind::Route, target))) else {
            return Ok(false);
        };
        let ids = self.contracts_named(kind, name);
        let word = match kind {
            ContractKind::Route => None,
            ContractKind::Rpc | ContractKind::Field => name.rsplit('.').next(),
            _ => Some(name),
        };
        self.sought.extend(word.map(Sought::word));
        // A variable may be set, and read by no code that is parsed.
        if ids.is_empty() && kind != ContractKind::Env {
            let known =
                self.index.contracts.offered.keys().filter(|id| id.starts_with(&kind.id(""))).map(String::as_str);
            let is_node = as_route.is_some() && !crate::query::named(self.view, target).is_empty();
            return if is_node {
                Ok(false)
            } else {
                Err(Status::not_found(format!("there is no `{target}`; {}", near_matches(known, &kind.id(name)))))
            };
        }
        for id in ids {
            self.absent_seeds.push(Symbol { mentions: vec![id.clone()], ..symbol(&Node::shared(&id)) });
            self.cross(Crossing { id, changes: true, ..Crossing::default() }, seed("").concern);
        }
        Ok(true)
    }

    fn contracts_named(&self, kind: ContractKind, name: &str) -> Vec<String> {
        let contracts = &self.index.contracts;
        let offered = |is_meant: &dyn Fn(&str) -> bool| {
            contracts.offered.keys().filter(|id| is_meant(id)).cloned().collect::<Vec<_>>()
        };
        let (id, mut found) = match (kind, name.rsplit_once('.')) {
            (ContractKind::Route, _) => {
                let (method, path) = name.split_once(' ').unwrap_or(("ANY", name));
                let asked = format!("{} {path}", method.to_uppercase());
                let (id, request) =
                    (kind.id(&route_name(&asked).unwrap_or_default()), id_of(kind, &asked).unwrap_or_default());
                let same_path = |other: &str| other.split_once(' ').map(|it| it.1) == id.split_once(' ').map(|it| it.1);
                let exact = offered(&|other| same_path(other) && meets(other, &id));
                (
                    id.clone(),
                    if exact.is_empty() {
                        offered(&|other| meets(other, &request) && !other.ends_with("/{*}"))
                    } else {
                        exact
                    },
                )
            }
            // A package's name may stand before the service's.
            (ContractKind::Rpc | ContractKind::Field, Some((holder, member))) => {
                (kind.id(&output_key(holder.rsplit('.').next().unwrap_or(holder), member)), Vec::new())
            }
            (ContractKind::Rpc, None) => {
                (kind.id(name), offered(&|other| other.starts_with(&[&kind.id(name), "."].concat())))
            }
            _ => (kind.id(name), Vec::new()),
        };
        if found.is_empty() && (contracts.offered.contains_key(&id) || contracts.consumers(&id).next().is_some()) {
            found.push(id);
        }
        found
    }

    /// Lists `node` if nothing else leads to it, and goes no further from it.
    pub fn list(&mut self, node: &'a Node, step: Step<'a>) {
        if step.depth <= self.limit {
            self.ends.entry(node.key).or_insert(Step { standing: Standing::Reached, ..step });
        }
    }
}
