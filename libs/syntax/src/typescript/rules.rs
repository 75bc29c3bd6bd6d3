//! How Node and the TypeScript compiler find modules.

use super::components;
use crate::config::NODE_PROJECT;
use crate::facts::{DefId, Facts};
use crate::paths::{folder, folders, join, nearest, stem};
use crate::semantics::{Semantics, Stub};
use crate::{FileId, Manifest, Module, PRISMA_SCHEMAS, Rules};

pub static SEMANTICS: Semantics = Semantics {
    world: "node",
    prelude: ("prelude.ts", include_str!("prelude.txt")),
    stubs: &[
        Stub { libraries: &["react", "preact"], text: include_str!("react.txt") },
        Stub { libraries: &["@prisma/client"], text: include_str!("prisma.txt") },
        Stub { libraries: &["typeorm"], text: include_str!("typeorm.txt") },
        Stub { libraries: &["vue"], text: include_str!("components/vue.txt") },
        Stub { libraries: &["svelte"], text: include_str!("components/svelte.txt") },
    ],
    array: "Array",
    invokers: &["call", "apply"],
    modules_are_values: true,
    checks_arity: false,
    keys_are_members: true,
    index_names_member: true,
    fields_override: true,
    ..Semantics::DEFAULT
};

const EXTENSIONS: [&str; 9] = [".ts", ".tsx", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs", ".d.ts"];
const OUTPUT_FOLDERS: [&str; 7] = ["dist", "build", "lib", "out", "esm", "cjs", "types"];
const FOUND_BY_NAME: [&str; 10] =
    ["page", "layout", "route", "loading", "error", "not-found", "template", "middleware", "proxy", "instrumentation"];
const MAX_CONFIGS: usize = 8;
const GLOBALS: &str = "AbortController ArrayBuffer BigInt Blob Boolean Buffer Date Error FormData Function Headers Intl \
    JSON Math Number Object Proxy RangeError Reflect RegExp Request Response String Symbol TextDecoder TextEncoder \
    TypeError URL URLSearchParams Uint8Array WeakSet afterAll afterEach atob beforeAll beforeEach btoa clearInterval \
    clearTimeout console decodeURIComponent document encodeURI encodeURIComponent expect fetch globalThis isFinite isNaN \
    jest localStorage navigator parseFloat parseInt performance process queueMicrotask require setImmediate setInterval \
    setTimeout structuredClone window";

pub struct NodeRules;

impl Rules for NodeRules {
    fn import(&self, specifier: &str, importer: FileId, manifest: &dyn Manifest) -> Module {
        if specifier == PRISMA_SCHEMAS {
            return Module::Group(manifest.providers(PRISMA_SCHEMAS).into_owned());
        }
        let path = manifest.path(importer);
        if specifier.starts_with('.') {
            let target = join(folder(path), specifier);
            let package = || entry(manifest.file(&join(&target, "package.json"))?, "exports", ".", manifest);
            return source_at(&target, manifest).or_else(package).map_or(Module::Missing, Module::File);
        }
        let (package, rest) = split_package(specifier);
        let aliased = || components::aliased(specifier, path, manifest).iter().find_map(|it| source_at(it, manifest));
        let found = mapped(specifier, path, manifest).or_else(aliased).or_else(|| match specifier.starts_with('#') {
            true => entry(nearest_named(path, &["package.json"], manifest)?, "imports", specifier, manifest),
            false => entry(
                nearest(&NODE_PROJECT.key(package), importer, manifest)?,
                "exports",
                &format!(".{rest}"),
                manifest,
            ),
        });
        found.map_or_else(|| Module::External(package.trim_start_matches("node:").to_owned()), Module::File)
    }

    fn library<'a>(&self, module: &'a str, symbol: Option<&'a str>) -> (&'a str, &'a str) {
        (module, symbol.filter(|name| *name != "default").unwrap_or(module))
    }

    fn stem_of_import(&self, specifier: &str, importer: &str) -> Option<String> {
        specifier.starts_with('.').then(|| stem(&join(folder(importer), specifier)).to_owned())
    }

    fn placed(&self, path: &str, facts: Facts) -> Facts {
        super::file_routes::add(path, components::placed(path, facts))
    }

    fn provides(&self, path: &str, facts: &Facts) -> Vec<String> {
        components::provides(path, facts)
    }

    fn implied_import<'a>(&self, name: &'a str, file: FileId, manifest: &dyn Manifest) -> Option<(Module, &'a str)> {
        components::implied_import(name, file, manifest)
    }

    fn is_public(&self, facts: &Facts, def: DefId) -> bool {
        let is_member = facts.def(def).parent != DefId::default();
        let (name, signature) = (facts.name(def), facts.text(facts.def(def).signature));
        match is_member {
            true => !name.starts_with('#') && !signature.starts_with("private "),
            false => [name, "default"].iter().any(|name| !facts.bindings(facts.exports, name).is_empty()),
        }
    }

    fn convention(&self, path: &str, facts: &Facts, def: DefId) -> Option<&'static str> {
        if matches!(facts.name(def), "toJSON" | "toString" | "valueOf") {
            return Some("the runtime calls it to convert a value");
        }
        let stem = stem(path);
        let is_exported = facts.def(def).parent == DefId::default()
            && ["default", facts.name(def)].iter().any(|name| !facts.bindings(facts.exports, name).is_empty());
        let is_found_by_place = FOUND_BY_NAME.contains(&stem)
            || stem.starts_with('+')
            || path.contains(".config.")
            || path.contains(".stories.")
            || path.split('/').any(|folder| folder == "pages");
        (is_exported && is_found_by_place).then_some("a framework loads its file by name")
    }

    fn is_builtin(&self, name: &str) -> bool {
        GLOBALS.split(' ').any(|global| global == name)
    }

    fn is_http_client(&self, library: &str) -> bool {
        matches!(library, "axios" | "got" | "ky" | "node-fetch" | "superagent" | "undici")
    }
}

