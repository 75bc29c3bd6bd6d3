//! Choosing among overloads by how well the arguments suit them.

use sightline_syntax::FileId;
use sightline_syntax::facts::{Argument, Expr, ParameterKind, Role, Space, TYPE_ARGUMENT, Traits};

use super::evaluate::Evaluator;
use super::source_file::is_prelude;
use super::value::*;

/// How well an argument suits a parameter.
const MISFIT: i32 = -1000;
const ANYTHING: i32 = 1;
pub const UNSURE: i32 = 2;
const EXACT: i32 = 20;

impl<'p> Evaluator<'p> {
    /// Of overloads, those that suit the arguments best. It keeps them all if it cannot tell.
    pub fn overload(&mut self, targets: Values, arguments: Arguments) -> Values {
        if targets.len() < 2 {
            return targets;
        }
        let scores: Vec<Option<i32>> = match self.semantics(arguments.caller.file).overloads {
            true => targets.iter().map(|target| self.score(*target, arguments)).collect(),
            false => return targets,
        };
        let best = scores.iter().max().copied().flatten();
        let suits = targets.iter().zip(scores).filter(|(_, score)| score.is_none() || *score == best);
        let chosen: Values = suits.map(|(target, _)| *target).collect();
        if !self.semantics(arguments.caller.file).declares_apart {
            return chosen;
        }
        // Only a declaration has the defaults, so its definition may not seem to suit.
        let all: Vec<DefRef> = targets.iter().filter_map(|it| it.callable()).collect();
        let twins: Vec<DefRef> =
            chosen.iter().filter_map(|it| it.callable()).flat_map(|it| self.redeclarations(it, &all)).collect();
        targets
            .into_iter()
            .filter(|it| chosen.contains(it) || it.callable().is_some_and(|it| twins.contains(&it)))
            .collect()
    }

    /// Those of its `namesakes` that declare or define the same thing as `one`.
    pub fn redeclarations(&self, one: DefRef, namesakes: &[DefRef]) -> Vec<DefRef> {
        let twins = self.with_same_signature(one, namesakes);
        let is_concrete = |def: DefRef| !self.def(def).traits.contains(Traits::ABSTRACT);
        if !twins.is_empty() || self.def(one).role != Role::Function || !is_concrete(one) {
            return twins;
        }
        // While only one side of a signature has been edited, the two that lack a twin still belong together.
        let is_left = |other: &DefRef| {
            (self.def(*other).role == Role::Function && is_concrete(*other))
                && (other.file != one.file && self.has_body(*other) != self.has_body(one))
                && self.with_same_signature(*other, namesakes).is_empty()
        };
        let left: Vec<DefRef> = namesakes.iter().copied().filter(is_left).take(2).collect();
        if left.len() == 1 { left } else { twins }
    }

    fn has_body(&self, def: DefRef) -> bool {
        self.def(def).body_at < self.def(def).extent.end
    }

    fn with_same_signature(&self, one: DefRef, namesakes: &[DefRef]) -> Vec<DefRef> {
        let shape = |def: DefRef| (self.def(def).role, self.def(def).parameters.len());
        let alike = || namesakes.iter().copied().filter(|other| *other != one && shape(*other) == shape(one));
        match alike().collect::<Vec<_>>()[..] {
            // An alias may spell a parameter's type in another way.
            [only] if self.has_body(only) != self.has_body(one) => vec![only],
            _ => alike().filter(|other| self.overrides(one, *other)).collect(),
        }
    }

