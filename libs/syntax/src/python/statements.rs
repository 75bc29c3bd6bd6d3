//! Statements and control flow.

use super::walker::{Local, Walker, literal};
use crate::facts::{Expr, ExprId, NodeKind, ScopeId, SideEffects, SiteKind, Strength};
use crate::tree::{Node, one_line};

const DOC_BYTES: usize = 600;

impl<'a> Walker<'a> {
    pub fn module(&mut self, root: Node<'a>) {
        self.body(root);
        self.finish_frameworks();
    }

    /// The body of a module, class or function, with its docstring.
    pub fn body(&mut self, body: Node<'a>) {
        let first = body.first().filter(|first| first.is("expression_statement")).and_then(Node::first);
        let doc = first.and_then(literal);
        self.owner().doc = self.facts.text(&one_line(doc.unwrap_or_default(), DOC_BYTES));
        let mut statements = body.children().skip(usize::from(doc.is_some())).peekable();
        if let Some(only) = statements.next() {
            match only.first().filter(|_| only.is("return_statement") && statements.peek().is_none()) {
                Some(result) => self.sole_return(result),
                None => self.statement(only),
            }
        }
        statements.for_each(|statement| self.statement(statement));
    }

    fn sole_return(&mut self, result: Node<'a>) {
        let value = if result.is("call") { self.call(result, true) } else { self.expression(result) };
        self.owner().returns.push(value);
    }

    fn block(&mut self, block: Option<Node<'a>>) {
        block.into_iter().flat_map(Node::children).for_each(|statement| self.statement(statement));
    }

    pub fn statement(&mut self, node: Node<'a>) {
        match node.kind() {
            "function_definition" | "class_definition" | "decorated_definition" => self.definition(node),
            "import_statement" => self.import(node),
            "import_from_statement" => self.import_from(node),
            "return_statement" => {
                let value = node.first().map(|value| self.expression(value));
                self.owner().returns.extend(value);
            }
            "if_statement" | "elif_clause" | "while_statement" => self.conditional(node),
            "for_statement" => self.maybe(node.end(), |walker| {
                walker.iteration(node, node.field("right").map_or(node.start(), Node::end));
                walker.block(node.field("body"));
                walker.block(node.field("alternative"));
            }),
            "try_statement" => {
                self.errors().has_try_catch |= node.has("except_clause");
                self.block(Some(node));
            }
            "except_clause" => self.maybe(node.end(), |walker| walker.handler(node)),
            "with_statement" => {
                self.branches();
                let items = node.children().filter(|child| child.is("with_clause")).flat_map(Node::children);
                items.filter_map(Node::first).for_each(|item| self.with_item(item, node.has("async")));
                self.block(node.field("body"));
            }
            "raise_statement" => self.raise(node),
            "global_statement" | "nonlocal_statement" => self.outer_names(node),
            "type_alias_statement" => {
                let aliased = self.type_expression(node.field_text("right"), node.end());
                self.bind(
                    node.field_text("left").split('[').next().unwrap_or_default(),
                    aliased,
                    0,
                    Strength::Assigned,
                );
            }
            "case_pattern" => self.pattern(node),
            "assert_statement" => {
                self.branches();
                self.block(Some(node));
                node.first().into_iter().for_each(|test| self.narrow(test));
            }
            "block" | "case_clause" => self.maybe(node.end(), |walker| walker.block(Some(node))),
            "expression_statement" | "else_clause" | "finally_clause" | "match_statement" | "ERROR" => {
                self.block(Some(node))
            }
            "future_import_statement" | "pass_statement" => {}
            _ => _ = self.expression(node),
        }
    }

    fn conditional(&mut self, node: Node<'a>) {
        self.branches();
        let Some(condition) = node.field("condition") else { return };
        let is_main_guard = condition.text().contains("__name__") && condition.text().contains("__main__");
        if is_main_guard && self.outer.is_empty() && self.owner().kind == NodeKind::File {
            self.owner().kind = NodeKind::EntryPoint;
        }
        self.expression(condition);
        if let Some(body) = node.field("consequence").or(node.field("body")) {
            self.maybe(body.end(), |walker| {
                walker.narrow(condition);
                walker.block(Some(body));
            });
        }
        node.fields("alternative").for_each(|alternative| self.statement(alternative));
    }

