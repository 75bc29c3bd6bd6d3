//! Vue and Svelte. A file is one function, its component, which holds its script and its template and is given its props.

mod conventions;
mod markup;
mod props;
mod svelte;
mod vue;

use std::sync::LazyLock;

pub use conventions::{aliased, implied_import, placed, provides};
use markup::{Attribute, Tag};

use super::narrowing::{self, Narrowed, ONWARDS};
use super::{DIALECT, rules};
use crate::facts::{
    Argument, Def, DefId, Expr, ExprId, NodeKind, Parameter, PassageKind, Role, Site, SiteKind, Span, States, Strength,
    pascal_case,
};
use crate::tree::{Grammar, Node};
use crate::walk::{Dialect, Place, UNKNOWN, Walked, Walker};

pub static VUE: Walked = language("vue", &[".vue"], &Dialect { file: vue::file, visit: vue::visit, ..COMPONENT });
pub static SVELTE: Walked =
    language("svelte", &[".svelte"], &Dialect { file: svelte::file, visit: svelte::visit, ..COMPONENT });

const COMPONENT: Dialect = Dialect { mask: markup::only_scripts, between_tokens: PassageKind::Text, ..DIALECT };

const fn language(name: &'static str, extensions: &'static [&'static str], dialect: &'static Dialect) -> Walked {
    let grammar: LazyLock<Grammar> = LazyLock::new(|| Grammar::new(tree_sitter_typescript::LANGUAGE_TYPESCRIPT));
    Walked { name, version: 2, extensions, grammar, dialect, semantics: &rules::SEMANTICS, rules: &rules::NodeRules }
}

/// The component's name until its file has a path.
const UNPLACED: &str = "<component>";

/// The statements of the module, and those that run for each instance. `is_instance` tells by the script's tag.
fn statements<'n>(walker: &mut Walker, root: Node<'n>, is_instance: fn(&Tag) -> bool) -> [Vec<Node<'n>>; 2] {
    let exports = walker.facts.scope(None, DefId::default());
    walker.facts.export_from(exports);
    let scripts = markup::scripts(root.source()).filter(|(tag, _)| is_instance(tag));
    let instance: Vec<Span> = scripts.filter_map(|(_, code)| walker.span_of(code)).collect();
    let is_static = |node: &Node| {
        let kind = node.field("declaration").unwrap_or(*node).kind();
        matches!(kind, "import_statement" | "interface_declaration" | "type_alias_declaration" | "enum_declaration")
    };
    root.children().partition(|node| is_static(node) || !instance.iter().any(|it| it.contains(node.start()))).into()
}

/// Defines and exports the component. `body` gives its props, and runs where the members of `visible` are in scope.
fn component(walker: &mut Walker, root: Node, visible: &[ExprId], body: impl FnOnce(&mut Walker) -> ExprId) {
    let outside = walker.inner_scope();
    visible.iter().for_each(|holder| walker.facts.wildcard(outside, *holder));
    let def = Def { kind: NodeKind::Function, role: Role::Function, ..Def::default() };
    let place =
        walker.within(Place { scope: outside, ..walker.here }, |walker| walker.open(root, Some(root), UNPLACED, def));
    let Def { lines, bytes, extent, .. } = *walker.def(DefId::default());
    walker.within(Place { is_public: true, prefix: Default::default(), ..place }, |walker| {
        let def = walker.owner();
        (def.scope, def.lines, def.bytes, def.extent, def.body_at) = (place.scope, lines, bytes, extent, 0);
        let (declared, name) = (Some(body(walker)), walker.facts.text("props"));
        walker.owner().parameters.push(Parameter { name, declared, ..Parameter::default() });
    });
    let value = walker.facts.expr(Expr::Def(place.owner));
    walker.bind_in(walker.facts.facts().exports, "default", value, Strength::Item);
}

/// The place for what an element or a block of a template declares.
fn nested(walker: &mut Walker) -> Place {
    Place { scope: walker.inner_scope(), is_public: false, ..walker.here }
}

