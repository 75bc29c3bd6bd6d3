//! Namespaces, imports, types and members.

use super::docblock::Docblock;
use super::{State, eloquent, literal, routes};
use crate::facts::{DefId, Expr, ExprId, NodeKind, ScopeId, Space, Span, Strength, Traits};
use crate::semantics::member;
use crate::tree::Node;
use crate::walk::{Function, NOTHING, PLAIN, Place, UNKNOWN, Walker, Written};

const MAX_NAME_BYTES: usize = 300;

pub fn file(walker: &mut Walker, root: Node) {
    enter_namespace(walker, "");
    let mut statements = Vec::new();
    for statement in root.children() {
        if statement.is("namespace_definition") {
            routes::declare(walker, std::mem::take(&mut statements));
            walker.settle(statement.field_text("name"));
            walker
                .facts
                .frame(Span { end: statement.field("body").map_or(statement.end(), Node::start), ..statement.span() });
            enter_namespace(walker, &statement.field_text("name").replace('\\', "."));
            statement.inside("body").for_each(|inner| _ = walker.walk(inner));
        } else {
            walker.walk(statement);
        }
        statements.push(statement);
    }
    routes::declare(walker, statements);
}

/// A name is the file's own import, or else the namespace's, or else global.
pub fn enter_namespace(walker: &mut Walker, name: &str) {
    let (global, root) = (walker.facts.scope(None, DefId::default()), walker.module(""));
    walker.facts.wildcard(global, root);
    walker.here.scope = walker.facts.scope(Some(global), DefId::default());
    walker.enter_package(name, name);
    let (package, imports) = (walker.here.scope, walker.inner_scope());
    walker.here.scope = imports;
    walker.here.scope = walker.inner_scope();
    *walker.state() = State { package, imports, global };
}

/// The class, function or constant that `written` names.
pub fn name(walker: &mut Walker, space: Space, written: &str) -> ExprId {
    if written.len() > MAX_NAME_BYTES {
        return UNKNOWN;
    }
    let Some((outer, last)) = written.rsplit_once('\\') else {
        let scope = if space == Space::Type { walker.here.scope } else { walker.state::<State>().imports };
        return walker.within(Place { scope, ..walker.here }, |walker| walker.name_in(space, written, u32::MAX));
    };
    match outer.strip_prefix('\\') {
        _ if outer.is_empty() => {
            let scope = walker.state::<State>().global;
            walker.within(Place { scope, ..walker.here }, |walker| walker.name_in(space, last, u32::MAX))
        }
        Some(absolute) => {
            walker.settle(absolute);
            let module = walker.module(&absolute.replace('\\', "."));
            walker.member_in(space, module, last)
        }
        None => {
            let outer = name(walker, Space::Type, outer);
            walker.member_in(space, outer, last)
        }
    }
}

/// The class that `written` names, where `self`, `static` and `parent` are names too.
pub fn class_named(walker: &mut Walker, written: &str) -> ExprId {
    let class = match written {
        "self" => walker.here.class.map_or(UNKNOWN, |class| walker.facts.expr(Expr::Def(class))),
        "static" | "$this" => walker.facts.expr(Expr::TypeOf(walker.here.this)),
        "parent" => walker.superclass(),
        _ => return name(walker, Space::Type, written),
    };
    walker.settle(written);
    class
}

pub fn named_type(walker: &mut Walker, written: &str, arguments: Vec<ExprId>) -> ExprId {
    let class = class_named(walker, written);
    // A method that is declared to give `self` nearly always gives `$this`.
    if matches!(written, "self" | "static" | "$this") { walker.here.this } else { walker.instance(class, arguments) }
}

pub fn read_type(walker: &mut Walker, node: Node) -> ExprId {
    match node.kind() {
        "named_type" | "name" | "qualified_name" | "relative_name" => named_type(walker, node.text(), Vec::new()),
        "primitive_type" => match node.text() {
            "void" | "null" | "false" => NOTHING,
            "static" => walker.here.this,
            "mixed" | "object" | "callable" | "array" | "iterable" => UNKNOWN,
            _ => PLAIN,
        },
        "bottom_type" => NOTHING,
        _ => {
            let branches = walker.types(node.children());
            walker.facts.union(&branches)
        }
    }
}

