//! Ranks a search's hits by their place in the graph, and finds the flow through the best of them.

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_proto::Caller;
use sightline_proto::graph::{Flow, FlowRequest, NodeSummary};
use sightline_syntax::facts::{ContractKind, EdgeKind, NodeKind, Role};

use super::{Cursor, across};
use crate::impact::connections;
use crate::model::{Node, NodeKey, Resolution, Side, View};
use crate::{GraphService, Result};

const MAX_MATCHES: usize = 200;
/// The most that a match gains from a matching caller, from a matching callee, from wide use, and from its branches.
const LINK_BONUS: f32 = 0.3;
const USE_BONUS: f32 = 0.3;
const WORK_BONUS: f32 = 0.3;
/// A function of this complexity has all of its bonus.
const MANY_BRANCHES: f32 = 10.0;
/// A symbol that so many files use has all of its bonus.
const MANY_USERS: f32 = 8.0;
/// A flow goes through one of the best few matches.
const ANCHORS: usize = 3;
const MAX_HOPS_UP: usize = 5;
const MAX_STEPS_DOWN: usize = 3;
/// A hub's callers are not all followed.
const MAX_FRONTIER: usize = 200;
/// What a way up is worth for starting at a route, or at code that nothing calls, and what each hop costs.
const ROUTE_WORTH: f32 = 0.8;
const ROOT_WORTH: f32 = 0.4;
const HOP_COST: f32 = 0.15;
/// A flow goes on down only to a match with this share of the best one's score.
const LEAST_SHARE_DOWN: f32 = 0.3;

type Scores = FxHashMap<NodeKey, f32>;

fn is_entry(node: &Node) -> bool {
    matches!(node.kind, NodeKind::ApiEndpoint | NodeKind::MessageConsumer | NodeKind::CronJob)
}

/// What may run just before `node` (`In`) or just after it (`Out`), outside tests. One may come twice.
fn around(view: View<'_>, node: NodeKey, side: Side) -> Vec<&Node> {
    let runs = |kind: EdgeKind| {
        kind.is_call() || matches!(kind, EdgeKind::DelegatesTo | EdgeKind::References | EdgeKind::Injects)
    };
    // A call of a method may run an override, and a request runs its handler: both edges point the other way.
    let dispatches = |kind| matches!(kind, EdgeKind::Overrides | EdgeKind::Handles);
    let other_side = if side == Side::In { Side::Out } else { Side::In };
    let direct = view.sites(node, side).filter(|site| runs(site.kind) && site.resolution != Resolution::Argument);
    let sites = direct.chain(view.sites(node, other_side).filter(|site| dispatches(site.kind)));
    let is_code = |other: &&Node| {
        matches!(other.role(), Role::Function | Role::Class | Role::File) && other.kind != NodeKind::Template
            || is_entry(other)
    };
    // A caller consumes what it runs, but a publisher provides the message that runs a subscriber.
    let is_message = |id: &str| matches!(ContractKind::parse(id), Some((ContractKind::Topic | ContractKind::Event, _)));
    let calls = across::parties(view, node, side).filter(|(id, _)| !is_message(id));
    let messages = across::parties(view, node, other_side).filter(|(id, _)| is_message(id));
    let remote = calls.chain(messages).map(|(_, party)| party);
    let others = sites.filter_map(|site| view.graph.node(site.other)).chain(remote).filter(is_code);
    others.filter(|other| other.key != node && !other.is_in_tests()).collect()
}

/// The same, each once and by id.
fn adjacent(view: View<'_>, node: NodeKey, side: Side) -> Vec<&Node> {
    let mut nodes = around(view, node, side);
    nodes.sort_unstable_by_key(|other| &other.id);
    nodes.dedup_by_key(|other| other.key);
    nodes
}

/// What the graph multiplies a match's score by.
fn factor(view: View<'_>, node: &Node, scores: &Scores) -> f32 {
    let [before, after] = [Side::In, Side::Out].map(|side| {
        let mut others = around(view, node.key, side);
        // A request runs a route's handler, with the route between them.
        let beyond: Vec<&Node> =
            others.iter().filter(|other| is_entry(other)).flat_map(|entry| around(view, entry.key, side)).collect();
        others.extend(beyond);
        others.retain(|other| other.path() != node.path() && !is_entry(other));
        others
    });
    let best = |others: &[&Node]| {
        others.iter().filter_map(|other| scores.get(&other.key)).fold(0.0, |best, score| score.max(best))
    };
    let share = |amount: f32, most: f32| (amount.ln() / most.ln()).min(1.0);
    let users: FxHashSet<&str> = before.iter().map(|user| user.path()).collect();
    let used = share(1.0 + users.len() as f32, 1.0 + MANY_USERS);
    let branches = node.def().filter(|def| def.role == Role::Function).map_or(1, |def| def.complexity.max(1));
    (1.0 + LINK_BONUS * (best(&before) + best(&after)) + USE_BONUS * used)
        * (1.0 + WORK_BONUS * share(branches as f32, MANY_BRANCHES))
}

