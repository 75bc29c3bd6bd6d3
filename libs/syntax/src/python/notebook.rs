//! Jupyter notebooks: their code cells, joined by blank lines, are one Python module.

use std::borrow::Cow;

use serde_json::Value;

use super::PYTHON;
use crate::facts::{Cell, Facts};
use crate::layout::Layout;
use crate::semantics::Semantics;
use crate::{ExtractError, Language, Rules};

/// Cell magics whose body is still Python.
const PYTHON_MAGICS: [&str; 6] = ["time", "timeit", "capture", "prun", "python", "python3"];

pub struct Notebook;

impl Language for Notebook {
    fn name(&self) -> &'static str {
        "notebook"
    }

    fn version(&self) -> u32 {
        PYTHON.version()
    }

    fn reads(&self, path: &str) -> bool {
        path.ends_with(".ipynb")
    }

    fn text<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        join_cells(bytes).map(|(text, _)| text).unwrap_or_default().into()
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        let (text, cells) = join_cells(bytes)?;
        let mut facts = PYTHON.facts_of(&text)?;
        for def in facts.defs.iter_mut().skip(1) {
            let holder = cells.iter().find(|cell| cell.lines.0 <= def.lines.0 && def.lines.1 <= cell.lines.1);
            def.cell = holder
                .map(|cell| Cell { lines: (def.lines.0 - cell.lines.0 + 1, def.lines.1 - cell.lines.0 + 1), ..*cell });
        }
        Ok(facts)
    }

    fn tree<'a>(&'a self, text: &'a str) -> Option<crate::tree::Tree<'a>> {
        super::PYTHON.tree(text)
    }

    fn rules(&self) -> &'static dyn Rules {
        PYTHON.rules()
    }

    fn semantics(&self) -> &'static Semantics {
        PYTHON.semantics()
    }

    fn layout(&self) -> Layout {
        PYTHON.layout()
    }
}

/// The joined text, and the lines that each cell takes in it.
fn join_cells(bytes: &[u8]) -> Result<(String, Vec<Cell>), ExtractError> {
    let malformed = |why: String| ExtractError::Malformed(format!("not a notebook: {why}"));
    let notebook: Value =
        serde_json::from_str(&crate::text::decode(bytes)).map_err(|error| malformed(error.to_string()))?;
    let all = notebook["cells"].as_array().ok_or_else(|| malformed("it has no `cells`".to_owned()))?;
    let (mut lines, mut cells) = (Vec::new(), Vec::new());
    for (index, cell) in (0..).zip(all).filter(|(_, cell)| cell["cell_type"] == "code") {
        let source: String = match &cell["source"] {
            Value::Array(parts) => parts.iter().filter_map(Value::as_str).collect(),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        let magic = source.trim_start().strip_prefix("%%").and_then(|rest| rest.split_whitespace().next());
        let is_foreign = magic.is_some_and(|magic| !PYTHON_MAGICS.contains(&magic));
        let first = lines.len() as u32 + 1;
        lines.extend(
            source
                .lines()
                .map(|line| if is_foreign || is_command(line) { format!("# {line}") } else { line.to_owned() }),
        );
        cells.push(Cell { index, lines: (first, lines.len() as u32) });
        lines.push(String::new());
    }
    Ok((lines.join("\n"), cells))
}

/// A magic, a shell escape or a help query.
fn is_command(line: &str) -> bool {
    let line = line.trim();
    let is_query =
        line.ends_with('?') && line.chars().all(|letter| letter.is_alphanumeric() || "_.?*".contains(letter));
    is_query || line.starts_with(['%', '!', '?']) && !line.starts_with("!=") && !line.starts_with("% ")
}
