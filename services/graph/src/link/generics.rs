//! Instances of generic types, and what type parameters stand for.

use sightline_syntax::facts::{Argument, DefId, Expr, ExprId, List, ParameterKind, Role, TYPE_ARGUMENT, Traits};

use super::calls::Passed;
use super::evaluate::Evaluator;
use super::value::*;

impl<'p> Evaluator<'p> {
    /// What `of` names as a type. Of namesakes, those with `arity` type parameters.
    pub fn classes_named(&mut self, context: Context, of: ExprId, arity: usize) -> Values {
        let named = self.evaluate(context, of);
        let fits = |value: &Value| matches!(value, Value::Class(class) if self.def(*class).generics as usize == arity);
        if named.len() < 2 || !named.iter().any(fits) {
            return named;
        }
        // A call of a member that a stub describes still leads to the library's node.
        let kept = named.into_iter().filter_map(|value| match value {
            Value::External(node, _) => Some(Value::External(node, Shape::Described)),
            _ => fits(&value).then_some(value),
        });
        kept.collect()
    }

    pub fn instances(&mut self, context: Context, of: ExprId, list: List) -> Values {
        let arity = self.facts(context.file).list(list).len();
        let named = self.classes_named(context, of, arity).flat_map(|named| self.whole_export(context.file, named));
        named.flat_map(|named| match named {
            Value::Class(class) => {
                let arguments = Arguments { caller: context, list };
                let frame = if arity == 0 { FrameId::default() } else { self.type_frame(class, arguments) };
                match self.def(class).traits.contains(Traits::ALIAS) {
                    true => self.evaluate_all(Context { file: class.file, frame }, self.def(class).result),
                    false => Value::Instance(class, frame).into(),
                }
            }
            Value::External(node, shape) if shape != Shape::Described => Value::External(node, Shape::Instance).into(),
            Value::Builtin | Value::Module(_) => Value::Plain.into(),
            other => other.into(),
        })
    }

    fn class_frame(&mut self, class: DefRef, receiver: Option<Receiver>, arguments: Option<Arguments>) -> FrameId {
        let closure = FrameId::default();
        let depth = arguments.and_then(|arguments| self.frame(arguments.caller.frame)).map_or(0, |frame| frame.depth);
        let depth = if matches!(receiver, Some(Receiver::New(_))) { depth } else { 0 };
        self.enter(Frame { function: class, receiver, closure, arguments, callables_only: false, depth })
    }

    /// The frame of an instance whose type arguments are written.
    pub fn type_frame(&mut self, class: DefRef, arguments: Arguments) -> FrameId {
        self.class_frame(class, None, Some(arguments))
    }

    /// The frame of an instance that is constructed with these arguments.
    pub fn new_frame(&mut self, class: DefRef, arguments: Option<Arguments>) -> FrameId {
        let stores = |class: &DefRef| self.def(*class).traits.contains(Traits::STORES_FIELDS);
        let is_given = arguments.is_some_and(|it| !self.facts(it.caller.file).list(it.list).is_empty());
        let matters =
            self.def(class).generics > 0 || is_given && (stores(&class) || self.semantics(class.file).follows_values);
        if matters { self.class_frame(class, Some(Receiver::New(class)), arguments) } else { FrameId::default() }
    }

    /// The frame in which the members of `receiver` are evaluated.
    pub fn view(&mut self, receiver: Receiver) -> FrameId {
        self.class_frame(receiver.class(), Some(receiver), None)
    }

    /// The call of the constructor that made the instance with this frame.
    pub fn constructor_frame(&mut self, instance: FrameId) -> Option<FrameId> {
        let Frame { receiver: Some(Receiver::New(class)), arguments, .. } = self.frame(instance)? else { return None };
        let frame = self.frame_for(Value::Class(class), arguments)?;
        Some(self.enter(frame))
    }

