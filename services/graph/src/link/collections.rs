//! What lists, maps and iterators hold.

use sightline_syntax::FileId;
use sightline_syntax::facts::{Accessor, Argument, Expr, Protocol, Space};
use sightline_syntax::semantics::member;

use super::evaluate::Evaluator;
use super::value::*;

/// A collection is looked into for functions only this far.
const MAX_WRITTEN_ITEMS: usize = 32;

impl<'p> Evaluator<'p> {
    pub fn index(&mut self, file: FileId, value: Value, key: &Values) -> Values {
        let semantics = self.semantics(file);
        let named = match (&key[..], value) {
            ([Value::Str(written, name)], _) if semantics.index_names_member => {
                self.member_value(file, value, self.facts(*written).text(*name), Space::Value)
            }
            // A tuple struct's fields are named by their positions.
            ([Value::Int(position)], Value::Instance(..)) => {
                self.member_value(file, value, &position.to_string(), Space::Value)
            }
            _ => None,
        };
        named.unwrap_or_else(|| match value {
            Value::Collection(collection) => self.bounded(|this| this.item(collection, key)),
            Value::Instance(..) | Value::Record(..) => self
                .member_value(file, value, member::AT, Space::Value)
                .unwrap_or_else(|| self.protocol_result(file, value, Protocol::Index)),
            Value::Class(_) | Value::Function(..) | Value::External(_, Shape::Class)
                if semantics.index_applies_types =>
            {
                value.into()
            }
            Value::Resource(_) => value.into(),
            other => self.part_of_plain(file, other),
        })
    }

    fn part_of_plain(&self, file: FileId, whole: Value) -> Values {
        match whole {
            Value::Plain | Value::Str(..) if self.semantics(file).plain_data_stays_plain => Value::Plain.into(),
            Value::Nothing | Value::External(_, Shape::Described) => Values::default(),
            _ => Value::Unknown.into(),
        }
    }

    fn item(&mut self, collection: Collection, key: &Values) -> Values {
        let Collection { context, expr, view } = collection;
        let facts = self.facts(context.file);
        let position = if let [Value::Int(position)] = key[..] { Some(position) } else { None };
        match (view, facts.expr(expr), position) {
            (View::Entry, _, Some(0)) => {
                self.element(context.file, Value::Collection(Collection { view: View::Itself, ..collection }))
            }
            (View::Entry, ..) => self.any_value(collection),
            (View::Values | View::Entries, ..) => self.element(context.file, Value::Collection(collection)),
            (_, Expr::Sequence(items), Some(position))
                if facts.list(items).iter().all(|item| matches!(item, Argument::Positional(_))) =>
            {
                let items = facts.list(items);
                let index = if position < 0 {
                    items.len().checked_sub(position.unsigned_abs() as usize)
                } else {
                    Some(position as usize)
                };
                index
                    .and_then(|index| items.get(index))
                    .map_or(Value::Unknown.into(), |item| self.evaluate(context, item.value()))
            }
            (_, Expr::Slice { of, start, .. }, Some(position @ 0..)) => {
                let shifted = Value::Int(position.saturating_add_unsigned(start)).into();
                self.evaluate(context, of).flat_map(|whole| self.index(context.file, whole, &shifted))
            }
            (_, Expr::Mapping(entries), _) if is_literal(key) => {
                let mut found = Values::default();
                for [written, value] in facts.list(entries).as_chunks().0 {
                    let written = self.evaluate(context, written.value());
                    if self.may_match(&written, key) {
                        found.merge(self.evaluate(context, value.value()));
                    }
                }
                if found.is_empty() { Value::Unknown.into() } else { found }
            }
            (_, Expr::WithItem { of, key: written, value }, _) if is_literal(key) => {
                let written = self.evaluate(context, written);
                let may_match = self.may_match(&written, key);
                let new = if may_match { self.evaluate(context, value) } else { Values::default() };
                if may_match && is_literal(&written) && written.len() == 1 && key.len() == 1 {
                    return new;
                }
                self.evaluate(context, of).flat_map(|before| self.index(context.file, before, key)).with(new)
            }
            _ => self.any_value(collection),
        }
    }

    fn may_match(&self, written: &Values, key: &Values) -> bool {
        let same = |a: &Value, b: &Value| match (*a, *b) {
            (Value::Str(file, a), Value::Str(other, b)) => self.facts(file).text(a) == self.facts(other).text(b),
            (a, b) => a == b,
        };
        !is_literal(written) || written.iter().any(|a| key.iter().any(|b| same(a, b)))
    }

