//! Modules, `use`, types, traits and `impl` blocks.

use super::rules::MODULE;
use super::types::{generics, in_trait, path};
use crate::facts::{Expr, ExprId, NodeKind, Space, Span, Strength, Traits};
use crate::semantics::member;
use crate::tree::Node;
use crate::walk::{Function, NOTHING, Place, UNKNOWN, Walker, last_name};

pub fn file(walker: &mut Walker, root: Node) {
    let parent = walker.module("super");
    module(walker, root, parent);
}

fn module(walker: &mut Walker, body: Node, parent: ExprId) {
    let (own, root) = (walker.facts.expr(Expr::Record(walker.here.scope)), walker.module("crate"));
    [("self", own), ("super", parent), ("crate", root)]
        .into_iter()
        .for_each(|(name, it)| walker.bind(name, it, Strength::Type));
    let mut moved = None;
    for item in body.children() {
        match item.kind() {
            "mod_item" => submodule(walker, item, own, moved.take()),
            _ => _ = walker.walk(item),
        }
        let attribute = item.child("attribute").filter(|it| it.text().starts_with("path"));
        moved = attribute.map(|it| it.field_text("value").trim_matches('"')).or(moved);
    }
}

fn submodule(walker: &mut Walker, node: Node, parent: ExprId, moved: Option<&str>) {
    walker.forget_notes();
    let name = node.field_text("name");
    let prefix = [walker.text(walker.here.prefix), name].concat();
    let value = match node.field("body") {
        Some(body) => {
            let (scope, prefix) = (walker.facts.scope(None, walker.here.owner), walker.facts.text(&(prefix + "::")));
            walker.within(Place { scope, prefix, ..walker.here }, |walker| module(walker, body, parent));
            walker.facts.expr(Expr::Record(scope))
        }
        None => {
            let place = moved.map_or_else(|| prefix.replace("::", "/"), str::to_owned);
            walker.facts.set(MODULE, &place);
            let module = walker.module(&[MODULE, &place].concat());
            walker.imported(module, node)
        }
    };
    walker.bind(name, value, Strength::Type);
}

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    match node.kind() {
        "attribute_item" => {
            walker.note(node.first()?.text(), node);
            return Some(NOTHING);
        }
        "use_declaration" => import(walker, node.field("argument")?, None),
        "function_item" | "function_signature_item" => {
            let takes_self = node
                .inside("parameters")
                .next()
                .is_some_and(|it| it.is("self_parameter") || it.field_text("pattern") == "self");
            let function = Function { gives_body: true, ..Function::new(node) }.with(Traits::METHOD, takes_self);
            walker.declare_with(function.with(Traits::ABSTRACT, node.field("body").is_none()), |walker| {
                walker.owner().result.get_or_insert(NOTHING);
                if takes_self {
                    walker.variable("self", walker.here.this, 1);
                }
            });
        }
        "struct_item" | "enum_item" | "union_item" | "trait_item" => class(walker, node),
        "impl_item" => implementation(walker, node, node.field("type")?),
        "type_item" if walker.here.members.is_some() => {
            let (name, value) = (node.field_text("name"), walker.type_in(node.field("type")));
            walker.bind(name, value, Strength::Type);
            let role =
                [("Target", member::TARGET), ("Item", member::ITEM)].into_iter().find(|(known, _)| *known == name);
            role.into_iter().for_each(|(_, role)| walker.bind(role, value, Strength::Declared));
        }
        "associated_type" => {
            let bounds = walker.types(node.inside("bounds").filter(|bound| !bound.is("lifetime")));
            let bounds = walker.facts.union(&bounds);
            walker.declaring(node, NodeKind::TypeAlias, |walker| walker.item_symbol(node.field_text("name"), bounds));
        }
        "type_item" => walker.alias(node, |walker| walker.type_in(node.field("type"))),
        "const_item" | "static_item" => {
            let declared = walker.declared(node.field("type"))?;
            let kind = if node.is("const_item") { NodeKind::Constant } else { NodeKind::Variable };
            let text =
                node.field("value").filter(|value| value.kind().ends_with("string_literal")).map(|it| walker.walk(it));
            walker
                .declaring(node, kind, |walker| walker.item_symbol(node.field_text("name"), text.unwrap_or(declared)));
            walker.forget_notes();
            walker.privately(|walker| walker.optional(node.field("value").filter(|_| text.is_none()), declared));
        }
        "macro_definition" => super::macros::definition(walker, node),
        "inner_attribute_item" | "extern_crate_declaration" | "mod_item" | "label" => {}
        _ => return None,
    }
    walker.forget_notes();
    Some(NOTHING)
}

