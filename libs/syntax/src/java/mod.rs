//! Java.

mod declarations;
mod expressions;
mod lombok;

use std::sync::LazyLock;

pub use lombok::accessor;

use crate::facts::{DefId, Facts, Space};
use crate::semantics::{STANDARD, Semantics, Stub};
use crate::tree::Grammar;
use crate::walk::{Dialect, Walked};
use crate::{FileId, Manifest, Module, Rules};

pub static JAVA: Walked = Walked {
    name: "java",
    version: 3,
    extensions: &[".java"],
    grammar: LazyLock::new(|| Grammar::new(tree_sitter_java::LANGUAGE)),
    dialect: &Dialect {
        file: declarations::file,
        visit: |walker, node, expected| {
            expressions::visit(walker, node, expected).or_else(|| declarations::visit(walker, node))
        },
        read_type: declarations::read_type,
        parameters: declarations::parameters,
        generics: declarations::generics,
        annotations: declarations::annotations,
        tests: &["Test", "ParameterizedTest", "RepeatedTest", "TestFactory"],
        set_up: &["Before", "BeforeAll", "BeforeClass", "BeforeEach", "After", "AfterAll", "AfterClass", "AfterEach"],
        branches: &[
            "if_statement",
            "for_statement",
            "enhanced_for_statement",
            "while_statement",
            "do_statement",
            "switch_label",
            "catch_clause",
            "ternary_expression",
        ],
        blocks: &[
            "block",
            "for_statement",
            "enhanced_for_statement",
            "catch_clause",
            "try_with_resources_statement",
            "switch_rule",
        ],
        strings: &["string_literal"],
        contextual: &["lambda_expression"],
        framing: &["package_declaration", "import_declaration"],
        ..Dialect::DEFAULT
    },
    semantics: &SEMANTICS,
    rules: &JavaRules,
};

pub static SEMANTICS: Semantics = Semantics {
    world: "jvm",
    prelude: ("prelude.java", include_str!("prelude.txt")),
    stubs: &[Stub { libraries: &["org.springframework.data"], text: include_str!("spring_data.txt") }],
    array: "__Array",
    capitals_are_types: true,
    overloads: true,
    implicit_this: true,
    methods_are_not_values: true,
    overriding_compares_parameters: true,
    tests_anywhere: true,
    ..Semantics::DEFAULT
};

struct JavaRules;

impl Rules for JavaRules {
    fn import(&self, package: &str, _: FileId, manifest: &dyn Manifest) -> Module {
        match SEMANTICS.known_namespace(package, manifest) {
            Some(own) => own,
            None if package.starts_with("java.") => Module::Namespace(STANDARD.to_owned()),
            None => Module::External(package.to_owned()),
        }
    }

    fn global(&self, name: &str, space: Space, _: FileId, manifest: &dyn Manifest) -> Option<Module> {
        if space == Space::Method {
            None
        } else if name == "java" {
            Some(Module::Namespace(STANDARD.to_owned()))
        } else {
            SEMANTICS.known_namespace(name, manifest)
        }
    }

    /// Templates and expression languages know a bean's accessors by their property, and the reverse.
    fn spellings(&self, member: &str, is_field: bool) -> Vec<String> {
        if is_field {
            return ["get", "is", "set"].map(|verb| lombok::accessor(verb, member)).into();
        }
        let property = ["get", "is", "set"].iter().find_map(|verb| member.strip_prefix(verb));
        let letters = property.filter(|name| name.starts_with(char::is_uppercase)).map(str::chars);
        letters.and_then(|mut rest| Some(rest.next()?.to_lowercase().chain(rest).collect())).into_iter().collect()
    }

    fn convention(&self, _: &str, facts: &Facts, def: DefId) -> Option<&'static str> {
        match facts.name(def) {
            "main" => Some("it is a program's entry point"),
            "serialVersionUID" | "readObject" | "writeObject" | "readResolve" | "writeReplace" => {
                Some("serialisation uses it")
            }
            _ => None,
        }
    }

    fn submodule(&self, parent: &Module, name: &str, manifest: &dyn Manifest) -> Option<Module> {
        SEMANTICS.inner_namespace(parent, name, manifest)
    }
}
