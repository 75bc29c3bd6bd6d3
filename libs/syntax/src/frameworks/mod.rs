//! What frameworks make of a file, worked out the same way for every language from its strings, annotations and calls.

mod annotated;
mod annotation;
mod call;
mod derived_queries;
mod entities;
mod named;
mod nouns;
mod requests;
mod routes;
pub mod rows;

pub use call::{http_method, parts};
pub use entities::{PRISMA_QUERIES, drizzle_member};
pub(crate) use nouns::{plural, singular};
pub use routes::takes_router;

use crate::facts::{Builder, DefId, Expr, ExprId, Facts};
use crate::protobuf::USES_RPC;

/// Longer strings are never keys, names or URLs, so their text is not kept.
const KEY_BYTES: usize = 160;

pub const USES_DRIZZLE: &str = "uses drizzle";

/// The keys that tell the linker which libraries are worth looking for.
pub fn libraries_used(facts: &Facts) -> impl Iterator<Item = String> {
    let signs = [("grpc", USES_RPC), ("Grpc", USES_RPC), ("drizzle-orm", USES_DRIZZLE)];
    signs.into_iter().filter(|(word, _)| facts.has_text(word)).map(|(_, key)| key.to_owned())
}

#[derive(Default)]
pub(crate) struct Clues {
    annotations: Vec<annotation::Annotation>,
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
        self.clues.annotations.push(annotation::Annotation {
            def,
            field: field.to_owned(),
            text: text.to_owned(),
            line,
        });
    }
}

pub(crate) fn apply(builder: &mut Builder) {
    let Clues { mut annotations } = std::mem::take(&mut builder.clues);
    annotations.sort_by_key(|annotation| annotation.def);
    annotated::apply(builder, &annotations);
    entities::apply(builder, &annotations);
    derived_queries::apply(builder);
    named::from_annotations(builder, &annotations);
    named::from_environment(builder);
    let calls = call::all(builder.facts());
    let mut routes = routes::Routes::new(builder, &calls);
    for call in &calls {
        builder.at = call.site.span.start;
        if routes.apply(builder, call).is_none() {
            requests::apply(builder, call);
        }
        named::from_call(builder, call);
        entities::from_call(builder, call);
    }
}