    fn score(&mut self, target: Value, Arguments { caller, list }: Arguments) -> Option<i32> {
        let (function, facts) = (target.callable()?, self.facts(caller.file));
        let def = self.def(function);
        let is_type = |it: &&Argument| matches!(it, Argument::Named(name, _) if facts.text(*name) == TYPE_ARGUMENT);
        let types = facts.list(list).iter().filter(is_type).count() as u32;
        if def.role == Role::Class {
            return Some(i32::from(def.generics == types));
        }
        let given = facts.list(list).iter().filter(|it| !is_type(it)).skip(self.receivers_passed(target));
        let count = given.clone().count();
        // It need not be the last, as those after it can be given by name.
        let rest = def.parameters.iter().position(|it| it.kind == ParameterKind::Rest);
        let has_rest = rest.is_some();
        let required =
            def.parameters.iter().filter(|it| it.default.is_none() && it.kind != ParameterKind::Rest).count();
        if count < required || count > def.parameters.len() && !has_rest || types > 0 && types != def.generics {
            return Some(MISFIT * 100);
        }
        let frame = self.frame_for(target, None).map(|frame| self.enter(frame)).unwrap_or_default();
        let is_lambda = |value| matches!(facts.expr(value), Expr::Def(def) if facts.def(def).role == Role::Function);
        let mut total = 0;
        for (position, argument) in given.enumerate() {
            let parameter = match argument {
                Argument::Named(name, _) => {
                    def.parameters.iter().find(|it| self.facts(function.file).text(it.name) == facts.text(*name))
                }
                Argument::Spread(_) => rest.and_then(|rest| def.parameters.get(rest)),
                // A lambda that trails the call is for the last.
                Argument::Positional(value) if has_rest && position + 1 == count && is_lambda(*value) => {
                    def.parameters.last()
                }
                Argument::Positional(_) => def.parameters.get(position.min(rest.unwrap_or(position))),
            };
            let Some(parameter) = parameter else { return Some(MISFIT * 100) };
            let wanted = self.evaluate_all(Context { file: function.file, frame }, parameter.declared);
            let values = self.evaluate(caller, argument.value());
            let mut fit = self.fit(caller.file, &values, &wanted);
            if parameter.kind == ParameterKind::Rest {
                let each = wanted.flat_map(|array| self.element(function.file, array));
                fit = fit.max(self.fit(caller.file, &values, &each));
            } else if wanted[..] == [Value::Unknown] && !values.is_open() {
                // An unbounded type parameter becomes the argument's own type.
                fit = EXACT - 1;
            }
            total += fit * 4;
        }
        Some(total - 2 * i32::from(has_rest) - i32::from(count < def.parameters.len()))
    }

    /// A method that is called through its type is given its receiver first.
    pub fn receivers_passed(&self, target: Value) -> usize {
        usize::from(matches!(target, Value::Function(def, _) if self.def(def).traits.contains(Traits::METHOD)))
    }

    pub fn fit(&mut self, file: FileId, given: &Values, wanted: &Values) -> i32 {
        let pairs: Vec<(Value, Value)> =
            given.iter().flat_map(|given| wanted.iter().map(|wanted| (*given, *wanted))).collect();
        pairs.into_iter().map(|(given, wanted)| self.fit_one(file, given, wanted)).max().unwrap_or(UNSURE)
    }

    fn fit_one(&mut self, file: FileId, given: Value, wanted: Value) -> i32 {
        let literal = match given {
            Value::Str(..) => "String",
            Value::Int(_) => "Integer",
            _ => "",
        };
        let given = match self.standard(file, literal, Space::Type).and_then(|class| class.first()?.callable()) {
            Some(class) => Value::Instance(class, FrameId::default()),
            None => given,
        };
        let is_root =
            |class: DefRef| is_prelude(class.file) && self.facts(class.file).text(self.def(class).name) == "Object";
        match (given, wanted) {
            (Value::Unknown | Value::Builtin | Value::Nothing | Value::Plain, _) => UNSURE,
            (Value::Instance(a, _), Value::Instance(b, _)) if a == b => EXACT,
            (_, Value::Instance(class, _)) if is_root(class) => ANYTHING + UNSURE,
            (Value::Instance(class, _), Value::Instance(ancestor, _)) => {
                match self.ancestry(class).classes.iter().position(|known| *known == ancestor) {
                    Some(distance) => (EXACT - 1 - distance as i32).max(UNSURE + 2),
                    None => MISFIT,
                }
            }
            (Value::Function(def, _) | Value::Method(def, _), _) => match self.arity(file, wanted) {
                Some(arity) if arity == self.def(def).parameters.len() => EXACT,
                None if matches!(wanted, Value::Instance(..)) => MISFIT,
                _ => UNSURE,
            },
            (Value::Record(..), Value::Instance(..)) if self.arity(file, given).is_some() => MISFIT,
            (Value::Foreign(_) | Value::External(..), _) if given == wanted => EXACT,
            (Value::Instance(class, _), Value::Foreign(_) | Value::External(..)) => {
                let ancestry = self.ancestry(class);
                let inherits =
                    ancestry.classes.iter().any(|class| self.supertypes(*class, FrameId::default()).contains(&wanted));
                if inherits { EXACT - 2 } else { ANYTHING }
            }
            (Value::Foreign(_) | Value::External(..), Value::Instance(class, _)) => {
                if is_prelude(class.file) {
                    ANYTHING
                } else {
                    MISFIT
                }
            }
            (Value::Instance(..), Value::Signature(..)) => MISFIT,
            _ => UNSURE,
        }
    }

    fn arity(&mut self, file: FileId, function: Value) -> Option<usize> {
        match *self.invoked(file, function).first()? {
            Value::Signature(context, id)
                if let Expr::Signature { parameters, .. } = self.facts(context.file).expr(id) =>
            {
                Some(self.facts(context.file).list(parameters).len())
            }
            other => other.callable().map(|def| self.def(def).parameters.len()),
        }
    }
}
