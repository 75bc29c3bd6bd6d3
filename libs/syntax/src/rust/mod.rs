//! Rust.

mod expressions;
mod items;
mod macros;
mod patterns;
mod rules;
mod types;

use std::sync::LazyLock;

use crate::tree::Grammar;
use crate::walk::{Dialect, Walked};

pub static RUST: Walked = Walked {
    name: "rust",
    version: 4,
    extensions: &[".rs"],
    grammar: LazyLock::new(|| Grammar::new(tree_sitter_rust::LANGUAGE)),
    dialect: &Dialect {
        file: items::file,
        visit: |walker, node, expected| {
            expressions::visit(walker, node, expected).or_else(|| items::visit(walker, node))
        },
        read_type: types::read,
        pattern: patterns::pattern,
        parameters: types::parameters,
        generics: types::generics,
        tests: &["test", "rstest", "test_case"],
        branches: &["if_expression", "for_expression", "while_expression", "match_arm"],
        blocks: &["block", "if_expression", "for_expression", "while_expression", "match_arm"],
        strings: &["string_literal", "raw_string_literal"],
        contextual: &["closure_expression"],
        framing: &["use_declaration", "impl_item", "attribute_item"],
        ..Dialect::DEFAULT
    },
    semantics: &rules::SEMANTICS,
    rules: &rules::RustRules,
};
