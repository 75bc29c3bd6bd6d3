//! An annotation, attribute or decorator, read from its text.

use crate::facts::{Argument, Builder, DefId, Expr, ExprId, Facts, HOLE, Role};

pub struct Annotation {
    pub def: DefId,
    pub field: String,
    pub text: String,
    pub line: u32,
}

impl Annotation {
    pub fn name(&self) -> &str {
        let path = self.text.split('(').next().unwrap_or_default().trim();
        path.rsplit('.').next().unwrap_or(path)
    }

    /// The strings given first, or under one of `keys`.
    pub fn strings(&self, keys: &[&str]) -> Vec<&str> {
        let (mut strings, mut key) = (Vec::new(), "");
        let mut parts = self.text.split_once('(').map_or("", |(_, arguments)| arguments).split(['"', '\'', '`']);
        while let Some((before, string)) = parts.next().zip(parts.next()) {
            if let Some(end) = before.rfind(['=', ':']) {
                key = before[..end]
                    .trim_end()
                    .rsplit(|letter: char| !letter.is_alphanumeric())
                    .next()
                    .unwrap_or_default();
            }
            strings.extend((key.is_empty() || keys.contains(&key)).then_some(string));
        }
        strings
    }

    /// The values given first, or under one of `keys`: strings, constants, and sums of them.
    pub fn values(&self, builder: &mut Builder, keys: &str) -> Vec<ExprId> {
        let arguments = self.text.split_once('(').map_or("", |(_, rest)| rest.trim_end().trim_end_matches(')'));
        let (mut values, mut key) = (Vec::new(), "");
        for part in outside_quotes(arguments, &[',', '{', '}', '[', ']']) {
            let mut sides = outside_quotes(part, &['=', ':']);
            let value = sides.pop().unwrap_or_default();
            key = sides.pop().or(part.ends_with(['=', ':']).then_some(value)).unwrap_or(key);
            if (key.is_empty() || super::rows::is_among(keys, key)) && !part.ends_with(['=', ':']) {
                values.push(self.sum(builder, value));
            }
        }
        values
    }

    fn sum(&self, builder: &mut Builder, written: &str) -> ExprId {
        let def = builder.facts().def(self.def);
        let scope = if def.role == Role::Class { def.scope } else { builder.facts().def(def.parent).scope };
        let (mut text, mut holes) = (String::new(), Vec::new());
        for part in outside_quotes(written, &['+']) {
            if part.starts_with(QUOTES) {
                text.push_str(part.trim_matches(QUOTES));
                continue;
            }
            let mut names = part.split('.');
            let first = builder.name(scope, names.next().unwrap_or_default());
            holes.push(Argument::Positional(names.fold(first, |of, name| builder.member(of, name))));
            text.push_str(HOLE);
        }
        let template = builder.literal(&text);
        if holes.is_empty() {
            return template;
        }
        let arguments = builder.list(holes);
        builder.expr(Expr::Format { template, arguments })
    }

    /// The field that it is on, or else the definition.
    pub fn member(&self, facts: &Facts) -> DefId {
        let mut inside = facts.def_ids().skip(self.def.0 as usize + 1).filter(|_| !self.field.is_empty());
        inside.find(|def| facts.def(*def).parent == self.def && facts.name(*def) == self.field).unwrap_or(self.def)
    }
}

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Splits at each of `marks` that is in no string, and leaves out the empty parts.
fn outside_quotes<'a>(text: &'a str, marks: &[char]) -> Vec<&'a str> {
    let mut quote = None;
    let is_mark = |letter: char| {
        if QUOTES.contains(&letter) && quote.is_none_or(|open| open == letter) {
            quote = quote.xor(Some(letter));
        }
        quote.is_none() && marks.contains(&letter)
    };
    text.split(is_mark).map(str::trim).filter(|part| !part.is_empty()).collect()
}

/// Those of `all`, which are sorted by definition, that are on `def`.
pub fn on(all: &[Annotation], def: DefId) -> &[Annotation] {
    &all[all.partition_point(|other| other.def < def)..all.partition_point(|other| other.def <= def)]
}
