//! C and C++. One grammar reads both, as a `.h` file does not say which it is.

mod declarations;
mod declarators;
mod expressions;
mod functions;
mod includes;
mod macros;
mod preprocessor;
mod types;

use std::sync::LazyLock;

pub use includes::CompileCommands;
use rustc_hash::FxHashMap;

use crate::facts::{DefId, ExprId, Facts, PassageKind, ScopeId, Space};
use crate::frameworks::rows::is_among;
use crate::semantics::{STANDARD, Semantics};
use crate::tree::Grammar;
use crate::walk::{Dialect, Walked};
use crate::{FileId, Manifest, Module, Rules};

pub static SOURCE: Walked = language("cpp", &[".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".CC", ".CPP"], &DIALECT);
pub static HEADER: Walked = language(
    "cpp-header",
    &[".h", ".hh", ".hpp", ".hxx", ".inl", ".ipp", ".tpp", ".H", ".HPP"],
    &Dialect { file: |walker, root| declarations::file(walker, root, true), ..DIALECT },
);

const fn language(name: &'static str, extensions: &'static [&'static str], dialect: &'static Dialect) -> Walked {
    let grammar: LazyLock<Grammar> = LazyLock::new(|| Grammar::new(tree_sitter_cpp::LANGUAGE));
    Walked { name, version: 1, extensions, grammar, dialect, semantics: &SEMANTICS, rules: &CppRules }
}

const DIALECT: Dialect = Dialect {
    mask: |source| Some(preprocessor::scan(source).masked),
    between_tokens: PassageKind::Code,
    file: |walker, root| declarations::file(walker, root, false),
    visit: |walker, node, expected| {
        expressions::visit(walker, node, expected).or_else(|| declarations::visit(walker, node, None))
    },
    read_type: types::read,
    parameters: declarators::parameters,
    branches: &[
        "if_statement",
        "for_statement",
        "for_range_loop",
        "while_statement",
        "do_statement",
        "case_statement",
        "catch_clause",
        "conditional_expression",
    ],
    blocks: &[
        "compound_statement",
        "if_statement",
        "for_statement",
        "for_range_loop",
        "while_statement",
        "switch_statement",
        "catch_clause",
    ],
    strings: &["string_literal", "raw_string_literal"],
    framing: &["using_declaration"],
    ..Dialect::DEFAULT
};

static SEMANTICS: Semantics = Semantics {
    world: "c",
    prelude: ("prelude.hpp", include_str!("prelude.txt")),
    open_types: true,
    overloads: true,
    checks_arity: false,
    implicit_this: true,
    declares_apart: true,
    macros_are_text: true,
    overriding_compares_parameters: true,
    tests_anywhere: true,
    ..Semantics::DEFAULT
};

/// Starts the id of a function that a source declares and does not define there. It binds no name, so that calls lead to
/// the definition, in whichever file that is.
const PROTOTYPE: &str = "prototype::";

/// A namespace, as far as this file has it.
#[derive(Clone, Copy, Default)]
struct Namespace {
    /// What only this file sees. Behind it lies what all files declare in the namespace.
    private: ScopeId,
    /// What this file adds to that.
    shared: ScopeId,
}

#[derive(Default)]
struct State {
    is_header: bool,
    namespaces: FxHashMap<String, Namespace>,
    current: Namespace,
    in_anonymous_namespace: bool,
    /// The members that are defined outside their classes, and each class, by what is written before their names.
    outside: FxHashMap<String, (ScopeId, ExprId)>,
    /// What the grammar has not seen and the walk has not yet reached, the last first.
    pending: Vec<preprocessor::Hidden>,
}

const BUILTINS: &str = "abort assert calloc errno exit fclose fflush fopen fprintf fread free fwrite malloc memcmp \
    memcpy memmove memset printf puts realloc snprintf stderr stdout strchr strcmp strcpy strerror strlen strncmp va_end \
    va_start";

struct CppRules;

impl Rules for CppRules {
    fn import(&self, specifier: &str, importer: FileId, manifest: &dyn Manifest) -> Module {
        match specifier.starts_with(['"', '<']) {
            true => includes::resolve(specifier, importer, manifest),
            false => Module::Namespace(specifier.to_owned()),
        }
    }

    fn global(&self, name: &str, _: Space, _: FileId, _: &dyn Manifest) -> Option<Module> {
        (name == "std").then(|| Module::Namespace(STANDARD.to_owned()))
    }

    fn submodule(&self, parent: &Module, name: &str, manifest: &dyn Manifest) -> Option<Module> {
        // A file may add to `std`, which is still the library's.
        SEMANTICS.inner_namespace(parent, name, manifest).filter(|_| name != "std")
    }

    fn meant(&self, files: &[FileId], asker: FileId, manifest: &dyn Manifest) -> Vec<FileId> {
        includes::visible(files, asker, manifest)
    }

    fn provides(&self, path: &str, _: &Facts) -> Vec<String> {
        vec![includes::key(path)]
    }

    fn is_builtin(&self, name: &str) -> bool {
        is_among(BUILTINS, name)
    }

    fn convention(&self, _: &str, facts: &Facts, def: DefId) -> Option<&'static str> {
        match facts.name(def) {
            _ if facts.text(facts.def(def).id).starts_with(PROTOTYPE) => Some("calls lead to its definition"),
            "main" => Some("it is a program's entry point"),
            name if name.starts_with('~') || name.starts_with("operator") => Some("syntax calls it without its name"),
            _ => None,
        }
    }
}
