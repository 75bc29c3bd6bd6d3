//! A route, an RPC, a message's field or a topic is gone, and code still asks for it.

use sightline_proto::graph::Finding;
use sightline_syntax::facts::{ContractKind, Party};

use super::finding;
use crate::contracts::{Contracts, has_known_start};
use crate::model::NodeKey;

/// Whether nothing offers `id` any more as something did.
pub fn is_lost([before, after]: [&Contracts; 2], id: &str) -> bool {
    let has_lost = |party| before.is_offered_by(id, party) && !after.is_offered_by(id, party);
    match ContractKind::parse(id) {
        // A document only describes what the code serves.
        Some((ContractKind::Route, _)) if before.is_offered_by(id, Party::Provides) => has_lost(Party::Provides),
        Some((ContractKind::Event | ContractKind::Env, _)) => false,
        _ => has_lost(Party::Provides) || has_lost(Party::Declares),
    }
}

/// Those who ask for the lost contract `id` among `contracts`.
pub fn still_consumed<'a>(
    contracts: &Contracts,
    id: &str,
    path_of: impl Fn(NodeKey) -> Option<&'a str>,
) -> Vec<Finding> {
    let Some((kind, name)) = ContractKind::parse(id) else { return Vec::new() };
    // A request whose start is not known may be meant for another server, and a wildcard has other topics.
    let is_doubtful = |wanted: &str| if kind == ContractKind::Route { !has_known_start(wanted) } else { wanted != id };
    let doubtful: Vec<_> =
        contracts.loose_consumers(id).filter(|it| is_doubtful(&it.id)).map(|it| (it.from, it.line)).collect();
    let noun = match kind {
        ContractKind::Url => "route name".to_owned(),
        ContractKind::Rpc => "RPC".to_owned(),
        _ => kind.id("").replace(':', ""),
    };
    let found = contracts.consumers(id).filter(|consumer| !doubtful.contains(consumer)).filter_map(|(from, line)| {
        let message = format!("the {noun} `{name}` was removed or renamed, and is still used here");
        Some(Finding { contract: Some(id.to_owned()), ..finding("contract-still-used", path_of(from)?, line, message) })
    });
    found.collect()
}
