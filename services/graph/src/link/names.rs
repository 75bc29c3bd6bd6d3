//! Names, scopes and imports.

use sightline_syntax::facts::{Binding, DefId, Expr, ExprId, Role, ScopeId, Strength, Text};
use sightline_syntax::{FileId, Manifest, Module};

use super::evaluate::Evaluator;
use super::value::*;

/// Seen from another function or file, a scope has run to its end.
pub const END: u32 = u32::MAX;
/// How many re-exports are followed to find where a name is defined.
const MAX_REEXPORTS: usize = 8;

impl<'p> Evaluator<'p> {
    pub fn look_up(&mut self, context: Context, start: ScopeId, name: &str, mut at: u32) -> Values {
        let facts = self.facts(context.file);
        let is_builtin = |this: &Self| this.rules(context.file).is_builtin(name);
        let mut next = Some(start);
        while let Some(id) = next {
            let scope = facts.scope(id);
            let role = facts.def(scope.owner).role;
            let bindings = facts.bindings(id, name);
            // A class body may use a name that it binds only later; that means the outer one.
            let is_bound = bindings.first().is_some_and(|first| {
                first.at <= at || role == Role::Function || role == Role::File && !is_builtin(self)
            });
            if is_bound {
                return self.bound_values(
                    Context { frame: self.frame_of(context.def(scope.owner), context.frame), ..context },
                    bindings,
                    at,
                );
            }
            if let Some(values) = self.through_wildcards(context.file, id, name) {
                return values;
            }
            next = scope.parent;
            if role == Role::Function && next.is_some_and(|parent| facts.scope(parent).owner != scope.owner) {
                at = END;
            }
        }
        if is_builtin(self) { Value::Builtin.into() } else { Value::Unknown.into() }
    }

    /// What one name's `bindings` give it at offset `at`.
    pub fn bound_values(&mut self, context: Context, bindings: &[Binding], at: u32) -> Values {
        if let [only] = bindings {
            return self.evaluate(context, only.value);
        }
        let with = |strength| bindings.iter().filter(move |binding| binding.strength == strength);
        let mut reaching = Vec::new();
        for binding in
            bindings.iter().rev().filter(|binding| binding.at <= at && binding.strength != Strength::Declared)
        {
            let is_certain = at <= binding.certain_until;
            match binding.strength {
                Strength::Narrowed if is_certain && reaching.is_empty() => {
                    return self.evaluate(context, binding.value);
                }
                Strength::Narrowed => continue,
                _ => reaching.push(binding.value),
            }
            if is_certain {
                break;
            }
        }
        let declared = self.evaluate_all(context, with(Strength::Declared).map(|binding| binding.value));
        if !declared.is_open() && !declared.iter().any(|value| self.holds_unknowns(*value)) {
            return declared;
        }
        let mut assigned = self.evaluate_all(context, reaching.into_iter().rev());
        if assigned.is_void() {
            // In a loop, a later assignment comes round again.
            assigned = self.evaluate_all(context, with(Strength::Assigned).map(|binding| binding.value));
        }
        if assigned.is_open() || declared.iter().any(|value| matches!(value, Value::Collection(_))) {
            assigned.with(declared)
        } else {
            assigned
        }
    }

    fn through_wildcards(&mut self, file: FileId, scope: ScopeId, name: &str) -> Option<Values> {
        let wildcards = &self.facts(file).scope(scope).wildcards;
        if wildcards.is_empty() || self.searching.contains(&file) || !self.rules(file).is_exported(name) {
            return None;
        }
        self.searching.push(file);
        let found = wildcards.iter().rev().find_map(|wildcard| {
            self.evaluate(Context::of(file), *wildcard)
                .into_iter()
                .find_map(|value| self.own_member(self.module_file(value)?, name))
        });
        self.searching.pop();
        found
    }

    /// What the top level of `file` binds to `name`.
    fn own_member(&mut self, file: FileId, name: &str) -> Option<Values> {
        let values = self.bounded(|this| match this.facts(file).bindings(ScopeId::default(), name) {
            [] => this.through_wildcards(file, ScopeId::default(), name).unwrap_or_default(),
            bindings => this.bound_values(Context::of(file), bindings, END),
        });
        // A package that imports its own submodule finds nothing here while that import is being worked out.
        (!values.is_empty()).then_some(values)
    }

