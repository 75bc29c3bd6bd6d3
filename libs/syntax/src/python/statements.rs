//! Statements and control flow.

use super::assignments::{assign, rebind};
use super::{DOC_BYTES, annotations, calls, definitions, docstring, frameworks, imports, literal};
use crate::facts::{
    DefId, ErrorHandling, Expr, ExprId, NodeKind, Role, ScopeId, SideEffects, SiteKind, Space, Strength,
};
use crate::tree::{Node, one_line};
use crate::walk::{NOTHING, UNKNOWN, Walker};

const CLASS_NAME_BYTES: usize = 120;

pub fn file(walker: &mut Walker, root: Node) {
    let doc = one_line(docstring(root).and_then(literal).unwrap_or_default(), DOC_BYTES);
    walker.owner().doc = walker.facts.text(&doc);
    body(walker, root);
    frameworks::finish(walker);
}

/// The body of a module, class or function, with its docstring.
pub fn body(walker: &mut Walker, body: Node) {
    let doc = docstring(body);
    doc.into_iter().for_each(|doc| walker.docstring(doc));
    let statements = || body.children().skip(usize::from(doc.is_some()));
    if let (Some(only), None) = (statements().next().filter(|it| it.is("return_statement")), statements().nth(1)) {
        walker.here.sole = only.first().map(Node::span).unwrap_or_default();
    }
    statements().for_each(|statement| _ = walker.walk(statement));
}

fn block(walker: &mut Walker, block: Option<Node>) {
    block.into_iter().for_each(|block| _ = walker.children(block));
}

fn errors(walker: &mut Walker) -> &mut ErrorHandling {
    walker.owner().errors.get_or_insert_default()
}

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    match node.kind() {
        "function_definition" | "class_definition" | "decorated_definition" => definitions::definition(walker, node),
        "import_statement" => imports::import(walker, node),
        "import_from_statement" => imports::import_from(walker, node),
        "return_statement" => {
            let value = node.first().map(|value| walker.walk(value));
            walker.owner().returns.extend(value);
        }
        "if_statement" | "elif_clause" | "while_statement" => conditional(walker, node),
        "for_statement" => walker.maybe(node.end(), |walker| {
            iteration(walker, node, node.field("right").map_or(node.start(), Node::end));
            block(walker, node.field("body"));
            block(walker, node.field("alternative"));
        }),
        "try_statement" => {
            errors(walker).has_try_catch |= node.has("except_clause");
            walker.children(node);
        }
        "except_clause" => walker.maybe(node.end(), |walker| handler(walker, node)),
        "with_statement" => {
            let items = node.children().filter(|child| child.is("with_clause")).flat_map(Node::children);
            items.filter_map(Node::first).for_each(|item| with_item(walker, item, node.has("async")));
            block(walker, node.field("body"));
        }
        "raise_statement" => raise(walker, node),
        "global_statement" | "nonlocal_statement" => outer_names(walker, node),
        "type_alias_statement" => {
            let (name, aliased) = (node.field_text("left").split('[').next()?, walker.type_in(node.field("right")));
            walker.declaring(node, NodeKind::TypeAlias, |walker| {
                walker.assign_declaring(name, aliased, 0, Strength::Assigned)
            });
        }
        "case_pattern" => pattern(walker, node),
        "assert_statement" => {
            walker.children(node);
            narrow(walker, node.first()?);
        }
        "block" | "case_clause" => _ = walker.maybe(node.end(), |walker| walker.children(node)),
        "future_import_statement" => walker.settle(node.text()),
        _ => return None,
    }
    Some(NOTHING)
}

fn conditional(walker: &mut Walker, node: Node) {
    let Some(condition) = node.field("condition") else { return };
    let is_main_guard = condition.text().contains("__name__") && condition.text().contains("__main__");
    if is_main_guard && walker.here.owner == DefId::default() && walker.owner().kind == NodeKind::File {
        walker.owner().kind = NodeKind::EntryPoint;
    }
    walker.walk(condition);
    if let Some(body) = node.field("consequence").or(node.field("body")) {
        walker.maybe(body.end(), |walker| {
            // What a script's main block assigns, no importer sees.
            walker.here.is_public &= !is_main_guard;
            narrow(walker, condition);
            walker.children(body);
        });
    }
    node.fields("alternative").for_each(|alternative| _ = walker.walk(alternative));
}

