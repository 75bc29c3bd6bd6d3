//! Expressions. Each is walked once, leaving its sites, and gives the value it stands for.

use super::walker::{Local, Place, Walker, last_name, literal};
use crate::facts::{Argument, Expr, ExprId, SiteKind, Traits};
use crate::tree::Node;

impl<'a> Walker<'a> {
    pub fn expression(&mut self, node: Node<'a>) -> ExprId {
        let expr = match node.kind() {
            "identifier" | "attribute" => return self.used(node),
            "call" => return self.call(node, false),
            "assignment" => return self.assignment(node),
            "lambda" => return self.lambda(node),
            "subscript" => return self.subscript(node),
            "parenthesized_expression" => return self.operand(node.first()),
            "string" | "concatenated_string" => return self.string(node),
            "binary_operator" if adds_a_string(node) => return self.string(node),
            "integer" | "unary_operator" if let Ok(number) = node.text().parse() => Expr::Int(number),
            "integer" | "float" | "true" | "false" | "ellipsis" => Expr::Plain,
            "none" => Expr::Nothing,
            "list" | "tuple" | "set" | "expression_list" => self.sequence(node),
            "dictionary" => self.mapping(node),
            "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression" => {
                self.comprehension(node)
            }
            "await" => {
                let was_awaited = std::mem::replace(&mut self.here.awaited, true);
                let value = self.operand(node.first());
                self.here.awaited = was_awaited;
                return value;
            }
            "conditional_expression" | "boolean_operator" => {
                self.branches();
                let mut operands: Vec<ExprId> = node.children().map(|operand| self.expression(operand)).collect();
                if operands.len() == 3 {
                    operands.remove(1);
                }
                return self.facts.union(&operands);
            }
            "binary_operator" => {
                let (left, _) = (self.operand(node.field("left")), self.operand(node.field("right")));
                match self.facts.facts().expr(left) {
                    Expr::Str(_) | Expr::Plain => Expr::Plain,
                    _ => Expr::Unknown,
                }
            }
            "named_expression" => {
                let value = self.operand(node.field("value"));
                node.field("name").into_iter().for_each(|name| self.assign(name, value, node.end()));
                return value;
            }
            "yield" => self.yielded(node),
            "augmented_assignment" => {
                self.augmented_assignment(node);
                Expr::Nothing
            }
            other => {
                node.children().for_each(|child| self.statement(child));
                if matches!(other, "comparison_operator" | "not_operator") { Expr::Plain } else { Expr::Unknown }
            }
        };
        self.facts.expr(expr)
    }

    pub fn operand(&mut self, node: Option<Node<'a>>) -> ExprId {
        node.map(|node| self.expression(node)).unwrap_or_default()
    }

    /// A name or attribute read as a value, which depends on the function, class or property that it may be.
    fn used(&mut self, node: Node<'a>) -> ExprId {
        let value = self.reference(node);
        let is_variable =
            node.is("identifier") && matches!(self.here.names.get(node.text()), Some(Local::Variable { .. }));
        if !is_variable {
            self.site(SiteKind::Use, value, node);
        }
        value
    }

    /// As `expression`, but the name or attribute itself leaves no site.
    pub fn reference(&mut self, node: Node<'a>) -> ExprId {
        match node.kind() {
            "identifier" => self.name(node.text(), node.start()),
            "attribute" => {
                let object = self.operand(node.field("object"));
                let member = match node.field_text("attribute") {
                    "__class__" => self.facts.expr(Expr::TypeOf(object)),
                    name => self.facts.member(object, name),
                };
                let is_simple = node.first().is_some_and(|object| object.is("identifier"));
                match self.here.names.get(if is_simple { node.text() } else { "" }).copied() {
                    Some(Local::Variable { certain_until }) => {
                        let stored = self.name(node.text(), node.start());
                        if node.start() <= certain_until { stored } else { self.facts.union(&[stored, member]) }
                    }
                    _ => member,
                }
            }
            _ => self.expression(node),
        }
    }

