//! Inheritance.

use std::rc::Rc;

use sightline_syntax::facts::NodeKind;
use sightline_syntax::semantics::BASES;

use super::evaluate::Evaluator;
use super::source_file::is_prelude;
use super::value::*;

#[derive(Default)]
pub struct Ancestry {
    /// The class, then its ancestors in the source, in the order in which members are looked up.
    pub classes: Vec<DefRef>,
    /// The first ancestor that is a library's.
    pub external: Option<u32>,
    /// It or an ancestor is outside the source, so it may have members that no file declares.
    pub is_library_made: bool,
}

impl<'p> Evaluator<'p> {
    /// The direct bases of a class, as instances with the type arguments that they have in `frame`.
    pub fn supertypes(&mut self, class: DefRef, frame: FrameId) -> Values {
        let mut all = self.evaluate_all(Context { file: class.file, frame }, self.def(class).bases.iter().copied());
        for part in self.other_parts(class, BASES).iter() {
            let context = Context { file: part.file, frame };
            all.merge(match part.declares {
                Ok(def) => self.evaluate_all(context, self.def(def).bases.iter().copied()),
                Err(base) => self.evaluate_all(context, base),
            });
        }
        all
    }

    pub fn ancestry(&mut self, class: DefRef) -> Rc<Ancestry> {
        if let Some(known) = self.ancestries.get(&class) {
            return known.clone();
        }
        // Stands in while the bases are worked out, which ends a cycle of inheritance.
        self.ancestries.insert(class, Rc::new(Ancestry { classes: vec![class], ..Ancestry::default() }));
        let (mut lines, mut direct, mut external, mut is_library_made) =
            (Vec::new(), Vec::new(), None, is_prelude(class.file));
        self.bounded(|this| {
            for base in this.supertypes(class, FrameId::default()) {
                match base {
                    Value::Instance(base, _) if base != class && !direct.contains(&base) => {
                        let inherited = this.ancestry(base);
                        lines.push(inherited.classes.clone());
                        direct.push(base);
                        external = external.or(inherited.external);
                        is_library_made |= inherited.is_library_made;
                    }
                    Value::External(node, _) => (external, is_library_made) = (external.or(Some(node)), true),
                    Value::Foreign(_) | Value::Builtin => is_library_made = true,
                    _ => {}
                }
            }
            Values::default()
        });
        lines.push(direct);
        let ancestry = Rc::new(Ancestry { classes: linearise(class, lines), external, is_library_made });
        self.ancestries.insert(class, ancestry.clone());
        ancestry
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
