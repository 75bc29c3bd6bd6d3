//! What a call reaches, what it gives, and what its parameters expect and receive.

use sightline_syntax::FileId;
use sightline_syntax::facts::{Argument, Expr, ExprId, ParameterKind, Protocol, Space, TYPE_ARGUMENT, Traits};
use sightline_syntax::semantics::member;

use super::evaluate::Evaluator;
use super::value::*;

/// Calls nested deeper than this forget their arguments.
const MAX_CALL_DEPTH: u8 = 4;

impl<'p> Evaluator<'p> {
    pub fn targets(&mut self, callee: ExprId, arguments: Arguments) -> Values {
        let targets =
            self.evaluate(arguments.caller, callee).flat_map(|value| self.invoked(arguments.caller.file, value));
        self.overload(targets, arguments)
    }

    /// What runs when `value` is called.
    pub fn invoked(&mut self, file: FileId, value: Value) -> Values {
        match value {
            Value::Instance(..) if self.rules(file).protocol(Protocol::Call).is_some() => {
                self.protocol_member(value, Protocol::Call)
            }
            Value::Instance(..) | Value::Record(..) | Value::Module(_) => {
                let is_standard = matches!(value, Value::Module(_)) && self.module_file(value).is_none();
                let otherwise = if is_standard { Value::Builtin } else { Value::Unknown };
                self.member_value(file, value, member::CALL, Space::Value)
                    .or_else(|| self.member_value(file, value, member::CALL, Space::Method))
                    .or_else(|| self.member_value(file, value, member::TARGET, Space::Value))
                    .unwrap_or(otherwise.into())
            }
            other => other.into(),
        }
    }

    /// The frame in which `callee` runs: a function's own, or a class's constructor's.
    pub fn frame_for(&mut self, callee: Value, arguments: Option<Arguments>) -> Option<Frame> {
        let (function, mut receiver, mut closure) = match callee {
            Value::Function(function, closure) => (function, None, closure),
            Value::Method(function, receiver) => (function, Some(receiver), FrameId::default()),
            Value::Class(class) => {
                let receiver = Receiver::Instance(class, self.new_frame(class, arguments));
                let constructors = self.constructors(receiver)?;
                let chosen =
                    if let Some(arguments) = arguments { self.overload(constructors, arguments) } else { constructors };
                (chosen.first()?.callable()?, Some(receiver), FrameId::default())
            }
            _ => return None,
        };
        let depth_of = |frame: FrameId| self.frame(frame).map_or(0, |frame| frame.depth);
        let mut arguments =
            arguments.filter(|_| !self.def(function).parameters.is_empty() || self.def(function).generics > 0);
        let made_by = if let Some(Receiver::Instance(_, frame)) = receiver { frame } else { closure };
        let mut depth = 1 + depth_of(made_by).max(arguments.map_or(0, |arguments| depth_of(arguments.caller.frame)));
        if depth > MAX_CALL_DEPTH {
            (arguments, closure, depth) = (None, FrameId::default(), MAX_CALL_DEPTH);
            if let Some(Receiver::Instance(_, frame)) = &mut receiver {
                *frame = FrameId::default();
            }
        }
        Some(Frame { function, receiver, closure, arguments, callables_only: false, depth })
    }

