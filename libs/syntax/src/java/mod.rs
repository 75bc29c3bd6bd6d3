//! Java.

mod declarations;
mod expressions;

use std::sync::LazyLock;

use crate::tree::Grammar;
use crate::typing::{STANDARD, Typing};
use crate::walk::{Dialect, Walked, plain_pattern};
use crate::{FileId, Manifest, Module, Rules};

pub static JAVA: Walked = Walked {
    name: "java",
    version: 2,
    extensions: &[".java"],
    grammar: LazyLock::new(|| Grammar::new(tree_sitter_java::LANGUAGE)),
    dialect: &Dialect {
        fuller: |_| None,
        file: declarations::file,
        visit: |walker, node, expected| {
            expressions::visit(walker, node, expected).or_else(|| declarations::visit(walker, node))
        },
        read_type: declarations::read_type,
        pattern: plain_pattern,
        parameters: declarations::parameters,
        generics: declarations::generics,
        annotations: declarations::annotations,
        tests: &["Test", "ParameterizedTest", "RepeatedTest", "TestFactory"],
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
    },
    rules: &JavaRules,
};

static TYPING: Typing = Typing {
    prelude: ("prelude.java", include_str!("prelude.txt")),
    array: "__Array",
    overloads: true,
    implicit_this: true,
    methods_apart: true,
    structural: false,
    folder_packages: false,
};

struct JavaRules;

impl Rules for JavaRules {
    fn typing(&self) -> Option<&'static Typing> {
        Some(&TYPING)
    }

    fn import(&self, package: &str, _: FileId, manifest: &dyn Manifest) -> Module {
        match TYPING.known_namespace(package, manifest) {
            Some(own) => own,
            None if package.starts_with("java.") => Module::Namespace(STANDARD.to_owned()),
            None => Module::External(package.to_owned()),
        }
    }

    fn global(&self, name: &str, _: FileId, manifest: &dyn Manifest) -> Option<Module> {
        if name == "java" {
            Some(Module::Namespace(STANDARD.to_owned()))
        } else {
            TYPING.known_namespace(name, manifest)
        }
    }

    fn submodule(&self, parent: &Module, name: &str, manifest: &dyn Manifest) -> Option<Module> {
        TYPING.inner_namespace(parent, name, manifest)
    }
}
