//! The English plurals from which frameworks derive the names of tables, classes and parameters.

/// The ends of nouns that no rule covers, in the singular and the plural.
const IRREGULAR: [(&str, &str); 8] = [
    ("person", "people"),
    ("child", "children"),
    ("status", "statuses"),
    ("alias", "aliases"),
    ("movie", "movies"),
    ("shelf", "shelves"),
    ("news", "news"),
    ("series", "series"),
];

pub fn plural(noun: &str) -> String {
    let irregular = IRREGULAR.iter().find_map(|(one, many)| Some([noun.strip_suffix(one)?, many].concat()));
    irregular.unwrap_or_else(|| match noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => [stem, "ies"].concat(),
        None if ["s", "x", "ch", "sh"].iter().any(|end| noun.ends_with(end)) => [noun, "es"].concat(),
        None => [noun, "s"].concat(),
    })
}

pub fn singular(noun: &str) -> String {
    let regular = [("y", "ies"), ("ss", "sses"), ("x", "xes"), ("ch", "ches"), ("sh", "shes"), ("ss", "ss"), ("", "s")];
    let mut endings = IRREGULAR.iter().chain(&regular);
    endings.find_map(|(one, many)| Some([noun.strip_suffix(many)?, one].concat())).unwrap_or_else(|| noun.to_owned())
}
