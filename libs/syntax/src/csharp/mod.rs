//! C#.

mod declarations;
mod directives;
mod expressions;
mod types;

use std::sync::LazyLock;

use crate::tree::Grammar;
use crate::typing::{EVERYWHERE, STANDARD, Typing};
use crate::walk::{Dialect, Walked, plain_pattern};
use crate::{FileId, Manifest, Module, Rules};

pub static CSHARP: Walked = Walked {
    name: "csharp",
    version: 2,
    extensions: &[".cs"],
    grammar: LazyLock::new(|| Grammar::new(tree_sitter_c_sharp::LANGUAGE)),
    dialect: &Dialect {
        fuller: directives::with_all_branches,
        file: declarations::file,
        visit: |walker, node, expected| {
            expressions::visit(walker, node, expected).or_else(|| declarations::visit(walker, node))
        },
        read_type: types::read,
        pattern: plain_pattern,
        parameters: types::parameters,
        generics: types::generics,
        annotations: |walker, node| {
            let attributes = node.children().filter(|it| it.is("attribute_list")).flat_map(|list| list.children());
            attributes.filter(|it| it.is("attribute")).for_each(|it| walker.note(it.text(), it.line()));
        },
        tests: &["Fact", "Theory", "Test", "TestCase", "TestCaseSource", "TestMethod", "DataTestMethod"],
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
    },
    rules: &CSharpRules,
};

static TYPING: Typing = Typing {
    prelude: ("prelude.cs", include_str!("prelude.txt")),
    array: "__Array",
    overloads: true,
    implicit_this: true,
    methods_apart: false,
    structural: false,
    folder_packages: false,
};

struct CSharpRules;

impl Rules for CSharpRules {
    fn typing(&self) -> Option<&'static Typing> {
        Some(&TYPING)
    }

    fn import(&self, namespace: &str, _: FileId, manifest: &dyn Manifest) -> Module {
        match TYPING.known_namespace(namespace, manifest) {
            Some(own) => own,
            None if namespace == EVERYWHERE => Module::Missing,
            None if namespace.split('.').next() == Some("System") => Module::Namespace(STANDARD.to_owned()),
            None => Module::External(namespace.to_owned()),
        }
    }

    fn global(&self, name: &str, _: FileId, _: &dyn Manifest) -> Option<Module> {
        (name == "System").then(|| Module::Namespace(STANDARD.to_owned()))
    }

    fn submodule(&self, parent: &Module, name: &str, manifest: &dyn Manifest) -> Option<Module> {
        TYPING.inner_namespace(parent, name, manifest)
    }
}
