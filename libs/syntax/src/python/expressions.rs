//! Expressions. Each is walked once, leaving its sites, and gives the value it stands for.

use super::{annotations, assignments, calls, definitions, frameworks, literal, statements};
use crate::facts::{Argument, Expr, ExprId, HOLE, SiteKind, Traits};
use crate::tree::Node;
use crate::walk::{Place, UNKNOWN, Walker};

pub fn visit(walker: &mut Walker, node: Node) -> Option<ExprId> {
    let expr = match node.kind() {
        "identifier" => return Some(walker.name(node.text(), node.start())),
        "attribute" => return Some(attribute(walker, node)),
        "call" => return Some(calls::visit(walker, node)),
        "assignment" => return Some(assignments::assignment(walker, node)),
        "lambda" => return Some(definitions::lambda(walker, node)),
        "subscript" => return Some(subscript(walker, node)),
        "string" | "concatenated_string" => return Some(string(walker, node)),
        "binary_operator" if adds_a_string(node) => return Some(string(walker, node)),
        "integer" | "unary_operator" if let Ok(number) = node.text().parse() => Expr::Int(number),
        "integer" | "float" | "true" | "false" | "ellipsis" => Expr::Plain,
        "none" => Expr::Nothing,
        "list" | "tuple" | "set" | "expression_list" => sequence(walker, node),
        "dictionary" => mapping(walker, node),
        "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression" => {
            comprehension(walker, node)
        }
        "await" => return Some(awaiting(walker, node)),
        "conditional_expression" | "boolean_operator" => {
            let mut operands: Vec<ExprId> = node.children().map(|operand| walker.walk(operand)).collect();
            if operands.len() == 3 {
                operands.remove(1);
            }
            return Some(walker.facts.union(&operands));
        }
        "binary_operator" => {
            let (left, right) = (walker.field(node, "left"), walker.field(node, "right"));
            match (node.field_text("operator"), walker.expr(left), walker.expr(right)) {
                ("%", _, Expr::Sequence(arguments)) => Expr::Format { template: left, arguments },
                ("%", Expr::Str(_) | Expr::Member { .. } | Expr::Name { .. }, _) => {
                    Expr::Format { template: left, arguments: walker.list(vec![right]) }
                }
                (_, Expr::Str(_) | Expr::Format { .. } | Expr::Plain, _) => Expr::Plain,
                ("+", ..) if !walker.is_inert(left) && !walker.is_inert(right) => Expr::Sum { left, right },
                _ => Expr::Unknown,
            }
        }
        "comparison_operator" | "not_operator" => {
            walker.children(node);
            Expr::Plain
        }
        "named_expression" => {
            let value = walker.field(node, "value");
            assignments::assign(walker, node.field("name")?, value, node.end());
            return Some(value);
        }
        "yield" => yielded(walker, node),
        "augmented_assignment" => {
            assignments::augmented(walker, node);
            Expr::Nothing
        }
        _ => return None,
    };
    Some(walker.facts.expr(expr))
}

fn attribute(walker: &mut Walker, node: Node) -> ExprId {
    let object = walker.field(node, "object");
    let member = match node.field_text("attribute") {
        "__class__" => walker.facts.expr(Expr::TypeOf(object)),
        name => walker.member(object, name),
    };
    // This scope may have stored a value under the same text.
    let is_simple = node.first().is_some_and(|object| object.is("identifier"));
    let Some(local) = walker.bound_in(walker.here.scope, node.text()).filter(|_| is_simple) else { return member };
    let stored = walker.name(node.text(), node.start());
    if node.start() <= local.certain_until { stored } else { walker.facts.union(&[stored, member]) }
}

/// A string, or a sum of things that include one.
fn string(walker: &mut Walker, node: Node) -> ExprId {
    if let Some(text) = literal(node) {
        return walker.facts.string(walker.here.owner, text, node.line());
    }
    let (mut text, mut holes) = (String::new(), Vec::new());
    append(walker, node, &mut text, &mut holes);
    let template = walker.facts.string(walker.here.owner, &text, node.line());
    walker.format(template, holes)
}

fn append(walker: &mut Walker, node: Node, text: &mut String, holes: &mut Vec<ExprId>) {
    match node.kind() {
        "string_content" => text.push_str(node.text()),
        "string_start" | "string_end" => {}
        kind if matches!(kind, "string" | "concatenated_string") || is_sum(node) => {
            node.children().for_each(|part| append(walker, part, text, holes))
        }
        kind => {
            holes.push(
                walker.optional(if kind == "interpolation" { node.field("expression") } else { Some(node) }, UNKNOWN),
            );
            text.push_str(HOLE);
        }
    }
}

