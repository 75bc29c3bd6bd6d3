//! What frameworks make of a file, worked out the same way for every language from its strings, annotations and calls.

use crate::facts::{Builder, DefId, Expr, ExprId};

/// Longer strings are never keys, names or URLs, so their text is not kept.
const KEY_BYTES: usize = 160;

impl Builder {
    /// The value of a string literal, template or concatenation in `owner`. `{}` stands for each part that is not literal.
    pub fn string(&mut self, _owner: DefId, text: &str, _line: u32) -> ExprId {
        let expr = if text.len() <= KEY_BYTES { Expr::Str(self.text(text)) } else { Expr::Plain };
        self.expr(expr)
    }

    /// Notes a decorator, annotation or attribute as written, without its `@` or brackets. It is on `def`, or on the
    /// field of `def` that `field` names.
    pub fn annotate(&mut self, _def: DefId, _field: &str, _text: &str, _line: u32) {}
}

#[derive(Default)]
pub struct Clues {}

pub fn apply(builder: &mut Builder) {
    let Clues {} = std::mem::take(&mut builder.clues);
}
