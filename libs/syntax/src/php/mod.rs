//! PHP, and Blade's templates. A class is found by its namespace, so Composer's maps of folders are not needed.

mod blade;
mod declarations;
mod docblock;
mod eloquent;
mod expressions;
mod routes;

use std::sync::LazyLock;

use crate::facts::{Builder, DefId, ExprId, Facts, PassageKind, ScopeId};
use crate::frameworks::rows::is_among;
use crate::semantics::{Semantics, Stub};
use crate::tree::{Grammar, Node};
use crate::walk::{Dialect, Walked, Walker};
use crate::{FileId, Manifest, Module, Rules};

pub static PHP: Walked = language("php", &[".php", ".phtml"], &DIALECT);
pub static BLADE: Walked = language(
    "blade",
    &[".blade.php"],
    &Dialect { file: blade::file, mask: blade::mask, between_tokens: PassageKind::Text, ..DIALECT },
);

const fn language(name: &'static str, extensions: &'static [&'static str], dialect: &'static Dialect) -> Walked {
    let grammar: LazyLock<Grammar> = LazyLock::new(|| Grammar::new(tree_sitter_php::LANGUAGE_PHP));
    Walked { name, version: 1, extensions, grammar, dialect, semantics: &SEMANTICS, rules: &PhpRules }
}

const DIALECT: Dialect = Dialect {
    file: declarations::file,
    visit: |walker, node, expected| {
        expressions::visit(walker, node, expected).or_else(|| declarations::visit(walker, node))
    },
    read_type: declarations::read_type,
    parameters: declarations::parameters,
    annotations: declarations::attributes,
    tests: &["Test"],
    set_up: &["Before", "After", "BeforeClass", "AfterClass"],
    branches: &[
        "if_statement",
        "else_if_clause",
        "for_statement",
        "foreach_statement",
        "while_statement",
        "do_statement",
        "case_statement",
        "match_conditional_expression",
        "catch_clause",
        "conditional_expression",
    ],
    strings: &["string"],
    contextual: &["anonymous_function", "arrow_function"],
    framing: &["namespace_use_declaration", "declare_statement"],
    ..Dialect::DEFAULT
};

static SEMANTICS: Semantics = Semantics {
    world: "php",
    prelude: ("prelude.php", include_str!("prelude.txt")),
    stubs: &[Stub { libraries: &["Illuminate"], text: include_str!("laravel.txt") }],
    array: "__Array",
    constructor: "__construct",
    open_types: true,
    checks_arity: false,
    methods_are_not_values: true,
    statics_override: true,
    ..Semantics::DEFAULT
};

#[derive(Default)]
struct State {
    /// Where the current namespace's classes, functions and constants are bound.
    package: ScopeId,
    /// Where `use` binds.
    imports: ScopeId,
    /// Where a name with a backslash before it is looked up.
    global: ScopeId,
}

/// The text of a string that has no code in it.
fn literal(node: Node<'_>) -> Option<&str> {
    let node = if node.is("argument") || node.is("array_element_initializer") { node.last()? } else { node };
    let is_plain =
        matches!(node.kind(), "string" | "encapsed_string") && node.children().all(|it| it.is("string_content"));
    is_plain.then(|| node.text().trim_matches(['"', '\'']))
}

/// A string, or the strings of an array.
fn literals(node: Node<'_>) -> Vec<&str> {
    literal(node).map_or_else(|| node.children().filter_map(literal).collect(), |only| vec![only])
}

/// The values of a call's arguments.
fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.inside("arguments").chain(call.inside("parameters")).filter_map(Node::last).collect()
}

/// What an array has under `key`.
fn entry<'n>(array: Node<'n>, key: &str) -> Option<Node<'n>> {
    array.children().find(|it| it.children().count() == 2 && it.first().and_then(literal) == Some(key))?.last()
}

/// `Name` of `Name::class`.
fn class_constant(node: Node<'_>) -> Option<&str> {
    let is_class = node.is("class_constant_access_expression") && node.last()?.text() == "class";
    node.first().filter(|name| is_class && !name.is("variable_name")).map(Node::text)
}

/// A value of the class with this name, read without leaving a site.
fn instance_named(walker: &mut Walker, name: &str) -> ExprId {
    walker.quietly(|walker| declarations::named_type(walker, name, Vec::new()))
}

const BUILTINS: &str = "abs array_combine array_diff array_fill array_filter array_flip array_key_exists array_keys \
    array_map array_merge array_pop array_push array_reduce array_reverse array_search array_shift array_slice array_sum \
    array_unique array_unshift array_values assert basename ceil class_exists compact count date define defined die \
    dirname empty end exit explode fclose file_exists file_get_contents file_put_contents floor fopen function_exists \
    fwrite get_class getenv implode in_array intval is_array is_bool is_callable is_int is_null is_numeric is_object \
    is_string isset json_decode json_encode ltrim max method_exists microtime min preg_match preg_replace reset round \
    rtrim sprintf str_contains str_repeat str_replace str_starts_with strlen strpos strtolower strtoupper substr time \
    trim ucfirst unlink usort";

struct PhpRules;

impl Rules for PhpRules {
    fn import(&self, namespace: &str, _: FileId, manifest: &dyn Manifest) -> Module {
        SEMANTICS.known_namespace(namespace, manifest).unwrap_or_else(|| Module::External(namespace.to_owned()))
    }

    fn submodule(&self, parent: &Module, name: &str, manifest: &dyn Manifest) -> Option<Module> {
        SEMANTICS.inner_namespace(parent, name, manifest)
    }

    fn provides(&self, path: &str, _: &Facts) -> Vec<String> {
        blade::keys(path)
    }

    fn placed(&self, path: &str, facts: Facts) -> Facts {
        if !path.ends_with("routes/api.php") {
            return facts;
        }
        let mut builder = Builder::reopen(facts);
        routes::mount_file(&mut builder, "api");
        builder.close()
    }

    fn is_builtin(&self, name: &str) -> bool {
        is_among(BUILTINS, name)
    }

    /// Twig reads a getter as a property, and Eloquent derives names from those of methods.
    fn spellings(&self, member: &str, is_field: bool) -> Vec<String> {
        let getter = ["get", "is", "has"].iter().find_map(|verb| eloquent::uncapitalised(member.strip_prefix(verb)?));
        eloquent::derived_name(member).or(getter).filter(|_| !is_field).into_iter().collect()
    }

    fn convention(&self, _: &str, facts: &Facts, def: DefId) -> Option<&'static str> {
        let is_hook = is_among("handle boot booted register rules authorize up down run definition", facts.name(def));
        is_hook.then_some("Laravel calls methods of this name")
    }

    fn is_http_client(&self, library: &str) -> bool {
        library.starts_with("GuzzleHttp")
    }
}
