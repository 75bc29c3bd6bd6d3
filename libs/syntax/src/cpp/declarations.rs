//! Namespaces, types and variables.

use super::declarators::{self, bare, split};
use super::{Namespace, State, functions, macros, preprocessor, types};
use crate::facts::{
    Argument, DefId, EdgeKind, Expr, ExprId, ExtensionKind, NodeKind, Role, ScopeId, SiteKind, Space, Span, Strength,
    Traits,
};
use crate::tree::{Node, one_line};
use crate::walk::{NOTHING, Place, UNKNOWN, Walker};

pub fn file(walker: &mut Walker, root: Node, is_header: bool) {
    let mut pending = preprocessor::scan(root.source()).hidden;
    pending.reverse();
    *walker.state() = State { is_header, pending, ..State::default() };
    enter(walker, "");
    statements(walker, root);
    macros::catch_up(walker, root, u32::MAX);
}

/// From here on, definitions belong to the namespace with this dotted name.
fn enter(walker: &mut Walker, name: &str) {
    let known = walker.state::<State>().namespaces.get(name).copied();
    let namespace = known.unwrap_or_else(|| {
        // A name is looked up among all files' declarations, so that it finds a header's as well as this file's.
        let (module, shared) = (walker.module(name), walker.facts.scope(None, DefId::default()));
        let private = walker.inner_scope();
        walker.facts.wildcard(private, module);
        walker.facts.package(name, shared);
        Namespace { private, shared }
    });
    let state = walker.state::<State>();
    state.namespaces.insert(name.to_owned(), namespace);
    state.current = namespace;
    (walker.here.scope, walker.here.namespace) = (namespace.private, walker.facts.text(name));
}

pub fn statements(walker: &mut Walker, block: Node) -> ExprId {
    for statement in block.children() {
        macros::catch_up(walker, block, statement.start());
        walker.walk(statement);
    }
    macros::catch_up(walker, block, block.end());
    NOTHING
}

fn is_at_top(walker: &Walker) -> bool {
    walker.here.is_public && walker.here.members.is_none()
}

/// Whether this is the top level of a file that is no header.
pub fn is_in_source(walker: &mut Walker) -> bool {
    is_at_top(walker) && !walker.state::<State>().is_header
}

/// Where a name that is declared here is bound. Other files see all of a header, and what `links` in a source.
pub fn home(walker: &mut Walker, links: bool) -> ScopeId {
    if !is_at_top(walker) {
        return walker.here.members.unwrap_or(walker.here.scope);
    }
    let State { is_header, current, in_anonymous_namespace, .. } = *walker.state();
    if is_header || links && !in_anonymous_namespace { current.shared } else { current.private }
}

pub fn has_specifier(node: Node, word: &str) -> bool {
    node.children().any(|it| matches!(it.kind(), "storage_class_specifier" | "type_qualifier") && it.text() == word)
}