    pub fn module_file(&self, value: Value) -> Option<FileId> {
        match value {
            Value::Module(module) if let Module::File(file) = self.modules[module as usize].0 => Some(file),
            _ => None,
        }
    }

    pub fn module_member(&mut self, module: u32, name: &str) -> Values {
        let own = self.module_file(Value::Module(module)).and_then(|file| self.own_member(file, name));
        own.unwrap_or_else(|| {
            let (parent, importer) = &self.modules[module as usize];
            let (child, importer) = (self.rules(*importer).submodule(parent, name, &self.manifest), *importer);
            child.map_or(Value::Unknown, |child| Value::Module(self.add_module(child, importer))).into()
        })
    }

    pub fn add_module(&mut self, module: Module, importer: FileId) -> u32 {
        // Of namesakes in a shared namespace, each importer means the nearest.
        let asker = (matches!(module, Module::Namespace(_)) && self.typing(importer).is_some()).then_some(importer);
        *self.module_numbers.entry((module, asker)).or_insert_with_key(|(module, _)| {
            self.modules.push((module.clone(), importer));
            self.modules.len() as u32 - 1
        })
    }

    pub fn resolve(&mut self, importer: FileId, specifier: Text) -> u32 {
        if let Some(module) = self.imports.get(&(importer, specifier)) {
            return *module;
        }
        let module = self.rules(importer).import(self.facts(importer).text(specifier), importer, &self.manifest);
        let module = self.add_module(module, importer);
        self.imports.insert((importer, specifier), module);
        module
    }

    /// The library node for `symbol` of a module outside the source, or for the module itself.
    pub fn library(&mut self, module: u32, symbol: Option<&str>) -> Option<Value> {
        let (Module::External(path), importer) = &self.modules[module as usize] else { return None };
        let top = if self.typing(*importer).is_some() { path } else { path.split('.').next().unwrap_or(path) };
        let symbol = symbol.unwrap_or(top);
        Some(Value::External(self.externals.intern([top, "::", symbol].concat()), Shape::of(symbol)))
    }

    pub fn import(&mut self, importer: FileId, specifier: Text) -> Values {
        let module = self.resolve(importer, specifier);
        self.library(module, None).unwrap_or(Value::Module(module)).into()
    }

    pub fn import_name(&mut self, importer: FileId, specifier: Text, name: &str) -> Values {
        let module = self.resolve(importer, specifier);
        self.library(module, Some(name)).map_or_else(|| self.module_member(module, name), Values::from)
    }

    /// Of several files with the key, such as two applications' `base.html`, the one nearest to `asker`.
    pub fn provider(&mut self, asker: FileId, key: &str) -> Values {
        let own = self.manifest.path(asker);
        let nearness = |file: &FileId| {
            self.manifest.path(*file).split('/').zip(own.split('/')).take_while(|(a, b)| a == b).count()
        };
        let nearest = self.manifest.providers(key).into_iter().filter(|file| *file != asker).rev().max_by_key(nearness);
        nearest.map(|file| Value::Resource(DefRef { file, def: DefId::default() })).into_iter().collect()
    }

    /// The file that defines the variable, or is the module, that `expr` names.
    pub fn home_of(&mut self, mut file: FileId, mut expr: ExprId) -> Option<FileId> {
        if let Some(module) = self.evaluate(Context::of(file), expr).iter().find_map(|value| self.module_file(*value)) {
            return Some(module);
        }
        for _ in 0..MAX_REEXPORTS {
            let facts = self.facts(file);
            let (holder, mut scope, name) = match facts.expr(expr) {
                Expr::Name { scope, name, .. } => (file, Some(scope), name),
                Expr::Import { module, name } => {
                    (self.import(file, module).first().and_then(|module| self.module_file(*module))?, None, name)
                }
                Expr::Member { of, name } => (
                    self.evaluate(Context::of(file), of).first().and_then(|module| self.module_file(*module))?,
                    None,
                    name,
                ),
                _ => return Some(file),
            };
            let held = self.facts(holder);
            while scope.is_some_and(|scope| held.bindings(scope, facts.text(name)).is_empty()) {
                scope = scope.and_then(|scope| held.scope(scope).parent);
            }
            match held.bindings(scope.unwrap_or_default(), facts.text(name)).last() {
                Some(binding) if matches!(held.expr(binding.value), Expr::Import { .. }) => {
                    (file, expr) = (holder, binding.value)
                }
                _ => return Some(holder),
            }
        }
        None
    }
}
