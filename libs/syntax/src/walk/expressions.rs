//! Calls, strings, types, and the syntax that all the grammars spell alike.

use super::{NOTHING, PLAIN, UNKNOWN, Walker, last_name};
use crate::facts::{Argument, Expr, ExprId, List, SiteKind, TYPE_ARGUMENT};
use crate::tree::Node;

impl Walker {
    pub(super) fn common(&mut self, node: Node, expected: ExprId) -> ExprId {
        match node.kind() {
            "identifier" => {
                let name = self.name(node.text(), node.start());
                self.used(name, node)
            }
            "this" => self.here.this,
            "super" | "base" => self.superclass(),
            "null" | "null_literal" | "nil" | "undefined" => NOTHING,
            "parenthesized_expression" => self.optional(node.first(), expected),
            "binary_expression" => self.binary(node, expected),
            "ternary_expression" | "conditional_expression" => {
                self.field(node, "condition");
                let branches = ["consequence", "alternative"].map(|field| self.optional(node.field(field), expected));
                self.facts.union(&branches)
            }
            "await_expression" => {
                let value = self.awaiting(node.first());
                self.facts.expr(Expr::Entered(value))
            }
            "return_statement" | "return_expression" => {
                let value = node.first().map_or(NOTHING, |value| self.expecting(value, self.here.result));
                self.returns(value);
                NOTHING
            }
            "throw_statement" | "throw_expression" => {
                self.thrown(node);
                self.children(node);
                NOTHING
            }
            "catch_clause" => {
                self.caught(node);
                self.children(node)
            }
            kind if self.dialect.strings.contains(&kind) => {
                let mut text = String::new();
                self.spell(node, &mut text);
                self.facts.string(self.here.owner, &text, node.line())
            }
            kind if kind.ends_with("_literal") || matches!(kind, "number" | "true" | "false" | "regex") => {
                node.text().parse().map_or(PLAIN, |number| self.facts.expr(Expr::Int(number)))
            }
            _ => {
                self.children(node);
                UNKNOWN
            }
        }
    }

    pub fn superclass(&mut self) -> ExprId {
        self.here.class.map_or(UNKNOWN, |class| self.facts.expr(Expr::Super(class)))
    }

    pub fn awaiting(&mut self, node: Option<Node>) -> ExprId {
        let outer = std::mem::replace(&mut self.awaited, node.map_or((0, 0), |node| (node.start(), node.end())));
        let value = self.optional(node, UNKNOWN);
        self.awaited = outer;
        value
    }

    /// A name or member read as a value, which depends on the function, class or property that it may be.
    pub fn used(&mut self, value: ExprId, node: Node) -> ExprId {
        match self.expr(value) {
            Expr::Name { name, .. } if self.local(name).is_some() => value,
            _ => self.site(SiteKind::Use, value, node),
        }
    }

    fn thrown(&mut self, node: Node) {
        let class = node.first().and_then(|value| value.field("type").or(value.field("constructor")));
        let name = class.map(|class| self.facts.text(last_name(class.text())));
        let errors = self.owner().errors.get_or_insert_default();
        errors.propagates = true;
        errors.throws.extend(name.filter(|name| !errors.throws.contains(name)));
    }

    fn caught(&mut self, clause: Node) {
        let header = clause.first().filter(|first| first.field_name() != "body");
        let types = header.and_then(|header| header.field("type").or(header.child("catch_type")));
        let names = types.into_iter().flat_map(|types| types.text().split('|'));
        let names: Vec<_> = names.map(|name| self.facts.text(last_name(name.trim()))).collect();
        let errors = self.owner().errors.get_or_insert_default();
        errors.has_try_catch = true;
        errors.silent_fail |= clause.inside("body").next().is_none();
        errors.catches.extend(names);
    }

    fn binary(&mut self, node: Node, expected: ExprId) -> ExprId {
        let operator = node.field_text("operator");
        if operator == "+" && self.has_string(node) {
            let mut text = String::new();
            self.spell(node, &mut text);
            return self.facts.string(self.here.owner, &text, node.line());
        }
        let sides = ["left", "right"].map(|side| self.optional(node.field(side), expected));
        self.owner().complexity += u32::from(matches!(operator, "&&" | "||" | "??"));
        match operator {
            "||" | "??" => self.facts.union(&sides),
            "&&" => sides[1],
            "+" | "-" | "*" | "/" | "%" | "|" | "&" => sides[0],
            _ => PLAIN,
        }
    }

    fn has_string(&self, node: Node) -> bool {
        self.dialect.strings.contains(&node.kind()) || is_sum(node) && node.children().any(|side| self.has_string(side))
    }

    /// Appends the text of a string or concatenation, with `{}` for each part that is code.
    pub fn spell(&mut self, node: Node, text: &mut String) {
        if is_sum(node) {
            return node.children().for_each(|side| self.spell(side, text));
        }
        if !self.dialect.strings.contains(&node.kind()) {
            self.walk(node);
            return text.push_str("{}");
        }
        if node.first().is_none() {
            text.push_str(node.text().trim_start_matches('@').trim_matches(['"', '\'', '`']));
        }
        for part in node.children() {
            match part.kind() {
                "escape_sequence" => text.push_str(match part.text() {
                    "\\n" | "\\r" | "\\t" => " ",
                    other => other.get(1..).unwrap_or_default(),
                }),
                "template_substitution" | "interpolation" => self.spell(part, text),
                kind if kind.ends_with("fragment") || kind.ends_with("content") => text.push_str(part.text()),
                _ => {}
            }
        }
    }