/// `template` is the header that stands before `node`.
pub fn visit(walker: &mut Walker, node: Node, template: Option<Node>) -> Option<ExprId> {
    match node.kind() {
        "compound_statement" | "declaration_list" => _ = statements(walker, node),
        "linkage_specification" => _ = walker.field(node, "body"),
        "namespace_definition" => namespace(walker, node),
        "template_declaration" => {
            let inner = node.last()?;
            if inner.field_name() == "parameters" || visit(walker, inner, Some(node)).is_none() {
                walker.walk(inner);
            }
        }
        "function_definition" => functions::definition(walker, node, template),
        "declaration" | "field_declaration" => declaration(walker, node, template),
        "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier"
            if node.field("body").is_some() =>
        {
            class(walker, node, template, None);
        }
        "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" if walker.here.is_public => {
            without_declarator(walker, Some(node), template)
        }
        "type_definition" => type_definition(walker, node),
        "alias_declaration" => alias(walker, node, node.field_text("name"), |walker| {
            bind_template(walker, template, None);
            walker.type_in(node.field("type"))
        }),
        "using_declaration" => {
            let (named, is_namespace) = (node.first()?, node.has("namespace"));
            let (value, _) = types::reference(walker, if is_namespace { Space::Type } else { Space::Value }, named);
            if is_namespace {
                let namespace = walker.quietly(|walker| types::reference(walker, Space::Type, named).0);
                walker.facts.wildcard(walker.here.scope, namespace);
            } else if walker.here.members.is_none() {
                let scope = home(walker, false);
                walker.bind_in(scope, bare(split(named).1), value, Strength::Item);
            }
        }
        "namespace_alias_definition" => {
            let value =
                walker.dotted(Space::Type, &node.last()?.text().trim_start_matches(':').replace("::", "."), u32::MAX);
            let scope = home(walker, false);
            walker.settle(node.text());
            walker.bind_in(scope, node.field_text("name"), value, Strength::Type);
        }
        // A friend is declared elsewhere.
        "friend_declaration" => match node.last()? {
            defined if defined.is("function_definition") => {
                let prefix = Default::default();
                walker.within(Place { members: None, prefix, ..walker.here }, |walker| {
                    functions::definition(walker, defined, template)
                })
            }
            declared if declared.is("declaration") => functions::refer(walker, declared, declared.field("declarator")?),
            class => _ = walker.read_type(class),
        },
        "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" | "type_identifier"
        | "template_type" | "type_descriptor" | "primitive_type" => return Some(walker.read_type(node)),
        _ => return None,
    }
    Some(NOTHING)
}

fn namespace(walker: &mut Walker, node: Node) {
    let (place, written) = (walker.here, node.field_text("name"));
    let State { current, in_anonymous_namespace, .. } = *walker.state();
    walker.settle(written);
    walker.facts.frame(Span { end: node.field("body").map_or(node.end(), Node::start), ..node.span() });
    walker.state::<State>().in_anonymous_namespace |= written.is_empty();
    // The names of an inline namespace are those of the one around it.
    for part in written.split("::").map(str::trim).filter(|part| !part.is_empty() && !node.has("inline")) {
        let name = [walker.text(walker.here.namespace), ".", part].concat();
        enter(walker, name.trim_start_matches('.'));
    }
    walker.field(node, "body");
    walker.here = place;
    let state = walker.state::<State>();
    (state.current, state.in_anonymous_namespace) = (current, in_anonymous_namespace);
}

/// Binds the parameters of `template` as those of `of`, or of the current definition, which it becomes part of.
pub fn bind_template(walker: &mut Walker, template: Option<Node>, of: Option<ExprId>) {
    let Some(template) = template else { return };
    let own = walker.facts.expr(Expr::Def(walker.here.owner));
    for (index, parameter) in (0..).zip(template.inside("parameters")) {
        if parameter.kind().contains("type_parameter") {
            walker.generic(parameter.child("type_identifier").map_or("", Node::text), of.unwrap_or(own), index, &[]);
            walker.type_in(parameter.field("default_type"));
        } else if let Some(name) = parameter.field("declarator").and_then(declarators::name) {
            let value = walker.type_in(parameter.field("type"));
            walker.privately(|walker| walker.variable(name.text(), value, 0));
        }
        walker.owner().generics += u32::from(of.is_none());
    }
    walker.owner().extent.start = template.start();
}

