//! The named rules in which languages differ. The walker and the linker ask these, and never which language they have.

use crate::facts::{DefId, Expr, ExtensionKind, Facts, Role, Traits};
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
    /// Follows a property's name in that of its setter.
    pub const SETTER: &str = "=";
    /// Comes before the name of a member that a class has and its instances lack.
    pub const OF_CLASS: &str = "self.";
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scoping {
    /// A variable is declared, and holds to the end of its block.
    Block,
    /// Assigning to a name makes it a variable of the whole function, and a class's body is no scope of its methods.
    Function,
}

/// Declarations of a library's types that pass the source's own values through, such as an ORM's.
pub struct Stub {
    /// How the names of the library's modules start.
    pub libraries: &'static [&'static str],
    pub text: &'static str,
}

pub struct Semantics {
    /// Languages of one world see each other's declarations.
    pub world: &'static str,
    /// A file name of the language, and declarations of as much of its standard library as passes values through.
    pub prelude: (&'static str, &'static str),
    pub stubs: &'static [Stub],
    /// The prelude's class for arrays, if it has one.
    pub array: &'static str,
    /// The member that runs when a class is instantiated.
    pub constructor: &'static str,
    /// The members that call the function which they are taken from.
    pub invokers: &'static [&'static str],
    pub scoping: Scoping,

    /// Declared types are optional, so values are followed into and out of calls.
    pub follows_values: bool,
    /// An object may have members that its class does not declare.
    pub open_objects: bool,
    /// Any type, a library's too, may gain members in the source, so a member that is not found is unknown.
    pub open_types: bool,
    /// What a string or a number gives, by a method, an index or a loop, is plain data too.
    pub plain_data_stays_plain: bool,
    /// A library's fields and results are of the library's own types.
    pub closed_libraries: bool,
    /// A module is a value, which a receiver of unknown type may be.
    pub modules_are_values: bool,
    /// A capitalised name that nothing binds is a library's type.
    pub capitals_are_types: bool,

    /// Methods of one name with other parameters are other methods.
    pub overloads: bool,
    /// A call must give as many arguments as the function takes.
    pub checks_arity: bool,
    /// A class's members, inherited ones too, are in scope in its body.
    pub implicit_this: bool,
    /// A name that is not called never means a method.
    pub methods_are_not_values: bool,
    /// Other classes may declare methods for a type.
    pub extension_methods: bool,
    /// A class's own methods are apart from its instances', under names that start with [`member::OF_CLASS`].
    pub class_methods_apart: bool,
    /// A method that is read as a value is a getter, which runs.
    pub getters_are_properties: bool,
    /// A function or variable may be declared in one place and defined in another.
    pub declares_apart: bool,
    /// A macro is replaced by its text, so the code that uses one uses all that it does.
    pub macros_are_text: bool,
    /// The keys of a literal map are its members.
    pub keys_are_members: bool,
    /// `a["b"]` is `a.b`.
    pub index_names_member: bool,
    /// `f[T]` gives type arguments to `f`.
    pub index_applies_types: bool,

    /// A method takes the place of an inherited namesake, and does not just hide it.
    pub inherited_methods_dispatch: bool,
    /// So does a function that takes no receiver.
    pub statics_override: bool,
    /// So does a field.
    pub fields_override: bool,
    /// But only if their parameters are of the same types.
    pub overriding_compares_parameters: bool,
    /// A member may be named after its type, and before a static member the name means the type: `Color.Red`.
    pub members_share_type_names: bool,
    /// Inheriting from an abstract class is implementing it.
    pub abstract_is_interface: bool,
    /// Having an interface's methods is implementing it.
    pub implicit_interfaces: bool,

    /// A package is a folder, whatever it calls itself.
    pub folder_packages: bool,
    /// An annotation makes a test, in whichever file it is.
    pub tests_anywhere: bool,
    /// It describes data that other languages use under the same names.
    pub is_schema: bool,
}