    /// Any item of a list, or any value of a map.
    fn any_value(&mut self, Collection { context, expr, .. }: Collection) -> Values {
        let facts = self.facts(context.file);
        let any_key = Value::Unknown.into();
        let written = match facts.expr(expr) {
            Expr::Many(value) | Expr::ManyByKey { value, .. } => return self.evaluate(context, value),
            Expr::Slice { of, .. } => {
                return self.evaluate(context, of).flat_map(|whole| self.index(context.file, whole, &any_key));
            }
            Expr::WithItem { of, value, .. } => {
                return self
                    .evaluate(context, of)
                    .flat_map(|before| self.index(context.file, before, &any_key))
                    .with(self.evaluate(context, value));
            }
            Expr::Mapping(entries) => {
                self.evaluate_all(context, facts.list(entries).iter().skip(1).step_by(2).map(|value| value.value()))
            }
            Expr::Sequence(items) => facts.list(items).iter().fold(Values::default(), |all, item| match *item {
                Argument::Spread(inner) => {
                    all.with(self.evaluate(context, inner).flat_map(|inner| self.element(context.file, inner)))
                }
                other => all.with(self.evaluate(context, other.value())),
            }),
            _ => Values::default(),
        };
        // Code elsewhere may add to a literal.
        written.with(Value::Unknown)
    }

    /// What iterating over `value` gives.
    pub fn element(&mut self, file: FileId, value: Value) -> Values {
        self.bounded(|this| match value {
            Value::Collection(collection) => this.collection_element(collection),
            Value::Generator(call) => this.yielded(call),
            Value::Instance(..) | Value::Record(..) => {
                this.member_value(file, value, member::ITEM, Space::Value).unwrap_or_else(|| {
                    this.protocol_result(file, value, Protocol::Iterate).flat_map(|iterator| match iterator {
                        Value::Instance(..) => this.protocol_result(file, iterator, Protocol::Next),
                        other => this.element(file, other),
                    })
                })
            }
            other => this.part_of_plain(file, other),
        })
    }

    /// What entering `value` as a context manager gives.
    pub fn entered(&mut self, file: FileId, value: Value) -> Values {
        match value {
            Value::Instance(..) => match self.protocol_result(file, value, Protocol::Enter) {
                entered if entered[..] == [Value::Unknown] => self.protocol_result(file, value, Protocol::EnterAsync),
                entered => entered,
            },
            Value::Generator(_) | Value::Collection(_) => self.element(file, value),
            other => other.into(),
        }
    }

    /// What awaiting or unwrapping `value` gives.
    pub fn unwrapped(&mut self, file: FileId, value: Value) -> Values {
        match value {
            Value::Instance(..) => self.member_value(file, value, member::VALUE, Space::Value).unwrap_or(value.into()),
            Value::External(_, Shape::Described) => Values::default(),
            Value::External(..) | Value::Foreign(_) => Value::Unknown.into(),
            other => other.into(),
        }
    }

    fn collection_element(&mut self, collection: Collection) -> Values {
        let (context, facts) = (collection.context, self.facts(collection.context.file));
        match (collection.view, facts.expr(collection.expr)) {
            (View::Entries, _) => Value::Collection(Collection { view: View::Entry, ..collection }).into(),
            (View::Itself, Expr::ManyByKey { key, .. }) => self.evaluate(context, key),
            (View::Itself, Expr::Mapping(entries)) => self
                .evaluate_all(context, facts.list(entries).iter().step_by(2).map(|key| key.value()))
                .with(Value::Unknown),
            (View::Itself, Expr::WithItem { of, key, .. }) if key != Default::default() => {
                self.evaluate(context, of).flat_map(|before| self.element(context.file, before))
            }
            _ => self.any_value(collection),
        }
    }

    pub fn accessed(&mut self, collection: Collection, accessor: Accessor, arguments: Option<Arguments>) -> Values {
        let view = match accessor {
            Accessor::Values => View::Values,
            Accessor::Entries => View::Entries,
            Accessor::Same => collection.view,
            Accessor::Item => {
                let mut argument = |index: usize| {
                    let Arguments { caller, list } = arguments?;
                    Some(self.evaluate(caller, self.facts(caller.file).list(list).get(index)?.value()))
                };
                let (key, fallback) = (argument(0).unwrap_or(Value::Unknown.into()), argument(1).unwrap_or_default());
                return self.index(collection.context.file, Value::Collection(collection), &key).with(fallback);
            }
        };
        Value::Collection(Collection { view, ..collection }).into()
    }

    /// The first items of a literal list or map.
    pub fn written_items(&mut self, Collection { context, expr, .. }: Collection) -> Values {
        let facts = self.facts(context.file);
        let (Expr::Sequence(items) | Expr::Mapping(items)) = facts.expr(expr) else { return Values::default() };
        self.evaluate_all(context, facts.list(items).iter().take(MAX_WRITTEN_ITEMS).map(|item| item.value()))
    }

    /// Whether `value` is a collection whose declared type says nothing certain of its items.
    pub fn holds_unknowns(&mut self, value: Value) -> bool {
        matches!(value, Value::Collection(collection) if self.any_value(collection).is_open())
    }
}

fn is_literal(key: &Values) -> bool {
    !key.is_empty() && key.iter().all(|value| matches!(value, Value::Str(..) | Value::Int(_)))
}
