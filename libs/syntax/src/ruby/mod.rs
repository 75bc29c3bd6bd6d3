//! Ruby, and ERB's templates. A constant is found by its full name, so it does not matter how its file is loaded.

mod constants;
mod declarations;
mod expressions;
mod macros;
mod routes;
mod schema;
mod views;

use std::sync::LazyLock;

use crate::facts::{DefId, Facts, PassageKind, ScopeId};
use crate::frameworks::rows::is_among;
use crate::layout::Layout;
use crate::paths::{folder, join};
use crate::semantics::Semantics;
use crate::tree::{Grammar, Node};
use crate::walk::{Dialect, Walked};
use crate::{FileId, Manifest, Module, Rules};

pub static RUBY: Walked = language("ruby", &[".rb", ".rake", ".jbuilder", "Rakefile", "config.ru"], &DIALECT);
pub static ERB: Walked = language(
    "erb",
    &[".erb"],
    &Dialect { file: views::file, mask: views::mask, between_tokens: PassageKind::Text, ..DIALECT },
);

const fn language(name: &'static str, extensions: &'static [&'static str], dialect: &'static Dialect) -> Walked {
    let grammar: LazyLock<Grammar> = LazyLock::new(|| Grammar::new(tree_sitter_ruby::LANGUAGE));
    Walked { name, version: 1, extensions, grammar, dialect, semantics: &SEMANTICS, rules: &RubyRules }
}

const DIALECT: Dialect = Dialect {
    file: declarations::file,
    visit: |walker, node, _| declarations::visit(walker, node).or_else(|| expressions::visit(walker, node)),
    doc: declarations::doc,
    parameters: declarations::parameters,
    pattern: |walker, node, value| expressions::declare(walker, node, value),
    branches: &[
        "if",
        "elsif",
        "unless",
        "if_modifier",
        "unless_modifier",
        "while",
        "until",
        "for",
        "when",
        "in_clause",
        "rescue",
        "conditional",
    ],
    strings: &["string"],
    layout: Layout { line_comment: "#", block_comments: false, indented: false },
    ..Dialect::DEFAULT
};

static SEMANTICS: Semantics = Semantics {
    world: "ruby",
    prelude: ("prelude.rb", include_str!("prelude.txt")),
    constructor: "initialize",
    open_objects: true,
    open_types: true,
    capitals_are_types: true,
    checks_arity: false,
    class_methods_apart: true,
    ..Semantics::DEFAULT
};

#[derive(Clone, Default)]
struct State {
    /// Where constants are looked up.
    constants: ScopeId,
    /// The full names of the classes and modules around, the innermost first, with spaces between.
    nesting: String,
    /// `def` defines a method of the class itself.
    in_singleton: bool,
}

/// The text of a symbol, a key, or a string that has no code in it.
fn word(node: Node<'_>) -> Option<&str> {
    match node.kind() {
        "simple_symbol" => node.text().get(1..),
        "hash_key_symbol" => Some(node.text()),
        "string" | "bare_string" | "bare_symbol" | "delimited_symbol" if node.children().count() <= 1 => {
            node.first().map_or(Some(""), |content| content.is("string_content").then(|| content.text()))
        }
        _ => None,
    }
}

/// One word, or those of an array.
fn words(node: Node<'_>) -> Vec<&str> {
    word(node).map_or_else(|| node.children().filter_map(word).collect(), |only| vec![only])
}

/// The words that a call is given before its options.
fn named(call: Node<'_>) -> impl Iterator<Item = &str> {
    call.inside("arguments").filter_map(word)
}

fn option<'n>(call: Node<'n>, key: &str) -> Option<Node<'n>> {
    call.inside("arguments").find(|pair| pair.field("key").and_then(word) == Some(key))?.field("value")
}

/// The statements of a call's block.
fn block_of(call: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    call.field("block").into_iter().flat_map(|block| block.inside("body"))
}

const BUILTINS: &str = "Array Float Hash Integer Rational String attr_accessor attr_reader attr_writer block_given? extend \
    include lambda loop module_function pp private private_constant proc protected public puts raise require \
    require_relative sprintf";

struct RubyRules;

impl Rules for RubyRules {
    fn import(&self, specifier: &str, importer: FileId, manifest: &dyn Manifest) -> Module {
        match specifier.strip_prefix("./") {
            Some(path) => {
                let path = join(folder(manifest.path(importer)), path.trim_end_matches(".rb")) + ".rb";
                manifest.file(&path).map_or(Module::Missing, Module::File)
            }
            None => constants::namespace(specifier, manifest),
        }
    }

    fn submodule(&self, parent: &Module, name: &str, manifest: &dyn Manifest) -> Option<Module> {
        SEMANTICS.inner_namespace(parent, name, manifest)
    }

    /// A class that is opened again is one class, wherever its parts are.
    fn meant(&self, files: &[FileId], asker: FileId, manifest: &dyn Manifest) -> Vec<FileId> {
        constants::homes(files, asker, manifest)
    }

    fn provides(&self, path: &str, _: &Facts) -> Vec<String> {
        views::keys(path)
    }

    fn is_builtin(&self, name: &str) -> bool {
        is_among(BUILTINS, name)
    }

    fn accessor(&self, member: &str) -> Option<crate::facts::Accessor> {
        is_among("first last sample", member).then_some(crate::facts::Accessor::Item)
    }

    fn convention(&self, _: &str, facts: &Facts, def: DefId) -> Option<&'static str> {
        let is_hook = is_among(
            "call change down each included inherited method_missing perform to_param to_s up",
            facts.name(def),
        );
        is_hook.then_some("Ruby or Rails calls methods of this name")
    }
}