/// Defines a class, a struct, a union or an enum. One with no name of its own takes that of a `typedef`.
pub fn class(walker: &mut Walker, node: Node, template: Option<Node>, called: Option<(Node, &str)>) -> ExprId {
    let (qualifiers, own) = node.field("name").map(split).map_or((Vec::new(), None), |(outer, own)| (outer, Some(own)));
    let (whole, name) = called.unwrap_or((node, own.map_or("", bare)));
    let (body, is_enum) = (node.field("body"), node.is("enum_specifier"));
    let outer = walker.here;
    if name.is_empty() && is_enum {
        body.into_iter().for_each(|body| enumerators(walker, body, &[]));
        return UNKNOWN;
    }
    let holder = walker.quietly(|walker| types::holder(walker, &qualifiers));
    let around = walker.inner_scope();
    holder.into_iter().for_each(|holder| walker.facts.wildcard(around, holder));
    let header = |walker: &mut Walker| {
        bind_template(walker, template, None);
        types::holder(walker, &qualifiers);
        own.map(|own| types::arguments(walker, own));
        walker.type_in(node.field("base"));
        let header = one_line(whole.text_until(body.map_or(node.end(), Node::start)), 400);
        (walker.owner().signature, walker.owner().body_at) = (walker.facts.text(&header), body.map_or(0, Node::start));
        let clause = node.child("base_class_clause").into_iter().flat_map(Node::children);
        walker.types(clause.filter(|it| !matches!(it.kind(), "access_specifier" | "attribute_declaration")))
    };
    let is_scoped = node.has("class") || node.has("struct");
    let unscoped = (is_enum && !is_scoped).then(|| home(walker, false));
    let members = |walker: &mut Walker| match body {
        Some(body) if is_enum => enumerators(walker, body, unscoped.as_slice()),
        Some(body) => _ = statements(walker, body),
        None => {}
    };
    let prefix: String = qualifiers.iter().flat_map(|it| [bare(*it), "::"]).collect();
    let prefix = walker.facts.text(&[walker.text(outer.prefix), &prefix].concat());
    let shown = if name.is_empty() { "<anonymous>" } else { name };
    let class = walker.within(Place { scope: around, prefix, ..outer }, |walker| {
        walker.class(whole, shown, Traits::default(), header, members)
    });
    match (holder, qualifiers.last()) {
        (Some(holder), Some(last)) => {
            let scope = walker.facts.scope(None, walker.here.owner);
            walker.extend(ExtensionKind::Members, bare(*last), holder, scope, None);
            walker.bind_in(scope, name, class, Strength::Type);
        }
        _ if name.is_empty() => {}
        // A header may have only the name of a struct that a source defines.
        _ => {
            let mut scopes = vec![home(walker, false), home(walker, !is_enum)];
            scopes.dedup();
            scopes.into_iter().for_each(|scope| walker.bind_in(scope, name, class, Strength::Type));
        }
    }
    class
}

/// Each is bound here, and in `also`.
fn enumerators(walker: &mut Walker, body: Node, also: &[ScopeId]) {
    let own = home(walker, false);
    for enumerator in body.children() {
        macros::catch_up(walker, body, enumerator.start());
        let (name, this) = (enumerator.field_text("name"), walker.here.this);
        // A macro that lists them looks like the first.
        if !enumerator.is("enumerator") {
            walker.privately(|walker| walker.walk(enumerator));
            continue;
        }
        walker.privately(|walker| walker.field(enumerator, "value"));
        let declares = walker.declaring(enumerator, NodeKind::EnumMember, |walker| walker.symbol(name));
        also.iter()
            .chain([&own])
            .for_each(|scope| walker.bind_symbol(*scope, name, this, Strength::Declared, declares));
    }
}

fn alias(walker: &mut Walker, node: Node, name: &str, aliased: impl FnOnce(&mut Walker) -> ExprId) {
    let header = |walker: &mut Walker| {
        walker.owner().result = Some(aliased(walker));
        walker.owner().signature = walker.facts.text(one_line(node.text(), 400).trim_end_matches(';'));
        Vec::new()
    };
    let (alias, scope) = (walker.class(node, name, Traits::ALIAS, header, |_| {}), home(walker, false));
    walker.bind_in(scope, name, alias, Strength::Type);
    if node.field("type").is_some_and(|it| it.field_text("name") == name) {
        redeclare(walker, alias, name, node.line());
    }
}

