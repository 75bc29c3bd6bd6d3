//! What the linker needs to know of a language whose types are declared.

use crate::facts::{ExtensionKind, Facts, Role, Traits};
use crate::{Manifest, Module};

/// The namespace that stands for all of a language's standard library. Its members are the prelude's.
pub const STANDARD: &str = "<standard>";
/// The package whose wildcards hold in every file nearby, as C#'s `global using` does.
pub const EVERYWHERE: &str = "<everywhere>";

/// Members through which syntax reaches a value. Preludes declare them as fields.
pub mod member {
    /// What runs when the value is called.
    pub const CALL: &str = "()";
    /// What a loop over it gives.
    pub const ITEM: &str = "__item";
    /// What indexing gives.
    pub const AT: &str = "__at";
    /// What awaiting or unwrapping gives.
    pub const VALUE: &str = "__value";
    /// Where members that it lacks are looked for, as with a smart pointer.
    pub const TARGET: &str = "__target";
}

pub struct Typing {
    /// A file name of the language, and declarations of as much of its standard library as passes values through.
    pub prelude: (&'static str, &'static str),
    /// The prelude's class for arrays.
    pub array: &'static str,
    /// Methods of one name with other parameters are other methods.
    pub overloads: bool,
    /// A class's members, inherited ones too, are in scope in its body.
    pub implicit_this: bool,
    /// A field and a method may have one name.
    pub methods_apart: bool,
    /// Having an interface's methods is implementing it.
    pub structural: bool,
    /// A package is a folder, whatever it calls itself.
    pub folder_packages: bool,
}

impl Typing {
    pub fn namespace_key(&self, namespace: &str) -> String {
        [self.prelude.0, " namespace:", namespace].concat()
    }

    /// The namespace, if a file declares it or one inside it.
    pub(crate) fn known_namespace(&self, name: &str, manifest: &dyn Manifest) -> Option<Module> {
        (name.is_empty() || manifest.is_provided(&self.namespace_key(name))).then(|| Module::Namespace(name.to_owned()))
    }

    pub(crate) fn inner_namespace(&self, parent: &Module, name: &str, manifest: &dyn Manifest) -> Option<Module> {
        let Module::Namespace(outer) = parent else { return None };
        self.known_namespace([outer, ".", name].concat().trim_start_matches('.'), manifest)
    }

    pub fn member_key(&self, namespace: &str, name: &str) -> String {
        [self.prelude.0, " member:", namespace, " ", name].concat()
    }

    /// `path` is that of the extension's file, or of the extended type's.
    pub fn extension_key(&self, path: &str, kind: ExtensionKind, name: &str) -> String {
        let within = if self.folder_packages { crate::paths::folder(path) } else { "" };
        [self.prelude.0, if kind == ExtensionKind::Method { " method:" } else { " type:" }, within, " ", name].concat()
    }

    /// For the interfaces that ask for a method of this name.
    pub fn interface_key(&self, method: &str) -> String {
        [self.prelude.0, " interface:", method].concat()
    }

    /// The namespace that a package declared as `name` in `path` belongs to.
    pub fn namespace(&self, path: &str, name: &str) -> String {
        if self.folder_packages { [crate::paths::folder(path), name].concat() } else { name.to_owned() }
    }

    /// The keys under which other files find a file's packages, extensions and interfaces.
    pub fn provides(&self, path: &str, facts: &Facts) -> Vec<String> {
        let mut keys = Vec::new();
        for package in &facts.packages {
            let namespace = self.namespace(path, facts.text(package.name));
            let outer =
                namespace.match_indices('.').map(|(dot, _)| &namespace[..dot]).filter(|_| !self.folder_packages);
            keys.extend(outer.chain([&*namespace]).map(|namespace| self.namespace_key(namespace)));
            let names = facts.bindings_in(package.scope).iter().map(|binding| facts.text(binding.name));
            keys.extend(names.map(|name| self.member_key(&namespace, name)));
        }
        keys.extend(facts.extensions.iter().map(|it| self.extension_key(path, it.kind, facts.text(it.name))));
        if self.structural {
            let methods =
                facts.defs.iter().filter(|def| def.role == Role::Function && def.traits.has(Traits::ABSTRACT));
            keys.extend(methods.map(|def| self.interface_key(facts.text(def.name))));
        }
        keys
    }
}
