//! What a call reaches, what it gives, and what it expects of its arguments.

use sightline_syntax::FileId;
use sightline_syntax::facts::{Argument, Expr, ExprId, ParameterKind, Role, TYPE_ARGUMENT, Traits};
use sightline_syntax::typing::member;

use crate::link::evaluate::Evaluator;
use crate::link::project::is_prelude;
use crate::link::value::*;

/// How well an argument suits a parameter.
const MISFIT: i32 = -1000;
const ANYTHING: i32 = 1;
pub const UNSURE: i32 = 2;
const EXACT: i32 = 20;

impl<'p> Evaluator<'p> {
    pub fn targets(&mut self, callee: ExprId, arguments: Arguments) -> Values {
        let (context, file) = (arguments.caller, arguments.caller.file);
        let is_name = matches!(self.facts(file).expr(callee), Expr::Name { .. });
        // A name at offset 0 is written as a type, and in C# a property may have the name of its type.
        let is_type =
            matches!(self.facts(file).expr(callee), Expr::Name { at: 0, .. }) && self.holds(file, |it| it.overloads);
        let is_method = self.holds(file, |typing| typing.methods_apart && (typing.implicit_this || !is_name));
        let named = self.evaluate_in(
            context,
            callee,
            if is_type {
                Space::Type
            } else if is_method {
                Space::Method
            } else {
                Space::Value
            },
        );
        let targets = named.flat_map(|value| self.invoked(file, value));
        self.overload(targets, arguments)
    }

    /// What runs when `value` is called.
    fn invoked(&mut self, file: FileId, value: Value) -> Values {
        match value {
            Value::Instance(..) | Value::Record(..) | Value::Module(_) => {
                let is_standard = matches!(value, Value::Module(_)) && self.module_file(value).is_none();
                let otherwise = if is_standard { Value::Builtin } else { Value::Unknown };
                self.find(file, value, member::CALL, Space::Value)
                    .or_else(|| self.find(file, value, member::CALL, Space::Method))
                    .or_else(|| self.find(file, value, member::TARGET, Space::Value))
                    .unwrap_or(otherwise.into())
            }
            other => other.into(),
        }
    }

