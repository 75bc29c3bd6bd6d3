//! Macros. None is expanded: a call's arguments are read as expressions, and a definition's body as the paths in it.

use super::rules::MACROS;
use crate::facts::{DefId, Expr, ExprId, NodeKind, Space, Strength};
use crate::tree::Node;
use crate::walk::{NOTHING, PLAIN, UNKNOWN, Walker, last_name};

pub fn definition(walker: &mut Walker, node: Node) {
    let name = node.field_text("name");
    let declares = walker.declaring(node, NodeKind::Macro, |walker| walker.symbol(name));
    let key = [name, "!"].concat();
    walker.settle(name);
    walker.bind_symbol(walker.here.scope, &key, PLAIN, Strength::Item, declares);
    if declares.is_some() {
        let shared = walker.facts.scope(None, DefId::default());
        walker.facts.package(MACROS, shared);
        walker.bind_symbol(shared, &key, PLAIN, Strength::Item, declares);
    }
    node.children().filter_map(|rule| rule.field("right")).for_each(|body| paths(walker, body));
}

/// The macro that is called `name`: one of this scope, or else any of the source's.
fn named(walker: &mut Walker, name: &str) {
    let key = [name, "!"].concat();
    let (first, second) = (walker.name_in(Space::Method, &key, 0), walker.import(MACROS, &key));
    let either = walker.facts.expr(Expr::Otherwise { first, second });
    walker.refer(either, name);
}

/// Leaves a site for each name among `tokens` that has not been read.
fn paths(walker: &mut Walker, tokens: Node) {
    let (source, mut before) = (tokens.source(), UNKNOWN);
    for token in tokens
        .descendants()
        .filter(|it| matches!(it.kind(), "identifier" | "metavariable" | "crate" | "super" | "self"))
    {
        let (left, right) = (source[..token.start() as usize].trim_end(), source[token.end() as usize..].trim_start());
        let space = if right.starts_with("::") {
            Space::Type
        } else if right.starts_with('(') {
            Space::Method
        } else {
            Space::Value
        };
        before = match token.text() {
            "$crate" => walker.module("crate"),
            _ if token.is("metavariable") => UNKNOWN,
            name if right.starts_with('!') && !right.starts_with("!=") => {
                named(walker, name);
                UNKNOWN
            }
            name if left.ends_with("::") => walker.member_in(space, before, name),
            name if left.ends_with('.') && !left.ends_with("..") => walker.member_in(space, UNKNOWN, name),
            name if space == Space::Value && right.starts_with(':') => walker.member(UNKNOWN, name),
            name => walker.name_in(space, name, token.start()),
        };
    }
}

/// A macro's arguments are read as expressions, as far as they parse.
pub fn call(walker: &mut Walker, node: Node) -> Option<ExprId> {
    let (name, tokens) = (last_name(node.field_text("macro")), node.child("token_tree")?);
    walker.forget_notes();
    named(walker, name);
    let (mut values, mut text, mut names) = (Vec::new(), None, Vec::new());
    if name == "format"
        && let Some(template) = tokens.first().filter(|it| it.kind().ends_with("string_literal"))
    {
        let mut written = String::new();
        walker.spell(template, &mut written, &mut Vec::new());
        let parts: Vec<&str> =
            written.split('{').map(|part| part.split_once('}').map_or(part, |(_, after)| after)).collect();
        names = written
            .split('{')
            .skip(1)
            .map(|part| part.split(['}', ':']).next().unwrap_or_default().to_owned())
            .collect();
        text = Some(walker.facts.string(walker.here.owner, &parts.join("{}"), node.line()));
    }
    let is_worth_parsing = name == "vec"
        || tokens
            .descendants()
            .any(|it| it.is("token_tree") || it.is("identifier") || it.is("string_literal") && text.is_none());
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
    paths(walker, tokens);
    Some(match name {
        "vec" => walker.array_of(values.first().copied().unwrap_or_default()),
        "format" => {
            let mut given = values.into_iter();
            let hole = |name: &String| {
                if name.is_empty() { given.next().unwrap_or_default() } else { walker.name(name, node.start()) }
            };
            let holes = names.iter().map(hole).collect();
            walker.format(text.unwrap_or(PLAIN), holes)
        }
        "panic" | "unreachable" | "todo" | "unimplemented" | "bail" => NOTHING,
        _ => UNKNOWN,
    })
}
