//! Walks what the preprocessor's scan hid: includes, macros' definitions and conditions, and macros that were in the way.

use super::preprocessor::{Hidden, is_letter, length};
use super::{State, includes};
use crate::facts::{DefId, Expr, ExprId, NodeKind, Span, Strength};
use crate::tree::Node;
use crate::walk::{PLAIN, Place, UNKNOWN, Walker};

const AS_STATEMENTS: (&str, &str) = ("void f(){", "\n;}");

/// Walks all that was hidden before `offset`.
pub fn catch_up(walker: &mut Walker, node: Node, offset: u32) {
    while let Some(hidden) = walker.state::<State>().pending.pop_if(|it| it.span().start < offset) {
        let text = &node.source()[hidden.span().range()];
        walker.facts.at = hidden.span().start;
        match hidden {
            Hidden::Directive(span) => directive(walker, node, text, span),
            Hidden::Macro(_) if text.ends_with(')') => _ = code(walker, node, text),
            Hidden::Macro(_) => _ = walker.name(text, u32::MAX),
        }
    }
}

fn word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.bytes().take_while(|byte| is_letter(*byte)).count())
}

fn directive(walker: &mut Walker, node: Node, text: &str, span: Span) {
    let (verb, rest) = word(&text[1..]);
    walker.settle(verb);
    match verb {
        "include" | "import" => {
            walker.facts.frame(span);
            includes::include(walker, rest.trim_start(), span);
        }
        "define" => define(walker, node, rest, span),
        "if" | "ifdef" | "ifndef" | "elif" | "undef" => {
            let mut rest = rest;
            while !rest.is_empty() {
                let token;
                (token, rest) = rest.split_at(length(rest));
                if token == word(token).0 && token != "defined" && !token.starts_with(|it: char| it.is_ascii_digit()) {
                    walker.name(token, u32::MAX);
                }
            }
        }
        _ => {}
    }
}

/// Walks `text` as statements, and gives its value if it is one expression.
fn code(walker: &mut Walker, node: Node, text: &str) -> ExprId {
    let pending = std::mem::take(&mut walker.state::<State>().pending);
    let walk = |walker: &mut Walker, root: Node| {
        let body = root.first().and_then(|function| function.field("body")).filter(|_| root.children().count() == 1);
        let only = body
            .and_then(|body| body.first().filter(|it| it.is("expression_statement") && body.children().count() == 1));
        match (only.and_then(Node::first), body) {
            (Some(only), _) => walker.walk(only),
            (_, Some(body)) => walker.walk(body),
            // What is no code by itself stays unread.
            _ => UNKNOWN,
        }
    };
    let returns = walker.owner().returns.len();
    let value = walker.block(|walker| walker.fragment(node, text, AS_STATEMENTS, walk)).unwrap_or_default();
    walker.owner().returns.truncate(returns);
    walker.state::<State>().pending = pending;
    value
}

fn define(walker: &mut Walker, node: Node, text: &str, span: Span) {
    let (name, rest) = word(text);
    let (parameters, body) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')).unwrap_or(("", rest));
    let before = node.source()[..span.start as usize].trim_end();
    if body.is_empty() && before.strip_suffix(name).is_some_and(|it| it.trim_end().ends_with("ifndef")) {
        // An include guard.
        return walker.facts.frame(Span { start: before.rfind('#').unwrap_or(0) as u32, end: span.end });
    }
    // A macro belongs to the file, wherever it is written.
    let top = walker.state::<State>().namespaces[""];
    let scope = if walker.state::<State>().is_header { top.shared } else { top.private };
    let inside = walker.state::<State>().current.private;
    let place =
        Place { owner: DefId::default(), scope: inside, is_public: true, block_end: u32::MAX, ..Place::default() };
    walker.within(place, |walker| {
        // The comment above a definition is found from a node on its line.
        let Some(written) = walker.fragment(node, &node.source()[span.range()][..1], ("", ""), |walker, root| {
            walker.declaring_part(root, span, NodeKind::Macro, |walker| walker.symbol(name))
        }) else {
            return;
        };
        let value = walker.block(|walker| {
            parameters.split(',').for_each(|parameter| _ = walker.variable(word(parameter).0, UNKNOWN, 0));
            if body.bytes().any(|byte| byte.is_ascii_alphabetic()) { code(walker, node, body) } else { PLAIN }
        });
        let value = if rest.starts_with('(') {
            walker.facts.expr(Expr::Signature { parameters: Default::default(), result: value })
        } else {
            value
        };
        walker.bind_symbol(scope, name, value, Strength::Item, written);
        // Under another configuration it may be undefined, and the name is then what the headers declare.
        if scope == top.private {
            let everywhere = walker.module("");
            let (first, second) = (walker.facts.member(everywhere, name), PLAIN);
            let declared = walker.facts.expr(Expr::Otherwise { first, second });
            walker.bind_in(scope, name, declared, Strength::Item);
        }
    });
}