/// The best way from an entry to `anchor`, which is its last step. Matches along it make it better.
fn way_to<'a>(view: View<'a>, anchor: &'a Node, scores: &Scores) -> Vec<&'a Node> {
    let (mut best, mut best_worth) = (vec![anchor], 0.0);
    let (mut frontier, mut seen) = (vec![(0.0, vec![anchor])], FxHashSet::from_iter([anchor.key]));
    for _ in 0..=MAX_HOPS_UP {
        let mut next = Vec::new();
        for (worth, way) in frontier {
            let first = way[0];
            let mut callers = if is_entry(first) { Vec::new() } else { adjacent(view, first.key, Side::In) };
            // The code that registers a handler does not run it.
            if callers.iter().any(|caller| is_entry(caller)) {
                callers.retain(|caller| is_entry(caller));
            }
            let start_worth = if is_entry(first) { ROUTE_WORTH } else { ROOT_WORTH * f32::from(callers.is_empty()) };
            for caller in callers.into_iter().filter(|caller| seen.insert(caller.key)) {
                let worth = worth + scores.get(&caller.key).unwrap_or(&0.0) - HOP_COST;
                next.push((worth, [&[caller], &way[..]].concat()));
            }
            if worth + start_worth > best_worth {
                (best, best_worth) = (way, worth + start_worth);
            }
        }
        next.sort_by(|a, b| b.0.total_cmp(&a.0));
        next.truncate(MAX_FRONTIER);
        frontier = next;
    }
    best
}

/// Goes on from the last step to the best match within two calls, for as long as there is one.
fn extend_down<'a>(view: View<'a>, steps: &mut Vec<&'a Node>, scores: &Scores) {
    for _ in 0..MAX_STEPS_DOWN {
        let Some(last) = steps.last() else { return };
        let is_new = |node: &&Node| {
            (node.role() == Role::Function || is_entry(node)) && steps.iter().all(|step| step.key != node.key)
        };
        let callees = |node: &Node| adjacent(view, node.key, Side::Out).into_iter().filter(is_new);
        let near = callees(last).map(|callee| vec![callee]);
        let far = callees(last).flat_map(|callee| callees(callee).map(move |further| vec![callee, further]));
        let worth = |way: &Vec<&Node>| {
            // The handler of a request does its work, however faintly it matches.
            let least = if is_entry(way[0]) { LEAST_SHARE_DOWN } else { 0.0 };
            way.last().and_then(|end| scores.get(&end.key)).map_or(0.0, |score| least.max(score / way.len() as f32))
        };
        let best =
            near.chain(far).filter(|way| worth(way) >= LEAST_SHARE_DOWN).max_by(|a, b| worth(a).total_cmp(&worth(b)));
        let Some(way) = best else { return };
        steps.extend(way);
    }
}

impl GraphService {
    pub async fn find_flow(&self, caller: &Caller, mut request: FlowRequest) -> Result<Flow> {
        let opened = self.open(caller, request.graph, Cursor::default()).await?;
        let view = opened.view();
        request.matches.truncate(MAX_MATCHES);
        let top = request.matches.iter().map(|found| found.score).fold(f32::MIN_POSITIVE, f32::max);
        let mut scores = Scores::default();
        for found in &request.matches {
            let known = scores.entry(NodeKey::of(&found.id)).or_default();
            *known = known.max(found.score / top);
        }
        let nodes = request.matches.iter().map(|found| view.graph.node(NodeKey::of(&found.id)));
        let ranked: Vec<(Option<&Node>, f32)> = nodes
            .zip(&request.matches)
            .map(|(node, found)| (node, found.score * node.map_or(1.0, |node| factor(view, node, &scores))))
            .collect();

        let mut order: Vec<usize> = (0..ranked.len()).collect();
        order.sort_by(|a, b| ranked[*b].1.total_cmp(&ranked[*a].1));
        let anchor =
            order.iter().take(ANCHORS).filter_map(|at| ranked[*at].0).find(|node| node.role() == Role::Function);
        let mut steps =
            anchor.filter(|_| !request.without_steps).map(|anchor| way_to(view, anchor, &scores)).unwrap_or_default();
        extend_down(view, &mut steps, &scores);
        steps.retain(|step| is_entry(step) || !step.name.starts_with('<'));
        let endpoints = &opened.live()?.index.contracts.endpoints;
        let step = |node: &Node| {
            let summary = node.summary();
            let route = endpoints.get(&node.key).and_then(|routes| routes.first().cloned());
            NodeSummary { name: route.unwrap_or(summary.name), ..summary }
        };
        let leading = order.iter().take(request.connected as usize).map(|at| &request.matches[*at].id);
        Ok(Flow {
            connections: Some(connections(&opened, request.names.iter().chain(leading.filter(|id| !id.is_empty())))?),
            scores: ranked.iter().map(|(_, score)| *score).collect(),
            steps: steps.into_iter().map(step).collect(),
        })
    }
}
