//! Names in scopes, and what wildcards bring into them.

use rustc_hash::FxHashSet;
use sightline_syntax::facts::{ExprId, Role, ScopeId, Space};
use sightline_syntax::paths::stems;
use sightline_syntax::semantics::Scoping;
use sightline_syntax::{FileId, Module};
use xxhash_rust::xxh3::xxh3_64;

use super::END;
use crate::link::Key;
use crate::link::evaluate::Evaluator;
use crate::link::source_file::{export_key, reexport_key};
use crate::link::value::*;

/// Past this many wildcards, only those are tried that can lead to the name.
const WILDCARDS_TRIED: usize = 8;

impl<'p> Evaluator<'p> {
    pub(super) fn in_scopes(
        &mut self,
        context: Context,
        start: ScopeId,
        name: &str,
        mut at: u32,
        space: Space,
    ) -> Option<Values> {
        let (facts, semantics) = (self.facts(context.file), self.semantics(context.file));
        for id in std::iter::successors(Some(start), |id| facts.scope(*id).parent) {
            let scope = facts.scope(id);
            let owner = facts.def(scope.owner);
            let found = if semantics.implicit_this && owner.scope == id && owner.role == Role::Class {
                let receiver = self.receiver_of(context.def(scope.owner), context.frame);
                self.getter(context.file, receiver, name, space).or_else(|| self.inherited(receiver, None, name, space))
            } else if semantics.scoping == Scoping::Function {
                self.in_function_scope(context, id, name, at)
            } else {
                let context = if id == ScopeId::default() { Context::of(context.file) } else { context };
                self.in_scope(context, id, name, at, space)
            };
            if found.is_some() {
                return found;
            }
            // By the time a function runs, so has the code around it.
            if semantics.scoping == Scoping::Function && owner.role == Role::Function && owner.scope == id {
                at = END;
            }
        }
        None
    }

    /// A name that is assigned only later is this scope's all the same, unless it is a class's or hides a built-in.
    fn in_function_scope(&mut self, mut context: Context, id: ScopeId, name: &str, at: u32) -> Option<Values> {
        let facts = self.facts(context.file);
        let owner = facts.scope(id).owner;
        let role = facts.def(owner).role;
        if role != Role::Class {
            context.frame = self.frame_of(context.def(owner), context.frame);
        }
        self.in_scope(context, id, name, at, Space::Value).or_else(|| {
            let is_own = at != END
                && (role == Role::Function || role == Role::File && !self.rules(context.file).is_builtin(name));
            is_own.then(|| self.bound(context, id, name, END, Space::Value)).flatten()
        })
    }

    pub(super) fn in_scope(
        &mut self,
        context: Context,
        id: ScopeId,
        name: &str,
        at: u32,
        space: Space,
    ) -> Option<Values> {
        let bound = self.bound(context, id, name, at, space);
        let (file, wildcards) = (context.file, &self.facts(context.file).scope(id).wildcards);
        if bound.is_some() || wildcards.is_empty() || !self.rules(file).is_exported(name) {
            return bound;
        }
        let search = (file, id, xxh3_64(name.as_bytes()));
        if !self.lookups.searched.insert(search) {
            return None;
        }
        self.lookups.search_depth += 1;
        let (first, rest) = wildcards.split_at(wildcards.len().min(WILDCARDS_TRIED));
        let mut found = first.iter().find_map(|wildcard| self.in_wildcard(file, *wildcard, name, space));
        if found.is_none() && !rest.is_empty() {
            let positions = self.promising_wildcards(file, id, name).unwrap_or_else(|| (0..wildcards.len()).collect());
            let mut others = positions.into_iter().filter(|position| *position >= first.len());
            found = others.find_map(|position| self.in_wildcard(file, wildcards[position], name, space));
        }
        // A scope that lacked the name lacks it for the rest of this search, however many ways lead to it.
        self.lookups.search_depth -= 1;
        match self.lookups.search_depth {
            0 => self.lookups.searched.clear(),
            _ if found.is_some() => _ = self.lookups.searched.remove(&search),
            _ => {}
        }
        found
    }

