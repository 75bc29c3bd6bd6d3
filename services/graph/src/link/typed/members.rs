//! The members of values, wherever they are declared.

use std::rc::Rc;

use sightline_syntax::facts::{Expr, ExprId, ExtensionKind, ScopeId, Traits};
use sightline_syntax::typing::{STANDARD, member};
use sightline_syntax::{FileId, Manifest, Module};

use crate::link::evaluate::Evaluator;
use crate::link::names::END;
use crate::link::project::is_prelude;
use crate::link::value::*;

/// A scope that holds members of a class.
#[derive(Clone, Copy)]
pub struct Part {
    pub file: FileId,
    pub scope: ScopeId,
    pub bases: Bases,
}

#[derive(Clone, Copy)]
pub enum Bases {
    Of(DefRef),
    Written(Option<ExprId>),
}

impl<'p> Evaluator<'p> {
    /// The member `name` of whichever of `owners` have one, as `asker` sees it.
    pub(super) fn members(&mut self, asker: FileId, owners: Values, name: &str, space: Space) -> Values {
        let mut found = Values::default();
        for owner in owners.iter() {
            found.merge(self.find(asker, *owner, name, space).unwrap_or_default());
        }
        if found.is_empty() {
            return owners.flat_map(|owner| self.undeclared(asker, owner, name));
        }
        if owners.contains(&Value::Unknown) { found.with(Value::Unknown) } else { found }
    }

    /// A member that no source file declares: a library's, or one that cannot be told.
    fn undeclared(&mut self, asker: FileId, owner: Value, name: &str) -> Values {
        let is_borrowed_call =
            matches!(name, "call" | "apply") && !self.holds(asker, |it| it.overloads || it.methods_apart);
        match owner {
            Value::Nothing => return Values::default(),
            Value::External(node, _) => Value::External(node, Shape::of(name)),
            Value::Module(module) if matches!(&self.modules[module as usize].0, Module::Namespace(it) if it == STANDARD) => {
                if name.starts_with(char::is_uppercase) { self.foreign(name) } else { owner }
            }
            // JavaScript's `Base.call(this)`.
            Value::Class(_) | Value::Module(_) if is_borrowed_call => {
                return self.whole_export(asker, owner).flat_map(|called| match called {
                    Value::Class(class) => {
                        let instance = Receiver::Instance(class, FrameId::default());
                        self.inherited(instance, None, "constructor", Space::Value).unwrap_or(Value::Unknown.into())
                    }
                    other => other.into(),
                });
            }
            Value::Class(class) | Value::Instance(class, _) | Value::Super(class, _) => {
                let ancestry = self.ancestry(class);
                let root = self.standard(asker, "Object", Space::Type).unwrap_or_default();
                if let [Value::Class(root)] = root[..]
                    && let Some(member) = self.inherited(Receiver::Instance(root, FrameId::default()), None, name, Space::Method)
                {
                    return member;
                }
                match ancestry.external {
                    Some(node) => Value::External(node, Shape::Other),
                    None if ancestry.classes.iter().any(|class| self.is_library_made(*class)) => Value::Builtin,
                    None => Value::Unknown,
                }
            }
            Value::Function(..) | Value::Method(..) | Value::Signature(..) if matches!(name, "call" | "apply" | "Invoke") => owner,
            Value::Function(..) | Value::Method(..) | Value::Signature(..) | Value::Collection(_) => Value::Builtin,
            Value::Plain | Value::Str(..) | Value::Int(_) | Value::Builtin | Value::Foreign(_) => Value::Builtin,
            _ => Value::Unknown,
        }
        .into()
    }

    /// What a module gave to `module.exports`; anything else as it is.
    pub(super) fn whole_export(&mut self, asker: FileId, value: Value) -> Values {
        let is_module = matches!(value, Value::Module(_)) && self.module_file(value).is_some();
        is_module.then(|| self.find(asker, value, member::CALL, Space::Value)).flatten().unwrap_or(value.into())
    }

    fn is_library_made(&mut self, class: DefRef) -> bool {
        is_prelude(class.file)
            || self.declared_bases(class).iter().any(|base| matches!(base, Value::Foreign(_) | Value::Builtin))
    }

    pub(super) fn find(&mut self, asker: FileId, owner: Value, name: &str, space: Space) -> Option<Values> {
        let own = match owner {
            Value::Module(module) => return self.in_module(module, name, space),
            Value::Record(context, scope) => return self.in_scope(context, scope, name, END, space),
            Value::Class(class) if self.def(class).traits.has(Traits::ALIAS) => {
                let aliased = self.evaluate_all(Context::of(class.file), self.def(class).result);
                return aliased.into_iter().find_map(|value| self.find(asker, value, name, space));
            }
            Value::Class(class) => return self.inherited(Receiver::Class(class), None, name, space),
            Value::Super(class, receiver) => return self.inherited(receiver, Some(class), name, space),
            Value::Instance(class, frame) => self.instance_member(asker, class, frame, name, space),
            Value::Collection(collection) => self.literal_member(asker, collection, name, space),
            _ => None,
        };
        own.or_else(|| self.extension_methods(asker, owner, name))
    }

