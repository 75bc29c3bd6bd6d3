//! Paths, written types, parameters and type parameters.

use crate::facts::{Expr, ExprId, Space};
use crate::tree::Node;
use crate::walk::{Generic, NOTHING, PLAIN, UNKNOWN, Walker, Written};

/// What a path names in `space`.
pub fn path(walker: &mut Walker, node: Node, space: Space) -> ExprId {
    match node.kind() {
        "scoped_identifier" | "scoped_type_identifier" => {
            // No path leads to a variable or a field.
            let space = if space == Space::Value { Space::Method } else { space };
            match node.field("path").map(|outer| path(walker, outer, Space::Type)) {
                Some(this) if space == Space::Type && node.field_text("path") == "Self" => {
                    associated(walker, this, node.field_text("name"))
                }
                Some(outer) => walker.member_in(space, outer, node.field_text("name")),
                None => walker.name_in(space, node.field_text("name"), 0),
            }
        }
        "generic_type"
        | "generic_type_with_turbofish"
        | "bracketed_type"
        | "qualified_type"
        | "reference_type"
        | "dynamic_type" => {
            let inner = node.field("type").or(node.first()).map_or(UNKNOWN, |inner| path(walker, inner, Space::Type));
            walker.types(node.inside("type_arguments").chain(node.field("alias")).filter(|it| !it.is("lifetime")));
            inner
        }
        _ => walker.name_in(space, node.text(), node.start()),
    }
}

/// What an `impl` block calls the trait's declaration of one of its associated types.
pub fn in_trait(name: &str) -> String {
    ["<trait>::", name].concat()
}

/// `Self::Item` names what the trait declares, and stands for the type that the `impl` block gives it.
fn associated(walker: &mut Walker, this: ExprId, name: &str) -> ExprId {
    let (first, second) = walker
        .quietly(|walker| (walker.name_in(Space::Type, &in_trait(name), 0), walker.member_in(Space::Type, this, name)));
    let declaration = walker.facts.expr(Expr::Otherwise { first, second });
    walker.refer(declaration, name);
    second
}

pub fn read(walker: &mut Walker, node: Node) -> ExprId {
    match node.kind() {
        "type_identifier" if node.text() == "Self" => {
            walker.name_in(Space::Type, node.text(), 0);
            walker.here.this
        }
        "type_identifier" if node.text() == "_" => UNKNOWN,
        "type_identifier" | "scoped_type_identifier" | "generic_type" => {
            let class = path(walker, node.field("type").unwrap_or(node), Space::Type);
            let arguments = walker.types(node.inside("type_arguments").filter(|it| !it.is("lifetime")));
            walker.instance(class, arguments)
        }
        "array_type" => {
            let item = walker.type_in(node.field("element"));
            walker.field(node, "length");
            walker.array_of(item)
        }
        "tuple_type" => {
            let items = walker.types(node.children());
            walker.sequence(items)
        }
        "bounded_type" => {
            let bounds = walker.types(node.children().filter(|it| !it.is("lifetime")));
            walker.facts.union(&bounds)
        }
        "function_type" => {
            let parameters = walker.types(node.inside("parameters"));
            let signature = Expr::Signature {
                parameters: walker.list(parameters),
                result: walker.type_in(node.field("return_type")),
            };
            walker.facts.expr(signature)
        }
        "primitive_type" => PLAIN,
        "unit_type" | "never_type" | "use_bounds" | "removed_trait_bound" => NOTHING,
        _ => walker.type_in(node.field("type").or(node.field("trait"))),
    }
}

pub fn parameters(list: Node<'_>) -> Vec<Written<'_>> {
    let written = list
        .children()
        .filter(|it| !matches!(it.kind(), "self_parameter" | "attribute_item") && it.field_text("pattern") != "self");
    let written = written.map(|node| match node.kind() {
        "parameter" => Written::new(node, node.field("pattern")),
        _ => Written { declared: None, ..Written::new(node, Some(node)) },
    });
    written.collect()
}

pub fn generics(node: Node<'_>) -> Vec<Generic<'_>> {
    let parameters = node.inside("type_parameters").filter(|it| it.is("type_parameter")).map(|parameter| {
        let name = parameter.field_text("name");
        let clauses =
            node.child("where_clause").into_iter().flat_map(Node::children).filter(|it| it.field_text("left") == name);
        let bounds = std::iter::once(parameter).chain(clauses).flat_map(|it| it.inside("bounds"));
        (name, bounds.filter(|bound| !bound.is("lifetime")).collect())
    });
    parameters.collect()
}