    /// The instance of `class` whose member `frame` runs in.
    pub fn receiver_of(&mut self, class: DefRef, mut frame: FrameId) -> Receiver {
        while let Some(found) = self.frame(frame) {
            match found.receiver {
                Some(Receiver::New(_)) | None => {}
                Some(receiver) if !self.ancestry(receiver.class()).classes.contains(&class) => {}
                Some(Receiver::Class(actual)) => return Receiver::Instance(actual, FrameId::default()),
                Some(instance) => return instance,
            }
            frame = found.closure;
        }
        Receiver::Instance(class, FrameId::default())
    }

    pub fn this(&mut self, class: Value, frame: FrameId) -> Values {
        match class {
            Value::Class(class) if let Receiver::Instance(class, frame) = self.receiver_of(class, frame) => {
                Value::Instance(class, frame)
            }
            Value::External(node, _) => Value::External(node, Shape::Instance),
            other => other,
        }
        .into()
    }

    pub fn generic(&mut self, context: Context, of: ExprId, index: usize) -> Values {
        if context.frame == FrameId::default() {
            return Values::default();
        }
        let owner = self.evaluate(Context::of(context.file), of);
        let Some(owner) = owner.first().and_then(|owner| owner.callable()) else { return Values::default() };
        if self.def(owner).role == Role::Function {
            let call = self.frame(self.frame_of(owner, context.frame));
            return call
                .map(|call| self.written_type(call, index).unwrap_or_else(|| self.infer(call, owner, index)))
                .unwrap_or_default();
        }
        if self.def(owner).traits.contains(Traits::ALIAS) {
            return self.own_type_argument(owner, self.frame_of(owner, context.frame), index);
        }
        match self.receiver_of(owner, context.frame) {
            Receiver::Instance(class, frame) => self.type_argument(Value::Instance(class, frame), owner, index),
            _ => Values::default(),
        }
    }

    /// The type argument at `index` that `value` has as an instance of `ancestor`.
    fn type_argument(&mut self, value: Value, ancestor: DefRef, index: usize) -> Values {
        let value = if let Value::Collection(list) = value { self.as_array(list).unwrap_or(value) } else { value };
        let Value::Instance(class, frame) = value else { return Values::default() };
        if class == ancestor {
            return self.own_type_argument(class, frame, index);
        }
        let view = self.view(Receiver::Instance(class, frame));
        let base = self.supertypes(class, view).into_iter().find(|base| {
            matches!(base, Value::Instance(base, _) if *base != class && self.ancestry(*base).classes.contains(&ancestor))
        });
        base.map(|base| self.bounded(|this| this.type_argument(base, ancestor, index))).unwrap_or_default()
    }

    fn own_type_argument(&mut self, class: DefRef, instance: FrameId, index: usize) -> Values {
        let Some(frame @ Frame { arguments: Some(Arguments { caller, list }), .. }) = self.frame(instance) else {
            return Values::default();
        };
        if frame.receiver.is_none() {
            return self.evaluate_all(caller, self.facts(caller.file).list(list).get(index).map(|it| it.value()));
        }
        self.written_type(frame, index).unwrap_or_else(|| {
            let call = self.constructor_frame(instance).and_then(|call| self.frame(call));
            call.map(|call| self.infer(call, class, index)).unwrap_or_default()
        })
    }

    fn written_type(&mut self, call: Frame, index: usize) -> Option<Values> {
        let Arguments { caller, list } = call.arguments?;
        let facts = self.facts(caller.file);
        let mut written = facts
            .list(list)
            .iter()
            .filter(|it| matches!(it, Argument::Named(name, _) if facts.text(*name) == TYPE_ARGUMENT));
        written.nth(index).map(|written| self.evaluate(caller, written.value()))
    }

    /// Works a type parameter of `owner` out from the arguments of `call`. Lambdas come last, as their own
    /// parameters may depend on it.
    fn infer(&mut self, call: Frame, owner: DefRef, index: usize) -> Values {
        let Some(arguments) = call.arguments else { return Values::default() };
        for lambdas in [false, true] {
            for (position, parameter) in self.def(call.function).parameters.iter().enumerate() {
                let (Some(declared), Passed::Given(given)) =
                    (parameter.declared, self.argument_for(call, arguments, position))
                else {
                    continue;
                };
                let is_lambda = matches!(self.facts(arguments.caller.file).expr(given), Expr::Def(_));
                let wanted = Wanted { file: call.function.file, owner, index };
                if is_lambda == lambdas
                    && parameter.kind == ParameterKind::Positional
                    && self.mentions(wanted, declared)
                {
                    let found =
                        self.evaluate(arguments.caller, given).flat_map(|given| self.unify(wanted, declared, given));
                    if !found.is_void() && found[..] != [Value::Unknown] {
                        return found;
                    }
                }
            }
        }
        Values::default()
    }

