//! Imports and exports, of both ES modules and CommonJS.

use super::declarations::{class, named_function, statements};
use super::{State, is_function, unquoted};
use crate::facts::{DefId, Expr, ExprId, NodeKind, ScopeId, Strength};
use crate::semantics::member;
use crate::tree::Node;
use crate::walk::{UNKNOWN, Walker};

pub fn file(walker: &mut Walker, root: Node) {
    let exports = walker.facts.scope(None, DefId::default());
    walker.facts.export_from(exports);
    statements(walker, root);
}

pub fn script(walker: &mut Walker, root: Node) {
    walker.state::<State>().stores_declare = true;
    file(walker, root);
}

fn imported_name(walker: &mut Walker, source: Node, name: &str, node: Node) -> ExprId {
    let import = walker.import(unquoted(source), name);
    walker.imported(import, node);
    // Prisma's client is generated, and has a type for each model of the schema.
    if unquoted(source).contains("prisma/client") {
        let first = walker.import(crate::PRISMA_SCHEMAS, name);
        return walker.facts.expr(Expr::Otherwise { first, second: import });
    }
    import
}

fn imported_module(walker: &mut Walker, source: Node) -> ExprId {
    let module = walker.module(unquoted(source));
    walker.imported(module, source)
}

pub fn import(walker: &mut Walker, node: Node) {
    let clause = node.child("import_require_clause").unwrap_or(node);
    let Some(source) = clause.field("source") else { return };
    let Some(names) = node.child("import_clause") else {
        let module = imported_module(walker, source);
        return clause
            .child("identifier")
            .into_iter()
            .for_each(|name| walker.bind(name.text(), module, Strength::Item));
    };
    for part in names.children() {
        let written: Vec<Node> = if part.is("named_imports") { part.children().collect() } else { vec![part] };
        for written in written {
            let value = match written.kind() {
                "namespace_import" => imported_module(walker, source),
                "identifier" => {
                    let import = walker.import(unquoted(source), "default");
                    let import = walker.refer(import, written.text());
                    walker.imported(import, written)
                }
                _ => imported_name(walker, source, written.field("name").map_or("default", unquoted), written),
            };
            walker.bind(written.last().unwrap_or(written).text(), value, Strength::Item);
        }
    }
}

fn bind_export(walker: &mut Walker, name: &str, value: ExprId) {
    // A namespace's names are all its members already.
    if walker.here.scope == ScopeId::default() {
        walker.bind_in(walker.facts.facts().exports, name, value, Strength::Item);
    }
}

pub fn export(walker: &mut Walker, node: Node) {
    walker.note_all(node);
    if let Some(declaration) = node.field("declaration") {
        walker.walk(declaration);
        let declaration = declaration.first().filter(|_| declaration.is("ambient_declaration")).unwrap_or(declaration);
        let holders = declaration.children().filter(|it| it.is("variable_declarator")).chain([declaration]);
        let patterns = holders.filter_map(|holder| holder.field("name"));
        let names = patterns.flat_map(|pattern| pattern.descendants().chain([pattern]));
        for name in names.filter(|name| name.kind().contains("identifier") && name.field_name() != "key") {
            let value = walker.name(name.text(), name.start());
            bind_export(walker, if node.has("default") { "default" } else { name.text() }, value);
        }
    } else if let Some(clause) = node.child("export_clause") {
        for specifier in clause.children() {
            let name = specifier.field("name").map_or("", unquoted);
            let value = match node.field("source") {
                Some(source) => imported_name(walker, source, name, specifier),
                None => {
                    let value = walker.name(name, specifier.start());
                    walker.imported(value, specifier)
                }
            };
            bind_export(walker, specifier.field("alias").map_or(name, unquoted), value);
        }
    } else if let Some(source) = node.field("source") {
        let module = imported_module(walker, source);
        match node.child("namespace_export").and_then(Node::first) {
            Some(name) => bind_export(walker, unquoted(name), module),
            None => walker.facts.wildcard(walker.facts.facts().exports, module),
        }
    } else if let Some(written) = node.last() {
        let value = exported_value(walker, node, "default", written);
        if !node.has("default") {
            export_whole(walker, value);
        } else if walker.here.scope == ScopeId::default() {
            export_value(walker, node, "default", written, value);
            // The statement uses the name, and importers still lead to what it names.
            if written.is("identifier") {
                walker.declaring(node, NodeKind::Constant, |walker| walker.symbol("default"));
            }
        }
    }
}

fn exported_value(walker: &mut Walker, holder: Node, name: &str, written: Node) -> ExprId {
    let name = written.field("name").map_or(name, Node::text);
    match written.kind() {
        "class" => class(walker, written, name),
        _ if is_function(written) => named_function(walker, holder, name, written, UNKNOWN),
        _ => walker.walk(written),
    }
}

/// Exports `value` as `name`, which is a symbol of its own unless it only repeats another.
fn export_value(walker: &mut Walker, holder: Node, name: &str, written: Node, value: ExprId) {
    let is_own =
        !written.is("identifier") && !matches!(walker.expr(value), Expr::Def(_)) && !is_imported(walker, value);
    let declares = is_own.then(|| walker.declaring(holder, NodeKind::Constant, |walker| walker.symbol(name))).flatten();
    walker.bind_symbol(walker.facts.facts().exports, name, value, Strength::Item, declares);
}

/// Whether `value` is a module that is required, or a member of one.
pub fn is_imported(walker: &Walker, value: ExprId) -> bool {
    match walker.expr(value) {
        Expr::Member { of, .. } => matches!(walker.expr(of), Expr::Module(_)),
        other => matches!(other, Expr::Module(_)),
    }
}

/// The module is this value.
fn export_whole(walker: &mut Walker, value: ExprId) {
    let exports = walker.facts.facts().exports;
    ["default", member::CALL].into_iter().for_each(|name| walker.bind_in(exports, name, value, Strength::Item));
    walker.facts.wildcard(exports, value);
}

/// Walks an assignment to `module.exports` or one of its members, if that is what it is.
pub fn common_export(walker: &mut Walker, node: Node, target: Node, written: Node) -> Option<ExprId> {
    if target.text() == "module.exports" {
        let value = exported_value(walker, node, "default", written);
        export_whole(walker, value);
        return Some(value);
    }
    let name =
        matches!(target.field_text("object"), "exports" | "module.exports").then(|| target.field_text("property"))?;
    let value = exported_value(walker, node, name, written);
    export_value(walker, node, name, written, value);
    Some(value)
}
