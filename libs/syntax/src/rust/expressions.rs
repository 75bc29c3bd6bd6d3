//! Expressions, patterns and macro calls.

use super::types::path;
use crate::facts::{Argument, Expr, ExprId};
use crate::tree::Node;
use crate::walk::{Function, NOTHING, PLAIN, Place, UNKNOWN, Walker, last_name};

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "self" => walker.name("self", node.start()),
        "scoped_identifier" | "generic_function" => {
            let value = reference(walker, node);
            walker.used(value, node)
        }
        "field_expression" => {
            let (value, name) = (walker.field(node, "value"), node.field_text("field"));
            match name.parse() {
                Ok(position) => walker.item(value, position),
                Err(_) => walker.facts.member(value, name),
            }
        }
        "call_expression" => call(walker, node, node.field("function")?),
        "struct_expression" => {
            let (class, mut entries) = (path(walker, node.field("name")?, 0), Vec::new());
            for entry in node.inside("body") {
                let name = entry.field("field").unwrap_or(entry).text();
                entries.extend([walker.key(name), walker.optional(entry.last(), UNKNOWN)]);
            }
            let fields = walker.mapping(entries);
            walker.call_with(node, node, class, |_, _| vec![Argument::Positional(fields)])
        }
        "closure_expression" => walker.lambda(Function { gives_body: true, ..Function::new(node) }, expected),
        "block" | "unsafe_block" | "async_block" | "else_clause" | "let_chain" => {
            node.children().fold(NOTHING, |_, child| walker.expecting(child, expected))
        }
        "expression_statement" => {
            let value = walker.optional(node.first(), expected);
            walker.forget_notes();
            if node.text().ends_with(';') { NOTHING } else { value }
        }
        "let_declaration" | "let_condition" => binding(walker, node),
        "if_expression" => {
            walker.field(node, "condition");
            let branches = ["consequence", "alternative"]
                .map(|branch| node.field(branch).map_or(NOTHING, |it| walker.expecting(it, expected)));
            walker.facts.union(&branches)
        }
        "match_expression" => {
            let subject = walker.field(node, "value");
            let arms = |walker: &mut Walker| {
                node.inside("body").map(|arm| walker.expecting(arm, expected)).collect::<Vec<_>>()
            };
            let arms = walker.within(Place { subject, ..walker.here }, arms);
            walker.facts.union(&arms)
        }
        "match_arm" => {
            let written = node.field("pattern")?;
            walker.pattern(written.first().filter(|it| it.field_name().is_empty()), walker.here.subject);
            walker.field(written, "condition");
            walker.optional(node.field("value"), expected)
        }
        "for_expression" => {
            let whole = walker.field(node, "value");
            let item = walker.element(whole);
            walker.pattern(node.field("pattern"), item);
            walker.field(node, "body");
            NOTHING
        }
        "try_expression" => {
            let value = walker.optional(node.first(), UNKNOWN);
            walker.owner().errors.get_or_insert_default().propagates = true;
            walker.facts.expr(Expr::Entered(value))
        }
        "await_expression" => walker.awaiting(node.first()),
        "reference_expression" | "unary_expression" => walker.optional(node.last(), expected),
        "break_expression" | "continue_expression" => {
            walker.children(node);
            NOTHING
        }
        "index_expression" => {
            let (of, index) = (walker.optional(node.first(), UNKNOWN), node.last()?);
            let key = walker.walk(index);
            if index.is("range_expression") { of } else { walker.facts.expr(Expr::Index { of, key }) }
        }
        "tuple_expression" | "array_expression" => {
            let items = node.children().map(|item| walker.walk(item)).collect();
            walker.sequence(items)
        }
        "type_cast_expression" => {
            walker.field(node, "value");
            walker.type_in(node.field("type"))
        }
        "macro_invocation" => macro_call(walker, node)?,
        _ => return None,
    })
}

/// As walking it, but a name or member itself leaves no site.
fn reference(walker: &mut Walker, node: Node) -> ExprId {
    match node.kind() {
        "identifier" | "scoped_identifier" => path(walker, node, node.start()),
        "generic_function" if let Some(function) = node.field("function") => reference(walker, function),
        // `(self.field)()` calls a field, never a method.
        "parenthesized_expression" => {
            let inner = walker.walk(node);
            let branches = walker.list(vec![inner]);
            walker.facts.expr(Expr::Union(branches))
        }
        _ => walker.walk(node),
    }
}

fn call(walker: &mut Walker, node: Node, function: Node) -> ExprId {
    let callee = reference(walker, function);
    let named = function.field("function").unwrap_or(function);
    let result = walker.call(
        node,
        named.field("field").unwrap_or(node),
        callee,
        node.field("arguments"),
        function.field("type_arguments"),
    );
    // These are mostly derived, so no source declares them.
    match walker.expr(callee) {
        Expr::Member { of, name }
            if named.is("field_expression") && matches!(walker.text(name), "clone" | "to_owned") =>
        {
            of
        }
        Expr::Member { of, name } if walker.text(name) == "default" => walker.instance(of, Vec::new()),
        _ => result,
    }
}

