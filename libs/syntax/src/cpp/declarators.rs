//! Declarators, in which a name lies inside its pointers, arrays and parameter lists.

use crate::tree::Node;
use crate::walk::{UNKNOWN, Walker, Written};

/// `declarator` and those inside it, the outermost first.
fn layers(declarator: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(declarator), |outer| match outer.kind() {
        "structured_binding_declarator" => None,
        "attributed_declarator" => outer.first(),
        kind if kind.ends_with("declarator") => outer.field("declarator").or_else(|| {
            let holds_one = ["reference", "parenthesized", "variadic"].iter().any(|word| kind.contains(word));
            outer.last().filter(|_| holds_one)
        }),
        _ => None,
    })
}

/// What is declared: an identifier, perhaps qualified, an operator, a destructor or a structured binding.
pub fn name(declarator: Node<'_>) -> Option<Node<'_>> {
    layers(declarator).last().filter(|it| !it.kind().ends_with("declarator") || it.is("structured_binding_declarator"))
}

/// The layer with the parameters, if it declares a function and not a pointer to one.
pub fn function(declarator: Node<'_>) -> Option<Node<'_>> {
    let named = name(declarator)?;
    let last = std::iter::successors(Some(named), |it| it.field("name")).last()?;
    if last.is("operator_cast") {
        return last.descendants().find(|it| it.is("abstract_function_declarator"));
    }
    let around =
        layers(declarator).filter(|it| it.kind().ends_with("declarator") && !it.is("parenthesized_declarator"));
    around.last().filter(|innermost| innermost.is("function_declarator"))
}

/// Whether it declares a pointer to a function, whose type is only that of its result.
pub fn is_callable(declarator: Node) -> bool {
    layers(declarator).any(|layer| layer.kind().ends_with("function_declarator"))
}

/// Walks the sizes of its arrays, and the types of the parameters of all but `own`.
pub fn walk_parts(walker: &mut Walker, declarator: Node, own: Option<Node>) {
    for layer in layers(declarator).filter(|layer| own.is_none_or(|own| own.span() != layer.span())) {
        walker.optional(layer.field("size"), UNKNOWN);
        for parameter in layer.field("parameters").into_iter().flat_map(parameters) {
            walker.type_in(parameter.declared);
            walker.settle(parameter.pattern.map_or("", Node::text));
            parameter.node.field("declarator").into_iter().for_each(|inner| walk_parts(walker, inner, None));
        }
    }
}

pub fn parameters(list: Node<'_>) -> Vec<Written<'_>> {
    let written = list.children().filter(|node| node.text() != "void").map(|node| Written {
        default: node.field("default_value"),
        is_rest: node.is("variadic_parameter_declaration"),
        ..Written::new(node, node.field("declarator").and_then(name))
    });
    let rest = list.text().trim_end_matches([')', ' ']).ends_with("...");
    written.chain(rest.then(|| Written { is_rest: true, ..Written::new(list, None) })).collect()
}

/// The qualifiers of a name, the outermost first, and its last part.
pub fn split(mut name: Node<'_>) -> (Vec<Node<'_>>, Node<'_>) {
    let mut qualifiers = Vec::new();
    while let Some(inner) = name.field("name").filter(|_| name.is("qualified_identifier")) {
        qualifiers.extend(name.field("scope"));
        name = inner;
    }
    (qualifiers, name)
}

/// The identifier of a name that may have type arguments.
pub fn bare(name: Node<'_>) -> &str {
    let name = if name.is("dependent_name") { name.first().unwrap_or(name) } else { name };
    if name.kind().starts_with("template_") { name.field_text("name") } else { name.text() }
}
