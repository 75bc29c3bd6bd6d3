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
mod walker;

use std::sync::LazyLock;

pub use notebook::Notebook;

use crate::facts::Facts;
use crate::tree::Grammar;
use crate::{ExtractError, Language, Rules};

static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| Grammar::new(tree_sitter_python::LANGUAGE));

pub struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn version(&self) -> u32 {
        1
    }

    fn reads(&self, path: &str) -> bool {
        path.ends_with(".py")
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        extract(&self.text(bytes))
    }

    fn rules(&self) -> &'static dyn Rules {
        &rules::PythonRules
    }
}

fn extract(source: &str) -> Result<Facts, ExtractError> {
    let tree = GRAMMAR.parse(source)?;
    let mut walker = walker::Walker::new(source);
    walker.module(tree.root());
    if let Some(line) = tree.first_error {
        walker.facts.syntax_error(line);
    }
    Ok(walker.facts.finish())
}
