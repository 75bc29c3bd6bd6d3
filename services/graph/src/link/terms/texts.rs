//! The text that an expression comes to, with a hole for each part that is not known.

use std::sync::LazyLock;

use regex::Regex;
use sightline_syntax::facts::{Argument, Expr, ExprId, HOLE};
use sightline_syntax::frameworks::parts;
use sightline_syntax::frameworks::rows::{self, is_among};

use crate::link::evaluate::Evaluator;
use crate::link::lookup::Source;
use crate::link::value::*;

const MAX_ALTERNATIVES: usize = 8;
const MAX_BYTES: usize = 400;

static BRACES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\d*\}").expect("a valid pattern"));
static PERCENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%(?:\(\w+\)|0\d)?[sdvqr]").expect("a valid pattern"));

fn unknown() -> Vec<String> {
    vec![HOLE.to_owned()]
}

/// An alternative of which nothing is known adds nothing to the others.
fn tidy(mut texts: Vec<String>) -> Vec<String> {
    texts.retain(|text| text != HOLE && text.len() <= MAX_BYTES);
    texts.sort_by_key(|text| (text.matches(HOLE).count(), text.clone()));
    texts.dedup();
    texts.truncate(MAX_ALTERNATIVES);
    if texts.is_empty() { unknown() } else { texts }
}

fn joined(starts: &[String], between: &str, ends: &[String]) -> Vec<String> {
    let join = |start: &String, end: &String| [start, between, end].concat().replace("{}{}", HOLE);
    tidy(starts.iter().flat_map(|start| ends.iter().map(move |end| join(start, end))).collect())
}

impl Evaluator<'_> {
    /// Never empty.
    pub fn texts(&mut self, context: Context, id: ExprId) -> Vec<String> {
        tidy(self.within_limits(|this| this.spell(context, id)).unwrap_or_default())
    }

    /// The alternatives that have no hole, or else all of them.
    pub fn best_texts(&mut self, context: Context, id: ExprId) -> Vec<String> {
        let mut texts = self.texts(context, id);
        if !texts[0].contains(HOLE) {
            texts.retain(|text| !text.contains(HOLE));
        }
        texts
    }

    /// `url + query` is `url`, where `query` is a parameter that is empty by default and not known.
    pub fn without_optional_end(&mut self, context: Context, whole: ExprId) -> ExprId {
        let Expr::Sum { left, right } = self.facts(context.file).expr(whole) else { return whole };
        let [Source::Parameter(function, index)] = self.sources(context, right)[..] else { return whole };
        let default = self.def(function).parameters[index].default;
        if default.and_then(|it| self.facts(function.file).spelling(it)) == Some("") { left } else { whole }
    }

    fn spell(&mut self, context: Context, id: ExprId) -> Vec<String> {
        let facts = self.facts(context.file);
        let sources = match facts.expr(id) {
            Expr::Format { template, arguments } => return self.filled(context, template, facts.list(arguments)),
            Expr::Sum { left, right } => return joined(&self.texts(context, left), "", &self.texts(context, right)),
            Expr::Union(all) | Expr::Sequence(all) => {
                facts.list(all).iter().map(|it| Source::Written(context, it.value())).collect()
            }
            Expr::Unwrapped(inner)
            | Expr::Element(inner)
            | Expr::Guarded { value: inner, .. }
            | Expr::Tagged { value: inner, .. } => {
                vec![Source::Written(context, inner)]
            }
            Expr::Name { .. } | Expr::Member { .. } | Expr::Import { .. } | Expr::Otherwise { .. } => {
                self.sources(context, id)
            }
            Expr::Call { .. } => match self.returned_from(context, id) {
                none if none.is_empty() => return self.of_standard_call(context, id).unwrap_or_default(),
                returned => returned,
            },
            _ => self.evaluate(context, id).into_iter().map(Source::Value).collect(),
        };
        let each = |source| match source {
            Source::Written(context, expr) => self.texts(context, expr),
            Source::Value(Value::Str(file, text)) => vec![self.facts(file).text(text).to_owned()],
            Source::Value(Value::Int(number)) => vec![number.to_string()],
            _ => Vec::new(),
        };
        sources.into_iter().flat_map(each).collect()
    }

    fn of_standard_call(&mut self, context: Context, call: ExprId) -> Option<Vec<String>> {
        let (name, receiver, arguments) = parts(self.facts(context.file), call)?;
        let module = receiver.and_then(|it| self.facts(context.file).last_name(it)).unwrap_or_default();
        let joins_paths = is_among(rows::PATH_JOINERS, name)
            || name.eq_ignore_ascii_case("join") && is_among(rows::PATH_MODULES, module);
        let own = receiver.filter(|receiver| self.texts(context, *receiver) != unknown());
        Some(match (own, arguments) {
            (Some(template), _) if is_among(rows::FORMATTERS, name) => self.filled(context, template, arguments),
            (None, [template, rest @ ..]) if is_among(rows::FORMATTERS, name) => {
                self.filled(context, template.value(), rest)
            }
            (Some(text), _) if is_among(rows::SAME_TEXT, name) => self.texts(context, text),
            (None, [text, ..]) if is_among(rows::SAME_TEXT, name) => self.texts(context, text.value()),
            (None, [first, rest @ ..]) if joins_paths => {
                let first = self.texts(context, first.value());
                rest.iter().fold(first, |start, next| joined(&start, "/", &self.texts(context, next.value())))
            }
            _ => return None,
        })
    }

    fn filled(&mut self, context: Context, template: ExprId, arguments: &[Argument]) -> Vec<String> {
        let is_interpolated = matches!(self.facts(context.file).expr(template), Expr::Str(_));
        let mut all = Vec::new();
        for template in self.texts(context, template) {
            let has_braces = is_interpolated && BRACES.find_iter(&template).count() == arguments.len();
            let marks = if has_braces || !PERCENT.is_match(&template) { &BRACES } else { &PERCENT };
            let mut pieces = marks.split(&template).map(|piece| [piece.to_owned()]);
            let mut texts = pieces.next().map(Vec::from).unwrap_or_default();
            for (index, piece) in pieces.enumerate() {
                let given = arguments.get(index).map_or_else(unknown, |it| self.texts(context, it.value()));
                texts = joined(&joined(&texts, "", &given), "", &piece);
            }
            all.extend(texts);
        }
        all
    }
}
