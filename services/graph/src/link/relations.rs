//! Inheritance, implementation and overriding.

use rustc_hash::FxHashSet;
use sightline_syntax::FileId;
use sightline_syntax::facts::{EdgeKind, Expr, ExtensionKind, Parameter, Role, ScopeId, Space, Traits};
use sightline_syntax::semantics::ANY_MEMBER;

use super::evaluate::Evaluator;
use super::value::*;

type Relation = (DefRef, EdgeKind, DefRef);

impl<'p> Evaluator<'p> {
    /// What the types and extensions of `file` declare of themselves.
    pub fn relations(&mut self, file: FileId) -> Vec<Relation> {
        let (facts, semantics, context) = (self.facts(file), self.semantics(file), Context::of(file));
        let mut relations = Vec::new();
        for class in facts.def_ids().filter(|def| facts.def(*def).role == Role::Class).map(|def| context.def(def)) {
            self.refuel();
            let def = self.def(class);
            let bases = self.evaluate_all(context, def.bases.iter().copied());
            self.inherit(class, bases, &self.members_in(file, def.scope), &mut relations);
            if semantics.implicit_interfaces && !def.traits.contains(Traits::INTERFACE) {
                self.implicit_interfaces(class, &mut relations);
            }
        }
        for extension in facts.extensions.iter().filter(|extension| extension.kind == ExtensionKind::Members) {
            self.refuel();
            let (members, bases) = (self.members_in(file, extension.scope), self.evaluate_all(context, extension.base));
            let Some(class) = self
                .evaluate(context, extension.target)
                .first()
                .and_then(|it| it.callable())
                .filter(|it| self.def(*it).role == Role::Class)
            else {
                bases.into_iter().for_each(|base| self.overriding(base, &members, &mut relations));
                continue;
            };
            relations.extend(members.iter().map(|member| (class, EdgeKind::Contains, *member)));
            self.inherit(class, bases, &members, &mut relations);
            // Where members can be added to an object, a class may get its base in one statement and them in others.
            if extension.base.is_none() && (semantics.keys_are_members || semantics.declares_apart) {
                for base in self.supertypes(class, FrameId::default()) {
                    self.overriding(base, &members, &mut relations);
                }
            }
        }
        relations
    }

    /// The functions and fields that `scope` declares.
    pub fn members_in(&self, file: FileId, scope: ScopeId) -> Vec<DefRef> {
        let facts = self.facts(file);
        let defs = facts.bindings_in(scope).iter().filter_map(|binding| {
            match facts.expr(binding.value) {
                Expr::Def(def) if facts.def(def).role == Role::Function => Some(def),
                _ => binding.declares,
            }
            .filter(|def| facts.text(binding.name).trim_end_matches('=') == facts.name(*def))
        });
        let mut members: Vec<DefRef> = defs.map(|def| DefRef { file, def }).collect();
        members.dedup();
        members
    }

    fn inherit(&mut self, class: DefRef, bases: Values, members: &[DefRef], relations: &mut Vec<Relation>) {
        let semantics = self.semantics(class.file);
        let interface = if semantics.abstract_is_interface { Traits::ABSTRACT } else { Traits::INTERFACE };
        for value in bases {
            let Value::Instance(base, _) = value else { continue };
            if base != class {
                let implements =
                    self.def(base).traits.contains(interface) && !self.def(class).traits.contains(Traits::INTERFACE);
                relations.push((class, if implements { EdgeKind::Implements } else { EdgeKind::Inherits }, base));
                if semantics.inherited_methods_dispatch {
                    self.overriding(value, members, relations);
                }
            }
        }
    }

    fn overriding(&mut self, base: Value, members: &[DefRef], relations: &mut Vec<Relation>) {
        let Value::Instance(base, frame) = base else { return };
        for member in members.iter().copied() {
            let (name, def, semantics) = (self.name_of(member), self.def(member), self.semantics(member.file));
            let may_override = match def.role {
                Role::Variable => semantics.fields_override,
                _ => {
                    name != semantics.constructor && (def.traits.contains(Traits::METHOD) || semantics.statics_override)
                }
            };
            if !may_override {
                continue;
            }
            self.refuel();
            let space = if semantics.fields_override { Space::Value } else { Space::Method };
            let namesakes = self.inherited(Receiver::Instance(base, frame), None, name, space).unwrap_or_default();
            let overridden = namesakes.iter().filter_map(|it| self.declaration(*it));
            let overridden = overridden
                .filter(|it| *it != member && self.def(*it).role != Role::Class && self.overrides(member, *it));
            relations.extend(overridden.map(|overridden| (member, EdgeKind::Overrides, overridden)));
        }
    }

