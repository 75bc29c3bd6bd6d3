//! Classes, modules and methods.

use super::{State, constants, macros, routes, schema, views};
use crate::facts::{DefId, Expr, ExprId, ExtensionKind, NodeKind, ParameterKind, Role, ScopeId, Strength, Traits};
use crate::semantics::member;
use crate::tree::Node;
use crate::walk::{Function, NOTHING, Place, UNKNOWN, Walker, Written};

const DOC_BYTES: usize = 2000;

pub fn file(walker: &mut Walker, root: Node) {
    let (top, own) = (walker.module(""), walker.facts.scope(None, DefId::default()));
    walker.facts.package("", own);
    walker.facts.wildcard(ScopeId::default(), top);
    walker.here.scope = walker.inner_scope();
    walker.children(root);
    routes::loose(walker, root);
}

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    match node.kind() {
        "class" | "module" => class(walker, node, node.field_text("name"), node.field("body")),
        "singleton_class" if node.field_text("value") == "self" => {
            _ = in_singleton(walker, |walker| walker.field(node, "body"))
        }
        "method" => method(walker, node),
        "singleton_method" => {
            walker.field(node, "object");
            in_singleton(walker, |walker| method(walker, node))
        }
        "alias" => macros::alias(
            walker,
            node,
            node.field_text("name").trim_start_matches(':'),
            node.field_text("alias").trim_start_matches(':'),
        ),
        "assignment" if node.field("left").is_some_and(constants::is_path) => {
            constant(walker, node, node.field("right")?)
        }
        _ => return None,
    }
    Some(NOTHING)
}

pub fn in_singleton<T>(walker: &mut Walker, walk: impl FnOnce(&mut Walker) -> T) -> T {
    let outer = std::mem::replace(&mut walker.state::<State>().in_singleton, true);
    let result = walk(walker);
    walker.state::<State>().in_singleton = outer;
    result
}

/// The name under which a method that is defined here is bound.
pub fn key(walker: &mut Walker, name: &str) -> String {
    [if walker.state::<State>().in_singleton { member::OF_CLASS } else { "" }, name].concat()
}

fn constant(walker: &mut Walker, node: Node, written: Node) {
    let maker = (written.field_text("receiver"), written.field_text("method"));
    if matches!(maker, ("Struct" | "Class" | "Module", "new") | ("Data", "define")) {
        walker.settle(written.text_until(written.field("method").map_or(0, Node::end)));
        return class(walker, node, node.field_text("left"), written.field("block").and_then(|it| it.field("body")));
    }
    let value = walker.privately(|walker| walker.walk(written));
    let (namespace, name) = constants::place_of(walker, node.field_text("left"));
    let place = Place { is_public: walker.owner().role != Role::Function, ..walker.here };
    let declares =
        walker.within(place, |walker| walker.declaring(node, NodeKind::Constant, |walker| walker.symbol(name)));
    constants::bind(walker, &namespace, name, value, declares);
}