    /// Of overloads, those that suit the arguments best. It keeps them all if it cannot tell.
    pub(super) fn overload(&mut self, targets: Values, arguments: Arguments) -> Values {
        if targets.len() < 2 {
            return targets;
        }
        let scores: Vec<Option<i32>> = match self.holds(arguments.caller.file, |typing| typing.overloads) {
            true => targets.iter().map(|target| self.score(*target, arguments)).collect(),
            false => return targets,
        };
        let best = scores.iter().max().copied().flatten();
        targets
            .into_iter()
            .zip(scores)
            .filter(|(_, score)| score.is_none() || *score == best)
            .map(|(target, _)| target)
            .collect()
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
        let has_rest = def.parameters.last().is_some_and(|last| last.kind == ParameterKind::Rest);
        let required =
            def.parameters.iter().filter(|it| it.default.is_none() && it.kind != ParameterKind::Rest).count();
        if count < required || count > def.parameters.len() && !has_rest || types > 0 && types != def.generics {
            return Some(MISFIT * 100);
        }
        let frame = self.frame_for(target, None).map(|frame| self.enter(frame)).unwrap_or_default();
        let mut total = 0;
        for (position, argument) in given.enumerate() {
            let parameter = match argument {
                Argument::Named(name, _) => {
                    def.parameters.iter().find(|it| self.facts(function.file).text(it.name) == facts.text(*name))
                }
                _ => def.parameters.get(position).or(def.parameters.last()),
            };
            let Some(parameter) = parameter else { return Some(MISFIT * 100) };
            let wanted = self.evaluate_all(Context { file: function.file, frame }, parameter.declared);
            let values = self.evaluate(caller, argument.value());
            let mut fit = self.fit(caller.file, &values, &wanted);
            if parameter.kind == ParameterKind::Rest {
                let each = wanted.flat_map(|array| self.looped(function.file, array));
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
    fn receivers_passed(&self, target: Value) -> usize {
        usize::from(matches!(target, Value::Function(def, _) if self.def(def).traits.has(Traits::METHOD)))
    }

    pub(super) fn fit(&mut self, file: FileId, given: &Values, wanted: &Values) -> i32 {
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
            (Value::Foreign(_) | Value::External(..), _) if given == wanted => EXACT,
            (Value::Instance(class, _), Value::Foreign(_) | Value::External(..)) => {
                let ancestry = self.ancestry(class);
                let inherits = ancestry.classes.iter().any(|class| self.declared_bases(*class).contains(&wanted));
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

    pub(super) fn call_result(&mut self, target: Value, arguments: Option<Arguments>) -> Values {
        match target {
            Value::Class(class) if self.def(class).traits.has(Traits::ALIAS) => {
                self.evaluate_all(Context::of(class.file), self.def(class).result)
            }
            Value::Class(class) => Value::Instance(class, self.new_frame(class, arguments)).into(),
            Value::Function(function, _) | Value::Method(function, _) => {
                let def = self.def(function);
                let Some(context) =
                    self.call_context(target, arguments.filter(|_| def.generics > 0 || def.result.is_none()))
                else {
                    return Value::Unknown.into();
                };
                let values = match def.result {
                    Some(result) => self.evaluate(context, result),
                    None => self.evaluate_all(context, def.returns.iter().copied()),
                };
                if values.is_empty() && def.returns.is_empty() { Value::Unknown.into() } else { values }
            }
            Value::Signature(context, id) if let Expr::Signature { result, .. } = self.facts(context.file).expr(id) => {
                self.evaluate(context, result)
            }
            Value::External(node, Shape::Class) => Value::External(node, Shape::Instance).into(),
            Value::Foreign(_) => target.into(),
            Value::Nothing => Values::default(),
            _ => Value::Unknown.into(),
        }
    }

    fn call_context(&mut self, target: Value, arguments: Option<Arguments>) -> Option<Context> {
        let mut frame = self.frame_for(target, arguments)?;
        if self.def(frame.function).parameters.is_empty() && self.def(frame.function).generics > 0 {
            frame.arguments = arguments;
        }
        Some(Context { file: frame.function.file, frame: self.enter(frame) })
    }

    pub(super) fn expected(&mut self, context: Context, call: ExprId, position: usize) -> Values {
        let Expr::Call { callee, arguments } = self.facts(context.file).expr(call) else {
            return Value::Unknown.into();
        };
        let arguments = Arguments { caller: context, list: arguments };
        self.targets(callee, arguments).flat_map(|target| match target {
            Value::Class(class) => {
                let receiver = Receiver::Instance(class, self.new_frame(class, Some(arguments)));
                let constructors =
                    self.inherited(receiver, None, "constructor", Space::Method).unwrap_or(Value::Unknown.into());
                self.overload(constructors, arguments)
                    .flat_map(|it| self.declared_parameter(it, Some(arguments), position))
            }
            _ => {
                self.declared_parameter(target, Some(arguments), position.saturating_sub(self.receivers_passed(target)))
            }
        })
    }

    pub(super) fn parameter_of(&mut self, function: Value, index: usize) -> Values {
        match function {
            Value::Instance(DefRef { file, .. }, _) | Value::Record(Context { file, .. }, _) => {
                self.invoked(file, function).flat_map(|function| self.declared_parameter(function, None, index))
            }
            _ => self.declared_parameter(function, None, index),
        }
    }

    fn declared_parameter(&mut self, function: Value, arguments: Option<Arguments>, index: usize) -> Values {
        match function {
            Value::Signature(context, id)
                if let Expr::Signature { parameters, .. } = self.facts(context.file).expr(id) =>
            {
                self.evaluate(
                    context,
                    self.facts(context.file).list(parameters).get(index).map(|it| it.value()).unwrap_or_default(),
                )
            }
            Value::Function(def, _) | Value::Method(def, _)
                if let Some(context) = self.call_context(function, arguments) =>
            {
                let parameters = &self.def(def).parameters;
                let rest =
                    parameters.last().filter(|last| last.kind == ParameterKind::Rest && index + 1 >= parameters.len());
                let declared = rest.or(parameters.get(index)).and_then(|parameter| parameter.declared);
                let values = self.evaluate(context, declared.unwrap_or_default());
                if rest.is_some() { values.flat_map(|array| self.looped(def.file, array)) } else { values }
            }
            Value::Nothing => Values::default(),
            _ => Value::Unknown.into(),
        }
    }
}