impl Semantics {
    /// What a language starts from.
    pub const DEFAULT: Semantics = Semantics {
        world: "",
        prelude: ("", ""),
        stubs: &[],
        array: "",
        constructor: "constructor",
        invokers: &[],
        scoping: Scoping::Block,
        follows_values: false,
        open_objects: false,
        open_types: false,
        plain_data_stays_plain: false,
        closed_libraries: false,
        modules_are_values: false,
        capitals_are_types: false,
        overloads: false,
        checks_arity: true,
        implicit_this: false,
        methods_are_not_values: false,
        extension_methods: false,
        class_methods_apart: false,
        getters_are_properties: false,
        declares_apart: false,
        macros_are_text: false,
        keys_are_members: false,
        index_names_member: false,
        index_applies_types: false,
        inherited_methods_dispatch: true,
        statics_override: false,
        fields_override: false,
        overriding_compares_parameters: false,
        members_share_type_names: false,
        abstract_is_interface: false,
        implicit_interfaces: false,
        folder_packages: false,
        tests_anywhere: false,
        is_schema: false,
    };

    pub fn namespace_key(&self, namespace: &str) -> String {
        [self.world, " namespace:", namespace].concat()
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
        [self.world, " member:", namespace, " ", name].concat()
    }

    /// For the extensions that give the type `name` a `member`. `path` is that of the extension's file, or of the type's.
    pub fn extension_key(&self, path: &str, name: &str, member: &str) -> String {
        let within = if self.folder_packages { crate::paths::folder(path) } else { "" };
        [self.world, " type:", within, " ", name, " ", member].concat()
    }

    /// For the interfaces whose own methods, in the order of their names, are these. With `" …"` after them, for those
    /// that go on.
    pub fn interface_key(&self, methods: &str) -> String {
        [self.world, " interface:", methods].concat()
    }

    /// For the interfaces that take in one of this name.
    pub fn embedder_key(&self, interface: &str) -> String {
        [self.world, " embeds:", interface].concat()
    }

    /// The namespace that a package declared as `name` in `path` belongs to.
    pub fn namespace(&self, path: &str, name: &str) -> String {
        if self.folder_packages { [crate::paths::folder(path), name].concat() } else { name.to_owned() }
    }

    /// The keys under which other files find a file's packages, extensions and interfaces.
    pub fn provides(&self, path: &str, facts: &Facts) -> Vec<String> {
        let mut keys = Vec::new();
        let names_in = |scope| facts.bindings_in(scope).iter().map(|binding| facts.text(binding.name));
        for package in &facts.packages {
            let namespace = self.namespace(path, facts.text(package.name));
            let outer =
                namespace.match_indices('.').map(|(dot, _)| &namespace[..dot]).filter(|_| !self.folder_packages);
            keys.extend(outer.chain([&*namespace]).map(|namespace| self.namespace_key(namespace)));
            keys.extend(names_in(package.scope).map(|name| self.member_key(&namespace, name)));
        }
        for extension in &facts.extensions {
            let name = facts.text(extension.name);
            if extension.kind == ExtensionKind::Method {
                keys.push(self.extension_key(path, ANY_TYPE, name));
                continue;
            }
            let has_bases = match facts.expr(extension.target) {
                Expr::Def(part) => !facts.def(part).bases.is_empty(),
                _ => extension.base.is_some(),
            };
            let members = names_in(extension.scope).chain([ANY_MEMBER]).chain(has_bases.then_some(BASES));
            keys.extend(members.map(|member| self.extension_key(path, name, member)));
        }
        if self.implicit_interfaces {
            let interfaces = facts.def_ids().filter(|def| facts.def(*def).traits.contains(Traits::INTERFACE));
            interfaces.for_each(|interface| self.interface_keys(facts, interface, &mut keys));
        }
        keys
    }

    fn interface_keys(&self, facts: &Facts, interface: DefId, keys: &mut Vec<String>) {
        let is_method = |value| matches!(facts.expr(value), Expr::Def(def) if facts.def(def).role == Role::Function);
        let mut methods = String::new();
        for binding in facts.bindings_in(facts.def(interface).scope).iter().filter(|it| is_method(it.value)) {
            keys.push(self.interface_key(&[&methods, " …"].concat()));
            methods.extend([" ", facts.text(binding.name)]);
        }
        keys.push(self.interface_key(&methods));
        for base in &facts.def(interface).bases {
            if let Expr::InstanceOf(of) | Expr::Applied { of, .. } = facts.expr(*base)
                && let Expr::Name { name, .. } | Expr::Member { name, .. } = facts.expr(of)
            {
                keys.push(self.embedder_key(facts.text(name)));
            }
        }
    }
}

/// In an extension's key: the type of an extension method, every extension of a type, and those that give it a base.
pub const ANY_TYPE: &str = "<any>";
pub const ANY_MEMBER: &str = "<any>";
pub const BASES: &str = "<bases>";