/// Applies `isinstance(name, Type)` to the rest of the block.
fn narrow(walker: &mut Walker, test: Node) {
    if test.is("boolean_operator") && test.field_text("operator") == "and" {
        return test.children().for_each(|operand| narrow(walker, operand));
    }
    let mut arguments = test.inside("arguments");
    if let ("isinstance", Some(subject), Some(class)) =
        (test.field_text("function"), arguments.next(), arguments.next())
        && walker.bound_in(walker.here.scope, subject.text()).is_some_and(|local| !local.is_item)
        && walker.here.owner != DefId::default()
    {
        let narrowed = annotations::values(walker, class.text(), test.start());
        rebind(walker, subject.text(), narrowed, test.end(), Strength::Narrowed);
    }
}

/// Binds the target of a `for` loop or clause from offset `at`.
pub fn iteration(walker: &mut Walker, node: Node, at: u32) {
    let (Some(target), Some(source)) = (node.field("left"), node.field("right")) else { return };
    let collection = walker.walk(source);
    walker.site(SiteKind::Iterate, collection, source);
    let element = walker.element(collection);
    assign(walker, target, element, at);
}

fn handler(walker: &mut Walker, clause: Node) {
    let caught = clause.first().filter(|first| !first.is("block"));
    let (class, alias) = caught.map(split_alias).unzip();
    let text = walker.facts.text(&one_line(class.map_or("Exception", Node::text), CLASS_NAME_BYTES));
    errors(walker).catches.push(text);
    errors(walker).silent_fail |= !clause.descendants().any(|node| node.is("raise_statement"));
    if let Some(class) = class {
        walker.walk(class);
        if let Some(alias) = alias.flatten().or(clause.field("alias")) {
            let error = annotations::values(walker, class.text(), clause.start());
            assign(walker, alias, error, alias.end());
        }
    }
    block(walker, clause.last().filter(|last| last.is("block")));
}

fn with_item(walker: &mut Walker, item: Node, is_async: bool) {
    let (manager, alias) = split_alias(item);
    let value = walker.walk(manager);
    for name in if is_async { ["__aenter__", "__aexit__"] } else { ["__enter__", "__exit__"] } {
        let method = walker.member(value, name);
        calls::implicit(walker, method, &[], manager);
    }
    if let Some(alias) = alias {
        let entered = walker.facts.expr(Expr::Entered(value));
        assign(walker, alias, entered, item.end());
    }
}

fn raise(walker: &mut Walker, node: Node) {
    let Some(raised) = node.first() else {
        errors(walker).propagates = true;
        return;
    };
    let text = walker.facts.text(&one_line(raised.field("function").unwrap_or(raised).text(), CLASS_NAME_BYTES));
    if !errors(walker).throws.contains(&text) {
        errors(walker).throws.push(text);
    }
    let value = walker.walk(raised);
    if !raised.is("call") {
        walker.site(SiteKind::Raise, value, raised);
    }
    walker.field(node, "cause");
}

fn outer_names(walker: &mut Walker, node: Node) {
    let is_global = node.is("global_statement");
    if is_global {
        walker.owner().side_effects.insert(SideEffects::MODIFIES_GLOBAL);
    }
    for name in node.children().map(Node::text) {
        let facts = walker.facts.facts();
        let mut outer = std::iter::successors(facts.scope(walker.here.scope).parent, |it| facts.scope(*it).parent);
        let holds = |scope: &ScopeId| {
            facts.def(facts.scope(*scope).owner).role == Role::Function && walker.bound_in(*scope, name).is_some()
        };
        let scope = outer.find(|scope| !is_global && holds(scope)).unwrap_or_default();
        if scope != walker.here.scope {
            walker.reach_out(name, scope);
        }
        walker.name(name, u32::MAX);
    }
}

/// A `case` pattern: a class in it is used, with its fields, and a bare name captures something unknown.
fn pattern(walker: &mut Walker, node: Node) {
    match node.kind() {
        "class_pattern" if let Some(name) = node.first() => {
            let class = walker.dotted(Space::Value, name.text(), name.start());
            let instance = walker.instance(class, Vec::new());
            for part in node.children().skip(1).flat_map(Node::children) {
                let field = part.first().filter(|_| part.is("keyword_pattern"));
                field.into_iter().for_each(|field| _ = walker.member(instance, field.text()));
                pattern(walker, part);
            }
        }
        "dotted_name" if node.text().contains('.') => _ = walker.dotted(Space::Value, node.text(), node.start()),
        "identifier" if walker.is_read(node) => {}
        "dotted_name" | "identifier" => walker.assign_declaring(node.text(), UNKNOWN, node.end(), Strength::Assigned),
        _ => node.children().for_each(|part| pattern(walker, part)),
    }
}

/// `value as alias`, or a value alone.
fn split_alias(node: Node<'_>) -> (Node<'_>, Option<Node<'_>>) {
    match node.first().filter(|_| node.is("as_pattern")) {
        Some(value) => (value, node.field("alias").and_then(Node::first)),
        None => (node, None),
    }
}
