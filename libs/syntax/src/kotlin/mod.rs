//! Kotlin. It shares Java's packages and prelude, so that each language sees the other's declarations.

mod calls;
mod declarations;
mod expressions;
mod types;

use std::sync::LazyLock;

use crate::facts::{Binding, Builder, DefId, Expr, ExprId, Facts, ScopeId, Space, Strength, pascal_case};
use crate::frameworks::rows::is_among;
use crate::java::JAVA;
use crate::paths::stem;
use crate::semantics::Semantics;
use crate::tree::{Grammar, Node};
use crate::walk::{Dialect, Walked};
use crate::{FileId, Manifest, Module, Rules};

pub static KOTLIN: Walked = Walked {
    name: "kotlin",
    version: 1,
    extensions: &[".kt"],
    grammar: LazyLock::new(|| Grammar::new(tree_sitter_kotlin_sg::LANGUAGE)),
    dialect: &Dialect {
        mask: declarations::without_delegates,
        file: declarations::file,
        visit: |walker, node, expected| {
            expressions::visit(walker, node, expected).or_else(|| declarations::visit(walker, node))
        },
        read_type: types::read,
        pattern: expressions::pattern,
        parameters: types::parameters,
        generics: types::generics,
        annotations: declarations::annotations,
        tests: &["Test", "ParameterizedTest", "RepeatedTest", "TestFactory"],
        set_up: &["Before", "BeforeAll", "BeforeClass", "BeforeEach", "BeforeTest", "After", "AfterEach", "AfterTest"],
        branches: &[
            "if_expression",
            "for_statement",
            "while_statement",
            "do_while_statement",
            "when_entry",
            "catch_block",
        ],
        blocks: &["control_structure_body", "for_statement", "when_expression", "catch_block", "anonymous_initializer"],
        framing: &["package_header", "import_list"],
        ..Dialect::DEFAULT
    },
    semantics: &SEMANTICS,
    rules: &KotlinRules,
};

static SEMANTICS: Semantics = Semantics {
    open_types: true,
    checks_arity: false,
    extension_methods: true,
    getters_are_properties: true,
    ..crate::java::SEMANTICS
};

/// The setting with the name that `@file:JvmName` gives.
const JVM_NAME: &str = "jvm name";

#[derive(Default)]
struct State {
    /// The members of an object, and those of the class whose companion it is, if it is one.
    object: Option<(ScopeId, Option<ScopeId>)>,
    /// What the calls of Ktor's `route` around put before a path.
    route: Vec<ExprId>,
}

/// A declaration's own name.
fn name_of(node: Node<'_>) -> &str {
    let name = node.children().find(|it| matches!(it.kind(), "simple_identifier" | "type_identifier"));
    name.map_or("", |name| name.text().trim_matches('`'))
}

fn has_modifier(node: Node, word: &str) -> bool {
    node.child("modifiers").is_some_and(|modifiers| modifiers.children().any(|it| it.text() == word))
}

/// `getName` for `name`, and `isOpen` for `isOpen`.
fn accessor(verb: &str, property: &str) -> String {
    match property.strip_prefix("is").filter(|rest| rest.starts_with(char::is_uppercase)) {
        Some(_) if verb == "get" => property.to_owned(),
        Some(rest) => [verb, rest].concat(),
        None => crate::java::accessor(verb, property),
    }
}

const BUILTINS: &str = "TODO arrayOf assert buildList buildMap buildString check checkNotNull emptyArray emptyList \
    emptyMap emptySet error lazy listOf listOfNotNull mapOf maxOf minOf mutableListOf mutableMapOf mutableSetOf print \
    println repeat require requireNotNull runCatching setOf synchronized";

struct KotlinRules;

impl Rules for KotlinRules {
    fn import(&self, package: &str, importer: FileId, manifest: &dyn Manifest) -> Module {
        JAVA.rules.import(package, importer, manifest)
    }

    fn global(&self, name: &str, space: Space, file: FileId, manifest: &dyn Manifest) -> Option<Module> {
        JAVA.rules.global(name, space, file, manifest)
    }

    fn submodule(&self, parent: &Module, name: &str, manifest: &dyn Manifest) -> Option<Module> {
        JAVA.rules.submodule(parent, name, manifest)
    }

    fn spellings(&self, member: &str, is_field: bool) -> Vec<String> {
        if is_field { JAVA.rules.spellings(member, is_field) } else { Vec::new() }
    }

    fn convention(&self, path: &str, facts: &Facts, def: DefId) -> Option<&'static str> {
        JAVA.rules.convention(path, facts, def)
    }

    fn getter(&self, name: &str) -> Option<String> {
        name.starts_with(char::is_lowercase).then(|| accessor("get", name))
    }

    fn is_builtin(&self, name: &str) -> bool {
        is_among(BUILTINS, name)
    }

    /// Java sees the top level of `Prices.kt` as the class `PricesKt`.
    fn placed(&self, path: &str, facts: Facts) -> Facts {
        let Some(scope) = facts.packages.first().map(|package| package.scope) else { return facts };
        let name = facts.setting(JVM_NAME).map_or_else(|| pascal_case(stem(path)) + "Kt", str::to_owned);
        let mut builder = Builder::reopen(facts);
        let (name, members) = (builder.text(&name), builder.expr(Expr::Record(scope)));
        builder.bind(Binding::new(scope, name, members, Strength::Item));
        builder.close()
    }
}
