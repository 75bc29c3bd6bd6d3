//! Decides what each observed call adds to a graph.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use sightline_syntax::facts::{EdgeKind, Traits};

use crate::model::{EdgeKey, Evidence, Gap, Graph, Node, NodeKey, Resolution, Runtime, RuntimeSource, Side, View};

/// The calls from one line to one function. This is stored: add no field without a new format.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Observed {
    pub from: NodeKey,
    pub to: NodeKey,
    /// Zero if not known.
    pub line: u32,
    pub is_async: bool,
    /// Whether the line itself calls the function, rather than library code that the line calls.
    pub is_direct: bool,
    pub count: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Confirmed,
    GapFilled,
    RuntimeOnly,
}

/// The overlay, and the outcome of each call.
pub fn merge(graph: &Graph, calls: &[Observed]) -> (Evidence, Vec<Outcome>) {
    let base = View { graph, evidence: &Evidence::default() };
    let gaps_at = |call: &Observed| {
        base.gaps(call.from).filter(|gap| call.is_direct && gap.line == call.line).collect::<Vec<_>>()
    };
    let named_gap = |call: &Observed| {
        let callee = graph.node(call.to)?;
        gaps_at(call).into_iter().find(|gap| is_named_by(callee, gap))
    };
    let named: FxHashSet<(NodeKey, &Gap)> =
        calls.iter().filter_map(|call| Some((call.from, named_gap(call)?))).collect();

    let (mut evidence, mut outcomes) = (Evidence::default(), Vec::new());
    let mut added_kinds: FxHashMap<(NodeKey, NodeKey), EdgeKind> = FxHashMap::default();
    for call in calls {
        let is_call = |kind| matches!(kind, EdgeKind::Calls | EdgeKind::CallsAsync);
        let sites: Vec<_> =
            base.sites(call.from, Side::Out).filter(|site| site.other == call.to && is_call(site.kind)).collect();
        let known = sites.iter().min_by_key(|site| (site.line != call.line, site.kind));
        // A call that the source spells out cannot be the one behind a gap on the same line.
        let is_spelt_out =
            sites.iter().any(|site| site.line == 0 || site.line == call.line && site.resolution <= Resolution::Member);
        let gap = named_gap(call).or_else(|| {
            let mut open = gaps_at(call);
            open.retain(|gap| !named.contains(&(call.from, *gap)));
            let may_be_it = !is_spelt_out && graph.node(call.to).is_some_and(|callee| !is_implicit(callee));
            // Of two gaps on a line, a log cannot tell which made the call.
            open.first().copied().filter(|_| may_be_it && open.len() == 1)
        });
        let (outcome, source) = match (known, gap) {
            (Some(_), _) => (Outcome::Confirmed, RuntimeSource::Static),
            (None, Some(_)) => (Outcome::GapFilled, RuntimeSource::Runtime),
            (None, None) => (Outcome::RuntimeOnly, RuntimeSource::RuntimeOnly),
        };
        let new_kind = if call.is_async { EdgeKind::CallsAsync } else { EdgeKind::Calls };
        let kind = known.map_or_else(|| *added_kinds.entry((call.from, call.to)).or_insert(new_kind), |site| site.kind);
        let key = EdgeKey { from: call.from, to: call.to, kind };
        evidence.record(key, Runtime { source, call_count: call.count }, call.line);
        if outcome == Outcome::GapFilled {
            evidence.seen.entry(key).and_modify(|seen| seen.source = source);
        }
        evidence.filled.extend(gap.map(|gap| (call.from, gap.clone())));
        outcomes.push(outcome);
    }
    (evidence, outcomes)
}

fn is_named_by(callee: &Node, gap: &Gap) -> bool {
    let mut names = callee.id.rsplit("::");
    let (own, class) = (names.next(), names.next());
    callee.name == gap.name || own == Some(&gap.name) || callee.is_constructor() && class == Some(&gap.name)
}

/// Whether Python runs the function without a call being written, as for a property or an operator.
fn is_implicit(callee: &Node) -> bool {
    let name = callee.id.rsplit("::").next().unwrap_or_default();
    let is_operator =
        name.starts_with("__") && name.ends_with("__") && !matches!(name, "__call__" | "__init__" | "__new__");
    is_operator || callee.def().is_some_and(|def| def.traits.contains(Traits::PROPERTY))
}
