//! Inheritance and members.

use std::rc::Rc;

use sightline_syntax::facts::{Expr, NodeKind, Role, Strength, Traits};

use super::evaluate::Evaluator;
use super::names::END;
use super::value::*;

#[derive(Default)]
pub struct Ancestry {
    /// The class, then its ancestors in the source, in the order in which members are looked up.
    pub classes: Vec<DefRef>,
    /// The first ancestor that is a library's.
    pub external: Option<u32>,
}

impl<'p> Evaluator<'p> {
    pub fn bases(&mut self, class: DefRef) -> Values {
        if self.typing(class.file).is_some() {
            return self.declared_bases(class);
        }
        self.evaluate_all(Context::of(class.file), self.def(class).bases.iter().copied())
    }

    pub fn ancestry(&mut self, class: DefRef) -> Rc<Ancestry> {
        if let Some(known) = self.ancestries.get(&class) {
            return known.clone();
        }
        // Stands in while the bases are worked out, which ends a cycle of inheritance.
        self.ancestries.insert(class, Rc::new(Ancestry { classes: vec![class], external: None }));
        let (mut lines, mut direct, mut external) = (Vec::new(), Vec::new(), None);
        self.bounded(|this| {
            for base in this.bases(class) {
                match base {
                    Value::Class(base) if base != class => {
                        let inherited = this.ancestry(base);
                        lines.push(inherited.classes.clone());
                        direct.push(base);
                        external = external.or(inherited.external);
                    }
                    Value::External(node, _) => external = external.or(Some(node)),
                    _ => {}
                }
            }
            Values::default()
        });
        lines.push(direct);
        let ancestry = Rc::new(Ancestry { classes: linearise(class, lines), external });
        self.ancestries.insert(class, ancestry.clone());
        ancestry
    }

    /// Looks `name` up along the receiver's ancestry, starting past `after` if given.
    pub fn class_member(&mut self, receiver: Receiver, after: Option<DefRef>, name: &str) -> Values {
        let ancestry = self.ancestry(receiver.class());
        let skipped = after
            .and_then(|after| ancestry.classes.iter().position(|class| *class == after))
            .map_or(0, |index| index + 1);
        let mut found = Values::default();
        for class in &ancestry.classes[skipped..] {
            found.merge(self.own_class_member(*class, receiver, name));
            // `name = None` only holds the place for a value that comes from elsewhere.
            if !found.is_void() {
                return found;
            }
        }
        let library = ancestry.external.filter(|_| after.is_some()).map(|node| Value::External(node, Shape::Other));
        library.into_iter().chain([Value::Unknown]).collect()
    }

    fn own_class_member(&mut self, class: DefRef, receiver: Receiver, name: &str) -> Values {
        let (facts, def) = (self.facts(class.file), self.def(class));
        let members = facts.bindings(def.scope, name);
        let shared = if members.is_empty() {
            Values::default()
        } else {
            self.bound_values(Context::of(class.file), members, END)
        };
        let is_settled = !shared.is_open()
            && members.iter().any(|member| {
                member.strength == Strength::Declared || matches!(facts.expr(member.value), Expr::Def(_))
            });
        let shared: Values = shared.into_iter().map(|value| self.bind_to(receiver, value)).collect();
        match (receiver, def.fields.map(|fields| facts.bindings(fields, name))) {
            (Receiver::Instance(_, frame), Some(fields @ [_, ..])) if !is_settled => {
                shared.with(self.bound_values(Context { file: class.file, frame }, fields, END))
            }
            _ => shared,
        }
    }

    fn bind_to(&self, receiver: Receiver, member: Value) -> Value {
        let Value::Function(function, _) = member else { return member };
        let traits = self.def(function).traits;
        match receiver {
            _ if !traits.has(Traits::METHOD) => member,
            _ if traits.has(Traits::CLASS_METHOD) => Value::Method(function, Receiver::Class(receiver.class())),
            Receiver::Class(_) => member,
            _ => Value::Method(function, receiver),
        }
    }

    pub fn is_property(&self, member: Value) -> bool {
        matches!(member, Value::Method(function, _) if self.def(function).traits.has(Traits::PROPERTY))
    }

    /// The function that `class` itself, or its nearest ancestor, defines as `name`.
    pub fn method_named(&mut self, class: DefRef, name: &str) -> Option<DefRef> {
        self.ancestry(class).classes.iter().find_map(|class| {
            let facts = self.facts(class.file);
            match facts.expr(facts.bindings(self.def(*class).scope, name).last()?.value) {
                Expr::Def(def) if facts.def(def).role == Role::Function => Some(DefRef { def, ..*class }),
                _ => None,
            }
        })
    }

    fn receiver_in(&self, method: DefRef, frame: FrameId) -> Receiver {
        let (frame, def) = (self.frame_of(method, frame), self.def(method));
        let class = DefRef { def: def.parent, ..method };
        match self.frame(frame).and_then(|frame| frame.receiver) {
            Some(Receiver::New(class)) => Receiver::Instance(class, frame),
            Some(receiver) => receiver,
            None if def.traits.has(Traits::CLASS_METHOD) => Receiver::Class(class),
            None => Receiver::Instance(class, FrameId::default()),
        }
    }

    pub fn receiver(&self, method: DefRef, frame: FrameId) -> Value {
        match self.receiver_in(method, frame) {
            Receiver::Instance(class, frame) => Value::Instance(class, frame),
            other => Value::Class(other.class()),
        }
    }

    pub fn superclass(&self, method: DefRef, frame: FrameId) -> Value {
        Value::Super(DefRef { def: self.def(method).parent, ..method }, self.receiver_in(method, frame))
    }

    /// Whether the class, or one it inherits from, is of one of these kinds.
    pub fn descends_from(&mut self, class: DefRef, kinds: &[NodeKind]) -> bool {
        self.ancestry(class).classes.iter().any(|class| kinds.contains(&self.def(*class).kind))
    }
}

/// C3 linearisation. Where the bases contradict each other, the leftmost wins.
fn linearise(class: DefRef, mut lines: Vec<Vec<DefRef>>) -> Vec<DefRef> {
    let mut order = vec![class];
    if let [only, _] = &lines[..] {
        order.extend(only.iter().filter(|ancestor| **ancestor != class));
        return order;
    }
    loop {
        let newest = order[order.len() - 1];
        lines.iter_mut().for_each(|line| line.retain(|ancestor| *ancestor != newest));
        lines.retain(|line| !line.is_empty());
        let Some(leftmost) = lines.first().map(|line| line[0]) else { return order };
        let is_ready = |head: &DefRef| lines.iter().all(|line| !line[1..].contains(head));
        order.push(lines.iter().map(|line| line[0]).find(is_ready).unwrap_or(leftmost));
    }
}