fn binding(walker: &mut Walker, node: Node) -> ExprId {
    let declared = walker.mention(node.field("type"));
    let value = match (node.field("pattern"), node.field("value")) {
        (Some(name), Some(closure)) if name.is("identifier") && closure.is("closure_expression") => walker
            .function(Function { outer: node, name: name.text(), gives_body: true, ..Function::new(closure) }, |_| {}),
        (_, written) => walker.optional(written, declared.unwrap_or_default()),
    };
    walker.field(node, "alternative");
    node.field("pattern")
        .into_iter()
        .for_each(|written| destructure(walker, written, declared.unwrap_or(value), node.end()));
    NOTHING
}

pub fn pattern(walker: &mut Walker, node: Node, value: ExprId) {
    destructure(walker, node, value, node.start());
}

/// Binds the names in a pattern from offset `at`.
fn destructure(walker: &mut Walker, node: Node, value: ExprId, at: u32) {
    match node.kind() {
        "identifier" | "shorthand_field_identifier" if !node.text().starts_with(char::is_uppercase) => {
            walker.variable(node.text(), value, at)
        }
        "tuple_pattern" | "tuple_struct_pattern" | "struct_pattern" | "slice_pattern" => {
            let holder = node.field("type");
            for part in node.children().filter(|part| part.field_name() != "type") {
                // A `_` is no node, so positions are counted from the text.
                let position = position_in(node.text_until(part.start()));
                let field = part.field("name").filter(|_| part.is("field_pattern"));
                let name = field.map_or_else(|| position.to_string(), |field| field.text().to_owned());
                let inner = match holder.map(|holder| (holder, last_name(holder.text()))) {
                    None if node.is("slice_pattern") => walker.element(value),
                    None => walker.item(value, position),
                    Some((_, "Some" | "Ok")) => walker.facts.expr(Expr::Entered(value)),
                    Some((_, "Err")) => walker.facts.member(value, "__error"),
                    Some((_, "Self")) => walker.facts.member(value, &name),
                    Some((holder, variant)) => {
                        let class = path(walker, holder, 0);
                        let instance = walker.instance(class, Vec::new());
                        walker.site(crate::facts::SiteKind::Mention, instance, holder);
                        walker.facts.member(instance, &[variant, ".", &name].concat())
                    }
                };
                destructure(walker, field.map_or(part, |field| part.field("pattern").unwrap_or(field)), inner, at);
            }
        }
        "or_pattern" | "ref_pattern" | "mut_pattern" | "reference_pattern" | "captured_pattern" => {
            node.children().for_each(|inner| destructure(walker, inner, value, at));
        }
        _ => {}
    }
}

/// How many commas lie directly inside the first bracket of `text`.
fn position_in(text: &str) -> usize {
    let mut depth = 0;
    let is_separator = |byte: &u8| {
        depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
        depth == 1 && *byte == b','
    };
    text.bytes().filter(is_separator).count()
}

/// A macro's arguments are read as expressions, as far as they parse.
fn macro_call(walker: &mut Walker, node: Node) -> Option<ExprId> {
    let (name, tokens) = (last_name(node.field_text("macro")), node.child("token_tree")?);
    walker.forget_notes();
    let (mut values, mut text) = (Vec::new(), None);
    if name == "format"
        && let Some(template) = tokens.first().filter(|it| it.kind().ends_with("string_literal"))
    {
        let mut written = String::new();
        walker.spell(template, &mut written);
        let parts: Vec<&str> =
            written.split('{').map(|part| part.split_once('}').map_or(part, |(_, after)| after)).collect();
        text = Some(walker.facts.string(walker.here.owner, &parts.join("{}"), node.line()));
    }
    let is_worth_parsing = name == "vec"
        || tokens.descendants().any(|it| it.is("token_tree") || it.is("string_literal") && text.is_none());
    let tree = is_worth_parsing.then(|| tokens.reparse()).flatten();
    if let Some(tree) = tree.as_ref().filter(|_| name.ends_with("matches")) {
        // What follows the first argument is a pattern, which calls nothing.
        walker.optional(tree.root().descendants().find(|it| it.start() > tokens.start()), UNKNOWN);
    } else if let Some(tree) = tree {
        let whole =
            tree.root().first().and_then(|first| if first.is("expression_statement") { first.first() } else { None });
        let arguments = whole.filter(|it| !it.is("block") && tree.first_error.is_none()).unwrap_or(tree.root());
        values.extend(
            arguments
                .children()
                .skip(usize::from(text.is_some() && tree.first_error.is_none()))
                .map(|it| walker.walk(it)),
        );
    }
    Some(match name {
        "vec" => walker.array_of(values.first().copied().unwrap_or_default()),
        "format" => text.unwrap_or(PLAIN),
        "panic" | "unreachable" | "todo" | "unimplemented" | "bail" => NOTHING,
        _ => UNKNOWN,
    })
}