fn type_definition(walker: &mut Walker, node: Node) {
    let Some(written) = node.field("type") else { return };
    let name_of = |declarator| declarators::name(declarator).map_or("", Node::text);
    let (mut rest, mut defined) = (node.fields("declarator").peekable(), None);
    if written.field("body").is_some() {
        let tag = written.field_text("name");
        let same = rest.next_if(|first| first.is_leaf() && (tag.is_empty() || tag == first.text()));
        walker.settle(if same.is_some() { tag } else { "" });
        let class = class(walker, written, None, same.map(|same| (node, same.text())));
        defined = Some(walker.instance(class, Vec::new()));
    }
    for declarator in rest {
        alias(walker, node, name_of(declarator), |walker| {
            let value = defined.unwrap_or_else(|| walker.read_type(written));
            defined.and_then(|it| class_of(walker, it)).map(|class| walker.site(SiteKind::Use, class, node));
            declarators::walk_parts(walker, declarator, None);
            if declarators::is_callable(declarator) { UNKNOWN } else { value }
        });
    }
}

fn declaration(walker: &mut Walker, node: Node, template: Option<Node>) {
    let written = node.field("type");
    let is_local = !walker.here.is_public;
    let mut declared = None;
    if node.field("declarator").is_none() {
        return without_declarator(walker, written, template);
    }
    for (index, whole) in node.fields("declarator").enumerate() {
        let Some(named) = declarators::name(whole) else { continue };
        let function = declarators::function(whole);
        // In a function, `Lock lock(mutex);` is far more often a variable.
        let is_variable = function.is_none_or(|it| {
            is_local && it.inside("parameters").all(is_argument) && it.inside("parameters").next().is_some()
        });
        if let Some(function) = function.filter(|_| !is_variable) {
            functions::declaration(walker, node, whole, function, template);
            continue;
        }
        let declared = *declared.get_or_insert_with(|| walker.type_in(written));
        let span = Span { start: if index == 0 { node.start() } else { whole.start() }, end: node.end() };
        let span = node.fields("declarator").nth(index + 1).map_or(span, |next| Span { end: next.start(), ..span });
        let value = walker.privately(|walker| initial_value(walker, node, whole, declared, span));
        variable(walker, node, named, value, span);
    }
}

/// `struct { int a; };` in a struct gives its members to that, and `class Name;` only names a class.
fn without_declarator(walker: &mut Walker, written: Option<Node>, template: Option<Node>) {
    match written {
        Some(inner)
            if inner.field("name").is_none() && !inner.is("enum_specifier") && walker.here.members.is_some() =>
        {
            inner.field("body").map(|body| statements(walker, body));
        }
        Some(inner) if inner.field("body").is_some() => _ = class(walker, inner, template, None),
        Some(inner) if let Some(name) = inner.field("name").filter(|it| it.is_leaf() && walker.here.is_public) => {
            let declared = walker.class(inner, name.text(), Traits::default(), |_| Vec::new(), |_| {});
            redeclare(walker, declared, name.text(), inner.line());
        }
        _ => _ = walker.type_in(written),
    }
}

/// The class or alias `declared` is the type that is defined elsewhere as `name`.
fn redeclare(walker: &mut Walker, declared: ExprId, name: &str, line: u32) {
    if let Expr::Def(def) = walker.expr(declared) {
        let others = walker.quietly(|walker| walker.name_in(Space::Type, name, u32::MAX));
        walker.facts.site(def, SiteKind::To(EdgeKind::Redeclares), others, line);
    }
}

/// Whether what the grammar took for a parameter may be a variable's name, or a call.
fn is_argument(parameter: Node) -> bool {
    let is_name = parameter.field("type").is_some_and(|it| it.kind().ends_with("identifier"));
    is_name
        && parameter
            .field("declarator")
            .is_none_or(|it| matches!(it.kind(), "abstract_function_declarator" | "abstract_array_declarator"))
}

