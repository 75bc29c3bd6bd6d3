//! Which of a name's bindings reach a place, and the values that they give.

use sightline_syntax::facts::{Binding, Expr, Role, ScopeId, Space, Strength, Traits};
use smallvec::SmallVec;

use super::END;
use crate::link::evaluate::Evaluator;
use crate::link::value::*;

/// The assignments and type tests that may be the last before offset `at`, the latest first.
pub(super) fn reaching(bindings: &[Binding], at: u32) -> SmallVec<[&Binding; 2]> {
    let mut found = SmallVec::new();
    for binding in bindings[..bindings.partition_point(|binding| binding.at <= at)].iter().rev() {
        let is_certain = binding.certain_until > 0 && at <= binding.certain_until;
        match binding.strength {
            Strength::Narrowed if is_certain && found.is_empty() => found.push(binding),
            Strength::Assigned if !binding.is_stored => found.push(binding),
            _ => continue,
        }
        if is_certain {
            break;
        }
    }
    found
}

impl<'p> Evaluator<'p> {
    /// What `scope` itself binds `name` to at offset `at`.
    pub(super) fn bound(
        &mut self,
        context: Context,
        scope: ScopeId,
        name: &str,
        at: u32,
        space: Space,
    ) -> Option<Values> {
        let facts = self.facts(context.file);
        let first = facts.first_binding(scope, name)?;
        let (bindings, mut found) = (facts.bindings_from(first), Values::default());
        let variable = Value::Variable(Variable { context, first, at, is_overridden: false });
        let is_function = |it: &Binding| match facts.expr(it.value) {
            Expr::Def(def) => it.declares.is_none() && facts.def(def).role == Role::Function,
            other => it.strength == Strength::Item && matches!(other, Expr::Signature { .. }),
        };
        if space == Space::Value {
            for binding in reaching(bindings, at) {
                // An import or a definition only passes on what another name declares.
                let is_alias = binding.declares.is_none()
                    && matches!(facts.expr(binding.value), Expr::Def(_) | Expr::Import { .. } | Expr::Module(_));
                found.merge(if is_alias { self.look_up(context, binding.value, space) } else { variable.into() });
            }
            let is_declared =
                bindings.iter().any(|it| it.at <= at && !it.is_stored && it.strength == Strength::Declared);
            // Storing something over a method, or through a property, makes no field.
            let is_stored = at == END
                && bindings.iter().any(|it| it.is_stored)
                && !bindings.iter().any(|it| !it.is_stored && is_function(it));
            if is_declared || is_stored {
                found.add(variable);
            }
            if !found.is_empty() {
                return Some(found);
            }
        }
        let hides_functions =
            space == Space::Type || space == Space::Value && self.semantics(context.file).methods_are_not_values;
        for item in bindings.iter().filter(|it| it.strength == Strength::Item && !(hides_functions && is_function(it)))
        {
            found.merge(if item.declares.is_some() {
                variable.into()
            } else {
                self.look_up(context, item.value, space)
            });
        }
        if found.is_empty() || space == Space::Type {
            for binding in bindings.iter().filter(|binding| binding.strength == Strength::Type) {
                found.merge(self.look_up(context, binding.value, Space::Type));
            }
            if found.len() > 1 {
                found = found.into_iter().filter(|value| *value != Value::Unknown).collect();
            }
        }
        found.any()
    }

    pub(super) fn read_variable(&mut self, Variable { context, first, at, is_overridden }: Variable) -> Values {
        let bindings = self.facts(context.file).bindings_from(first);
        let receiver = self.frame(context.frame).and_then(|frame| frame.receiver);
        let mut values = match bindings {
            _ if is_overridden => return Values::default(),
            [only] if !only.is_stored => self.evaluate(context, only.value),
            _ => self.flow(context, bindings, at),
        };
        let is_settled =
            !values.is_open() && bindings.iter().any(|it| it.strength == Strength::Declared && !it.is_stored);
        if !is_settled && at == END && bindings.iter().any(|binding| binding.is_stored) {
            let made_by = match receiver {
                Some(Receiver::Instance(_, instance)) => self.constructor_frame(instance).unwrap_or_default(),
                _ => FrameId::default(),
            };
            let stored =
                |strength| bindings.iter().filter(move |it| it.is_stored && it.strength == strength).map(|it| it.value);
            let inside = Context { frame: made_by, ..context };
            let declared = self.evaluate_all(inside, stored(Strength::Declared));
            values.merge(self.declared_or(declared, |this| this.evaluate_all(inside, stored(Strength::Assigned))));
        }
        // A method that a class holds under a second name is still a method.
        let is_member = |def: DefRef| self.def(def).traits.contains(Traits::METHOD);
        match receiver
            .filter(|_| self.frame(context.frame).is_some_and(|frame| self.def(frame.function).role == Role::Class))
        {
            Some(receiver) if values.iter().any(|it| matches!(it, Value::Function(def, _) if is_member(*def))) => {
                values.into_iter().map(|value| self.bind_to(receiver, value)).collect()
            }
            _ => values,
        }
    }

    /// What the bindings of a scope's own code give at offset `at`.
    fn flow(&mut self, context: Context, bindings: &[Binding], at: u32) -> Values {
        let with = |strength| bindings.iter().filter(move |it| it.strength == strength && !it.is_stored);
        let reaching = reaching(bindings, at);
        if let [narrowed @ Binding { strength: Strength::Narrowed, .. }] = reaching[..] {
            return self.evaluate(context, narrowed.value);
        }
        let items = with(Strength::Item).filter(|it| it.declares.is_some());
        let declared = self.evaluate_all(context, with(Strength::Declared).chain(items).map(|it| it.value));
        self.declared_or(declared, |this| {
            let assigned = this.evaluate_all(context, reaching.iter().rev().map(|binding| binding.value));
            // In a loop, a later assignment comes round again.
            let goes_round = assigned.is_void() && this.semantics(context.file).follows_values;
            if goes_round { this.evaluate_all(context, with(Strength::Assigned).map(|it| it.value)) } else { assigned }
        })
    }

    /// A declared type counts for more than the values assigned, unless it leaves something open.
    fn declared_or(&mut self, declared: Values, assigned: impl FnOnce(&mut Self) -> Values) -> Values {
        if !declared.is_open() && !declared.iter().any(|value| self.holds_unknowns(*value)) {
            return declared;
        }
        let assigned = assigned(self);
        let adds_to_it = assigned.is_open() || declared.iter().any(|value| matches!(value, Value::Collection(_)));
        if adds_to_it { assigned.with(declared) } else { assigned }
    }
}
