//! Import statements.

use super::walker::Walker;
use crate::facts::{EdgeKind, Expr, ExprId, SiteKind};
use crate::tree::Node;

impl<'a> Walker<'a> {
    pub fn import(&mut self, node: Node<'a>) {
        for (path, alias) in node.fields("name").map(name_and_alias) {
            let module = self.module_named(path);
            self.site(SiteKind::To(EdgeKind::Imports), module, node);
            let top = path.split('.').next().unwrap_or(path);
            let value = if alias.is_some() || top == path { module } else { self.module_named(top) };
            self.bind_import(alias.unwrap_or(top), value, node);
        }
    }

    pub fn import_from(&mut self, node: Node<'a>) {
        let path = node.field_text("module_name");
        if node.has("wildcard_import") {
            let module = self.module_named(path);
            self.site(SiteKind::To(EdgeKind::Imports), module, node);
            self.facts.wildcard(self.here.scope, module);
        }
        for imported in node.fields("name") {
            let (name, alias) = name_and_alias(imported);
            let import = Expr::Import { module: self.facts.text(path), name: self.facts.text(name) };
            let value = self.facts.expr(import);
            self.site(SiteKind::To(EdgeKind::Imports), value, imported);
            if path.starts_with('.') {
                self.site(SiteKind::ToEndpoints(EdgeKind::ImportsSideEffect), value, imported);
            }
            self.bind_import(alias.unwrap_or(name), value, node);
        }
    }

    pub fn module_named(&mut self, path: &str) -> ExprId {
        let path = self.facts.text(path);
        self.facts.expr(Expr::Module(path))
    }

    fn bind_import(&mut self, name: &'a str, value: ExprId, statement: Node<'a>) {
        self.imports.insert(name, value);
        self.bind_definition(name, value, statement.end());
    }

    /// The top-level module from which `name` was imported, or the empty string.
    pub fn library_of(&self, name: &str) -> &str {
        let facts = self.facts.facts();
        match self.imports.get(name).map(|import| facts.expr(*import)) {
            Some(Expr::Module(module) | Expr::Import { module, .. }) => {
                facts.text(module).split('.').next().unwrap_or_default()
            }
            _ => "",
        }
    }
}

fn name_and_alias(node: Node<'_>) -> (&str, Option<&str>) {
    match node.field("alias") {
        Some(alias) => (node.field_text("name"), Some(alias.text())),
        None => (node.text(), None),
    }
}
