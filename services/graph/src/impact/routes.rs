//! Endpoints under their mounted prefixes, and the requests that match them.

use rustc_hash::FxHashMap;
use sightline_syntax::facts::{NodeKind, join_route};

use crate::index::Index;
use crate::model::{NodeKey, Origin};

/// How many routers may be mounted one inside another.
const MAX_NESTING: usize = 6;

#[derive(Default)]
pub struct Routes {
    /// Each endpoint as `METHOD /whole/path`, once for every place where it is mounted.
    pub endpoints: FxHashMap<NodeKey, Vec<String>>,
    requests: Vec<(String, NodeKey)>,
}

type Mounts<'a> = FxHashMap<&'a str, Vec<(&'a str, &'a str)>>;

fn prefixes(mounts: &Mounts<'_>, file: &str, nesting: usize) -> Vec<String> {
    let Some(holders) = mounts.get(file).filter(|_| nesting < MAX_NESTING) else { return vec![String::new()] };
    let below = |(holder, prefix): &(&str, &str)| {
        prefixes(mounts, holder, nesting + 1).into_iter().map(|outer| join_route(&[&outer, prefix])).collect::<Vec<_>>()
    };
    let mut all: Vec<String> = holders.iter().flat_map(below).collect();
    all.sort();
    all.dedup();
    all.truncate(8);
    all
}

impl Routes {
    pub fn new(index: &Index) -> Routes {
        let mut mounts = Mounts::default();
        for (holder, linked) in &index.linked {
            for (router, prefix) in linked.links.mounts.iter().filter(|(router, _)| router != holder) {
                mounts.entry(router).or_default().push((holder, prefix));
            }
        }
        let mut routes = Routes::default();
        for node in
            index.graph.nodes().filter(|node| matches!(node.kind, NodeKind::ApiEndpoint | NodeKind::HttpRequest))
        {
            let Origin::Source(file, def) = &node.origin else { continue };
            let [method, route] = ["method", "route"].map(|key| file.facts.detail(*def, key).unwrap_or_default());
            if node.kind == NodeKind::HttpRequest {
                routes.requests.push((format!("{method} {route}"), node.key));
            } else {
                let whole = prefixes(&mounts, &file.path, 0)
                    .into_iter()
                    .map(|prefix| format!("{method} {}", join_route(&[&prefix, route])));
                routes.endpoints.insert(node.key, whole.collect());
            }
        }
        routes.requests.sort();
        routes
    }

    /// The requests that `endpoint`, given as `METHOD /path`, would answer.
    pub fn requests_to<'a>(&'a self, endpoint: &'a str) -> impl Iterator<Item = NodeKey> + 'a {
        self.requests.iter().filter(move |(request, _)| answers(endpoint, request)).map(|(_, node)| *node)
    }
}

fn answers(endpoint: &str, request: &str) -> bool {
    let (Some((served, pattern)), Some((asked, path))) = (endpoint.split_once(' '), request.split_once(' ')) else {
        return false;
    };
    let segments = |path| str::split(path, '/').filter(|segment: &&str| !segment.is_empty());
    let is_parameter = |segment: &str| segment.starts_with([':', '*']) || segment.contains(['{', '<', '(']);
    // A part built at run time is taken for a parameter's value, never for a fixed word.
    let fits = |(expected, given): (&str, &str)| {
        is_parameter(expected) || expected.eq_ignore_ascii_case(given.trim_end_matches("{}"))
    };
    (served == asked || served == "ANY" || asked == "ANY")
        && segments(pattern).count() == segments(path).count()
        && segments(pattern).zip(segments(path)).all(fits)
}

#[cfg(test)]
mod tests {
    use super::answers;

    #[test]
    fn a_request_matches_by_method_and_segments() {
        assert!(answers("GET /orders/<int:id>", "GET /orders/{}"));
        assert!(answers("ANY /orders/:id/items", "POST /orders/7/items/"));
        assert!(!answers("GET /orders/new", "GET /orders/{}"));
        assert!(!answers("GET /orders", "POST /orders"));
        assert!(!answers("GET /orders/{id}", "GET /orders"));
    }
}
