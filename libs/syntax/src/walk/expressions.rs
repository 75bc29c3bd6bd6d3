//! Calls, strings, types, and the syntax that all the grammars spell alike.

use super::{NOTHING, PLAIN, UNKNOWN, Walker, last_name};
use crate::facts::{Argument, Expr, ExprId, HOLE, List, Site, SiteKind, Space, Span, TYPE_ARGUMENT};
use crate::tree::Node;

impl Walker {
    pub(super) fn common(&mut self, node: Node, expected: ExprId) -> ExprId {
        match node.kind() {
            "identifier" => self.name(node.text(), node.start()),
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
                self.facts.expr(Expr::Unwrapped(value))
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
            kind if self.dialect.strings.contains(&kind) => self.string(node),
            kind if kind.ends_with("_literal") || matches!(kind, "number" | "true" | "false" | "regex") => {
                node.text().parse().map_or(PLAIN, |number| self.facts.expr(Expr::Int(number)))
            }
            _ => {
                self.children(node);
                UNKNOWN
            }
        }
    }

    /// The type of the current instance, written on `line` as a keyword.
    pub fn own_type(&mut self, line: u32) -> ExprId {
        if let Expr::This(class) = self.expr(self.here.this) {
            self.facts.site(self.here.owner, SiteKind::Use, class, line);
        }
        self.here.this
    }

    pub fn superclass(&mut self) -> ExprId {
        self.here.class.map_or(UNKNOWN, |class| self.facts.expr(Expr::Super(class)))
    }

    pub fn awaiting(&mut self, node: Option<Node>) -> ExprId {
        let outer = std::mem::replace(&mut self.awaited, node.map(Node::span).unwrap_or_default());
        let value = self.optional(node, UNKNOWN);
        self.awaited = outer;
        value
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
            return self.string(node);
        }
        let sides = ["left", "right"].map(|side| self.optional(node.field(side), expected));
        self.owner().complexity += u32::from(matches!(operator, "&&" | "||" | "??"));
        match operator {
            "||" | "??" => self.facts.union(&sides),
            "&&" => sides[1],
            "+" if !sides.iter().any(|side| self.is_inert(*side)) => {
                self.facts.expr(Expr::Sum { left: sides[0], right: sides[1] })
            }
            "+" | "-" | "*" | "/" | "%" | "|" | "&" => sides[0],
            _ => PLAIN,
        }
    }

    fn has_string(&self, node: Node) -> bool {
        let is_string = |node: Node| self.dialect.strings.contains(&node.kind());
        // A long sum is deep on its left, so its right is looked at first.
        is_string(node)
            || is_sum(node) && [node.last(), node.first()].into_iter().flatten().any(|it| self.has_string(it))
    }

    fn string(&mut self, node: Node) -> ExprId {
        let (mut text, mut holes) = (String::new(), Vec::new());
        self.spell(node, &mut text, &mut holes);
        let template = self.facts.string(self.here.owner, &text, node.line());
        self.format(template, holes)
    }

    /// `template` with its holes filled in.
    pub fn format(&mut self, template: ExprId, holes: Vec<ExprId>) -> ExprId {
        if holes.is_empty() || template == PLAIN {
            return template;
        }
        let arguments = self.list(holes);
        self.facts.expr(Expr::Format { template, arguments })
    }

    /// What a variable holds: a value of its declared type, or the very text if that type is the language's string.
    pub fn typed(&self, declared: Option<ExprId>, written: Option<Node>, value: ExprId) -> ExprId {
        let is_string = written.is_some_and(|it| matches!(last_name(it.text()), "String" | "string" | "str"));
        let is_text = matches!(self.expr(value), Expr::Str(_) | Expr::Format { .. } | Expr::Sum { .. });
        declared.filter(|_| !(is_string && is_text)).unwrap_or(value)
    }

    /// Appends the text of a string or concatenation, with `{}` and a value in `holes` for each part that is code.
    pub fn spell(&mut self, node: Node, text: &mut String, holes: &mut Vec<ExprId>) {
        if is_sum(node) {
            return node.children().for_each(|side| self.spell(side, text, holes));
        }
        if !self.dialect.strings.contains(&node.kind()) {
            holes.push(if node.is("template_substitution") { self.children(node) } else { self.walk(node) });
            return text.push_str(HOLE);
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
                "template_substitution" | "interpolation" => self.spell(part, text, holes),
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
                let value = walker.declared(Some(written)).unwrap_or_default();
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
        let (name, call) = (self.take_site(callee), self.facts.reserve());
        let arguments = arguments(self, call);
        let arguments = self.facts.list(arguments);
        self.facts.fill(call, Expr::Call { callee, arguments });
        let kind = SiteKind::Call { awaited: self.awaited == node.span(), delegates: self.here.sole == node.span() };
        let span = name.map_or(Span::at(node.start()), |name| name.span);
        self.facts.sites_mut().push(Site { owner: self.here.owner, kind, expr: call, line: named.line(), span });
        call
    }

    fn argument(&mut self, node: Node, call: ExprId, position: u32) -> Argument {
        let is_spread = matches!(node.kind(), "spread_element" | "variadic_argument");
        let inner = if is_spread || node.is("argument") { node.last().unwrap_or(node) } else { node };
        let is_contextual = self.dialect.contextual.contains(&inner.kind());
        let expected = if is_contextual { self.facts.expr(Expr::Expected { call, position }) } else { UNKNOWN };
        let value = self.expecting(inner, expected);
        match node.field("name").filter(|_| node.is("argument")) {
            Some(name) => {
                let keyword = self.keyword(call, name.text());
                self.written(keyword);
                Argument::Named(self.facts.text(name.text()), value)
            }
            None if is_spread => Argument::Spread(value),
            None => Argument::Positional(value),
        }
    }

    /// The name of a named argument of `call`.
    pub fn keyword(&mut self, call: ExprId, written: &str) -> ExprId {
        let name = self.facts.text(written);
        let keyword = self.facts.expr(Expr::Keyword { call, name });
        self.refer(keyword, written)
    }

    /// `target = value`, or `target += value` and the like.
    pub fn assignment(&mut self, node: Node) -> ExprId {
        let target = self.field(node, "left");
        if matches!(node.field_text("operator"), "" | "=") {
            self.written(target)
        } else {
            self.updated(target)
        };
        self.optional(node.field("right"), target);
        target
    }

    /// `target++` and the like.
    pub fn increment(&mut self, node: Node) -> ExprId {
        let target = self.optional(node.first(), UNKNOWN);
        self.updated(target)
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

    /// The type, if one is written.
    pub fn declared(&mut self, node: Option<Node>) -> Option<ExprId> {
        node.map(|node| self.read_type(node))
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
        let class = self.dotted(Space::Type, path, 0);
        self.instance(class, arguments)
    }

    pub fn array_of(&mut self, item: ExprId) -> ExprId {
        self.named_type(self.semantics.array, vec![item])
    }

    /// The type of a function with this parameter list and result.
    pub fn signature(&mut self, list: Option<Node>, result: Option<Node>) -> ExprId {
        let written = list.map(self.dialect.parameters).unwrap_or_default();
        written.iter().filter_map(|it| it.pattern).for_each(|pattern| self.settle(pattern.text()));
        let parameters = written.iter().map(|parameter| self.type_in(parameter.declared)).collect();
        let expr = Expr::Signature { parameters: self.list(parameters), result: self.type_in(result) };
        self.facts.expr(expr)
    }
}

fn is_sum(node: Node) -> bool {
    node.is("binary_expression") && node.field_text("operator") == "+"
}