    /// What `callee` gives when it is called in `file`.
    pub fn result(&mut self, file: FileId, callee: Value, arguments: Option<Arguments>) -> Values {
        match callee {
            Value::Class(class) if self.def(class).traits.contains(Traits::ALIAS) => {
                self.evaluate_all(Context::of(class.file), self.def(class).result)
            }
            Value::Class(class) => Value::Instance(class, self.new_frame(class, arguments)).into(),
            Value::Function(function, _) | Value::Method(function, _) => {
                let def = self.def(function);
                let matter = def.generics > 0 || def.result.is_none() || self.semantics(function.file).follows_values;
                match self.frame_for(callee, arguments.filter(|_| matter)) {
                    Some(frame) => self.returned(frame),
                    None => Value::Unknown.into(),
                }
            }
            Value::Accessor(collection, accessor) => self.accessed(collection, accessor, arguments),
            Value::Returning(context, result) => self.evaluate(context, result),
            Value::Signature(context, id) if let Expr::Signature { result, .. } = self.facts(context.file).expr(id) => {
                self.evaluate(context, result)
            }
            Value::External(node, Shape::Class) => Value::External(node, Shape::Instance).into(),
            Value::Plain if self.semantics(file).plain_data_stays_plain => callee.into(),
            Value::Resource(_) | Value::Foreign(_) => callee.into(),
            Value::Nothing | Value::External(_, Shape::Described) => Values::default(),
            _ => Value::Unknown.into(),
        }
    }

    fn returned(&mut self, frame: Frame) -> Values {
        let def = self.def(frame.function);
        let context = Context { file: frame.function.file, frame: self.enter(frame) };
        let declared = self.evaluate_all(context, def.result);
        if !self.semantics(context.file).follows_values {
            let values =
                if def.result.is_some() { declared } else { self.evaluate_all(context, def.returns.iter().copied()) };
            return if values.is_empty() && def.returns.is_empty() { Value::Unknown.into() } else { values };
        }
        if !declared.is_open() || def.result.is_some() && declared[..] == [Value::Nothing] {
            return declared;
        }
        if def.traits.contains(Traits::GENERATOR) {
            return Value::Generator(context.frame).into();
        }
        let inferred = self.evaluate_all(context, def.returns.iter().copied());
        // A method that returns nothing, or only raises, is there to be overridden.
        if inferred.is_open() { inferred.with(declared).with(Value::Unknown) } else { inferred }
    }

    pub fn yielded(&mut self, call: FrameId) -> Values {
        let Some(Frame { function, .. }) = self.frame(call) else { return Value::Unknown.into() };
        self.evaluate_all(Context { file: function.file, frame: call }, self.def(function).returns.iter().copied())
    }

    pub fn protocol_member(&mut self, instance: Value, protocol: Protocol) -> Values {
        let Value::Instance(DefRef { file, .. }, _) = instance else { return Value::Unknown.into() };
        let member =
            self.rules(file).protocol(protocol).and_then(|name| self.member_value(file, instance, name, Space::Value));
        member.unwrap_or(Value::Unknown.into())
    }

    pub fn protocol_result(&mut self, file: FileId, instance: Value, protocol: Protocol) -> Values {
        self.protocol_member(instance, protocol).flat_map(|method| self.result(file, method, None))
    }

    pub fn expected(&mut self, context: Context, call: ExprId, position: usize) -> Values {
        let Expr::Call { callee, arguments } = self.facts(context.file).expr(call) else {
            return Value::Unknown.into();
        };
        let arguments = Arguments { caller: context, list: arguments };
        let facts = self.facts(context.file);
        let is_applied = facts
            .list(arguments.list)
            .iter()
            .any(|it| matches!(it, Argument::Named(name, _) if facts.text(*name) == TYPE_ARGUMENT));
        self.targets(callee, arguments).flat_map(|target| match target {
            Value::External(_, Shape::Described) => Values::default(),
            // A library takes its own types, unless it is given one of the source's.
            Value::External(node, Shape::Class | Shape::Other | Shape::Module) if !is_applied => {
                Value::External(node, Shape::Instance).into()
            }
            Value::Class(class) => {
                let receiver = Receiver::Instance(class, self.new_frame(class, Some(arguments)));
                let constructors = self.constructors(receiver).unwrap_or(Value::Unknown.into());
                self.overload(constructors, arguments)
                    .flat_map(|it| self.declared_parameter(it, Some(arguments), position))
            }
            _ => {
                self.declared_parameter(target, Some(arguments), position.saturating_sub(self.receivers_passed(target)))
            }
        })
    }

