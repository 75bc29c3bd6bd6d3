//! Calls, and what Python's own functions do with their arguments.

use super::walker::{Walker, literal};
use crate::facts::{Argument, Expr, ExprId, SiteKind, Traits};
use crate::tree::Node;

/// A call that has been walked.
pub struct Call<'a> {
    pub node: Node<'a>,
    pub function: Node<'a>,
    /// The last name of the callee, or the empty string.
    pub name: &'a str,
    pub callee: ExprId,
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

    /// What stands before the last dot.
    pub fn receiver(&self) -> Option<Node<'a>> {
        self.function.field("object")
    }
}

impl<'a> Walker<'a> {
    pub fn call(&mut self, node: Node<'a>, delegates: bool) -> ExprId {
        let Some(call) = self.walk_call(node) else { return ExprId::default() };
        let is_reflection = call.function.is("call") && call.function.field_text("function") == "getattr";
        let kind =
            if is_reflection { SiteKind::Reflection } else { SiteKind::Call { awaited: self.here.awaited, delegates } };
        self.finish_call(&call, kind)
    }

    pub fn walk_call(&mut self, node: Node<'a>) -> Option<Call<'a>> {
        let function = node.field("function")?;
        let callee = self.reference(function);
        let name = if function.is("identifier") { function.text() } else { function.field_text("attribute") };
        let list = node.field("arguments")?;
        let arguments = match list.kind() {
            "argument_list" => list.children().map(|argument| (argument, self.argument(argument))).collect(),
            _ => vec![(list, self.argument(list))],
        };
        Some(Call { node, function, name, callee, arguments })
    }

    pub fn finish_call(&mut self, call: &Call<'a>, kind: SiteKind) -> ExprId {
        let arguments = self.facts.list(call.arguments.iter().map(|(_, argument)| *argument));
        let result = self.facts.expr(Expr::Call { callee: call.callee, arguments });
        // In a chain that spans lines, the call is where its name is.
        self.site(kind, result, call.function.field("attribute").unwrap_or(call.node));
        self.mutation(call);
        self.framework_call(call).or_else(|| self.known_result(call)).unwrap_or(result)
    }

    pub fn argument(&mut self, node: Node<'a>) -> Argument {
        match node.kind() {
            "keyword_argument" => {
                Argument::Named(self.facts.text(node.field_text("name")), self.operand(node.field("value")))
            }
            "list_splat" | "dictionary_splat" => Argument::Spread(self.operand(node.first())),
            _ => Argument::Positional(self.expression(node)),
        }
    }

    pub fn implicit_call(&mut self, callee: ExprId, arguments: &[ExprId], node: Node<'a>) -> ExprId {
        let arguments = self.facts.list(arguments.iter().copied().map(Argument::Positional));
        let call = self.facts.expr(Expr::Call { callee, arguments });
        self.site(SiteKind::Implicit, call, node);
        call
    }

    /// `items.append(x)` and its kin.
    fn mutation(&mut self, call: &Call<'a>) {
        let (Some(target), Some((first, value))) = (call.receiver(), call.positional(0)) else { return };
        let (any_key, at) = (ExprId::default(), call.node.end());
        match (call.name, self.facts.facts().expr(value)) {
            ("append" | "add", _) => self.change_item(target, any_key, value, at),
            ("insert", _) => self.change_item(target, any_key, call.positional(1).unwrap_or((first, value)).1, at),
            ("extend", _) => {
                let element = self.facts.expr(Expr::Element(value));
                self.change_item(target, any_key, element, at);
            }
            ("update", Expr::Mapping(entries)) => {
                if let [key, value] = *self.facts.facts().list(entries) {
                    self.change_item(target, key.value(), value.value(), at);
                }
            }
            _ => {}
        }
    }

    /// The result of a function of Python's own whose result follows from its arguments.
    fn known_result(&mut self, call: &Call<'a>) -> Option<ExprId> {
        let first = call.positional(0).map(|(_, value)| value);
        let name = match call.receiver().map(Node::text) {
            None => call.name,
            Some("typing" | "t" | "functools" | "copy" | "dataclasses") => call.name,
            Some(_) => return None,
        };
        let expr = match name {
            "super" => Expr::Super(self.places().map(|place| place.owner).find(|owner| self.is_method(*owner))?),
            "str" | "int" | "float" | "bool" | "bytes" | "len" | "repr" | "range" | "open" | "round" | "format" => {
                Expr::Plain
            }
            "type" if call.arguments.len() == 1 => Expr::TypeOf(first?),
            "getattr" => {
                let member = self.facts.member(first?, call.literal(1, &[])?);
                return Some(call.positional(2).map_or(member, |(_, default)| self.facts.union(&[member, default])));
            }
            "cast" => {
                return call
                    .positional(1)
                    .and(call.positional(0))
                    .map(|(class, _)| self.annotation(class.text(), class.start()));
            }
            "TypeVar" => {
                let bound = self.type_expression(call.keyword("bound")?.0.text(), u32::MAX);
                return Some(self.facts.union(&[bound, ExprId::default()]));
            }
            "copy" | "deepcopy" | "replace" | "partial" | "staticmethod" => return first,
            "next" => Expr::Element(first?),
            "list" | "tuple" | "set" | "frozenset" | "sorted" | "reversed" | "iter" => {
                Expr::Many(self.element(first.unwrap_or_default()))
            }
            "filter" => Expr::Many(self.element(call.positional(1)?.1)),
            "dict" => Expr::ManyByKey { key: ExprId::default(), value: ExprId::default() },
            "enumerate" | "zip" => {
                let counter = (name == "enumerate").then(|| self.facts.expr(Expr::Plain));
                let columns: Vec<ExprId> =
                    call.arguments.iter().map(|(_, argument)| self.element(argument.value())).collect();
                let row = self.facts.list(counter.into_iter().chain(columns).map(Argument::Positional));
                Expr::Many(self.facts.expr(Expr::Sequence(row)))
            }
            "map" => {
                let element = self.element(call.positional(1)?.1);
                Expr::Many(self.implicit_call(first?, &[element], call.node))
            }
            _ => return None,
        };
        Some(self.facts.expr(expr))
    }

    fn element(&mut self, collection: ExprId) -> ExprId {
        self.facts.expr(Expr::Element(collection))
    }

    fn is_method(&self, def: crate::facts::DefId) -> bool {
        self.facts.facts().def(def).traits.has(Traits::METHOD)
    }
}