    /// A string, or a sum of things that include one.
    fn string(&mut self, node: Node<'a>) -> ExprId {
        if let Some(text) = literal(node) {
            return self.facts.string(self.here.owner, text, node.line());
        }
        let mut text = String::new();
        self.append(node, &mut text);
        self.facts.string(self.here.owner, &text, node.line())
    }

    fn append(&mut self, node: Node<'a>, text: &mut String) {
        match node.kind() {
            "string_content" => text.push_str(node.text()),
            "string_start" | "string_end" => {}
            kind if matches!(kind, "string" | "concatenated_string") || is_sum(node) => {
                node.children().for_each(|part| self.append(part, text))
            }
            kind => {
                self.operand(if kind == "interpolation" { node.field("expression") } else { Some(node) });
                text.push_str("{}");
            }
        }
    }

    fn subscript(&mut self, node: Node<'a>) -> ExprId {
        if matches!(last_name(node.field_text("value")), "Union" | "Optional") {
            return self.type_expression(node.text(), node.start());
        }
        let of = self.operand(node.field("value"));
        let keys: Vec<(Node<'a>, ExprId)> = node.fields("subscript").map(|key| (key, self.expression(key))).collect();
        let expr = match keys[..] {
            [(slice, _)] if slice.is("slice") => slice_of(of, slice.text()),
            [(_, key)] => Expr::Index { of, key },
            _ => Expr::Index { of, key: ExprId::default() },
        };
        let value = self.facts.expr(expr);
        self.framework_subscript(node).unwrap_or(value)
    }

    fn sequence(&mut self, node: Node<'a>) -> Expr {
        let item = |child: Node<'a>| match child.kind() {
            "list_splat" => Argument::Spread(self.operand(child.first())),
            _ => Argument::Positional(self.expression(child)),
        };
        let items: Vec<Argument> = node.children().map(item).collect();
        // Tables of plain data can be huge, and lead nowhere.
        if items.len() > 8 && items.iter().all(|item| self.is_data(item.value())) {
            return Expr::Plain;
        }
        Expr::Sequence(self.facts.list(items))
    }

    fn is_data(&self, expr: ExprId) -> bool {
        expr != ExprId::default() && self.is_inert(expr)
    }

    fn mapping(&mut self, node: Node<'a>) -> Expr {
        let mut entries = Vec::new();
        for entry in node.children() {
            let (key, value) = match entry.kind() {
                "pair" => (self.operand(entry.field("key")), self.operand(entry.field("value"))),
                _ => {
                    let (of, key) = (self.operand(entry.first()), ExprId::default());
                    (key, self.facts.expr(Expr::Index { of, key }))
                }
            };
            entries.extend([key, value].map(Argument::Positional));
        }
        Expr::Mapping(self.facts.list(entries))
    }

    fn comprehension(&mut self, node: Node<'a>) -> Expr {
        let scope = self.facts.scope(Some(self.here.scope), self.here.owner);
        let Place { owner, awaited, .. } = self.here;
        let place =
            Place { scope, owner, awaited, prefix: self.here.prefix.clone(), block_end: u32::MAX, ..Place::default() };
        self.within(place, |walker| {
            for clause in node.children().filter(|child| child.field_name() != "body") {
                if clause.is("for_in_clause") {
                    walker.iteration(clause, node.start())
                } else {
                    walker.statement(clause)
                }
            }
            match node.field("body") {
                Some(pair) if pair.is("pair") => Expr::ManyByKey {
                    key: walker.operand(pair.field("key")),
                    value: walker.operand(pair.field("value")),
                },
                body => Expr::Many(walker.operand(body)),
            }
        })
    }

    fn yielded(&mut self, node: Node<'a>) -> Expr {
        let mut value = self.operand(node.first());
        if node.has("from") {
            value = self.facts.expr(Expr::Element(value));
        }
        self.owner().traits.add(Traits::GENERATOR);
        self.owner().returns.push(value);
        Expr::Unknown
    }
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
    is_sum(node) && node.children().any(|part| part.kind().ends_with("string") || adds_a_string(part))
}
