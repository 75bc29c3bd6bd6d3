//! The edges of a call, or the gap that it leaves.

use sightline_syntax::facts::{EdgeKind, Expr, ExprId, Role, Site, SiteKind};

use super::{Linker, Origin};
use crate::link::value::*;
use crate::model::{DYNAMIC, Form, Gap, GapKind, Resolution, Tie};

impl Linker<'_> {
    /// `found` is what the callee's name refers to, and `form` says how it is written if that is unknown.
    pub(super) fn call(&mut self, origin: Origin, site: &Site, found: &Values, form: Option<Form>) {
        let Expr::Call { callee, arguments } = self.facts.expr(site.expr) else { return };
        let origin = Origin { resolution: self.resolution(callee), ..origin };
        let arguments = Arguments { caller: self.here, list: arguments };
        let targets = self.evaluator.targets(callee, arguments);
        if targets.is_open() && site.kind != SiteKind::Implicit {
            self.links.gaps.push((self.node(origin.owner), self.gap(site, callee), form));
        }
        // Calling what a property gives reads the property.
        for getter in found
            .iter()
            .filter(|it| self.evaluator.is_property(**it))
            .filter_map(|it| it.callable())
            .collect::<Vec<_>>()
        {
            self.edge(origin, EdgeKind::Reads, getter);
        }
        for target in targets {
            let is_named = found.iter().any(|it| it.callable() == target.callable());
            self.call_edge(
                Origin { tie: if is_named { Tie::Named } else { Tie::Indirect }, ..origin },
                site.kind,
                target,
            );
            // Callers reach a decorated function directly. Edges from a shared wrapper to all that it wraps would
            // only join unrelated code.
            if site.kind != SiteKind::Implicit && self.evaluator.semantics(self.here.file).follows_values {
                self.follow_arguments(target, arguments);
            }
            self.pass_terms(site, target, arguments);
        }
    }

    fn callees(&mut self, context: Context, callee: ExprId) -> Values {
        self.evaluator.evaluate(context, callee).flat_map(|value| self.evaluator.invoked(context.file, value))
    }

    pub(super) fn call_edge(&mut self, origin: Origin, site: SiteKind, target: Value) {
        let (awaited, delegates) =
            if let SiteKind::Call { awaited, delegates } = site { (awaited, delegates) } else { (false, false) };
        let calls = if awaited { EdgeKind::CallsAsync } else { EdgeKind::Calls };
        match (target, target.callable()) {
            (_, Some(def)) => {
                self.edge(origin, if matches!(target, Value::Class(_)) { EdgeKind::Instantiates } else { calls }, def);
                if delegates {
                    self.edge(origin, EdgeKind::DelegatesTo, def);
                }
            }
            (Value::External(node, _), _) => {
                let library = self.evaluator.lookups.externals.get(node).split("::").next().unwrap_or_default();
                let is_http = self.evaluator.rules(self.here.file).is_http_client(library);
                self.edge_to_library(origin, if is_http { EdgeKind::CallsExternal } else { calls }, node);
            }
            _ => {}
        }
    }

    /// When a function or class is passed to `callee`, adds the calls that `callee` then makes. Its gaps stay, as
    /// other callers may pass other things.
    fn follow_arguments(&mut self, callee: Value, arguments: Arguments) {
        let Some(frame) = self.evaluator.frame_for(callee, Some(arguments)) else { return };
        if self.evaluator.passes_callable(frame) {
            self.follow(Frame { callables_only: true, ..frame });
        }
    }

    fn follow(&mut self, frame: Frame) {
        let context = Context { file: frame.function.file, frame: self.evaluator.enter(frame) };
        if !self.followed.insert(context.frame) {
            return;
        }
        let facts = self.evaluator.facts(context.file);
        for site in facts.sites_of(frame.function.def) {
            let (SiteKind::Call { .. } | SiteKind::Implicit, Expr::Call { callee, arguments }) =
                (site.kind, facts.expr(site.expr))
            else {
                continue;
            };
            let anyway = self.callees(Context::of(context.file), callee);
            let targets = if anyway.is_open() { self.callees(context, callee) } else { anyway.clone() };
            for target in targets.into_iter().filter(|target| target.callable().is_some()) {
                if !anyway.iter().any(|known| known.callable() == target.callable()) {
                    self.call_edge(
                        Origin {
                            tie: Tie::Indirect,
                            resolution: Resolution::Argument,
                            ..Origin::new(frame.function, site.line)
                        },
                        site.kind,
                        target,
                    );
                }
                self.follow_arguments(target, Arguments { caller: context, list: arguments });
            }
        }
        // A closure calls what its maker was given.
        let after = facts.def_ids().skip(frame.function.def.0 as usize + 1);
        let inside = after.take_while(|def| facts.def(*def).lines.0 <= facts.def(frame.function.def).lines.1);
        for inner in
            inside.filter(|def| facts.def(*def).parent == frame.function.def && facts.def(*def).role == Role::Function)
        {
            self.follow(Frame {
                function: context.def(inner),
                receiver: None,
                closure: context.frame,
                arguments: None,
                ..frame
            });
        }
    }

    pub(super) fn gap(&self, site: &Site, callee: ExprId) -> Gap {
        let facts = self.facts;
        let (kind, name) = match facts.expr(callee) {
            Expr::Otherwise { first, .. } => return self.gap(site, first),
            Expr::Member { name, .. } if site.kind == SiteKind::Reflection => (GapKind::Reflection, facts.text(name)),
            _ if site.kind == SiteKind::Reflection => (GapKind::Reflection, DYNAMIC),
            Expr::Member { of, name, .. } if matches!(facts.expr(of), Expr::Super(_)) => {
                (GapKind::Super, facts.text(name))
            }
            Expr::Member { name, .. } => (GapKind::Receiver, facts.text(name)),
            Expr::Name { name, .. } => (GapKind::Name, facts.text(name).rsplit('.').next().unwrap_or_default()),
            Expr::Index { key, .. } if let Expr::Str(key) = facts.expr(key) => (GapKind::Registry, facts.text(key)),
            Expr::Index { .. } => (GapKind::Registry, DYNAMIC),
            _ => (GapKind::Callee, DYNAMIC),
        };
        Gap { kind, name: name.into(), line: site.line }
    }
}