/// Defines the class or module that `node` opens, or that it assigns to `path`.
fn class(walker: &mut Walker, node: Node, path: &str, body: Option<Node>) {
    let (outer, name) = constants::place_of(walker, path);
    let full = [&outer, ".", name].concat().trim_start_matches('.').to_owned();
    let statements = || body.into_iter().flat_map(Node::children);
    // Most files open a module only to put a class in it. That declares nothing of the module.
    if node.is("module") && body.is_some() && statements().all(|it| matches!(it.kind(), "class" | "module")) {
        constants::named(walker, path);
        let prefix = walker.facts.text(&[walker.text(walker.here.prefix), path, "::"].concat());
        let place = Place { prefix, members: None, ..walker.here };
        return constants::inside(walker, &full, None, |walker| {
            _ = walker.within(place, |walker| walker.optional(body, UNKNOWN))
        });
    }
    let qualifier = &path[..path.len() - name.len()];
    qualifier.strip_suffix("::").filter(|it| !it.is_empty()).map(|outer| constants::named(walker, outer));
    let made = node.field("right").into_iter().flat_map(|call| call.inside("arguments"));
    let parent = node.inside("superclass").chain(made.filter(|it| constants::is_path(*it))).next();
    let header = |walker: &mut Walker| {
        let mut bases = Vec::new();
        constants::inside(walker, &full, None, |walker| {
            let calls = statements().filter(|it| matches!(it.field_text("method"), "include" | "prepend" | "extend"));
            for mixin in calls.flat_map(|call| call.inside("arguments")).filter(|it| constants::is_path(*it)) {
                let module = constants::named(walker, mixin.text());
                bases.insert(0, walker.instance(module, Vec::new()));
            }
        });
        bases.extend(schema::model(walker, node, name));
        let parent = parent.map(|parent| walker.walk(parent));
        bases.extend(parent.map(|parent| walker.instance(parent, Vec::new())));
        bases
    };
    let members = |walker: &mut Walker| {
        let (class, members) = (walker.facts.expr(Expr::Def(walker.here.owner)), walker.owner().scope);
        walker.extend(ExtensionKind::Part, &full, class, members, None);
        views::offer_helpers(walker, name, members);
        walker.here.scope = walker.facts.scope(Some(ScopeId::default()), walker.here.owner);
        let fields = node.field("right").or(parent).filter(|it| matches!(it.field_text("receiver"), "Struct" | "Data"));
        fields.into_iter().for_each(|call| macros::accessors(walker, call, true, true));
        constants::inside(walker, &full, Some(class), |walker| _ = walker.optional(body, UNKNOWN));
    };
    let prefix = walker.facts.text(&[walker.text(walker.here.prefix), qualifier.trim_start_matches(':')].concat());
    let class = walker
        .within(Place { prefix, ..walker.here }, |walker| walker.class(node, name, Traits::default(), header, members));
    constants::bind(walker, &outer, name, class, None);
}

fn method(walker: &mut Walker, node: Node) {
    let Some(written) = node.field("name") else { return };
    let name = written.field("name").unwrap_or(written).text();
    let is_static = walker.state::<State>().in_singleton;
    let function = Function { name, gives_body: true, ..Function::new(node) }
        .with(Traits::METHOD, walker.here.class.is_some() && name != "initialize")
        .with(Traits::CLASS_METHOD, is_static)
        .with(Traits::SPECIAL, written.is("operator"))
        .with(Traits::TEST, name.starts_with("test_"));
    // A method sees no variable from outside.
    let scope = walker.facts.scope(Some(ScopeId::default()), walker.here.owner);
    let value = walker
        .within(Place { scope, ..walker.here }, |walker| walker.function(function, |walker| prepare(walker, node)));
    let key = key(walker, written.text());
    match walker.here.class.map(|class| walker.def(class).scope) {
        Some(members) => walker.bind_in(members, &key, value, Strength::Item),
        None if walker.here.owner == DefId::default() => constants::bind(walker, "", written.text(), value, None),
        None => macros::bind_helper(walker, written.text(), value),
    }
    if let Expr::Def(def) = walker.expr(value) {
        views::render_implicitly(walker, def);
    }
}

fn prepare(walker: &mut Walker, node: Node) {
    let written = node.inside("parameters").filter(|it| !it.is("block_parameter"));
    for (parameter, written) in walker.owner().parameters.iter_mut().zip(written) {
        match written.kind() {
            "keyword_parameter" => parameter.kind = ParameterKind::KeywordOnly,
            "hash_splat_parameter" => parameter.kind = ParameterKind::Keywords,
            _ => {}
        }
    }
    for block in node.inside("parameters").filter(|it| it.is("block_parameter")) {
        walker.pattern(block.field("name"), UNKNOWN);
    }
}

pub fn parameters(list: Node<'_>) -> Vec<Written<'_>> {
    let written = list.children().filter(|node| !node.is("block_parameter")).map(|node| Written {
        default: node.field("value"),
        is_rest: matches!(node.kind(), "splat_parameter" | "forward_parameter"),
        ..Written::new(node, Some(node.field("name").unwrap_or(node)))
    });
    written.collect()
}

pub fn doc(node: Node) -> String {
    let above = node.source().get(..node.bytes_from_margin().0 as usize).unwrap_or_default().lines().rev();
    let mut lines: Vec<&str> = above.map_while(|line| line.trim().strip_prefix('#')).map(str::trim).take(200).collect();
    lines.reverse();
    let doc = lines.join("\n");
    doc[..doc.floor_char_boundary(DOC_BYTES)].to_owned()
}
