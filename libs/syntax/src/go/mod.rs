//! Go.

mod declarations;
mod expressions;

use std::sync::LazyLock;

use crate::config::GO_MODULE;
use crate::facts::{DefId, Facts, Traits};
use crate::paths::{folder, folders, join, nearest};
use crate::semantics::Semantics;
use crate::tree::Grammar;
use crate::walk::{Dialect, Walked};
use crate::{FileId, Manifest, Module, Rules};

pub static GO: Walked = Walked {
    name: "go",
    version: 4,
    extensions: &[".go"],
    grammar: LazyLock::new(|| Grammar::new(tree_sitter_go::LANGUAGE)),
    dialect: &Dialect {
        mask: expressions::mask,
        file: declarations::file,
        visit: |walker, node, expected| {
            expressions::visit(walker, node, expected).or_else(|| declarations::visit(walker, node))
        },
        read_type: declarations::read_type,
        parameters: declarations::parameters,
        generics: declarations::generics,
        branches: &["if_statement", "for_statement", "expression_case", "type_case", "communication_case"],
        blocks: &[
            "block",
            "if_statement",
            "for_statement",
            "expression_switch_statement",
            "type_switch_statement",
            "expression_case",
            "type_case",
            "communication_case",
            "default_case",
        ],
        strings: &["interpreted_string_literal", "raw_string_literal"],
        framing: &["package_clause", "import_declaration", "const_declaration", "var_declaration", "type_declaration"],
        ..Dialect::DEFAULT
    },
    semantics: &SEMANTICS,
    rules: &GoRules,
};

static SEMANTICS: Semantics = Semantics {
    world: "go",
    prelude: ("prelude.go", include_str!("prelude.txt")),
    array: "__Array",
    closed_libraries: true,
    index_applies_types: true,
    inherited_methods_dispatch: false,
    overriding_compares_parameters: true,
    implicit_interfaces: true,
    folder_packages: true,
    ..Semantics::DEFAULT
};

/// Starts the specifier by which a file means its own package.
const OWN_PACKAGE: &str = "<own>";
const STANDARD_METHODS: &str = "As Close Error Format Is Len Less LogValue MarshalJSON MarshalText MarshalXML Read \
    RoundTrip Scan ServeHTTP String Swap UnmarshalJSON UnmarshalText UnmarshalXML Unwrap Value Write";
const BUILTINS: &str = "append bool byte cap clear close complex complex128 complex64 copy delete error float32 float64 \
    imag int int16 int32 int64 int8 len make max min new panic print println real recover rune string uint uint16 uint32 \
    uint64 uint8 uintptr";

/// Every `go.mod` of the source is in reach, as a `replace` may make it. Of namesakes, the one that the importer's
/// `go.work` uses is meant, or else the nearest.
fn module_named(name: &str, importer: FileId, manifest: &dyn Manifest) -> Option<FileId> {
    let key = GO_MODULE.key(name);
    let namesakes = Some(manifest.providers(&key)).filter(|modules| modules.len() > 1);
    let in_workspace = namesakes.and_then(|modules| {
        let workspace = folders(manifest.path(importer)).find_map(|folder| manifest.file(&join(folder, "go.work")))?;
        let mut used =
            manifest.facts(workspace).settings().map(|(_, used)| join(folder(manifest.path(workspace)), used));
        used.find_map(|used| modules.iter().copied().find(|module| folder(manifest.path(*module)) == used))
    });
    in_workspace.or_else(|| nearest(&key, importer, manifest))
}

struct GoRules;

impl Rules for GoRules {
    fn import(&self, path: &str, importer: FileId, manifest: &dyn Manifest) -> Module {
        if let Some(suffix) = path.strip_prefix(OWN_PACKAGE) {
            return Module::Namespace(SEMANTICS.namespace(manifest.path(importer), suffix));
        }
        let ends = std::iter::once(path.len()).chain(path.rmatch_indices('/').map(|(slash, _)| slash));
        let mut folders = ends.filter_map(|end| {
            let module = module_named(&path[..end], importer, manifest)?;
            Some(join(folder(manifest.path(module)), &path[end..]))
        });
        folders
            .find_map(|folder| SEMANTICS.known_namespace(&folder, manifest))
            .unwrap_or_else(|| Module::External(path.to_owned()))
    }

    fn is_public(&self, facts: &Facts, def: DefId) -> bool {
        facts.name(def).starts_with(char::is_uppercase)
    }

    fn convention(&self, _: &str, facts: &Facts, def: DefId) -> Option<&'static str> {
        let is_method = facts.def(def).traits.contains(Traits::METHOD);
        match facts.name(def) {
            "main" | "init" if !is_method => Some("the Go runtime calls it"),
            name if is_method && STANDARD_METHODS.split(' ').any(|known| known == name) => {
                Some("the standard library calls it through an interface")
            }
            _ => None,
        }
    }

    fn is_builtin(&self, name: &str) -> bool {
        BUILTINS.split(' ').any(|builtin| builtin == name)
    }
}
