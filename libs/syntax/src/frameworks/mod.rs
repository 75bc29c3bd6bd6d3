//! What frameworks make of a file, worked out the same way for every language from its strings, annotations and calls.

mod annotated;
mod calls;

use crate::facts::{Builder, DefId, Expr, ExprId};

/// Longer strings are never keys, names or URLs, so their text is not kept.
const KEY_BYTES: usize = 160;

#[derive(Default)]
pub struct Clues {
    annotations: Vec<annotated::Annotation>,
}

impl Builder {
    /// The value of a string literal, template or concatenation in `owner`. `{}` stands for each part that is not literal.
    pub fn string(&mut self, owner: DefId, text: &str, line: u32) -> ExprId {
        crate::sql::scan_string(self, owner, text, line);
        let expr = if text.len() <= KEY_BYTES { Expr::Str(self.text(text)) } else { Expr::Plain };
        self.expr(expr)
    }

    /// Notes a decorator, annotation or attribute as written, without its `@` or brackets. It is on `def`, or on the
    /// field of `def` that `field` names.
    pub fn annotate(&mut self, def: DefId, field: &str, text: &str, line: u32) {
        self.clues.annotations.push(annotated::Annotation {
            def,
            field: field.to_owned(),
            text: text.to_owned(),
            line,
        });
    }
}

pub fn apply(builder: &mut Builder) {
    let Clues { mut annotations } = std::mem::take(&mut builder.clues);
    annotations.sort_by_key(|annotation| annotation.def);
    annotated::apply(builder, &annotations);
    calls::apply(builder);
}

/// `firstName` gives `first_name`.
fn snake_case(name: &str) -> String {
    let starts_word = |index: usize, letter: char| {
        letter.is_uppercase() && name[..index].ends_with(|last: char| last.is_lowercase() || last.is_numeric())
    };
    name.char_indices()
        .flat_map(|(index, letter)| starts_word(index, letter).then_some('_').into_iter().chain(letter.to_lowercase()))
        .collect()
}
