//! Go.

mod declarations;
mod expressions;

use std::sync::LazyLock;

use crate::config::GO_MODULE;
use crate::paths::{folder, folders, join, nearest};
use crate::tree::Grammar;
use crate::typing::Typing;
use crate::walk::{Dialect, Walked, plain_pattern};
use crate::{FileId, Manifest, Module, Rules};

pub static GO: Walked = Walked {
    name: "go",
    version: 2,
    extensions: &[".go"],
    grammar: LazyLock::new(|| Grammar::new(tree_sitter_go::LANGUAGE)),
    dialect: &Dialect {
        fuller: |_| None,
        file: declarations::file,
        visit: |walker, node, _| expressions::visit(walker, node).or_else(|| declarations::visit(walker, node)),
        read_type: declarations::read_type,
        pattern: plain_pattern,
        parameters: declarations::parameters,
        generics: declarations::generics,
        annotations: |_, _| {},
        tests: &[],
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
        contextual: &[],
    },
    rules: &GoRules,
};

static TYPING: Typing = Typing {
    prelude: ("prelude.go", include_str!("prelude.txt")),
    array: "__Array",
    overloads: false,
    implicit_this: false,
    methods_apart: false,
    structural: true,
    folder_packages: true,
};

/// Starts the specifier by which a file means its own package.
const OWN_PACKAGE: &str = "<own>";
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
    fn typing(&self) -> Option<&'static Typing> {
        Some(&TYPING)
    }

    fn import(&self, path: &str, importer: FileId, manifest: &dyn Manifest) -> Module {
        if let Some(suffix) = path.strip_prefix(OWN_PACKAGE) {
            return Module::Namespace(TYPING.namespace(manifest.path(importer), suffix));
        }
        let ends = std::iter::once(path.len()).chain(path.rmatch_indices('/').map(|(slash, _)| slash));
        let mut folders = ends.filter_map(|end| {
            let module = module_named(&path[..end], importer, manifest)?;
            Some(join(folder(manifest.path(module)), &path[end..]))
        });
        folders
            .find_map(|folder| TYPING.known_namespace(&folder, manifest))
            .unwrap_or_else(|| Module::External(path.to_owned()))
    }

    fn is_builtin(&self, name: &str) -> bool {
        BUILTINS.split(' ').any(|builtin| builtin == name)
    }
}