    /// Applies `isinstance(name, Type)` to the rest of the block.
    fn narrow(&mut self, test: Node<'a>) {
        if test.is("boolean_operator") && test.field_text("operator") == "and" {
            return test.children().for_each(|operand| self.narrow(operand));
        }
        let mut arguments = test.field("arguments").into_iter().flat_map(Node::children);
        if let ("isinstance", Some(subject), Some(class)) =
            (test.field_text("function"), arguments.next(), arguments.next())
            && matches!(self.here.names.get(subject.text()), Some(Local::Variable { .. }))
            && !self.outer.is_empty()
        {
            let narrowed = self.annotation(class.text(), test.start());
            self.bind(subject.text(), narrowed, test.end(), Strength::Narrowed);
        }
    }

    /// Binds the target of a `for` loop or clause from offset `at`.
    pub fn iteration(&mut self, node: Node<'a>, at: u32) {
        self.branches();
        let (Some(target), Some(source)) = (node.field("left"), node.field("right")) else { return };
        let collection = self.expression(source);
        self.site(SiteKind::Iterate, collection, source);
        let element = self.facts.expr(Expr::Element(collection));
        self.assign(target, element, at);
    }

    fn handler(&mut self, clause: Node<'a>) {
        self.branches();
        let caught = clause.first().filter(|first| !first.is("block"));
        let (class, alias) = caught.map(split_alias).unzip();
        let text = self.facts.text(&one_line(class.map_or("Exception", Node::text), 120));
        let raises = clause.descendants().any(|node| node.is("raise_statement"));
        self.errors().catches.push(text);
        self.errors().silent_fail |= !raises;
        if let Some(class) = class {
            self.expression(class);
            if let Some(alias) = alias.flatten().or(clause.field("alias")) {
                let error = self.annotation(class.text(), clause.start());
                self.assign(alias, error, alias.end());
            }
        }
        self.block(clause.children().last().filter(|last| last.is("block")));
    }

    fn with_item(&mut self, item: Node<'a>, is_async: bool) {
        let (manager, alias) = split_alias(item);
        let value = self.expression(manager);
        for name in if is_async { ["__aenter__", "__aexit__"] } else { ["__enter__", "__exit__"] } {
            let method = self.facts.member(value, name);
            self.implicit_call(method, &[], manager);
        }
        if let Some(alias) = alias {
            let entered = self.facts.expr(Expr::Entered(value));
            self.assign(alias, entered, item.end());
        }
    }

    fn raise(&mut self, node: Node<'a>) {
        let Some(raised) = node.first() else {
            self.errors().propagates = true;
            return;
        };
        let text = self.facts.text(&one_line(raised.field("function").unwrap_or(raised).text(), 120));
        if !self.errors().throws.contains(&text) {
            self.errors().throws.push(text);
        }
        let value = self.expression(raised);
        if !raised.is("call") {
            self.site(SiteKind::Raise, value, raised);
        }
        node.field("cause").map(|cause| self.expression(cause));
    }

    fn outer_names(&mut self, node: Node<'a>) {
        let is_global = node.is("global_statement");
        if is_global {
            self.owner().side_effects.add(SideEffects::MODIFIES_GLOBAL);
        }
        for name in node.children().map(Node::text) {
            let holder =
                self.outer.iter().rev().find(|place| !is_global && !place.is_class && place.names.contains_key(name));
            let scope = holder.map_or(ScopeId::default(), |place| place.scope);
            if scope != self.here.scope {
                self.here.names.insert(name, Local::Outer(scope));
            }
        }
    }

    /// A `case` pattern: a class in it is used, and a bare name captures something unknown.
    fn pattern(&mut self, pattern: Node<'a>) {
        let classes: Vec<Node<'a>> =
            pattern.descendants().filter(|node| node.is("class_pattern")).filter_map(Node::first).collect();
        for name in pattern.descendants().filter(|node| node.is("dotted_name")) {
            if name.text().contains('.') || classes.iter().any(|class| class.start() == name.start()) {
                let used = self.type_expression(name.text(), name.start());
                self.site(SiteKind::Use, used, name);
            } else {
                self.bind(name.text(), ExprId::default(), name.end(), Strength::Assigned);
            }
        }
    }
}

/// `value as alias`, or a value alone.
fn split_alias(node: Node<'_>) -> (Node<'_>, Option<Node<'_>>) {
    match node.first().filter(|_| node.is("as_pattern")) {
        Some(value) => (value, node.field("alias").and_then(Node::first)),
        None => (node, None),
    }
}