    pub fn parameter_of(&mut self, function: Value, index: usize) -> Values {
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
                if let Some(frame) = self.frame_for(function, arguments) =>
            {
                let context = Context { file: def.file, frame: self.enter(frame) };
                let parameters = &self.def(def).parameters;
                let rest =
                    parameters.last().filter(|last| last.kind == ParameterKind::Rest && index + 1 >= parameters.len());
                let declared = rest.or(parameters.get(index)).and_then(|parameter| parameter.declared);
                let values = self.evaluate(context, declared.unwrap_or_default());
                if rest.is_some() { values.flat_map(|array| self.element(def.file, array)) } else { values }
            }
            Value::Nothing => Values::default(),
            _ => Value::Unknown.into(),
        }
    }

    pub fn parameter(&mut self, function: DefRef, index: usize, frame: FrameId) -> Values {
        let parameter = self.def(function).parameters[index];
        let frame = self.frame_of(function, frame);
        let declared = self.evaluate_all(Context { file: function.file, frame }, parameter.declared);
        if !declared.is_open() {
            return declared;
        }
        let call = self.frame(frame).and_then(|frame| Some((frame, frame.arguments?)));
        let outside = Context { file: function.file, frame: call.map(|(frame, _)| frame.closure).unwrap_or_default() };
        let passed = match call.map(|(frame, arguments)| (frame, arguments, self.argument_for(frame, arguments, index)))
        {
            Some((frame, arguments, Passed::Given(expr))) => {
                let given = self.evaluate(arguments.caller, expr).into_iter();
                given
                    .map(
                        |value| {
                            if frame.callables_only && !self.carries_callable(value) { Value::Unknown } else { value }
                        },
                    )
                    .collect()
            }
            Some((_, _, Passed::Omitted)) => self.evaluate_all(outside, parameter.default),
            _ => self.evaluate_all(outside, parameter.default).with(Value::Unknown),
        };
        if passed.is_open() { passed.with(declared) } else { passed }
    }

    pub fn argument_for(&self, frame: Frame, arguments: Arguments, index: usize) -> Passed {
        let (def, caller) = (self.def(frame.function), self.facts(arguments.caller.file));
        let parameter = def.parameters[index];
        let name = self.facts(frame.function.file).text(parameter.name);
        // A method called through its class is given its receiver first.
        let position = index + usize::from(def.traits.contains(Traits::METHOD) && frame.receiver.is_none());
        let mut outcome = Passed::Omitted;
        for (place, argument) in caller.list(arguments.list).iter().enumerate() {
            match *argument {
                Argument::Named(given, expr) if caller.text(given) == name => return Passed::Given(expr),
                Argument::Positional(expr)
                    if place == position
                        && parameter.kind == ParameterKind::Positional
                        && outcome == Passed::Omitted =>
                {
                    return Passed::Given(expr);
                }
                Argument::Spread(_) => outcome = Passed::Perhaps,
                _ => {}
            }
        }
        outcome
    }

    /// Whether `value` is a function or class of the source, or a literal collection with one in it.
    pub fn carries_callable(&mut self, value: Value) -> bool {
        match value {
            Value::Collection(collection) => {
                self.written_items(collection).iter().any(|item| item.callable().is_some())
            }
            other => other.callable().is_some(),
        }
    }

    /// Whether a call passes a function or class, or is made on an object that was constructed with one.
    pub fn passes_callable(&mut self, frame: Frame) -> bool {
        let constructed = match frame.receiver {
            Some(Receiver::Instance(_, constructor)) => self.frame(constructor).and_then(|frame| frame.arguments),
            _ => None,
        };
        frame.arguments.into_iter().chain(constructed).any(|Arguments { caller, list }| {
            let given = self.facts(caller.file).list(list).iter().map(|argument| argument.value());
            self.evaluate_all(caller, given).into_iter().any(|value| self.carries_callable(value))
        })
    }
}

#[derive(PartialEq)]
pub enum Passed {
    Given(ExprId),
    Omitted,
    /// It may be among arguments that are spread.
    Perhaps,
}
