//! Import statements.

use super::rules::SETTINGS;
use super::state;
use crate::facts::{EdgeKind, Expr, ExprId, SiteKind};
use crate::tree::Node;
use crate::walk::Walker;

pub fn import(walker: &mut Walker, node: Node) {
    for (path, alias) in node.fields("name").map(name_and_alias) {
        let module = walker.module(path);
        walker.imported(module, node);
        let top = path.split('.').next().unwrap_or(path);
        let value = if alias.is_some() || top == path { module } else { walker.module(top) };
        bind(walker, alias.unwrap_or(top), value, node);
    }
}

pub fn import_from(walker: &mut Walker, node: Node) {
    let path = node.field_text("module_name");
    if node.has("wildcard_import") {
        let module = walker.module(path);
        walker.imported(module, node);
        walker.facts.wildcard_first(walker.here.scope, module);
    }
    for imported in node.fields("name") {
        let (name, alias) = name_and_alias(imported);
        let value = walker.import(path, name);
        walker.imported(value, imported);
        if path.starts_with('.') {
            walker.site(SiteKind::ToEndpoints(EdgeKind::ImportsSideEffect), value, imported);
        }
        bind(walker, alias.unwrap_or(name), value, node);
        if (path, name) == ("django.conf", "settings") {
            let modules = walker.module(SETTINGS);
            let both = walker.facts.union(&[modules, value]);
            walker.assign_item(alias.unwrap_or(name), both, node.end());
        }
    }
}

fn bind(walker: &mut Walker, name: &str, value: ExprId, statement: Node) {
    state(walker).imports.insert(name.to_owned(), value);
    walker.assign_item(name, value, statement.end());
}

/// The top-level module from which `name` was imported, or the empty string.
pub fn library_of<'w>(walker: &'w mut Walker, name: &str) -> &'w str {
    match state(walker).imports.get(name).copied().map(|import| walker.expr(import)) {
        Some(Expr::Module(module) | Expr::Import { module, .. }) => {
            walker.text(module).split('.').next().unwrap_or_default()
        }
        _ => "",
    }
}

fn name_and_alias(node: Node<'_>) -> (&str, Option<&str>) {
    match node.field("alias") {
        Some(alias) => (node.field_text("name"), Some(alias.text())),
        None => (node.text(), None),
    }
}