fn import(walker: &mut Walker, node: Node) {
    let group = node.child("namespace_name").map_or("", Node::text);
    walker.settle(group);
    for clause in node.field("body").unwrap_or(node).children().filter(|it| it.is("namespace_use_clause")) {
        let path = clause.first().map_or("", Node::text);
        let (outer, last) = path.rsplit_once('\\').unwrap_or(("", path));
        walker.settle(outer);
        let namespace = [group, "\\", outer].concat().trim_matches('\\').replace('\\', ".");
        let space = match clause.field("type").or(node.field("type")).map(Node::text) {
            Some("function") => Space::Method,
            Some(_) => Space::Value,
            None => Space::Type,
        };
        let value = match space {
            _ if namespace.is_empty() => {
                let scope = walker.state::<State>().global;
                walker.within(Place { scope, ..walker.here }, |walker| walker.name_in(space, last, u32::MAX))
            }
            Space::Method => {
                let module = walker.module(&namespace);
                walker.member_in(space, module, last)
            }
            _ => walker.import(&namespace, last),
        };
        walker.imported(value, clause);
        let imports = walker.state::<State>().imports;
        walker.bind_in(imports, clause.field("alias").map_or(last, Node::text), value, Strength::Item);
    }
}

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    match node.kind() {
        "namespace_use_declaration" => import(walker, node),
        "class_declaration" | "interface_declaration" | "trait_declaration" | "enum_declaration" => {
            let (name, package) = (node.field_text("name"), walker.state::<State>().package);
            let class = class(walker, node, name);
            walker.bind_in(package, name, class, Strength::Item);
        }
        "function_definition" => {
            let (value, package) = (function(walker, Function::new(node)), walker.state::<State>().package);
            walker.bind_in(package, node.field_text("name"), value, Strength::Item);
        }
        "method_declaration" => method(walker, node),
        "property_declaration" => {
            node.children().filter(|it| it.is("property_element")).for_each(|it| property(walker, node, it))
        }
        "const_declaration" => {
            walker.declared(node.field("type"));
            for element in node.children().filter(|it| it.is("const_element")) {
                let value = walker.privately(|walker| walker.optional(element.children().nth(1), UNKNOWN));
                constant(walker, node, element.first().map_or("", Node::text), value);
            }
        }
        "enum_case" => {
            walker.privately(|walker| walker.field(node, "value"));
            let this = walker.here.this;
            walker.declaring(node, NodeKind::EnumMember, |walker| walker.variable(node.field_text("name"), this, 0));
        }
        // `use Greets { hello as greet; }`. The traits themselves are bases.
        "use_declaration" => {
            for clause in node.descendants().filter(|it| it.is("use_as_clause")) {
                let (Some(old), Some(new)) = (clause.first(), clause.last()) else { continue };
                if new.is("name") && old.is("name") && new.start() > old.start() {
                    let inherited = walker.superclass();
                    let value = walker.member_in(Space::Method, inherited, old.text());
                    walker.bind(new.text(), value, Strength::Item);
                }
            }
        }
        "declare_statement" => node.descendants().for_each(|it| walker.settle(it.text())),
        _ => return None,
    }
    Some(NOTHING)
}

pub fn constant(walker: &mut Walker, node: Node, name: &str, value: ExprId) {
    let members = walker.here.members.or(Some(walker.state::<State>().package));
    let is_public = walker.owner().role != crate::facts::Role::Function;
    walker.within(Place { members, is_public, ..walker.here }, |walker| {
        walker.declaring(node, NodeKind::Constant, |walker| walker.variable(name, value, 0))
    });
}

pub fn class(walker: &mut Walker, node: Node, name: &str) -> ExprId {
    let traits = Traits::default()
        .with(Traits::INTERFACE, node.is("interface_declaration"))
        .with(Traits::ABSTRACT, node.has("abstract_modifier"));
    let doc = Docblock::above(node);
    let bases = |walker: &mut Walker| {
        doc.bind_templates(walker);
        // A trait's members come before those that are inherited.
        let used = node.inside("body").filter(|it| it.is("use_declaration"));
        let clauses =
            used.chain(node.children().filter(|it| matches!(it.kind(), "base_clause" | "class_interface_clause")));
        let written = clauses.flat_map(Node::children).filter(|it| it.kind().ends_with("name"));
        let base = |it: Node| {
            let arguments = doc.base_arguments(walker, it.text());
            named_type(walker, it.text(), arguments)
        };
        let mut bases: Vec<ExprId> = written.map(base).collect();
        bases.extend(doc.tags("mixin").map(|mixin| Docblock::read(walker, mixin).0).collect::<Vec<_>>());
        if node.is("enum_declaration") {
            bases.push(walker.named_type("BackedEnum", Vec::new()));
        }
        bases
    };
    walker.class(node, name, traits, bases, |walker| {
        // The constructor may declare fields, and methods store values in them.
        let is_first = |it: &Node| !it.is("method_declaration") || it.field_text("name") == "__construct";
        let (first, rest): (Vec<Node>, Vec<Node>) = node.inside("body").partition(is_first);
        first.into_iter().chain(rest).for_each(|member| _ = walker.walk(member));
        doc.declare_members(walker, node);
        eloquent::model(walker, node);
        routes::attributed(walker, node);
    })
}

fn property(walker: &mut Walker, declaration: Node, element: Node) {
    let declared = walker.declared(declaration.field("type"));
    let declared = Docblock::above(declaration).refine(walker, "var", "", declared);
    let value = walker.privately(|walker| {
        declaration.child("property_hook_list").map(|hooks| walker.block(|walker| walker.walk(hooks)));
        walker.optional(element.field("default_value"), UNKNOWN)
    });
    walker.note_all(declaration);
    // With neither a type nor a value, what the methods store will tell.
    let value = if element.field("default_value").is_some() { value } else { NOTHING };
    let value = walker.typed(declared, declaration.field("type"), value);
    let name = element.field_text("name").trim_start_matches('$');
    walker.declaring(declaration, NodeKind::Field, |walker| walker.variable(name, value, 0));
}

