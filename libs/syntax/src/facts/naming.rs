//! What a definition is called once its file has a path.

use std::borrow::Cow;

use super::{DefId, Facts, NodeKind, Role, Traits};

/// Ends the id of a variable that has the name of a function beside it.
pub const FIELD_MARK: &str = "#field";
/// Starts the keys by which a template is found under a looser name than its path.
pub const VIEW_KEY: &str = "view:";
const ENTRY_POINT_STEMS: [&str; 7] = ["app", "webapp", "startup", "wsgi", "asgi", "main", "server"];

impl Facts {
    pub fn node_kind(&self, path: &str, def: DefId) -> NodeKind {
        match self.def(def).kind {
            NodeKind::File if is_static_asset(path) => NodeKind::StaticAsset,
            NodeKind::File if ENTRY_POINT_STEMS.contains(&stem(path)) => NodeKind::EntryPoint,
            kind => kind,
        }
    }

    pub fn node_id(&self, path: &str, def: DefId) -> String {
        let suffix = match (self.def(def).role, self.node_kind(path, def)) {
            (Role::File, NodeKind::ModuleInit) => "module",
            (Role::File, NodeKind::EntryPoint) => "__main__",
            (Role::File, NodeKind::Template | NodeKind::StaticAsset) => file_name(path),
            (Role::File, _) => "__file__",
            _ => self.text(self.def(def).id),
        };
        [path, "::", suffix].concat()
    }

    pub fn node_name<'a>(&'a self, path: &'a str, def: DefId) -> Cow<'a, str> {
        match (self.def(def).role, self.node_kind(path, def)) {
            (Role::File, NodeKind::ModuleInit) => format!("{} (app factory)", stem(path)).into(),
            (Role::File, NodeKind::EntryPoint) => format!("{} (entry point)", stem(path)).into(),
            (Role::File, _) => file_name(path).into(),
            _ => self.text(self.def(def).name).into(),
        }
    }

    /// Whether a test runner would run this definition.
    pub fn is_test(&self, path: &str, def: DefId) -> bool {
        let anywhere = || crate::language_of(path).is_some_and(|language| language.semantics().tests_anywhere);
        self.def(def).traits.contains(Traits::TEST) && (is_test_path(path) || anywhere())
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

pub fn is_test_path(path: &str) -> bool {
    let stem = stem(path);
    path.split('/')
        .rev()
        .skip(1)
        .any(|folder| matches!(folder, "tests" | "__tests__" | "spec") || folder.ends_with(".Tests"))
        || path.starts_with("test/")
        || path.contains("src/test/")
        || matches!(stem, "tests" | "conftest")
        || stem.starts_with("test_")
        || ["_test", "_tests", ".test", ".spec", "Test", "Tests"].iter().any(|ending| stem.ends_with(ending))
}

pub fn is_static_asset(path: &str) -> bool {
    [".css", ".js", ".json"].iter().any(|extension| path.ends_with(extension)) && below(path, "static").next().is_some()
}

/// The keys by which code names a template or a static file, such as `templates:shop/cart.html`.
pub fn asset_keys(path: &str) -> Vec<String> {
    let keys = |folder: &'static str| below(path, folder).map(move |name| format!("{folder}:{name}"));
    let mut all: Vec<String> = keys("templates").chain(keys("static")).collect();
    // Some frameworks name a view without its extension, or without its folder.
    if crate::nature::is_template(path) {
        let bare = below(path, "templates").map(|name| name.rsplit_once('.').map_or(name, |(bare, _)| bare));
        all.extend(bare.chain([stem(path), file_name(path)]).map(|name| [VIEW_KEY, name].concat()));
    }
    all
}

/// The rest of `path` after each folder called `folder`.
pub(crate) fn below<'a>(path: &'a str, folder: &'a str) -> impl Iterator<Item = &'a str> {
    let starts = std::iter::once(0).chain(path.match_indices('/').map(|(slash, _)| slash + 1));
    starts.filter_map(move |start| path[start..].strip_prefix(folder)?.strip_prefix('/'))
}

/// Each run of other characters becomes `_`; nothing at all becomes `root`.
pub fn slug(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "root".to_owned() } else { words.join("_") }
}
