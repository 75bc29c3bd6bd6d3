//! C#.

mod declarations;
mod directives;
mod expressions;
mod types;

use std::sync::LazyLock;

use crate::facts::{DefId, Facts, Space};
use crate::semantics::{EVERYWHERE, STANDARD, Semantics, Stub};
use crate::tree::Grammar;
use crate::walk::{Dialect, Walked};
use crate::{FileId, Manifest, Module, Rules};

pub static CSHARP: Walked = Walked {
    name: "csharp",
    version: 4,
    extensions: &[".cs"],
    grammar: LazyLock::new(|| Grammar::new(tree_sitter_c_sharp::LANGUAGE)),
    dialect: &Dialect {
        fuller: directives::with_all_branches,
        file: declarations::file,
        visit: |walker, node, expected| {
            expressions::visit(walker, node, expected).or_else(|| declarations::visit(walker, node))
        },
        read_type: types::read,
        parameters: types::parameters,
        generics: types::generics,
        annotations: declarations::attributes,
        tests: &["Fact", "Theory", "Test", "TestCase", "TestCaseSource", "TestMethod", "DataTestMethod"],
        set_up: &["SetUp", "TearDown", "OneTimeSetUp", "TestInitialize", "TestCleanup", "ClassInitialize"],
        branches: &[
            "if_statement",
            "for_statement",
            "foreach_statement",
            "while_statement",
            "do_statement",
            "switch_section",
            "switch_expression_arm",
            "catch_clause",
            "conditional_expression",
        ],
        blocks: &[
            "block",
            "for_statement",
            "foreach_statement",
            "catch_clause",
            "using_statement",
            "switch_expression_arm",
        ],
        strings: &["string_literal", "verbatim_string_literal", "raw_string_literal", "interpolated_string_expression"],
        contextual: &[
            "lambda_expression",
            "anonymous_method_expression",
            "implicit_object_creation_expression",
            "declaration_expression",
        ],
        framing: &["using_directive"],
        ..Dialect::DEFAULT
    },
    semantics: &SEMANTICS,
    rules: &CSharpRules,
};

static SEMANTICS: Semantics = Semantics {
    world: "dotnet",
    prelude: ("prelude.cs", include_str!("prelude.txt")),
    stubs: &[Stub { libraries: &["Microsoft.EntityFrameworkCore"], text: include_str!("entity_framework.txt") }],
    array: "__Array",
    invokers: &["Invoke"],
    capitals_are_types: true,
    overloads: true,
    implicit_this: true,
    extension_methods: true,
    keys_are_members: true,
    overriding_compares_parameters: true,
    members_share_type_names: true,
    tests_anywhere: true,
    ..Semantics::DEFAULT
};

struct CSharpRules;

impl Rules for CSharpRules {
    /// The specifier is a namespace, after the one that it is written in and a space.
    fn import(&self, specifier: &str, _: FileId, manifest: &dyn Manifest) -> Module {
        let (inside, namespace) = specifier.split_once(' ').unwrap_or(("", specifier));
        let outwards = std::iter::successors(Some(inside), |inner| Some(inner.rsplit_once('.')?.0));
        let paths = outwards.filter(|outer| !outer.is_empty()).map(|outer| format!("{outer}.{namespace}"));
        let mut paths = paths.chain([namespace.to_owned()]);
        match paths.find_map(|path| SEMANTICS.known_namespace(path.trim_end_matches('.'), manifest)) {
            Some(own) => own,
            None if namespace == EVERYWHERE => Module::Missing,
            None if namespace.split('.').next() == Some("System") => Module::Namespace(STANDARD.to_owned()),
            None => Module::External(namespace.to_owned()),
        }
    }

    fn global(&self, name: &str, _: Space, _: FileId, _: &dyn Manifest) -> Option<Module> {
        (name == "System").then(|| Module::Namespace(STANDARD.to_owned()))
    }

    fn convention(&self, _: &str, facts: &Facts, def: DefId) -> Option<&'static str> {
        match facts.name(def) {
            "Main" => Some("it is a program's entry point"),
            "Configure" | "ConfigureServices" | "Invoke" | "InvokeAsync" => Some("ASP.NET calls methods of this name"),
            _ => None,
        }
    }

    fn submodule(&self, parent: &Module, name: &str, manifest: &dyn Manifest) -> Option<Module> {
        SEMANTICS.inner_namespace(parent, name, manifest)
    }
}
