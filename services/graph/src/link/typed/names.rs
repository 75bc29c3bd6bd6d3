//! Names in scopes, modules and namespaces.

use sightline_syntax::facts::{Binding, Expr, Role, ScopeId, Strength};
use sightline_syntax::typing::{EVERYWHERE, STANDARD};
use sightline_syntax::{FileId, Manifest, Module};
use xxhash_rust::xxh3::xxh3_64;

use crate::link::evaluate::Evaluator;
use crate::link::names::END;
use crate::link::project::prelude_of;
use crate::link::value::*;

impl<'p> Evaluator<'p> {
    /// What a name, member or import refers to. A property is given as its function.
    pub fn named(&mut self, context: Context, expr: Expr, space: Space) -> Values {
        let (file, facts) = (context.file, self.facts(context.file));
        match expr {
            Expr::Name { scope, name, at } => {
                let name = facts.text(name);
                self.in_scopes(context, scope, name, at, space).unwrap_or_else(|| self.unbound(file, name, at, space))
            }
            Expr::Import { module, name } => {
                let (module, name) = (self.resolve(file, module), facts.text(name));
                let library = self.library(module, Some(name).filter(|name| *name != "default")).map(Values::from);
                library.unwrap_or_else(|| self.members(file, Value::Module(module).into(), name, space))
            }
            Expr::Member { of, name } => {
                let mut owners = self.evaluate_in(context, of, if space == Space::Type { space } else { Space::Value });
                // In Rust a module may have the name of a function.
                if matches!(owners[..], [Value::Function(..)]) && self.holds(file, |typing| typing.methods_apart) {
                    owners = self.evaluate_in(context, of, Space::Type);
                }
                self.members(file, owners, facts.text(name), space)
            }
            _ => Value::Unknown.into(),
        }
    }

