//! TypeScript and JavaScript, with JSX.

pub mod components;
mod declarations;
mod expressions;
mod file_routes;
mod modules;
mod narrowing;
mod prototypes;
mod rules;
mod types;

use std::sync::LazyLock;

use crate::facts::ExprId;
use crate::tree::{Grammar, Node};
use crate::walk::{Dialect, Walked, Walker};

pub static TYPESCRIPT: Walked = Walked {
    name: "typescript",
    version: 4,
    extensions: &[".ts", ".mts", ".cts"],
    grammar: LazyLock::new(|| Grammar::new(tree_sitter_typescript::LANGUAGE_TYPESCRIPT)),
    dialect: &DIALECT,
    semantics: &rules::SEMANTICS,
    rules: &rules::NodeRules,
};

pub static TSX: Walked = with_jsx("tsx", &[".tsx"], &DIALECT);
pub static JAVASCRIPT: Walked =
    with_jsx("javascript", &[".js", ".jsx", ".mjs", ".cjs"], &Dialect { file: modules::script, ..DIALECT });

const fn with_jsx(name: &'static str, extensions: &'static [&'static str], dialect: &'static Dialect) -> Walked {
    let grammar: LazyLock<Grammar> = LazyLock::new(|| Grammar::new(tree_sitter_typescript::LANGUAGE_TSX));
    Walked { name, version: 4, extensions, grammar, dialect, semantics: &rules::SEMANTICS, rules: &rules::NodeRules }
}

const DIALECT: Dialect = Dialect {
    file: modules::file,
    visit,
    read_type: types::read,
    pattern: declarations::pattern,
    parameters: types::parameters,
    generics: types::generics,
    annotations: |walker, node| node.fields("decorator").for_each(|decorator| _ = walker.walk(decorator)),
    branches: &[
        "if_statement",
        "for_statement",
        "for_in_statement",
        "while_statement",
        "do_statement",
        "switch_case",
        "catch_clause",
        "ternary_expression",
    ],
    blocks: &["statement_block", "for_statement", "for_in_statement", "catch_clause"],
    strings: &["string", "template_string"],
    contextual: &["arrow_function", "function_expression", "object", "array", "ternary_expression"],
    framing: &["import_statement", "export_statement", "lexical_declaration", "variable_declaration"],
    ..Dialect::DEFAULT
};

#[derive(Default)]
struct State {
    /// JavaScript need not declare its fields, so storing one does.
    stores_declare: bool,
}

fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    expressions::visit(walker, node, expected).or_else(|| declarations::visit(walker, node))
}

fn is_function(node: Node) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression" | "generator_function")
}

fn unquoted(node: Node<'_>) -> &str {
    node.text().trim_matches(['"', '\'', '`'])
}