    /// The type parameter that `declared` is no more than the name of, with its owner and bound.
    pub fn parameter_named(&self, file: sightline_syntax::FileId, declared: ExprId) -> Option<(DefId, usize, ExprId)> {
        let facts = self.facts(file);
        let Expr::InstanceOf(name) = facts.expr(declared) else { return None };
        let Expr::Name { scope, name, .. } = facts.expr(name) else { return None };
        let mut scopes = std::iter::successors(Some(scope), |id| facts.scope(*id).parent);
        let binding = scopes.find_map(|id| facts.bindings(id, facts.text(name)).first())?;
        let Expr::Generic { of, index, bound } = facts.expr(binding.value) else { return None };
        Some((if let Expr::Def(def) = facts.expr(of) { def } else { DefId::default() }, index as usize, bound))
    }

    fn is_wanted(&self, wanted: Wanted, declared: ExprId) -> bool {
        let named = self.parameter_named(wanted.file, declared);
        named.is_some_and(|(def, index, _)| DefRef { file: wanted.file, def } == wanted.owner && index == wanted.index)
    }

    fn mentions(&self, wanted: Wanted, declared: ExprId) -> bool {
        let facts = self.facts(wanted.file);
        match facts.expr(declared) {
            Expr::Applied { arguments: parts, .. } | Expr::Union(parts) => {
                facts.list(parts).iter().any(|part| self.mentions(wanted, part.value()))
            }
            Expr::Signature { result: inner, .. } | Expr::TypeOf(inner) => self.mentions(wanted, inner),
            _ => self.is_wanted(wanted, declared),
        }
    }

    /// The part of `given` that stands where the wanted parameter does in `declared`.
    fn unify(&mut self, wanted: Wanted, declared: ExprId, given: Value) -> Values {
        let facts = self.facts(wanted.file);
        let place = |this: &Self, parts: List| {
            facts.list(parts).iter().map(|it| it.value()).enumerate().find(|(_, it)| this.mentions(wanted, *it))
        };
        let (inner, values) = match facts.expr(declared) {
            Expr::Signature { result, .. } => (result, self.result(wanted.file, given, None)),
            Expr::TypeOf(inner) if let Value::Class(class) = given => {
                (inner, Value::Instance(class, FrameId::default()).into())
            }
            Expr::TypeOf(_) => return Values::default(),
            Expr::Union(parts) => {
                let fitting: Vec<ExprId> =
                    facts.list(parts).iter().map(|it| it.value()).filter(|it| self.mentions(wanted, *it)).collect();
                return fitting.into_iter().find_map(|part| self.unify(wanted, part, given).any()).unwrap_or_default();
            }
            Expr::Applied { of, arguments } if let Some((index, part)) = place(self, arguments) => {
                let arity = facts.list(arguments).len();
                let class =
                    self.classes_named(Context::of(wanted.file), of, arity).first().and_then(|class| class.callable());
                let values = match (given, class) {
                    // By convention a function type's last argument is its result.
                    (Value::Function(..) | Value::Method(..), _) if index + 1 == arity => {
                        self.result(wanted.file, given, None)
                    }
                    (_, Some(class)) => self.type_argument(given, class, index),
                    _ => Values::default(),
                };
                (part, values)
            }
            _ => return given.into(),
        };
        values.flat_map(|value| self.unify(wanted, inner, value))
    }
}

/// A type parameter, as types written in `file` name it.
#[derive(Clone, Copy)]
struct Wanted {
    file: sightline_syntax::FileId,
    owner: DefRef,
    index: usize,
}
