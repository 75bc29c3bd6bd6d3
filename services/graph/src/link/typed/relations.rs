//! Inheritance, implementation and overriding.

use sightline_syntax::facts::{EdgeKind, Expr, ExtensionKind, Parameter, Role, ScopeId, Traits};
use sightline_syntax::{FileId, Manifest};

use crate::link::evaluate::Evaluator;
use crate::link::value::*;

type Relation = (DefRef, EdgeKind, DefRef);

impl<'p> Evaluator<'p> {
    /// What the types and extensions of `file` declare of themselves.
    pub fn relations(&mut self, file: FileId) -> Vec<Relation> {
        let (facts, context, mut relations) = (self.facts(file), Context::of(file), Vec::new());
        let structural = self.holds(file, |typing| typing.structural);
        for class in facts.def_ids().filter(|def| facts.def(*def).role == Role::Class).map(|def| context.def(def)) {
            self.refuel();
            let def = self.def(class);
            let bases = self.evaluate_all(context, def.bases.iter().copied());
            // An embedded type's methods are hidden, not overridden.
            let methods = if structural { Vec::new() } else { self.methods_in(file, def.scope) };
            self.inherit(class, bases, &methods, &mut relations);
            if structural && !def.traits.has(Traits::INTERFACE) {
                self.implicit_interfaces(class, &mut relations);
            }
        }
        for extension in facts.extensions.iter().filter(|extension| extension.kind == ExtensionKind::Members) {
            self.refuel();
            let (methods, bases) = (self.methods_in(file, extension.scope), self.evaluate_all(context, extension.base));
            match self.evaluate_in(context, extension.target, Space::Type)[..] {
                [Value::Class(class), ..] => {
                    relations.extend(methods.iter().map(|method| (class, EdgeKind::Contains, *method)));
                    self.inherit(class, bases, &methods, &mut relations);
                    // A prototype gets its base in one statement and its methods in others.
                    if extension.base.is_none() && self.holds(file, |it| !it.structural && !it.methods_apart) {
                        for base in self.supertypes(class, FrameId::default()) {
                            self.overriding(base, &methods, &mut relations);
                        }
                    }
                }
                _ => bases.into_iter().for_each(|base| self.overriding(base, &methods, &mut relations)),
            }
        }
        relations
    }

    fn methods_in(&self, file: FileId, scope: ScopeId) -> Vec<DefRef> {
        let facts = self.facts(file);
        let defs = facts.bindings_in(scope).iter().filter_map(|binding| match facts.expr(binding.value) {
            Expr::Def(def) if facts.def(def).role == Role::Function && facts.def(def).name == binding.name => Some(def),
            _ => None,
        });
        defs.map(|def| DefRef { file, def }).collect()
    }

    fn name_of(&self, def: DefRef) -> &'p str {
        self.facts(def.file).text(self.def(def).name)
    }

    fn inherit(&mut self, class: DefRef, bases: Values, methods: &[DefRef], relations: &mut Vec<Relation>) {
        for value in bases {
            let Value::Instance(base, _) = value else { continue };
            if base != class {
                let is_interface = |def: DefRef| self.def(def).traits.has(Traits::INTERFACE);
                let implements = is_interface(base) && !is_interface(class);
                relations.push((class, if implements { EdgeKind::Implements } else { EdgeKind::Inherits }, base));
                self.overriding(value, methods, relations);
            }
        }
    }

    fn overriding(&mut self, base: Value, methods: &[DefRef], relations: &mut Vec<Relation>) {
        let Value::Instance(base, frame) = base else { return };
        for method in methods.iter().copied() {
            let name = self.name_of(method);
            if name == "constructor"
                || !self.def(method).traits.has(Traits::METHOD)
                    && self.holds(method.file, |it| !it.methods_apart || it.overloads)
            {
                continue;
            }
            self.refuel();
            let namesakes =
                self.inherited(Receiver::Instance(base, frame), None, name, Space::Method).unwrap_or_default();
            let overridden = namesakes
                .iter()
                .filter_map(|it| it.callable())
                .filter(|it| *it != method && self.overrides(method, *it));
            relations.extend(overridden.map(|overridden| (method, EdgeKind::Overrides, overridden)));
        }
    }

    /// Whether `near` takes the place of its namesake `far` in an ancestor.
    pub(super) fn overrides(&self, near: DefRef, far: DefRef) -> bool {
        if !self.holds(near.file, |typing| typing.overloads || typing.structural) {
            return true;
        }
        let (own, other) = (&self.def(near).parameters, &self.def(far).parameters);
        let written = |def: DefRef, parameter: &Parameter| {
            let text = self.facts(def.file).text(parameter.type_text);
            let name = text.split('<').next().unwrap_or(text).trim_end_matches('?');
            name.rsplit(['.', '*', ']'])
                .find(|part| !part.is_empty())
                .map(|name| if name == "interface{}" { "any" } else { name })
        };
        let is_generic =
            |parameter: &Parameter| parameter.declared.is_some_and(|it| self.parameter_named(far.file, it).is_some());
        own.len() == other.len()
            && own.iter().zip(other).all(|(a, b)| written(near, a) == written(far, b) || is_generic(b))
    }

    /// The methods of a class and its ancestors, the nearest of each name.
    fn method_set(&mut self, class: DefRef) -> Vec<DefRef> {
        let mut methods = Vec::new();
        for class in &self.ancestry(class).classes {
            self.parts(*class).iter().for_each(|part| methods.extend(self.methods_in(part.file, part.scope)));
        }
        methods.sort_by_key(|method| self.name_of(*method));
        methods.dedup_by_key(|method| self.name_of(*method));
        methods
    }

    fn implicit_interfaces(&mut self, class: DefRef, relations: &mut Vec<Relation>) {
        let Some(typing) = self.typing(class.file) else { return };
        let methods = self.method_set(class);
        let mut files: Vec<FileId> =
            methods.iter().flat_map(|it| self.manifest.providers(&typing.interface_key(self.name_of(*it)))).collect();
        files.sort_by_key(|file| self.manifest.path(*file));
        files.dedup();
        for file in files {
            let facts = self.facts(file);
            for interface in facts
                .def_ids()
                .filter(|def| facts.def(*def).traits.has(Traits::INTERFACE))
                .map(|def| DefRef { file, def })
            {
                self.refuel();
                let pair = |this: &Self, wanted: DefRef| {
                    let own =
                        methods[methods.binary_search_by_key(&this.name_of(wanted), |it| this.name_of(*it)).ok()?];
                    let results_agree = this.def(own).result.is_some() == this.def(wanted).result.is_some();
                    (results_agree && this.overrides(own, wanted)).then_some((own, EdgeKind::Overrides, wanted))
                };
                let pairs: Option<Vec<Relation>> =
                    self.method_set(interface).into_iter().map(|wanted| pair(self, wanted)).collect();
                if let Some(pairs) = pairs.filter(|pairs| !pairs.is_empty()) {
                    relations.push((class, EdgeKind::Implements, interface));
                    relations
                        .extend(pairs.into_iter().filter(|(own, ..)| !self.def(*own).traits.has(Traits::ABSTRACT)));
                }
            }
        }
    }
}