    fn instance_member(
        &mut self,
        asker: FileId,
        class: DefRef,
        frame: FrameId,
        name: &str,
        space: Space,
    ) -> Option<Values> {
        let receiver = Receiver::Instance(class, frame);
        if let Some(declared) = self.inherited(receiver, None, name, space) {
            return Some(declared);
        }
        let stored = self.ancestry(class).classes.iter().find_map(|holder| {
            let fields = self.facts(holder.file).bindings(self.def(*holder).fields?, name);
            let made_by = self.constructor_frame(frame).unwrap_or_default();
            self.bound(Context { file: holder.file, frame: made_by }, fields, END, space)
        });
        stored.or_else(|| {
            let targets = self.inherited(receiver, None, member::TARGET, Space::Value)?;
            let found = self.bounded(|this| this.members(asker, targets, name, space));
            Some(found).filter(|found| !found.is_empty())
        })
    }

    fn literal_member(&mut self, asker: FileId, collection: Collection, name: &str, space: Space) -> Option<Values> {
        let (context, facts) = (collection.context, self.facts(collection.context.file));
        match facts.expr(collection.expr) {
            Expr::Mapping(entries) => facts.list(entries).as_chunks().0.iter().rev().find_map(|[key, value]| {
                match facts.expr(key.value()) {
                    Expr::Str(key) if facts.text(key) == name => Some(self.evaluate(context, value.value())),
                    // An entry with no key is an object that is spread into this one.
                    Expr::Nothing => {
                        let spread = self.evaluate(context, value.value());
                        let found = self.bounded(|this| {
                            spread.flat_map(|it| this.find(asker, it, name, space).unwrap_or_default())
                        });
                        Some(found).filter(|found| !found.is_empty())
                    }
                    _ => None,
                }
            }),
            Expr::Sequence(_) => {
                let array = self.as_array(collection)?;
                self.find(asker, array, name, space)
            }
            _ => None,
        }
    }

    /// A literal list as an instance of the prelude's array, whose type argument is its first item.
    pub(super) fn as_array(&mut self, Collection { context, expr, .. }: Collection) -> Option<Value> {
        let Expr::Sequence(list) = self.facts(context.file).expr(expr) else { return None };
        let array = self.standard(context.file, self.typing(context.file)?.array, Space::Type)?.first()?.callable()?;
        Some(Value::Instance(array, self.type_frame(array, Arguments { caller: context, list })))
    }

    /// Looks `name` up along the receiver's ancestry, starting past `after` if given.
    pub(super) fn inherited(
        &mut self,
        receiver: Receiver,
        after: Option<DefRef>,
        name: &str,
        space: Space,
    ) -> Option<Values> {
        let ancestry = self.ancestry(after.unwrap_or(receiver.class()));
        let overloads = self.holds(receiver.class().file, |typing| typing.overloads) && name != "constructor";
        let mut found = Values::default();
        for class in &ancestry.classes[usize::from(after.is_some())..] {
            let nearer = found.clone();
            for value in self.own_members(*class, receiver, name, space) {
                let is_hidden = !nearer.is_empty()
                    && value.callable().is_none_or(|far| {
                        self.def(far).traits.has(Traits::PRIVATE)
                            || nearer.iter().filter_map(|it| it.callable()).any(|near| self.overrides(near, far))
                    });
                if !is_hidden {
                    found.add(value);
                }
            }
            let may_overload = |value: &Value| matches!(value, Value::Method(def, _) | Value::Function(def, _) if !self.def(*def).traits.has(Traits::PROPERTY));
            let goes_on = found.is_empty() || overloads && found.iter().all(may_overload);
            if !goes_on {
                break;
            }
        }
        (!found.is_empty()).then_some(found)
    }

    pub(super) fn own_members(&mut self, class: DefRef, receiver: Receiver, name: &str, space: Space) -> Values {
        let mut found = Values::default();
        for part in self.parts(class).iter() {
            let bindings = self.facts(part.file).bindings(part.scope, name);
            if bindings.is_empty() {
                continue;
            }
            let context = Context { file: part.file, frame: self.view(receiver) };
            let Some(values) = self.bound(context, bindings, END, space) else { continue };
            let is_declared_here =
                bindings.iter().any(|it| matches!(self.facts(part.file).expr(it.value), Expr::Def(_)));
            for value in if values.is_empty() { Value::Unknown.into() } else { values } {
                found.add(match (value, receiver) {
                    (Value::Function(def, _), Receiver::Instance(..))
                        if is_declared_here && !self.def(def).traits.has(Traits::CLASS_METHOD) =>
                    {
                        Value::Method(def, receiver)
                    }
                    _ => value,
                });
            }
            if !self.holds(class.file, |typing| typing.overloads) {
                break;
            }
        }
        found
    }