fn nearest_named(path: &str, names: &[&str], manifest: &dyn Manifest) -> Option<FileId> {
    folders(path).find_map(|folder| names.iter().find_map(|name| manifest.file(&join(folder, name))))
}

/// The file that `path` means, which may leave out its extension or name the compiled file.
fn source_at(path: &str, manifest: &dyn Manifest) -> Option<FileId> {
    let stem = EXTENSIONS.iter().rev().find_map(|extension| path.strip_suffix(extension));
    let with_extension =
        |stem: &str| EXTENSIONS.iter().find_map(|extension| manifest.file(&[stem, extension].concat()));
    match stem {
        // `./a.js` means the source that compiles to it, if there is one.
        Some(stem) if path.ends_with("js") || path.ends_with("jsx") => {
            let sources = [".ts", ".tsx", ".mts", ".cts"].iter().find_map(|it| manifest.file(&[stem, it].concat()));
            sources.or_else(|| manifest.file(path)).or_else(|| with_extension(stem))
        }
        Some(stem) => manifest.file(path).or_else(|| with_extension(stem)),
        None => with_extension(path)
            .or_else(|| with_extension(&join(path, "index")))
            .or_else(|| ["", ".vue", "/index.vue"].iter().find_map(|ending| manifest.file(&[path, ending].concat()))),
    }
}

/// `target` with its `*` filled in, if `specifier` matches `pattern`.
fn substitute(pattern: &str, target: &str, specifier: &str) -> Option<String> {
    match pattern.split_once('*') {
        Some((start, end)) => Some(target.replace('*', specifier.strip_prefix(start)?.strip_suffix(end)?)),
        None => (pattern == specifier).then(|| target.to_owned()),
    }
}

/// A path that starts with `${configDir}`, which is the folder of the configuration that extends all others.
fn in_config_dir(folder: &str, path: &str) -> Option<String> {
    path.strip_prefix("${configDir}").map(|rest| join(folder, rest.trim_start_matches('/')))
}

/// The configuration that `config` names, by a path or through a package of the source.
fn named_config(name: &str, config: FileId, manifest: &dyn Manifest) -> Option<FileId> {
    let at =
        |path: String| ["", ".json", "/tsconfig.json"].iter().find_map(|end| manifest.file(&[&path, *end].concat()));
    at(join(folder(manifest.path(config)), name)).or_else(|| {
        let (package, rest) = split_package(name);
        let package = nearest(&NODE_PROJECT.key(package), config, manifest)?;
        at(join(folder(manifest.path(package)), rest.trim_start_matches('/')))
    })
}

/// `@scope/name/path` as `@scope/name` and `/path`.
fn split_package(specifier: &str) -> (&str, &str) {
    let slash = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@')));
    specifier.split_at(slash.map_or(specifier.len(), |(at, _)| at))
}

/// Follows `paths` and `baseUrl` of the nearest configuration, and of those that it extends or refers to.
fn mapped(specifier: &str, importer: &str, manifest: &dyn Manifest) -> Option<FileId> {
    let mut configs = vec![nearest_named(importer, &["tsconfig.json", "jsconfig.json"], manifest)?];
    let (mut base_url, mut targets, own) = (None, Vec::new(), folder(manifest.path(configs[0])));
    for index in 0..MAX_CONFIGS {
        let Some(&config) = configs.get(index) else { break };
        let home = folder(manifest.path(config));
        for (key, value) in manifest.facts(config).settings() {
            match key {
                "compilerOptions.baseUrl" => {
                    base_url.get_or_insert_with(|| in_config_dir(own, value).unwrap_or_else(|| join(home, value)));
                }
                "extends" | "references.path" => configs.extend(named_config(value, config, manifest)),
                _ if let Some(pattern) = key.strip_prefix("compilerOptions.paths.") => {
                    let rank = (index, std::cmp::Reverse(pattern.find('*').unwrap_or(usize::MAX)));
                    targets.extend(substitute(pattern, value, specifier).map(|target| (rank, home, target)));
                }
                _ => {}
            }
        }
    }
    targets.sort_by_key(|(rank, ..)| *rank);
    let mapped = targets.iter().find_map(|(_, home, target)| {
        source_at(
            &in_config_dir(own, target).unwrap_or_else(|| join(base_url.as_deref().unwrap_or(home), target)),
            manifest,
        )
    });
    mapped.or_else(|| source_at(&join(&base_url?, specifier), manifest))
}

/// The source behind `subpath` in the `exports` or `imports` of a `package.json`.
fn entry(package: FileId, table: &str, subpath: &str, manifest: &dyn Manifest) -> Option<FileId> {
    let home = folder(manifest.path(package));
    let targets = manifest.facts(package).settings().filter_map(|(key, target)| {
        let pattern = key.strip_prefix(table).and_then(|key| key.strip_prefix('.')?.split('|').next());
        match pattern.filter(|pattern| pattern.starts_with(['.', '#'])) {
            Some(pattern) => substitute(pattern, target, subpath),
            None => (subpath == "."
                && (key.starts_with(table) || matches!(key, "source" | "types" | "module" | "main")))
            .then(|| target.to_owned()),
        }
    });
    targets.chain([subpath.to_owned()]).find_map(|target| {
        let target = join("", &target);
        let unbuilt: Vec<&str> = target.split('/').skip_while(|part| OUTPUT_FOLDERS.contains(part)).collect();
        source_at(&join(&join(home, "src"), &unbuilt.join("/")), manifest)
            .or_else(|| source_at(&join(home, &target), manifest))
    })
}