    fn in_scopes(&mut self, context: Context, start: ScopeId, name: &str, at: u32, space: Space) -> Option<Values> {
        let facts = self.facts(context.file);
        let implicit_this = self.holds(context.file, |typing| typing.implicit_this);
        std::iter::successors(Some(start), |id| facts.scope(*id).parent).find_map(|id| {
            let owner = facts.scope(id).owner;
            if implicit_this && facts.def(owner).scope == id && facts.def(owner).role == Role::Class {
                let receiver = self.receiver_of(context.def(owner), context.frame);
                return self.inherited(receiver, None, name, space);
            }
            let context = if id == ScopeId::default() { Context::of(context.file) } else { context };
            self.in_scope(context, id, name, at, space)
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
        let facts = self.facts(context.file);
        let bound = self.bound(context, facts.bindings(id, name), at, space);
        let wildcards = &facts.scope(id).wildcards;
        if bound.is_some() || wildcards.is_empty() {
            return bound;
        }
        let search = (context.file, id, xxh3_64(name.as_bytes()));
        if self.memory.searching.contains(&search) {
            return None;
        }
        self.memory.searching.push(search);
        let found = wildcards.iter().find_map(|wildcard| {
            let holders = self.evaluate(Context::of(context.file), *wildcard);
            holders.into_iter().find_map(|holder| match holder {
                Value::Module(module) => self.in_module(module, name, space),
                Value::Class(class) => self.inherited(Receiver::Class(class), None, name, space),
                Value::Record(..) | Value::Collection(_) | Value::Instance(..) => {
                    self.find(context.file, holder, name, space)
                }
                _ => None,
            })
        });
        self.memory.searching.pop();
        found
    }

    /// What one name's bindings in one scope give it at offset `at`.
    pub(super) fn bound(&mut self, context: Context, bindings: &[Binding], at: u32, space: Space) -> Option<Values> {
        if bindings.is_empty() {
            return None;
        }
        let mut values = Values::default();
        if space == Space::Value {
            let reaches = |binding: &&Binding| match binding.strength {
                Strength::Narrowed => (binding.at..=binding.certain_until).contains(&at),
                Strength::Assigned | Strength::Declared => binding.at <= at,
                Strength::Item | Strength::Type => false,
            };
            for binding in bindings.iter().rev().filter(reaches) {
                values.merge(self.evaluate(context, binding.value));
                if binding.certain_until > 0 {
                    return Some(values);
                }
            }
        }
        let facts = self.facts(context.file);
        let hides_functions = space == Space::Type
            || space == Space::Value && self.holds(context.file, |typing| typing.methods_apart && typing.implicit_this);
        let is_function =
            |it: &Binding| matches!(facts.expr(it.value), Expr::Def(def) if facts.def(def).role == Role::Function);
        for item in bindings.iter().filter(|it| it.strength == Strength::Item && !(hides_functions && is_function(it)))
        {
            values.merge(self.evaluate_in(context, item.value, space));
        }
        if values.is_empty() || space == Space::Type {
            for binding in bindings.iter().filter(|binding| binding.strength == Strength::Type) {
                values.merge(self.evaluate_in(context, binding.value, Space::Type));
            }
            if values.len() > 1 {
                values = values.into_iter().filter(|value| *value != Value::Unknown).collect();
            }
        }
        (!values.is_empty()).then_some(values)
    }

    fn unbound(&mut self, file: FileId, name: &str, at: u32, space: Space) -> Values {
        let rules = self.rules(file);
        if let Some(standard) = self.standard(file, name, space) {
            return standard;
        }
        if rules.is_builtin(name) {
            return Value::Builtin.into();
        }
        // A module's name only ever starts a path.
        let starts_path = space == Space::Type || at == 0 || self.holds(file, |typing| typing.overloads);
        if space != Space::Method
            && starts_path
            && let Some(module) = rules.global(name, file, &self.manifest)
        {
            let module = self.add_module(module, file);
            return self.library(module, None).unwrap_or(Value::Module(module)).into();
        }
        let is_type = space == Space::Type
            || name.starts_with(char::is_uppercase)
                && self.holds(file, |typing| typing.overloads || typing.methods_apart);
        if is_type { self.foreign(name) } else { Value::Unknown }.into()
    }

    pub(super) fn foreign(&mut self, name: &str) -> Value {
        Value::Foreign(self.memory.foreign.intern(name.to_owned()))
    }

    /// What the prelude of the language of `file` declares as `name`.
    pub(super) fn standard(&mut self, file: FileId, name: &str, space: Space) -> Option<Values> {
        let typing = self.typing(file)?;
        let prelude = *self.memory.prelude.get_or_insert_with(|| prelude_of(typing));
        let facts = self.facts(prelude);
        let scope = facts.packages.first().map(|package| package.scope).unwrap_or_default();
        self.bound(Context::of(prelude), facts.bindings(scope, name), END, space)
    }

    pub(super) fn in_module(&mut self, module: u32, name: &str, space: Space) -> Option<Values> {
        let (parent, importer) = self.modules[module as usize].clone();
        let own = match &parent {
            Module::File(file) => self.in_scope(Context::of(*file), self.facts(*file).exports, name, END, space),
            Module::Namespace(namespace) if namespace == STANDARD => return self.standard(importer, name, space),
            Module::Namespace(namespace) => self.in_namespace(importer, namespace, name, space),
            Module::External(_) | Module::Missing => None,
        };
        own.or_else(|| {
            let child = self.rules(importer).submodule(&parent, name, &self.manifest)?;
            Some(Value::Module(self.add_module(child, importer)).into())
        })
    }

    fn in_namespace(&mut self, asker: FileId, namespace: &str, name: &str, space: Space) -> Option<Values> {
        let typing = self.typing(asker)?;
        let key =
            if namespace == EVERYWHERE { typing.namespace_key(namespace) } else { typing.member_key(namespace, name) };
        let mut values = Values::default();
        for file in self.nearest(asker, &key) {
            let (facts, path) = (self.facts(file), &self.manifest.read(file).path);
            for package in facts.packages.iter().filter(|it| typing.namespace(path, facts.text(it.name)) == namespace) {
                let found = match namespace {
                    EVERYWHERE => self.in_scope(Context::of(file), package.scope, name, END, space),
                    _ => self.bound(Context::of(file), facts.bindings(package.scope, name), END, space),
                };
                values.merge(found.unwrap_or_default());
            }
        }
        (!values.is_empty()).then_some(values)
    }

    /// The providers of `key` that share the most folders with `asker`, as those of its own build module do.
    pub(super) fn nearest(&self, asker: FileId, key: &str) -> Vec<FileId> {
        let mut files = self.manifest.providers(key);
        let folders =
            |file: FileId| self.manifest.path(file).rsplit_once('/').map_or("", |(folder, _)| folder).split('/');
        let shared = |file: &FileId| folders(*file).zip(folders(asker)).take_while(|(a, b)| a == b).count();
        let most = files.iter().map(shared).max();
        files.retain(|file| Some(shared(file)) == most);
        files
    }

    /// The files of a package that is a folder, without its tests.
    pub fn package_files(&self, module: u32) -> Vec<FileId> {
        let (Module::Namespace(namespace), importer) = &self.modules[module as usize] else { return Vec::new() };
        let Some(typing) = self.typing(*importer).filter(|typing| typing.folder_packages) else { return Vec::new() };
        let mut files = self.manifest.providers(&typing.namespace_key(namespace));
        files.retain(|file| !sightline_syntax::facts::is_test_path(self.manifest.path(*file)));
        files
    }
}
