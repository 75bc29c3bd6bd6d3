//! What Python's web, data and messaging libraries make of plain definitions and calls. These rules go by names, so
//! each asks for enough context to leave ordinary code alone.

mod data;
mod messaging;
mod models;
mod web;

use rustc_hash::FxHashMap;

use super::calls::Call;
use super::definitions::Decorator;
use super::walker::Walker;
use crate::facts::{DefId, EdgeKind, ExprId, NodeKind};
use crate::tree::Node;

#[derive(Default)]
pub struct Frameworks<'a> {
    endpoints: Vec<DefId>,
    /// Middleware that guards every endpoint of the file, with its line.
    guards: Vec<(ExprId, u32)>,
    /// The path prefix of each router or blueprint, by its variable.
    prefixes: FxHashMap<&'a str, &'a str>,
    /// The kinds of the file's classes, by name.
    classes: FxHashMap<&'a str, (DefId, NodeKind)>,
    /// The tables that classes name.
    tables: FxHashMap<DefId, &'a str>,
    /// Each class's columns, with their lines.
    columns: FxHashMap<DefId, Vec<(String, u32)>>,
    /// Annotations in the signatures of route handlers.
    route_types: Vec<&'a str>,
}

impl<'a> Walker<'a> {
    /// Gives the resource that the call returns, if it makes one.
    pub fn framework_call(&mut self, call: &Call<'a>) -> Option<ExprId> {
        self.web_call(call);
        self.messaging_call(call);
        self.data_access(call);
        self.data_resource(call)
    }

    pub fn framework_assignment(&mut self, target: Node<'a>, value: Node<'a>) {
        self.application(target, value);
        self.table_mapping(target, value);
        self.model_field(target, value);
    }

    pub fn framework_function(&mut self, def: DefId, node: Node<'a>, decorators: &[Decorator<'a>]) {
        for decorator in decorators {
            self.web_decorator(def, node, decorator, decorators);
            self.messaging_decorator(def, node, decorator);
            // Every test of the file depends on a fixture that none needs to ask for.
            if decorator.name() == "fixture" && decorator.node.text().contains("autouse=True") {
                self.facts.edge(DefId::default(), EdgeKind::References, def, decorator.node.line());
            }
        }
    }

    /// Call inside the class, after its body.
    pub fn classify_class(&mut self, name: &'a str, bases: &[&str], decorators: &[Decorator<'a>]) {
        let has_hook = ["process_request", "process_response", "process_view", "process_exception"];
        let inherits =
            |kind| bases.iter().any(|base| self.frameworks.classes.get(base).is_some_and(|(_, known)| *known == kind));
        let based_on = |names: &[&str]| bases.iter().any(|base| names.contains(base));
        let kind = if name.to_lowercase().contains("middleware")
            || has_hook.iter().any(|hook| self.here.names.contains_key(hook))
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
        if self.owner().kind == NodeKind::Class {
            self.owner().kind = kind;
        }
        self.finish_model(name);
        let class = (self.here.owner, self.owner().kind);
        self.frameworks.classes.insert(name, class);
    }

    pub fn finish_frameworks(&mut self) {
        self.finish_web();
    }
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
    std::iter::once(node).chain(node.children()).filter_map(super::walker::literal).collect()
}