    /// Whether `near` takes the place of its namesake `far` in an ancestor.
    pub fn overrides(&self, near: DefRef, far: DefRef) -> bool {
        if !self.semantics(near.file).overriding_compares_parameters {
            return true;
        }
        let (own, other) = (&self.def(near).parameters, &self.def(far).parameters);
        let written = |def: DefRef, parameter: &Parameter| {
            let text = self.facts(def.file).text(parameter.type_text);
            let name = text.split('<').next().unwrap_or(text).trim_end_matches('?');
            name.rsplit(['.', ':', '*', ']'])
                .find(|part| !part.is_empty())
                .map(|name| if name == "interface{}" { "any" } else { name })
        };
        let is_generic =
            |parameter: &Parameter| parameter.declared.is_some_and(|it| self.parameter_named(far.file, it).is_some());
        own.len() == other.len()
            && own.iter().zip(other).all(|(a, b)| written(near, a) == written(far, b) || is_generic(b))
    }

    pub fn implements_member(&mut self, class: DefRef, name: &str) -> bool {
        let ancestry = self.ancestry(class);
        let has_own = |this: &mut Self, class: DefRef| {
            let parts = this.other_parts(class, name);
            let scopes = parts.iter().map(|part| (part.file, part.scope)).chain([(class.file, this.def(class).scope)]);
            let mut members = scopes.flat_map(|(file, scope)| this.members_in(file, scope));
            members.any(|member| this.name_of(member) == name && !this.def(member).traits.contains(Traits::ABSTRACT))
        };
        let embeds = self.semantics(class.file).implicit_interfaces
            && self.method_set(class).iter().any(|it| self.name_of(*it) == name);
        embeds || ancestry.external.is_some() || ancestry.classes.iter().any(|class| has_own(self, *class))
    }

    /// The methods of a class and its ancestors, the nearest of each name.
    pub fn method_set(&mut self, class: DefRef) -> Vec<DefRef> {
        let mut methods = Vec::new();
        for class in &self.ancestry(class).classes {
            methods.extend(self.members_in(class.file, self.def(*class).scope));
            self.other_parts(*class, ANY_MEMBER)
                .iter()
                .for_each(|part| methods.extend(self.members_in(part.file, part.scope)));
        }
        methods.retain(|method| self.def(*method).role == Role::Function);
        methods.sort_by_key(|method| self.name_of(*method));
        methods.dedup_by_key(|method| self.name_of(*method));
        methods
    }

    /// Adds the files of the interfaces whose methods are `chosen`, followed by some of `others`. The keys form a
    /// trie, so interfaces that only share a method with the class cost nothing.
    fn interfaces_from(&self, asker: FileId, chosen: &str, others: &[DefRef], files: &mut Vec<FileId>) {
        let semantics = self.semantics(asker);
        if !chosen.is_empty() {
            files.extend_from_slice(&self.manifest.offering(&semantics.interface_key(chosen)));
        }
        if !others.is_empty() && !self.manifest.offering(&semantics.interface_key(&[chosen, " …"].concat())).is_empty()
        {
            for (index, next) in others.iter().enumerate() {
                self.interfaces_from(asker, &[chosen, " ", self.name_of(*next)].concat(), &others[index + 1..], files);
            }
        }
    }

    fn implicit_interfaces(&mut self, class: DefRef, relations: &mut Vec<Relation>) {
        let (methods, mut pending) = (self.method_set(class), Vec::new());
        self.interfaces_from(class.file, "", &methods, &mut pending);
        let mut seen = FxHashSet::default();
        while let Some(file) = pending.pop() {
            let facts = self.facts(file);
            let interfaces = facts.def_ids().filter(|def| facts.def(*def).traits.contains(Traits::INTERFACE));
            for interface in
                seen.insert(file).then_some(interfaces).into_iter().flatten().map(|def| DefRef { file, def })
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
                    relations.extend(
                        pairs.into_iter().filter(|(own, ..)| !self.def(*own).traits.contains(Traits::ABSTRACT)),
                    );
                    // One that only takes in others has no method of its own to be found by.
                    let embedders = self.semantics(file).embedder_key(self.name_of(interface));
                    pending.extend_from_slice(&self.manifest.offering(&embedders));
                }
            }
        }
    }
}
