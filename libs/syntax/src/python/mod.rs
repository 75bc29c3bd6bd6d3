//! Python and Jupyter notebooks.

mod annotations;
mod assignments;
mod calls;
mod definitions;
mod expressions;
mod frameworks;
mod imports;
mod notebook;
mod rules;
mod statements;

use std::sync::LazyLock;

pub use notebook::Notebook;
use rustc_hash::FxHashMap;

use crate::facts::ExprId;
use crate::layout::Layout;
use crate::tree::{Grammar, Node, one_line};
use crate::walk::{Dialect, Walked, Walker};

const DOC_BYTES: usize = 600;

pub static PYTHON: Walked = Walked {
    name: "python",
    version: 2,
    extensions: &[".py"],
    grammar: LazyLock::new(|| Grammar::new(tree_sitter_python::LANGUAGE)),
    dialect: &Dialect {
        file: statements::file,
        visit: |walker, node, _| expressions::visit(walker, node).or_else(|| statements::visit(walker, node)),
        read_type: annotations::read,
        generics: definitions::generics,
        doc: |node| one_line(node.field("body").and_then(docstring).and_then(literal).unwrap_or_default(), DOC_BYTES),
        finish: |_| {},
        branches: &[
            "if_statement",
            "elif_clause",
            "while_statement",
            "for_statement",
            "except_clause",
            "with_statement",
            "assert_statement",
            "conditional_expression",
            "boolean_operator",
        ],
        framing: &["import_statement", "import_from_statement", "future_import_statement"],
        layout: Layout { line_comment: "#", block_comments: false, indented: true },
        ..Dialect::DEFAULT
    },
    semantics: &rules::SEMANTICS,
    rules: &rules::PythonRules,
};

#[derive(Default)]
struct State {
    /// What each imported name stands for.
    imports: FxHashMap<String, ExprId>,
    /// The class being walked is an enumeration.
    in_enum: bool,
    frameworks: frameworks::Frameworks,
}

fn state(walker: &mut Walker) -> &mut State {
    walker.state()
}

/// Whether this is directly in a class's body.
fn in_class(walker: &Walker) -> bool {
    walker.here.members.is_some()
}

/// `c` of `a.b.c`.
fn last_name(dotted: &str) -> &str {
    dotted.rsplit('.').next().unwrap_or(dotted)
}

/// The text of a string literal that has no interpolation.
fn literal(node: Node<'_>) -> Option<&str> {
    if !node.is("string") || node.has("interpolation") {
        return None;
    }
    let (open, close) = (node.first()?, node.last()?);
    node.text().get(open.text().len()..(close.start() - node.start()) as usize)
}

fn docstring(body: Node<'_>) -> Option<Node<'_>> {
    body.first().filter(|first| first.is("expression_statement"))?.first().filter(|it| literal(*it).is_some())
}
