//! The module tree and the crates of a workspace.

use crate::config::CARGO_MANIFEST;
use crate::facts::{DefId, Facts, NodeKind, Space, Traits};
use crate::paths::{file_name, folder, join, nearest};
use crate::semantics::{STANDARD, Semantics};
use crate::{FileId, Manifest, Module, Rules};

pub static SEMANTICS: Semantics = Semantics {
    world: "rust",
    prelude: ("prelude.rs", include_str!("prelude.txt")),
    array: "Vec",
    capitals_are_types: true,
    statics_override: true,
    tests_anywhere: true,
    ..Semantics::DEFAULT
};

/// The namespace of every `macro_rules!`. A macro is in scope by the order of the text, so the nearest is taken.
pub const MACROS: &str = "<macros>";
/// The setting that lists a file's `mod name;` items, and the start of the specifier of each.
pub const MODULE: &str = "mod ";
const MAX_MODULE_DEPTH: usize = 32;

pub struct RustRules;

impl Rules for RustRules {
    fn provides(&self, path: &str, facts: &Facts) -> Vec<String> {
        let children = facts.settings().filter(|(key, _)| *key == MODULE).flat_map(|(_, name)| places(path, name));
        children.map(|child| parent_key(&child)).collect()
    }

    fn import(&self, specifier: &str, importer: FileId, manifest: &dyn Manifest) -> Module {
        if specifier == MACROS {
            return Module::Namespace(MACROS.to_owned());
        }
        let file = match specifier.strip_prefix(MODULE) {
            Some(name) => child(importer, name, manifest),
            None if specifier == "super" => parent(importer, manifest),
            None => std::iter::successors(Some(importer), |file| parent(*file, manifest)).take(MAX_MODULE_DEPTH).last(),
        };
        file.map_or(Module::Missing, Module::File)
    }

    fn global(&self, name: &str, space: Space, file: FileId, manifest: &dyn Manifest) -> Option<Module> {
        // A crate's name only ever starts a path.
        if space != Space::Type {
            return None;
        }
        if matches!(name, "std" | "core" | "alloc") {
            return Some(Module::Namespace(STANDARD.to_owned()));
        }
        if !name.starts_with(char::is_lowercase) {
            return None;
        }
        let own = nearest(&CARGO_MANIFEST.key(name), file, manifest).and_then(|package| {
            let root = manifest.facts(package).setting("lib.path").unwrap_or("src/lib.rs");
            manifest.file(&join(folder(manifest.path(package)), root))
        });
        Some(own.map_or_else(|| Module::External(name.to_owned()), Module::File))
    }

    fn is_public(&self, facts: &Facts, def: DefId) -> bool {
        let has_pub = |def| facts.text(facts.def(def).signature).starts_with("pub ");
        // A trait's members are as public as it is, and a macro is exported by an attribute.
        let parent = facts.def(def).parent;
        has_pub(def)
            || facts.def(def).kind == NodeKind::Macro
            || facts.def(parent).traits.contains(Traits::INTERFACE) && has_pub(parent)
    }

    fn convention(&self, _: &str, facts: &Facts, def: DefId) -> Option<&'static str> {
        (facts.name(def) == "main").then_some("it is a program's entry point")
    }

    fn is_builtin(&self, name: &str) -> bool {
        matches!(name, "drop" | "str" | "char" | "bool" | "usize" | "isize")
            || name.strip_prefix(['u', 'i', 'f']).is_some_and(|bits| matches!(bits, "8" | "16" | "32" | "64" | "128"))
    }

    fn is_http_client(&self, library: &str) -> bool {
        matches!(library, "reqwest" | "ureq")
    }
}

fn parent_key(child: &str) -> String {
    ["rust parent:", child].concat()
}

/// Where the module `name` that `path` declares may lie. Any file may be a crate's root, with its modules beside it.
fn places(path: &str, name: &str) -> Vec<String> {
    if name.ends_with(".rs") {
        return vec![join(folder(path), name)];
    }
    let below = (!matches!(file_name(path), "mod.rs" | "lib.rs" | "main.rs")).then(|| path.trim_end_matches(".rs"));
    let stems = below.into_iter().chain([folder(path)]).map(|folder| join(folder, name));
    stems.flat_map(|stem| [format!("{stem}.rs"), format!("{stem}/mod.rs")]).collect()
}

fn child(file: FileId, name: &str, manifest: &dyn Manifest) -> Option<FileId> {
    places(manifest.path(file), name).iter().find_map(|place| manifest.file(place)).filter(|child| *child != file)
}

fn parent(file: FileId, manifest: &dyn Manifest) -> Option<FileId> {
    let mut parents = manifest.providers(&parent_key(manifest.path(file))).into_owned();
    if parents.len() > 1 {
        parents.retain(|parent| {
            manifest.facts(*parent).settings().any(|(_, name)| child(*parent, name, manifest) == Some(file))
        });
    }
    parents.into_iter().find(|parent| *parent != file)
}
