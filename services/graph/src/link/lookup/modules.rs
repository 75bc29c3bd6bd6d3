//! Modules, namespaces and libraries.

use sightline_syntax::facts::{DefId, ExprId, Space, Text, is_test_path};
use sightline_syntax::paths::nearest_of;
use sightline_syntax::semantics::{EVERYWHERE, STANDARD};
use sightline_syntax::{FileId, Module};

use super::END;
use crate::link::evaluate::Evaluator;
use crate::link::value::*;

/// A name that more files than this declare in one namespace, as parts of a class do, is looked up in the first.
const MAX_NAMESAKES: usize = 16;

impl<'p> Evaluator<'p> {
    pub fn resolve(&mut self, importer: FileId, specifier: Text) -> u32 {
        if let Some(module) = self.lookups.imports.get(&(importer, specifier)) {
            return *module;
        }
        let module = self.rules(importer).import(self.facts(importer).text(specifier), importer, &self.manifest);
        let module = self.add_module(module, importer);
        self.lookups.imports.insert((importer, specifier), module);
        module
    }

    pub(super) fn add_module(&mut self, module: Module, importer: FileId) -> u32 {
        // Of namesakes in a shared namespace, each importer means the nearest.
        let asker = matches!(module, Module::Namespace(_)).then_some(importer);
        *self.lookups.module_numbers.entry((module, asker)).or_insert_with_key(|(module, _)| {
            self.lookups.modules.push((module.clone(), importer));
            self.lookups.modules.len() as u32 - 1
        })
    }

    pub fn import(&mut self, importer: FileId, specifier: Text) -> Values {
        let module = self.resolve(importer, specifier);
        self.library(module, None, Space::Value).unwrap_or(Value::Module(module).into())
    }

    pub fn module_file(&self, value: Value) -> Option<FileId> {
        match value {
            Value::Module(module) if let Module::File(file) = self.lookups.modules[module as usize].0 => Some(file),
            _ => None,
        }
    }

    /// The library node for `symbol` of a module outside the source, or for the module itself, with what a stub says.
    pub(super) fn library(&mut self, module: u32, symbol: Option<&str>, space: Space) -> Option<Values> {
        let (Module::External(path), importer) = &self.lookups.modules[module as usize] else { return None };
        let (importer, (library, name)) = (*importer, self.rules(*importer).library(path, symbol));
        let shape = if symbol == Some(name) { Shape::of(name) } else { Shape::Module };
        let node = self.lookups.externals.intern([library, "::", name].concat());
        Some(self.of_library(importer, node, shape, symbol.unwrap_or_default(), space))
    }

    /// What the library of `node` has as `name`.
    pub(super) fn of_library(&mut self, asker: FileId, node: u32, shape: Shape, name: &str, space: Space) -> Values {
        match self.in_stub(asker, node, name, space) {
            Some(declared) => {
                declared.with(Value::External(node, if shape == Shape::Class { shape } else { Shape::Described }))
            }
            None => Value::External(node, shape).into(),
        }
    }

    pub(super) fn in_stub(&mut self, asker: FileId, node: u32, name: &str, space: Space) -> Option<Values> {
        let (library, _) = self.lookups.externals.get(node).split_once("::")?;
        let stub = self.manifest.read(asker).stub_of(library)?;
        self.in_prelude(stub, name, space)
    }

    pub(super) fn in_file(&mut self, file: FileId, name: &str, space: Space) -> Option<Values> {
        self.in_scope(Context::of(file), self.facts(file).exports, name, END, space)
    }

    pub(super) fn in_module(&mut self, module: u32, name: &str, space: Space) -> Option<Values> {
        let (parent, importer) = self.lookups.modules[module as usize].clone();
        let own = match &parent {
            Module::File(file) => self.in_file(*file, name, space),
            Module::Group(files) => files
                .iter()
                .fold(Values::default(), |all, file| all.with(self.in_file(*file, name, space).unwrap_or_default()))
                .any(),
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
        let semantics = self.semantics(asker);
        let is_everywhere = namespace == EVERYWHERE;
        let key =
            if is_everywhere { semantics.namespace_key(namespace) } else { semantics.member_key(namespace, name) };
        let (providers, mut found) = (self.manifest.offering(&key), Values::default());
        for file in self.rules(asker).meant(&providers, asker, &self.manifest).into_iter().take(MAX_NAMESAKES) {
            let (facts, path, context) = (self.facts(file), self.manifest.path_of(file), Context::of(file));
            for package in
                facts.packages.iter().filter(|it| semantics.namespace(path, facts.text(it.name)) == namespace)
            {
                let own = match is_everywhere {
                    true => self.in_scope(context, package.scope, name, END, space),
                    false => self.bound(context, package.scope, name, END, space),
                };
                found.merge(own.unwrap_or_default());
            }
        }
        found.any()
    }

    /// The files of a package that is a folder, without its tests.
    pub fn package_files(&self, module: u32) -> Vec<FileId> {
        match &self.lookups.modules[module as usize] {
            (Module::Namespace(namespace), importer) if self.semantics(*importer).folder_packages => {
                let files = self.manifest.offering(&self.semantics(*importer).namespace_key(namespace));
                files.iter().copied().filter(|file| !is_test_path(self.manifest.path_of(*file))).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Of several files with the key, such as two applications' `base.html`, the one nearest to `asker`.
    pub fn provider(&mut self, asker: FileId, key: &str) -> Values {
        let others: Vec<FileId> = self.manifest.offering(key).iter().copied().filter(|file| *file != asker).collect();
        let nearest = nearest_of(&others, asker, &self.manifest).first();
        nearest.map(|file| Value::Resource(DefRef { file: *file, def: DefId::default() })).into_iter().collect()
    }

    /// The file that declares what `expr` names, or is the module that it stands for.
    pub fn home_of(&mut self, file: FileId, expr: ExprId) -> Option<FileId> {
        let module = self.evaluate(Context::of(file), expr).iter().find_map(|value| self.module_file(*value));
        module
            .or_else(|| self.look_up(Context::of(file), expr, Space::Value).iter().find_map(|found| self.home(*found)))
    }
}