fn subscript(walker: &mut Walker, node: Node) -> ExprId {
    if matches!(super::last_name(node.field_text("value")), "Union" | "Optional") {
        return annotations::read(walker, node);
    }
    let of = walker.field(node, "value");
    let keys: Vec<(Node, ExprId)> = node.fields("subscript").map(|key| (key, walker.walk(key))).collect();
    let expr = match keys[..] {
        [(slice, _)] if slice.is("slice") => slice_of(of, slice.text()),
        [(_, key)] => Expr::Index { of, key },
        _ => Expr::Index { of, key: UNKNOWN },
    };
    let value = walker.facts.expr(expr);
    frameworks::subscript(walker, node).unwrap_or(value)
}

fn sequence(walker: &mut Walker, node: Node) -> Expr {
    let item = |child: Node| match child.kind() {
        "list_splat" => Argument::Spread(walker.optional(child.first(), UNKNOWN)),
        _ => Argument::Positional(walker.walk(child)),
    };
    let items: Vec<Argument> = node.children().map(item).collect();
    // Tables of plain data can be huge, and lead nowhere.
    if items.len() > 8 && items.iter().all(|item| item.value() != UNKNOWN && walker.is_inert(item.value())) {
        return Expr::Plain;
    }
    Expr::Sequence(walker.facts.list(items))
}

fn mapping(walker: &mut Walker, node: Node) -> Expr {
    let mut entries = Vec::new();
    for entry in node.children() {
        entries.extend(match entry.kind() {
            "pair" => [walker.field(entry, "key"), walker.field(entry, "value")],
            _ => {
                let of = walker.optional(entry.first(), UNKNOWN);
                [UNKNOWN, walker.facts.expr(Expr::Index { of, key: UNKNOWN })]
            }
        });
    }
    Expr::Mapping(walker.list(entries))
}

fn comprehension(walker: &mut Walker, node: Node) -> Expr {
    let place = Place { block_end: u32::MAX, ..walker.here };
    walker.within(place, |walker| {
        walker.block(|walker| {
            for clause in node.children().filter(|child| child.field_name() != "body") {
                if clause.is("for_in_clause") {
                    walker.owner().complexity += 1;
                    statements::iteration(walker, clause, node.start());
                } else {
                    walker.walk(clause);
                }
            }
            match node.field("body") {
                Some(pair) if pair.is("pair") => {
                    Expr::ManyByKey { key: walker.field(pair, "key"), value: walker.field(pair, "value") }
                }
                body => Expr::Many(walker.optional(body, UNKNOWN)),
            }
        })
    })
}

fn yielded(walker: &mut Walker, node: Node) -> Expr {
    let mut value = walker.optional(node.first(), UNKNOWN);
    if node.has("from") {
        value = walker.element(value);
    }
    walker.owner().traits.insert(Traits::GENERATOR);
    walker.owner().returns.push(value);
    Expr::Unknown
}

/// Positions are followed through `[n:]` and `[n:m]`; any other slice may hold any item.
fn slice_of(of: ExprId, slice: &str) -> Expr {
    let start = slice.split(':').next().unwrap_or_default().trim();
    match start.parse() {
        Ok(start) if slice.matches(':').count() == 1 => Expr::Slice { of, start, dropped: 0 },
        _ if start.is_empty() && slice.matches(':').count() == 1 => Expr::Slice { of, start: 0, dropped: 0 },
        _ => Expr::WithItem { of, key: ExprId::default(), value: ExprId::default() },
    }
}

fn is_sum(node: Node<'_>) -> bool {
    node.is("binary_operator") && node.field_text("operator") == "+"
}

fn adds_a_string(node: Node<'_>) -> bool {
    is_sum(node)
        && [node.last(), node.first()]
            .into_iter()
            .flatten()
            .any(|part| part.kind().ends_with("string") || adds_a_string(part))
}

/// Every call in an awaited expression counts as awaited, as `work()` does in `await gather(work())`.
fn awaiting(walker: &mut Walker, node: Node) -> ExprId {
    let (first, owner) = (walker.facts.sites_mut().len(), walker.here.owner);
    let value = walker.awaiting(node.first());
    for site in walker.facts.sites_mut().iter_mut().skip(first).filter(|site| site.owner == owner) {
        if let SiteKind::Call { awaited, .. } = &mut site.kind {
            *awaited = true;
        }
    }
    value
}
