//! The paths of routes and requests, and which of them meet.

use sightline_syntax::facts::HOLE;

/// In an id, stands for any number of segments.
const REST: &str = "{*}";

/// Splits at the slashes that are outside brackets, as a pattern's `[^/]+` is.
fn split(path: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0u32;
    let is_cut = move |letter: char| {
        depth = (depth + u32::from("([{<".contains(letter))).saturating_sub(u32::from(")]}>".contains(letter)));
        letter == '/' && depth == 0
    };
    path.split(is_cut).filter(|segment| !matches!(*segment, "" | "?"))
}

/// `METHOD /path`, the same however its parameters are spelt.
pub fn route_name(route: &str) -> Option<String> {
    let (method, path) = route.split_once(' ')?;
    let plain = |segment: &str| match segment {
        _ if segment.starts_with('*')
            || ["...", "<path:", ":path}", "{*", ".*", ".+"].iter().any(|mark| segment.contains(mark)) =>
        {
            REST.to_owned()
        }
        _ if segment.starts_with(':') || segment.contains(['{', '<', '(', '[']) => HOLE.to_owned(),
        _ => segment.replace('\\', "").to_lowercase(),
    };
    Some(format!("{method} /{}", split(path).map(plain).collect::<Vec<_>>().join("/")))
}

/// As [`route_name`], for a URL. If it has no leading slash, its start is not known. None if it has no fixed word.
pub fn request_name(request: &str) -> Option<String> {
    let (method, url) = request.split_once(' ')?;
    let url = url.split(['?', '#']).next()?;
    let path = match url.split_once("://") {
        Some((_, rest)) => rest.find('/').map_or("/", |start| &rest[start..]),
        None => url,
    };
    // A hole that follows a word is most often a query string.
    let plain = |segment: &str| match segment.strip_suffix(HOLE).filter(|word| !word.is_empty()).unwrap_or(segment) {
        word if word.starts_with(':') || word.contains('{') => HOLE.to_owned(),
        word => word.to_lowercase(),
    };
    let mut segments: Vec<String> = split(path.strip_prefix(HOLE).unwrap_or(path)).map(plain).collect();
    if !path.contains('/') || path.contains(' ') || path != "/" && segments.iter().all(|segment| segment == HOLE) {
        return None;
    }
    if !path.starts_with('/') {
        segments.insert(0, REST.to_owned());
    }
    Some(format!("{method} /{}", segments.join("/")))
}

pub fn segments(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split_once('/').map_or("", |(_, path)| path).split('/').filter(|segment| !segment.is_empty())
}

/// The last segment that is no parameter. A request that the route answers has it too.
pub fn last_word(route: &str) -> &str {
    segments(route).rfind(|segment| !segment.starts_with('{')).unwrap_or_default()
}

/// Whether all of the request's path is known but for its parameters.
pub fn has_known_start(request: &str) -> bool {
    segments(request).next() != Some(REST)
}

/// How well `route` answers `request`, if it does. A router picks the one with the most fixed words.
pub fn fit(route: &str, request: &str) -> Option<(usize, bool)> {
    let (served, asked) = (route.split_once(' ')?.0, request.split_once(' ')?.0);
    if served != asked && served != "ANY" && asked != "ANY" {
        return None;
    }
    let (pattern, path): (Vec<&str>, Vec<&str>) = (segments(route).collect(), segments(request).collect());
    match path.split_first() {
        Some((&REST, known)) => {
            let fits =
                (0..pattern.len()).filter_map(|start| Some((fixed_words(&pattern[start..], known)?, start == 0)));
            fits.filter(|(words, _)| *words > 0).max()
        }
        _ => {
            // A prefix that is not known may well be empty.
            let without_prefix = || {
                fixed_words(pattern.strip_prefix(&[HOLE])?, &path)
                    .filter(|words| *words > 0)
                    .map(|words| (words, false))
            };
            fixed_words(&pattern, &path).map(|words| (words, !pattern.contains(&REST))).or_else(without_prefix)
        }
    }
}

/// A part built at run time is taken for a parameter's value, never for a fixed word.
fn fixed_words(pattern: &[&str], path: &[&str]) -> Option<usize> {
    match (pattern.split_first(), path.split_first()) {
        (None, None) | (Some((&REST, _)), _) => Some(0),
        (Some((&HOLE, pattern)), Some((_, path))) => fixed_words(pattern, path),
        (Some((word, pattern)), Some((given, path))) if word == given => Some(1 + fixed_words(pattern, path)?),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answers(route: &str, request: &str) -> bool {
        request_name(request).is_some_and(|request| fit(&route_name(route).unwrap(), &request).is_some())
    }

    #[test]
    fn a_request_matches_by_method_and_segments() {
        assert!(answers("GET /orders/<int:id>", "GET /orders/{}"));
        assert!(answers("ANY /orders/:id/items", "POST https://shop.example/orders/7/items/?page=2"));
        assert!(answers("GET /tags/(?P<tag>[^/]+)/", "GET /tags/a"));
        assert!(answers("GET /api/v1/orders", "GET {}/orders{}"));
        assert!(answers("GET /files/[...path]", "GET /files/a/b"));
        assert!(!answers("GET /orders/new", "GET /orders/{}"));
        assert!(!answers("GET /orders", "POST /orders"));
        assert!(!answers("GET /orders/{id}", "GET /orders"));
        assert!(!answers("GET /{a}/{b}", "GET {}/{}"));
    }
}
