//! Where a value is written. Types hide text and routers, so these are followed back through the code itself.

use sightline_syntax::FileId;
use sightline_syntax::facts::{Expr, ExprId, Space, Strength};

use super::END;
use super::variables::reaching;
use crate::link::calls::Passed;
use crate::link::evaluate::Evaluator;
use crate::link::source_file::is_prelude;
use crate::link::value::*;

#[derive(Clone, Copy)]
pub enum Source {
    Written(Context, ExprId),
    /// One whose argument is not known.
    Parameter(DefRef, usize),
    /// A function, class or module, or what a literal holds.
    Value(Value),
}

impl Evaluator<'_> {
    /// The sources of all that a name or a member may refer to.
    pub fn sources(&mut self, context: Context, named: ExprId) -> Vec<Source> {
        self.look_up(context, named, Space::Value).into_iter().flat_map(|found| self.sources_of(found)).collect()
    }

    /// What the object literals that `owner` may be, or exports, write under `key`. A key is no declaration.
    pub fn entries(&mut self, asker: FileId, owner: Value, key: &str) -> Vec<Source> {
        let Value::Collection(Collection { context, expr, .. }) = owner else {
            let wholes = self.whole_export(asker, owner).into_iter().filter(|whole| *whole != owner);
            let inner = |this: &mut Self| wholes.flat_map(|whole| this.entries(asker, whole, key)).collect();
            return self.within_limits(inner).unwrap_or_default();
        };
        let facts = self.facts(context.file);
        let Expr::Mapping(entries) = facts.expr(expr) else { return Vec::new() };
        let (pairs, _) = facts.list(entries).as_chunks();
        let named = pairs.iter().filter(|[name, _]| facts.spelling(name.value()) == Some(key));
        named.map(|[_, value]| Source::Written(context, value.value())).collect()
    }

    pub fn sources_of(&mut self, found: Value) -> Vec<Source> {
        let Value::Variable(Variable { context, first, at, is_overridden }) = found else {
            return if self.is_property(found) { self.returned_by(found, None) } else { vec![Source::Value(found)] };
        };
        let facts = self.facts(context.file);
        let bindings = facts.bindings_from(first);
        let mut chosen: Vec<_> =
            reaching(bindings, at).into_iter().filter(|it| it.strength == Strength::Assigned).collect();
        let is_lasting = |strength| matches!(strength, Strength::Declared | Strength::Item);
        chosen.extend(bindings.iter().filter(|it| if it.is_stored { at == END } else { is_lasting(it.strength) }));
        if chosen.is_empty() {
            chosen.extend(bindings.iter().filter(|it| it.strength == Strength::Assigned));
        }
        let function = context.def(facts.scope(bindings[0].scope).owner);
        let parameters = Some(self.def(function))
            .filter(|def| def.scope == bindings[0].scope)
            .map_or(&[][..], |def| &def.parameters);
        let parameter = parameters.iter().position(|it| it.name == bindings[0].name);
        let made_by = match self.frame(context.frame).and_then(|frame| frame.receiver) {
            Some(Receiver::Instance(_, instance)) => self.constructor_frame(instance).unwrap_or_default(),
            _ => FrameId::default(),
        };
        let sources = chosen.into_iter().filter(|_| !is_overridden).map(|binding| match parameter {
            Some(index) if std::ptr::eq(binding, &bindings[0]) => self.argument(function, index, context.frame),
            _ if binding.is_stored => Source::Written(Context { frame: made_by, ..context }, binding.value),
            _ => Source::Written(context, binding.value),
        });
        sources.collect()
    }

    fn argument(&self, function: DefRef, index: usize, frame: FrameId) -> Source {
        let frame = self.frame(self.frame_of(function, frame));
        let passed =
            frame.and_then(|frame| Some((frame.arguments?.caller, self.argument_for(frame, frame.arguments?, index))));
        match (passed, self.def(function).parameters[index].default) {
            (Some((caller, Passed::Given(expr))), _) => Source::Written(caller, expr),
            (Some((_, Passed::Omitted)), Some(default)) => Source::Written(Context::of(function.file), default),
            _ => Source::Parameter(function, index),
        }
    }

    /// What the functions of the source that `call` reaches return.
    pub fn returned_from(&mut self, context: Context, call: ExprId) -> Vec<Source> {
        let Expr::Call { callee, arguments } = self.facts(context.file).expr(call) else { return Vec::new() };
        let arguments = Arguments { caller: context, list: arguments };
        self.targets(callee, arguments)
            .into_iter()
            .flat_map(|target| self.returned_by(target, Some(arguments)))
            .collect()
    }

    fn returned_by(&mut self, function: Value, arguments: Option<Arguments>) -> Vec<Source> {
        let is_own = matches!(function, Value::Function(def, _) | Value::Method(def, _) if !is_prelude(def.file));
        let Some(frame) = is_own.then(|| self.frame_for(function, arguments)).flatten() else { return Vec::new() };
        let (def, inside) = (self.def(frame.function), Context { file: frame.function.file, frame: self.enter(frame) });
        def.returns.iter().chain(&def.result).map(|value| Source::Written(inside, *value)).collect()
    }
}
