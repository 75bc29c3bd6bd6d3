//! What follows from where a file lies: a component's name, the aliases of Nuxt and SvelteKit, and Nuxt's own imports.

use super::UNPLACED;
use crate::facts::{Builder, Facts, Traits, below, pascal_case};
use crate::frameworks::rows::is_among;
use crate::paths::{folder, folders, join, nearest_of, stem};
use crate::{FileId, Manifest, Module};

const NUXT_CONFIGS: [&str; 3] = ["nuxt.config.ts", "nuxt.config.js", "nuxt.config.mjs"];
const FROM_VUE: &str = "computed inject reactive readonly ref shallowReactive shallowRef toRef toValue unref";

fn export_key(name: &str) -> String {
    ["nuxt export:", name].concat()
}

fn component_key(name: &str) -> String {
    ["nuxt component:", name].concat()
}

/// `user-card` and `userCard` give `UserCard`.
fn capitalised(name: &str) -> String {
    pascal_case(&name.replace('-', "_"))
}

/// Names the component after its file.
pub fn placed(path: &str, facts: Facts) -> Facts {
    let is_component = path.ends_with(".vue") || path.ends_with(".svelte");
    let found = facts.def_ids().take_while(|_| is_component).find(|def| facts.name(*def) == UNPLACED);
    let Some(component) = found else { return facts };
    let own = if stem(path) == "index" && path.contains('/') { stem(folder(path)) } else { stem(path) };
    let is_word = own.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    let name = if is_word { capitalised(own) } else { own.to_owned() };
    let is_taken = facts.defs.iter().any(|def| facts.text(def.id) == name);
    let mut builder = Builder::reopen(facts);
    let (id, name) = (builder.text(if is_taken { UNPLACED } else { &name }), builder.text(&name));
    let def = builder.def_mut(component);
    (def.id, def.name, def.signature) = (id, name, name);
    def.traits.set(Traits::UNNAMED, !is_word);
    builder.close()
}

/// The folder of the Nuxt application that `path` belongs to.
fn nuxt_root<'a>(path: &'a str, manifest: &dyn Manifest) -> Option<&'a str> {
    folders(path).find(|folder| NUXT_CONFIGS.iter().any(|name| manifest.file(&join(folder, name)).is_some()))
}

/// The paths that `specifier` may mean. The frameworks state these aliases in a configuration that they generate.
pub fn aliased(specifier: &str, importer: &str, manifest: &dyn Manifest) -> Vec<String> {
    let (alias, rest) = specifier.split_once('/').unwrap_or((specifier, ""));
    let (root, homes): (_, &[&str]) = match alias {
        "$lib" => {
            (folders(importer).find(|folder| manifest.file(&join(folder, "package.json")).is_some()), &["src/lib"])
        }
        "~" | "@" => (nuxt_root(importer, manifest), &["app", "", "src"]),
        "~~" | "@@" => (nuxt_root(importer, manifest), &[""]),
        "#shared" => (nuxt_root(importer, manifest), &["shared"]),
        _ => return Vec::new(),
    };
    root.into_iter().flat_map(|root| homes.iter().map(move |home| join(&join(root, home), rest))).collect()
}

/// Nuxt's name for the component at `path` below `components`: its folders and its own, without the words repeated.
fn nuxt_name(path: &str) -> String {
    let own = capitalised(if stem(path) == "index" { "" } else { stem(path) });
    let outer: Vec<String> = folder(path).split('/').map(capitalised).collect();
    let is_repeated = |from: &usize| {
        own.strip_prefix(&outer[*from..].concat()).is_some_and(|rest| !rest.starts_with(char::is_lowercase))
    };
    outer[..(0..outer.len()).find(is_repeated).unwrap_or(outer.len())].concat() + &own
}

/// The keys by which [`implied_import`] finds the file, if it turns out to be part of a Nuxt application.
pub fn provides(path: &str, facts: &Facts) -> Vec<String> {
    if path.ends_with(".vue") {
        return below(path, "components").map(|rest| component_key(&nuxt_name(rest))).collect();
    }
    let is_scanned = ["composables", "utils", "stores"].iter().any(|folder| below(path, folder).next().is_some());
    let exports = facts.bindings_in(facts.exports).iter().filter(|_| is_scanned).map(|it| facts.text(it.name));
    exports.map(|name| export_key(if name == "default" { stem(path) } else { name })).collect()
}

pub fn implied_import<'a>(name: &'a str, file: FileId, manifest: &dyn Manifest) -> Option<(Module, &'a str)> {
    let keys = [export_key(name), component_key(name), component_key(name.strip_prefix("Lazy").unwrap_or(""))];
    let found = keys.iter().map(|key| manifest.providers(key)).find(|files| !files.is_empty());
    if found.is_none() && !is_among(FROM_VUE, name) {
        return None;
    }
    let root = nuxt_root(manifest.path(file), manifest)?;
    let Some(found) = found else { return Some((Module::External("vue".to_owned()), name)) };
    let is_own = |other: &FileId| nuxt_root(manifest.path(*other), manifest) == Some(root);
    let own: Vec<FileId> = found.iter().copied().filter(is_own).collect();
    let exporter = *nearest_of(&own, file, manifest).first()?;
    let facts = manifest.facts(exporter);
    Some((Module::File(exporter), if facts.bindings(facts.exports, name).is_empty() { "default" } else { name }))
}
