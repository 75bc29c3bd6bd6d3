//! Which routes each middleware runs before.

use rustc_hash::FxHashMap;
use sightline_syntax::facts::EdgeKind;

use super::mounts::Mounts;
use crate::link::{Claim, Key, Link};
use crate::model::{NodeKey, Resolution, Tie};

struct Guard {
    node: NodeKey,
    line: u32,
    prefixes: Vec<String>,
}

fn is_below(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix.trim_end_matches(['/', '*'])).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The order in which middleware and routes are added is not followed.
pub fn links<'a>(claims: &[&'a Claim], mounts: &mut Mounts<'a>) -> Vec<Link> {
    let mut by_router = FxHashMap::<Option<Key>, Vec<Guard>>::default();
    for claim in claims {
        if let Claim::Guard { place, guard, line, unless } = claim
            && !unless.iter().any(|router| mounts.used.contains(router))
        {
            let prefixes = place.as_ref().map_or(vec![String::new()], |place| mounts.paths(place));
            by_router.entry(place.as_ref().and_then(|place| place.router)).or_default().push(Guard {
                node: *guard,
                line: *line,
                prefixes,
            });
        }
    }
    let mut links = Vec::new();
    for claim in claims.iter().filter(|_| !by_router.is_empty()) {
        let Claim::Route { endpoint, place, .. } = claim else { continue };
        let (paths, routers) = (mounts.paths(place), mounts.outwards(place.router));
        let near = routers.into_iter().map(Some).chain([None]).filter_map(|router| by_router.get(&router)).flatten();
        let applying =
            near.filter(|guard| guard.prefixes.iter().any(|prefix| paths.iter().any(|path| is_below(path, prefix))));
        links.extend(applying.map(|Guard { node, line, .. }| Link {
            from: *node,
            to: *endpoint,
            kind: EdgeKind::Guards,
            resolution: Resolution::Declaration,
            tie: Tie::Named,
            line: *line,
        }));
    }
    links
}
