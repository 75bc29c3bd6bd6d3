//! How Python finds modules and names.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::facts::{Accessor, DefId, Facts, Protocol, Traits, is_test_path};
use crate::paths::{file_name, folder, folders, nearest, stem};
use crate::semantics::{Scoping, Semantics, Stub};
use crate::{FileId, Manifest, Module, Rules};

type Names = LazyLock<FxHashSet<&'static str>>;
static BUILTINS: Names = LazyLock::new(|| include_str!("builtins.txt").split_whitespace().collect());
static STANDARD_LIBRARY: Names = LazyLock::new(|| include_str!("standard_library.txt").split_whitespace().collect());

pub static SEMANTICS: Semantics = Semantics {
    world: "python",
    prelude: ("prelude.py", ""),
    stubs: &[
        Stub { libraries: &["django"], text: include_str!("django.txt") },
        Stub { libraries: &["sqlalchemy", "sqlmodel", "flask_sqlalchemy"], text: include_str!("sqlalchemy.txt") },
        Stub { libraries: &["pydantic"], text: include_str!("pydantic.txt") },
    ],
    constructor: "__init__",
    scoping: Scoping::Function,
    follows_values: true,
    open_objects: true,
    plain_data_stays_plain: true,
    modules_are_values: true,
    index_applies_types: true,
    statics_override: true,
    fields_override: true,
    abstract_is_interface: true,
    ..Semantics::DEFAULT
};

/// The specifier of the modules behind `django.conf.settings`.
pub const SETTINGS: &str = "<django settings>";
/// Starts the specifier of the module that defines a model, which a relation may name in a string.
pub const MODEL: &str = "<django model> ";

pub struct PythonRules;

impl Rules for PythonRules {
    fn provides(&self, path: &str, facts: &Facts) -> Vec<String> {
        let mut keys: Vec<String> = folders(path).map(|folder| format!("python folder:{folder}")).collect();
        if let Some(package) = path.strip_suffix("/__init__.py") {
            keys.push(format!("python package:{}", package.rsplit('/').next().unwrap_or(package)));
        }
        let is_settings =
            [stem(path), file_name(folder(path))].iter().any(|stem| *stem == "settings" || stem.ends_with("_settings"));
        keys.extend((is_settings && !is_test_path(path)).then(|| SETTINGS.to_owned()));
        keys.extend(facts.settings().filter(|(key, _)| *key == MODEL).map(|(_, name)| [MODEL, name].concat()));
        keys
    }

    fn import(&self, specifier: &str, importer: FileId, manifest: &dyn Manifest) -> Module {
        if specifier == SETTINGS {
            return Module::Group(manifest.providers(SETTINGS).into_owned());
        }
        if specifier.starts_with(MODEL) {
            return nearest(specifier, importer, manifest).map_or(Module::Missing, Module::File);
        }
        let dotted = specifier.trim_start_matches('.');
        let relative_path = dotted.replace('.', "/");
        let importer = manifest.path(importer);
        match specifier.len() - dotted.len() {
            0 => absolute(&relative_path, importer, manifest).unwrap_or_else(|| Module::External(dotted.to_owned())),
            dots => {
                let base = folders(importer).nth(dots - 1);
                base.and_then(|base| module_at(&join(base, &relative_path), manifest)).unwrap_or(Module::Missing)
            }
        }
    }

    fn submodule(&self, parent: &Module, name: &str, manifest: &dyn Manifest) -> Option<Module> {
        let folder = match parent {
            Module::File(file) => manifest.path(*file).strip_suffix("__init__.py")?.trim_end_matches('/'),
            Module::Namespace(folder) => folder,
            Module::Group(_) | Module::External(_) | Module::Missing => return None,
        };
        module_at(&join(folder, name), manifest)
    }

    fn is_builtin(&self, name: &str) -> bool {
        BUILTINS.contains(name)
    }

