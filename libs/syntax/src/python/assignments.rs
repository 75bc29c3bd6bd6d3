//! Assignments, unpacking, and changes to objects and collections.

use super::walker::{Local, Walker};
use crate::facts::{Binding, Expr, ExprId, Strength};
use crate::tree::Node;

impl<'a> Walker<'a> {
    pub fn assignment(&mut self, node: Node<'a>) -> ExprId {
        let Some(target) = node.field("left") else { return ExprId::default() };
        let right = node.field("right");
        let annotation = node.field("type");
        let value = match right {
            Some(right) if annotation.is_some_and(|annotation| annotation.text().ends_with("TypeAlias")) => {
                self.type_expression(right.text(), node.start())
            }
            Some(right) => self.expression(right),
            None => ExprId::default(),
        };
        if let Some(annotation) = annotation {
            let declared = self.mentioned_type(annotation);
            self.store(target, declared, node.end(), Strength::Declared);
        }
        if let Some(right) = right {
            self.assign(target, value, node.end());
            self.framework_assignment(target, right);
        }
        value
    }

    /// `items += more` keeps the type of `items`, and gains what `more` holds.
    pub fn augmented_assignment(&mut self, node: Node<'a>) {
        let (Some(target), Some(right)) = (node.field("left"), node.field("right")) else { return };
        self.expression(target);
        let added = self.expression(right);
        if right.is("list") {
            let element = self.facts.expr(Expr::Element(added));
            self.change_item(target, ExprId::default(), element, node.end());
        }
    }

    pub fn assign(&mut self, target: Node<'a>, value: ExprId, at: u32) {
        self.store(target, value, at, Strength::Assigned);
    }

    fn store(&mut self, target: Node<'a>, value: ExprId, at: u32, strength: Strength) {
        match target.kind() {
            "identifier" => self.bind(target.text(), value, at, strength),
            "attribute" => self.store_member(target, value, at, strength),
            "subscript" => {
                let key = target.field("subscript").map(|key| self.expression(key)).unwrap_or_default();
                if let Some(collection) = target.field("value") {
                    self.expression(collection);
                    self.change_item(collection, key, value, at);
                }
            }
            "parenthesized_expression" | "list_splat_pattern" | "list_splat" => {
                target.first().into_iter().for_each(|inner| self.store(inner, value, at, strength));
            }
            "pattern_list" | "tuple_pattern" | "list_pattern" | "tuple" | "list" | "expression_list" => {
                self.unpack(target, value, at)
            }
            _ => _ = self.expression(target),
        }
    }

    fn unpack(&mut self, targets: Node<'a>, of: ExprId, at: u32) {
        let count = targets.children().count() as i32;
        let mut from_end = false;
        for (position, target) in (0..).zip(targets.children()) {
            let part = if target.kind().starts_with("list_splat") {
                from_end = true;
                Expr::Slice { of, start: position as u32, dropped: (count - position - 1) as u32 }
            } else {
                Expr::Index { of, key: self.facts.expr(Expr::Int(if from_end { position - count } else { position })) }
            };
            let part = self.facts.expr(part);
            self.assign(target, part, at);
        }
    }

    fn store_member(&mut self, target: Node<'a>, value: ExprId, at: u32, strength: Strength) {
        let Some(object) = target.field("object") else { return };
        if !self.store_field(target, value, at, strength) {
            self.expression(object);
            // Later reads of the same `name.member` in this scope find the value under that text.
            if object.is("identifier") && !self.is_inert(value) {
                self.bind(target.text(), value, at, strength);
            }
        }
    }

    /// Records `self.name = value` on the class, if that is what `target` is.
    fn store_field(&mut self, target: Node<'a>, value: ExprId, at: u32, strength: Strength) -> bool {
        let receiver = self.places().find_map(|place| place.receiver);
        let Some((_, class)) = receiver.filter(|(name, _)| target.field_text("object") == *name) else { return false };
        let scope = self.facts.def_mut(class).fields.unwrap_or_else(|| self.facts.scope(None, class));
        self.facts.def_mut(class).fields = Some(scope);
        let name = self.facts.text(target.field_text("attribute"));
        self.facts.bind(Binding { scope, name, value, at, certain_until: 0, strength });
        true
    }

    /// Records that the collection written as `target` holds `value` under `key` from offset `at`.
    pub fn change_item(&mut self, target: Node<'a>, key: ExprId, value: ExprId, at: u32) {
        if self.is_inert(value) {
            return;
        }
        if target.is("attribute") {
            let many = self.facts.expr(Expr::ManyByKey { key: ExprId::default(), value });
            let held = if key == ExprId::default() { self.facts.expr(Expr::Many(value)) } else { many };
            self.store_field(target, held, at, Strength::Assigned);
        } else if let Some(of) = self.local_collection(target) {
            let changed = self.facts.expr(Expr::WithItem { of, key, value });
            match (target.field("value"), self.facts.facts().expr(of)) {
                (Some(outer), Expr::Index { key, .. }) => self.change_item(outer, key, changed, at),
                _ => self.bind(target.text(), changed, at, Strength::Assigned),
            }
        }
    }

    /// A variable of this scope, or an item of one by a literal key. It leaves no sites.
    fn local_collection(&mut self, node: Node<'a>) -> Option<ExprId> {
        if let Some(key) =
            node.field("subscript").filter(|key| key.is("integer") || super::walker::literal(*key).is_some())
        {
            let (of, key) = (self.local_collection(node.field("value")?)?, self.expression(key));
            return Some(self.facts.expr(Expr::Index { of, key }));
        }
        matches!(self.here.names.get(node.text())?, Local::Variable { .. })
            .then(|| self.name(node.text(), node.start()))
    }
}
