//! Packages, imports, types and functions.

use super::OWN_PACKAGE;
use crate::facts::{Expr, ExprId, NodeKind, ScopeId, Space, Strength, Traits};
use crate::semantics::member;
use crate::tree::Node;
use crate::walk::{Function, Generic, NOTHING, Place, UNKNOWN, Walker, Written, last_name};

pub fn file(walker: &mut Walker, root: Node) {
    // A folder's external tests are a package of their own.
    let suffix =
        if root.child("package_clause").is_some_and(|clause| clause.text().ends_with("_test")) { " test" } else { "" };
    walker.enter_package(suffix, &[OWN_PACKAGE, suffix].concat());
    walker.children(root);
}

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    match node.kind() {
        "package_clause" => walker.settle(node.text()),
        "import_spec" => import(walker, node),
        "function_declaration" => {
            let function = Function::new(node);
            let is_test = ["Test", "Benchmark", "Fuzz", "Example"].iter().any(|start| function.name.starts_with(start));
            walker.declare(function.with(Traits::TEST, is_test));
        }
        "method_declaration" => method(walker, node, node.inside("receiver").next()?),
        "method_elem" => {
            _ = walker.declare(Function::new(node).with(Traits::METHOD, true).with(Traits::ABSTRACT, true))
        }
        "type_spec" => named_type(walker, node, node.field("type")?),
        "type_alias" => walker.alias(node, |walker| walker.type_in(node.field("type"))),
        "field_declaration" => {
            let declared = walker.privately(|walker| walker.declared(node.field("type")))?;
            let embedded = node.field("name").is_none().then(|| last_name(node.field_text("type")));
            for name in node.fields("name").map(Node::text).chain(embedded) {
                node.field("tag").into_iter().for_each(|tag| walker.note(tag.text().trim_matches('`'), tag));
                walker.declaring(node, NodeKind::Field, |walker| walker.variable(name, declared, 0));
            }
        }
        "type_identifier" | "qualified_type" | "generic_type" => return Some(walker.read_type(node)),
        _ => return None,
    }
    Some(NOTHING)
}

fn import(walker: &mut Walker, node: Node) {
    let path = node.field_text("path").trim_matches(['"', '`']);
    let module = walker.module(path);
    walker.imported(module, node);
    // A package is taken to have the name of its folder, less any version and `go-`.
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let last = path.rsplit('/').find(|part| !is_version(part)).unwrap_or(path);
    let usual = last.trim_start_matches("go-").split(['.', '-']).next().unwrap_or(last);
    match node.field("name").map_or(usual, Node::text) {
        "." => walker.facts.wildcard(ScopeId::default(), module),
        name => walker.bind_in(ScopeId::default(), name, module, Strength::Item),
    }
}

fn method(walker: &mut Walker, node: Node, receiver: Node) {
    let name = last_name(receiver.field_text("type"));
    let class = walker.quietly(|walker| walker.name_in(Space::Type, name, 0));
    walker.block(|walker| {
        let arguments = receiver.descendants().filter(|part| part.is("type_elem"));
        (0..).zip(arguments).for_each(|(index, argument)| walker.generic(argument.text(), class, index, &[]));
        walker.extension(name, class, None, |walker| {
            let this = walker.here.this;
            walker.declare_with(Function::new(node).with(Traits::METHOD, true), |walker| {
                walker.name_in(Space::Type, name, 0);
                walker.pattern(receiver.field("name"), this)
            });
        });
    });
}

fn named_type(walker: &mut Walker, node: Node, written: Node) {
    let name = node.field_text("name");
    let body = written.child("field_declaration_list").unwrap_or(written);
    let has_members = matches!(written.kind(), "struct_type" | "interface_type");
    let is_collection = matches!(written.kind(), "slice_type" | "array_type" | "map_type" | "channel_type");
    let bases = |walker: &mut Walker| {
        let embedded = body.children().filter(|it| has_members && it.field("name").is_none());
        let types = embedded.map(|it| it.field("type").unwrap_or(it)).chain(is_collection.then_some(written));
        // An embedded type is a field too, and is read as one.
        if written.is("struct_type") { walker.quietly(|walker| walker.types(types)) } else { walker.types(types) }
    };
    let traits = Traits::default().with(Traits::INTERFACE, written.is("interface_type"));
    let class = walker.class(node, name, traits, bases, |walker| {
        if has_members {
            walker.children(body);
        } else if let Some(underlying) = walker.declared(Some(written)).filter(|_| !is_collection) {
            walker.bind(
                if written.is("function_type") { member::CALL } else { member::TARGET },
                underlying,
                Strength::Declared,
            );
        }
    });
    walker.bind(name, class, Strength::Item);
}

pub fn read_type(walker: &mut Walker, node: Node) -> ExprId {
    let (name, fields): (_, &[&str]) = match node.kind() {
        "type_identifier" | "identifier" if node.text() == "any" => return UNKNOWN,
        "type_identifier" | "qualified_type" | "identifier" | "selector_expression" => (node.text(), &[]),
        "slice_type" | "array_type" | "implicit_length_array_type" => ("__Array", &["element"]),
        "map_type" => ("__Map", &["key", "value"]),
        "channel_type" => ("__Channel", &["value"]),
        "generic_type" => {
            let arguments = walker.types(node.inside("type_arguments"));
            return walker.named_type(node.field_text("type"), arguments);
        }
        "pointer_type" | "parenthesized_type" | "type_elem" | "type_constraint" => return walker.type_in(node.first()),
        "function_type" => return walker.signature(node.field("parameters"), node.field("result")),
        "parameter_list" => {
            let results: Vec<ExprId> = parameters(node).iter().map(|result| walker.type_in(result.declared)).collect();
            // Named results are variables of the function whose header this is.
            if walker.facts.facts().def(walker.here.owner).scope == walker.here.scope {
                parameters(node)
                    .iter()
                    .zip(&results)
                    .for_each(|(written, value)| walker.pattern(written.pattern, *value));
            }
            return if let [only] = results[..] { only } else { walker.sequence(results) };
        }
        "struct_type" => {
            let members = walker.inner_scope();
            let place = Place { members: Some(members), is_public: false, ..walker.here };
            walker.within(place, |walker| walker.children(node));
            return walker.facts.expr(Expr::Record(members));
        }
        _ => return UNKNOWN,
    };
    let arguments = walker.types(fields.iter().filter_map(|field| node.field(field)));
    walker.named_type(name, arguments)
}

pub fn parameters(list: Node<'_>) -> Vec<Written<'_>> {
    let mut all = Vec::new();
    for node in list.children() {
        let is_rest = node.is("variadic_parameter_declaration");
        let names = node.fields("name").map(Some).chain(node.field("name").is_none().then_some(None));
        all.extend(names.map(|name| Written { is_rest, is_each: is_rest, ..Written::new(node, name) }));
    }
    all
}

pub fn generics(node: Node<'_>) -> Vec<Generic<'_>> {
    let groups = node.inside("type_parameters");
    groups
        .flat_map(|group| {
            group.fields("name").map(move |name| (name.text(), group.field("type").into_iter().collect()))
        })
        .collect()
}
