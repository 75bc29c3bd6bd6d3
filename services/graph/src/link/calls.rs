//! What calls give, and what parameters receive.

use sightline_syntax::facts::{Argument, ExprId, ParameterKind, Protocol, Traits};

use super::evaluate::Evaluator;
use super::value::*;

/// Calls nested deeper than this forget their arguments.
const MAX_CALL_DEPTH: u8 = 4;

impl<'p> Evaluator<'p> {
    /// The frame in which `callee` runs: a function's own, or a class's constructor's.
    pub fn frame_for(&mut self, callee: Value, arguments: Option<Arguments>) -> Option<Frame> {
        let (function, mut receiver, mut closure) = match callee {
            Value::Function(function, closure) => (function, None, closure),
            Value::Method(function, receiver) => (function, Some(receiver), FrameId::default()),
            Value::Class(class) => (
                self.method_named(class, self.rules(class.file).constructor())?,
                Some(Receiver::New(class)),
                FrameId::default(),
            ),
            _ => return None,
        };
        let depth_of = |frame: FrameId| self.frame(frame).map_or(0, |frame| frame.depth);
        let mut arguments = arguments.filter(|_| !self.def(function).parameters.is_empty());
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

    pub fn result(&mut self, callee: Value, arguments: Option<Arguments>) -> Values {
        match callee {
            Value::Class(class) => {
                let frame = self.frame_for(callee, arguments).filter(|frame| frame.arguments.is_some());
                Value::Instance(class, frame.map(|frame| self.enter(frame)).unwrap_or_default()).into()
            }
            Value::Function(..) | Value::Method(..) => match self.frame_for(callee, arguments) {
                Some(frame) => self.returned(frame),
                None => Value::Unknown.into(),
            },
            Value::Instance(..) => self.bounded(|this| {
                this.protocol_member(callee, Protocol::Call).flat_map(|call| this.result(call, arguments))
            }),
            Value::Accessor(collection, accessor) => self.accessed(collection, accessor, arguments),
            Value::Returning(context, result) => self.evaluate(context, result),
            Value::External(node, Shape::Class) => Value::External(node, Shape::Instance).into(),
            Value::Plain | Value::Resource(_) => callee.into(),
            Value::Nothing => Values::default(),
            _ => Value::Unknown.into(),
        }
    }

    fn returned(&mut self, frame: Frame) -> Values {
        let def = self.def(frame.function);
        let context = Context { file: frame.function.file, frame: self.enter(frame) };
        let declared = self.evaluate_all(context, def.result);
        if !declared.is_open() || def.result.is_some() && declared[..] == [Value::Nothing] {
            return declared;
        }
        if def.traits.has(Traits::GENERATOR) {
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
        let name =
            if let Value::Instance(class, _) = instance { self.rules(class.file).protocol(protocol) } else { None };
        name.map_or(Value::Unknown.into(), |name| self.member(instance, name))
    }

    pub fn protocol_result(&mut self, instance: Value, protocol: Protocol) -> Values {
        self.protocol_member(instance, protocol).flat_map(|method| self.result(method, None))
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
        let position = index + usize::from(def.traits.has(Traits::METHOD) && frame.receiver.is_none());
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
