//! Calls, and what Python's own functions do with their arguments.

use super::assignments::{belongs_to, change_item};
use super::{annotations, frameworks, literal};
use crate::facts::{Argument, Expr, ExprId, SiteKind};
use crate::tree::Node;
use crate::walk::{PLAIN, UNKNOWN, Walker};

/// Calls whose keywords look fields up, where others set them.
const QUERIES: [&str; 7] = ["filter", "exclude", "get", "aget", "filter_by", "get_object_or_404", "get_list_or_404"];

/// A call that has been walked.
pub struct Call<'a> {
    pub node: Node<'a>,
    pub function: Node<'a>,
    /// The last name of the callee, or the empty string.
    pub name: &'a str,
    pub callee: ExprId,
    /// The call itself.
    pub whole: ExprId,
    pub arguments: Vec<(Node<'a>, Argument)>,
}

impl<'a> Call<'a> {
    pub fn positional(&self, index: usize) -> Option<(Node<'a>, ExprId)> {
        let mut positional =
            self.arguments.iter().take_while(|(_, argument)| matches!(argument, Argument::Positional(_)));
        positional.nth(index).map(|(node, argument)| (*node, argument.value()))
    }

    pub fn keyword(&self, name: &str) -> Option<(Node<'a>, ExprId)> {
        let (node, argument) =
            self.arguments.iter().find(|(node, _)| node.is("keyword_argument") && node.field_text("name") == name)?;
        Some((node.field("value")?, argument.value()))
    }

    /// The string literal given at `index` or under one of `keywords`.
    pub fn literal(&self, index: usize, keywords: &[&str]) -> Option<&'a str> {
        literal(keywords.iter().find_map(|keyword| self.keyword(keyword)).or_else(|| self.positional(index))?.0)
    }

    /// The argument given at `index` or under one of `keywords`.
    pub fn value(&self, index: usize, keywords: &[&str]) -> Option<ExprId> {
        keywords
            .iter()
            .find_map(|keyword| self.keyword(keyword))
            .or_else(|| self.positional(index))
            .map(|(_, value)| value)
    }

    /// The value of what stands before the last dot.
    pub fn object(&self, walker: &Walker) -> ExprId {
        if let Expr::Member { of, .. } = walker.expr(self.callee) { of } else { UNKNOWN }
    }

    /// What stands before the last dot.
    pub fn receiver(&self) -> Option<Node<'a>> {
        self.function.field("object")
    }
}

pub fn visit(walker: &mut Walker, node: Node) -> ExprId {
    walk(walker, node).map_or(UNKNOWN, |(_, result)| result)
}

/// Gives the call and its result.
pub fn walk<'a>(walker: &mut Walker, node: Node<'a>) -> Option<(Call<'a>, ExprId)> {
    let (function, list) = (node.field("function")?, node.field("arguments")?);
    let callee = walker.walk(function);
    let name = if function.is("identifier") { function.text() } else { function.field_text("attribute") };
    let mut call = Call { node, function, name, callee, whole: UNKNOWN, arguments: Vec::new() };
    // In a chain that spans lines, the call is where its name is.
    let result = walker.call_with(node, function.field("attribute").unwrap_or(node), callee, |walker, whole| {
        let written: Vec<Node> = if list.is("argument_list") { list.children().collect() } else { vec![list] };
        call.arguments = written.into_iter().map(|it| (it, argument(walker, it, whole, name))).collect();
        call.arguments.iter().map(|(_, argument)| *argument).collect()
    });
    if function.is("call") && function.field_text("function") == "getattr" {
        walker.facts.sites_mut().last_mut()?.kind = SiteKind::Reflection;
    }
    call.whole = result;
    mutation(walker, &call);
    let result = frameworks::call(walker, &call).or_else(|| known_result(walker, &call)).unwrap_or(result);
    Some((call, result))
}

fn argument(walker: &mut Walker, node: Node, call: ExprId, function: &str) -> Argument {
    match node.kind() {
        "keyword_argument" => {
            keyword(walker, call, node.field_text("name"), QUERIES.contains(&function));
            Argument::Named(walker.facts.text(node.field_text("name")), walker.field(node, "value"))
        }
        "list_splat" | "dictionary_splat" => Argument::Spread(walker.optional(node.first(), UNKNOWN)),
        _ => Argument::Positional(walker.walk(node)),
    }
}

