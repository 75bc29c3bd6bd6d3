//! What Python's web, data and messaging libraries make of plain definitions and calls. These rules go by names, so
//! each asks for enough context to leave ordinary code alone.

mod data;
mod messaging;
mod migrations;
mod models;
mod relations;
mod rest;
mod settings;
mod web;

pub use data::framework_subscript as subscript;
use data::{data_access, data_resource};
use messaging::{messaging_call, messaging_decorator};
use models::{finish_model, model_field, table_mapping};
pub use relations::related;
use rustc_hash::FxHashMap;
pub use web::finish_web as finish;
use web::{application, web_call, web_decorator};

use super::calls::Call;
use super::definitions::Decorator;
use super::state;
use crate::facts::{DefId, EdgeKind, ExprId, NodeKind};
use crate::tree::Node;
use crate::walk::Walker;

#[derive(Default)]
pub struct Frameworks {
    endpoints: Vec<DefId>,
    /// Middleware that guards every endpoint of the file, with its line.
    guards: Vec<(ExprId, u32)>,
    /// The kinds of the file's classes, by name.
    classes: FxHashMap<String, (DefId, NodeKind)>,
    /// The tables that classes name.
    tables: FxHashMap<DefId, String>,
    /// Each class's columns, with their lines.
    columns: FxHashMap<DefId, Vec<(String, u32)>>,
    /// Annotations in the signatures of route handlers.
    route_types: Vec<String>,
}

fn frameworks(walker: &mut Walker) -> &mut Frameworks {
    &mut state(walker).frameworks
}

/// Gives the resource that the call returns, if it makes one.
pub fn call(walker: &mut Walker, call: &Call) -> Option<ExprId> {
    web_call(walker, call);
    migrations::operation(walker, call);
    messaging_call(walker, call);
    data_access(walker, call);
    data_resource(walker, call)
}

pub fn assignment(walker: &mut Walker, target: Node, value: Node) {
    application(walker, value);
    web::middleware_setting(walker, target, value);
    migrations::revision(walker, target, value);
    table_mapping(walker, target, value);
    model_field(walker, target, value);
    relations::accessors(walker, target, value);
}

pub fn function(walker: &mut Walker, def: DefId, node: Node, decorators: &[Decorator]) {
    for decorator in decorators {
        web_decorator(walker, def, node, decorator, decorators);
        messaging_decorator(walker, def, node, decorator);
        rest::action(walker, def, decorator);
        // Every test of the file depends on a fixture that none needs to ask for.
        if decorator.name() == "fixture" && decorator.node.text().contains("autouse=True") {
            walker.facts.edge(DefId::default(), EdgeKind::References, def, decorator.node.line());
        }
    }
}

/// Call inside the class, after its body.
pub fn class(walker: &mut Walker, name: &str, bases: &[&str], header: Node, decorators: &[Decorator]) {
    let has_hook = ["process_request", "process_response", "process_view", "process_exception"];
    let inherited: Vec<NodeKind> =
        bases.iter().filter_map(|base| Some(frameworks(walker).classes.get(*base)?.1)).collect();
    let inherits = |kind| inherited.contains(&kind);
    let based_on = |names: &[&str]| bases.iter().any(|base| names.contains(base));
    let kind = if name.to_lowercase().contains("middleware")
        || has_hook.iter().any(|hook| walker.bound_in(walker.here.scope, hook).is_some())
    {
        NodeKind::Middleware
    } else if based_on(&["Model", "SQLModel", "DeclarativeBase"]) || inherits(NodeKind::Model) {
        NodeKind::Model
    } else if based_on(&["BaseModel", "Schema", "TypedDict"])
        || inherits(NodeKind::Schema)
        || decorators.iter().any(|decorator| decorator.name() == "dataclass")
    {
        NodeKind::Schema
    } else {
        NodeKind::Class
    };
    if walker.owner().kind == NodeKind::Class {
        walker.owner().kind = kind;
    }
    finish_model(walker, name, header);
    rest::view_set(walker, bases);
    rest::resource(walker, bases, decorators);
    settings::class(walker, bases, header);
    if walker.owner().kind == NodeKind::Model {
        walker.facts.set(super::rules::MODEL, name);
    }
    let class = (walker.here.owner, walker.owner().kind);
    frameworks(walker).classes.insert(name.to_owned(), class);
}

/// The name that a chain of attributes, calls and subscripts starts from.
fn root_of(mut node: Node<'_>) -> Node<'_> {
    while let Some(inner) = node.first().filter(|_| matches!(node.kind(), "attribute" | "call" | "subscript")) {
        node = inner;
    }
    node
}

/// A string literal, or those of a list or tuple.
fn literals(node: Node<'_>) -> Vec<&str> {
    std::iter::once(node).chain(node.children()).filter_map(super::literal).collect()
}
