//! The code at the other end of a contract.

use sightline_syntax::facts::{ContractKind, EdgeKind};

use crate::model::{Node, NodeKey, Side, View};

/// Whether one program makes another do something through this contract, as opposed to sharing a name with it.
pub fn carries_work(id: &str) -> bool {
    use ContractKind::*;
    matches!(ContractKind::parse(id), Some((Route | Rpc | Topic | Task | Event, _)))
}

/// Those who consume what `node` provides (`In`), or provide what it consumes (`Out`), each with the contract's id.
pub fn parties(view: View<'_>, node: NodeKey, side: Side) -> impl Iterator<Item = (&str, &Node)> {
    let (own, other) = match side {
        Side::In => (EdgeKind::Provides, EdgeKind::Consumes),
        Side::Out => (EdgeKind::Consumes, EdgeKind::Provides),
    };
    let contracts = view.sites(node, Side::Out).filter(move |site| site.kind == own).map(|site| site.other);
    contracts.filter(move |contract| carries_work(view.id(*contract))).flat_map(move |contract| {
        let sites = view.sites(contract, Side::In).filter(move |site| site.kind == other);
        sites.filter_map(move |site| Some((view.id(contract), view.graph.node(site.other)?)))
    })
}
