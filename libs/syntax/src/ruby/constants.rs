//! Constants. Each class and module is a namespace, which any file may add to.

use super::{SEMANTICS, State};
use crate::facts::{DefId, Expr, ExprId, ScopeId, Strength, is_test_path};
use crate::paths::nearest_of;
use crate::tree::Node;
use crate::walk::{Place, UNKNOWN, Walker};
use crate::{FileId, Manifest, Module};

const MAX_PATH_BYTES: usize = 300;

/// `specifier` is a dotted path, and then the namespaces in which it is tried before the top level.
pub fn namespace(specifier: &str, manifest: &dyn Manifest) -> Module {
    let (path, around) = specifier.split_once(' ').unwrap_or((specifier, ""));
    let mut tried = around.split_whitespace().map(|outer| [outer, ".", path].concat()).chain([path.to_owned()]);
    tried.find_map(|name| SEMANTICS.known_namespace(&name, manifest)).unwrap_or(Module::Missing)
}

/// The parts of a class are found from any one of them. A test that opens it again is not where it is declared.
pub fn homes(files: &[FileId], asker: FileId, manifest: &dyn Manifest) -> Vec<FileId> {
    let is_home = |file: &FileId| *file == asker || !is_test_path(manifest.path(*file));
    let homes: Vec<FileId> = files.iter().copied().filter(is_home).collect();
    if homes.is_empty() { nearest_of(files, asker, manifest).to_vec() } else { homes }
}

/// `A.B` for `::A::B`.
fn dotted(path: &str) -> String {
    path.trim_start_matches(':').replace("::", ".")
}

/// The constant that a name or a path such as `Admin::User` means here. It leaves a site at each name that is written.
pub fn named(walker: &mut Walker, path: &str) -> ExprId {
    if path.len() > MAX_PATH_BYTES {
        return UNKNOWN;
    }
    let State { constants, nesting, .. } = walker.state::<State>().clone();
    let Some((outer, last)) = path.rsplit_once("::") else {
        return walker.within(Place { scope: constants, ..walker.here }, |walker| walker.name(path, u32::MAX));
    };
    if outer.is_empty() {
        let top = Place { scope: ScopeId::default(), ..walker.here };
        return walker.within(top, |walker| walker.name(last, u32::MAX));
    }
    let around = if outer.starts_with(':') { "" } else { &nesting };
    let first = walker.quietly(|walker| walker.import([&dotted(outer), " ", around].concat().trim_end(), last));
    // It may be inherited, or a library's.
    let outer = named(walker, outer);
    let second = walker.facts.member(outer, last);
    let either = walker.facts.expr(Expr::Otherwise { first, second });
    walker.refer(either, last)
}

pub fn is_path(node: Node) -> bool {
    node.is("constant") || node.is("scope_resolution") && node.field("scope").is_none_or(is_path)
}

/// The full name of the namespace that `path` is defined in here, and its own name.
pub fn place_of<'a>(walker: &mut Walker, path: &'a str) -> (String, &'a str) {
    let current = walker.state::<State>().nesting.split(' ').next().unwrap_or_default().to_owned();
    match path.rsplit_once("::") {
        None => (current, path),
        Some((outer, name)) if outer.is_empty() || outer.starts_with(':') => (dotted(outer), name),
        Some((outer, name)) => ([&current, ".", &dotted(outer)].concat().trim_start_matches('.').to_owned(), name),
    }
}

/// Binds `name` in `namespace`, for all files.
pub fn bind(walker: &mut Walker, namespace: &str, name: &str, value: ExprId, declares: Option<DefId>) {
    let facts = walker.facts.facts();
    let known = facts.packages.iter().find(|package| facts.text(package.name) == namespace).map(|it| it.scope);
    let scope = known.unwrap_or_else(|| {
        let scope = walker.facts.scope(None, DefId::default());
        walker.facts.package(namespace, scope);
        scope
    });
    let strength = if declares.is_some() { Strength::Declared } else { Strength::Item };
    // A subclass inherits it.
    for scope in walker.here.members.into_iter().chain([scope]) {
        walker.bind_symbol(scope, name, value, strength, declares);
    }
}

/// Walks the body of the class or module with the full name `namespace`.
pub fn inside(walker: &mut Walker, namespace: &str, class: Option<ExprId>, walk: impl FnOnce(&mut Walker)) {
    let outer = walker.state::<State>().clone();
    let (constants, module) = (walker.facts.scope(Some(outer.constants), DefId::default()), walker.module(namespace));
    [module].into_iter().chain(class).for_each(|holder| walker.facts.wildcard(constants, holder));
    *walker.state() = State { constants, nesting: [namespace, " ", &outer.nesting].concat(), in_singleton: false };
    walk(walker);
    *walker.state() = outer;
}