    fn in_wildcard(&mut self, file: FileId, wildcard: ExprId, name: &str, space: Space) -> Option<Values> {
        self.evaluate(Context::of(file), wildcard).into_iter().find_map(|holder| match holder {
            Value::Module(module) if let Module::File(file) = self.lookups.modules[module as usize].0 => {
                self.bounded_search(|this| this.in_file(file, name, space))
            }
            Value::Module(module) => self.in_module(module, name, space),
            Value::Class(class) => self.inherited(Receiver::Class(class), None, name, space),
            Value::External(node, Shape::Module) => self.in_stub(file, node, name, space),
            Value::Record(..) | Value::Collection(_) | Value::Instance(..) => self.find(file, holder, name, space),
            _ => None,
        })
    }

    fn bounded_search(&mut self, search: impl FnOnce(&mut Self) -> Option<Values>) -> Option<Values> {
        self.bounded(|this| search(this).unwrap_or_default()).any()
    }

    /// The positions of the wildcards in a barrel that may lead to a file which exports `name`. They are found by
    /// climbing from those files, so that the cost does not grow with the barrel. None if the scope is no barrel.
    fn promising_wildcards(&mut self, barrel: FileId, scope: ScopeId, name: &str) -> Option<Vec<usize>> {
        let file = self.manifest.read(barrel);
        if scope != file.facts.exports || file.reexports.is_empty() {
            return None;
        }
        let (any, mut keys) = (reexport_key(""), FxHashSet::default());
        let mut pending = [self.manifest.offering(&export_key(name)), self.manifest.offering(&any)].concat();
        keys.insert(Key::providers(&any));
        while let Some(exporter) = pending.pop() {
            for key in stems(self.manifest.path_of(exporter)).filter(|_| exporter != barrel).map(reexport_key) {
                if keys.insert(Key::providers(&key)) {
                    pending.extend_from_slice(&self.manifest.offering(&key));
                }
            }
        }
        let with_key = |key: Key| {
            let rest = &file.reexports[file.reexports.partition_point(|(other, _)| *other < key)..];
            rest.iter().take_while(move |(other, _)| *other == key).map(|(_, position)| *position)
        };
        let mut positions: Vec<usize> = keys.into_iter().flat_map(with_key).collect();
        positions.sort_unstable();
        Some(positions)
    }

    pub(super) fn unbound(&mut self, file: FileId, name: &str, space: Space) -> Values {
        let rules = self.rules(file);
        if let Some(standard) = self.standard(file, name, space) {
            return standard;
        }
        if let Some((module, export)) = rules.implied_import(name, file, &self.manifest) {
            let module = self.add_module(module, file);
            let library = self.library(module, Some(export), space);
            return library.unwrap_or_else(|| self.members(file, Value::Module(module).into(), export, space));
        }
        if rules.is_builtin(name) {
            return Value::Builtin.into();
        }
        if let Some(module) = rules.global(name, space, file, &self.manifest) {
            let module = self.add_module(module, file);
            return self.library(module, None, space).unwrap_or(Value::Module(module).into());
        }
        let is_type =
            space == Space::Type || name.starts_with(char::is_uppercase) && self.semantics(file).capitals_are_types;
        if is_type { self.foreign(name) } else { Value::Unknown }.into()
    }

    pub(super) fn foreign(&mut self, name: &str) -> Value {
        Value::Foreign(self.lookups.foreign.intern(name.to_owned()))
    }

    /// What the prelude of the language of `file` declares as `name`.
    pub fn standard(&mut self, file: FileId, name: &str, space: Space) -> Option<Values> {
        self.in_prelude(self.manifest.read(file).prelude, name, space)
    }

    pub(super) fn in_prelude(&mut self, prelude: FileId, name: &str, space: Space) -> Option<Values> {
        let scope = self.facts(prelude).packages.first().map(|package| package.scope).unwrap_or_default();
        self.bound(Context::of(prelude), scope, name, END, space)
    }
}