fn initial_value(walker: &mut Walker, node: Node, declarator: Node, declared: ExprId, span: Span) -> ExprId {
    let is_own = |it: &Node| span.contains(it.start());
    let written =
        declarator.field("value").or(node.children().filter(is_own).find(|it| it.field_name().ends_with("value")));
    node.children().filter(|it| it.is("bitfield_clause") && is_own(it)).for_each(|width| _ = walker.walk(width));
    let misread = declarators::function(declarator);
    declarators::walk_parts(walker, declarator, misread);
    let class = class_of(walker, declared).filter(|_| !node.field("type").is_some_and(|it| it.is("primitive_type")));
    let value = match (written, misread, class) {
        (_, Some(function), _) => {
            let given = |walker: &mut Walker, _| {
                function.inside("parameters").map(|it| Argument::Positional(misread_argument(walker, it))).collect()
            };
            walker.call_with(declarator, declarator, class.unwrap_or(declared), given)
        }
        (Some(list), _, Some(class)) if list.is("argument_list") => {
            walker.call(declarator, declarator, class, Some(list), None)
        }
        (written, ..) => walker.optional(written, declared),
    };
    match node.field("type").map(Node::kind) {
        Some("placeholder_type_specifier") => value,
        _ if misread.is_none() && declarators::is_callable(declarator) => UNKNOWN,
        _ if matches!(walker.expr(value), Expr::Str(_)) && node.field_text("type") == "char" => value,
        _ => declared,
    }
}

fn misread_argument(walker: &mut Walker, parameter: Node) -> ExprId {
    let named = parameter.field("type").map_or(UNKNOWN, |name| types::reference(walker, Space::Value, name).0);
    let Some(rest) = parameter.field("declarator") else { return named };
    walker.optional(rest.field("size"), UNKNOWN);
    if rest.field("parameters").is_none() {
        return UNKNOWN;
    }
    let given = |walker: &mut Walker, _| {
        rest.inside("parameters").map(|it| Argument::Positional(misread_argument(walker, it))).collect()
    };
    walker.call_with(parameter, parameter, named, given)
}

pub fn variable(walker: &mut Walker, node: Node, named: Node, value: ExprId, span: Span) {
    if named.is("structured_binding_declarator") {
        for (name, member) in named.children().zip(["first", "second"].into_iter().chain(std::iter::repeat(""))) {
            let part = walker.facts.member(value, member);
            walker.privately(|walker| walker.variable(name.text(), part, name.start()));
        }
    } else if named.is("qualified_identifier") {
        let (qualifiers, name) = split(named);
        let prefix = walker.facts.text(&qualifiers.iter().flat_map(|it| [bare(*it), "::"]).collect::<String>());
        let declare =
            |walker: &mut Walker| walker.declaring_part(node, span, NodeKind::Field, |it| it.symbol(name.text()));
        let defined = walker.within(Place { prefix, ..walker.here }, declare);
        walker.settle(if defined.is_some() { name.text() } else { "" });
        let (declared, _) = types::reference(walker, Space::Value, named);
        defined
            .into_iter()
            .for_each(|def| walker.facts.site(def, SiteKind::To(EdgeKind::Redeclares), declared, name.line()));
    } else if !walker.here.is_public && has_specifier(node, "extern") {
        types::reference(walker, Space::Value, named);
    } else if !walker.here.is_public {
        walker.variable(named.text(), value, named.start());
    } else {
        let is_constant = has_specifier(node, "const") || has_specifier(node, "constexpr");
        let kind = match walker.owner().role {
            Role::Class if !is_constant || !has_specifier(node, "static") => NodeKind::Field,
            _ if is_constant => NodeKind::Constant,
            _ => NodeKind::Variable,
        };
        let scope = home(walker, !has_specifier(node, "static"));
        let declares = walker.declaring_part(node, span, kind, |walker| walker.symbol(named.text()));
        // As with a prototype, the name goes on meaning the definition.
        if has_specifier(node, "extern") && !node.has("init_declarator") && is_in_source(walker) {
            walker.settle(named.text());
        } else {
            walker.bind_symbol(scope, named.text(), value, Strength::Declared, declares);
        }
        if let Some(def) = declares.filter(|_| is_at_top(walker) && scope == walker.state::<State>().current.shared) {
            let others = walker.facts.name(walker.here.scope, named.text());
            walker.facts.site(def, SiteKind::To(EdgeKind::Redeclares), others, named.line());
        }
    }
}

/// The name of the class in a written type.
pub fn class_of(walker: &Walker, written: ExprId) -> Option<ExprId> {
    let (Expr::InstanceOf(class) | Expr::Applied { of: class, .. }) = walker.expr(written) else { return None };
    Some(class)
}