fn expression(walker: &mut Walker, root: Node, code: &str, expected: ExprId) -> ExprId {
    let walk = |walker: &mut Walker, root: Node| match root.first().filter(|_| root.children().count() == 1) {
        Some(statement) if statement.is("expression_statement") => walker.optional(statement.first(), expected),
        _ => {
            walker.children(root);
            UNKNOWN
        }
    };
    walker.privately(|walker| walker.fragment(root, code, ("(", "\n)"), walk)).unwrap_or_default()
}

/// Walks the test of a branch of a template, and enters the branch. Gives the place for those that follow it.
fn branch(walker: &mut Walker, root: Node, test: &str) -> Place {
    let walk = |walker: &mut Walker, root: Node| {
        let test = root.first()?.first()?;
        let outcomes = [true, false].map(|outcome| narrowing::tested(walker, test, outcome, &Narrowed::new()));
        walker.children(root);
        Some(outcomes)
    };
    let outcomes = walker.privately(|walker| walker.fragment(root, test, ("(", "\n)"), walk)).flatten();
    let [then, otherwise] = outcomes.unwrap_or_default().map(|narrowed| {
        let place = nested(walker);
        walker.within(place, |walker| narrowing::apply(walker, &narrowed, (0, ONWARDS)));
        place
    });
    walker.here = then;
    walker.here = nested(walker);
    otherwise
}

/// Declares the names in `patterns`, which have commas between them. The first takes `value`.
fn declare(walker: &mut Walker, root: Node, patterns: &str, value: ExprId) {
    walker.fragment(root, patterns, ("(", ")=>0"), |walker, root| {
        let list = root.descendants().find(|node| node.is("formal_parameters"));
        for (index, written) in list.map(super::types::parameters).into_iter().flatten().enumerate() {
            let declared = walker.declared(written.declared);
            walker.optional(written.default, UNKNOWN);
            walker.pattern(written.pattern, declared.unwrap_or(if index == 0 { value } else { UNKNOWN }));
        }
    });
}

/// `user-card` gives `userCard`.
fn camel_case(name: &str) -> String {
    let (first, rest) = name.split_once('-').unwrap_or((name, ""));
    [first, &pascal_case(&rest.replace('-', "_"))].concat()
}

/// A tag calls the component `callee`. `attribute` walks each attribute, given the props that are expected.
fn render(
    walker: &mut Walker,
    tag: &Tag,
    callee: ExprId,
    mut attribute: impl FnMut(&mut Walker, &Attribute, ExprId) -> Option<[ExprId; 2]>,
) {
    let (name, call) = (walker.take_site(callee), walker.facts.reserve());
    let props = walker.facts.expr(Expr::Expected { call, position: 0 });
    let entries = tag.attributes.iter().filter_map(|it| attribute(walker, it, props)).flatten().collect();
    let given = walker.mapping(entries);
    let arguments = walker.facts.list([Argument::Positional(given)]);
    walker.facts.fill(call, Expr::Call { callee, arguments });
    let (kind, owner) = (SiteKind::Call { awaited: false, delegates: false }, walker.here.owner);
    let span = name.map(|name| name.span).or(walker.span_of(tag.name).map(|it| Span::at(it.start))).unwrap_or_default();
    let line = walker.line_at(span.start);
    walker.facts.sites_mut().push(Site { owner, kind, expr: call, line, span });
}

/// An attribute sets one of `props`. Gives its key and the prop.
fn prop(walker: &mut Walker, props: ExprId, written: &str) -> [ExprId; 2] {
    let name = camel_case(written);
    let member = walker.facts.member(props, &name);
    walker.refer(member, written);
    [walker.key(&name), walker.written(member)]
}

/// A link to a path of the application requests its page.
fn link(walker: &mut Walker, attribute: &Attribute) {
    let path = attribute.value.filter(|path| path.starts_with('/') && !path.starts_with("//"));
    if let ("href" | "to", Some((path, span))) = (attribute.name, path.zip(path.and_then(|it| walker.span_of(it)))) {
        let (method, url) = (walker.facts.literal("GET"), walker.facts.literal(path));
        walker.facts.at = span.start;
        let (owner, line) = (walker.here.owner, walker.line_at(span.start));
        walker.facts.state(owner, line, States::Request { client: UNKNOWN, method, url });
    }
}