    fn library<'a>(&self, module: &'a str, symbol: Option<&'a str>) -> (&'a str, &'a str) {
        let top = module.split('.').next().unwrap_or(module);
        (top, symbol.unwrap_or(top))
    }

    fn stem_of_import(&self, specifier: &str, importer: &str) -> Option<String> {
        let package = || Some(file_name(folders(importer).nth(specifier.len().checked_sub(1)?)?));
        Some(super::last_name(specifier)).filter(|stem| !stem.is_empty()).or_else(package).map(str::to_owned)
    }

    fn sets_up_folder<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_suffix("conftest.py")
    }

    fn is_public(&self, facts: &Facts, def: DefId) -> bool {
        self.is_exported(facts.name(def))
    }

    fn convention(&self, path: &str, facts: &Facts, def: DefId) -> Option<&'static str> {
        let (stem, folder) = (stem(path), file_name(folder(path)));
        match facts.name(def) {
            _ if facts.def(def).traits.contains(Traits::SPECIAL) => {
                Some("Python calls it for an operator or a built-in function")
            }
            name if name.starts_with("__") && name.ends_with("__") => Some("Python reads it"),
            "Command" if folder == "commands" => Some("Django runs it as a management command"),
            "Migration" | "upgrade" | "downgrade" | "revision" | "down_revision" | "branch_labels" | "depends_on"
                if matches!(folder, "migrations" | "versions") =>
            {
                Some("it is part of a migration")
            }
            "Meta" | "Config" | "Media" if facts.def(def).parent != DefId::default() => {
                Some("its class's framework reads it")
            }
            "urlpatterns" | "app_name" | "application" | "register" => Some("Django reads it"),
            name if name.starts_with("pytest_") || name == "pytestmark" => Some("pytest reads it"),
            name if [stem, folder].contains(&"settings") && !name.contains(char::is_lowercase) => {
                Some("Django reads its settings")
            }
            _ => None,
        }
    }

    fn protocol(&self, protocol: Protocol) -> Option<&'static str> {
        Some(match protocol {
            Protocol::Call => "__call__",
            Protocol::Iterate => "__iter__",
            Protocol::Next => "__next__",
            Protocol::Enter => "__enter__",
            Protocol::EnterAsync => "__aenter__",
            Protocol::Index => "__getitem__",
        })
    }

    fn accessor(&self, member: &str) -> Option<Accessor> {
        match member {
            "get" | "pop" | "popleft" | "setdefault" => Some(Accessor::Item),
            "values" => Some(Accessor::Values),
            "items" => Some(Accessor::Entries),
            "copy" | "keys" => Some(Accessor::Same),
            _ => None,
        }
    }

    fn is_exported(&self, name: &str) -> bool {
        !name.starts_with('_')
    }

    fn is_http_client(&self, library: &str) -> bool {
        matches!(library, "requests" | "httpx" | "aiohttp")
    }
}

fn join(folder: &str, rest: &str) -> String {
    if folder.is_empty() || rest.is_empty() { [folder, rest].concat() } else { [folder, "/", rest].concat() }
}

fn package_at(folder: &str, manifest: &dyn Manifest) -> Option<FileId> {
    manifest.file(&join(folder, "__init__.py"))
}

fn file_at(path: &str, manifest: &dyn Manifest) -> Option<Module> {
    package_at(path, manifest).or_else(|| manifest.file(&format!("{path}.py"))).map(Module::File)
}

fn module_at(path: &str, manifest: &dyn Manifest) -> Option<Module> {
    let namespace =
        || manifest.is_provided(&format!("python folder:{path}")).then(|| Module::Namespace(path.to_owned()));
    file_at(path, manifest).or_else(namespace)
}

/// Nothing here runs, so `sys.path` is guessed: the folders around the importer that are not packages, and their
/// `src`; then the one top-level package of that name anywhere in the source.
fn absolute(path: &str, importer: &str, manifest: &dyn Manifest) -> Option<Module> {
    let (top, rest) = path.split_once('/').unwrap_or((path, ""));
    let is_standard = STANDARD_LIBRARY.contains(top);
    let in_package = folders(importer).any(|folder| package_at(folder, manifest).is_some());
    if is_standard && in_package {
        return None;
    }
    let roots = folders(importer).filter(|folder| folder.is_empty() || package_at(folder, manifest).is_none());
    let roots: Vec<String> = roots.flat_map(|folder| [folder.to_owned(), join(folder, "src")]).collect();
    // A module does not import itself: it means the library of the same name.
    let is_other =
        |module: &Module| !matches!(module, Module::File(file) if !in_package && manifest.path(*file) == importer);
    if let Some(module) = roots.iter().find_map(|root| file_at(&join(root, path), manifest).filter(is_other)) {
        return Some(module);
    }
    if is_standard {
        return None;
    }
    let namesakes = manifest.providers(&format!("python package:{top}"));
    let parents = namesakes.iter().filter_map(|package| folders(manifest.path(*package)).nth(1));
    let mut elsewhere = parents
        .filter(|parent| package_at(parent, manifest).is_none())
        .filter_map(|parent| module_at(&join(parent, path), manifest));
    if let (Some(only), None) = (elsewhere.next(), elsewhere.next()) {
        return Some(only);
    }
    let namespace = roots.iter().find_map(|root| module_at(&join(root, path), manifest).filter(is_other));
    namespace.or_else(|| {
        let is_own = roots.iter().any(|root| package_at(&join(root, top), manifest).is_some());
        (is_own && !rest.is_empty()).then_some(Module::Missing)
    })
}