    /// The class's own scope, then those that other declarations add.
    pub(super) fn parts(&mut self, class: DefRef) -> Rc<[Part]> {
        if let Some(known) = self.memory.parts.get(&class) {
            return known.clone();
        }
        let (facts, def) = (self.facts(class.file), self.def(class));
        let mut parts = vec![Part { file: class.file, scope: def.scope, bases: Bases::Of(class) }];
        self.memory.parts.insert(class, parts.as_slice().into());
        let Some(typing) = self.typing(class.file) else { return parts.into() };
        let partial = facts.extensions.iter().find(|it| it.kind == ExtensionKind::Part && it.scope == def.scope);
        let (kind, name) = partial.map_or((ExtensionKind::Members, def.name), |it| (it.kind, it.name));
        let name = facts.text(name);
        for file in self.manifest.providers(&typing.extension_key(self.manifest.path(class.file), kind, name)) {
            let facts = self.facts(file);
            for extension in facts.extensions.iter().filter(|it| it.kind == kind && facts.text(it.name) == name) {
                let targets = self.evaluate_in(Context::of(file), extension.target, Space::Type);
                let bases = match targets[..] {
                    [Value::Class(other)] if kind == ExtensionKind::Part && other != class => Bases::Of(other),
                    _ if kind == ExtensionKind::Members && targets.contains(&Value::Class(class)) => {
                        Bases::Written(extension.base)
                    }
                    _ => continue,
                };
                parts.push(Part { file, scope: extension.scope, bases });
            }
        }
        // A type's own methods come before those of the traits that it implements.
        parts.sort_by_key(|part| matches!(part.bases, Bases::Written(Some(_))));
        let parts: Rc<[Part]> = parts.into();
        self.memory.parts.insert(class, parts.clone());
        parts
    }

    /// The direct bases of a class, as instances with the type arguments that they have in `frame`.
    pub(super) fn supertypes(&mut self, class: DefRef, frame: FrameId) -> Values {
        let mut all = Values::default();
        for part in self.parts(class).iter() {
            let context = Context { file: part.file, frame };
            all.merge(match part.bases {
                Bases::Of(def) => self.evaluate_all(context, self.def(def).bases.iter().copied()),
                Bases::Written(base) => self.evaluate_all(context, base),
            });
        }
        all
    }

    pub fn declared_bases(&mut self, class: DefRef) -> Values {
        let as_class = |base| if let Value::Instance(class, _) = base { Value::Class(class) } else { base };
        self.supertypes(class, FrameId::default()).into_iter().map(as_class).collect()
    }

    /// The extension methods in scope in `asker` that take `owner` as their receiver.
    fn extension_methods(&mut self, asker: FileId, owner: Value, name: &str) -> Option<Values> {
        let typing = self.typing(asker).filter(|typing| typing.overloads && !typing.methods_apart)?;
        let mut found = Values::default();
        for file in self.manifest.providers(&typing.extension_key("", ExtensionKind::Method, name)) {
            let facts = self.facts(file);
            for extension in
                facts.extensions.iter().filter(|it| it.kind == ExtensionKind::Method && facts.text(it.name) == name)
            {
                let Expr::Def(method) = facts.expr(extension.base.unwrap_or_default()) else { continue };
                let holder = DefRef { file, def: facts.def(method).parent };
                let wanted = self.evaluate(Context::of(file), extension.target);
                let takes_any = wanted[..] == [Value::Unknown] && !matches!(owner, Value::Unknown | Value::Nothing);
                if (takes_any || self.fit(asker, &owner.into(), &wanted) > super::calls::UNSURE)
                    && self.sees(asker, holder)
                {
                    found.add(Value::Method(DefRef { file, def: method }, Receiver::Class(holder)));
                }
            }
        }
        (!found.is_empty()).then_some(found)
    }

    /// Whether the simple name of `class` means it somewhere in `file`.
    fn sees(&mut self, file: FileId, class: DefRef) -> bool {
        let (facts, name) = (self.facts(file), self.facts(class.file).text(self.def(class).name));
        facts.packages.iter().any(|package| {
            let mut scopes = std::iter::successors(Some(package.scope), |id| facts.scope(*id).parent);
            scopes.any(|id| {
                self.in_scope(Context::of(file), id, name, END, Space::Type)
                    .is_some_and(|it| it.contains(&Value::Class(class)))
            })
        })
    }
}