/// In an ORM's lookup, `project__name=` goes from one field to the next.
fn keyword(walker: &mut Walker, call: ExprId, written: &str, is_query: bool) {
    let mut names = written.split("__");
    let first = names.next().filter(|first| !first.is_empty()).unwrap_or(written);
    let field = walker.keyword(call, first);
    if first == written && !is_query {
        walker.written(field);
    }
    names.filter(|name| !name.is_empty()).fold(field, |of, name| walker.member(of, name));
}

pub fn implicit(walker: &mut Walker, callee: ExprId, arguments: &[ExprId], node: Node) -> ExprId {
    let arguments = walker.list(arguments.to_vec());
    let call = walker.facts.expr(Expr::Call { callee, arguments });
    walker.site(SiteKind::Implicit, call, node)
}

/// `items.append(x)` and its kin.
fn mutation(walker: &mut Walker, call: &Call) {
    let (Some(target), Some((first, value))) = (call.receiver(), call.positional(0)) else { return };
    let at = call.node.end();
    match (call.name, walker.expr(value)) {
        ("append" | "add", _) => change_item(walker, target, UNKNOWN, value, at),
        ("insert", _) => change_item(walker, target, UNKNOWN, call.positional(1).unwrap_or((first, value)).1, at),
        ("extend", _) => {
            let element = walker.element(value);
            change_item(walker, target, UNKNOWN, element, at);
        }
        ("update", Expr::Mapping(entries)) => {
            if let [key, value] = *walker.facts.facts().list(entries) {
                change_item(walker, target, key.value(), value.value(), at);
            }
        }
        _ => return,
    }
    belongs_to(walker, target, call.node);
}

/// The result of a function of Python's own whose result follows from its arguments.
fn known_result(walker: &mut Walker, call: &Call) -> Option<ExprId> {
    let first = call.positional(0).map(|(_, value)| value);
    let name = match call.receiver().map(Node::text) {
        None => call.name,
        Some("typing" | "t" | "functools" | "copy" | "dataclasses") => call.name,
        Some(_) => return None,
    };
    let expr = match name {
        "super" => Expr::Super(walker.here.class?),
        "str" | "int" | "float" | "bool" | "bytes" | "len" | "repr" | "range" | "open" | "round" | "format" => {
            Expr::Plain
        }
        "type" if call.arguments.len() == 1 => Expr::TypeOf(first?),
        "getattr" | "hasattr" | "setattr" | "delattr" => {
            let member = walker.member(first?, call.literal(1, &[])?);
            return match name {
                "getattr" => Some(call.positional(2).map_or(member, |(_, it)| walker.facts.union(&[member, it]))),
                "hasattr" => Some(PLAIN),
                _ => Some(walker.written(member)),
            };
        }
        "cast" => {
            let (class, _) = call.positional(1).and(call.positional(0))?;
            return Some(annotations::values(walker, class.text(), class.start()));
        }
        "TypeVar" => {
            let bound = annotations::values(walker, call.keyword("bound")?.0.text(), u32::MAX);
            return Some(walker.facts.union(&[bound, UNKNOWN]));
        }
        "replace" => {
            // Its keywords are fields of what it copies.
            for (argument, _) in call.arguments.iter().filter(|(argument, _)| argument.is("keyword_argument")) {
                walker.read_again(argument.field_text("name"));
                walker.initialised(first?, argument.field_text("name"));
            }
            return first;
        }
        "copy" | "deepcopy" | "partial" | "staticmethod" => return first,
        "next" => Expr::Element(first?),
        "list" | "tuple" | "set" | "frozenset" | "sorted" | "reversed" | "iter" => {
            Expr::Many(walker.element(first.unwrap_or_default()))
        }
        "filter" => Expr::Many(walker.element(call.positional(1)?.1)),
        "dict" => Expr::ManyByKey { key: UNKNOWN, value: UNKNOWN },
        "enumerate" | "zip" => {
            let counter = (name == "enumerate").then_some(PLAIN);
            let columns = call.arguments.iter().map(|(_, argument)| walker.element(argument.value()));
            let row = counter.into_iter().chain(columns).collect();
            Expr::Many(walker.sequence(row))
        }
        "map" => {
            let element = walker.element(call.positional(1)?.1);
            Expr::Many(implicit(walker, first?, &[element], call.node))
        }
        _ => return None,
    };
    Some(walker.facts.expr(expr))
}
