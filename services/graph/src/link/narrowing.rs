//! The alternatives of a value that a test leaves.

use sightline_syntax::facts::{DefId, Expr, ExprId, NodeKind, Space, Traits};

use super::evaluate::Evaluator;
use super::value::*;

/// One of the few values by which the alternatives of a union are told apart.
#[derive(Clone, Copy, PartialEq)]
enum Tag<'p> {
    Text(&'p str),
    Number(i32),
    Member(DefRef),
}

impl<'p> Evaluator<'p> {
    pub(super) fn guarded(&mut self, context: Context, guard: ExprId, value: ExprId) -> Values {
        if let [Value::Function(guard, _)] = self.evaluate(context, guard)[..]
            && self.def(guard).traits.contains(Traits::GUARD)
        {
            let tested = self.evaluate_all(Context::of(guard.file), self.def(guard).returns.iter().copied());
            if !tested.is_open() {
                return tested;
            }
        }
        self.evaluate(context, value)
    }

    /// An alternative stays unless its type rules it out. If all would go, the test says nothing.
    pub(super) fn tagged(&mut self, context: Context, value: ExprId, key: &str, tag: ExprId, is_equal: bool) -> Values {
        let all = self.evaluate(context, value);
        let tags = if all.len() > 1 { self.tags(context, tag) } else { None };
        let Some(&[tag]) = tags.as_deref() else { return all };
        let can_be = |owner: &Value| {
            let Some(own) = self.tags_of(context, *owner, key) else { return true };
            let is_alike = |own: &Tag<'_>| std::mem::discriminant(own) == std::mem::discriminant(&tag);
            own.iter().any(|own| !is_alike(own) || (*own == tag) == is_equal)
        };
        all.iter().copied().filter(can_be).collect::<Values>().any().unwrap_or(all)
    }

    /// What the member `key` of `owner` is declared to be one of.
    fn tags_of(&mut self, asker: Context, owner: Value, key: &str) -> Option<Vec<Tag<'p>>> {
        let [Value::Variable(member)] = self.find(asker.file, owner, key, Space::Value)?[..] else { return None };
        let [binding] = self.facts(member.context.file).bindings_from(member.first) else { return None };
        // The value that a class gives its field is only the first.
        let holder = binding.declares.map_or(DefId::default(), |def| self.def(member.context.def(def)).parent);
        let holder = self.def(member.context.def(holder));
        let is_type = matches!(owner, Value::Record(..)) || holder.traits.intersects(Traits::INTERFACE | Traits::ALIAS);
        is_type.then(|| self.tags(member.context, binding.value))?
    }

    /// None unless `written` can only be some tags.
    fn tags(&mut self, context: Context, written: ExprId) -> Option<Vec<Tag<'p>>> {
        let facts = self.facts(context.file);
        let named = if let Expr::InstanceOf(named) = facts.expr(written) { named } else { written };
        match facts.expr(named) {
            Expr::Union(branches) => {
                let each = facts.list(branches).iter().map(|it| self.tags(context, it.value()));
                return each.collect::<Option<Vec<_>>>().map(|tags| tags.concat());
            }
            Expr::Member { of, name, .. } => {
                let owners = self.evaluate(context, of);
                let found = self.members(context.file, owners, facts.text(name), Space::Value);
                let member = found.first().and_then(|found| self.declaration(*found));
                if let Some(member) = member.filter(|member| self.def(*member).kind == NodeKind::EnumMember) {
                    return Some(vec![Tag::Member(member)]);
                }
            }
            _ => {}
        }
        let as_tag = |this: &Self, value| match value {
            Value::Str(file, text) => Some(Tag::Text(this.facts(file).text(text))),
            Value::Int(number) => Some(Tag::Number(number)),
            _ => None,
        };
        self.evaluate(context, written).any()?.into_iter().map(|value| as_tag(self, value)).collect()
    }
}