    /// Walks the arguments of a call of `callee` and leaves its site, on the line of `named`.
    pub fn call(&mut self, node: Node, named: Node, callee: ExprId, list: Option<Node>, types: Option<Node>) -> ExprId {
        self.call_with(node, named, callee, |walker, call| {
            let written = (0..).zip(list.into_iter().flat_map(Node::children));
            let mut arguments: Vec<Argument> =
                written.map(|(position, node)| walker.argument(node, call, position)).collect();
            for written in types.into_iter().flat_map(Node::children).filter(|it| !it.is("lifetime")) {
                let value = walker.mention(Some(written)).unwrap_or_default();
                arguments.push(Argument::Named(walker.facts.text(TYPE_ARGUMENT), value));
            }
            arguments
        })
    }

    pub fn call_with(
        &mut self,
        node: Node,
        named: Node,
        callee: ExprId,
        arguments: impl FnOnce(&mut Self, ExprId) -> Vec<Argument>,
    ) -> ExprId {
        let call = self.facts.reserve();
        let arguments = arguments(self, call);
        let arguments = self.facts.list(arguments);
        self.facts.fill(call, Expr::Call { callee, arguments });
        let bytes = (node.start(), node.end());
        self.site(SiteKind::Call { awaited: self.awaited == bytes, delegates: self.here.sole == bytes }, call, named)
    }

    fn argument(&mut self, node: Node, call: ExprId, position: u32) -> Argument {
        let is_spread = matches!(node.kind(), "spread_element" | "variadic_argument");
        let inner = if is_spread || node.is("argument") { node.last().unwrap_or(node) } else { node };
        let is_contextual = self.dialect.contextual.contains(&inner.kind());
        let expected = if is_contextual { self.facts.expr(Expr::Expected { call, position }) } else { UNKNOWN };
        let value = self.expecting(inner, expected);
        match node.field("name").filter(|_| node.is("argument")) {
            Some(name) => Argument::Named(self.facts.text(name.text()), value),
            None if is_spread => Argument::Spread(value),
            None => Argument::Positional(value),
        }
    }

    pub fn list(&mut self, items: Vec<ExprId>) -> List {
        self.facts.list(items.into_iter().map(Argument::Positional))
    }

    pub fn sequence(&mut self, items: Vec<ExprId>) -> ExprId {
        let items = self.list(items);
        self.facts.expr(Expr::Sequence(items))
    }

    pub fn mapping(&mut self, keys_and_values: Vec<ExprId>) -> ExprId {
        let entries = self.list(keys_and_values);
        self.facts.expr(Expr::Mapping(entries))
    }

    pub fn key(&mut self, name: &str) -> ExprId {
        let name = self.facts.text(name);
        self.facts.expr(Expr::Str(name))
    }

    pub fn item(&mut self, of: ExprId, position: usize) -> ExprId {
        let key = self.facts.expr(Expr::Int(position as i32));
        self.facts.expr(Expr::Index { of, key })
    }

    pub fn element(&mut self, of: ExprId) -> ExprId {
        self.facts.expr(Expr::Element(of))
    }

    pub fn read_type(&mut self, node: Node) -> ExprId {
        (self.dialect.read_type)(self, node)
    }

    pub fn type_in(&mut self, node: Option<Node>) -> ExprId {
        node.map_or(UNKNOWN, |node| self.read_type(node))
    }

    pub fn types<'n>(&mut self, nodes: impl IntoIterator<Item = Node<'n>>) -> Vec<ExprId> {
        nodes.into_iter().map(|node| self.read_type(node)).collect()
    }

    /// Reads a type on which the current definition depends.
    pub fn mention(&mut self, node: Option<Node>) -> Option<ExprId> {
        let value = self.read_type(node?);
        Some(self.site(SiteKind::Mention, value, node?))
    }

    /// A dotted name as names and members. It leaves no site.
    pub fn dotted(&mut self, path: &str, at: u32) -> ExprId {
        let mut parts = path.split('.').map(|part| part.split('<').next().unwrap_or(part).trim());
        let first = self.name(parts.next().unwrap_or_default(), at);
        parts.fold(first, |of, name| self.facts.member(of, name))
    }

    /// A value of the class `of` with these type arguments.
    pub fn instance(&mut self, of: ExprId, arguments: Vec<ExprId>) -> ExprId {
        let expr = if arguments.is_empty() {
            Expr::InstanceOf(of)
        } else {
            Expr::Applied { of, arguments: self.list(arguments) }
        };
        self.facts.expr(expr)
    }

    pub fn named_type(&mut self, path: &str, arguments: Vec<ExprId>) -> ExprId {
        let class = self.dotted(path, 0);
        self.instance(class, arguments)
    }

    pub fn array_of(&mut self, item: ExprId) -> ExprId {
        self.named_type(self.typing.array, vec![item])
    }

    /// The type of a function with this parameter list and result.
    pub fn signature(&mut self, list: Option<Node>, result: Option<Node>) -> ExprId {
        let written = list.map(self.dialect.parameters).unwrap_or_default();
        let parameters = written.iter().map(|parameter| self.type_in(parameter.declared)).collect();
        let expr = Expr::Signature { parameters: self.list(parameters), result: self.type_in(result) };
        self.facts.expr(expr)
    }
}

fn is_sum(node: Node) -> bool {
    node.is("binary_expression") && node.field_text("operator") == "+"
}