fn import(walker: &mut Walker, node: Node, outer: Option<ExprId>) {
    // The last name of a path that is imported may be of any kind, and the others are modules or types.
    let below = |walker: &mut Walker, written: Option<Node>, last: Space| {
        let Some(written) = written.filter(|written| outer.is_none() || written.text() != "self") else { return outer };
        let mut names = written.text().split("::").map(str::trim).filter(|name| !name.is_empty()).peekable();
        let mut value = outer;
        while let Some(name) = names.next() {
            let space = if names.peek().is_some() { Space::Type } else { last };
            value = Some(match value {
                Some(of) => walker.member_in(space, of, name),
                None => walker.name_in(Space::Type, name, 0),
            });
        }
        value
    };
    match node.kind() {
        "use_list" => node.children().for_each(|part| import(walker, part, outer)),
        "scoped_use_list" => {
            let outer = below(walker, node.field("path"), Space::Type);
            node.inside("list").for_each(|part| import(walker, part, outer));
        }
        "use_wildcard" => {
            let holder = below(walker, node.first(), Space::Type).unwrap_or_default();
            walker.facts.wildcard(walker.here.scope, holder);
            walker.imported(holder, node);
        }
        _ => {
            let value =
                below(walker, node.field("path").filter(|_| node.is("use_as_clause")).or(Some(node)), Space::Value)
                    .unwrap_or_default();
            let name = match (node.field("alias"), walker.expr(value)) {
                (Some(alias), _) => alias.text().to_owned(),
                (None, Expr::Member { name, .. }) => walker.text(name).to_owned(),
                _ => return,
            };
            walker.imported(value, node);
            walker.settle(node.field_text("alias"));
            walker.bind(&name, value, Strength::Item);
        }
    }
}

fn class(walker: &mut Walker, node: Node) {
    let name = node.field_text("name");
    let bases = |walker: &mut Walker| walker.types(node.inside("bounds").filter(|bound| !bound.is("lifetime")));
    let class =
        walker.class(node, name, Traits::default().with(Traits::INTERFACE, node.is("trait_item")), bases, |walker| {
            let own = walker.facts.expr(Expr::Def(walker.here.owner));
            walker.bind_in(walker.here.scope, "Self", own, Strength::Type);
            match node.kind() {
                "trait_item" => _ = walker.field(node, "body"),
                "enum_item" => {
                    for variant in node.inside("body").filter(|it| it.is("enum_variant")) {
                        variant_of(walker, variant, own);
                    }
                }
                _ => fields(walker, node, true),
            }
        });
    walker.bind(name, class, Strength::Item);
}

fn variant_of(walker: &mut Walker, variant: Node, class: ExprId) {
    let name = variant.field_text("name");
    // Named fields are symbols of their own.
    let named_fields = variant.field("body").filter(|body| body.is("field_declaration_list"));
    let span = Span { end: named_fields.map_or(variant.end(), Node::start), ..variant.span() };
    walker.declaring_part(variant, span, NodeKind::EnumMember, |walker| walker.item_symbol(name, class));
    walker.field(variant, "value");
    let prefix = [walker.text(walker.here.prefix), name, "::"].concat();
    let prefix = walker.facts.text(&prefix);
    walker.within(Place { prefix, ..walker.here }, |walker| fields(walker, variant, false));
}

/// Patterns find each field as `Holder.field`, where the holder is a struct or a variant.
fn fields(walker: &mut Walker, holder: Node, is_struct: bool) {
    let mut position = 0;
    for field in holder.inside("body").filter(|it| !it.is("visibility_modifier")) {
        if field.is("attribute_item") {
            walker.walk(field);
            continue;
        }
        let named = field.field("name").filter(|_| field.is("field_declaration"));
        let number = position.to_string();
        let name = named.map_or(number.as_str(), Node::text);
        let declared = walker.type_in(named.and(field.field("type")).or(Some(field)));
        let declare =
            |walker: &mut Walker| if is_struct { walker.variable(name, declared, 0) } else { walker.symbol(name) };
        let declares =
            if named.is_some() { walker.declaring(field, NodeKind::Field, declare) } else { declare(walker) };
        let (scope, key) = (walker.here.members.unwrap_or_default(), [holder.field_text("name"), ".", name].concat());
        walker.settle(name);
        walker.bind_symbol(scope, &key, declared, Strength::Declared, declares);
        walker.forget_notes();
        position += 1;
    }
}

fn implementation(walker: &mut Walker, node: Node, written: Node) {
    walker.forget_notes();
    walker.block(|walker| {
        let class = path(walker, written.field("type").unwrap_or(written), Space::Type);
        let arguments: Vec<&str> =
            written.inside("type_arguments").filter(|it| !it.is("lifetime")).map(Node::text).collect();
        for (name, bounds) in generics(node) {
            let index = arguments.iter().position(|argument| *argument == name);
            walker.generic(
                name,
                if index.is_some() { class } else { UNKNOWN },
                index.unwrap_or_default() as u32,
                &bounds,
            );
        }
        walker.bind("Self", class, Strength::Type);
        walker.types(written.inside("type_arguments"));
        let base = node.field("trait").map(|base| walker.read_type(base));
        for item in node.inside("body").filter(|item| item.is("type_item")) {
            let name = item.field_text("name");
            let declared = walker.member_in(Space::Type, base.unwrap_or_default(), name);
            walker.bind(&in_trait(name), declared, Strength::Type);
        }
        walker.extension(last_name(written.text()), class, base, |walker| _ = walker.field(node, "body"));
    });
}