fn method(walker: &mut Walker, node: Node) {
    let (name, doc) = (node.field_text("name"), Docblock::above(node));
    let is_public = node.child("visibility_modifier").is_none_or(|it| it.text() == "public");
    let written = Function::new(node)
        .with(Traits::METHOD, name != "__construct")
        .with(Traits::CLASS_METHOD, node.has("static_modifier"))
        .with(Traits::ABSTRACT, node.field("body").is_none())
        .with(Traits::SPECIAL, name.starts_with("__") && name != "__construct")
        .with(Traits::TEST, is_public && name.starts_with("test") || doc.tags("test").next().is_some());
    let value = function(walker, written);
    walker.bind(name, value, Strength::Item);
    let Expr::Def(def) = walker.expr(value) else { return };
    let parameters = node.inside("parameters").zip(walker.def(def).parameters.clone());
    for (written, parameter) in parameters.filter(|(it, _)| it.is("property_promotion_parameter")) {
        let name = written.field_text("name").trim_start_matches(['&', '$']);
        walker.note_all(written);
        walker.declaring(written, NodeKind::Field, |walker| {
            walker.variable(name, parameter.declared.unwrap_or_default(), 0)
        });
    }
    let result = walker.def(def).result.unwrap_or_default();
    match name {
        "__invoke" => walker.bind(member::CALL, value, Strength::Item),
        "offsetGet" => walker.bind(member::AT, result, Strength::Declared),
        "current" => walker.bind(member::ITEM, result, Strength::Declared),
        "getIterator" => {
            let item = walker.element(result);
            walker.bind(member::ITEM, item, Strength::Declared)
        }
        _ => eloquent::method(walker, node, def),
    }
}

/// Defines a function that sees no variable from outside. Its docblock may say more than its types do.
fn function(walker: &mut Walker, written: Function) -> ExprId {
    let (node, doc) = (written.node, Docblock::above(written.node));
    let scope = if walker.here.members.is_some() { walker.here.scope } else { walker.state::<State>().imports };
    let prepare = |walker: &mut Walker| {
        doc.bind_templates(walker);
        for (index, parameter) in parameters_of(node).enumerate() {
            let (name, known) = (parameter.pattern.map_or("", Node::text), walker.owner().parameters[index].declared);
            let mut refined = doc.refine(walker, "param", name, known);
            if refined != known {
                refined = refined.map(|each| if parameter.is_rest { walker.array_of(each) } else { each });
                walker.owner().parameters[index].declared = refined;
                walker.variable(name, refined.unwrap_or_default(), parameter.node.end());
            }
        }
        let known = walker.owner().result;
        walker.owner().result = doc.refine(walker, "return", "", known);
        let attributes = node.field("attributes").into_iter().flat_map(Node::descendants);
        let providers = attributes.filter(|it| it.is("attribute") && it.text().starts_with("DataProvider("));
        let providers = providers.filter_map(|it| literal(it.inside("parameters").next()?));
        for provider in doc.tags("dataProvider").filter_map(|it| it.split_whitespace().next()).chain(providers) {
            walker.member_in(Space::Method, walker.here.this, provider);
        }
    };
    walker.within(Place { scope, ..walker.here }, |walker| {
        walker.function(Function { gives_body: false, ..written }, prepare)
    })
}

fn parameters_of(function: Node<'_>) -> impl Iterator<Item = Written<'_>> {
    function.field("parameters").into_iter().flat_map(parameters)
}

pub fn parameters(list: Node<'_>) -> Vec<Written<'_>> {
    let written = list.children().map(|node| Written {
        default: node.field("default_value"),
        is_rest: node.is("variadic_parameter"),
        is_each: node.is("variadic_parameter"),
        ..Written::new(node, node.field("name").and_then(|name| name.descendants().last()))
    });
    written.collect()
}

pub fn attributes(walker: &mut Walker, node: Node) {
    for attribute in node.inside("attributes").flat_map(Node::children) {
        let name = attribute.first().map_or("", Node::text);
        class_named(walker, name);
        for argument in attribute.inside("parameters") {
            let is_provider = name == "DataProvider";
            argument.last().filter(|_| !is_provider).map(|value| walker.privately(|walker| walker.walk(value)));
        }
        // A parameter's are those of the field that it may declare.
        if !node.kind().ends_with("parameter") || walker.here.members.is_some() {
            walker.note(&attribute.text().replace('\\', "."), attribute);
        }
    }
}

/// The scope of the members of the class that is being walked.
pub fn members(walker: &Walker) -> Option<ScopeId> {
    walker.here.class.map(|class| walker.def(class).scope)
}
